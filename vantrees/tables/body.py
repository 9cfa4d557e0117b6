"""The rows below a text table's header. pandas splits them, unless it would misread one."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vantrees.base.errors import InputError
from vantrees.tables.records import Mended, Row
from vantrees.tables.text import BLOCK, Text

# The usual spellings, which pandas can skip at full speed. `cells` knows them all.
QUICKLY_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", ".", "-"]
# Before 3.1, pandas by default reads a number's first 17 digits, and counts leading zeros.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
ALL_DIGITS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
# pandas always reads some decimal mark. Where none is known it gets this one, in place of . or ,
_STAND_IN = "\a"
_UTF8_AS_WINDOWS = re.compile("Ã[\xa0-\xbf]")


class Counts(NamedTuple):
    lines: int
    separators: int
    has_quotes: bool
    is_padded: bool  # whether any cell may start with a space
    has_stand_in: bool  # whether any cell holds the character that stands for no decimal mark


def scan(text: Text, separator: str) -> Counts:
    lines, separators, has_quotes, is_padded, last = 0, 0, False, False, "\n"
    has_stand_in = False
    with text.open() as stream:
        while block := stream.read(BLOCK):
            # A null would silently end its cell in pandas, and two encodings would split a site.
            if "\0" in block or (text.encoding == "cp1252" and _UTF8_AS_WINDOWS.search(block)):
                raise UnicodeError
            codes = np.frombuffer((last + block).encode(), np.uint8)
            separates, ends, last = codes == ord(separator), codes == ord("\n"), block[-1]
            separators += int(np.count_nonzero(separates[1:]))
            lines += int(np.count_nonzero(ends[1:]))
            has_quotes |= '"' in block
            has_stand_in |= _STAND_IN in block
            is_padded |= bool(((separates | ends)[:-1] & (codes[1:] == ord(" "))).any())
    return Counts(lines + (last != "\n"), separators, has_quotes, is_padded, has_stand_in)


@dataclass(frozen=True)
class Body:
    """The rows after those `above`. The first has `width` cells.

    The columns at the places in `numeric` may hold numbers, and those in `words` stay text.
    """

    text: Text
    separator: str
    counts: Counts
    above: list[Row]
    width: int
    numeric: Collection[int]
    words: Collection[int]
    decimal: str | None

    def cells(self, expected: int) -> pd.DataFrame:
        """Each row that is not blank must have the `expected` number of cells."""
        frame = self._as_it_is() if self.separator != " " else None
        if frame is not None and self._is_line_by_line(frame):
            # pandas pads a short row, although its cells may have slipped into the wrong columns.
            if frame[self.width - 1].hasnans and not self._is_full(frame):
                self.check(expected)
        elif frame is None or not self._splits_alike(frame, expected):
            frame = self._parse(_rewritten(self._checked(expected)), sep=",")
        frame.index += len(self.above) + 1
        return frame

    def check(self, expected: int) -> None:
        for _ in self._checked(expected):
            pass

    def _checked(self, expected: int) -> Iterator[Row]:
        rows = enumerate(self.text.rows(self.separator), 1)
        for number, row in islice(rows, len(self.above), None):
            if len(row) != expected and "".join(row).strip():
                raise InputError(
                    f"row {number} has a cell count of {len(row)}, not {expected}. Give it one for "
                    f"each column, put quotes around a cell that contains {self.separator!r}, or "
                    "delete the row."
                )
            yield row if len(row) in (0, expected) else Mended()

    def _as_it_is(self) -> pd.DataFrame | None:
        with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
            frame = self._parse(
                self.text.path.absolute(),
                sep=self.separator,
                skiprows=len(self.above),
                skipinitialspace=self.counts.is_padded,  # it slows pandas down by a quarter
                encoding=self.text.encoding,
            )
            return frame if frame.shape[1] == self.width else None
        return None

    def _is_line_by_line(self, frame: pd.DataFrame) -> bool:
        is_wrapped = any("\n" in cell for cell in chain(*self.above))
        return len(self.above) + len(frame) == self.counts.lines and not is_wrapped

    def _is_full(self, frame: pd.DataFrame) -> bool:
        """Whether the file has as many separators as full rows need, besides those in quotes."""
        needed = sum(max(len(row) - 1, 0) for row in self.above) + len(frame) * (self.width - 1)
        if self.counts.has_quotes:
            if self.decimal == self.separator:  # such a comma has left no trace in its number
                return False
            texts = (frame[j].value_counts().items() for j in frame if frame[j].dtype.kind == "O")
            found = chain(*texts, zip(chain(*self.above), repeat(1)))
            needed += sum(str(cell).count(self.separator) * times for cell, times in found)
        return self.counts.separators == needed

    def _splits_alike(self, frame: pd.DataFrame, expected: int) -> bool:
        """Whether pandas was right to join lines: it found every row, and none needs mending."""
        kinds = Counter(map(type, chain(self.above, self._checked(expected))))
        return kinds == {list: len(self.above) + len(frame)}

    def _parse(self, source: Path | io.BytesIO, **options: Any) -> pd.DataFrame:
        gaps: Any = {j: QUICKLY_MISSING if j in self.numeric else [""] for j in range(self.width)}
        is_misread = self.decimal is None and self.counts.has_stand_in
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                source,
                header=None,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=gaps,
                dtype=dict.fromkeys(range(self.width) if is_misread else self.words, object),
                decimal=self.decimal or _STAND_IN,  # so a cell with . or , stays text
                **ALL_DIGITS | options,
            )
        return frame


def _rewritten(rows: Iterator[Row]) -> io.BytesIO:
    """The rows as plain comma-separated text."""
    stream = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    csv.writer(stream).writerows(rows)
    stream.detach().seek(0)
    return content
