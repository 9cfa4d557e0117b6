"""Products of powers, whose exponents are rational functions of symbols such as alpha."""

import operator
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, reduce
from typing import Any

import sympy

from vantrees.base.errors import InputError

Exponent = Any  # an element of a SymPy FracField, in which equal values look the same
Atom = Any  # a symbol, a number above 1, or a formula such as log(n) that is left whole

_LARGEST_INNER_POWER = 4
_MOST_DIGITS = 100


def _remembered(operation: Callable[..., Exponent]) -> Callable[..., Exponent]:
    """A derivation meets few distinct exponents, and each operation costs a polynomial gcd."""
    return lru_cache(2**16)(lambda a, b: _shared(operation(a, b)))


@lru_cache(2**16)
def _shared(exponent: Exponent) -> Exponent:
    """One object for equal exponents, so that comparing them is quick."""
    return exponent


_add, _multiply, _divide = map(_remembered, (operator.add, operator.mul, operator.truediv))


class Monomial:
    """The product of atom^exponent. Its logarithm is linear in those of the atoms."""

    def __init__(self, powers: Mapping[Atom, Exponent]) -> None:
        self.powers = {atom: exponent for atom, exponent in powers.items() if exponent}
        self._key = frozenset(self.powers.items())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Monomial) and self._key == other._key

    def __mul__(self, other: "Monomial") -> "Monomial":
        powers = dict(self.powers)
        for atom, exponent in other.powers.items():
            powers[atom] = _add(powers[atom], exponent) if atom in powers else exponent
        return Monomial(powers)

    def __truediv__(self, other: "Monomial") -> "Monomial":
        return self * other**-1

    def __pow__(self, power: Exponent) -> "Monomial":
        return Monomial({atom: _multiply(own, power) for atom, own in self.powers.items()})

    def root(self, degree: Exponent) -> "Monomial":
        return Monomial({atom: _divide(own, degree) for atom, own in self.powers.items()})

    def without(self, atom: Atom) -> "Monomial":
        return Monomial({other: own for other, own in self.powers.items() if other != atom})

    def solved(self, atom: Atom) -> "Monomial":
        """The value of the atom at which the monomial is 1."""
        return self.without(atom).root(self.powers[atom]) ** -1

    def replaced(self, atom: Atom, value: "Monomial") -> "Monomial":
        return self.without(atom) * value ** self.powers[atom] if atom in self.powers else self

    def expr(self) -> sympy.Expr:
        """As it is written by hand: (m n^2)^a, where the exponents are a and 2a."""
        groups: dict[sympy.Expr, dict[Atom, sympy.Rational]] = {}
        for atom, exponent in self.powers.items():
            multiple, unit = _split(exponent)
            # SymPy would look for exact roots of a rational.
            base = sympy.Float(atom) if atom.is_number else atom
            groups.setdefault(unit, {})[base] = multiple
        return sympy.Mul(*(_grouped(multiples, unit) for unit, multiples in groups.items()))


ONE = Monomial({})


@cache
def _split(exponent: Exponent) -> tuple[sympy.Rational, sympy.Expr]:
    """The exponent as a number times a unit that its multiples share."""
    if max(exponent.numer.max_norm(), exponent.denom.max_norm()) > 10**_MOST_DIGITS:
        raise InputError(f"an exponent has over {_MOST_DIGITS} digits. Use simpler fractions.")
    (top, above), (bottom, below) = exponent.numer.primitive(), exponent.denom.primitive()
    sign = 1 if above.LC > 0 else -1
    unit = (sign * above).as_expr() / below.as_expr()
    return sympy.Rational(sign * int(top), int(bottom)), unit


def _grouped(multiples: Mapping[Atom, sympy.Rational], unit: sympy.Expr) -> sympy.Expr:
    shared = abs(reduce(lambda a, b: a.gcd(b), multiples.values()))
    if all(multiple < 0 for multiple in multiples.values()):
        shared = -shared
    inner_powers = [abs(multiple / shared) for multiple in multiples.values()]
    whole = sum((multiple * unit).is_Integer for multiple in multiples.values())
    if (
        min(inner_powers) > 1
        or max(inner_powers) > _LARGEST_INNER_POWER
        or 2 * whole >= len(multiples)
    ):
        return sympy.Mul(*(base ** _times(own, unit) for base, own in multiples.items()))
    inner = sympy.Mul(*(base ** (own / shared) for base, own in multiples.items()))
    return inner ** _times(shared, unit)


def _times(multiple: sympy.Rational, unit: sympy.Expr) -> sympy.Expr:
    """1/(2 alpha + 2), which SymPy would write as 1/(2 (alpha + 1))."""
    above, below = unit.as_numer_denom()
    return multiple.p * above / (multiple.q * below)
