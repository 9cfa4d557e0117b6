"""A program in the units that make K = I at the even allocation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import Factor, Matrix, reciprocal, unit_diagonal, upper_factor
from vantrees.numerics.regions import Regions
from vantrees.solvers.diagonal_blocks import DiagonalBlock
from vantrees.solvers.factors import Stack, triangle
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import Block, Places, Program, normalised
from vantrees.solvers.protocol import NUMERICAL_ERRORS
from vantrees.study.problem import Problem

# Below these, a singular value and the loss's part along its direction count as zero.
NO_INFORMATION = 1e-12
NO_OVERLAP = 1e-8
INFLATION = 1e4  # of a parameter's variance by the others, up to which Cholesky's factor will do
SMALLEST_UNIT = 1e-140  # whose square is far from underflow
SORTED_RANK = 16  # below it, sorting clients is not worth a copy of their rows


@dataclass(frozen=True, eq=False)
class Unidentified:
    """A direction that the loss counts and nothing informs, and the witness that shows it."""

    direction: Array
    witness: Array


def diagonal_program(
    problem: Problem, information: list[Matrix], weights: Array, regions: Regions
) -> Program | Unidentified:
    loss = problem.loss_weights
    is_row = isinstance(loss, Factor)
    roots = loss.values[0] if is_row else np.sqrt(np.broadcast_to(loss.values, problem.dim))
    counted = np.flatnonzero(roots)
    values = np.array([np.broadcast_to(m.values, problem.dim)[counted] for m in information])
    values *= weights[:, None]
    even = regions.even(np.count_nonzero(values, axis=1))
    whole = even == 1
    total = even @ values

    def spread(entries: Array) -> Array:
        witness = np.zeros(problem.dim)
        witness[counted] = entries
        return witness[:, None] if is_row else witness

    if not total.all():
        witness = spread(np.arange(len(total)) == total.argmin())
        return Unidentified(witness.ravel(), witness)
    values /= total
    units = np.sqrt(total)
    limited = np.flatnonzero(~whole)
    blocks: list[Block] = [
        DiagonalBlock(values[at], regions[at], even[at, None] * (values[at] > 0), at)
        for part in threads.batches(len(limited), len(counted))
        for at in [limited[part]]
    ]
    whitened, scale = normalised(roots[counted] / units)
    return Program(
        whole @ values,
        whitened,
        blocks,
        scale,
        lambda y: spread(y / units),
        lambda y: y.ravel()[counted] * units,
    )


def matrix_program(columns: Array, stacks: list[Stack], regions: Regions) -> Program | Unidentified:
    with threads.mapper([sum(rows.size for _, rows in stacks)]):  # BLAS's threads, if it is large
        return _whitened(columns, stacks, regions)


def _whitened(columns: Array, stacks: list[Stack], regions: Regions) -> Program | Unidentified:
    dim = len(columns)
    parts = [
        (rows[at], regions[places[at]], places[at])
        for places, rows in stacks
        for at in _batches(regions[places], rows.shape)
    ]

    def even() -> Iterator[Array]:
        return (rows * np.sqrt(own.even(rows.shape[1]))[:, None, None] for rows, own, _ in parts)

    if found := _well_conditioned(even(), dim):
        root, basis = found
    else:
        informed = _informed_basis([rows for rows, _, _ in parts], columns)
        if isinstance(informed, Unidentified):
            return informed
        root = triangle(even(), dim)
        basis = informed @ np.linalg.inv(upper_factor(root @ informed))
    fixed = np.zeros((basis.shape[1],) * 2)
    blocks: list[Block] = []
    for rows, own, places in parts:
        clients, rank, _ = rows.shape
        rows = (rows.reshape(-1, dim) @ basis).reshape(clients, rank, -1)
        limited = own.even(rank) < 1
        whole = rows[~limited].reshape(-1, len(fixed))
        fixed += whole.T @ whole
        if limited.any():
            shares = np.repeat(own[limited].even(rank)[:, None], rank, axis=1)
            blocks.append(MatrixBlock(rows[limited], own[limited], shares, places[limited]))
    whitened, scale = normalised(basis.T @ columns)
    return Program(
        fixed, whitened, blocks, scale, lambda y: basis @ y, lambda y: (root @ basis).T @ (root @ y)
    )


def _batches(regions: Regions, shape: tuple[int, ...]) -> list[slice] | list[Places]:
    """Clients with similar budgets go together, since the same of their shares are 0 or 1."""
    batches = threads.batches(shape[0], shape[1] * shape[2])
    if len(batches) == 1 or shape[1] < SORTED_RANK:
        return batches
    order = np.argsort(regions.even(shape[1]), kind="stable")
    return [order[batch] for batch in batches]


def _well_conditioned(parts: Iterator[Array], dim: int) -> tuple[Array, Array] | None:
    """An R with R'R = the sum of Z'Z, and its inverse, if forming that sum loses few digits."""
    with suppress(*NUMERICAL_ERRORS):
        flat = (rows.reshape(-1, dim) for rows in parts)
        scaled, units = unit_diagonal(sum((rows.T @ rows for rows in flat), np.zeros((dim, dim))))
        root = np.linalg.cholesky(scaled).T
        inverse = np.linalg.inv(root)
        if np.vecdot(inverse, inverse).max() < INFLATION and units.min() > SMALLEST_UNIT:
            return root * units, inverse / units[:, None]
    return None


def _informed_basis(parts: list[Array], columns: Array) -> Array | Unidentified:
    """A basis for the directions that anyone informs, provided that the loss stays within them."""
    dim = len(columns)
    if any(rows.shape[1] == dim for rows in parts):
        return np.eye(dim)
    units = np.sqrt(sum((np.einsum("lij,lij->j", rows, rows) for rows in parts), np.zeros(dim)))
    if (unseen := (units == 0) & columns.any(axis=1)).any():
        return _unidentified(np.eye(dim)[unseen.argmax()], columns)
    # Every client counts alike here: weak information is not the same as none.
    scaled = (rows * reciprocal(units) for rows in parts)
    alike = (rows * reciprocal(np.abs(rows).max(axis=(1, 2), keepdims=True)) for rows in scaled)
    _, sizes, directions = np.linalg.svd(triangle(alike, dim))
    informed = sizes > NO_INFORMATION * sizes[0]
    loss = columns * reciprocal(units)[:, None]
    outside = directions[~informed] @ (loss * reciprocal(np.abs(loss).max(axis=0)))
    if (np.abs(outside) > NO_OVERLAP).any():
        direction = directions[~informed].T @ outside[:, np.abs(outside).max(axis=0).argmax()]
        direction[np.abs(direction) < NO_INFORMATION * np.abs(direction).max()] = 0
        return _unidentified(direction * reciprocal(units), columns)
    basis: Array = reciprocal(units)[:, None] * directions[informed].T
    return basis


def _unidentified(direction: Array, columns: Array) -> Unidentified:
    """Small whole numbers are preferred, for the checker can show that they are exactly null."""
    direction = direction / direction[np.abs(direction).argmax()]
    fractions = [Fraction(entry).limit_denominator(10**4) for entry in direction.tolist()]
    multiple = lcm(*(fraction.denominator for fraction in fractions))
    if multiple < 2**40 and np.allclose(list(map(float, fractions)), direction, 1e-9, 0):
        direction = np.array([float(fraction * multiple) for fraction in fractions])
    witness = np.zeros(columns.shape)
    witness[:, np.abs(direction @ columns).argmax()] = direction
    return Unidentified(direction, witness)
