"""Batches of clients, with the projection that updates their allocations and its derivative."""

from dataclasses import dataclass

import numpy as np

from vantrees.checks import Array
from vantrees.solvers import simplex
from vantrees.solvers.program import Move


@dataclass(frozen=True, eq=False)
class MatrixBlock:
    """Clients of one rank. `rows` holds each L', turned so that B = diag(shares)."""

    rows: Array  # clients x rank x dim
    budgets: Array
    shares: Array  # clients x rank

    @property
    def size(self) -> int:
        return self.rows.size

    def information(self) -> Array:
        used = self.shares > 0
        weighted = self.rows[used] * np.sqrt(self.shares[used])[:, None]
        return weighted.T @ weighted

    def top(self, witness: Array) -> Array:
        seen = self.times(witness)
        gram = seen @ seen.mT if seen.shape[1] <= seen.shape[2] else seen.mT @ seen
        return simplex.top(np.linalg.eigvalsh(gram), self.budgets)

    def move(self, witness: Array, steps: Array) -> Move:
        seen = self.times(witness) * np.sqrt(steps)[:, None, None]
        target = seen @ seen.mT
        _diagonals(target)[...] += self.shares
        eigenvalues, vectors = np.linalg.eigh(target)
        points = simplex.shifted(eigenvalues, self.budgets)
        shares = np.clip(points, 0, 1)
        moved = MatrixBlock(vectors.mT @ self.rows, self.budgets, shares)
        # |B+ - B|^2 = |V diag(b+) - diag(b) V|^2, in which nothing cancels.
        change = (vectors * (shares[:, None, :] - self.shares[:, :, None])).reshape(len(steps), -1)
        distance = float(np.vecdot(change, change) @ (1 / steps))
        derivative = _Derivative(moved, points, vectors.mT @ seen)
        return Move(moved, moved.information(), distance, derivative, 0.0)

    def times(self, matrix: Array) -> Array:
        clients, rank, dim = self.rows.shape
        return (self.rows.reshape(-1, dim) @ matrix).reshape(clients, rank, -1)


class _Derivative:
    """In a client's eigenbasis, the derivative of Proj multiplies entrywise by the divided
    differences of the clip, less the mean over the unclipped diagonal."""

    def __init__(self, block: MatrixBlock, points: Array, seen: Array) -> None:
        self.block, self.seen = block, seen
        self.free = ((points > 0) & (points < 1)).astype(float)
        self.mean = self.free / np.maximum(self.free.sum(axis=1, keepdims=True), 1)
        run = points[:, :, None] - points[:, None, :]
        rise = block.shares[:, :, None] - block.shares[:, None, :]
        ties = self.free[:, :, None] * self.free[:, None, :]
        self.slopes = np.divide(rise, run, out=ties, where=run != 0)

    def __call__(self, direction: Array) -> Array:
        half = self.block.times(direction) @ self.seen.mT
        change = (half + half.mT) * self.slopes
        diagonals = _diagonals(change)
        diagonals -= self.mean * diagonals.sum(axis=1, keepdims=True)
        rows = self.block.rows.reshape(-1, len(direction))
        product: Array = rows.T @ (change @ self.seen).reshape(len(rows), -1)
        return product


def _diagonals(matrices: Array) -> Array:
    """A writeable view."""
    view: Array = np.einsum("lii->li", matrices)
    return view


@dataclass(frozen=True, eq=False)
class DiagonalBlock:
    """Clients with J = diag(values) and B = diag(shares)."""

    values: Array  # clients x dim
    budgets: Array
    shares: Array

    @property
    def size(self) -> int:
        return self.values.size

    def information(self) -> Array:
        total: Array = np.einsum("lj,lj->j", self.values, self.shares)
        return total

    def top(self, witness: Array) -> Array:
        return simplex.top(np.sort(self.values * witness**2), self.budgets)

    def move(self, witness: Array, steps: Array) -> Move:
        slopes = self.values * witness
        points = simplex.shifted(self.shares + steps[:, None] * slopes * witness, self.budgets)
        moved = DiagonalBlock(self.values, self.budgets, np.clip(points, 0, 1))
        change = moved.shares - self.shares
        free = (points > 0) & (points < 1)
        slopes *= free * np.sqrt(2 * steps)[:, None]
        stiffness = np.einsum("lj,lj->j", slopes, slopes)
        free_count = np.maximum(free.sum(axis=1), 1)

        def curvature(direction: Array) -> Array:
            product: Array = stiffness * direction - (slopes @ direction / free_count) @ slopes
            return product

        distance = float(np.vecdot(change, change) @ (1 / steps))
        return Move(moved, moved.information(), distance, curvature, stiffness)
