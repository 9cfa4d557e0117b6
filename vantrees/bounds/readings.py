"""A floor at assumed coefficients, in the units that a study's report uses."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.rounding import root_down
from vantrees.numerics.matrices import Diagonal
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.tables.layout import INTERCEPT

QUANTILE = 1.959963  # the normal law's at 97.5%, rounded down


@dataclass(frozen=True)
class Reading:
    """No unbiased estimate of `name` has a standard error below `standard_error`.

    At that floor a 95% Wald interval has the `width`, and around the `assumed` value it is
    `interval`. Where exp(coefficient) is a ratio, `scale` names it, such as "odds ratio", and
    `ratio` and `ratio_interval` are on that scale. Otherwise the three are None.
    """

    name: str
    assumed: float
    standard_error: float
    width: float
    interval: tuple[float, float]
    scale: str | None
    ratio: float | None
    ratio_interval: tuple[float, float] | None

    @property
    def _subject(self) -> str:
        return f"the log {self.scale} for {self.name}" if self.scale else self.name


def assumed(problem: Problem) -> Array:
    return checks.per_parameter("assumed", problem.prior.centre, problem.parameters, absent=0.0)


def is_intercept(name: str) -> bool:
    return name.partition("[")[0] == INTERCEPT


def reading(problem: Problem, variance: float) -> Reading:
    """For a loss of one term, and a floor on it."""
    weights = losses.columns(problem.loss_weights, problem.dim)[:, 0]
    name = "the contrast"
    if np.count_nonzero(weights) == weights.max() == 1:
        name = problem.parameters[int(weights.argmax())]
    value, error = float(weights @ assumed(problem)), root_down(variance)
    ends = value - QUANTILE * error, value + QUANTILE * error
    scale = problem._populations[0].outcome.ratio
    if not scale or any(map(is_intercept, compress(problem.parameters, weights))):
        return Reading(name, value, error, 2 * QUANTILE * error, ends, None, None, None)
    ratios = exp(value), (exp(ends[0]), exp(ends[1]))
    return Reading(name, value, error, 2 * QUANTILE * error, ends, scale, *ratios)


def targets(problem: Problem) -> list[str]:
    """The coefficients whose errors the loss sums, if they are few enough to solve for."""
    weights = problem.loss_weights
    used = weights.diagonal(problem.dim) if isinstance(weights, Diagonal) else ()
    names = [name for name in compress(problem.parameters, used) if name not in problem._exposed]
    return names if len(names) <= limits.ASSUMED_COLUMNS else []


def exp(x: float) -> float:
    return math.exp(x) if x < 700 else math.inf
