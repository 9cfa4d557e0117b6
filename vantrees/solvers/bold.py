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

PATIENCE = 10  # points in a row that fail to halve the doubt
WARM_LENGTH, WARM_STRETCH = 3, 20  # near an optimum, the linear model holds over long steps
NEAR = 10  # times the gap that is wanted: the doubt at which the true gap is worth its cost
# From this many floats in a batch, the linear model is quicker in single precision.
WORTH_SINGLE = 3000


def applies(program: Program) -> bool:
    return all(type(block) is MatrixBlock for block in program.blocks)


class Bold(Proximal):
    """A point's doubt is its error plus its distance, over the value. Both are 0 at the optimum
    and cost nothing, so the doubt stands in for the gap until the end is near."""

    def run(self, witness: Array, tops: list[Array]) -> list[Block]:
        """From a witness that was just judged. Returns the allocation that gave `upper`."""
        multiple = self.lower / float(np.vdot(witness, self.program.loss))
        witness, natural = multiple * witness, self.natural_steps([multiple**2 * t for t in tops])
        length, doubt, least, idle = self.first_length(tops), self.gap, math.inf, 0
        tol, allocation, point = self.stop.tol, list(self.blocks), None
        witness, first = self.slid(witness, [length * each for each in natural])
        # A step that found only a little of the gap was too short by as much.
        length *= max(1, self.gap / max(2 * first, tol / 1000))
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
            is_near = doubt < NEAR * tol or self.stop.seconds_left <= 0
            if is_near and (upper := point.upper(self.program.loss)) < self.upper:
                self.upper, allocation = upper, [move.block for move in point.moves]
            if doubt < tol / 2 and self.settles(witness):
                return allocation
            if error > 1.5 * enough:
                continue
            # The step lengthens as far as the witness keeps up with the allocations.
            length *= (enough / max(error, enough / 100)) ** 0.4
            reach = length * (2 * doubt**-0.1) ** (0.5**idle)
            witness, point = self.leap(point, [reach * each for each in natural], doubt), None
            if is_near and self.settles(witness):
                return allocation
        self.judge(witness)
        return allocation

    def first_length(self, tops: list[Array]) -> float:
        """From the even allocation, a step should be of the shares' own size."""
        if self.program.start is not None:
            return WARM_LENGTH
        shares = [cast(MatrixBlock, block).shares[:, 0] for block in self.blocks]
        return 4 * float(sum(map(np.vdot, shares, tops)) / sum(map(np.sum, tops)))

    def slid(self, witness: Array, steps: list[Array]) -> tuple[Array, float]:
        """A first step needs no decomposition. Even allocations have any eigenvectors, and those of
        a warm start nearly have M's. Returns the new witness, and the doubt before the leap."""
        moves = self.spread(lambda block, own: block.slide(witness, own / 6), self.blocks, steps)
        point = self.point(witness, list(moves), self.ridge(self.gap))
        doubt = min((point.error + point.distance) / self.lower, 1)
        stretch = 1 if self.program.start is None else WARM_STRETCH
        return self.leap(point, [stretch * each for each in steps], doubt), doubt

    def leap(self, point: Point, steps: list[Array], doubt: float) -> Array:
        """Take these steps from the point to first order. Returns the new witness."""
        self.blocks = []  # they are as large as all the clients' matrices, and are not needed again
        derivatives = self.derivatives(point, steps)
        direction = self.predicted(point, derivatives, 0, self.slack(doubt))
        self.blocks = list(self.spread(lambda derivative: derivative.ahead(direction), derivatives))
        return point.witness + direction

    def slack(self, doubt: float) -> float:
        """The error that conjugate gradients may leave."""
        return self.lower * max(0.003 * doubt, 0.1 * self.stop.tol)

    def settles(self, witness: Array) -> bool:
        self.judge(witness)
        return self.is_done

    def derivatives(self, point: Point, steps: list[Array]) -> list[Derivative]:
        return list(self.spread(_derivative, point.moves, steps))


def _derivative(move: MatrixMove, steps: Array) -> Derivative:
    is_large = move.block.size >= WORTH_SINGLE
    if is_large and corner.is_quicker(move):
        return corner.CornerDerivative(move, steps)
    return move.derivative(steps, is_single=is_large)
