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

SHIFT = 0.2  # how far a mean may lie from the planned one, in standard deviations
CLIP, STEPS = 1.3, 6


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
        own = factor / (1 + (centre.shape[-1] - 1) * 2 / np.pi) ** (1 / noise.order - 0.5)
        found.append(
            raw._replace(left=raw.left * own[:, None], centre=centre * own, order=noise.order)
        )
    return found


def tilted(
    plan: Blueprint, heard: Mapping[int, tuple[Slopes, Batch, float]], worth: Sequence[float]
) -> list[Batch]:
    """Each sender's weights, from the request, the noisy sum and its noise's variance at those that
    answered. One record of each is `worth` so much to the target."""
    senders, (request, first, _) = plan.senders, next(iter(heard.values()))
    xp, eye = array_namespace(first), like(first, np.eye(first.shape[-1]))
    total = sum(worth[at] * senders[at].records for at in heard)
    asked = [heard[at][0] if at in heard else request for at in range(len(senders))]
    vectors = [clipped(r.vectors(s.z), r.order) for r, s in zip(asked, senders, strict=True)]
    released = sum(worth[at] * sums for at, (_, sums, _) in heard.items()) / total
    noise = sum(
        worth[at] ** 2 * (v + senders[at].records / len(eye) / 2) for at, (_, _, v) in heard.items()
    )
    ridge, tilt = noise / (total * SHIFT) ** 2, 0 * released

    def weights(at: int) -> Batch:
        logs = (vectors[at] @ tilt[..., None])[..., 0]
        raised = senders[at].weights * xp.exp(logs - xp.max(logs, axis=-1, keepdims=True))
        return raised / raised.sum(axis=-1, keepdims=True)

    for _ in range(STEPS):
        slope, curvature = ridge * tilt - released, ridge * eye
        for at in heard:
            own, share = weights(at)[:, None], worth[at] * senders[at].records / total
            mean = own @ vectors[at]
            slope = slope + share * mean[:, 0]
            curvature = curvature + share * ((vectors[at].mT * own) @ vectors[at] - mean.mT @ mean)
        step = xp.linalg.solve(curvature, slope[..., None])[..., 0]
        tilt = tilt - step / (1 + (step * slope).sum(axis=-1, keepdims=True).clip(min=0) ** 0.5)
    return [weights(at) for at in range(len(senders))]
