"""The eigenvalues that rounding leaves in a singular matrix, which floats alone cannot see.

They are near 1e-16 of the largest, and matter where everything else informs less still.
Eigenvalues here are those of the matrix with its diagonal scaled to 1.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from flint import arb_mat

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.matrices import Dense, reciprocal, unit_diagonal

# As shares of the largest eigenvalue: floats give eight digits of those above SMALL, and
# resolving the others leaves an error far below UNRESOLVED.
SMALL, UNRESOLVED = 1e-8, 1e-22


class Parts(NamedTuple):
    """Rows with matrix = positive' positive - negative' negative."""

    positive: Array
    negative: Array


def parts(matrix: Dense) -> Parts | None:
    """None if the matrix is far from singular.

    The small eigenvalues are those of W' matrix W, for their eigenvectors W. In that product
    nearly everything cancels, so floats alone will not do.
    """
    scaled, units = unit_diagonal(matrix.values)
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(scaled - np.diag(SMALL - (units == 0)))
        return None
    eigenvalues, vectors = np.linalg.eigh(scaled)
    small = eigenvalues < SMALL * eigenvalues[-1]
    powers = np.ldexp(1.0, np.frexp(units)[1])  # dividing by these is exact
    w = (powers * reciprocal(units))[:, None] * vectors[:, small]
    block = w.T @ _precise_product(matrix.values / powers / powers[:, None], w)
    eigenvalues[small], turn = np.linalg.eigh(block)
    vectors[:, small] = vectors[:, small] @ turn
    rows = np.sqrt(np.abs(eigenvalues))[:, None] * vectors.T * units
    least = UNRESOLVED * eigenvalues.max()
    return Parts(rows[eigenvalues > least], rows[eigenvalues < -least])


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


def raised_times(matrix: Dense, other: arb_mat, portable: bool) -> arb_mat:
    """(matrix + N'N) other. Any N is safe, and this one raises the negative eigenvalues to zero.

    Otherwise they would cancel real information. With `portable` the matrix is raised a little
    more, past what another machine's N could add.
    """
    product, found = balls.enclose(matrix.values) * other, parts(matrix)
    if found is None or not len(found.negative):
        return product
    negative = balls.enclose(found.negative)
    room = portable * UNRESOLVED * matrix.dim * matrix.values.diagonal()
    return product + negative.transpose() * (negative * other) + balls.diagonal_times(room, other)
