"""Sums and integrals over a support, wherever the mass lies and whatever its scale.

A general-purpose rule sees nothing of N(1e6, 1e-3). So the support is cut on a geometric grid, and
then at marks between which the density's gauges move little. No narrow feature lies between those.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods.density import Density, Point
from vantrees.symbolic.likelihoods.gauges import UnresolvedError
from vantrees.symbolic.likelihoods.lines import Cells

# From points to one row of values for each of several integrands.
Integrand = Callable[[Array], Array]

TOLERANCE = 1e-11
DISTANCES = 4.0 ** np.arange(-465, 167)
_SEARCHED = 16.0 ** np.arange(-83, 84)
_MOST_PANELS = 20_000
_MOST_HALVINGS = 60
_MOST_TERMS = 2_000_000
_MOST_CELLS = 3000
_NO_MASS, _FAR_TAIL = -200.0, -20.0  # logarithms of a cell's mass
_ULPS = 64
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def grid(low: float, high: float, distances: Array = DISTANCES) -> Array:
    """The points of a support at these distances from 0 and from its ends."""
    anchors = [anchor for anchor in {0.0, low, high} if np.isfinite(anchor)]
    points = np.add.outer(anchors, np.r_[-distances, 0, distances])
    return np.unique(points[(low <= points) & (points <= high)])


def marks(density: Density, point: Point, low: float, high: float) -> Array:
    discrete = density.support.discrete
    others = {symbol: (value, value) for symbol, value in point.items()}
    whole = (_SEARCHED >= 1) & (_SEARCHED < 2.0**53)
    edges = grid(low, high, _SEARCHED[whole] if discrete else _SEARCHED)

    def finest(cells: Cells) -> Any:
        return np.maximum(_ULPS * np.spacing(np.abs(cells.left)), 1 if discrete else 1e-99)

    def matters(cells: Cells, tops: Array) -> Any:
        masses = tops[-1] + np.log(cells.right - cells.left + discrete)
        kept = masses[0] > _NO_MASS
        if kept.sum() > _MOST_CELLS:  # in a heavy tail, intervals of terms that cancel stay wide
            kept &= (masses[1:].max(axis=0) > _FAR_TAIL) & (masses[1:].max(axis=0) < 10)
        if kept.sum() > _MOST_CELLS:
            raise UnresolvedError("the density has too many narrow features to integrate.")
        return kept

    start = Cells(np.zeros(len(edges) - 1, int), edges[:-1], edges[1:])
    cells, _, _, sharp = density.gauges.resolve(start, others, finest, matters)
    inner = np.minimum(sharp.left - low, high - sharp.right) > _ULPS * finest(sharp)
    if inner.any() and not discrete:
        raise UnresolvedError(
            f"the density has a feature at {sharp.left[inner][0]:.6g} that is too sharp for "
            "floats. Shift the observation so that it is at 0."
        )
    return np.setdiff1d(cells.left, edges)


def integral(f: Integrand, edges: Array, marks: Array, tolerance: Any) -> tuple[Array, float]:
    """Adaptive Gauss-Legendre. The error is a share of the integral of |f|, in the worst row.

    The `edges` are the grid and the marks. The `tolerance` may be a column, with one for each row.
    """
    heights = np.abs(f(edges))
    guess = np.maximum(heights[:, :-1], heights[:, 1:]) * np.diff(edges)
    shares = np.nan_to_num(guess / guess.sum(axis=1, keepdims=True)).max(axis=0)
    if len(matters := np.flatnonzero(shares > 1e-20)):
        # Only the tails are cut. Within them, slight panels of the grid are joined.
        kept = np.isin(edges, marks) | np.r_[False, shares > 1e-13] | np.r_[shares > 1e-13, False]
        kept[[matters[0], matters[-1] + 1]] = True
        edges = edges[kept & (edges >= edges[matters[0]]) & (edges <= edges[matters[-1] + 1])]
    left, right = edges[:-1], edges[1:]
    coarse = _panels(f, left, right)
    total, size, spent = np.zeros(len(coarse)), np.zeros(len(coarse)), 0
    for remaining in reversed(range(_MOST_HALVINGS)):
        middle, spent = (left + right) / 2, spent + len(left)
        left, right = np.concatenate([left, middle]), np.concatenate([middle, right])
        halves = _panels(f, left, right).reshape(len(total), 2, -1)
        fine = halves.sum(axis=1)
        scale = np.maximum(size + np.abs(fine).sum(axis=1), 1e-300)
        errors = np.abs(fine - coarse) / scale[:, None]
        rough = (errors > tolerance).any(axis=0)
        if not (rough.any() and remaining) or spent > _MOST_PANELS:
            break
        total += fine[:, ~rough].sum(axis=1)
        size += np.abs(fine[:, ~rough]).sum(axis=1)
        left, right = left[np.tile(rough, 2)], right[np.tile(rough, 2)]
        coarse = halves[..., rough].reshape(len(total), -1)
    return total + fine.sum(axis=1), float(errors.max(axis=0).sum())


def series(
    f: Integrand, edges: Array, low: float, high: float, tolerance: Any
) -> tuple[Array, float]:
    """The sum over ever wider runs of integers around the peaks, until it stops changing."""
    heights = np.abs(f(edges))
    tops = (is_peak(heights) & (heights > 1e-30 * heights.max(axis=1, keepdims=True))).any(axis=0)
    peaks = edges[tops] if tops.any() else np.array([np.clip(0, low, high)])
    previous, reach = None, 32
    while True:
        starts = np.maximum(peaks - reach, np.r_[low, peaks[:-1] + reach + 1])
        runs = np.concatenate(list(map(np.arange, starts, np.minimum(peaks + reach, high) + 1)))
        terms = f(runs)
        total = terms.sum(axis=1, keepdims=True)
        if previous is not None:
            size = np.maximum(np.abs(terms).sum(axis=1, keepdims=True), 1e-300)
            errors = np.abs(total - previous) / size
            if (errors <= tolerance).all() or 2 * runs.size > _MOST_TERMS:
                return total.ravel(), float(errors.max())
        previous, reach = total, 4 * reach


def is_peak(heights: Array) -> Any:
    """Whether each entry is a local maximum of its row."""
    steps = np.diff(heights, prepend=-np.inf, append=-np.inf)
    return (steps[..., :-1] > 0) & (steps[..., 1:] <= 0)


def _panels(f: Integrand, left: Array, right: Array) -> Array:
    half = (right - left)[:, None] / 2
    points = left[:, None] + half * (_NODES + 1)
    sums: Array = (f(points.ravel()).reshape(-1, *points.shape) * half * _WEIGHTS).sum(axis=2)
    return sums
