"""Tuning the worst-case protocols that were asked for, and measuring their risks."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, VantreesError
from vantrees.numerics.arrays import on_host
from vantrees.protocols.protocol import Protocol, Tuning
from vantrees.simulation import trials
from vantrees.simulation.catalogue import Wanted
from vantrees.simulation.scenario import Scenario


class Measured(NamedTuple):
    rounds: int | None
    risk: float
    standard_error: float


def built(
    scenario: Scenario, wanted: Wanted, engine: trials.Engine
) -> tuple[trials.Run, int | None]:
    """What runs the protocol, and its rounds if they are known."""
    if wanted.own:
        from vantrees.simulation import federation  # it loads PyTorch

        return partial(federation.run, wanted.own, scenario.outline), None
    if wanted.kind is None:
        return (lambda sites, start: start), 0
    tuning = Tuning(wanted.rounds, wanted.method, partial(trials.rehearsed, scenario, engine))
    protocol = wanted.kind.tuned(scenario.outline, tuning)
    return protocol.run, protocol.rounds


def work(scenario: Scenario, wanted: Sequence[Wanted]) -> tuple[float, float]:
    """For the tuning and for one trial, in numbers handled."""
    works = [(one.kind or Protocol).work(scenario.outline, one.rounds) for one in wanted]
    planned = sum(work.planned for work in works) * len(scenario.entries)
    if planned > (most_steps := min(limits.PLANNED_STEPS, limits.PLAN_NUMBERS // scenario.dim**2)):
        raise InputError(
            f"the protocols would plan {planned:,} rounds over all entries of clients; the limit "
            f"at this size is {most_steps:,}. Take fewer rounds, protocols or entries."
        )
    per_round = scenario.cells * (1 + scenario.dim / 100)
    tuning = per_round * trials.rehearsals(scenario) * sum(w.rounds * w.rehearsals for w in works)
    return tuning, per_round * sum(work.rounds for work in works)


def measured(
    scenario: Scenario,
    wanted: Sequence[Wanted],
    count: int,
    seed: int,
    engine: trials.Engine,
    progress: Callable[[int, int], None] | None,
) -> list[Measured]:
    engine.check_work(*work(scenario, wanted), count)
    runs, rounds = {}, {}
    for one in wanted:
        if progress:
            progress(0, count)
        runs[one.label], rounds[one.label] = built(scenario, one, engine)
    found = on_host(trials.losses(scenario, runs, count, seed, engine, progress))
    rows = []
    for label, losses in zip(runs, found, strict=True):
        if not math.isfinite(risk := float(losses.mean())):
            raise VantreesError(
                f"protocol {checks.shown(label)} diverged: an estimate is not finite."
            )
        spread = risk * float((losses / risk).std(ddof=1)) if risk else 0.0
        rows.append(Measured(rounds[label], risk, spread / math.sqrt(count)))
    return rows
