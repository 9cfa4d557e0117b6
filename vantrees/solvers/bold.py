"""The quick search for clients with matrices: about one eigendecomposition a proximal step.

From each decomposition a linear model predicts a long step, of the witness and of the allocations
too. A shorter true step from there corrects it. Nothing makes this converge, so it gives up once it
stops making progress.
"""

import math
from typing import cast

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers.matrix_blocks import MatrixBlock, MatrixDerivative, MatrixMove
from vantrees.solvers.program import Derivative, Program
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
        loss, tol = self.program.loss, self.stop.tol
        multiple = self.lower / float(np.vdot(witness, loss))
        witness, natural = multiple * witness, self.natural_steps([multiple**2 * t for t in tops])
        length, doubt, least, idle = self.first_length(tops), self.gap, math.inf, 0
        point: Point | None = None
        while idle < PATIENCE and self.stop.seconds_left > 0:
            self.steps = [length * each for each in natural]
            if point is None:
                point = self.at(witness, self.ridge(doubt))
            elif (point := self.improved(point, 0, self.slack(doubt))) is None:
                break
            self.upper = min(self.upper, point.upper(loss))
            error, distance = point.error / self.upper, point.distance / self.upper
            enough = max(distance, tol, min(doubt, least) / 10)
            doubt = min(max(error + distance, tol / 1000), 1)
            least, idle = (doubt, 0) if doubt < least / 2 else (least, idle + 1)
            self.stop.on_gap(min(max(doubt, tol), self.gap))
            if doubt < tol / 2 and self.settles(point.witness, point):
                return True
            if error > 1.5 * enough:
                continue
            # The step lengthens as far as the witness keeps up with the allocations.
            length *= (enough / max(error, enough / 100)) ** 0.4
            reach = length * (2 * doubt**-0.1) ** (0.5**idle)
            derivatives = self.derivatives(point, [reach * each for each in natural])
            direction = self.predicted(point, derivatives, 0, self.slack(doubt))
            witness = point.witness + direction
            if doubt < 30 * tol and self.settles(witness, point):
                return True
            self.blocks, point = self.ahead(derivatives, direction), None
            del derivatives  # they are as large as all the clients' matrices, several times over
        return False

    def first_length(self, tops: list[Array]) -> float:
        """From the even allocation, a step should not much exceed the shares."""
        if self.program.start is not None:
            return WARM_LENGTH
        shares = [cast(MatrixBlock, block).shares[:, 0] for block in self.blocks]
        return 2 * float(sum(map(np.vdot, shares, tops)) / sum(map(np.sum, tops)))

    def slack(self, doubt: float) -> float:
        """The error that conjugate gradients may leave."""
        return self.upper * max(0.003 * doubt, 0.1 * self.stop.tol)

    def settles(self, witness: Array, point: Point) -> bool:
        self.judge(witness)
        self.blocks = [move.block for move in point.moves] if self.is_done else self.blocks
        return self.is_done

    def derivatives(self, point: Point, steps: list[Array]) -> list[Derivative]:
        def derivative(move: MatrixMove, own: Array) -> Derivative:
            return move.derivative(own, is_single=move.block.size >= WORTH_SINGLE)

        return list(self.spread(derivative, point.moves, steps))

    def ahead(self, derivatives: list[Derivative], direction: Array) -> list[MatrixBlock]:
        return list(self.spread(lambda d: MatrixDerivative.ahead(d, direction), derivatives))
