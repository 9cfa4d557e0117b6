"""The budget under (epsilon, delta)-DP with delta > 0."""

import math
from collections.abc import Callable

from flint import arb

from vantrees.numerics import balls, grids
from vantrees.privacy.guarantees import ApproxDP, Score

# Hoelder exponents q from 1 to 1024. The best is near log(1/delta), and every one is valid.
EXPONENTS = [2 ** (step / 256) for step in range(2561)]


def budget(guarantee: ApproxDP, n: int, dim: int) -> float:
    """The largest a with a <= c sqrt(n a) + D, where c = sinh(eps/2) + sqrt(d).

    Here d = (1 + e^-eps) delta, and D bounds what leaks in the events that delta excuses.
    """
    if guarantee.score is None:
        return math.inf
    kind, size = Score.read(guarantee.score)
    epsilon, delta = arb(guarantee.epsilon), arb(guarantee.delta)
    if guarantee.adjacency == "add-remove":
        epsilon, delta = 2 * epsilon, (1 + epsilon.exp()) * delta
    d = (1 + (-epsilon).exp()) * delta
    c = (epsilon / 2).sinh() + d.sqrt()
    samples, pooled = (1, n) if guarantee.unit == "client" else (n, 1)
    root_n = arb(samples).sqrt()

    def of_mean(moment: arb, terms: int) -> arb:
        """The whitened fourth moment of a sum of independent scores."""
        return moment / terms + (1 - 1 / arb(terms)) * dim * (dim + 2)

    if size is not None and kind == "radius":
        return balls.up(samples * (c + (d * pooled).sqrt() * size) ** 2)
    if size is not None:
        moment = of_mean(arb(size), pooled)
        leak = d.sqrt() * root_n * (moment * of_mean(moment, samples)).root(4)
    elif kind == "gaussian" or guarantee.unit == "client":
        leak = root_n * _best_exponent(d, lambda q: _chi_square_norm(dim, q))
    else:
        leak = root_n * _best_exponent(
            d, lambda q: (dim * _chi_square_norm(dim, q) * _chi_square_norm(1, q)).sqrt()
        )
    return balls.up(((c * root_n + (c**2 * samples + 4 * leak).sqrt()) / 2) ** 2)


def _chi_square_norm(dim: int, q: arb) -> arb:
    """The L^q norm of a chi-square variable: 2 (Gamma(p/2 + q) / Gamma(p/2))^(1/q)."""
    half = arb(dim) / 2
    return 2 * (((half + q).lgamma() - half.lgamma()) / q).exp()


def _best_exponent(d: arb, norm: Callable[[arb], arb]) -> arb:
    """The least d^(1 - 1/q) norm(q). Its logarithm is convex in 1/q."""

    def at(step: int) -> arb:
        q = arb(EXPONENTS[step])
        return d ** (1 - 1 / q) * norm(q)

    return at(grids.valley(at, len(EXPONENTS)))
