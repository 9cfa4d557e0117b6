"""Quasi-likelihood: all releases at once, each by its mean and covariance under the coefficients."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.responses import Seen, response

LONGEST = 1.0  # step in x
UNSETTLED = 0.002
SETTLED = 0.05  # standard errors
RIDGE = 1e-9
NUDGE = 0.05


class Heard(NamedTuple):
    """A release of scores, asked for at `x`: its `sums` less the mean of what was added, the
    `square` E|psi|^2 that it shows, and the variances of their noise. `mismatch` is the relative
    error of the slopes that the server takes for it."""

    seen: Seen
    x: Batch
    sums: Batch
    square: Batch
    noise: float
    square_noise: float
    mismatch: float


class Fit(NamedTuple):
    """`misfit` is the sum of the squared standardised residuals and of the prior's, which have so
    many `degrees` of freedom. `moved` is the last step, in standard errors."""

    x: Batch
    spread: Batch
    covariance: Batch
    misfit: Batch = 0.0
    degrees: int = 0
    moved: Batch = 0.0


def fitted(
    plan: Blueprint,
    heard: Mapping[int, Sequence[Heard]],
    weights: Sequence[Batch],
    prior: Batch,
    start: Fit,
    steps: int,
    unbiased: bool = False,
) -> Fit:
    """Gauss-Newton steps from the `start`, with the precision `prior` around x = 0.

    If `unbiased`, the mean is deblurred by the estimate's own covariance. That removes the
    second-order bias, as Firth's correction does, and keeps a rare event's logarithm finite.
    """
    fit, xp = start, array_namespace(start.x)
    blur = varying = plan.deviations @ plan.deviations.T
    metric = _metric(plan, fit)
    inverse = xp.linalg.inv(metric)
    for turn in range(steps):
        fit = fit._replace(spread=_spread(plan, heard, weights, fit))
        information, pull, degrees = 0 * fit.covariance, -(fit.x @ prior), 0
        misfit, unsure = -(pull * fit.x).sum(axis=-1), (metric * fit.covariance).sum(axis=(1, 2))
        for at, own in heard.items():
            sender, seen = plan.senders[at], [one.seen for one in own]
            mean, slope, covariance = response(
                plan, sender, seen, weights[at], plan.theta(fit.x), fit.spread, blur
            )
            end, errors = 0, slope @ inverse @ slope.mT * (plan.records / sender.records)
            covariance = covariance * (1 + RIDGE * (eye := like(mean, np.eye(mean.shape[-1]))))
            for one in own:
                block, far = slice(end, end := end + one.sums.shape[-1]), fit.x - one.x
                reach = unsure + ((metric @ far[..., None])[..., 0] * far).sum(axis=-1)
                doubt = one.mismatch**2 * reach[:, None, None] * errors[:, block, block]
                covariance[:, block, block] += doubt + (one.noise + RIDGE) * eye[block, block]
            residual = xp.concat([one.sums for one in own], axis=-1) - mean
            both = xp.concat([slope, residual[..., None]], axis=-1)
            products = both.mT @ xp.linalg.solve(covariance, both)
            information, pull = information + products[:, :-1, :-1], pull + products[:, :-1, -1]
            misfit, degrees = misfit + products[:, -1, -1], degrees + end
        covariance = xp.linalg.inv(information + prior)
        step = (covariance @ pull[..., None])[..., 0]
        moved = (step * pull).sum(axis=-1).clip(min=0) ** 0.5
        if unbiased:
            moves = covariance @ plan.targets
            sampling = moves @ xp.linalg.pinv(plan.targets.T @ moves) @ moves.mT
            blur = varying - sampling
            step = step / (1 + xp.linalg.trace(sampling)[:, None] / 2)
        step = step / (norms(step, 2)[:, None] / LONGEST).clip(min=1)
        fit = Fit(fit.x + step, fit.spread, covariance, misfit - moved**2, degrees, moved)
        if turn and float((moved > SETTLED).sum()) <= UNSETTLED * len(moved):
            break
    return fit


def _metric(plan: Blueprint, fit: Fit) -> Batch:
    """One record's information."""
    theta = plan.theta(fit.x)
    each = ((s, s.records / plan.records * s.weights * s.z.variances(theta)) for s in plan.senders)
    metric = sum(s.span.information(masses) for s, masses in each)
    return metric + 1e-12 * like(metric, np.eye(metric.shape[-1]))


def _spread(
    plan: Blueprint, heard: Mapping[int, Sequence[Heard]], weights: Sequence[Batch], fit: Fit
) -> Batch:
    """A step of Gauss-Newton on its logarithm, toward the released squares."""
    xp = array_namespace(fit.x)
    information = plan.model.doubt**-2
    pull = -information * xp.log(fit.spread[:, 0])
    for at, own in heard.items():
        sender = plan.senders[at]
        predictors = sender.z.along(plan.theta(fit.x))
        for one in own:
            low, high = (
                one.seen.square(weights[at], predictors, fit.spread * x) for x in (1, 1 + NUDGE)
            )
            slope = (high - low) / np.log1p(NUDGE)
            variance = (
                one.square_noise
                + low * (1 - low).clip(min=0) / sender.records
                + (one.mismatch * low) ** 2 * plan.records / sender.records
                + RIDGE**2
            )
            information, pull = (
                information + slope**2 / variance,
                pull + slope * (one.square - low) / variance,
            )
    return fit.spread * xp.exp((pull / information).clip(-1, 1))[:, None]
