"""The splits of a likelihood's own score, against laws that are known."""

import math
from dataclasses import replace

import mpmath
import numpy as np
import pytest
import sympy

import vantrees as vt
from benchmarks.cut_records import Record
from benchmarks.likelihood_scores import BINARY, CASES, coverage, exact, from_information
from benchmarks.split_scores import noisy_counts, random_record
from vantrees.study.score_splits import SplitClient, splits_of
from vantrees.symbolic.likelihoods.clipping import outward
from vantrees.symbolic.likelihoods.clipping.moments import Enclosed
from vantrees.symbolic.likelihoods.stable import log_density

X = sympy.Symbol("x", real=True)


@pytest.mark.parametrize(
    "text",
    [
        "exp(x**3)",
        "log(Abs(x)) / 3 - 1/x",
        "Abs(x)**x + x**-2",
        "cos(7*x) * erf(x) - pi",
        "loggamma(x**2) + Max(x, 1/2)",
        "log(3 + exp(x) - exp(-x**2))",
    ],
)
def test_intervals_hold_the_exact_values(text):
    formula, rng = sympy.sympify(text, {"x": X}), np.random.default_rng(0)
    low = rng.standard_normal(60) * 10 ** rng.uniform(-3, 1, 60)
    high = low + np.r_[np.zeros(30), 10 ** rng.uniform(-4, 1, 30)]
    ((least, most),) = outward.enclose([log_density(formula)], {X: (low, high)})
    exactly = sympy.lambdify(X, formula, "mpmath")
    with mpmath.workdps(40):
        for points in low, high, (low + high) / 2:
            values = (exactly(mpmath.mpf(x)) for x in points.tolist())
            assert all(
                a <= v <= b for a, v, b in zip(least.tolist(), values, most.tolist(), strict=True)
            )
    assert np.median((most - least)[:30] / (1 + abs(most[:30]))) < 1e-8


def test_a_part_of_a_law_bounds_the_whole():
    """Whatever the cells leave out, and however wide they are."""
    rng = np.random.default_rng(1)
    for _ in range(60):
        chances, scores = random_record(rng, 6)
        s, loss = scores[:, 0], rng.choice([0, 1e-3, 0.3])
        mass = chances * (1 - loss * rng.random(6)) * (rng.random(6) > loss)
        low, high = s + loss * abs(s) * rng.random((2, 6)) * [[-1], [1]]
        law = Enclosed(mass, low, high, chances @ s**2 * (1 + 1e-12))
        levels = law.size * np.array([1, 0.6, 0.1, 0.001])
        truths = np.array([exact(Record(chances, s), level) for level in levels])
        found = law.clipped(levels)
        assert (truths <= found * (1 + 1e-7) + 1e-10 * law.information).all()
        assert loss or found == pytest.approx(truths, rel=1e-3, abs=1e-6 * law.information)


@pytest.mark.parametrize(("name", "gain"), [("rare Poisson", 150), ("censored exponential", 80)])
def test_rare_events_get_a_far_higher_certified_floor(name, gain, tmp_path):
    study = CASES[name].study(n=100, count=10**6, epsilon=0.1)
    most, size = coverage(CASES[name], splits_of(study.clients[0])[::6])
    assert 0.98 < size <= most <= 1
    found = vt.lower_bound(study)
    assert found.strength == "certified"
    assert found.value > gain * vt.lower_bound(from_information(study)).value
    found.certificate.save(path := tmp_path / "proof.json")
    assert vt.verify(path)


def test_a_gaussian_likelihood_matches_the_gaussian_cap():
    (client,) = CASES["Gaussian"].study(n=1, rho=1).clients

    def floor(epsilon, **own):
        plain = vt.Client(n=1000, fisher=1, privacy=vt.PureDP(epsilon), **own)
        chosen = plain if own else SplitClient.of(plain, 1.0, splits_of(client))
        return vt.lower_bound(vt.Problem([chosen], vt.PriorInformation(0))).value

    for epsilon in 0.003, 0.03, 0.1, 0.3:
        assert floor(epsilon) == pytest.approx(floor(epsilon, score_shape="gaussian"), rel=0.01)


@pytest.mark.parametrize("prior", [{"information": 0}, {"box": 1e-3}])
def test_a_numerical_floor_uses_it_and_stays_below_a_noisy_count(prior):
    """At one point, and over a range that touches the pole at 0. The count's information varies
    little over that range."""
    tables = {"model": {"name": "likelihood", **BINARY}, "prior": {"centre": 1e-3, **prior}}
    found = vt.lower_bound(
        vt.load(tables | {"clients": [{"n": 5, "count": 10**9, "epsilon": 0.2}]})
    )
    information = next(noisy_counts(1e-3, 5, 0.2))[1] / (1e-3 * (1 - 1e-3))
    assert found.strength == "numerical"
    assert (
        0.95
        < found.value * (10**9 * information + (math.pi / prior.get("box", math.inf)) ** 2)
        <= 1
    )


def study(model, **prior):
    clients = [{"n": 100, "count": 10**6, "epsilon": 0.1}]
    return vt.load({"model": {"name": "likelihood", **model}, "prior": prior, "clients": clients})


def test_a_score_whose_mean_is_not_zero_gets_no_splits():
    """The term (1 - x) log(1 - t) is missing, and the mass is still 1 to six digits."""
    wrong = study(BINARY | {"log_density": "x log(t)"}, centre=2e-7, box=1e-7)
    assert not splits_of(wrong.clients[0])


@pytest.mark.parametrize(
    ("prior", "must_have"),
    [
        ({"centre": -30, "gaussian": 9}, False),
        ({"centre": -20, "gaussian": 4}, True),
        ({"centre": 0, "box": 24}, True),
    ],
)
def test_the_mean_over_the_prior_misses_no_peak_of_the_absolute_score(prior, must_have):
    """(E|s|)^2 is 4 J^2 here, so it lies twice as far out as J, and has a narrower peak."""
    model = BINARY | {"log_density": "x t - log(1 + exp(t))", "quadrature": True}
    splits, u = splits_of(study(model, **prior).clients[0]), np.linspace(-1, 1, 4001)
    reach = prior.get("box") or 12 * prior["gaussian"] ** 0.5
    weights = np.cos(np.pi * u / 2) ** 2 if "box" in prior else np.exp(-72 * u**2)
    sizes = 1 / (1 + np.cosh(prior["centre"] + reach * u))
    assert splits or not must_have
    assert not splits or splits[0].size ** 2 > 0.995 * np.average(sizes**2, weights=weights)


def test_another_prior_drops_the_splits():
    """The root of a Poisson mean has J = 4 everywhere, and a small E|s| only near 0."""
    model = {"log_density": "2 x log(t) - t^2 - log(x!)", "support": "counts"}
    rare = study(model, centre=0.02, box=0.01)
    assert splits_of(replace(rare, trust="curator").clients[0])
    moved = replace(rare, prior=vt.Box(0.01, centre=5))
    assert vt.lower_bound(moved).value == vt.lower_bound(from_information(moved)).value
