"""Sites' rows as factors of their information, with a proved bound on what rounding changed.

Every array is a stack, with an entry for each site. A sum of k products, in any order, is off by at
most k UNIT times the sum of their sizes, to first order. ABOVE covers the higher orders, and the
rounding of the bounds themselves.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices, upper_factor

UNIT, ABOVE = 2.0**-53, 1 + 1e-6
GRID = 2.0**-26  # the product of two multiples of this is one of 2 UNIT
UNDERFLOW = 1e-140  # more than it can take from a column's length, where squares lose most
# With every column scaled to length 1, a singular value below the first counts as zero. Below the
# second, it is taken for the rounding of columns that are exactly dependent.
NO_INFORMATION, ROUNDING = 1e-12, 1e-14
PILE = 2**20  # numbers that wait to be factored together
SLICE_RATIO = 24  # a slice's rows for each of its columns


class Fit(NamedTuple):
    """Rows R that stand for a true design T: for every y,

    |Ty| <= sqrt(1 + excess) (|Ry| + sum_j misfit_j |y_j|).
    """

    rows: Array
    misfit: Array
    excess: Array

    @classmethod
    def within(cls, rows: Array, errors: Array | float = 0.0) -> "Fit":
        """Rows whose columns are at most `errors` away from the true ones."""
        return cls(rows, np.zeros_like(rows[:, 0]) + errors, np.zeros(len(rows)))


def lengths(rows: Array) -> Array:
    """Those of the columns."""
    return np.asarray(np.sqrt(np.vecdot(rows.mT, rows.mT)))


def weighted(rows: Array, weights: Array) -> Fit:
    """T = diag(weights) rows, for weights of at most 1. It overwrites the rows."""
    underflow = UNDERFLOW * rows.any(axis=1)
    rows *= weights[..., None]
    return Fit.within(rows, ABOVE * UNIT * lengths(rows) + underflow)


def decorrelated(rows: Array, people: Indices, correlation: float) -> Fit:
    """T = V^-1/2 rows, where V is the correlation matrix of their noise.

    For a person's m rows V has the eigenvalue 1 + (m - 1) r along their mean, and 1 - r across it.
    The mean is off by m UNIT times the mean size, which enters the two parts with opposite signs.
    Each part takes six more roundings at most. `people` counts from 0 through all the sites.
    """
    sizes = np.bincount(people.ravel())
    distinct, which = np.unique(sizes, return_inverse=True)
    # For a negative correlation, floats would cancel.
    eigenvalues = [float(1 + (m - 1) * Fraction(correlation)) for m in distinct.tolist()]
    along, across = 1 / np.sqrt(eigenvalues)[which], 1 / math.sqrt(1 - correlation)
    sums = (np.bincount(people.ravel(), column.ravel()) for column in np.moveaxis(rows, -1, 0))
    means = np.column_stack([column / sizes for column in sums])[people]
    shift = sizes * (sizes > 1) * (np.abs(along - across) + 4 * UNIT * (along + across))
    errors = lengths(rows * shift[people, None])
    rest = (rows - means) * across
    means *= along[people, None]
    errors += 6 * (lengths(rest) + lengths(means))
    rest += means
    return Fit.within(rest, ABOVE * UNIT * errors + UNDERFLOW * rows.any(axis=1))


def joined(blocks: Iterable[Fit], multiples: Array) -> Fit:
    """All the blocks' rows, `condensed`. It holds two at a time."""

    def both(one: Fit, other: Fit) -> Fit:
        rows = np.concatenate([one.rows, other.rows], axis=1)
        misfit = ABOVE * np.hypot(one.misfit, other.misfit)
        return condensed(Fit(rows, misfit, np.maximum(one.excess, other.excess)), multiples)

    return reduce(both, (condensed(block, multiples) for block in blocks))


def condensed(fit: Fit, multiples: Array) -> Fit:
    """The same design by no more rows than columns. Misfits add, and the 1 + excess multiply.

    A QR is quicker on slices that stay in the cache. Some columns are known `multiples` of the
    first, and the others have a 0 there.
    """
    rows, misfit, excess = fit
    sites, _, width = rows.shape
    while (height := rows.shape[1]) > width:
        count = max(height // (SLICE_RATIO * width), 1)
        end = height // count * count
        slices = _factored(rows[:, :end].reshape(sites, count, -1, width), multiples[:, None])
        rows = np.concatenate([slices.rows.reshape(sites, -1, width), rows[:, end:]], axis=1)
        misfit = ABOVE * (misfit + lengths(slices.misfit))
        excess = ABOVE * (excess + (1 + excess) * slices.excess.max(axis=1))
    return Fit(rows, misfit, excess)


def _factored(rows: Array, multiples: Array) -> Fit:
    """For any Q and R, with Z = QR + E: |Zy| <= |Q| |Ry| + sum_j |E_j| |y_j|. So no QR is trusted.

    |Q|^2 <= 1 + |Q'Q - I|. E_j is the computed residual, but for the rounding of QR_j, which is at
    most k UNIT |Q| sum_i |R_ij| if R_j has k entries that are not zero.
    """
    # Rounding would pass for a little information on a multiple of the first column.
    q, upper = np.linalg.qr(rows * (multiples == 0)[..., None, :] if multiples.any() else rows)
    upper[..., 0, :] += upper[..., 0, :1] * multiples
    excess = skewness(*gram(q))
    residual = (upper.mT @ q.mT).mT
    residual -= rows
    terms = np.count_nonzero(upper, axis=-2)
    products = terms * UNIT * np.sqrt(1 + excess)[..., None] * np.abs(upper).sum(axis=-2)
    is_used = terms > 0
    if not is_used.all():
        is_used |= rows.any(axis=-2)
    return Fit(upper, ABOVE * (lengths(residual) + products) + UNDERFLOW * is_used, excess)


def gram(rows: Array) -> tuple[Array, Array]:
    """Q'Q, and a bound on the norm of its rounding that is tight for columns of length 1.

    With Q = H + L for H on the GRID, every partial sum of H'H is a float as long as it is below 2.
    The rest is the symmetric part of (H + Q)'L, which is tiny.
    """
    height, width = rows.shape[-2:]
    high = rows * (1 / GRID)
    np.rint(high, out=high)
    high *= GRID
    low, product = rows - high, high.mT @ high
    high += rows
    rest = high.mT @ low
    squares, small = np.linalg.diagonal(product), math.sqrt(height * width) * GRID / 2
    errors = (2 * np.sqrt(squares.sum(axis=-1)) + small) * small
    errors += (squares.max(axis=-1, initial=0) > 1.5) * squares.sum(axis=-1)
    product = product + (rest + rest.mT) / 2
    return product, ABOVE * UNIT * ((height + 2) * errors + np.linalg.matrix_norm(product))


def skewness(product: Array, error: Array | float) -> Array:
    """At least |Q'Q - I|, from Q's `gram`."""
    return np.asarray(ABOVE * (np.linalg.matrix_norm(product - np.eye(product.shape[-1])) + error))


def blind_directions(
    stacks: Iterable[tuple[Indices, Array]], own_intercepts: bool
) -> tuple[Array, Array, float]:
    """The lengths of the design's columns, an orthonormal basis of its null space in them, and
    its least singular value that could be more than rounding. A stack is some sites' factors.

    A site's own intercept absorbs the first row of its triangle, so the other rows decide.
    """
    skip, squares, cells = int(own_intercepts), np.zeros(()), 0
    pile: list[Array] = []
    tops: dict[int, Array] = {}
    for sites, rows in stacks:
        squares = squares + (rows[..., skip:] ** 2).sum(axis=(0, 1))
        if own_intercepts:
            rows = upper_factor(rows)
            tops |= dict(zip(sites.tolist(), rows[:, 0] * np.sign(rows[:, 0, :1]), strict=True))
        pile.append(rows[:, skip:, skip:].reshape(len(rows) * (rows.shape[1] - skip), len(squares)))
        if (cells := cells + pile[-1].size) > PILE + 4 * len(squares) ** 2:
            pile, cells = [upper_factor(np.vstack(pile))], 0
    units = np.where(squares > 0, np.sqrt(squares), 1)
    rest = np.vstack([np.zeros((len(units),) * 2), *pile])
    _, singular, directions = np.linalg.svd(upper_factor(rest / units))
    blind = directions[singular < NO_INFORMATION]
    if own_intercepts:
        firsts = np.array([tops[site] for site in sorted(tops)])
        blind = np.linalg.qr(np.hstack([-blind @ (firsts[:, 1:] / units).T, blind]).T)[0].T
        units = np.append(firsts[:, 0], units)
    return units, blind, float(singular[singular > ROUNDING].min(initial=1))
