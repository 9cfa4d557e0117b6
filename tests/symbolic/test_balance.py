"""Balancing, against closed forms and against a search over a grid."""

import math
import random

import numpy as np
import pytest
import sympy

import vantrees as vt
from tests.symbolic.in_logs import TEN, check_regimes, logged, read, same

pytestmark = pytest.mark.usefixtures("unforked")


def random_formula(draw, over, depth):
    if depth == 0 or draw.random() < 0.15:
        sizes = [
            f"{s}^({draw.choice(['1', '-1', '1/2', '2'])})"
            for s in draw.sample("mnr", draw.randint(0, 2))
        ]
        powers = [
            f"{p}^({draw.choice(['0', '1', '-1', '2', '-1/2', 'a', '-a', '-1-a', '1.37'])})"
            for p in over
        ]
        return " * ".join([str(draw.choice([1, 2])), *sizes, *powers])
    left, right = (random_formula(draw, over, depth - 1) for _ in range(2))
    shape = draw.choice(
        ["({} + {})"] * 3 + ["min({}, {})", "max({}, {})", "1/({} + {})", "sqrt({} + {})"]
    )
    return shape.format(left, right)


@pytest.mark.parametrize("seed", [*range(16), 45, 60])
def test_random_formulas_follow_brute_force_over_thirty_orders_of_magnitude(seed):
    draw = random.Random(seed)
    over = ["p", "h"] if seed % 3 == 0 else ["p"]
    text = random_formula(draw, over, 2 + (seed % 3 == 1)) + " + p^a/m" + " + h" * (len(over) - 1)
    capped = seed % 2 == 0 or len(over) == 2
    # With two resolutions, the signs of the exponents that arise depend on a.
    values = {"a": 1.5} if over[1:] else {}
    result = vt.balance(text, over, assume=[f"{p} <= k" for p in over if capped], values=values)
    for _ in range(12):
        logs = {name: draw.uniform(-15, 15) * TEN for name in "mnr"}
        logs |= {
            "k": draw.uniform(0, 30) * TEN,
            "a": math.log(values.get("a", draw.uniform(0.5, 2))),
        }
        axis = np.linspace(0, logs["k"] if capped else 400, 300 if over[1:] else 4000)
        grid = dict(zip(over, np.meshgrid(*[axis] * len(over), sparse=True), strict=True))
        least = np.min(logged(read(text), logs | grid))
        value = logged(result.value, logs)
        assert abs(value - least) < math.log(40), text
        best = {}
        for p in reversed(over):
            best[p] = logged(result.at[p], logs | best)
            assert -1e-9 <= best[p] <= (logs["k"] + 1e-9 if capped else math.inf)
        assert abs(logged(read(text), logs | best) - value) < math.log(40), text
        for regime in check_regimes(result, logs):
            own = best | {p: logged(place, logs) for p, place in regime.at.items()}
            assert own == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "min(m p + n/p, p + r/p)",
        "min(m p + n/p, r)",
        *(
            f"min({random_formula(random.Random(s), ['p'], 2)} + p^a/m, r p + n/p)"
            for s in range(6)
        ),
    ],
)
def test_the_usual_sum_holds_wherever_the_best_resolution_is_inside_its_range(text):
    result, draw, seen = vt.balance(text, assume="p <= k"), random.Random(0), 0
    for _ in range(200):
        logs = {name: draw.uniform(-15, 15) * TEN for name in "mnr"} | {"k": 20 * TEN, "a": 0.3}
        values = logged(read(text), logs | {"p": np.linspace(0, logs["k"], 2000)})
        flat = text.endswith(", r)") and values.min() == logs["r"]
        if flat or min(values[0], values[-1]) > values.min() + math.log(40):
            assert abs(logged(result.terms, logs) - values.min()) < math.log(40)
            seen += 1
    assert seen


def test_the_usual_balance():
    result = vt.balance("p^(2α) + ρ m n²/p")  # noqa: RUF001
    assert same(result.terms, "(rho m n^2)^(2 alpha/(2 alpha + 1))")
    assert same(result.value, "max(1, (rho m n^2)^(2 alpha/(2 alpha + 1)))")
    assert same(result.at["p"], "max(1, (rho m n^2)^(1/(2 alpha + 1)))")
    assert {(str(regime.when), str(regime.value)) for regime in result.regimes} == {
        ("m*n**2*rho <= 1", "1"),
        ("m*n**2*rho >= 1", "(m*n**2*rho)**(2*alpha/(2*alpha + 1))"),
    }


@pytest.mark.parametrize(
    ("formula", "options", "value", "terms"),
    [
        ("p^3.37 + n/p", {"assume": "p > 0"}, "n^(337/437)", None),
        ("p^(-2 a) + p/n", {"assume": "n >= 1"}, "n^(-2 a/(2 a + 1))", None),
        ("p + n/p", {"assume": "n <= 1"}, "1", None),
        ("p + n/p + r", {}, "max(1, sqrt(n), r)", "sqrt(n) + r"),
        ("p + n/p", {"assume": "m <= p <= k"}, "max(m, sqrt(n), n/k)", "sqrt(n)"),
        ("p + n/p", {"assume": "p <= 100"}, "max(1, sqrt(n), n/100)", "sqrt(n)"),
        ("p + n/p", {"assume": "p <= min(k, m)"}, "max(1, sqrt(n), n/k, n/m)", "sqrt(n)"),
        ("p + n/p", {"values": {"p": "k"}}, "max(k, n/k)", "k + n/k"),
        ("p^a + n/p", {"values": {"a": 2, "n": 1000}}, "100", None),
        ("p^a + n/p", {"values": {"a": "b/2", "n": "m^2"}}, "max(1, m^(2 b/(b + 2)))", ...),
        ("p^2 + n log(n)/p^2", {"assume": "p > 0"}, "sqrt(n log(n))", None),
        ("p^(2 + b) + n/p", {"values": {"b": -1}}, "max(1, sqrt(n))", "sqrt(n)"),
        ("p + 2^d/p", {}, "2^(d/2)", None),
        ("p^(sqrt(2) - 1) + n/p", {"assume": "n >= 1"}, "n^(1 - 1/sqrt(2))", None),
        ("p^min(a, 1) + n/p", {"assume": "n >= 1"}, "n^(min(a, 1)/(min(a, 1) + 1))", None),
        ("p^(a - 1/2) + n/p", {"assume": "a > 1/2, n >= 1"}, "n^((2 a - 1)/(2 a + 1))", None),
        ("p^(a - 4) + p/n", {"assume": "a < 7/2, n >= 1"}, "n^((a - 4)/(5 - a))", None),
        ("p^(a^2 - 1/4) + n", {"assume": "a > b, b > 1/2"}, "max(1, n)", "1 + n"),
        (
            "h^(2 a) + 1/(n h)",
            {"over": "h", "assume": "0 < h <= 1"},
            "max(1/n, n^(-2 a/(2 a + 1)))",
            ...,
        ),
        (
            "p^a + h^b + n/(p h)",
            {"over": ["p", "h"]},
            "max(1, n^(a b/(a b + a + b)))",
            "n^(a b/(a b + a + b))",
        ),
        ("p + n/h", {"over": ["p", "h"], "assume": "h <= p"}, "max(1, sqrt(n))", "sqrt(n)"),
    ],
)
def test_closed_forms(formula, options, value, terms):
    result = vt.balance(formula, **options)
    assert same(result.value, value)
    assert terms is ... or same(result.terms, terms or value)


def test_a_minimum_that_is_only_approached():
    assert (vt.balance("n/p").value, vt.balance("n/p").at) == (0, {"p": sympy.oo})
    result = vt.balance("p + r", assume="p > 0")
    assert (result.value, result.at) == (read("r"), {"p": 0})


def test_sympy_expressions_are_taken_too():
    p, n = sympy.symbols("p n", positive=True)
    assert vt.balance(p + sympy.Min(n, 1) / p, p, assume="p > 0, n <= 1").value == read("sqrt(n)")


def test_what_was_assumed_or_dropped_is_said():
    result = vt.balance("1000 p + log(n)/p", assume="p <= k")
    said = " ".join(map(str, result.assumptions))
    assert all(part in said for part in ("p <= k", "p >= 1", "k >= 1", "log(n) > 0"))
    assert "such as 1000" in str(result.notes[0])


def test_json_reads_back_whatever_the_names(run_json):
    found = run_json("balance", "p^beta + min(N lambda/p, S/p^2)", "--over", "p")
    logs = {"beta": 0.0, "N": 5.0, "lambda": 1.0, "S": 30.0}
    assert logged(sympy.sympify(found["value"]), logs) == pytest.approx(3)
    assert logged(sympy.sympify(found["terms"]), logs) == pytest.approx(3)
    assert logged(sympy.sympify(found["at"]["p"]), logs) == pytest.approx(3)
    assert sum(bool(logged(sympy.sympify(each["when"]), logs)) for each in found["regimes"]) == 1


def test_the_report_echoes_the_formula_and_shows_its_steps(run):
    report = run("balance", "p² + n/p", "--assume", "p <= k", "--steps").stdout
    assert report.startswith("The minimum of n/p + p^2 is of order\n    max(1, n^(2/3), n/k)\n")
    assert "The rising p^2 meets the falling n/p at p = n^(1/3), where both are n^(2/3)." in report
    assert "The falling n/p is least at the upper end p = k: n/k." in report


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["erf(p) + n/p"], "'erf(p)' is not a power of p"),
        (["p - n/p"], "is not a power of p"),
        (["--", "-n + p"], "is not a power of p"),
        (["p + n/p", "--assume", "exp(p) <= n"], "is not a power of p"),
        (["p^(2 a - 1) + n/p"], '"a > 1/2" and "a < 1/2"'),
        (["p^(a - b) + n/p", "--assume", "a >= b"], '"a > b" and "a < b"'),
        (["(p + n)^(a - 1)"], '"a > 1" and "a < 1"'),
        (["p^log(n) + n/p"], "may not be positive"),
        (["9^9^9^9 p"], "too large"),
        (["p^a + n/p", "--set", "a = 1e999"], "too large"),
        (["p^a + n/p", "--set", "a = 1e-900"], "over 100 digits"),
        (["p^(a^a^a) + n/p", "--set", "a = 99"], "too large"),
        (["(" * 10_000 + "p" + ")" * 10_000], "at most"),
        (['__import__("os")'], "at character 1"),
        (["p + mn/p"], "looks like a product"),
        (["h + n/h"], "no p to minimise over"),
        (["p + n/p", "--over", "p", "--over", "p"], "name each once"),
        (["p^alpha + n/p", "--set", "alhpa = 2"], "Did you mean 'alpha'?"),
        (["p^alpha + n/p", "--assume", "beta > 1"], "has no bearing"),
        (["p^a + n/p", "--assume", "a > 2, a < 1"], "contradict"),
        (["p^a + n/p", "--assume", "a > 2", "--set", "a = 1"], "fails at the values given"),
        (["p + n/p", "--assume", "n >= 10, n <= 2"], "contradict"),
        (["p + n/p", "--assume", "3 <= p <= 2"], "range empty"),
        (["p + n/p", "--assume", "p <= k", "--set", "k = 0.5"], "fails at the values given"),
        (["p + n/p", "--assume", "p <= 1"], 'Assume "p > 0"'),
        (["p + n/p", "--assume", "p <= max(k, n)"], "one of several"),
        (["p + n/p", "--assume", "n < 0"], "every symbol is positive"),
        (["p + n/p", "--set", "n = 0"], "every symbol is positive"),
        (["p + n/p", "--set", "n = 2, n = 3"], "set to both"),
        (["p + m n/p", "--set", "n = m, m = n^2"], "in terms of itself"),
        (["p + m n/p", "--set", "m n = 4"], "one symbol alone"),
        (["p + n/p", "--set", "n = p"], "depends on the resolution"),
        (["p + log(n)/p", "--set", "n = 0.5"], "fails at the values given"),
        (["p + 1/(p log(n))", "--set", "n = 1"], "no real value"),
        ([" + ".join(f"min(x{i} p, y{i}/p)" for i in range(30))], "over 256 cases"),
        (["p^1/2 + n/p"], "write n^(2/3)"),
        (["p^d/2 + n/p"], "write n^(2/3)"),
        (["p + rho/p", "--set", "rho = n^-1/d"], "write n^(2/3)"),
        (["L(p) + n/p"], "write L*(p)"),
        (["p + n/p", "--set", "n = g(m)"], "write g*(m)"),
        (["Cp^2 + n/p"], "write C p"),
        (["p + n/p", "--json", "--latex"], "keep one"),
    ],
)
def test_refusals(refusal, words, message):
    assert message in refusal("balance", *words)
