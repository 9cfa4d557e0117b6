"""What a guarantee lets an observer learn, who knows all but which of two neighbours is true.

Both numbers hold for every protocol with that guarantee, and not just for Gaussian noise.
"""

import math
from bisect import bisect_left

from flint import arb

from vantrees.numerics import balls
from vantrees.privacy import ZCDP, ApproxDP, GaussianDP, Guarantee, PureDP, Renyi

STEPS = 1000
RARELY = 20  # the odds move further at most once in so many runs


def best_guess(guarantee: Guarantee) -> float:
    """At least the chance p of guessing right from even odds: a multiple of 0.001, rounded up.

    Any guess, with its two cases swapped at random, is randomised response with the log odds
    x = log(p / (1 - p)). By convexity that has the guarantee too. So p is limited by

        (epsilon, delta)   p - e^epsilon (1 - p) <= delta
        mu                 p <= Phi(mu / 2)
        Renyi              log(cosh((alpha - 1/2) x) / cosh(x / 2)) / (alpha - 1) <= epsilon
        rho                x tanh(x / 2) <= rho, which is the limit at alpha = 1
    """

    def is_beyond(step: int) -> bool:
        p = arb(step) / STEPS
        x = (p / (1 - p)).log()
        match guarantee:
            case PureDP(epsilon):
                return bool(x >= epsilon)
            case ApproxDP(epsilon, delta):
                return bool(p - arb(epsilon).exp() * (1 - p) >= delta)
            case GaussianDP(mu):
                return bool(2 * p - 1 >= (mu / arb(8).sqrt()).erf())
            case ZCDP(rho):
                return bool(_divergence(1, x) >= rho)
            case Renyi(orders, epsilons):
                return any(_divergence(a, x) >= e for a, e in zip(orders, epsilons, strict=True))
        return False

    with balls.precision():
        return bisect_left(range(STEPS), True, STEPS // 2, key=is_beyond) / STEPS


def odds_factor(guarantee: Guarantee) -> float:
    """At least the factor e^z by which the odds on the truth grow, except with the chance
    b = 1 / RARELY. It is infinite if there is none. By Markov's inequality on the privacy loss,

        epsilon            z = epsilon, with no exception
        (epsilon, delta)   z = epsilon - log(1 - delta / b)
        Renyi              z = epsilon + log(1 / b) / (alpha - 1)
        rho                z = rho + 2 sqrt(rho log(1 / b)), at the best alpha
        mu                 the same, with rho = mu^2 / 2
    """
    with balls.precision():
        rare, losses = arb(RARELY).log(), []
        match guarantee:
            case PureDP(epsilon):
                losses = [arb(epsilon)]
            case ApproxDP(epsilon, delta) if arb(delta) * RARELY < 1:
                losses = [epsilon - (1 - arb(delta) * RARELY).log()]
            case ZCDP(rho):
                losses = [rho + 2 * (rho * rare).sqrt()]
            case GaussianDP(mu):
                losses = [arb(mu) ** 2 / 2 + mu * (2 * rare).sqrt()]
            case Renyi(orders, epsilons):
                curve = zip(orders, epsilons, strict=True)
                losses = [e + rare / (arb(a) - 1) for a, e in curve if a > 1]
        return min((balls.up(z.exp()) for z in losses if z < 700), default=math.inf)


def is_sure(guarantee: Guarantee) -> bool:
    """Whether the odds' factor holds with no exception."""
    return isinstance(guarantee, PureDP | ApproxDP) and not guarantee.is_approximate


def _divergence(order: float, x: arb) -> arb:
    """Renyi's, between the two laws of randomised response with the log odds x."""
    if order == 1:
        return x * (x / 2).tanh()
    return (((arb(order) - 0.5) * x).cosh() / (x / 2).cosh()).log() / (arb(order) - 1)
