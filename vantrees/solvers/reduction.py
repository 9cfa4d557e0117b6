"""From a problem to a well-scaled program.

Clients that privacy does not constrain join the prior. A client that can pass on at most the share
c of any direction has information c J, and a region in which a share reaches 1.
"""

from collections.abc import Callable, Sequence

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import singular
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Matrix
from vantrees.numerics.regions import Regions
from vantrees.solvers import own_parameters
from vantrees.solvers.allowed import allowed
from vantrees.solvers.factors import Stack, factorise, triangle
from vantrees.solvers.program import Program
from vantrees.solvers.whitened import Unidentified, diagonal_program, matrix_program
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

Factoriser = Callable[[Sequence[Matrix], int], list[Stack]]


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
        return diagonal_program(problem, information, weights, regions)
    columns = losses.columns(loss, problem.dim)
    stacks = factors(information, problem.dim)
    for places, rows in stacks:
        rows *= np.sqrt(weights[places, None, None])
    if isinstance(prior, Diagonal) and not literal:
        arrow = own_parameters.program(columns, prior.diagonal(problem.dim), stacks, regions)
        if arrow is not None:
            return arrow
    return matrix_program(columns, stacks, regions)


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
