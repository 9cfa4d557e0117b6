"""Bumps K on [-1, 1] with 0 <= K <= K(0) = 1. The proofs are in docs/mathematics/at-a-point.md."""

import math
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from flint import arb, arb_poly, ctx

from vantrees.numerics import balls


class Bump(NamedTuple):
    """Balls around its Holder constant, and the integrals of K and of K^2."""

    constant: arb
    mass: arb
    energy: arb


@lru_cache(maxsize=64)
def bump(smoothness: float) -> Bump:
    """1 - |u|^alpha up to alpha = 1, and then the perfect spline of degree ceil(alpha)."""
    degree = math.ceil(smoothness)
    with balls.precision(), ctx.workprec(balls.BITS + 16 * degree):  # the powers cancel
        alpha = arb(smoothness)
        if degree > 1:
            return _spline(degree, alpha - (degree - 1))
        return Bump(arb(1), 2 * alpha / (alpha + 1), 4 * alpha**2 / (alpha + 1) / (2 * alpha + 1))


def _spline(degree: int, exponent: arb) -> Bump:
    """Its top derivative is +1 and -1 in turn, between the knots -cos(j pi / (degree + 1)).

    So the derivative below that is a zigzag, whose Holder quotient is largest at a pair of knots.
    """
    knots = [-(arb(j) / (degree + 1)).cos_pi() for j in range(degree + 2)]
    piece, heights = arb_poly([]), [arb(0)]
    mass = energy = top = arb(0)
    for j, (left, right) in enumerate(pairwise(knots)):
        sign = (-1) ** j
        piece += arb_poly([-left, 1]) ** degree * (arb(sign * min(j + 1, 2)) / arb(degree).fac())
        heights.append(heights[-1] + sign * (right - left))
        first, second = piece.integral(), (piece * piece).integral()
        mass, energy = mass + first(right) - first(left), energy + second(right) - second(left)
        if j == degree // 2:  # this piece holds 0
            top = piece(arb(0))
    constant = arb(0)
    for (x, low), (y, high) in combinations(zip(knots, heights, strict=True), 2):
        constant = constant.max(abs(high - low) / (y - x) ** exponent)
    return Bump(constant / top, mass / top, energy / top**2)
