"""The sharp floor of function classes and of frequencies: the solver, and the searches."""

import math
from functools import partial

import numpy as np
import pytest

import vantrees as vt
from tests.models.test_function_classes import (
    MODELS,
    curves,
    regression,
    submodel,
    water_filled,
    weights,
)
from vantrees import solvers
from vantrees.bounds.proving import Request, prove
from vantrees.solvers import isotropic
from vantrees.study.priors import Ball, eigenvalue_of_ball
from vantrees.study.rules import Rules


def unequal(seed):
    """Flat regions and bent ones, in which the trace, the odds or the cap may bind."""
    rng = np.random.default_rng(seed)
    levels = (10 ** rng.uniform(-4, -0.5, 4)).tolist()
    kinds = [
        {"rho": levels[0]},
        {"epsilon": levels[1] ** 0.5},
        {"epsilon": levels[2] ** 0.5, "delta": 1e-8},
        {"kappa": levels[3]},
    ]
    sizes = np.geomspace(2, 1000, 4)[rng.permutation(4)].astype(int).tolist()
    clients = [
        {"n": n, "count": 1 + 300 // n, **kind} for n, kind in zip(sizes, kinds, strict=True)
    ]
    models = MODELS | {"common": partial(curves, points=1000)}
    return list(models.values())[seed % 4](*clients)


@pytest.mark.parametrize("setting", ["federated", "curator"])
@pytest.mark.parametrize("seed", range(8))
def test_the_isotropic_route_agrees_with_newton(seed, setting):
    problem, rules = submodel(unequal(seed), 7 + 5 * seed), Rules(setting=setting)
    ours, theirs = (prove(Request(problem, rules, m), math.inf) for m in ("auto", "newton"))
    assert ours.gap <= 1e-6
    assert ours.value == pytest.approx(theirs.value, rel=1e-6)
    assert theirs.value <= ours.solution.upper


@pytest.mark.parametrize("setting", ["federated", "curator"])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_resolution(seed, setting):
    study, rules = unequal(seed), Rules(setting=setting)
    found = prove(Request(study, rules), math.inf)
    sizes = range(1, 2 * found.certificate.problem.dim + 5)
    best = max(isotropic.solve(submodel(study, p), rules, solvers.Stop())[0].upper for p in sizes)
    assert found.value == pytest.approx(best, rel=2e-5)
    assert found.value >= prove(Request(study, Rules("published", setting)), math.inf).value


def test_one_record_each_has_a_closed_form():
    """The budget tanh^2(eps/2) of an odd score is spread too thinly for the odds to bind."""
    k, count = math.tanh(0.5) ** 2, 10**8
    bound = vt.lower_bound(regression({"n": 1, "count": count, "epsilon": 1}))
    sizes = range(bound.resolution - 20, bound.resolution + 20)
    best = max(
        water_filled(eigenvalue_of_ball(p) * weights(p) / 100, count, count * k) for p in sizes
    )
    assert best * (1 - 1e-5) <= bound.value <= best * (1 + 1e-12)


@pytest.mark.parametrize("shares", [isotropic.SOLVED_SHARES, 8000])
def test_runs_of_coordinates_keep_the_gap(monkeypatch, shares):
    monkeypatch.setattr(isotropic, "SOLVED_SHARES", shares)
    sizes = np.geomspace(10, 10**6, 40).astype(int).tolist()
    bound = vt.lower_bound(regression(*({"n": n, "count": 10**9 // n, "rho": 0.01} for n in sizes)))
    assert len(set(bound.certificate.witness.tolist())) < bound.resolution / 2
    assert bound.gap <= 1e-6
    assert vt.verify(bound.certificate)


def test_a_trace_far_above_the_resolution_costs_nothing():
    bound = vt.lower_bound(regression({"n": 10**5, "rho": 0.5}))
    assert bound.solver == "interior-point"
    assert bound.gap <= 1e-6


def test_a_time_limit_leaves_a_valid_bound_and_a_note():
    early, full = (vt.lower_bound(unequal(0), time_limit=limit) for limit in (0, None))
    assert 0 < early.value < full.value <= early.value / (1 - early.gap)
    assert "time limit" in early.notes[-1]


@pytest.mark.parametrize("n", [1, 30, 10**5])
@pytest.mark.parametrize("privacy", [{"rho": 0.01}, {"epsilon": 0.5, "delta": 1e-6}], ids=str)
def test_frequencies_get_the_hardest_ball(privacy, n):
    clients = [{"n": n, "count": 50, **privacy}, {"n": 2 * n, "epsilon": 1}]
    study = vt.load({"model": {"name": "frequencies", "categories": 6}, "clients": clients})
    bound = vt.lower_bound(study)
    radii = np.linspace(0, 1 / math.sqrt(30), 30)[1:-1].tolist()
    best = max(vt.lower_bound(study._problem(radius, Ball(radius))).value for radius in radii)
    assert best * (1 - 1e-6) <= bound.value < 1.02 * best
    assert bound.value > vt.lower_bound(study, constants="published").value
