"""From a guarantee to gamma = tan^2(alpha), where cos(alpha) is the least overlap, the integral
of sqrt(pq), of the transcript's laws on neighbouring data. See docs/mathematics/sharp.md.
"""

import math
from functools import lru_cache

from flint import arb

from vantrees.numerics import balls
from vantrees.privacy import renyi
from vantrees.privacy.guarantees import ZCDP, ApproxDP, GaussianDP, Guarantee, PureDP, Renyi


@lru_cache(maxsize=4096)
def gamma(guarantee: Guarantee) -> float:
    """Rounded up, and infinite where the guarantee lets neighbours be told apart for certain."""
    with balls.precision():
        return balls.up(_gamma(guarantee))


def _gamma(guarantee: Guarantee) -> arb:
    # A replacement is a removal and an addition: two steps.
    steps = 2 if guarantee.adjacency == "add-remove" else 1
    match guarantee:
        case PureDP(epsilon):
            return (steps * arb(epsilon) / 2).sinh() ** 2
        case ApproxDP(epsilon, given):
            delta = arb(given) * (1 + arb(epsilon).exp() if steps == 2 and given else 1)
            if not delta < 1:
                return arb(math.inf)
            pure = (steps * arb(epsilon) / 2).sinh() ** 2
            return (pure + delta * (2 - delta)) / (1 - delta) ** 2
        case GaussianDP(mu):
            return ((steps * arb(mu) / 2) ** 2).expm1()
        case ZCDP(rho):
            return _of_divergence(steps**2 * rho)
        case Renyi(orders, epsilons):
            curve = list(zip(orders, epsilons, strict=True))
            curve = renyi.two_steps(curve) if steps == 2 else curve
            return _of_divergence(min((epsilon for _, epsilon in curve), default=math.inf))
    return arb(math.inf)


def _of_divergence(rho: float) -> arb:
    """sinh^2(w) with 2w tanh(w) >= rho, for laws within a Kullback-Leibler divergence of rho."""
    if rho in (0, math.inf):
        return arb(rho)
    w = max(math.sqrt(rho) / math.sqrt(2), rho / 2)
    for _ in range(8):  # Newton's method on the logarithms
        slope = 1 + 2 * w / math.sinh(min(2 * w, 700)) * (w < 350)
        w *= (rho / w / (2 * math.tanh(w))) ** (1 / slope)
    while not 2 * w * arb(w).tanh() >= rho:
        w *= 1 + 1e-15
    return arb(w).sinh() ** 2
