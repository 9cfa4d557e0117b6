"""Batches of clients with diagonal information: the same steps as for matrices, on vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers import projection
from vantrees.solvers.program import Allotment, Places


@dataclass(frozen=True, eq=False)
class DiagonalBlock:
    """Clients with J = diag(values) and B = diag(shares)."""

    values: Array  # clients x dim
    regions: Regions
    shares: Array
    places: Places = field(default_factory=lambda: np.arange(0))
    points: Array | None = None  # what projects to the shares

    @property
    def size(self) -> int:
        return self.values.size

    @property
    def pace(self) -> Array:
        return projection.pace(self.regions, self.values.shape[1])

    def information(self) -> Array:
        total: Array = np.einsum("lj,lj->j", self.values, self.shares)
        return total

    def top(self, witness: Array) -> Array:
        return self.regions.best(np.sort(self.values * witness**2))[0]

    def move(self, witness: Array, steps: Array) -> "_Move":
        return _Move(self, witness, steps)

    def resumed(self, states: Sequence[Allotment | None]) -> "DiagonalBlock":
        points = projection.mirror(self.regions, self.shares)
        for client, state in enumerate(states):
            if state and state.points.shape == points[client].shape:
                points[client] = state.points
        return replace(self, shares=projection.project(self.regions, points).shares, points=points)

    def states(self) -> list[Allotment]:
        assert self.points is not None
        return [Allotment(*pair, None) for pair in zip(self.shares, self.points, strict=True)]


class _Move:
    def __init__(self, start: DiagonalBlock, witness: Array, steps: Array) -> None:
        regions, self.witness, self.steps = start.regions, witness, steps
        self.before = projection.mirror(regions, start.shares)
        self.points = self.before + steps[:, None] * start.values * witness**2
        self.filling = projection.project(regions, self.points)
        shares = self.filling.shares
        self.block = replace(start, shares=shares, points=self.points)
        self.information = self.block.information()
        squares = (shares - start.shares) ** 2 * regions.prices(start.shares)
        self.distance = float(np.vecdot(squares, 1 / (1 - regions.bends * shares)) @ (1 / steps))
        self.penalty = self.distance

    def derivative(self, steps: Array) -> "_Derivative":
        return _Derivative(self, steps)


class _Derivative:
    def __init__(self, move: _Move, steps: Array) -> None:
        self.move, self.steps, block = move, steps, move.block
        self.response = projection.response(
            block.regions, move.filling, move.points, steps / move.steps
        )
        self.seen = block.values * move.witness
        self.stiffness: Array = 2 * steps @ (self.response.slopes * self.seen**2)
        self.pulls = [self.response.slopes * self.seen * each for each in self.response.normals]

    def __call__(self, direction: Array) -> Array:
        held = sum(2 * self.steps * (pull @ direction) @ pull for pull in self.pulls)
        product: Array = self.stiffness * direction - held
        return product

    def drift(self) -> Array:
        move = self.move
        push = projection.mirror(move.block.regions, move.block.shares) - move.before
        push *= self.response.slopes * (self.steps / move.steps)[:, None]
        self.response.balance(push)
        total: Array = np.einsum("lj,lj->j", self.seen, push)
        return total
