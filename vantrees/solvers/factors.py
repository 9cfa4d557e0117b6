"""Factors J = L L' of full column rank, found in batches. Rank is judged free of units."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import (
    Dense,
    Diagonal,
    Factor,
    Indices,
    Inverse,
    Matrix,
    reciprocal,
    unit_diagonal,
    upper_factor,
)
from vantrees.study.problem import Problem

EPSILON = float(np.finfo(float).eps)
CLEARLY_DEFINITE = 1e-4  # the least pivot at which Cholesky's factor settles the rank
FEW_PIVOTS = 32  # up to this rank, pivoting is tried before eigenvalues


class Stack(NamedTuple):
    """The L' of the matrices at `places`, which have one rank."""

    places: Indices
    rows: Array


class Compact(NamedTuple):
    """A stack in which each L' has only the `columns` of its own parameters, or all if None."""

    places: Indices
    rows: Array
    columns: Indices | None = None

    def only(self, chosen: NDArray[np.bool] | slice) -> "Compact":
        columns = None if self.columns is None else self.columns[chosen]
        return Compact(self.places[chosen], self.rows[chosen], columns)

    def spread(self, dim: int) -> Stack:
        if self.columns is None:
            return Stack(self.places, self.rows)
        whole = np.zeros((*self.rows.shape[:2], dim))
        whole[np.arange(len(whole))[:, None], :, self.columns] = self.rows.mT
        return Stack(self.places, whole)

    def times(self, y: Array) -> Array:
        """Each L'Y."""
        return self.rows @ (y if self.columns is None else y[self.columns])


Factoriser = Callable[[Sequence[Matrix], int], list[Compact]]
_of_tables: WeakKeyDictionary[Problem, list[Compact]] = WeakKeyDictionary()


def factors_of(problem: Problem, factors: Factoriser | None = None) -> list[Compact]:
    """Of the prior's information, at place 0, and of each client's `fisher`.

    A table's are kept for its search and its comparisons, as they are small beside its rows.
    """
    if factors is None and problem in _of_tables:
        return _of_tables[problem]
    matrices = [problem.prior_information, *[client.fisher for client in problem.clients]]
    stacks = (factors or factorise)(matrices, problem.dim)
    if any(client.rows_of_score for client in problem._roster.unlike):
        _of_tables[problem] = stacks
    return stacks


def weighted(stacks: Sequence[Compact], weights: Array) -> list[Compact]:
    """The factors of weight J, by place. Those of weight 0 are left out."""
    masks = ((stack, weights[stack.places] > 0) for stack in stacks)
    kept = (stack if mask.all() else stack.only(mask) for stack, mask in masks if mask.any())
    return [s._replace(rows=s.rows * np.sqrt(weights[s.places, None, None])) for s in kept]


def pooled(stacks: Sequence[Compact], dim: int) -> Array:
    """A square R with R'R = the sum of the LL'."""
    parts = (
        stack.only(part).spread(dim).rows
        for stack in stacks
        for part in threads.batches(len(stack.rows), stack.rows.shape[1] * dim)
    )
    return triangle(parts, dim)


def factorise(matrices: Sequence[Matrix], dim: int) -> list[Compact]:
    """Zero matrices are left out."""
    alike = defaultdict(list)
    for place, matrix in enumerate(matrices):
        shape = matrix.rows.shape if isinstance(matrix, Factor) else (dim, dim)
        alike[type(matrix), shape].append(place)
    batches = [
        (places[part], height * width)
        for (_, (height, width)), places in alike.items()
        for part in threads.batches(len(places), height * width)
    ]

    def of_batch(places: list[int]) -> list[Compact]:
        rows, kept = _rows(own := [matrices[place] for place in places], dim)
        ranks, width = kept.sum(axis=1), rows.shape[2]
        columns = np.array([cast(Factor, m).places for m in own]) if width < dim else None
        return [
            Compact(
                np.array(places)[same],
                rows[kept & same[:, None]].reshape(-1, rank, width),
                None if columns is None else columns[same],
            )
            for rank in set(ranks.tolist()) - {0}
            for same in [ranks == rank]
        ]

    by_shape = defaultdict(list)
    with threads.mapper([len(places) * each for places, each in batches]) as spread:
        for stacks in spread(of_batch, [places for places, _ in batches]):
            for stack in stacks:
                by_shape[stack.rows.shape[1:]].append(stack)
    return [_joined(same) for same in by_shape.values()]


def _joined(stacks: Sequence[Compact]) -> Compact:
    places, rows, columns = zip(*stacks, strict=True)
    own = None if columns[0] is None else np.concatenate(columns)
    return Compact(np.concatenate(places), np.concatenate(rows), own)


def _rows(alike: Sequence[Matrix], dim: int) -> tuple[Array, NDArray[np.bool]]:
    """Rows of each matrix, and which of them stand above rounding error."""
    if isinstance(alike[0], Diagonal):
        roots = np.sqrt([np.broadcast_to(matrix.values, dim) for matrix in alike])
        return roots[:, :, None] * np.eye(dim), roots > 0
    if isinstance(alike[0], Factor):
        factors = cast(Sequence[Factor], alike)
        is_narrow = alike[0].rows.shape[1] < dim
        return _independent(np.array([m.rows if is_narrow else m.values for m in factors]))
    values = np.array([matrix.values for matrix in alike])
    scaled, units = unit_diagonal(values)
    if isinstance(alike[0], Inverse):
        rows = np.linalg.inv(np.linalg.cholesky(scaled)) / units[:, None, :]
        return rows, np.ones(units.shape, bool)
    assert isinstance(alike[0], Dense)
    if (lower := _clear_root(scaled)) is not None:
        return lower.mT * units[:, None, :], np.ones(units.shape, bool)
    noise = 4 * EPSILON * np.sqrt(dim)
    if (few := _pivoted(scaled, noise)) is not None:
        return few * units[:, None, :], np.vecdot(few, few) > 0
    eigenvalues, vectors = np.linalg.eigh(scaled)
    kept = eigenvalues > noise * eigenvalues[:, -1:]
    return np.sqrt(eigenvalues * kept)[:, :, None] * vectors.mT * units[:, None, :], kept


def _independent(rows: Array) -> tuple[Array, NDArray[np.bool]]:
    units = np.linalg.norm(rows, axis=1, keepdims=True)
    scaled = rows * reciprocal(units)
    if rows.shape[1] <= rows.shape[2] and _clear_root(scaled @ scaled.mT) is not None:
        return rows, np.ones(rows.shape[:2], bool)
    _, singular, turned = np.linalg.svd(scaled, full_matrices=False)
    kept = singular > 4 * EPSILON * np.sqrt(rows[0].size) * singular[:, :1]
    return singular[:, :, None] * turned * units, kept


def _clear_root(matrices: Array) -> Array | None:
    """Cholesky's factors, if they show that every matrix has full rank."""
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(matrices)
        if np.diagonal(lower, axis1=1, axis2=2).min() > CLEARLY_DEFINITE:
            return np.asarray(lower)
    return None


def _pivoted(matrices: Array, noise: float) -> Array | None:
    """The rows of Cholesky's factors, if a few clear pivots leave no eigenvalue above `noise`
    times the largest."""
    count, dim, _ = matrices.shape
    each, rows = np.arange(count), np.zeros((count, min(dim // 2, FEW_PIVOTS) + 1, dim))
    rest = np.diagonal(matrices, axis1=1, axis2=2).copy()
    least = noise * rest.sum(axis=1)  # the largest eigenvalue is at least the trace over the rank
    for rank in range(rows.shape[1]):
        if not (is_left := rest.sum(axis=1) * max(rank, 1) > least).any():
            return rows[:, :rank]
        at = rest.argmax(axis=1)
        if (pivots := np.where(is_left, rest[each, at], np.inf)).min() < CLEARLY_DEFINITE:
            break
        row = matrices[each, at] - (rows[each, None, :, at] @ rows)[:, 0]
        rows[:, rank] = row = row / np.sqrt(pivots)[:, None]
        rest -= row * row
    return None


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
