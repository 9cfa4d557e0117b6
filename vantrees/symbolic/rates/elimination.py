"""The minimum of an order over its resolutions, by Fourier-Motzkin elimination in the logarithms.

A maximum of monotone terms is least where a rising term meets a falling one, or at an end of the
range. Its minimum is the largest of the values at those meetings.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import sympy

from vantrees.base import limits
from vantrees.symbolic.rates import crossings, logarithms, orders
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import AtMostOne, Signs, UnknownSignError
from vantrees.symbolic.rates.monomials import ONE, Exp, Monomial
from vantrees.symbolic.rates.orders import Branch, Order, TooManyCasesError

LONGEST_MINIMISER = 40


class Row(NamedTuple):
    """A term of the maximum, made of `terms` and `ends`. With no `terms` it says monomial <= 1."""

    monomial: Monomial
    terms: frozenset[Monomial] = frozenset()
    ends: frozenset[Monomial] = frozenset()
    meetings: tuple[tuple[sympy.Symbol, Monomial], ...] = ()

    def at(self, signs: Signs) -> dict[sympy.Symbol, Monomial]:
        """The resolutions at which its parts meet, as far as they fix them."""
        found: dict[sympy.Symbol, Monomial] = {}
        for p, place in reversed(self.meetings):
            for later, value in found.items():
                place = logarithms.replaced(place, later, value, signs)
            found.setdefault(p, place)
        return found


class Stage(NamedTuple):
    p: sympy.Symbol
    rising: list[Row]
    falling: list[Row]
    signs: Signs

    def meetings(self) -> Iterator[tuple[Row, Row, Row]]:
        for up, down in product(self.rising, self.falling):
            place = self.place(up, down)
            if up.terms and down.terms:
                monomial = crossings.meeting(up.monomial, down.monomial, self.p, self.signs)
            elif up.terms or down.terms:
                term = (up if up.terms else down).monomial
                monomial = logarithms.replaced(term, self.p, place, self.signs)
            else:
                monomial = down.monomial.solved(self.p) / up.monomial.solved(self.p)
            meetings = (*up.meetings, *down.meetings, (self.p, place))
            yield up, down, Row(monomial, up.terms | down.terms, up.ends | down.ends, meetings)

    def place(self, up: Row, down: Row) -> Monomial:
        if up.terms and down.terms:
            return crossings.crossing(up.monomial / down.monomial, self.p, self.signs, exact=True)
        return (down if up.terms else up).monomial.solved(self.p)

    def levels(self) -> Iterator[tuple[Row, Row]]:
        """A term that only logarithms raise has a least value, which no other term need give."""
        for row in (*self.rising, *self.falling):
            level = crossings.level(row.monomial, self.p)
            if level and crossings.is_above_level(row.monomial, self.p, self.signs):
                yield row, row._replace(monomial=level)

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
            by_sign[crossings.direction(row.monomial, p, givens.facts.signs)].append(row)
        _check_exponentials(rows, p, givens)
        stages.append(stage := Stage(p, by_sign[1], by_sign[-1], givens.facts.signs))
        if len(stage.rising) * len(stage.falling) > 5 * limits.TERMS:
            raise TooManyCasesError(orders.TOO_MANY)
        # By Chernikov's rule, a row of powers with more parts than this follows from the others.
        most = math.inf if any(term.functions for term in branch) else len(stages) + 1
        met = [row for _, _, row in stage.meetings() if len(row.terms) + len(row.ends) <= most]
        rows = [*by_sign[0], *met, *(level for _, level in stage.levels())]
    return Minimum(
        branch,
        stages,
        [row for row in rows if row.terms],
        [row.monomial for row in rows if not row.terms],
    )


def _check_exponentials(rows: Sequence[Row], p: sympy.Symbol, givens: Givens) -> None:
    ends = [AtMostOne(row.monomial) for row in rows if not row.terms]
    for row in rows:
        fastest = crossings.scale(row.monomial, p)
        if isinstance(fastest, Exp) and not givens.facts.imply(AtMostOne(fastest.inner**-1), ends):
            least = f"{p} {'>=' if givens.facts.signs.of(fastest.inner.powers[p]) == 1 else '<='} 1"
            raise crossings.out_of_reach(
                row.monomial,
                f'its exponential is of order 1 unless {least}. Assume "{least}", or leave it out.',
            )


def places(
    term: Monomial, minima: Sequence[Minimum], givens: Givens
) -> dict[sympy.Symbol, Monomial]:
    """The best resolutions where this term leads, if every way to the term agrees on them."""
    ways = [
        row.at(givens.facts.signs) for each in minima for row in each.rows if row.monomial == term
    ]
    return {
        p: place
        for p, place in (ways[0] if ways else {}).items()
        if place.leaves.isdisjoint(givens.over) and all(way.get(p) == place for way in ways)
    }
