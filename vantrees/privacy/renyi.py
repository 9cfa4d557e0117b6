"""Contraction constants from Renyi divergences: kappa = c_alpha expm1((alpha - 1) eps(alpha))."""

import math
from bisect import bisect_left
from functools import lru_cache

from flint import arb

from vantrees.numerics import balls, grids

Curve = list[tuple[float, float]]

# Every order >= 2 gives a valid constant. Searching a fixed grid lets clients share the work
# on c_alpha, and costs under a millionth of kappa.
GRID_PER_OCTAVE = 256
GRID_OCTAVES = 24


def kappa_of_curve(curve: Curve, sharp: bool) -> arb:
    """The best constant that the (order, epsilon) pairs give. Any order >= 2 bounds order 2."""
    usable = [(order, arb(epsilon)) for order, epsilon in curve if order >= 2]
    candidates = [_kappa(2.0, epsilon) for _, epsilon in usable]
    if sharp:
        candidates += [_kappa(order, epsilon) for order, epsilon in usable]
    return arb(min(map(balls.up, candidates), default=math.inf))


def kappa_of_zcdp(rho: arb) -> arb:
    """The least constant along the curve eps(alpha) = rho alpha."""

    def at(step: int) -> arb:
        order = 2 * 2 ** (step / GRID_PER_OCTAVE)
        return _kappa(order, rho * order)

    return at(grids.valley(at, GRID_OCTAVES * GRID_PER_OCTAVE))


def two_steps(curve: Curve) -> Curve:
    """The curve for a replacement, from the curve for an addition or a removal.

    eps'(alpha) = 2 alpha / (2 alpha - 1) eps(2 alpha - 1) + eps(2 alpha), each eps read at a
    listed order at or above its argument.
    """
    curve = sorted(curve)
    orders = [order for order, _ in curve]
    least = [epsilon for _, epsilon in curve]
    for place in reversed(range(len(least) - 1)):
        least[place] = min(least[place], least[place + 1])

    def converted(doubled: float) -> float:
        below = least[bisect_left(orders, balls.up(arb(doubled) - 1))]
        above = least[bisect_left(orders, doubled)]
        return balls.up(arb(doubled) / (arb(doubled) - 1) * below + above)

    return [(order / 2, converted(order)) for order in {4.0, *orders} if 4 <= order <= orders[-1]]


def _kappa(order: float, epsilon: arb) -> arb:
    return coefficient(order) * ((arb(order) - 1) * epsilon).expm1()


@lru_cache(maxsize=2 * GRID_OCTAVES * GRID_PER_OCTAVE)
def coefficient(order: float) -> float:
    """c_alpha = sup over v > 0 of h(v) = e^v sinh^2 v / (sinh(alpha v) sinh((alpha - 1) v)).

    log h is concave, so it lies below its tangent at `left` and does not rise beyond `right`.
    """
    if order == 2:
        return 1.0
    with balls.precision():
        a, b = arb(order), arb(order) - 1

        def slope(v: arb) -> arb:
            return 1 + 2 * v.coth() - a * (a * v).coth() - b * (b * v).coth()

        # The slope is positive at 1/alpha^2, as coth x < 1/x + x/3, and negative at 64 for
        # every float above 2. The search moves an end only where the sign is proved.
        left, right = (1 / a**2).lower(), arb(64)
        for _ in range(32):
            middle = (left * right).sqrt().mid()
            if (rise := slope(middle)) > 0:
                left = middle
            elif rise < 0:
                right = middle
        height = left.exp() * left.sinh() ** 2 / ((a * left).sinh() * (b * left).sinh())
        return min(1.0, balls.up(height * (slope(left) * (right - left)).exp()))
