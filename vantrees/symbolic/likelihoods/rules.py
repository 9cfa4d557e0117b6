"""Ever finer rules for the mean under a prior: Gauss up to three parameters, Sobol beyond.

Along the axes on which the information has narrow features, they are broken into panels.
"""

from collections.abc import Iterator
from itertools import product, repeat

import numpy as np
from scipy import special

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.symbolic.likelihoods import lines
from vantrees.symbolic.likelihoods.lines import Cells, Edges, Features
from vantrees.symbolic.likelihoods.regions import Region, radial_density

# Even orders have no node at the centre, where a formula is most often 0/0.
_ORDERS = {1: (8, 16, 32, 64, 128, 256), 2: (6, 10, 14, 22, 32), 3: (4, 6, 10, 14)}
_SOBOL_POWERS = (6, 7, 8, 9, 10)
_PANEL_ORDERS = (3, 5, 8, 12, 18, 27, 40, 64, 96, 144)
_MOST_DRAWN = 2**18
_SLAB, _SWEEPS = 128, 8  # points in a slab, and passes over all the axes
_LEAST_WEIGHT = 1e-30
_RADII = np.linspace(0, 1, 4001)


def refined(
    prior: Region, features: Features | None = None, most: float = np.inf
) -> Iterator[tuple[Array, Array]]:
    """Points in the parameters' own units, and weights that add up to 1, for up to `most` nodes."""
    found = _broken(prior, features, most) if features and features.axes else _plain(prior)
    for units, weights in found:
        kept = weights > _LEAST_WEIGHT * weights.max()
        if kept.sum() > most:
            return
        yield prior.at(units[kept]), weights[kept] / weights.sum()


def _plain(prior: Region) -> Iterator[tuple[Array, Array]]:
    if prior.dim in _ORDERS:
        return (_gauss(prior, order) for order in _ORDERS[prior.dim])
    draws = (_sobol(prior, power)[0] for power in _SOBOL_POWERS)
    return ((units, np.ones(len(units))) for units in draws)


def _broken(prior: Region, features: Features, most: float) -> Iterator[tuple[Array, Array]]:
    dim, count = prior.dim, len(features.axes)
    if count > (2 if dim in _ORDERS else 1):
        top = int(np.log2(min(most, _MOST_DRAWN)))
        for power in top - 1, top:
            yield _drawn(*_sobol(prior, power, count), prior, features)
        return
    smooth = _plain(prior) if count < dim else repeat((np.zeros((1, dim)), np.ones(1)))
    for rule, order in zip(smooth, _PANEL_ORDERS, strict=False):
        if (found := _crossed(*rule, prior, features, order, most)) is None:
            return
        yield found


def _gauss(prior: Region, order: int) -> tuple[Array, Array]:
    roots = special.roots_hermitenorm if prior.gaussian else special.roots_legendre
    places = np.array(list(product(range(order), repeat=prior.dim)))
    units, weights = (each[places] for each in roots(order))
    return units, weights.prod(axis=1) * (1 if prior.gaussian else prior.density(units))


def _sobol(prior: Region, power: int, extra: int = 0) -> tuple[Array, Array]:
    """Draws from the prior, and `extra` uniform numbers for each."""
    from scipy.stats import qmc

    # A rule that holds the last one as its half would seem to agree with it.
    sobol = qmc.Sobol(extra + prior.dim, seed=power if extra else 0)
    extras, shares = np.hsplit(sobol.random_base2(power) + 2.0**-31, [extra])  # never 0 or 1
    units = special.ndtri(shares)
    if prior.is_ball:
        squares = (units**2).sum(axis=1, keepdims=True)
        units *= _radius(special.chdtr(prior.dim, squares), prior.dim) / np.sqrt(squares)
    elif not prior.gaussian:
        units = np.sign(units) * _radius(np.abs(2 * shares - 1), 1)
    return units, extras


def _radius(share: Array, dim: int) -> Array:
    """The radius within which that prior has this share of its mass."""
    middles = (_RADII[1:] + _RADII[:-1]) / 2
    mass = np.r_[0, np.cumsum(radial_density(middles, dim) * middles ** (dim - 1))]
    radius: Array = np.interp(share, mass / mass[-1], _RADII)
    return radius


def _crossed(
    units: Array, weights: Array, prior: Region, features: Features, order: int, most: float
) -> tuple[Array, Array] | None:
    """The given rule on the smooth axes, times a Gauss rule in each panel of each other axis.

    None if that takes over `most` nodes.
    """
    units, same = np.unique(_smooth(units, features), axis=0, return_inverse=True)
    shares = np.bincount(same.ravel(), weights)
    units, shares = units[shares > 0], shares[shares > 0]
    origin, weights = np.arange(len(units)), np.ones(len(units))
    nodes, own = special.roots_legendre(order)
    for axis in features.axes:
        line, left, right = _panels(units, axis, prior, features)
        width = right - left
        if len(line) * order > most:
            return None
        units, origin, weights = (each[line.repeat(order)] for each in (units, origin, weights))
        units[:, axis] = (left[:, None] + np.outer(width, nodes + 1) / 2).ravel()
        weights = weights * np.outer(width, own).ravel()
    weights = weights * prior.density(units)
    totals = np.bincount(origin, weights, len(shares)).astype(float)
    return units, weights * (shares * matrices.reciprocal(totals))[origin]


def _drawn(units: Array, shares: Array, prior: Region, features: Features) -> tuple[Array, Array]:
    """Draws from the prior, with each other axis redrawn from its uniform `shares`.

    Half of an axis' points follow the prior, and half go equally to its panels.
    """
    units = _smooth(units, features)
    weights = matrices.reciprocal(prior.marginal(units, len(features.axes)))
    for axis in features.axes:
        line, left, right = _panels(units, axis, prior, features)
        width, middles = right - left, (left + right) / 2
        if prior.is_ball:
            squares = (units**2).sum(axis=1)[line] + middles**2
            mass = width * radial_density(np.sqrt(squares), prior.dim) + 1e-300
        else:
            mass = width * prior.density(middles[:, None])
        chance = (mass / np.bincount(line, mass)[line] + 1 / np.bincount(line)[line]) / 2
        ends = chance.cumsum()
        present = np.unique(line)
        targets = np.arange(len(present)) + shares[present, features.axes.index(axis)]
        at = np.searchsorted(ends, targets).clip(max=len(ends) - 1)
        units, shares, weights = (each[line[at]] for each in (units, shares, weights))
        units[:, axis] = left[at] + width[at] * (1 - (ends[at] - targets) / chance[at]).clip(0, 1)
        weights = weights * width[at] / chance[at]
    return units, _raked(units, weights * prior.density(units), prior, features)


def _raked(units: Array, weights: Array, prior: Region, features: Features) -> Array:
    """Give each thin slab across an axis its true mass, which takes out most of the noise."""
    dim, slabs = prior.dim, []
    nodes, own = special.roots_sh_legendre(3)
    for axis in features.axes:
        edges = np.unique(np.quantile(units[:, axis], np.linspace(0, 1, len(units) // _SLAB + 2)))
        places = edges[:-1, None] + np.outer(np.diff(edges), nodes)
        heights = prior.marginal(np.outer(places, np.eye(dim)[axis]), dim - 1)
        masses = np.diff(edges) * (heights.reshape(places.shape) @ own)
        slabs.append((np.searchsorted(edges[1:-1], units[:, axis]), masses))
    for slab, masses in slabs * _SWEEPS:
        totals = np.bincount(slab, weights, len(masses)).astype(float)
        weights = weights * (masses * matrices.reciprocal(totals))[slab]
    return weights


def _smooth(units: Array, features: Features) -> Array:
    return np.where(np.isin(np.arange(units.shape[1]), features.axes), 0.0, units)


def _panels(units: Array, axis: int, prior: Region, features: Features) -> Cells:
    reach = prior.reach(units, axis)
    even = lines.on_every_line(np.linspace(-1, 1, 13 if prior.gaussian else 5), len(units))
    even = even._replace(place=even.place * reach[even.line])
    line, place = lines.joined([features.edges(units, axis), even])
    return Edges(line, place.clip(-reach[line], reach[line])).cells()
