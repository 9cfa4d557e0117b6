"""An observation's range cut into cells, each with a least chance and an interval for the score.

The cells need not cover the range. Floats choose them, and any choice is valid.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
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
NEGLIGIBLE = 1e-12


class Cells(NamedTuple):
    """A row for each interval of the parameter. Throughout it, a cell has a chance of at least
    `mass`, and its scores are between `low` and `high`."""

    mass: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Axis:
    """Cells of one variable from each `left` to its `right`, with both ends if it is `discrete`."""

    left: Array
    right: Array
    discrete: bool
    is_listed: bool = False  # each cell then encloses one value

    @classmethod
    def of(cls, support: Support) -> "Axis":
        if support.values:
            low, high = np.array(outward.enclose(support.values, {})).T
            return cls(low, high, True, True)
        low, high = (
            float(end) if end.is_infinite else float(outward.enclose([end], {})[0][side])
            for end, side in zip(support.ends, (1, 0), strict=True)
        )
        high += support.discrete
        starts = [x for x in (low, high) if math.isfinite(x)] or [0.0]
        edges = np.add.outer(starts, np.r_[-LADDER, 0, LADDER]).ravel().clip(low, high)
        edges = np.unique(np.rint(edges.clip(-(2.0**52), 2.0**52)) if support.discrete else edges)
        return cls(edges[:-1], edges[1:] - support.discrete, support.discrete)

    @property
    def widths(self) -> Array:
        """To within a rounding."""
        return np.ones(len(self.left)) if self.is_listed else self.right - self.left + self.discrete

    def cut(self, doubts: Array, most: int) -> "Axis":
        """Toward `most` cells. A cell's doubt falls as the square of its width."""
        if self.is_listed:
            return self
        kept = doubts > min(NEGLIGIBLE, doubts.max() / 2)
        left, widths = self.left[kept], self.widths[kept]
        weights = np.sqrt(doubts[kept]) * (widths > self.discrete)
        more = max(min(len(left) * (GROWTH - 1) + 4, most - len(left)), 0)
        shares = np.nan_to_num(weights.cumsum() / weights.sum())
        parts = 1 + np.diff(np.rint(np.r_[0, shares] * more)).astype(np.intp)
        cell = np.repeat(np.arange(len(left)), parts)
        place = np.arange(len(cell)) - (parts.cumsum() - parts)[cell]
        ends = self.right[kept][cell] + self.discrete
        starts, stops = (
            np.where(at == parts[cell], ends, self._toward(left[cell], ends, at / parts[cell]))
            for at in (place, place + 1)
        )
        is_real = starts < stops
        return replace(self, left=starts[is_real], right=stops[is_real] - self.discrete)

    def _toward(self, start: Array, end: Array, share: Array) -> Array:
        """It rises with the share, so that no two cells overlap."""
        point = np.minimum(start + (end - start) * share, end)
        return np.floor(point) if self.discrete else point


@dataclass(frozen=True)
class Formula:
    """The `log` of a density on the product of the `supports`, and its `score`."""

    log: sympy.Expr
    score: sympy.Expr
    parameter: sympy.Symbol
    supports: Mapping[sympy.Symbol, Support]

    def cells(self, rows: Interval, information: Array, most: int) -> Cells:
        """About `most` for each of the parameter's `rows`, which have this `information`."""
        axes = [Axis.of(support) for support in self.supports.values()]
        listed = math.prod(len(axis.left) for axis in axes if axis.is_listed)
        others = sum(not axis.is_listed for axis in axes)
        each = min(int((most / listed) ** (1 / max(others, 1))), MOST_ON_AN_AXIS)
        at = np.unique(np.linspace(0, len(information) - 1, SCOUTS).round().astype(np.intp))
        scouts = (rows[0][at] + rows[1][at]) / 2
        for _ in range(MOST_ROUNDS * bool(others)):
            doubts = _doubts(*self._enclosed((scouts, scouts), axes), information[at])
            before, places = axes, range(len(axes))
            axes = [
                axis.cut(doubts.sum(tuple(other for other in places if other != place)), each)
                for place, axis in enumerate(axes)
            ]
            is_full = all(axis.is_listed or len(axis.left) >= each for axis in axes)
            if is_full or all(map(np.array_equal, *([a.left for a in x] for x in (axes, before)))):
                break
        mass, score = self._enclosed(rows, axes)
        return Cells(*(part.reshape(len(information), -1) for part in (mass[0], *score)))

    def _enclosed(self, rows: Interval, axes: list[Axis]) -> tuple[Interval, Interval]:
        """The cells' chances, to within some roundings, and their scores."""
        lows = np.ix_(rows[0], *(axis.left for axis in axes))
        highs = np.ix_(rows[1], *(axis.right for axis in axes))
        cell, *others = zip(lows, highs, strict=True)
        symbols, middle = dict(zip(self.supports, others, strict=True)), (cell[0] + cell[1]) / 2
        (score,) = outward.enclose([self.score], symbols | {self.parameter: cell})
        (log,) = outward.enclose([self.log], symbols | {self.parameter: (middle, middle)})
        if (cell[0] < cell[1]).any():  # the score is the slope of the log-density
            log = outward.add(log, outward.times(score, outward.add(cell, (-middle, -middle))))
        volumes = math.prod(np.ix_(np.ones(len(rows[0])), *(axis.widths for axis in axes)))
        least, most, low, high = np.broadcast_arrays(
            *(volumes * end for end in outward.exp(log)), *score
        )
        return (least, most), (low, high)


def _doubts(mass: Interval, score: Interval, information: Array) -> Array:
    """How much of the chance and of the information each cell leaves open, as a share."""
    unit = information.reshape(-1, *[1] * (mass[0].ndim - 1))
    low, high = (m * (1 + s * s / unit) for m, s in zip(mass, outward.size(score), strict=True))
    # Where the score is not bounded, the cell's chance must do.
    high = np.where(np.isfinite(high), high, 30 * mass[1])
    return np.asarray(np.fmin(np.maximum(high - low, NEGLIGIBLE * 2 * (low > NEGLIGIBLE)), 1).mean(0))
