"""Wording that the reports on bounds and on planning share."""

from collections.abc import Sequence
from typing import Any

from vantrees.bounds import Bound
from vantrees.certificate import Strength
from vantrees.problem import Problem
from vantrees.reports import audit
from vantrees.reports.render import Report, Section
from vantrees.rounding import root_down, rounded_down
from vantrees.rules import Study
from vantrees.schema import json_number

NO_PROMISE = "A floor rules errors out. It never shows that a protocol can reach one."
WITHHELD = "withheld"


def cell(value: float | None, form: str) -> str:
    """A small site has no value."""
    return "" if value is None else format(value, form)


def root(value: float | None) -> str:
    """A bound on the mean squared error, as one on its root."""
    return "" if value is None else rounded_down(root_down(value))


def claim(sentence: str, strength: Strength) -> str:
    if strength == "certified":
        return sentence[0].upper() + sentence[1:]
    return f"If the unproved steps below hold, {sentence}"


def floor(bound: Bound) -> str:
    return f"the floor on the root mean squared error is {root(bound.value)} ({bound.strength})"


def report(
    problem: Study,
    lead: Sequence[str],
    sections: Sequence[Section],
    assumptions: Sequence[str],
    notes: Sequence[str],
) -> Report:
    """With the audit of the site table, if there is one, and what the answer rests on."""
    closing = [Section("Assumptions", assumptions), Section("Notes", notes)]
    if not isinstance(problem, Problem):
        return Report(lead, [*sections, *closing])
    return Report([*lead, *audit.lead(problem)], [*sections, *audit.sections(problem), *closing])


def floor_json(bound: Bound) -> dict[str, Any]:
    return {"lower_bound": json_number(bound.value), "rmse": json_number(bound.rmse)}


def closing_json(
    problem: Study, assumptions: Sequence[str], notes: Sequence[str]
) -> dict[str, Any]:
    table = audit.as_json(problem) if isinstance(problem, Problem) else {}
    return table | {"assumptions": assumptions, "notes": notes}
