"""What a client sends of its score: rows in the coordinates of z, weighted for the clip."""

import numpy as np

from vantrees.base.checks import Array
from vantrees.protocols.outline import Entry

NEGLIGIBLE = 1e-6
# A direction that passes the fraction b takes the weight b / (1 - b). This caps that near b = 1.
SATURATION = 0.5
DAMPING = 0.5  # so that no direction is lost in one pass
OPENING = 2  # times the stride squared: the weight from which a direction that is not sent can grow


def allocated(entry: Entry) -> Array:
    """Along the solver's allocation. It has no rows if the client is worth nothing to the loss."""
    passed, directions = np.linalg.eigh(entry.allocation)
    passed = np.clip(passed, 0, 1)
    return _weighted(directions.T, passed / (1 - SATURATION * passed))


def uncertain(root: Array, precision: float) -> Array:
    """Along the predictions that are least sure, which are what makes scores long.

    The error has covariance root root', and `precision` is poured over its directions.
    """
    directions, spreads, _ = np.linalg.svd(root, full_matrices=False)
    known = 1 / np.maximum(spreads, 1e-50) ** 2
    levels = (precision + np.cumsum(known)) / np.arange(1, len(known) + 1)
    used = max(int(np.count_nonzero(levels > known)), 1)
    poured = np.maximum(levels[used - 1] - known[:used], 1e-300)
    return _weighted(directions.T[:used], poured)


def turned(view: Array, worth: Array, stride: float, is_pure: bool) -> Array:
    """`view` (`worth` + DAMPING)^`stride`, where what it sends now is worth 1 on average.

    Each further row adds to pure noise, so there no row is added.
    """
    if not is_pure and len(view) < view.shape[1]:
        view = np.vstack([view, OPENING**0.5 * stride * np.eye(view.shape[1])])
    values, directions = np.linalg.eigh(worth)
    power = (directions * (np.maximum(values, 0) + DAMPING) ** stride) @ directions.T
    _, lengths, rows = np.linalg.svd(view @ power, full_matrices=False)
    return _weighted(rows, lengths**2)


def leading(entry: Entry, resolution: int) -> Array:
    """The directions that the first basis functions move, with equal weights."""
    directions, lengths, _ = np.linalg.svd(entry.factor[:, :resolution], full_matrices=False)
    return np.asarray(directions.T[lengths > NEGLIGIBLE * lengths[0]])


def _weighted(rows: Array, weights: Array) -> Array:
    kept = weights > NEGLIGIBLE * weights.max()
    return np.asarray(rows[kept] * np.sqrt(weights[kept] / weights.max())[:, None])
