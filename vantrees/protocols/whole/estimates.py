"""From the last fit to estimates and standard errors, or to the word that the data are too few."""

import math
from typing import NamedTuple

from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.fitting import Fit

# The most that an honest interval allows of the bend, and of a fit's step, distance and spread.
BENT, UNSETTLED, AWAY, SPREAD = 0.8, 0.5, 1.0, 8.0
UNSURE = 0.5


class Estimates(NamedTuple):
    """Trials x targets. Where no interval would be honest, the standard error is infinite."""

    values: Batch
    errors: Batch


def of(plan: Blueprint, fit: Fit, unsure: float, weaker: Batch) -> Estimates:
    """A target's `bend` is how far one standard error moves the predictors that it rests on.

    Deblurring draws an estimate in by about half its square. A large one means that the response is
    far from linear over the interval.

    The real population informs the targets so many times `weaker` than the planned one. That
    factor is measured only to within `unsure` of the planned information, and is shrunk toward 1.
    """
    moves = fit.covariance @ plan.targets
    errors = (plan.targets * moves).sum(axis=1) ** 0.5
    second = fourth = 0
    for sender in plan.senders:
        squares = (sender.span.times(moves) / errors[:, None] / plan.unit) ** 2
        masses = sender.records * sender.weights[..., None] * squares
        second, fourth = second + masses.sum(axis=1), fourth + (masses * squares).sum(axis=1)
    bend = (fourth / second) ** 0.5
    is_sound = (
        (fit.moved < UNSETTLED)
        & (fit.away < AWAY)
        & (fit.spread[:, 0] < SPREAD)
        & (weaker * max(unsure, 0.01) < UNSURE)
    )
    is_honest = (bend < BENT) & is_sound[:, None]
    errors = errors * (1 + 1.5 * unsure * (weaker[:, None] - 1).clip(min=0)) / (1 + bend**2 / 2)
    errors = array_namespace(errors).where(is_honest, errors, math.inf)
    return Estimates(plan.theta(fit.x) @ plan.loss, errors)
