"""The sites as the server sees them: groups whose releases it adds up, and their planned rows."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.arrays import Batch
from vantrees.numerics.matrices import Indices
from vantrees.privacy import Guarantee
from vantrees.protocols.levels import levels
from vantrees.protocols.outline import LEAST_LEVEL
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import RESIDUALS
from vantrees.protocols.whole.spans import Span
from vantrees.study.populations import Population
from vantrees.study.problem import Problem
from vantrees.study.rules import is_trusting

ROWS = 512  # of a population, that the server computes with


class Group(NamedTuple):
    """So many `sites` of `n` records, for the client at this `place`, in the stratum `at`."""

    place: int
    population: Population
    at: int
    n: int
    sites: int

    def drawn_from(self) -> tuple[Covariates, Array]:
        """The stratum's rows, with a column for every parameter, and their probabilities."""
        population, stratum = self.population, self.population.strata[self.at]
        rows = np.zeros((len(stratum.rows), population.dim))
        rows[:, population.places] = stratum.rows
        sigma = np.full(len(rows), float(population.sigma))
        z = Covariates(RESIDUALS[population.model], rows, stratum.follow_up, sigma)
        return z, stratum.weights / stratum.weights.sum()


@dataclass(frozen=True, eq=False)
class Sender:
    """Its `groups` have `copies` noises among them, and the records `z` in the shares `weights`.

    `strata` has the rows and the number of each kind of site. `means` are the columns' planned
    ones. `onto_fixed` regresses on 1 and on the columns that are constant at each site. No other
    mean is known: even a randomised arm may lose more patients than another.
    """

    groups: Sequence[Group]
    guarantee: Guarantee
    copies: int
    z: Covariates
    weights: Batch
    strata: Sequence[tuple[slice, int]]
    means: Array
    onto_fixed: Batch
    span: Span

    @property
    def records(self) -> int:
        return sum(group.n * group.sites for group in self.groups)

    @property
    def sites(self) -> int:
        return sum(group.sites for group in self.groups)

    def on(self, tensor: Callable[[object], Batch]) -> "Sender":
        """With arrays of another kind."""
        z, span = Covariates(self.z.model, *map(tensor, self.z[1:])), Span(*map(tensor, self.span))
        weights, onto_fixed = tensor(self.weights), tensor(self.onto_fixed)
        return replace(self, z=z, weights=weights, onto_fixed=onto_fixed, span=span)


def of(problem: Problem, is_apart: bool) -> Iterator[Sender]:
    """Alike sites are one sender. Under trust, so are all with one guarantee, and one noise.
    If each client `is_apart`, it may drop out by itself."""
    alike: dict[Hashable, list[Group]] = {}
    for group in groups(problem):
        guarantee = problem.clients[group.place].privacy
        if guarantee.unit == "client" and levels(guarantee).level < math.inf:
            raise InputError(
                'no protocol here meets unit = "client" at assumed coefficients. Protect records.'
            )
        if levels(guarantee).level >= LEAST_LEVEL:
            kind = () if is_trusting(problem) else group[1:4]
            alike.setdefault((guarantee, *kind, is_apart * group.place), []).append(group)
    for members in alike.values():
        copies = 1 if is_trusting(problem) else sum(group.sites for group in members)
        yield _sender(members, problem.clients[members[0].place].privacy, copies)


def groups(problem: Problem) -> Iterator[Group]:
    """Whole sites are allocated in the stated proportions, as nearly as their numbers allow."""
    due: dict[int, Array] = {}
    for place, client in enumerate(problem.clients):
        assert client.population
        shares = client.count * np.array(client.population.chances)
        counts, owed = np.floor(shares), due.setdefault(len(shares), 0 * shares)
        owed += shares - counts
        for _ in range(client.count - int(counts.sum())):
            counts[at := int(np.round(owed, 9).argmax())] += 1
            owed[at] -= 1
        for at in np.flatnonzero(counts).tolist():
            yield Group(place, client.population, at, client.n, int(counts[at]))


def _sender(members: list[Group], guarantee: Guarantee, copies: int) -> Sender:
    kinds: dict[Hashable, list[Group]] = {}
    for group in members:
        kinds.setdefault(group[1:4], []).append(group)
    merged = [own[0]._replace(sites=sum(g.sites for g in own)) for own in kinds.values()]
    records, parts, masses = sum(group.n * group.sites for group in merged), [], []
    means = np.zeros(members[0].population.dim)
    is_fixed = np.ones(len(means), bool)
    for group in merged:
        z, chances = group.drawn_from()
        share = group.n * group.sites / records
        is_fixed &= np.ptp(z.rows, axis=0) == 0
        means += share * (chances @ z.rows)
        kept, own = _thinned(z.rows, chances)
        parts.append([each[kept] for each in z[1:]])
        masses.append(share * own)
    z = Covariates(z.model, *map(np.concatenate, zip(*parts, strict=True)))
    weights, ends = np.concatenate(masses), np.cumsum([0, *map(len, masses)]).tolist()
    strata = list(zip(map(slice, ends, ends[1:]), (group.sites for group in merged), strict=True))
    fixed = np.c_[z.rows * (is_fixed & (np.ptp(z.rows, axis=0) > 0)), 1 + 0 * weights]
    onto_fixed = np.linalg.pinv((roots := np.sqrt(weights)[:, None]) * fixed).T * roots
    span = Span.of(z.rows)
    return Sender(members, guarantee, copies, z, weights, strata, means, onto_fixed, span)


def _thinned(rows: Array, chances: Array) -> tuple[Indices, Array]:
    """A systematic sample that favours rows of high leverage, with the weights that undo that."""
    if len(rows) <= ROWS:
        return np.arange(len(rows)), chances
    used = rows[:, rows.any(axis=0)]
    leverages = np.square(np.linalg.qr(np.sqrt(chances)[:, None] * used).Q).sum(axis=1)
    favour = (leverages / leverages.sum() + chances) / 2
    # A grid's own order could fall in step with the sample's.
    order = np.argsort(np.arange(len(rows)) * (math.sqrt(5) - 1) / 2 % 1)
    drawn = order[np.cumsum(favour[order]).searchsorted((np.arange(ROWS) + 0.5) / ROWS)]
    kept, times = np.unique(drawn, return_counts=True)
    masses = times * chances[kept] / favour[kept]
    return kept, masses / masses.sum()
