"""Where each term of an order leads, and the boundaries between those regions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy

from vantrees.symbolic.rates.crossings import OutOfReachError, crossing, scale
from vantrees.symbolic.rates.facts import Facts
from vantrees.symbolic.rates.inequalities import AtMostOne, Signs
from vantrees.symbolic.rates.logarithms import plainer, shortest_power
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Order

Clause = tuple[Monomial, ...]  # one of them is at most 1
Region = list[Clause]  # all of them hold


class Boundary(NamedTuple):
    """`subject` <= `threshold` if `is_upper`, and otherwise >=."""

    subject: sympy.Symbol
    threshold: Monomial
    is_upper: bool


def regions(order: Order, facts: Facts) -> list[tuple[Monomial, Region]]:
    """A term leads where it tops its own branch, and is below some term of every other."""
    found: list[tuple[Monomial, Region]] = []
    for branch in order:
        for term in branch:
            region: Region = [(other / term,) for other in branch if other != term]
            region += [tuple(term / other for other in each) for each in order if term not in each]
            region = [tuple(plainer(ratio, facts.signs) for ratio in clause) for clause in region]
            found.append((term, _simplified(region, facts)))
    for entry in reversed(found.copy()):
        term, region = entry
        rivals = [other[1] for other in found if other is not entry and other[0] == term]
        if any(all(_follows(clause, region, facts) for clause in each) for each in rivals):
            found = [other for other in found if other is not entry]
    return found


def _sure(region: Region) -> Iterator[AtMostOne]:
    return (AtMostOne(clause[0]) for clause in region if len(clause) == 1)


def _follows(clause: Clause, region: Region, facts: Facts) -> bool:
    denied = [AtMostOne(each).negated() for each in clause]
    return clause in region or not facts.possible([*_sure(region), *denied])


def _simplified(region: Region, facts: Facts) -> Region:
    region = list(region)
    for place in range(len(region)):
        for option in region[place]:
            rest = tuple(other for other in region[place] if other != option)
            inside = [*_sure(region), AtMostOne(option, True)]
            inside += [AtMostOne(other).negated() for other in rest]
            if rest and not facts.possible(inside):
                region[place] = rest
    for place in reversed(range(len(region))):
        if _follows(region[place], others := region[:place] + region[place + 1 :], facts):
            region = others
    return region


def condition(region: Region, signs: Signs, subjects: Sequence[sympy.Symbol] = ()) -> sympy.Basic:
    return sympy.And(*(sympy.Or(*(comparison(m, signs, subjects) for m in c)) for c in region))


def comparison(
    monomial: Monomial, signs: Signs, subjects: Sequence[sympy.Symbol] = (), strict: bool = False
) -> sympy.Basic:
    """monomial <= 1, solved for the first of the `subjects` that it can be, or else kept short."""
    at_most, at_least = (sympy.Lt, sympy.Gt) if strict else (sympy.Le, sympy.Ge)
    if boundary := _boundary(monomial, signs, subjects):
        kind = at_most if boundary.is_upper else at_least
        return kind(boundary.subject, boundary.threshold.expr(), evaluate=False)
    monomial = shortest_power(monomial, signs)
    left = Monomial({atom: e for atom, e in monomial.powers.items() if signs.of(e) != -1})
    small, large = left.expr(), (left / monomial).expr()
    if small.is_number:
        return at_least(large, small, evaluate=large.is_number)
    return at_most(small, large, evaluate=False)


def tidied(when: sympy.Basic) -> sympy.Basic:
    """n >= 1000 for 1e4 <= 10 n, as it stands once the numbers have gone in."""
    if isinstance(when, sympy.And | sympy.Or):
        return when.func(*map(tidied, when.args))
    if not when.is_Relational:
        return when
    when = when.reversed if when.lhs.is_number else when
    factor, rest = when.lhs.as_coeff_Mul()
    return when.func(rest, when.rhs / factor, evaluate=False) if factor > 0 else when


def _boundary(
    monomial: Monomial, signs: Signs, subjects: Sequence[sympy.Symbol]
) -> Boundary | None:
    for subject in subjects:
        with suppress(OutOfReachError):
            if scale(monomial, subject) == subject and (sign := signs.of(monomial.powers[subject])):
                return Boundary(subject, crossing(monomial, subject, signs), sign == 1)
    return None


def beyond_one(region: Region, facts: Facts, budgets: Sequence[sympy.Symbol]) -> sympy.Basic:
    """When the region has a boundary rho >= threshold with a threshold above 1."""

    def passes_one(monomial: Monomial) -> sympy.Basic:
        boundary = _boundary(monomial, facts.signs, budgets)
        if boundary is None or boundary.is_upper:
            return sympy.false
        inverse = plainer(boundary.threshold**-1, facts.signs)
        if not facts.possible([*_sure(region), AtMostOne(inverse, True)]):
            return sympy.false
        return comparison(inverse, facts.signs, strict=True)

    return sympy.Or(*(sympy.And(*map(passes_one, clause)) for clause in region))
