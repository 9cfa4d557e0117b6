"""The search over a table's rows: its floats against the checker, its optimum against others."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import vantrees as vt
from benchmarks.awkward_studies import awkward_table
from benchmarks.ideal import ideal_value
from vantrees import solvers
from vantrees.base import limits
from vantrees.bounds.results import Series
from vantrees.certificates import rows as used
from vantrees.numerics import threads
from vantrees.proofs.checker import check
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.row_batches import pieces
from vantrees.proofs.senders import Senders
from vantrees.solvers import clipped_terms, row_samples, tails
from vantrees.solvers.clipped_sums import Split
from vantrees.solvers.clipped_terms import Terms
from vantrees.solvers.row_samples import sampled
from vantrees.study.rules import Rules

MODELS = {
    "linear": {"name": "linear-regression", "sigma": 2},
    "own intercepts": {"name": "linear-regression", "sigma": 2, "intercept": "site"},
    "people": {"name": "linear-regression", "sigma": 2, "subject": "person", "correlation": 0.4},
    "logistic": {"name": "logistic-regression"},
    "logistic people": {"name": "logistic-regression", "subject": "person"},
}
TARGETS = ["a"], ["a", "b", "c"]
SITES = [{"name": "x", "n": 47, "count": 3}, {"name": "y", "epsilon": 0.5}, {"name": "z", "n": 9}]


def table(sizes=(40, 33, 70)):
    rng, rows = np.random.default_rng(0), sum(sizes)
    columns = rng.exponential(size=rows), rng.normal(50, 9, rows), rng.random(rows) < 0.2
    sites = np.repeat(list("xyz")[: len(sizes)], sizes)
    people = [f"{site}{k}" for site, k in zip(sites, rng.integers(25, size=rows), strict=True)]
    return pd.DataFrame(dict(zip("abc", columns, strict=True))).assign(site=sites, person=people)


def study(model, target, clients=SITES, data=None, **tables):
    model = model | {"data": table() if data is None else data, "site": "site"}
    given = {"model": {"covariates": list("abc")} | model, "loss": {"target": target}}
    return vt.load(
        given | {"prior": {"box": 50}, "privacy": {"rho": 0.05}, "clients": clients} | tables
    )


def without_rows(problem):
    return replace(problem, clients=[replace(c, _score_rows=None) for c in problem.clients])


@pytest.mark.parametrize(("setting", "order"), [("federated", 9), ("curator", 9), ("federated", 1)])
@pytest.mark.parametrize("target", TARGETS, ids=len)
@pytest.mark.parametrize("model", MODELS)
def test_the_floats_are_the_checkers_value_and_have_its_gradient(model, target, setting, order):
    rng, rules, r = np.random.default_rng(1), Rules("sharp", setting), len(target)
    problem = study(MODELS[model], target, prior={"information": 0})
    own = Senders(problem.clients, problem.dim, rules)
    terms, shape = Terms(own, pieces(own, r), r, map), (len(own), r, r)
    y = vt.lower_bound(problem, constants="published").certificate.witness
    turns, metrics = 0.1 * rng.standard_normal((2, *shape))
    split = terms.first_split(y, turns, np.eye(r) + metrics)

    rows = np.c_[split.radii / abs(y).max(), np.hstack(split[1:]).reshape(len(own), -1)]
    choices = {"clipping": {str(place): row for place, row in enumerate(rows.tolist())}}
    proof = check(problem, y, rules, choices, kinds=[Clipping()])
    overlap = y[[problem.parameters.index(name) for name in target]].trace()
    assert proof.passed * overlap**2 / proof.value == pytest.approx(
        terms.values(y, split)[0], rel=1e-5
    )

    steps = [1e-6 * rng.standard_normal(x.shape) for x in (y, *split)]
    steps[0] *= abs(y)

    def value(sign):
        along, radii, turns, metrics = (sign * step for step in steps)
        moved = Split(split.radii * np.exp(radii), split.turns + turns, split.metrics + metrics)
        return terms.gradient(y + along, moved, order)[0]

    _, by_y, by_split = terms.gradient(y, split, order)
    slope = sum(map(np.vdot, (by_y, *by_split), steps))
    assert value(1) - value(-1) == pytest.approx(2 * slope, rel=1e-5)


@pytest.mark.parametrize("epsilon", [0.05, 0.5, 2])
def test_one_target_reaches_the_optimum_that_nelder_and_mead_find(epsilon):
    """With f = c soft(s, t), one site has D = sum E(s - f)^2 + gamma E(sum |f|)^2."""
    data, gamma = table([60]), math.sinh(epsilon / 2) ** 2
    model = {"name": "linear-regression", "sigma": 1, "covariates": ["a"]}
    problem = study(model, ["a"], [], data, privacy={"epsilon": epsilon}, prior={"information": 0})

    def passed(x):
        sizes, c = abs(data.a.to_numpy() - x[0]), x[1]
        t = math.exp(x[2]) / sizes
        mean, cross = 2 * (stats.norm.pdf(t) - t * stats.norm.sf(t)), 2 * stats.norm.sf(t)
        square = cross - t * mean
        signal = sizes**2 @ (1 - 2 * c * cross + c * c * square)
        return signal + gamma * c * c * ((sizes @ mean) ** 2 + sizes**2 @ (square - mean**2))

    least = optimize.minimize(passed, [1, 0.9, -1], method="Nelder-Mead", tol=1e-9).fun
    bound = vt.lower_bound(problem)
    assert bound.value == pytest.approx(1 / least, rel=1e-5)
    assert bound.gap < 1e-5


@pytest.mark.parametrize("target", TARGETS, ids=len)
@pytest.mark.parametrize("model", MODELS)
def test_the_rows_raise_the_floor_beside_sites_that_have_none(model, target):
    clients = [{"name": "x", "n": 500}, {"name": "y", "kappa": 1e-3}, {"name": "z", "n": 3}]
    problem = study(MODELS[model], target, clients)
    bound = vt.lower_bound(problem)
    assert bound.value > 1.005 * vt.lower_bound(without_rows(problem)).value
    assert bound.certificate._choices["clipping"].keys() == {"0"}
    assert bound.gap < 0.01
    assert vt.verify(bound.certificate)


@pytest.mark.parametrize("rho", [1e-20, 1e-9, 1e-4, 3, 500, 1e9])
def test_no_budget_takes_the_floor_below_that_of_the_information(rho):
    for target in TARGETS:
        problem = study(
            MODELS["linear"], target, [], privacy={"rho": rho}, prior={"information": 0}
        )
        plain = vt.lower_bound(without_rows(problem)).value
        assert vt.lower_bound(problem).value >= plain * (1 - 1e-9)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_units_do_not_count(unit):
    problem = study(MODELS["linear"], ["a"], prior={"information": 0})
    other = study(
        MODELS["linear"], ["a"], data=table().eval(f"a = a * {unit}"), prior={"information": 0}
    )
    assert vt.lower_bound(other).value * unit**2 == pytest.approx(
        vt.lower_bound(problem).value, rel=1e-5
    )


def test_too_many_choices_leave_the_floor_of_the_information(monkeypatch):
    monkeypatch.setattr(limits, "SPLIT_NUMBERS", 26)
    problem = study(MODELS["linear"], TARGETS[1], [])
    assert vt.lower_bound(problem).value == vt.lower_bound(without_rows(problem)).value


@pytest.mark.parametrize("model", ["linear", "own intercepts", "logistic"])
def test_a_sum_of_errors_has_at_least_the_floor_of_its_largest(model):
    both, larger = (study(MODELS[model], target, []) for target in (["b", "c"], ["c"]))
    assert vt.lower_bound(both).value >= vt.lower_bound(larger).value


def test_a_search_that_runs_out_of_time_claims_no_gap():
    bound = vt.lower_bound(study(MODELS["linear"], ["a"]), time_limit=0)
    assert bound.gap == 1
    assert "reached the time limit" in bound.notes[-1]


@pytest.mark.parametrize("dim", [1, 2, 5, 40])
def test_the_tails_are_those_of_the_chi_law(dim):
    law, t = stats.chi(dim), np.array([0, 1e-5, 0.3001, 1.777, 6.1234, tails.farthest(dim)])
    for power, found in enumerate(tails.moments(dim, t)):
        expected = [law.expect(lambda r, x=x, k=power: (r - x) ** k, lb=x, ub=30) for x in t]
        assert found == pytest.approx(expected, abs=1e-9 if power else 1e-6)


@pytest.mark.parametrize("model", ["linear", "people", "logistic people"])
def test_a_curator_s_stacked_sites_and_cut_batches_have_the_checkers_value(monkeypatch, model):
    monkeypatch.setattr(threads, "BATCH", 300)
    data = table().assign(site=[f"s{k // 2}" for k in range(143)], person=np.arange(143) // 2)
    problem, rules = study(MODELS[model], TARGETS[1], [], data), Rules("sharp", "curator")
    assert len(list(pieces(Senders(problem.clients, problem.dim, rules), 3))) == 2
    found = solvers.solve(problem, rules, "auto", solvers.Stop())
    assert found.solver == "clipping"
    proved = check(problem, found.witness, rules, found.choices).value
    assert found.upper * 0.99 < proved <= found.upper * (1 + 1e-5)


def rare_table(rows):
    rng = np.random.default_rng(2)
    columns = rng.lognormal(0, 1.5, rows), rng.normal(1e6, 1, rows), rng.random(rows) < 0.002
    frame = pd.DataFrame(dict(zip("abc", columns, strict=True)))
    return frame.assign(site=rng.choice(list("xy"), rows))


def test_a_sample_keeps_the_rare_rows_and_the_moments():
    problem = study(MODELS["linear"], ["c"], [], rare_table(60_000))
    whole = list(pieces(Senders(problem.clients, problem.dim, Rules()), 1))
    sample, rare = sampled(whole, 1), problem.parameters.index("c")
    assert 3 * sum(len(piece.values) for piece in sample) < 60_000
    ours, theirs = (sum(p.weight * (p.values**2).sum(axis=0) for p in x) for x in (sample, whole))
    assert ours == pytest.approx(theirs, rel=0.01)
    assert all(piece.weight == 1 for piece in sample if piece.values[:, rare].any())


@pytest.mark.parametrize("target", ["a", "c"])
def test_a_sample_and_single_precision_lose_no_more_than_the_gap(monkeypatch, target):
    problem = study(MODELS["linear"], [target], [], rare_table(20_000), privacy={"rho": 1e-3})
    full = vt.lower_bound(problem)
    monkeypatch.setattr(row_samples, "FOR_A_PARAMETER", 300)
    monkeypatch.setattr(clipped_terms, "COSTLY", math.inf)
    quick = vt.lower_bound(problem)
    assert 0 != abs(1 - quick.value / full.value) < quick.gap + full.gap < 1e-3


@pytest.mark.parametrize("rho", [0.01, 5])
def test_a_hasty_start_loses_little(monkeypatch, rho):
    problem = study(MODELS["own intercepts"], TARGETS[1], [], privacy={"rho": rho})
    careful, plain = (vt.lower_bound(x).value for x in (problem, without_rows(problem)))
    monkeypatch.setattr(solvers, "CROWDED", 0)
    assert vt.lower_bound(problem).value > max(0.995 * careful, plain * (1 - 1e-6))


def test_a_hasty_search_stands_only_above_an_allocation(monkeypatch):
    """However much the rows seem to gain, a poor witness must not win."""
    problem = study(MODELS["own intercepts"], TARGETS[1], [], privacy={"rho": 0.01})
    plain = vt.lower_bound(without_rows(problem)).value

    def poor(problem, rules, places, start, stop):
        return solvers.clipping.Clipped(np.ones(start.shape), {}, 0.99 * plain, 0.99 * plain)

    monkeypatch.setattr(solvers, "CROWDED", 0)
    monkeypatch.setattr(solvers.clipping, "solve", poor)
    assert vt.lower_bound(problem).value == pytest.approx(plain, rel=2e-6)


def test_a_curator_is_one_sender_under_the_limit_on_choices(monkeypatch):
    problem, rules = study(MODELS["linear"], TARGETS[1], []), Rules("sharp", "curator")
    plain = Series(rules).proved(without_rows(problem))
    for most, is_searched in (9, True), (8, False):
        monkeypatch.setattr(limits, "SPLIT_NUMBERS", most)
        assert bool(used.searched(problem, rules)) == is_searched
        assert (Series(rules).proved(problem) > 1.001 * plain) == is_searched


def test_a_site_whose_first_split_loses_is_still_searched():
    """Without that site's rows the floor is little over half as high."""
    problem, sites = awkward_table(238)
    bound = vt.lower_bound(problem)
    reached = ideal_value(problem, sites, bound.certificate.witness)
    assert 54_000 < bound.value <= reached
