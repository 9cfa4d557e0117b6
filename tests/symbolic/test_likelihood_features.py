"""Narrow features in the observation and in the parameters, against their known integrals."""

import math
from itertools import product

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import vantrees as vt
from vantrees.symbolic.likelihoods import reading, varying
from vantrees.symbolic.likelihoods.evaluation import FLOATS, evaluate
from vantrees.symbolic.likelihoods.intervals import INTERVALS
from vantrees.symbolic.likelihoods.laws import ScalarLaw
from vantrees.symbolic.likelihoods.stable import LogSum

pytestmark = pytest.mark.usefixtures("unforked")

BUMP = "log(0.9999999 exp(-(x-theta)^2/2) + 0.0000001 exp(-(x-theta-c)^2/(2 s^2))/s) - log(2 pi)/2"
SHARP = "1e-7 exp(-(x - theta)^2/2e-18)/(1e-9 sqrt(2 pi))"
STEP = "theta + tanh(2000 (theta - 0.37))/4"
PI2 = math.pi**2
LOG_SHAPE = (1 - np.euler_gamma) ** 2 + PI2 / 6  # a Weibull's information about its log-shape


@pytest.fixture
def integrals(monkeypatch):
    """No closed form is found. This lists the laws that quadrature integrates instead."""
    laws = []
    monkeypatch.setattr("vantrees.models.likelihood.closed_form", lambda *_: None)
    monkeypatch.setattr(
        varying, "law_of", lambda *given: laws.append(ScalarLaw(*given)) or laws[-1]
    )
    return laws


def normal(mean):
    return f"-(x - ({mean}))^2/2 - log(2 pi)/2"


def bound_of(log_density, prior=None, parameters=("theta",), client=None, **model):
    model = {"name": "likelihood", "log_density": log_density, "quadrature": True} | model
    clients = [client or {"n": 10, "public": True}]
    tables = {"model": model, "prior": prior or {"box": 1}, "clients": clients}
    return vt.lower_bound(vt.load(tables | {"parameters": list(parameters)}))


def cosine(u):
    return math.cos(math.pi * u / 2) ** 2


def slope(u):
    return 500 * (1 - np.tanh(2000 * u) ** 2)


def just_below(value, exact, share):
    return exact * (1 - share) < value <= exact * (1 + 1e-5)


@pytest.mark.parametrize(
    ("text", "support", "values", "expected", "share"),
    [
        (BUMP, "real", "s = 1e-5, c = 3.3", 389.23, 1e-5),
        # A component that stands alone, or far above the rest, adds its weight times its own.
        (BUMP, "real", "s = 1e-3, c = -1e4", 1 + 0.1, 1e-6),
        (f"log(0.9999999 exp(-x) + {SHARP})", "positive", "theta = 9.1", 1e11, 1e-4),
        (f"log(0.9999999 + {SHARP})", "[0, 1]", "theta = 0.3", 1e11, 0.2),
        (
            "log(0.9999999 theta^x e^(-theta)/x! + 1e-7 (1e6 theta)^x e^(-1e6 theta)/x!)",
            "counts",
            "theta = 2",
            (1 + 0.1) / 2,
            1e-6,
        ),
        (
            "log(0.9999999 theta^x e^(-theta) + 1e-7 (1e6 theta)^x e^(-1e6 theta)) - log(x!)",
            "counts",
            "theta = 2",
            (1 + 0.1) / 2,
            1e-6,
        ),
    ],
    ids=["near", "far", "positive", "interval", "counts", "counts that overflow"],
)
def test_a_bump_with_almost_no_mass_is_counted(text, support, values, expected, share):
    found = vt.fisher(text, support=support, values=values, time_limit=0).information
    assert float(found) == pytest.approx(expected, rel=share)


@pytest.mark.parametrize(
    ("log_density", "model", "information"),
    [
        (normal("theta + tanh(1e9 (theta + 0.8))/4"), {}, 1 + cosine(0.8) * (1 + 1e9 / 12)),
        (
            normal("theta + exp(-1e10 (theta + 0.61)^2)/100"),
            {},
            1 + cosine(0.61) * 10 * math.sqrt(math.pi / 2),
        ),
        (
            normal("theta + 1e-14/(1e-12 + (theta + 0.61)^2)"),
            {},
            1 + cosine(0.61) * 100 * math.pi / 4,
        ),
        (normal("theta + min(1, max(0, 1e7 (theta - 0.2)))/100"), {}, 1 + cosine(0.2) * 1000.02),
        ("-log(1 + exp(-2000 x (theta - 0.37)))", {"support": "{-1, 1}"}, 2000 * cosine(0.37)),
    ],
    ids=["step", "bump", "heavy bump", "ramp", "logit"],
)
def test_a_narrow_feature_in_the_parameter_is_counted(log_density, model, information):
    assert just_below(bound_of(log_density, **model).value, 1 / (PI2 + 10 * information), 1e-4)


def test_a_step_is_found_with_a_closed_form_without_one_and_in_a_function(monkeypatch):
    def clients(theta):
        return [vt.Client(n=10, fisher=(1 + slope(theta[0] - 0.37)) ** 2, privacy=vt.Public())]

    bounds = [bound_of(normal(STEP)), vt.lower_bound(vt.over_prior(clients, vt.Box(1.0)))]
    monkeypatch.setattr("vantrees.models.likelihood.closed_form", lambda *_: None)
    for bound in [*bounds, bound_of(normal(STEP))]:
        assert (bound.strength, bound.value) == ("numerical", pytest.approx(0.00083953, rel=1e-5))


def test_nodes_that_differ_only_by_a_shift_share_one_integral(integrals):
    text = "-(x - mu)^2/(2 s^2) - log(s) - log(2 pi)/2"
    found = bound_of(text, {"box": 1, "centre": [7, 3]}, ["mu", "s"])
    mean = integrate.quad(lambda u: cosine(u) / (3 + u) ** 2, -1, 1)[0]
    assert just_below(found.value, 1 / (10 * mean + PI2) + 1 / (20 * mean + PI2), 1e-3)
    assert len(integrals) == len({law.point[law.density.parameters[1]] for law in integrals}) > 0


def test_a_law_may_shrink_to_a_point_far_out_in_a_gaussian_prior():
    weibull = "theta + (exp(theta) - 1) log(x) - x^exp(theta)"
    found = bound_of(weibull, {"gaussian": 0.25}, support="positive")
    assert found.strength == "certified"
    assert just_below(found.value, 1 / (10 * LOG_SHAPE + 4), 1e-6)


@pytest.mark.parametrize("variance", [1, 9])
def test_a_probit_under_a_gaussian_prior_whose_tails_round_to_zero(variance):
    text = "x log((1 + erf(theta/sqrt(2)))/2) + (1 - x) log((1 - erf(theta/sqrt(2)))/2)"
    found = bound_of(text, {"gaussian": variance}, support="binary")
    law, prior = stats.norm(), stats.norm(scale=variance**0.5)
    mean = integrate.quad(lambda t: prior.pdf(t) * law.pdf(t) ** 2 / law.cdf(t) / law.sf(t), -9, 9)
    assert just_below(found.value, 1 / (10 * mean[0] + 1 / variance), 1e-3)


def test_a_smooth_model_is_not_integrated_in_a_gaussian_priors_far_tails(integrals):
    log_logistic = "theta + (exp(theta) - 1) log(x) - 2 log(1 + x^exp(theta))"
    found = bound_of(log_logistic, {"gaussian": 0.09}, support="positive")
    assert just_below(found.value, 1 / (10 * (3 + PI2) / 9 + 1 / 0.09), 1e-5)


def test_a_weibull_in_log_shape_and_log_scale_under_a_gaussian_prior(integrals):
    text = "a - b + (exp(a) - 1) (log(x) - b) - (x/exp(b))^exp(a)"
    found = bound_of(text, {"gaussian": 0.25}, "ab", support="positive")
    cross = (np.euler_gamma - 1) * math.exp(1 / 8)
    mean = np.array([[LOG_SHAPE, cross], [cross, math.exp(1 / 2)]])
    assert just_below(found.value, np.trace(np.linalg.inv(4 * np.eye(2) + 10 * mean)), 0.005)
    assert len(integrals) < 200


def test_a_step_takes_the_nodes_to_laws_that_reach_beyond_floats(integrals):
    """At 11 standard deviations the shape is 0.004, and a fifth of the mass lies above 1e100."""
    shape = "(theta + tanh(50 theta)/50)"
    text = f"{shape} + (exp{shape} - 1) log(x) - x^exp{shape}"
    found = bound_of(text, {"gaussian": 0.25}, support="positive")
    mean = integrate.quad(
        lambda t: (2 - math.tanh(50 * t) ** 2) ** 2 * stats.norm.pdf(t, 0, 0.5), -4, 4, points=[0]
    )[0]
    assert just_below(found.value, 1 / (4 + 10 * LOG_SHAPE * mean), 1e-5)
    assert min(value for law in integrals for value in law.point.values()) < -5


def test_mass_beyond_floats_is_not_blamed_on_the_density():
    with pytest.raises(vt.InputError, match="beyond the range of floats"):
        vt.fisher("log(a) + (a - 1) log(x) - x^a", support="positive", values="a = 0.004")


def negative_binomial(r, m):
    counts = np.arange(400)
    score = special.digamma(counts + r) - special.digamma(r) + np.log(r / (r + m))
    score += (m - counts) / (r + m)
    return np.diag([stats.nbinom.pmf(counts, r, r / (r + m)) @ score**2, r / (m * (r + m))])


def mixture(p, m):
    x = np.arange(-12, 15, 0.05)
    first, second = np.exp(-(np.array([x, x - m]) ** 2) / 2) / math.sqrt(2 * math.pi)
    slopes = np.array([first - second, (1 - p) * second * (x - m)])
    return 0.05 * slopes / (p * first + (1 - p) * second) @ slopes.T


def student(m, s, v):
    own = (special.polygamma(1, v / 2) - special.polygamma(1, (v + 1) / 2)) / 4
    own -= (v + 5) / (2 * v * (v + 1) * (v + 3))
    cross = -2 / (s * (v + 1) * (v + 3))
    return np.array(
        [[(v + 1) / (v + 3) / s**2, 0, 0], [0, 2 * v / (v + 3) / s**2, cross], [0, cross, own]]
    )


@pytest.mark.parametrize(
    ("text", "support", "centre", "box", "information"),
    [
        (
            "lgamma(x + r) - lgamma(r) - log(x!) + r log(r/(r + m)) + x log(m/(r + m))",
            "counts",
            {"r": 3, "m": 4},
            [1, 1],
            negative_binomial,
        ),
        (
            "log(p exp(-x^2/2) + (1 - p) exp(-(x - m)^2/2)) - log(2 pi)/2",
            "real",
            {"p": 0.5, "m": 2},
            [0.2, 1],
            mixture,
        ),
        (
            "lgamma((v + 1)/2) - lgamma(v/2) - log(v pi)/2 - log(s)"
            " - (v + 1)/2 * log(1 + (x - m)^2/(v s^2))",
            "real",
            {"m": 0, "s": 2, "v": 5},
            [1, 0.5, 1],
            student,
        ),
    ],
    ids=["negative binomial", "mixture", "Student"],
)
def test_a_smooth_model_takes_few_integrals(text, support, centre, box, information, integrals):
    found = bound_of(text, {"box": box, "centre": centre}, centre, support=support)
    units, weights = special.roots_legendre(8)
    mean = sum(
        math.prod(weights[at] * cosine(units[at]) for at in node)
        * information(*(list(centre.values()) + box * units[list(node)]))
        for node in product(range(8), repeat=len(box))
    )
    exact = np.trace(np.linalg.inv(np.diag(PI2 / np.square(box)) + 10 * mean))
    assert just_below(found.value, exact, 0.005)
    assert len(integrals) < 200


@pytest.mark.parametrize("power", [0.4, 0.5])
def test_a_cusp_with_an_infinite_mean_information_is_refused_at_once(power, integrals):
    with pytest.raises(vt.InputError, match="may be infinite"):
        bound_of(normal(f"|theta - 0.37|^{power}"))
    assert len(integrals) < 50


def test_a_cusp_with_a_finite_mean_information(monkeypatch):
    def derived(density, *_):
        """J = 0.64 |theta - 0.37|^-0.4, which spares SymPy's search."""
        distance = abs(density.parameters[0] - sympy.Rational(37, 100))
        return sympy.Matrix([sympy.Rational(16, 25) * distance ** sympy.Rational(-2, 5)])

    monkeypatch.setattr("vantrees.models.likelihood.closed_form", derived)
    mean = integrate.quad(cosine, -1, 0.37, weight="alg", wvar=(0, -0.4))[0]
    mean += integrate.quad(cosine, 0.37, 1, weight="alg", wvar=(-0.4, 0))[0]
    assert just_below(bound_of(normal("|theta - 0.37|^0.8")).value, 1 / (PI2 + 6.4 * mean), 1e-5)


def test_a_density_with_a_pole_and_no_closed_form(integrals):
    prior = {"box": 0.2, "centre": 0.5}
    found = bound_of("log(theta) + (theta - 1) log(x)", prior, support="[0, 1]")
    mean = integrate.quad(lambda u: cosine(u) / (0.5 + 0.2 * u) ** 2, -1, 1)[0]
    assert just_below(found.value, 1 / (PI2 / 0.04 + 10 * mean), 1e-5)


def test_the_parameter_is_searched_on_both_flanks_of_a_slight_far_component():
    """At a mode itself, an argument such as 1e6 (theta - 0.37) (x - 50) would vanish."""
    text = "log(0.999 exp(-(x - theta)^2/2) + 0.001 exp(-(x - 50)^2/2)) - log(2 pi)/2"
    law = ScalarLaw(found := reading.read(text, None, "x", "real"), found.point([0]))
    quantiles = np.add.outer([0, 50], stats.norm.ppf([0.2, 0.8])).ravel()
    assert law.typical() == pytest.approx(quantiles, abs=0.7)


def test_a_step_under_a_gaussian_prior():
    height = math.exp(-(0.37**2) / 2) / math.sqrt(2 * math.pi)
    exact = 1 / (1 + 10 * (1 + height * (1 + 2000 / 12)))
    assert just_below(bound_of(normal(STEP), {"gaussian": 1}).value, exact, 1e-4)


def test_a_ridge_across_the_axes_for_a_private_client():
    """With a budget k below 1, information of rank one passes on the share k."""
    height = integrate.quad(lambda u: cosine(u) * cosine(0.37 - u), -0.63, 1)[0]
    mean = np.diag([1.0, 0]) + height * (1e6 / 12 + np.array([[1, 0.5], [0.5, 0]]))
    exact = np.trace(np.linalg.inv(PI2 * np.eye(2) + 10 * 0.5 * mean))
    text, client = normal("a + tanh(1e6 (a + b - 0.37))/4"), {"n": 10, "kappa": 0.05}
    assert just_below(bound_of(text, parameters="ab", client=client).value, exact, 0.005)


def test_a_bump_at_one_point_of_a_plane():
    text = normal("a + exp(-1e8 ((a + b - 0.4)^2 + (a - b - 0.2)^2))")
    added = cosine(0.3) * cosine(0.1) * math.pi / 2
    exact = 1 / (PI2 + 10 * (1 + added)) + 1 / (PI2 + 10 * added)
    assert just_below(bound_of(text, parameters="ab").value, exact, 0.01)


def test_a_step_in_each_of_three_parameters(monkeypatch):
    monkeypatch.setattr("vantrees.symbolic.likelihoods.rules._MOST_DRAWN", 2**16)
    text = normal(" + ".join(f"tanh(2000 ({name} - 0.37))" for name in "abc"))
    mean = cosine(0.37) * 8000 / 3 * np.eye(3) + 4 * cosine(0.37) ** 2 * (1 - np.eye(3))
    exact = np.trace(np.linalg.inv(PI2 * np.eye(3) + 10 * mean))
    assert just_below(bound_of(text, parameters="abc").value, exact, 0.02)


def test_a_function_with_a_step_in_one_of_its_parameters():
    def clients(theta):
        return [vt.Client(n=10, fisher=[1, (1 + slope(theta[1] - 0.37)) ** 2], privacy=vt.Public())]

    bound = vt.lower_bound(vt.over_prior(clients, vt.Box(1.0), vt.Target(["b"]), ["a", "b"]))
    assert just_below(bound.value, 0.00083953, 0.003)


def test_a_feature_beyond_floats_is_enclosed_or_refused():
    steepest = normal("theta + tanh(1e20 (theta - 0.37))/4")
    bound = bound_of(steepest)
    assert (bound.strength, bound.value) == ("certified", pytest.approx(1.6e-40, rel=1e-3))
    with pytest.raises(vt.InputError, match="too sharp for floats"):
        bound_of(steepest, {"gaussian": 1})
    with pytest.raises(vt.InputError, match="too sharp for floats"):
        vt.fisher(BUMP, values="s = 1e-20, c = 3.3, theta = 0")


def test_a_formula_that_is_no_density_in_a_narrow_place_is_not_certified():
    text = normal("theta") + " + exp(-1e10 (theta - 0.37)^2)"
    assert "not to 1" in " ".join(bound_of(text, quadrature=False).assumptions)


u, v = sympy.symbols("u v", real=True)
ENCLOSED = [
    *(getattr(sympy, name)(u) for name in ("exp", "sinh", "cosh", "sech", "tanh", "atan", "erf")),
    *(
        getattr(sympy, name)(u)
        for name in ("erfc", "sin", "cos", "tan", "Abs", "sign", "Heaviside")
    ),
    *(f(abs(u)) for f in (sympy.log, sympy.gamma, sympy.loggamma, sympy.digamma, sympy.trigamma)),
    *(u**n for n in (-3, -2, 2, 3)),
    *(u * v - sympy.pi * u, abs(u) ** v, sympy.Min(u, v), sympy.Max(u, v)),
    LogSum(20 + v, u, sympy.cos(v), u - v**2),
]


@pytest.mark.parametrize("expression", ENCLOSED, ids=str)
def test_intervals_hold_every_value(expression):
    draw = np.random.default_rng(0)
    low, width = draw.uniform(-5, 5, (2, 300)), 10 ** draw.uniform(-3, 0.7, (2, 300))
    inside = low[:, None] + width[:, None] * draw.random((2, 50, 300))
    cells = dict(zip((u, v), zip(low, low + width, strict=True), strict=True))
    ((least, most),) = evaluate([expression], cells, INTERVALS)
    (values,) = evaluate([expression], {u: inside[0], v: inside[1]}, FLOATS)
    assert ((least <= values) & (values <= most)).all()
    assert np.median(most - least) < 3 * np.median(np.ptp(values, axis=0)) + 1e-12
