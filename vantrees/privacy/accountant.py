"""The exact privacy of Gaussian releases.

A release with noise std = sensitivity / mu is mu-GDP. Releases compose, adaptively too, to
mu^2 = sum mu_t^2, which is also rho-zCDP with rho = mu^2 / 2.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import VantreesError

ROUNDING = 1e-9  # shares of a budget add up to it only this nearly
CANCELLATION = 1e-12  # over epsilon, bounds the error in mu where the two terms of delta cancel


def log_normal_cdf(x: float) -> float:
    """log Phi(x). Where erfc underflows, Phi(x) = phi(x) / |x| (1 - 1/x^2 + 3/x^4 - ...)."""
    if x > 0:
        return math.log1p(-math.erfc(x / math.sqrt(2)) / 2)
    if x > -37:
        return math.log(math.erfc(-x / math.sqrt(2)) / 2)
    series = 1.0
    for odd in range(15, 0, -2):
        series = 1 - series * odd / (x * x)
    return -x * x / 2 + math.log(series / -x / math.sqrt(2 * math.pi))


def crossing(is_past: Callable[[float], bool]) -> float:
    """Where a condition on a positive number starts to hold, to a few parts in 10^16."""
    low, high = 1e-70, 1e70
    for _ in range(62):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_past(middle) else (middle, high)
    return high


def delta_at(epsilon: float, mu: float) -> float:
    """Phi(-eps/mu + mu/2) - e^eps Phi(-eps/mu - mu/2), with both terms in log space."""
    first = log_normal_cdf(-epsilon / mu + mu / 2)
    second = epsilon + log_normal_cdf(-epsilon / mu - mu / 2)
    return -math.exp(first) * math.expm1(min(second - first, 0))


def checked_epsilon(epsilon: object) -> float:
    return checks.number(
        "epsilon", checks.scale("epsilon", epsilon), limits.LEAST_EPSILON, limits.EPSILON
    )


def mu_for(epsilon: float, delta: float) -> float:
    """The largest mu at which Gaussian DP is (`epsilon`, `delta`)-DP, rounded down. It solves

        delta = Phi(-epsilon/mu + mu/2) - e^epsilon Phi(-epsilon/mu - mu/2).

    R releases of sensitivity s then each need noise of standard deviation s sqrt(R) / mu.
    """
    epsilon, delta = checked_epsilon(epsilon), checks.probability("delta", delta)
    root = crossing(lambda mu: delta_at(epsilon, mu) > delta)
    return root * (1 - ROUNDING - CANCELLATION / epsilon)


class Accountant:
    """What each client has spent of its budget of mu. An infinite budget is a public client."""

    def __init__(self, budgets: ArrayLike) -> None:
        self.budgets: Array = np.asarray(budgets, dtype=float)
        self.squares = np.zeros_like(self.budgets)
        self.releases = 0

    @property
    def mu(self) -> Array:
        return np.sqrt(self.squares)

    def charge(self, mu: ArrayLike) -> None:
        squares = self.squares + np.square(mu)
        if not (squares <= self.budgets**2 * (1 + ROUNDING)).all():
            raise VantreesError(
                f"release {self.releases + 1} is over the privacy budget. "
                "The shares of a protocol's releases must add up to at most 1."
            )
        self.squares, self.releases = squares, self.releases + 1
