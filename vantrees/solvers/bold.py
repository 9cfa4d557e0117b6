"""The quick search for clients with matrices: about one eigendecomposition a proximal step.

From each decomposition a linear model predicts a long step, of the witness and of the allocations
too. A shorter true step from there corrects it. Nothing makes this converge, so it gives up once it
stops making progress.
"""

import math
from typing import cast

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import corner
from vantrees.solvers.matrix_blocks import MatrixBlock, MatrixMove
from vantrees.solvers.program import Block, Derivative, Program
from vantrees.solvers.proximal import Point, Proximal

PATIENCE = 10  # decompositions that fail to halve the doubt
WARM_LENGTH = 3
# From this many floats in a batch, the linear model is quicker in single precision.
WORTH_SINGLE = 3000


def applies(program: Program) -> bool:
    return all(type(block) is MatrixBlock for block in program.blocks)


class Bold(Proximal):
    """Its `doubt` is what a point misses of the conditions for the optimum, squared. That costs
    nothing, and stands in for the gap until the end is near."""

    def run(self, witness: Array, tops: list[Array]) -> bool:
        """Whether it met the gap, from a witness that was just judged."""
        multiple = self.lower / float(np.vdot(witness, self.program.loss))
        witness, natural = multiple * witness, self.natural_steps([multiple**2 * t for t in tops])
        length, doubt, least, idle = self.first_length(tops), self.gap, math.inf, 0
        tol, point = self.stop.tol, None
        witness = self.slid(witness, [length * each for each in natural])
        while idle < PATIENCE and self.stop.seconds_left > 0:
            self.steps = [length * each for each in natural]
            if point is None:
                point = self.at(witness, self.ridge(doubt))
            elif (point := self.improved(point, 0, self.slack(doubt))) is None:
                break
            error, distance = point.error / self.lower, point.distance / self.lower
            enough = max(distance, tol, min(doubt, least) / 10)
            witness, doubt = point.witness, min(max(error + distance, tol / 1000), 1)
            least, idle = (doubt, 0) if doubt < least / 2 else (least, idle + 1)
            self.stop.on_gap(min(max(doubt, tol), self.gap))
            if doubt < 30 * tol or self.stop.seconds_left <= 0:
                self.upper = min(self.upper, point.upper(self.program.loss))
            if doubt < tol / 2 and self.settles(witness, point):
                return True
            if error > 1.5 * enough:
                continue
            # The step lengthens as far as the witness keeps up with the allocations.
            length *= (enough / max(error, enough / 100)) ** 0.4
            reach = length * (2 * doubt**-0.1) ** (0.5**idle)
            witness, blocks = self.leap(point, [reach * each for each in natural], doubt)
            if doubt < 30 * tol and self.settles(witness, point):
                return True
            self.blocks, point = blocks, None
        self.judge(witness)
        return False

    def slid(self, witness: Array, steps: list[Array]) -> Array:
        """A first step needs no decomposition. Even allocations have any eigenvectors, and those of
        a warm start nearly have M's."""
        moves = self.spread(lambda block, own: block.slide(witness, own / 6), self.blocks, steps)
        point = self.point(witness, list(moves), self.ridge(self.gap))
        doubt = min((point.error + point.distance) / self.lower, 1)
        witness, self.blocks = self.leap(point, steps, doubt)
        return witness

    def leap(self, point: Point, steps: list[Array], doubt: float) -> tuple[Array, list[Block]]:
        """The witness and the allocations after these steps, to first order."""
        derivatives = self.derivatives(point, steps)
        direction = self.predicted(point, derivatives, 0, self.slack(doubt))
        blocks = self.spread(lambda derivative: derivative.ahead(direction), derivatives)
        return point.witness + direction, list(blocks)

    def first_length(self, tops: list[Array]) -> float:
        """From the even allocation, a step should not much exceed the shares."""
        if self.program.start is not None:
            return WARM_LENGTH
        shares = [cast(MatrixBlock, block).shares[:, 0] for block in self.blocks]
        return 4 * float(sum(map(np.vdot, shares, tops)) / sum(map(np.sum, tops)))

    def slack(self, doubt: float) -> float:
        """The error that conjugate gradients may leave."""
        return self.lower * max(0.003 * doubt, 0.1 * self.stop.tol)

    def settles(self, witness: Array, point: Point) -> bool:
        self.judge(witness)
        self.blocks = [move.block for move in point.moves] if self.is_done else self.blocks
        return self.is_done

    def derivatives(self, point: Point, steps: list[Array]) -> list[Derivative]:
        return list(self.spread(_derivative, point.moves, steps))


def _derivative(move: MatrixMove, steps: Array) -> Derivative:
    is_large = move.block.size >= WORTH_SINGLE
    if is_large and corner.is_quicker(move):
        return corner.CornerDerivative(move, steps)
    return move.derivative(steps, is_single=is_large)
