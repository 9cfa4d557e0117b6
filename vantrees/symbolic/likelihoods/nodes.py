"""Ever finer rules for the mean under a prior: Gauss up to three parameters, Sobol beyond."""

from collections.abc import Iterator
from itertools import product, repeat

import numpy as np
from scipy import special

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import panels
from vantrees.symbolic.likelihoods.lines import Features, Range, radial_density

# Even orders have no node at the centre, where a formula is most often 0/0.
_ORDERS = {1: (8, 16, 32, 64, 128, 256), 2: (6, 10, 14, 22, 32), 3: (4, 6, 10, 14)}
_SOBOL_POWERS = (6, 7, 8, 9, 10)
_PANEL_ORDERS = (3, 5, 8, 12, 18, 27, 40, 64, 96, 144)
_MOST_DRAWN = 2**18
_LEAST_WEIGHT = 1e-30
_RADII = np.linspace(0, 1, 4001)


def rules(
    prior: Range, features: Features | None = None, most: float = np.inf
) -> Iterator[tuple[Array, Array]]:
    """Points in the parameters' own units, and weights that add up to 1, for up to `most` nodes."""
    found = _broken(prior, features, most) if features and features.axes else _plain(prior)
    for units, weights in found:
        kept = weights > _LEAST_WEIGHT * weights.max()
        if kept.sum() > most:
            return
        yield prior.region.at(units[kept]), weights[kept] / weights.sum()


def _plain(prior: Range) -> Iterator[tuple[Array, Array]]:
    if prior.region.dim in _ORDERS:
        return (_gauss(prior, order) for order in _ORDERS[prior.region.dim])
    draws = (_sobol(prior, power)[0] for power in _SOBOL_POWERS)
    return ((units, np.ones(len(units))) for units in draws)


def _broken(prior: Range, features: Features, most: float) -> Iterator[tuple[Array, Array]]:
    dim, count = prior.region.dim, len(features.axes)
    if count > (2 if dim in _ORDERS else 1):
        top = int(np.log2(min(most, _MOST_DRAWN)))
        for power in top - 1, top:
            yield panels.drawn(*_sobol(prior, power, count), prior, features)
        return
    smooth = _plain(prior) if count < dim else repeat((np.zeros((1, dim)), np.ones(1)))
    for rule, order in zip(smooth, _PANEL_ORDERS, strict=False):
        if (found := panels.crossed(*rule, prior, features, order, most)) is None:
            return
        yield found


def _gauss(prior: Range, order: int) -> tuple[Array, Array]:
    region, gaussian = prior.region, prior.gaussian
    nodes, weights = (special.roots_hermitenorm if gaussian else special.roots_legendre)(order)
    places = np.array(list(product(range(order), repeat=region.dim)))
    units, weights = nodes[places], weights[places].prod(axis=1)
    if gaussian:
        return units, weights
    if region.round:
        return units, weights * radial_density(np.linalg.norm(units, axis=1), region.dim)
    return units, weights * radial_density(np.abs(units), 1).prod(axis=1)


def _sobol(prior: Range, power: int, extra: int = 0) -> tuple[Array, Array]:
    """Draws from the prior, and `extra` uniform numbers for each."""
    from scipy.stats import qmc

    region, gaussian = prior.region, prior.gaussian
    # A rule that holds the last one as its half would seem to agree with it.
    sobol = qmc.Sobol(extra + region.dim, seed=power if extra else 0)
    extras, shares = np.hsplit(sobol.random_base2(power) + 2.0**-31, [extra])  # never 0 or 1
    units = special.ndtri(shares)
    if not gaussian and region.round:
        squares = (units**2).sum(axis=1, keepdims=True)
        units *= _radius(special.chdtr(region.dim, squares), region.dim) / np.sqrt(squares)
    elif not gaussian:
        units = np.sign(units) * _radius(np.abs(2 * shares - 1), 1)
    return units, extras


def _radius(share: Array, dim: int) -> Array:
    """The radius within which that prior has this share of its mass."""
    middles = (_RADII[1:] + _RADII[:-1]) / 2
    mass = np.r_[0, np.cumsum(radial_density(middles, dim) * middles ** (dim - 1))]
    radius: Array = np.interp(share, mass / mass[-1], _RADII)
    return radius
