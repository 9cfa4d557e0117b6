"""Parallel lines, and the cells that they are cut into."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods.regions import Region

_PARTS = np.linspace(0, 1, 9)
# The coarsest rules see a feature of this width: in half-widths, and in standard deviations.
_WIDE, _WIDE_GAUSSIAN = 0.3, 1.0


class Cells(NamedTuple):
    """Stretches from `left` to `right`, each on one of several parallel lines."""

    line: Any
    left: Array
    right: Array

    def where(self, chosen: Any) -> "Cells":
        return Cells(*(column[chosen] for column in self))

    def split(self) -> "Cells":
        edges = self.left[:, None] + (self.right - self.left)[:, None] * _PARTS
        edges[:, -1] = self.right
        return Cells(self.line.repeat(len(_PARTS) - 1), edges[:, :-1].ravel(), edges[:, 1:].ravel())


class Edges(NamedTuple):
    """Each `place` is on the `line` of that index."""

    line: Any
    place: Array

    def cells(self) -> Cells:
        """Those between neighbouring edges, in order along each line in turn."""
        order = np.lexsort([self.place, self.line])
        line, place = self.line[order], self.place[order]
        is_cell = (line[1:] == line[:-1]) & (np.diff(place) > 0)
        return Cells(line[1:], place[:-1], place[1:]).where(is_cell)


class Features(Protocol):
    """Where the information changes too quickly for a plain rule. It does so along `axes`."""

    @property
    def axes(self) -> Sequence[int]: ...

    def edges(self, points: Array, axis: int) -> Edges:
        """Along the axis through each point. Coordinates on later `axes` are still open."""


def narrow(edges: Edges, region: Region, points: Array, axis: int) -> Cells:
    """The cells that a plain rule may miss. Toward an end of the range they may shrink freely."""
    line, left, right = cells = edges.cells()
    room = region.reach(points, axis)[line] - np.maximum(np.abs(left), np.abs(right))
    return cells.where(right - left < (_WIDE_GAUSSIAN if region.gaussian else _WIDE * room))


def through(point: Array, axis: int, places: Array) -> Array:
    """The points at these places on the line through one point."""
    return np.where(np.arange(point.shape[-1]) == axis, places[..., None], point)


def joined(parts: Sequence[Edges]) -> Edges:
    nothing = Edges(np.zeros(0, int), np.zeros(0))
    return Edges(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def on_every_line(places: Array, lines: int) -> Edges:
    return Edges(np.arange(lines).repeat(len(places)), np.tile(places, lines))
