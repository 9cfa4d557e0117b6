"""Batches of clients, with the projection that updates their allocations and its derivative."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from vantrees.checks import Array
from vantrees.solvers import simplex
from vantrees.solvers.program import Places, State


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

    def move(self, witness: Array, steps: Array) -> "_Move":
        return _Move(self, witness, steps)

    def resumed(self, states: Sequence[State | None]) -> "MatrixBlock":
        clients, rank = self.shares.shape
        points, turns = self.shares.copy(), np.tile(np.eye(rank), (clients, 1, 1))
        for client, state in enumerate(states):
            if state and state.turn is not None and len(state.turn) == rank:
                points[client], turns[client] = state
        points = simplex.shifted(points, self.budgets)
        shares = np.clip(points, 0, 1)
        return MatrixBlock(turns @ self.rows, self.budgets, shares, self.places, (turns,), points)

    def states(self) -> list[State]:
        assert self.points is not None
        return list(map(State, self.points, self.turn))

    def times(self, matrix: Array) -> Array:
        clients, rank, dim = self.rows.shape
        return (self.rows.reshape(-1, dim) @ matrix).reshape(clients, rank, -1)


class _Move:
    def __init__(self, start: MatrixBlock, witness: Array, steps: Array) -> None:
        self.start, self.witness, self.steps = start, witness, steps
        seen = start.times(witness)
        target = seen @ seen.mT
        target *= steps[:, None, None]
        _diagonals(target)[...] += start.shares
        eigenvalues, self.vectors = np.linalg.eigh(target)
        self.points = simplex.shifted(eigenvalues, start.budgets)
        shares = np.clip(self.points, 0, 1)
        rows = self.vectors.mT @ start.rows
        turns = (self.vectors.mT, start.turn) if start.turns else ()
        self.block = MatrixBlock(rows, start.budgets, shares, start.places, turns, self.points)
        self.information = self.block.information()
        change = self.change().reshape(len(steps), -1)
        self.distance = float(np.vecdot(change, change) @ (1 / steps))

    def change(self) -> Array:
        """(B+ - B) V = V diag(b+) - diag(b) V, in which nothing large cancels."""
        shifts = self.block.shares[:, None, :] - self.start.shares[:, :, None]
        change: Array = self.vectors * shifts
        return change

    def derivative(self, steps: Array) -> "_Derivative":
        return _Derivative(self, steps)


class _Derivative:
    """In a client's eigenbasis, the derivative of Proj multiplies entrywise by the divided
    differences of the clip, less the mean over the unclipped diagonal."""

    stiffness = 0.0

    def __init__(self, move: _Move, steps: Array) -> None:
        self.move, self.steps = move, steps
        shares = move.block.shares
        points = shares + (steps / move.steps)[:, None] * (move.points - shares)
        free = ((points > 0) & (points < 1)).astype(float)
        self.mean = free / np.maximum(free.sum(axis=1, keepdims=True), 1)
        run = points[:, :, None] - points[:, None, :]
        rise = shares[:, :, None] - shares[:, None, :]
        self.slopes = np.divide(rise, run, out=free[:, :, None] * free[:, None, :], where=run != 0)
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
        diagonals = _diagonals(push)
        diagonals -= self.mean * diagonals.sum(axis=1, keepdims=True)
        rows = self.move.block.rows.reshape(-1, len(self.move.witness))
        product: Array = rows.T @ (push @ self.seen).reshape(len(rows), -1)
        return product


def _diagonals(matrices: Array) -> Array:
    """A writeable view."""
    view: Array = np.einsum("lii->li", matrices)
    return view
