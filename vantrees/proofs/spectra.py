"""Eigenvalues, enclosed."""

import math
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from vantrees.base.checks import Array
from vantrees.numerics import balls


class Spectrum:
    """Non-negative numbers, each within `error` of one eigenvalue of a matrix or above it."""

    def __init__(self, values: Array, error: arb) -> None:
        self.values, self.error = values, error
        self.rough_sum = float(values.sum())
        self.descending = np.sort(values[values > 0])[::-1]
        self.sums = [arb(0)]  # of the 0, 1, 2, ... largest, as far as they have been needed

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """The distinct values, largest first, and how often each occurs."""
        starts = np.flatnonzero(self.descending != np.append(0, self.descending[:-1]))
        return self.descending[starts], np.diff(starts, append=len(self.descending)).astype(float)

    def top(self, k: float) -> arb:
        """An upper bound on the sum of the k largest eigenvalues, the last one in part."""
        k = min(k, len(self.values))
        whole = min(int(k), len(self.descending))
        for value in self.descending[len(self.sums) - 1 : whole].tolist():
            self.sums.append(self.sums[-1] + value)
        part = sum(arb(value) * (k % 1) for value in self.descending[whole : whole + 1].tolist())
        return self.sums[whole] + part + self.error * k


def spectrum_of(gram: arb_mat) -> Spectrum:
    """Floats propose F and e with M ~ FF' and F'F ~ diag(e); balls bound both errors.

    FF' and F'F share their eigenvalues, so by Weyl's inequality those of M are within
    |M - FF'| + |F'F - diag(e)| of e.
    """
    middle = balls.midpoints(gram)
    if not np.isfinite(middle).all():
        return Spectrum(np.zeros(len(middle)), arb(math.inf))
    eigenvalues, vectors = np.linalg.eigh(middle)
    eigenvalues = np.maximum(eigenvalues, 0)
    half = balls.enclose(vectors * np.sqrt(eigenvalues))
    inner = half.transpose() * half
    for index, eigenvalue in enumerate(eigenvalues.tolist()):
        inner[index, index] -= eigenvalue
    return Spectrum(eigenvalues, balls.norm(gram - half * half.transpose()) + balls.norm(inner))
