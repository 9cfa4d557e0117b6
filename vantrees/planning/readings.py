"""A sweep's axis as a planner reads it: what is varied, in its own units."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from vantrees.planning import dials
from vantrees.planning.axes import SweepAxis
from vantrees.study.rules import Study
from vantrees.tables.audit import TableProblem

BUDGETS = {
    "rho": "\N{GREEK SMALL LETTER RHO} (zCDP)",
    "epsilon": "ε",
    "mu": "μ (Gaussian DP)",
    "kappa": "κ",
}


class Reading(NamedTuple):
    """A `label` for a figure, a `heading` for a table, and what each value and `today` come to.

    `column` names them in a CSV, and is empty if the axis holds these very numbers.
    """

    label: str
    heading: str
    values: Sequence[float]
    today: float | None
    column: str

    def of(self, axis: SweepAxis, rows: Iterable[Mapping[str, Any]]) -> list[float]:
        read = dict(zip(axis.values, self.values, strict=True))
        return [read[row[axis.key]] for row in rows]


def readings(study: Study, axes: Sequence[SweepAxis]) -> list[Reading]:
    has_count = any(axis.dial.quantity == "count" for axis in axes)
    return [_reading(study, axis, has_count) for axis in axes]


def _reading(study: Study, axis: SweepAxis, has_count: bool) -> Reading:
    dial, today = axis.dial, axis.today(study)
    points = [*axis.values, *([] if today is None else [today])]
    if dial.quantity == "count":
        found = _sites(study, axis, points)
    elif dial.quantity == "n":
        found = _records(study, axis, points, has_count)
    elif dial.quantity == "bits":
        found = _bits(study, axis, points)
    else:
        found = _budgets(study, axis, points)
    if found is None:
        name = {"n": "Records", "bits": "Bits"}.get(dial.quantity, "Privacy budget")
        label = f"{name}{dial.where}, as a multiple of today's"
        heading = f"{dial.quantity}{dial.where} (times today's)"
        return Reading(label, heading, axis.values, today, "")
    label, name, values = found
    today = None if today is None else values.pop()
    is_converted = axis.relative or tuple(values) != axis.values
    where = dial.where.replace(" at ", " like ", name == "sites")
    return Reading(label, name + where, values, today, name.replace(" ", "_") * is_converted)


Found = tuple[str, str, list[float]] | None


def _sites(study: Study, axis: SweepAxis, points: list[float]) -> Found:
    dial = axis.dial
    counts = [study.clients[parts[0]].count for parts in dials.by_site(study, dial.fields)]
    like = f" like {dials.listing(dial.named)}" if dial.named else ""
    totals = [float(sum(_whole(axis, x, count) for count in counts)) for x in points]
    return f"Number of sites{like}", "sites", totals


def _records(study: Study, axis: SweepAxis, points: list[float], has_count: bool) -> Found:
    dial = axis.dial
    has_subjects = isinstance(study, TableProblem) and study.audit.sites[0].people is not None
    noun = "People" if has_subjects else "Records"
    clients = [study.clients[place] for place in dial.fields]
    if not axis.relative or len({client.n for client in clients}) == 1:
        sizes = [float(_whole(axis, x, clients[0].n)) for x in points]
        return f"{noun}{_at_each(axis)}", "n", sizes
    if has_count:
        return None  # the total would depend on both axes
    totals = [float(sum(c.count * _whole(axis, x, c.n) for c in clients)) for x in points]
    return f"{noun} in all{dial.where}", f"{noun.lower()} in all", totals


def _bits(study: Study, axis: SweepAxis, points: list[float]) -> Found:
    today, *others = set(axis.dial.values(study).values())
    if axis.relative and others:
        return None
    return f"Bits{_at_each(axis)}", "bits", [float(_whole(axis, x, today)) for x in points]


def _budgets(study: Study, axis: SweepAxis, points: list[float]) -> Found:
    dial = axis.dial
    field, *others = set(dial.fields.values())
    if others or field not in BUDGETS:
        return None
    name = f"Privacy budget {BUDGETS[field]}"
    if not axis.relative:
        return f"{name}{_at_each(axis)}", field, points
    levels = set(dial.values(study).values())
    if not max(levels):
        return None
    values = [float(Fraction(repr(max(levels))) * Fraction(repr(x))) for x in points]
    if len(levels) == 1:
        return f"{name}{_at_each(axis)}", field, values
    among = f"of {dials.listing(dial.named)}" if dial.named else "site"
    label = f"{name} at the loosest {among}; the others in proportion"
    return label, f"largest {field}", values


def _whole(axis: SweepAxis, value: float, today: int) -> int:
    return math.ceil(Fraction(repr(value)) * today) if axis.relative else int(value)


def _at_each(axis: SweepAxis) -> str:
    sites = set(axis.dial.named)
    if len(sites) == 1:
        return axis.dial.where
    return f" at each of {dials.listing(axis.dial.named)}" if sites else " at each site"
