"""Clients whose information is a multiple of the identity, under a prior that is not.

Client l has information a_l I, and the prior diag(P) with P ascending. Any s coordinates receive
at most sum_l a_l min(k_l, s). So pour every budget into the first coordinates, and level off
wherever the total then falls: the best diagonal of K is the isotonic regression of that total.
"""

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers.allowed import regions_of
from vantrees.study.function_priors import Sobolev
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules


def applies(problem: Problem, rules: Rules) -> bool:
    if not (isinstance(problem.prior, Sobolev) and problem.loss is None):
        return False
    isotropic = all(client.fisher.dim is None for client in problem.clients)
    return (
        isotropic
        and not regions_of(problem.clients, problem.dim, rules, problem.dim)[1].bends.any()
    )


def solve(problem: Problem, rules: Rules) -> tuple[Array, float]:
    """The witness, which is proportional to K^-1, and Tr K^-1."""
    clients, dim = problem.clients, problem.dim
    information = np.array([c.count * c.n * c.scale * float(c.fisher.values) for c in clients])
    data = poured(information, *regions_of(clients, dim, rules, dim), dim)
    totals = np.repeat(*levels(problem.prior_information.values + data, dim))
    return totals[0] / totals, float((1 / totals).sum())


def poured(information: Array, largest: Array, regions: Regions, dim: int) -> Array:
    """What each coordinate receives if every client fills as many of the first as it can.

    A bent region counts as the flat one with the same even allocation. One region serves all.
    """
    is_bent = regions.bends[:, 0] > 0
    budgets = np.minimum(np.where(is_bent, dim * regions.even(dim), regions.traces[:, 0]), dim)
    information, budgets = np.broadcast_arrays(information * largest, budgets)
    whole = budgets.astype(int)
    beyond = np.cumsum(np.bincount(whole, information, dim + 1)[::-1])[::-1]
    partly = np.bincount(whole, information * (budgets % 1), dim + 1)
    return np.asarray(beyond[1:] + partly[:-1], float)


def levels(values: Array, bins: int) -> tuple[Array, list[int]]:
    """The isotonic regression, as its levels and their lengths, by pooling adjacent violators.

    With fewer `bins` than values, it is approximate and quick.
    """
    edges = np.arange(min(bins, len(values)) + 1) * len(values) // min(bins, len(values))
    pieces = np.add.reduceat(values, edges[:-1]).tolist(), np.diff(edges).tolist()
    sums: list[float] = []
    lengths: list[int] = []
    for total, length in zip(*pieces, strict=True):
        while sums and sums[-1] * length > total * lengths[-1]:
            total, length = total + sums.pop(), length + lengths.pop()
        sums.append(total)
        lengths.append(length)
    return np.divide(sums, lengths), lengths
