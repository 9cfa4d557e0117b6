"""What a report on the floor of each coefficient says."""

import math
from typing import Any

from vantrees.base.rounding import rounded_down
from vantrees.bounds import phrases
from vantrees.bounds.results import Bound
from vantrees.display.report import Report, Section, Table
from vantrees.planning.coefficients import CoefficientBounds
from vantrees.tables import report as audit
from vantrees.tables.audit import TableProblem

MEANING = (
    "Each floor holds even for a protocol that spends every budget on that coefficient alone. "
    "One that must serve them all may do worse."
)


def of_coefficients(each: CoefficientBounds) -> Report:
    assumptions = dict.fromkeys(line for bound in each.values() for line in bound.assumptions)
    closing = Section("Assumptions", list(assumptions)), Section("Notes", notes(each))
    rows_kept = audit.sections(next(iter(each.values())).problem)
    return Report([MEANING], [table(each), *rows_kept, *closing])


def table(each: CoefficientBounds) -> Section:
    rows = [
        (name, "", "", b.strength, phrases.WITHHELD)
        if name in b.problem._exposed
        else (name, rounded_down(b.value), phrases.root(b.value), b.strength, _limit(b))
        for name, b in each.items()
    ]
    header = ("coefficient", "mean squared", "root", "strength", "limit")
    which = " that the loss counts" * (len(each) < next(iter(each.values())).problem.dim)
    return Section(f"Each coefficient{which} as the only target", Table(header, rows, "lrrll"))


def each_json(each: CoefficientBounds) -> dict[str, Any]:
    content = {}
    for name, bound in each.items():
        found = {**phrases.floor_json(bound), "relative_gap": bound.gap, "limit": _limit(bound)}
        shown = dict.fromkeys(found) if name in bound.problem._exposed else found
        content[name] = shown | {"strength": bound.strength}
    return content


def notes(each: CoefficientBounds) -> list[str]:
    """A note that does not hold for every coefficient names its own."""
    everywhere = set.intersection(*(set(bound.notes) for bound in each.values()))
    lines = (
        line if line in everywhere else f"{name}: {line}"
        for name, bound in each.items()
        for line in bound.notes
        if line in everywhere or name not in bound.problem._exposed
    )
    return list(dict.fromkeys(lines))


def _limit(bound: Bound) -> str:
    problem = bound.problem
    if bound.value == math.inf or (isinstance(problem, TableProblem) and problem.unidentified):
        return "not identified"
    if sum(bound._shares) < 0.1:
        return "prior"
    # For one target, a client that informs it pays exactly if its budget is below 1.
    pays = any(c.limit == "privacy" if c.limit else (c.budget or 0) < 1 for c in bound.clients)
    return "privacy" if pays else "sample size"
