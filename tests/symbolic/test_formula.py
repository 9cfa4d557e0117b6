# ruff: noqa: RUF001
"""Formulas are data: read as a mathematician would, or refused with the place."""

import gc
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Max, Min, Rational, exp, log, sqrt

from vantrees import InputError
from vantrees.symbolic import formula
from vantrees.symbolic.formula import operations

a, b, c, d, k, m, n, p, x, alpha, rho = sympy.symbols("a b c d k m n p x alpha rho", positive=True)


def named(name):
    return sympy.Symbol(name, positive=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p^(2α) + ρ m n²/p", p ** (2 * alpha) + rho * m * n**2 / p),
        ("p**(2*alpha) + rho*m*n**2/p", p ** (2 * alpha) + rho * m * n**2 / p),
        (r"$p^{2\alpha} + \frac{\rho m n^2}{p}$", p ** (2 * alpha) + rho * m * n**2 / p),
        (r"\left(a + b\right) \cdot c", (a + b) * c),
        (r"\min\left\{a, \dfrac{b}{c}\right\} \big(\ell\big)", Min(a, b / c) * named("ell")),
        (r"\sqrt[3]{n} + \sqrt[d]{m}^2 + \sqrt{a}", n ** Rational(1, 3) + m ** (2 / d) + sqrt(a)),
        ("x_{1a} log_sigma eps", named("x_1a") * named("log_sigma") * named("eps")),
        ("ρm n", rho * m * n),
        ("2(a + b)(a − b)", (a + b) * (a - b) * 2),
        ("m(n + 1)", m * (n + 1)),
        ("m_1(n + 1)", named("m_1") * (n + 1)),
        ("C(n + 1) + C", named("C") * (n + 2)),
        ("C (n + 1) n^2(m + 1)", named("C") * (n + 1) * n**2 * (m + 1)),
        ("a/b/c", a / (b * c)),
        ("a/b*c", a * c / b),
        ("a - b - c", a - b - c),
        ("-x^2", -(x**2)),
        ("2^-x", 2**-x),
        ("a^b^c", a ** (b**c)),
        ("n^2 m", n**2 * m),
        ("n²³", n**23),
        ("n⁻¹ᐟ² p²ᵅ⁺¹", p ** (2 * alpha + 1) / sqrt(n)),
        ("σ₁ + sigma_1 + \\sigma_{1}", 3 * named("sigma_1")),
        ("ϵ + ε + µ", 2 * named("epsilon") + named("mu")),
        ("p^3.37 + 1e-3 + .5", p ** Rational(337, 100) + Rational(501, 1000)),
        ("½x + √2", x / 2 + sqrt(2)),
        ("min(a, b, 1)", Min(a, b, 1, evaluate=False)),
        ("ρ n² ∧ n d", Min(rho * n**2, n * d, evaluate=False)),
        ("1 ∨ 2", Max(1, 2, evaluate=False)),
        ("|a - |b - c||", abs(a - abs(b - c))),
        ("2|a - b| |a - c|", 2 * abs(a - b) * abs(a - c)),
        ("x log n - log x!", x * log(n) - log(sympy.factorial(x))),
        ("log n / n + log² n", log(n) / n + log(n) ** 2),
        ("log(n)^2 + log n^2", log(n) ** 2 + log(n**2)),
        ("e^x π cosh(x)", exp(x) * sympy.pi * sympy.cosh(x)),
        ("gamma(k) + Γ(k) + Gamma(k)", 3 * sympy.gamma(k)),
        ("γ(k + 1) Gamma(gamma)", named("gamma") * (k + 1) * sympy.gamma(named("gamma"))),
        ("log1p(x) + log1p n + log2 a", log(1 + x) + log(1 + n) + log(a, 2)),
        ("x/9^999 + a/7^999", x / 9**999 + a / 7**999),
        ("binomial(5, 2) + Beta(1, 2)", Rational(21, 2)),
    ],
)
def test_reads_what_mathematicians_type(text, expected):
    assert sympy.expand_mul(formula.parse(text)) == sympy.expand_mul(expected)


@pytest.mark.parametrize("name", ["N", "S", "E", "I", "O", "gamma", "beta", "lambda", "os", "exit"])
def test_names_that_mean_something_to_sympy_or_python_are_symbols(name):
    assert formula.parse(f"2 {name}") == 2 * named(name)


def test_the_caller_chooses_the_symbols_and_may_claim_a_constant():
    assert formula.parse("ρ", sympy.Symbol) == sympy.Symbol("rho")
    assert formula.parse("π e", known=["pi"]) == named("pi") * sympy.E


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("d/m n", 5, "two ways"),
        ("1/2x", 4, "two ways"),
        ("p^2α", 4, "two ways"),
        ("log n m", 7, "brackets"),
        ("a + b ∧ c", 7, "brackets"),
        ("a ∧ b ∨ c", 7, "brackets"),
        ("ρ mn", 3, "write m n"),
        ("1 + rhomn", 5, "write rho m n"),
        ("n logn", 3, "write log n"),
        ("1 + Cn^2", 5, "write C n"),
        ("1/(rhoL)", 4, "write rho L"),
        ("m_1n_1", 1, "after the subscript"),
        (r"\rho_ln_l^2", 1, "after the subscript"),
        (r"\log_2 n", 1, "no subscript"),
        ("n ln2", 3, "write ln(2)"),
        ("sqrt2 n", 1, "write sqrt(2)"),
        ("log2n", 1, "two ways"),
        ("log2.5", 1, "two ways"),
        ("min_p p", 1, "no subscript"),
        (r"2 \hat{x}", 3, "not supported"),
        (r"\lceil n \rceil", 1, "not supported"),
        (r"\frac12", 1, "not supported"),
        (r"\sqrt[0]{n}", 1, "infinite"),
        ("gamma(1 + gamma)", 1, "is a symbol here"),
        ("n² + * 2", 6, "found '*'"),
        ("n²^3", 3, "expected an operator"),
        ("1,000", 2, "expected an operator"),
        ("1 000", 3, "put an operator"),
        ("2½", 2, "mixed number"),
        ("x!!", 3, "expected an operator"),
        ("a (b + c", 3, "never closed"),
        ("(a]", 3, "expected ')'"),
        ("a +", 4, "the end"),
        ("", 1, "the end"),
        ("sqr(x)", 1, "'sqrt'"),
        ("1 + Phi(x - 1)", 5, "write Phi*(x - 1)"),
        ("f(x) + f(2 x)", 1, "write f*(x)"),
        ("f (x)", 1, "write f*(x)"),
        ("f[x]", 1, "write f*(x)"),
        ("f_1(x)", 1, "write f_1*(x)"),
        ("f^2(x)", 1, "not a function"),
        ("Phi^{-1}(x)", 1, "not a function"),
        ("B(a, b)", 1, "not a function"),
        ("sigma(x - 1)", 1, "not a function"),
        ("pi(x)", 1, "not a function"),
        ("expit(x)", 1, "not a function"),
        (r"\Phi\left(x - 1\right)", 1, "write Phi*(x - 1)"),
        (r"f{\left(x \right)}", 1, "write f*(x)"),
        ("log(a, b)", 6, "expected ')'"),
        ("a/(b - b)", 2, "infinite"),
        ("sqrt(-2)", 1, "not a real"),
        ("(-8)^(1/3)", 5, "not a real"),
        ("a\x1b[2J", 2, "no meaning"),
        ('__import__("os")', 1, "no meaning"),
        ("a.b", 2, "no meaning"),
    ],
)
@pytest.mark.usefixtures("unforked")
def test_an_error_points_at_its_place(text, place, words):
    with pytest.raises(InputError) as raised:
        formula.parse(text, known=["m", "n", "rho"])
    message = str(raised.value)
    assert message.startswith(f"at character {place} of")
    assert words in message
    assert message.isprintable()


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9",
        "9**(9**(9**9))",
        "9⁹⁹⁹⁹⁹⁹⁹⁹⁹",
        "(9^999)^999",
        "(9 x)^(9^9)",
        "x^(9^9)",
        "(x^999)^999",
        "9^(9^9 + x)",
        "(9^(999 x))^(999/x)",
        "exp(9^9 log 9)",
        "exp(9^9 x)^(log(9)/x)",
        "exp(exp(exp(exp(9))))",
        "pi^pi^pi^pi^pi",
        "cosh(cosh(cosh(9)))",
        "(9^99)!",
        "((9!)!)!",
        "Gamma(1e99)",
        "binomial(1e99, 1e98)",
        "1e999999999",
        "1e-999999999",
        "9" * 1500,
        "*".join(["9^999"] * 300),
        "+".join(f"1/{base}^330" for base in range(800, 820)),
        "+".join(f"x/{base}^330" for base in range(800, 820)),
    ],
    ids=lambda text: text[:24],
)
def test_huge_numbers_are_refused_by_their_size_and_not_by_the_clock(text):
    with pytest.raises(InputError, match="this is too large"):
        formula.parse(text)


@pytest.mark.parametrize("join", [operations.total, operations.product])
def test_a_sum_or_product_is_refused_before_it_is_built(join):
    with pytest.raises(InputError, match="this is too large"):
        join(Rational(1, 9**999), Rational(1, 7**999))


@pytest.mark.parametrize("opening", ["(", "|", "x^", "log ", "min(1, ", "log^"])
@pytest.mark.parametrize(("depth", "words"), [(10_000, "2000 characters"), (200, "40 deep")])
@pytest.mark.usefixtures("unforked")
def test_deep_nesting_is_refused(opening, depth, words):
    with pytest.raises(InputError, match=words):
        formula.parse(opening * depth + "x")


@given(st.lists(st.sampled_from([*"x2+-*/^()|!,²∧. ", "min", "log", "exp", "0"]), max_size=10))
def test_any_text_gives_a_formula_or_one_message(pieces):
    try:
        found = formula.parse("".join(pieces))
    except InputError as error:
        found = str(error)
    assert isinstance(found, sympy.Expr) or found.startswith("at character")


@given(
    st.recursive(
        st.sampled_from([a, rho, Rational(3, 7), sympy.Integer(-2), sympy.pi]),
        lambda parts: st.one_of(
            st.builds(lambda u, v: u - v, parts, parts),
            st.builds(lambda u, v: u * v, parts, parts),
            st.builds(lambda u, v: u / (1 + v**2), parts, parts),
            st.builds(lambda u: abs(u) ** alpha, parts),
        ),
        max_leaves=6,
    )
)
def test_what_sympy_prints_reads_back_with_the_same_value(expression):
    point = {a: 0.37, rho: 1.9, alpha: 0.6}
    found = formula.parse(str(expression))
    assert float(found.subs(point)) == pytest.approx(float(expression.subs(point)))


@pytest.mark.parametrize("text", ["a ≲ b", r"a \lesssim b", "b ≳ a", r"b \gtrsim a"])
def test_comparisons_of_orders(text):
    assert [(r.lts, r.gts) for r in formula.parse_relation(text)] == [(a, b)]


def test_relations_chain_and_stay_unevaluated():
    found = formula.parse_relation("1 ≤ p <= k, α > 0 and alpha = 2, n ≥ 1/2")
    assert [(r.lhs, r.rel_op, r.rhs) for r in found] == [
        (1, "<=", p),
        (p, "<=", k),
        (alpha, ">", 0),
        (alpha, "==", 2),
        (n, ">=", Rational(1, 2)),
    ]
    with pytest.raises(InputError, match="a comparison"):
        formula.parse_relation("alpha")


def test_a_limit_stops_even_one_long_multiplication_from_any_thread():
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(formula.limited, pow, 9, 9**12, seconds=0.1)
        assert pool.submit(formula.limited, lambda: x + 1).result() == x + 1
        with pytest.raises(formula.TimeLimitError):
            stuck.result()


def test_a_limit_stops_work_that_only_waits():
    with pytest.raises(formula.TimeLimitError):
        formula.limited(time.sleep, 600, seconds=0.02)


@pytest.mark.parametrize("forks", [True, False])
def test_results_errors_and_limits_with_and_without_fork(forks, monkeypatch):
    def forever():
        while True:
            pass

    if not forks:
        monkeypatch.delattr(os, "fork")
    assert formula.limited(lambda: Min(1, 2, evaluate=False)).args == (1, 2)
    with pytest.raises(ZeroDivisionError):
        formula.limited(divmod, 1, 0)
    with pytest.raises(formula.TimeLimitError):
        formula.limited(forever, seconds=0.05)


def test_the_limit_is_not_spent_on_collecting_the_callers_objects():
    held = [[]]
    assert not formula.limited(lambda: any(found is held for found in gc.get_objects()))


def test_a_script_needs_no_main_guard(write):
    lines = "from vantrees.symbolic import formula", "print(1)", "print(formula.parse('2 x'))"
    script = write("\n".join(lines), "s.py")
    assert subprocess.check_output([sys.executable, script], text=True) == "1\n2*x\n"
