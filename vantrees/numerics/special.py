"""Special functions of floats or of balls, so that one formula serves a solver and the checker."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.float_balls import FloatBalls

Numbers = TypeVar("Numbers", Array, Balls)
Derivative = Callable[[arb, int], arb]  # at a point, of an order

STEP, TERMS = 1 / 16, 10  # between the centres of Taylor series, and in each
EXPONENT = 700  # below exp(-700), a float ball's least radius holds the value
FAR, BEYOND_FAR = 9.0, 1e-36  # erfc there, at most
NEGLIGIBLE = 1e-17


def near(x: Array | Balls) -> Array:
    return x.near() if isinstance(x, Balls) else x


def around(error: Numbers) -> Numbers:
    """Zero, give or take the error."""
    return error.of(np.zeros(error.shape), error.up()) if isinstance(error, Balls) else 0 * error


def smaller(one: Numbers, other: Numbers) -> Numbers:
    """min(x, y) = x - (x - y)_+, with the smaller as x so that nothing cancels."""
    if not isinstance(one, Balls):
        return np.asarray(np.minimum(one, other))
    is_first = one.near() <= other.near()
    low, high = (_where(mask, one, other) for mask in (is_first, ~is_first))
    return low - (low - high).clip(0)


def exp(x: Numbers) -> Numbers:
    if isinstance(x, ArbBalls):
        return x.each(arb.exp)
    if not isinstance(x, Balls):
        return np.exp(x)
    within, log_two = x.clip(-EXPONENT, EXPONENT), _floats([arb.const_log2()])[0]
    twos = np.rint(np.nan_to_num(within.near()) / log_two.near())
    powers = np.where(x.up() <= EXPONENT, np.ldexp(1.0, twos.astype(int)), np.nan)
    return _expanded(_of_exp, within - log_two * twos) * powers


def erfc(x: Numbers) -> Numbers:
    if isinstance(x, ArbBalls):
        return x.each(arb.erfc)
    if isinstance(x, Balls):
        return _expanded(_of_erfc, x.clip(-FAR, FAR)) + x.of(0.0, BEYOND_FAR)
    from scipy import special

    return np.asarray(special.erfc(x))


def exactly(function: Callable[[arb], arb], values: Array | float, like: Numbers) -> Numbers:
    """A function of floats, in the arithmetic of `like`. Arb computes it once for each value."""
    distinct, which = np.unique(values, return_inverse=True)
    which = which.reshape(np.shape(values))
    with balls.precision():
        found = [function(arb(value)) for value in distinct.tolist()]
        if isinstance(like, ArbBalls):
            return ArbBalls(found)[which]
        return _floats(found)[which] if isinstance(like, Balls) else np.array(found, float)[which]


def poisson(counts: Array, log_means: Numbers, means: Numbers) -> tuple[Numbers, Numbers]:
    """P(N = m) and P(N > m), for whole numbers m >= 0.

    The tail that lies away from the mean is P(N = m) times a series with falling ratios.
    """
    if not isinstance(means, Balls):
        from scipy import special

        mass = np.exp(log_means * counts - means - special.gammaln(counts + 1))
        return mass, special.pdtrc(counts, means)
    exponents = log_means * counts - means - exactly(lambda m: (m + 1).lgamma(), counts, means)
    masses, means = exp(exponents), means + 0 * counts
    rises = counts + 1 > means.near()
    sums = _series(counts.ravel(), means.reshape(-1), rises.ravel()).reshape(*counts.shape)
    return masses, _where(rises, masses * sums, -masses * (sums + 1) + 1)


def _series(counts: Array, means: Balls, rises: Any) -> Balls:
    """r_1 + r_1 r_2 + ..., with r_j = mean / (m + j) if it rises, and (m + 1 - j) / mean if not."""
    result, places, done = means.of(np.full(len(counts), np.nan)), np.arange(len(counts)), 0
    scales = _where(rises, means, means.inverse())
    total, term = means.of(0 * counts), means.of(1 + 0 * counts)

    def ratio(j: int) -> Balls:
        steps = np.where(rises, 1 / (counts + j), np.maximum(counts + 1 - j, 0))
        return scales * means.of(steps, 2 * np.spacing(steps))

    while len(places):
        for j in range(done + 1, (done := done + TERMS) + 1):
            total += (term := term * ratio(j))
        rest = (term * (last := ratio(done + 1)) / (-last + 1)).up()
        goes_on = (term.near() > NEGLIGIBLE * (1 + total.near())) & (last.near() < 1)
        result = result.replaced(places, total + means.of(0 * counts, rest))
        places, counts, rises = places[goes_on], counts[goes_on], rises[goes_on]
        scales, total, term = scales[goes_on], total[goes_on], term[goes_on]
    return result


def _where(mask: Any, one: Balls, other: Balls) -> Balls:
    return one.arranged(lambda ours, theirs: np.where(mask, ours, theirs), other)


def _floats(numbers: list[arb]) -> Balls:
    middles = list(map(float, numbers))
    radii = [balls.up((x - middle).abs_upper()) for x, middle in zip(numbers, middles, strict=True)]
    return FloatBalls.of(middles, radii)


def _expanded(derivative: Derivative, x: Balls) -> Balls:
    """Taylor's series around the nearest multiple of STEP, with Lagrange's remainder."""
    centres = np.rint(np.nan_to_num(x.near(), posinf=0, neginf=0) / STEP) * STEP
    distinct, which = np.unique(centres, return_inverse=True)
    first, *others = (_coefficients(derivative, centre) for centre in distinct.tolist())
    table, offsets = first.arranged(lambda *each: np.stack(each, axis=1), *others), x - centres
    value = table[-1][which]
    for power in reversed(range(TERMS)):
        value = value * offsets + table[power][which]
    return value * np.where(np.maximum(offsets.up(), -offsets.down()) <= STEP, 1, np.nan)


@cache
def _coefficients(derivative: Derivative, centre: float) -> Balls:
    """The last holds throughout a STEP on either side."""
    points = [*[arb(centre)] * TERMS, arb(centre, STEP)]
    with balls.precision():
        return _floats([derivative(x, k) / math.factorial(k) for k, x in enumerate(points)])


def _of_exp(x: arb, order: int) -> arb:
    return x.exp()


def _of_erfc(x: arb, order: int) -> arb:
    """By Rodrigues' formula for Hermite's polynomials."""
    if not order:
        return x.erfc()
    return x.hermite_h(order - 1) * (-x * x).exp() * arb(-1) ** order * 2 / arb.pi().sqrt()
