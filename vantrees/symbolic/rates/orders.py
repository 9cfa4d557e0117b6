"""Orders of magnitude: minima of maxima of monomials, since up to constants a sum is a maximum."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import sympy

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.symbolic.formula.values import maximum, minimum
from vantrees.symbolic.rates.facts import Facts
from vantrees.symbolic.rates.inequalities import AtMostOne
from vantrees.symbolic.rates.monomials import ONE, Monomial

Branch = tuple[Monomial, ...]  # their maximum; 0 if empty
Order = tuple[Branch, ...]  # their minimum; infinite if empty

ZERO: Order = ((),)
TOO_MANY = (
    f"multiplied out, this is a minimum of over {limits.CASES} cases, or has over {limits.TERMS} "
    "terms in one. Use fewer groups, minima or resolutions."
)


class TooManyCasesError(InputError):
    """An order outgrew the limits on its size."""


def smaller(orders: Iterable[Order]) -> Order:
    return _absorbed(chain(*orders))


def larger(orders: Iterable[Order]) -> Order:
    found = ZERO
    for order in orders:
        found = _absorbed(a + b for a, b in product(found, order))
    return found


def times(orders: Iterable[Order]) -> Order:
    found: Order = ((ONE,),)
    for order in orders:
        found = _absorbed([x * y for x in a for y in b] for a, b in product(found, order))
    return found


def reciprocal(order: Order) -> Order:
    return larger(tuple((term**-1,) for term in branch) for branch in order)


def size(order: Order) -> int:
    return sum(map(len, order))


def terms_of(order: Order) -> Iterator[Monomial]:
    return chain(*order)


def _absorbed(branches: Iterable[Sequence[Monomial]]) -> Order:
    """Without repeats, or a maximum that has all the terms of another."""
    kept: dict[frozenset[Monomial], Branch] = {}
    for branch in branches:
        new = frozenset(branch)
        if not any(other <= new for other in kept):
            kept = {other: own for other, own in kept.items() if not new < other}
            kept[new] = tuple(dict.fromkeys(branch))
        if len(kept) > limits.CASES or len(new) > limits.TERMS:
            raise TooManyCasesError(TOO_MANY)
    return tuple(kept.values())


def _undercuts(terms: Branch, order: Order, facts: Facts) -> bool:
    """Whether max(terms) may be strictly below the order anywhere."""
    if facts.exhausted:
        return True
    choices = sorted(([t for t in branch if t not in terms] for branch in order), key=len)
    trials: list[list[Monomial]] = [[]]
    while trials:
        above = trials.pop()
        if facts.possible(AtMostOne(term / other, True) for term in terms for other in above):
            unmet = next((c for c in choices if not any(term in c for term in above)), None)
            if unmet is None:
                return True
            trials += [[*above, term] for term in unmet]
    return False


def leading_branches(order: Order, facts: Facts) -> Order:
    """Without the branches that are nowhere the minimum."""
    for branch in reversed(order):
        others = tuple(other for other in order if other is not branch)
        if others and not _undercuts(branch, others, facts):
            order = others
    return order


def pruned(order: Order, facts: Facts) -> Order:
    """The same function wherever the facts hold, without what never decides its value."""
    branches = list(leading_branches(order, facts))
    for place, branch in enumerate(branches):
        for term in reversed(branch):
            rest = tuple(other for other in branches[place] if other != term)
            if rest and not _undercuts(rest, tuple(branches), facts):
                branches[place] = rest
    return leading_branches(_absorbed(branches), facts)


class Form(NamedTuple):
    """An order, or its reciprocal if `inverted`, which is a max of minima."""

    order: Order
    inverted: bool = False

    def flipped(self) -> "Form":
        """The same function, with min and max in the other order."""
        return Form(reciprocal(self.order), not self.inverted)

    def simplest(self, facts: Facts) -> "Form":
        form = self._shorter()
        form = Form(pruned(form.order, facts), form.inverted)
        if (other := form._flipped_within(2 * size(form.order))) is None:
            return form
        other = Form(pruned(other.order, facts), other.inverted)
        return min(form, other, key=lambda each: (size(each.order), each.inverted))

    def _shorter(self) -> "Form":
        return self._flipped_within(size(self.order) - 1) or self

    def _flipped_within(self, most: int) -> "Form | None":
        try:
            flipped = self.flipped()
        except TooManyCasesError:
            return None
        return flipped if size(flipped.order) <= most else None

    def value_of(self, term: Monomial) -> Monomial:
        return term**-1 if self.inverted else term

    def expr(self, as_sum: bool = False, bare: bool = False) -> sympy.Expr:
        greatest = sympy.Add if as_sum else maximum
        outer, inner = (greatest, minimum) if self.inverted else (minimum, greatest)
        return outer(*(inner(*(self.value_of(t).expr(bare) for t in b)) for b in self.order))
