"""Vectors, covariates, censoring and special functions, against textbooks and SciPy."""

import math

import numpy as np
import pytest
import sympy
from flint import arb
from scipy import integrate, special, stats

import vantrees as vt
from vantrees.models import likelihood
from vantrees.numerics import balls
from vantrees.symbolic import formula
from vantrees.symbolic.formula import special as functions
from vantrees.symbolic.likelihoods import covariates, reading, space
from vantrees.symbolic.likelihoods.enclosed_means import EnclosedMean
from vantrees.symbolic.likelihoods.evaluation import BALLS, FLOATS, evaluate
from vantrees.symbolic.likelihoods.growth import growth
from vantrees.symbolic.likelihoods.intervals import INTERVALS
from vantrees.symbolic.likelihoods.regions import Region
from vantrees.symbolic.likelihoods.shapes import shape_of

pytestmark = pytest.mark.usefixtures("unforked")

PROBIT = "x log Phi(a + b z) + (1 - x) log(1 - Phi(a + b z))"
NORMAL = "-(x - m)^2/(2 s^2) - log(s) - log(2 pi)/2"
SLOPE = "-(x - a z)^2/2 - log(2 pi)/2"
PAIR = "-((x-a)^2 - 2 r (x-a)(y-b) + (y-b)^2)/(2(1-r^2)) - log(2 pi) - log(1-r^2)/2"
EXPONENTIAL = {"log_density": "log(r) - r x", "support": "positive"}
VON_MISES = {"log_density": "k cos(x - m) - log(2 pi I0(k))", "support": "[-pi, pi]"}
STANDARD = {"population": {"z": {"mean": 0, "sd": 1}}}
a, b, r, u, limit = sympy.symbols("a b r u T")


def probit_weight(t):
    return np.exp(2 * stats.norm.logpdf(t) - stats.norm.logcdf(t) - stats.norm.logsf(t))


def probit(a, b):
    z, weights = special.roots_hermitenorm(80)
    rows = np.array([z**0, z])
    return rows * probit_weight(a + b * z) * weights / weights.sum() @ rows.T


def tobit(m, s):
    """Amemiya's."""
    t = m / s
    height, seen, ratio = stats.norm.pdf(t), stats.norm.cdf(t), stats.norm.pdf(t) / stats.norm.sf(t)
    cross = height * (1 + t**2 - t * ratio)
    return np.array([[seen + height * (ratio - t), cross], [cross, 2 * seen - t * cross]]) / s**2


def von_mises(k):
    ratio = special.ive(1, k) / special.ive(0, k)
    return np.diag([1 - ratio**2 - ratio / k, k * ratio])


def numbers(information, **values):
    return np.array(sympy.Matrix([information]).subs(values).evalf(), dtype=float)


def test_a_censored_exponential_has_a_closed_form_in_its_follow_up():
    found = vt.fisher(**EXPONENTIAL, censored="x > T")
    assert (found.parameters, found.conditions) == (("r",), ("r > 0", "T > 0"))
    assert sympy.simplify(found.information - (1 - sympy.exp(-r * limit)) / r**2) == 0
    found = vt.fisher(**EXPONENTIAL, censored="x > c", population={"c": {"range": [1, 3]}})
    events = integrate.quad(lambda c: stats.expon.cdf(0.7 * c) / 2, 1, 3)[0]
    assert numbers(found.information, r=0.7) == pytest.approx(events / 0.49)


@pytest.mark.parametrize("seconds", [10, 0], ids=["closed form", "integrated"])
@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (VON_MISES, "k = 3, m = 1", von_mises(3)),
        (
            {"log_density": PAIR, "variable": "x, y"},
            "a = 1, b = 50, r = 0.5",
            [[4 / 3, -2 / 3, 0], [-2 / 3, 4 / 3, 0], [0, 0, 1.25 / 0.75**2]],
        ),
        (
            {
                "log_density": "d log(r) + (1 - d) log(c) - (r + c) t",
                "support": "t in positive, d in binary",
            },
            "c = 1, r = 2",
            np.diag([1 / 3, 1 / 6]),
        ),
        (
            {"log_density": "log(q (1 - q)) - (x - m)(q - [x < m])", "parameters": "m"},
            "q = 0.2, m = 1",
            [[0.16]],
        ),
        (
            {
                "log_density": SLOPE.replace("z", "z_b"),
                "population": {"z": {"levels": {"a": 0.25, "b": 0.75}}},
            },
            "a = 1",
            [[0.75]],
        ),
        (
            {"log_density": "log(2 r^2 [x < y]) - r (x + y)", "support": "positive"}
            | {"variable": "x, y"},
            "r = 2",
            [[0.5]],
        ),
    ],
    ids=["von Mises", "bivariate normal", "competing risks", "quantile", "levels", "ordered"],
)
def test_textbook_information(model, values, expected, seconds):
    found = vt.fisher(**model, values=values, time_limit=seconds)
    assert found.method == ("symbolic" if seconds else "numerical")
    np.testing.assert_allclose(numbers(found.information), expected, rtol=1e-6, atol=1e-9)


def test_a_censored_exponential_in_its_log_rate_is_the_chance_of_an_event():
    found = vt.fisher("a - exp(a) x", support="positive", censored="x > T")
    assert found.information == 1 - sympy.exp(-limit * sympy.exp(a))


def test_hubers_density_has_no_jump():
    inner = math.sqrt(2 * math.pi) * math.erf(0.5**0.5)
    mass = inner + 2 * math.exp(-0.5)
    text = f"-[|x - a| <= 1] (x - a)^2/2 - [|x - a| > 1] (|x - a| - 1/2) - log({mass})"
    found = vt.fisher(text, values="a = 1", time_limit=0)
    assert float(found.information) == pytest.approx(inner / mass, rel=1e-6)


def test_a_rounded_constant_in_a_covariates_law_does_not_lower_the_information():
    law = {"log_density": "-1.098613", "support": "{0, 1, 2}"}
    assert vt.fisher(SLOPE, population={"z": law}).information == sympy.Rational(5, 3)


def test_a_name_with_a_value_is_no_function():
    found = vt.fisher("log(phi(a + 1)) - phi(a + 1) x", "a", support="positive", values="phi = 2")
    assert found.information == (a + 1) ** -2


def test_a_tobit_by_integration():
    found = vt.fisher(NORMAL, censored="x < 0", values="m = -0.5, s = 2", time_limit=0)
    np.testing.assert_allclose(numbers(found.information), tobit(-0.5, 2), rtol=1e-6)


def test_a_probit_is_a_mean_over_its_covariate(run):
    law = "z = {mean = 0, sd = 1}"
    shown = run("fisher", PROBIT, "--support", "binary", "--population", law).stdout
    assert "phi(a + b*z)^2/(Phi(-a - b*z)*Phi(a + b*z))" in shown
    integrand = vt.fisher(PROBIT, support="binary", **STANDARD).information[1, 1].function
    at = sympy.lambdify([a, b, sympy.Symbol("z")], integrand, "scipy")
    assert integrate.quad(lambda z: at(0.3, 1, z), -12, 12)[0] == pytest.approx(
        probit(0.3, 1)[1, 1]
    )
    found = vt.fisher(PROBIT, support="binary", values="a = 0.3, b = 1", time_limit=0, **STANDARD)
    np.testing.assert_allclose(numbers(found.information), probit(0.3, 1), rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        # Components that do not overlap tell as much as a coin does.
        ("log(p e^(-2)*2^x + (1 - p) e^(-5000)*5000^x) - log(x!)", {"support": "counts"}, 6.25),
        (
            "log(p*900 (1 - x)^899 + (1 - p) x^4999 (1 - x)^2999/Beta(5000, 3000))",
            {"support": "[0, 1]"},
            6.25,
        ),
        (
            "log(p*900 (1 - x)^899 + (1 - p) (x (1 - x))^299/Beta(300, 300))",
            {"support": "[0, 1]"},
            6.25,
        ),
        (
            "log(p phi(log x) + 1000 (1 - p) exp(-5e5 (log(x) - 30)^2)/sqrt(2 pi)) - log x",
            {"support": "positive"},
            6.25,
        ),
        (
            "log(p phi(x) phi(y) + (1 - p) phi(1e3 (x - 30)) phi(1e3 (y - x))*1e6)",
            {"variable": "x, y"},
            6.25,
        ),
    ],
    ids=["Poisson", "beta", "beta that overflows", "lognormal", "two variables"],
)
def test_a_mixture_may_have_narrow_components(text, options, expected):
    found = vt.fisher(text, values="p = 0.2", time_limit=0, **options)
    assert float(found.information) == pytest.approx(expected, rel=1e-6)


def test_a_bessel_function_of_the_observation():
    text = "log(x) - (x^2 + v^2)/2 + log I_0(x v)"
    found = vt.fisher(text, support="positive", values="v = 2", time_limit=0)

    def score(x):
        return (stats.rice.logpdf(x, 2 + 1e-5) - stats.rice.logpdf(x, 2 - 1e-5)) / 2e-5

    expected = integrate.quad(lambda x: score(x) ** 2 * stats.rice.pdf(x, 2), 0, 12)[0]
    assert float(found.information) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("log([x < a]) - log(a)", {"support": "positive"}, r"\[a > x\] moves with a"),
        ("log([a - 1/2 < x < a + 1/2])", {}, "may jump"),
        ("log phi(x - a - [a > 50])", {}, "may jump"),
        ("log phi(x - [z > a])", STANDARD, "may jump"),
        ("log phi(x - a - |z - a|/(z - a))", STANDARD, "may jump"),
        ("log phi(x - a - max(z - a, 0)/(z - a))", STANDARD, "may jump"),
        ("log phi(x - a - [z > a] [exp(z) > exp(a)])", STANDARD, "may jump"),
        ("log phi(x - a - a (z != 0))", {"population": {"z": {"share": 0.5}}}, r"1 - \[x = 0\]"),
        ("[x = 0] log(1 - p) + [x > 0] (log(p) - x)", {"support": "positive"}, "is continuous"),
        ("log(r) - r t", {"support": "positive", "censored": "t > 2"}, "set variable"),
        ("log(r) - r x", {"support": "positive", "censored": "x > r"}, "limit moves with r"),
        ("log(r) - r x", {"support": "positive", "censored": "x < -1"}, "must lie in that support"),
        ("log(r) - r x", {"support": "positive", "censored": "1 < x < 2"}, "not seen"),
        ("x log(r) - r - log(x!)", {"support": "counts", "censored": "x > 5"}, "is discrete"),
        ("[x < 2] (log(r) - r x) - [x = 2]*2 r", {"support": "[0, 2]"}, "censored ="),
        ("log([x < 5] r) - r x", {"support": "positive"}, "not to 1"),
        (PAIR + " + 0.001", {"variable": "x, y"}, "comes to 1.001"),
        (SLOPE + " + log((1 + z^2)/2)", STANDARD, "not to 1"),  # though its mean over z is 1
        (SLOPE, {"population": {"z": {"log_density": "-z^2"}}}, "z: .* integrates to 1.77"),
        (
            SLOPE,
            {
                "population": {"z": {"log_density": "-log(pi (1 + z^2))"}},
                "values": "a = 1",
                "time_limit": 0,
            },
            "may be infinite",
        ),
        (
            SLOPE,
            {"population": {"z": {"mean": "a", "sd": 1}}, "parameters": "a"},
            "law of z holds a",
        ),
        (SLOPE, {"population": {"z": {"mean": 0, "sd": 1, "range": [0, 1]}}}, "no law has"),
        (SLOPE, {"population": {"z": {"levels": {"I": 0.5, "II": 0.5}}}}, "such as z_II"),
        (SLOPE, {"population": {"w": {"share": 0.5}}}, "w is not in"),
        (PAIR, {"variable": "x, y", "support": {"x": "real"}}, "check y"),
        ("log(besseli(v, x)) - x", {"support": "positive"}, "order"),
    ],
)
def test_refusals_give_the_reason(text, options, words):
    with pytest.raises(vt.InputError, match=words):
        vt.fisher(text, **options)


@pytest.mark.parametrize(
    ("text", "known"), [("Phi (a + 1)", ()), ("Phi(a + 1)", ["Phi"]), ("Phi(a) + Phi", ())]
)
def test_a_name_that_was_a_symbol_stays_one(text, known):
    assert formula.parse_density(text, known) == formula.parse(text, sympy.Symbol, known)


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(functions, name)(u) for name in ("Phi", "phi", "LogPhi", "Mills")),
        *(getattr(functions, f)(1, u**2) for f in ("LogBesselI", "LogBesselK", "BesselRatio")),
    ],
    ids=str,
)
def test_floats_balls_intervals_and_slopes_agree_with_mpmath(function):
    plain = functions.standard(function)
    for at in -20, -1, 2:
        expected = float(plain.evalf(30, {u: at}))
        value, slope = evaluate([function, function.diff(u)], {u: np.float64(at)}, FLOATS)
        assert value == pytest.approx(expected, rel=1e-9)
        assert slope == pytest.approx(float(plain.diff(u).evalf(30, {u: at}, maxn=300)), rel=1e-6)
        low, high = evaluate([function], {u: (at - 0.1, at + 0.3)}, INTERVALS)[0]
        assert low < expected < high
        assert evaluate([function], {u: arb(at + 0.1, 0.2)}, BALLS)[0].contains(expected)


@pytest.mark.parametrize(
    ("text", "parameters", "options", "shape"),
    [
        (NORMAL, "m", {"censored": "x < 0"}, "scalar-noise"),
        (NORMAL, "m, s", {"censored": "x < 0"}, "any"),
        (SLOPE, "a", STANDARD, "gaussian-noise"),
        (SLOPE.replace("z", "z - b"), "a, b", STANDARD, "gaussian-noise"),
        (SLOPE.replace("z", "z - b"), "a, b", STANDARD | {"censored": "x < 0"}, "any"),
        (PROBIT, "a, b", STANDARD | {"support": "binary"}, "any"),
        (PAIR, "a", {"variable": "x, y"}, "gaussian-scalar"),
        (PAIR, "a, b", {"variable": "x, y"}, "gaussian"),
        (PAIR, "a, r", {"variable": "x, y"}, "any"),
        ("log phi(x - a y) + log phi(y)", "a", {"variable": "x, y"}, "scalar-noise"),
        ("log phi(x - a d) - log 2", "a", {"support": "x in real, d in binary"}, "scalar-noise"),
        ("-(x - a)^2/2 + log([x > 0]/Phi(a)) - log(2 pi)/2", "a", {}, "scalar-noise"),
        (VON_MISES["log_density"], "m, k", {"support": "[-pi, pi]"}, "any"),
    ],
)
def test_the_shape_of_the_score(text, parameters, options, shape):
    options = {"variable": "x", "support": "real"} | options
    assert shape_of(reading.read(text, parameters, **options)) == shape


@pytest.mark.parametrize(
    ("entry", "law"),
    [
        ({"mean": 1, "sd": 0.5}, stats.norm(1, 0.5)),
        ({"range": [-1, 3]}, stats.uniform(-1, 4)),
        ({"log_density": "log(2 z)", "support": "[0.6, sqrt(1.36)]"}, None),
        ({"share": 0.3}, stats.bernoulli(0.3)),
    ],
    ids=["normal", "uniform", "stated", "share"],
)
def test_balls_hold_the_mean_over_a_covariate(entry, law):
    (z,) = covariates.read({"z": entry}).covariates
    t = a + b * z.symbol
    mean = EnclosedMean(sympy.Matrix([z.symbol**3 * functions.Mills(t) * functions.Mills(-t)]), [z])
    with balls.precision():
        values = mean.values({a: arb(0.25), b: arb(0.5)})
        found = sum(v * evaluate(s, {}, BALLS)[0] for v, s in zip(values, mean.shapes, strict=True))

    def f(z):
        return z**3 * probit_weight(0.25 + 0.5 * z)

    expected = law.expect(f) if law else integrate.quad(lambda z: 2 * z * f(z), 0.6, 1.36**0.5)[0]
    assert found.contains(expected)
    assert found.rad() < 0.3 * abs(expected)


@pytest.mark.parametrize("rise", [lambda v: v / 2, lambda v: abs(v) / 4], ids=["line", "kink"])
def test_growth_bounds_a_tail(rise):
    v = sympy.Symbol("v", real=True)
    f = v**2 * functions.Mills(1 - 2 * v) * sympy.exp(rise(v)) / (1 + sympy.exp(-v))
    found = growth(f, [v], {})
    points = np.linspace(-20, 20, 81)
    most = (
        float(found.size)
        * (1 + abs(points)) ** found.power
        * np.exp(float(found.rate) * abs(points))
    )
    assert (evaluate([f], {v: points})[0] <= most).all()
    tail = integrate.quad(lambda x: evaluate([f], {v: x})[0] * stats.norm.pdf(x), 8, 20)[0]
    assert tail < found.beyond(8, 1) < 1e-6
    with pytest.raises(vt.InputError, match="growth"):
        growth(sympy.exp(v**2), [v], {})


def problem(model, centre, box, **tables):
    tables |= {"model": {"name": "likelihood", **model}, "prior": {"box": box, "centre": centre}}
    return vt.load(tables | {"parameters": list(centre), "clients": [{"n": 100, "public": True}]})


@pytest.mark.parametrize(
    ("model", "tables", "centre", "information"),
    [
        ({"log_density": PROBIT, "support": "binary"}, STANDARD, {"a": 0, "b": 1}, probit),
        ({"log_density": NORMAL, "censored": "x < 0"}, {}, {"m": 0, "s": 2}, tobit),
        (
            EXPONENTIAL | {"censored": "x > 2"},
            {},
            {"r": 1},
            lambda r: [[-math.expm1(-2 * r) / r**2]],
        ),
        (VON_MISES, {}, {"k": 2, "m": 0}, lambda k, m: von_mises(k)),
        (
            {"log_density": PAIR.replace("-a", "").replace("-b", ""), "variable": ["x", "y"]},
            {},
            {"r": 0.5},
            lambda r: [[(1 + r**2) / (1 - r**2) ** 2]],
        ),
    ],
    ids=["probit", "Tobit", "censored exponential", "von Mises", "correlation"],
)
def test_a_certified_envelope_covers_the_information_closely(model, tables, centre, information):
    study = problem(model, centre, 0.1, **tables)
    assert vt.lower_bound(study).strength == "certified"
    (client,), dim = study.clients, len(centre)
    values = client.fisher.values
    cover = client.scale * (values.T @ values if values.ndim == 2 else np.eye(dim) * values)
    points = np.random.default_rng(0).uniform(-0.12, 0.12, (40, dim)).clip(-0.1, 0.1)
    shares = [
        np.linalg.eigvals(np.linalg.solve(cover, information(*at)))
        for at in points + list(centre.values())
    ]
    assert 0.8 < np.max(shares) <= 1


@pytest.mark.parametrize(
    ("term", "law", "expect"),
    [
        ("max(z, 0)", STANDARD["population"]["z"], lambda f: stats.norm.expect(f, lb=0)),
        ("[z > 1]", STANDARD["population"]["z"], lambda f: f(1) * stats.norm.sf(1)),
        ("z_b", {"levels": {"a": 0.5, "b": 0.3, "c": 0.2}}, lambda f: 0.3 * f(1)),
        ("[z = 0.3]", {"levels": {"0.1": 0.5, "0.3": 0.3, "1.7": 0.2}}, lambda f: 0.3 * f(1)),
    ],
    ids=["hinge", "step", "named level", "dose"],
)
def test_a_logit_in_a_term_that_is_not_smooth_has_a_close_envelope(term, law, expect, monkeypatch):
    monkeypatch.setattr(likelihood, "with_splits", lambda clients, *_, **__: clients)
    model = {"log_density": f"x b {term} - log(1 + exp(b {term}))", "support": "binary"}
    study = problem(model, {"b": 1}, 0.1, population={"z": law})
    (client,) = study.clients
    most = expect(lambda t: t**2 * stats.logistic.pdf(0.9 * t))
    assert not study.caveats
    assert 0.5 < most / (client.scale * client.fisher.values.item() ** 2) <= 1


@pytest.mark.parametrize(
    "chance", ["Phi(b + z) - Phi(z)", "1/(1 + exp(z - b)) - 1/(1 + exp(z))", "1 - exp(-b exp(z))"]
)
def test_a_chance_that_cancels_at_a_far_covariate_is_still_positive(chance):
    text = f"log phi(x - b) + log({chance}) + log(1 - 1/(1 + exp(b z)))"
    density = reading.read(text, "b", "x", "real", **STANDARD)
    assert space._check_range(density, Region(np.ones(1), np.eye(1) / 2)) == []
    with pytest.raises(vt.InputError, match="must be positive"):
        space._check_range(density, Region(np.ones(1), np.eye(1) * 2))


def test_quadrature_averages_over_the_covariate_and_the_prior():
    model = {"log_density": PROBIT.replace("a + ", ""), "support": "binary", "quadrature": True}
    bound = vt.lower_bound(problem(model, {"b": 1}, 0.5, **STANDARD))
    mean = integrate.quad(
        lambda u: probit(0, 1 + u / 2)[1, 1] * math.cos(math.pi * u / 2) ** 2, -1, 1
    )
    exact = 1 / (4 * math.pi**2 + 100 * mean[0])
    assert (bound.strength, bound.value) == ("numerical", pytest.approx(exact, rel=1e-3))


@pytest.mark.parametrize(
    ("model", "population", "words"),
    [
        (
            {"log_density": "x log(r z) + (1 - x) log(1 - r z)", "support": "binary"},
            {"range": [0.1, 1.01]},
            "must be positive",
        ),
        (EXPONENTIAL | {"censored": "x > z"}, {"mean": 10, "sd": 1}, "z must be positive"),
    ],
)
def test_a_covariates_far_end_may_not_leave_the_model(model, population, words):
    with pytest.raises(vt.InputError, match=words):
        problem(model, {"r": 0.9}, 0.1, population={"z": population})


def test_a_censored_pareto_has_a_closed_form_and_a_heavier_tail_gets_a_hint():
    model = {"support": "x > 1", "censored": "x > T"}
    found = vt.fisher("log(a) - (a + 1) log x", **model).information
    assert float(found.subs({"a": 2, "T": 3})) == pytest.approx((1 - 3**-2) / 4)
    with pytest.raises(vt.InputError, match="logarithm of that variable"):
        vt.fisher("log(a) - (a + 1) log x", **model, values={"a": 0.2, "T": 3}, time_limit=0)
