"""Rules that are broken into panels along the axes on which the information has narrow features."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.symbolic.likelihoods import lines
from vantrees.symbolic.likelihoods.lines import Features, Range

_SLAB, _SWEEPS = 128, 8  # points in a slab, and passes over all the axes


class _Panels(NamedTuple):
    """In order along each line in turn."""

    line: Any
    left: Array
    width: Array


def crossed(
    units: Array, weights: Array, prior: Range, features: Features, order: int, most: float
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
        line, left, width = _panels(units, axis, prior, features)
        if len(line) * order > most:
            return None
        units, origin, weights = (each[line.repeat(order)] for each in (units, origin, weights))
        units[:, axis] = (left[:, None] + np.outer(width, nodes + 1) / 2).ravel()
        weights = weights * np.outer(width, own).ravel()
    weights = weights * prior.density(units)
    totals = np.bincount(origin, weights, len(shares)).astype(float)
    return units, weights * (shares * matrices.reciprocal(totals))[origin]


def drawn(units: Array, shares: Array, prior: Range, features: Features) -> tuple[Array, Array]:
    """Draws from the prior, with each other axis redrawn from its uniform `shares`.

    Half of an axis' points follow the prior, and half go equally to its panels.
    """
    units = _smooth(units, features)
    weights = matrices.reciprocal(prior.marginal(units, len(features.axes)))
    for axis in features.axes:
        line, left, width = _panels(units, axis, prior, features)
        middles = left + width / 2
        if prior.region.round and not prior.gaussian:
            squares = (units**2).sum(axis=1)[line] + middles**2
            mass = width * lines.radial_density(np.sqrt(squares), prior.region.dim) + 1e-300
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


def _raked(units: Array, weights: Array, prior: Range, features: Features) -> Array:
    """Give each thin slab across an axis its true mass, which takes out most of the noise."""
    dim, slabs = prior.region.dim, []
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


def _panels(units: Array, axis: int, prior: Range, features: Features) -> _Panels:
    reach = prior.reach(units, axis)
    even = lines.on_every_line(np.linspace(-1, 1, 13 if prior.gaussian else 5), len(units))
    even = even._replace(place=even.place * reach[even.line])
    line, place = lines.joined([features.edges(units, axis), even])
    order = np.lexsort([place, line])
    line, place = line[order], place.clip(-reach[line], reach[line])[order]
    is_panel = (line[1:] == line[:-1]) & (np.diff(place) > 0)
    return _Panels(line[1:][is_panel], place[:-1][is_panel], np.diff(place)[is_panel])
