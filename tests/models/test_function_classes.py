"""Nonparametric regression and functional means."""

import itertools
import json
import math
from dataclasses import replace
from functools import partial

import mpmath
import numpy as np
import pytest

import vantrees as vt
from tests.oracles import assert_tight
from vantrees import solvers
from vantrees.base import limits
from vantrees.models import resolution
from vantrees.study.function_priors import Sobolev, squared_frequencies
from vantrees.study.priors import eigenvalue_of_ball
from vantrees.study.rules import Rules

SPACE = {"smoothness": 1, "radius": 10, "sigma": 1}
PUBLIC = {"n": 100, "count": 100, "public": True}


def regression(*clients, **model):
    model = {"name": "nonparametric-regression", **SPACE, **model}
    return vt.load({"model": model, "clients": list(clients)})


def curves(*clients, **model):
    usual = {"design": "common", "points": 50, "curves": "rough", "curve_radius": 1}
    model = {"name": "functional-mean", **SPACE, **usual, **model}
    return vt.load({"model": model, "clients": list(clients)})


def weights(p, smoothness=1):
    return (1 + (2 * np.pi * (np.arange(1, p + 1) // 2)) ** 2) ** smoothness


def basis(points, p):
    """1, then a cosine and a sine at each frequency, at the points."""
    j = np.arange(1, p + 1)
    angles = 2 * np.pi * np.multiply.outer(points, j // 2)
    return np.where(j == 1, 1, 2**0.5 * np.where(j % 2, np.sin(angles), np.cos(angles)))


def submodel(study, p):
    return study.submodel(resolution.Resolution(p, 0, False))


def water_filled(prior, most, total):
    """min sum 1 / (P + t) over 0 <= t <= most and sum t <= total, by bisection on the level."""
    low, high = 0, prior.max() + most
    for _ in range(80):
        level = (low + high) / 2
        low, high = (low, level) if np.clip(level - prior, 0, most).sum() > total else (level, high)
    return (1 / (prior + np.clip(low - prior, 0, most))).sum()


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
def test_frequencies_are_the_lattice_in_order(dim):
    reach = {1: 300, 2: 15, 3: 6, 5: 3}[dim]
    lattice = itertools.product(range(-reach, reach + 1), repeat=dim)
    squares = sorted(sum(x * x for x in point) for point in lattice)
    for count in 1, 2, 2 * dim + 1, 2 * dim + 2, 500:
        assert squared_frequencies(dim, count).tolist() == squares[:count]


def test_the_prior_information_is_rounded_up():
    found = Sobolev(1.3, 0.7).information(["x"] * 7).values
    with mpmath.workdps(40):
        ball = 4 * mpmath.besseljzero(2.5, 1) ** 2 / 7 / mpmath.mpf(0.7) ** 2
        for entry, frequency in zip(found, [0, 1, 1, 2, 2, 3, 3], strict=True):
            truth = ball * (1 + (2 * mpmath.pi * frequency) ** 2) ** 1.3
            assert truth <= entry <= truth * (1 + 1e-12)


@pytest.mark.parametrize(
    ("study", "n", "count", "rho", "information", "best"),
    [
        (regression, 10, 1000, 0.05, lambda p: 1, 27),
        (curves, 20, 100, 0.01, lambda p: 1 / (1 / p + 1 / 50), 21),
        (
            lambda client: curves(client, design="independent", curves="smooth"),
            *(20, 100, 0.01, lambda p: 1 / (1 / weights(p).sum() + 1 / 50), 38),
        ),
        (
            lambda client: curves(client, curves="smooth", curve_radius=30),
            *(500, 2, 0.01, lambda p: 1 / (900 / weights(p).sum() + 1 / 50), 1),
        ),
        (
            lambda client: curves(client, design="independent", density_bound=2, sigma=3),
            *(50, 10, 0.1, lambda p: 1 / (1 / p + 9 / 100), 35),
        ),
    ],
)
def test_identical_clients_get_the_best_water_filling(study, n, count, rho, information, best):
    values = []
    for p in range(1, 50):
        most = count * n * information(p)
        prior = eigenvalue_of_ball(p) * weights(p) / 100
        values.append(water_filled(prior, most, most * min(p, n * math.expm1(2 * rho))))
    bound = vt.lower_bound(study({"n": n, "count": count, "rho": rho}), constants="published")
    assert bound.value == pytest.approx(max(values), rel=1e-10)
    assert bound.resolution == best == np.argmax(values) + 1
    assert bound.strength == "certified"


GUARANTEES = [
    {"rho": 0.01},
    {"epsilon": 0.3},
    {"epsilon": 0.3, "delta": 1e-8},
    {"mu": 0.1, "adjacency": "add-remove"},
    {"renyi": {"orders": [2, 8], "epsilons": [0.02, 0.1]}},
    {"kappa": 0.02},
    {"epsilon": 1, "delta": 1e-8, "unit": "client"},
]
MODELS = {
    "regression": regression,
    "in the plane": lambda *clients: regression(*clients, dim=2, smoothness=1.5),
    "common": curves,
    "independent": lambda *clients: curves(*clients, design="independent", curves="smooth"),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("guarantee", GUARANTEES, ids=str)
def test_every_guarantee_costs_and_verifies(model, guarantee, tmp_path):
    study = MODELS[model]({"n": 20, "count": 30, **guarantee}, {"n": 90, "sigma": 2, **guarantee})
    bound = vt.lower_bound(study)
    others = bound.comparisons
    assert 1.5 * others["no_privacy"] < bound.value <= others["sharp"] < others["no_data"] < 100
    assert others["no_privacy"] * (1 - 1e-9) <= others["curator"] <= bound.value
    assert vt.lower_bound(study, constants="sharp").value == pytest.approx(others["sharp"])
    assert 0 < vt.lower_bound(study, scalar=True).value <= bound.value
    assert not bound.notes
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json").verified


@pytest.mark.parametrize("seed", range(8))
def test_unequal_clients_get_the_best_resolution_and_the_theorems_value(seed):
    rng = np.random.default_rng(seed)
    clients = [
        {"n": n, "sigma": rng.uniform(0.5, 3), "rho": 10 ** rng.uniform(-4, -1)}
        for n in rng.integers(5, 400, 4).tolist()
    ]
    study = list(MODELS.values())[seed % 4](*clients)
    published = partial(vt.lower_bound, constants="published")
    bound = published(study)
    sizes = range(1, 50 if seed % 4 == 2 else 120)  # a common grid has 50 points
    assert bound.value == max(published(submodel(study, p)).value for p in sizes)
    assert bound.gap < 1e-10
    assert_tight(published(study, solver="newton"), bound.value * (1 + 1e-10))
    curator, stop = Rules("published", "curator"), solvers.Stop()
    pooled = [solvers.solve(bound.problem, curator, m, stop).upper for m in ("auto", "newton")]
    assert pooled[0] == pytest.approx(pooled[1], rel=1e-5)


@pytest.mark.parametrize(("dim", "smoothness"), [(1, 0.4), (2, 1), (3, 1.2), (8, 2)])
def test_the_search_finds_the_peak_among_thousands(dim, smoothness):
    bound = vt.lower_bound(regression({"n": 10**5, "public": True}, dim=dim, smoothness=smoothness))
    spectrum = (1 + 4 * np.pi**2 * squared_frequencies(dim, 30_000)) ** smoothness / 100
    # Near the answer, every p; and the whole range more coarsely.
    near = range(bound.resolution - 8, bound.resolution + 9)
    sizes = {*near, *np.geomspace(1, 30_000, 40).astype(int).tolist()}
    best = max((1 / (eigenvalue_of_ball(p) * spectrum[:p] + 1e5)).sum() for p in sizes)
    assert best * (1 - 1e-5) <= bound.value <= best * (1 + 1e-12)


@pytest.mark.parametrize("points", [1, 2, 5, 6])
@pytest.mark.parametrize("kind", ["smooth", "rough"])
def test_the_envelope_covers_the_information_on_a_grid(points, kind):
    study = curves(PUBLIC, points=points, curves=kind, sigma=2, curve_radius=3)
    for p in range(1, 16):
        design = basis(np.arange(1, points + 1) / points, p)
        variance = 9 / (weights(p).sum() if kind == "smooth" else p)
        covariance = 4 * np.eye(points) + variance * design @ design.T
        top = np.linalg.eigvalsh(design.T @ np.linalg.solve(covariance, design))[-1]
        (envelope,) = study.envelopes(p)
        assert top <= envelope * (1 + 1e-12)
        if p % 2:
            assert top == pytest.approx(envelope)


def test_the_envelope_and_the_tails_cover_random_points():
    rng, p, points = np.random.default_rng(0), 4, 3
    study = curves(PUBLIC, design="independent", points=points, density_bound=2)
    design = basis(rng.beta(2, 1, (20_000, points)), p)  # that density reaches 2
    covariance = np.eye(points) + design @ design.mT / p
    whitened = design.mT @ np.linalg.solve(covariance, design) / study.envelopes(p)[0]
    assert np.linalg.eigvalsh(whitened.mean(axis=0))[-1] < 1
    fourth = np.trace(whitened, axis1=1, axis2=2) ** 2 + 2 * (whitened**2).sum(axis=(1, 2))
    assert fourth.mean() < study.score(p).size


@pytest.mark.parametrize(
    ("grids", "seen"), [([1], 1), ([4], 4), ([5], 5), ([3, 6, 2], 6), ([3, 4], 6), ([4, 6], 9)]
)
def test_a_coarse_grid_hides_a_function(grids, seen):
    bound = vt.lower_bound(curves(*({"n": 10**9, "public": True, "points": k} for k in grids)))
    assert_tight(bound, 100 / weights(seen + 1)[-1], short=1e-10)
    assert bound.resolution == seen + 1
    assert {client.limit for client in bound.clients} == {"grid"}
    # The function that the proof promises: zero on every grid, in the class, and that large.
    points = np.concatenate([np.arange(1, k + 1) / k for k in grids])
    theta = np.linalg.svd(basis(points, seen + 1))[2][-1]
    theta *= 10 / math.sqrt(weights(seen + 1) @ theta**2)
    assert np.abs(basis(points, seen + 1) @ theta).max() < 1e-12
    assert theta @ theta >= bound.value


def test_one_coarse_client_does_not_cap_the_resolution():
    fine = {"n": 20, "count": 100, "rho": 0.01}
    alone = vt.lower_bound(curves(fine))
    both = vt.lower_bound(curves(fine, {"n": 5, "rho": 0.01, "points": 3}))
    assert 0.999 * alone.value < both.value < alone.value


@pytest.mark.parametrize("smoothness", [1e-3, 0.3, 1, 50])
@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_no_bound_exceeds_the_risk_of_answering_zero(smoothness, scale, monkeypatch):
    model = {"smoothness": smoothness, "radius": scale, "sigma": 1 / scale}
    monkeypatch.setattr(resolution, "rough_weights", capped(500))
    for study in regression, curves:
        for client in {"n": 1, "rho": 0}, PUBLIC:
            bound = vt.lower_bound(study(client, **model))
            assert 0 < bound.value <= scale**2
            assert vt.verify(bound.certificate)


def capped(size, weights_of=resolution.rough_weights):
    return lambda smoothness, dim: weights_of(smoothness, dim)[:size]


def test_a_projection_estimator_does_not_beat_the_bound():
    rng, n, p = np.random.default_rng(1), 2000, 15
    bound = vt.lower_bound(regression({"n": n, "public": True}))
    theta = rng.standard_normal((100, bound.resolution))
    theta *= 10 / np.linalg.norm(theta, axis=1, keepdims=True) / weights(bound.resolution) ** 0.5
    design = basis(rng.random((100, n)), bound.resolution)
    responses = np.einsum("tij,tj->ti", design, theta) + rng.standard_normal((100, n))
    for trial, rows, y in zip(theta, design, responses, strict=True):
        trial[:p] -= np.linalg.lstsq(rows[:, :p], y)[0]
    assert bound.value < (theta**2).sum(axis=1).mean() < 2 * bound.value


def test_the_search_says_when_it_stops_short():
    study = regression({"n": 10**12, "public": True}, dim=3)
    bound = vt.lower_bound(study)
    assert bound.resolution == limits.RESOLUTION
    assert "stops at resolution 250,000" in bound.notes[0]


@pytest.mark.parametrize("model", MODELS)
def test_a_study_takes_changed_clients(model):
    study = MODELS[model]({"n": 20, "rho": 0.1}, {"n": 9, "sigma": 2, "epsilon": 1, "delta": 1e-6})
    vt.lower_bound(study)
    changed = [replace(c, n=50, count=7, privacy=vt.ApproxDP(0.2, 1e-7)) for c in study.clients]
    entry = {"n": 50, "count": 7, "epsilon": 0.2, "delta": 1e-7}
    fresh = MODELS[model](entry, entry | {"sigma": 2})
    assert vt.lower_bound(replace(study, clients=changed)).value == vt.lower_bound(fresh).value


@pytest.mark.parametrize(("points", "kind"), [(50, "sobolev"), (5, "unseen")])
def test_verify_recomputes_the_prior(points, kind, tmp_path):
    path = tmp_path / "proof.json"
    vt.lower_bound(curves({"n": 20, "count": 100, "rho": 0.01}, points=points)).certificate.save(
        path
    )
    content = json.loads(path.read_text())
    assert vt.verify(path)
    prior = content["problem"]["prior"][kind]
    changes = [{"radius": 9.99}, {"smoothness": 1.01}] + [{"points": 7}] * (kind == "unseen")
    for change in changes:
        content["problem"]["prior"][kind] = prior | change
        path.write_text(json.dumps(content))
        assert not vt.verify(path)


def test_the_two_point_prior_is_refused_where_a_client_sees_the_function():
    prior = {"unseen": {"smoothness": 1, "radius": 1, "points": 3}}
    with pytest.raises(vt.InputError, match="fisher = 0"):
        vt.load({"prior": prior, "clients": [PUBLIC | {"fisher": 1}]})
    with pytest.raises(vt.InputError, match="one parameter"):
        vt.load({"prior": prior, "clients": [PUBLIC | {"fisher": [0, 0]}]})


def test_the_report_gives_the_resolution(run, run_json):
    flags = "--model nonparametric-regression --smoothness 1 --radius 10 --sigma 1"
    words = ["bound", *flags.split(), "--n", 10, "--count", 1000, "--rho", 0.05]
    words += ["--constants", "published"]
    assert run_json(*words)["resolution"] == 27
    report = " ".join(run(*words).stdout.split())
    assert "The best resolution is 27" in report
    assert "Sobolev class on [0, 1] with smoothness 1 and radius 10" in report
    assert "theta" not in report
    plain = "--model gaussian-mean --dim 2 --sigma 1 --box 1 --n 5 --public"
    assert run_json("bound", *plain.split())["resolution"] is None


@pytest.mark.parametrize(
    ("study", "client", "model", "message"),
    [
        (regression, {}, {"smoothness": 0}, "model: smoothness must be positive"),
        (regression, {}, {"smoothness": 51}, "smoothness must be at most 50"),
        (regression, {}, {"dim": 1.5}, "dim must be a whole number"),
        (regression, {}, {"dim": 101}, "dim must be at most 100"),
        (regression, {}, {"density_bound": 0.5}, "density_bound must be at least 1"),
        (regression, {"points": 3}, {}, "client 1: unknown key 'points'"),
        (regression, {"sigma": 1e-50}, {"density_bound": 9}, "Raise sigma"),
        (regression, {"delta": 1e-6, "score": "gaussian"}, {}, "score does not apply"),
        (curves, {}, {"dim": 2}, "unknown key 'dim'"),
        (curves, {}, {"design": "comon"}, "Did you mean 'common'"),
        (curves, {}, {"density_bound": 2}, "density_bound does not apply"),
        (curves, {"points": 0}, {}, "client 1: points must be at least 1"),
        (curves, {"points": 2}, {"points": "many"}, "model: points must be a number"),
        (curves, {}, {"curve_radius": -1}, "curve_radius must be at least 0"),
    ],
)
def test_bad_input(study, client, model, message):
    with pytest.raises(vt.InputError, match=message):
        study({"n": 5, "epsilon": 1, **client}, **model)
