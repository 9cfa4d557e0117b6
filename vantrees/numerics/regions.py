"""The eigenvalues b that an allocation may have, for many clients at once and in floats:

    0 <= b <= 1,    sum b <= trace,    sum b / (1 - bend b) <= budget.

A flat region has no bend, and its trace is its budget. Nothing here is part of a proof.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.roots import crossing

SLIGHT = 1e-12  # a bend, or a lack of budget, that makes no difference
UNLIMITED = 1e30


class Filling(NamedTuple):
    """The `shares` b, with the multipliers: a `level` for the budget, a `shift` for the trace."""

    shares: Array
    level: Array
    shift: Array


Filler = Callable[["Regions", Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array is a column, with a row for each client."""

    traces: Array
    budgets: Array
    bends: Array

    @classmethod
    def scaled(cls, caps: Array, traces: Array, odds: Array) -> tuple[Array, "Regions"]:
        """The largest b of {b <= cap, sum b <= trace, sum b / (1 - b) <= odds}, and the region of
        b over that."""
        odds = np.minimum(odds, UNLIMITED)
        largest = np.minimum(np.minimum(caps, traces), odds / (1 + odds))
        units = np.where(largest > 0, largest, 1)
        k, budgets = (
            np.clip(np.minimum(x, UNLIMITED * units) / units, 1, None) for x in (traces, odds)
        )
        # The budget is idle if it covers the corner that has the most of it.
        corner = k // 1 + (1 - largest) * (k % 1) / (1 - largest * (k % 1))
        is_flat = (corner <= (1 - largest) * budgets) | (largest < SLIGHT) | (odds > SLIGHT**-2)
        k = np.minimum(k, budgets)
        columns = k, np.where(is_flat, k, budgets), np.where(is_flat, 0, largest * (1 - 1e-16))
        return largest, cls(*(column[:, None] for column in columns))

    def __getitem__(self, rows: Any) -> "Regions":
        return Regions(self.traces[rows], self.budgets[rows], self.bends[rows])

    def __len__(self) -> int:
        return len(self.bends)

    @cached_property
    def are_flat(self) -> bool:
        return not self.bends.any()

    def even(self, ranks: Any) -> Array:
        """The largest share that so many directions can all have. It is 1 if nearly so."""
        k, budgets, bends = self.traces[:, 0], self.budgets[:, 0], self.bends[:, 0]
        ranks = np.maximum(ranks, 1)
        shares = np.minimum(k / ranks, budgets / (ranks + bends * budgets))
        return np.where(shares > 1 - SLIGHT, 1, shares)

    def freed(self, ranks: Any) -> "Regions":
        """Without any limit for the clients that can pass on all of so many directions."""
        is_free = self.even(ranks)[:, None] == 1
        traces, budgets = (np.where(is_free, UNLIMITED, x) for x in (self.traces, self.budgets))
        return Regions(traces, budgets, self.bends * ~is_free)

    def odds(self, shares: Array) -> Array:
        return shares / (1 - self.bends * shares)

    def prices(self, shares: Array) -> Array:
        """The budget that a little more of each share takes."""
        return np.ones(shares.shape) if self.are_flat else 1 / (1 - self.bends * shares) ** 2

    def used(self, shares: Array, sizes: Any) -> Array:
        """Of the trace and of the budget, if each share stands for so many alike ones."""
        return np.stack([shares @ sizes, self.odds(shares) @ sizes], axis=1)

    def within(self, shares: Array, sizes: Any) -> Array:
        """Scaled down into the region, which the convexity of the odds makes sure of."""
        over = self.used(shares, sizes) / np.hstack([self.traces, self.budgets])
        return np.asarray(shares / np.maximum(over.max(axis=1, keepdims=True), 1))

    def best(self, ascending: Array) -> tuple[Array, Filling]:
        """The most that sum b e can be for each sorted row e, and the b that attains it.

        There b = (1 - level / sqrt(e - shift)) / bend, as far as 0 and 1 allow.
        """
        values, size = np.maximum(ascending, 0), ascending.shape[1]
        shares = np.clip(self.traces - np.arange(size)[::-1], 0, 1)
        found = Filling(shares, np.zeros(self.bends.shape), np.zeros(self.bends.shape))
        most = np.vecdot(shares, values)
        if self.are_flat:
            return most, found
        over = self.odds(shares).sum(axis=1, keepdims=True) > self.budgets
        if len(at := np.flatnonzero(over & (self.bends > 0))):
            own = self[at]
            shares, level, shift = own.filled(_richest, values[at], values[at, -1:])
            found.shares[at], found.level[at], found.shift[at] = shares, level, shift
            # Lagrange's function forgives the rounding of the shares.
            unused = own.traces - shares.sum(axis=1, keepdims=True)
            spare = own.budgets - own.odds(shares).sum(axis=1, keepdims=True)
            most[at] = np.vecdot(shares, values[at]) + (shift * unused + level**2 * spare)[:, 0]
        return most, found

    def filled(self, filler: Filler, points: Array, highest: Array) -> Filling:
        """The `filler` keeps to the budget. Its points shift down until it keeps to the trace."""
        shares, level = filler(self, points)
        shift = np.zeros(level.shape)
        if self.are_flat:
            return Filling(shares, level, shift)
        over = shares.sum(axis=1, keepdims=True) > self.traces * (1 + SLIGHT)
        if len(at := np.flatnonzero(over & (self.bends > 0))):
            own, points = self[at], points[at]

            def excess(shift: Array) -> Array:
                total = filler(own, points - shift)[0].sum(axis=1, keepdims=True)
                return np.asarray(total / own.traces - 1)

            shift[at] = crossing(excess, shift[at], highest[at], 1e-15)
            shares[at], level[at] = filler(own, points - shift[at])
        return Filling(shares, level, shift)

    def poured(self, heights: Array, base: float) -> tuple[Array, Array]:
        """The shares whose odds are (heights - t) / (base + bend t), as far as 0 and 1 allow, for
        the least t >= 0 that keeps to the budget; and t."""
        bends, fullest = self.bends, 1 / (1 - self.bends)
        # As t falls, a share starts to rise at one kink and is full at another. The budget that
        # they take beyond the limit, times base + bend t, is linear in between.
        clients, size = heights.shape
        kinks = np.zeros((clients, 2 * size + 1))
        np.maximum(heights, 0, out=kinks[:, :size])
        np.maximum(heights / fullest - base, 0, out=kinks[:, size:-1])
        rows, order = np.arange(clients)[:, None], (-kinks).argsort(axis=1)
        kinks, full = kinks[rows, order], (order[:, :-1] >= size).cumsum(axis=1)
        slopes = np.arange(1.0, 2 * size + 1) - 2 * full
        if not self.are_flat:
            slopes += bends * (self.budgets - fullest * full)
        excess = np.empty(kinks.shape)
        excess[:, :1] = -(base + bends * kinks[:, :1]) * self.budgets
        np.multiply(slopes, kinks[:, :-1] - kinks[:, 1:], out=excess[:, 1:])
        excess = excess.cumsum(axis=1)
        is_over = excess[:, 1:] > 0
        if not base:
            is_over &= kinks[:, 1:] > 0
        piece = rows, is_over.argmax(axis=1, keepdims=True)
        is_over = is_over[piece]
        # From the kink above, so that a small fall below it keeps its digits.
        above = kinks[piece] * is_over
        fall = np.divide(-excess[piece], slopes[piece], out=0 * above, where=is_over)
        t = np.maximum(above - fall, 0)
        rise, unit = np.maximum(heights - above + fall, 0), base + bends * t
        shares = np.divide(rise, unit + bends * rise, out=rise, where=rise > 0)
        return np.minimum(shares, 1), t


def _richest(regions: Regions, values: Array) -> tuple[Array, Array]:
    return regions.poured(np.sqrt(np.maximum(values, 0)), 0)
