"""From a problem to a well-scaled program.

Clients that privacy does not constrain join the prior. A client that can pass on at most the share
c of any direction has information c J, and a region in which a share reaches 1.
"""

from dataclasses import replace

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import singular
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Matrix
from vantrees.numerics.regions import Regions
from vantrees.solvers import own_parameters, subspaces
from vantrees.solvers.allowed import allowed
from vantrees.solvers.factors import Compact, Factoriser, factorise, factors_of, pooled, weighted
from vantrees.solvers.program import Program
from vantrees.solvers.whitened import Unidentified, diagonal_program, matrix_program
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules


def reduce(
    problem: Problem,
    rules: Rules,
    literal: bool = False,
    factors: Factoriser | None = None,
    resolved: bool = False,
) -> Program | Unidentified:
    """With `literal`, take no shortcut for diagonal or arrow matrices, or a loss of low rank.

    With `resolved`, the eigenvalues that rounding leaves in a singular matrix count too.
    """
    roster, dim, loss = problem._roster, problem.dim, problem.loss_weights
    is_row = isinstance(loss, Factor) and len(loss.rows) == 1
    diagonal = problem.is_diagonal and (is_row or isinstance(loss, Diagonal)) and not literal
    _check_size(problem, diagonal)
    terms = losses.terms(loss, dim)
    # The prior goes first, as a client without a constraint.
    weights = np.append(1, roster.sizes * roster.scales)
    bounds = np.c_[[1, np.inf, np.inf], allowed(roster, dim, rules, terms)]
    largest, regions = Regions.scaled(*bounds)
    if not literal:
        regions = regions.freed(terms)  # Y'JY has no more eigenvalues than that
    is_pooled = rules.setting == "curator"
    if is_pooled:
        each = np.minimum(np.arange(len(weights)), 1)
        largest = largest[each]
        # Clients that pass on everything, or nothing, need no pooling.
        if not (is_pooled := bool(largest[1] and regions[1:].even(dim) < 1)):
            regions = regions[each]
    weights *= largest
    if not is_pooled:
        regions = regions[np.flatnonzero(weights)]
    if diagonal:
        return _diagonal(problem, weights, regions, is_pooled)

    columns, prior = losses.columns(loss, dim), problem.prior_information
    if resolved:
        stacks = factorise([_resolved(m) for m in (prior, *(c.fisher for c in roster))], dim)
    else:
        stacks = factors_of(problem, factors) if weights[1:].any() else factorise([prior], dim)
    places = np.cumsum(weights > 0) - 1
    stacks = [stack._replace(places=places[stack.places]) for stack in weighted(stacks, weights)]
    if isinstance(prior, Diagonal) and not literal:
        found = _structured(columns, prior.diagonal(dim), stacks, regions, is_pooled)
        if found is not None:
            return found
    if is_pooled:
        is_prior = np.arange(len(places)) == 0
        parts = (weighted(stacks, 1.0 * mask) for mask in (is_prior, ~is_prior))
        stacks = factorise([Factor(pooled(part, dim)) for part in parts], dim)
    return matrix_program(columns, [stack.spread(dim) for stack in stacks], regions)


def _diagonal(
    problem: Problem, weights: Array, regions: Regions, is_pooled: bool
) -> Program | Unidentified:
    information = [problem.prior_information, *(client.fisher for client in problem.clients)]
    if is_pooled:
        terms = (weight * m.values for weight, m in zip(weights[1:], information[1:], strict=True))
        information[1:], weights = [Diagonal(sum(terms, np.zeros(problem.dim)))], np.ones(2)
    active = np.flatnonzero(weights)
    return diagonal_program(problem, [information[at] for at in active], weights[active], regions)


def _structured(
    columns: Array, prior: Array, stacks: list[Compact], regions: Regions, is_pooled: bool
) -> Program | None:
    """Under the prior diag(prior). None where the general reduction is needed."""
    if is_pooled:
        space = subspaces.of_a_curator(columns, prior, stacks)
    elif len(regions) == 1:
        space = subspaces.without_data(columns, prior)
    else:
        return own_parameters.program(columns, prior, stacks, regions)
    if space is None:
        return None
    basis, dim = space.basis, space.basis.shape[1]
    small = [stack.spread(dim) for stack in factorise(space.information, dim)]
    if isinstance(found := matrix_program(basis.T @ columns, small, regions), Unidentified):
        return None
    restore, express = found.restore, found.express
    return replace(
        found, restore=lambda y: basis @ restore(y), express=lambda y: express(space.dual.T @ y)
    )


def _resolved(matrix: Matrix) -> Matrix:
    parts = singular.parts(matrix) if isinstance(matrix, Dense) else None
    return matrix if parts is None else Factor(parts.positive)


def _check_size(problem: Problem, diagonal: bool) -> None:
    dim, clients = problem.dim, problem.clients
    if dim > limits.DENSE_PARAMETERS and not diagonal:
        raise InputError(
            f"{dim} parameters are over the limit of {limits.DENSE_PARAMETERS} for general "
            "matrices. Larger problems need diagonal information, a diagonal loss or a contrast, "
            "and solver auto."
        )
    if len(clients) * dim * dim <= limits.INFORMATION_NUMBERS:
        return
    information = (client.fisher for client in clients)
    heights = (min(len(m.rows), dim) if isinstance(m, Factor) else dim for m in information)
    floats = dim * (len(clients) if diagonal else sum(heights))
    if floats > limits.INFORMATION_NUMBERS:
        raise InputError(
            f"the clients' information takes {floats:.1e} numbers; the limit is "
            f"{limits.INFORMATION_NUMBERS:.0e}. List identical clients once, with a count."
        )
