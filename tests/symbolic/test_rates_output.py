"""Rates as LaTeX, in a notebook, and as a phase diagram."""

from itertools import pairwise

import numpy as np
import pytest
import sympy

import vantrees as vt
from vantrees.display.latex import LATEX, escaped
from vantrees.symbolic.rates.phases import phases

pytestmark = pytest.mark.usefixtures("unforked")


def test_latex_compiles_with_no_package(run, typeset):
    awkward = vt.balance("p^beta + min(xbold Alpha_1_b/p, N2 erf(n)/p^2)", values={"n": 1e-9})
    rate = vt.rate("nonparametric-regression", privacy="approximate", values={"m": 1e20}, mse=1e-9)
    parts = [
        escaped("αβγδεζηθικλμνξοπρςστυφχψω ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"),
        escaped("".join(map(chr, LATEX))),
        run("closed-form", "trace", "--set", "J_tr=erf(x)", "--latex").stdout.strip().join("$$"),
        run("rate", "--table", "--latex").stdout,
        run("rate", "gaussian-mean", "--groups", 2, "--steps", "--latex").stdout,
        *(each.latex("steps") for each in (awkward, rate)),
        *(f"${each.latex()}$ ${each.latex('terms')}$" for each in (awkward, rate)),
    ]
    assert "Output written" in typeset("\n\n".join(parts))


def test_signs_in_plain_text_become_mathematics():
    parts = [r"\beta", "{}_{1}", r"\leq", r"\varepsilon", "{}^{2}"]
    assert escaped("β₁≤ε²") == "".join(rf"\ensuremath{{{part}}}" for part in parts)


def test_latex_and_notebooks_show_the_value():
    result = vt.balance("p^alpha + n/p", assume="n >= 1")
    assert result.latex() == r"n^{\frac{\alpha}{\alpha + 1}}"
    assert result.latex() in result._repr_latex_()
    shown = vt.rate("gaussian-mean")._repr_latex_()
    assert all(part in shown for part in (r"\gtrsim", r"\rho \geq \frac{d}{n}", "for bounded"))


def test_the_phase_diagram_has_the_boundaries_of_the_regimes():
    found = phases(vt.rate("gaussian-mean", values={"d": 30, "m": 7}), "2 <= n <= 1e5")
    n, rho = np.meshgrid(found.x.points, found.y.points)
    assert (n.min(), n.max(), found.ones) == (2, 1e5, [sympy.Symbol("sigma")])
    powers = np.array([sympy.degree(1 / value, sympy.Symbol("n")) for value in found.values])
    expected = np.where(rho > 30 / n, 1, np.where(rho > 30 / (7 * n**2), 2, 0))
    assert (powers[found.leader] == expected).all()


def test_the_phase_diagram_is_blank_where_an_assumption_fails():
    found = phases(vt.rate("missing-features"), "d", "s")
    d, s = np.meshgrid(found.x.points, found.y.points)
    assert ((found.leader < 0) == (s > d)).all()


def test_delta_can_be_an_axis():
    found = phases(vt.rate("gaussian-mean", privacy="approximate"), "n", "delta")
    assert ((found.leader >= 0).all(axis=1) == (found.y.points <= 1 / np.e)).all()


def test_the_phase_diagram_is_saved(run, tmp_path):
    result = run("rate", "functional-mean-common", "--set", "k=100", "--plot", tmp_path / "p.png")
    assert result.exit_code == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--x k", "the x axis: k has a value"),
        ("--x n --y n", "the y axis: n has a value"),
        ("--x 9<=n<=1", "write a range"),
        ("--x 0<n<1", "must be positive"),
        ("--x 0.01<=n<=0.1", "no point of the diagram"),
        ("--set d=2,m=2,n=2,sigma=2", "needs two symbols"),
    ],
)
def test_a_refused_diagram_writes_nothing(refusal, tmp_path, words, message):
    assert message in refusal("rate", "gaussian-mean", "--plot", tmp_path / "p.png", *words.split())
    assert not list(tmp_path.iterdir())


def test_the_power_of_a_logarithm_stands_before_its_argument():
    result = vt.balance("1/p^2 + p^2 log(p)^4/n")
    assert result.latex("terms") == r"\frac{\log^{2}{\left(n \right)}}{\sqrt{n}}"


def test_the_numbers_on_a_long_axis_do_not_overlap():
    (axes,) = vt.rate("gaussian-mean").plot().axes
    low, high = axes.get_xlim()
    labels = [x for x in axes.get_xticklabels() if low <= x.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) > 4
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
