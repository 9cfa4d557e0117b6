"""Moments of a residual's length R, split at a threshold t into min(R, t) and (R - t)_+."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls

PER_OCTAVE, LEAST = 256, 2.0**-60


class Moments(NamedTuple):
    """The `mean` and the `variance` of (R - t)_+, E min(R, t)^2 and E R min(R, t)."""

    mean: Array
    variance: Array
    kept: Array
    cross: Array


def of_chi(dim: int, t: float) -> tuple[arb, arb, arb]:
    """E (R - t)_+, E (R - t)_+^2 and E min(R, t)^2, where R is the length of N(0, I_dim)."""
    x, half = arb(t) ** 2 / 2, arb(dim) / 2
    tail, size = x.gamma_upper(half, regularized=1), half.gamma()
    first = arb(2).sqrt() * x.gamma_upper(half + 0.5) / size
    second = dim * tail + 2 * x**half * (-x).exp() / size if t else arb(dim)
    return first - t * tail, second - 2 * t * first + 2 * x * tail, dim - second + 2 * x * tail


def of_gaussian(dim: int, thresholds: Array) -> Moments:
    """Each threshold is replaced by one of its two neighbours on a grid, drawn at random.

    Any split is valid, and this one's moments are linear between the grid's. They are exact but for
    a few roundings, and the variance is rounded up.
    """
    places = PER_OCTAVE * np.log2(np.clip(thresholds, LEAST, math.sqrt(dim) + 10))
    below = np.floor(places).astype(np.intp)
    first, part = int(below.min()), places - below
    is_used = np.bincount(below - first, minlength=1) > 0
    table = np.zeros((4, len(is_used) + 1))
    for step in np.flatnonzero(np.append(is_used, False) | np.append(False, is_used)).tolist():
        table[:, step] = _on_grid(dim, first + step)
    below -= first
    mean, square, kept, cross = ((1 - part) * row[below] + part * row[below + 1] for row in table)
    return Moments(mean, square * (1 + 1e-14) - mean**2, kept, cross)


def of_any(thresholds: Array) -> Moments:
    """A residual of which only the variance is known is shrunk, which comes to R = 1."""
    kept = np.clip(thresholds, 0, 1)
    return Moments(1 - kept, 0 * kept, kept**2, kept)


@lru_cache(maxsize=2**16)
def _on_grid(dim: int, step: int) -> tuple[float, ...]:
    with balls.precision():
        mean, square, kept = of_chi(dim, t := 2 ** (step / PER_OCTAVE))
        return tuple(map(balls.nearest, (mean, square, kept, kept + t * mean)))
