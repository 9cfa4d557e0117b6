"""From the last fit to estimates and standard errors, or to the word that the data are too few."""

import math
from typing import NamedTuple

from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.fitting import Fit

BENT, UNSETTLED, AWAY = 0.8, 0.5, 1.0


class Estimates(NamedTuple):
    """Trials x targets. Where no interval would be honest, the standard error is infinite."""

    values: Batch
    errors: Batch
    fit: Fit
    bend: Batch


def of(plan: Blueprint, fit: Fit) -> Estimates:
    """A target's `bend` is how far one standard error moves the predictors that it rests on.

    Deblurring draws an estimate in by about half its square. A large one means that the response is
    far from linear over the interval.
    """
    moves = fit.covariance @ plan.targets
    errors = (plan.targets * moves).sum(axis=1) ** 0.5
    squares = [(s.span.times(moves) / errors[:, None] / plan.unit) ** 2 for s in plan.senders]
    second, fourth = (
        sum(
            s.records * s.weights @ own**power for s, own in zip(plan.senders, squares, strict=True)
        )
        for power in (1, 2)
    )
    bend = (fourth / second) ** 0.5
    is_sound = (fit.moved < UNSETTLED) & (fit.away < AWAY)
    is_honest = (bend < BENT) & is_sound[:, None]
    errors = array_namespace(errors).where(is_honest, errors / (1 + bend**2 / 2), math.inf)
    return Estimates(plan.theta(fit.x) @ plan.loss, errors, fit, bend)
