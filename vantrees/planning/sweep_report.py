"""What a report on a sweep says."""

from collections.abc import Sequence
from typing import Any

from vantrees.bounds import phrases
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.planning.readings import readings
from vantrees.planning.sweeps import Sweep
from vantrees.tables.report import audit_of

ACHIEVED = "Beside it is the root mean squared error of the best protocol that was simulated."
LIMIT = (
    "The power limit is the normal approximation for a Wald test at the floor, and is not proved."
)
WITHHELD = "Where the data are too few, the interval is withheld, and counts as covering."
OURS = f"The federated and the curator's floors are {phrases.OURS}."
SHOWN_ROWS = 100

json_keys(Sweep, merge=[lambda sweep: audit_of(sweep._study)], keys="keys", strength="strength")


@report_of.register
def of_sweep(sweep: Sweep) -> Report:
    stride = -(-len(sweep.rows) // SHOWN_ROWS)
    shown, floors = sweep.rows[::stride], sweep._floors
    varied = _varied(sweep, shown)
    header = [*(heading for heading, _ in varied), *floors.values()]
    rows = [
        [*(cells[place] for _, cells in varied), *(phrases.root(row[key]) for key in floors)]
        for place, row in enumerate(shown)
    ]
    if sweep.is_simulated:
        is_named = not sweep._inferred  # at assumed coefficients there is one protocol
        header += ["achieved", *(["standard error", "by"] if is_named else ["give or take"])]
        for cells, row, (root, error) in zip(rows, shown, sweep._achieved[::stride], strict=True):
            cells += [f"{root:.4g}", f"{error:.2g}", *[row["protocol"]] * is_named]
    for key in sweep._inferred:
        header.append(key.replace("_", " "))
        for cells, row in zip(rows, shown, strict=True):
            cells.append(f"{row[key]:.1%}")
    title = f"{phrases.root_floor(sweep._study).capitalize()}s"
    title += f": one row in {stride} of {len(sweep.rows):,}" * (stride > 1)
    own = "floor with trust" if "no_trust" in floors else "federated floor"
    lead = [
        f"At each point, no {phrases.anyone(sweep._study)} can have a "
        f"{phrases.error(sweep._study)} below the {own} ({sweep.strength}).",
        ACHIEVED if sweep.is_simulated else phrases.NO_PROMISE,
        *[LIMIT] * ("power" in sweep._inferred),
        *[WITHHELD] * any(row.get("withheld") for row in shown),
        *[OURS] * (sweep.constants == "sharp"),
    ]
    table = Section(title, Table(header, rows, "r" * len(header)))
    return phrases.report(sweep._study, lead, [table], sweep.assumptions, sweep.notes)


def _varied(sweep: Sweep, rows: Sequence[dict[str, Any]]) -> list[tuple[str, list[str]]]:
    """Each quantity in its own units, after the values as they were asked for if those differ."""
    columns = []
    for axis, reading in zip(sweep._axes, readings(sweep._study, sweep._axes), strict=True):
        if reading.column:
            heading, sign = axis.key.replace("_", " "), "x" * axis.relative
            columns.append((heading, [f"{row[axis.key]:.15g}{sign}" for row in rows]))
        columns.append((reading.heading, [f"{x:,.15g}" for x in reading.of(axis, rows)]))
    return columns
