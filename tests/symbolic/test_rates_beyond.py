"""Rates from the absolute score, with logarithms, under delta or bits, and for unlike clients."""

import math
import random
from functools import cache

import numpy as np
import pytest
import sympy

import vantrees as vt
from tests.symbolic.in_logs import check_regimes, least, logged, magnitude, read, same
from vantrees.symbolic.rates.catalogue import CATALOGUE
from vantrees.symbolic.rates.phases import phases

pytestmark = pytest.mark.usefixtures("unforked")

SLACK = math.log(60)
N, P = "(m n)", "(m n^2 rho)"
POINTWISE = f"{N}^(-2 alpha/(2 alpha + 1)) + {P}^(-alpha/(alpha + 1))"
BUMP = "p^(2 alpha) + m min(n/p, rho n^2/p^2)"
# The values that are fixed, the published rate, and the reciprocal of the bound at resolution p.
MODELS = {
    "pointwise-regression": ("sigma = 1, R = 1, d = 1", POINTWISE, BUMP),
    "density": ("d = 1", POINTWISE, BUMP),
    "heavy-tailed-mean": (
        "sigma = 1",
        f"1/{N} + {P}^(-(k - 1)/k)",
        "p^(2 k - 2) + m min(n p^(k - 2), rho n^2/p^2)",
    ),
    "analytic-regression": (
        "sigma = 1, R = 1",
        f"log{N}/{N} + log{P}^2/{P}",
        "exp(2 gamma p) + m min(n/p, rho n^2/p^2)",
    ),
    "deconvolution": (
        "sigma = 1, R = 1",
        f"{N}^(-2 alpha/(2 alpha + 2 beta + 1)) + {P}^(-alpha/(alpha + beta + 1))",
        "p^(2 alpha) + m p^(-2 beta) min(n/p, rho n^2/p^2)",
    ),
    "supersmooth-deconvolution": (
        "sigma = 1, R = 1",
        f"log(min({N}, {P}))^(-2 alpha/beta)",
        "p^(2 alpha) + m exp(-2 p^beta) min(n/p, rho n^2/p^2)",
    ),
}
MEAN = {"name": "gaussian-mean", "values": {"sigma": 1}}
SOBOLEV = {"name": "nonparametric-regression", "values": {"sigma": 1, "R": 1, "d": 1}}


@cache
def rate_of(name):
    return vt.rate(name, assume=MODELS[name][0], mse="eta")


def point(draw, most):
    logs = {name: math.log(draw.uniform(1, 1.5)) for name in ("alpha", "beta")}
    logs |= {"gamma": math.log(draw.uniform(0.4, 1)), "k": math.log(draw.uniform(2.1, 6))}
    logs |= {name: draw.uniform(0, most) for name in "mn"}
    return logs | {"rho": -draw.uniform(0, 1.2) * (logs["m"] + 2 * logs["n"])}


def best(precision, logs):
    return -least(lambda p: logged(read(precision), logs | {"p": p}), 1e12)


@pytest.mark.parametrize("name", MODELS)
def test_named_rates_follow_brute_force_and_their_sources(name):
    (_, published, precision), result = MODELS[name], rate_of(name)
    draw, limits = random.Random(name), set()
    for _ in range(40):
        logs = point(draw, magnitude(draw, 1e8))
        value = logged(result.value, logs)
        assert abs(value - best(precision, logs)) < SLACK
        limits |= {regime.limit for regime in check_regimes(result, logs, SLACK)}
        if min(logged(read(each), logs) for each in (N, P)) > 5:
            assert abs(value - logged(read(published), logs)) < math.log(3)
            assert abs(logged(result.terms, logs) - logged(read(published), logs)) < math.log(2.01)
    assert limits >= {"privacy"} | ({"sample size"} if name != "heavy-tailed-mean" else set())


@pytest.mark.parametrize("name", MODELS)
def test_the_sample_size_is_where_the_rate_meets_the_target(name):
    result, draw = rate_of(name), random.Random(1)
    for _ in range(30):
        logs = point(draw, 40) | {"eta": -draw.uniform(5, 15 if "super" in name else 1e6), "c_0": 0}
        (need,) = (each for each in result.sample_size.needs if logged(each.when, logs))
        there = logged(result.value, logs | {"n": logged(need.size, logs)})
        assert abs(there - logs["eta"]) < SLACK
    assert ("c_0 is an unknown positive constant" in str(result)) == ("super" in name)


@pytest.mark.parametrize(("moments", "sampling"), [("k = 2", f"1/{N}"), ("k = 3/2", f"{N}^(-2/3)")])
def test_few_moments_slow_the_sampling_error_too(moments, sampling):
    result = vt.rate("heavy-tailed-mean", assume=f"sigma = 1, {moments}")
    privacy = f"{P}^(-1/2)" if moments == "k = 2" else f"{P}^(-1/3)"
    assert same(result.terms, f"{sampling} + {privacy}")


def test_each_regime_names_its_method(run_json):
    regimes = run_json("rate", "density")["regimes"]
    methods = {(each["limit"], each["method"]) for each in regimes}
    assert methods == {("sample size", "fisher"), ("privacy", "l1"), ("prior", "")}
    assert "Privacy, by the mean absolute score" in str(rate_of("density"))
    assert "not peer reviewed" in " ".join(rate_of("density").assumptions)
    assert "peer" not in str(rate_of("deconvolution"))


def test_the_better_method_is_taken_in_each_regime():
    result = vt.rate(op=1, trace="d", prior="d", l1="d q^2")
    assert same(result.terms, "d/(m n) + d^2/(rho m n^2) + d/(q^2 rho m n^2)")
    private = {each.method: each.value for each in result.regimes if each.limit == "privacy"}
    assert private == {"fisher": read("d^2/(rho m n^2)"), "l1": read("d/(q^2 rho m n^2)")}


@pytest.mark.parametrize(
    "words",
    [
        "--op h --trace h --l1 h^2 --prior h^(-2*alpha) --over h --assume 0<h<=1",
        "--op 1/p --trace 1/p --l1 1/p^2 --prior p^(2*alpha) --scale 1/p^2",
        "--op p --trace p --l1 1 --prior p^(2*alpha+2)",
    ],
)
def test_a_bump_may_be_stated_in_any_units(run_json, words):
    assert same(sympy.sympify(run_json("rate", *words.split())["terms"]), POINTWISE)


def test_a_named_rate_comes_from_its_inputs(monkeypatch):
    monkeypatch.setitem(CATALOGUE, "density", CATALOGUE["density"]._replace(l1=None))
    weak = f"{N}^(-2 alpha/(2 alpha + 1)) + {P}^(-2 alpha/(2 alpha + 1))"
    assert same(vt.rate("density", assume="d = 1").terms, weak)


def test_a_derivative_scales_the_loss():
    result = vt.rate(**SOBOLEV, scale="p^(2 s)", assume="alpha > s")
    expected = f"{N}^(-2 (alpha - s)/(2 alpha + 1)) + {P}^(-(alpha - s)/(alpha + 1))"
    logs = {"m": 9.0, "n": 30.0, "rho": -20.0, "alpha": 1.0, "s": 0.0}
    assert logged(result.terms, logs) == pytest.approx(logged(read(expected), logs))


def test_the_floor_of_another_loss_is_dropped():
    result = vt.rate("functional-mean-common", scale="1/p^2", privacy="none")
    assert same(result.terms, "1/(m n)")


@pytest.mark.parametrize(
    ("options", "room"),
    [
        (MEAN, "epsilon^2/d"),
        ({"op": 1, "trace": 1, "prior": 1, "assume": "p = 1"}, "epsilon^2"),
        ({"name": "missing-features"}, "epsilon^2/s"),
        (
            {"name": "deconvolution", "assume": "R = 1, sigma = 1, m = 1"},
            "epsilon^2/max(1, (epsilon n)^(1/(alpha + beta + 1)))",
        ),
        (SOBOLEV, "epsilon^2/max(1, (epsilon^2 m n^2)^(1/(2 alpha + 2)))"),
    ],
)
def test_a_small_delta_leaves_the_rate_of_pure_dp(options, room):
    result = vt.rate(**options, privacy="approximate")
    assert result.value == vt.rate(**options, privacy="pure").value
    assert same(result.delta_condition.gts, room)
    assert "sub-Gaussian" not in " ".join(result.assumptions)
    assert "by Theorem B.5" in result.notes[0]


@pytest.mark.parametrize("name", ["density", "heavy-tailed-mean", "analytic-regression"])
def test_the_condition_on_delta_is_enough_and_is_needed(name):
    result = vt.rate(name, assume=MODELS[name][0], privacy="approximate")
    leak = "delta n^2 p^(k - 2)" if "heavy" in name else "delta n^2/p"
    precision = MODELS[name][2].replace("rho n^2/p^2", f"epsilon^2 n^2/p^2 + {leak}")
    draw, losses = random.Random(0), []
    for _ in range(20):
        logs = point(draw, 300)
        logs["epsilon"] = logs["rho"] / 2
        edge, value = logged(result.delta_condition.gts, logs), logged(result.value, logs)
        assert value - best(precision, logs | {"delta": edge}) < SLACK
        losses.append(value - best(precision, logs | {"delta": edge + 40}))
    assert max(losses) > 2 * SLACK


def test_the_bound_under_delta_holds_for_channels_that_leak():
    """One record, whose score is rarely large. The channel is random but (epsilon, delta)-DP."""
    draw, ratios = np.random.default_rng(0), []
    for _ in range(300):
        epsilon, delta, rare = 10 ** draw.uniform([-3, -6, -4], [0.5, -0.5, -0.5])
        law, score = np.array([rare / 2, rare / 2, 1 - rare]), np.array([1.0, -1.0, 0.0])
        weights = np.exp(draw.choice([0, epsilon / 2], (3, 4))) * draw.dirichlet(np.ones(4))
        private = weights / weights.sum(axis=1, keepdims=True)
        channel = np.hstack([(1 - delta) * private, delta * np.eye(3)])
        passed = (((law * score) @ channel) ** 2 / (law @ channel)).sum()
        ratios.append(passed / (math.expm1(epsilon) * rare + 2 * math.sqrt(delta * rare)) ** 2)
    assert 0.2 < max(ratios) <= 1


def test_a_delta_that_is_too_large_keeps_its_terms():
    values = {"d": 100, "sigma": 1, "m": 1e6, "n": 4, "epsilon": 0.01}
    small, large = (
        vt.rate("gaussian-mean", privacy="approximate", values=values | {"delta": delta})
        for delta in (1e-9, 1e-2)
    )
    assert (small.delta_condition, large.delta_condition) == (True, None)
    assert float(small.value) == pytest.approx(100**2 / (1e6 * 16 * 1e-4))
    assert float(large.value) == pytest.approx(100**2 / (1e6 * 8 * math.log(100)))
    assert "too large" in large.notes[0]


def test_a_delta_that_fails_in_part_keeps_its_terms_and_assumes_no_tails():
    options = {"privacy": "approximate", "assume": "delta = 0.3, epsilon = 0.1, alpha = 1"}
    result = vt.rate(**SOBOLEV, **options)
    assert result.delta_condition is None
    assert "sub-Gaussian" not in str(result)
    assert float(result.value.subs({"n": 1, "m": 1e9})) == pytest.approx(3e8 ** (-2 / 3))


def test_a_large_constant_in_an_exponential_is_kept():
    result = vt.rate("analytic-regression", assume="sigma=1, R=1, gamma=4, m=10, n=10, rho=0.5")
    assert float(result.value) == pytest.approx(math.exp(-8))


def test_an_assumption_can_settle_delta(run_json):
    words = "rate", "gaussian-mean", "--privacy", "approximate", "--set", "sigma = 1", "--assume"
    found = run_json(*words, "delta <= epsilon^2/d")
    assert found["delta_condition"] == "True"
    assert same(sympy.sympify(found["terms"]), "d/(m n) + d^2/(epsilon^2 m n^2)")


def test_the_diagram_is_blank_where_delta_is_too_large():
    result = vt.rate("gaussian-mean", privacy="approximate", values={"d": 50, "epsilon": 0.1})
    found = phases(result, "n", "delta")
    assert ((found.leader >= 0).all(axis=1) == (found.y.points <= 0.01 / 50)).all()


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        (MEAN | {"bits": "b"}, "d/(m n) + d^2/(b m n)"),
        (MEAN | {"bits": 8}, "d/(m n) + d^2/(8 m n)"),
        (MEAN | {"bits": "b", "privacy": "zcdp"}, "d/(m n) + d^2/(b m n) + d^2/(rho m n^2)"),
        (MEAN | {"bits": 3, "score_shape": "any"}, "d/(m n) + d^2/(7 m n)"),
        (MEAN | {"bits": "log2(k)", "score_shape": "any"}, "d/(m n) + d^2/(k m n)"),
        ({"op": 1, "trace": "d", "prior": "d", "bits": 3}, "d/(m n) + d^2/(7 m n)"),
        (SOBOLEV | {"bits": 1}, f"{N}^(-alpha/(alpha + 1))"),
    ],
)
def test_bits(options, terms):
    result = vt.rate(**options)
    assert same(result.terms, terms)
    assert "bits" in {regime.limit for regime in result.regimes}


def test_a_megabyte_is_no_limit():
    result = vt.rate("linear-regression", bits=8e6, values={"d": 9, "sigma": 1, "m": 9, "n": 50})
    assert float(result.value) == pytest.approx(1 / 50)


def test_the_bits_that_a_target_takes():
    values = {"d": 1023, "sigma": 1, "m": 1023, "n": 1}
    result = vt.rate("linear-regression", bits="b", values=values, mse=1, vary="b")
    (need,) = result.sample_size.needs
    assert float(need.size) == pytest.approx(10)
    assert "may depend on" not in str(result)


def written_out(expr, clients, numbers):
    """The sum for these clients, each a table of its own values."""
    own = {
        sympy.Function(name)(place): value
        for place, client in enumerate(clients, 1)
        for name, value in client.items()
    }
    return expr.subs(numbers | {"m": len(clients)}).doit().subs(own)


CLIENTS = [{"n": 10, "rho": 0.5}, {"n": 10**5, "rho": 1e-6}, {"n": 3000, "rho": 0.1}]


def test_unlike_clients_add_up(run_json):
    value = sympy.sympify(
        run_json("rate", "gaussian-mean", "--unlike", "--per-group", "sigma")["value"]
    )
    clients = [each | {"sigma": place} for place, each in enumerate(CLIENTS, 1)]
    total = sum(min(c["rho"] * c["n"] ** 2, 20 * c["n"]) / c["sigma"] ** 2 for c in clients)
    assert float(written_out(value, clients, {"d": 20})) == pytest.approx(400 / (20 + total))


@pytest.mark.parametrize("name", ["nonparametric-regression", "density", "analytic-regression"])
def test_the_root_of_the_equation_is_the_best_resolution_for_unlike_clients(name):
    result = vt.rate(name, unlike=True)
    (over,), ones = result.over, {"sigma": 1, "R": 1, "d": 1, "alpha": 2, "gamma": 0.25}
    axis = np.geomspace(1, 100, 25) ** (-1 if name == "density" else 1)
    value, terms, ratio = (
        sympy.lambdify(over, written_out(expr, CLIENTS, ones), "mpmath")
        for expr in (result.value, result.terms, result.best.lhs / result.best.rhs)
    )
    value, terms, ratio = (np.array([float(f(p)) for p in axis]) for f in (value, terms, ratio))
    root = np.abs(np.log(ratio)).argmin()
    assert 0 < root < len(axis) - 1
    assert 1 / 5 < value.max() / terms[root] < 2


def test_a_client_has_its_own_regimes_and_no_equation_is_guessed():
    result = vt.rate(**SOBOLEV, unlike=True)
    assert isinstance(result, vt.SummedRate)
    assert {(each.limit, str(each.when)) for each in result.each_client} == {
        ("privacy", "rho_l <= p/n_l"),
        ("sample size", "rho_l >= p/n_l"),
    }
    assert "sum(min(p*n_l, n_l^2*rho_l), l = 1..m)" in str(result)
    assert vt.rate("functional-mean-independent", unlike=True).best is None


def test_the_new_forms_typeset(typeset):
    results = [
        *map(rate_of, ("supersmooth-deconvolution", "density")),
        vt.rate("density", unlike=True, privacy="approximate", bits="b"),
        vt.rate("gaussian-mean", privacy="approximate", groups=2),
    ]
    log = typeset("\n\n".join(each.latex("steps") for each in results))
    assert "Output written" in log
    assert "too wide) in paragraph" not in log
    assert r"\sum_{l=1}^{m}" in results[2]._repr_latex_()
    assert r"\delta_{l} \leq" in results[2]._repr_latex_()


def test_the_diagram_follows_a_boundary_with_a_logarithm():
    found = phases(vt.rate("analytic-regression", values={"m": 100}))
    n, rho = np.meshgrid(found.x.points, found.y.points)
    sampled = found.leader == next(
        i for i, x in enumerate(found.values) if "rho" not in str(x) and x != 1
    )
    share = rho * n / np.log(100 * n)
    assert sampled[share > 3].all()
    assert not sampled[share < 1 / 3].any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("heavy-tailed-mean --set k=1", "'k > 1' must hold"),
        ("heavy-tailed-mean --assume k>3/2", '"k > 2" and "k < 2"'),
        ("--op h --trace h --prior 1/h", "name the resolution"),
        ("--op h --trace h --prior 1/h^2 --over h", "h has no range"),
        ("heavy-tailed-mean --plot p.png", "meets k > 1"),
        ("gaussian-mean --over h", "no h to take the supremum over"),
        ("density --floor h", "must not depend on h"),
        ("nonparametric-regression --scale p^(2*s/d)", '"alpha > s" and "alpha < s"'),
        ("--op exp(-p^2) --trace p*exp(-p^2) --prior exp(p^2)", "rounding p"),
        ("--op exp(-p^2) --trace p*exp(-p^2) --prior exp(p^2) --unlike", "rounding p"),
        ("--op 1 --trace p --prior p --unlike", "the rate is infinite"),
        ("density --assume p<=k", "one parameter, and no p"),
        ("heavy-tailed-mean --set p=d", "Its resolution is x"),
        ("pointwise-regression --scale p^2", "Its resolution is h"),
        ("gaussian-mean --any-delta", "approximate"),
        ("gaussian-mean --score-shape gaussian", "only through"),
        ("gaussian-mean --bits -1", "bits"),
        ("gaussian-mean --unlike --groups 2", "Keep one"),
        ("gaussian-mean --unlike --mse 0.1", "no one sample size"),
        ("gaussian-mean --unlike --set n=5", "Choose from d, m, n_l"),
        ("missing-features --unlike --per-group s", "cannot differ"),
        ("gaussian-mean --unlike --plot p.png", "no phase diagram"),
    ],
)
def test_refusals(refusal, words, message):
    assert message in refusal("rate", *words.split())
