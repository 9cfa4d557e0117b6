"""Batches of clients with diagonal information: the same steps as for matrices, on vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import simplex
from vantrees.solvers.program import Allotment, Places


@dataclass(frozen=True, eq=False)
class DiagonalBlock:
    """Clients with J = diag(values) and B = diag(shares)."""

    values: Array  # clients x dim
    budgets: Array
    shares: Array
    places: Places = field(default_factory=lambda: np.arange(0))
    points: Array | None = None  # what clips to the shares

    @property
    def size(self) -> int:
        return self.values.size

    def information(self) -> Array:
        total: Array = np.einsum("lj,lj->j", self.values, self.shares)
        return total

    def top(self, witness: Array) -> Array:
        return simplex.top(np.sort(self.values * witness**2), self.budgets)

    def move(self, witness: Array, steps: Array) -> "_Move":
        return _Move(self, witness, steps)

    def resumed(self, states: Sequence[Allotment | None]) -> "DiagonalBlock":
        points = self.shares.copy()
        for client, state in enumerate(states):
            if state and state.points.shape == points[client].shape:
                points[client] = state.points
        points = simplex.shifted(points, self.budgets)
        return replace(self, shares=np.clip(points, 0, 1), points=points)

    def states(self) -> list[Allotment]:
        assert self.points is not None
        return [Allotment(points, None) for points in self.points]


class _Move:
    def __init__(self, start: DiagonalBlock, witness: Array, steps: Array) -> None:
        target = start.shares + steps[:, None] * start.values * witness**2
        points = simplex.shifted(target, start.budgets)
        shares = np.clip(points, 0, 1)
        self.witness, self.steps, self.change = witness, steps, shares - start.shares
        self.block = DiagonalBlock(start.values, start.budgets, shares, start.places, points)
        self.information = self.block.information()
        self.distance = float(np.vecdot(self.change, self.change) @ (1 / steps))

    def derivative(self, steps: Array) -> "_Derivative":
        return _Derivative(self, steps)


class _Derivative:
    """Proj passes on a change in the unclipped entries, less their mean."""

    def __init__(self, move: _Move, steps: Array) -> None:
        self.move, self.steps = move, steps
        self.free = (move.block.shares > 0) & (move.block.shares < 1)
        self.free_count = np.maximum(self.free.sum(axis=1), 1)
        self.slopes = move.block.values * move.witness * self.free
        self.stiffness: Array = 2 * steps @ self.slopes**2

    def __call__(self, direction: Array) -> Array:
        means = 2 * self.steps * (self.slopes @ direction) / self.free_count
        product: Array = self.stiffness * direction - means @ self.slopes
        return product

    def drift(self) -> Array:
        push = self.move.change * (self.steps / self.move.steps)[:, None]
        push -= (np.vecdot(push, self.free) / self.free_count)[:, None]
        total: Array = np.einsum("lj,lj->j", self.slopes, push)
        return total
