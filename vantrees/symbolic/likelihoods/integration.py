"""Sums and integrals over a support, wherever the mass lies and whatever its scale.

A general-purpose rule sees nothing of N(1e6, 1e-3). A logarithm shows the way from afar, so the
modes are found first, and the panels grow geometrically away from them. `marks` are further points
that must not be stepped over.
"""

from collections.abc import Callable

import numpy as np

from vantrees.base.checks import Array

# From points to one value each, or to one row of values for each of several integrands.
Integrand = Callable[[Array], Array]

_TOLERANCE = 1e-11
_MOST_PANELS = 20_000
_MOST_TERMS = 2_000_000
_MOST_MODES = 6
DISTANCES = 4.0 ** np.arange(-166, 167)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def modes(
    log_density: Integrand, marks: Array, low: float, high: float, discrete: bool
) -> list[float]:
    """The highest local maxima that the marks and a geometric grid show, each narrowed down."""

    def heights_at(points: Array) -> Array:
        return log_density(np.round(points) if discrete else points)

    distances = np.geomspace(1e-30, 1e30, 1500)
    grid = np.union1d(around([0.0, low, high], distances, low, high), marks)
    grid = np.unique(np.round(grid)) if discrete else grid
    heights = np.pad(heights_at(grid), 1, constant_values=-np.inf)
    peaks = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    peaks = peaks[np.argsort(-heights[peaks + 1], kind="stable")[:_MOST_MODES]]
    left, right = grid[np.maximum(peaks - 1, 0)], grid[np.minimum(peaks + 1, len(grid) - 1)]
    for _ in range(8):
        points = np.linspace(left, right, 129, axis=1)
        best = heights_at(points.ravel()).reshape(points.shape).argmax(axis=1)
        rows = np.arange(len(points))
        left, right = points[rows, np.maximum(best - 1, 0)], points[rows, np.minimum(best + 1, 128)]
    return [float(mode) for mode in np.round(left) if discrete] or left.tolist()


def integral(
    f: Integrand, anchors: list[float], marks: Array, low: float, high: float
) -> tuple[Array, float]:
    """Adaptive Gauss-Legendre. The error is a share of the integral of |f|, in the worst row."""
    edges = around([*anchors, low, high] if anchors else [0.0, low, high], DISTANCES, low, high)
    edges = np.union1d(edges, marks)
    heights = np.abs(f(edges))
    guess = np.maximum(heights[:, :-1], heights[:, 1:]) * np.diff(edges)
    # Only the tails are cut: a narrow bump may hide between two edges that are both low.
    matters = np.flatnonzero((guess > 1e-20 * guess.sum(axis=1, keepdims=True)).any(axis=0))
    edges = edges[matters[0] : matters[-1] + 2] if len(matters) else edges
    left, right = edges[:-1], edges[1:]
    coarse = _panels(f, left, right)
    total, size, spent = np.zeros(len(coarse)), np.zeros(len(coarse)), 0
    while True:
        middle = (left + right) / 2
        first, second = _panels(f, left, middle), _panels(f, middle, right)
        fine, spent = first + second, spent + len(left)
        scale = np.maximum(size + np.abs(fine).sum(axis=1), 1e-300)
        errors = (np.abs(fine - coarse) / scale[:, None]).max(axis=0)
        rough = errors > _TOLERANCE
        if not rough.any() or spent > _MOST_PANELS:
            return total + fine.sum(axis=1), float(errors.sum())
        total += fine[:, ~rough].sum(axis=1)
        size += np.abs(fine[:, ~rough]).sum(axis=1)
        left, right = np.r_[left[rough], middle[rough]], np.r_[middle[rough], right[rough]]
        coarse = np.hstack([first[:, rough], second[:, rough]])


def series(
    f: Integrand, anchors: list[float], marks: Array, low: float, high: float
) -> tuple[Array, float]:
    """The sum over ever wider runs of integers around the peaks, until it stops changing."""
    marks = np.union1d(np.round(marks), anchors or [np.clip(0, low, high)])
    heights = np.pad(np.abs(f(marks)), [(0, 0), (1, 1)])
    middle = heights[:, 1:-1]
    is_peak = (middle > heights[:, :-2]) & (middle >= heights[:, 2:])
    is_peak &= middle > 1e-30 * middle.max(axis=1, keepdims=True)
    peaks = marks[is_peak.any(axis=0) | np.isin(marks, anchors or marks[:1])]
    previous, reach = None, 32
    while True:
        starts = np.maximum(peaks - reach, np.r_[low, peaks[:-1] + reach + 1])
        runs = np.concatenate(list(map(np.arange, starts, np.minimum(peaks + reach, high) + 1)))
        terms = f(runs)
        total, error = terms.sum(axis=1), np.inf
        if previous is not None:
            error = (np.abs(total - previous) / np.maximum(np.abs(terms).sum(axis=1), 1e-300)).max()
        if error <= _TOLERANCE or (previous is not None and 2 * runs.size > _MOST_TERMS):
            return total, float(error)
        previous, reach = total, 4 * reach


def around(anchors: list[float], distances: Array, low: float, high: float) -> Array:
    finite = [anchor for anchor in anchors if np.isfinite(anchor)]
    points = np.add.outer(finite, np.r_[-distances, 0, distances])
    return np.unique(points[(low <= points) & (points <= high)])


def _panels(f: Integrand, left: Array, right: Array) -> Array:
    half = (right - left)[:, None] / 2
    points = left[:, None] + half * (_NODES + 1)
    sums: Array = (f(points.ravel()).reshape(-1, *points.shape) * half * _WEIGHTS).sum(axis=2)
    return sums
