"""The search for two neighbouring multiples, one ruled out and one not."""

import math
from collections.abc import Callable, Sequence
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

    sizes: Sequence[int]

    @property
    def least(self) -> Fraction:
        return Fraction(1, max(self.sizes))

    @property
    def most(self) -> Fraction:
        return Fraction(limits.COUNT, max(self.sizes))

    def snap(self, factor: Fraction) -> Fraction:
        top, bottom = factor.as_integer_ratio()
        return self._extreme(min, [-(-top * size // bottom) for size in self.sizes])

    def after(self, factor: Fraction) -> Fraction:
        top, bottom = factor.as_integer_ratio()
        return self._extreme(min, [top * size // bottom + 1 for size in self.sizes])

    def before(self, factor: Fraction) -> Fraction:
        top, bottom = factor.as_integer_ratio()
        return self._extreme(max, [(top * size - 1) // bottom for size in self.sizes])

    def _extreme(self, choose: Callable[[list[int]], int], numbers: list[int]) -> Fraction:
        """Of each number over its size. Two such differ by 0, or by 1 / (their sizes' product)."""
        unit = max(self.sizes) ** 2
        keys = [number * unit // size for number, size in zip(numbers, self.sizes, strict=True)]
        place = keys.index(choose(keys))
        return Fraction(numbers[place], self.sizes[place])


Multiples = Decimals | WholeNumbers


class Probe(NamedTuple, Generic[Evidence]):
    """`excess` is log(floor / target). It only guides the search."""

    factor: Fraction
    ruled_out: bool
    excess: float
    evidence: Evidence


# A probe that is ruled out and a larger one that is not, as far as either is known.
Ends = tuple[Probe[Evidence] | None, Probe[Evidence] | None]


def between(
    guess: Fraction, low: Probe[Evidence] | None, high: Probe[Evidence] | None, multiples: Multiples
) -> Fraction:
    """The multiple nearest to the `guess` that is within the range, and still open."""
    least = multiples.after(low.factor) if low else multiples.least
    return min(max(guess, least), multiples.before(high.factor) if high else multiples.most)


def closed(
    ends: Ends[Evidence], probe: Callable[[Fraction], Probe[Evidence]], multiples: Multiples
) -> Ends[Evidence]:
    """The `bracket`, from one known end or from both."""
    start, *others = filter(None, ends)
    return (
        _narrowed(start, others[0], probe, multiples)
        if others
        else bracket(start, probe, multiples)
    )


def bracket(
    start: Probe[Evidence], probe: Callable[[Fraction], Probe[Evidence]], multiples: Multiples
) -> Ends[Evidence]:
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
        if multiples.after(low.factor) >= high.factor:
            break
        part = above / (above + below) if step % 5 and 0 < above + below < math.inf else 0.5
        growth = math.expm1(part * math.log1p(high.factor / low.factor - 1))
        guess = multiples.snap(low.factor * (1 + Fraction(growth)))
        found = probe(between(guess, low, high, multiples))
        relief = 2 if found.ruled_out == last else 1
        if last := found.ruled_out:
            low, above, below = found, abs(found.excess), below / relief
        else:
            high, above, below = found, above / relief, abs(found.excess)
    return low, high
