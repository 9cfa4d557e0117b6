"""Ever finer rules for the mean under a prior: Gauss up to three parameters, Sobol beyond."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy import special

from vantrees.checks import Array
from vantrees.likelihoods.regions import Region
from vantrees.priors import Gaussian, Prior, eigenvalue_of_ball

# Even orders have no node at the centre, where a formula is most often 0/0.
_ORDERS = {1: (8, 16, 32, 64, 128, 256), 2: (6, 10, 14, 22, 32), 3: (4, 6, 10, 14)}
_SOBOL_POWERS = (6, 7, 8, 9, 10)
_RADII = np.linspace(0, 1, 4001)


def rules(prior: Prior, region: Region) -> Iterator[tuple[Array, Array]]:
    """Points in the parameters' own units, and weights that add up to 1."""
    gaussian, dim = isinstance(prior, Gaussian), region.dim
    rule: Callable[[Region, bool, int], tuple[Array, Array]] = _gauss if dim in _ORDERS else _sobol
    for units, weights in map(partial(rule, region, gaussian), _ORDERS.get(dim, _SOBOL_POWERS)):
        kept = weights > 1e-30 * weights.max()
        yield region.at(units[kept]), weights[kept] / weights.sum()


def _gauss(region: Region, gaussian: bool, order: int) -> tuple[Array, Array]:
    nodes, weights = (special.roots_hermitenorm if gaussian else special.roots_legendre)(order)
    places = np.array(list(product(range(order), repeat=region.dim)))
    units, weights = nodes[places], weights[places].prod(axis=1)
    if gaussian:
        return units, weights
    if region.round:
        return units, weights * _density(np.linalg.norm(units, axis=1), region.dim)
    return units, weights * _density(np.abs(units), 1).prod(axis=1)


def _sobol(region: Region, gaussian: bool, power: int) -> tuple[Array, Array]:
    from scipy.stats import qmc

    shares = qmc.Sobol(region.dim, seed=0).random_base2(power) + 2.0**-31  # never 0 or 1
    units = special.ndtri(shares)
    if not gaussian and region.round:
        squares = (units**2).sum(axis=1, keepdims=True)
        units *= _radius(special.chdtr(region.dim, squares), region.dim) / np.sqrt(squares)
    elif not gaussian:
        units = np.sign(units) * _radius(np.abs(2 * shares - 1), 1)
    return units, np.ones(len(units))


def _density(radius: Array, dim: int) -> Array:
    """The least informative prior on the unit ball, up to a constant: (r^-v J_v(j r))^2.

    Here v = dim/2 - 1. In one dimension it is cos^2(pi r / 2).
    """
    squared_zero = dim * eigenvalue_of_ball(dim) / 4
    return np.where(radius < 1, special.hyp0f1(dim / 2, -squared_zero * radius**2 / 4) ** 2, 0)


def _radius(share: Array, dim: int) -> Array:
    """The radius within which that prior has this share of its mass."""
    middles = (_RADII[1:] + _RADII[:-1]) / 2
    mass = np.r_[0, np.cumsum(_density(middles, dim) * middles ** (dim - 1))]
    radius: Array = np.interp(share, mass / mass[-1], _RADII)
    return radius
