"""A limit on bits, from a study's file to its reports, certificates and plans."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import vantrees as vt
from vantrees.commands import main
from vantrees.exchange.coordinator import start

EXAMPLES = Path(__file__).parents[2] / "examples"


def mean(clients=({},), dim=20, **privacy):
    return {
        "model": {"name": "gaussian-mean", "dim": dim, "sigma": 1},
        "prior": {"information": 0},
        "privacy": privacy,
        "clients": [{"n": 100, "count": 50} | own for own in clients],
    }


def by_hand(bits, dim=20):
    return dim / 5000 / (1 - 4 ** (-bits / dim))


def test_clients_inherit_bits_apart_from_their_guarantee():
    clients = {}, {"rho": 1}, {"bits": 3}, {"public": True, "bits": math.inf}
    study = vt.load(mean(clients, bits=8, public=True))
    assert [client.bits for client in study.clients] == [8, 8, 3, None]
    assert [c.privacy for c in study.clients[:3]] == [vt.Public(), vt.ZCDP(1), vt.Public()]
    study = vt.load(mean(clients, rho=2), bits=5, override={"client 2": {"bits": 1}})
    assert [client.bits for client in study.clients] == [5, 1, 5, 5]
    assert study.clients[2].privacy == vt.ZCDP(2)


@pytest.mark.parametrize("bits", [-1, 1.5, True, "8", [8], math.nan, 1e30])
def test_bits_are_a_whole_number(bits):
    with pytest.raises(vt.InputError, match="bits must"):
        vt.load(mean(bits=bits))
    with pytest.raises(vt.InputError, match="bits must"):
        vt.Client(n=1, fisher=1, bits=bits)


@pytest.mark.parametrize(
    ("study", "changes"),
    [
        (mean(bits="inf"), {}),
        (mean(bits=8, public=False), {}),
        (mean(bits=8, unit="client"), {}),
        (mean(bits=8), {"adjacency": "add-remove"}),
        (mean(({}, {"Rho": 1}), bits=8), {}),
        (mean(({"rho": 1}, {})), {"bits": 8}),
        (mean(({"public": True}, {"bits": 8})), {}),
        (mean(({}, {}), bits=8), {"override": {"client 2": {"rho": 1}}}),
    ],
)
def test_bits_do_not_stand_in_for_a_forgotten_guarantee(study, changes):
    with pytest.raises(vt.InputError, match="no privacy guarantee"):
        vt.load(study, **changes)


def test_a_report_names_the_clients_that_have_only_bits():
    clients = [vt.Client(n=9, fisher=1, bits=2, privacy=own) for own in (vt.ZCDP(1), None)]
    bound = vt.lower_bound(vt.Problem(clients, vt.Box(1)))
    assert any(line.startswith("The data of client 2 are public") for line in bound.assumptions)


def test_the_report_says_which_limit_binds():
    clients = {"bits": 2, "rho": 9}, {"bits": 64, "rho": 1e-3}, {"bits": 9999}
    bound = vt.lower_bound(vt.load(mean(clients, public=True)))
    assert [client.limit for client in bound.clients] == ["bits", "privacy", "sample size"]
    assert "bits: its 100 records are worth 12 open ones" in str(bound)
    assert bound.comparisons["no_bits"] < bound.value > bound.comparisons["no_privacy"]


def test_a_floor_that_leaves_bits_out_says_so():
    study = vt.load(mean(bits=8))
    for bound in (
        vt.lower_bound(study, constants="published"),
        vt.lower_bound(study, scalar=True),
        trusting := vt.lower_bound(replace(study, trust="curator")),
    ):
        assert bound.value == pytest.approx(20 / 5000)
        assert any("does not count the limit on bits" in note for note in bound.notes)
    assert trusting.comparisons["no_privacy"] == pytest.approx(by_hand(8))
    trial = vt.lower_bound(vt.load(EXAMPLES / "trial.toml", bits=1))
    assert any("does not raise the floor" in note for note in trial.notes)


def test_a_certificate_is_about_its_bits(tmp_path):
    study = vt.load(mean(bits=8, rho=0.5))
    vt.lower_bound(study).certificate.save(path := tmp_path / "proof.json")
    assert vt.verify(path, study).lower_bound == pytest.approx(by_hand(8))
    assert "limit on bits" in vt.verify(path, vt.load(mean(bits=9, rho=0.5))).mismatch
    content = json.loads(path.read_text())
    content["problem"]["clients"][0]["bits"] = 9
    path.write_text(json.dumps(content))
    assert not vt.verify(path)


def table(**changes):
    model = {"name": "linear-regression", "data": EXAMPLES / "sites.csv", "site": "site"}
    model |= {"covariates": ["age", "dose", "smoking"], "sigma": 12}
    return vt.load({"model": model, "prior": {"information": 0}}, bits=2, **changes)


def test_a_tables_sum_is_gaussian_from_one_whole_copy_on(tmp_path):
    bound = vt.lower_bound(study := table())
    bound.certificate.save(path := tmp_path / "proof.json")
    assert vt.verify(path, study).problem.clients[0].bits == 2
    assert not any("Gaussian" in note for note in bound.notes)
    drawn = vt.lower_bound(table(override={"north": {"n": 319}}))
    assert any("'north'), the summed score is not known" in note for note in drawn.notes)
    (north,) = vt.sites(study, at="north").sites
    assert north.n_slope == pytest.approx(-north.share / 2, rel=1e-3)
    assert north.widens < bound.value


def regression(rows, **changes):
    model = {"name": "linear-regression", "data": rows, "covariates": list(rows), "sigma": 1}
    return vt.load({"model": model | {"intercept": "none"}, "prior": {"information": 0}}, **changes)


def test_a_drawn_row_loosens_the_limit_a_little():
    """Each row measures one coefficient, whose sum's sign passes 2/pi (E sqrt(its records))^2."""
    study = regression(pd.DataFrame(np.eye(2), columns=["a", "b"]), n=21, bits=2)
    signs = 2 / (2 / math.pi * ((10**0.5 + 11**0.5) / 2) ** 2)
    share = 1 - math.exp(-1 / (2 * 21 * 10)) / 4
    assert signs > vt.lower_bound(study).value == pytest.approx(2 / 10.5 / share)


def test_a_plan_looks_past_the_step_at_a_whole_copy():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("abcd"))
    rmse = 0.9999 * vt.lower_bound(regression(rows, bits=3, n=80)).rmse
    assert vt.lower_bound(regression(rows, bits=3, n=79)).rmse < rmse
    assert vt.plan(regression(rows, bits=3, n=10), rmse, vary="n").factor == 8


def test_a_page_states_the_limit_that_its_floors_count(tmp_path):
    study = vt.load(mean(({}, {"bits": 1}), dim=1, bits=8))
    vt.report(study, path := tmp_path / "study.html", simulate=False)
    page = path.read_text()
    assert page.count("limited to 1 bit at client 2, 8 bits at client 1.") == 2  # and to paste
    assert "No privacy, but the limit on bits" in page
    assert "with no privacy." not in page


def test_a_flag_lifts_a_files_limit(tmp_path):
    (path := tmp_path / "study.json").write_text(json.dumps(mean(bits=8, public=True)))
    result = CliRunner().invoke(main, ["bound", str(path), "--bits", "inf", "--json"])
    assert json.loads(result.stdout)["lower_bound"] == pytest.approx(20 / 5000)


def test_assumed_linear_coefficients_lose_a_quarter_to_one_bit():
    study = {
        "model": {"name": "linear-regression", "covariates": ["arm"], "sigma": 1},
        "population": {"arm": {"share": 0.5}},
        "assume": {"coefficients": {"arm": 1}},
        "loss": {"target": ["arm"]},
        "clients": [{"n": 100, "bits": 1}],
    }
    assert vt.lower_bound(vt.load(study)).value == pytest.approx(4 / 100 / 0.75)


def test_bits_lower_the_resolution_of_a_function_class():
    model = {"name": "functional-mean", "design": "common", "curves": "smooth", "points": 500}
    model |= {"curve_radius": 0.01, "smoothness": 1, "radius": 1, "sigma": 1}
    study = {"model": model, "clients": [{"n": 1000, "count": 10}]}
    few, many = (vt.lower_bound(vt.load(study, bits=bits)) for bits in (2, 10**4))
    assert few.value > 2 * many.value
    assert few.resolution < many.resolution


def test_a_plan_finds_the_last_whole_number_of_bits():
    study = vt.load(mean(bits=8))
    found = vt.plan(study, 0.08, vary="bits")
    last = max(bits for bits in range(1, 99) if by_hand(bits) > 0.08**2)
    assert found.last_ruled_out.study.clients[0].bits == last
    assert found.first_not_ruled_out.study.clients[0].bits == last + 1
    assert "up to 0 times today's bits (bits = 0)" in str(vt.plan(study, 3, vary="bits"))
    hopeless = vt.plan(study, 0.05, vary="bits")
    assert (hopeless.factor, hopeless.strength) == (math.inf, "certified")
    assert hopeless.remedies.keys() == {"n", "count"}


def test_a_sweep_over_bits():
    rows = vt.sweep(vt.load(mean(bits=8, rho=100)), {"bits": "0,2,8"}).rows
    expected = [math.inf, by_hand(2), by_hand(8)]
    assert [row["lower_bound"] for row in rows] == pytest.approx(expected)


def test_bits_vary_only_where_they_count():
    study = vt.load(mean(bits=8))
    for other, more, reason in (
        (vt.load(mean(rho=1)), {}, "no client has a limit"),
        (replace(study, trust="curator"), {}, "under trust"),
        (study, {"constants": "published"}, "paper's bound"),
    ):
        with pytest.raises(vt.InputError, match=reason):
            vt.plan(other, 0.1, vary="bits", **more)
        with pytest.raises(vt.InputError, match=reason):
            vt.sweep(other, "bits", **more)


def test_no_protocol_is_shown_as_keeping_to_bits(tmp_path):
    trial = vt.load(EXAMPLES / "trial.toml", bits=64)
    for study in trial, vt.load(mean(dim=2, bits=64) | {"prior": {"box": 1}}):
        found = vt.plan(study, 0.5, simulate=True)
        assert found.sufficient is None
        assert "real numbers" in found._search.notes[0]
        with pytest.raises(vt.InputError, match="real numbers"):
            vt.sweep(study, "n", simulate=vt.simulate)
        with pytest.raises(vt.InputError, match="real numbers"):
            vt.save_scenario(study, tmp_path / "scenario.json")
    with pytest.raises(vt.InputError, match="real numbers"):
        vt.simulate(trial)
    with pytest.raises(vt.InputError, match="real numbers"):
        start(trial, tmp_path / "run")
