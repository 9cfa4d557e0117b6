"""What the cells of a column mean: numbers, labels, or nothing."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vantrees import checks
from vantrees.checks import Array
from vantrees.errors import InputError

Indices = NDArray[np.intp]

# "None" and "-" can be levels of a category, so they are missing only among numbers.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
MISSING_NUMBER = MISSING | {"none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
TRUTHS = {"true": 1.0, "false": 0.0}
STARTS_AS_NUMBER = re.compile(r"[^\w\s]{0,3} ?\d")
_TIDY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{ZERO WIDTH SPACE}": None, "\ufeff": None})
# Accents, and punctuation that is not a sign or a decimal mark.
_ORNAMENTS = re.compile(r"[\u0300-\u036f _*'\"`;:]|[.,](?!\d)|\b-\b(?!\d)")
_NUMBER = r"[+-]?(?=\{0}?\d)(\d*|[1-9]\d{{0,2}}([{1} ']\d{{3}})+)(\{0}\d*)?(e[+-]?\d+)?"
NUMBERS = {marks[0]: re.compile(_NUMBER.format(*marks), re.I | re.A) for marks in (".,", ",.")}


class Labels(NamedTuple):
    """Row i has the label names[codes[i]], or none where its code is -1."""

    codes: Indices
    names: list[str]
    notes: list[str]


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).translate(_TIDY).split())


def label_of(cell: object) -> str:
    """One empty cell makes a program save a whole column of codes as 1.0, 2.0."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", tidy(cell))


def readings(text: str) -> dict[str, float]:
    """The value of a text under each decimal mark with which it is a number."""
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in NUMBERS.items()
        if pattern.fullmatch(text)
    }


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are indexed by their rows' numbers. `decimal` is the table's mark, if it is known."""

    name: str
    cells: "pd.Series[Any]"
    decimal: str | None

    def row(self, place: int) -> str:
        return f"row {checks.shown(self.cells.index[place])}"

    def identifiers(self) -> Labels:
        """Sites or people. Among names, NA is a name; among numbers it is R's empty cell."""
        codes, cells = self._distinct()
        texts = list(map(label_of, cells))
        coded = all(text.isdecimal() or text.casefold() in MISSING_NUMBER for text in texts)
        coded = coded and any(text.isdecimal() for text in texts)
        return self._labels(codes, texts, MISSING_NUMBER if coded else MISSING - {"na"})

    def covariate(self, categorical: bool) -> Array | Labels:
        """Numbers, with NaN where one is missing; or the levels of a category."""
        categorical |= isinstance(self.cells.dtype, pd.CategoricalDtype)
        if self.cells.dtype.kind in "fiub" and not categorical:
            return self._in_range(self.cells.to_numpy(float, na_value=np.nan))
        codes, cells = self._distinct()
        options = [_readings_of(cell) for cell in cells]
        if all(options) and categorical:
            pairs = zip(cells, self._numbers(codes, cells, options).tolist(), strict=True)
            texts = [label_of(cell if np.isnan(x) else x + 0.0) for cell, x in pairs]
            return self._labels(codes, texts, MISSING_NUMBER - {"none"})
        if all(options):
            return self._in_range(np.append(self._numbers(codes, cells, options), np.nan)[codes])
        if not categorical and any(STARTS_AS_NUMBER.match(tidy(cell)) for cell in cells):
            self._refuse(
                codes == options.index({}),
                "where a number belongs. Mend the cell, or empty it if the value is missing. "
                "If the column holds categories, list it under categorical.",
            )
        return self._labels(codes, list(map(label_of, cells)), MISSING)

    def _distinct(self) -> tuple[Indices, list[object]]:
        try:
            codes, cells = pd.factorize(self.cells)
        except TypeError:
            raise InputError(f"each cell of {self.name} must be one number or one word.") from None
        return codes, list(cells)

    def _numbers(
        self, codes: Indices, cells: Sequence[object], options: Sequence[dict[str, float]]
    ) -> Array:
        """The distinct values, under the one decimal mark that the column or the table shows."""
        fitting = {mark: [mark in option for option in options] for mark in NUMBERS}
        marks = [mark for mark, fits in fitting.items() if all(fits)]
        if not marks:
            earlier, later = sorted(fits.index(False) for fits in fitting.values())
            other = checks.shown(cells[earlier])
            self._refuse(codes == later, f"but it also has {other}. Use one decimal mark.")
        values = {mark: np.array([option[mark] for option in options]) for mark in marks}
        if len(marks) == 1:
            return values[marks[0]]
        # 1,500 and 1.500 fit both marks. They pass only as the table's own kind of decimal.
        chosen = values[self.decimal or "."]
        least, most = np.sort(np.abs(list(values.values())), axis=0)
        if (unclear := least < (np.abs(chosen) if self.decimal else most)).any():
            self._refuse(
                codes == unclear.argmax(),
                "whose mark could separate decimals or thousands. Save the table without "
                "thousands separators: as comma-separated text, or with number cells in .xlsx.",
            )
        return chosen

    def _in_range(self, values: Array) -> Array:
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > checks.LARGEST_SCALE:
            beyond = np.abs(values) > checks.LARGEST_SCALE
            self._refuse(beyond, f"but the limit is {checks.LARGEST_SCALE:g}. Mend the cell.")
        return values

    def _labels(self, codes: Indices, texts: Sequence[str], missing: frozenset[str]) -> Labels:
        """In sorted order, so that the order of the rows changes nothing."""
        spellings: dict[str, str] = {}
        for text in texts:
            spellings.setdefault(text.casefold(), text)
        keys = sorted(spellings.keys() - missing, key=_numbers_first)
        places = {key: place for place, key in enumerate(keys)}
        recoded = np.array([*(places.get(text.casefold(), -1) for text in texts), -1], np.intp)
        names = [spellings[key] for key in keys]
        notes = [f"In {self.name}, {doubt}" for doubt in _doubts(texts, spellings, missing)]
        return Labels(recoded[codes], names, notes)

    def _refuse(self, faulty: NDArray[np.bool], reason: str) -> NoReturn:
        place = int(faulty.argmax())
        cell = self.cells.iloc[place]
        found = checks.shown(cell if isinstance(cell, Real) else str(cell))
        raise InputError(f"{self.row(place)} has {found} in {self.name}, {reason}")


def _readings_of(cell: object) -> dict[str, float]:
    if isinstance(cell, Real | Decimal | np.bool):
        return dict.fromkeys(NUMBERS, float(Decimal(cell) if isinstance(cell, int) else cell))
    text = tidy(cell).casefold()
    if text in MISSING_NUMBER or text in TRUTHS:
        return dict.fromkeys(NUMBERS, TRUTHS.get(text, np.nan))
    return readings(text)


def _doubts(
    texts: Sequence[str], spellings: dict[str, str], missing: frozenset[str]
) -> Iterator[str]:
    """The readings of labels that the table's author may not have meant, one of each kind."""
    if marks := sorted(spellings[key] for key in spellings.keys() & missing - {""}):
        yield f"{' or '.join(map(repr, marks))} is read as missing."
    if "na" in spellings and "na" not in missing:
        yield f"{spellings['na']!r} is read as a name. If it means unknown, empty those cells."
    for text in texts:
        if text != (usual := spellings[text.casefold()]):
            yield f"{checks.shown(text)} is read as {checks.shown(usual)}."
            break
    by_letters: dict[str, str] = {}
    for key, text in spellings.items():
        letters = _ORNAMENTS.sub("", unicodedata.normalize("NFKD", key))
        if key not in missing and (other := by_letters.setdefault(letters, text)) != text:
            yield (
                f"{checks.shown(other)} and {checks.shown(text)} are read as different. If they "
                "are the same, spell them alike."
            )
            break


def _numbers_first(text: str) -> tuple[float, str]:
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?", text) else np.inf, text
