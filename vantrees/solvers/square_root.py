"""A rough allocation in a few decompositions: B <- (B M B)^1/2, scaled into each client's region.

M = L'YY'L at Y = K^-1 C. For alike clients on small budgets, one step from the even allocation is
optimal. Nothing makes the steps converge, but every one is feasible, and so has a true upper value.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import reciprocal
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import Block, Program, divider
from vantrees.solvers.protocol import Proposal, Stop

STEPS, LEAST_GAIN = 6, 1.03
KEPT = 0.02  # of the even allocation, so that K stays regular where M is singular


def solve(program: Program, stop: Stop) -> Proposal:
    """Every block must have matrices."""
    with threads.mapper([block.size for block in program.blocks]) as spread:

        def at(blocks: Sequence[Block]) -> Proposal:
            information = sum(spread(lambda block: block.information(), blocks), program.fixed)
            witness = divider(information)(program.loss)
            return Proposal(witness, float(np.vdot(witness, program.loss)), None, blocks)

        last = found = at(program.blocks)
        for _ in range(STEPS):
            last, found = found, at(list(spread(partial(_stepped, found.witness), found.blocks)))
            if last.upper < LEAST_GAIN * found.upper or stop.seconds_left <= 0:
                break
    return min(last, found, key=lambda proposal: proposal.upper)


def _stepped(witness: Array, block: MatrixBlock) -> MatrixBlock:
    seen, regions = block.times(witness) * block.shares[:, :, None], block.regions
    values, vectors = np.linalg.eigh(seen @ seen.mT)
    roots, rank = np.sqrt(np.maximum(values, 0)), values.shape[1]
    weights = KEPT + (1 - KEPT) * roots * reciprocal(roots.mean(axis=1, keepdims=True))
    odds = weights * regions.odds(regions.even(rank)[:, None])  # these add up to the budget
    shares = regions.within(np.minimum(odds / (1 + regions.bends * odds), 1), np.ones(rank))
    return replace(block, rows=vectors.mT @ block.rows, shares=shares)
