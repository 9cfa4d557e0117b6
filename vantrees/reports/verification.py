"""What a report on a certificate says."""

from typing import Any

from vantrees.certificate import Verification
from vantrees.reports.render import Report, Section
from vantrees.rounding import rounded_down
from vantrees.schema import json_number


def of_verification(result: Verification) -> Report:
    proved = rounded_down(result.lower_bound)
    if not result:
        lead = f"Rejected. The claim is {result.claimed!r}; the witness proves only {proved}."
        return Report([lead], [])
    lead = (
        f"Verified. Lower bound on the mean squared error: {proved} "
        f"({result.strength}; {result.constants} constants)."
    )
    return Report([lead], [Section("Assumptions", result.assumptions)])


def verification_json(result: Verification) -> dict[str, Any]:
    numbers = {key: json_number(getattr(result, key)) for key in ("lower_bound", "claimed")}
    return vars(result) | numbers
