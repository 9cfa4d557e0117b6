"""The law of a record's residual xi, given its covariates z. Its score is z xi.

Each law is written once, for floats and for balls, with an entry for each linear predictor.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, NamedTuple

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics.special import Numbers, around, erfc, exactly, exp, near, poisson, smaller


class Excess(NamedTuple, Generic[Numbers]):
    """Over a threshold t: P(xi > t) in floats, E (xi - t)_+ and E (xi - t)_+^2."""

    chance: Array
    mean: Numbers
    square: Numbers


class Outcome(ABC, Generic[Numbers]):
    """`mean` is that of the response, or the chance of an event. `variance` is E xi^2.

    `ratio` is what exp(coefficient) is called, and `is_timed` whether follow-up counts.
    """

    ratio: ClassVar[str | None] = None
    is_timed: ClassVar[bool] = False
    mean: Numbers
    variance: Numbers

    @abstractmethod
    def __init__(self, predictors: Numbers, follow_up: Array, sigma: float) -> None: ...

    @abstractmethod
    def above(self, t: Array) -> Excess[Numbers]: ...

    def beyond(self, low: Array, high: Array) -> tuple[Excess[Numbers], Excess[Numbers]]:
        """The excess of -xi over -low, and of xi over high. As E xi = 0, the first follows from
        (t - xi)_+ = (xi - t)_+ + t - xi."""
        chance, mean, square = self.above(np.stack([low, high]))
        squares = (self.variance * 0 + low) * low + self.variance
        return (
            Excess(1 - chance[0], mean[0] + low, squares - square[0]),
            Excess(chance[1], mean[1], square[1]),
        )


class Gaussian(Outcome[Numbers]):
    """xi = (y - mean) / sigma^2."""

    def __init__(self, predictors: Numbers, follow_up: Array, sigma: float) -> None:
        self.mean, self.sigma = predictors, sigma
        self.variance = exactly(lambda s: s**-2, sigma, predictors) + np.zeros(predictors.shape)

    def above(self, t: Array) -> Excess[Numbers]:
        x: Numbers = exactly(lambda s: s / arb(2).sqrt(), self.sigma, self.mean) * t
        height: Numbers = exactly(lambda s: 1 / s / (2 * arb.pi()).sqrt(), self.sigma, self.mean)
        chance = erfc(x) * 0.5
        mean = exp(-x * x) * height - chance * t
        return Excess(near(chance), mean, chance * self.variance - mean * t)


class Bernoulli(Outcome[Numbers]):
    """xi = y - mean, where the mean has the odds exp(predictor)."""

    ratio = "odds ratio"

    def __init__(self, predictors: Numbers, follow_up: Array, sigma: float) -> None:
        odds = exp(predictors)
        self.mean = odds / (odds + 1)
        self.spared: Numbers = self.mean / odds
        self.variance = self.mean * self.spared

    def above(self, t: Array) -> Excess[Numbers]:
        one, zero = (self.spared - t).clip(0), (-self.mean - t).clip(0)
        p, q = near(self.mean), near(self.spared)
        chance = p * (q > t) + q * (-t > p)
        ones, zeros = one * self.mean, zero * self.spared
        return Excess(chance, ones + zeros, ones * one + zeros * zero)


class Poisson(Outcome[Numbers]):
    """xi = y - mean, where the mean is follow_up exp(predictor).

    With p = P(y = m) and P = P(y > m), the outcomes above m have E xi = mean p and
    E xi^2 = mean (P + p (m + 1 - mean)).
    """

    ratio, is_timed = "rate ratio", True

    def __init__(self, predictors: Numbers, follow_up: Array, sigma: float) -> None:
        self.logs: Numbers = predictors + exactly(arb.log, follow_up, predictors)
        self.mean = self.variance = exp(self.logs)

    def above(self, t: Array) -> Excess[Numbers]:
        edge = self.mean + t
        counts = np.maximum(np.floor(np.nan_to_num(near(edge))), -1)
        mass, chance = poisson(np.maximum(counts, 0), self.logs, self.mean)
        chance = chance * (counts >= 0) + (counts < 0)
        first = mass * (counts >= 0) * self.mean
        mean = first - chance * t
        square = chance * self.mean + first * (-edge + counts + 1) - mean * t
        # Rounding may put the edge on the wrong side of a count, by this much at most.
        doubt = (-edge + counts).clip(0) * (counts >= 0) + (edge - counts - 1).clip(0)
        return Excess(near(chance), mean + around(doubt), square + around(doubt * doubt))


class CensoredExponential(Outcome[Numbers]):
    """xi = event - accumulated hazard, which is at most h = follow_up exp(predictor).

    So xi = 1 - u for a standard exponential u below h, and otherwise xi = -h. With c = 1 - t and
    q = min(c_+, h), the events above t are those with u < q.
    """

    ratio, is_timed = "hazard ratio", True

    def __init__(self, predictors: Numbers, follow_up: Array, sigma: float) -> None:
        self.hazard: Numbers = exp(predictors) * follow_up
        self.spared: Numbers = exp(-self.hazard)
        self.mean = self.variance = -self.spared + 1

    def above(self, t: Array) -> Excess[Numbers]:
        c = self.hazard * 0 + 1 - t
        q, censored = smaller(c.clip(0), self.hazard), (-self.hazard - t).clip(0)
        late = exp(-q)
        early, weighted = -late + 1, late * q
        return Excess(
            near(early) + near(self.spared) * (-t > near(self.hazard)),
            weighted - early * t + self.spared * censored,
            early + early * t * t - weighted * (q + 2 * t) + self.spared * censored * censored,
        )


OUTCOMES: dict[str, type[Outcome]] = {  # type: ignore[type-arg]
    "linear-regression": Gaussian,
    "logistic-regression": Bernoulli,
    "poisson-regression": Poisson,
    "proportional-hazards": CensoredExponential,
}
