"""Each model's residual, cut to lie within [-down, up] with a mean that is still exactly zero.

That holds at the `predictors` of a request, given the covariates. `moments` gives the mean and the
mean square where the truth is another, and its `spread` departs from the plan's 1.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, Draws, sigmoid, special

STEP = 1e-3  # of a predictor, in its `unit`, for differences
WIDEST = 1e4  # standard deviations; a wider cut would only cost digits


class Residual(ABC):
    """Before any release, the logarithm of the spread has the standard deviation `doubt`. If it
    `has_slope`, it changes the mean's slope too. The pilots allow for predictors that are wrong by
    the first of the `reaches` that they can afford, times their `unit`."""

    doubt: ClassVar[float]
    has_slope: ClassVar[bool] = False
    reaches: ClassVar[tuple[float, ...]] = (1,)
    unit: float | Batch = 1.0

    def __init__(
        self, predictors: Batch, down: Batch, up: Batch, follow_up: Batch, sigma: Batch
    ) -> None:
        self.predictors, self.follow_up, self.sigma = predictors, follow_up, sigma
        self.xp = array_namespace(predictors)
        self._cut(down, up)

    @abstractmethod
    def _cut(self, down: Batch, up: Batch) -> None: ...

    @abstractmethod
    def of(self, outcomes: Batch) -> Batch:
        """For hazards, `follow_up` is then the time that was observed."""

    @abstractmethod
    def moments(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch]: ...

    @staticmethod
    @abstractmethod
    def variance(predictors: Batch, follow_up: Batch, sigma: Batch, spread: Batch) -> Batch:
        """Of the uncut residual."""

    @staticmethod
    @abstractmethod
    def draw(
        predictors: Batch, follow_up: Batch, sigma: Batch, random: Draws
    ) -> tuple[Batch, Batch]:
        """Outcomes, and the times for which they were observed."""

    @staticmethod
    def blurred(spread: Batch, variance: Batch) -> Batch:
        """The spread that stands in for an error of this variance in all predictors."""
        return spread

    @staticmethod
    def rises(predictors: Batch, follow_up: Batch) -> Batch:
        """About the chance that the uncut residual is positive."""
        return 0 * predictors + 0.5

    def response(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch, Batch, Batch]:
        """The `moments`, and the mean's first two derivatives in the predictor."""
        mean, square = self.moments(predictors, spread)
        step = STEP * self.unit
        low, high = (self.moments(predictors + sign * step, spread)[0] for sign in (-1, 1))
        return mean, square, (high - low) / (2 * step), (high + low - 2 * mean) / step**2


class Linear(Residual):
    """Cut alike at both ends, so any symmetric noise has mean zero. The spread is that of sigma."""

    doubt, has_slope, reaches = 0.7, True, (10, 3, 1)

    def _cut(self, down: Batch, up: Batch) -> None:
        self.unit = self.sigma
        self.end = self.xp.minimum(self.xp.minimum(down, up), WIDEST / self.sigma)

    def of(self, outcomes: Batch) -> Batch:
        residuals = (outcomes - self.predictors) / self.sigma**2
        return self.xp.minimum(self.xp.maximum(residuals, -self.end), self.end)

    def moments(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch]:
        t, m, s = self.end, (predictors - self.predictors) / self.sigma**2, spread / self.sigma
        low, high = (-t - m) / s, (m - t) / s
        below, above = special(m).ndtr(low), special(m).ndtr(high)
        left, right = (s * self.xp.exp(-x * x / 2) / math.sqrt(2 * math.pi) for x in (low, high))
        inside = 1 - below - above
        square = t * t * (below + above) + (m * m + s * s) * inside
        return t * (above - below) + m * inside + left - right, square + (m - t) * left - (
            m + t
        ) * right

    @staticmethod
    def variance(predictors: Batch, follow_up: Batch, sigma: Batch, spread: Batch) -> Batch:
        return 0 * predictors + (spread / sigma) ** 2

    @staticmethod
    def blurred(spread: Batch, variance: Batch) -> Batch:
        return (spread**2 + variance) ** 0.5

    @staticmethod
    def draw(
        predictors: Batch, follow_up: Batch, sigma: Batch, random: Draws
    ) -> tuple[Batch, Batch]:
        return predictors + sigma * random.normal(predictors.shape), follow_up


class Logistic(Residual):
    """Scaled down until both outcomes fit. The spread multiplies the variance."""

    doubt = 0.15

    def _cut(self, down: Batch, up: Batch) -> None:
        self.mean = sigmoid(self.predictors)
        self.kept = 1 / self.xp.maximum((1 - self.mean) / up, self.mean / down).clip(min=1)

    def of(self, outcomes: Batch) -> Batch:
        return self.kept * (outcomes - self.mean)

    def moments(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch]:
        return self.response(predictors, spread)[:2]

    def response(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch, Batch, Batch]:
        chance = sigmoid(predictors)
        mean, slope = self.of(chance), self.kept * chance * (1 - chance)
        return mean, mean * mean + spread * self.kept * slope, slope, slope * (1 - 2 * chance)

    @staticmethod
    def variance(predictors: Batch, follow_up: Batch, sigma: Batch, spread: Batch) -> Batch:
        return (chance := sigmoid(predictors)) * (1 - chance)

    @staticmethod
    def rises(predictors: Batch, follow_up: Batch) -> Batch:
        return sigmoid(predictors)

    @staticmethod
    def draw(
        predictors: Batch, follow_up: Batch, sigma: Batch, random: Draws
    ) -> tuple[Batch, Batch]:
        return 0 * predictors + (random.uniform(predictors.shape) < sigmoid(predictors)), follow_up


class Poisson(Residual):
    """The count is cut, centred again, and scaled to fit. The spread multiplies the variance."""

    doubt = 0.5

    def _cut(self, down: Batch, up: Batch) -> None:
        mean = self._mean(self.predictors)
        self.low = (mean - down).clip(min=0)
        self.width = mean + self.xp.minimum(up, WIDEST * (1 + mean**0.5)) - self.low
        self.centre = self._above_low(mean)[0]
        self.kept = 1 / self.xp.maximum((self.width - self.centre) / up, self.centre / down).clip(
            min=1
        )

    def of(self, outcomes: Batch) -> Batch:
        cut = self.xp.minimum((outcomes - self.low).clip(min=0), self.width)
        return self.kept * (cut - self.centre)

    def moments(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch]:
        first, second = self._above_low(self._mean(predictors))
        mean = self.kept * (first - self.centre)
        return mean, mean * mean + spread * self.kept**2 * (second - first * first)

    def _mean(self, predictors: Batch) -> Batch:
        return self.variance(predictors, self.follow_up, self.sigma, 1)

    def _above_low(self, mean: Batch) -> tuple[Batch, Batch]:
        """The two moments of the cut count less `low`."""
        (one, two), (over, twice) = (self._excess(mean, self.low + t) for t in (0, self.width))
        return one - over, two - twice - 2 * self.width * over

    def _excess(self, mean: Batch, t: Batch) -> tuple[Batch, Batch]:
        """E (y - t)_+ and E (y - t)_+^2, from p = P(y = m) and P = P(y > m) at m = floor(t)."""
        m, functions = self.xp.floor(t), special(mean)
        tail = functions.gammainc(m + 1, mean)
        edge = mean * self.xp.exp(m * self.xp.log(mean) - mean - functions.gammaln(m + 1))
        first = edge + (mean - t) * tail
        return first, mean * tail + edge * (m + 1 - t) + (mean - t) * first

    @staticmethod
    def variance(predictors: Batch, follow_up: Batch, sigma: Batch, spread: Batch) -> Batch:
        return follow_up * _rates(predictors)

    @staticmethod
    def rises(predictors: Batch, follow_up: Batch) -> Batch:
        return Hazards.rises(predictors, follow_up).clip(max=0.5)

    @staticmethod
    def draw(
        predictors: Batch, follow_up: Batch, sigma: Batch, random: Draws
    ) -> tuple[Batch, Batch]:
        return random.poisson(follow_up * _rates(predictors)), follow_up


class Hazards(Residual):
    """The event less the accumulated hazard, censored early enough to fit. As a martingale, it has
    mean zero under any independent censoring. The spread multiplies the follow-up."""

    doubt, has_slope = 0.7, True

    def _cut(self, down: Batch, up: Batch) -> None:
        self.rate, self.kept = _rates(self.predictors), up.clip(max=1)
        self.end = (down / self.kept).clip(max=WIDEST) / self.rate

    def of(self, outcomes: Batch) -> Batch:
        time = self.xp.minimum(self.follow_up.clip(min=0), self.end)
        return self.kept * (outcomes * (self.follow_up <= self.end) - self.rate * time)

    def moments(self, predictors: Batch, spread: Batch) -> tuple[Batch, Batch]:
        rate = _rates(predictors)
        hazard, ratio = rate * self.xp.minimum(self.follow_up * spread, self.end), self.rate / rate
        events = -self.xp.expm1(-hazard)
        late = events - hazard * (1 - events)
        square = events + 2 * ratio * (ratio - 1) * late
        return self.kept * events * (1 - ratio), self.kept**2 * square

    @staticmethod
    def variance(predictors: Batch, follow_up: Batch, sigma: Batch, spread: Batch) -> Batch:
        return -array_namespace(predictors).expm1(-_rates(predictors) * follow_up * spread)

    @staticmethod
    def rises(predictors: Batch, follow_up: Batch) -> Batch:
        return Hazards.variance(predictors, follow_up, 1, 1).clip(max=1 - 1 / math.e)

    @staticmethod
    def draw(
        predictors: Batch, follow_up: Batch, sigma: Batch, random: Draws
    ) -> tuple[Batch, Batch]:
        xp = array_namespace(predictors)
        times = -xp.log1p(-random.uniform(predictors.shape)) / _rates(predictors)
        return 0 * times + (times < follow_up), xp.minimum(times, follow_up)


def _rates(predictors: Batch) -> Batch:
    return array_namespace(predictors).exp(predictors.clip(-300, 300))


RESIDUALS: dict[str, type[Residual]] = {
    "linear-regression": Linear,
    "logistic-regression": Logistic,
    "poisson-regression": Poisson,
    "proportional-hazards": Hazards,
}
