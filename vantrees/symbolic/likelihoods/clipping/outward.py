"""Intervals on arrays that are rounded outward, so that they prove what they show.

They assume only IEEE arithmetic. Exponentials and logarithms are series, and any other function is
enclosed by Arb on pieces of the line. An end that is not known is infinite.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate

Interval = tuple[Any, Any]  # the lower ends and the upper ends
ROUNDING, SERIES = 2.0**-51, 2.0**-44  # the relative error of one operation, and of a series
TINY, HUGE = 1e-140, 1e300  # a far smaller TINY would underflow, which is slow
MOST_PIECES = 2048


def enclose(
    expressions: Iterable[sympy.Expr], symbols: Mapping[sympy.Symbol, Interval]
) -> list[Interval]:
    """Each holds the expression's values wherever those are real."""
    with balls.precision():
        return evaluate(expressions, symbols, _TABLE)


def outward(low: Any, high: Any, error: float = ROUNDING) -> Interval:
    """From ends with this relative error. An overflow is at least HUGE."""
    low, high = np.minimum(low, HUGE), np.maximum(high, -HUGE)
    low, high = low - (abs(low) * error + TINY), high + (abs(high) * error + TINY)
    return np.fmax(low, -np.inf), np.fmin(high, np.inf)


def exp(x: Interval) -> Interval:
    low, high = outward(_exp(x[0]), _exp(x[1]), SERIES)
    return np.maximum(low, 0), np.where(x[1] > 690, np.inf, high)


def size(x: Interval) -> Interval:
    """|x|"""
    return np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])


def _exp(x: Any) -> Any:
    """e^k e^d with |d| <= 1/2, where the terms left out add under 1e-15."""
    x = np.clip(x, -330, 690)  # e^-330 is below TINY
    whole = np.rint(x)
    return _powers_of_e()[whole.astype(np.intp) + 330] * np.polyval(_EXP, x - whole)


@cache
def _powers_of_e() -> Array:
    with balls.precision():
        return np.array([float(arb(k).exp()) for k in range(-330, 691)])


def _log(x: Any) -> Any:
    """k log 2 + 2 atanh((m - 1) / (m + 1)), with m within a factor of sqrt 2 of 1."""
    m, k = np.frexp(x)
    is_low = m < 0.7071
    m, k = m * (1 + is_low), k - is_low
    z = (m - 1) / (m + 1)
    finite = k * 0.6931471805599453 + z * np.polyval(_ATANH, z * z)
    return np.where(x <= 0, -np.inf, np.where(x == np.inf, np.inf, finite))


def add(x: Interval, y: Interval) -> Interval:
    """A sum of floats that is zero is exact, which an indicator may need."""
    low, high = x[0] + y[0], x[1] + y[1]
    wide = outward(low, high)
    return np.where(low == 0, 0.0, wide[0]), np.where(high == 0, 0.0, wide[1])


def times(x: Interval, y: Interval) -> Interval:
    """Zero times an infinite end counts as zero, as the values themselves are finite."""
    if not np.ndim(x[0]) and x[0] == x[1] == -1:
        return -y[1], -y[0]
    ends = [a * b for a in x for b in y]
    low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
    if np.isnan(low).any():
        ends = [np.where(np.isnan(end), 0, end) for end in ends]
        low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
    return outward(low, high)


def _inverse(x: Interval) -> Interval:
    has_one_sign = (x[0] > 0) | (x[1] < 0)
    return outward(
        np.where(has_one_sign, 1 / x[1], -np.inf), np.where(has_one_sign, 1 / x[0], np.inf)
    )


def _power(base: Interval, exponent: Interval) -> Interval:
    n = exponent[0]
    if np.ndim(n) or n != exponent[1] or n % 1 or not 0 < abs(n) <= 64:
        found = exp(times(exponent, _TABLE["log"](base)))
        is_whole = (base[0] < 0) & (np.ceil(exponent[0]) <= exponent[1])  # so it may be negative
        return np.where(is_whole, -np.inf, found[0]), np.where(is_whole, np.inf, found[1])
    ends = base if n % 2 else size(base)
    low, high = (math.prod([end] * int(abs(n))) for end in ends)
    found = outward(low, high, SERIES)
    return found if n > 0 else _inverse(found)


def _log_sum(*parts: Interval) -> Interval:
    """It rises with each weight, and with each exponent whose weight is positive."""

    def end(side: int) -> Any:
        weights = [weight[side] for weight in parts[::2]]
        pairs = zip(weights, parts[1::2], strict=True)
        powers: list[Any] = [np.where(w > 0, e[side], e[1 - side]) for w, e in pairs]
        top = np.clip(reduce(np.maximum, powers), -HUGE, HUGE)
        shifted = (exp(add((e, e), (-top, -top))) for e in powers)
        total = reduce(add, (times((w, w), e) for w, e in zip(weights, shifted, strict=True)))
        return add((top, top), _TABLE["log"](total))[side]

    return end(0), end(1)


def _by_arb(function: Callable[..., arb], *arguments: Interval) -> Interval:
    """Of its last argument. Any others must be single numbers."""
    if any(np.ndim(low) for low, _ in arguments[:-1]):
        return np.float64(-np.inf), np.float64(np.inf)
    first = [arb(float(low)).union(float(high)) for low, high in arguments[:-1]]
    if not arguments:
        return _ends(function())
    low, high = np.broadcast_arrays(*outward(*arguments[-1]))
    edges = np.unique([low, high])
    edges = np.unique(np.r_[edges[:: len(edges) // MOST_PIECES + 1], edges[-1]])
    pieces = (arb(left).union(right) for left, right in pairwise(edges.tolist()))
    lows, highs = np.array([_ends(function(*first, piece)) for piece in pieces]).T
    start, stop = edges.searchsorted(low, "right") - 1, edges.searchsorted(high)
    return _least(lows, start, stop), -_least(-highs, start, stop)


def _ends(ball: arb) -> Interval:
    return np.float64(balls.down(ball)), np.float64(balls.up(ball))


def _least(values: Array, start: Any, stop: Any) -> Any:
    """Of each values[start:stop], from two runs whose length is a power of 2."""
    runs = [values]
    while (length := 2 ** (len(runs) - 1)) * 2 <= len(values):
        runs.append(np.minimum(runs[-1], np.roll(runs[-1], -length)))
    table, level = np.array(runs), np.frexp(stop - start)[1] - 1
    return np.minimum(table[level, start], table[level, stop - 2**level])


def _endwise(function: Callable[..., Any]) -> Callable[..., Interval]:
    """For a function that rises with each argument, and is exact in floats."""
    return lambda *parts: tuple(function(*(x[side] for x in parts)) for side in (0, 1))


_EXP = [1 / math.factorial(k) for k in range(14, -1, -1)]
_ATANH = [2 / k for k in range(21, 0, -2)]
# By the names of SymPy's classes.
_TABLE: dict[str, Callable[..., Interval]] = {
    **{name: partial(_by_arb, function) for name, function in BALLS.items()},
    "Rational": lambda p, q: _ends(arb(p) / q),
    "Add": lambda *terms: reduce(add, terms),
    "Mul": lambda *factors: reduce(times, factors),
    "Pow": _power,
    "Abs": size,
    "exp": exp,
    "log": lambda x: outward(_log(x[0]), _log(x[1]), SERIES),
    "LogSum": _log_sum,
    "sign": _endwise(np.sign),
    "Heaviside": _endwise(np.heaviside),
    "Indicator": _endwise(np.heaviside),
    "Min": _endwise(lambda *parts: reduce(np.minimum, parts)),
    "Max": _endwise(lambda *parts: reduce(np.maximum, parts)),
}
