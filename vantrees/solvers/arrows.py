"""Arrow matrices: symmetric, and diagonal outside their first few rows and columns.

One is stored as those first columns, followed by a column with the rest of the diagonal. So it is
taller than it is wide, and arrows add as plain arrays.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import matrices


def is_arrow(matrix: Array) -> bool:
    return matrix.ndim == 2 and matrix.shape[0] > matrix.shape[1]


def gram(rows: Array, places: NDArray[np.intp], slots: int) -> Array:
    """The sum of Z'Z. The last column of each Z belongs to the slot at its place, of `slots`."""
    shared = rows.shape[2] - 1
    arrow = np.zeros((shared + slots, shared + 1))
    flat = rows.reshape(-1, shared + 1)
    arrow[:shared, :-1] = (flat.T @ flat)[:-1, :-1]
    arrow[shared + places] = (rows[:, None, :, -1] @ rows)[:, 0]
    return arrow


def times(arrow: Array, matrix: Array) -> Array:
    shared = arrow.shape[1] - 1
    product: Array = arrow[:, :-1] @ matrix[:shared]
    product[:shared] += arrow[shared:, :-1].T @ matrix[shared:]
    product[shared:] += arrow[shared:, -1:] * matrix[shared:]
    return product


def divider(arrow: Array, ridge: float) -> Callable[[Array], Array]:
    """X -> (K + ridge I)^-1 X for a semidefinite K, by the Schur complement of its diagonal."""
    shared = arrow.shape[1] - 1
    edge, diagonal = arrow[shared:, :-1], arrow[shared:, -1:] + ridge
    ratios = edge / diagonal
    levels, vectors = np.linalg.eigh(arrow[:shared, :-1] - edge.T @ ratios)
    inverse = vectors / (np.maximum(levels, 0) + ridge) @ vectors.T

    def divided(matrix: Array) -> Array:
        head = inverse @ (matrix[:shared] - ratios.T @ matrix[shared:])
        return np.vstack([head, matrix[shared:] / diagonal - ratios @ head])

    return divided


def preconditioner(
    arrow: Array, stiffness: Array | float, ridge: float, columns: int
) -> Callable[[Array], Array]:
    """Ignores the edge, but adds a matrix of `stiffness`: the first for each of the first few rows,
    and then one for each other row."""
    shared = arrow.shape[1] - 1
    stiffness = np.broadcast_to(stiffness, (len(arrow) - shared + 1, columns, columns))
    (levels, left), (bends, right) = map(np.linalg.eigh, (arrow[:shared, :-1], stiffness[0]))
    sums = np.maximum(levels, 0)[:, None] + np.maximum(bends, 0) + ridge
    tail = np.linalg.inv((arrow[shared:, -1:, None] + ridge) * np.eye(columns) + stiffness[1:])

    def divided(matrix: Array) -> Array:
        head = left @ (left.T @ matrix[:shared] @ right / sums) @ right.T
        return np.vstack([head, (tail @ matrix[shared:, :, None])[..., 0]])

    return divided


def whitening(matrix: Array) -> Array:
    """`matrices.whitening` of a full matrix. It is quick if the sparse rows make that an arrow."""
    diagonal = matrix.diagonal()
    is_own = (2 * np.count_nonzero(matrix, axis=1) < len(matrix)) & (diagonal > 0)
    own, shared = np.flatnonzero(is_own), np.flatnonzero(~is_own)
    if not 0 < len(shared) < len(own) == np.count_nonzero(matrix[own][:, own]):
        return matrices.whitening(matrix)
    edge = matrix[np.ix_(own, shared)]
    ratios = edge / diagonal[own, None]
    # What the subtraction leaves of a direction without information is rounding error.
    ridge = np.diag(matrices.NOISE * diagonal[shared])
    head = matrices.whitening(matrix[np.ix_(shared, shared)] - edge.T @ ratios + ridge)
    columns = np.zeros((len(matrix), len(own) + head.shape[1]))
    columns[own, np.arange(len(own))] = diagonal[own] ** -0.5
    columns[shared, len(own) :], columns[own, len(own) :] = head, -ratios @ head
    return columns
