"""A site's table as records. Each cell is read by itself, so that one row cannot move another,
and nothing in a cell is refused: a row with a cell that cannot be used counts for nothing."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vantrees.base.checks import Array
from vantrees.base.errors import inside
from vantrees.numerics.matrices import Indices
from vantrees.study.forms import Form
from vantrees.tables import codes, header, terms
from vantrees.tables.cells import MISSING, readings_of, tidy
from vantrees.tables.layout import Layout
from vantrees.tables.levels import FAMILIES
from vantrees.tables.sheet import Sheet, read_sheet

BLOCK = 4096  # rows; with one shape for all blocks, a row's arithmetic does not depend on its place
EVENTS = "logistic-regression", "proportional-hazards"


@dataclass(frozen=True)
class Reading:
    """How the site's table is read, whatever is asked. The column `subject` names people. The
    `names` of the columns at first use tell the header from a row that is added later."""

    sheet: str | None = None
    subject: str | None = None
    missing_codes: codes.Listed | None = None
    decimal: str | None = None
    names: Sequence[str] | None = None

    def opened(self, path: Path, is_first: bool) -> Sheet:
        """The first use checks the whole table, and finds its decimal mark."""
        with inside(path):
            layout = Layout([], subject=self.subject, sheet=self.sheet)
            plain = [name for name in self.names or () if name.isidentifier()]
            return read_sheet(path, layout, (), None if is_first else (self.decimal, plain))

    def number(self, cell: object, label: object = None) -> float:
        """Where 1,500 fits both marks, the ledger's decides, and else the cell is not used."""
        found = readings_of(cell)
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        return found.get(self.decimal or "", math.nan)

    def key(self, cell: object) -> float | str | None:
        """A cell is the same whether its column was stored as numbers or as text."""
        if not math.isnan(number := self.number(cell)):
            return number if math.isfinite(number) else None
        text = tidy(cell).casefold()
        return (
            None if text in MISSING or text.lstrip("+-") in ("", "inf", "infinity", "nan") else text
        )


class Records:
    """The `values` of the columns that a `form` names, with NaN for what cannot be used."""

    def __init__(self, sheet: Sheet, reading: Reading, form: Form) -> None:
        self.sheet, self.reading, self.form = sheet, reading, form
        self.values = {name: self._variable(name) for name in form.variables}
        self.outcomes = self._outcomes(str(form.outcome))
        self.times = self._column(form.time, self.reading.number) if form.time else None
        if self.times is not None:
            is_time = self.times >= 0 if form.model in EVENTS else self.times > 0
            self.times = np.where(is_time, self.times, math.nan)
        named = self.values | {str(form.outcome): self.outcomes}
        named |= {} if self.times is None else {str(form.time): self.times}
        self.people = self._people(reading.subject) if reading.subject else None
        gaps = {name: ~np.isfinite(column) for name, column in named.items()}
        if self.people is not None:
            gaps[str(reading.subject)] = self.people < 0
        self.is_usable = ~np.any([*gaps.values(), ~np.isfinite(self.outcomes)], axis=0)
        self.unusable = {name: count for name, gap in gaps.items() if (count := int(gap.sum()))}

    def blocks(self, follow_up: float) -> Iterator[tuple[slice, Array, Array, Array]]:
        """Some of the table's rows, with their columns, outcomes and times, padded to BLOCK."""
        for start in range(0, len(self.outcomes), BLOCK):
            part = slice(start, start + BLOCK)

            def padded(column: Array, part: slice = part) -> Array:
                return np.resize(column[part], BLOCK)

            def coded(name: str) -> Array:
                column, levels = padded(self.values[name])[:, None], self.form.levels.get(name)
                return column if levels is None else 1.0 * (column == np.arange(1, len(levels)))

            slopes = [terms.columns(map(coded, term)) for term in self.form.terms]
            rows = np.hstack([np.ones((BLOCK, int(self.form.has_intercept))), *slopes])
            times = np.full(BLOCK, follow_up) if self.times is None else padded(self.times)
            yield part, rows, padded(self.outcomes), times

    def _variable(self, name: str) -> Array:
        if (levels := self.form.levels.get(name)) is not None:
            return self._among(name, levels)
        return (
            self._among(name, "01")
            if name in self.form.binary
            else self._column(name, self.reading.number)
        )

    def _outcomes(self, name: str) -> Array:
        if self.form.model not in EVENTS:
            values = self._column(name, self.reading.number)
            is_count = (values >= 0) & (np.floor(values) == values)
            return np.where(is_count | (self.form.model == "linear-regression"), values, math.nan)
        if self.form.event_values is None:
            return self._among(name, "01")
        is_event = np.isfinite(self._among(name, self.form.event_values))
        return is_event + self._column(
            name, lambda cell, _: math.nan if self.reading.key(cell) is None else 0
        )

    def _among(self, name: str, levels: Sequence[str]) -> Array:
        """The place of each cell's level, by itself or its kin: TRUE is yes. A label comes before
        its code, which has no kin: a 1 that is labelled no is not yes."""
        key = self.reading.key
        own = {key(x): place for place, x in enumerate(levels) if key(x) is not None}
        kin: dict[object, int] = {}
        for family in FAMILIES:
            found = [[own[x] for x in map(key, side) if x in own] for side in family]
            # Among M and F, or as the one value of an event, F does not stand for false.
            if all(found) or (len(levels) == 1 and not (levels[0].isalpha() and not levels[0][1:])):
                pairs = zip(family, found, strict=True)
                kin |= {key(x): places[0] for side, places in pairs if places for x in side}
        # Letter case may tell levels apart. A number's spelling may be lost, so it never does.
        exact = {x: place for place, x in enumerate(levels) if isinstance(key(x), str)}

        def spelt(cell: object) -> tuple[int | None, ...]:
            return exact.get(tidy(cell)), own.get(key(cell)), kin.get(key(cell))

        def place(cell: object, label: object) -> float:
            tried = spelt(cell) if label is None else (*spelt(label), *spelt(cell)[:2])
            return next((found for found in tried if found is not None), math.nan)

        return self._column(name, place)

    def _column(self, name: str, read: Callable[[Any, object], float]) -> Array:
        place = header.position(name, self.sheet.names)
        cells = self.sheet.cells.iloc[:, place]
        listed = [*codes.for_column(self.reading.missing_codes, name, False)]
        missing = {
            self.reading.key(code) for code in (*listed, *self.form.missing_codes.get(name, ()))
        }
        if cells.dtype.kind in "fiu" and read == self.reading.number:
            values = cells.to_numpy(float, na_value=math.nan)
            coded = [code for code in missing if isinstance(code, float)]
            return np.where(np.isin(values, coded), math.nan, values) if coded else values
        labels: Mapping[Any, object] = self.sheet.value_labels.get(self.sheet.names[place], {})
        places, distinct = _distinct(cells)
        found = [
            math.nan if self.reading.key(x) in missing else read(x, labels.get(x)) for x in distinct
        ]
        return np.append(found, math.nan)[places]

    def _people(self, name: str) -> Indices:
        cells = self.sheet.cells.iloc[:, header.position(name, self.sheet.names)]
        places, distinct = _distinct(cells)
        # A float would merge long numbers. Text is safe, as no other row can have rounded it.
        own = [tidy(x).lstrip("0") if _is_long(x) else self.reading.key(x) for x in distinct]
        keys = pd.Series(own, dtype=object)
        return np.append(pd.factorize(keys)[0], -1)[places]


def _is_long(cell: object) -> bool:
    digits = tidy(cell).lstrip("0") if isinstance(cell, str) and len(cell) > 15 else ""
    return len(digits) > 15 and digits.isdecimal()


def _distinct(cells: "pd.Series[Any]") -> tuple[Indices, list[Any]]:
    try:
        places, distinct = pd.factorize(cells)
    except TypeError:  # such as a list in a Parquet file
        places, distinct = pd.factorize(cells.map(lambda x: x if np.isscalar(x) else None))
    return places, distinct.tolist()
