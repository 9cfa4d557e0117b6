"""Logarithms and exponentials of a resolution, against a search over sizes up to exp(1e10)."""

import math
import random

import numpy as np
import pytest

import vantrees as vt
from tests.symbolic.in_logs import check_regimes, least, logged, magnitude, read, same

pytestmark = pytest.mark.usefixtures("unforked")

SLACK = math.log(2000)  # a spare log^(1/2) would be a factor of 1e5 at the largest sizes
FACTORS = ["1", "1", "log(e + p)", "log(e + p)^2", "1/log(e + p)", "log(e + log(e + p))"]


def random_formula(draw, depth, growth):
    if depth == 0 or draw.random() < 0.15:
        sizes = [f"{s}^({draw.choice(['1', '-1', '1/2'])})" for s in draw.sample("mnr", 2)]
        power = draw.choice(["0", "1", "-1", "2", "-1/2", "a", "-a", "-1-a"])
        fast = f"exp(({draw.choice(['-2', '1', 'a', '-1/2'])}) {growth})" if growth else "1"
        return " * ".join([*sizes, f"p^({power})", draw.choice(FACTORS), draw.choice([fast, "1"])])
    shapes = ["({} + {})"] * 3 + ["min({}, {})", "1/({} + {})", "sqrt({} + {})"]
    return draw.choice(shapes).format(*(random_formula(draw, depth - 1, growth) for _ in "lr"))


def check(text, result, logs, top):
    """The value is the minimum, the minimiser attains it, and so does each regime that holds."""

    def at(log_p):
        return logged(read(text), logs | {"p": log_p})

    with np.errstate(over="ignore", divide="ignore"):
        value, place = logged(result.value, logs), logged(result.at["p"], logs)
        assert abs(value - least(at, top)) < SLACK, (text, logs)
        assert -SLACK < place < top + SLACK
        assert abs(at(place) - value) < SLACK, (text, logs)
        check_regimes(result, logs, SLACK)


def check_seed(seed):
    """Whether its formula is within reach."""
    draw = random.Random(seed)
    growth = draw.choice([None, None, "p", "p^(1/2)", "p^2"])
    text = f"{random_formula(draw, draw.choice([1, 2]), growth)} + p^a/m + n/p"
    capped = draw.random() < 0.4
    try:
        result = vt.balance(text, assume=["p <= k"] * capped)
    except vt.InputError as error:
        assert "out of reach" in str(error) or "Assume one of" in str(error), text  # noqa: PT017
        return False
    for _ in range(8):
        most = magnitude(draw)
        logs = {name: draw.uniform(-most, most) for name in "mnr"}
        logs |= {"a": math.log(draw.uniform(0.7, 1.5)), "k": magnitude(draw, 9 if growth else 1e10)}
        check(text, result, logs, logs["k"] if capped else 1e12)
    return True


@pytest.mark.parametrize("seed", [*range(8), *range(9, 12), *range(15, 20), *range(22, 30)])
def test_random_formulas_follow_brute_force(seed):
    assert check_seed(seed)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("p^(-2 alpha) + p log(p)/n", "(log(n)/n)^(2 alpha/(2 alpha + 1))"),
        ("p^(-2 alpha) + p log(p) log(n)/n", "(log(n)^2/n)^(2 alpha/(2 alpha + 1))"),
        ("p^(-2 alpha) + p log(1 + p^a)/n", "(log(n)/n)^(2 alpha/(2 alpha + 1))"),
        ("1/p + p log(e + log(p))/n", "sqrt(log(log(n))/n)"),
        ("1/p + p log(e + d/p)/n", "sqrt(log(d^2/n)/n)"),
        ("exp(-2 a p) + p/n", "log(n)/n"),
        ("exp(-p^2/2) + p^2/n", "log(n)/n"),
        ("p^3 exp(-p^beta) + p/n", "log(n)^(1/beta)/n"),
        ("p^(-2 alpha) + exp(2 p^beta)/n", "log(n)^(-2 alpha/beta)"),
        ("exp(-a p) + p exp(b p)/n", "(log(n)/n)^(a/(a + b))"),
        ("4^(-alpha p) + 2^(p d)/n", "n^(-2 alpha/(2 alpha + d))"),
    ],
)
def test_known_minima(text, terms):
    result, draw = vt.balance(text), random.Random(0)
    for size in np.geomspace(30, 1e10, 12):
        logs = {name: math.log(draw.uniform(1, 2)) for name in ("alpha", "beta", "a", "b", "d")}
        logs["n"] = size
        logs |= {"d": size} if "d/p" in text else {}
        assert abs(logged(result.terms, logs) - logged(read(terms), logs)) < 1e-3
        check(text.replace("log(p)", "log(e + p)"), result, logs, 1e12)


def test_the_logarithm_of_nearly_one_is_small():
    assert same(vt.balance("log(1 + 1/p) + p/n").value, "max(1/n, 1/sqrt(n))")


def test_a_bandwidth_has_the_logarithm_of_its_reciprocal():
    result = vt.balance("h^(2 alpha) + log(1/h)/(n h)", "h", assume="0 < h <= 1")
    assert same(result.value, "max(1/n, (log(e + n)/n)^(2 alpha/(2 alpha + 1)))")
    assert sorted(str(each.when) for each in result.regimes) == ["n <= 1", "n >= 1"]
    fast = vt.balance("exp(-1/h^2) + 1/(n h)", "h", assume="0 < h <= 1")
    assert same(fast.value, "sqrt(log(e + n))/n")


def test_a_bandwidth_without_a_range_gets_a_hint():
    assert '"0 < h <= 1"' in vt.balance("h^2 + 1/(n h)", "h").notes[0]


def test_two_resolutions_with_logarithms():
    text = "p^(-a) + h^(-b) + p h log(p) log(h)/n"
    assert same(vt.balance(text, ["p", "h"]).terms, "(log(n)^2/n)^(a b/(a b + a + b))")
    assert same(vt.balance("exp(-p) + 1/h + p h/n", ["p", "h"]).terms, "sqrt(log(n)/n)")


def test_logarithms_alone_can_meet_and_never_fall_below_one():
    assert same(vt.balance("n/log(p) + log(p)").value, "max(1, sqrt(n))")
    assert vt.balance("n log(e + 1/p)").value == read("n")
    assert vt.balance("n/log(p)").value == 0


def test_an_end_goes_into_an_exponential_with_its_constant():
    result = vt.balance("exp(-p) + p/n", assume="p <= 2 k", values={"k": 10, "n": 1e30})
    assert float(result.value) == pytest.approx(math.exp(-20))


def test_a_small_number_has_no_negative_logarithm():
    result = vt.balance("p^(-2 alpha) + p log(p)/n", values={"n": 0.5})
    assert result.terms.subs("alpha", 1).is_positive


def test_the_report_says_how_it_reads_a_logarithm(run):
    report = " ".join(run("balance", "1/p + p log(p)/n", "--steps").stdout.split())
    assert "max(1/n, sqrt(log(n + e)/n))" in report
    assert "each logarithm is large, that is sqrt(log(n)/n)" in report
    assert "A logarithm in the formula counts as at least 1." in report


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["exp(-p) + exp(p^2)/n"], "only one exponential"),
        (["exp(p log(p)) + n/p"], "is not a power of p"),
        (["exp(sqrt(log(p))) + n/p"], "is not a power of p"),
        (["p^p + n/p"], "is not a power of p"),
        (["exp(p h) + n/(p h)", "--over", "p", "--over", "h"], "is not a power of p"),
        (["log(p - 1) + n/p"], "is not a power of p"),
        (["p + n/p", "--assume", "p log(p) <= n"], "a range only powers"),
        (["1/p + p log(e + n p) log(p)/m"], "unlike logarithms"),
        (["log(p) log(e + n/p) + p/m"], "unlike ones"),
        (["log(e + n log(e + p))", "--assume", "p > 0"], "unlike ones"),
        (["exp(-p/c) + p/n", "--assume", "c >= n"], "c is a size"),
        (["exp(-p)", "--assume", "p (k + 1) <= n"], "must be exact"),
        (["log(n + exp(p)) + n/p"], "logarithm of an exponential"),
        (["1/p + p log(n/p)/m"], 'Assume "n/p >= 1", or write log(e + n/p)'),
        (["h + log(h)^2/(n h)", "--over", "h", "--assume", "0 < h <= 1"], "may be negative"),
        (["exp(-n h) + h", "--over", "h"], "n is a size"),
        (["exp(-T p) + p/T"], "T is a size"),
        (["exp(-p) + p/n", "--assume", "p > 0"], 'Assume "p >= 1"'),
        (["exp(-1/p) + n/p"], "of order 1 unless"),
        (["exp(-p) + p/n", "--assume", "p + m <= k"], "must be exact"),
        (["exp((a - b) p) + n/p"], '"a > b" and "a < b"'),
        (["r^p + n/p"], "may not be positive"),
    ],
)
def test_refusals(refusal, words, message):
    assert message in refusal("balance", *words)
