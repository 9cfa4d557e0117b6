"""From a client's stated guarantee to mechanisms that meet it."""

import math
from typing import NamedTuple

from scipy.special import erf, erfinv, log_ndtr

from vantrees.base import limits
from vantrees.privacy import ZCDP, ApproxDP, GaussianDP, Guarantee, Kappa, PureDP, Renyi, accountant


class Levels(NamedTuple):
    """Each of these implies the guarantee: `level`-GDP, or pure `level`-DP if `is_pure`; and
    pure `local_epsilon`-DP."""

    level: float
    is_pure: bool
    local_epsilon: float


def levels(guarantee: Guarantee) -> Levels:
    """mu-GDP has Renyi divergences alpha mu^2 / 2, and pure eps-DP min(eps, alpha eps^2 / 2)."""
    match guarantee:
        case PureDP(epsilon) | ApproxDP(epsilon, 0):
            return Levels(epsilon, True, epsilon)
        case ApproxDP(epsilon, delta):
            return Levels(_mu_for(epsilon, delta), False, epsilon)
        case ZCDP(rho):
            return Levels(math.sqrt(2 * rho), False, math.sqrt(2 * rho))
        case GaussianDP(mu):
            return Levels(mu, False, _epsilon_within(mu))
        case Renyi(orders, epsilons):
            curve = [(math.sqrt(2 * e / a), e) for a, e in zip(orders, epsilons, strict=True)]
            return Levels(min(curve)[0], False, min(map(max, curve)))
        case Kappa(kappa):  # the constants are e^(mu^2) - 1 and sinh^2(eps / 2)
            return Levels(math.sqrt(math.log1p(kappa)), False, 2 * math.asinh(math.sqrt(kappa)))
    return Levels(math.inf, False, math.inf)


def _mu_for(epsilon: float, delta: float) -> float:
    if epsilon < limits.LEAST_EPSILON:  # this mu is (0, delta)-DP
        return math.sqrt(8) * float(erfinv(delta))
    if delta < 1 / limits.SCALE:  # rho-zCDP gives eps = rho + 2 sqrt(rho log(1 / delta))
        log = -math.log(delta)
        return math.sqrt(2) * epsilon / (math.sqrt(log + epsilon) + math.sqrt(log))
    return accountant.mu_for(min(epsilon, limits.EPSILON), delta)


def _epsilon_within(mu: float) -> float:
    """logit Phi(mu / 2), where the trade-off curve of pure DP touches the Gaussian one."""
    if mu < 1:
        return 2 * math.atanh(erf(mu / math.sqrt(8)))
    return min(float(log_ndtr(mu / 2) - log_ndtr(-mu / 2)), limits.NUMBER)
