"""Regions and roots, against CVXPY and bisection."""

import cvxpy as cp
import numpy as np
import pytest

from vantrees.numerics.regions import Regions
from vantrees.numerics.roots import crossing, of_rising

# cap, trace and odds, by which of them bind
ALLOWANCES = {
    "flat": (1, 2.5, np.inf),
    "cap": (0.3, 9, 9),
    "odds": (1, np.inf, 3),
    "odds and cap": (0.45, np.inf, 2),
    "trace": (0.2, 0.7, 0.9),
    "trace and odds": (0.6, 1.2, 1.8),
    "nearly whole": (0.999, 50, 300),
}


def region_of(allowance):
    largest, regions = Regions.scaled(*np.array(allowance, float)[:, None])
    return largest.item(), regions


def within(b, cap, trace, odds):
    limits = [b >= 0, b <= cap, cp.sum(b) <= min(trace, b.size)]
    return limits + ([cp.sum(cp.inv_pos(1 - b) - 1) <= odds] if odds < np.inf else [])


@pytest.mark.parametrize("case", ALLOWANCES)
def test_the_best_shares_are_those_of_the_convex_program(case):
    cap, trace, odds = ALLOWANCES[case]
    largest, region = region_of(ALLOWANCES[case])
    values = np.sort(np.random.default_rng(0).random((6, 6)) ** np.c_[[0.1, 0.3, 1, 1, 5, 1]])
    values[-1] = 0, 0, 1, 1, 1, 2
    most, found = region[[0] * len(values)].best(values)
    b, e = cp.Variable(6), cp.Parameter(6)
    program = cp.Problem(cp.Maximize(e @ b), within(b, cap, trace, odds))
    for e.value, ours, shares in zip(values, largest * most, largest * found.shares, strict=True):
        assert ours == pytest.approx(program.solve("CLARABEL"), rel=1e-6)
        assert shares @ e.value == pytest.approx(ours, rel=1e-10)
        assert 0 <= shares.min() <= shares.max() <= cap
        assert shares.sum() <= trace * (1 + 1e-10)
        assert odds == np.inf or (shares / (1 - shares)).sum() <= odds * (1 + 1e-10)
    if case == "trace and odds":
        assert ((found.level > 0) & (found.shift > 0)).any()


@pytest.mark.parametrize("odds", np.geomspace(1e-15, 1e15, 11))
def test_the_odds_alone_have_a_closed_form(odds):
    largest, region = region_of((1, np.inf, odds))
    assert largest == pytest.approx(odds / (1 + odds), rel=1e-14, abs=0)
    even = odds / (4 + odds)
    assert largest * region.even(4) == pytest.approx(even, rel=1e-11, abs=0)
    assert largest * region.best(np.ones((1, 4)))[0] == pytest.approx(4 * even, rel=1e-11, abs=0)


def test_shares_are_scaled_into_the_region_and_otherwise_left():
    region, sizes = region_of((0.6, 1.2, 1.8))[1][[0, 0]], np.array([1, 2])
    outside, inside = region.within(np.array([[1, 0.9], [0.3, 0.2]]), sizes)
    assert inside.tolist() == [0.3, 0.2]
    b = 0.6 * np.repeat(outside, sizes)
    assert 0 < b.sum() <= 1.2
    assert outside[1] / outside[0] == pytest.approx(0.9)
    assert (b / (1 - b)).sum() <= 1.8


def test_many_roots_at_once():
    targets = np.array([1e-9, 0.5, 7, -1, 9])
    low, high, expected = np.zeros(5), np.full(5, 2.0), [*np.cbrt(targets[:3]), 0, 2]
    assert crossing(lambda x: x**3 - targets, low, high, 0) == pytest.approx(expected, rel=1e-14)
    for start in low, high:
        roots = of_rising(lambda x: (x**3 - targets, 3 * x**2), low, high, start)
        assert roots == pytest.approx(expected, rel=1e-12)
