"""How far a private release can move the posterior mean of a uniform unit vector X.

If that mean has norm at most g, no unbiased release has a distortion below D = 1/g^2 - 1.
Thresholds are held as log D, which stays accurate whether g is near 0 or near 1. A root search
proposes one, and ball arithmetic decides what it proves.
The proofs are in docs/mathematics/leakage.md.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flint import arb

from vantrees.numerics import balls

# With (dim - 1) / (2 D) above this, as many terms of the tail's series leave an error under 1e-23.
FAR = 60
STEP = 1e-15


class Cap(NamedTuple):
    """The cap X_1 >= g. `moment` is t = E[X_1; X_1 >= g], and `excess` is h = E(X_1 - g)_+."""

    height: arb
    depth: arb  # 1 - g
    moment: arb
    excess: arb

    @property
    def mass(self) -> arb:
        """q = P(X_1 >= g)"""
        return (self.moment - self.excess) / self.height

    @property
    def level(self) -> arb:
        """The epsilon for which g is the longest posterior mean: g = (e^eps - 1) h."""
        return (self.height / self.excess).log1p()


def cap(dim: int, log_distortion: float) -> Cap:
    """With a = (dim - 1)/2, t = (1 - g^2)^a Gamma(a + 1/2) / (2 sqrt(pi) Gamma(a + 1))."""
    distortion, a = arb(log_distortion).exp(), arb(dim - 1) / 2
    height = (1 + distortion).rsqrt()
    depth = distortion / (1 + distortion) / (1 + height)
    logarithm = (a + 0.5).lgamma() - (a + 1).lgamma() - a * (1 / distortion).log1p()
    moment = logarithm.exp() / (2 * arb.pi().sqrt())
    if dim == 1:
        return Cap(height, depth, moment, depth / 2)
    if a > FAR * distortion:
        return Cap(height, depth, moment, moment * _far_tail(a, distortion))
    within = 2 * a * height * moment * (height**2).hypgeom_2f1(a + 0.5, 1, 1.5)
    return Cap(height, depth, moment, moment - height * (0.5 - within))


def _far_tail(a: arb, distortion: arb) -> arb:
    """h / t = E[D B / (1 + D B)] for B ~ Beta(1/2, a + 1/2). Its partial sums straddle it."""
    total, term = arb(0), distortion / (2 * a + 2)
    negligible = term * 1e-30
    for k in range(1, FAR):
        total, term = total + term, -term * distortion * (k + 0.5) / (a + 1 + k)
        if abs(term) < negligible:
            break
    return total.union(total + term)


def local(dim: int, epsilon: float) -> tuple[float, float]:
    """log D under epsilon-LDP, from below and from above."""
    with balls.precision():
        # The least is that of one dimension, or follows from g^2 <= 2 eps / dim.
        least = -2 * float((arb(epsilon) / 2).sinh().log())
        if dim > 2 * epsilon:
            least = max(least, math.log(dim / (2 * epsilon) - 1))
        most = math.log(2 * dim / math.tanh(epsilon / 2) ** 2)  # from a release of one hemisphere
        root = _root(lambda u: float((cap(dim, u).level / epsilon).log()), least - 1, most)
        return (
            _first(root, -1, lambda u: cap(dim, u).level >= epsilon),
            _first(root, 1, lambda u: cap(dim, u).level <= epsilon),
        )


def bayesian(dim: int, xi: float) -> arb:
    """D under xi-MBP for the uniform prior, or a little less.

    For every g, the mean's norm is at most g (1 - e^-xi) + 2 sinh(xi) h. The best g has
    q = 1 / (e^xi + 1), except in one dimension, where it is 1.
    """
    level = arb(xi)
    shortfall = (-level).exp()
    if dim > 1:
        least, most = local(dim, 2 * xi + 4)[0] - 2 * xi / dim - 4, math.log(8 * dim / xi**2 + dim)
        mass = 1 / (level.exp() + 1)
        best = cap(dim, _root(lambda u: float((mass / cap(dim, u).mass).log()), least, most))
        shortfall = best.depth + best.height * shortfall - 2 * level.sinh() * best.excess
    return shortfall * (2 - shortfall) / (1 - shortfall) ** 2


def bayesian_level(dim: int, log_distortion: float) -> float:
    """A xi at which, and below which, the uniform prior rules this distortion out."""
    with balls.precision():
        target, ldp = arb(log_distortion).exp(), float(cap(dim, log_distortion).level)
        ends = math.log(ldp / 2.1), math.log(ldp * 1.1)
        root = _root(lambda v: float((bayesian(dim, math.exp(v)) / target).log()), *ends)
        return math.exp(_first(root, -1, lambda v: bayesian(dim, math.exp(v)) >= target))


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    """Of a falling function. SciPy's search would take ten times as long to import as this runs."""
    while high - low > STEP * max(1, abs(low), abs(high)):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) > 0 else (low, middle)
    return (low + high) / 2


def _first(start: float, direction: int, is_proved: Callable[[float], bool]) -> float:
    step = direction * STEP * max(1, abs(start))
    return next(start + step * 2.0**k for k in range(60) if is_proved(start + step * 2.0**k))
