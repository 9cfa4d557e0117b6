"""Balls as Arb's numbers, with `balls.BITS` bits and no limit on their size."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from flint import arb, arb_mat
from numpy.typing import ArrayLike, NDArray

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.enclosures import Balls, OnArrays


class ArbBalls(Balls):
    def __init__(self, entries: Any) -> None:
        self.entries: NDArray[Any] = np.asarray(entries, object)

    @classmethod
    def of(cls, middle: ArrayLike, radius: ArrayLike | None = None) -> Self:
        given = (middle,) if radius is None else (middle, radius)
        return cls(_each(arb, *(np.asarray(x, float) for x in given)))

    @classmethod
    def of_matrix(cls, matrix: arb_mat) -> Self:
        entries = np.fromiter(matrix.entries(), object)
        return cls(entries.reshape(matrix.nrows(), matrix.ncols()))

    def matrix(self) -> arb_mat:
        rows, columns = self.shape
        return arb_mat(rows, columns, self.entries.ravel().tolist())

    @property
    def shape(self) -> tuple[int, ...]:
        return self.entries.shape

    def near(self) -> Array:
        return self.entries.astype(float)

    def up(self) -> Array:
        return np.asarray(_each(balls.up, self.entries), float)

    def total(self) -> arb:
        return sum(self.entries.flat, arb(0))

    def arranged(self, function: OnArrays, *others: Self) -> Self:
        return type(self)(function(self.entries, *(other.entries for other in others)))

    def added(self, function: OnArrays, terms: int) -> Self:
        return type(self)(function(self.entries) + arb(0))  # an empty sum is an int

    def __neg__(self) -> Self:
        return type(self)(-self.entries)

    def __add__(self, other: Self | ArrayLike) -> Self:
        return type(self)(self.entries + self.enclosed(other).entries)

    def __mul__(self, other: Self | ArrayLike) -> Self:
        return type(self)(self.entries * self.enclosed(other).entries)

    def __matmul__(self, other: Self | ArrayLike) -> Self:
        other = self.enclosed(other)
        left, right = self._matrices(), other._matrices()
        stack = np.broadcast_shapes(left.shape, right.shape)
        products = np.empty((*stack, self.shape[-2], other.shape[-1]), object)
        for place, (a, b) in zip(np.ndindex(stack), np.broadcast(left, right), strict=True):
            products[place] = self.of_matrix(a * b).entries
        return type(self)(products)

    def dot(self, other: Self | ArrayLike) -> Self:
        return (self * other).sum()

    def inverse(self) -> Self:
        return type(self)(_each(_inverse, self.entries))

    def sqrt(self) -> Self:
        return type(self)(_each(_root, self.entries))

    def clip(self, low: ArrayLike, high: ArrayLike = np.inf) -> Self:
        return type(self)(_each(_clipped, self.entries, low, high))

    def each(self, function: Callable[[arb], arb]) -> Self:
        return type(self)(_each(function, self.entries))

    def _matrices(self) -> NDArray[Any]:
        matrices = np.empty(self.shape[:-2], object)
        for place in np.ndindex(matrices.shape):
            matrices[place] = self[place].matrix()
        return matrices


def _each(function: OnArrays, *arrays: Any) -> Any:
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


def _inverse(ball: arb) -> arb:
    return 1 / ball if ball > 0 and ball.is_finite() else arb(math.nan)


def _root(ball: arb) -> arb:
    return ball.sqrt() if ball > 0 else arb(0).union(_clipped(ball, 0, math.inf).abs_upper().sqrt())


def _clipped(ball: arb, low: float, high: float) -> arb:
    if not ball.is_finite():
        return arb(math.nan)
    ball = ball.max(low)
    return ball if high == math.inf else ball.min(high)
