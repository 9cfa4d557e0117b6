"""From a problem to a well-scaled program.

Clients that privacy does not constrain join the prior. A client that can pass on at most the share
c of any direction has information c J, and a region in which a share reaches 1. Units change so
that K = I at the even allocation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import singular, threads
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Matrix, reciprocal, upper_factor
from vantrees.numerics.regions import Regions
from vantrees.solvers import own_parameters
from vantrees.solvers.allowed import allowed
from vantrees.solvers.diagonal_blocks import DiagonalBlock
from vantrees.solvers.factors import Stack, factorise, triangle
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import Block, Program, normalised
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# Below these, a singular value and the loss's part along its direction count as zero.
NO_INFORMATION = 1e-12
NO_OVERLAP = 1e-8

Factoriser = Callable[[Sequence[Matrix], int], list[Stack]]


@dataclass(frozen=True, eq=False)
class Unidentified:
    """A direction that the loss counts and nothing informs, and the witness that shows it."""

    direction: Array
    witness: Array


def reduce(
    problem: Problem,
    rules: Rules,
    literal: bool = False,
    factors: Factoriser = factorise,
    resolved: bool = False,
) -> Program | Unidentified:
    """With `literal`, take no shortcut for diagonal or arrow matrices, or a loss of low rank.

    With `resolved`, the eigenvalues that rounding leaves in a singular matrix count too.
    """
    counts = np.array([float(client.count) for client in problem.clients])
    weights = counts * [client.n * client.scale for client in problem.clients]
    prior, *information = problem.prior_information, *(c.fisher for c in problem.clients)
    if resolved:
        prior, *information = map(_resolved, [prior, *information])
    loss = problem.loss_weights
    is_row = isinstance(loss, Factor) and len(loss.values) == 1
    diagonal = problem.is_diagonal and (is_row or isinstance(loss, Diagonal)) and not literal
    _check_size(information, problem.dim, diagonal)
    terms = losses.terms(loss, problem.dim)
    # The prior goes first, as a client without a constraint.
    bounds = np.c_[[1, np.inf, np.inf], allowed(problem.clients, problem.dim, rules, terms)]
    largest, regions = Regions.scaled(*bounds)
    if not literal:
        regions = regions.freed(terms)  # Y'JY has no more eigenvalues than that
    if rules.setting == "curator" and regions[1:].even(problem.dim) == 1:  # no need to pool
        each = np.minimum(np.arange(1 + len(weights)), 1)
        largest, regions = largest[each], regions[each]
    elif rules.setting == "curator":
        information, weights = [_pooled(information, weights, problem.dim, diagonal)], np.ones(1)
    active, information = np.flatnonzero(largest), [prior, *information]
    information, regions = [information[place] for place in active], regions[active]
    weights = (np.append(1, weights) * largest)[active]
    if diagonal:
        return _diagonal_program(problem, information, weights, regions)
    columns = losses.columns(loss, problem.dim)
    stacks = factors(information, problem.dim)
    for places, rows in stacks:
        rows *= np.sqrt(weights[places, None, None])
    if isinstance(prior, Diagonal) and not literal:
        arrow = own_parameters.program(columns, prior.diagonal(problem.dim), stacks, regions)
        if arrow is not None:
            return arrow
    return _matrix_program(columns, stacks, regions)


def _resolved(matrix: Matrix) -> Matrix:
    parts = singular.parts(matrix) if isinstance(matrix, Dense) else None
    return matrix if parts is None else Factor(parts.positive)


def _check_size(information: list[Matrix], dim: int, diagonal: bool) -> None:
    if dim > limits.DENSE_PARAMETERS and not diagonal:
        raise InputError(
            f"{dim} parameters are over the limit of {limits.DENSE_PARAMETERS} for general "
            "matrices. Larger problems need diagonal information, a diagonal loss or a contrast, "
            "and solver auto."
        )
    heights = (min(len(m.values), dim) if isinstance(m, Factor) else dim for m in information)
    floats = dim * (len(information) if diagonal else sum(heights))
    if floats > limits.INFORMATION_NUMBERS:
        raise InputError(
            f"the clients' information takes {floats:.1e} numbers; the limit is "
            f"{limits.INFORMATION_NUMBERS:.0e}. List identical clients once, with a count."
        )


def _pooled(information: list[Matrix], weights: Array, dim: int, diagonal: bool) -> Matrix:
    if diagonal:
        terms = (weight * m.values for weight, m in zip(weights, information, strict=True))
        return Diagonal(sum(terms, np.zeros(dim)))
    stacks = factorise(information, dim)
    return Factor(triangle((rows * np.sqrt(weights[at, None, None]) for at, rows in stacks), dim))


def _diagonal_program(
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


def _matrix_program(
    columns: Array, stacks: list[Stack], regions: Regions
) -> Program | Unidentified:
    dim = len(columns)
    parts = [
        (rows[part], regions[places[part]], places[part])
        for places, rows in stacks
        for part in threads.batches(len(rows), rows[0].size)
    ]
    basis = _informed_basis([rows for rows, _, _ in parts], columns)
    if isinstance(basis, Unidentified):
        return basis
    even = (rows * np.sqrt(own.even(rows.shape[1]))[:, None, None] for rows, own, _ in parts)
    root = triangle(even, dim)
    basis = basis @ np.linalg.inv(upper_factor(root @ basis))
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
