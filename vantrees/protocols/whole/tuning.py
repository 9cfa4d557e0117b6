"""The rounds, their shares of the budget, and each sender's noise, by a rough model of the error.

In units where one open record has information 1, a site of n records that sends d numbers under
noise of variance s^2 is worth n / (1 + CLIP d s^2 / n) of them.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.privacy import ApproxDP, Kappa
from vantrees.protocols.levels import levels
from vantrees.protocols.outline import LEAST_LEVEL
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.senders import Sender
from vantrees.protocols.whole.sums import Noise

CLIP = 1.7  # the mean square of a good clip, in that of what it clips
PRIOR, LEVEL = 0.5, 1.0  # how far each direction may move the predictors, and how far all together
FLAT = 1e-8  # the precision that stands for no prior
MISMATCH, LEAST = 0.08, 0.03  # of each entry of the planned slopes, and at least of measured ones
BEND, ASTRAY = 0.01, 3  # the prices of the pilots' error: by the model's curvature, and by poor aim
PILOTS = (1, 2, 3)
PILOT_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.27, 0.35, 0.5)
SLOPE_SHARES = (0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25)
SLOPE, HONESTY = 0.6, 4  # the relative error of the target's planned slope, and its price
BLUNT, DESIGNED = 3, 0.5  # the variance of a record's slope: in general, and with two arms alone
COUNT_SHARES, COUNTED = (0.005, 0.01, 0.02, 0.03, 0.04), 0.03  # and the count's relative error
AFFORDABLE = 1.1  # the factor that a wider reach may cost
WORTHWHILE = 1.04  # the factor that another round must gain


class Shares(NamedTuple):
    """Of each budget: for each of the `pilots`, the `slopes`, `counting` and the `main` scores.

    `mismatch` is the error that is left in the slopes once they are released, and `unsure` that in
    the target's own. `reach` scales the prior.
    """

    pilots: Sequence[float]
    slopes: float
    main: float
    mismatch: float
    unsure: float
    noises: Sequence[Noise]
    reach: float
    counting: float = 0.0


def shares(plan: Blueprint) -> Shares:
    found = [min(_candidates(plan, reach), key=itemgetter(0)) for reach in plan.model.reaches]
    best = next(shares for risk, shares in found if risk <= AFFORDABLE * found[-1][0])
    pairs = list(zip(plan.senders, best.noises, strict=True))
    needed = (
        share
        for share in COUNT_SHARES
        if sum(s.copies * x.variance(share) for s, x in pairs) <= (2 * COUNTED * plan.records) ** 2
    )
    counting = next(needed, COUNT_SHARES[-1])
    return best._replace(main=best.main - counting, counting=counting)


def mismatch(plan: Blueprint) -> float:
    """Of the slopes. Only the model's spread is in doubt, if one row of them tells the rest."""
    return MISMATCH * (plan.model.doubt if plan.is_known or plan.has_two_arms else 1)


def noises(sender: Sender) -> list[Noise]:
    """Those that meet its guarantee."""
    guarantee, (level, is_pure, epsilon) = sender.guarantee, levels(sender.guarantee)
    steps = 2 if guarantee.adjacency == "replace" or isinstance(guarantee, Kappa) else 1
    has_pure = is_pure or (isinstance(guarantee, ApproxDP) and epsilon >= LEAST_LEVEL)
    laplace = [Noise("laplace", epsilon, steps)] * has_pure
    return laplace + [Noise("gaussian", level, steps)] * (not is_pure)


def priors(plan: Blueprint, reach: float) -> tuple[Array, Array, Array]:
    """A weak prior on x: its covariance, its precision, and that with the targets set free."""
    eye, level = np.eye(len(plan.level)), np.outer(plan.level, plan.level)
    covariance = reach**2 * (PRIOR**2 * eye + (LEVEL**2 - PRIOR**2) * level)
    held, targets = np.linalg.inv(covariance), plan.targets / np.linalg.norm(plan.targets, axis=0)
    freed = targets @ np.linalg.pinv(targets.T @ covariance @ targets, hermitian=True) @ targets.T
    return covariance, held, held - freed + FLAT * eye


def worth(sender: Sender, noise: Noise, share: float, entries: float = 1) -> float:
    """In open records."""
    variance = CLIP * entries * noise.stretch(entries) * noise.variance(share)
    return sender.records / (1 + variance * sender.copies / sender.records)


def _candidates(plan: Blueprint, reach: float) -> Iterator[tuple[float, Shares]]:
    """Each with its risk. `error` is the variance that the pilots leave in each direction."""
    (rank, terms), senders, first = plan.targets.shape, plan.senders, mismatch(plan)
    width = float(np.mean([sender.span.width for sender in senders]))
    each = [s.records * s.z.variances(plan.assumed[None])[0] @ s.weights for s in senders]
    information = sum(each) * plan.unit**2 / plan.records
    start = information * np.trace(priors(plan, reach)[0]) / rank
    options, blunt = list(map(noises, senders)), DESIGNED if plan.has_two_arms else BLUNT
    for choice in dict.fromkeys(tuple(own[place] for own in options) for place in (0, -1)):

        def total(share: float, entries: float, choice: Sequence[Noise] = choice) -> float:
            return sum(worth(*pair, share, entries) for pair in zip(senders, choice, strict=True))

        for count, pilot in product(PILOTS, PILOT_SHARES):
            error = start
            for _ in range(count):
                learnt = total(pilot / count / (1 + rank * error) ** (choice[0].order / 2), width)
                error = 1 / (1 / error + 1 / (1 / learnt + first**2 * rank * error))
            for slopes in [0.0] if plan.is_known else SLOPE_SHARES:
                told = slopes and total(slopes, 1 + width / 8 if terms == 1 else terms) / blunt
                unsure = 0 if plan.is_known else (SLOPE**-2 + told) ** -0.5
                left, main = (
                    max((first**-2 + told / 4) ** -0.5, min(first, LEAST)),
                    1 - pilot - slopes,
                )
                risk = 1 / total(main, terms) + rank * error * left**2
                risk += BEND * (rank * error) ** 2 / information
                risk *= 1 + HONESTY * unsure**2 + ASTRAY * error / min(information, 1)
                found = Shares([pilot / count] * count, slopes, main, left, unsure, choice, reach)
                yield risk * WORTHWHILE**count, found
