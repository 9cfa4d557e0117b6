"""The search over the resolution. It runs in floats, and only picks among valid submodels."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.solvers import water_filling
from vantrees.study.function_priors import Sobolev, squared_frequencies
from vantrees.study.priors import eigenvalue_of_ball

LARGEST_WEIGHT = 1e150  # keeps the prior's information within the range of a float
GROWTH = 1.25
LEADERS = 5
BINS = 1000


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


def best(space: Sobolev, data: Callable[[int], Array], finest: float) -> Resolution:
    """The p <= finest with the highest bound, where `data(p)` is the clients' poured information.

    The bound has several peaks, so the search first covers the range and then refines the best.
    """
    weights = rough_weights(space.smoothness, space.dim)
    last = int(min(finest, len(weights)))
    values: dict[int, float] = {}

    def visit(p: int) -> None:
        # A peak is most often at the last of the functions that share a frequency's length.
        for size in {p, min(int(weights.searchsorted(weights[p - 1], "right")), last)}:
            if size not in values:
                prior = weights[:size] * (_rough_eigenvalue(size) / space.radius**2)
                levels, lengths = water_filling.levels(prior + data(size), BINS)
                values[size] = float((lengths / levels).sum())

    visit(p := 1)
    rising = False
    # Every finer submodel has a bound below this one's plus R^2 / w_{p+1}.
    while p < last and values[p] + space.radius**2 / weights[p] > max(values.values()):
        previous = values[p]
        visit(p := min(math.ceil(p * GROWTH), last))
        rising = p == len(weights) < finest and values[p] > previous
    while halves := _halves(values):
        for half in halves:
            visit(half)
    winner = max(values, key=values.__getitem__)
    return Resolution(winner, values[winner], rising)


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
