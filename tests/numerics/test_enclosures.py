"""Balls in floats hold Arb's, and Arb's hold exact fractions: also where floats run out."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from vantrees.numerics import balls
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.float_balls import FloatBalls

# Powers of two near 1, where products overflow or underflow, and where the numbers themselves do.
SIZES = 0, 40, -40, 505, -505, -535, 1016, -1016, -1060
GROUPS = np.array([0, 2, 0, 0, 2, 2, 0])
OF_ONE = {
    "sum": lambda a: a.sum(),
    "grouped": lambda a: a.grouped(GROUPS, 3),
    "running sum": lambda a: a.added(lambda x: x.cumsum(axis=1), 7),
    "trace": lambda a: a.trace(),
    "norm": lambda a: a.norm(),
    "sqrt": lambda a: a.sqrt(),
    "inverse": lambda a: a.inverse(),
    "clip": lambda a: a.clip(0),
    "clip twice": lambda a: a.clip(-1e-300, 0.5),
}
OF_TWO = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "@": operator.matmul,
    "dot": lambda a, b: a.dot(b),
    "replaced": lambda a, b: a.replaced([1, 2], b[:2]),
    "a chain": lambda a, b: ((a @ b).mT @ (a - b)).sum().square().clip(0, 1e300),
}


@pytest.fixture(autouse=True)
def precision():
    with balls.precision():
        yield


def operand(rng, size, spread):
    """Balls in floats, and in Arb some exact points at their very edges."""
    powers = size + rng.integers(-spread, spread + 1, (7, 7))
    middle = np.ldexp(rng.uniform(-1, 1, (7, 7)), np.clip(powers, -1074, 1023))
    middle *= rng.random((7, 7)) < 0.9
    if rng.random() < 0.4:
        return FloatBalls.of(middle), ArbBalls.of(middle)
    radius = abs(middle) * rng.choice([0, 1e-16, 1e-8, 0.9, 3])
    radius = np.minimum(radius, 1e308)
    sides = rng.choice([-1, 1], (7, 7)) if rng.random() < 0.5 else np.sign(middle)
    return FloatBalls.of(middle, radius), ArbBalls.of(middle) + sides * radius


def assert_holds(floats, exact):
    """Returns how many of the balls are finite."""
    assert floats.shape == exact.shape
    is_finite = floats.up() < math.inf
    lows, highs = floats.down()[is_finite].tolist(), floats.up()[is_finite].tolist()
    for low, ball, high in zip(lows, exact.entries[is_finite], highs, strict=True):
        assert low <= ball <= high
    return len(lows)


@pytest.mark.parametrize("name", OF_ONE)
def test_a_function_of_one_array_holds_arbs(name):
    rng, finite = np.random.default_rng(0), 0
    for size in SIZES:
        for spread in (0, 8, 600) * 3:
            floats, exact = operand(rng, size, spread)
            finite += bool(assert_holds(OF_ONE[name](floats), OF_ONE[name](exact)))
    assert finite > 40


@pytest.mark.parametrize("name", OF_TWO)
def test_a_function_of_two_arrays_holds_arbs(name):
    rng, finite = np.random.default_rng(0), 0
    for one in SIZES:
        for other in SIZES:
            for spread in 0, 8, 600:
                pairs = operand(rng, one, spread), operand(rng, other, spread)
                finite += bool(assert_holds(*map(OF_TWO[name], *pairs)))
    assert finite > 90


@pytest.mark.parametrize("arithmetic", [FloatBalls, ArbBalls])
@pytest.mark.parametrize("size", [1, 2.0**500, 2.0**-530])
def test_a_product_in_which_nearly_all_cancels_holds_the_exact_fraction(arithmetic, size):
    rng = np.random.default_rng(0)
    left = rng.standard_normal((3, 300))
    right = np.linalg.svd(left)[2][3:6].T * size
    product = arithmetic.of(left * size) @ right
    as_fractions = np.vectorize(Fraction)
    exact = as_fractions(left * size) @ as_fractions(right)
    assert (product.down() <= exact).all()
    assert (exact <= product.up()).all()
    assert (product.up() - product.down() <= 1e-11 * size**2 + 1e-280).all()


@pytest.mark.parametrize("terms", [2, 100, 10_000])
def test_the_worst_order_of_addition_is_allowed_for(terms):
    """Added to 1 in turn, each of the others is lost whole."""
    values = np.r_[1, np.full(terms - 1, 2.0**-53)]
    found = FloatBalls.of(values).added(np.cumsum, terms)[-1]
    assert found.near() == 1
    assert 1 + Fraction(terms - 1, 2**53) <= found.up() <= 1 + (terms + 4) * 2.0**-53


@pytest.mark.parametrize("arithmetic", [FloatBalls, ArbBalls])
@pytest.mark.parametrize("wild", [math.inf, -math.inf, math.nan])
def test_a_number_that_is_not_finite_never_turns_into_a_bound(arithmetic, wild):
    a, b = arithmetic.of(np.full((7, 7), wild)), arithmetic.of(np.eye(7))
    results = [f(a) for name, f in OF_ONE.items() if name not in ("clip twice", "grouped")]
    results += [f(a, b) for name, f in OF_TWO.items() if name not in ("replaced", "a chain")]
    for result in *results, b / a, b * a:
        assert (result.up() == math.inf).all()
    assert not a.total().is_finite()


@pytest.mark.parametrize("arithmetic", [FloatBalls, ArbBalls])
def test_whole_numbers_past_the_digits_of_a_float(arithmetic):
    numbers = [3, 2**53 + 1, 10**18 - 1, 10**36 + 1]
    found = arithmetic.whole(numbers)
    for low, number, high in zip(found.down().tolist(), numbers, found.up().tolist(), strict=True):
        assert low <= number <= high <= number * (1 + 1e-15)
    assert found.total().contains(arb(sum(numbers)))
