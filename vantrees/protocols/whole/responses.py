"""What the server expects of a sender's releases, as a function of the coefficients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.requests import TINY, Scores
from vantrees.protocols.whole.residuals import Residual
from vantrees.protocols.whole.senders import Sender


class Seen(NamedTuple):
    """A request on the planned rows: psi = u'`view` (`scale` residual + `added`), for the sender's
    own coordinates u. The first factor has the `length`."""

    view: Batch
    scale: Batch
    added: Batch
    residual: Residual
    length: Batch

    @classmethod
    def of(cls, request: Scores, sender: Sender) -> "Seen":
        v, added, residual = request.parts(sender.z)
        if v.shape[-1] > 1:
            return cls(sender.span.raw @ request.view, 1, 0, residual, norms(v, request.order))
        constant = like(v, np.eye(sender.span.own.shape[1])[:, -1:])
        return cls(constant, v[..., 0], added, residual, 1)

    def square(self, weights: Batch, predictors: Batch, spread: Batch) -> Batch:
        """E |psi|^2."""
        mean, square = self.residual.moments(predictors, spread)
        square = self.added * (self.added + 2 * self.scale * mean) + self.scale**2 * square
        return (weights * self.length**2 * square).sum(axis=-1)


class Response(NamedTuple):
    """Of the stacked sums, without their noise or the mean of what was added: the `mean`, its
    `slope` in x, and the `covariance`."""

    mean: Batch
    slope: Batch
    covariance: Batch


def response(
    plan: Blueprint,
    sender: Sender,
    seen: Sequence[Seen],
    theta: Batch,
    spreads: Sequence[Batch],
    blur: Batch,
) -> Response:
    """The mean is averaged, to second order, over an x with the covariance `blur`.

    All rounds meet the same records. Each residual is a multiple of the uncut one, plus a rest
    that is taken to be the same in all rounds.
    """
    xp, span, masses = array_namespace(theta), sender.span, sender.records * sender.weights
    predictors, uncut = sender.z.along(theta), sender.z.variances(theta, spreads[-1]) ** 0.5 + TINY
    halves = span.forms(blur / 2)
    means, slopes, centres, parts = [], [], [], []
    for (view, scale, added, residual, _), spread in zip(seen, spreads, strict=True):
        mean, square, slope, bend = residual.response(predictors, spread)
        variance = (square - mean * mean).clip(min=0)
        shared = xp.minimum(slope / uncut, variance**0.5)
        rest = (variance - shared * shared).clip(min=0) ** 0.5
        parts.append((given := scale * mean + added, scale * shared, scale * rest))
        centres.append(view.mT @ (masses * given @ span.own)[..., None])
        means.append(view.mT @ (masses * scale * (mean + bend * halves) @ span.own)[..., None])
        slopes.append(masses * scale * slope)
    blocks: dict[tuple[int, int], Batch] = {}
    for r, ours in enumerate(parts):
        for s, theirs in enumerate(parts[: r + 1]):
            products = masses * sum(a * b for a, b in zip(ours, theirs, strict=True))
            blocks[r, s] = seen[r].view.mT @ span.moments(products) @ seen[s].view
            blocks[s, r] = blocks[r, s].mT
    rounds, centre = range(len(seen)), xp.concat(centres, axis=1)
    covariance = xp.concat(
        [xp.concat([blocks[r, s] for s in rounds], axis=2) for r in rounds], axis=1
    )
    covariance = covariance - centre @ centre.mT / sender.records

    def in_x(rows: slice) -> Batch:
        each = (one.view.mT @ span.moments(x, rows) for one, x in zip(seen, slopes, strict=True))
        return xp.concat(list(each), axis=1) @ span.to_x

    for rows, sites in sender.strata if plan.deviations.shape[1] else ():
        moves = in_x(rows) @ plan.deviations
        covariance = covariance + moves @ moves.mT / sites
    return Response(xp.concat(means, axis=1)[..., 0], in_x(slice(None)), covariance)
