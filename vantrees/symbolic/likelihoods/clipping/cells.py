"""A record's range cut into cells, each with a least chance and an interval for the score.

The cells need not cover the range. Floats choose them, and any choice is valid.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods.clipping import outward
from vantrees.symbolic.likelihoods.clipping.outward import Interval
from vantrees.symbolic.likelihoods.supports import Support

LADDER = 2.0 ** np.array([-80, -40, -20, -10, -5, -2, 0, 1, 2, 3, 5, 10, 20, 35, 50])
GROWTH = 1.6  # of an axis's cells in one round
SCOUTS = 8  # values of the parameter that guide the cutting
MOST_ROUNDS, MOST_ON_AN_AXIS = 14, 8192
NEGLIGIBLE, UNKNOWN = 1e-12, 1e-9  # doubts


class Cells(NamedTuple):
    """A row for each interval of the parameter. Throughout it, a cell has a chance of at least
    `mass`, but for some roundings, and its scores are between `low` and `high`."""

    mass: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Axis:
    """Cells of one variable, from each `left` up to its `right` and without that."""

    left: Array
    right: Array
    discrete: bool

    @classmethod
    def of(cls, support: Support) -> "Axis":
        low, high = (
            float(end) if end.is_infinite else float(outward.enclose([end], {})[0][side])
            for end, side in zip(support.ends, (1, 0), strict=True)
        )
        high += support.discrete
        starts = [x for x in (low, high) if math.isfinite(x)] or [0.0]
        edges = np.add.outer(starts, np.r_[-LADDER, 0, LADDER]).ravel().clip(low, high)
        edges = np.unique(np.rint(edges[abs(edges) < 2.0**52]) if support.discrete else edges)
        return cls(edges[:-1], edges[1:], support.discrete)

    def cut(self, doubts: Array, most: int) -> "Axis":
        """Toward `most` cells. A cell's doubt falls as the square of its width."""
        kept = doubts >= min(NEGLIGIBLE, doubts.max())
        left, right = self.left[kept], self.right[kept]
        weights = np.sqrt(doubts[kept]) * (right - left > self.discrete)
        more = max(min(len(left) * (GROWTH - 1) + 4, most - len(left)), 0)
        shares = np.nan_to_num(weights.cumsum() / weights.sum())
        parts = 1 + np.diff(np.rint(np.r_[0, shares] * more)).astype(np.intp)
        cell = np.repeat(np.arange(len(left)), parts)
        place = np.arange(len(cell)) - (parts.cumsum() - parts)[cell]

        def edge(at: Array) -> Array:
            """It rises along a cell, so no two of its parts overlap."""
            point = np.minimum(left[cell] + (right - left)[cell] * (at / parts[cell]), right[cell])
            point = np.floor(point) if self.discrete else point
            return np.where(at == parts[cell], right[cell], point)

        starts, stops = edge(place * 1.0), edge(place + 1.0)
        return Axis(starts[starts < stops], stops[starts < stops], self.discrete)


@dataclass(frozen=True)
class Piece:
    """The `log` of a density and its `score`, on the part of the product of the `supports` where
    all that are `inside` are positive."""

    log: sympy.Expr
    score: sympy.Expr
    parameter: sympy.Symbol
    supports: Mapping[sympy.Symbol, Support]
    inside: Sequence[sympy.Expr]

    def cells(self, rows: Interval, information: Array, most: int) -> Cells:
        """About `most` for each of the parameter's `rows`, which have this `information`."""
        axes = [Axis.of(support) for support in self.supports.values()]
        each = min(int(most ** (1 / max(len(axes), 1))), MOST_ON_AN_AXIS)
        at = np.unique(np.linspace(0, len(information) - 1, SCOUTS).round().astype(np.intp))
        scouts, places = (rows[0][at] + rows[1][at]) / 2, range(len(axes))
        for _ in range(MOST_ROUNDS * bool(axes)):
            doubts = _doubts(*self._enclosed((scouts, scouts), axes), information[at])
            sums = (doubts.sum(tuple(other for other in places if other != p)) for p in places)
            before, axes = axes, [axis.cut(own, each) for axis, own in zip(axes, sums, strict=True)]
            if all(np.array_equal(a.left, b.left) for a, b in zip(axes, before, strict=True)):
                break
        mass, score = self._enclosed(rows, axes)
        return Cells(*(part.reshape(len(information), -1) for part in (mass[0], *score)))

    def _enclosed(self, rows: Interval, axes: list[Axis]) -> tuple[Interval, Interval]:
        """The cells' chances and their scores."""
        lows = np.ix_(rows[0], *(axis.left for axis in axes))
        highs = np.ix_(rows[1], *(axis.right - axis.discrete for axis in axes))
        row, *others = zip(lows, highs, strict=True)
        symbols, middle = dict(zip(self.supports, others, strict=True)), (row[0] + row[1]) / 2
        (score,) = outward.enclose([self.score], symbols | {self.parameter: row})
        at_middle = symbols | {self.parameter: (middle, middle)}
        log, *gaps = outward.enclose([self.log, *self.inside], at_middle)
        if (row[0] < row[1]).any():  # the score is the slope of the log-density
            log = outward.add(log, outward.times(score, outward.add(row, (-middle, -middle))))
        volumes = math.prod(np.ix_(np.ones(len(rows[0])), *(a.right - a.left for a in axes)))
        least, most = (volumes * end for end in outward.exp(log))
        for low, high in gaps:
            least, most = np.where(low >= 0, least, 0), np.where(high > 0, most, 0)
        least, most, low, high = np.broadcast_arrays(least, most, *score)
        return (least, most), (low, high)


def _doubts(mass: Interval, score: Interval, information: Array) -> Array:
    """How much of the chance and of the information each cell leaves open, as a share."""
    unit = information.reshape(-1, *[1] * (mass[0].ndim - 1))
    low, high = (m * (1 + s * s / unit) for m, s in zip(mass, outward.size(score), strict=True))
    # A score may have no bound, and far out in a tail the chance may have none either.
    high = np.where(np.isfinite(high), high, 30 * mass[1])
    high = np.where(np.isfinite(high), high, 30 * low + UNKNOWN)
    least = SCOUTS * NEGLIGIBLE * (low > NEGLIGIBLE)  # so that no cell that counts is dropped
    return np.asarray(np.fmin(np.maximum(high - low, least), 1).mean(0))
