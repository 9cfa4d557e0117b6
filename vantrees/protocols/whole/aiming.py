"""Directions and clips: the floor's own equations, with the real noise in place of the least.

A site sends its score along Y, clipped so that slope^2 / variance is greatest. Y is then the
inverse of all the clipped slopes, applied to the target, so nuisance coefficients cancel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.base.checks import Array
from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.fitting import Fit
from vantrees.protocols.whole.requests import TINY, Scores
from vantrees.protocols.whole.senders import Sender
from vantrees.protocols.whole.sums import Noise

CLIPS = np.geomspace(20, 0.2, 36)  # in typical lengths of a score
LEANS = np.array([0, 0.5, 1])
HALVINGS = 8
SWEEPS, SLACK = 4, 0.002
ROOM = 2  # for the estimate's error in a pilot's clip, as a multiple of its variance
RIDGE = 1e-6


class Clip(NamedTuple):
    """The clip is `size` times the typical length of a score. The share `lean` of the clipped
    score's mean given z is added, as far as a site's records share it. The release counts with
    the `weight` slope / variance."""

    size: Batch
    lean: Batch
    weight: float = 1.0


def scores(
    plan: Blueprint, sender: Sender, fit: Fit, view: Batch, clip: Clip, order: int
) -> tuple[Scores, Batch]:
    """The request for a `view` in the blueprint's coordinates, and the factor that scales it.

    If the fit has a covariance, the clip leaves room for that error too.
    """
    x, view = fit.x, like(fit.x, view)
    theta, z, v = plan.theta(x), sender.z, sender.span.times(view)
    variances = squares = z.variances(theta, fit.spread)
    if fit.covariance is not None:
        squares = variances + ROOM * z.variances(theta) ** 2 * sender.span.forms(fit.covariance)
    typical = (norms(v, order) ** 2 * squares * sender.weights).sum(axis=-1) ** 0.5
    factor = 1 / (like(x, clip.size) * typical + TINY)
    added = 0 * theta[:, :1] * sender.onto_fixed[0]
    if clip.lean.any():
        spreads = v[..., 0] * factor[:, None] * variances**0.5
        leans = _leans(spreads, z.model.rises(z.along(theta), z.follow_up), sender.weights)
        added = like(x, clip.lean)[:, None] * leans @ sender.onto_fixed
    view = plan.basis @ view * factor[:, None, None]
    return Scores(theta, view, added[:, :-1], added[:, -1], order), factor


def _leans(spreads: Batch, rises: Batch, weights: Batch) -> Batch:
    """E[clip(s + shift) | z], where both tails of s lose alike, as in the floor's own split.

    Each row's score s is taken to have two values, with its standard deviation and chance to rise.
    """
    odds = ((1 - rises + TINY) / (rises + TINY)) ** 0.5
    high, low, shift = spreads * odds, -spreads / odds, 0 * spreads[:, :1]
    for halving in range(HALVINGS):
        means = rises * (high + shift).clip(-1, 1) + (1 - rises) * (low + shift).clip(-1, 1)
        lost = (means * weights).sum(axis=-1, keepdims=True) - shift
        shift = shift + (lost * 1e9).clip(-1, 1) / 2 ** (halving + 1)
    return means


def pilot_view(plan: Blueprint, sender: Sender) -> Array:
    """All directions that the sender's records span, with more weight on their level."""
    rows = sender.span.own @ sender.span.to_x / plan.unit
    root = np.sqrt(sender.weights)[:, None] * rows
    lengths, turns = np.linalg.svd(root, full_matrices=False)[1:]
    view = turns[lengths > RIDGE].T / np.maximum(lengths[lengths > RIDGE], 1)
    level = sender.weights @ rows @ view
    return np.asarray(view + np.outer(view @ level, level))


def best_clip(
    plan: Blueprint, sender: Sender, view: Array, noise: Noise, share: float, slack: float
) -> Clip:
    """At the assumed coefficients: the widest clip that is within `slack` of the best."""
    leans = LEANS if view.shape[1] == 1 else LEANS[:1]
    clips = Clip(np.repeat(CLIPS, len(leans)), np.tile(leans, len(CLIPS)))
    request, factor = scores(
        plan, sender, _assumed(plan, len(clips.size)), view[None], clips, noise.order
    )
    v, added, residual = request.parts(sender.z)
    _, square, slope, _ = residual.response(residual.predictors, 1.0)
    lengths = np.square(v).sum(axis=-1)
    gain = (lengths * slope) @ sender.weights / factor
    variance = (lengths * square + added**2) @ sender.weights - (added @ sender.weights) ** 2
    variance += view.shape[1] * noise.variance(share) * sender.copies / sender.records + TINY
    worth = gain**2 / variance
    best = int((worth >= (1 - slack) * worth.max()).argmax())
    weight = float(gain[best] * factor[best] / variance[best])
    return Clip(clips.size[best, None], clips.lean[best, None], weight)


class Aim(NamedTuple):
    """The direction `y`, and each sender's own view of it, in the blueprint's coordinates."""

    y: Batch
    views: Sequence[Batch]


def first_aim(plan: Blueprint, noises: Sequence[Noise], share: float) -> tuple[Aim, list[Clip]]:
    """For one trial, at the assumed coefficients."""
    fit = _assumed(plan, 1)
    aim = _aim(plan, [_information(s, s.z.variances(plan.theta(fit.x))) for s in plan.senders])
    for _ in range(SWEEPS):
        each = zip(plan.senders, aim.views, noises, strict=True)
        clips = [best_clip(plan, s, view[0], noise, share, SLACK) for s, view, noise in each]
        aim = next_aim(plan, fit, aim, clips, noises)
    return aim, clips


def next_aim(
    plan: Blueprint, fit: Fit, aim: Aim, clips: Sequence[Clip], noises: Sequence[Noise]
) -> Aim:
    slopes = []
    for sender, view, clip, noise in zip(plan.senders, aim.views, clips, noises, strict=True):
        request = scores(plan, sender, sure(fit), view, clip, noise.order)[0]
        residual = request.parts(sender.z)[2]
        slope = residual.response(residual.predictors, fit.spread)[2]
        slopes.append(_information(sender, clip.weight * slope))
    return _aim(plan, slopes)


def sure(fit: Fit) -> Fit:
    return fit._replace(covariance=None)


def _assumed(plan: Blueprint, trials: int) -> Fit:
    return Fit(np.zeros((trials, len(plan.targets))), np.ones((1, 1)), None)


def _information(sender: Sender, weights: Batch) -> Batch:
    return sender.span.information(sender.records * sender.weights * weights)


def _aim(plan: Blueprint, slopes: Sequence[Batch]) -> Aim:
    """A site that deviates by G looks along (I + G H)^-1 Y. Several targets are weighted by the
    fourth root of their variances, which makes the sum of the noise's variances least."""
    xp, varying = array_namespace(plan.targets), plan.deviations @ plan.deviations.T
    eye = like(varying, np.eye(len(varying)))
    pairs = list(zip(plan.senders, slopes, strict=True))
    turns = [xp.linalg.inv(eye + varying @ h / s.sites) if varying.any() else eye for s, h in pairs]
    total = sum(h @ turn for h, turn in zip(slopes, turns, strict=True))
    total = total + (RIDGE * xp.linalg.trace(total)[:, None, None] + TINY) / len(eye) * eye
    y = xp.linalg.inv(total) @ plan.targets
    if y.shape[-1] > 1:
        values, vectors = xp.linalg.eigh(plan.targets.T @ y)
        weights = xp.maximum(values, RIDGE**4 * values[:, -1:]) ** -0.25
        y = y @ (vectors * weights[:, None]) @ vectors.mT
    return Aim(y, [turn @ y for turn in turns])
