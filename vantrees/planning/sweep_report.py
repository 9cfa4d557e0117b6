"""What a report on a sweep says."""

import math
from typing import Any

from vantrees.base import storage
from vantrees.base.rounding import root_down
from vantrees.bounds import phrases
from vantrees.display import spreadsheet
from vantrees.display.report import Report, Section, Table
from vantrees.planning import dials
from vantrees.planning.axes import Axis
from vantrees.planning.sweeps import Sweep
from vantrees.study.schema import json_number

FLOORS = {"lower_bound": "federated", "curator": "trusted curator", "no_privacy": "no privacy"}
SIMULATED = ("protocol", "risk", "standard_error", "ratio")
ACHIEVED = "Beside it is the root mean squared error of the best protocol that was simulated."
SHOWN_ROWS = 100


def label(sweep: Sweep, axis: Axis) -> str:
    sites = axis.sites(sweep._study)
    text = axis.dial.quantity + (f" at {dials.listing(sites)}" if sites else "")
    return text + " (times today's)" * axis.relative


def of_sweep(sweep: Sweep, notes: bool = True) -> Report:
    stride = -(-len(sweep.rows) // SHOWN_ROWS)
    rows = [
        (
            *(f"{row[key]:.15g}" for key in sweep.keys),
            *(phrases.root(row[key]) for key in FLOORS),
            *(_achieved(row) if sweep.is_simulated else ()),
        )
        for row in sweep.rows[::stride]
    ]
    header = (*(label(sweep, axis) for axis in sweep._axes), *FLOORS.values())
    header += ("achieved", "standard error", "by") * sweep.is_simulated
    title = "Root floors" + f": one row in {stride} of {len(sweep.rows):,}" * (stride > 1)
    lead = [
        f"At each point, no protocol can have a root mean squared error below the federated floor "
        f"({sweep.strength}).",
        ACHIEVED if sweep.is_simulated else phrases.NO_PROMISE,
    ]
    table = Section(title, Table(header, rows, "r" * len(header)))
    return phrases.report(sweep._study, lead, [table], sweep.assumptions, sweep.notes * notes)


def root_risk(row: dict[str, Any]) -> tuple[float, float]:
    """The root of a simulated risk, and its standard error by the delta method."""
    root = math.sqrt(row["risk"])
    return root, row["standard_error"] / (2 * root) if root else 0.0


def _achieved(row: dict[str, Any]) -> tuple[str, str, str]:
    root, error = root_risk(row)
    return f"{root:.4g}", f"{error:.2g}", row["protocol"]


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    return {
        "keys": sweep.keys,
        "rows": [{key: json_number(x) for key, x in row.items()} for row in sweep.rows],
        "resumed": sweep.resumed,
        "strength": sweep.strength,
        "constants": sweep.constants,
        **phrases.closing_json(sweep._study, sweep.assumptions, sweep.notes),
    }


def save_csv(sweep: Sweep, path: storage.FilePath) -> None:
    """Where only some clients change, a last column names them."""
    sites = "; ".join(dict.fromkeys(s for axis in sweep._axes for s in axis.sites(sweep._study)))
    plain = "relative_gap", "strength", *SIMULATED * sweep.is_simulated
    header = [*sweep.keys, *FLOORS, "rmse", *plain, *["at"] * bool(sites)]
    rows = [
        [
            *(row[key] for key in sweep.keys),
            *(spreadsheet.floor(row[key]) for key in FLOORS),
            spreadsheet.floor(root_down(row["lower_bound"])),
            *(row[key] for key in plain),
            *[sites] * bool(sites),
        ]
        for row in sweep.rows
    ]
    spreadsheet.save(path, [header, *rows])
