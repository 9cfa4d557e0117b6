"""The hasty allocation, against the optimum."""

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import family, private
from vantrees.solvers import Stop, square_root
from vantrees.solvers.reduction import reduce
from vantrees.study.rules import Rules


def upper(problem):
    program = reduce(problem, Rules())
    return square_root.solve(program, Stop()).upper * program.scale


@pytest.mark.parametrize("times", [0.01, 1, 10])
@pytest.mark.parametrize("name", ["dense", "lowrank", "decay", "mixed", "target"])
def test_its_value_is_never_below_a_proved_floor(name, times):
    problem = private(family(name, 8, 6), times=times)
    assert upper(problem) >= vt.lower_bound(problem).value


def test_it_is_nearly_optimal_for_alike_clients():
    rows = np.random.default_rng(0).standard_normal((4, 4)) * [1, 3, 10, 30]
    client = vt.Client(n=100, count=5, factor=rows, privacy=vt.Kappa(1e-3))
    exact = (1 / np.linalg.svdvals(rows)).sum() ** 2 / (500 * 0.1)
    assert exact <= upper(vt.Problem([client], vt.PriorInformation(0))) < 1.02 * exact
