"""The protocol at assumed coefficients, judged by its bias, coverage and power."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.bounds import readings
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.server import Server
from vantrees.simulation import cohorts
from vantrees.simulation.outcomes import Inference, critical
from vantrees.simulation.trials import Engine
from vantrees.study.bits import check_no_bits
from vantrees.study.problem import Problem
from vantrees.study.rules import is_assumed, is_trusting
from vantrees.tables.audit import TableProblem

TUNED = (
    "The protocol is tuned on the planned population and the assumed coefficients, never on a "
    "trial's records. Its seeded noise is for simulation, not for deployment."
)
PUBLIC_TABLE = (
    "The table is that population, so its rows and coefficients fitted to them count as public. "
    "The guarantee covers new records, not those."
)
TAILS = "Laplace noise has heavy tails, so a test at a level below 0.05 can reject too often."
NOISES = {"gaussian": "Gaussian", "laplace": "Laplace"}
OTHER_TRUTH = "Records are drawn from another study than the planned one. The floor is that one's."
ALLOCATED = "Whole sites are allocated in the stated proportions, as nearly as their numbers allow."


def measured(
    server: Server,
    truth: Problem,
    trials: int,
    seed: int,
    engine: Engine,
    alpha: float,
    progress: Callable[[int, int], None] | None = None,
) -> Inference:
    """An interval that is withheld is infinite: it covers, and rejects nothing."""
    engine.check_work(0, cohorts.work(server, truth), trials)
    chunks, done = [], 0
    for chunk in cohorts.estimates(server, truth, trials, seed, engine):
        chunks.append(chunk)
        if progress:
            progress(done := done + len(chunk.values), trials)
    values, errors = map(np.vstack, zip(*chunks, strict=True))
    misses = values - readings.assumed(truth) @ server.plan.loss
    squares, is_one = np.square(misses).sum(axis=1), values.shape[1] == 1
    return Inference(
        float(squares.mean()),
        float(squares.std(ddof=1)) / math.sqrt(trials),
        float(misses.mean()) if is_one else None,
        float((np.abs(misses) <= critical(0.05) * errors).mean(axis=0).min()),
        float((np.abs(values) > critical(alpha) * errors).mean()) if is_one else None,
        float(np.isinf(errors).mean(axis=0).max()),
    )


def server_of(problem: Problem) -> Server:
    check_no_bits(problem)
    return Server.tuned(Blueprint.of(problem))


def as_planned(truth: object, problem: Problem) -> Problem:
    """The truth's coefficients and populations, with the plan's sizes, budgets and targets."""
    if not (isinstance(truth, Problem) and is_assumed(truth)):
        raise InputError("truth must be a study with [assume]. Copy the planned one, and edit it.")

    def shape(study: Problem) -> dict[str, object]:
        return {
            "model": study._populations[0].model,
            "coefficients": checks.some(study.parameters, study.dim),
            "number of clients": len(study.clients),
            "sites' allocation": [c.population.chances for c in study.clients if c.population],
        }

    for (key, ours), theirs in zip(shape(problem).items(), shape(truth).values(), strict=True):
        if ours != theirs:
            raise InputError(f"truth must have the planned study's {key}. Change only its values.")
    pairs = zip(truth.clients, problem.clients, strict=True)
    clients = [
        replace(c, n=own.n, count=own.count, privacy=own.privacy, bits=own.bits) for c, own in pairs
    ]
    return replace(truth, clients=clients, loss=problem.loss, trust=problem.trust)


def assumptions(server: Server, problem: Problem) -> Iterator[str]:
    shares = server.shares
    laws = " and ".join(dict.fromkeys(NOISES[noise.law] for noise in shares.noises))
    surveyed = "sizes and slopes" if shares.slopes else "sizes"
    pilots = f"{len(shares.pilots)} pilot round{'s' * (len(shares.pilots) > 1)}"
    yield (
        f"The protocol adds {laws} noise. It spends {sum(shares.pilots):.0%} of each budget on "
        f"{pilots}, {shares.slopes + shares.counting:.0%} on the real {surveyed}, and the rest on "
        "the main round."
    )
    if any(noise.law == "laplace" and noise.level < math.inf for noise in shares.noises):
        yield TAILS
    if is_trusting(problem) and server.plan.senders[1:]:
        yield "Only sites with the same guarantee share a noise."
    if any(population.strata[1:] for population in problem._populations):
        yield ALLOCATED
    yield TUNED
    if isinstance(problem, TableProblem):
        yield PUBLIC_TABLE
