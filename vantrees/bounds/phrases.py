"""Wording that the reports on bounds and on planning share."""

import math
from collections.abc import Sequence
from typing import Any

from vantrees.base.rounding import root_down, rounded_down
from vantrees.bounds.findings import ClientResult
from vantrees.bounds.results import Bound
from vantrees.display.report import Report, Section
from vantrees.proofs.claims import Strength
from vantrees.study.rules import Study
from vantrees.tables.report import audit_lead, audit_sections

NO_PROMISE = "A floor rules errors out. It never shows that a protocol can reach one."
WITHHELD = "withheld"
# The keys of JSON that a result takes from its `bound`.
FLOOR: dict[str, Any] = {"lower_bound": "bound.value", "rmse": "bound.rmse"}


def cell(value: float | None, form: str) -> str:
    """A small site has no value."""
    return "" if value is None else format(value, form)


def limit(client: ClientResult) -> str:
    """For a client that pays for privacy, what that costs it."""
    if client.limit != "privacy" or client.worth is None:
        return client.limit or WITHHELD
    whose = "its" if client.count == 1 else "a copy's"
    records = "record is" if client.n == 1 else f"{client.n:,} records are"
    worth = f"{math.floor(client.worth):,}" if client.worth >= 10 else f"{client.worth:.2g}"
    return f"privacy: {whose} {records} worth {worth} open ones"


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
    sections = [*sections, *audit_sections(problem), Section("Assumptions", assumptions)]
    return Report([*lead, *audit_lead(problem)], sections, notes)
