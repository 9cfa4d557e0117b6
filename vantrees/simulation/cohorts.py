"""Whole records drawn from a study's populations, and the protocol run on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, Counts, on_host, sigmoid
from vantrees.protocols.whole.estimates import Estimates
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import RESIDUALS, Logistic
from vantrees.protocols.whole.senders import Group
from vantrees.protocols.whole.server import Answered, Ask, Server
from vantrees.protocols.whole.sums import Outlet, clipped
from vantrees.simulation.scenario import check_trial
from vantrees.simulation.trials import CPU_CHUNK, GPU_CHUNK, Engine
from vantrees.study.problem import Problem


class Cohort(NamedTuple):
    """The records of a group's sites. Equal ones may be listed once, with their `counts`."""

    z: Covariates
    outcomes: Batch
    counts: Batch = None

    def sum(self, ask: Ask) -> Batch:
        vectors = clipped(ask.request.vectors(self.z, self.outcomes), ask.request.order)
        counts = 1 + 0 * self.outcomes if self.counts is None else self.counts
        return (counts[:, None] @ vectors)[:, 0]


class Source:
    """Where a group's records come from, in `truth`. Its sites know only the planned sigma."""

    def __init__(self, group: Group, truth: Problem, random: Counts) -> None:
        population = truth.clients[group.place].population
        assert population
        self.group, self.random = group, random
        z, self.chances = group._replace(population=population).drawn_from()
        self.z = Covariates(z.model, *map(random.tensor, z[1:]))
        own = population.strata[group.at].rows
        self.predictors = random.tensor(own @ population.coefficients)
        self.moves = random.tensor((own * population.site_sd)[:, population.varying])

    def draw(self, trials: int, generator: np.random.Generator) -> Cohort:
        (*_, n, sites), random, z = self.group, self.random, self.z
        xp = array_namespace(self.predictors)
        deviations = random.normal((trials, sites, self.moves.shape[1]))
        if held(self.group, len(self.chances)) < n * sites:
            rows = generator.multinomial(n, self.chances, (trials, sites))
            chances = on_host(sigmoid(self.predictors + deviations @ self.moves.T))
            events = generator.binomial(rows, chances).sum(axis=1)
            counts = random.tensor(np.hstack([events, rows.sum(axis=1) - events]))
            twice = Covariates(z.model, *(xp.concat([x, x]) for x in z[1:]))
            return Cohort(twice, random.tensor(np.repeat([1.0, 0.0], len(z.rows))), counts)
        edges = random.tensor(np.cumsum(self.chances)[:-1])
        rows = xp.searchsorted(edges, random.uniform((trials, sites, n)), side="right")
        predictors = self.predictors[rows] + (self.moves[rows] @ deviations[..., None])[..., 0]
        rows, predictors = rows.reshape(trials, -1), predictors.reshape(trials, -1)
        outcomes, times = z.model.draw(predictors, z.follow_up[rows], z.sigma[rows], random)
        sigma = random.tensor(self.group.population.sigma)
        return Cohort(Covariates(z.model, z.rows[rows], times, sigma), outcomes)


def held(group: Group, rows: int) -> int:
    """The records that a trial lists. A binary outcome on few rows is a table of counts."""
    is_binary = RESIDUALS[group.population.model] is Logistic
    return group.sites * (min(2 * rows, group.n) if is_binary else group.n)


def cells(server: Server, truth: Problem) -> int:
    """About how many numbers one trial holds at a time."""
    dim, count = len(server.plan.assumed), 0
    for sender in server.plan.senders:
        count += dim * (len(sender.weights) + 30 * sender.span.width)
        for group in sender.groups:
            population = truth.clients[group.place].population or group.population
            count += dim * held(group, len(population.strata[group.at].rows))
    return count


def work(server: Server, truth: Problem) -> float:
    """For one trial, in numbers handled. The server goes over its rows many times."""
    fitted = sum(len(s.weights) * (100 + s.span.width**2) for s in server.plan.senders)
    return (len(server.shares.pilots) + 1) * (4 * cells(server, truth) + fitted)


def estimates(
    server: Server, truth: Problem, trials: int, seed: int, engine: Engine
) -> Iterator[Estimates]:
    """In chunks that fit in memory."""
    check_trial(size := cells(server, truth))
    senders, generator = server.plan.senders, np.random.default_rng(seed)
    data, noise = engine.stream(seed, "data"), engine.stream(seed, "noise")
    sources = [[Source(group, truth, data) for group in sender.groups] for sender in senders]
    chunk = max((GPU_CHUNK if engine.is_gpu else 2 * CPU_CHUNK) // size, 1)
    for start in range(0, trials, chunk):
        size = min(chunk, trials - start)
        cohorts = [[source.draw(size, generator) for source in own] for own in sources]
        pairs = zip(server.shares.noises, senders, strict=True)
        outlets = [Outlet(law, sender.copies, noise) for law, sender in pairs]
        with np.errstate(all="ignore"):  # what overflows gets no interval
            found = run(server, cohorts, outlets, data.tensor(np.ones((size, 1))))
        yield Estimates(*map(on_host, found))


def run(
    server: Server, cohorts: Sequence[Sequence[Cohort]], outlets: Sequence[Outlet], ones: Batch
) -> Estimates:
    """Carry requests and releases between the halves, within one process."""
    rounds = server.rounds(ones)
    asks = next(rounds)
    while True:
        sent = {
            at: [Answered(x, outlet.release([c.sum(x) for c in own], x.share)) for x in asks[at]]
            for at, (outlet, own) in enumerate(zip(outlets, cohorts, strict=True))
        }
        try:
            asks = rounds.send(sent)
        except StopIteration as ended:
            result: Estimates = ended.value
            return result
