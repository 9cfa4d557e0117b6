"""Tuning the protocols that were asked for, and measuring their risks. This loads PyTorch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, VantreesError, needs_extra

with needs_extra("train"):
    import torch

from vantrees.simulation import catalogue, descent, frequencies, linear, logistic, trials
from vantrees.simulation.catalogue import Wanted
from vantrees.simulation.federation import Protocol
from vantrees.simulation.scenario import Scenario

# In numbers handled, of which one core takes about 1e8 a second.
MOST_WORK = {"cpu": 2e11, "cuda": 1e13}
TYPICAL_ROUNDS = 4


def built(scenario: Scenario, wanted: Wanted, device: torch.device) -> Protocol:
    name, rounds, method, own = wanted
    if own or name == catalogue.PRIOR_MEAN:
        return own or (lambda federation: federation.mean)
    if method:
        return descent.tuned(scenario, rounds, method, device)
    if scenario.model == "logistic-regression":
        return logistic.geometry_aware(scenario, rounds, device)
    if scenario.model == "frequencies":
        is_local = name == "subset-selection"
        estimate = frequencies.subset_selection if is_local else frequencies.noisy_histogram
        return frequencies.pooled(scenario, estimate)
    plans = {"clipped-mean": linear.clipped_mean, "projection": linear.projection}
    return plans.get(name, linear.geometry_aware)(scenario, rounds)


def check_work(
    scenario: Scenario, wanted: Sequence[Wanted], count: int, device: torch.device
) -> None:
    per_round = scenario.cells * (1 + scenario.dim / 100)
    tuning, rounds, planned = 0.0, 0, 0
    for one in wanted:
        own = one.rounds or (descent.ROUNDS if one.method else TYPICAL_ROUNDS)
        rounds += own
        if one.method or scenario.model == "logistic-regression":
            tuning += own * per_round * descent.MOST_REHEARSALS * trials.rehearsals(scenario)
        elif not one.own and scenario.model != "frequencies":
            planned += (one.rounds or max(linear.ROUNDS)) * len(scenario.entries)
    if planned > (most_steps := min(limits.PLANNED_STEPS, limits.PLAN_NUMBERS // scenario.dim**2)):
        raise InputError(
            f"the protocols would plan {planned:,} rounds over all entries of clients; the limit "
            f"at this size is {most_steps:,}. Take fewer rounds, protocols or entries."
        )
    most = MOST_WORK[device.type]
    if (work := tuning + count * rounds * per_round) > most:
        fitting = int((most - tuning) / (rounds * per_round))
        advice = f"at most {fitting:,} trials, or " * (fitting > 1)
        raise InputError(
            f"this would handle {work:.1e} numbers; the limit on {device.type} is {most:.0e}. "
            f"Take {advice}fewer rounds or protocols, or a smaller n or count."
        )


def measured(
    scenario: Scenario,
    wanted: Sequence[Wanted],
    count: int,
    seed: int,
    device: torch.device,
    progress: Callable[[int, int], None] | None,
) -> list[dict[str, Any]]:
    """For each protocol, its rounds, its risk and the standard error of that."""
    check_work(scenario, wanted, count, device)
    protocols = {}
    for one in wanted:
        if progress:
            progress(0, count)
        protocols[one.label] = built(scenario, one, device)
    found = trials.losses(scenario, protocols, count, seed, device, progress).cpu()
    rows = []
    for one, protocol, losses in zip(wanted, protocols.values(), found, strict=True):
        risk = float(losses.mean())
        if not math.isfinite(risk):
            raise VantreesError(
                f"protocol {checks.shown(one.label)} diverged: an estimate is not finite."
            )
        spread = risk * float((losses / risk).std()) if risk else 0.0
        rounds = None if one.own else getattr(protocol, "rounds", 0)
        rows.append({"rounds": rounds, "risk": risk, "standard_error": spread / math.sqrt(count)})
    return rows
