"""The step back into a region, against bisection, CVXPY and finite differences."""

import cvxpy as cp
import numpy as np
import pytest

from vantrees.numerics.regions import Regions
from vantrees.solvers import projection
from vantrees.solvers.diagonal_blocks import DiagonalBlock
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import times

# trace, budget and bend, by which limit binds
REGIONS = {
    "flat": (1.6, 1.6, 0),
    "budget": (4, 2.2, 0.6),
    "trace": (1.6, 2.1, 0.2),
    "both": (1.6, 2.15, 0.5),
}


def alike(case, clients):
    return Regions(*(np.full((clients, 1), float(x)) for x in REGIONS[case]))


def test_the_flat_projection_matches_bisection():
    rng = np.random.default_rng(0)
    points = np.round(rng.standard_normal((200, 6)) * rng.choice([0.1, 1, 50], (200, 1)), 1)
    budgets = np.append(rng.uniform(1, 5.9, 100), rng.integers(1, 6, 100))
    low, high = np.zeros(200), np.maximum(points.max(axis=1), 0)
    for _ in range(80):
        middle = (low + high) / 2
        above = np.clip(points - middle[:, None], 0, 1).sum(axis=1) > budgets
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    flat = Regions(budgets[:, None], budgets[:, None], np.zeros((200, 1)))
    projected = projection.project(flat, points).shares
    assert projected == pytest.approx(np.clip(points - low[:, None], 0, 1), abs=1e-10)


@pytest.mark.parametrize("case", ["budget", "trace", "both"])
def test_the_bent_projection_is_that_of_the_convex_program(case):
    trace, budget, bend = REGIONS[case]
    points = (np.random.default_rng(0).standard_normal((8, 5)) + 1) * np.geomspace(0.1, 9, 8)[
        :, None
    ]
    found = projection.project(alike(case, 8), points)
    b, x = cp.Variable(5), cp.Parameter(5)
    odds = cp.sum(cp.inv_pos(1 - bend * b) - 1) / bend
    potential = (odds - cp.sum(b)) / (2 * bend)  # sum b^2 / (2 - 2 bend b)
    limits = [b >= 0, b <= 1, cp.sum(b) <= trace, odds <= budget]
    program = cp.Problem(cp.Minimize(potential - x @ b), limits)
    for x.value, shares in zip(points, found.shares, strict=True):
        program.solve("CLARABEL")
        assert shares == pytest.approx(b.value, abs=1e-3)
        b.value = shares
        assert program.objective.value <= program.value + 1e-7
        assert max(np.max(limit.violation()) for limit in limits) < 1e-12
    binds = {"budget": found.level, "trace": found.shift, "both": found.level * found.shift}
    assert binds[case].any()


@pytest.mark.parametrize("case", REGIONS)
@pytest.mark.parametrize("is_diagonal", [False, True])
def test_the_derivative_matches_finite_differences(is_diagonal, case):
    rng = np.random.default_rng(0)
    regions, steps = alike(case, 12), np.geomspace(0.01, 1, 12)
    shares = np.repeat(regions.even(4)[:, None], 4, axis=1)
    if is_diagonal:
        block, shape = DiagonalBlock(rng.uniform(0, 3, (12, 4)), regions, shares), (4,)
    else:
        block, shape = MatrixBlock(rng.standard_normal((12, 4, 5)), regions, shares), (5, 2)
    witness, direction = rng.standard_normal((2, *shape))
    ahead, behind = (block.move(witness + h * direction, steps).information for h in (1e-6, -1e-6))
    move = block.move(witness, steps)
    expected = times((ahead - behind) / 2e-6, witness)
    assert move.derivative(steps)(direction) == pytest.approx(expected, rel=1e-5)
    # A short further move changes the allocation by the drift alone, if the same limits bind.
    move = move.block.move(witness, steps / 100)
    second = move.block.move(witness, 1e-7 * steps)
    expected = times(second.information - move.information, witness)
    assert move.derivative(1e-7 * steps).drift() == pytest.approx(expected, rel=1e-4)
