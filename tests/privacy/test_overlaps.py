"""gamma, against each guarantee's worst pair of laws and against random ones."""

import math
import sys

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from scipy import integrate, special, stats

import vantrees as vt
from benchmarks.known_channels import GUARANTEES, responses, tightest
from vantrees.privacy.overlaps import gamma

LEVELS = 5e-324, 1e-300, 1e-150, 1e-17, 1e-4, 0.1, 0.5, 1, 7, 26, 177, 354, 709, 1e4, 1e100
both_adjacencies = pytest.mark.parametrize(
    ("adjacency", "steps"), [("replace", 1), ("add-remove", 2)]
)


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(700):
        yield


def of_pair(p, q):
    return sum((a * b) ** 0.5 for a, b in zip(p, q, strict=True)) ** -2 - 1


def of_worst_pair(epsilon, delta=0):
    """With chance delta the record is revealed, and otherwise it gives a randomised response."""
    p = [
        delta,
        (1 - delta) / (1 + mpmath.exp(-epsilon)),
        (1 - delta) / (1 + mpmath.exp(epsilon)),
        0,
    ]
    return of_pair(p, p[::-1])


def of_zcdp(rho):
    """The worst pair is the randomised response whose divergence is rho."""
    start = mpmath.log(max(mpmath.sqrt(2 * rho), rho))
    with mpmath.workdps(40):
        x = mpmath.findroot(lambda x: x + mpmath.log(mpmath.tanh(mpmath.exp(x) / 2) / rho), start)
    return of_worst_pair(mpmath.exp(x))


def assert_rounded_up(guarantee, exact):
    highest = exact * (1 + 1e-11) + 5e-324 if exact < sys.float_info.max else math.inf
    assert exact * (1 - mpf(10) ** -30) <= gamma(guarantee) <= highest, guarantee


@both_adjacencies
def test_each_is_that_of_the_worst_pair_rounded_up(adjacency, steps):
    for level in LEVELS:
        given, exact = {"adjacency": adjacency}, steps * mpf(level)
        assert_rounded_up(vt.PureDP(level, **given), of_worst_pair(exact))
        assert_rounded_up(vt.ApproxDP(level, 0, **given), of_worst_pair(exact))
        assert_rounded_up(vt.ZCDP(level, **given), of_zcdp(steps * exact))
        assert_rounded_up(vt.GaussianDP(level, **given), mpmath.expm1(exact**2 / 4))


@both_adjacencies
@pytest.mark.parametrize("delta", [1e-300, 1e-9, 0.01, 0.499, 0.5, 0.99, 1 - 2**-53])
def test_delta_needs_no_score_and_gives_no_limit_from_one_on(adjacency, steps, delta):
    for epsilon in 0, *LEVELS:
        total = delta * (1 + mpmath.exp(epsilon)) if steps == 2 else mpf(delta)
        exact = of_worst_pair(steps * mpf(epsilon), total) if total < 1 else math.inf
        assert_rounded_up(vt.ApproxDP(epsilon, delta, adjacency=adjacency), exact)


def test_a_renyi_curve_counts_by_its_least_epsilon():
    for level in LEVELS[:-1]:
        assert_rounded_up(vt.Renyi([8, 1, 2], [3 * level, level, 2 * level]), of_zcdp(mpf(level)))
    converted = vt.Renyi([3, 4], [0.375, 0.5], adjacency="add-remove")
    assert_rounded_up(converted, of_zcdp(mpf(4) / 3 * 0.375 + 0.5))


@pytest.mark.parametrize("level", [0.01, 1, 4])
def test_real_mechanisms_attain_it(level):
    p, q = responses(2, level)
    assert gamma(tightest(vt.ZCDP, p[None], q[None])) == pytest.approx(of_pair(p, q))
    overlap = integrate.quad(lambda x: math.sqrt(stats.norm.pdf([x, x - level]).prod()), -20, 20)
    assert gamma(vt.GaussianDP(level)) == pytest.approx(overlap[0] ** -2 - 1)


@pytest.mark.parametrize("kind", GUARANTEES)
@pytest.mark.parametrize("adjacency", ["replace", "add-remove"])
def test_no_random_pair_overlaps_less(kind, adjacency):
    """Under add-remove, both are neighbours of the law without the record."""
    rng, nearest = np.random.default_rng(0), 0
    first, second = ([0, 1], [1, 0]) if adjacency == "replace" else ([0, 1, 2, 2], [2, 2, 0, 1])
    for _ in range(100):
        logits = rng.standard_normal((3, rng.integers(2, 6)))
        logits = np.sign(logits) if rng.random() < 0.5 else logits
        logits = np.outer([1, -1, 0], logits[0]) if rng.random() < 0.5 else logits
        if np.ptp(logits[0] - logits[1]):
            laws = special.softmax(logits * rng.choice([0.03, 0.3, 2]), axis=1)
            bound = gamma(tightest(kind, laws[first], laws[second], adjacency=adjacency))
            nearest = max(nearest, of_pair(*laws[:2]) / bound)
    assert 0.35 < nearest <= 1 + 1e-8


def test_no_leak_has_zero_and_no_promise_has_none():
    silent = vt.PureDP(0), vt.ApproxDP(0, 0), vt.ZCDP(0), vt.GaussianDP(0), vt.Renyi([2], [0])
    assert set(map(gamma, silent)) == {0}
    too_short = vt.Renyi([3], [0.1], adjacency="add-remove")
    assert set(map(gamma, (vt.Kappa(0.1), vt.Public(), too_short))) == {math.inf}
