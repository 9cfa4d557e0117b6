"""Interval arithmetic on arrays. It rounds to nearest, so it guides a search and proves nothing.

Balls would do one cell at a time, and a wide ball loses the sign of e^u.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from vantrees.symbolic.likelihoods.evaluation import FLOATS

Interval = tuple[Any, Any]  # the lower ends and the upper ends
Function = Callable[..., Any]

_LEAST_GAMMA = 1.4616321449683623  # where Gamma is least


def size(x: Any) -> Interval:
    """|x|"""
    return np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])


def _known(low: Any, high: Any, where: Any = True) -> Interval:
    """The whole line, where nothing is known."""
    if where is not True:
        low, high = np.where(where, low, -np.inf), np.where(where, high, np.inf)
    return np.fmax(low, -np.inf), np.fmin(high, np.inf)


def _hull(*values: Any) -> Interval:
    return _known(reduce(np.fmin, values), reduce(np.fmax, values))


def _times(x: Interval, y: Interval) -> Interval:
    return _hull(x[0] * y[0], x[0] * y[1], x[1] * y[0], x[1] * y[1])


def _power(base: Interval, exponent: Interval) -> Interval:
    n = exponent[0]
    if np.ndim(n) or n != exponent[1] or n % 1:
        low, high = np.maximum(base[0], 0), np.maximum(base[1], 0)
        return _hull(*(end**power for end in (low, high) for power in exponent))
    low, high = base if n % 2 else size(base)
    if n < 0 and n % 2:
        return _known(high**n, np.where(low == 0, np.inf, low**n), (low >= 0) | (high < 0))
    return (high**n, low**n) if n < 0 else (low**n, high**n)


def _cos(x: Interval, shift: float = 0.0) -> Interval:
    low, high = ((end - shift) / (2 * np.pi) for end in x)
    least, most = _hull(np.cos(x[0] - shift), np.cos(x[1] - shift))
    has_top, has_bottom = np.ceil(low) <= high, np.ceil(low - 0.5) <= high - 0.5
    return np.where(has_bottom, -1.0, least), np.where(has_top, 1.0, most)


def _tan(x: Interval) -> Interval:
    return _known(np.tan(x[0]), np.tan(x[1]), np.ceil(x[0] / np.pi - 0.5) > x[1] / np.pi - 0.5)


def _loggamma(x: Interval) -> Interval:
    low, high = np.maximum(x[0], 0), np.maximum(x[1], 0)
    return _hull(*map(special.gammaln, (low, high, np.clip(_LEAST_GAMMA, low, high))))


def _polygamma(order: Interval, x: Interval) -> Interval:
    return _known(*_hull(*(FLOATS["polygamma"](order[0], end) for end in x)), x[0] > 0)


def _log_sum(*parts: Interval) -> Interval:
    def end(side: int) -> Any:
        weights = [weight[side] for weight in parts[::2]]
        exponents: list[Any] = [
            np.where(weight > 0, exponent[side], exponent[1 - side])
            for weight, exponent in zip(weights, parts[1::2], strict=True)
        ]
        top = reduce(np.maximum, exponents)
        total = sum(w * np.exp(e - top) for w, e in zip(weights, exponents, strict=True))
        return np.where(top == -np.inf, top, top + np.log(np.maximum(total, 0)))

    return _known(end(0), end(1))


def _gamma(x: Interval) -> Interval:
    low, high = _loggamma(x)
    return _known(np.exp(low), np.exp(high), x[0] > 0)


def _bessel(name: str) -> Function:
    """I and K are monotone in the size of each argument, but for I of a negative fraction."""
    return lambda order, z: _hull(*(FLOATS[name](v, end) for v in size(order) for end in size(z)))


def _bessel_j(order: Interval, z: Interval) -> Interval:
    """At a fixed order, it and its slope are at most 1 in size."""
    middle, half = special.jv(order[0], (z[0] + z[1]) / 2), (z[1] - z[0]) / 2
    half = np.where(order[0] == order[1], half, np.inf)
    return np.fmax(middle - half, -1), np.fmin(middle + half, 1)


def _endwise(f: Function) -> Function:
    return lambda *parts: _known(f(*(x[0] for x in parts)), f(*(x[1] for x in parts)))


def _constant(f: Function) -> Function:
    return lambda *parts: (f(*parts),) * 2


def _even(f: Function) -> Function:
    return lambda x: _hull(*map(f, size(x)))


_RISING: tuple[str, ...] = ("exp", "sinh", "tanh", "atan", "erf", "sign", "Heaviside", "Indicator")
_RISING += ("Phi", "LogPhi", "Held")
# By the names of SymPy's classes.
INTERVALS: dict[str, Function] = {
    **{name: _constant(FLOATS[name]) for name in ("Rational", "Pi", "Exp1", "EulerGamma")},
    **{name: _endwise(FLOATS[name]) for name in ("Add", "Min", "Max", *_RISING)},
    **{name: _even(FLOATS[name]) for name in ("cosh", "sech", "phi")},
    **{name: _bessel(name) for name in ("besseli", "besselk", "LogBesselI", "LogBesselK")},
    "BesselRatio": lambda order, z: _hull(*(FLOATS["BesselRatio"](v, e) for v in order for e in z)),
    "besselj": _bessel_j,
    "Mills": lambda x: _known(FLOATS["Mills"](x[1]), FLOATS["Mills"](x[0])),
    "Mul": lambda *factors: reduce(_times, factors),
    "Pow": _power,
    "Abs": size,
    "log": _endwise(lambda end: np.log(np.maximum(end, 0))),
    "LogSum": _log_sum,
    "erfc": lambda x: (special.erfc(x[1]), special.erfc(x[0])),
    "cos": _cos,
    "sin": partial(_cos, shift=np.pi / 2),
    "tan": _tan,
    "loggamma": _loggamma,
    "gamma": _gamma,
    "polygamma": _polygamma,
}
