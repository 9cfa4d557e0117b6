"""Where each term of an order leads, and the boundaries between those regions."""

import math
from collections.abc import Iterator, Sequence

import sympy

from vantrees.symbolic.rates.inequalities import AtMostOne, Facts, Signs
from vantrees.symbolic.rates.monomials import Exponent, Monomial, remembered
from vantrees.symbolic.rates.orders import Order

Clause = tuple[Monomial, ...]  # one of them is at most 1
Region = list[Clause]  # all of them hold


def regions(order: Order, facts: Facts) -> list[tuple[Monomial, Region]]:
    """A term leads where it tops its own branch, and is below some term of every other."""
    found: list[tuple[Monomial, Region]] = []
    for branch in order:
        for term in branch:
            region: Region = [(other / term,) for other in branch if other != term]
            region += [tuple(term / other for other in each) for each in order if term not in each]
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
    if (subject := _subject(monomial, signs, subjects)) is not None:
        kind = at_most if signs.of(monomial.powers[subject]) == 1 else at_least
        return kind(subject, monomial.solved(subject).expr(), evaluate=False)
    roots = [monomial.root(e) ** sign for e in monomial.powers.values() if (sign := signs.of(e))]
    cleared = [
        root ** math.lcm(*(e.denom.content() for e in root.powers.values())) for root in roots
    ]
    monomial = min(roots + cleared, key=_length, default=monomial)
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


def _length(monomial: Monomial) -> tuple[int, str]:
    written = sorted(map(_unsigned, monomial.powers.values()))
    return sum(map(len, written)), "".join(written)


@remembered
def _unsigned(exponent: Exponent) -> str:
    return str(exponent).lstrip("-")


def _subject(
    monomial: Monomial, signs: Signs, subjects: Sequence[sympy.Symbol]
) -> sympy.Symbol | None:
    return next(
        (s for s in subjects if s in monomial.powers and signs.of(monomial.powers[s])), None
    )


def beyond_one(region: Region, facts: Facts, budgets: Sequence[sympy.Symbol]) -> sympy.Basic:
    """When the region has a boundary rho >= threshold with a threshold above 1."""

    def passes_one(monomial: Monomial) -> sympy.Basic:
        budget = _subject(monomial, facts.signs, budgets)
        if budget is None or facts.signs.of(monomial.powers[budget]) == 1:
            return sympy.false
        inverse = monomial.solved(budget) ** -1
        if not facts.possible([*_sure(region), AtMostOne(inverse, True)]):
            return sympy.false
        return comparison(inverse, facts.signs, strict=True)

    return sympy.Or(*(sympy.And(*map(passes_one, clause)) for clause in region))
