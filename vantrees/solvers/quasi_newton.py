"""L-BFGS from the origin, for a function whose value and curvature are both near 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers.protocol import Stop


class Minimum(NamedTuple):
    """`left` estimates what is still to gain: by a quadratic model, or by the last steps' gain."""

    point: Array
    value: float
    left: float


def minimum(
    objective: Callable[[Array], tuple[float, Array]], size: int, stop: Stop, steps: int = 15_000
) -> Minimum:
    from scipy.optimize import OptimizeResult, minimize

    values: list[float] = []

    def watch(intermediate_result: OptimizeResult) -> None:
        values.append(intermediate_result.fun)
        if stop.seconds_left <= 0:
            raise StopIteration

    options = {"ftol": stop.tol * 1e-3, "gtol": stop.tol, "maxfun": steps, "maxls": 12}
    found = minimize(  # type: ignore[call-overload]
        objective, np.zeros(size), jac=True, method="L-BFGS-B", callback=watch, options=options
    )
    if found.success or not values:
        return Minimum(found.x, found.fun, min(found.jac @ found.jac / 4, stop.tol / 10))
    return Minimum(found.x, found.fun, values[len(values) // 2] - values[-1])
