"""The minimum of an order over its resolutions, by Fourier-Motzkin elimination in the logarithms.

A maximum of powers of p is least where a rising term meets a falling one, or at an end of the
range. Its minimum is the largest of the values at those meetings.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import sympy

from vantrees.base import limits
from vantrees.symbolic.rates import orders
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import UnknownSignError
from vantrees.symbolic.rates.monomials import ONE, Monomial
from vantrees.symbolic.rates.orders import Branch, Order, TooManyCasesError

LONGEST_MINIMISER = 40


class Row(NamedTuple):
    """A term of the maximum, made of `terms` and `ends`. With no `terms` it says monomial <= 1."""

    monomial: Monomial
    terms: frozenset[Monomial] = frozenset()
    ends: frozenset[Monomial] = frozenset()
    meetings: tuple[tuple[sympy.Symbol, Monomial], ...] = ()

    def at(self) -> dict[sympy.Symbol, Monomial]:
        """The resolutions at which its parts meet, as far as they fix them."""
        found: dict[sympy.Symbol, Monomial] = {}
        for p, place in reversed(self.meetings):
            for later, value in found.items():
                place = place.replaced(later, value)
            found.setdefault(p, place)
        return found


class Stage(NamedTuple):
    p: sympy.Symbol
    rising: list[Row]
    falling: list[Row]

    def meetings(self) -> Iterator[tuple[Row, Row, Row]]:
        for up, down in product(self.rising, self.falling):
            place = self.place(up, down)
            monomial = (up if up.terms else down).monomial.replaced(self.p, place)
            if not up.terms and not down.terms:
                monomial = down.monomial.solved(self.p) / up.monomial.solved(self.p)
            meetings = (*up.meetings, *down.meetings, (self.p, place))
            yield up, down, Row(monomial, up.terms | down.terms, up.ends | down.ends, meetings)

    def place(self, up: Row, down: Row) -> Monomial:
        if up.terms and down.terms:
            return (up.monomial / down.monomial).solved(self.p)
        return (down if up.terms else up).monomial.solved(self.p)

    def best(self) -> Order:
        """The least p at which some rising term has met every falling one, within the ends."""
        upper, lower = (
            tuple(row.monomial.solved(self.p) for row in rows if not row.terms)
            for rows in (self.rising, self.falling)
        )
        rising, falling = ([r for r in rows if r.terms] for rows in (self.rising, self.falling))
        branches = [(*lower, *(self.place(up, down) for down in falling)) for up in rising]
        if not rising and not falling:
            branches = [lower or (ONE,)]  # any p in the range will do
        return orders.smaller((branch,) for branch in [*branches, *((end,) for end in upper)])


class Minimum(NamedTuple):
    """The minimum of one `branch` is the largest of `rows`, wherever the `needs` are at most 1."""

    branch: Branch
    stages: list[Stage]
    rows: list[Row]
    needs: list[Monomial]

    @property
    def value(self) -> Branch:
        return tuple(dict.fromkeys(row.monomial for row in self.rows))

    def minimiser(self, givens: Givens) -> dict[sympy.Symbol, Order]:
        """From the last resolution back. One that is too long to write out stays a symbol."""
        found: dict[sympy.Symbol, Order] = {}
        for stage in reversed(self.stages):
            best = orders.pruned(stage.best(), givens.facts)
            for later, place in found.items():
                if orders.size(place):
                    with suppress(UnknownSignError, TooManyCasesError):
                        written = _replaced(best, later, place, givens)
                        best = written if orders.size(written) <= LONGEST_MINIMISER else best
            found[stage.p] = orders.pruned(best, givens.facts)
        return found


def _replaced(order: Order, p: sympy.Symbol, value: Order, givens: Givens) -> Order:
    def of_term(term: Monomial) -> Order:
        return orders.times(
            [((term.without(p),),), givens.reader.power(value, term.powers.get(p), p)]
        )

    return orders.smaller(orders.larger(map(of_term, branch)) for branch in order)


def minimise(branch: Branch, givens: Givens) -> Minimum:
    rows = [Row(term, terms=frozenset([term])) for term in branch]
    rows += [Row(end, ends=frozenset([end])) for end in givens.ranges]
    stages: list[Stage] = []
    for p in givens.over:
        by_sign: dict[int, list[Row]] = {1: [], 0: [], -1: []}
        for row in rows:
            exponent = row.monomial.powers.get(p)
            by_sign[givens.reader.signs.needed(exponent, p) if exponent else 0].append(row)
        stages.append(stage := Stage(p, by_sign[1], by_sign[-1]))
        if len(stage.rising) * len(stage.falling) > 5 * limits.TERMS:
            raise TooManyCasesError(orders.TOO_MANY)
        # By Chernikov's rule, a row with more parts than this follows from the others.
        met = (row for _, _, row in stage.meetings())
        rows = by_sign[0] + [r for r in met if len(r.terms) + len(r.ends) <= len(stages) + 1]
    return Minimum(
        branch,
        stages,
        [row for row in rows if row.terms],
        [row.monomial for row in rows if not row.terms],
    )


def places(
    term: Monomial, minima: Sequence[Minimum], givens: Givens
) -> dict[sympy.Symbol, Monomial]:
    """The best resolutions where this term leads, if every way to the term agrees on them."""
    ways = [row.at() for each in minima for row in each.rows if row.monomial == term]
    return {
        p: place
        for p, place in (ways[0] if ways else {}).items()
        if place.powers.keys().isdisjoint(givens.over) and all(way.get(p) == place for way in ways)
    }
