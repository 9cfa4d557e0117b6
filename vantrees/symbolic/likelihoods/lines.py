"""Lines through a prior's range along one axis, in the units of its region, and panels on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import special

from vantrees.base.checks import Array
from vantrees.study.priors import eigenvalue_of_ball
from vantrees.symbolic.likelihoods.regions import INTERIOR, Region

_GAUSSIAN_REACH = 11.5  # standard deviations, where the density is down to 1e-29
# The coarsest rules see a feature of this width: in half-widths, and in standard deviations.
_WIDE, _WIDE_GAUSSIAN = 0.3, 1.0


class Edges(NamedTuple):
    """Each `place` is on the `line` of that index."""

    line: Any
    place: Array


class Features(Protocol):
    """Where the information changes too quickly for a plain rule. It does so along `axes`."""

    @property
    def axes(self) -> Sequence[int]: ...

    def edges(self, points: Array, axis: int) -> Edges:
        """Along the axis through each point. Coordinates on later `axes` are still open."""


@dataclass(frozen=True)
class Range:
    """A prior in the units of its region: on the cube, on the ball, or standard Gaussian."""

    region: Region
    gaussian: bool

    def reach(self, points: Array, axis: int) -> Array:
        """The line through each point lies within this distance of the axis' 0."""
        if self.gaussian or not self.region.round:
            return np.full(len(points), _GAUSSIAN_REACH if self.gaussian else INTERIOR)
        squares = (np.delete(points, axis, axis=1) ** 2).sum(axis=1)
        reach: Array = INTERIOR * np.sqrt(np.maximum(1 - squares, 0))
        return reach

    def density(self, points: Array) -> Array:
        """Up to a constant."""
        lengths = np.linalg.norm(points, axis=1)
        if self.gaussian:
            return np.asarray(np.exp(-(lengths**2) / 2))
        if self.region.round:
            return radial_density(lengths, self.region.dim)
        density: Array = np.cos(np.pi / 2 * points).prod(axis=1) ** 2
        return density

    def marginal(self, points: Array, count: int) -> Array:
        """The density integrated over `count` axes on which the points are 0, up to a constant."""
        if self.gaussian or not self.region.round:
            return self.density(points)
        squares = (points**2).sum(axis=1, keepdims=True)
        nodes, weights = special.roots_sh_legendre(16)
        reach = np.sqrt(np.maximum(1 - squares, 0))
        heights = radial_density(np.hypot(np.sqrt(squares), reach * nodes), self.region.dim)
        marginal: Array = (heights * reach**count * nodes ** (count - 1)) @ weights
        return marginal

    def narrow(self, edges: Edges, reach: Array) -> Edges:
        """The middles of the narrow panels. Toward an end of the range they may shrink freely."""
        order = np.lexsort(edges[::-1])
        line, place = edges.line[order], edges.place[order]
        room = reach[line[1:]] - np.maximum(np.abs(place[1:]), np.abs(place[:-1]))
        wide = _WIDE_GAUSSIAN if self.gaussian else _WIDE * room
        found = (line[1:] == line[:-1]) & (np.diff(place) > 0) & (np.diff(place) < wide)
        return Edges(line[1:][found], (place[1:] + place[:-1])[found] / 2)


def joined(parts: Sequence[Edges]) -> Edges:
    return Edges(
        *map(np.concatenate, zip(Edges(np.zeros(0, int), np.zeros(0)), *parts, strict=True))
    )


def on_every_line(places: Array, lines: int) -> Edges:
    return Edges(np.arange(lines).repeat(len(places)), np.tile(places, lines))


def radial_density(radius: Array, dim: int) -> Array:
    """The least informative prior on the unit ball, up to a constant: (r^-v J_v(j r))^2.

    Here v = dim/2 - 1. In one dimension it is cos^2(pi r / 2).
    """
    squared_zero = dim * eigenvalue_of_ball(dim) / 4
    return np.where(radius < 1, special.hyp0f1(dim / 2, -squared_zero * radius**2 / 4) ** 2, 0)
