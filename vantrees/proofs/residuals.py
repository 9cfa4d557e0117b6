"""Moments of a residual's length R, split at a threshold t into min(R, t) and (R - t)_+."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.enclosures import Balls

PER_OCTAVE, LEAST = 256, 2.0**-60


class Moments(NamedTuple):
    """The `mean` and the `variance` of (R - t)_+, E min(R, t)^2 and E R min(R, t)."""

    mean: Balls
    variance: Balls
    kept: Balls
    cross: Balls


def of_chi(dim: int, t: float) -> tuple[arb, arb, arb]:
    """E (R - t)_+, E (R - t)_+^2 and E min(R, t)^2, where R is the length of N(0, I_dim)."""
    x, half = arb(t) ** 2 / 2, arb(dim) / 2
    tail, size = x.gamma_upper(half, regularized=1), half.gamma()
    first = arb(2).sqrt() * x.gamma_upper(half + 0.5) / size
    second = dim * tail + 2 * x**half * (-x).exp() / size if t else arb(dim)
    return first - t * tail, second - 2 * t * first + 2 * x * tail, dim - second + 2 * x * tail


def of_gaussian(arithmetic: type[Balls], dim: int, thresholds: Array) -> Moments:
    """Each threshold is replaced by one of its two neighbours on a grid, drawn at random.

    Any split is valid, and this one's moments are linear between the grid's.
    """
    places = PER_OCTAVE * np.log2(np.clip(thresholds, LEAST, math.sqrt(dim) + 10) / LEAST)
    below = places.astype(np.intp)
    first, part = int(below.min()), places - below
    below -= first
    is_used = np.bincount(below.ravel()) > 0
    table = _grid(dim)[:, first : first + len(is_used) + 1]
    is_needed = np.append(is_used, False) | np.append(False, is_used)
    for step in np.flatnonzero(is_needed & np.isnan(table).any(axis=0)).tolist():
        table[:, step] = _rounded(dim, LEAST * 2 ** ((first + step) / PER_OCTAVE))
    known = arithmetic.of(table, table * 2.0**-51)
    rises = known[:, 1:] - known[:, :-1]
    mean, square, *others = (known[row][below] + rises[row][below] * part for row in range(4))
    return Moments(mean, square - mean.square(), *others)


def of_any(arithmetic: type[Balls], thresholds: Array) -> Moments:
    """A residual of which only the variance is known is shrunk, which comes to R = 1."""
    kept = arithmetic.of(np.clip(thresholds, 0, 1))
    return Moments(-kept + 1, arithmetic.of(np.zeros(thresholds.shape)), kept.square(), kept)


def _rounded(dim: int, t: float) -> list[float]:
    mean, square, kept = of_chi(dim, t)
    return list(map(balls.nearest, (mean, square, kept, kept + t * mean)))


@lru_cache(maxsize=64)
def _grid(dim: int) -> Array:
    """Filled in as it is needed."""
    return np.full((4, int(PER_OCTAVE * math.log2((math.sqrt(dim) + 10) / LEAST)) + 3), math.nan)
