"""The structured method: proximal steps on the allocations, which lengthen as they go.

A bold search comes first, where it applies. The careful one here solves each step before it takes
the next, and so always converges. Near the optimum, a linear model predicts its next witness.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.solvers import arrows, bold
from vantrees.solvers.program import Program, divider, times
from vantrees.solvers.protocol import FAILED, NUMERICAL_ERRORS, TIME_LIMIT, Proposal, Stop
from vantrees.solvers.proximal import Point, Proximal

NEWTON_STEPS = 30
LONGEST_STEP = 1e8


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


def solve(program: Program, stop: Stop) -> Proposal:
    with threads.mapper([block.size for block in program.blocks]) as spread:
        search = _Search(program, stop, spread)
        try:
            trouble = search.run()
        except NUMERICAL_ERRORS:
            trouble = FAILED
    return Proposal(search.best, search.upper, trouble, search.blocks)


def _pace(program: Program) -> _Pace:
    is_smooth = all(block.regions.bends.min() > WELL_BENT for block in program.blocks)
    pace = SMOOTH if is_smooth else COLD
    if program.start is not None:
        pace = WARM._replace(growths=SMOOTH.growths) if is_smooth else WARM
    return ENTROPIC._replace(widest_gap=pace.widest_gap) if arrows.is_arrow(program.fixed) else pace


def _is_identity(information: Array) -> bool:
    """As it is at the even allocation, unless rounding was magnified on the way."""
    is_square = information.shape == 2 * information.shape[:1]
    return is_square and bool(np.linalg.norm(information - np.eye(len(information))) < 1e-11)


class _Search(Proximal):
    def run(self) -> str | None:
        pace, witness = _pace(self.program), self.first_witness()
        tops = self.judge(witness)
        if self.gap > pace.widest_gap:
            return "stalled"
        if not self.is_done and self.stop.seconds_left > 0 and bold.applies(self.program):
            self.try_boldly(witness, tops)
        length, (easy, middling), point = pace.first_length, pace.growths, None
        for _ in range(pace.rounds):
            # The steps stay fixed in the inner loop.
            self.steps = [length * each for each in self.natural_steps(tops)]
            if point is not None:
                witness, point = self.next_witness(point, pace), None
                tops = self.judge(witness)
            if self.is_done:
                return None
            if self.stop.seconds_left <= 0:
                return TIME_LIMIT
            point, taken = self.advance(witness, pace)
            if self.gap > 0.1 or taken > 6:
                witness, point = point.witness, None
                tops = self.judge(witness)
            growth = easy if taken <= 2 else middling if taken <= 6 else 1 if taken <= 15 else 0.5
            length = min(length * growth, LONGEST_STEP)
        return "stalled"

    def first_witness(self) -> Array:
        """K^-1 C, or the multiple of the start that comes nearest to it. It sets `upper` too."""
        program, start, loss = self.program, self.program.start, self.program.loss
        information = sum(self.spread(lambda b: b.information(), self.blocks), program.fixed)
        if start is None and _is_identity(information):
            self.upper = float(np.vdot(loss, loss))
            return loss
        self.upper = program.upper(information)
        if start is None:
            return divider(information)(loss)
        return start * float(np.vdot(start, loss) / np.vdot(start, times(information, start)))

    def try_boldly(self, witness: Array, tops: list[Array]) -> None:
        """If that gives up, this search must find an allocation of its own."""
        search = bold.Bold(self.program, self.stop, self.spread)
        search.best, search.lower, search.upper = self.best, self.lower, self.upper
        with suppress(*NUMERICAL_ERRORS):
            allocation = search.run(witness, tops)
            if search.is_done or self.stop.seconds_left <= 0:
                self.blocks, self.upper = allocation, search.upper
        self.best, self.lower = search.best, search.lower

    def advance(self, witness: Array, pace: _Pace) -> tuple[Point, int]:
        """One proximal step, and the number of Newton steps that it took."""
        point, taken = self.at(witness, self.ridge(self.gap)), 0
        while taken < NEWTON_STEPS and self.stop.seconds_left > 0:
            enough = max(point.distance, 0.01 * self.gap**2 * self.upper)
            if point.error <= pace.inner_tolerance * enough:
                break
            better = self.improved(point, pace.cg_tolerance)
            point, taken = (point, NEWTON_STEPS) if better is None else (better, taken + 1)
        self.blocks = [move.block for move in point.moves]
        self.upper = min(self.upper, self.program.upper(point.information))
        return point, taken

    def next_witness(self, point: Point, pace: _Pace) -> Array:
        derivatives = self.derivatives(point, self.steps)
        return point.witness + self.predicted(point, derivatives, pace.cg_tolerance)
