"""L-BFGS, for a function whose value is near 1 and whose Hessian is near 2 I.

SciPy's takes longer to load than most searches last, and its first step ignores that scale.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from vantrees.base.checks import Array
from vantrees.solvers.protocol import Stop

MEMORY, TRIALS = 10, 12


class Minimum(NamedTuple):
    """`left` estimates what is still to gain: by a quadratic model, or by the last steps' gain."""

    point: Array
    value: float
    left: float


class _Pair(NamedTuple):
    step: Array
    change: Array
    curvature: float


def minimum(
    objective: Callable[[Array], tuple[float, Array]],
    origin: Array,
    stop: Stop,
    steps: int = 15_000,
) -> Minimum:
    """`steps` limits the evaluations."""
    value, slope = objective(point := origin)
    values, pairs = [value], deque[_Pair](maxlen=MEMORY)
    while steps > 0 and stop.seconds_left > 0:
        direction = _direction(slope, pairs)
        fall = -float(slope @ direction)
        gained = values[-3:][0] - value
        if max(fall, gained) <= stop.tol / 10 or fall == 0:
            return Minimum(point, value, max(fall, gained))
        # Wolfe's weak conditions, which also suit a function with kinks.
        low, high, length, found = 0.0, math.inf, 1.0, None
        for _ in range(TRIALS):
            step, steps = length * direction, steps - 1
            try:
                new, new_slope = objective(point + step)
            except FloatingPointError:  # a step that is far too long
                new, new_slope = math.inf, slope
            if new < value - 1e-4 * length * fall:
                low, found = length, (step, new, new_slope)
                if new_slope @ direction >= -0.9 * fall or steps <= 0:
                    break
                length = min(4 * length, (low + high) / 2)
            else:
                part = length * fall / (2 * (new - value + length * fall))
                high, length = length, (low + length) / 2 if low else length * max(0.1, part)
        if found is None:
            break
        step, value, new_slope = found
        if (curvature := float(step @ (change := new_slope - slope))) > 0:
            pairs.append(_Pair(step, change, curvature))
        point, slope = point + step, new_slope
        values.append(value)
    return Minimum(point, value, values[len(values) // 2] - value)


def _direction(slope: Array, pairs: deque[_Pair]) -> Array:
    """Nocedal's two loops."""
    if not pairs:
        return -slope / 2
    direction, shares = -slope, []
    for step, change, curvature in reversed(pairs):
        shares.append(float(step @ direction) / curvature)
        direction -= shares[-1] * change
    direction *= pairs[-1].curvature / float(pairs[-1].change @ pairs[-1].change)
    for (step, change, curvature), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - float(change @ direction) / curvature) * step
    return direction
