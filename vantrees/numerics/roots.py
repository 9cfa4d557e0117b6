"""Many roots at once. SciPy has this too, but a plain bound does not load SciPy."""

from collections.abc import Callable

import numpy as np

from vantrees.base.checks import Array

STEPS = 100
NEAR = 1e-9  # after so short a step of Newton's, only rounding is left


def crossing(function: Callable[[Array], Array], low: Array, high: Array, near: float) -> Array:
    """Entry by entry, where a monotone function changes sign or comes `near` zero, by
    Chandrupatla's method. If it keeps its sign, that is the nearer end."""
    a, b, part = low, high, np.full(low.shape, 0.5)
    at_a, at_b = function(a), function(b)
    is_beyond, is_low = np.sign(at_a) == np.sign(at_b), abs(at_a) <= abs(at_b)
    a, b = np.where(is_beyond & ~is_low, b, a), np.where(is_beyond & is_low, a, b)
    for _ in range(STEPS):
        at_new = function(new := a + part * (b - a))
        same = np.sign(at_new) == np.sign(at_a)
        c, at_c = np.where(same, a, b), np.where(same, at_a, at_b)
        a, at_a, b, at_b = new, at_new, np.where(same, b, a), np.where(same, at_b, at_a)
        with np.errstate(all="ignore"):
            least = 4e-16 * np.maximum(abs(a), abs(b)) / abs(b - a)
            if (done := ~(least < 0.5) | (np.minimum(abs(at_a), abs(at_b)) <= near)).all():
                break
            xi, phi = (a - b) / (c - b), (at_a - at_b) / (at_c - at_b)
            guess = at_a / (at_b - at_a) * at_c / (at_b - at_c)
            guess += (c - a) / (b - a) * at_a / (at_c - at_a) * at_b / (at_c - at_b)
            is_safe = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi)
            part = np.where(done, 0, np.clip(np.where(is_safe, guess, 0.5), least, 1 - least))
    return np.where(abs(at_a) < abs(at_b), a, b)


def of_rising(
    function: Callable[[Array], tuple[Array, Array]], low: Array, high: Array, start: Array
) -> Array:
    """The same by Newton's method, for a rising function that gives its value and its slope.

    It bisects where a step fails to halve the one before the last.
    """
    x, earlier, last = np.clip(start, low, high), 2 * (high - low), 2 * (high - low)
    for _ in range(STEPS):
        value, slope = function(x)
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
        guess = np.clip(x - value / np.maximum(slope, 1e-100), low, high)
        is_near = (step := abs(guess - x)) <= NEAR * (1 + abs(x))
        if is_near.all():
            return np.asarray(guess)
        new = np.where(is_near | (2 * step <= earlier), guess, (low + high) / 2)
        x, earlier, last = new, last, abs(new - x)
    return x
