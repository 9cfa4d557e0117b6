"""Which guarantees follow from which. The proofs are in docs/mathematics/privacy.md.

A level that is implied is rounded up, and one that implies is rounded down.
"""

import math
from decimal import Decimal
from typing import NamedTuple

from vantrees.base import limits
from vantrees.privacy.accountant import ROUNDING, crossing, delta_at, log_normal_cdf, mu_for
from vantrees.privacy.guarantees import ZCDP, ApproxDP, GaussianDP, Guarantee, PureDP

DELTA = 1e-5  # for a guarantee that states none

Level = dict[str, float]  # by the keys of a problem file


class Conversions(NamedTuple):
    """Each level of `implied_by` implies the `stated` one, which implies each of `implies`."""

    stated: Level
    implies: list[Level]
    implied_by: list[Level]


def conversions(guarantee: Guarantee) -> Conversions | None:
    """For the same neighbours. None for other kinds, and for levels that no real noise has."""
    match guarantee:
        case ZCDP(rho) if _is_real(math.sqrt(2 * rho)):
            mu = float((2 * Decimal(repr(rho))).sqrt())
            return Conversions({"rho": rho}, [_at_delta(epsilon_of_rho(rho, DELTA))], [{"mu": mu}])
        case GaussianDP(mu) if _is_real(mu):
            rho = float(Decimal(repr(mu)) ** 2 / 2)
            return Conversions({"mu": mu}, [{"rho": rho}, _at_delta(epsilon_of_mu(mu, DELTA))], [])
        case PureDP(epsilon) | ApproxDP(epsilon, 0) if _is_real(epsilon):
            rho = epsilon * math.tanh(epsilon / 2) * (1 + ROUNDING)
            return Conversions(
                {"epsilon": epsilon}, [{"rho": rho}, {"mu": mu_of_pure(epsilon)}], []
            )
        case ApproxDP(epsilon, delta) if _is_real(epsilon) and delta >= 1 / limits.SCALE:
            stricter = [{"rho": rho_for(epsilon, delta)}, {"mu": mu_for(epsilon, delta)}]
            return Conversions({"epsilon": epsilon, "delta": delta}, [], stricter)
    return None


def epsilon_of_rho(rho: float, delta: float) -> float:
    """The least over t > 0 of (1 + t) rho - log(1 + 1/t) - (log(1 + t) + log(delta)) / t."""
    t = crossing(lambda t: rho * t * t + math.log1p(t) > -math.log(delta))
    epsilon = (1 + t) * rho - math.log1p(1 / t) - (math.log1p(t) + math.log(delta)) / t
    return max(epsilon, 0) * (1 + ROUNDING)


def rho_for(epsilon: float, delta: float) -> float:
    """The largest rho at which `epsilon_of_rho` is at most `epsilon`."""
    return crossing(lambda rho: epsilon_of_rho(rho, delta) > epsilon) * (1 - ROUNDING)


def epsilon_of_mu(mu: float, delta: float) -> float:
    """The least epsilon at which `delta_at` is at most `delta`."""
    if delta_at(0, mu) <= delta:
        return 0.0
    return crossing(lambda epsilon: delta_at(epsilon, mu) <= delta) * (1 + ROUNDING) + 1e-14


def mu_of_pure(epsilon: float) -> float:
    """The mu with Phi(-mu/2) = 1 / (1 + e^epsilon)."""
    log_error = -epsilon - math.log1p(math.exp(-epsilon))
    return crossing(lambda mu: log_normal_cdf(-mu / 2) <= log_error) * (1 + ROUNDING) + 1e-14


def _is_real(level: float) -> bool:
    return limits.LEAST_EPSILON <= level <= limits.EPSILON


def _at_delta(epsilon: float) -> Level:
    return {"epsilon": epsilon, "delta": DELTA}
