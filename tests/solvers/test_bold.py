"""The quick search: its linear model, what it saves, and what happens when it gives up."""

from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import family, private
from tests.solvers.test_projection import REGIONS, alike
from vantrees.numerics import threads
from vantrees.solvers import bold, corner
from vantrees.solvers.matrix_blocks import MatrixBlock

STEPS = np.geomspace(0.5, 2, 6)


def start(regions, rng):
    shares = np.repeat(regions.even(9)[:, None], 9, axis=1)
    return MatrixBlock(rng.standard_normal((6, 9, 11)), regions, shares)


@pytest.mark.parametrize("case", [*REGIONS, "nearly whole"])
def test_the_corner_gives_the_whole_derivative(case):
    rng, regions = np.random.default_rng(0), alike(case if case in REGIONS else "flat", 6)
    if case not in REGIONS:
        regions = replace(regions, traces=regions.traces + 6, budgets=regions.budgets + 6)
    witness, direction = rng.standard_normal((2, 11, 10)) / 4
    move = start(regions, rng).move(witness, STEPS)
    short, _ = corner.sides(move.block.shares)
    assert short.stop - short.start < 9
    assert (short.start == 0) == (case == "nearly whole")
    part, whole = corner.CornerDerivative(move, 3 * STEPS), move.derivative(3 * STEPS)
    for result in lambda d: d(direction), lambda d: d.drift(), lambda d: d.ahead(direction).lead:
        assert np.abs(result(part) - result(whole)).max() < 1e-4 * np.abs(result(whole)).max()


@pytest.mark.parametrize("case", REGIONS)
def test_a_led_block_starts_where_the_next_move_would_end(case):
    rng = np.random.default_rng(0)
    witness, direction = rng.standard_normal((2, 11, 10)) / 4
    move = start(alike(case, 6), rng).move(witness, STEPS / 100)
    short, direction = 1e-8 * STEPS, 1e-4 * direction
    second = move.block.move(witness + direction, short)
    led = move.derivative(short).ahead(direction).move(witness, 1e-6 * short)
    expected = second.information - move.information
    assert np.abs(led.information - second.information).max() < 1e-3 * np.abs(expected).max()


@pytest.mark.parametrize("case", REGIONS)
def test_the_penalty_gives_the_objective_its_gradient(case):
    rng = np.random.default_rng(0)
    (witness, direction), shift = rng.standard_normal((2, 11, 10)) / 4, rng.random((6, 9, 9)) / 9
    block = start(alike(case, 6), rng).led(shift + shift.mT)

    def objective(y):
        move = block.move(y, STEPS)
        return np.vdot(y, move.information @ y) - move.penalty / 2

    slope = (objective(witness + 1e-6 * direction) - objective(witness - 1e-6 * direction)) / 2e-6
    gradient = 2 * block.move(witness, STEPS).information @ witness
    assert slope == pytest.approx(np.vdot(gradient, direction), rel=1e-6)


def test_it_saves_decompositions(monkeypatch):
    moves, move = [], MatrixBlock.move
    monkeypatch.setattr(MatrixBlock, "move", lambda *given: moves.append(1) or move(*given))
    problems = [family(name, 16, 14, seed=4) for name in ("dense", "lowrank", "tiny", "target")]
    problems += [private(problem, "gaussian-noise") for problem in problems]
    values, count = [vt.lower_bound(problem).value for problem in problems], len(moves)
    monkeypatch.setattr(bold, "applies", lambda program: False)
    assert [vt.lower_bound(p).value for p in problems] == pytest.approx(values, rel=1e-6)
    assert count < 0.6 * (len(moves) - count)


def overflows(*given):
    raise FloatingPointError


@pytest.mark.parametrize(("name", "fault"), [("PATIENCE", 0), ("_derivative", overflows)])
def test_the_careful_search_takes_over(monkeypatch, name, fault):
    problem = family("dense", 6, 5)
    expected = vt.lower_bound(problem).value
    monkeypatch.setattr(bold, name, fault)
    bound = vt.lower_bound(problem)
    assert bound.gap <= 1e-6
    assert bound.value == pytest.approx(expected, rel=1e-6)


def test_sorted_batches_give_each_client_its_own_allocation(monkeypatch):
    monkeypatch.setattr(threads, "BATCH", 1000)
    problem = family("dense", 16, 9)
    allocation = vt.lower_bound(problem).allocation
    for client, passed in zip(problem.clients, allocation, strict=True):
        spent = np.trace(np.linalg.solve(client.n * client.fisher.values, passed))
        assert spent == pytest.approx(client.n * client.privacy.kappa)
