"""A site's rows as a triangular factor of its information. This step is in floating point."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import upper_factor
from vantrees.tables.cells import Indices

# With every column scaled to length 1, a singular value below the first counts as zero. Below the
# second, it is taken for the rounding of columns that are exactly dependent.
NO_INFORMATION, ROUNDING = 1e-12, 1e-14
PILE = 2**20  # numbers that wait to be factored together
SLICE_RATIO = 24  # a slice's rows for each of its columns


def triangle(rows: Array, has_intercept: bool, people: Indices | None, correlation: float) -> Array:
    """R with R'R = Z' V^-1 Z, where V is the correlation matrix of the rows' noise.

    A column that is a constant multiple of the intercept's is set aside during the QR. Rounding
    would otherwise pass for a little information on it.
    """
    multiples = np.zeros(rows.shape[1])
    if has_intercept:
        ratios = rows[0] / rows[0, 0]
        likely = np.flatnonzero((rows[:100] == rows[:100, :1] * ratios).all(axis=0))[1:]
        constant = likely[(rows[:, likely] == rows[:, :1] * ratios[likely]).all(axis=0)]
        multiples[constant] = ratios[constant]
    if multiples.any():
        rows = rows * (multiples == 0)
    if people is not None and correlation:
        rows = decorrelated(rows, people, correlation)
    upper = upper_factor(_condensed(rows))
    upper[0] += upper[0, 0] * multiples
    return upper


def joined(triangles: Iterable[Array], has_intercept: bool) -> Array:
    """The triangle of all the rows, from those of their blocks. It holds two at a time."""
    return reduce(lambda *two: triangle(np.vstack(two), has_intercept, None, 0), triangles)


def _condensed(rows: Array) -> Array:
    """Fewer rows with the same Z'Z. A QR is twice as quick on slices that stay in the cache."""
    width = rows.shape[1]
    height = SLICE_RATIO * width
    if (end := len(rows) // height * height) < 2 * height:
        return rows
    triangles = upper_factor(rows[:end].reshape(-1, height, width))
    return np.vstack([*triangles, rows[end:]])


def decorrelated(rows: Array, people: Indices, correlation: float) -> Array:
    """V^-1/2 Z. For a person's m rows V has the eigenvalue 1 + (m - 1) r along their mean, and
    1 - r across it."""
    _, person, sizes = np.unique(people, return_inverse=True, return_counts=True)
    along = 1 + (sizes - 1) * correlation
    if along.min() <= 0:
        raise InputError(
            f"a person has {sizes.max()} rows, so correlation must be above "
            f"{-1 / (sizes.max() - 1):.3g}; found {correlation:g}."
        )
    means = np.column_stack([np.bincount(person, column) / sizes for column in rows.T])[person]
    across = (rows - means) / np.sqrt(1 - correlation)
    return np.asarray(across + means / np.sqrt(along)[person, None])


def blind_directions(
    triangles: Iterable[Array], own_intercepts: bool
) -> tuple[Array, Array, float]:
    """The lengths of the design's columns, an orthonormal basis of its null space in them, and
    its least singular value that could be more than rounding.

    A site's own intercept absorbs the first row of its triangle, so the other rows decide.
    """
    skip, squares, cells = int(own_intercepts), np.zeros(()), 0
    pile, tops = [], []
    for upper in triangles:
        squares = squares + (upper[:, skip:] ** 2).sum(axis=0)
        tops += [upper[0] * np.sign(upper[0, 0])] if own_intercepts else []
        pile.append(upper[skip:, skip:])
        if (cells := cells + pile[-1].size) > PILE + 4 * len(squares) ** 2:
            pile, cells = [upper_factor(np.vstack(pile))], 0
    units = np.where(squares > 0, np.sqrt(squares), 1)
    rest = np.vstack([np.zeros((len(units),) * 2), *pile])
    _, singular, directions = np.linalg.svd(upper_factor(rest / units))
    blind = directions[singular < NO_INFORMATION]
    if own_intercepts:
        firsts = np.array(tops)
        blind = np.linalg.qr(np.hstack([-blind @ (firsts[:, 1:] / units).T, blind]).T)[0].T
        units = np.append(firsts[:, 0], units)
    return units, blind, float(singular[singular > ROUNDING].min(initial=1))
