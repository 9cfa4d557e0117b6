"""How a clipped sum of scores responds to an error in the estimate, found on synthetic records.

All is in the coordinates of z, where one record has information about I. These are approximations:
they decide how good a protocol is, and have no bearing on its privacy.
"""

import math
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.models.records import whitened
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.outline import Entry, Outline
from vantrees.protocols.site import NO_CLIP

DESIGN_SEED, SAMPLE_SEED = 0, 1
CELLS, RECORDS = 2**17, (256, 4096)
CLIPS = np.array([0.5, 0.65, 0.8, 1, 1.2, 1.5, 1.8, 2.2, 2.7, 3.3, 4, 6, 10])  # in typical lengths
# Clipping bends the response to the error, alike at all clients. This share of the response's
# variance is left unexplained if the error dominates the scores and all of them are clipped.
BEND = 0.1
# An error in k directions has a length that varies between trials, and the response varies with it.
# That adds SWING / k^2, which is set high enough that the longest errors are not left behind.
SWING = 8
TAIL = 1.6  # a margin on the Gaussian quantile, as errors after clipping have longer tails


class Response(NamedTuple):
    """A release is `slope` (error + sampling error), plus noise of covariance `noise`' `noise`.

    An error e lengthens the scores' squares by the share |`strain` e|^2.
    """

    clip: float
    slope: Array
    noise: Array
    strain: Array


def public_design(entry: Entry, size: int) -> Array:
    """About `size` records x points x rank: the table's, or drawn from the stated law."""
    if entry.rows is not None:
        return np.tile(entry.rows, (max(size // entry.n, 1), 1, 1))
    return whitened(np.asarray(entry.draw([size], Seeded(DESIGN_SEED))))


class Sample:
    """Synthetic units of privacy. A whole client counts as one, with a Gaussian score."""

    def __init__(self, outline: Outline, entry: Entry) -> None:
        self.entry, random = entry, Seeded(SAMPLE_SEED)
        width = entry.rank * (1 if entry.design == "identity" else entry.points)
        size = max(int(np.clip(CELLS // width, *RECORDS)), 8 * entry.rank // entry.points)
        self.z = None
        if entry.design != "identity":
            self.z = public_design(entry, size)
            if len(self.z) > 2 * size:
                self.z = whitened(self.z[:: len(self.z) // size])
            size = len(self.z)
        noise = random.normal((size, entry.points)) + entry.deviations(self.z, [size], random)
        self.at_truth = self._pulled(noise)
        self.variance = float(np.mean(self.at_truth**2)) if entry.spread else 1.0
        self.records = entry.n // entry.units
        if self.records > 1:
            self.z, normals = None, random.normal((size, entry.rank))
            self.at_truth = math.sqrt(self.variance * self.records) * normals
        self.normals = random.normal((size, outline.root.shape[1]))

    def response(self, view: Array, root: Array, share: float, total: float) -> Response:
        """For the sum of `view` score, at an estimate whose error has covariance root root'.

        All clients together are worth `total` records without privacy.
        """
        entry, errors = self.entry, self.records * self.normals @ root.T
        drift = self._pulled(self._pushed(errors))
        sent = (self.at_truth + drift) @ view.T
        # A fixed design's scores add up to exactly their linear part.
        linear = self.at_truth + (errors if entry.is_random else drift)
        lengths = np.maximum(np.sqrt(_dots(sent, sent)), 1e-150)
        directions = sent / lengths[:, None]
        along = self._pushed(directions @ view)
        typical, signal = np.mean(lengths**2), np.sum((self.records * view @ root) ** 2)

        clips = CLIPS * math.sqrt(typical) if entry.level < math.inf else np.array([NO_CLIP])
        factors = np.minimum(clips[:, None] / lengths, 1)
        is_clipped = factors < 1
        # The derivative of clipping is f (I - vv'), for a clipped score in the direction v.
        seen = view[None] if self.z is None else np.tensordot(self.z, view, (2, 1))
        traces = _dots(seen, seen) * np.ones(len(sent))
        kept = (factors @ traces - (factors * is_clipped) @ _dots(along, along)) / len(sent)
        shrinkage = np.maximum(kept / np.mean(traces), 1e-3)
        distortions = _distortions(sent, linear @ view.T, factors, shrinkage)
        stds = entry.steps * clips * entry.noise(len(view), share)
        # What all clients get wrong alike does not average out over them.
        sampled = (1 if self.z is None else entry.rank) / len(sent) / shrinkage
        spreads = np.linalg.svd(view @ root if self.z is None else root, compute_uv=False)
        curved = BEND + SWING / _effective(spreads**2) ** 2
        doubts = np.mean(is_clipped, axis=1) * (curved * (signal / typical) ** 2 + sampled)
        doubts *= (peers := total / (entry.n * entry.weight()))
        # A row of little weight has the same noise as the others, but the server hardly uses it.
        rows = _effective(np.sum(view**2, axis=1))
        noises = (entry.units * distortions / share + rows * stds**2) / shrinkage**2
        noises += doubts * entry.units**2 * signal
        # Errors and clips shrink by this ratio each round, so all later moves add up to `reach`.
        ratios = np.sqrt(noises / (noises + peers * entry.units**2 * signal + 1e-300))
        reach = clips / shrinkage / np.maximum(1 - ratios, 1e-3)
        is_short = reach < min(_tail(drift @ view.T, spreads, total), reach.max())
        best = int(np.argmin(np.where(is_short, np.inf, noises)))

        chosen = factors[best]
        bend = (directions * (chosen * (chosen < 1))[:, None]).T @ self._pulled(along)
        slope = (view @ self._moments(chosen) - bend) / len(sent)
        unexplained = sent * chosen[:, None] - linear @ slope.T
        left = _dots(unexplained.T, unexplained.T) / len(sent)
        # Every round meets the same records, so their distortion counts for all the budget.
        own = stds[best] ** 2 + entry.units * left / share + 1e-8 * entry.n * (view**2).sum(axis=1)
        alike = math.sqrt(doubts[best]) * entry.n * (slope @ root).T
        noise = np.linalg.qr(np.vstack([np.diag(np.sqrt(own)), alike])).R
        even = np.eye(entry.rank) * np.linalg.norm(view) / math.sqrt(entry.points)
        strain = (self.records * view if self.z is None else even) / math.sqrt(typical)
        return Response(float(clips[best]), entry.n * slope, noise, strain)

    def _moments(self, weights: Array) -> Array:
        """The sum of z'z, with a weight for each record."""
        if self.z is None:
            return np.asarray(weights.sum() * np.eye(self.entry.rank))
        return np.tensordot(self.z * weights[:, None, None], self.z, ([0, 1], [0, 1]))

    def _pushed(self, vectors: Array) -> Array:
        """z v, record by record."""
        return vectors if self.z is None else np.einsum("nkr,nr->nk", self.z, vectors)

    def _pulled(self, residuals: Array) -> Array:
        """z' residuals, record by record."""
        return residuals if self.z is None else np.einsum("nkr,nk->nr", self.z, residuals)


def _tail(drifts: Array, spreads: Array, total: float) -> float:
    """How far a round must be able to move the estimate. Later clips are smaller, so a trial that
    is left behind stays there; that must be rare beside the final error."""
    deviations = math.sqrt(2 * math.log1p(total * spreads[0] ** 2))
    stretch = TAIL * deviations * spreads[0] / max(np.linalg.norm(spreads), 1e-300)
    return float(np.sqrt(np.vdot(drifts, drifts) / len(drifts)) * (1 + stretch))


def _effective(weights: Array) -> float:
    """How many equal weights these amount to."""
    weights = np.maximum(weights, 1e-300)
    return float(1 / np.sum((weights / weights.sum()) ** 2))


def _distortions(sent: Array, linear: Array, factors: Array, shrinkage: Array) -> Array:
    """The mean of |f sent - h linear|^2, for each row f of `factors` and its `shrinkage` h."""
    squares = factors**2 @ _dots(sent, sent) + shrinkage**2 * np.vdot(linear, linear)
    products = factors @ _dots(sent, linear)
    return np.asarray(np.abs(squares - 2 * shrinkage * products) / len(sent))


def _dots(one: Array, other: Array) -> Array:
    """Row by row. For short rows this is several times faster than a sum of products."""
    rows = len(one), -1
    return np.asarray(np.einsum("ij,ij->i", one.reshape(rows), other.reshape(rows)))
