"""The eigenvalues that rounding leaves in a singular matrix, which floats alone cannot see.

They are near 1e-16 of the largest, and matter where everything else informs less still.
Eigenvalues here are those of the matrix with its diagonal scaled to 1.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from flint import arb_mat

from vantrees import balls
from vantrees.checks import Array
from vantrees.matrices import Dense, reciprocal, unit_diagonal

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
    nearly everything cancels, so it is taken in balls.
    """
    scaled, units = unit_diagonal(matrix.values)
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(scaled - np.diag(SMALL - (units == 0)))
        return None
    eigenvalues, vectors = np.linalg.eigh(scaled)
    small = eigenvalues < SMALL * eigenvalues[-1]
    with balls.precision():
        w = balls.enclose(reciprocal(units)[:, None] * vectors[:, small])
        block = balls.midpoints(w.transpose() * balls.enclose(matrix.values) * w)
    eigenvalues[small], turn = np.linalg.eigh(block)
    vectors[:, small] = vectors[:, small] @ turn
    rows = np.sqrt(np.abs(eigenvalues))[:, None] * vectors.T * units
    least = UNRESOLVED * eigenvalues.max()
    return Parts(rows[eigenvalues > least], rows[eigenvalues < -least])


def raised(matrix: Dense, portable: bool) -> arb_mat:
    """The matrix plus N'N, which is safe for any N, with its negative eigenvalues raised to zero.

    Otherwise they would cancel real information. With `portable` it is raised a little more, past
    what another machine's N could add.
    """
    values, found = balls.enclose(matrix.values), parts(matrix)
    if found is None or not len(found.negative):
        return values
    negative = balls.enclose(found.negative)
    room = portable * UNRESOLVED * matrix.dim * matrix.values.diagonal()
    return values + negative.transpose() * negative + balls.enclose(np.diag(room))
