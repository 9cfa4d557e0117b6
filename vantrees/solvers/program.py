"""The optimisation that the solvers see: min Tr(C' K^-1 C) over allocations, in floating point.

K = fixed + sum_l L_l B_l L_l', with the eigenvalues of B_l in its region. In a diagonal program
K, C and the witness are vectors. Where clients have parameters of their own, K is an arrow.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers import arrows

# Units are chosen so that K = I at the even allocation. At the optimum, K may be singular.
RIDGE = 1e-13
BLENDS = np.logspace(-13, -1, 13).tolist()


Places = NDArray[np.intp]


class Allotment(NamedTuple):
    """One client's allocation B = turn' diag(shares) turn. A diagonal has no turn.

    The points that project to them tell which directions gain or lose first as the budget moves.
    """

    shares: Array
    points: Array
    turn: Array | None


class Derivative(Protocol):
    """How (sum of L B+ L') Y responds to first order, at fixed Y."""

    @property
    def stiffness(self) -> Array | float:
        """The part of the response that is worth adding to a preconditioner."""

    def __call__(self, direction: Array) -> Array:
        """The response when the witness in M moves along `direction`."""

    def drift(self) -> Array:
        """The response when the next move starts from B+ instead of B."""


class Move(Protocol):
    """The result of B+ = Proj(B + s M), where M = L'YY'L."""

    @property
    def block(self) -> "Block": ...

    @property
    def information(self) -> Array:
        """The sum of L B+ L'."""

    @property
    def distance(self) -> float:
        """The sum of |B+ - B|^2 / s, or about what stands for it in the block's geometry."""

    @property
    def penalty(self) -> float:
        """That exactly, but for a term which does not depend on the witness."""

    def derivative(self, steps: Array) -> Derivative:
        """At B+, for steps s that may differ from those of the move."""


class Block(Protocol):
    """Clients that are handled as one batch, each with its current allocation B."""

    @property
    def regions(self) -> Regions: ...

    @property
    def pace(self) -> Array:
        """For each client, the <s M, B> of a step of natural length."""

    @property
    def places(self) -> Places:
        """Which clients these are: counted from 1, among those whose budget is not zero."""

    @property
    def size(self) -> int:
        """The number of floats that describe the clients."""

    def information(self) -> Array:
        """The sum of L B L'."""

    def top(self, witness: Array) -> Array:
        """For each client, the most that <M, B> can be, where M = L'YY'L."""

    def move(self, witness: Array, steps: Array) -> Move: ...

    def resumed(self, states: Sequence[Allotment | None]) -> "Block":
        """A fresh block, moved to these allocations as far as they fit and its budgets allow."""

    def states(self) -> list[Allotment]:
        """The allocations of a block that descends from a resumed one."""


@dataclass(frozen=True, eq=False)
class Program:
    """Values times `scale`, and witnesses after `restore`, are in the user's units.

    `express` undoes `restore`. `start` is the witness of a similar program, if there was one.
    """

    fixed: Array
    loss: Array
    blocks: Sequence[Block]
    scale: float
    restore: Callable[[Array], Array]
    express: Callable[[Array], Array]
    start: Array | None = None

    def lower(self, witness: Array, tops: float) -> float:
        """<Y, C>^2 / (Tr(Y' fixed Y) + tops)."""
        denominator = np.vdot(witness, times(self.fixed, witness)) + tops
        return float(np.vdot(witness, self.loss) ** 2 / denominator) if denominator > 0 else 0.0

    def preconditioner(
        self, information: Array, stiffness: Array | float, ridge: float
    ) -> Callable[[Array], Array]:
        """Roughly the inverse of Newton's matrix: K, plus the response of the allocations."""
        if arrows.is_arrow(information):
            return arrows.preconditioner(information, stiffness, ridge, self.loss.shape[1])
        return divider(information + stiffness, ridge)

    def upper(self, information: Array) -> float:
        """Tr(C' K^-1 C) at the best blend of this allocation with the even one, where K = I.

        A direction that the loss hardly counts is starved on the way to the optimum. Without
        the blend it would make this value useless.
        """
        if arrows.is_arrow(information):
            solved = (divider((1 - blend) * information, blend)(self.loss) for blend in BLENDS)
            return min(float(np.vdot(self.loss, witness)) for witness in solved)
        if information.ndim == 1:
            levels, weights = information, self.loss**2
        else:
            levels, vectors = np.linalg.eigh(information)
            weights = ((vectors.T @ self.loss) ** 2).sum(axis=1)
        levels = np.maximum(levels, 0)
        return min(float(weights @ (1 / (levels + blend * (1 - levels)))) for blend in BLENDS)


def times(matrix: Array, other: Array) -> Array:
    if arrows.is_arrow(matrix):
        return arrows.times(matrix, other)
    return matrix @ other if matrix.ndim == 2 else matrix * other


def divider(information: Array, ridge: float = RIDGE) -> Callable[[Array], Array]:
    """X -> (K + ridge I)^-1 X."""
    if arrows.is_arrow(information):
        return arrows.divider(information, ridge)
    if information.ndim == 1:
        return partial(times, 1 / (information + ridge))
    return partial(times, np.linalg.inv(information + ridge * np.eye(len(information))))


def normalised(loss: Array) -> tuple[Array, float]:
    """C / |C| and |C|^2."""
    largest = float(np.abs(loss).max())
    length = float(np.linalg.norm(loss / largest)) * largest
    return loss / length, length * length
