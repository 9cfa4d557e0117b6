"""A sender's records as a witness sees them, where they are drawn from populations.

A site whose coefficients deviate by u ~ N(0, G) may use V in place of Y, where W = Y - V lies in
the range of G, at the price of Tr W'G^-1 W. The proofs are in docs/mathematics/assumed.md.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from weakref import WeakKeyDictionary

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender
from vantrees.study.clients import Client
from vantrees.study.outcomes import Outcome
from vantrees.study.populations import Population
from vantrees.study.rules import Rules

# Sites share populations, and a plan checks the same ones many times.
_LAWS = WeakKeyDictionary[Population, dict[tuple[type[Balls], int], Outcome[Balls]]]()


def gamma_of(client: Client, rules: Rules) -> float:
    """Infinite where a record's score is not split."""
    return gamma(client.privacy) if rules.is_sharp and client.privacy.unit == "record" else math.inf


def strata(sender: Sender) -> list[tuple[Client, Population, int]]:
    """Each of its clients, with each of their strata. Choices come in this order."""
    owned = ((client, client.population) for client in sender.clients)
    return [(client, own, at) for client, own in owned if own for at in range(len(own.strata))]


class Draw:
    """A client in one stratum. Arrays run over the site's deviations, the rows and the targets.

    `copies` of it share the sender's transcript. `shifted` has the rows of V that may differ.
    """

    def __init__(
        self, balls: type[Balls], sender: Sender, part: tuple[Client, Population, int], y: Array
    ) -> None:
        self.balls, (self.client, self.population, self.at) = balls, part
        self.stratum = self.population.strata[self.at]
        self.gamma = gamma_of(self.client, sender.rules)
        self.n = balls.whole(self.client.n)
        self.copies = balls.whole(self.client.count if sender.is_pooled else 1)
        self.y = y[self.population.places]
        self.shifted = self.y[self.population.varying]

    @property
    def law(self) -> Outcome[Balls]:
        known, key = _LAWS.setdefault(self.population, {}), (self.balls, self.at)
        if key not in known:
            known[key] = self.population.law(self.stratum, self.balls.of)
        return known[key]

    @cached_property
    def chance(self) -> Balls:
        return self._shares([stratum.chance for stratum in self.population.strata])[self.at]

    @cached_property
    def states(self) -> Balls:
        """The probability of this stratum with each deviation."""
        return self._shares(self.population.deviations[1]) * self.chance

    @cached_property
    def masses(self) -> Balls:
        """The rows' probabilities."""
        return self._shares(self.stratum.weights)

    @cached_property
    def variances(self) -> Balls:
        """The rows' probabilities times E xi^2."""
        return self.law.variance * self.masses

    @cached_property
    def scores(self) -> Balls:
        """z'V. A record's score is this times its residual."""
        v = self.y.copy()
        v[self.population.varying] = self.shifted
        return self.balls.of(self.stratum.rows) @ v

    @cached_property
    def open(self) -> Balls:
        """For each target, E sum s^2: what passes without privacy."""
        return (self.states[None] @ self.variances @ self.scores.square())[0] * self.n * self.copies

    @property
    def price(self) -> Balls:
        varying = self.population.varying
        if not len(varying):
            return self.balls.of(0.0)
        w = (self.balls.of(self.y[varying]) - self.shifted) / self.population.site_sd[varying, None]
        return w.dot(w).sum() * self.chance * self.copies

    def _shares(self, weights: Array | Sequence[float]) -> Balls:
        return self.balls.of(weights) / self.balls.of(weights).sum()


class PopulationBound(ClientBound):
    """The choices start with each draw's `shifted`. A kind reads the rest."""

    @abstractmethod
    def passes(self, sender: Sender, draws: list[Draw], choices: Array) -> Balls:
        """At least E|E[V'S | T]|^2, for one copy of the sender."""

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        terms = []
        for row in range(len(seen)):
            sender, draws, rest = _draws(seen, row, choices)
            term = self.passes(sender, draws, rest) + reduce(add, (d.price for d in draws))
            terms.append(term * seen.balls.whole(1 if sender.is_pooled else draws[0].client.count))
        return terms[0].arranged(lambda *each: np.stack(each), *terms[1:])

    def available(self, seen: Seen, choices: Chosen, terms: Balls) -> Balls:
        values = terms.near().copy()
        for row, term in enumerate(values.tolist()):
            sender, draws, _ = _draws(seen, row, choices)
            count = 1 if sender.is_pooled else draws[0].client.count
            price = count * sum(float(d.price.near()) for d in draws)
            whole = count * sum(float(d.open.near().sum()) for d in draws)
            has_price = min(price, term) > 0
            values[row] = max(whole / max(1 - price / term, 1e-9), term) if has_price else whole
        return seen.balls.of(values)


def _draws(seen: Seen, row: int, choices: Chosen) -> tuple[Sender, list[Draw], Array]:
    sender, rest = seen.senders[int(seen.places[row])], np.array(choices.get(row, ()), float)
    draws = [Draw(seen.balls, sender, part, seen.witness.y) for part in strata(sender)]
    for draw in draws:
        if len(rest) >= (size := draw.shifted.size):
            draw.shifted, rest = rest[:size].reshape(draw.shifted.shape), rest[size:]
    return sender, draws, rest
