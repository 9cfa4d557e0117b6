"""Whose messages one term of the bound is about."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.study.clients import Client
from vantrees.study.roster import Roster
from vantrees.study.rules import Rules


class Sender(NamedTuple):
    """One entry of `clients`, or under a curator all of them, with the `budget` k rounded up.

    Each of an entry's `count` copies has that budget. A curator has the sum of all.
    """

    clients: Sequence[Client]
    budget: float
    rules: Rules

    @property
    def is_pooled(self) -> bool:
        return self.rules.setting == "curator"

    @property
    def bits(self) -> int | None:
        """The most that each of its copies may send, if the rules count that."""
        return self.clients[0].bits if self.rules.counts_bits else None

    @property
    def has_populations(self) -> bool:
        """If so, its `fisher` is an average in floats, on which no proof may rest."""
        return self.clients[0].population is not None

    @property
    def alike(self) -> list[tuple[Client, int]]:
        """A client of each profile, and how many like it share the sender's one transcript."""
        if not self.is_pooled:
            return [(self.clients[0], 1)]
        roster = Roster.of(self.clients)
        return list(zip(roster.unlike, roster.copies, strict=True))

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


class Senders(Sequence[Sender]):
    """All of them, of which the `unlike` ones stand for the others with their profile."""

    def __init__(self, clients: Sequence[Client], dim: int, rules: Rules) -> None:
        self.roster, self.rules = Roster.of(clients), rules
        budgets = rules.budgets(self.roster.unlike, dim)
        if rules.setting == "curator":
            with balls.precision():
                terms = (arb(k) * m for k, m in zip(budgets, self.roster.copies, strict=True))
                self.unlike = [Sender(self.roster, balls.up(sum(terms, arb(0))), rules)]
            self.which = np.zeros(1, np.intp)
        else:
            pairs = zip(self.roster.unlike, budgets, strict=True)
            self.unlike = [Sender([client], k, rules) for client, k in pairs]
            self.which = self.roster.profiles.which

    def __len__(self) -> int:
        return len(self.which)

    def __getitem__(self, place: int) -> Sender:  # type: ignore[override]
        like = self.unlike[int(self.which[place])]
        return like if like.is_pooled else like._replace(clients=[self.roster[place]])

    def each(self, function: Callable[[Sender], Any]) -> NDArray[Any]:
        """For every sender, a function of its rules and of its clients' profiles."""
        return np.array([function(sender) for sender in self.unlike])[self.which]
