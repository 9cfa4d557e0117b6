"""The eigenvalues that rounding leaves in a singular matrix, which floats alone cannot see.

They are near 1e-16 of the largest, and matter where everything else informs less still.
Eigenvalues here are those of the matrix with its diagonal scaled to 1.
"""

from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Dense, reciprocal, unit_diagonal

# As shares of the largest eigenvalue: floats give eight digits of those above SMALL, and
# resolving the others leaves an error far below UNRESOLVED.
SMALL, UNRESOLVED = 1e-8, 1e-22

Either = TypeVar("Either", bound=Balls)


class Parts(NamedTuple):
    """Rows with matrix = positive' positive - negative' negative."""

    positive: Array
    negative: Array


def parts(matrix: Dense) -> Parts | None:
    """None if the matrix is far from singular."""
    if (found := _resolved(matrix.values[None])) is None:
        return None
    (signs,), (rows,) = found
    return Parts(rows[signs > 0], rows[signs < 0])


def _resolved(matrices: Array) -> tuple[Array, Array] | None:
    """Signs and rows with matrix = sum sign row' row, for a stack. None if none is near singular.

    The small eigenvalues are those of W' matrix W, for their eigenvectors W. In that product
    nearly everything cancels, so floats alone will not do.
    """
    scaled, units = unit_diagonal(matrices)
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(scaled - (SMALL - (units == 0))[:, None] * np.eye(units.shape[1]))
        return None
    eigenvalues, vectors = np.linalg.eigh(scaled)
    powers = np.ldexp(1.0, np.frexp(units)[1])  # dividing by these is exact
    even, back = matrices / powers[:, None] / powers[..., None], powers * reciprocal(units)
    counts = (eigenvalues < SMALL * eigenvalues[:, -1:]).sum(axis=1)
    for count in set(counts.tolist()) - {0}:
        at = counts == count
        w = back[at, :, None] * (small := vectors[at, :, :count])
        eigenvalues[at, :count], turn = np.linalg.eigh(w.mT @ _precise_product(even[at], w))
        vectors[at, :, :count] = small @ turn
    are_resolved = np.abs(eigenvalues) > UNRESOLVED * eigenvalues[:, -1:]
    rows = np.sqrt(np.abs(eigenvalues))[..., None] * vectors.mT * units[:, None]
    return np.sign(eigenvalues) * are_resolved, rows


def _precise_product(left: Array, right: Array) -> Array:
    """To about 1e-26, for entries up to 2 and a product near 0.

    Each is cut into slices of 20 bits, whose leading products floats add without error.
    """
    (a, b, c), (x, y, z) = _slices(left), _slices(right)
    product: Array = a @ x + (a @ y + b @ x) + (b @ y + (a + b) @ z + c @ right)
    return product


def _slices(values: Array) -> tuple[Array, Array, Array]:
    first = np.round(values * 2.0**20) / 2.0**20
    second = np.round((values - first) * 2.0**40) / 2.0**40
    return first, second, values - first - second


def raised_times(matrices: Array, other: Either, portable: bool) -> Either:
    """(matrix + N'N) other, for a stack. Any N is safe, and this one raises the negative
    eigenvalues to zero, which would otherwise cancel real information.

    With `portable` such a matrix is raised a little more, past what another machine's N could add.
    """
    product, found = other.of(matrices) @ other, _resolved(matrices)
    if found is None or not (are_negative := found[0] < 0).any():
        return product
    negative = other.of((found[1] * are_negative[..., None])[:, are_negative.any(axis=0)])
    shares = portable * UNRESOLVED * len(other) * are_negative.any(axis=1, keepdims=True)
    room: Array = (shares * np.linalg.diagonal(matrices))[..., None]
    return product + negative.mT @ (negative @ other) + other * other.of(room)
