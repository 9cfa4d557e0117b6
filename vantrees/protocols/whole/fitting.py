"""Quasi-likelihood: all releases at once, each by its mean and covariance at the coefficients."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.responses import Seen, response

SETTLED, STRAGGLERS = 0.05, 0.002  # a step in standard errors, and the share of trials beyond it
NEAR, NUDGE = 1.0, 0.05
APART = 0.004  # of a release's sampling variance, which no other release is trusted to explain
CHANCE = 4  # standard deviations of a chi-square, beyond which the releases disagree
WIDEST = 0.3  # of a mismatch that they show; more would only widen the interval
TINY = 1e-12


class Heard(NamedTuple):
    """A release of scores that were asked for in this `turn`, at `x`.

    It has its `sums`, less the mean of what was added, and the mean `square` |psi|^2, with the
    variances of their noise. `mismatch` is the relative error of the slopes that it is given.
    """

    turn: int
    seen: Seen
    x: Batch
    sums: Batch
    square: Batch
    noise: float
    square_noise: float
    mismatch: Batch


class Fit(NamedTuple):
    """`moved` is the last step, in standard errors. `away` is the distance from where the last
    release was asked for, in a residual's standard deviations. `wobble` is the variance of the
    spread's logarithm. `misfit` is the chi-square of what the fit leaves unexplained."""

    x: Batch
    spread: Batch
    covariance: Batch
    moved: Batch = math.inf
    away: Batch = math.inf
    wobble: Batch = 0.0
    misfit: Batch = 0.0


@dataclass(frozen=True)
class Evidence:
    """What was `heard` from each sender.

    Each round has its own spread, which also takes up what the predictors were then wrong by. All
    `spreads` but the last are settled, and that one is the guess for the last round.
    """

    plan: Blueprint
    heard: Mapping[int, Sequence[Heard]]
    spreads: Sequence[Batch]

    def final(self, prior: Batch, fit: Fit, steps: int) -> Fit:
        """The unbiased fit. Rounds that disagree beyond chance show that the slopes are more wrong
        than was allowed for: by the root of the misfit over its degrees of freedom. All releases
        are then fitted again with that error."""
        fit, xp = self.fitted(prior, fit, steps, 1, unbiased=True), array_namespace(fit.x)
        releases = [one for own in self.heard.values() for one in own]
        freedom = max(sum(one.sums.shape[-1] for one in releases) - fit.x.shape[-1], 1)
        if not (is_off := fit.misfit > freedom + CHANCE * math.sqrt(2 * freedom)).any():
            return fit
        wider = is_off * (releases[0].mismatch * abs(fit.misfit / freedom) ** 0.5).clip(max=WIDEST)
        heard = {
            at: [one._replace(mismatch=xp.maximum(wider, one.mismatch)) for one in own]
            for at, own in self.heard.items()
        }
        return replace(self, heard=heard).fitted(prior, fit, steps, 1, unbiased=True)

    def fitted(
        self, prior: Batch, fit: Fit, steps: int, reach: float, unbiased: bool = False
    ) -> Fit:
        """Gauss-Newton steps from a `fit`, with the precision `prior` around x = 0.

        If `unbiased`, the mean is deblurred by the targets' own covariance. That removes their
        second-order bias, as Firth's correction does, and keeps a rare event's logarithm finite.
        """
        plan, xp = self.plan, array_namespace(fit.x)
        blur = varying = plan.deviations @ plan.deviations.T
        metric, pace, last = plan.information(plan.theta(fit.x)), 1 + 0 * fit.spread, 0 * fit.x
        for turn in range(steps):
            products = self._products(fit, blur, metric)
            pull = products[:, :-1, -1] - fit.x @ prior
            covariance = xp.linalg.inv(products[:, :-1, :-1] + prior)
            step = (covariance @ pull[..., None])[..., 0]
            gain = (step * pull).sum(axis=-1).clip(min=0)
            if unbiased:
                moves = covariance @ plan.targets
                own = moves @ xp.linalg.pinv(plan.targets.T @ moves) @ moves.mT
                blur = varying - own
            # A clipped response is flat far out, where full steps would swing to and fro.
            swings = (last * pull).sum(axis=-1, keepdims=True) < -gain[:, None] / 2
            pace = xp.where(swings, pace / 2, (1.2 * pace).clip(max=1))
            last = pace * step / (norms(step, 2)[:, None] / reach).clip(min=1)
            fit = fit._replace(x=fit.x + last, covariance=covariance, moved=gain**0.5)
            # Far from the fit, a wide spread would explain the squares as well.
            is_near = (last[:, None] @ metric @ last[..., None])[:, 0] < NEAR**2
            change, wobble = self._respread(fit)
            fit = fit._replace(spread=fit.spread * xp.exp(is_near * pace * change), wobble=wobble)
            is_moving = (fit.moved > SETTLED) | (abs(pace * change)[:, 0] > SETTLED / 2)
            if turn and float(is_moving.sum()) <= STRAGGLERS * len(last):
                break
        far = fit.x - max((own[-1] for own in self.heard.values()), key=lambda one: one.turn).x
        distance = (far[:, None] @ metric @ far[..., None])[:, 0, 0] ** 0.5
        return fit._replace(away=distance, misfit=products[:, -1, -1] - gain)

    def _products(self, fit: Fit, blur: Batch, metric: Batch) -> Batch:
        """[J r]' V^-1 [J r], for the slopes J, residuals r and covariance V.

        V allows for wrong slopes, times the distance from where each release was asked for. Such
        errors may be alike at all senders, so they are not let average out.
        """
        plan, xp = self.plan, array_namespace(fit.x)
        theta, inverse, products = plan.theta(fit.x), xp.linalg.inv(metric), 0
        for at, own in self.heard.items():
            sender, seen, end = plan.senders[at], [one.seen for one in own], 0
            spreads = [[*self.spreads[:-1], fit.spread][one.turn] for one in own]
            found = response(plan, sender, seen, theta, spreads, blur)
            eye = like(theta, np.eye(found.mean.shape[-1]))
            covariance = found.covariance * (1 + APART * eye)
            for one in own:
                block, far = slice(end, end := end + one.sums.shape[-1]), fit.x - one.x
                slope, apart = found.slope[:, block], fit.covariance + far[..., None] * far[:, None]
                apart = apart * (plan.records / sender.records)
                doubt = (one.mismatch**2 * (metric * apart).sum(axis=(1, 2)))[
                    :, None, None
                ] * inverse
                if plan.model.has_slope:
                    doubt = doubt + fit.wobble * apart
                noise = (one.noise + TINY) * eye[block, block]
                covariance[:, block, block] += slope @ doubt @ slope.mT + noise
            residuals = xp.concat([one.sums for one in own], axis=-1) - found.mean
            covariance = covariance * (1 + TINY**0.75 * eye)
            both = xp.concat([found.slope, residuals[..., None]], axis=-1)
            products = products + both.mT @ xp.linalg.solve(covariance, both)
        return products

    def _respread(self, fit: Fit) -> tuple[Batch, Batch]:
        """A Gauss-Newton step on the spread's logarithm, toward the last round's squares, and the
        variance that is left."""
        plan, xp = self.plan, array_namespace(fit.x)
        information = 0 * fit.moved + plan.model.doubt**-2
        pull = information * xp.log(self.spreads[-1] / fit.spread)[:, 0]
        for at, (*_, one) in self.heard.items():
            if one.turn == len(self.spreads) - 1:
                sender, weights = plan.senders[at], plan.senders[at].weights
                predictors = sender.z.along(plan.theta(fit.x))
                square = one.seen.square(weights, predictors, fit.spread)
                slope = one.seen.square(weights, predictors, fit.spread * math.exp(NUDGE)) - square
                doubt = plan.records * (one.mismatch * xp.minimum(square, 1 - square)) ** 2
                sampling = (square * (1 - square).clip(min=0) + doubt) / sender.records
                weight = slope / NUDGE / (one.square_noise + sampling + TINY**2)
                information = information + weight * slope / NUDGE
                pull = pull + weight * (one.square - square)
        return (pull / information).clip(-1, 1)[:, None], 1 / information[:, None, None]
