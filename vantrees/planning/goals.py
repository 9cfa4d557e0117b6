"""What a plan aims at: an error, or the power of a test."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.bounds import readings
from vantrees.privacy.accountant import crossing
from vantrees.simulation.outcomes import Inference, critical
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_assumed

NORMAL = (
    "Not proved: that a standard error limits the power as it does for a normal estimate in a "
    "two-sided Wald test."
)
WITHHELD, STEEP = 0.05, 4  # the most trials without an interval, and its power of the variance


@dataclass(frozen=True)
class Goal:
    """With a `power` at the level `alpha`, `rmse` is the largest standard error that gives it."""

    rmse: float
    power: float | None
    alpha: float

    @classmethod
    def of(cls, study: Study, rmse: object, power: object, alpha: object) -> "Goal":
        if (rmse is None) == (power is None):
            raise InputError(f"give one of {spelt('rmse')} and {spelt('power')}.")
        level = checks.probability("alpha", 0.05 if alpha is None else alpha)
        if power is None:
            if alpha is not None:
                raise InputError(f"{spelt('alpha')} is a test's level. Give {spelt('power')} too.")
            return cls(checks.scale("rmse", rmse), None, level)
        if 1 < checks.number("power", power) < 100:
            raise InputError(f"{spelt('power')} is a probability. Write 80% as 0.8.")
        if (wanted := checks.probability("power", power)) <= level:
            raise InputError(
                f"{spelt('power')} must be above alpha, {level:g}, which chance gives."
            )
        if not (size := effect(study)):
            raise InputError(
                f"{spelt('power')} needs [assume], one target, and an assumed effect of it. "
                f"Give those, or ask for {spelt('rmse')}."
            )
        return cls(size / crossing(lambda ratio: power_at(ratio, level) >= wanted), wanted, level)

    def excess(self, found: Inference, trials: int, errors: float) -> float:
        """The logarithm of the variance over the one that is needed, after so many standard
        `errors` of the simulation are counted against it.

        With too few data for an interval, an estimate stays near the assumed effect. Its small
        error then shows nothing, so few trials may be like that.
        """
        if self.power is None:
            excess = math.log((found.risk + errors * found.standard_error) / self.rmse**2)
            if not found.withheld:
                return excess
            most = found.withheld + errors * math.sqrt(WITHHELD * (1 - WITHHELD) / trials)
            return max(excess, math.log(most / WITHHELD) / STEEP)
        assert found.power is not None
        needed = self.power + errors * math.sqrt(self.power * (1 - self.power) / trials)
        ratios = (
            critical(self.alpha) + NormalDist().inv_cdf(min(max(x, self.alpha), 1 - 0.5 / trials))
            for x in (needed, found.power)
        )
        excess = 2 * math.log(next(ratios) / next(ratios))
        return excess if found.power >= needed else max(excess, 1e-3)


def effect(study: Study) -> float | None:
    """The size of the one target, at assumed coefficients."""
    if not (isinstance(study, Problem) and is_assumed(study) and study._terms == 1):
        return None
    return abs(readings.reading(study, 1.0).assumed)


def power_at(ratio: float, alpha: float) -> float:
    """Phi(r - z) + Phi(-r - z), for an effect of r standard errors."""
    return sum(NormalDist().cdf(sign * ratio - critical(alpha)) for sign in (1, -1))
