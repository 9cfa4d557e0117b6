"""Batches of clients, with the projection that updates their allocations and its derivative."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Protocol, Self

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers import projection
from vantrees.solvers.program import Allotment, Move, Places
from vantrees.solvers.projection import Response


@dataclass(frozen=True, eq=False)
class MatrixBlock:
    """Clients of one rank. `rows` holds each L', turned so that B = diag(shares).

    Only a resumed block keeps track of those `turns`, and of the `points` that project to them.
    """

    rows: Array  # clients x rank x dim
    regions: Regions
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

    @property
    def pace(self) -> Array:
        return projection.pace(self.regions, self.rows.shape[1])

    def information(self) -> Array:
        used = self.shares > 0
        weighted = self.rows[used] * np.sqrt(self.shares[used])[:, None]
        return weighted.T @ weighted

    def top(self, witness: Array) -> Array:
        seen = self.times(witness)
        gram = seen @ seen.mT if seen.shape[1] <= seen.shape[2] else seen.mT @ seen
        return self.regions.best(np.linalg.eigvalsh(gram))[0]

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
        points = projection.mirror(self.regions, self.shares)
        turns = np.tile(np.eye(rank), (clients, 1, 1))
        for client, state in enumerate(states):
            if state and state.turn is not None and len(state.turn) == rank:
                points[client], turns[client] = state.points, state.turn
        shares = projection.project(self.regions, points).shares
        return replace(self, rows=turns @ self.rows, shares=shares, turns=(turns,), points=points)

    def states(self) -> list[Allotment]:
        assert self.points is not None
        return list(map(Allotment, self.shares, self.points, self.turn))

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
        regions, self.witness, self.steps = start.regions, witness, steps
        self.before = projection.mirror(regions, start.shares)
        self.points, self.vectors = start.pushed(self.before, witness, steps)
        self.filling = projection.project(regions, self.points)
        shares = self.filling.shares
        self.block = start.turned(self.vectors, shares, self.points)
        self.information = self.block.information()
        # (B+ - B) V = V diag(b+) - diag(b) V, in which nothing large cancels.
        moved = self.vectors * (shares[:, None, :] - start.shares[:, :, None])
        moved *= moved
        squares = (regions.prices(start.shares)[:, None, :] @ moved)[:, 0]
        self.distance = float(np.vecdot(squares, 1 / (1 - regions.bends * shares)) @ (1 / steps))

    def change(self) -> Array:
        """(mirror B+ - mirror B) V."""
        after = projection.mirror(self.block.regions, self.block.shares)
        change: Array = self.vectors * (after[:, None, :] - self.before[:, :, None])
        return change

    def derivative(self, steps: Array) -> "MatrixDerivative":
        regions, stretch = self.block.regions, steps / self.steps
        response = projection.response(regions, self.filling, self.points, stretch)
        return MatrixDerivative(self, steps, response, 1e-9)


class _MatrixMove(Protocol):
    witness: Array
    steps: Array
    vectors: Array

    @property
    def block(self) -> MatrixBlock: ...

    def change(self) -> Array: ...


class MatrixDerivative:
    """In a client's eigenbasis, a change of M is multiplied entrywise by the divided differences
    of the shares in their points. Points within about `tie` count as equal."""

    stiffness: Array | float = 0.0

    def __init__(self, move: _MatrixMove, steps: Array, response: Response, tie: float) -> None:
        self.move, self.response, shares = move, response, move.block.shares
        points, free, _ = response
        run = points[:, :, None] - points[:, None, :]
        rise = shares[:, :, None] - shares[:, None, :]
        tied = np.minimum(free[:, :, None], free[:, None, :])
        are_apart = np.abs(run) > tie * (1 + 1e-3 * np.abs(points[:, :, None]))
        self.slopes = np.divide(rise, run, out=tied, where=are_apart)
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
        self.response.balance(diagonals(push))
        return self.move.block.gathered(push @ self.seen)


def diagonals(matrices: Array) -> Array:
    """A writeable view."""
    view: Array = np.einsum("lii->li", matrices)
    return view
