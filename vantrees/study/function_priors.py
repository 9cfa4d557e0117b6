"""Priors within a Sobolev class of functions."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.numerics import balls
from vantrees.numerics.matrices import Diagonal, Matrix
from vantrees.study.priors import Ball, Prior


@dataclass(frozen=True, eq=False)
class FunctionPrior(Prior):
    """A prior within the Sobolev class sum w_j theta_j^2 <= radius^2 on [0, 1]^dim.

    The theta_j are coefficients in the real trigonometric basis, which has one function for each
    frequency nu in Z^dim. They are sorted by w_j = (1 + 4 pi^2 |nu_j|^2)^smoothness.
    """

    smoothness: float
    radius: float
    dim: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.scale("smoothness", self.smoothness)
        vars(self).update(
            smoothness=checks.number("smoothness", self.smoothness, most=limits.SMOOTHNESS),
            radius=checks.scale("radius", self.radius),
            dim=checks.whole("dim", self.dim, most=limits.DOMAIN),
        )

    @abstractmethod
    def resolution(self, parameters: int) -> int:
        """How many basis functions the prior draws on."""


@dataclass(frozen=True, eq=False)
class Sobolev(FunctionPrior):
    """The class's first p coefficients fill an ellipsoid: J_pi = diag(lambda_p w_j / radius^2)."""

    def resolution(self, parameters: int) -> int:
        return parameters

    def information(self, names: Sequence[str]) -> Matrix:
        weights = sobolev_weights(self.smoothness, self.dim, len(names))
        values = balls.product_up(weights, Ball(self.radius).information(names).values)
        if values[-1] == math.inf:
            raise InputError("its information is beyond a float's range. Use fewer parameters.")
        return Diagonal(values)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unseen(FunctionPrior):
    """Two functions of the class, f and -f, that vanish at all the `points` that are observed.

    The first points + 1 basis functions span such an f, with |f|^2 = radius^2 / w_{points + 1}.
    The one parameter is the coefficient along f. No client may have information on it, and the
    risk is then at least |f|^2. So 1 / |f|^2 stands for J_pi.
    """

    points: int

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(points=checks.whole("points", self.points))
        if self.dim != 1:
            raise InputError(f"unseen is for functions of one variable; found dim = {self.dim}.")

    def resolution(self, parameters: int) -> int:
        return self.points + 1

    def information(self, names: Sequence[str]) -> Matrix:
        if len(names) != 1:
            raise InputError(f"unseen is for one parameter; found {len(names)}.")
        with balls.precision():
            weight = _weight(((self.points + 1) // 2) ** 2, self.smoothness)
            return Diagonal(np.array(balls.up(weight / arb(self.radius) ** 2)))


def _weight(squared_frequency: int, smoothness: float) -> arb:
    return (1 + 4 * squared_frequency * arb.pi() ** 2) ** smoothness


@lru_cache(maxsize=8)
def sobolev_weights(smoothness: float, dim: int, count: int) -> checks.Array:
    """w_1, ..., w_count, rounded up."""
    distinct, repeats = np.unique(squared_frequencies(dim, count), return_counts=True)
    with balls.precision():
        weights = [balls.up(_weight(square, smoothness)) for square in distinct.tolist()]
    return np.broadcast_to(np.repeat(weights, repeats), count)  # a read-only view


def squared_frequencies(dim: int, count: int) -> NDArray[np.int64]:
    """The `count` least values of |nu|^2 over nu in Z^dim, in order and with repeats."""
    reach = 1
    while True:
        steps = np.arange(reach + 1)
        # The values up to reach^2 and how often each occurs, adding one axis at a time.
        squares: NDArray[np.int64] = np.zeros(1, np.int64)
        repeats: NDArray[Any] = np.ones(1)
        for _ in range(dim):
            sums = squares[:, None] + steps**2
            within = sums <= reach**2
            squares, places = np.unique(sums[within], return_inverse=True)
            repeats = np.bincount(places, np.outer(repeats, np.where(steps, 2, 1))[within])
            repeats = np.minimum(repeats, count)  # so that the floats stay whole and exact
        if (totals := np.cumsum(repeats)).max() >= count:
            return squares[np.searchsorted(totals, np.arange(count), side="right")]
        reach *= 2
