"""From the planned population toward the real one, by the slopes that the sites released.

The released mean of the vectors phi is first shrunk toward the planned one, as far as its noise
warrants. Each row's weight is then multiplied by exp(lambda'phi), with the lambda that gives that
mean. It minimises log E exp(lambda'phi) - lambda'mean, which is convex.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from array_api_compat import array_namespace

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.requests import TINY, Request, Slopes
from vantrees.protocols.whole.residuals import Hazards
from vantrees.protocols.whole.sums import clipped
from vantrees.protocols.whole.tuning import Shares, worth

SHIFT = 0.2  # how far a mean is expected to lie from the planned one, in standard deviations
FARTHEST = 0.6  # and at most, however far it seems to
PLAIN = {"gaussian": 2, "laplace": 4}  # the square of a change, in the variance of its noise
CLIP = 1.3  # in typical lengths
SURE = 0.05  # the most error in a slope that counts as measured
KEPT = 0.002  # of the planned population, so that no direction is left without information
STEPS, RIDGE = 12, 1e-3


def requests(plan: Blueprint, y: Array, shares: Shares) -> list[Slopes]:
    """At the assumed coefficients. For one target, the information's row along `y`, with most
    weight on the target itself and on the level. For several, its diagonal along theirs.

    The targets' directions move with the covariates' means and correlations, which those do not
    show. So a study that is precise enough to feel that also gets the row along the level, which
    shows the means, and as much of the rest as it can afford, the targets' rows first.
    """
    left = right = y = y / np.linalg.norm(y, axis=0)
    if is_one_row := y.shape[1] == 1:
        right = (np.eye(len(y)) + np.outer(plan.level, plan.level)) / 2 + y @ y.T
        left = y + 0 * right
    more = _affordable(plan, shares) - left.shape[1]
    if shares.unsure < SURE and plan.kinds > 2 and more >= len(y):
        frame = np.linalg.qr(np.c_[plan.level, y], "complete").Q
        rows, columns = (places[:more] for places in np.triu_indices(len(y)))
        left, right = np.c_[left, frame[:, rows]], np.c_[right, frame[:, columns]]
        is_one_row = False
    masses = np.concatenate([s.records / plan.records * s.weights for s in plan.senders])
    times = np.concatenate([sender.z.follow_up for sender in plan.senders])
    time = float(masses @ times) if plan.model is Hazards else None
    left, right = (plan.basis @ x[None] for x in (left, right))
    raw = Slopes(plan.assumed[None], left, right, 0 * right[:, 0], time, 2)
    vectors = np.vstack([raw.vectors(sender.z)[0] for sender in plan.senders])
    if is_one_row:  # along their principal axes, the vectors have a lesser sum of sizes
        centred = vectors - masses @ vectors
        axes = np.linalg.eigh(masses * centred.T @ centred).eigenvectors
        raw, vectors = raw._replace(right=right @ axes), vectors @ axes
    centre = masses @ vectors

    def scaled(order: int) -> Slopes:
        lengths = norms(vectors - centre, order)
        factor = 1 / (min(CLIP * (masses @ lengths**2) ** 0.5, lengths.max()) + TINY)
        return raw._replace(left=factor * left, centre=factor * centre[None], order=order)

    return [scaled(noise.order) for noise in shares.noises]


def _affordable(plan: Blueprint, shares: Shares) -> int:
    """The most entries that the budget measures to within SURE. Each adds noise to all."""
    pairs = list(zip(plan.senders, shares.noises, strict=True))
    return sum(
        sum(worth(*pair, shares.slopes, entries) for pair in pairs) > SURE**-2
        for entries in range(1, limits.RUN_SLOPES + 1)
    )


def tilted(
    plan: Blueprint,
    shares: Shares,
    asked: Sequence[Request],
    sums: Mapping[int, Batch],
    counts: Mapping[int, Batch],
) -> list[Batch]:
    """Each sender's weights. Those that answered count by what they are worth to the target, times
    their `counts`, so that a sum is never blown up by a count that noise has brought near zero."""
    senders, first = plan.senders, next(iter(sums.values()))
    xp, eye = array_namespace(first), like(first, np.eye(size := first.shape[-1]))
    vectors = [
        clipped(r.vectors(s.z, None), r.order)[0] for r, s in zip(asked, senders, strict=True)
    ]
    worths = {at: worth(senders[at], shares.noises[at], shares.main) * counts[at] for at in sums}
    parts = {at: own / sum(worths.values()) for at, own in worths.items()}

    def weights(tilt: Batch, at: int) -> Batch:
        logs = tilt @ vectors[at].T
        raised = senders[at].weights * xp.exp(logs - xp.max(logs, axis=-1, keepdims=True))
        return raised / raised.sum(axis=-1, keepdims=True)

    def moments(tilt: Batch) -> tuple[Batch, Batch]:
        mean = covariance = 0
        for at, part in parts.items():
            own = (masses := weights(tilt, at)) @ vectors[at]
            square = masses[:, None] * vectors[at].T @ vectors[at] - own[..., None] * own[:, None]
            mean, covariance = mean + part * own, covariance + part[..., None] * square
        return mean, covariance

    planned, spread = moments(0 * first[:1])
    change, noise = -planned, 0 * spread
    for at, part in parts.items():
        sender, records = senders[at], senders[at].records * counts[at]
        variance = sender.copies * shares.noises[at].variance(shares.slopes)
        change, own = change + part / records * sums[at], records[..., None]
        noise = noise + (part[..., None] / own) ** 2 * (variance * eye + own * spread)
    # A change that is plainly larger than expected is shrunk less.
    plain = max(PLAIN[shares.noises[at].law] for at in sums)
    excess = (change * change).sum(axis=-1) - plain * xp.linalg.trace(noise)
    shift = (excess / (xp.linalg.trace(spread) + TINY)).clip(SHIFT**2, FARTHEST**2)
    prior = shift[:, None, None] * spread
    aim = (
        planned + (prior @ xp.linalg.solve(prior + noise + 1e-12 * eye, change[..., None]))[..., 0]
    )
    tilt, ridge = 0 * first, RIDGE / size
    for _ in range(STEPS):
        mean, covariance = moments(tilt)
        slope = mean - aim + ridge * tilt
        step = xp.linalg.solve(covariance + ridge * eye, slope[..., None])[..., 0]
        tilt = tilt - step / (1 + (step * slope).sum(axis=-1, keepdims=True).clip(min=0) ** 0.5)
    return [(1 - KEPT) * weights(tilt, at) + KEPT * s.weights for at, s in enumerate(senders)]
