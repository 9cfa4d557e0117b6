"""A problem's clients in each of their strata, in floats and in whitened coordinates."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.float_balls import FloatBalls
from vantrees.numerics.matrices import reciprocal, upper_factor
from vantrees.proofs.allowances import allowance, largest_shares
from vantrees.proofs.checker import Choices
from vantrees.proofs.draws import gamma_of, strata
from vantrees.proofs.senders import Senders
from vantrees.study.outcomes import Outcome
from vantrees.study.populations import Population
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

DEPENDENT = 1e-12  # a column with less of its length across the earlier ones adds nothing


class Found(NamedTuple):
    """`left` is the share of the `value` that seems left to gain."""

    witness: Array
    choices: Choices
    value: float
    left: float


@dataclass(eq=False)
class Part:
    """`count` alike sites in a stratum. Where `gamma` is infinite, privacy lets the share `passed`
    of one direction through, and `is_limited` tells whether it limits several."""

    population: Population
    at: int
    n: int
    gamma: float
    passed: float
    is_limited: bool
    site: int
    count: int = 0

    @property
    def rows(self) -> Array:
        return self.population.strata[self.at].rows

    @property
    def law(self) -> Outcome[Array]:
        return self.population.laws[self.at]

    @property
    def is_split(self) -> bool:
        return 0 < self.gamma < math.inf

    @property
    def weight(self) -> float:
        return self.count * self.population.chances[self.at]

    @cached_property
    def masses(self) -> Array:
        weights = self.population.strata[self.at].weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def variances(self) -> Array:
        """The rows' masses times E xi^2, on average over the site's deviation."""
        return np.asarray(self.population.deviations[1] @ self.law.variance * self.masses)


class Parts:
    """`all` are unlike, and `of_senders` has the places among them of each sender's draws.

    A part's rows of the witness are `basis` times those of a point x. The basis is triangular, so
    that this holds with an intercept for each site too.
    """

    def __init__(self, problem: Problem, rules: Rules) -> None:
        self.dim, self.is_pooled = problem.dim, rules.setting == "curator"
        terms = problem._terms
        known: dict[Hashable, int] = {}
        sites: dict[Hashable, int] = {}
        self.all: list[Part] = []
        self.of_senders: list[list[int]] = []
        senders = Senders(problem.clients, problem.dim, rules)
        allowed = senders.each(lambda sender: allowance(sender, terms)).T
        limited = allowed[1:].min(axis=0) < terms
        shares = largest_shares(FloatBalls, *allowed)
        for sender, passed, is_limited in zip(senders, shares, limited, strict=True):
            self.of_senders.append([])
            for client, population, at in strata(sender):
                gamma = gamma_of(client, rules) if passed else math.inf
                if client.n == 1 and not self.is_pooled:  # then the best split is a share
                    gamma = math.inf
                site = population, client.n, gamma, float(passed), bool(is_limited)
                if (place := known.setdefault((site, at), len(known))) == len(self.all):
                    self.all.append(
                        Part(population, at, *site[1:], sites.setdefault(site, len(sites)))
                    )
                self.all[place].count += client.count
                self.of_senders[-1].append(place)
        points = terms * sum(part.law.variance.size for part in self.all)
        if points > limits.ASSUMED_POINTS:
            raise InputError(
                f"the sites' populations times the targets take {points:.1e} points; the limit is "
                f"{limits.ASSUMED_POINTS:.0e}. Name fewer targets, or give alike sites a count."
            )
        self.basis = _basis({part.population for part in self.all})

    def restored(self, points: Array) -> Array:
        """The witness, from a point with a row for each target."""
        witness = np.zeros((self.dim, len(points)))
        for population in {part.population for part in self.all}:
            witness[population.places] = self.basis @ points[:, population.places].T
        return witness

    def whitened(self, loss: Array) -> Array:
        """The rows c with <Y, C> = sum c . x."""
        result, is_counted = np.zeros(loss.T.shape), np.zeros(self.dim, bool)
        for places in (population.places for population in {part.population for part in self.all}):
            result[:, places] += (loss[places] * ~is_counted[places, None]).T @ self.basis
            is_counted[places] = True
        return result

    def choices(self, name: str, of_sender: Callable[[list[int]], Sequence[Array]]) -> Choices:
        listed = (
            [x for own in of_sender(at) for x in own.ravel().tolist()] for at in self.of_senders
        )
        return {name: {str(place): numbers for place, numbers in enumerate(listed) if numbers}}


def _basis(populations: set[Population]) -> Array:
    """Its columns whiten the pooled information. Those of dependent covariates are zero."""
    root = np.vstack([population.fisher.rows for population in populations])
    units = reciprocal(np.linalg.norm(root, axis=0))
    root = upper_factor(np.vstack([root * units, np.zeros((len(units),) * 2)]))
    kept = np.arange(len(units))
    while (lengths := np.abs((upper := upper_factor(root[:, kept])).diagonal())).min() < DEPENDENT:
        kept = np.delete(kept, (lengths < DEPENDENT).argmax())
    basis = np.zeros_like(root)
    basis[np.ix_(kept, kept)] = np.linalg.inv(upper)
    return np.asarray(units[:, None] * basis)
