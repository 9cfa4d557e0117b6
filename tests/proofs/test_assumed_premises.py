"""What a floor at assumed coefficients rests on, and what it must not take on trust."""

import json
from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.described import ARM, LINEAR, LOGISTIC, study

SIZES = 300, 150, 150, 150
TRIAL = {
    "model": {"name": LOGISTIC},
    "population": {"arm": ARM},
    "assume": {"baseline": 0.2, "ratios": {"arm": 0.5}},
    "privacy": {"rho": 0.1},
    "clients": [{"n": n} for n in SIZES],
}


@pytest.mark.parametrize(("rho", "variance"), [(0.01, 0.1778), (0.1, 0.0579), (0.5, 0.0466)])
def test_blocks_get_below_the_floor_and_the_report_says_so(rho, variance):
    """A record adds between 0 and 1 / v_1 to its site's sum, whatever its arm."""
    v = np.array([0.2 * 0.8, 1 / 9 * 8 / 9])
    each = [2 / n * (1 / v).sum() + (2 / n / v[1]) ** 2 / (2 * rho) for n in SIZES]
    assert 1 / np.reciprocal(each).sum() == pytest.approx(variance, abs=5e-5)
    bound = vt.lower_bound(vt.load(TRIAL, rho=rho))
    assert bound.comparisons["no_privacy"] < variance < 0.97 * bound.value
    assert any("blocks can get below the floor" in line for line in bound.assumptions)


def test_a_score_cannot_be_called_gaussian():
    """A binary score passes on up to pi/2 times what a Gaussian one does."""
    with pytest.raises(vt.InputError, match="score_shape follows from the model"):
        replace(vt.load(TRIAL).clients[0], score_shape="gaussian")


def test_a_certificate_cannot_state_a_scores_tails(tmp_path):
    bound = vt.lower_bound(vt.load(TRIAL | {"privacy": {"epsilon": 0.01, "delta": 1e-6}}))
    bound.certificate.save(path := tmp_path / "proof.json")
    content = json.loads(path.read_text())
    content["problem"]["clients"][0]["score"] = {"radius": 2}
    path.write_text(json.dumps(content))
    with pytest.raises(vt.InputError, match="score does not apply"):
        vt.verify(path)


@pytest.mark.parametrize(
    ("matrix", "is_sum"), [(1, True), (100, False), ([1, 4], False), ([[2, 1], [1, 1]], False)]
)
def test_a_weighted_loss_is_not_called_a_sum_of_variances(matrix, is_sum):
    bound = vt.lower_bound(vt.load(TRIAL | {"loss": {"matrix": matrix}}))
    assert ("the sum of their variances" in str(bound)) == is_sum


def test_a_witness_whose_term_underflows_proves_no_more():
    document = study(LINEAR, {"arm": ARM}, {}, ["arm"], [50], {"rho": 0.1}, site_sd={"arm": 0.3})
    proof = vt.lower_bound(vt.load(document)).certificate
    for scale in 1e-158, 1e-160, 1e-161:
        claim = replace(proof, witness=scale * proof.witness, lower_bound=1.01 * proof.lower_bound)
        own = {"each-target": {"0": [0.0]}}
        assert not vt.verify(replace(claim, _choices=own))


def test_a_curator_of_more_records_than_a_machine_integer_holds():
    bound = vt.lower_bound(vt.load(TRIAL | {"clients": [{"n": 120, "count": 10**18}]}))
    assert bound.comparisons["curator"] == pytest.approx(32.75 / 120e18, rel=1e-3)


def test_a_budget_too_tight_for_floats_leaves_a_gap_that_is_a_share():
    people = {"arm": ARM | {"per": "site"}, "ill": {"share": 0.2}}
    stated = {"intercept": -1.4}, ["intercept"], [300, {"n": 1, "count": 3}], {"rho": 1e-22}
    assert 0 <= vt.lower_bound(vt.load(study(LOGISTIC, people, *stated, site_sd=0.3))).gap <= 1


def test_a_proof_is_not_about_another_population_with_the_same_information():
    even, normal = (
        study(LINEAR, {"dose": law}, {}, ["dose"], [50], {"rho": 0.05})
        for law in ({"range": [-(3**0.5), 3**0.5]}, {"mean": 0, "sd": 1})
    )
    proof = vt.lower_bound(vt.load(even)).certificate
    assert vt.verify(proof, even)
    assert vt.verify(proof, normal).mismatch == "client 1 has another population."
