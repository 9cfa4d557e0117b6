"""What a report on a sweep says."""

from typing import Any

from vantrees import storage
from vantrees.planning import dials
from vantrees.planning.axes import Axis
from vantrees.planning.sweeps import Sweep
from vantrees.reports import phrases, spreadsheet
from vantrees.reports.render import Report, Section, Table
from vantrees.rounding import root_down
from vantrees.schema import json_number

FLOORS = {"lower_bound": "federated", "curator": "trusted curator", "no_privacy": "no privacy"}
SHOWN_ROWS = 100


def label(sweep: Sweep, axis: Axis) -> str:
    sites = axis.sites(sweep._study)
    text = axis.dial.quantity + (f" at {dials.listing(sites)}" if sites else "")
    return text + " (times today's)" * axis.relative


def strength(sweep: Sweep) -> str:
    return "numerical" if any(row["strength"] == "numerical" for row in sweep.rows) else "certified"


def of_sweep(sweep: Sweep, notes: bool = True) -> Report:
    stride = -(-len(sweep.rows) // SHOWN_ROWS)
    rows = [
        (*(f"{row[key]:.15g}" for key in sweep.keys), *(phrases.root(row[key]) for key in FLOORS))
        for row in sweep.rows[::stride]
    ]
    header = (*(label(sweep, axis) for axis in sweep._axes), *FLOORS.values())
    title = "Root floors" + f": one row in {stride} of {len(sweep.rows):,}" * (stride > 1)
    lead = [
        f"At each point, no protocol can have a root mean squared error below the federated floor "
        f"({strength(sweep)}).",
        phrases.NO_PROMISE,
    ]
    table = Section(title, Table(header, rows, "r" * len(header)))
    return phrases.report(sweep._study, lead, [table], sweep.assumptions, sweep.notes * notes)


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    return {
        "keys": sweep.keys,
        "rows": [{key: json_number(x) for key, x in row.items()} for row in sweep.rows],
        "resumed": sweep.resumed,
        "strength": strength(sweep),
        "constants": sweep.constants,
        **phrases.closing_json(sweep._study, sweep.assumptions, sweep.notes),
    }


def save_csv(sweep: Sweep, path: storage.FilePath) -> None:
    """Where only some clients change, a last column names them."""
    sites = "; ".join(dict.fromkeys(s for axis in sweep._axes for s in axis.sites(sweep._study)))
    header = [*sweep.keys, *FLOORS, "rmse", "relative_gap", "strength", *["at"] * bool(sites)]
    rows = [
        [
            *(row[key] for key in sweep.keys),
            *(spreadsheet.floor(row[key]) for key in FLOORS),
            spreadsheet.floor(root_down(row["lower_bound"])),
            row["relative_gap"],
            row["strength"],
            *[sites] * bool(sites),
        ]
        for row in sweep.rows
    ]
    spreadsheet.save(path, [header, *rows])
