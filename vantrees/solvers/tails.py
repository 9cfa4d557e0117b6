"""What a residual's length R has beyond a threshold t, in floats and without SciPy."""

import math
from functools import lru_cache

import numpy as np

from vantrees.base.checks import Array

# Nodes in a unit of t, and how far past its usual length a residual can matter.
NODES, REACH = 512, 9.0


def farthest(dim: int) -> float:
    """A threshold that no residual passes."""
    return math.ceil(math.sqrt(dim)) + REACH


def moments(dim: int, t: Array) -> tuple[Array, Array, Array]:
    """P(R > t), E (R - t)_+ and E (R - t)_+^2, for R = |N(0, I_dim)|. Dimension 0 has R = 1.

    Each is a multiple of the next one's slope, so one Taylor series from a node gives all three.
    """
    if not dim:
        mean = np.maximum(1 - t, 0)
        return np.sign(mean), mean, mean**2
    nodes = np.rint(t * NODES)
    at, step = nodes.astype(np.intp), t - nodes * (1 / NODES)
    density, tail, mean, square = (row.take(at, mode="clip") for row in _table(dim))
    density *= step
    square -= step * (2 * mean - step * (tail - density * (1 / 3)))
    mean -= step * (tail - density * 0.5)
    tail -= density
    return tail, mean, square


@lru_cache(maxsize=16)
def _table(dim: int) -> Array:
    """R's density and the three moments, at each node. The last has zeros."""
    t = np.arange(farthest(dim) * NODES + 1) / NODES
    x = t * t / 2

    def term(a: float) -> Array:
        logs = a * np.log(np.maximum(x, 1e-300)) - x - math.lgamma(a + 1)
        return np.asarray(np.exp(np.maximum(logs, -600)))

    # The regularised upper gamma function, at a = 0, 1/2, 1, ..., has Q(a + 1) = Q(a) + term(a).
    lower, upper = 0 * t, np.array(list(map(math.erfc, np.sqrt(x).tolist())))
    for twice in range(dim):
        lower, upper = upper, lower + term(twice / 2)
    usual = math.sqrt(2) * math.exp(math.lgamma(dim / 2 + 0.5) - math.lgamma(dim / 2))  # E R
    tail, first, second = lower, usual * upper, dim * (lower + term(dim / 2))
    density = usual * term(dim / 2 - 0.5)
    table = np.array([density, tail, first - t * tail, second - 2 * t * first + 2 * x * tail])
    table[:, -1] = 0
    return table
