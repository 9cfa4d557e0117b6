"""Factors J = L L' of full column rank, found in batches. Rank is judged free of units."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import (
    Dense,
    Diagonal,
    Factor,
    Inverse,
    Matrix,
    reciprocal,
    unit_diagonal,
    upper_factor,
)

EPSILON = float(np.finfo(float).eps)
CLEARLY_DEFINITE = 1e-4  # the least pivot at which Cholesky's factor settles the rank


class Stack(NamedTuple):
    """The L' of the matrices at `places`, which have one rank."""

    places: NDArray[np.intp]
    rows: Array


def factorise(matrices: Sequence[Matrix], dim: int) -> list[Stack]:
    """Zero matrices are left out."""
    alike = defaultdict(list)
    for place, matrix in enumerate(matrices):
        alike[type(matrix), len(matrix.values) if isinstance(matrix, Factor) else dim].append(place)
    batches = [
        (np.array(places[part]), height * dim)
        for (_, height), places in alike.items()
        for part in threads.batches(len(places), height * dim)
    ]

    def of_batch(places: NDArray[np.intp]) -> list[Stack]:
        rows, kept = _rows([matrices[place] for place in places], dim)
        ranks = kept.sum(axis=1)
        return [
            Stack(places[same], rows[kept & same[:, None]].reshape(-1, rank, dim))
            for rank in set(ranks.tolist()) - {0}
            for same in [ranks == rank]
        ]

    by_rank = defaultdict(list)
    with threads.mapper([len(places) * each for places, each in batches]) as spread:
        for stacks in spread(of_batch, [places for places, _ in batches]):
            for stack in stacks:
                by_rank[stack.rows.shape[1]].append(stack)
    return [Stack(*map(np.concatenate, zip(*same, strict=True))) for same in by_rank.values()]


def _rows(alike: Sequence[Matrix], dim: int) -> tuple[Array, NDArray[np.bool]]:
    """Rows of each matrix, and which of them stand above rounding error."""
    if isinstance(alike[0], Diagonal):
        roots = np.sqrt([np.broadcast_to(matrix.values, dim) for matrix in alike])
        return roots[:, :, None] * np.eye(dim), roots > 0
    values = np.array([matrix.values for matrix in alike])
    if isinstance(alike[0], Factor):
        units = np.linalg.norm(values, axis=1, keepdims=True)
        _, singular, rows = np.linalg.svd(values * reciprocal(units), full_matrices=False)
        kept = singular > 4 * EPSILON * np.sqrt(values[0].size) * singular[:, :1]
        return singular[:, :, None] * rows * units, kept
    scaled, units = unit_diagonal(values)
    if isinstance(alike[0], Inverse):
        rows = np.linalg.inv(np.linalg.cholesky(scaled)) / units[:, None, :]
        return rows, np.ones(units.shape, bool)
    assert isinstance(alike[0], Dense)
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(scaled)
        if np.diagonal(lower, axis1=1, axis2=2).min() > CLEARLY_DEFINITE:
            return lower.mT * units[:, None, :], np.ones(units.shape, bool)
    eigenvalues, vectors = np.linalg.eigh(scaled)
    kept = eigenvalues > 4 * EPSILON * np.sqrt(dim) * eigenvalues[:, -1:]
    return np.sqrt(eigenvalues * kept)[:, :, None] * vectors.mT * units[:, None, :], kept


def triangle(parts: Iterator[Array], dim: int) -> Array:
    """A square R with R'R = the sum of Z'Z over the rows Z of every part, by QR."""
    upper: Array = np.zeros((dim, dim))
    for part in parts:
        rows = part.reshape(-1, dim)
        height = max(4 * dim, threads.BATCH // dim)
        for start in range(0, len(rows), height):
            upper = upper_factor(np.vstack([_shortened(rows[start : start + height]), upper]))
    return upper


def _shortened(rows: Array) -> Array:
    """Rows with the same Z'Z. If most columns are zero, they are no more than the others."""
    used = rows.any(axis=0)
    if not 0 < 2 * used.sum() < min(rows.shape):
        return rows
    short = np.zeros((used.sum(), rows.shape[1]))
    short[:, used] = upper_factor(rows[:, used])
    return short
