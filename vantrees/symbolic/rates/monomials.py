"""Products of powers, whose exponents are rational functions of symbols such as alpha."""

import operator
from collections.abc import Mapping
from functools import cached_property, lru_cache, reduce
from typing import Any
from weakref import WeakValueDictionary

import sympy

from vantrees.base import limits
from vantrees.base.errors import InputError

Exponent = Any  # an element of a SymPy FracField, in which equal values look the same
Atom = Any  # a symbol, a number above 1, or a formula such as log(n) that is left whole

_LARGEST_INNER_POWER = 4

# A derivation meets few distinct exponents and monomials, and meets each of them many times.
remembered = lru_cache(2**16)
_add, _multiply, _divide = map(remembered, (operator.add, operator.mul, operator.truediv))
_KNOWN: "WeakValueDictionary[frozenset[Any], Monomial]" = WeakValueDictionary()


@remembered
def _shared(exponent: Exponent) -> Exponent:
    """One object for equal exponents, so that comparing them is quick."""
    return exponent


class Monomial:
    """The product of atom^exponent. Its logarithm is linear in those of the atoms.

    Equal monomials are one object, so they hash and compare by identity.
    """

    powers: dict[Atom, Exponent]

    def __new__(cls, powers: Mapping[Atom, Exponent]) -> "Monomial":
        new = super().__new__(cls)
        new.powers = {atom: _shared(exponent) for atom, exponent in powers.items() if exponent}
        return _KNOWN.setdefault(frozenset(new.powers.items()), new)

    @cached_property
    def numbers(self) -> list[Atom]:
        return [atom for atom in self.powers if atom.is_number]

    @remembered
    def __mul__(self, other: "Monomial") -> "Monomial":
        powers = dict(self.powers)
        for atom, exponent in other.powers.items():
            powers[atom] = _add(powers[atom], exponent) if atom in powers else exponent
        return Monomial(powers)

    def __truediv__(self, other: "Monomial") -> "Monomial":
        return self * other**-1

    @remembered
    def __pow__(self, power: Exponent) -> "Monomial":
        return Monomial({atom: _multiply(own, power) for atom, own in self.powers.items()})

    def root(self, degree: Exponent) -> "Monomial":
        return Monomial({atom: _divide(own, degree) for atom, own in self.powers.items()})

    def without(self, atom: Atom) -> "Monomial":
        return Monomial({**self.powers, atom: 0})

    @remembered
    def solved(self, atom: Atom) -> "Monomial":
        """The value of the atom at which the monomial is 1."""
        return self.without(atom).root(_multiply(self.powers[atom], -1))

    def replaced(self, atom: Atom, value: "Monomial") -> "Monomial":
        return self.without(atom) * value ** self.powers[atom] if atom in self.powers else self

    @remembered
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


@remembered
def _split(exponent: Exponent) -> tuple[sympy.Rational, sympy.Expr]:
    """The exponent as a number times a unit that its multiples share."""
    most = limits.EXPONENT_DIGITS
    if max(exponent.numer.max_norm(), exponent.denom.max_norm()) > 10**most:
        raise InputError(f"an exponent has over {most} digits. Use simpler fractions.")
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
        return sympy.Mul(*(_power(base, _times(own, unit)) for base, own in multiples.items()))
    inner = sympy.Mul(*(base ** (own / shared) for base, own in multiples.items()))
    return _power(inner, _times(shared, unit))


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """SymPy would search a symbolic exponent at length, and find nothing to simplify."""
    is_final = exponent.free_symbols and (base.is_Symbol or base.is_Mul)
    return sympy.Pow(base, exponent, evaluate=not is_final)


@remembered
def _times(multiple: sympy.Rational, unit: sympy.Expr) -> sympy.Expr:
    """1/(2 alpha + 2), which SymPy would write as 1/(2 (alpha + 1))."""
    above, below = unit.as_numer_denom()
    return multiple.p * above / (multiple.q * below)
