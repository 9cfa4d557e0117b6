"""Shares b under a cap and three sums, for many clients at once and in floats:

    0 <= b <= cap,   sum b <= trace,   sum -log(1 - b) <= nats,   sum b / (1 - b) <= odds.

A share is kept as its odds o = b / (1 - b). At the prices p of the three sums, a little more of it
costs p0 + p1 (1 + o) + p2 (1 + o)^2. Nothing here is part of a proof.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices

TRACE, NATS, ODDS = range(3)
FULLEST = 1e12  # odds beyond these add nothing that matters
NEAR, STEPS, TINY = 1e-11, 100, 1e-150


@dataclass(frozen=True, eq=False)
class Filling:
    """The most of sum [b e - softness (-log(1 - b) - b)], for each row e of `points`.

    `totals` has each row's three limits, which may be infinite. The point in column j occurs
    `counts[j]` times. `caps` and `softness` are columns.
    """

    points: Array
    counts: Array
    caps: Array
    totals: Array
    softness: Array

    def odds(self, prices: Array, rows: Any = slice(None)) -> Array:
        """Of the shares that gain the most at these prices: a root of a quadratic."""
        gain = np.maximum(self.points[rows] - prices.sum(axis=1, keepdims=True), 0)
        slope = self._slope(prices, rows)
        odds = 2 * gain / (slope + np.sqrt(slope**2 + 4 * prices[:, [ODDS]] * gain))
        return np.asarray(np.minimum(odds, self._fullest(rows)))

    def value(self, prices: Array) -> Array:
        """Lagrange's function, which is at least the most at any prices."""
        odds = self.odds(prices)
        gains = self.points * odds / (1 + odds) - self.softness * softened(odds)
        spare = np.where(prices > 0, self.totals - self._used(odds), 0)
        return np.asarray(gains @ self.counts + np.vecdot(prices, spare))

    def prices(self, start: Array | None = None) -> Array:
        """Those at which the shares keep to every limit, and use up each that has a price."""
        prices = np.zeros(self.totals.shape) if start is None else start.copy()
        order = [at for at in (TRACE, ODDS, NATS) if np.isfinite(self.totals[:, at]).any()]
        with np.errstate(all="ignore"):  # a step that is not a number gives way to bisection
            self._settled(prices, np.arange(len(prices)), order)
        return prices

    def growth(self, prices: Array, odds: Array, rows: Any = slice(None)) -> Array:
        """The derivative of each share in its point."""
        is_free = (odds > 0) & (odds < self._fullest(rows))
        steepness = self._slope(prices, rows) + 2 * prices[:, [ODDS]] * odds
        return np.asarray(is_free / (steepness * (1 + odds) ** 2))

    def _settled(self, prices: Array, rows: Indices, order: list[int]) -> tuple[Array, Array]:
        """Newton's method within a bracket for the first price, with the others settled anew at
        each step. Returns each sum's excess, and how that falls with a price not in `order`."""
        if not order:
            odds = self.odds(prices[rows], rows)
            costs = np.stack([np.ones(odds.shape), 1 + odds, (1 + odds) ** 2], axis=1)
            growth = self.growth(prices[rows], odds, rows) * self.counts
            return self._used(odds) - self.totals[rows], costs * growth[:, None] @ costs.mT
        own, *inner = order
        excesses, falls = np.empty((len(rows), 3)), np.empty((len(rows), 3, 3))
        low, high = np.full(len(rows), -1.0), self.points[rows].max(axis=1)
        last = earlier = np.full(len(rows), np.inf)
        at = np.arange(len(rows))
        for _ in range(STEPS):
            excesses[at], falls[at] = self._settled(prices, places := rows[at], inner)
            x, excess = prices[places, own], excesses[at, own]
            low, high = np.where(excess > 0, x, low), np.where(excess < 0, x, high)
            guess = np.maximum(x + excess / np.maximum(falls[at, own, own], TINY), 0)
            is_safe = (low < guess) & (guess < high) & (2 * abs(guess - x) <= earlier)
            new = np.where(is_safe, guess, np.where(low > 0, np.sqrt(low * high), high / 32))
            is_open = abs(excess) > NEAR * self.totals[places, own]
            is_open &= (guess != x) & (high - np.maximum(low, 0) > 4e-16 * high)
            if not is_open.any():
                break
            earlier, last = last[is_open], abs(new - x)[is_open]
            at, low, high = at[is_open], low[is_open], high[is_open]
            prices[rows[at], own] = new[is_open]
        # A price that binds follows the others, which leaves a Schur complement.
        binds = (prices[rows, own] > 0) / np.maximum(falls[:, own, own], TINY)
        return excesses, falls - falls[:, :, [own]] * falls[:, [own]] * binds[:, None, None]

    def _used(self, odds: Array) -> Array:
        parts: Array = np.stack([odds / (1 + odds), np.log1p(odds), odds], axis=1)
        return parts @ self.counts

    def _slope(self, prices: Array, rows: Any) -> Array:
        return np.asarray(self.softness[rows] + prices[:, [NATS]] + 2 * prices[:, [ODDS]] + TINY)

    def _fullest(self, rows: Any) -> Array:
        return np.asarray(self.caps[rows] / np.maximum(1 - self.caps[rows], 1 / FULLEST))


def softened(odds: Array) -> Array:
    """-log(1 - b) - b, whose derivative in b is the odds. Its two terms cancel for a small b."""
    series = odds**2 * (1 / 2 - odds * (2 / 3 - odds * 3 / 4))
    return np.where(odds < 1e-4, series, np.log1p(odds) - odds / (1 + odds))
