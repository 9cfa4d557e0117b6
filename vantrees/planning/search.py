"""The search for two neighbouring multiples, one ruled out and one not."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from vantrees.base import limits

Evidence = TypeVar("Evidence")
LONGEST_FIRST_STRIDE = math.log(1e3)


class Decimals:
    """The multiples of a budget, to so many digits, within a range that no study leaves."""

    least, most = Fraction(1, 10**60), Fraction(10**60)

    def __init__(self, digits: int) -> None:
        self._digits = Context(digits, ROUND_CEILING)

    def snap(self, factor: Fraction) -> Fraction:
        return Fraction(self._decimal(factor))

    def after(self, factor: Fraction) -> Fraction:
        return Fraction(self._digits.next_plus(self._decimal(factor)))

    def before(self, factor: Fraction) -> Fraction:
        return Fraction(self._digits.next_minus(self._decimal(factor)))

    def _decimal(self, factor: Fraction) -> Decimal:
        return self._digits.divide(factor.numerator, factor.denominator)


@dataclass(frozen=True)
class WholeNumbers:
    """Multiples of `sizes`, which round up. The largest of those that round alike counts."""

    sizes: Collection[int]

    @property
    def least(self) -> Fraction:
        return Fraction(1, max(self.sizes))

    @property
    def most(self) -> Fraction:
        return Fraction(limits.COUNT, max(self.sizes))

    def snap(self, factor: Fraction) -> Fraction:
        return min(Fraction(math.ceil(factor * size), size) for size in self.sizes)

    def after(self, factor: Fraction) -> Fraction:
        return min(Fraction(math.floor(factor * size) + 1, size) for size in self.sizes)

    def before(self, factor: Fraction) -> Fraction:
        return max(Fraction(math.ceil(factor * size) - 1, size) for size in self.sizes)


Multiples = Decimals | WholeNumbers


class Probe(NamedTuple, Generic[Evidence]):
    """`excess` is log(floor / target). It only guides the search."""

    factor: Fraction
    ruled_out: bool
    excess: float
    evidence: Evidence


def bracket(
    start: Probe[Evidence], probe: Callable[[Fraction], Probe[Evidence]], multiples: Multiples
) -> tuple[Probe[Evidence] | None, Probe[Evidence] | None]:
    """A multiple that is ruled out, and the next, which is not. One is None if the range ends.

    Each was probed itself, so this holds even where a solver's floors are not quite monotone.
    """
    near = start
    # The floor is about inversely proportional to most quantities.
    stride = min(max(1.2 * abs(start.excess), 0.01), LONGEST_FIRST_STRIDE)
    while near.factor != (multiples.most if start.ruled_out else multiples.least):
        leap = Fraction(math.exp(stride))
        if start.ruled_out:
            far = probe(min(multiples.snap(near.factor * leap), multiples.most))
        else:
            shorter = min(multiples.snap(near.factor / leap), multiples.before(near.factor))
            far = probe(max(shorter, multiples.least))
        if far.ruled_out != start.ruled_out:
            low, high = (near, far) if start.ruled_out else (far, near)
            return _narrowed(low, high, probe, multiples)
        near, stride = far, min(3 * stride, 100)
    return (near, None) if start.ruled_out else (None, near)


def _narrowed(
    low: Probe[Evidence],
    high: Probe[Evidence],
    probe: Callable[[Fraction], Probe[Evidence]],
    multiples: Multiples,
) -> tuple[Probe[Evidence], Probe[Evidence]]:
    """The Illinois method on logarithms. Every fifth step bisects, in case the floor is flat."""
    above, below, last = abs(low.excess), abs(high.excess), None
    for step in count(1):
        if (first := multiples.after(low.factor)) >= high.factor:
            break
        part = above / (above + below) if step % 5 and 0 < above + below < math.inf else 0.5
        growth = math.expm1(part * math.log1p(high.factor / low.factor - 1))
        guess = multiples.snap(low.factor * (1 + Fraction(growth)))
        found = probe(min(max(guess, first), multiples.before(high.factor)))
        relief = 2 if found.ruled_out == last else 1
        if last := found.ruled_out:
            low, above, below = found, abs(found.excess), below / relief
        else:
            high, above, below = found, above / relief, abs(found.excess)
    return low, high
