"""Batches of clients that each have a parameter of their own, and so a row of the witness.

Under a weak prior, the optimum gives that parameter a share as small as 1e-5. A Euclidean step
is far too coarse for it, and Newton's method stalls. So these blocks take entropic steps,

    logit B+ = logit B + s M - shift I - level prices(B+),

which change every share by a factor. The shift and the level keep B+ in its region.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.numerics.roots import of_rising
from vantrees.solvers import arrows
from vantrees.solvers.matrix_blocks import MatrixBlock, MatrixDerivative, diagonals
from vantrees.solvers.projection import Response, mirror

# A step starts from shares at least this far from 0 and 1, so that none is lost for good.
LEAST_SHARE = 2e-9
# A share whose logit is beyond this is 0 or 1, to within rounding.
SATURATED = 37
# From this many floats in a batch, the response is quicker in single precision.
SINGLE = 20_000


@dataclass(frozen=True, eq=False)
class ArrowBlock(MatrixBlock):
    """The last column of each client's `rows` is for its own slot, which is one of `slots`."""

    slots: int = 0

    @property
    def pace(self) -> Array:
        rank: int = self.rows.shape[1]
        return rank * self.regions.even(rank)

    def information(self) -> Array:
        return arrows.gram(self.rows * np.sqrt(self.shares)[:, :, None], self.places, self.slots)

    def move(self, witness: Array, steps: Array) -> "_Move":
        return _Move(self, witness, steps)

    def times(self, matrix: Array) -> Array:
        shared, own = matrix[: -self.slots], matrix[-self.slots :]
        seen = np.empty((len(self.places), len(shared) + 1, matrix.shape[1]), matrix.dtype)
        seen[:, :-1], seen[:, -1] = shared, own[self.places]
        return self.rows @ seen

    def gathered(self, matrices: Array) -> Array:
        own = (self.rows[:, None, :, -1] @ matrices)[:, 0]
        return np.vstack([super().gathered(matrices)[:-1], self.in_slots(own)])

    def in_slots(self, values: Array) -> Array:
        """Each client's entry in its slot, and zero in the others."""
        spread = np.zeros((self.slots, *values.shape[1:]))
        spread[self.places] = values
        return spread


class _Move:
    def __init__(self, start: ArrowBlock, witness: Array, steps: Array) -> None:
        self.steps = steps
        kept = np.clip(start.shares, LEAST_SHARE, 1 - LEAST_SHARE)
        self.before = np.log(kept / (1 - kept))
        eigenvalues, self.vectors = start.pushed(self.before, witness, steps)
        regions = start.regions
        self.filling = regions.filled(_nearest, eigenvalues, eigenvalues[:, -1:] + SATURATED)
        shares, level, shift = self.filling
        self.logits = eigenvalues - shift - level * regions.prices(shares)
        # Points beyond the limits that bind, so that a warm start fills a larger budget too.
        beyond = mirror(regions, shares) + (level > 0) * regions.prices(shares) + (shift > 0)
        self.block = start.turned(self.vectors, shares, beyond)
        self.information = self.block.information()
        # Twice the relative entropy of B+ to B, plus that of I - B+ to I - B.
        ups, downs = -np.logaddexp(0, -self.logits), -np.logaddexp(0, self.logits)
        pairs = shares[:, None] * (ups[:, None] - np.log(kept)[:, :, None])
        pairs += (1 - shares[:, None]) * (downs[:, None] - np.log1p(-kept)[:, :, None])
        self.distance = 2 * float((pairs * self.vectors**2).sum(axis=(1, 2)) @ (1 / steps))
        self.penalty, self.seen = self.distance, self.block.times(witness)

    @cached_property
    def change(self) -> Array:
        """V'(logit B+ - logit B) V / s."""
        moved = self.vectors * (self.logits[:, None, :] - self.before[:, :, None])
        change: Array = self.vectors.mT @ moved / self.steps[:, None, None]
        return change

    def derivative(self, steps: Array) -> MatrixDerivative:
        regions, (shares, level, _) = self.block.regions, self.filling
        level = level * (steps / self.steps)[:, None]
        points = self.logits + 2 * level * regions.bends * mirror(regions, shares)
        response = Response.of(regions, self.filling, points, _slopes(regions, shares, level))
        derivative = MatrixDerivative(self, steps, response, 1e-6, self.block.size >= SINGLE)
        derivative.stiffness = self._stiffness(derivative)
        return derivative

    def _stiffness(self, derivative: MatrixDerivative) -> Array:
        """For each slot, the matrix by which its row of the response follows its row of Y.

        Before them goes roughly that of the average shared row.
        """
        rows, seen, slopes = derivative.block.rows, derivative.seen, derivative.slopes
        response, own = derivative.response, rows[:, :, -1]
        lengths = np.vecdot(rows[:, :, :-1], rows[:, :, :-1]) / (rows.shape[2] - 1)
        inner = np.einsum("li,lj->lij", own, own)
        inner *= slopes
        diagonals(inner)[...] += (slopes @ own[:, :, None] ** 2)[..., 0]
        weights = (slopes @ lengths[:, :, None])[..., 0] + diagonals(slopes) * lengths
        for normal in response.normals:
            pushed, held = 2 * diagonals(slopes) * normal, response.slopes * normal
            inner -= np.einsum("li,lj->lij", *np.array([pushed * own, held * own], rows.dtype))
            weights -= pushed * held * lengths
        shared = np.tensordot(seen * weights[:, :, None], seen, ((0, 1), (0, 1)))
        return np.concatenate([shared[None], self.block.in_slots(seen.mT @ inner @ seen)])


def _logistic(logits: Array) -> Array:
    shares: Array = 1 / (1 + np.exp(-np.maximum(logits, -SATURATED)))
    return shares


def _nearest(regions: Regions, ascending: Array) -> tuple[Array, Array]:
    """The shares at the least level that keeps to the budget, and that level."""
    # In this unit, a level lowers the logit of an even share by as much.
    unit = 1 / regions.prices(regions.even(ascending.shape[1])[:, None])
    logits = 0 * ascending

    def spare(drop: Array) -> tuple[Array, Array]:
        nonlocal logits
        logits = _logits(regions, ascending, unit * drop, logits)
        odds = regions.odds(shares := _logistic(logits)).sum(axis=1, keepdims=True)
        rates = regions.prices(shares) ** 2 * _slopes(regions, shares, unit * drop)
        return np.log(regions.budgets / odds), unit * rates.sum(axis=1, keepdims=True) / odds

    highest = (np.maximum(ascending[:, -1:], 0) + SATURATED) / unit
    level = unit * of_rising(spare, 0 * highest, highest, ascending[:, -1:])
    return _logistic(_logits(regions, ascending, level, logits)), level


def _slopes(regions: Regions, shares: Array, level: Array) -> Array:
    """Of the shares in their points."""
    free = shares * (1 - shares)
    return np.asarray(free / (1 + 2 * free * level * regions.bends * regions.prices(shares) ** 1.5))


def _logits(regions: Regions, points: Array, level: Array, start: Array) -> Array:
    """The z with z + level prices(logistic z) = points, as far as it is not saturated."""
    if regions.are_flat:
        return points - level

    def excess(z: Array) -> tuple[Array, Array]:
        stretch = 1 / (1 - regions.bends * (shares := _logistic(z)))
        cost = level * stretch * stretch
        return z + cost - points, 1 + 2 * cost * regions.bends * stretch * shares * (1 - shares)

    ends = (points - level * regions.prices(np.array(share)) for share in (1.0, 0.0))
    low, high = (np.clip(end, -SATURATED, SATURATED) for end in ends)
    return of_rising(excess, low, high, start)
