"""What a formula can do. SymPy computes as it builds, so sizes are judged beforehand."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import accumulate

import sympy

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.symbolic.formula.special import Held, Indicator, Phi, phi

_SMALL = 10


class TooLargeError(InputError):
    def __str__(self) -> str:
        return (
            f"this is too large. Exponents go up to {limits.EXPONENT}, "
            f"and numbers to {limits.DIGITS} digits."
        )


def number(text: str) -> sympy.Rational:
    """A decimal as an exact fraction."""
    if abs(int(text.lower().partition("e")[2] or 0)) > limits.DIGITS:
        raise TooLargeError
    return sympy.Rational(*Fraction(text).as_integer_ratio())


def checked(value: sympy.Expr) -> sympy.Expr:
    if value.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
        raise InputError("this is infinite or undefined, as 1/0 and log(0) are.")
    fractions = value.atoms(sympy.Rational)
    if any(math.log10(max(abs(r.p), r.q)) > limits.DIGITS for r in fractions):
        raise TooLargeError
    if value.has(sympy.I) or (value.is_number and value.is_extended_real is False):
        raise InputError("this is not a real number.")
    return value


def total(*terms: sympy.Expr) -> sympy.Expr:
    """Stops at the first partial result that is too large, before the rest makes it huge."""
    sums: dict[sympy.Expr, sympy.Expr] = {}
    for coefficient, rest in (term.as_coeff_Mul() for term in terms):
        sums[rest] = checked(sums.get(rest, 0) + coefficient)
    return sympy.Add(*terms)


def product(*factors: sympy.Expr) -> sympy.Expr:
    """Stops early, like `total`."""
    for so_far in accumulate((factor.as_coeff_Mul()[0] for factor in factors), operator.mul):
        checked(so_far)
    return sympy.Mul(*factors)


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if base is sympy.E:
        return _exp(exponent)
    times = _reach(exponent) * max(_reach(base.as_base_exp()[1]), 1)
    if times > limits.EXPONENT or _digits(base) * _reach(exponent) > limits.DIGITS:
        raise TooLargeError
    return base**exponent


def held(value: sympy.Expr) -> sympy.Expr:
    """The same value, with the coefficients of its large terms kept from SymPy."""

    def hidden(term: sympy.Expr) -> sympy.Expr:
        coefficient, rest = term.as_coeff_Mul()
        return sympy.sign(coefficient) * Held(abs(coefficient)) * rest

    return sympy.Add(*(hidden(t) if _reach(t) > _SMALL else t for t in sympy.Add.make_args(value)))


def indicator(*relations: sympy.Rel) -> sympy.Expr:
    """1 where all the relations hold, and 0 elsewhere."""

    def of(relation: sympy.Rel) -> sympy.Expr:
        if relation.is_Equality:
            gap = relation.lhs - relation.rhs
            return Indicator(gap, 1) * Indicator(-gap, 1)
        return Indicator(relation.gts - relation.lts, int("=" in relation.rel_op))

    return sympy.Mul(*map(of, relations))


def _reach(value: sympy.Expr) -> float:
    """Roughly how large the value is, with every symbol at 1 and nothing cancelling."""
    if isinstance(value, Held):
        return 0.0
    if value.is_number:
        return float(abs(value.evalf(5)))
    if value.is_Add or value.is_Mul:
        parts = [_reach(part) for part in value.args]
        return sum(parts) if value.is_Add else math.prod(parts)
    if value.is_Pow and not value.exp.is_negative:
        return float(sympy.Float(_reach(value.base)) ** min(_reach(value.exp), 1e6))
    return 1.0 if value.is_Pow else max(map(_reach, value.args), default=1.0)


def _digits(value: sympy.Expr) -> float:
    """Roughly how many digits the numbers in the value come to, once multiplied out."""
    if value.is_Rational:
        return math.log10(max(abs(value.p), value.q))
    if value.is_Pow:
        return _digits(value.base) * _reach(value.exp)
    if value.is_number:
        return math.log10(max(_reach(value), 1))
    parts = [_digits(part) for part in value.args]
    return sum(parts) if value.is_Mul else max(parts, default=0.0)


def _exp(value: sympy.Expr) -> sympy.Expr:
    for term in sympy.Add.make_args(value):
        # SymPy turns exp(a log(b)) into the power b^a.
        if (term.is_number or term.has(sympy.log)) and _reach(term) > limits.EXPONENT:
            raise TooLargeError
    return sympy.exp(value)


def _fast_growing(function: Callable[..., sympy.Expr]) -> Callable[..., sympy.Expr]:
    def guarded(*values: sympy.Expr) -> sympy.Expr:
        if any(value.is_number and _reach(value) > limits.EXPONENT for value in values):
            raise TooLargeError
        return function(*values)

    return guarded


_gamma, _factorial = _fast_growing(sympy.gamma), _fast_growing(sympy.factorial)

# Each name's number of arguments (None for two or more), and what it builds.
FUNCTIONS: dict[str, tuple[int | None, Callable[..., sympy.Expr]]] = {
    "min": (None, lambda *values: sympy.Min(*values, evaluate=False)),
    "max": (None, lambda *values: sympy.Max(*values, evaluate=False)),
    "exp": (1, _exp),
    "ln": (1, sympy.log),
    "log2": (1, lambda value: sympy.log(value, 2)),
    "log10": (1, lambda value: sympy.log(value, 10)),
    "log1p": (1, lambda value: sympy.log(1 + value)),
    "abs": (1, sympy.Abs),
    "arctan": (1, sympy.atan),
    **{name: (1, getattr(sympy, name)) for name in ("sqrt", "log", "sin", "cos", "tan", "atan")},
    **{
        name: (1, _fast_growing(getattr(sympy, name)))
        for name in ("sinh", "cosh", "tanh", "erf", "erfc")
    },
    "factorial": (1, _factorial),
    "binomial": (2, lambda n, k: _factorial(n) / (_factorial(k) * _factorial(n - k))),
    "Gamma": (1, _gamma),
    "lgamma": (1, lambda value: sympy.log(_gamma(value))),
    "loggamma": (1, lambda value: sympy.log(_gamma(value))),
    "Beta": (2, lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b)),
}
FUNCTIONS |= {name.capitalize(): FUNCTIONS[name] for name in ("min", "max", "abs")}  # as printed

# Only a log-density has these, and only where it does not use the name as a symbol.
DENSITY_FUNCTIONS: dict[str, tuple[int | None, Callable[..., sympy.Expr]]] = {
    "Phi": (1, Phi),
    "phi": (1, phi),
    "logPhi": (1, lambda value: sympy.log(Phi(value))),
    "besseli": (2, sympy.besseli),
    "besselk": (2, sympy.besselk),
    "besselj": (2, sympy.besselj),
}
DENSITY_FUNCTIONS |= {
    f"{letter}{joint}{order}": (1, partial(DENSITY_FUNCTIONS[f"bessel{letter.lower()}"][1], order))
    for letter in "IJK"
    for joint in ("", "_")
    for order in (0, 1)
}
