"""Each residual's closed forms, against sums and integrals of its law."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from vantrees.numerics import balls
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.study.outcomes import OUTCOMES

SIGMA, FOLLOW_UP = 1.7, 2.5
THRESHOLDS = np.array([-40, -2.3, -0.6, -0.01, 0, 0.3, 0.95, 1, 4.2])


def expected(model, eta, function, kink):
    """E function(xi)."""
    rate = math.exp(eta)
    if model == "linear-regression":
        density, kinks = stats.norm(0, 1 / SIGMA).pdf, [np.clip(kink, -7, 7)]
        return integrate.quad(lambda x: function(x) * density(x), -8, 8, points=kinks)[0]
    if model == "logistic-regression":
        mean = special.expit(eta)
        return mean * function(1 - mean) + (1 - mean) * function(-mean)
    if model == "poisson-regression":
        counts, mean = np.arange(200), rate * FOLLOW_UP
        return stats.poisson(mean).pmf(counts) @ function(counts - mean)
    events = integrate.quad(
        lambda time: function(1 - rate * time) * rate * math.exp(-rate * time),
        *(0, FOLLOW_UP),
        points=[np.clip((1 - kink) / rate, 0, FOLLOW_UP)],
    )[0]
    return events + math.exp(-rate * FOLLOW_UP) * function(-rate * FOLLOW_UP)


@pytest.mark.parametrize("model", OUTCOMES)
@pytest.mark.parametrize("eta", [-4, 0.2, 2])
def test_both_tails_in_every_arithmetic(model, eta):
    def tail(sign, power, t):
        return expected(model, eta, lambda x: np.maximum(sign * (x - t), 0) ** power, t)

    truths = [[tail(s, power, t) for t in THRESHOLDS] for s in (-1, 1) for power in (1, 2)]
    truths.append([expected(model, eta, np.square, 0)] * len(THRESHOLDS))
    assert expected(model, eta, lambda x: x, 0) == pytest.approx(0, abs=1e-9)
    ones = np.ones(len(THRESHOLDS))
    with balls.precision():
        for of in np.asarray, FloatBalls.of, ArbBalls.of:
            law = OUTCOMES[model](of(eta * ones), FOLLOW_UP * ones, SIGMA)
            below, above = law.beyond(THRESHOLDS, THRESHOLDS)
            found = [*below[1:], *above[1:], law.variance]
            ends = (
                [found]
                if of is np.asarray
                else zip(*((x.down(), x.up()) for x in found), strict=True)
            )
            for end in ends:
                assert np.array(end) == pytest.approx(np.array(truths), rel=1e-7, abs=1e-9)
