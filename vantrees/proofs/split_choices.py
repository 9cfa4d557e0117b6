"""Which split and price serve each group of records best. Floats pick, and any pick is valid."""

from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices

HALVINGS = 64


class Picks(NamedTuple):
    """For each group: its `option`, and the `share` of f that the noise pays for."""

    option: Indices
    share: Array


class Options(NamedTuple):
    """A row for each group of alike records, and a column for each split at each of two prices.

    With a share c of f, a group has its `own` term, and adds c `push` to a sum that is squared.
    """

    kept: Array
    cross: Array
    square: Array
    spread: Array
    push: Array

    @classmethod
    def of(cls, splits: Array, prices: Array, sums: Array, records: Array) -> "Options":
        """`splits` is groups x splits x 4, and `prices` is groups x 2 x 2. A group has so many
        `records`, and each of their scores is the sum of `sums` independent ones."""
        kept, cross, square, size = np.moveaxis(splits.repeat(2, axis=1), 2, 0) * sums[:, None]
        of_spread, of_size = np.moveaxis(np.tile(prices, (1, splits.shape[1], 1)), 2, 0)
        size = np.minimum(size, np.sqrt(square))
        spread, push = of_spread * np.maximum(square - size**2, 0), np.sqrt(of_size) * size
        return cls(*(part * records[:, None] for part in (kept, cross, square, spread, push)))

    def own(self, shares: Array) -> Array:
        rest = 1 - shares
        return self.kept + rest * (2 * self.cross + rest * self.square) + shares**2 * self.spread

    def alone(self, others: float = 0.0, itself: float = 1.0) -> tuple[Picks, Array, Array]:
        """What minimises own + 2 `others` x + `itself` x^2 for each group, with x = c push; and
        the group's own term and x there."""
        slope = self.cross + self.square - others * self.push
        shares = np.fmin(np.fmax(slope / (self.square + self.spread + itself * self.push**2), 0), 1)
        own, pushes = self.own(shares), shares * self.push
        best = np.fmin(own + pushes * (2 * others + itself * pushes), np.inf).argmin(axis=1)
        at = np.arange(len(best)), best
        return Picks(best, shares[at]), own[at], pushes[at]

    def together(self) -> tuple[Picks, float]:
        """For groups that share one transcript, and their D.

        As x^2 is the largest 2 t x - t^2, each group picks by itself at the t that their pushes add
        up to. Where a pick jumps at that t, one round of best replies mends most of the loss.
        """
        low, high = -350.0, 350.0
        for _ in range(HALVINGS * (len(self.push) > 1)):
            middle = (low + high) / 2
            is_below = np.exp(middle) < self.alone(np.exp(middle), 0)[2].sum()
            low, high = (middle, high) if is_below else (low, middle)
        picks, own, pushes = self.alone(np.exp(high), 0)
        for row in np.argsort(-self.push.min(axis=1), kind="stable")[:HALVINGS].tolist():
            pushes[row] = 0
            reply, *terms = Options(*(part[[row]] for part in self)).alone(pushes.sum())
            for whole, part in zip((*picks, own, pushes), (*reply, *terms), strict=True):
                whole[row] = part[0]
        return picks, float(own.sum() + pushes.sum() ** 2)
