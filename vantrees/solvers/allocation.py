"""The optimal allocation A_l = L_l B_l L_l', in the user's units. It is no part of any proof."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vantrees import solvers
from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, VantreesError
from vantrees.numerics.matrices import Diagonal, Factor, reciprocal
from vantrees.solvers.allowed import regions_of
from vantrees.solvers.program import Allotment
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# Directions with less than this share of a client's largest value for the loss are worthless.
WORTHLESS = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """`allocation[l]` is the matrix A_l <= J_l that one client of entry l passes on.

    K = J_pi + sum count_l A_l then has Tr(C' K^-1 C) at the bound, to the solver's tolerance.
    A table's sharp bound is higher still, as it also uses the rows.
    K can be singular where the loss hardly counts: blend in a little of any other allocation.
    """

    parts: tuple[Diagonal | Factor, ...]  # each A_l, in a form that large problems can afford
    _problem: Problem
    _witness: Array

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, place: int) -> Array:
        part = self.parts[place]
        if self._problem.dim > limits.DENSE_PARAMETERS:
            raise InputError(
                f"an allocation is given for at most {limits.DENSE_PARAMETERS} parameters."
            )
        return np.diag(part.values) if isinstance(part, Diagonal) else part.values.T @ part.values

    def __iter__(self) -> Iterator[Array]:
        return (self[place] for place in range(len(self)))

    def spent(self, place: int) -> Array:
        """A client's budget by term of the loss: diag(G^-1/2 H G^-1/2), G = Y'JY and H = Y'AY.

        Each entry lies in [0, 1], and they add up to at most the budget k.
        """
        client, part, y = self._problem.clients[place], self.parts[place], self._witness
        weight = client.n * client.scale
        if y.ndim == 1:
            passed = part.values * reciprocal(weight * client.fisher.values)
            return passed[self._problem.loss_weights.values * np.ones(len(y)) > 0]
        if isinstance(client.fisher, Factor):  # its square would lose half the digits
            available = (half := client.fisher.values @ y).T @ half
        else:
            available = y.T @ client.fisher.times(y)
        worth, vectors = np.linalg.eigh(weight * available)
        roots = np.sqrt(worth * (worth > WORTHLESS * abs(worth).max()))
        whitened = part.values @ y @ (vectors * reciprocal(roots)) @ vectors.T
        return np.asarray(np.minimum((whitened**2).sum(axis=0), 1))


def allocate(problem: Problem, rules: Rules, stop: solvers.Stop) -> Allocation:
    """Solve again, this time keeping track of the allocations. A plain solve is spared that."""
    memory = solvers.Memory()
    solution = solvers.from_information(problem, rules, "newton", stop, memory)
    if memory.witness is None:
        raise VantreesError("the solver found no allocation. Check the units of the parameters.")
    y, dim = solution.witness, problem.dim
    stacks = (stack.spread(dim) for stack in memory.stacks)
    factors = {place - 1: rows for stack in stacks for place, rows in zip(*stack, strict=True)}
    parts: list[Diagonal | Factor] = []
    place = 0
    largest, regions = regions_of(
        problem.clients, dim, rules, losses.terms(problem.loss_weights, dim)
    )
    for index, (client, share) in enumerate(zip(problem.clients, largest.tolist(), strict=True)):
        place += share > 0
        weight, state = client.n * client.scale * share, memory.states.get(place) if share else None
        if y.ndim == 1:
            shares = (problem.loss_weights.values * np.ones(dim) > 0).astype(float)
            shares[shares > 0] = state.shares if state else 1
            parts.append(Diagonal(weight * client.fisher.values * shares))
        elif problem.is_diagonal and y.shape[1] == 1:  # a contrast, solved without matrices
            row = client.fisher.values * y.T
            parts.append(Factor(row * np.sqrt(weight * reciprocal(row @ y))))
        else:
            rows = factors.get(index, np.zeros((1, dim)))
            is_whole = regions[[index]].even(len(rows))[0] == 1
            parts.append(Factor(np.sqrt(weight) * _passed(rows, state, is_whole, y)))
    return Allocation(tuple(parts), problem, y)


def _passed(rows: Array, state: Allotment | None, is_whole: bool, witness: Array) -> Array:
    """B^1/2 L'. A client with a budget for every term of the loss passes the span of L'Y."""
    if state and state.turn is not None:
        used = state.shares > 0
        return np.sqrt(state.shares[used])[:, None] * state.turn[used] @ rows
    return rows if is_whole else np.linalg.qr(rows @ witness)[0].T @ rows
