"""From the planned population toward the real one, by the slopes that the sites released.

Each row's weight is multiplied by exp(lambda'phi), for its vector phi. Lambda minimises
log E exp(lambda'phi) - lambda'(released mean) + ridge |lambda|^2 / 2, which is convex.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, like, norms
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.requests import TINY, Slopes
from vantrees.protocols.whole.residuals import Hazards
from vantrees.protocols.whole.sums import Noise, clipped
from vantrees.protocols.whole.tuning import Shares, worth

SHIFT = 0.2  # how far a mean may lie from the planned one, in standard deviations
CLIP, STEPS = 1.3, 5


def requests(plan: Blueprint, x: Batch, y: Batch, noises: Sequence[Noise]) -> list[Slopes]:
    """For one target, the information's row along `y`. For several, its diagonal along theirs."""
    y = plan.basis @ (y / norms(y.mT, 2)[:, None])
    right = y if y.shape[-1] > 1 else plan.basis + 0 * y
    shares = [sender.records / plan.records for sender in plan.senders]

    def mean(values: Sequence[Batch]) -> Batch:
        each = zip(shares, plan.senders, values, strict=True)
        return sum(share * sender.weights @ own for share, sender, own in each)

    time = float(mean([s.z.follow_up for s in plan.senders])) if plan.model is Hazards else None
    raw = Slopes(plan.theta(x), y + 0 * right, right, 0 * right[:, 0], time, 2)
    vectors = [raw.vectors(sender.z) for sender in plan.senders]
    centre = mean(vectors)
    squares = mean([(own - centre[:, None]) ** 2 for own in vectors]).sum(axis=-1, keepdims=True)
    factor = 1 / (CLIP * squares**0.5 + TINY)
    found = []
    for noise in noises:
        own = factor / noise.stretch(centre.shape[-1]) ** 0.5
        found.append(
            raw._replace(left=raw.left * own[:, None], centre=centre * own, order=noise.order)
        )
    return found


def tilted(
    plan: Blueprint, shares: Shares, asked: Sequence[Slopes], sums: Mapping[int, Batch]
) -> list[Batch]:
    """Each sender's weights. Those that answered count by what they are worth to the target."""
    senders, first = plan.senders, next(iter(sums.values()))
    xp, eye = array_namespace(first), like(first, np.eye(first.shape[-1]))
    vectors = [clipped(r.vectors(s.z), r.order) for r, s in zip(asked, senders, strict=True)]
    worths = {at: worth(senders[at], shares.noises[at], shares.main) for at in sums}
    parts = {at: own / sum(worths.values()) for at, own in worths.items()}
    released, ridge, tilt = 0 * first, 0.0, 0 * first
    for at, part in parts.items():
        sender, noise = senders[at], shares.noises[at].variance(shares.slopes)
        released = released + part * sums[at] / sender.records
        variance = sender.copies * noise + sender.records / (CLIP**2 * len(eye))
        ridge += variance * (part / sender.records / SHIFT) ** 2

    def weights(at: int) -> Batch:
        logs = (vectors[at] @ tilt[..., None])[..., 0]
        raised = senders[at].weights * xp.exp(logs - xp.max(logs, axis=-1, keepdims=True))
        return raised / raised.sum(axis=-1, keepdims=True)

    for _ in range(STEPS):
        slope, curvature = ridge * tilt - released, ridge * eye
        for at, part in parts.items():
            mean = (own := weights(at)[:, None]) @ vectors[at]
            slope = slope + part * mean[:, 0]
            curvature = curvature + part * ((vectors[at].mT * own) @ vectors[at] - mean.mT @ mean)
        step = xp.linalg.solve(curvature, slope[..., None])[..., 0]
        tilt = tilt - step / (1 + (step * slope).sum(axis=-1, keepdims=True).clip(min=0) ** 0.5)
    return [weights(at) for at in range(len(senders))]
