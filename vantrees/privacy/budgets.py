"""From a guarantee to the budget k = kappa n. The proofs are in docs/mathematics/privacy.md."""

import math
from functools import lru_cache

from flint import arb

from vantrees.numerics import balls
from vantrees.privacy import approximate, renyi
from vantrees.privacy.guarantees import (
    ZCDP,
    ApproxDP,
    Constants,
    GaussianDP,
    Guarantee,
    Kappa,
    PureDP,
    Renyi,
)


@lru_cache(maxsize=4096)
def budget(guarantee: Guarantee, n: int, dim: int, constants: Constants) -> float:
    """How many whitened directions a client can pass: rounded up, and infinite for no limit."""
    with balls.precision():
        if isinstance(guarantee, ApproxDP) and guarantee.delta > 0:
            return approximate.budget(guarantee, n, dim)
        samples = 1 if guarantee.unit == "client" else n
        return balls.up(_kappa(guarantee, constants) * samples)


@lru_cache(maxsize=4096)
def _kappa(guarantee: Guarantee, constants: Constants) -> arb:
    # A replacement is a removal and an addition: two steps.
    steps = 2 if guarantee.adjacency == "add-remove" else 1
    sharp = constants == "sharp"
    match guarantee:
        case Kappa(kappa):
            return arb(kappa)
        case Renyi(orders, epsilons):
            curve = list(zip(orders, epsilons, strict=True))
            return renyi.kappa_of_curve(renyi.two_steps(curve) if steps == 2 else curve, sharp)
        case PureDP(epsilon) | ApproxDP(epsilon) if sharp:
            return (steps * (arb(epsilon) / 2).sinh()) ** 2
        case PureDP(level) | ApproxDP(level) | GaussianDP(level):
            rho = (steps * arb(level)) ** 2 / 2
        case ZCDP():
            rho = steps**2 * arb(guarantee.rho)
        case _:
            return arb(math.inf)
    return renyi.kappa_of_zcdp(rho) if sharp else (2 * rho).expm1()
