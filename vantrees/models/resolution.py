"""The search over the resolution. It runs in floats, and only picks among valid submodels."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.solvers import isotropic, water_filling
from vantrees.solvers.water_filling import Senders
from vantrees.study.function_priors import Sobolev, squared_frequencies
from vantrees.study.priors import eigenvalue_of_ball

LARGEST_WEIGHT = 1e150  # keeps the prior's information within the range of a float
GROWTH = 1.25
LEADERS = 5
REACHES = 1.25, 1.06, 1.015


class Resolution(NamedTuple):
    """`cut_short` says that the bound was still rising where the search had to stop."""

    resolution: int
    value: float
    cut_short: bool


@lru_cache(maxsize=4)
def rough_weights(smoothness: float, dim: int) -> Array:
    """w_j, not rounded in any direction, for every resolution that the search may try."""
    bases = 1 + 4 * math.pi**2 * squared_frequencies(dim, limits.RESOLUTION)
    weights: Array = bases[smoothness * np.log(bases) <= math.log(LARGEST_WEIGHT)] ** smoothness
    return weights


def best(
    space: Sobolev, senders: Callable[[int], Senders], finest: float, may_bend: bool
) -> Resolution:
    """The p <= finest with the highest bound.

    The search is on the bound for flat regions, which is quick. What bent ones add to it changes
    slowly with p. So that is solved for ever nearer to the winner, and interpolated in between.
    """
    weights = rough_weights(space.smoothness, space.dim)
    last, senders = int(min(finest, len(weights))), cache(senders)

    def prior(p: int) -> Array:
        return weights[:p] * (_rough_eigenvalue(p) / space.radius**2)

    @cache
    def flat(p: int) -> float:
        return water_filling.value(prior(p), senders(p))

    gains: dict[int, float] = {}

    def value(p: int) -> float:
        gain = np.interp(p, *np.transpose(sorted(gains.items()))) if gains else 1
        return flat(p) * float(gain)

    for reach in REACHES if may_bend else ():
        p = _peak(value, weights, space.radius, last)[0]
        for size in {max(int(p / reach) - 1, 1), p, min(int(p * reach) + 2, last)} - gains.keys():
            is_flat = senders(size).are_flat(size)
            bent = flat(size) if is_flat else isotropic.estimate(prior(size), senders(size))
            gains[size] = bent / flat(size)
    p, rising = _peak(value, weights, space.radius, last)
    return Resolution(p, value(p), rising and len(weights) < finest)


def _peak(
    value: Callable[[int], float], weights: Array, radius: float, last: int
) -> tuple[int, bool]:
    """The best p, and whether the value still rises at the last of the weights.

    It has several peaks, so the search first covers the range and then refines the best.
    """
    values: dict[int, float] = {}

    def visit(p: int) -> None:
        # A peak is most often at the last of the functions that share a frequency's length.
        for size in {p, min(int(weights.searchsorted(weights[p - 1], "right")), last)}:
            if size not in values:
                values[size] = value(size)

    visit(p := 1)
    rising = False
    # Every finer submodel has a bound below this one's plus R^2 / w_{p+1}.
    while p < last and values[p] + radius**2 / weights[p] > max(values.values()):
        previous = values[p]
        visit(p := min(math.ceil(p * GROWTH), last))
        rising = p == len(weights) and values[p] > previous
    while halves := _halves(values):
        for half in halves:
            visit(half)
    return max(values, key=values.__getitem__), rising


def _halves(values: dict[int, float]) -> set[int]:
    """The midpoints between the best resolutions so far and their neighbours, if any are new."""
    tried = sorted(values)
    halves = set()
    for leader in sorted(values, key=values.__getitem__)[-LEADERS:]:
        place = bisect_left(tried, leader)
        halves |= {(leader + other) // 2 for other in tried[max(place - 1, 0) : place + 2]}
    return halves - values.keys()


def _rough_eigenvalue(p: int) -> float:
    """lambda_p to seven digits, from the expansion of a Bessel function's first zero."""
    if p < 50:
        return eigenvalue_of_ball(p)
    order = p / 2 - 1
    terms = 1, 1.8557571, 1.033150, -0.00397, -0.0908, 0.043
    zero: float = sum(term * order ** (1 - 2 * i / 3) for i, term in enumerate(terms))
    return 4 * zero**2 / p
