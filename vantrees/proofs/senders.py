"""Whose messages one term of the bound is about."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.study.problem import Client
from vantrees.study.rules import Rules


class Sender(NamedTuple):
    """One entry of `clients`, or under a curator all of them, with the `budget` k rounded up.

    Each of an entry's `count` copies has that budget. A curator has the sum of all.
    """

    clients: Sequence[Client]
    budget: float
    rules: Rules

    def times(self, y: Array) -> Array:
        """sum count n J Y, in floats."""
        return np.asarray(sum(c.count * c.n * c.scale * c.fisher.times(y) for c in self.clients))

    def eigenvalues(self, y: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Those of M = sum count n Y'JY in floats, largest first; and a function from weights to
        the gradient in Y of their weighted sum."""
        product = self.times(y)
        if y.ndim == 1:
            order = np.argsort(-y * product)
            return (y * product)[order], lambda weights: 2 * product * weights[order.argsort()]
        values, vectors = np.linalg.eigh(y.T @ product)
        values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
        return values, lambda weights: 2 * (product @ vectors * weights) @ vectors.T


def senders(clients: Sequence[Client], dim: int, rules: Rules) -> list[Sender]:
    pairs = list(zip(clients, rules.budgets(clients, dim), strict=True))
    if rules.setting != "curator":
        return [Sender([client], k, rules) for client, k in pairs]
    with balls.precision():
        pooled = balls.up(sum((arb(k) * client.count for client, k in pairs), arb(0)))
    return [Sender(clients, pooled, rules)]
