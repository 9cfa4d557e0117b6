"""Eigenvalues, enclosed."""

from functools import cached_property

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls


class Spectra:
    """A row of `values` for each matrix, largest first, whose upper ends are at least zero and at
    least its eigenvalues. The value in column j occurs `counts[j]` times."""

    def __init__(self, values: Balls, counts: Array | None = None) -> None:
        self.values = values
        self.counts = np.ones(values.shape[1]) if counts is None else counts
        self.ends = np.cumsum(self.counts)

    @classmethod
    def of_grams(cls, grams: Balls) -> "Spectra":
        if grams.shape[-1] == 1:
            return cls(grams[:, 0].clip(0))
        eigenvalues, errors = eigenvalues_of(grams)
        return cls(grams.of(eigenvalues[:, ::-1], errors[:, None]))

    @classmethod
    def of_diagonals(cls, diagonals: Balls) -> "Spectra":
        """One alone is kept as runs of equal values, since many senders may share it."""
        near, high = (np.sort(x)[:, ::-1] for x in (diagonals.near(), diagonals.up()))
        counts = None
        if len(high) == 1:
            starts = np.flatnonzero(np.append(True, high[0, 1:] != high[0, :-1]))
            counts = np.diff(starts, append=high.shape[1]).astype(float)
            near, high = near[:, starts], high[:, starts]
        return cls(diagonals.of(near, np.nextafter(high - near, np.inf) * (high > near)), counts)

    def top(self, k: Array) -> Balls:
        """For each k, the sum of so many of the largest, the last one in part."""
        k = np.minimum(k, self.ends[-1])
        at = np.arange(len(self.values)), self.ends.searchsorted(k)
        part: Array = k - (self.ends - self.counts)[at[1]]  # exact: k less a whole number below it
        return self._before[at] + self.values[at] * part

    @cached_property
    def _before(self) -> Balls:
        sums = self.values * self.counts
        return sums.added(lambda x: np.c_[0 * x[:, :1], x.cumsum(axis=1)], len(self.counts))


def eigenvalues_of(grams: Balls) -> tuple[Array, Array]:
    """For each matrix, ascending floats e >= 0 and a bound on their distance from its eigenvalues.

    Floats propose F and e with M ~ FF' and F'F ~ diag(e). The two products share their
    eigenvalues, so by Weyl's inequality the distance is at most |M - FF'| + |F'F - diag(e)|.
    """
    near = grams.near()
    eigenvalues, vectors = np.linalg.eigh(np.where(np.isfinite(near), near, 0))
    eigenvalues = np.sort(np.maximum(eigenvalues, 0))
    half = grams.of(vectors * np.sqrt(eigenvalues)[:, None])
    diagonals = eigenvalues[:, None] * np.eye(near.shape[-1])
    errors = (grams - half @ half.mT).norm() + (half.mT @ half - diagonals).norm()
    return eigenvalues, errors.up()
