"""Singular matrices whose rounding error is all that informs some direction."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import vantrees as vt
from benchmarks.stress import GAP, trial
from tests.oracles import assert_tight, client
from vantrees.numerics import singular
from vantrees.numerics.matrices import Dense

ULP = 2.0**-52
WEAK = 1e-14  # the prior's information


def ones_but(off_diagonal):
    """Its eigenvalues are 1 + off_diagonal along (1, 1), and 1 - off_diagonal along (1, -1)."""
    return [[1, off_diagonal], [off_diagonal, 1]]


@pytest.mark.parametrize("solver", ["auto", "newton", "clarabel"])
def test_a_positive_remainder_is_information(solver):
    problem = vt.Problem([client(ones_but(1 - ULP), 2)], vt.PriorInformation(WEAK))
    bound = vt.lower_bound(problem, solver=solver)
    assert_tight(bound, 1 / (WEAK + ULP) + 1 / 2)
    assert bound.gap <= GAP
    assert any("0.022 of its value" in note for note in bound.notes)


def test_a_remainder_in_the_prior_counts_too():
    problem = vt.Problem([client(WEAK, 2)], vt.PriorInformation(ones_but(1 - ULP)))
    bound = vt.lower_bound(problem)
    assert_tight(bound, 1 / (WEAK + ULP) + 1 / 2)
    assert bound.gap <= GAP


def test_a_negative_remainder_is_zero():
    bound = vt.lower_bound(vt.Problem([client(ones_but(1 + ULP), 2)], vt.PriorInformation(WEAK)))
    assert_tight(bound, 1 / WEAK + 1 / 2)
    assert not any("rounding" in note for note in bound.notes)


def test_a_negative_remainder_does_not_cancel_the_matrix_itself():
    """Y = (1, 1) / 2 + (1, -1) / weak has Y'JY = 0, if the negative eigenvalue counts."""
    weak = 2 * np.sqrt(ULP / 2)
    problem = vt.Problem(
        [client(ones_but(1 + ULP), 2)], vt.PriorInformation(weak), vt.Contrast([1, 0])
    )
    truth = (1 / (2 + weak) + 1 / weak) / 2
    assert_tight(vt.lower_bound(problem), truth, short=1e-11)


def test_the_parts_add_up_to_the_matrix_in_any_units():
    rng = np.random.default_rng(0)
    units = np.array([1e-9, 0, 1, 1e7, 3, 5])
    rows = rng.standard_normal((2, 6)) * units
    parts = singular.parts(Dense(matrix := rows.T @ rows))
    rebuilt = parts.positive.T @ parts.positive - parts.negative.T @ parts.negative
    assert (np.abs(rebuilt - matrix) <= 1e-14 * np.outer(units, units)).all()
    assert len(parts.positive) + len(parts.negative) == 5


def test_an_exactly_singular_matrix_has_no_remainder():
    rows = np.array([[1.0, 2, 3, 4], [0, 1, -7, 2]])
    assert list(map(len, singular.parts(Dense(rows.T @ rows)))) == [2, 0]
    assert singular.parts(Dense(np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 0]]))) is None


@pytest.mark.parametrize("seed", [76, 1265, 1912, 3093, 4773, 8213, 9720])
def test_awkward_problems_that_rest_on_rounding(seed):
    outcome = trial(seed)
    assert outcome.gap <= GAP
    assert not outcome.above
    assert outcome.slack < 0.01


@pytest.mark.parametrize("weak", [0, 1e-30, 1e-18, 1e-10])
@pytest.mark.parametrize("seed", range(6))
def test_a_claim_holds_under_another_machines_rounding(seed, weak):
    """Reversing the parameters changes every float that guides the checker, and no exact value."""
    rng = np.random.default_rng(seed)
    rows, contrast = rng.standard_normal((3, 5)), rng.standard_normal(5)
    rows[2] = rows[1] + rows[2] * 10.0 ** -(seed % 3 * 2)
    forth, back = (
        vt.Problem([client(fisher, 1)], vt.PriorInformation(weak), vt.Contrast(contrast[::step]))
        for step in (1, -1)
        for fisher in [(rows.T @ rows)[::step, ::step]]
    )
    proof = vt.lower_bound(forth).certificate
    assert vt.verify(replace(proof, problem=back, witness=proof.witness[::-1]))


@pytest.mark.parametrize("width", [1, 1e6, 1e12, 1e18])
@pytest.mark.parametrize("row", [[1, 3], [3, 7]])
def test_a_singular_loss_counts_nothing_outside_its_range(row, width):
    square = np.outer(row, row)
    member = vt.Client(n=10**10, fisher=square, privacy=vt.Public())
    bound = vt.lower_bound(vt.Problem([member], vt.Box(width), vt.LossMatrix(square)))
    truth = 1 / (10**10 + np.pi**2 / width**2 / np.dot(row, row))
    assert max(bound.value, bound.comparisons["curator"]) <= truth
    assert bound.value >= truth * (1 - 1e-6) or bound.gap > 1e-6


def test_no_witness_makes_a_singular_loss_infinite_outside_its_range():
    square = np.outer([1, 3], [1, 3])
    problem = vt.Problem([client(square, 1)], vt.PriorInformation(0), vt.LossMatrix(square))
    assert not vt.verify(vt.Certificate(problem, np.array([[3.0], [-1.0]]), 2.0, "published"))


def test_a_negative_remainder_does_not_cancel_information_on_a_target_subspace():
    tilt = 2.0**-26
    model = {"name": "target-prediction", "sigma": 1, "radius": 1e12}
    member = {"n": 1, "public": True, "covariance": ones_but(1 + ULP)}
    study = vt.load({"model": model | {"subspace": [[1 + tilt, tilt - 1]]}, "clients": [member]})
    assert_tight(vt.lower_bound(study), 1 / (2 * tilt**2 + np.pi**2 / 1e24), short=1e-5)


def test_a_product_that_nearly_cancels_is_precise():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (2, 60))
    matrix = rows.T @ rows
    null = np.linalg.eigh(matrix)[1][:, :2]
    exact = np.frompyfunc(Fraction, 1, 1)
    errors = exact(singular._precise_product(matrix, null)) - exact(matrix) @ exact(null)
    assert np.abs(errors).max() < 1e-26
