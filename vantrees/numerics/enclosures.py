"""Arrays of balls, in either of two arithmetics: `float_balls` is quick, and `arb_balls` is narrow.

Each result holds the exact one for any points of its operands. Floats and their arrays count as
exact. A ball that is not finite holds every number. All work is inside `balls.precision()`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from flint import arb
from numpy.typing import ArrayLike, NDArray

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices

OnArrays = Callable[..., Any]


class Balls(ABC):
    __array_ufunc__ = None  # so that NumPy never takes one for a float

    @classmethod
    @abstractmethod
    def of(cls, middle: ArrayLike, radius: ArrayLike | None = None) -> Self: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def near(self) -> Array:
        """Floats near the middles. They may guide a proof, but are no part of one."""

    @abstractmethod
    def up(self) -> Array:
        """Floats at or above the balls."""

    @abstractmethod
    def total(self) -> arb:
        """The sum of all entries."""

    @abstractmethod
    def arranged(self, function: OnArrays, *others: Self) -> Self:
        """A function of arrays that only moves or copies their entries."""

    @abstractmethod
    def added(self, function: OnArrays, terms: int) -> Self:
        """A function of an array, each of whose results adds up at most so many entries."""

    @abstractmethod
    def __neg__(self) -> Self: ...

    @abstractmethod
    def __add__(self, other: Self | ArrayLike) -> Self: ...

    @abstractmethod
    def __mul__(self, other: Self | ArrayLike) -> Self: ...

    @abstractmethod
    def __matmul__(self, other: Self | ArrayLike) -> Self: ...

    @abstractmethod
    def dot(self, other: Self | ArrayLike) -> Self:
        """Along the last axis."""

    @abstractmethod
    def inverse(self) -> Self:
        """1/x, which is not finite unless x is positive."""

    @abstractmethod
    def sqrt(self) -> Self:
        """Of the positive part."""

    @abstractmethod
    def clip(self, low: ArrayLike, high: ArrayLike = np.inf) -> Self: ...

    @classmethod
    def whole(cls, numbers: ArrayLike) -> Self:
        """Whole numbers of any size, or the floats nearest to them."""
        floats = np.asarray(numbers, float)
        return cls.of(floats, np.spacing(floats) * (floats >= 2**53))

    def enclosed(self, other: Self | ArrayLike) -> Self:
        return other if isinstance(other, type(self)) else self.of(other)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return self.shape[0]

    def __sub__(self, other: Self | ArrayLike) -> Self:
        return self + -self.enclosed(other)

    def __truediv__(self, other: Self | ArrayLike) -> Self:
        return self * self.enclosed(other).inverse()

    def __getitem__(self, index: Any) -> Self:
        return self.arranged(lambda x: x[index])

    @property
    def mT(self) -> Self:
        return self.arranged(lambda x: x.mT)

    def reshape(self, *shape: int) -> Self:
        return self.arranged(lambda x: x.reshape(shape))

    def replaced(self, places: Any, other: Self) -> Self:
        def put(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            old = old.copy()
            old[places] = new
            return old

        return self.arranged(put, other)

    def down(self) -> Array:
        return -(-self).up()

    def least(self, other: Self) -> Self:
        """Of two upper bounds, the one with the lower upper end."""
        is_lower = other.up() < self.up()
        return self.arranged(lambda ours, theirs: np.where(is_lower, theirs, ours), other)

    def square(self) -> Self:
        return self * self

    def sum(self, axis: int = -1) -> Self:
        return self.added(lambda x: x.sum(axis=axis), self.shape[axis])

    def grouped(self, groups: Indices, size: int) -> Self:
        """For each of `size` groups, the sum of its members along the first axis."""

        def by_group(values: NDArray[Any]) -> NDArray[Any]:
            sums = np.zeros((size, *values.shape[1:]), values.dtype)
            np.add.at(sums, groups, values)
            return sums

        return self.added(by_group, int(np.bincount(groups).max()))

    def trace(self) -> Self:
        return self.arranged(np.linalg.diagonal).sum()

    def norm(self) -> Self:
        """Each matrix's Frobenius norm."""
        return self.dot(self).sum().sqrt()
