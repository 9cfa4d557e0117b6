"""What a report says of the site table behind a problem. Without a table it says nothing."""

from collections.abc import Iterator
from typing import Any

from vantrees.base.checks import some
from vantrees.display.json import json_keys, json_of
from vantrees.display.report import Section, Table
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.study.losses import Contrast, Target
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.tables.audit import TableAudit, TableProblem

SHOWN_SITES = 20
SMALL = (
    f"A site of fewer than {LEAST_PEOPLE} people counts in the floor, but nothing that is computed "
    "from its covariates alone is shown."
)

json_keys(TableAudit, omit="notes", kept="kept")


def audit_lead(problem: Study) -> list[str]:
    if not isinstance(problem, TableProblem):
        return []
    unseen = problem.unidentified
    return [*_target(problem), *[f"Not identified by the table: {some(unseen)}."] * bool(unseen)]


def audit_sections(problem: Study) -> list[Section]:
    if not isinstance(problem, TableProblem):
        return []
    return [_rows(problem.audit), Section("Columns", list(_columns(problem.audit)))]


def audit_of(problem: Study) -> dict[str, Any]:
    """What a result's JSON gains from the table."""
    if not isinstance(problem, TableProblem):
        return {}
    return {"audit": json_of(problem.audit) | {"unidentified": problem.unidentified}}


def _target(problem: Problem) -> Iterator[str]:
    """A planner who names no target gets a sum over all slopes, and has to be told."""
    pairs = zip(problem.parameters, problem.loss_weights.values.flat, strict=False)
    weights = {name: weight for name, weight in pairs if weight}
    if isinstance(problem.loss, Contrast):
        terms = [f"{weight:g} on {name}" for name, weight in weights.items()]
        yield f"The target is the contrast with weight {some(terms)}."
    elif isinstance(problem.loss, Target) and len(weights) == 1:
        yield f"The target is {some(list(weights))}."
    elif isinstance(problem.loss, Target):
        yield f"The target adds up the squared errors of {some(list(weights))}, in their own units."


def _rows(audit: TableAudit) -> Section:
    sites, title = list(audit.sites), f"Rows kept: {audit.kept:,} of {audit.rows:,}"
    columns = ["rows", "kept"]
    if any(site.complete != site.kept for site in sites):
        columns.append("complete")
    if sites[0].people is not None:
        columns.append("people")
    if len(sites) > SHOWN_SITES:
        title += f" (the {SHOWN_SITES} of {len(sites):,} sites with most gaps)"
        sites = sorted(sites, key=lambda site: site.complete / site.rows)[:SHOWN_SITES]
    rows = [[site.name, *(f"{getattr(site, key):,}" for key in columns)] for site in sites]
    if siteless := audit.rows - sum(site.rows for site in audit.sites):
        rows.append(["(no site)", f"{siteless:,}", *["0"] * (len(columns) - 1)])
    return Section(title, Table(["site", *columns], rows, "l" + "r" * len(columns)))


def _columns(audit: TableAudit) -> Iterator[str]:
    if audit.missing:
        counts = (f"{name} {count:,}" for name, count in audit.missing.items())
        yield f"Missing cells: {', '.join(counts)}."
    for name, level in audit.reference_levels.items():
        yield f"{name} is a category. Its reference level is {level}."
    places: dict[str, list[str]] = {}
    # At a large site, a constant is the least likely to be chance.
    for site in sorted(audit.sites, key=lambda site: -site.complete):
        for name, value in (site.constant or {}).items():
            shown = value if isinstance(value, str) else f"{value:g}"
            places.setdefault(name, []).append(f"{site.name} (always {shown})")
    for name, found in places.items():
        yield f"{name} is constant at {some(found)}."
    if places:
        yield 'If a constant is a code for "not measured", list it under missing_codes.'
    if any(site.small and site.kept for site in audit.sites):
        yield SMALL
