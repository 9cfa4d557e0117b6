"""Theorems 6.6 and 6.7 as printed. Each equation limits a power of T by c_2 c_b over a gap."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import arb

if TYPE_CHECKING:
    import sympy

EQUATIONS = (7, 8, 9, 10)


class Terms(NamedTuple):
    """Numbers or symbols, by their names in the formulas. N counts the client's records."""

    tau: Any
    Delta: Any
    c_a: Any
    c_b: Any
    c_2: Any
    p: Any
    epsilon_p: Any
    gamma: Any
    N: Any
    m: Any
    epsilon: Any


class Printed(NamedTuple):
    """The limit on the `iterations`, or the `reason` why the equation gives no information."""

    iterations: float | None
    reason: str | None = None


def _gap(equation: int, t: Terms, maths: Any, least: Any) -> Any:
    """`maths` is the module math or sympy, and `least` its minimum."""
    sampling = maths.sqrt(maths.log(2 / t.gamma) / (2 * t.N))
    distance = t.Delta
    if equation in (8, 10):
        spread = maths.sqrt(t.m * maths.log(1 / t.gamma) / 2) * (-1 if equation == 8 else 1)
        distance = maths.sqrt(t.m / least(t.epsilon, t.epsilon**2) + spread)
    if equation <= 8:
        return t.c_a * distance - t.tau * (1 - t.epsilon_p + sampling)
    return 4 * (t.tau * (1 - t.epsilon_p) + sampling) - t.c_a * distance


def _power(equation: int, p: Any) -> Any:
    return 2 if equation <= 8 else 1 / (1 - p)


def formulas() -> "dict[str, sympy.Expr]":
    import sympy

    t = Terms(*map(sympy.Symbol, Terms._fields))
    return {
        f"equation_{e}": (t.c_2 * t.c_b / _gap(e, t, sympy, sympy.Min)) ** _power(e, t.p)
        for e in EQUATIONS
    }


def evaluated(terms: Terms) -> dict[int, Printed]:
    return {equation: _evaluated(equation, terms) for equation in EQUATIONS}


def _evaluated(equation: int, t: Terms) -> Printed:
    if t.N is None:
        return Printed(None, "it needs the number of records")
    if t.m is None and equation in (8, 10):
        return Printed(None, "it needs a mechanism's dimension and epsilon")
    if equation <= 8 and t.p != 0.5:
        return Printed(None, "it assumes an exponent of 1/2")
    try:
        gap = _gap(equation, t, math, min)
    except ValueError:
        return Printed(None, "its estimate of the distance is imaginary")
    if gap <= 0:
        return Printed(None, "its denominator is not positive")
    return Printed(float((arb(t.c_2 * t.c_b) / gap) ** _power(equation, t.p)))
