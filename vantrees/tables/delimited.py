"""Text tables. The header shows the separator, and the first rows show the decimal mark."""

import csv
import io
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vantrees.base.errors import InputError
from vantrees.tables import cells, header, records
from vantrees.tables.records import Row
from vantrees.tables.text import BLOCK, NOT_TEXT, Text

SEPARATORS = ";\t,|"
SAMPLED_ROWS = 200
# The usual spellings, which pandas can skip at full speed. `cells` knows them all.
QUICKLY_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", ".", "-"]
# Before 3.1, pandas by default reads a number's first 17 digits, and counts leading zeros.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
ALL_DIGITS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_UTF8_AS_WINDOWS = re.compile("Ã[\xa0-\xbf]")


class Start(NamedTuple):
    """The first rows under one separator. `doubt` is what stopped them short."""

    separator: str
    rows: list[Row]
    header: header.Header
    doubt: InputError | None

    @property
    def is_regular(self) -> bool:
        width = len(self.header.names)
        below = [len(row) - width in (0, 1) for row in self.rows[self.header.place + 1 :] if row]
        return width > 1 and 2 * sum(below) > len(below)


class Counts(NamedTuple):
    lines: int
    separators: int
    has_quotes: bool
    is_padded: bool  # whether any cell may start with a space


def read(
    path: Path, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    """The header, the cells by row number, and the decimal mark. `labelled` columns stay text."""
    try:
        return _read(Text.of(path), measured, labelled)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the file ({reason}). Check it, and its path.") from None
    except UnicodeError:
        raise InputError(NOT_TEXT) from None
    except pd.errors.ParserError as error:
        reason = cells.tidy(error).rpartition("error: ")[2]
        raise InputError(f"cannot split the rows: {reason}. Save the table again.") from None


def _read(
    text: Text, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    separator, rows, found, doubt = _best_start(text, [*measured, *labelled])
    counts = _scan(text, separator)
    if doubt:
        raise doubt
    header.check_title(rows, found)
    _, place, names = found
    first = next((i for i in range(place + 1, len(rows)) if "".join(rows[i]).strip()), len(rows))
    if _has_row_names(text, separator, rows[first:], len(names)):
        names = ["", *names]
    words = {header.position(name, names) for name in labelled}
    used = [header.position(name, names) for name in measured] or range(len(names))
    if first == len(rows):
        if any("".join(row).strip() for row in islice(_rows(text, separator), first, None)):
            raise InputError("many empty rows lie below the header. Delete them.")
        return names, pd.DataFrame(), None
    width = len(rows[first])
    samples = {j: [row[j].strip() for row in rows[first:] if row[j:]] for j in used}
    numeric = {j for j in samples.keys() - words if any(map(cells.is_number, samples[j]))}
    sample = [cell for j in numeric for cell in samples[j]]
    decimal = _decimal_mark(sample, rows[first:], separator)
    options: dict[str, Any] = {
        "sep": separator,
        "dtype": dict.fromkeys(words | samples.keys() - numeric, object),
        "na_values": {j: QUICKLY_MISSING if j in numeric else [""] for j in range(width)},
        "decimal": decimal or "\a",  # with no mark known, every cell that has one stays text
    }
    # The rows may all end in more empty cells than the header does, or in fewer.
    expected = len(names) if any(names[width:]) or any(rows[first][len(names) :]) else width
    frame = _as_it_is(text, first, counts, options) if separator != " " else None
    is_wrapped = any("\n" in cell for cell in chain(*rows[:first]))
    if frame is not None and first + len(frame) == counts.lines and not is_wrapped:
        # pandas pads a short row, although its cells may have slipped into the wrong columns.
        if frame[width - 1].hasnans and not _is_full(frame, rows[:first], counts, options):
            _check_widths(text, separator, first, expected)
    elif frame is None or not _splits_alike(text, separator, first, expected, len(frame)):
        frame = _parse(
            _rewritten(_checked(text, separator, first, expected)), options | {"sep": ","}
        )
    if any(names[width:]) or frame.iloc[:, len(names) :].notna().to_numpy().any():
        _check_widths(text, separator, first, len(names))
    frame.index += first + 1
    return names[:width], frame.iloc[:, : len(names)], decimal


def _best_start(text: Text, wanted: Collection[str]) -> Start:
    """Spaces separate the cells only where no other mark makes a table."""
    best = max((_start(text, mark, wanted) for mark in SEPARATORS), key=lambda s: s.header.fit)
    if best.is_regular:
        return best
    spaced = _start(text, " ", wanted)
    return spaced if spaced.is_regular and spaced.header.fit[0] >= best.header.fit[0] else best


def _start(text: Text, separator: str, wanted: Collection[str]) -> Start:
    rows: list[Row] = []
    doubt = None
    try:
        rows.extend(islice(_rows(text, separator), SAMPLED_ROWS))
    except InputError as error:
        doubt = error
    return Start(separator, rows, header.find(rows, wanted), doubt)


def _rows(text: Text, separator: str) -> Iterator[Row]:
    with text.open() as lines:
        yield from records.split(lines, separator)


def _has_row_names(text: Text, separator: str, rows: list[Row], columns: int) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no cell."""
    rows = [row for row in rows if row]
    if {len(row) for row in rows} != {columns + 1} or not any(row[-1].strip() for row in rows):
        return False
    if len(names := {row[0] for row in rows}) < len(rows):
        return False
    with text.open() as lines:
        is_quoted = any(line.startswith(f'"{rows[0][0]}"') for line in islice(lines, SAMPLED_ROWS))
    return is_quoted or (separator in "\t " and all(map(str.isdecimal, names)))


def _as_it_is(
    text: Text, first: int, counts: Counts, options: dict[str, Any]
) -> pd.DataFrame | None:
    """The cells as pandas splits them at full speed, if it finds the first row's number of them."""
    with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
        # Skipping spaces slows pandas down by a quarter.
        own = {"skiprows": first, "skipinitialspace": counts.is_padded, "encoding": text.encoding}
        frame = _parse(text.path.absolute(), options | own)
        if frame.shape[1] == len(options["na_values"]):
            return frame
    return None


def _is_full(
    frame: pd.DataFrame, above: list[Row], counts: Counts, options: dict[str, Any]
) -> bool:
    """Whether the file has as many separators as full rows need, besides those within quotes."""
    needed = sum(max(len(row) - 1, 0) for row in above) + len(frame) * (frame.shape[1] - 1)
    if counts.has_quotes:
        texts = [frame[j].value_counts(sort=False) for j in frame if frame[j].dtype.kind == "O"]
        found = chain(*(text.items() for text in texts), zip(chain(*above), repeat(1)))
        needed += sum(str(cell).count(options["sep"]) * times for cell, times in found)
    # A decimal comma within quotes has left no trace in its number.
    return counts.separators == needed and options["decimal"] != options["sep"]


def _splits_alike(text: Text, separator: str, first: int, width: int, height: int) -> bool:
    """Whether pandas was right to join lines: each of its `height` rows is one, as it stands."""
    kinds = Counter(map(type, _checked(text, separator, first, width)))
    kinds.update(map(type, islice(_rows(text, separator), first)))
    return kinds == {list: first + height}


def _parse(source: Path | io.BytesIO, options: dict[str, Any]) -> pd.DataFrame:
    fixed: dict[str, Any] = {"header": None, "skip_blank_lines": False, "keep_default_na": False}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame: pd.DataFrame = pd.read_csv(source, **(fixed | ALL_DIGITS | options))
    return frame


def _rewritten(rows: Iterator[Row]) -> io.BytesIO:
    """The rows as plain comma-separated text."""
    stream = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    csv.writer(stream).writerows(rows)
    stream.detach().seek(0)
    return content


def _scan(text: Text, separator: str) -> Counts:
    lines, separators, has_quotes, is_padded, last = 0, 0, False, False, "\n"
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
            is_padded |= bool(((separates | ends)[:-1] & (codes[1:] == ord(" "))).any())
    return Counts(lines + (last != "\n"), separators, has_quotes, is_padded)


def _decimal_mark(sample: Sequence[str], rows: list[Row], separator: str) -> str | None:
    """1,5 shows its mark, and 1,500 does not. Semicolons go with either mark, and so does a
    decimal comma in a column that is not used."""
    if shown := [mark for mark in cells.NUMBERS if _shows(mark, sample)]:
        return shown[0] if len(shown) == 1 else None
    others = [cell.strip() for row in rows for cell in row] if separator != "," else []
    return None if separator == ";" or _shows(",", others) else "."


def _shows(mark: str, sample: Sequence[str]) -> bool:
    return any(cells.readings(cell).keys() == {mark} for cell in sample if mark in cell)


def _checked(text: Text, separator: str, first: int, width: int) -> Iterator[Row]:
    for number, row in islice(enumerate(_rows(text, separator), 1), first, None):
        if len(row) != width and "".join(row).strip():
            raise InputError(
                f"row {number} has a cell count of {len(row)}, not {width}. Give it one for each "
                f"column, put quotes around a cell that contains {separator!r}, or delete the row."
            )
        yield row if len(row) == width or not row else records.Mended()


def _check_widths(text: Text, separator: str, first: int, width: int) -> None:
    for _ in _checked(text, separator, first, width):
        pass
