"""The constant for a score that is odd in the record. Proofs: docs/mathematics/symmetric.md."""

import math
from functools import lru_cache

from flint import arb

from vantrees.numerics import balls
from vantrees.privacy import budgets, renyi
from vantrees.privacy.guarantees import ZCDP, ApproxDP, GaussianDP, Guarantee, PureDP, Renyi


@lru_cache(maxsize=4096)
def kappa_odd(guarantee: Guarantee) -> float:
    """At least E Integral (p_x - p_x')^2 / (4 pbar), where x -> x' keeps the record's law.

    Pure DP: tanh^2(eps/2) up to e^eps = 3, then (e^eps - 1)/8; add-remove, sinh(eps) (1 - e^-eps).
    Otherwise, with L half the bound on KL, it is the least of kappa, (kappa + min(1, L))/2 and

        L e^eps(m) (8 (m - 2)^(m - 2) / (m^m L))^(1/(m - 1))

    at each listed order m > 2. For zCDP, L = rho/2, eps(m) = rho m and m = 1 + sqrt(2/rho).
    Infinite for delta > 0, `Kappa` and `Public`.
    """
    steps = 2 if guarantee.adjacency == "add-remove" else 1
    with balls.precision():
        match guarantee:
            case PureDP(epsilon) | ApproxDP(epsilon, 0):
                bounds = [_of_pure(arb(epsilon), steps)]
            case ZCDP(rho):
                bounds = _of_zcdp(guarantee, steps**2 * arb(rho))
            case GaussianDP(mu):
                bounds = _of_zcdp(guarantee, (steps * arb(mu)) ** 2 / 2)
            case Renyi(orders, epsilons):
                curve = list(zip(orders, epsilons, strict=True))
                curve = renyi.two_steps(curve) if steps == 2 else curve
                kl = arb(min((epsilon for _, epsilon in curve), default=math.inf))
                bounds = _of_curve(guarantee, kl, [(arb(m), arb(eps)) for m, eps in curve])
            case _:
                return math.inf
        return min(_kappa(guarantee), *map(balls.up, bounds))


def _kappa(guarantee: Guarantee) -> float:
    return budgets.budget(guarantee, 1, 1, "sharp")


def _of_pure(epsilon: arb, steps: int) -> arb:
    if steps == 2:
        return -epsilon.sinh() * (-epsilon).expm1()
    # The second form holds at every epsilon, so a comparison that the balls leave open is safe.
    return (epsilon / 2).tanh() ** 2 if epsilon.exp() < 3 else epsilon.expm1() / 8


def _of_zcdp(guarantee: Guarantee, rho: arb) -> list[arb]:
    order = 1 + (2 / rho).sqrt()  # not a number at rho = 0, where kappa is 0
    return _of_curve(guarantee, rho, [(order, rho * order)])


def _of_curve(guarantee: Guarantee, kl: arb, curve: list[tuple[arb, arb]]) -> list[arb]:
    half = kl / 2
    halved = (arb(_kappa(guarantee)) + min(1.0, balls.up(half))) / 2
    return [halved, *(by_holder(half, m, epsilon) for m, epsilon in curve if m > 2)]


def by_holder(half: arb, m: arb, epsilon: arb) -> arb:
    """L e^eps(m) (8 (m - 2)^(m - 2) / (m^m L))^(1/(m - 1)), where L is `half` the bound on KL."""
    excess = (8 / (m * m * half)).log() + (m - 2) * (-2 / m).log1p()
    return half * (epsilon + excess / (m - 1)).exp()
