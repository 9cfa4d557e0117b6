"""A problem file with [assume], drafted from a table and then read, so that it is sure to run."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import inside
from vantrees.models.assumed.fitting import NoFit
from vantrees.models.loading import load
from vantrees.tables.cells import readings
from vantrees.tables.starter import assumed_file
from vantrees.tables.survey import survey


def draft(
    model: str, data: Path, columns: Mapping[str, Any], given: Mapping[str, Any]
) -> tuple[str, list[str]]:
    """The file, and notes on it. `columns` lay out the table, and `given` are flags for the outcome."""
    keys = {key: _typed(key, value) for key, value in given.items()}
    named = [name for name in keys.values() if isinstance(name, str)]
    with inside(data):
        found = survey(data, response=None, outcomes=named, **columns)
    if named:  # their cells may be missing too
        found = replace(found, layout=replace(found.layout, missing="drop"))

    def checked(fit: bool) -> str:
        text = assumed_file(model, data, found, columns["covariates"] is not None, keys, fit)
        load(tomllib.loads(text))
        return text

    try:
        return checked(fit=bool(keys.keys() & {"response", "time", "event"})), []
    except NoFit as refusal:
        return checked(fit=False), [f"The coefficients are guessed, and not fitted: {refusal}"]


def _typed(key: str, value: Any) -> Any:
    if key == "event_values":
        return [int(x) if x.isascii() and x.isdecimal() and len(x) < 10 else x for x in value]
    if key == "follow_up" and (number := readings(value).get(".")) is not None:
        return checks.scale(key, number)
    return checks.label(key, value)
