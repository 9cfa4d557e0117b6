"""The columns beside the covariates that a study at assumed coefficients reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.study.outcomes import OUTCOMES, CensoredExponential, Gaussian, Poisson
from vantrees.tables import header, responses, terms
from vantrees.tables.layout import Layout
from vantrees.tables.sheet import Sheet

NO_FOLLOW_UP = (
    "{} is the observed time, which is an outcome: it is shorter where the event came early. A "
    "follow-up is how long a record would be watched without an event. Give that, or leave it out "
    "of a fit."
)
UNCHECKED = (
    "{} is taken as how long each record would be watched without an event. If it is the time "
    "until the event or censoring, the floor is too high: name it as time instead."
)


class OutcomeColumns:
    """Their `names` by role. The outcome itself is read only for a fit."""

    def __init__(
        self, model: str, settings: Mapping[str, Any], layout: Layout, is_fitted: bool
    ) -> None:
        self.outcome = OUTCOMES[model]
        roles = ("time", "event") if self.outcome is CensoredExponential else ("response",)
        named = {role: checks.label(role, settings[role]) for role in roles if role in settings}
        if is_fitted and (absent := [spelt(role) for role in roles if role not in named]):
            raise InputError(f"a fit needs {' and '.join(absent)}. Name the outcome's column.")
        for role, name in named.items():
            if header.matches(name, terms.spellings(layout.covariates)) and not is_fitted:
                raise InputError(f"the {role} {name!r} is also in covariates. Remove it there.")
        self.names = named if is_fitted else {}
        if isinstance(follow_up := settings.get("follow_up", 1), str):
            if "time" in named and header.matches(follow_up, [named["time"]]):
                raise InputError(NO_FOLLOW_UP.format(f"{spelt('follow_up')}: {follow_up}"))
            self.names["follow_up"] = checks.label("follow_up", follow_up)
        else:
            checks.scale("follow_up", follow_up)
        self.event_values = None
        if "event_values" in settings:
            if self.outcome in (Gaussian, Poisson):
                raise InputError(f"{spelt('event_values')} does not go with {model}. Remove it.")
            self.event_values = responses.checked_values(settings["event_values"])
        is_unchecked = "time" in roles and "time" not in named and isinstance(follow_up, str)
        self.notes = [UNCHECKED.format(follow_up)] * is_unchecked

    def read(self, sheet: Sheet) -> dict[str, tuple[str, Array]]:
        found = {role: (name, self._numbers(sheet, role)) for role, name in self.names.items()}
        if found.keys() >= {"time", "follow_up"} and np.array_equal(
            found["time"][1], found["follow_up"][1], equal_nan=True
        ):
            raise InputError(NO_FOLLOW_UP.format(self.names["follow_up"]))
        return found

    def _numbers(self, sheet: Sheet, role: str) -> Array:
        column = sheet.column(self.names[role], "response")
        if role == "follow_up":
            return responses.follow_ups(column)
        if role == "time":
            return column.amounts("a length of time")
        if self.outcome is Gaussian:
            return column.numbers("a measurement")
        if self.outcome is Poisson:
            return responses.counts(column)
        values, notes = responses.events(column, self.event_values, bool(sheet.layout.weight))
        self.notes += notes
        return values
