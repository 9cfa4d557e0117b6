"""Balls as a midpoint and a radius in floats, at the speed of the BLAS.

A sum of k products is off by at most k u / (1 - k u) times the sum of their sizes, plus 2^-1074 k
for underflow (Rump, "Verification methods"). That holds in any order of addition, with or without
fused multiply-adds. It assumes IEEE doubles that round to nearest and underflow gradually, and a
BLAS that forms each entry from its k products: not by Strassen's method, nor in fewer bits.
"""

import math
from typing import Self

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls, OnArrays

ROUNDOFF = 2.0**-53
# Every radius is at least this. It covers underflow, also where a term is added to a radius.
TINY = 2.0**-960


class FloatBalls(Balls):
    """Exact numbers have no `radius`."""

    def __init__(self, middle: Array, radius: Array | None) -> None:
        self.middle, self.radius = middle, radius

    @classmethod
    def of(cls, middle: ArrayLike, radius: ArrayLike | None = None) -> Self:
        middle = np.asarray(middle, float)
        return cls(middle, None if radius is None else np.full(middle.shape, TINY) + radius)

    @classmethod
    def _rounded(cls, middle: Array, radius: Array, terms: int = 1) -> Self:
        """Allows for the rounding of a radius that is a sum of so many terms, each with a few
        roundings of its own, and for the factor 1 / (1 - k u)."""
        radius *= 1 + (4 * terms + 16) * ROUNDOFF
        radius += TINY
        return cls(middle, radius)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.middle.shape

    def near(self) -> Array:
        return self.middle

    def up(self) -> Array:
        middle, radius = self.middle, self.radius
        edge = middle if radius is None else np.nextafter(middle + radius, np.inf)
        return np.where(np.isfinite(middle) & np.isfinite(edge), edge, np.inf)

    def total(self) -> arb:
        whole = self.reshape(-1).sum()
        is_finite = whole.up() < math.inf
        return arb(float(whole.middle), float(whole._sizes(0))) if is_finite else arb(math.nan)

    def arranged(self, function: OnArrays, *others: Self) -> Self:
        parts = self, *others
        middle = function(*(part.middle for part in parts))
        if all(part.radius is None for part in parts):
            return type(self)(middle, None)
        radii = (np.full(x.shape, TINY) if x.radius is None else x.radius for x in parts)
        return type(self)(middle, function(*radii))

    def added(self, function: OnArrays, terms: int) -> Self:
        return self._rounded(function(self.middle), function(self._sizes(terms * ROUNDOFF)), terms)

    def __neg__(self) -> Self:
        return type(self)(-self.middle, self.radius)

    def __add__(self, other: Self | ArrayLike) -> Self:
        other = self.enclosed(other)
        middle = self.middle + other.middle
        radius = ROUNDOFF * np.abs(middle)
        for part in self, other:
            if part.radius is not None:
                radius += part.radius
        return self._rounded(middle, radius)

    def __mul__(self, other: Self | ArrayLike) -> Self:
        return self._product(np.multiply, self.enclosed(other), 1)

    def __matmul__(self, other: Self | ArrayLike) -> Self:
        return self._product(np.matmul, self.enclosed(other), self.shape[-1])

    def dot(self, other: Self | ArrayLike) -> Self:
        return self._product(_dot, self.enclosed(other), self.shape[-1])

    def inverse(self) -> Self:
        return self._monotone(lambda x: np.where(x > 0, 1 / x, np.inf))

    def sqrt(self) -> Self:
        return self._monotone(lambda x: np.sqrt(np.maximum(x, 0)))

    def clip(self, low: ArrayLike, high: ArrayLike = np.inf) -> Self:
        return self._monotone(lambda x: np.minimum(np.maximum(x, low), high))

    def _sizes(self, share: float) -> Array:
        """share |middle| + radius."""
        sizes = np.abs(self.middle)
        if share != 1:
            sizes *= share
        if self.radius is not None:
            sizes += self.radius
        return sizes

    def _product(self, times: OnArrays, other: Self, terms: int) -> Self:
        """The radius is k u |a||b| + |a| rad(b) + rad(a) (|b| + rad(b))."""
        share = terms * ROUNDOFF
        if other.radius is not None:
            radius = times(np.abs(self.middle), other._sizes(share))
            if self.radius is not None:
                radius += times(self.radius, other._sizes(1))
        elif self.radius is not None:
            radius = times(self._sizes(share), other._sizes(1))
        else:  # without a radius beside it, k u |a| could underflow and then be multiplied
            radius = times(self._sizes(1), other._sizes(1)) * share
        return self._rounded(times(self.middle, other.middle), radius, terms)

    def _monotone(self, function: OnArrays) -> Self:
        """Of a function that floats round once."""
        middle = function(self.middle)
        radius = np.maximum(*(np.abs(function(end) - middle) for end in (self.down(), self.up())))
        return self._rounded(middle, radius + ROUNDOFF * np.abs(middle))


def _dot(one: Array, other: Array) -> Array:
    products: Array = np.einsum("...j,...j->...", one, other)
    return products
