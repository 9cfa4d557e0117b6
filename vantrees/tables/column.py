"""What the cells of a column mean together: numbers, or the levels of a category."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import is_flag, spelt
from vantrees.tables import codes, levels
from vantrees.tables.cells import (
    MISSING,
    MISSING_NUMBER,
    NUMBERS,
    TRUTHS,
    UNSAVED,
    FaultyCell,
    Indices,
    Labels,
    label_of,
    readings,
    readings_of,
    tidy,
)

_SHORTENED = re.compile(r"\d[.,]\d{1,9}e\+?(1[1-9]|[2-9]\d)", re.I)  # as a spreadsheet saves a code


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are indexed by their rows' numbers. `decimal` is the table's mark, if it is known.

    `value_labels` are those of a Stata or SPSS file. The `role` is "site", "subject", "covariate",
    "weight" or "response".
    """

    name: str
    cells: "pd.Series[Any]"
    decimal: str | None
    role: str = "covariate"
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    missing_codes: Sequence[codes.Value] = ()
    real_values: Sequence[codes.Value] = ()

    def row(self, place: int) -> str:
        return f"row {checks.shown(self.cells.index[place])}"

    def identifiers(self) -> Labels:
        """Sites or people. Among names, NA is a name; among numbers it is R's empty cell."""
        with self._distinct() as (places, cells):
            _refuse_lost_digits(cells)
            texts = levels.texts_of(self._with_labels(cells))
            coded = all(text.isdecimal() or text.casefold() in MISSING_NUMBER for text in texts)
            coded = coded and any(text.isdecimal() for text in texts)
            missing = MISSING_NUMBER if coded else MISSING - {"na"}
            found = self._labels(places, texts, missing, self.role)
        filled = found.codes[found.codes >= 0]
        if found.codes[0] >= 0 and 2 * len(filled) <= len(places) and np.diff(filled).all():
            raise InputError(
                f"{self.name} is filled in only where it changes, and is empty in "
                f"{self.row(int(found.codes.argmin()))}. Repeat it in every row."
            )
        return found

    def covariate(self, categorical: bool) -> Array | Labels:
        """Numbers, with NaN where one is missing; or the levels of a category."""
        categorical |= isinstance(self.cells.dtype, pd.CategoricalDtype)
        if self.cells.dtype.kind in "fiub" and not (categorical or self.value_labels):
            return self._measured(self.cells.to_numpy(float, na_value=np.nan))
        with self._distinct() as (places, cells):
            is_labelled = all(cell in self.value_labels or cell == "" for cell in cells)
            if self.value_labels and (categorical or is_labelled):
                texts = levels.texts_of(self._with_labels(cells))
                return self._labels(places, texts, MISSING, "category")
            options = [readings_of(cell) for cell in cells]
            if all(options) and not categorical:
                return self._measured(np.append(self._numbers(cells, options), np.nan)[places])
            _refuse_lost_digits(cells)
            texts = levels.texts_of(cells)
            if all(options):
                texts = _plain(texts, self._numbers(cells, options))
                return self._labels(places, texts, MISSING_NUMBER - {"none"}, "category")
            if not categorical:
                self._refuse_words_among_numbers(texts, options)
            return self._labels(places, texts, MISSING, "category")

    def numbers(self, meaning: str) -> Array:
        """A column that cannot be a category, whatever its type and its labels."""
        is_coded = isinstance(self.cells.dtype, pd.CategoricalDtype)
        plain = replace(self, cells=self.cells.astype(object)) if is_coded else self
        if isinstance(found := plain.covariate(categorical=False), Labels):
            if self.value_labels:
                return replace(plain, value_labels={}).numbers(meaning)
            words = [at for at, name in enumerate(found.names) if not readings(name)]
            faulty = np.isin(found.codes, words) if words else found.codes >= 0
            raise InputError(self._found(faulty, f"where {meaning} belongs. Write a number."))
        return found

    def amounts(self, meaning: str) -> Array:
        self.refuse((values := self.numbers(meaning)) < 0, f"but {meaning} cannot be negative.")
        return values

    def refuse(self, faulty: NDArray[np.bool], reason: str) -> None:
        if faulty.any():
            raise InputError(self._found(faulty, reason))

    @contextmanager
    def _distinct(self) -> Iterator[tuple[Indices, list[object]]]:
        """Each row's place among the distinct cells, in which a code for missing is empty."""
        try:
            places, distinct = pd.factorize(self.cells)
        except TypeError:
            raise InputError(f"each cell of {self.name} must be one number or one word.") from None
        cells = list(distinct.to_numpy()) if distinct.dtype == np.float32 else distinct.tolist()
        if UNSAVED in map(str, cells):
            first = list(map(str, cells)).index(UNSAVED)
            raise InputError(
                f"{self.row(int((places == first).argmax()))} has a formula without its value in "
                f"{self.name}. Open the workbook in a spreadsheet, and save it again."
            )
        if coded := {_key(code) for code in self.missing_codes}:
            labels = (self.value_labels.get(cell, cell) for cell in cells)
            pairs = zip(cells, labels, strict=True)
            cells = ["" if coded & {self._key(c), _key(label)} else c for c, label in pairs]
        try:
            yield places, cells
        except FaultyCell as fault:
            raise InputError(self._found(places == fault.args[0], fault.args[1])) from None

    def _key(self, cell: object) -> object:
        """A text is the code that it is as a number, if its decimal mark is clear."""
        values = readings(tidy(cell))
        return _key(values.get(self.decimal or ".", cell) if len(values) > 1 else cell)

    def _with_labels(self, cells: Sequence[object]) -> Sequence[object]:
        """Two codes with one label stay apart."""
        if not self.value_labels:
            return cells
        labels = [self.value_labels.get(cell) or cell for cell in cells]
        uses = Counter(keys := [tidy(label).casefold() for label in labels])
        return [
            f"{label} ({label_of(cell)})" if uses[key] > 1 and key not in MISSING else label
            for cell, label, key in zip(cells, labels, keys, strict=True)
        ]

    def _refuse_words_among_numbers(
        self, texts: Sequence[str], options: Sequence[dict[str, float]]
    ) -> None:
        words = [text for text, option in zip(texts, options, strict=True) if not option]
        numbers = [max(found.values()) for found in map(readings, texts) if found]
        is_answer = set(numbers) == {0, 1} and {*map(str.casefold, words)} <= set(
            levels.answers(texts, MISSING)
        )
        if not (is_answer or levels.are_levels(words, numbers, len(self.cells))):
            advice = f"Mend the cell, or list it under {spelt('missing_codes')}."
            if self.role == "covariate":
                advice += f" If the column holds categories, list it under {spelt('categorical')}."
            raise FaultyCell(texts.index(words[0]), f"where a number belongs. {advice}")

    def _numbers(self, cells: Sequence[object], options: Sequence[dict[str, float]]) -> Array:
        """The distinct values, under the one decimal mark that the column or the table shows."""
        fitting = {mark: [mark in option for option in options] for mark in NUMBERS}
        marks = [mark for mark, fits in fitting.items() if all(fits)]
        if not marks:
            earlier, later = sorted(fits.index(False) for fits in fitting.values())
            other = checks.shown(cells[earlier])
            raise FaultyCell(later, f"but it also has {other}. Use one decimal mark.")
        values = {mark: np.array([option[mark] for option in options]) for mark in marks}
        if len(marks) == 1:
            return values[marks[0]]
        # 1,500 and 1.500 fit both marks. They pass only as the table's own kind of decimal.
        chosen = values[self.decimal or "."]
        least, most = np.sort(np.abs(list(values.values())), axis=0)
        if (unclear := least < (np.abs(chosen) if self.decimal else most)).any():
            raise FaultyCell(
                unclear.argmax(),
                "whose mark could separate decimals or thousands. Save the table without "
                "thousands separators: as comma-separated text, or with number cells in .xlsx.",
            )
        return chosen

    def _measured(self, values: Array) -> Array:
        if coded := self._floats(self.missing_codes):
            values = np.where(np.isin(values, coded), np.nan, values)
        ends = np.fmin.reduce(values), np.fmax.reduce(values)
        if max(-ends[0], ends[1]) > limits.SCALE:
            beyond = np.abs(values) > limits.SCALE
            reason = f"but the limit is {limits.SCALE:g}. Mend the cell."
            raise InputError(self._found(beyond, reason))
        real = self._floats(self.real_values)
        if (code := codes.suspect(values, ends, real)) is not None:
            self._ask(values, code, "far from its other values")
        if (code := codes.labelled(values, self.value_labels, real)) is not None:
            self._ask(
                values, code, f"which the file labels {checks.shown(self.value_labels[code])}"
            )
        return values

    def _ask(self, values: Array, code: float, doubt: str) -> NoReturn:
        name, value = checks.shown(self.name), codes.written(code)
        advice = "add {} {}={}" if is_flag("missing_codes") else "set {} = {{ {} = [{}] }}"
        missing, real = (advice.format(spelt(key), name, value) for key in codes.KEYS)
        raise codes.UnclearCode(
            f"{self.row(int((values == code).argmax()))} has {value} in {self.name}, {doubt}. "
            f"If that means missing, {missing}. If it was measured, {real}."
        )

    def _floats(self, listed: Sequence[codes.Value]) -> list[float]:
        """Each also as a file of single precision holds it."""
        numbers = [float(key) for key in map(_key, listed) if isinstance(key, Real)]
        with np.errstate(over="ignore"):
            return [*numbers, *(x for x in np.array(numbers, np.float32).tolist() if x % 1 > 0)]

    def _labels(
        self, places: Indices, texts: Sequence[str], missing: frozenset[str], role: str
    ) -> Labels:
        found, names, notes = levels.of(texts, missing, role, set(map(tidy, self.real_values)))
        return Labels(np.append(found, -1)[places], names, [f"In {self.name}, {n}" for n in notes])

    def _found(self, faulty: NDArray[np.bool], reason: str) -> str:
        place = int(faulty.argmax())
        cell = self.cells.iloc[place]
        found = checks.shown(cell if isinstance(cell, Real) else str(cell))
        return f"{self.row(place)} has {found} in {self.name}, {reason}"


def _key(value: object) -> object:
    """999, 999.0 and "999" are one code. A whole number keeps all its digits."""
    if re.fullmatch(r"-?\d{1,100}", text := label_of(value)):
        return int(text)
    numbers = readings(text)
    return numbers.get(".", numbers.get(",", text.casefold()))


def _plain(texts: Sequence[str], values: Array) -> list[str]:
    """Each code in its shortest form, unless that would merge two codes or lose a digit."""
    short = [
        text if np.isnan(x) or abs(x) >= 1e15 else label_of(x + 0.0)
        for text, x in zip(texts, values.tolist(), strict=True)
    ]
    texts = [s if t.casefold() in TRUTHS else t for t, s in zip(texts, short, strict=True)]
    spellings = Counter(dict(zip(texts, short, strict=True)).values())
    return [s if spellings[s] == 1 else t for t, s in zip(texts, short, strict=True)]


def _refuse_lost_digits(cells: Sequence[object]) -> None:
    """A spreadsheet keeps 15 digits, and single precision 7. Longer codes then run together."""
    for place, cell in enumerate(cells):
        if isinstance(cell, str):
            is_lost = bool(_SHORTENED.fullmatch(cell.strip()))
        else:
            most = 2**24 if isinstance(cell, np.float32) else 1e15
            is_lost = isinstance(cell, float | np.float32) and abs(float(cell)) >= most
        if is_lost:
            raise FaultyCell(
                place,
                "a long code that was stored as a number, which loses its last digits. Store the "
                "column as text, and enter its codes again.",
            )
