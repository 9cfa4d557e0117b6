"""Wording that the reports on bounds and on planning share."""

import math
from collections.abc import Sequence
from typing import Any

from vantrees.base.rounding import root_down, rounded_down
from vantrees.bounds.findings import COSTLY, ClientResult
from vantrees.bounds.results import Bound
from vantrees.display.report import Report, Section
from vantrees.proofs.claims import Strength
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_assumed
from vantrees.tables.report import audit_lead, audit_sections

NO_PROMISE = "A floor rules errors out. It never shows that a protocol can reach one."
# What it means, by the constants, that a client's limit is its sample size.
NO_COST = {
    "published": "the bound sees no cost of privacy, so a looser budget cannot lower it. A real "
    "protocol may still pay one, which the sharp bound counts.",
    "sharp": "the bound charges under 0.01% of the information for privacy, so a looser budget can "
    "hardly lower it.",
}
OURS = "ours, and not peer reviewed"
TRUSTED = {"secure-aggregation": "secure aggregation", "curator": "a trusted curator"}
WITHHELD = "withheld"
# The keys of JSON that a result takes from its `bound`.
FLOOR: dict[str, Any] = {"lower_bound": "bound.value", "rmse": "bound.rmse"}


def cell(value: float | None, form: str) -> str:
    """A small site has no value."""
    return "" if value is None else format(value, form)


def worth(records: float | None) -> str:
    """Rounded down, so that a site which pays is never worth all its records."""
    if records is None:
        return ""
    return f"{math.floor(records * (1 + 1e-9)):,}" if records >= 10 else rounded_down(records, 2)


def cost(client: ClientResult, is_short: bool = False) -> str:
    """The client's limit, and if that is privacy or bits, what it costs."""
    if client.limit not in COSTLY:
        return client.limit or WITHHELD
    if is_short:
        which = "" if client.bits is None else f"{client.limit}: "
        return f"{which}worth {worth(client.worth)} open records"
    records = "record is" if client.n == 1 else f"{client.n:,} records are"
    return f"{client.limit}: its {records} worth {worth(client.worth)} open ones"


def root(value: float | None) -> str:
    """A bound on the mean squared error, as one on its root."""
    return "" if value is None else rounded_down(root_down(value))


def claim(sentence: str, strength: Strength) -> str:
    if strength == "certified":
        return sentence[0].upper() + sentence[1:]
    return f"If the unproved steps below hold, {sentence}"


def floor(bound: Bound) -> str:
    return f"the floor on the {error(bound.problem)} is {root(bound.value)} ({bound.strength})"


def error(study: Study) -> str:
    """What the root of a floor is a floor on."""
    is_one = isinstance(study, Problem) and study._is_assumed and study._terms == 1
    return "standard error" if is_one else "root mean squared error"


def root_floor(study: Study) -> str:
    return "standard error floor" if error(study) == "standard error" else "root floor"


def trust(study: Study) -> list[str]:
    way = TRUSTED.get(study.trust)
    return [f"The study relies on {way}, so its sites share one noise."] if way else []


def anyone(study: Study) -> str:
    return "unbiased estimate" if is_assumed(study) else "protocol"


def report(
    problem: Study,
    lead: Sequence[str],
    sections: Sequence[Section],
    assumptions: Sequence[str],
    notes: Sequence[str],
) -> Report:
    """With the audit of the site table, if there is one, and what the answer rests on."""
    sections = [*sections, *audit_sections(problem), Section("Assumptions", assumptions)]
    return Report([*lead, *trust(problem), *audit_lead(problem)], sections, notes)
