"""Clients whose information is a multiple of the identity, under a prior that is not.

Client l has information a_l I, and the prior diag(P) with P ascending. Any s coordinates receive
at most sum_l a_l min(k_l, s). So pour every budget into the first coordinates, and level off
wherever the total then falls: the best diagonal of K is the isotonic regression of that total.
"""

import numpy as np

from vantrees.base.checks import Array
from vantrees.study.function_priors import Sobolev
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules


def applies(problem: Problem) -> bool:
    isotropic = all(client.fisher.dim is None for client in problem.clients)
    return isinstance(problem.prior, Sobolev) and problem.loss is None and isotropic


def solve(problem: Problem, rules: Rules) -> tuple[Array, float]:
    """The witness, which is proportional to K^-1, and Tr K^-1."""
    clients = problem.clients
    counts = np.array([float(client.count) for client in clients])
    information = np.array([c.n * c.scale * float(c.fisher.values) for c in clients])
    budgets = np.array(rules.budgets(clients, problem.dim))
    data = poured(information, counts, budgets, problem.dim, rules)
    totals = np.repeat(*levels(problem.prior_information.values + data, problem.dim))
    return totals[0] / totals, float((1 / totals).sum())


def poured(information: Array, counts: Array, budgets: Array, dim: int, rules: Rules) -> Array:
    """What each coordinate receives if every client fills the first k of them."""
    information, budgets = information * counts, np.minimum(budgets, dim)
    if rules.setting == "curator":
        budgets = np.full_like(budgets, min(counts @ budgets, dim))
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
