"""One constrained client whose rank is far above the loss's, as a curator's can be.

Its term is the largest Tr(W Y'JY) over the W in its region, and W is only as large as
the loss's rank. In a basis with fixed = diag(f) and J = diag(j), the best Y for a given W has
the rows c_i (f_i I + j_i W)^-1. The optimum is the least <Y, C> over W. Each step lowers it, by
taking the odds of W proportional to (W Y'JY W)^1/2, as far as W <= I allows.
"""

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers import newton
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import RIDGE, Program
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop

# Newton's method is quick enough below this rank, and converges in fewer steps.
LEAST_RANK = 60
STEPS, BENT_STEPS = 5000, 300


def applies(program: Program) -> bool:
    """For a program with at most one constrained client, whose trace the budget implies."""
    return any(
        isinstance(block, MatrixBlock)
        and block.rows.shape[1] >= max(LEAST_RANK, 2 * program.loss.shape[1])
        and _keeps_the_trace(block.regions, program.loss.shape[1])
        for block in program.blocks
    )


def solve(program: Program, stop: Stop) -> Proposal:
    (block,) = program.blocks
    assert isinstance(block, MatrixBlock)
    (rows,), regions = block.rows, block.regions
    # K = I at the even allocation, so `fixed` and J have the same eigenvectors.
    gains, basis = np.linalg.eigh(rows.T @ rows)
    fixed = np.maximum(np.vecdot(basis.T, basis.T @ program.fixed), 0)[:, None]
    gains, loss = np.maximum(gains, 0)[:, None], basis.T @ program.loss
    terms = loss.shape[1]
    # W = turn diag(shares) turn'
    shares, turn = np.repeat(regions.even(terms), terms), np.eye(terms)
    room = 1 - (bend := regions.bends.item())
    best, lower, upper = loss, 0.0, np.inf
    for _ in range(BENT_STEPS if bend else STEPS):
        y = loss @ turn / (fixed + gains * shares)
        seen, witness = np.sqrt(gains) * y, y @ turn.T
        upper = float(np.vdot(witness, loss))
        top = regions.best(np.linalg.eigvalsh(seen.T @ seen)[None])[0][0]
        if (value := upper**2 / float(np.vdot(y, fixed * y) + top)) > lower:
            best, lower = witness, value
        stop.on_gap(gap := 1 - lower / upper)
        if gap <= stop.tol or stop.seconds_left <= 0:
            return Proposal(basis @ best, upper, None if gap <= stop.tol else TIME_LIMIT)
        _, roots, vectors = np.linalg.svd(seen * shares, full_matrices=False)
        odds = _capped(roots + RIDGE * roots[0], regions.budgets.item() * room) / room
        shares, turn = odds / (1 + bend * odds), turn @ vectors.T
    # A W of low rank hardly turns any more, and a slight bend often leads to one.
    return newton.solve(program, stop) if bend else Proposal(basis @ best, upper, "stalled")


def _keeps_the_trace(regions: Regions, terms: int) -> bool:
    k, budget, bend = regions.traces.item(), regions.budgets.item(), regions.bends.item()
    return bool(budget / (1 + bend * budget / terms) <= k)


def _capped(descending: Array, k: float) -> Array:
    """min(1, x / t) for the t at which these add up to k."""
    full = np.arange(np.ceil(k), dtype=int)
    level = (np.cumsum(descending[::-1])[::-1][full] / (k - full)).min()
    shares: Array = np.minimum(descending / level, 1)
    return shares
