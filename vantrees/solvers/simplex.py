"""The capped simplex {0 <= b <= 1, sum b = k}, row by row."""

import numpy as np

from vantrees.base.checks import Array


def top(ascending: Array, budgets: Array) -> Array:
    """The sum of each sorted row's k largest entries, the last one in part."""
    weights = np.clip(budgets[:, None] - np.arange(ascending.shape[1])[::-1], 0, 1)
    total: Array = np.vecdot(weights, np.maximum(ascending, 0))
    return total


def shifted(points: Array, budgets: Array) -> Array:
    """x - t for the t with sum clip(x - t, 0, 1) = k. Clipping it gives the projection of x.

    As t falls the sum is piecewise linear: an entry starts to rise at x and stops at x - 1.
    """
    rows = np.arange(len(points))
    kinks = np.concatenate([points, points - 1], axis=1)
    order = np.argsort(-kinks, axis=1)
    kinks = kinks[rows[:, None], order]
    rising = np.cumsum(np.where(order < points.shape[1], 1.0, -1.0), axis=1)[:, :-1]
    sums = np.cumsum(rising * (kinks[:, :-1] - kinks[:, 1:]), axis=1)
    piece = np.minimum((sums < budgets[:, None]).sum(axis=1), sums.shape[1] - 1)
    excess = (sums[rows, piece] - budgets) / np.maximum(rising[rows, piece], 1)
    result: Array = points - kinks[rows, piece + 1, None] - excess[:, None]
    return result
