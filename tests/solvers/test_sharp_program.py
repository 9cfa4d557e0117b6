"""The program in which allocations also keep to a cap and to a sum of odds."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg

import vantrees as vt
from benchmarks import stress
from benchmarks.families import FAMILIES, diagonal, family, private
from tests.oracles import assert_tight
from vantrees import solvers
from vantrees.bounds.proving import Request, prove
from vantrees.bounds.results import Series
from vantrees.solvers import one_client
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.reduction import reduce
from vantrees.study.rules import Rules
from vantrees.study.score_rows import SCORE_SHAPES

NAMES = [*FAMILIES, "diagonal"]
ONE, CURATOR = vt.PriorInformation(1), Rules(setting="curator")


def study(name, dim=5, clients=3, times=1.0):
    problem = diagonal(dim, clients, seed=1) if name == "diagonal" else family(name, dim, clients)
    return private(problem, SCORE_SHAPES[NAMES.index(name) % 5], times)


def pure(problem, shape, n):
    """With few records each, and the information that they had."""
    clients = [
        replace(c, n=n, scale=c.n / n, privacy=vt.PureDP(0.6 + j / 3), score_shape=shape)
        for j, c in enumerate(problem.clients)
    ]
    return replace(problem, clients=clients)


def allowance(client):
    """The cap, the trace and the odds under pure DP, for a score that need not be Gaussian."""
    gamma, n = math.sinh(client.privacy.epsilon / 2) ** 2, client.n
    odds = n * gamma * (1 if client.score_shape == "scalar-noise" else 1 + gamma)
    return n * gamma / (1 + n * gamma), n * gamma, odds


@pytest.mark.parametrize("solver", solvers.METHODS)
@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 3, 20])
def test_one_coefficient_passes_its_share(solver, epsilon):
    client = vt.Client(n=50, count=3, fisher=2, privacy=vt.PureDP(epsilon))
    odds = 50 * math.sinh(epsilon / 2) ** 2
    bound = vt.lower_bound(vt.Problem([client], vt.PriorInformation(0), None, 1), solver=solver)
    assert_tight(bound, (1 + odds) / odds / 300)


@pytest.mark.parametrize("solver", solvers.METHODS)
@pytest.mark.parametrize("shape", ["any", "scalar-noise"])
@pytest.mark.parametrize(("n", "epsilon"), [(1, 2), (3, 1), (1000, 0.1), (1000, 1)])
def test_an_isotropic_client_spreads_its_allowance_evenly(solver, shape, n, epsilon):
    client = vt.Client(n=n, fisher=1, privacy=vt.PureDP(epsilon), score_shape=shape)
    cap, trace, odds = allowance(client)
    share = min(cap, trace / 4, odds / (4 + odds))
    bound = vt.lower_bound(vt.Problem([client], ONE, None, 4), solver=solver)
    assert_tight(bound, 4 / (1 + n * share))


@pytest.mark.parametrize("shape", ["any", "scalar-noise"])
@pytest.mark.parametrize("n", [2, 6, 40])
def test_the_bound_is_the_program_as_it_stands_and_the_allocation_attains_it(shape, n):
    problem = pure(family("dense", 4, 3), shape, n)
    bound, identity = vt.lower_bound(problem), np.eye(4)
    attained = total = np.diag(problem.prior_information.diagonal(4)) / 1000
    limits = []
    for client, passed in zip(problem.clients, bound.allocation, strict=True):
        cap, trace, odds = allowance(client)
        root = scipy.linalg.sqrtm(n * client.scale * client.fisher.values / 1000)
        b = cp.Variable((4, 4), PSD=True)
        limits += [b << cap * identity, cp.trace(b) <= trace, cp.tr_inv(identity - b) <= odds + 4]
        total, attained = total + root @ b @ root, attained + passed / 1000
        shares = scipy.linalg.eigvalsh(passed / 1000, root @ root)
        assert -1e-9 < shares.min() <= shares.max() < cap + 1e-9
        assert shares.sum() < trace + 1e-9
        assert (shares / (1 - shares)).sum() < odds + 1e-7
    truth = cp.Problem(cp.Minimize(cp.tr_inv(total)), limits).solve("CLARABEL") / 1000
    assert bound.value == pytest.approx(truth, rel=1e-5)
    assert np.trace(np.linalg.inv(attained)) / 1000 == pytest.approx(bound.value, rel=3e-6)


@pytest.mark.parametrize("setting", ["federated", "curator"])
@pytest.mark.parametrize("name", NAMES)
def test_solvers_agree(name, setting):
    problem, rules = study(name, times=0.3), Rules(setting=setting)
    ours, *theirs = (prove(Request(problem, rules, m), math.inf) for m in solvers.METHODS[1:])
    assert max(each.gap for each in (ours, *theirs)) <= 1e-6
    assert [each.value for each in theirs] == pytest.approx([ours.value] * 2, rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_any_budget_is_solved_and_is_never_below_the_published_bound(name):
    values = []
    for times in 1e-12, 1e-6, 1e-3, 0.03, 1, 30, 1e3, 1e8:
        problem = study(name, times=times)
        bound = vt.lower_bound(problem)
        assert bound.gap <= 1e-6
        assert bound.value >= vt.lower_bound(problem, constants="published").value * (1 - 1e-6)
        values.append(bound.value)
    assert (np.diff(np.log(values)) < 1e-6).all()


@pytest.mark.parametrize("name", ["dense", "lowrank", "tiny"])
def test_a_warm_start_saves_steps(monkeypatch, name):
    moves, move = [], MatrixBlock.move
    monkeypatch.setattr(MatrixBlock, "move", lambda *given: moves.append(1) or move(*given))
    problems = [study(name, 8, 5, times) for times in np.geomspace(1, 1.5, 6)]
    cold = [vt.lower_bound(problem).value for problem in problems]
    cold_moves, series = len(moves), Series(Rules())
    assert [series.proved(p) for p in problems] == pytest.approx(cold, rel=2e-6)
    assert len(moves) - cold_moves < 0.7 * cold_moves


@pytest.mark.parametrize("shape", ["scalar-noise", "gaussian-scalar"])
@pytest.mark.parametrize("times", [0.01, 0.3, 10])
def test_a_curator_of_high_rank_agrees_with_newton(monkeypatch, shape, times):
    monkeypatch.setattr(one_client, "LEAST_RANK", 10)
    problem = private(family("target", 12, 3), shape, times)
    assert one_client.applies(reduce(problem, CURATOR))
    ours, theirs = (prove(Request(problem, CURATOR, m), math.inf) for m in ("auto", "newton"))
    assert ours.gap <= 1e-6
    assert ours.value == pytest.approx(theirs.value, rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("trial", [stress.private_trial, stress.table_trial])
def test_an_awkward_study_is_never_above_a_feasible_value(trial, seed):
    outcome = trial(seed)
    assert (outcome.above, outcome.below, outcome.is_verified) == ([], [], True)
    assert outcome.gap <= (stress.GAP if trial is stress.private_trial else stress.LOOSE)
