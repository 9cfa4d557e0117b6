"""The value of an expression, in floats or in balls. No code is generated from it."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy
from flint import arb
from scipy import special

from vantrees.base.errors import InputError

Table = Mapping[str, Callable[..., Any]]


class UndefinedError(InputError):
    """A logarithm or a root of a negative number."""


def _real(function: Callable[..., Any]) -> Callable[..., Any]:
    """Overflow gives nan too, far out in a tail. This tells a true lack of value from that."""

    def guarded(value: Any, *others: Any) -> Any:
        result = function(value, *others)
        lost = np.isnan(result)
        if lost.any() and np.any(lost & (value < 0) & np.isfinite(sum(others))):
            raise UndefinedError("the log-density takes a logarithm or root of a negative number")
        return result

    return guarded


def _ball_power(base: arb, exponent: arb) -> arb:
    """Arb's own power is undefined on a ball around zero, and a wide ball's may reach zero."""
    if base > 0 and exponent < 0:
        return (base.lower() ** exponent).union(base.upper() ** exponent)
    if not (exponent.is_integer() and 0 < exponent <= 1000):
        return base**exponent
    return math.prod([base] * (int(float(exponent)) - 1), start=base)


def _ball_polygamma(order: arb, value: arb) -> arb:
    if order.is_zero():
        return value.digamma()
    return -(order.cos_pi()) * (order + 1).gamma() * (order + 1).zeta(value)


def _monotone(function: Callable[..., arb]) -> Callable[..., arb]:
    """In its last argument. Arb's own enclosure of a wide ball is far wider than the ends' hull."""
    return lambda *parts: function(*parts[:-1], parts[-1].lower()).union(
        function(*parts[:-1], parts[-1].upper())
    )


def _ball_cdf(u: arb) -> arb:
    return (-u / arb(2).sqrt()).erfc() / 2


def _ball_pdf(u: arb) -> arb:
    return (-u * u / 2).exp() / (2 * arb.pi()).sqrt()


def _ball_bessel(function: Callable[[arb, arb], arb]) -> Callable[[arb, arb], arb]:
    """I, K and the ratio are monotone for z > 0, at an order that is not negative."""

    def at(order: arb, z: arb) -> arb:
        return function(z, order)

    return lambda order, z: (_monotone(at) if z > 0 and order >= 0 else at)(order, z)


def _ball_indicator(u: arb, at_zero: arb) -> arb:
    return at_zero if u.is_zero() else arb(1) if u > 0 else arb(0) if u < 0 else arb(0.5, 0.5)


def _log_bessel_i(order: Any, z: Any) -> Any:
    """SciPy gives up above 1e9 or so, where the first asymptotic terms are exact in floats."""
    far = -np.log(2 * np.pi * np.abs(z)) / 2 - (4 * order**2 - 1) / (8 * np.abs(z))
    return np.abs(z) + np.where(z > 1e9, far, _real(np.log)(special.ive(order, z)))


def _log_bessel_k(order: Any, z: Any) -> Any:
    far = np.log(np.pi / (2 * _real(np.power)(z, 0.5) ** 2)) / 2 + (4 * order**2 - 1) / (8 * z)
    return np.where(z > 1e9, far, np.log(special.kve(order, z))) - z


def _log_sum(*parts: Any) -> Any:
    top = reduce(np.maximum, parts[1::2])
    terms = zip(parts[::2], parts[1::2], strict=True)
    return top + _real(np.log)(sum(weight * np.exp(power - top) for weight, power in terms))


def _folded(join: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *parts: reduce(join, parts)


_PLAIN = ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_SHARED: Table = {
    "Add": _folded(operator.add),
    "Mul": _folded(operator.mul),
    "Abs": abs,
    "Held": operator.pos,
}
# By the names of SymPy's classes.
FLOATS: Table = {
    **_SHARED,
    **{name: getattr(np, name) for name in (*_PLAIN, "sign")},
    **{name: getattr(special, name) for name in ("erf", "erfc", "gamma")},
    "polygamma": lambda order, x: special.polygamma(order, x) if order else special.digamma(x),
    "Rational": lru_cache(1000)(lambda p, q: np.float64(sympy.Rational(p, q))),
    "Pi": lambda: np.float64(np.pi),
    "Exp1": lambda: np.float64(np.e),
    "EulerGamma": lambda: np.float64(np.euler_gamma),
    "Infinity": lambda: np.inf,
    "NegativeInfinity": lambda: -np.inf,
    "Pow": _real(np.power),
    "log": _real(np.log),
    "LogSum": _log_sum,
    "loggamma": _real(special.loggamma),
    "sech": lambda value: 1 / np.cosh(value),
    "atan": np.arctan,
    "Min": _folded(np.minimum),
    "Max": _folded(np.maximum),
    "Heaviside": np.heaviside,
    "Indicator": np.heaviside,
    "Phi": special.ndtr,
    "phi": lambda u: np.exp(-u * u / 2) / math.sqrt(2 * math.pi),
    "LogPhi": special.log_ndtr,
    "Mills": lambda u: math.sqrt(2 / math.pi) / special.erfcx(-u / math.sqrt(2)),
    "besseli": special.iv,
    "besselj": special.jv,
    "besselk": special.kv,
    "LogBesselI": _log_bessel_i,
    "LogBesselK": _log_bessel_k,
    "BesselRatio": lambda order, z: np.where(
        z > 1e9, 1 - (order + 0.5) / z, special.ive(order + 1, z) / special.ive(order, z)
    ),
}
BALLS: Table = {
    **_SHARED,
    **{name: getattr(arb, name) for name in (*_PLAIN, "log", "atan", "erf", "erfc", "gamma")},
    "Rational": lambda p, q: arb(p) / q,
    "Pi": arb.pi,
    "Exp1": arb.const_e,
    "EulerGamma": arb.const_euler,
    "Pow": _ball_power,
    "loggamma": arb.lgamma,
    "polygamma": _ball_polygamma,
    "sech": lambda value: value.abs_lower().sech().union(value.abs_upper().sech()),
    "sign": arb.sgn,
    "Min": _folded(arb.min),
    "Max": _folded(arb.max),
    "Heaviside": _ball_indicator,
    "Indicator": _ball_indicator,
    "Phi": _monotone(_ball_cdf),
    "phi": lambda u: _ball_pdf(u.abs_lower()).union(_ball_pdf(u.abs_upper())),
    "LogPhi": _monotone(lambda u: _ball_cdf(u).log()),
    "Mills": _monotone(lambda u: _ball_pdf(u) / _ball_cdf(u)),
    "besseli": _ball_bessel(arb.bessel_i),
    "BesselRatio": _ball_bessel(lambda z, order: z.bessel_i(order + 1) / z.bessel_i(order)),
    "besselj": lambda order, z: z.bessel_j(order),
    "besselk": _ball_bessel(arb.bessel_k),
    "LogBesselI": lambda order, z: _ball_bessel(arb.bessel_i)(order, z).log(),
    "LogBesselK": lambda order, z: _ball_bessel(arb.bessel_k)(order, z).log(),
}


def evaluate(
    expressions: Iterable[sympy.Expr], symbols: Mapping[sympy.Symbol, Any], table: Table = FLOATS
) -> list[Any]:
    known = dict(symbols)
    with np.errstate(all="ignore"):
        return [value_of(expression, known, table) for expression in expressions]


def value_of(node: sympy.Expr, known: dict[sympy.Expr, Any], table: Table) -> Any:
    """`known` has the symbols' values, and gains those of the node and its parts."""
    if (found := known.get(node)) is not None:
        return found
    if node.is_Rational:
        return table["Rational"](node.p, node.q)
    if (function := table.get(type(node).__name__)) is None:
        raise InputError(f"{type(node).__name__} has no numerical value here")
    known[node] = found = function(*(value_of(part, known, table) for part in node.args))
    return found
