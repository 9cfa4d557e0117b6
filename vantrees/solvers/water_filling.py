"""Clients in flat regions whose information is a multiple of the identity.

Client l has information a_l I, and the prior diag(P) with P ascending. Any s coordinates receive
at most sum_l a_l min(k_l, s). So pour every budget into the first coordinates, and level off
wherever the total then falls: the best diagonal of K is the isotonic regression of that total.
A bent region counts here as the flat one with the same even allocation, which contains it.
"""

from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers.program import Places

BINS = 1000


class Senders(NamedTuple):
    """Each passes on its `information` times shares from its region."""

    information: Array
    regions: Regions

    @classmethod
    def of(cls, information: Array, largest: Array, regions: Regions) -> "Senders":
        """From the clients' information. Under a curator, one region serves all."""
        pooled = information if len(regions) == len(information) else information.sum()
        return cls(pooled * largest, regions)

    def are_flat(self, dim: int) -> bool:
        return self.regions.are_flat or self.regions[self.limited(dim)].are_flat

    def limited(self, dim: int) -> Places:
        return np.flatnonzero((self.regions.even(dim) < 1) & (self.information > 0))


def value(prior: Array, senders: Senders) -> float:
    """Tr K^-1, nearly."""
    heights, lengths = levels(prior, senders)
    return float((lengths / heights).sum())


def levels(prior: Array, senders: Senders, bins: int = BINS) -> tuple[Array, list[int]]:
    """K's diagonal, as its levels and their lengths, by pooling adjacent violators.

    With fewer `bins` than coordinates, it is approximate and quick.
    """
    dim = len(prior)
    edges = np.arange(min(bins, dim) + 1) * dim // min(bins, dim)
    totals = np.add.reduceat(prior + _poured(senders, dim), edges[:-1])
    sums: list[float] = []
    lengths: list[int] = []
    for total, length in zip(totals.tolist(), np.diff(edges).tolist(), strict=True):
        while sums and sums[-1] * length > total * lengths[-1]:
            total, length = total + sums.pop(), length + lengths.pop()
        sums.append(total)
        lengths.append(length)
    return np.divide(sums, lengths), lengths


def _poured(senders: Senders, dim: int) -> Array:
    """What each coordinate receives if every client fills as many of the first as it can."""
    information, regions = senders
    is_bent = regions.bends[:, 0] > 0
    budgets = np.minimum(np.where(is_bent, dim * regions.even(dim), regions.traces[:, 0]), dim)
    whole = budgets.astype(int)
    beyond = np.cumsum(np.bincount(whole, information, dim + 1)[::-1])[::-1]
    partly = np.bincount(whole, information * (budgets % 1), dim + 1)
    return np.asarray(beyond[1:] + partly[:-1], float)
