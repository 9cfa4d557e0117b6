# ruff: noqa: RUF001
"""The information of a log-density, against textbook values."""

import math

import numpy as np
import pytest
import sympy

from vantrees import InputError
from vantrees.symbolic.likelihoods import families
from vantrees.symbolic.likelihoods.information import fisher

pytestmark = pytest.mark.usefixtures("unforked")

a, b, n, mu, sigma, theta, lam = sympy.symbols("a b n mu sigma theta lambda")
euler = 1 - sympy.EulerGamma

NORMAL = "-(x - μ)²/(2σ²) - log(σ) - log(2π)/2"
LAPLACE = "-|x - θ|/b - log(2b)"
LOGISTIC = "log(exp(θ - x)/(1 + exp(θ - x))^2)"
CAUCHY = "-log(π) - log(1 + (x - θ)²)"
POISSON = "log(λ^x e^(-λ)/x!)"
BERNOULLI = "x log θ + (1 - x) log(1 - θ)"
GAMMA = "a log b - lgamma(a) + (a - 1) log x - b x"
WEIBULL = "log(a/b) + (a - 1) log(x/b) - (x/b)^a"
STUDENT = "lgamma((v + 1)/2) - lgamma(v/2) - log(v π)/2 - (v + 1)/2 * log(1 + (x - θ)²/v)"


@pytest.mark.parametrize(
    ("text", "support", "expected"),
    [
        (LAPLACE, "real", 1 / b**2),
        (LOGISTIC, "real", sympy.Rational(1, 3)),
        (CAUCHY, "(-∞, ∞)", sympy.Rational(1, 2)),
        (POISSON, "counts", 1 / lam),
        (BERNOULLI, "{0, 1}", 1 / (theta * (1 - theta))),
        (NORMAL, "real", sympy.diag(1, 2) / sigma**2),
        (GAMMA, "x > 0", sympy.Matrix([[sympy.polygamma(1, a), -1 / b], [-1 / b, a / b**2]])),
        ("log(binomial(n, x) θ^x (1 - θ)^(n - x))", "0..n", n / (theta * (1 - theta))),
        ("-(x - θ)²/(2θ²) - log θ - log(2π)/2", "real", 3 / theta**2),
        ("log(-θ) + θ x", [0, math.inf], 1 / theta**2),
        ("log θ + θ log b - (θ + 1) log x", "[b, inf)", 1 / theta**2),
        ("log((1 + θ x)/2)", "{-1, 1}", 1 / (1 - theta**2)),
        ("log(binomial(n, x) a^x (1 - a)^(n - x))", "0..n", n / (a * (1 - a))),
        ("-log(π b) - log(1 + ((x - a)/b)²)", "real", sympy.eye(2) / (2 * b**2)),
        (
            WEIBULL,
            "positive",
            sympy.Matrix(
                [[(euler**2 + sympy.pi**2 / 6) / a**2, -euler / b], [-euler / b, a**2 / b**2]]
            ),
        ),
    ],
)
def test_known_answers_in_closed_form(text, support, expected):
    result = fisher(text, support=support)
    assert result.method == "symbolic"
    assert not any(sympy.simplify(sympy.Matrix([result.information - expected])))


@pytest.mark.parametrize(
    ("text", "support", "at", "expected"),
    [
        (LAPLACE, "real", "b = 0.01", 1e4),
        (LOGISTIC, "real", None, 1 / 3),
        (CAUCHY, "real", {"θ": -1e4}, 1 / 2),
        (STUDENT, "real", "v = 0.5", 1.5 / 3.5),
        (NORMAL, "real", "μ = 1e4, σ = 1e-3", [[1e6, 0], [0, 2e6]]),
        (NORMAL, "real", "μ = 0, σ = 1e20", [[1e-40, 0], [0, 2e-40]]),
        (POISSON, "0..inf", "λ = 1e6", 1e-6),
        (POISSON, "0..inf", "λ = 1e-6", 1e6),
        (BERNOULLI, "binary", "θ = 1/4", 16 / 3),
        (GAMMA, "positive", "a = 1/2, b = 2", [[math.pi**2 / 2, -1 / 2], [-1 / 2, 1 / 8]]),
        # Components that do not overlap tell as much as a coin does.
        ("log(θ e^(-x²/2) + (1 - θ) e^(-(x - 50)²/2)) - log(2π)/2", "real", "θ = 0.2", 6.25),
    ],
)
def test_numerical_integration_finds_the_mass_at_any_scale(text, support, at, expected):
    result = fisher(text, support=support, values=at, time_limit=0)
    assert result.method == "numerical"
    np.testing.assert_allclose(np.array(result.information, dtype=float), expected, rtol=2e-6)


def test_a_wrong_closed_form_is_not_believed(monkeypatch):
    monkeypatch.setattr(families, "by_identities", lambda density: sympy.Matrix([0.4999]))
    monkeypatch.setattr(families, "by_integration", lambda density: 1 / 0)
    result = fisher(CAUCHY)
    assert (result.method, float(result.information)) == ("numerical", pytest.approx(0.5))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("-log θ", {"support": "[0, θ]"}, "support moves with theta"),
        ("θ - x", {"support": "x ≥ θ"}, "support moves with theta"),
        ("log(3/4 * (1 - (x - θ)²))", {}, "must not move"),
        ("log(max(0, 1 - |x - θ|))", {"values": "θ = 0.3"}, "support may move"),
        # A jump at theta: the score is zero almost everywhere, yet the data tell a great deal.
        ("log(1 + |x - θ|/(2(x - θ))) - log(3/2 - θ)", {"support": "[0, 1]"}, "not smooth"),
        ("-(x - θ)²/2", {}, "integrates to 2.506628"),
        ("θ x", {"values": "θ = 1"}, "theta = 1"),
        (BERNOULLI, {"support": "[0, 1]"}, "not to 1"),
        (BERNOULLI, {}, "check the support"),
        ("log λ - λ x", {}, "check the support"),
        (POISSON, {"support": "1..inf"}, "sums to"),
        (POISSON, {"support": "counts", "values": "λ = -1"}, "negative number"),
        ("log θ + (θ - 1) log(1 - x)", {"support": "[0, 1]", "values": "θ = 0.1"}, "too sharp"),
        (STUDENT, {"time_limit": 0}, "values of v"),
        (LAPLACE, {"parameters": ["thet"]}, "Did you mean 'theta'"),
        (LAPLACE, {"parameters": "θ, theta"}, "once"),
        (LAPLACE, {"variable": "y"}, "y is not in"),
        (LAPLACE, {"values": "c = 1"}, "c is not a parameter"),
        (LAPLACE, {"values": "b > 1"}, "write it as"),
        (LAPLACE, {"values": "b = 0"}, "no real value"),
        (LAPLACE, {"support": "reel"}, "cannot read"),
        (LAPLACE, {"support": "[1, 0]"}, "lower end"),
        (LAPLACE, {"support": "0..1.5"}, "run of integers"),
        (LAPLACE, {"support": "{0, 1, ...}"}, "in full"),
        ("-x", {"support": "positive"}, "no parameter"),
        ("-(x - Psi(θ))²/2 - log(2π)/2", {}, r"write Psi\*"),
        (LAPLACE, {"support": "[0, f(b)]"}, r"write f\*"),
        (LAPLACE, {"values": "b = f(2)"}, r"write f\*"),
        ("xtheta - 1", {"parameters": "theta"}, "write x theta"),
        ('__import__("os")', {}, "character 1"),
    ],
)
def test_refusals_give_the_reason(text, options, words):
    with pytest.raises(InputError, match=words):
        fisher(text, **options)


def test_the_command_takes_a_leading_minus_and_its_json_reads_back(run, run_json):
    content = run_json("fisher", "-λ + x log λ - log(x!)", "--support", "counts")
    assert sympy.sympify(content["information"]) == 1 / lam
    assert sympy.sympify(content["score"]) == sympy.Symbol("x") / lam - 1
    assert content["latex"] == r"I(\lambda) = \frac{1}{\lambda}"
    content = run_json("fisher", NORMAL, "--parameters", "σ,μ", "--set", "sigma = 2")
    assert sympy.sympify(content["information"]) == sympy.diag(2, 1) / 4
    assert "(numerical):\n  0.5000000" in run("fisher", CAUCHY, "--time-limit", 0).stdout


def test_the_latex_compiles_without_packages(run, typeset):
    body = run("fisher", GAMMA.replace(" b", " bbold"), "--support", "positive", "--latex").stdout
    assert r"\mathit{bbold}" in body
    assert "Output written on page.pdf" in typeset(body)
