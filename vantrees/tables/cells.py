"""What one cell says: a number, a label, or nothing."""

import re
import string
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "?"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}  # spreadsheets, SPSS
    | {f".{letter}" for letter in ("", "_", *string.ascii_lowercase)}  # Stata, SAS
)
# "None" and "-" can be levels of a category, so they are missing only among numbers.
MISSING_NUMBER = MISSING | {"none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
TRUTHS = {"true": 1.0, "false": 0.0}
UNSAVED = "\0="  # stands for a workbook's formula that was saved without its value
_TIDY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{ZERO WIDTH SPACE}": None, "\ufeff": None})
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_NUMBER = r"[+-]?(?=\{0}?\d)(\d*|[1-9]\d{{0,2}}([{1} ']\d{{3}})+)(\{0}\d*)?(e[+-]?\d+)?"
NUMBERS = {marks[0]: re.compile(_NUMBER.format(*marks), re.I | re.A) for marks in (".,", ",.")}


class Labels(NamedTuple):
    """Row i has the label names[codes[i]], or none where its code is -1."""

    codes: Indices
    names: list[str]
    notes: list[str]


class FaultyCell(Exception):
    """The place of a cell among a column's distinct ones, and what is wrong with it."""


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces."""
    text = "" if cell is None else str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TIDY)
    return " ".join(text.split())


def label_of(cell: object) -> str:
    """One empty cell makes a program save a whole column of codes as 1.0, 2.0."""
    text = tidy(cell)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in NUMBERS.values())


def readings(text: str) -> dict[str, float]:
    """The value of a text under each decimal mark with which it is a number."""
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in NUMBERS.items()
        if pattern.fullmatch(text)
    }


def readings_of(cell: object) -> dict[str, float]:
    """As `readings`, for a cell of any type. A missing one is NaN."""
    if isinstance(cell, Real | Decimal | np.bool):
        return dict.fromkeys(NUMBERS, float(Decimal(cell) if isinstance(cell, int) else cell))
    text = tidy(cell).casefold()
    if text in MISSING_NUMBER or text in TRUTHS:
        return dict.fromkeys(NUMBERS, TRUTHS.get(text, np.nan))
    return readings(text)
