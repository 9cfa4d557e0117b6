"""The report on an audit by gradient matching."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, fields
from typing import Any

from vantrees.display.report import Report, Section, Table
from vantrees.leakage.attacks import AttackConstants
from vantrees.leakage.audits import Audit
from vantrees.leakage.measures import Measurement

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


def audit_json(audit: Audit) -> dict[str, Any]:
    rows = [
        _without(row, "reconstructions")
        | {
            "mechanism": row.mechanism and row.mechanism.name,
            "epsilon": row.mechanism and row.mechanism.epsilon,
            "exact_distortion": row.mechanism.distortion if row.mechanism else 0,
            "constants": row.constants and asdict(row.constants),
        }
        for row in audit.rows
    ]
    return _without(audit, "records") | {"rows": rows}


def _without(record: Any, name: str) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if key != name}


def of_audit(audit: Audit) -> Report:
    bare, *distorted = audit.rows
    outcome = "does not get there" if bare.complexity is None else f"takes {bare.complexity:,}"
    lead = [
        f"Gradient matching aims for a mean error of {audit.tau:.4g} within {audit.iterations:,} "
        f"iterations, where a blind guess has {audit.blind_error:.4g}. Without noise it {outcome}.",
        f"It fails under {sum(row.complexity is None for row in distorted)} of {len(distorted)} "
        f"mechanisms and levels ({audit.size:,} parameters, {audit.trials:,} records).",
    ]
    if bare.complexity is None:
        lead.append(
            "As it fails without noise too, this says nothing of the mechanisms. Try more "
            "iterations, a larger tau or features of a smaller scale."
        )
    measures = "distortion", "exact", "distance", "last error", "leakage"
    bounds = "measured", "at least", "at most", "none after"
    constants = "Delta", *(field.name for field in fields(AttackConstants))
    return Report(
        lead,
        [
            Section("Measurements", _table(audit, measures, _measures)),
            Section(
                "S(tau) beside its bounds",
                _table(audit, bounds, lambda row: _bounds(row, audit.iterations)),
            ),
            Section("Estimated constants", _table(audit, constants, _estimates)),
            Section("Reading it", REMARKS),
        ],
    )


def _table(audit: Audit, header: Sequence[str], cells: Callable[[Measurement], list[str]]) -> Table:
    rows = [(*_name(row), *cells(row)) for row in audit.rows]
    return Table(("mechanism", "epsilon", *header), rows, "lr" + "r" * len(header))


def _name(row: Measurement) -> tuple[str, str]:
    return (row.mechanism.name, f"{row.mechanism.epsilon:g}") if row.mechanism else ("none", "")


def _measures(row: Measurement) -> list[str]:
    exact = row.mechanism.distortion if row.mechanism else 0
    sizes = row.distortion, exact, row.distance, row.error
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
