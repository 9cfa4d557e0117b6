"""A curve or a density at a point, and a heavy-tailed mean."""

import math
from dataclasses import replace

import numpy as np
import pytest
from flint import arb
from scipy import interpolate

import vantrees as vt
from benchmarks.pointwise import MODELS, estimator, floor, rate
from vantrees.models.bumps import bump
from vantrees.numerics import balls

CURVE, DENSITY, MEAN = MODELS[1], MODELS[3], MODELS[6]
each_model = pytest.mark.parametrize("model", [CURVE, DENSITY, MEAN], ids=lambda m: m["name"])
U = (np.arange(400) + 0.5) / 200 - 1
PRIOR = np.cos(np.pi * U / 2) ** 2 / 200


def kernel(smoothness, u, order=0):
    """From SciPy's B-spline on the knots, which owes nothing to the product's polynomials."""
    if (degree := math.ceil(smoothness)) == 1:
        return np.maximum(1 - abs(u) ** smoothness, 0)
    knots = -np.cos(np.pi * np.arange(degree + 2) / (degree + 1))
    spline = interpolate.BSpline.basis_element(knots, extrapolate=False)
    return np.nan_to_num(spline(u, order)) / spline(0)


@pytest.mark.parametrize("smoothness", [0.3, 1, 1.01, 1.5, 2, 2.7, 3, 6.25, 50])
def test_the_bump_has_its_constants(smoothness):
    order, u = math.ceil(smoothness) - 1, np.linspace(-1.2, 1.2, 48_001)
    values, (constant, mass, energy) = kernel(smoothness, u), map(float, bump(smoothness))
    assert 0 <= values.min() <= values.max() == pytest.approx(1)
    assert mass <= 1
    assert [mass, energy] == pytest.approx([(values**k).sum() * 5e-5 for k in (1, 2)], rel=1e-4)
    x = np.r_[u[::80], -np.cos(np.pi * np.arange(order + 3) / (order + 2))]
    top, apart = kernel(smoothness, x, order), abs(x - x[:, None])
    quotients = abs(top - top[:, None])[apart > 1e-6] / apart[apart > 1e-6] ** (smoothness - order)
    assert quotients.max() == pytest.approx(constant, rel=1e-6)


def line(model, width, reach):
    study = vt.load({"model": model, "clients": [{"n": 1, "rho": 1}]})
    with balls.precision():
        return study.line(arb(width), arb(reach))


@pytest.mark.parametrize("point", [0, 0.02, 0.5])
@pytest.mark.parametrize(
    ("radius", "width", "reach"), [(3, 0.05, 0.9), (40, 0.4, 0.99), (9, 0.2, 0.3)]
)
def test_the_densities_are_in_the_class_and_have_the_stated_moments(point, radius, width, reach):
    found = line(DENSITY | {"radius": radius}, width, reach)
    low, high = map(float, found.words.split("from ")[1].split(" to "))
    assert found.half_width == pytest.approx((high - low) / 2, rel=0.01)
    bumped = kernel(1, ((np.arange(2000) + 0.5) / 2000 - point) / width)
    phi = (bumped - bumped.mean()) / (1 - bumped.mean())
    f = 1 + np.outer((high + low) / 2 + found.half_width * U, phi)
    assert f.mean(axis=1) == pytest.approx(1)
    assert 0 < f.min() <= f.max() <= DENSITY["density_bound"]
    assert abs(np.diff(f)).max() * 2000 <= radius
    assert 0.1 < PRIOR @ (phi**2 / f).mean(axis=1) / found.information <= 1
    assert 0.2 < abs(phi).mean() / found.splits[0].size <= 1


@pytest.mark.parametrize(("moment", "p", "reach"), [(1.2, 1e-3, 0.999), (2, 1, 0.1), (5, 0.2, 0.7)])
def test_the_three_point_laws_have_the_stated_moments(moment, p, reach):
    found, x = line(MEAN | {"moment": moment}, p, reach), p ** (-1 / moment)
    chances = (p + np.outer(found.half_width * U / x, [1, -1])) / 2
    scores = np.array([1, -1]) / (2 * x) / chances
    assert chances.min() > 0
    assert 0.95 < PRIOR @ (chances * scores**2).sum(axis=1) / found.information <= 1
    assert (chances * abs(scores)).sum(axis=1) == pytest.approx(found.splits[0].size)


def test_the_regression_bump_has_the_stated_moments():
    found = line(CURVE | {"radius": 3, "density_bound": 2}, 0.1, 0.5)
    assert found.half_width == pytest.approx(3 * 0.1**2 / 4)  # |K''| = 4
    bumped = kernel(2, U)  # a design of density 2 puts 0.4 of the records in it
    assert found.information == pytest.approx(0.4 * (bumped**2).mean(), rel=1e-4)
    assert found.splits[0].size == pytest.approx(0.4 * bumped.mean() * (2 / math.pi) ** 0.5)
    for kept, cross, square, _ in found.splits:
        assert kept + 2 * cross + square == pytest.approx(found.information)


@each_model
@pytest.mark.parametrize("size", [(1, 10**6, 1), (10**9, 1, 0.01), (10**15, 30, 1e-6)])
def test_the_floor_follows_the_rate_below_a_private_estimator(model, size):
    found = floor(model, *size[:2], rho=size[2])
    assert found.strength == "certified"
    assert 0.03 < found.value / rate(model, *size) < 0.5
    assert 1 < estimator(model, *size) / found.value < 40


@pytest.mark.parametrize(("m", "n", "mu"), [(10**6, 1, 0.2), (100, 500, 0.1), (1, 10**4, 1)])
def test_a_noisy_sum_that_knows_the_submodel_comes_near_the_floor(m, n, mu):
    """Its exact risk under the prior, after the best shrinkage."""
    found = floor(MEAN, m, n, mu=mu)
    x, width = 1 / found.problem.clients[0]._splits[0].size, found.problem.prior.half_widths
    spread = PRIOR @ (width * U) ** 2
    variance = (1 - spread) / (m * n) + m * (2 * x / mu / (m * n)) ** 2
    assert 1 < 1 / (1 / spread + 1 / variance) / found.value < 1.6


@each_model
def test_delta_keeps_the_rate_where_a_site_expects_under_one_record(model):
    pure, near = (floor(model, 10**10, 1, epsilon=0.5, delta=d).value for d in (0, 1e-12))
    assert 0.8 * pure < near <= pure


@each_model
@pytest.mark.parametrize("trust", ["none", "curator"])
def test_unlike_clients_are_proved_planned_and_valued(model, trust, tmp_path):
    clients = [
        {"name": "a", "n": 3000, "rho": 0.01},
        {"name": "b", "n": 20, "count": 300, "epsilon": 1, "delta": 1e-6},
        {"name": "c", "n": 5, "count": 50, "mu": 1, "unit": "client"},
    ]
    study = vt.load({"model": model, "privacy": {"trust": trust}, "clients": clients})
    found = vt.lower_bound(study)
    found.certificate.save(path := tmp_path / "proof.json")
    assert vt.verify(path)
    assert vt.verify(path, study)
    others = found.comparisons
    assert max(others["no_privacy"], others["published"]) < found.value < others["no_data"]
    site = vt.sites(study, at="a").sites[0]
    assert max(site.recruits, site.loosens) < found.value < site.leaves


@each_model
def test_the_search_finds_the_best_of_a_fine_scan(model):
    study = vt.load({"model": model, "clients": [{"n": 50, "count": 1000, "epsilon": 0.3}]})
    best = 0
    for width in np.geomspace(1e-3, 0.5, 25).tolist():
        found = line(model, width, 0.99)
        client = {"n": 50, "count": 1000, "epsilon": 0.3, "fisher": found.information}
        client["score_splits"] = list(map(list, found.splits))
        stated = vt.load({"prior": {"box": found.half_width}, "clients": [client]})
        best = max(best, vt.lower_bound(stated).value)
    assert best <= vt.lower_bound(study).value <= 1.1 * best


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"model": MEAN | {"moment": 1}}, "moment must be above 1"),
        ({"model": DENSITY | {"density_bound": 1}}, "only the uniform density"),
        ({"model": CURVE | {"smoothness": 51}}, "at most 50"),
        ({"model": CURVE | {"dim": 2}}, "dim"),
        ({"model": MEAN, "prior": {"box": 1}}, "does not apply"),
        ({"model": MEAN, "privacy": {"epsilon": 1, "delta": 0.1, "score": "gaussian"}}, "tails"),
    ],
)
def test_mistakes_are_refused(tables, words):
    with pytest.raises(vt.InputError, match=words):
        vt.load({"privacy": {"rho": 1}, "clients": [{"n": 5}]} | tables)


def test_clients_that_are_put_in_later_get_the_scale_of_the_radius():
    study = vt.load({"model": MEAN | {"radius": 1e-3}, "clients": [{"n": 500, "rho": 0.01}]})
    other = replace(study, clients=[vt.Client(n=500, fisher=1, privacy=vt.ZCDP(0.01))])
    expected = 1e-6 * floor(MEAN, 1, 500, rho=0.01).value
    assert vt.lower_bound(other).value == pytest.approx(expected, rel=1e-9, abs=0)


def test_more_privacy_never_lowers_the_floor_where_a_constant_and_a_bump_compete():
    model = {"name": "pointwise-regression", "smoothness": 1.5, "radius": 5, "sigma": 1}
    floors = [
        vt.lower_bound(vt.load({"model": model, "clients": [client]})).rmse
        for client in ({"n": 1, "count": 10**6, "epsilon": e} for e in (0.07, 0.1, 0.14, 0.2))
    ]
    assert floors == sorted(floors, reverse=True)
    assert floors[1] > 0.05


@pytest.mark.parametrize("point", [0, 0.5 - 0.5 / 5**0.5, 0.5, 0.9])
def test_a_very_smooth_density_has_a_parabola_with_the_stated_moments(point):
    found = line(DENSITY | {"smoothness": 6}, 1, 0.9)
    x = (np.arange(2000) + 0.5) / 2000
    basis = np.vander(np.r_[point, x], 3)[:, :2]
    basis -= basis[1:].mean(axis=0)
    phi = basis[1:] @ np.linalg.solve(basis[1:].T @ basis[1:], basis[0])
    phi /= basis[0] @ np.linalg.solve(basis[1:].T @ basis[1:], basis[0])
    f = 1 + np.outer(found.half_width * U, phi)
    assert f.min() >= 0.1
    assert PRIOR @ (phi**2 / f).mean(axis=1) <= found.information
    assert abs(phi).mean() <= found.splits[0][-1]


def test_the_floor_of_a_very_smooth_density_does_not_collapse():
    study = vt.load(
        {"model": DENSITY | {"smoothness": 6}, "clients": [{"n": 10**4, "public": True}]}
    )
    assert 0.7e-4 < vt.lower_bound(study).value < 1e-4
