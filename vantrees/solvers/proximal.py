"""One proximal step on the allocations, solved by semismooth Newton steps on the witness.

With B+(Y) = Proj(B + s L'YY'L) for each client, the witness minimises the convex function

    Tr(Y' K(B+) Y) - 2 <Y, C> - sum |B+ - B|^2 / (2 s)

whose gradient is 2 (K(B+) Y - C).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import call

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.solvers.program import Block, Derivative, Move, Program, divider, times
from vantrees.solvers.protocol import Stop

BACKTRACKS = 20
CG_STEPS = 200
ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Point:
    """A witness Y, with the `information` K(B+) and the `residual` C - K Y."""

    witness: Array
    moves: Sequence[Move]
    information: Array
    residual: Array
    objective: float
    ridge: float

    @property
    def distance(self) -> float:
        return sum(move.distance for move in self.moves)

    @cached_property
    def divided(self) -> Callable[[Array], Array]:
        return divider(self.information, self.ridge)

    @cached_property
    def error(self) -> float:
        return float(np.vdot(self.residual, self.divided(self.residual)))

    def upper(self, loss: Array) -> float:
        """Tr(C' K^-1 C) for the blend (K + ridge I) / (1 + ridge) with the even allocation."""
        rest = self.residual - self.ridge * self.witness
        value = np.vdot(self.witness, loss + rest) + np.vdot(rest, self.divided(rest))
        return (1 + self.ridge) * float(value)


class Proximal:
    """The `blocks` are B, and the `steps` s. It keeps the `best` witness that it has judged."""

    def __init__(self, program: Program, stop: Stop, spread: threads.Mapper) -> None:
        self.program, self.stop, self.spread = program, stop, spread
        self.blocks: Sequence[Block] = program.blocks
        self.steps: list[Array] = []
        self.best, self.lower, self.upper = program.loss, 0.0, math.inf

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper

    @property
    def is_done(self) -> bool:
        return self.gap <= self.stop.tol

    def ridge(self, gap: float) -> float:
        """K can turn singular on the way when there is no prior."""
        return 0.01 * max(gap, self.stop.tol)

    def judge(self, witness: Array) -> list[Array]:
        """Keep the witness if it is the best so far. Returns each client's term."""
        tops = list(self.spread(lambda block: block.top(witness), self.blocks))
        lower = self.program.lower(witness, sum(top.sum() for top in tops))
        if lower > self.lower:
            self.best, self.lower = witness, lower
        self.stop.on_gap(self.gap)
        return tops

    def natural_steps(self, tops: list[Array]) -> list[Array]:
        """The floor is for clients that the loss ignores."""
        pairs = zip(self.blocks, tops, strict=True)
        return [block.pace / np.maximum(top, ROUNDING * self.upper) for block, top in pairs]

    def at(self, witness: Array, ridge: float) -> Point:
        moves = list(self.spread(lambda b, steps: b.move(witness, steps), self.blocks, self.steps))
        return self.point(witness, moves, ridge)

    def point(self, witness: Array, moves: Sequence[Move], ridge: float) -> Point:
        information = sum((move.information for move in moves), self.program.fixed)
        residual = self.program.loss - times(information, witness)
        penalty = sum(move.penalty for move in moves)
        objective = -float(np.vdot(witness, residual + self.program.loss)) - penalty / 2
        return Point(witness, moves, information, residual, objective, ridge)

    def improved(self, point: Point, accuracy: float, floor: float = 0) -> Point | None:
        """A step of Newton's, under Armijo's rule. Each retry goes to the low point of the
        parabola through the last."""
        derivatives = self.derivatives(point, self.steps)
        direction = self.direction(point, derivatives, point.residual, accuracy, floor)
        del derivatives  # they are as large as all the clients' matrices, and so is a trial
        for _ in range(BACKTRACKS):
            expected = 2 * float(np.vdot(point.residual, direction))
            trial = self.at(point.witness + direction, point.ridge)
            fall = point.objective - trial.objective
            if fall >= 1e-4 * expected - ROUNDING * self.upper:
                return trial
            if self.stop.seconds_left <= 0:
                break
            del trial
            direction = direction * np.clip(expected / (2 * (expected - fall)), 0.1, 0.5)
        return None

    def predicted(
        self, point: Point, derivatives: list[Derivative], accuracy: float, floor: float = 0
    ) -> Array:
        """To first order, how the witness changes in the next proximal step, from B+."""
        residual = point.residual - sum(self.spread(lambda d: d.drift(), derivatives))
        return self.direction(point, derivatives, residual, accuracy, floor)

    def derivatives(self, point: Point, steps: list[Array]) -> list[Derivative]:
        return list(self.spread(lambda move, s: move.derivative(s), point.moves, steps))

    def direction(
        self,
        point: Point,
        derivatives: list[Derivative],
        residual: Array,
        accuracy: float,
        floor: float = 0,
    ) -> Array:
        """Conjugate gradients on the Newton system, preconditioned by K^-1.

        They stop at an error of `accuracy` times the first one, or of `floor`.
        """
        information, ridge, precondition = point.information, point.ridge, point.divided
        if np.ndim(stiffness := sum(derivative.stiffness for derivative in derivatives)):
            precondition = self.program.preconditioner(information, stiffness, ridge)
        solution = np.zeros_like(residual)
        search = precondition(residual)
        start = size = np.vdot(residual, search)
        for _ in range(CG_STEPS if start > 0 else 0):
            bends = self.spread(call, derivatives, repeat(search))
            product = sum(bends, times(information, search) + ridge * search)
            stride = size / np.vdot(search, product)
            solution += stride * search
            residual = residual - stride * product
            scaled = precondition(residual)
            previous, size = size, np.vdot(residual, scaled)
            if size <= max(accuracy * start, floor) or self.stop.seconds_left <= 0:
                break
            search = scaled + size / previous * search
        return solution
