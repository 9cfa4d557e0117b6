"""Clients with an intercept each: the arrow path, against the general one and Clarabel."""

import math
from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import private
from vantrees import solvers
from vantrees.bounds.results import Series
from vantrees.numerics import matrices
from vantrees.numerics.regions import Regions
from vantrees.planning.site_values import sites
from vantrees.solvers import arrows, one_client, own_parameters
from vantrees.solvers.arrow_blocks import ArrowBlock
from vantrees.solvers.factors import factorise, pooled, triangle
from vantrees.solvers.reduction import reduce
from vantrees.study.rules import Rules

SLOPES, SITES = 3, 24
ON_SLOPES, FLAT = vt.Target(range(SLOPES)), vt.PriorInformation(0)


def study(k=1.2, prior=None, loss=ON_SLOPES, count=SITES):
    """Among the sites are a silent one, a public one, one of a single row, one with two private
    parameters and one with none."""
    rng = np.random.default_rng(0)
    clients = []
    for site in range(count):
        rows = np.zeros((1 if site == 2 else 8, SLOPES + count))
        rows[:, :SLOPES] = (rng.standard_normal((len(rows), SLOPES)) + 3) * [1, 2, 5]
        rows[:, SLOPES + site] = site != 4
        rows[:4, SLOPES + 4] = site == 3
        budget = {0: 0, 1: 100}.get(site, k * rng.uniform(0.5, 1.5))
        clients.append(vt.Client(n=10, factor=rows, privacy=vt.Kappa(budget / 10)))
    return vt.Problem(clients, prior or vt.Box(10), loss)


def is_arrow(problem):
    return arrows.is_arrow(reduce(problem, Rules()).fixed)


CASES = {
    "strong prior": study(prior=vt.Box(0.3)),
    "weak prior": study(prior=vt.Box(1000)),
    "small budgets": study(k=0.01),
    "large budgets": study(k=2.5),
    "one slope": study(loss=vt.Target([1])),
    "intercepts count": study(loss=vt.Target([0, 8, 9])),
    "everything counts": study(prior=vt.Box(1), loss=None),
    "flat on slopes": study(prior=vt.PriorInformation([0] * SLOPES + [1] * SITES)),
    "sharp": private(study(), "gaussian-scalar"),
    "sharp, weak prior": private(study(prior=vt.Box(1000)), "gaussian-noise"),
    "sharp, small budgets": private(study(k=0.01), "scalar-noise"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_arrow_path_agrees_with_the_general_one_and_clarabel(monkeypatch, case):
    problem = CASES[case]
    assert is_arrow(problem)
    ours = vt.lower_bound(problem)
    assert ours.gap <= 1e-6
    assert vt.verify(ours.certificate)
    monkeypatch.setattr(own_parameters, "FEWEST", math.inf)
    assert not is_arrow(problem)
    for solver in "newton", "clarabel":
        theirs = vt.lower_bound(problem, solver=solver, tol=1e-5)
        assert theirs.value == pytest.approx(ours.value, rel=1e-5)


def test_without_a_prior_the_intercepts_centre_each_site():
    clients, centred = study().clients[5:], []
    full = []
    for place, client in enumerate([*clients, *clients]):
        rows = client.fisher.values[:, :SLOPES]
        own = np.eye(2 * len(clients))[[place] * len(rows)]
        full.append(replace(client, fisher=None, factor=np.hstack([rows, own])))
        centred.append(replace(client, fisher=None, factor=rows - rows.mean(axis=0)))
    problem = vt.Problem(full, FLAT, ON_SLOPES)
    assert is_arrow(problem)
    expected = vt.lower_bound(vt.Problem(centred, FLAT)).value
    assert vt.lower_bound(problem).value == pytest.approx(expected, rel=2e-6)


def test_a_covariate_that_is_constant_at_each_site_is_still_unidentified():
    factors = [[[site, x, *np.eye(SITES)[site]] for x in (0, 1)] for site in range(SITES)]
    clients = [vt.Client(n=1, factor=rows, privacy=vt.Kappa(1)) for rows in factors]
    assert vt.lower_bound(vt.Problem(clients, FLAT, vt.Target([0, 1]))).value == math.inf


def test_a_weak_prior_does_not_stall_many_sites():
    assert vt.lower_bound(study(prior=vt.Box(300), count=150)).gap <= 1e-6


@pytest.mark.parametrize("guarded", [replace, private])
def test_a_warm_start_gives_the_same_bounds_in_fewer_steps(monkeypatch, guarded):
    moves, move = [], ArrowBlock.move
    monkeypatch.setattr(ArrowBlock, "move", lambda *given: moves.append(1) or move(*given))
    problems = [guarded(study(k=k)) for k in np.geomspace(1, 1.5, 6)]
    cold = [vt.lower_bound(problem).value for problem in problems]
    cold_moves, series = len(moves), Series(Rules())
    assert [series.lower_bound(p).value for p in problems] == pytest.approx(cold, rel=2e-6)
    assert len(moves) - cold_moves < cold_moves


def test_the_allocation_is_feasible_and_attains_the_bound():
    problem = study()
    bound = vt.lower_bound(problem)
    for client, result, passed in zip(
        problem.clients, bound.clients, bound.allocation, strict=True
    ):
        unmix = np.linalg.pinv(np.sqrt(client.n) * client.fisher.values)
        shares = np.linalg.eigvalsh(unmix.T @ passed @ unmix)
        assert -1e-9 < shares.min() <= shares.max() < 1 + 1e-9
        assert shares.sum() < result.budget + 1e-9
    information = sum(bound.allocation, np.diag(problem.prior_information.values))
    attained = np.linalg.inv(information).diagonal()[:SLOPES].sum()
    assert attained == pytest.approx(bound.value, rel=1e-5)


def test_a_site_s_slope_matches_a_small_change_of_its_budget():
    site = sites(study(), times=1.01, at=["client 7"]).sites[0]
    change = math.log(site.loosens / vt.lower_bound(study()).value) / 2 / math.log(1.01)
    assert site.budget_slope == pytest.approx(change, rel=0.05)


@pytest.mark.parametrize("region", [(1.6, 1.6, 0), (4, 2, 0.5), (1.6, 2.05, 0.5)])
def test_the_entropic_derivative_and_its_stiffness_match_finite_differences(region):
    rng = np.random.default_rng(0)
    rows, steps = rng.standard_normal((3, 4, 4)), np.array([0.01, 0.1, 1])
    regions = Regions(*(np.full((3, 1), float(x)) for x in region))
    block = ArrowBlock(rows, regions, np.full((3, 4), 0.4), np.array([1, 2, 4]), slots=5)
    witness, direction = rng.standard_normal((2, 8, 2))
    derivative = block.move(witness, steps).derivative(steps)
    ahead, behind = (block.move(witness + h * direction, steps).information for h in (1e-5, -1e-5))
    expected = arrows.times((ahead - behind) / 2e-5, witness)
    assert derivative(direction) == pytest.approx(expected, rel=1e-5)
    direction[:3] = 0
    own = np.vecdot(derivative.stiffness[1:], direction[3:, None])
    assert own == pytest.approx(derivative(direction)[3:])


@pytest.mark.parametrize(("k", "width"), [(0.001, 30), (0.1, 0.3), (0.15, 30), (0.4, 1)])
def test_a_curator_of_high_rank_agrees_with_clarabel_on_the_pooled_client(monkeypatch, k, width):
    monkeypatch.setattr(one_client, "LEAST_RANK", 10)
    clients, prior = study(k=k, count=14).clients[2:], vt.Box(width)
    problem, rules = vt.Problem(clients, prior, ON_SLOPES), Rules(setting="curator")
    budget = sum(rules.budgets(clients, problem.dim))
    assert one_client.applies(reduce(problem, rules)) == (budget < SLOPES)
    rows = np.vstack([np.sqrt(client.n) * client.fisher.values for client in clients])
    pooled = vt.Problem([vt.Client(n=1, factor=rows, privacy=vt.Kappa(budget))], prior, ON_SLOPES)
    expected = vt.lower_bound(pooled, solver="clarabel", tol=1e-5).value
    assert Series(rules).proved(problem) == pytest.approx(expected, rel=1e-5)
    upper = solvers.solve(problem, rules, "auto", solvers.Stop()).upper
    assert expected <= upper * (1 + 1e-9)


@pytest.mark.parametrize(
    "prior", [vt.Box(0.05), vt.Box(300), vt.PriorInformation([1] * 2 + [0] * 150)]
)
@pytest.mark.parametrize("target", [[0, 1], [0, 1, 7]])
def test_a_curator_s_subspace_loses_nothing(monkeypatch, prior, target):
    rng, privacy = np.random.default_rng(0), vt.Kappa(1e-4)
    factors = (np.c_[rng.normal(3, 1, (4, 2)), [own] * 4] for own in np.eye(150))
    clients = [vt.Client(n=int(rng.integers(5, 99)), factor=z, privacy=privacy) for z in factors]
    problem, rules = vt.Problem(clients, prior, vt.Target(target)), Rules(setting="curator")
    program = reduce(problem, rules)
    assert len(program.loss) < 75
    assert program.express(program.restore(program.loss)) == pytest.approx(program.loss, abs=1e-7)
    ours = Series(rules).proved(problem)
    monkeypatch.setattr(own_parameters, "FEWEST", math.inf)
    assert len(reduce(problem, rules).loss) == 152
    assert ours == pytest.approx(Series(rules).proved(problem), rel=2e-6)


@pytest.mark.parametrize("shared", [3, 30])
def test_the_whitening_of_an_arrow_and_of_a_matrix_that_is_none(shared):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.standard_normal((60, shared)) * 1e9, np.eye(20).repeat(3, axis=0)]
    columns = arrows.whitening(rows.T @ rows)
    assert (rows @ columns).T @ (rows @ columns) == pytest.approx(np.eye(shared + 20), abs=1e-9)


def test_a_triangle_of_rows_with_few_columns_in_use():
    rows = np.random.default_rng(0).standard_normal((30, 10)) * (np.arange(10) % 4 == 1)
    upper = triangle(iter([rows, rows[:, ::-1], 0 * rows]), 10)
    assert upper.T @ upper == pytest.approx(rows.T @ rows + (rows.T @ rows)[::-1, ::-1])


@pytest.mark.parametrize("dim", [1, 2, 30])
def test_pooled_factors_add_up_whatever_their_ranks_and_columns(dim):
    rng = np.random.default_rng(0)
    shapes = [(height, used) for height in (1, 2, 5) for used in (0, 1, min(2, dim), dim)] * 2
    given = [rng.standard_normal((h, dim)) * (rng.permutation(dim) < used) for h, used in shapes]
    upper = pooled(factorise([matrices.factor("factor", rows) for rows in given], dim), dim)
    assert upper.T @ upper == pytest.approx(sum(rows.T @ rows for rows in given))
