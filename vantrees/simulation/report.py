"""What a report on a simulation says. Like the simulation itself, it needs no python-flint."""

import math
from collections.abc import Iterator

from vantrees.base.rounding import root_down, rounded_down
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.simulation.outcomes import NOTABLE, Simulation, among_given

PROTECTS = {"records": "whole records", "responses": "responses only"}

json_keys(Simulation, risk="risk", standard_error="standard_error", ratio="ratio")


@report_of.register
def of_simulation(simulation: Simulation) -> Report:
    best, floor = simulation.best, simulation.lower_bound
    name = best.name
    if best.rounds and sum(one.name == name for one in simulation.protocols) > 1:
        name += f" with {best.method}" * bool(best.method)
        name += f" in {best.rounds} round{'s' * (best.rounds != 1)}"
    lead = [
        f"The {'best ' * (simulation.coverage is None)}protocol, {name}, has a mean squared error "
        f"of {best.risk:.4g} (standard error {best.standard_error:.2g}): {_ratio(best.ratio)} "
        "times the floor.",
        f"The floor is {rounded_down(floor)} ({simulation.strength}, {simulation.constants} "
        f"constants). As root mean squared errors, that is {math.sqrt(best.risk):.4g} against "
        f"{rounded_down(root_down(floor), 4)}.",
    ]
    lead += _inference(simulation)
    header = "protocol", "rule", "rounds", "protects", "risk", "standard error", "times the floor"
    rows = [
        (
            one.name,
            one.method or "",
            "" if one.rounds is None else str(one.rounds),
            PROTECTS[one.protects],
            f"{one.risk:.4g}",
            f"{one.standard_error:.2g}",
            _ratio(one.ratio),
        )
        for one in simulation.protocols
    ]
    title = f"{simulation.trials:,} trials on {simulation.device}, seed {simulation.seed}"
    return Report(
        lead,
        [
            Section(title, Table(header, rows, "llrlrrr")),
            Section("Assumptions", simulation.assumptions),
        ],
        simulation.notes,
    )


def _inference(found: Simulation) -> Iterator[str]:
    def share(value: float, trials: float = found.trials) -> str:
        return f"{value:.1%} (standard error {math.sqrt(value * (1 - value) / trials):.1%})"

    if found.coverage is None or (withheld := found.withheld) is None:
        return
    if is_notable := withheld >= NOTABLE:
        yield (
            f"In {withheld:.1%} of the trials the data were too few for an honest interval, and "
            "none was given."
        )
    if withheld < 1:
        covered = share(among_given(found.coverage, withheld), found.trials * (1 - withheld))
        which = "other trials" if is_notable else "trials"
        whose = "Each target's" if found.bias is None else "Its"
        least = "at least " * (found.bias is None)
        yield f"{whose} 95% interval covers the truth in {least}{covered} of the {which}."
    if found.bias is not None and found.power is not None:
        power = share(found.power)
        yield f"At the level {found.alpha:g}, it finds an effect in {power} of all trials."
        error = math.sqrt(max(found.risk - found.bias**2, 0) / found.trials)
        yield f"Its bias is {found.bias:.2g} (standard error {error:.2g})."


def _ratio(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:#.3g}"
