"""The only way out for whole records: a sum of vectors in the unit ball, with its noise."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from array_api_compat import array_namespace

from vantrees.base import checks
from vantrees.numerics.arrays import Batch, Draws, norms
from vantrees.privacy.accountant import Accountant

Law = Literal["gaussian", "laplace"]


class Noise(NamedTuple):
    """Gaussian noise meets `level`-GDP, and Laplace noise pure `level`-DP. A neighbouring data set
    moves a sum by at most `steps`, in the norm of the law's `order`."""

    law: Law
    level: float
    steps: int

    @property
    def order(self) -> int:
        return 2 if self.law == "gaussian" else 1

    def stretch(self, entries: float) -> float:
        """About the mean square of a vector's norm, over that of its Euclidean length."""
        return 1 + (entries - 1) * 2 / math.pi * (self.order == 1)

    def scale(self, share: float) -> float:
        """Shares add up: the squares of mu do, and so do epsilons."""
        return float(self.steps / self.level / share ** (1 / self.order))

    def variance(self, share: float) -> float:
        return self.scale(share) ** 2 * (1 if self.law == "gaussian" else 2)


def clipped(vectors: Batch, order: int) -> Batch:
    """Into the unit ball. A vector that is not finite counts as zero."""
    xp, sizes = array_namespace(vectors), norms(vectors, order)[..., None]
    return xp.where(sizes < math.inf, vectors, 0) / xp.where(sizes > 1, sizes, 1)


class Outlet:
    """Adds the noise of `copies` sites, and charges their budget for every release."""

    def __init__(self, noise: Noise, copies: int, random: Draws) -> None:
        self.noise, self.copies, self.random = noise, copies, random
        self.accountant = Accountant([1.0])

    def release(self, sums: Sequence[Batch], share: float) -> Batch:
        """The total of all sites' noisy sums, trials x entries."""
        self.accountant.charge(math.sqrt(checks.scale("share", share)))
        total = sum(sums[1:], sums[0])
        if self.noise.law == "gaussian":
            draws = math.sqrt(self.copies) * self.random.normal(total.shape)
        else:
            logs = array_namespace(total).log1p(
                -self.random.uniform((2, self.copies, *total.shape))
            )
            draws = (logs[0] - logs[1]).sum(axis=0)
        return total + self.noise.scale(share) * draws
