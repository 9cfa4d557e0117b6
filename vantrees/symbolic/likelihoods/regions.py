"""The range of a prior, its density there, and a proved maximum over it."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import NamedTuple

import numpy as np
from flint import arb
from scipy import special

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.numerics import balls
from vantrees.study.priors import Ball, Box, Gaussian, Prior, PriorInformation, eigenvalue_of_ball

# The priors vanish at their edge, so a range may touch the edge of the parameter space.
INTERIOR = 1 - 1e-9
_GAUSSIAN_REACH = 11.5  # standard deviations, where the density is down to 1e-29
_MOST_SPLITS = 3000
_MOST_CORNERS = 64

# From balls around the parameters to a float at or above a function's values there.
Ceiling = Callable[[Sequence[arb]], float]


class Maximum(NamedTuple):
    """The function is nowhere above `upper`, and reaches about `attained` at `point`."""

    upper: float
    attained: float
    point: Array


@dataclass(frozen=True, eq=False)
class Region:
    """centre + axes u, for u in the unit cube, or in the unit ball if `round`.

    If `gaussian`, u is standard normal, and that is only the region of one standard deviation.
    """

    centre: Array
    axes: Array
    round: bool = False
    gaussian: bool = False

    @property
    def dim(self) -> int:
        return len(self.centre)

    @property
    def is_ball(self) -> bool:
        return self.round and not self.gaussian

    def scaled(self, factor: float) -> "Region":
        return replace(self, axes=factor * self.axes)

    def at(self, units: Array) -> Array:
        points: Array = self.centre + units @ self.axes.T
        return points

    def within(self, units: Array) -> Array:
        """Points of the cube, drawn in to the ball where that is the region."""
        lengths = np.linalg.norm(units, axis=-1, keepdims=True)
        return units / np.maximum(lengths, 1) if self.round else units

    def faces(self) -> Array:
        """The centre, and both ends of each axis."""
        return self.at(np.vstack([np.zeros(self.dim), np.eye(self.dim), -np.eye(self.dim)]))

    def scattered(self, size: int) -> Array:
        """Points off the axes, the same each time."""
        return self.at(self.within(np.random.default_rng(0).uniform(-1, 1, (size, self.dim))))

    def outline(self, most: int = _MOST_CORNERS) -> Array:
        """The faces and the corners, or some of the corners where there are many."""
        if 2**self.dim <= most:
            corners = np.array(list(product((-1.0, 1.0), repeat=self.dim)))
        else:
            corners = np.random.default_rng(0).choice((-1.0, 1.0), (most, self.dim))
        return np.vstack([self.faces(), self.at(self.within(corners))])

    def reach(self, points: Array, axis: int) -> Array:
        """The line through each point lies within this distance of the axis' 0."""
        if not self.is_ball:
            return np.full(len(points), _GAUSSIAN_REACH if self.gaussian else INTERIOR)
        squares = (np.delete(points, axis, axis=1) ** 2).sum(axis=1)
        reach: Array = INTERIOR * np.sqrt(np.maximum(1 - squares, 0))
        return reach

    def density(self, points: Array) -> Array:
        """The prior's density in u, up to a constant."""
        lengths = np.linalg.norm(points, axis=1)
        if self.gaussian:
            return np.asarray(np.exp(-(lengths**2) / 2))
        if self.round:
            return radial_density(lengths, self.dim)
        density: Array = np.cos(np.pi / 2 * points).prod(axis=1) ** 2
        return density

    def marginal(self, points: Array, count: int) -> Array:
        """The density integrated over `count` axes on which the points are 0, up to a constant."""
        if not self.is_ball:
            return self.density(points)
        squares = (points**2).sum(axis=1, keepdims=True)
        nodes, weights = special.roots_sh_legendre(16)
        reach = np.sqrt(np.maximum(1 - squares, 0))
        heights = radial_density(np.hypot(np.sqrt(squares), reach * nodes), self.dim)
        marginal: Array = (heights * reach**count * nodes ** (count - 1)) @ weights
        return marginal

    def maximum(
        self,
        ceiling: Ceiling,
        used: Sequence[bool],
        enough: Callable[[Maximum], bool],
        splits: int | None = None,
    ) -> Maximum:
        """Branch and bound: halve the box with the highest ceiling, along the `used` axes.

        The boxes are dyadic in u, so that they cover the region exactly.
        """
        widths, order = self.axes.diagonal().tolist(), count()
        splittable = np.array(used)

        def over(middle: Array, half: Array) -> float:
            parts = zip(self.centre.tolist(), widths, middle.tolist(), half.tolist(), strict=True)
            return ceiling([c + width * arb(u, h) for c, width, u, h in parts])

        with balls.precision():
            middle, half = np.zeros(self.dim), np.ones(self.dim)
            boxes = [(-over(middle, half), next(order), middle, half)]
            best = Maximum(math.inf, -math.inf, self.centre)
            for _ in range(min(splits or _MOST_SPLITS, _MOST_SPLITS)):
                least, _, middle, half = heapq.heappop(boxes)
                axis = np.argmax(half * splittable)
                point = self.within(middle)
                if (value := over(point, 0 * half)) > best.attained:
                    best = Maximum(best.upper, value, self.at(point))
                best = best._replace(upper=-least)
                if enough(best) or half[axis] < 2**-50 or not splittable.any():
                    break
                step = np.eye(self.dim)[axis] * half[axis] / 2
                for child in middle - step, middle + step:
                    nearest = np.maximum(np.abs(child) - (half - step), 0)
                    if not self.round or nearest @ nearest <= 1 + 1e-12:
                        entry = -over(child, half - step), next(order), child, half - step
                        heapq.heappush(boxes, entry)
        return best


def radial_density(radius: Array, dim: int) -> Array:
    """The least informative prior on the unit ball, up to a constant: (r^-v J_v(j r))^2.

    Here v = dim/2 - 1. In one dimension it is cos^2(pi r / 2).
    """
    squared_zero = dim * eigenvalue_of_ball(dim) / 4
    return np.where(radius < 1, special.hyp0f1(dim / 2, -squared_zero * radius**2 / 4) ** 2, 0)


def is_local(prior: Prior) -> bool:
    """A prior without information, but with a centre, asks for the value at that point."""
    is_flat = isinstance(prior, PriorInformation) and not prior.matrix.values.any()
    return is_flat and prior.centre is not None


def centre_of(prior: Prior, names: Sequence[str]) -> Array:
    if prior.centre is None:
        return np.zeros(len(names))
    with inside("prior"):
        return checks.per_parameter("centre", prior.centre, names, absent=0.0)


def region_of(prior: Prior, names: Sequence[str]) -> Region:
    centre, identity = centre_of(prior, names), np.eye(len(names))
    match prior:
        case Box(widths):
            return Region(centre, identity * checks.per_parameter("box", widths, names))
        case Ball(radius):
            return Region(centre, identity * radius, round=len(names) > 1)
        case Gaussian(covariance):
            values = covariance.values
            dense = values if values.ndim == 2 else identity * values
            return Region(centre, np.linalg.cholesky(dense), round=True, gaussian=True)
    raise InputError(
        "prior: the information depends on the parameters, so their range matters. Give a box, a "
        "ball or a gaussian; or information = 0 with a centre, for the local value there."
    )
