"""What happened to each row: a measurement, a count, an event, or a time. NaN is missing."""

from collections.abc import Sequence

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.tables import header, levels
from vantrees.tables.cells import Labels, label_of, readings_of
from vantrees.tables.column import Column

YES, NO = levels.FAMILIES[0]
SHOWN = 6


def checked_values(given: object) -> list[str]:
    """Those of `event_values`, as text."""
    listed = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
    for value in listed:
        if not isinstance(value, str | bool | np.bool):
            checks.number("each of event_values", value, -np.inf)
    if not listed:
        raise InputError("event_values is empty. List the cells that mean an event.")
    return [checks.label("each of event_values", label_of(value)) for value in listed]


def counts(column: Column) -> Array:
    values = column.amounts("a count of events")
    column.refuse(values % 1 > 0, "but a count of events is a whole number. Mend the cell.")
    return values


def follow_ups(column: Column) -> Array:
    values = column.amounts("a length of time")
    column.refuse(values == 0, "but a follow-up is positive. Mend the cell, or delete the row.")
    return values


def events(
    column: Column, listed: Sequence[str] | None, is_weighted: bool
) -> tuple[Array, list[str]]:
    """1 for an event and otherwise 0, with notes on how the cells were read.

    Only 0 and 1, or no and yes, explain themselves: R's 1 and 2 mean the opposite in SAS.
    """
    found = _as_levels(column.covariate(categorical=False))
    if listed is None:
        if not {name.casefold() for name in found.names} <= {*YES, *NO}:
            raise InputError(
                f"{column.name} has {checks.some(found.names, SHOWN)}, and not only 0 and 1. List "
                f"those that mean an event under {spelt('event_values')}."
                + " If they count events, give events and non-events a row each."
                * is_weighted
            )
        places = [[at for at, name in enumerate(found.names) if name.casefold() in YES]]
    else:
        places = [_places(value, found.names, column) for value in listed]
    marks = np.zeros(len(found.names))
    marks[[place for own in places for place in own]] = 1
    notes = list(found.notes)
    if listed is not None:
        if absent := [value for value, own in zip(listed, places, strict=True) if not own]:
            notes.append(f"No row has {checks.some(absent)} in {column.name}. Check event_values.")
        if len(others := [found.names[at] for at in np.flatnonzero(marks == 0)]) > 1:
            notes.append(f"In {column.name}, {checks.some(others, SHOWN)} all count as no event.")
    return np.append(marks, np.nan)[found.codes], notes


def _as_levels(column: Array | Labels) -> Labels:
    if isinstance(column, Labels):
        return column
    seen = np.unique(column[~np.isnan(column)])
    codes = np.where(np.isnan(column), -1, np.searchsorted(seen, column))
    return Labels(codes, [label_of(value + 0.0) for value in seen.tolist()], [])


def _places(value: str, names: list[str], column: Column) -> list[int]:
    """A value is a level as written, as a number, as the code of a label, or as yes is true."""
    numbers = [label_of(number) for number in readings_of(value).values()][:1]
    labels = [x for code, x in column.value_labels.items() if label_of(code) in (value, *numbers)]
    is_answer = {name.casefold() for name in names} <= {*YES, *NO}
    sides = [x for side in (YES, NO) if is_answer and value.casefold() in side for x in side]
    matches = (header.matches(text, names) for text in (value, *numbers, *labels, *sides))
    return next(filter(None, matches), [])
