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
    The next move starts from mirror B + `lead`.
    """

    rows: Array  # clients x rank x dim
    regions: Regions
    shares: Array  # clients x rank
    places: Places = field(default_factory=lambda: np.arange(0))
    turns: tuple[Array, ...] = ()
    points: Array | None = None
    lead: Array | None = None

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
        before = projection.mirror(self.regions, self.shares)
        return MatrixMove(self, witness, steps, *self.pushed(before, witness, steps))

    def slide(self, witness: Array, steps: Array) -> Move:
        """The move as far as the diagonal of M makes it, which needs no decomposition."""
        seen, before = self.times(witness), projection.mirror(self.regions, self.shares)
        points = before + steps[:, None] * np.vecdot(seen, seen)
        return MatrixMove(self, witness, steps, points, None)

    def pushed(self, diagonal: Array, witness: Array, steps: Array) -> tuple[Array, Array]:
        """The eigenvalues and eigenvectors of each diag(diagonal) + s M."""
        seen = self.times(witness)
        target = seen @ seen.mT
        target *= steps[:, None, None]
        diagonals(target)[...] += diagonal
        if self.lead is not None:
            target += self.lead
        return np.linalg.eigh(target)

    def turned(self, vectors: Array, shares: Array, points: Array) -> Self:
        """The same clients, with B = V diag(shares) V'."""
        turns = (vectors.mT, self.turn) if self.turns else ()
        rows = vectors.mT @ self.rows
        return replace(self, rows=rows, shares=shares, turns=turns, points=points, lead=None)

    def led(self, shift: Array) -> Self:
        """The same clients, whose next move starts from B + shift, to first order."""
        if not self.regions.are_flat:  # times the divided differences of the mirror
            roots = 1 / (1 - self.regions.bends * self.shares)
            products = roots[:, :, None] * roots[:, None, :] ** 2 / 2
            shift = shift * (products + products.mT)
        return replace(self, lead=shift)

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


class MatrixMove:
    """To `points` with these eigenvectors. Without any, the allocations keep their own."""

    def __init__(
        self, start: MatrixBlock, witness: Array, steps: Array, points: Array, vectors: Array | None
    ) -> None:
        regions, self.steps, self.points = start.regions, steps, points
        self.filling = projection.project(regions, self.points)
        shares = self.filling.shares
        if vectors is None:
            self.block = replace(start, shares=shares, points=points)
        else:
            self.block = start.turned(vectors, shares, points)
        self.information = self.block.information()
        self.seen = self.block.times(witness)
        self.change = self.seen @ self.seen.mT
        diagonal = diagonals(self.change)
        diagonal -= (self.points - projection.mirror(regions, shares)) / steps[:, None]
        self.penalty = projection.penalty(regions, shares, diagonal, steps)
        weights = (1 - regions.bends * shares) ** 1.5
        self.distance = float(
            np.vecdot(np.vecdot(self.change**2, weights[:, None]), weights) @ steps
        )

    def response(self, steps: Array) -> Response:
        stretch = steps / self.steps
        return projection.response(self.block.regions, self.filling, self.points, stretch)

    def derivative(self, steps: Array, is_single: bool = False) -> "MatrixDerivative":
        return MatrixDerivative(self, steps, self.response(steps), 1e-9, is_single)


class _Moved(Protocol):
    @property
    def block(self) -> MatrixBlock: ...

    @property
    def seen(self) -> Array:
        """L'Y."""

    @property
    def change(self) -> Array:
        """(mirror B+ - mirror B) / s, in the eigenbasis of B+."""


class MatrixDerivative:
    """In a client's eigenbasis, a change of M is multiplied entrywise by the divided differences
    of the shares in their points. Points within about `tie` count as equal."""

    stiffness: Array | float = 0.0

    def __init__(
        self, move: _Moved, steps: Array, response: Response, tie: float, is_single: bool = False
    ) -> None:
        self.move, self.response, self.block, self.seen = move, response, move.block, move.seen
        self.slopes = slopes_between(move.block.shares, response, steps, tie)
        if is_single:
            arrays = self.block.rows, self.seen, self.slopes
            rows, self.seen, self.slopes = (each.astype(np.float32) for each in arrays)
            self.block = replace(self.block, rows=rows)

    def __call__(self, direction: Array) -> Array:
        return self.block.gathered(self._shift(self._push(direction)) @ self.seen)

    def drift(self) -> Array:
        push = self.move.change.astype(self.seen.dtype)
        return self.block.gathered(self._shift(push) @ self.seen)

    def ahead(self, direction: Array) -> MatrixBlock:
        """The clients, led on by the drift and by the response to `direction`."""
        push = self._push(direction)
        push += self.move.change
        return self.move.block.led(self._shift(push))

    def _push(self, direction: Array) -> Array:
        """The change in M."""
        half = self.block.times(direction.astype(self.seen.dtype, copy=False)) @ self.seen.mT
        push: Array = half + half.mT
        return push

    def _shift(self, push: Array) -> Array:
        """The change in B+, written over that in M."""
        push *= self.slopes
        self.response.balance(diagonals(push))
        return push


def slopes_between(
    shares: Array,
    response: Response,
    steps: Array,
    tie: float,
    down: slice = slice(None),
    across: slice = slice(None),
) -> Array:
    """s times the divided differences of the shares in their points."""
    points, free, _ = response
    run = points[:, down, None] - points[:, None, across]
    rise = shares[:, down, None] - shares[:, None, across]
    slopes: Array = np.minimum(free[:, down, None], free[:, None, across])
    are_apart = np.abs(run) > tie * (1 + 1e-3 * np.abs(points[:, down, None]))
    np.divide(rise, run, out=slopes, where=are_apart)
    slopes *= steps[:, None, None]
    return slopes


def diagonals(matrices: Array) -> Array:
    """A writeable view."""
    view: Array = np.einsum("lii->li", matrices)
    return view
