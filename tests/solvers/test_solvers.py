"""One conformance suite for every solver, and what happens when a solver goes wrong."""

import math
import tracemalloc

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import FAMILIES, awkward, diagonal, family
from tests.oracles import assert_tight, client, wishart
from vantrees import solvers
from vantrees.numerics import threads
from vantrees.solvers.protocol import Proposal

every_solver = pytest.mark.parametrize("solver", solvers.METHODS)
ONE, FLAT = vt.PriorInformation(1), vt.PriorInformation(0)

KNOWN = {
    "one parameter": (vt.Problem([client(6, 0.5)], ONE), 1 / 4),
    "zero information": (vt.Problem([client([0, 0], 1)], ONE), 2),
    "zero budget": (vt.Problem([client([5, 5], 0)], ONE), 2),
    "huge": (vt.Problem([client([1e8] * 3, 1)], ONE), 9 / (3 + 1e8)),
    "tiny": (vt.Problem([client([1e-8] * 2, 1)], vt.PriorInformation(1e-8)), 4 / 3e-8),
    "no prior": (vt.Problem([client([1, 4], 0.1)], FLAT), 1.5**2 / 0.1),
    "capped": (vt.Problem([client([1, 100], 1.5)], FLAT), 1 + 1 / 50),
    "weighted": (vt.Problem([client([1, 1], 1)], FLAT, vt.LossMatrix([4, 9])), 25),
    "nuisance unseen": (vt.Problem([client([2, 0], 1)], FLAT, vt.Target([0])), 1 / 2),
    "client irrelevant": (
        vt.Problem([client([4, 4, 0, 0], 1), client([0, 0, 4, 4], 1)], ONE, vt.Target([0, 1])),
        2 / 3,
    ),
    "a billion": (vt.Problem([client([1, 1], 1, count=10**9)], FLAT), 4e-9),
}


@every_solver
@pytest.mark.parametrize("case", KNOWN)
def test_known_answers(solver, case):
    problem, truth = KNOWN[case]
    bound = vt.lower_bound(problem, solver=solver)
    assert_tight(bound, truth)
    assert bound.gap <= 1e-6


@pytest.mark.parametrize("solver", ["scs", "clarabel"])
@pytest.mark.parametrize("name", [*FAMILIES, "diagonal"])
def test_solvers_agree(solver, name):
    problem = diagonal(5, 3, seed=1) if name == "diagonal" else family(name, 5, 3)
    ours, theirs = (vt.lower_bound(problem, solver=method) for method in ("newton", solver))
    assert max(ours.gap, theirs.gap) <= 1e-6
    assert theirs.value == pytest.approx(ours.value, rel=1e-6)
    assert theirs.solver == solver


@every_solver
def test_a_time_limit_leaves_a_valid_bound_and_a_note(solver):
    problem = family("dense", 6, 3)
    early, full = vt.lower_bound(problem, solver=solver, time_limit=0), vt.lower_bound(problem)
    assert 0 < early.value < full.value <= early.value / (1 - early.gap)
    assert "time limit" in early.notes[-1]
    assert vt.verify(early.certificate)


def breaks(program, limits):
    raise np.linalg.LinAlgError


def returns_nan(program, limits):
    return Proposal(program.loss * math.nan, 1.0)


def boasts(program, limits):
    return Proposal(np.random.default_rng(0).standard_normal(program.loss.shape), 1e9)


@pytest.mark.parametrize("faulty", [breaks, returns_nan, boasts])
def test_a_faulty_solver_can_only_weaken_the_bound(monkeypatch, faulty):
    problem = family("dense", 4, 3)
    truth = vt.lower_bound(problem).value
    monkeypatch.setitem(solvers.SOLVERS, "newton", faulty)
    bound = vt.lower_bound(problem)
    assert 0 < bound.value < truth
    assert "The bound is valid" in bound.notes[-1]


@pytest.mark.parametrize("seed", [122, 461, 640, 832, 1125, 1292, 1308])
def test_a_direction_that_the_loss_hardly_counts_does_not_stall_newton(seed):
    assert vt.lower_bound(awkward(seed)).gap <= 1e-6


def test_a_tight_tolerance_is_reached():
    assert vt.lower_bound(family("tiny", 8, 5), tol=1e-9).gap <= 1e-9


def test_threads_and_batches_do_not_change_the_answer(monkeypatch):
    problem = family("missing", 8, 12)
    alone = vt.lower_bound(problem).value
    monkeypatch.setattr(threads, "BATCH", 100)
    monkeypatch.setattr(threads, "WORTH_THREADS", 1)
    monkeypatch.setattr(threads, "workers", lambda: 3)
    assert vt.lower_bound(problem).value == pytest.approx(alone, rel=1e-6)


@pytest.mark.parametrize("loss", [None, vt.Contrast(np.ones(3000)), vt.Target(range(2000))])
def test_a_diagonal_problem_forms_no_square_matrix(loss):
    problem = vt.Problem(diagonal(3000, 3).clients, vt.Box(1), loss)
    tracemalloc.start()
    bound = vt.lower_bound(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bound.gap <= 1e-6
    assert peak < 8 * 3000**2 / 10


def test_a_problem_too_large_for_cvxpy_is_refused():
    with pytest.raises(vt.InputError, match="Use solver newton"):
        vt.lower_bound(family("dense", 90, 2), solver="clarabel")


def test_an_ill_conditioned_design_is_solved_from_its_factor():
    import mpmath

    design = np.vander(np.arange(1950.0, 1966.0), 4)  # Z'Z has a condition number near 1e35
    with mpmath.workdps(80):
        rows = mpmath.matrix(design.tolist())
        truth = float(((rows.T * rows) ** -1)[0, 0])
    member = vt.Client(n=1, factor=design, privacy=vt.Public())
    assert_tight(vt.lower_bound(vt.Problem([member], FLAT, vt.Target([0]))), truth)


def test_a_loss_within_the_range_of_singular_information_is_finite():
    rows = np.random.default_rng(0).standard_normal((2, 4))
    member = vt.Client(n=1, factor=rows, privacy=vt.Kappa(0.5))
    bound = vt.lower_bound(vt.Problem([member], FLAT, vt.LossMatrix(rows.T @ rows)))
    assert bound.value == pytest.approx(2**2 / 0.5, rel=2e-6)


@every_solver
@pytest.mark.parametrize(
    ("fisher", "direction"),
    [([1, 0], {"b": 1}), ([[1, 2], [2, 4]], {"a": 2 / 5**0.5, "b": -1 / 5**0.5})],
)
def test_exactly_no_information_is_a_certified_infinity(solver, fisher, direction):
    bound = vt.lower_bound(vt.Problem([client(fisher, 1)], FLAT, None, ["a", "b"]), solver=solver)
    assert (bound.value, bound.strength) == (math.inf, "certified")
    assert bound.directions[0].entries == pytest.approx(direction)
    assert vt.verify(bound.certificate).lower_bound == math.inf


def test_an_infinity_that_rests_on_rounding_is_labelled():
    bound = vt.lower_bound(vt.Problem([client(wishart(np.random.default_rng(0), 3, 2), 1)], FLAT))
    assert (bound.value, bound.strength) == (math.inf, "numerical")
    assert 1e12 < vt.verify(bound.certificate).lower_bound < math.inf


def test_weak_information_is_not_taken_for_none():
    clients = [client(np.full((2, 2), 2.0**70), 1), client([[1, -1], [-1, 1]], 1)]
    assert_tight(vt.lower_bound(vt.Problem(clients, FLAT)), 1 / 2)


def test_a_public_factor_with_an_exact_blind_spot_is_a_certified_infinity():
    clients = [vt.Client(n=1, factor=rows, privacy=vt.Public()) for rows in ([1, 2], [0, 0])]
    bound = vt.lower_bound(vt.Problem(clients, FLAT))
    assert (bound.value, bound.strength) == (math.inf, "certified")
