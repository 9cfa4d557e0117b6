"""Batches of clients, with the projection that updates their allocations and its derivative."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Protocol, Self

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import simplex
from vantrees.solvers.program import Allotment, Move, Places


@dataclass(frozen=True, eq=False)
class MatrixBlock:
    """Clients of one rank. `rows` holds each L', turned so that B = diag(shares).

    Only a resumed block keeps track of those `turns`, and of the `points` that clip to the shares.
    """

    rows: Array  # clients x rank x dim
    budgets: Array
    shares: Array  # clients x rank
    places: Places = field(default_factory=lambda: np.arange(0))
    turns: tuple[Array, ...] = ()
    points: Array | None = None

    @cached_property
    def turn(self) -> Array:
        """The product of the turns. Most moves are only trials, and never need it."""
        return reduce(np.matmul, self.turns)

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
        return _Move(self, witness, steps)

    def pushed(self, diagonal: Array, witness: Array, steps: Array) -> tuple[Array, Array]:
        """The eigenvalues and eigenvectors of each diag(diagonal) + s M."""
        seen = self.times(witness)
        target = seen @ seen.mT
        target *= steps[:, None, None]
        diagonals(target)[...] += diagonal
        return np.linalg.eigh(target)

    def turned(self, vectors: Array, shares: Array, points: Array) -> Self:
        """The same clients, with B = V diag(shares) V'."""
        turns = (vectors.mT, self.turn) if self.turns else ()
        return replace(self, rows=vectors.mT @ self.rows, shares=shares, turns=turns, points=points)

    def resumed(self, states: Sequence[Allotment | None]) -> "MatrixBlock":
        clients, rank = self.shares.shape
        points, turns = self.shares.copy(), np.tile(np.eye(rank), (clients, 1, 1))
        for client, state in enumerate(states):
            if state and state.turn is not None and len(state.turn) == rank:
                points[client], turns[client] = state
        points = simplex.shifted(points, self.budgets)
        shares = np.clip(points, 0, 1)
        return replace(self, rows=turns @ self.rows, shares=shares, turns=(turns,), points=points)

    def states(self) -> list[Allotment]:
        assert self.points is not None
        return list(map(Allotment, self.points, self.turn))

    def times(self, matrix: Array) -> Array:
        """Each client's L' matrix."""
        clients, rank, dim = self.rows.shape
        return (self.rows.reshape(-1, dim) @ matrix).reshape(clients, rank, -1)

    def gathered(self, matrices: Array) -> Array:
        """The sum of each client's L times its matrix."""
        rows = self.rows.reshape(-1, self.rows.shape[2])
        return rows.T @ matrices.reshape(len(rows), -1)


class _Move:
    def __init__(self, start: MatrixBlock, witness: Array, steps: Array) -> None:
        self.start, self.witness, self.steps = start, witness, steps
        eigenvalues, self.vectors = start.pushed(start.shares, witness, steps)
        self.points = simplex.shifted(eigenvalues, start.budgets)
        self.block = start.turned(self.vectors, np.clip(self.points, 0, 1), self.points)
        self.information = self.block.information()
        change = self.change().reshape(len(steps), -1)
        self.distance = float(np.vecdot(change, change) @ (1 / steps))

    def change(self) -> Array:
        """(B+ - B) V = V diag(b+) - diag(b) V, in which nothing large cancels."""
        shifts = self.block.shares[:, None, :] - self.start.shares[:, :, None]
        change: Array = self.vectors * shifts
        return change

    def derivative(self, steps: Array) -> "MatrixDerivative":
        shares = self.block.shares
        points = shares + (steps / self.steps)[:, None] * (self.points - shares)
        return MatrixDerivative(self, steps, points, ((points > 0) & (points < 1)).astype(float))


class _MatrixMove(Protocol):
    witness: Array
    steps: Array
    vectors: Array

    @property
    def block(self) -> MatrixBlock: ...

    def change(self) -> Array: ...


class MatrixDerivative:
    """The shares are a function of the `points`, whose derivative is `free`. Points within `tie`
    count as equal. In a client's eigenbasis, a change of M is multiplied entrywise by the
    function's divided differences, less the shift that keeps the trace."""

    stiffness: Array | float = 0.0

    def __init__(
        self, move: _MatrixMove, steps: Array, points: Array, free: Array, tie: float = 0
    ) -> None:
        self.move, shares = move, move.block.shares
        self.mean = free / np.maximum(free.sum(axis=1, keepdims=True), 1e-100)
        run = points[:, :, None] - points[:, None, :]
        rise = shares[:, :, None] - shares[:, None, :]
        tied = np.minimum(free[:, :, None], free[:, None, :])
        self.slopes = np.divide(rise, run, out=tied, where=np.abs(run) > tie)
        self.slopes *= steps[:, None, None]
        self.seen = move.block.times(move.witness)

    def __call__(self, direction: Array) -> Array:
        half = self.move.block.times(direction) @ self.seen.mT
        return self._response(half + half.mT)

    def drift(self) -> Array:
        move = self.move
        return self._response(move.vectors.mT @ move.change() / move.steps[:, None, None])

    def _response(self, push: Array) -> Array:
        """The change in (L B+ L') Y when M changes by `push`."""
        push *= self.slopes
        diagonal = diagonals(push)
        diagonal -= self.mean * diagonal.sum(axis=1, keepdims=True)
        return self.move.block.gathered(push @ self.seen)


def diagonals(matrices: Array) -> Array:
    """A writeable view."""
    view: Array = np.einsum("lii->li", matrices)
    return view
