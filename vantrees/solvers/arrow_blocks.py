"""Batches of clients that each have a parameter of their own, and so a row of the witness.

Under a weak prior, the optimum gives that parameter a share as small as 1e-5. A Euclidean step
is far too coarse for it, and Newton's method stalls. So these blocks take entropic steps,

    logit B+ = logit B + s M - t I,

which change every share by a factor. The shift t keeps Tr B+ = k.
"""

from dataclasses import dataclass

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import arrows
from vantrees.solvers.matrix_blocks import MatrixBlock, MatrixDerivative, diagonals

# A step starts from shares at least this far from 0 and 1, so that none is lost for good.
LEAST_SHARE = 2e-9
# A share whose logit is beyond this is 0 or 1, to within rounding.
SATURATED = 37
BISECTIONS = 50


@dataclass(frozen=True, eq=False)
class ArrowBlock(MatrixBlock):
    """The last column of each client's `rows` is for its own slot, which is one of `slots`."""

    slots: int = 0

    def information(self) -> Array:
        return arrows.gram(self.rows * np.sqrt(self.shares)[:, :, None], self.places, self.slots)

    def move(self, witness: Array, steps: Array) -> "_Move":
        return _Move(self, witness, steps)

    def times(self, matrix: Array) -> Array:
        shared, own = matrix[: -self.slots], matrix[-self.slots :]
        seen = np.empty((len(self.places), len(shared) + 1, matrix.shape[1]))
        seen[:, :-1], seen[:, -1] = shared, own[self.places]
        return self.rows @ seen

    def gathered(self, matrices: Array) -> Array:
        each = self.rows.mT @ matrices
        return np.vstack([each[:, :-1].sum(axis=0), self.in_slots(each[:, -1])])

    def in_slots(self, values: Array) -> Array:
        """Each client's entry in its slot, and zero in the others."""
        spread = np.zeros((self.slots, *values.shape[1:]))
        spread[self.places] = values
        return spread


class _Move:
    def __init__(self, start: ArrowBlock, witness: Array, steps: Array) -> None:
        self.witness, self.steps = witness, steps
        kept = np.clip(start.shares, LEAST_SHARE, 1 - LEAST_SHARE)
        self.before = np.log(kept / (1 - kept))
        eigenvalues, self.vectors = start.pushed(self.before, witness, steps)
        self.logits = _shifted(eigenvalues, start.budgets)
        shares = _logistic(self.logits)
        self.block = start.turned(self.vectors, shares, shares)
        self.information = self.block.information()
        # Twice the relative entropy of B+ to B, plus that of I - B+ to I - B.
        ups, downs = -np.logaddexp(0, -self.logits), -np.logaddexp(0, self.logits)
        pairs = shares[:, None] * (ups[:, None] - np.log(kept)[:, :, None])
        pairs += (1 - shares[:, None]) * (downs[:, None] - np.log1p(-kept)[:, :, None])
        self.distance = 2 * float((pairs * self.vectors**2).sum(axis=(1, 2)) @ (1 / steps))

    def change(self) -> Array:
        """(logit B+ - logit B) V."""
        change: Array = self.vectors * (self.logits[:, None, :] - self.before[:, :, None])
        return change

    def derivative(self, steps: Array) -> MatrixDerivative:
        shares = self.block.shares
        derivative = MatrixDerivative(self, steps, self.logits, shares * (1 - shares), 1e-6)
        derivative.stiffness = self._stiffness(derivative)
        return derivative

    def _stiffness(self, derivative: MatrixDerivative) -> Array:
        """For each slot, the matrix by which its row of the response follows its row of Y."""
        own, slopes = self.block.rows[:, :, -1], derivative.slopes
        inner = own[:, :, None] * slopes * own[:, None, :]
        diagonals(inner)[...] += np.vecdot(slopes, own[:, None, :] ** 2)
        inner -= 2 * (diagonals(slopes) * own)[:, :, None] * (derivative.mean * own)[:, None, :]
        return self.block.in_slots(derivative.seen.mT @ inner @ derivative.seen)


def _logistic(logits: Array) -> Array:
    shares: Array = 1 / (1 + np.exp(-np.maximum(logits, -SATURATED)))
    return shares


def _shifted(ascending: Array, budgets: Array) -> Array:
    """x - t for the t with sum logistic(x - t) = k, by bisection. It errs on the feasible side."""
    clients = np.arange(len(budgets))
    # For a whole k, t lies between the k-th largest and the next. Otherwise it is near the latter.
    low = ascending[clients, -1 - budgets.astype(int)] - SATURATED
    high = ascending[clients, -np.ceil(budgets).astype(int)] + SATURATED
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        over = _logistic(ascending - middle[:, None]).sum(axis=1) > budgets
        low, high = np.where(over, middle, low), np.where(over, high, middle)
    shifted: Array = ascending - high[:, None]
    return shifted
