"""Records beside their reconstructions: a row for each mechanism, a column for each level."""

import math

import numpy as np

from vantrees.base.checks import Array
from vantrees.display.figures import Axis, Cells, Curve, Figure, Look, Panel, Scale
from vantrees.display.shown import figure_of
from vantrees.leakage.audits import Audit
from vantrees.leakage.protection_figure import LABELS

SHOWN_RECORDS, SHOWN_LEVELS = 3, 8
HIDDEN = Axis(hidden=True)
EMPTY = Panel((), HIDDEN, HIDDEN)


@figure_of.register
def of_audit(audit: Audit) -> Figure:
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
        return Panel([Cells(np.hstack(list(spaced)), grey, square=True)], HIDDEN, HIDDEN, title)
    every = audit.records, *(row.reconstructions for row in audit.rows)
    drawn = np.vstack([each[:SHOWN_RECORDS] for each in every])
    margin = (np.ptp(drawn) or 1) / 10
    curves = [
        Curve(range(len(y)), y, Look(f"C{place}", marker="." * (side < 4), width=0.8))
        for place, y in enumerate(records)
    ]
    up = HIDDEN._replace(range=(drawn.min() - margin, drawn.max() + margin))
    return Panel(curves, HIDDEN, up, title)
