"""Rates, against the paper's displays and a search over the resolution."""

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest
import sympy

import vantrees as vt
from tests.symbolic.in_logs import TEN, check_regimes, logged, read, same
from vantrees.symbolic.rates.catalogue import CATALOGUE, TABLE

pytestmark = pytest.mark.usefixtures("unforked")

TABLE_1 = [
    "d/(m n) + d^2/(rho m n^2)",
    "d/(m n) + d^2/(rho m n^2)",
    "1/(q n) + 1/(q rho n^2)",
    "d/(q n) + d^2/(q rho n^2)",
    "(m n)^(-2 alpha/(2 alpha + 1)) + (rho m n^2)^(-alpha/(alpha + 1))",
    "1/(m n) + (m k n)^(-2 alpha/(2 alpha + 1)) + (rho m k n^2)^(-alpha/(alpha + 1))"
    " + 1/(rho m n^2)",
    "1/(m n) + k^(-2 alpha) + (rho m n^2)^(-2 alpha/(2 alpha + 1))",
]
EQUATION_23 = (
    "R^(2 d/(2 alpha + d)) (sigma^2/(m n))^(2 alpha/(2 alpha + d))"
    " + R^(2 d/(alpha + d)) (sigma^2/(rho m n^2))^(alpha/(alpha + d))"
)
# Each display is 1 / (first + sum over clients of second), at its best p, plus the third.
MEAN = ("1/d", "(1/sigma^2) / max(d/n_l, d^2/(rho_l n_l^2))", "0")
DISPLAYS = {
    (8, "gaussian-mean"): MEAN,
    (14, "linear-regression"): MEAN,
    (22, "nonparametric-regression"): (
        "p^(2 alpha/d)/R^2",
        "(1/sigma^2) / max(p/n_l, p^2/(rho_l n_l^2))",
        "0",
    ),
    (26, "functional-mean-independent"): (
        "p^(2 alpha)",
        "min(k_l n_l/p, rho_l k_l n_l^2/p^2, p^(2 alpha) n_l, p^(2 alpha - 1) rho_l n_l^2)",
        "0",
    ),
    (29, "functional-mean-common"): ("p^(2 alpha)", "min(n_l, rho_l n_l^2/p)", "k^(-2 alpha)"),
}
OF_THE_PAPER = sorted({name for _, name, _ in TABLE} | {"missing-features"})


@cache
def rate_of(name, groups):
    """With the sample size for an error of eta, so that several tests share one derivation."""
    return vt.rate(name, groups=groups, mse="eta" if groups == 1 else None)


def point(draw, groups=("",)):
    logs = {name: draw.uniform(0, 4 * TEN) for name in ("k", "q", "r")}
    logs |= {name: draw.uniform(-3, 3) * TEN for name in ("sigma", "R")}
    logs |= {"alpha": math.log(draw.uniform(0.6, 3)), "d": math.log(draw.randint(1, 5))}
    logs["s"] = draw.uniform(0, logs["d"])
    for group in groups:
        logs |= {name + group: draw.uniform(0, 8 * TEN) for name in ("m", "n", "k")}
        logs["rho" + group] = draw.uniform(-22, 0) * TEN
    return logs


def test_table_1(run_json):
    rows = run_json("rate", "--table")["rows"]
    for row, printed in zip(rows, TABLE_1, strict=True):
        assert same(sympy.sympify(row["terms"]), printed)


@pytest.mark.parametrize(
    ("name", "part", "printed"),
    [
        ("missing-features", "value", "min(d, sigma^2 max(d/(q n), d s/(q rho n^2)))"),
        ("target-prediction", "value", "min(1, sigma^2 max(r/(q n), r^2/(q rho n^2)))"),
        ("nonparametric-regression", "terms", EQUATION_23),
        ("functional-mean-independent", "terms", TABLE_1[5]),
        ("functional-mean-common", "terms", TABLE_1[6]),
    ],
    ids=["11", "20", "23", "27", "30"],
)
def test_equations_for_equal_clients(name, part, printed):
    assert same(getattr(rate_of(name, 1), part), printed)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize(("equation", "name"), DISPLAYS)
def test_equations_with_a_sum_over_clients(equation, name, groups):
    result, draw = rate_of(name, groups), random.Random(equation)
    suffixes = ["_1", "_2"] if groups == 2 else [""]
    prior, client, floor = DISPLAYS[equation, name]
    total = " + ".join(f"m_l ({client})".replace("_l", suffix) for suffix in suffixes)
    display = read(f"{floor} + 1/({prior} + {total})")
    for _ in range(60):
        logs = point(draw, suffixes)
        grid = {"p": np.linspace(0, logs["k"] if equation == 29 else 150, 3000)}
        best = np.max(logged(display, logs | grid))
        assert abs(logged(result.value, logs) - best) < math.log(4)
        assert np.max(logged(result.formula, logs | grid)) == pytest.approx(best)
        for regime in check_regimes(result, logs):
            if regime.at:
                there = logged(display, logs | {"p": logged(regime.at["p"], logs)})
                assert abs(there - best) < math.log(4)


@pytest.mark.parametrize("assume", [(), "p > 0"])
def test_the_value_holds_where_the_familiar_sum_does_not(assume):
    ones = {"alpha": 1, "d": 1, "sigma": 1, "R": 1}
    result = vt.rate("nonparametric-regression", values=ones, assume=assume)
    scarce = {"m": 1, "n": 1, "rho": 1e-12}
    assert result.terms.subs(scarce) > 1e5  # guessing 0 loses at most 1
    assert result.value.subs(scarce) == 1


def test_changing_an_envelope_changes_the_rate(monkeypatch):
    entry = CATALOGUE["functional-mean-common"]
    monkeypatch.setitem(CATALOGUE, "functional-mean-common", entry._replace(op="1"))
    changed = "1/(m n) + k^(-2 alpha) + (rho m n^2)^(-alpha/(alpha + 1))"
    assert same(vt.rate("functional-mean-common").terms, changed)
    monkeypatch.undo()
    assert same(vt.rate("functional-mean-common", op=1).terms, changed)


SOBOLEV = {"op": 1, "trace": "p", "prior": "p^(2 alpha + 2)"}
MEAN_OF = {"name": "gaussian-mean", "values": {"sigma": 1}}


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        (SOBOLEV, TABLE_1[4]),
        (SOBOLEV | {"values": {"alpha": 2}}, "(m n)^(-4/5) + (rho m n^2)^(-2/3)"),
        (SOBOLEV | {"values": {"alpha": 1, "m": 64}}, "n^(-2/3)/16 + 1/(8 n sqrt(rho))"),
        (SOBOLEV | {"values": {"rho": "1/n"}, "assume": "alpha = 1"}, "(m n)^(-1/2)"),
        (SOBOLEV | {"privacy": "none"}, "(m n)^(-2 alpha/(2 alpha + 1))"),
        (
            {"op": "p^(-2 b)", "trace": "p^(1 - 2 b)", "prior": "p^(2 a + 2)"},
            "(m n)^(-2 a/(2 a + 2 b + 1)) + (rho m n^2)^(-a/(a + b + 1))",
        ),
        ({"op": 1, "trace": "d", "prior": "d"}, TABLE_1[0]),
        ({"op": 1, "trace": "p", "prior": 0, "assume": "p = d"}, TABLE_1[0]),
        (MEAN_OF | {"central_dp": True}, "d/n + d^2/(rho n^2)"),
        (MEAN_OF | {"local_dp": True}, "d/m + d^2/(rho m)"),
        (MEAN_OF | {"local_dp": True, "assume": "rho <= 1"}, "d^2/(rho m)"),
        (MEAN_OF | {"privacy": "pure"}, "d/(m n) + d^2/(epsilon^2 m n^2)"),
        (
            {"name": "gaussian-mean", "groups": 2, "per_group": "sigma", "privacy": "none"},
            "min(d sigma_1^2/(m_1 n_1), d sigma_2^2/(m_2 n_2))",
        ),
    ],
)
def test_variants(options, terms):
    assert same(vt.rate(**options).terms, terms)


def test_theorem_b5():
    passed = "max(epsilon^2 n^2, delta d n^(3/2) log(1/delta))"
    result = vt.rate(**MEAN_OF, privacy="approximate", any_delta=True)
    assert same(result.value, f"d^2/max(d, m min({passed}, n d))", points=300)
    assert "sub-Gaussian" in str(result)


def test_missing_features_pay_for_delta_by_their_rank():
    values = {"sigma": 1, "d": "s t"}
    result = vt.rate("missing-features", values=values, privacy="approximate", any_delta=True)
    passed = "max(epsilon^2 n^2, delta s n^(3/2) log(1/delta))"
    assert "By Corollary B.4" in result.latex("steps")
    assert same(result.value, f"s t/max(1, q min({passed}/s, n))", points=300)
    assert "By Theorem 3.4" in rate_of("missing-features", 1).latex("steps")


def test_numbers_are_collected_in_a_boundary():
    result = vt.rate("functional-mean-independent", values={"alpha": 1, "k": 100, "m": 10})
    assert all(f"n {sign} 1000" in str(result) for sign in ("<=", ">="))


def test_a_number_is_reported_without_the_sum_of_other_regimes():
    values = {"d": 10, "sigma": 1, "m": 1, "n": 1, "rho": 1e-9}
    assert "usual regimes" not in str(vt.rate("gaussian-mean", values=values))


def test_the_regimes_of_a_mean():
    regimes = {regime.limit: regime for regime in vt.rate(**MEAN_OF).regimes}
    d, m, n, rho = sympy.symbols("d m n rho")
    assert regimes["sample size"][:2] == (d / (m * n), rho >= d / n)
    assert regimes["sample size"].beyond == (n < d)
    assert regimes["privacy"].when == (rho <= d / n) & (rho >= d / (m * n**2))
    assert regimes["prior"][:2] == (d, rho <= d / (m * n**2))


@pytest.mark.parametrize(("n", "is_beyond"), [(10, True), (1000, False)])
def test_a_boundary_beyond_rho_1_is_flagged(n, is_beyond):
    report = str(vt.rate("gaussian-mean", values={"sigma": 1, "d": 100, "m": 50, "n": n}))
    assert ("It starts beyond rho = 1." in " ".join(report.split())) == is_beyond
    assert "only for bounded rho" in report


def test_a_local_budget_of_log_d_costs_no_more_than_sampling(run_json):
    words = "gaussian-mean", "--privacy", "pure", "--local-dp", "--set", "epsilon=log(d), sigma=1"
    assert same(sympy.sympify(run_json("rate", *words)["value"]), "d/m")


@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize("privacy", ["zcdp", "pure", "approximate"])
@pytest.mark.parametrize("budget", ["= log(d)/2", "= d", "= n", "= d/m", "= 9", ">= log(d)"])
def test_a_budget_that_may_be_large_gives_the_order_of_the_theorem(budget, privacy, local):
    name = "rho" if privacy == "zcdp" else "epsilon"
    result = vt.rate(**MEAN_OF, privacy=privacy, local_dp=local, assume=f"{name} {budget}")
    value = sympy.lambdify(sympy.symbols(["d", "m", "n", "delta", name]), result.value, "mpmath")
    for d, m, n in itertools.product([8, 300], [1, 50, 1e6], [1] if local else [1, 7, 200]):
        level = float(read(budget.lstrip(">=")).subs({"d": d, "m": m, "n": n}))
        kappa = math.expm1(2 * level) if privacy == "zcdp" else 4 * math.sinh(level / 2) ** 2
        theorem = d**2 / (d + m * n * min(kappa * n, d))
        assert 1 / 4 < value(d, m, n, 1e-30, level) / theorem < 7  # e^2 - 1 is 6.4


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("rho >= log(d)", "1/rho <= 1/log(d)"),
        ("rho >= 1/n", "rho n >= 1"),
        ("rho >= 5", "5/rho <= 1"),
    ],
)
def test_the_spelling_of_a_least_budget_does_not_change_the_rate(plain, other):
    first, second = (vt.rate("gaussian-mean", assume=each).value for each in (plain, other))
    assert first == second
    assert first.has(sympy.exp) == (plain != "rho >= 1/n")


def test_the_budget_that_a_target_takes_grows_like_a_logarithm():
    values = {"d": 10**6, "sigma": 1, "m": 10**6}
    result = vt.rate("gaussian-mean", local_dp=True, values=values, mse=2, vary="rho")
    (need,) = result.sample_size.needs
    assert need.size == pytest.approx(math.log1p(10**6 / 2))


@pytest.mark.parametrize("level", [2000, 10**23 + 1])
@pytest.mark.parametrize(
    ("privacy", "name", "kappa"),
    [("zcdp", "rho", lambda x: sympy.exp(2 * x)), ("pure", "epsilon", lambda x: sympy.exp(x) / 4)],
)
def test_a_huge_budget_keeps_its_kappa(privacy, name, kappa, level):
    result = vt.rate("gaussian-mean", privacy=privacy, values={"sigma": 1, name: level})
    (private,) = (regime.value for regime in result.regimes if regime.limit == "privacy")
    factor, rest = private.as_coeff_Mul()
    assert rest == read("d^2/(m n^2)")
    assert float(factor * kappa(level).evalf()) == pytest.approx(1)


@pytest.mark.parametrize("privacy", ["zcdp", "pure", "approximate"])
@pytest.mark.parametrize("least", ["1", "log(m)"])
def test_a_large_budget_can_vary(privacy, least):
    name = "rho" if privacy == "zcdp" else "epsilon"
    options = {"privacy": privacy, "assume": f"{name} >= {least}", "mse": "eta", "vary": name}
    result = vt.rate(**MEAN_OF, **options, local_dp=True)
    at = {"d": 1e6, "m": 1e6, "eta": 2.0, "delta": 1e-30}
    (size,) = (need.size.subs(at) for need in result.sample_size.needs if need.when.subs(at))
    assert float(result.value.subs(at | {name: size})) == pytest.approx(2)


def test_an_assumption_must_be_text():
    with pytest.raises(vt.InputError, match="must be text"):
        vt.rate("gaussian-mean", assume=[["d > 1"]])


@pytest.mark.parametrize("value", [0, "0", "c"])
def test_a_symbol_in_an_exponent_may_be_zero(value):
    envelopes = SOBOLEV | {"op": "p^(-2 b)", "trace": "p^(1 - 2 b)"}
    result = vt.rate(**envelopes, values={"b": value}, assume=["c = 0"] * (value == "c"))
    assert same(result.terms, TABLE_1[4])


@pytest.mark.parametrize(
    "options",
    [
        {"name": "functional-mean-independent", "groups": 2, "privacy": "none"},
        {"name": "functional-mean-independent", "privacy": "approximate", "any_delta": True},
        {"name": "nonparametric-regression", "assume": "p <= k"},
        {"op": 1, "trace": "p + p^3/k", "prior": "p^(2 alpha + 2)"},
        {"op": 1, "trace": "p", "prior": "min(p^4/R, p^3/sigma)"},
        *({"name": name} for name in OF_THE_PAPER),
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_the_usual_sum_holds_in_every_regime_but_the_priors(options):
    result = vt.rate(**options) if len(options) > 1 else rate_of(options["name"], 1)
    draw, seen = random.Random(2), 0
    for _ in range(300):
        logs = point(draw, ("", "_1", "_2")) | {"delta": draw.uniform(-20, -1) * TEN}
        logs["epsilon"] = logs["rho"] / 2
        if all(regime.limit != "prior" for regime in check_regimes(result, logs)):
            top = logs["k"] if "common" in str(options) or "assume" in options else 150
            best = np.max(logged(result.formula, logs | {"p": np.linspace(0, top, 3000)}))
            assert abs(logged(result.terms, logs) - best) < math.log(6)
            seen += 1
    assert seen > 30


@pytest.mark.parametrize(
    ("name", "vary"), [*((name, "n") for name in OF_THE_PAPER), ("functional-mean-common", "rho")]
)
def test_the_sample_size_is_where_the_rate_meets_the_target(name, vary):
    result = rate_of(name, 1) if vary == "n" else vt.rate(name, mse="eta", vary=vary)
    draw, outcomes = random.Random(1), set()
    assert result.sample_size.vary.name == vary
    for _ in range(200):
        logs = point(draw) | {"eta": draw.uniform(-8, 2) * TEN}
        needs = result.sample_size.needs
        enough = any(logged(x.when, logs) and logs[vary] >= logged(x.size, logs) for x in needs)
        assert enough == (logged(result.value, logs) <= logs["eta"])
        outcomes.add(enough)
    assert outcomes == {True, False}


def test_a_sample_size_as_a_number(run, run_json):
    found = run_json(
        "rate", "gaussian-mean", "--local-dp", "--set", "d=10, sigma=1, rho=0.5", "--mse", 0.01
    )
    (need,) = found["sample_size"]["needs"]
    assert (found["sample_size"]["vary"], float(need["size"])) == ("m", pytest.approx(20_000))
    coarse = run("rate", "functional-mean-common", "--set", "k=3, alpha=1", "--mse", 0.01)
    assert "ruled out at every n" in coarse.stdout


def test_a_target_of_1_leaves_no_factor_of_1():
    size = vt.rate("gaussian-mean", privacy="none", mse=1).sample_size
    assert str(size.needs[0].size) == "d*sigma**2/m"


def test_a_rate_is_no_bound(run_json):
    result = vt.rate("gaussian-mean")
    assert isinstance(result, vt.Rate)
    assert not isinstance(result, vt.Bound)
    with pytest.raises(TypeError):
        float(result)
    figure = run_json("rate", "gaussian-mean", "--set", "d=2, m=3, n=100, rho=0.1, sigma=2")
    assert float(figure["value"]) == pytest.approx(8 / 300)
    assert "lower_bound" not in figure
    assert "unknown constants" in figure["notes"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "op is missing"),
        ("gausian-mean", "Did you mean 'gaussian-mean'?"),
        ("--op 1 --trace p", "prior is missing"),
        ("--op 1 --trace p+ --prior p^4", "trace: at character 3"),
        ("--op erf(p) --trace p --prior p^4", "not a power of p"),
        ("--op 1 --trace p --prior p", "the rate is infinite"),
        ("--op 1 --trace s --prior s", "the dimension is missing"),
        ("--op 1 --trace p --prior p^a", '"a > 2" and "a < 2"'),
        ("--op 1 --trace p --prior p^4 --floor 1/p", "must not depend on p"),
        ("functional-mean-common --set alpha=1/4", "'alpha > 1/2' must hold"),
        ("gaussian-mean --set m=0.5", "'m >= 1' must hold"),
        ("gaussian-mean --set alpha=2", "has no bearing"),
        ("gaussian-mean --privacy pure --set rho=1", "has no bearing"),
        ("gaussian-mean --groups 2 --set n=5", "has no bearing"),
        ("gaussian-mean --privacy approximate --set delta=0.5", "must hold"),
        ("gaussian-mean --local-dp --set n=5", "set to both"),
        ("gaussian-mean --central-dp --local-dp", "one client"),
        ("missing-features --central-dp", "one client"),
        ("gaussian-mean --groups 7", "at most 6"),
        ("gaussian-mean --per-group sigma", "two groups or more"),
        ("gaussian-mean --groups 2 --per-group d", "cannot differ between groups"),
        ("functional-mean-independent --groups 5", "over 256 cases"),
        ("gaussian-mean --vary m", "give that mse too"),
        ("gaussian-mean --mse 0", "must be positive"),
        ("gaussian-mean --mse 0.1 --vary k", "k cannot vary"),
        ("nonparametric-regression --mse 0.1 --vary alpha", "alpha cannot vary"),
        ("gaussian-mean --table", "leave out the rest"),
        ("gaussian-mean --x n", "add --plot"),
        ("gaussian-mean --plot phases.txt", "end its name"),
    ],
)
def test_refusals(refusal, words, message):
    assert message in refusal("rate", *words.split())
