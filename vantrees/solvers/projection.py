"""A step's way back into a client's region, and how the result follows a change of the step.

Distance is Bregman's for sum b^2 / (2 - 2 bend b), whose gradient is `mirror`. That is Euclid's in
a flat region, and in a bent one it keeps the projection in closed form.
"""

from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import reciprocal
from vantrees.numerics.regions import Filling, Regions


def mirror(regions: Regions, shares: Array) -> Array:
    """(prices - 1) / (2 bend)."""
    if regions.are_flat:
        return shares.copy()
    return shares * (1 - regions.bends * shares / 2) * regions.prices(shares)


def pace(regions: Regions, rank: int) -> Array:
    """The size of a natural step, in the mirror's units."""
    even = regions.even(rank)[:, None]
    return np.asarray(rank * even * regions.prices(even))[:, 0]


def penalty(regions: Regions, shares: Array, change: Array, steps: Array) -> float:
    """Twice the distance from B to B+ over s, but for a term that depends on B alone.

    `change` is the diagonal of (mirror B+ - mirror B) / s.
    """
    odds = regions.odds(shares)
    return float(2 * np.vdot(change, shares) - np.vecdot(odds, odds) @ (1 / steps))


def project(regions: Regions, points: Array) -> Filling:
    """The b with mirror(b) = points - shift - pressure prices(b), as far as 0 and 1 allow."""
    return regions.filled(_nearest, points, points.max(axis=1, keepdims=True))


def _nearest(regions: Regions, points: Array) -> tuple[Array, Array]:
    if regions.are_flat:
        return regions.poured(points, 1)
    points = np.maximum(points, 0)
    return regions.poured(2 * points / (1 + np.sqrt(1 + 2 * regions.bends * points)), 1)


class Response(NamedTuple):
    """Each share follows its point with its slope, less what keeps them all in the region.

    The `normals` of the limits that bind are orthonormal, with the slopes as weights.
    """

    points: Array
    slopes: Array
    normals: list[Array]

    @classmethod
    def of(cls, regions: Regions, filling: Filling, points: Array, slopes: Array) -> "Response":
        normals = [_unit(regions.prices(filling.shares) * (filling.level > 0), slopes, 0)]
        if (is_tight := filling.shift > 0).any():
            rest = is_tight * (1 - normals[0] * np.vecdot(normals[0], slopes)[:, None])
            normals.append(_unit(rest, slopes, 1e-20 * slopes.sum(axis=1)))
        return cls(points, slopes, normals)

    def balance(self, changes: Array) -> None:
        """Take from the `changes` of the shares what would leave the region."""
        for normal in self.normals:
            changes -= self.slopes * normal * np.vecdot(normal, changes)[:, None]


def response(regions: Regions, filling: Filling, points: Array, stretch: Array) -> Response:
    """That of `project`, had the steps been `stretch` times as long."""
    shares, stretch = filling.shares, stretch[:, None]
    start = mirror(regions, shares)
    stiffness = 1 + stretch * ((1 + regions.bends * filling.level) ** 2 - 1)
    slopes = ((shares > 0) & (shares < 1)) * (1 - regions.bends * shares) ** 3 / stiffness
    return Response.of(regions, filling, start + stretch * (points - start), slopes)


def _unit(vectors: Array, weights: Array, least: Array | float) -> Array:
    squares = np.vecdot(vectors**2, weights)
    return vectors * reciprocal(np.sqrt(squares * (squares > least)))[:, None]
