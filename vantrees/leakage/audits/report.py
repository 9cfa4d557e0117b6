"""The report on an audit, and a figure of records beside their reconstructions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields

import numpy as np

from vantrees.base.checks import Array
from vantrees.display.figures import Axis, Curve, Figure, Heatmap, Look, Panel, Scale
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import figure_of, report_of
from vantrees.leakage.attacks.results import AttackConstants
from vantrees.leakage.audits.measures import Measurement
from vantrees.leakage.audits.results import Audit
from vantrees.leakage.protection.report import LABELS

ONE_ATTACK = "An attack that fails proves nothing: a better one may succeed."
REMARKS = [
    "Each release is of one record's gradient, scaled to norm 1. The attacker knows the label, the "
    "model and the training records.",
    "S(tau) is the first iteration at which the mean error of all iterates so far is at most tau, "
    "so a single iterate may get there sooner. The bounds put it between 'at least' and 'at most', "
    "and rule out every iteration past 'none after'.",
    "Leakage is 1 - (mean error over the run)/tau, so it is negative where the attack fails.",
    "The constants are the tightest that held on this run, with Delta the distance from the true "
    "gradient at which the attack ended. The bounds therefore hold on it by construction, and say "
    "nothing of a longer run.",
    ONE_ATTACK,
    "An audit is not private: it measures and draws the records themselves.",
]
SHOWN_RECORDS, SHOWN_LEVELS = 3, 8
HIDDEN = Axis(hidden=True)
EMPTY = Panel((), HIDDEN, HIDDEN)

json_keys(Audit, omit="records")
json_keys(
    Measurement,
    omit="reconstructions",
    mechanism=lambda row: row.mechanism and row.mechanism.name,
    epsilon=lambda row: row.mechanism and row.mechanism.epsilon,
    exact_distortion="_exact_distortion",
)


@report_of.register
def of_audit(audit: Audit) -> Report:
    bare = audit.rows[0]
    outcome = "does not get there" if bare.complexity is None else f"takes {bare.complexity:,}"
    lead = [
        f"Gradient matching aims for a mean error of {audit.tau:.4g} within {audit.iterations:,} "
        f"iterations, where a blind guess has {audit.blind_error:.4g}. Without noise it {outcome}.",
        f"It fails under {audit._failures} of {len(audit.rows) - 1} "
        f"mechanisms and levels ({audit.size:,} parameters, {audit.trials:,} records).",
    ]
    if bare.complexity is None:
        lead.append(
            "As it fails without noise too, this says nothing of the mechanisms. Try more "
            "iterations, a larger tau or features of a smaller scale."
        )
    measures = "distortion", "exact", "distance", "last error", "leakage"
    limits = "measured", "at least", "at most", "none after"
    bounds = _table(audit, limits, lambda row: _bounds(row, audit.iterations))
    constants = "Delta", *(field.name for field in fields(AttackConstants))
    sections = [
        Section("Measurements", _table(audit, measures, _measures)),
        Section("S(tau) beside its bounds", bounds),
        Section("Estimated constants", _table(audit, constants, _estimates)),
        Section("Reading it", REMARKS),
    ]
    return Report(lead, sections)


def _table(audit: Audit, header: Sequence[str], cells: Callable[[Measurement], list[str]]) -> Table:
    rows = [(*_name(row), *cells(row)) for row in audit.rows]
    return Table(("mechanism", "epsilon", *header), rows, "lr" + "r" * len(header))


def _name(row: Measurement) -> tuple[str, str]:
    return (row.mechanism.name, f"{row.mechanism.epsilon:g}") if row.mechanism else ("none", "")


def _measures(row: Measurement) -> list[str]:
    sizes = row.distortion, row._exact_distortion, row.distance, row.error
    return [*(f"{size:.3g}" for size in sizes), f"{row.leakage:.2f}"]


def _bounds(row: Measurement, iterations: int) -> list[str]:
    return [
        f"{row.complexity:,}" if row.complexity else f"over {iterations:,}",
        f"{row.at_least:,}",
        *("" if limit is None else f"{limit:,}" for limit in (row.at_most, row.last)),
    ]


def _estimates(row: Measurement) -> list[str]:
    constants = [f"{x:.3g}" for x in astuple(row.constants)] if row.constants else ["none"] * 5
    return [f"{row.kept_distance:.3g}", *constants]


@figure_of.register
def figure(audit: Audit) -> Figure:
    """A row for each mechanism, and a column for each level."""
    bare, *rest = audit.rows
    found = {(row.mechanism.name, row.mechanism.epsilon): row for row in rest if row.mechanism}
    levels = sorted({level for _, level in found}, reverse=True)
    places = np.linspace(0, len(levels) - 1, min(len(levels), SHOWN_LEVELS)).round()
    levels = [levels[int(place)] for place in places]
    first = {"the records": audit.records, "without noise": bare.reconstructions}
    rows = [[_panel(records, audit, title) for title, records in first.items()]]
    for name in dict.fromkeys(name for name, _ in found):
        left, *others = (
            _panel(found[name, level].reconstructions, audit, f"ε = {level:g}") for level in levels
        )
        rows.append([left._replace(y=left.y._replace(label=LABELS[name])), *others])
    columns = max(len(levels), 2)
    rows = [row + [EMPTY] * (columns - len(row)) for row in rows]
    return Figure(rows, (1.5 * columns + 0.9, 0.9 * len(rows)), legends=(), apart=True)


def _panel(records: Array, audit: Audit, title: str) -> Panel:
    """As square images where the number of features allows, and otherwise as curves."""
    records, side = records[:SHOWN_RECORDS], math.isqrt(records.shape[1])
    if side >= 4 and side**2 == records.shape[1]:
        images = records.reshape(-1, side, side)
        spaced = np.pad(images, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        grey = Scale("gray_r", float(audit.records.min()), float(audit.records.max()))
        return Panel([Heatmap(np.hstack(list(spaced)), grey, square=True)], HIDDEN, HIDDEN, title)
    every = audit.records, *(row.reconstructions for row in audit.rows)
    drawn = np.vstack([each[:SHOWN_RECORDS] for each in every])
    margin = (np.ptp(drawn) or 1) / 10
    curves = [
        Curve(range(len(y)), y, Look(f"C{place}", marker="." * (side < 4), width=0.8))
        for place, y in enumerate(records)
    ]
    up = HIDDEN._replace(range=(drawn.min() - margin, drawn.max() + margin))
    return Panel(curves, HIDDEN, up, title)
