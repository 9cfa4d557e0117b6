"""Ball arithmetic, and the directed roundings that lead back to floats."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from flint import arb, arb_mat, ctx

from vantrees.base.checks import Array

# Enough for thirty digits to cancel in Y'JY, as they do when information is nearly singular.
BITS = 192

_turn = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork lacks the thread whose turn it was
    os.register_at_fork(after_in_child=lambda: globals().update(_turn=threading.RLock()))


@contextmanager
def precision() -> Iterator[None]:
    """Around all work on balls. Arb's precision belongs to the process, so threads take turns."""
    with _turn, ctx.workprec(BITS), np.errstate(all="ignore"):
        yield


def up(ball: arb) -> float:
    """A float at or above every point of the ball."""
    if not ball.is_finite():
        return math.inf
    edge = ball.upper()
    value = max(float(edge), -sys.float_info.max)
    while value < math.inf and not arb(value) >= edge:
        value = math.nextafter(value, math.inf)
    return value


def down(ball: arb) -> float:
    """A float at or below every point of the ball."""
    return -up(-ball) + 0.0


def least(*bounds: arb) -> arb:
    """Of several upper bounds, the one with the lowest upper end."""
    return min(bounds, key=up)


def product_up(left: Array, right: Array) -> Array:
    """Entrywise floats at or above the products of non-negative floats. Zeros stay exact."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return np.where((left == 0) | (right == 0), 0.0, np.nextafter(left * right, np.inf))


def enclose(matrix: Array) -> arb_mat:
    """The matrix as exact balls."""
    rows, columns = matrix.shape
    return arb_mat(rows, columns, matrix.ravel().tolist())


def midpoints(matrix: arb_mat) -> Array:
    """Floats near the balls. They may guide a proof, but are no part of one."""
    return np.array(list(map(float, matrix.entries()))).reshape(matrix.nrows(), matrix.ncols())


def diagonal_times(diagonal: Array, matrix: arb_mat) -> arb_mat:
    rows = zip(diagonal.tolist(), matrix.tolist(), strict=True)
    return arb_mat([[entry * weight for entry in row] for weight, row in rows])


def norm(matrix: arb_mat) -> arb:
    """An upper bound on the Frobenius norm."""
    row = arb_mat(1, matrix.nrows() * matrix.ncols(), matrix.entries())
    return (row * row.transpose())[0, 0].abs_upper().sqrt()


def nearest(ball: arb) -> float:
    """A float within a rounding of every point of the ball, or else not a number."""
    return float(ball) if ball.rel_accuracy_bits() > 60 else math.nan
