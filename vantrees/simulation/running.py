"""Tuning the protocols that were asked for, and measuring their risks. This loads PyTorch."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, VantreesError, needs_extra

with needs_extra("train"):
    import torch

from vantrees.protocols.protocol import Protocol, Tuning
from vantrees.simulation import federation, trials
from vantrees.simulation.catalogue import Wanted
from vantrees.simulation.scenario import Scenario
from vantrees.tensors.devices import Random

# In numbers handled, of which one core takes about 1e8 a second.
MOST_WORK = {"cpu": 2e11, "cuda": 1e13}


class Measured(NamedTuple):
    rounds: int | None
    risk: float
    standard_error: float


def engine_of(device: torch.device) -> trials.Engine:
    return trials.Engine(partial(Random, device=device), is_gpu=device.type == "cuda")


def built(
    scenario: Scenario, wanted: Wanted, engine: trials.Engine
) -> tuple[trials.Run, int | None]:
    """What runs the protocol, and its rounds if they are known."""
    if wanted.own:
        return partial(federation.run, wanted.own, scenario.outline), None
    if wanted.kind is None:
        return (lambda sites, start: start), 0
    tuning = Tuning(wanted.rounds, wanted.method, partial(trials.rehearsed, scenario, engine))
    protocol = wanted.kind.tuned(scenario.outline, tuning)
    return protocol.run, protocol.rounds


def check_work(
    scenario: Scenario, wanted: Sequence[Wanted], count: int, device: torch.device
) -> None:
    works = [(one.kind or Protocol).work(scenario.outline, one.rounds) for one in wanted]
    planned = sum(work.planned for work in works) * len(scenario.entries)
    if planned > (most_steps := min(limits.PLANNED_STEPS, limits.PLAN_NUMBERS // scenario.dim**2)):
        raise InputError(
            f"the protocols would plan {planned:,} rounds over all entries of clients; the limit "
            f"at this size is {most_steps:,}. Take fewer rounds, protocols or entries."
        )
    most, per_round = MOST_WORK[device.type], scenario.cells * (1 + scenario.dim / 100)
    per_trial = per_round * sum(work.rounds for work in works)
    tuning = per_round * trials.rehearsals(scenario) * sum(w.rounds * w.rehearsals for w in works)
    if (total := tuning + count * per_trial) > most:
        fitting = int((most - tuning) / per_trial)
        advice = f"at most {fitting:,} trials, or " * (fitting > 1)
        raise InputError(
            f"this would handle {total:.1e} numbers; the limit on {device.type} is {most:.0e}. "
            f"Take {advice}fewer rounds or protocols, or a smaller n or count."
        )


def measured(
    scenario: Scenario,
    wanted: Sequence[Wanted],
    count: int,
    seed: int,
    device: torch.device,
    progress: Callable[[int, int], None] | None,
) -> list[Measured]:
    check_work(scenario, wanted, count, device)
    engine, runs, rounds = engine_of(device), {}, {}
    for one in wanted:
        if progress:
            progress(0, count)
        runs[one.label], rounds[one.label] = built(scenario, one, engine)
    with torch.no_grad():
        found = trials.losses(scenario, runs, count, seed, engine, progress).cpu()
    rows = []
    for label, losses in zip(runs, found, strict=True):
        if not math.isfinite(risk := float(losses.mean())):
            raise VantreesError(
                f"protocol {checks.shown(label)} diverged: an estimate is not finite."
            )
        spread = risk * float((losses / risk).std()) if risk else 0.0
        rows.append(Measured(rounds[label], risk, spread / math.sqrt(count)))
    return rows
