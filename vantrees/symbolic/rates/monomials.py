"""Products of powers, whose exponents are rational functions of symbols such as alpha."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Any, Self
from weakref import WeakValueDictionary

import sympy

from vantrees.base import limits
from vantrees.base.errors import InputError

Exponent = Any  # an element of a SymPy FracField, in which equal values look the same
Atom = Any  # a symbol, a number above 1, a `Function`, or a formula that is left whole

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

    @cached_property
    def functions(self) -> list["Function"]:
        return [atom for atom in self.powers if isinstance(atom, Function)]

    @cached_property
    def logs(self) -> list["Log"]:
        return [atom for atom in self.powers if isinstance(atom, Log)]

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        """Its other atoms, also those inside its functions."""
        own = frozenset(self.powers).difference(self.functions)
        return own.union(*(each.inner.leaves for each in self.functions))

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
    def expr(self, bare: bool = False) -> sympy.Expr:
        """As it is written by hand: (m n^2)^a, where the exponents are a and 2a.

        A `bare` logarithm is log(x) and not log(e + x), which is right only for large x.
        """
        groups: dict[sympy.Expr, dict[Atom, sympy.Rational]] = {}
        factors = []
        for atom, exponent in self.powers.items():
            multiple, unit = _split(exponent)
            if isinstance(atom, Exp):
                factors.append(sympy.exp(_times(multiple, unit) * atom.inner.expr(bare)))
            else:
                own, base = groups.setdefault(unit, {}), _base(atom, bare)
                own[base] = own.get(base, 0) + multiple
        groups = {unit: {b: e for b, e in own.items() if e} for unit, own in groups.items()}
        return sympy.Mul(*factors, *(_grouped(own, unit) for unit, own in groups.items() if own))


ONE = Monomial({})


@dataclass(frozen=True)
class Function:
    """An atom that is a function of a monomial."""

    inner: Monomial
    is_number = False

    def of(self, inner: Monomial) -> Self:
        return replace(self, inner=inner)


class Exp(Function):
    """exp(inner). A constant factor in the argument is in the atom's exponent."""


class Log(Function):
    """log(e + inner), up to constants. `logarithms.log` makes them."""


@dataclass(frozen=True)
class ExactLog(Function):
    """log(e + inner) / divisor, with its constants."""

    divisor: Exponent


def _base(atom: Atom, bare: bool) -> sympy.Expr:
    if not isinstance(atom, Function):
        # SymPy would look for exact roots of a rational.
        return sympy.Float(atom) if atom.is_number else atom
    logarithm = sympy.log(atom.inner.expr(bare) + (0 if bare else sympy.E))
    return logarithm / atom.divisor.as_expr() if isinstance(atom, ExactLog) else logarithm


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
