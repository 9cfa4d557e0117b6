"""Constants that hold at every value of a record, however rare. See docs/mathematics/scores.md."""

import math
from functools import lru_cache
from typing import NamedTuple

from flint import arb

from vantrees.numerics import balls
from vantrees.privacy import renyi
from vantrees.privacy.guarantees import ZCDP, ApproxDP, GaussianDP, Guarantee, PureDP, Renyi
from vantrees.privacy.overlaps import gamma
from vantrees.privacy.symmetric import by_holder


class Price(NamedTuple):
    """Noise pays `spread` Var|f| + `size` (E|f|)^2 for a part f of a score, and spread <= size."""

    spread: float
    size: float


@lru_cache(maxsize=4096)
def prices(guarantee: Guarantee) -> tuple[Price, Price]:
    """Two that hold, rounded up: one from the overlap, and one that spares a rare large f."""
    by_overlap = Price(gamma(guarantee), gamma(guarantee))
    with balls.precision():
        if isinstance(guarantee, ApproxDP) and guarantee.delta:
            other = _with_delta(guarantee)
        else:
            other = Price(0.0, min(map(balls.up, _kappas(guarantee)), default=math.inf))
    return by_overlap, other


def _kappas(guarantee: Guarantee) -> list[arb]:
    """Each is at least Integral (p - p')^2 / (4 q), for the laws at any three values of a record.

    Pure DP: sinh^2(eps/2) max(1, 2 e^eps / (e^eps + 2)). A Renyi curve: half of
    e^eps(2) - 1 + gamma / (1 + gamma), and Holder's bound at each order above 2.
    """
    steps = 2 if guarantee.adjacency == "add-remove" else 1
    match guarantee:
        case PureDP(level) | ApproxDP(level):
            epsilon = steps * arb(level)
            return [(epsilon / 2).sinh() ** 2 * (2 / (1 + 2 * (-epsilon).exp())).max(1)]
        case ZCDP(level) | GaussianDP(level):
            kl = steps**2 * (arb(level) if isinstance(guarantee, ZCDP) else arb(level) ** 2 / 2)
            curve = [(m, m * kl) for m in (arb(2), 1 + (2 / kl).sqrt())]
        case Renyi(orders, epsilons):
            listed = list(zip(orders, epsilons, strict=True))
            listed = renyi.two_steps(listed) if steps == 2 else listed
            kl = arb(min((epsilon for _, epsilon in listed), default=math.inf))
            curve = [(arb(m), arb(epsilon)) for m, epsilon in listed]
        case _:
            return []
    apart = arb(gamma(guarantee)) / (1 + arb(gamma(guarantee)))
    return [
        *((epsilon.expm1() + apart) / 2 for m, epsilon in curve if m >= 2),
        *(by_holder(kl / 2, m, epsilon) for m, epsilon in curve if m > 2),
    ]


def _with_delta(guarantee: ApproxDP) -> Price:
    """With d = 2 delta and K = (e^eps - 1)^2 / (2 (e^eps + 1)), the spread is d / (1 - d)^2 and
    the size is ((sqrt K + sqrt d) (1 + d) / (1 - d))^2."""
    epsilon, d = arb(guarantee.epsilon), 2 * arb(guarantee.delta)
    if guarantee.adjacency == "add-remove":
        epsilon, d = 2 * epsilon, d * (1 + epsilon.exp())
    if not d < 1:
        return Price(math.inf, math.inf)
    root = epsilon.expm1() / (2 * (epsilon.exp() + 1)).sqrt() + d.sqrt()
    return Price(balls.up(d / (1 - d) ** 2), balls.up((root * (1 + d) / (1 - d)) ** 2))
