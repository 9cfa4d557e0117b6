"""Special functions in balls of floats contain what mpmath finds, and are not much wider."""

import mpmath
import numpy as np
import pytest

from vantrees.numerics import balls, special
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.float_balls import FloatBalls

each_arithmetic = pytest.mark.parametrize("kind", [FloatBalls, ArbBalls])


@pytest.fixture(autouse=True)
def _precise():
    with mpmath.workdps(60), balls.precision():
        yield


def assert_encloses(found, truths, width, least=1e-300):
    for low, truth, high in zip(found.down().tolist(), truths, found.up().tolist(), strict=True):
        assert low <= truth <= high
        assert high - low <= width * abs(truth) + least


@each_arithmetic
def test_the_exponential(kind):
    x = np.r_[np.random.default_rng(0).uniform(-690, 690, 200), 0, 1e-300, 1 / 32, -1e5]
    assert_encloses(special.exp(kind.of(x)), map(mpmath.exp, x), 1e-11, 1e-140)


@each_arithmetic
def test_the_error_function(kind):
    x = np.r_[np.random.default_rng(0).uniform(-10, 10, 200), 0, 9, -9, 30, -1e9]
    assert_encloses(special.erfc(kind.of(x)), map(mpmath.erfc, x), 1e-9, 1e-35)


def test_a_wide_ball_is_enclosed_whole_or_given_up():
    for radius in 1e-3, 0.5, 50:
        for name in "exp", "erfc":
            found = getattr(special, name)(FloatBalls.of([1.0], [radius]))
            for truth in map(getattr(mpmath, name), (1 - radius, 1 + radius)):
                assert not found.down()[0] > truth
                assert not found.up()[0] < truth


@each_arithmetic
@pytest.mark.parametrize("mean", [1e-9, 0.3, 7.0, 900.0])
def test_a_poisson_tail(kind, mean):
    counts = np.unique(np.floor(np.maximum(mean + np.arange(-6, 7) * (1 + mean**0.5), 0)))
    logs = kind.of(np.full(len(counts), np.log(mean)))
    masses, tails = special.poisson(counts, logs, special.exp(logs))
    exact = mpmath.exp(np.log(mean))
    truths = [exact**m * mpmath.exp(-exact) / mpmath.factorial(m) for m in counts]
    assert_encloses(masses, truths, 1e-9)
    truths = [mpmath.gammainc(m + 1, 0, exact, regularized=True) for m in counts]
    assert_encloses(tails, truths, 1e-7)
