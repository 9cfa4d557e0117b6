"""What a report on the floor of each coefficient says."""

from vantrees.base.rounding import rounded_down
from vantrees.bounds import phrases
from vantrees.bounds.coefficients import CoefficientBounds
from vantrees.display.json import json_of
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.tables.report import audit_sections

MEANING = (
    "Each floor holds even for a protocol that spends every budget on that coefficient alone. "
    "One that must serve them all may do worse."
)

json_of.register(CoefficientBounds, lambda each: json_of(each._floors))


@report_of.register
def of_coefficients(each: CoefficientBounds) -> Report:
    """The table of floors is the first section."""
    problem = next(iter(each.values())).problem
    which = " that the loss counts" * (len(each) < problem.dim)
    floors = Section(f"Each coefficient{which} as the only target", table(each))
    assumptions = dict.fromkeys(line for bound in each.values() for line in bound.assumptions)
    sections = [floors, *audit_sections(problem), Section("Assumptions", list(assumptions))]
    return Report([MEANING], sections, each._notes)


def table(each: CoefficientBounds) -> Table:
    rows = [
        (name, "", "", strength, phrases.WITHHELD)
        if value is None
        else (name, rounded_down(value), phrases.root(value), strength, str(limit))
        for name, (strength, value, _, _, limit) in each._floors.items()
    ]
    is_assumed = next(iter(each.values())).scope == "assumed"
    errors = ("variance", "standard error") if is_assumed else ("mean squared", "root")
    return Table(("coefficient", *errors, "strength", "limit"), rows, "lrrll")
