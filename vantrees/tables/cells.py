"""What the cells of a column mean: numbers, labels, or nothing."""

import re
import unicodedata
from collections.abc import Callable, Sequence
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
        found = self._labels(codes, texts, MISSING_NUMBER if coded else MISSING - {"na"})
        if "na" in map(str.casefold, found.names):
            found.notes.append(
                f"In {self.name}, 'NA' is read as a name. If it means unknown, empty those cells."
            )
        return found

    def covariate(self, categorical: bool) -> Array | Labels:
        """Numbers, with NaN where one is missing; or the levels of a category."""
        categorical |= isinstance(self.cells.dtype, pd.CategoricalDtype)
        if self.cells.dtype.kind in "fiub" and not categorical:
            return self._in_range(self.cells.to_numpy(float, na_value=np.nan))
        codes, cells = self._distinct()
        options = [_readings_of(cell) for cell in cells]
        if all(options) and categorical:
            values = self._numbers(codes, cells, options)
            texts = ["" if np.isnan(x) else label_of(x + 0.0) for x in values.tolist()]
            return self._labels(codes, texts, MISSING)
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

        def first(test: Callable[[dict[str, float]], bool]) -> int | None:
            return next((place for place, option in enumerate(options) if test(option)), None)

        comma, point = first(lambda o: "." not in o), first(lambda o: "," not in o)
        if comma is not None and point is not None:
            self._refuse(
                codes == max(comma, point),
                f"but it also has {checks.shown(cells[min(comma, point)])}. Use one decimal mark.",
            )
        mark = "," if comma is not None else "." if point is not None else None
        if mark is None:
            for place, option in enumerate(options):
                is_unclear = (
                    abs(option["."]) > abs(option[","]),
                    abs(option[","]) > abs(option["."]),
                )
                if any(is_unclear) and self.decimal != ("," if is_unclear[0] else "."):
                    self._refuse(
                        codes == place,
                        "whose mark could separate decimals or thousands. Save the table with "
                        "commas between cells, decimal points and no thousands separators.",
                    )
        return np.array([option[mark or self.decimal or "."] for option in options])

    def _in_range(self, values: Array) -> Array:
        if (beyond := np.abs(values) > checks.LARGEST_SCALE).any():
            self._refuse(beyond, f"but the limit is {checks.LARGEST_SCALE:g}. Mend the cell.")
        return values

    def _labels(self, codes: Indices, texts: Sequence[str], missing: frozenset[str]) -> Labels:
        """In sorted order, so that the order of the rows changes nothing."""
        spellings: dict[str, str] = {}
        for text in texts:
            spellings.setdefault(text.casefold(), text)
        keys = sorted(spellings.keys() - missing, key=_numbers_first)
        places = {key: place for place, key in enumerate(keys)}
        notes = []
        if marks := sorted(spellings[key] for key in spellings.keys() & missing - {""}):
            notes.append(f"In {self.name}, {' or '.join(map(repr, marks))} is read as missing.")
        if other := next((text for text in texts if text != spellings[text.casefold()]), None):
            notes.append(
                f"In {self.name}, letter case is ignored: {checks.shown(other)} is read as "
                f"{checks.shown(spellings[other.casefold()])}."
            )
        recoded = np.array([*(places.get(text.casefold(), -1) for text in texts), -1], np.intp)
        return Labels(recoded[codes], [spellings[key] for key in keys], notes)

    def _refuse(self, faulty: NDArray[np.bool], reason: str) -> NoReturn:
        place = int(faulty.argmax())
        cell = self.cells.iloc[place]
        found = checks.shown(cell if isinstance(cell, Real) else str(cell))
        raise InputError(f"{self.row(place)} has {found} in {self.name}, {reason}")


def _readings_of(cell: object) -> dict[str, float]:
    if isinstance(cell, Real | Decimal | np.bool):
        return dict.fromkeys(NUMBERS, float(cell) if abs(cell) < 1e300 else np.inf)
    text = tidy(cell).casefold()
    if text in MISSING_NUMBER or text in TRUTHS:
        return dict.fromkeys(NUMBERS, TRUTHS.get(text, np.nan))
    return readings(text)


def _numbers_first(text: str) -> tuple[float, str]:
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else np.inf, text
