"""Positive semidefinite matrices, kept in the form in which they were given."""

import math
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError

Indices = NDArray[np.intp]

ASYMMETRY = 1e-6
# Negative eigenvalues, as shares of the largest: below NOISE they are left to the checker,
# up to TYPING they are put down to rounded entries, and beyond that they are a mistake.
NOISE = 1e-13
TYPING = 1e-3


@dataclass(frozen=True, eq=False)
class Diagonal:
    """diag(values). A single number stands for a multiple of the identity of any size."""

    values: Array

    @property
    def dim(self) -> int | None:
        return len(self.values) if self.values.ndim else None

    def diagonal(self, dim: int) -> Array:
        return np.broadcast_to(self.values, dim)

    def times(self, other: Array) -> Array:
        return (other.T * self.values).T


@dataclass(frozen=True, eq=False)
class Dense:
    """A symmetric matrix. `raised` tells whether a negative eigenvalue was raised to zero."""

    values: Array
    raised: bool = False

    @property
    def dim(self) -> int:
        return len(self.values)

    def times(self, other: Array) -> Array:
        return self.values @ other


@dataclass(frozen=True, eq=False)
class Factor:
    """Z'Z, which is never formed: that would square the condition number.

    `rows` is Z. With `places` it has only those of Z's `width` columns, and the others are zero.
    If Z was computed, the true T has |Ty| <= |Zy| + sum_j misfit_j |y_j|, over the same columns.
    """

    rows: Array
    places: Indices | None = None
    width: int = 0
    misfit: Array | None = None

    @property
    def dim(self) -> int:
        return self.rows.shape[1] if self.places is None else self.width

    @property
    def values(self) -> Array:
        """Z, with all its columns."""
        return self.rows if self.places is None else self.spread(self.rows.T).T

    def times(self, other: Array) -> Array:
        if self.places is None:
            return self.rows.T @ (self.rows @ other)
        return self.spread(self.rows.T @ (self.rows @ other[self.places]))

    def spread(self, entries: Array) -> Array:
        """From an entry for each column of `rows` to one for each of Z's."""
        if self.places is None:
            return entries
        whole = np.zeros((self.width, *entries.shape[1:]))
        whole[self.places] = entries
        return whole


@dataclass(frozen=True, eq=False)
class Inverse:
    """The inverse of the positive definite matrix `values`."""

    values: Array

    @property
    def dim(self) -> int:
        return len(self.values)

    def times(self, other: Array) -> Array:
        return np.linalg.solve(self.values, other)


Matrix = Diagonal | Dense | Factor | Inverse


def semidefinite(key: str, value: Any) -> Diagonal | Dense:
    """A number (times the identity), a diagonal, or a symmetric matrix."""
    if isinstance(value, Diagonal | Dense):
        return value
    found = checks.array(key, value)
    if found.ndim < 2:
        if (found < 0).any():
            raise InputError(f"{key} cannot have a negative diagonal entry; found {found.min():g}.")
        return Diagonal(_within_range(key, found))
    rows, columns = found.shape
    if rows != columns:
        raise InputError(f"{key} must be square; found {rows} rows of {columns} entries.")
    if rows > limits.DENSE_PARAMETERS:
        raise InputError(f"{key} has {rows} rows; the limit is {limits.DENSE_PARAMETERS}.")
    diagonal = _within_range(key, found.diagonal())
    if np.count_nonzero(found) == np.count_nonzero(diagonal) and diagonal.min() >= 0:
        return Diagonal(diagonal.copy())
    return _dense(key, found)


def factor(key: str, value: Any, misfit: Any = None) -> Factor:
    """Rows, or a single row."""
    if isinstance(value, Factor):
        return value
    rows = np.atleast_2d(checks.array(key, value))
    if rows.size > limits.FACTOR_NUMBERS:
        raise InputError(
            f"{key} is over the limit of {limits.FACTOR_NUMBERS:,} entries. Give the R of its QR "
            "decomposition."
        )
    sizes = np.abs(rows).max(axis=0)
    if misfit is not None:
        misfit = checks.array("misfit", misfit)
        if misfit.shape != sizes.shape or not 0 <= misfit.min() <= misfit.max() <= limits.SCALE:
            raise InputError(
                f"misfit must list a number from 0 to {limits.SCALE:g} for each column of {key}."
            )
    if sizes.max() > limits.SCALE:
        raise InputError(f"{key} has an entry above {limits.SCALE:g}. Change its units.")
    if is_out_of_range(sizes).any():
        raise InputError(
            f"{key} has a column whose entries are all below {1 / limits.SCALE:g}. Write 0, or "
            "change units."
        )
    used = np.flatnonzero(sizes if misfit is None else sizes + misfit)
    if not 0 < 4 * len(used) < len(sizes):
        return Factor(rows, misfit=misfit)
    return Factor(rows[:, used], used, len(sizes), None if misfit is None else misfit[used])


def is_out_of_range(sizes: Array) -> NDArray[np.bool]:
    """Of the largest entries of a factor's columns."""
    return (sizes > limits.SCALE) | ((sizes > 0) & (sizes < 1 / limits.SCALE))


def _within_range(key: str, diagonal: Array) -> Array:
    if ((diagonal > 0) & (diagonal < 1 / limits.NUMBER)).any():
        raise InputError(
            f"{key} has a diagonal entry below {1 / limits.NUMBER:g}. Write 0, or change units."
        )
    return diagonal


def _dense(key: str, matrix: Array) -> Dense:
    # Scaling the diagonal to 1 makes the tests independent of units. A row without a positive
    # diagonal entry has no unit of its own, and must be zero to within the others' rounding.
    diagonal = matrix.diagonal()
    fallback = max(1e-12 * np.abs(diagonal).max(), 1 / limits.NUMBER)
    units = np.sqrt(np.where(diagonal > 0, diagonal, fallback))
    scaled = matrix / np.outer(units, units)
    skew = np.abs(scaled - scaled.T)
    if skew.max() > ASYMMETRY:
        i, j = np.unravel_index(skew.argmax(), skew.shape)
        raise InputError(
            f"{key} must be symmetric, but row {i + 1}, column {j + 1} is {matrix[i, j]:g} "
            f"and row {j + 1}, column {i + 1} is {matrix[j, i]:g}."
        )
    matrix = (matrix + matrix.T) / 2
    eigenvalues = np.linalg.eigvalsh(scaled := (scaled + scaled.T) / 2)
    negative = -eigenvalues[0] / np.abs(eigenvalues).max()
    if negative > TYPING:
        raise InputError(
            f"{key} must be positive semidefinite, but with its diagonal scaled to 1 it has the "
            f"eigenvalue {eigenvalues[0]:.3g}. Check its entries, or give more digits."
        )
    # Only rounding error is left in the rows that have no unit. Exact zeros there keep every
    # later rescaling of the matrix as definite as this one.
    unitless = ~np.outer(diagonal > 0, diagonal > 0)
    matrix[unitless] = scaled[unitless] = 0
    if negative <= NOISE:
        return Dense(matrix)
    eigenvalues, vectors = np.linalg.eigh(scaled)
    lift = (units * (diagonal > 0))[:, None] * vectors * np.sqrt(np.maximum(-eigenvalues, 0))
    return Dense(matrix + lift @ lift.T, raised=True)


def unit_diagonal(matrices: Array) -> tuple[Array, Array]:
    """(S, u) with matrix = diag(u) S diag(u), for one matrix or a stack. Zero rows have u = 0."""
    units = np.sqrt(np.maximum(np.diagonal(matrices, axis1=-2, axis2=-1), 0))
    inverse = reciprocal(units)
    return matrices * inverse[..., :, None] * inverse[..., None, :], units


def reciprocal(values: Array) -> Array:
    """1/x, and 0 where x is 0."""
    inverse: Array = np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values != 0)
    return inverse


def upper_factor(rows: Array) -> Array:
    """The R of a QR decomposition, for one matrix or a stack."""
    return cast(Array, np.linalg.qr(rows, mode="r"))


def are_same(one: Matrix, other: Matrix) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, Factor) and isinstance(other, Factor):
        parts = attrgetter("dim", "places", "rows", "misfit")
        return all(map(np.array_equal, parts(one), parts(other)))
    return np.array_equal(one.values, other.values)


def rank_at_most(matrix: Matrix) -> float:
    if matrix.dim is None:
        return math.inf
    if isinstance(matrix, Factor) and matrix.misfit is not None:  # a zero row may be rounding's
        return len(matrix.rows)
    values = matrix.rows if isinstance(matrix, Factor) else matrix.values
    return int(np.count_nonzero(values) if values.ndim == 1 else values.any(axis=1).sum())


def whitening(matrix: Array) -> Array:
    """Columns W with W' matrix W = I, as many as the matrix's numerical rank."""
    scaled, units = unit_diagonal(matrix)
    eigenvalues, vectors = np.linalg.eigh(scaled)
    kept = eigenvalues > NOISE * eigenvalues[-1]
    columns: Array = reciprocal(units)[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])
    return columns
