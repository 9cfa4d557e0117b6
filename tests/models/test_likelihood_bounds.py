"""Bounds where the information depends on theta, against formulas and independent integrals."""

import math

import numpy as np
import pytest
import sympy
from flint import arb
from scipy import integrate, special

import vantrees as vt
from vantrees.symbolic.likelihoods import rules
from vantrees.symbolic.likelihoods.envelope import envelope
from vantrees.symbolic.likelihoods.evaluation import BALLS, FLOATS, evaluate
from vantrees.symbolic.likelihoods.quadrature import over_prior
from vantrees.symbolic.likelihoods.regions import region_of

pytestmark = pytest.mark.usefixtures("unforked")

POISSON = {"log_density": "x log(theta) - theta - log(x!)", "support": "counts"}
BERNOULLI = {"log_density": "x log(theta) + (1 - x) log(1 - theta)", "support": "binary"}
LOGIT = {"log_density": "theta x - log(1 + e^theta)", "support": "binary"}
SHIFT = {"log_density": "-(x - theta)^2/2 - log(2 pi)/2"}
NORMAL = {"log_density": "-(x - mu)^2/(2 sigma^2) - log(sigma) - log(2 pi)/2"}
GAMMA = {"log_density": "a log b - lgamma(a) + (a - 1) log x - b x", "support": "positive"}
CLIENT = {"n": 100, "count": 10, "kappa": 0.004}  # k = 0.4, so 400 observations' worth
a, b = sympy.symbols("a b", real=True)


def bound_of(model, prior, **tables):
    tables |= {"model": {"name": "likelihood", **model}, "prior": prior, "clients": [CLIENT]}
    return vt.lower_bound(vt.load(tables))


def cosine_mean(f, centre, width):
    return integrate.quad(lambda u: f(centre + width * u) * math.cos(math.pi * u / 2) ** 2, -1, 1)[
        0
    ]


@pytest.mark.parametrize(
    ("model", "centre", "width", "largest"),
    [(POISSON, 5, 2, 1 / 3), (BERNOULLI, 0.6, 0.3, 1 / 0.09), (LOGIT, 1, 3, 1 / 4)],
)
def test_the_envelope_is_the_largest_information_in_the_range(model, centre, width, largest):
    bound = bound_of(model, {"box": width, "centre": centre})
    exact = 1 / (math.pi**2 / width**2 + 400 * largest)
    assert bound.strength == "certified"
    assert exact * 0.998 < bound.value <= exact


@pytest.mark.parametrize(
    ("model", "centre", "width", "information"),
    [
        (POISSON | {"quadrature": True}, 5, 2, lambda t: 1 / t),
        (BERNOULLI, 0.5, 0.5, lambda t: 1 / (t * (1 - t))),  # no envelope: the ends are poles
        (BERNOULLI, 0.7, 0.3, lambda t: 1 / (t * (1 - t))),
    ],
)
def test_quadrature_gives_the_prior_mean_in_one_dimension(model, centre, width, information):
    bound = bound_of(model, {"box": width, "centre": centre})
    exact = 1 / (math.pi**2 / width**2 + 400 * cosine_mean(information, centre, width))
    assert (bound.strength, len(bound.clients)) == ("numerical", 1)
    assert exact * 0.998 < bound.value <= exact


def test_a_gaussian_prior_is_certified_only_for_constant_information():
    shift = {"log_density": "-(x - theta)^2/8 - log(8 pi)/2"}
    bound = bound_of(shift, {"gaussian": 2})
    assert (bound.strength, bound.value) == ("certified", pytest.approx(1 / (0.5 + 100)))
    mean = integrate.quad(lambda t: math.exp(-(t**2) / 4) / (2 + 2 * math.cosh(t)), -30, 30)[0]
    bound = bound_of(LOGIT, {"gaussian": 2})
    exact = 1 / (0.5 + 400 * mean / math.sqrt(4 * math.pi))
    assert (bound.strength, bound.value) == ("numerical", pytest.approx(exact, rel=2e-3))


def test_the_value_at_one_point_is_labelled_local():
    bound = bound_of(POISSON, {"information": 0, "centre": 4})
    assert (bound.strength, bound.value) == ("numerical", pytest.approx(4 / 400))
    assert "local" in bound.assumptions[0]


def test_information_without_a_closed_form_is_numerical(monkeypatch):
    monkeypatch.setattr("vantrees.models.likelihood.closed_form", lambda *_: None)
    bound = bound_of({"log_density": "-log(pi) - log(1 + (x - theta)^2)"}, {"box": 1})
    assert bound.value == pytest.approx(1 / (math.pi**2 + 200))
    assert "integrated numerically" in bound.assumptions[0]


def test_a_formula_that_loses_mass_near_the_edge_is_not_certified():
    bound = bound_of(SHIFT | {"support": "positive"}, {"box": 15, "centre": 15})
    assert bound.strength == "numerical"
    assert "integrates to 0.50" in bound.assumptions[0]


def test_a_formula_that_is_a_density_only_on_the_axes_is_refused():
    model = {"log_density": "-(x - a - b)^2/2 - (a b x)^2 - log(2 pi)/2"}
    with pytest.raises(vt.InputError, match="not to 1"):
        bound_of(model, {"box": 1}, parameters=["a", "b"])


@pytest.mark.parametrize(("prior", "kink"), [({"box": 1}, 0.9), ({"gaussian": 1}, 3)])
def test_a_closed_form_that_is_wrong_near_the_edge_is_not_believed(prior, kink, monkeypatch):
    """The mean is theta up to the kink, and then rises three times as fast."""
    monkeypatch.setattr(
        "vantrees.symbolic.likelihoods.derivation._derived", lambda *_: sympy.Matrix([1])
    )
    mean = f"(theta + 2 max(0, theta - {kink}))"
    bound = bound_of({"log_density": f"-(x - {mean})^2/2 - log(2 pi)/2"}, prior)
    assert bound.strength == "numerical"
    assert "integrated numerically" in bound.assumptions[0]


def test_a_location_may_have_any_range():
    bound = bound_of(SHIFT, {"box": 1e15})
    assert (bound.strength, bound.value) == ("certified", pytest.approx(1 / 400))


def test_a_direction_that_the_likelihood_cannot_see_is_named():
    model = {"log_density": "-(x - a - b/3)^2/2 - log(2 pi)/2"}
    bound = bound_of(model, {"information": 0}, parameters=["a", "b"])
    assert bound.value == math.inf
    assert bound.directions[0].entries == pytest.approx({"b": 0.9**0.5, "a": -(0.1**0.5)})
    loss = {"contrast": [3, 1]}
    bound = bound_of(model, {"box": 1e4}, parameters=["a", "b"], loss=loss)
    assert (bound.strength, bound.value) == ("certified", pytest.approx(9 / 400))


def test_parameters_keep_their_order_and_spelling():
    prior = {"box": {"μ": 10, "sigma": 1}, "centre": {"sigma": 3}}
    bound = bound_of(NORMAL, prior, parameters=["sigma", "μ"], loss={"target": ["μ"]})
    assert bound.value == pytest.approx(1 / (math.pi**2 / 100 + 400 / 4), rel=2e-4)


def test_an_envelope_is_below_quadrature_and_both_certificates_verify(tmp_path):
    values = []
    for quadrature, strength in (False, "certified"), (True, "numerical"):
        model, prior = GAMMA | {"quadrature": quadrature}, {"box": 0.5, "centre": [3, 2]}
        bound = bound_of(model, prior, parameters=["a", "b"])
        bound.certificate.save(tmp_path / "proof.json")
        verdict = vt.verify(tmp_path / "proof.json")
        assert (verdict.verified, verdict.strength) == (True, strength)
        values.append(bound.value)
    assert values[1] / 4 < values[0] < values[1]
    assert bound.clients[0].name.startswith("client 1 at (2.5")


@pytest.mark.parametrize("prior", [vt.Box([1, 0.5], centre=[2, 1]), vt.Ball(0.9, centre=[2, 1])])
@pytest.mark.parametrize(
    "rows",
    [
        [[sympy.polygamma(1, a), -1 / b], [-1 / b, a / b**2]],
        [[b**2, a * b], [a * b, a**2]],  # singular, and turning
        [[1 / a, sympy.pi / a], [sympy.pi / a, sympy.pi**2 / a]],  # singular throughout
        [[1 + 9 * sympy.exp(-1e8 * (a - 2.1234) ** 2), 1], [1, 2]],  # a spike that samples miss
    ],
    ids=range(4),
)
def test_an_envelope_covers_the_whole_range(prior, rows, monkeypatch):
    monkeypatch.setattr("vantrees.symbolic.likelihoods.regions._MOST_SPLITS", 200)
    matrix, region = sympy.nsimplify(sympy.Matrix(rows), rational=True), region_of(prior, "ab")
    cover = envelope(matrix, (a, b), region)
    units = region.within(np.random.default_rng(1).uniform(-1.2, 1.2, (300, 2)).clip(-1, 1))
    at = sympy.lambdify((a, b), matrix, ["scipy"])
    inverse = np.linalg.inv(cover.matrix.values)
    points = [*region.at(units), (2.1234, 1)]
    top = max(np.linalg.eigvalsh(inverse.T @ at(*point) @ inverse)[-1] for point in points)
    assert cover.scale / 2 < top <= cover.scale


@pytest.mark.parametrize(
    "name", sorted(name for name in BALLS if callable(getattr(sympy, name, 0)))
)
def test_floats_and_balls_agree_with_sympy(name):
    function = getattr(sympy, name)
    arguments = {"polygamma": (2, a), "Rational": (1, 3)}.get(name, (a,))
    arguments = (2, a) if name.startswith("bessel") else arguments
    value = function(*((a, b) if name in ("Add", "Mul", "Pow", "Min", "Max") else arguments))
    expected = pytest.approx(float(value.subs({a: 0.7, b: -1.3})))
    assert evaluate([value], {a: 0.7, b: -1.3}, FLOATS)[0] == expected
    assert float(evaluate([value], {a: arb(0.7), b: arb(-1.3)}, BALLS)[0]) == expected


@pytest.mark.parametrize(
    ("model", "prior", "words"),
    [
        (POISSON, {"box": 2}, "theta must be positive"),
        (POISSON, {"box": 2.001, "centre": 2}, "leaves the model's parameter space"),
        (POISSON, {"gaussian": 1, "centre": 1000}, "leaves the model's parameter space"),
        (POISSON, {"information": 0}, "leaves the model's parameter space"),
        (BERNOULLI, {"ball": 0.2, "centre": 0.9}, "1 - theta must be positive"),
        (LOGIT, {"information": 1}, "their range matters"),
        (
            {"log_density": "log((1 + theta x)/2)", "support": "[-1, 1]"},
            {"gaussian": 1e-4},
            "negat",
        ),
        ({"log_density": "log((1 + theta x)/2)", "support": "{-1, 1}"}, {"box": 1.01}, "leaves"),
        ({"log_density": "-|x - atan(tan(theta))| - log(2)"}, {"box": 2}, "must not be zero"),
        ({"log_density": "log((1 + theta x)/2)", "support": "[-1, 1]"}, {"box": 1.01}, "negative"),
        (
            {"log_density": "log(|1 + theta x|/2)", "support": "{-1, 1}"},
            {"box": 1.1},
            "sums to 1.1",
        ),
        ({"log_density": "-log(theta)", "support": "[0, theta]"}, {"box": 1}, "support moves"),
        ({"log_density": "-|x - theta|/b - log(2 b)"}, {"box": 1}, "b has no value"),
        (NORMAL, {"box": 1, "centre": 2}, "parameters is missing"),
    ],
)
def test_refusals_give_the_reason(model, prior, words):
    with pytest.raises(vt.InputError, match=words):
        bound_of(model, prior)


def test_flags_stand_for_the_file(run_json):
    flags = "--variable y --support counts --parameters rate --centre 5 --box 2 --n 400 --public"
    density = "-rate + y log(rate) - log(y!)"
    content = run_json("bound", "--model", "likelihood", "--log-density", density, *flags.split())
    assert content["lower_bound"] == pytest.approx(1 / (math.pi**2 / 4 + 400 / 3), rel=2e-4)


def clients_with(information):
    return lambda theta: [vt.Client(n=100, count=10, privacy=vt.Kappa(0.004), **information(theta))]


def test_the_prior_mean_of_the_information_would_overstate_the_bound():
    """J = uu' for a direction u that is uniform by symmetry. All of the budget goes to u."""
    turning = clients_with(lambda theta: {"factor": theta / np.linalg.norm(theta + 1e-30)})
    bound = vt.lower_bound(over_prior(turning, vt.Ball(1.0), parameters=2))
    prior = 2 * special.jn_zeros(0, 1)[0] ** 2
    assert bound.strength == "numerical"
    assert bound.value == pytest.approx(2 / (prior + 400 / 2), rel=5e-3)
    at_mean = vt.Problem(clients_with(lambda _: {"fisher": [0.5, 0.5]})(0), vt.Ball(1.0))
    assert vt.lower_bound(at_mean).value > 1.8 * bound.value


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
def test_the_rules_have_the_moments_of_their_priors(dim):
    names, order = list(map(str, range(dim))), dim / 2 - 1
    zero = {1: math.pi / 2, 2: 2.404825557695773, 3: math.pi, 5: 4.493409457909064}[dim]
    mass, second = (
        integrate.quad(lambda r, k=k: r**k * special.jv(order, zero * r) ** 2, 0, 1)[0]
        for k in (1, 3)
    )
    covariance = np.eye(dim) + 0.5
    for prior, expected in [
        (vt.Box(2.0, centre=1), 4 * (1 / 3 - 2 / math.pi**2) * np.eye(dim)),
        (vt.Ball(2.0, centre=1), 4 * second / mass / dim * np.eye(dim)),
        (vt.Gaussian(covariance, centre=1), covariance),
    ]:
        *_, (points, weights) = rules.refined(region_of(prior, names))
        found = (points - 1).T * weights @ (points - 1)
        np.testing.assert_allclose(found, expected, atol=0.02 * expected.max())


@pytest.mark.parametrize(
    ("clients", "words"),
    [
        (clients_with(lambda t: {"fisher": t[0] - 0.001}), "in the prior's range: fisher cannot"),
        (clients_with(lambda t: {"fisher": t[0] ** -4}), "may be infinite"),
        (clients_with(lambda t: {"fisher": [1, 2]}), "size 2"),
        (lambda t: [vt.Client(n=1, fisher=1, privacy=vt.ZCDP(t[0]))], "only the clients' inform"),
        (lambda t: 1 / t, "list of clients"),
        ([], "function of theta"),
    ],
)
def test_a_function_of_theta_is_checked(clients, words):
    with pytest.raises(vt.InputError, match=words):
        over_prior(clients, vt.Box(1.0, centre=1))
