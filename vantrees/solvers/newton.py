"""The structured method: proximal point on the allocations, semismooth Newton on the witness.

With B+(Y) = Proj(B + s L'YY'L) for each client, the inner loop minimises the convex function

    Tr(Y' K(B+) Y) - 2 <Y, C> - sum |B+ - B|^2 / (2 s)

whose gradient is 2 (K(B+) Y - C). The outer loop then sets B = B+ and lengthens the steps s.
Near the optimum, a linear model predicts the next witness without any eigendecomposition.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.solvers import arrows
from vantrees.solvers.program import Block, Derivative, Move, Program, divider, times
from vantrees.solvers.protocol import FAILED, NUMERICAL_ERRORS, TIME_LIMIT, Proposal, Stop

NEWTON_STEPS = 30
BACKTRACKS = 20
CG_STEPS = 200
LONGEST_STEP = 1e8
ROUNDING = 1e-14


class _Pace(NamedTuple):
    rounds: int
    widest_gap: float
    first_length: float
    growths: tuple[float, float]  # of the length, after an easy round and after a middling one
    inner_tolerance: float
    cg_tolerance: float


COLD = _Pace(200, math.inf, 1, (3, 1.5), 0.1, 0.02)
# Where the regions are well bent, the clients' terms are smooth and the steps can soon be long.
SMOOTH, WELL_BENT = _Pace(200, math.inf, 2, (10, 3), 0.1, 0.002), 0.5
# Near the optimum Newton's method holds over long steps. A poor start is given up early.
WARM = _Pace(20, 0.3, 6, (4, 1.5), 1, 0.002)
# Entropic steps are exponential in the witness, so they lengthen slowly, warm or cold.
ENTROPIC = _Pace(200, math.inf, 4, (2, 1.5), 0.1, 0.001)


@dataclass(frozen=True, eq=False)
class _Point:
    witness: Array
    moves: Sequence[Move]
    information: Array
    residual: Array
    distance: float
    objective: float


def solve(program: Program, stop: Stop) -> Proposal:
    with threads.mapper([block.size for block in program.blocks]) as spread:
        search = _Search(program, stop, spread)
        try:
            trouble = search.run()
        except NUMERICAL_ERRORS:
            trouble = FAILED
    return Proposal(search.best, search.upper, trouble, search.blocks)


class _Search:
    def __init__(self, program: Program, stop: Stop, spread: threads.Mapper) -> None:
        self.program, self.stop, self.spread = program, stop, spread
        self.blocks: Sequence[Block] = program.blocks
        is_smooth = all(block.regions.bends.min() > WELL_BENT for block in self.blocks)
        self.pace = SMOOTH if is_smooth else COLD
        if program.start is not None:
            self.pace = WARM._replace(growths=SMOOTH.growths) if is_smooth else WARM
        if arrows.is_arrow(program.fixed):
            self.pace = ENTROPIC._replace(widest_gap=self.pace.widest_gap)
        self.steps: list[Array] = []
        self.best, self.lower, self.upper = program.loss, 0.0, math.inf

    @property
    def gap(self) -> float:
        return 1 - self.lower / self.upper

    @property
    def ridge(self) -> float:
        """K can turn singular on the way when there is no prior."""
        return 0.01 * max(self.gap, self.stop.tol)

    def run(self) -> str | None:
        information = sum(self.spread(lambda b: b.information(), self.blocks), self.program.fixed)
        self.upper = self.program.upper(information)
        witness, (easy, middling) = self.first_witness(information), self.pace.growths
        length, point = self.pace.first_length, None
        tops = self.judge(witness)
        for _ in range(self.pace.rounds if self.gap <= self.pace.widest_gap else 0):
            # The steps stay fixed in the inner loop. The floor is for clients the loss ignores.
            self.steps = [
                length * block.pace / np.maximum(top, ROUNDING * self.upper)
                for block, top in zip(self.blocks, tops, strict=True)
            ]
            if point is not None:
                witness, point = self.predict(point), None
                tops = self.judge(witness)
            if self.gap <= self.stop.tol:
                return None
            if self.stop.seconds_left <= 0:
                return TIME_LIMIT
            point, taken = self.advance(witness)
            if self.gap > 0.1 or taken > 6:
                witness, point = point.witness, None
                tops = self.judge(witness)
            growth = easy if taken <= 2 else middling if taken <= 6 else 1 if taken <= 15 else 0.5
            length = min(length * growth, LONGEST_STEP)
        return "stalled"

    def first_witness(self, information: Array) -> Array:
        """K^-1 C, or the multiple of the start that comes nearest to it."""
        start, loss = self.program.start, self.program.loss
        if start is None:
            return divider(information)(loss)
        return start * float(np.vdot(start, loss) / np.vdot(start, times(information, start)))

    def judge(self, witness: Array) -> list[Array]:
        """Keep the witness if it is the best so far. Returns each client's term."""
        tops = list(self.spread(lambda block: block.top(witness), self.blocks))
        lower = self.program.lower(witness, sum(top.sum() for top in tops))
        if lower > self.lower:
            self.best, self.lower = witness, lower
        self.stop.on_gap(self.gap)
        return tops

    def advance(self, witness: Array) -> tuple[_Point, int]:
        """One proximal step, and the number of Newton steps that it took."""
        point, taken = self.at(witness), 0
        while taken < NEWTON_STEPS and self.stop.seconds_left > 0:
            scaled = divider(point.information, self.ridge)(point.residual)
            error = np.vdot(point.residual, scaled)
            enough = max(point.distance, 0.01 * self.gap**2 * self.upper)
            if error <= self.pace.inner_tolerance * enough:
                break
            direction = self.direction(point.information, self.derivatives(point), point.residual)
            better = self.backtrack(point, direction)
            point, taken = (point, NEWTON_STEPS) if better is None else (better, taken + 1)
        self.blocks = [move.block for move in point.moves]
        self.upper = min(self.upper, self.program.upper(point.information))
        return point, taken

    def predict(self, point: _Point) -> Array:
        derivatives = self.derivatives(point)
        residual = point.residual - sum(self.spread(lambda d: d.drift(), derivatives))
        return point.witness + self.direction(point.information, derivatives, residual)

    def derivatives(self, point: _Point) -> list[Derivative]:
        return list(self.spread(lambda move, s: move.derivative(s), point.moves, self.steps))

    def at(self, witness: Array) -> _Point:
        moves = list(self.spread(lambda b, steps: b.move(witness, steps), self.blocks, self.steps))
        information = sum((move.information for move in moves), self.program.fixed)
        distance = sum(move.distance for move in moves)
        residual = self.program.loss - times(information, witness)
        objective = -float(np.vdot(witness, residual + self.program.loss)) - distance / 2
        return _Point(witness, moves, information, residual, distance, objective)

    def direction(
        self, information: Array, derivatives: list[Derivative], residual: Array
    ) -> Array:
        """Conjugate gradients on the Newton system, preconditioned by K^-1."""
        stiffness = sum(derivative.stiffness for derivative in derivatives)
        precondition = self.program.preconditioner(information, stiffness, self.ridge)
        solution = np.zeros_like(residual)
        search = precondition(residual)
        start = size = np.vdot(residual, search)
        for _ in range(CG_STEPS if start > 0 else 0):
            bends = self.spread(lambda derivative, d=search: derivative(d), derivatives)
            product = sum(bends, times(information, search) + self.ridge * search)
            stride = size / np.vdot(search, product)
            solution = solution + stride * search
            residual = residual - stride * product
            scaled = precondition(residual)
            previous, size = size, np.vdot(residual, scaled)
            if size <= self.pace.cg_tolerance * start or self.stop.seconds_left <= 0:
                break
            search = scaled + size / previous * search
        return solution

    def backtrack(self, point: _Point, direction: Array) -> _Point | None:
        """Armijo's rule. Each retry goes to the low point of the parabola through the last."""
        for _ in range(BACKTRACKS):
            expected = 2 * float(np.vdot(point.residual, direction))
            trial = self.at(point.witness + direction)
            fall = point.objective - trial.objective
            if fall >= 1e-4 * expected - ROUNDING * self.upper:
                return trial
            if self.stop.seconds_left <= 0:
                break
            del trial  # it is as large as all the clients' matrices, several times over
            direction = direction * np.clip(expected / (2 * (expected - fall)), 0.1, 0.5)
        return None
