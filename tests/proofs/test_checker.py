"""The checker against exact arithmetic, and certificates against tampering."""

import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

import vantrees as vt
from benchmarks.families import awkward
from tests.oracles import client, exact, positive_root
from vantrees.base.rounding import root_down, rounded_down
from vantrees.numerics import balls
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.numerics.matrices import Dense
from vantrees.proofs.checker import WIDEST, check
from vantrees.proofs.spectra import Spectra
from vantrees.study import losses
from vantrees.study.rules import Rules


def exact_dual(problem, witness):
    """The value of the witness for the factor C that suits it best."""
    dim = problem.dim
    y = mpmath.diag(witness.tolist()) if witness.ndim == 1 else mpmath.matrix(witness.tolist())

    def top(matrix, k):
        eigenvalues = sorted(mpmath.eigsy(y.T * exact(matrix, dim) * y)[0], reverse=True)
        return sum(max(e, 0) * min(max(k - j, 0), 1) for j, e in enumerate(eigenvalues))

    total = top(problem.prior_information, dim)
    for member in problem.clients:
        k = mpmath.mpf(member.privacy.kappa) * member.n
        total += top(member.fisher, k) * member.n * member.count
    root = positive_root(y.T * exact(problem.loss_weights, dim) * y)
    return sum(root[j, j] for j in range(root.rows)) ** 2 / total if total else mpmath.inf


@given(st.integers(0, 2**32))
def test_never_above_the_exact_value_of_any_witness(seed):
    problem = awkward(seed)
    shape = losses.columns(problem.loss_weights, problem.dim).shape
    best = vt.lower_bound(problem).certificate.witness
    for witness in best, np.random.default_rng(seed).standard_normal(shape):
        with mpmath.workdps(100):
            # A singular loss is semidefinite, and so defined, only to within its rounding.
            truth = exact_dual(problem, witness) * (
                1 + 1e-15 * isinstance(problem.loss_weights, Dense)
            )
        quick, exact = (check(problem, witness, Rules(), widest=w).value for w in (WIDEST, 0))
        assert max(quick, exact) <= truth
        assert quick == pytest.approx(exact, rel=4 * WIDEST, abs=0)


@given(st.integers(1, 10**30), st.integers(1, 10**30))
def test_roundings_go_the_way_they_say(top, bottom):
    with balls.precision():
        low, high = balls.down(arb(top) / bottom), balls.up(arb(top) / bottom)
    assert Fraction(low) <= Fraction(top, bottom) <= Fraction(high) <= low * (1 + 1e-15)
    assert low * (1 - 1e-5) <= Fraction(rounded_down(low)) <= Fraction(low)
    assert Fraction(root_down(low)) ** 2 <= Fraction(low)
    assert Fraction(float(balls.product_up(np.array(low), np.array(high)))) >= (
        Fraction(low) * Fraction(high)
    )


def test_balls_beyond_the_range_of_floats():
    assert balls.up(arb(10) ** 400) == math.inf
    assert 1e308 < balls.down(arb(10) ** 400) < math.inf
    assert balls.down(arb(10) ** -400) == 0 < balls.up(arb(10) ** -400)


@pytest.mark.parametrize("size", [0, 1e-300, 1e100])
@pytest.mark.parametrize("shape", [(2,), (2, 2)])
def test_an_extreme_witness_proves_no_more_than_the_truth(size, shape):
    problem = vt.Problem([client([1e100, 1e100], 1)], vt.PriorInformation(0))
    assert 0 <= check(problem, np.full(shape, size), Rules()).value <= 4e-100


def test_an_ill_conditioned_loss_matrix_costs_no_accuracy():
    loss = vt.LossMatrix([[1, 1], [1, 1 + 2.0**-38]])
    bound = vt.lower_bound(vt.Problem([client(1, 2)], vt.PriorInformation(0), loss))
    assert bound.value == pytest.approx(2, rel=1e-11)


@pytest.mark.parametrize("shrink_vectors", [True, False])
@pytest.mark.parametrize("arithmetic", [FloatBalls, ArbBalls])
def test_a_poor_proposal_cannot_shrink_a_spectrum(monkeypatch, shrink_vectors, arithmetic):
    # Either FF' misses M, or it is right while the eigenvalues are a quarter of the truth.
    proposal = np.array([[0.25, 1]]), np.eye(2)[None] * (1 if shrink_vectors else 2)
    monkeypatch.setattr(np.linalg, "eigh", lambda _: proposal)
    with balls.precision():
        assert Spectra.of_grams(arithmetic.of([np.diag([1.0, 4.0])])).top(np.ones(1)).up() >= 4


def test_a_slightly_indefinite_loss_is_not_certified(tmp_path):
    member = vt.Client(n=1, factor=[1, 1], privacy=vt.Public())
    bound = vt.lower_bound(vt.Problem([member], vt.Box(1e6), vt.LossMatrix([[1, 1], [1, 0.999]])))
    bound.certificate.save(tmp_path / "proof.json")
    assert bound.strength == vt.verify(tmp_path / "proof.json").strength == "numerical"


def test_a_direction_that_a_singular_loss_ignores_proves_nothing():
    ones = np.ones((2, 2))
    problem = vt.Problem([client(ones, 1)], vt.PriorInformation(0), vt.LossMatrix(ones))
    assert check(problem, np.array([[1.0], [-1.0]]), Rules()).value == 0


def test_rounding_in_one_client_does_not_cancel_another_under_a_curator():
    clients = [client([[1, 1], [1, 1 - 2.0**-46]], 2, count=2**46), client(0.5, 2)]
    bound = vt.lower_bound(vt.Problem(clients, vt.PriorInformation(0)))
    assert 0 < bound.comparisons["curator"] <= 2


@pytest.mark.parametrize(
    ("constants", "floor"), [("published", (1 + 0.5**0.5) ** 2 / 2e-217), ("sharp", 1.5 / 5e-218)]
)
def test_a_huge_witness_still_verifies(tmp_path, constants, floor):
    """(sum J^-1/2)^2 / (2 rho), and sum J^-1 / (rho / 2) where each direction is at its cap."""
    member = vt.Client(n=1, fisher=[1e-100, 2e-100], scale=1e-100, privacy=vt.ZCDP(1e-17))
    bound = vt.lower_bound(vt.Problem([member], vt.PriorInformation(0)), constants=constants)
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json").lower_bound == pytest.approx(floor, rel=2e-6)


EVERYTHING = {
    "parameters": ["a", "b", "ç"],
    "privacy": {"adjacency": "add-remove"},
    "clients": [
        {"n": 50, "rho": 1e-3, "fisher": [[2, 1, 0], [1, 2, 1], [0, 1, 2]], "name": "Zürich"},
        {"n": 9, "count": 10**17 + 1, "epsilon": 1e-9, "factor": [[1, 2, 3]], "scale": 0.1},
        {"n": 20, "epsilon": 0.1, "delta": 1e-7, "score": {"radius": 3}, "fisher": 2},
        {"n": 20, "epsilon": 0.1, "delta": 1e-7, "score": "gaussian", "fisher": [1, 0, 3]},
        {"n": 20, "mu": 0.1, "unit": "client", "fisher": 1},
        {"n": 20, "renyi": {"orders": [4, 16], "epsilons": [0.001, 0.004]}, "fisher": 1},
        {"n": 20, "rho": 0.01, "score_shape": "gaussian", "fisher": [1, 2, 3]},
        {"n": 20, "epsilon": 0.1, "delta": 1e-7, "score_shape": "scalar-noise", "fisher": 1},
        {"n": 20, "kappa": 0.01, "fisher": 1},
        {"n": 1, "public": True, "fisher": 0.1},
    ],
}


@pytest.mark.parametrize(
    ("prior", "loss"),
    [
        ({"box": {"a": 1, "b": 2, "ç": 3}, "centre": {"b": 1}}, {}),
        ({"ball": 2}, {"target": ["ç", "a"]}),
        ({"gaussian": [[2, 1, 0], [1, 2, 0], [0, 0, 1]]}, {"contrast": {"a": 1, "b": -2}}),
        ({"information": 0}, {"matrix": [[1, 1, 0], [1, 1, 0], [0, 0, 2]]}),
        ({"information": [1, 2, 3]}, {"factor": [[1, 1, 0], [0, 1, 5]]}),
    ],
)
def test_every_kind_of_problem_survives_a_certificate(tmp_path, prior, loss):
    bound = vt.lower_bound(vt.load(EVERYTHING | {"prior": prior, "loss": loss}), constants="sharp")
    bound.certificate.save(tmp_path / "first.json")
    result = vt.verify(tmp_path / "first.json")
    assert (result.verified, result.lower_bound) == (True, bound.value)
    vt.Certificate.load(tmp_path / "first.json").save(tmp_path / "second.json")
    saved = (tmp_path / "first.json").read_text()
    assert saved == (tmp_path / "second.json").read_text()
    again = vt.lower_bound(vt.load(json.loads(saved)["problem"]), constants="sharp")
    assert again.value == pytest.approx(bound.value, rel=1e-9)


@pytest.fixture
def tampered(run, heart, write, tmp_path):
    def with_change(*place, change):
        run("bound", heart, "--json", "--certificate", tmp_path / "proof.json")
        holder = content = json.loads((tmp_path / "proof.json").read_text())
        for key in place[:-1]:
            holder = holder[key]
        holder[place[-1]] = change(holder[place[-1]])
        return write(json.dumps(content), "proof.json")

    return with_change


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (["lower_bound"], lambda claim: claim * (1 + 1e-9)),
        (["lower_bound"], lambda claim: "inf"),
        (["problem", "clients", 0, "rho"], lambda rho: rho * 1.001),
        (["problem", "clients", 1, "n"], lambda n: n + 1),
        (["problem", "clients", 2, "count"], lambda count: 2),
        (["problem", "clients", 3, "adjacency"], lambda _: "add-remove"),
        (["problem", "clients", 0, "score_shape"], lambda _: "any"),
        (["problem", "clients", 0, "fisher", 1, 1], lambda entry: entry * 1.01),
        (["problem", "prior", "box", 2], lambda width: width / 2),
        (["witness", 1, 1], lambda entry: entry + 1),
        (["witness"], lambda rows: (0 * np.array(rows)).tolist()),
    ],
)
def test_an_unsupported_claim_is_rejected(run, tampered, place, change):
    path = tampered(*place, change=change)
    assert run("verify", path).stdout.startswith("Rejected")
    result = run("verify", path, "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["verified"]) == (1, False)
    assert found["lower_bound"] < float(found["claimed"])


def test_a_change_that_still_supports_the_claim_is_accepted(run_json, tampered):
    path = tampered("problem", "clients", 0, "rho", change=lambda rho: rho / 2)
    assert run_json("verify", path)["verified"]


@pytest.mark.parametrize(
    ("place", "change", "message"),
    [
        (["format"], lambda _: 3, "Upgrade vantrees"),
        (["lower_bound"], lambda _: math.nan, "lower_bound must be a finite number"),
        (["witness"], lambda rows: rows[1:], "witness: it has 5 rows for 6 parameters"),
        (["witness"], lambda rows: [row[1:] for row in rows], "4 columns"),
        (["witness"], lambda rows: 1.0, "witness"),
        (["witness"], lambda rows: [1] * 6, "only a problem with diagonal matrices"),
        (["problem", "clients", 0, "fisher"], lambda _: "other.csv", "must be a number"),
    ],
)
def test_a_damaged_certificate_is_bad_input(refusal, tampered, place, change, message):
    assert message in refusal("verify", tampered(*place, change=change))


def test_a_verification_prints_as_the_command_does(run, tampered):
    for factor, opening in (1, "Verified."), (2, "Rejected."):
        path = tampered("lower_bound", change=lambda claim, factor=factor: claim * factor)
        result = vt.verify(path)
        assert f"{result}\n" == run("verify", path).stdout
        assert f"{result.latex()}\n" == run("verify", path, "--latex").stdout
        assert str(result).startswith(opening)
