"""What everybody knows of a study before a record is read. The protocol is tuned on this alone."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.arrays import Batch
from vantrees.numerics.matrices import reciprocal
from vantrees.privacy import Guarantee
from vantrees.protocols.levels import levels
from vantrees.protocols.outline import LEAST_LEVEL
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import RESIDUALS, Residual
from vantrees.protocols.whole.spans import Span
from vantrees.study import losses
from vantrees.study.populations import Population
from vantrees.study.problem import Problem

ROWS = 512  # of a population, that the server computes with
DEPENDENT = 1e-10


class Group(NamedTuple):
    """`count` sites of `n` records, for the client at this `place`, in the stratum `at`."""

    place: int
    at: int
    n: int
    count: int
    sigma: float


@dataclass(frozen=True, eq=False)
class Sender:
    """Sites whose releases the server adds up. Their `groups` have `copies` noises among them.

    The planned records are `z` with the `weights`, which add up to 1, and each group has its
    `slices` of them. `means` are those of the columns whose law the design fixes, and else NaN.
    `white` has the rows in the blueprint's coordinates.
    """

    groups: Sequence[Group]
    guarantee: Guarantee
    copies: int
    z: Covariates
    weights: Batch
    strata: Sequence[tuple[slice, int]]
    means: Array
    onto_fixed: Batch = None
    span: Span = None

    @property
    def records(self) -> int:
        return sum(group.n * group.count for group in self.groups)

    @property
    def sites(self) -> int:
        return sum(group.count for group in self.groups)


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The coefficients are `assumed` + `basis` x, where a unit of x moves the predictor by one
    `unit` in the root mean square. The targets are `loss`' times them. A site's own x deviates by
    `deviations` times standard normals. If `is_known`, the design fixes the whole population."""

    model: type[Residual]
    assumed: Batch
    basis: Batch
    loss: Batch
    deviations: Batch
    unit: float
    is_known: bool
    senders: Sequence[Sender]

    @classmethod
    def of(cls, problem: Problem, is_pooled: bool = False) -> "Blueprint":
        senders = list(_senders(problem, is_pooled))
        if not senders:
            raise InputError("no client has a budget to speak of, so no estimate is unbiased.")
        records = np.array([sender.records for sender in senders], float)
        shares = records / records.sum()
        unit = float(shares @ [s.weights @ s.z.sigma for s in senders])
        pairs = zip(senders, shares, strict=True)
        root = np.vstack([np.sqrt(share * s.weights)[:, None] * s.z.rows for s, share in pairs])
        scales = reciprocal(np.linalg.norm(root, axis=0))
        lengths, turns = np.linalg.svd(root * scales, full_matrices=False)[1:]
        kept = lengths > DEPENDENT * lengths[0]
        basis = unit * scales[:, None] * turns[kept].T / lengths[kept]
        assumed, site_sd = np.zeros((2, problem.dim))
        for own in problem._populations:
            assumed[own.places], site_sd[own.places] = own.coefficients, own.site_sd
        deviations = (root @ basis).T @ root / unit**2 * site_sd
        return cls(
            senders[0].z.model,
            assumed,
            basis,
            losses.columns(problem.loss_weights, problem.dim),
            deviations[:, site_sd > 0],
            unit,
            not any(np.isnan(s.means[np.ptp(s.z.rows, axis=0) > 0]).any() for s in senders),
            [
                replace(sender, span=Span.of(sender.z.rows, basis), onto_fixed=_onto_fixed(sender))
                for sender in senders
            ],
        )

    def on(self, tensor: Callable[[object], Batch]) -> "Blueprint":
        """With arrays of another kind."""

        def moved(one: Sender) -> Sender:
            z = Covariates(one.z.model, *map(tensor, one.z[1:]))
            return replace(
                one,
                z=z,
                weights=tensor(one.weights),
                span=Span(*map(tensor, one.span)),
                onto_fixed=tensor(one.onto_fixed),
            )

        keys = "assumed", "basis", "loss", "deviations"
        arrays = {key: tensor(getattr(self, key)) for key in keys}
        return replace(self, **arrays, senders=list(map(moved, self.senders)))

    def theta(self, x: Batch) -> Batch:
        return self.assumed + x @ self.basis.T

    @cached_property
    def targets(self) -> Batch:
        return self.basis.T @ self.loss

    @cached_property
    def records(self) -> int:
        return sum(sender.records for sender in self.senders)

    @cached_property
    def level(self) -> Batch:
        """The x that raises every predictor alike, as nearly as can be."""
        means = sum(s.records * s.weights @ s.span.own @ s.span.to_x for s in self.senders)
        return means / (self.records * self.unit)


def groups(problem: Problem) -> Iterator[Group]:
    """Whole sites are allocated in the stated proportions, as nearly as their numbers allow."""
    due: dict[int, Array] = {}
    for place, client in enumerate(problem.clients):
        assert client.population
        chances = np.array(client.population.chances)
        owed = due.setdefault(len(chances), 0 * chances)
        counts = np.floor(client.count * chances)
        owed += client.count * chances - counts
        for _ in range(client.count - int(counts.sum())):
            counts[at := np.round(owed, 9).argmax()] += 1
            owed[at] -= 1
        yield from (
            Group(place, at, client.n, int(x), client.population.sigma)
            for at, x in enumerate(counts)
            if x
        )


def drawn_from(population: Population, at: int) -> tuple[Covariates, Array]:
    """A stratum's rows, with a column for every parameter, and their probabilities."""
    stratum = population.strata[at]
    rows = np.zeros((len(stratum.rows), population.dim))
    rows[:, population.places] = stratum.rows
    sigma = np.full(len(rows), float(population.sigma))
    z = Covariates(RESIDUALS[population.model], rows, stratum.follow_up, sigma)
    return z, stratum.weights / stratum.weights.sum()


def _senders(problem: Problem, is_pooled: bool) -> Iterator[Sender]:
    """Alike sites are one. Pooled sites share a noise if they have the same guarantee."""
    alike: dict[Hashable, list[Group]] = {}
    for group in groups(problem):
        client = problem.clients[group.place]
        if client.privacy.unit == "client":
            raise InputError(
                'no protocol here protects a whole client at assumed coefficients. Remove unit = "client".'
            )
        if levels(client.privacy).level >= LEAST_LEVEL:
            own = () if is_pooled else (client.population, group.at, group.n)
            alike.setdefault((client.privacy, *own), []).append(group)
    for members in alike.values():
        yield _sender(problem, members, is_pooled)


def _sender(problem: Problem, members: list[Group], is_pooled: bool) -> Sender:
    if not is_pooled:
        listed = [members[0]._replace(count=sum(group.count for group in members))]
    else:
        listed = members
    records = sum(group.n * group.count for group in members)
    parts, weights, means = [], [], np.zeros(problem.dim)
    for group in listed:
        population = problem.clients[group.place].population
        assert population
        z, chances = drawn_from(population, group.at)
        share, is_fixed = group.n * group.count / records, np.ptp(z.rows, axis=0) == 0
        is_fixed[population.places[list(population.randomised)]] = True
        means += share * np.where(is_fixed, chances @ z.rows, math.nan)
        kept, masses = _thinned(z.rows, chances)
        parts.append([each[kept] for each in z[1:]])
        weights.append(share * masses)
    ends = np.cumsum([0, *map(len, weights)]).tolist()
    return Sender(
        members,
        problem.clients[members[0].place].privacy,
        1 if is_pooled else listed[0].count,
        Covariates(z.model, *map(np.concatenate, zip(*parts, strict=True))),
        np.concatenate(weights),
        list(zip(map(slice, ends, ends[1:]), (group.count for group in listed), strict=True)),
        means,
    )


def _onto_fixed(sender: Sender) -> Array:
    rows, roots = sender.z.rows, np.sqrt(sender.weights)[:, None]
    columns = np.c_[
        rows * (np.isfinite(sender.means) & (np.ptp(rows, axis=0) > 0)), np.ones(len(rows))
    ]
    return np.asarray(np.linalg.pinv(roots * columns).T * roots)


def _thinned(rows: Array, chances: Array) -> tuple[Array, Array]:
    """A systematic sample that favours rows of high leverage, with the weights that undo that."""
    if len(rows) <= ROWS:
        return np.arange(len(rows)), chances
    leverages = np.square(np.linalg.qr(np.sqrt(chances)[:, None] * rows).Q).sum(axis=1)
    favour = (leverages / leverages.sum() + chances) / 2
    drawn = np.cumsum(favour).searchsorted((np.arange(ROWS) + 0.5) / ROWS)
    kept, times = np.unique(drawn, return_counts=True)
    masses = times * chances[kept] / favour[kept]
    return kept, masses / masses.sum()
