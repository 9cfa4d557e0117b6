"""The report on an audit by gradient matching."""

from dataclasses import asdict, astuple, fields
from typing import Any

from vantrees.leakage.attacks import AttackConstants
from vantrees.leakage.audits import Audit
from vantrees.leakage.measures import Measurement
from vantrees.reports.render import Report, Section, Table

ONE_ATTACK = "An attack that fails proves nothing: a better one may succeed."
REMARKS = [
    "Each release is of one record's gradient, scaled to norm 1. The attacker knows the label, the "
    "model and the training records.",
    "Leakage is 1 - (mean error over the run)/tau, so it is negative where the attack fails.",
    "The constants are the tightest that held on this run, with Delta the distance from the true "
    "gradient at which the attack ended. The bounds therefore hold on it by construction, and say "
    "nothing of a longer run.",
    ONE_ATTACK,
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
    names = "mechanism", "epsilon"
    header = *names, "distortion", "exact", "last error", "leakage", "S(tau)", "at least", "at most"
    measures = [(*_name(row), *_measures(row, audit.iterations)) for row in audit.rows]
    estimates = [(*_name(row), *_estimates(row)) for row in audit.rows]
    constants = *names, "distance", "Delta", *(field.name for field in fields(AttackConstants))
    return Report(
        lead,
        [
            Section("Measurements beside the bounds", Table(header, measures, "l" + "r" * 8)),
            Section("Estimated constants", Table(constants, estimates, "l" + "r" * 8)),
            Section("Reading it", REMARKS),
        ],
    )


def _name(row: Measurement) -> tuple[str, str]:
    return (row.mechanism.name, f"{row.mechanism.epsilon:g}") if row.mechanism else ("none", "")


def _measures(row: Measurement, iterations: int) -> list[str]:
    exact = row.mechanism.distortion if row.mechanism else 0
    return [
        *(f"{value:.3g}" for value in (row.distortion, exact, row.error)),
        f"{row.leakage:.2f}",
        f"{row.complexity:,}" if row.complexity else f"over {iterations:,}",
        f"{row.at_least:,}",
        f"{row.at_most:,}" if row.at_most else "",
    ]


def _estimates(row: Measurement) -> list[str]:
    constants = [f"{x:.3g}" for x in astuple(row.constants)] if row.constants else ["none"] * 5
    return [f"{row.distance:.3g}", f"{row.kept_distance:.3g}", *constants]
