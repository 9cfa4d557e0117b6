"""Whole records drawn from a study's populations, and the protocol run on them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, Draws, sigmoid
from vantrees.protocols.whole.blueprint import Group, drawn_from
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import Logistic
from vantrees.protocols.whole.server import Ask, Estimates, Server
from vantrees.protocols.whole.sums import Outlet, clipped
from vantrees.simulation.trials import CPU_CHUNK, GPU_CHUNK, Engine
from vantrees.study.problem import Problem


class Cohort(NamedTuple):
    """The records of a group's sites. Equal ones may be listed once, with their `counts`."""

    z: Covariates
    outcomes: Batch
    counts: Batch = None

    def sum(self, ask: Ask) -> Batch:
        vectors = clipped(ask.request.vectors(self.z, self.outcomes), ask.request.order)
        return (
            vectors.sum(axis=1) if self.counts is None else (self.counts[:, None] @ vectors)[:, 0]
        )


class Source:
    """Where a group's records come from, in truth."""

    def __init__(self, truth: Problem, group: Group, random: Draws) -> None:
        population = truth.clients[group.place].population
        assert population
        self.group, self.random = group, random
        z, self.chances = drawn_from(population, group.at)
        self.z = Covariates(z.model, *map(random.tensor, z[1:]))
        own = population.strata[group.at].rows
        self.predictors = random.tensor(own @ population.coefficients)
        self.moves = random.tensor((own * population.site_sd)[:, population.varying])
        # A binary outcome on few rows is drawn as a table of counts.
        self.is_counted = z.model is Logistic and 4 * len(own) < group.n
        self.size = group.count * (2 * len(own) if self.is_counted else group.n)

    def draw(self, trials: int, generator: np.random.Generator) -> Cohort:
        (_, _, n, count, sigma), random, z = self.group, self.random, self.z
        xp = array_namespace(self.predictors)
        deviations = random.normal((trials, count, self.moves.shape[1]))
        if self.is_counted:
            rows = generator.multinomial(n, self.chances, (trials, count))
            chances = sigmoid(self.predictors + deviations @ self.moves.T).tolist()
            events = generator.binomial(rows, chances).sum(axis=1)
            counts = random.tensor(np.hstack([events, rows.sum(axis=1) - events]))
            twice = Covariates(z.model, *(xp.concat([x, x]) for x in z[1:]))
            return Cohort(twice, random.tensor(np.repeat([1.0, 0.0], len(z.rows))), counts)
        edges = random.tensor(np.cumsum(self.chances)[:-1])
        rows = xp.searchsorted(edges, random.uniform((trials, count, n)), side="right")
        predictors = self.predictors[rows] + (self.moves[rows] @ deviations[..., None])[..., 0]
        rows, predictors = rows.reshape(trials, -1), predictors.reshape(trials, -1)
        outcomes, times = z.model.draw(predictors, z.follow_up[rows], z.sigma[rows], random)
        return Cohort(Covariates(z.model, z.rows[rows], times, sigma + 0 * times), outcomes)


def estimates(
    server: Server, truth: Problem, trials: int, seed: int, engine: Engine
) -> Iterator[Estimates]:
    """In chunks that fit in memory."""
    plan, generator = server.plan, np.random.default_rng(seed)
    data, noise = engine.stream(seed, "data"), engine.stream(seed, "noise")
    sources = [[Source(truth, g, data) for g in s.groups] for s in plan.senders]
    cells = sum(x.size for own in sources for x in own) + sum(len(s.weights) for s in plan.senders)
    chunk = max(
        4
        * (GPU_CHUNK if engine.is_gpu else CPU_CHUNK)
        // (cells * len(plan.assumed) + 30 * len(plan.assumed) ** 2),
        1,
    )
    for start in range(0, trials, chunk):
        size = min(chunk, trials - start)
        held = [[source.draw(size, generator) for source in own] for own in sources]
        pairs = zip(server.shares.noises, plan.senders, strict=True)
        outlets = [Outlet(law, sender.copies, noise) for law, sender in pairs]
        yield _run(server, held, outlets, data.tensor(np.ones((size, 1))))


def _run(
    server: Server, held: Sequence[Sequence[Cohort]], outlets: Sequence[Outlet], ones: Batch
) -> Estimates:
    rounds = server.rounds(ones)
    asks = next(rounds)
    while True:
        sent = {
            at: [outlets[at].release([c.sum(ask) for c in held[at]], ask.share) for ask in own]
            for at, own in enumerate(asks)
        }
        try:
            asks = rounds.send(sent)
        except StopIteration as ended:
            result: Estimates = ended.value
            return result
