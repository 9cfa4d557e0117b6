"""The rounds, their shares of the budget, and each sender's noise, by a rough model of the error.

In units where one open record has information 1, a site of n records that sends d numbers under
noise of variance s^2 is worth n / (1 + CLIP d s^2 / n) of them.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from vantrees.privacy import ApproxDP, Kappa
from vantrees.protocols.levels import levels
from vantrees.protocols.whole.blueprint import Blueprint, Sender
from vantrees.protocols.whole.sums import Noise

CLIP = 1.7  # the mean square of a good clip, in that of what it clips
PRIOR, LEVEL = 0.5, 1.0  # how far each direction may move the predictors, and how far all together
MISMATCH = 0.1  # of each entry of the planned information, relative to its diagonal
BEND = 0.05  # a like error, where the population is known but the model is not linear
PILOTS = (1, 2, 3)
PILOT_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.27, 0.35, 0.5)
SLOPE_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.15)
WORTHWHILE = 1.04  # the factor that another round must gain


class Shares(NamedTuple):
    """Of each budget: for each of the `pilots`, for the `slopes`, and for the `main` scores.

    `mismatch` is the error that is left in the slopes, once they are released.
    """

    pilots: Sequence[float]
    slopes: float
    main: float
    mismatch: float
    noises: Sequence[Noise]


def shares(plan: Blueprint) -> Shares:
    found = list(_candidates(plan))
    return min(found, key=lambda pair: pair[0] * WORTHWHILE ** len(pair[1].pilots))[1]


def mismatch(plan: Blueprint) -> float:
    """Of the planned slopes. In a known population, only the model's spread is in doubt."""
    return MISMATCH * (plan.model.doubt if plan.is_known else 1)


def noises(sender: Sender) -> list[Noise]:
    """Those that meet its guarantee."""
    guarantee, (level, is_pure, epsilon) = sender.guarantee, levels(sender.guarantee)
    steps = 2 if guarantee.adjacency == "replace" or isinstance(guarantee, Kappa) else 1
    laplace = [Noise("laplace", epsilon, steps)] * (is_pure or isinstance(guarantee, ApproxDP))
    return laplace + [Noise("gaussian", level, steps)] * (not is_pure)


def _candidates(plan: Blueprint) -> Iterator[tuple[float, Shares]]:
    rank, terms = plan.targets.shape
    width = np.mean([sender.span.width for sender in plan.senders])
    theta = plan.assumed[None]
    each = [s.records * s.z.variances(theta)[0] @ s.weights for s in plan.senders]
    information = sum(each) * plan.unit**2 / plan.records
    options = list(map(noises, plan.senders))
    for choice, count, pilot, slopes in product(
        {tuple(own[place] for own in options) for place in (0, -1)},
        PILOTS,
        PILOT_SHARES,
        [0.0] if plan.is_known else SLOPE_SHARES,
    ):
        main = 1 - pilot - slopes

        def worth(share: float, entries: float, choice: Sequence[Noise] = choice) -> float:
            # The norm of order 1 is longer, by about the root of 2 d / pi.
            lengths = {2: entries, 1: entries * (1 + (entries - 1) * 2 / math.pi)}
            return sum(
                s.records / (1 + CLIP * lengths[x.order] * x.variance(share) * s.copies / s.records)
                for s, x in zip(plan.senders, choice, strict=True)
            )

        first = mismatch(plan)
        left = (first**-2 + (slopes and worth(slopes, width if terms == 1 else terms) / 2)) ** -0.5
        error = information * (LEVEL**2 + (rank - 1) * PRIOR**2) / rank
        for _ in range(count):
            error = 1 / (
                1 / error + 1 / (1 / worth(pilot / count, width) + first**2 * rank * error)
            )
        error *= rank
        risk = 1 / worth(main, terms) + error * (left**2 + BEND * error / information)
        risk *= 1 + (0 if plan.is_known else 2 * left**2)
        yield risk, Shares([pilot / count] * count, slopes, main, left, choice)
