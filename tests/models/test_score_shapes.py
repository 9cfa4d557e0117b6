"""Each model states what is true of its scores, and its floor gains by it."""

import math
from dataclasses import replace

import pytest
from scipy import integrate, optimize, stats

import vantrees as vt
from vantrees.symbolic.likelihoods import reading
from vantrees.symbolic.likelihoods.shapes import shape_of

pytestmark = pytest.mark.usefixtures("unforked")

SHIFT = "-(x - theta)^2/2 - log(2 pi)/2"
MODELS = {
    "mean": {"name": "gaussian-mean", "sigma": 1},
    "likelihood": {"name": "likelihood", "log_density": SHIFT},
    "linear": {"name": "linear-regression", "sigma": 1, "covariance": 1},
    "logistic": {"name": "logistic-regression", "covariance": 4},
}
GUARANTEES = {"zcdp": {"rho": 0.01}, "approximate": {"epsilon": 0.2, "delta": 1e-5}}


def study(name, guarantee, dim=1, n=200):
    tables = {"model": MODELS[name], "prior": {"box": 10}, "clients": [{"n": n, **guarantee}]}
    return vt.load(tables if name == "likelihood" else tables | {"parameters": dim})


def shapeless(problem):
    return replace(problem, clients=[replace(c, score_shape="any") for c in problem.clients])


def clipped_share(n, gamma):
    """The least E min(s^2, C^2) + gamma E (sum |f|)^2 / n, for normal scores s clipped at C."""

    def at(clip):
        mean, square = (
            2 * integrate.quad(lambda s, k=k: (s - clip) ** k * stats.norm.pdf(s), clip, 12)[0]
            for k in (1, 2)
        )
        return 1 - square - 2 * clip * mean + gamma * ((n - 1) * mean**2 + square)

    return optimize.minimize_scalar(at, bounds=(0, 5)).fun


@pytest.mark.parametrize("guarantee", GUARANTEES)
@pytest.mark.parametrize("name", MODELS)
def test_one_coefficient_has_the_cap_of_its_score(name, guarantee):
    """With delta > 0 too, though no score is stated."""
    gamma = math.cosh(0.1) ** 2 / (1 - 1e-5) ** 2 - 1
    if guarantee == "zcdp":
        gamma = math.sinh(optimize.brentq(lambda x: x * math.tanh(x / 2) - 0.01, 0, 1) / 2) ** 2
    share = 1 / (1 + 1 / (200 * gamma)) if name == "logistic" else clipped_share(200, gamma)
    problem = study(name, GUARANTEES[guarantee])
    found = vt.lower_bound(problem).value
    assert found == pytest.approx(1 / (math.pi**2 / 100 + 200 * share), rel=2e-3)
    assert found > 1.4 * vt.lower_bound(problem, constants="published").value


def test_in_many_dimensions_each_fact_about_the_score_raises_the_floor():
    mean, linear, logistic = (
        vt.lower_bound(study(name, {"rho": 0.1}, dim=20, n=1000)).value
        for name in ("mean", "linear", "logistic")
    )
    assert mean > 1.05 * linear > 1.05**2 * logistic
    plain = vt.lower_bound(shapeless(study("mean", {"rho": 0.1}, dim=20, n=1000)))
    assert logistic == pytest.approx(plain.value)


def test_a_target_subspace_keeps_the_shape_of_a_linear_regression():
    model = MODELS["linear"] | {"name": "target-prediction", "subspace": [[1, 2, 0]], "radius": 10}
    problem = vt.load({"model": model, "clients": [{"n": 200, "rho": 0.01}]})
    found = vt.lower_bound(problem).value
    assert found == pytest.approx(vt.lower_bound(study("linear", {"rho": 0.01})).value)
    assert found > 1.1 * vt.lower_bound(shapeless(problem)).value


def test_a_client_that_sees_one_coordinate_has_a_scalar_score():
    clients = [{"n": 5, "rho": 1} | seen for seen in ({"observes": [1]}, {"observes": [0, 1]}, {})]
    problem = vt.load(
        {"model": MODELS["mean"] | {"dim": 3}, "prior": {"box": 1}, "clients": clients}
    )
    assert [c.score_shape for c in problem.clients] == ["gaussian-scalar", "gaussian", "gaussian"]


@pytest.mark.parametrize(
    ("text", "parameters", "support", "shape"),
    [
        (SHIFT, "theta", "real", "gaussian-scalar"),
        ("-(x - a e^b)^2/8 - log(8 pi)/2", "a, b", "real", "gaussian-scalar"),
        ("-(log(x) - a)^2/2 - log(x) - log(2 pi)/2", "a", "positive", "gaussian-scalar"),
        # Quadratic in x, but the law or the score is not Gaussian.
        ("-x^2/(2 s^2) - log(s) - log(2 pi)/2", "s", "real", "scalar-noise"),
        ("-(x - a)^2/(2 a^2) - log(a) - log(2 pi)/2", "a", "real", "scalar-noise"),
        ("-(x - a)^2/2 - log(1 + erf(a/sqrt(2))) - log(pi/2)/2", "a", "positive", "scalar-noise"),
        ("-(x - a)^2/2 - log(2 pi)/2", "a", "integers", "scalar-noise"),
        ("a x - log(1 + e^a)", "a", "binary", "scalar-noise"),
        ("-|x - a| - log(2)", "a", "real", "scalar-noise"),
        ("x log(a b) - a b - log(x!)", "a, b", "counts", "scalar-noise"),
        ("-(x - a)^2/(2 s^2) - log(s) - log(2 pi)/2", "a, s", "real", "any"),
        ("a log b - lgamma(a) + (a - 1) log x - b x", "a, b", "positive", "any"),
    ],
)
def test_the_shape_of_a_log_density(text, parameters, support, shape):
    assert shape_of(reading.read(text, parameters, "x", support)) == shape


def test_a_coin_does_not_get_the_gaussian_cap():
    """At a = 0 the estimate is 4 times the noisy share of heads, whose sensitivity is 1/n."""
    n, rho = 10**4, 1e-4
    model = {"name": "likelihood", "log_density": "a x - log(1 + e^a)", "support": "binary"}
    prior = {"information": 0, "centre": 0}
    problem = vt.load({"model": model, "prior": prior, "clients": [{"n": n, "rho": rho}]})
    variance = 4 / n + 8 / (rho * n**2)
    assert 0.999 * variance < vt.lower_bound(problem).value <= variance
