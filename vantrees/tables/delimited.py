"""Text tables. The header shows the separator, and the first rows show the decimal mark."""

import csv
import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from vantrees.errors import InputError
from vantrees.tables import cells, header

SEPARATORS = ";\t,|"
SAMPLED_ROWS = 300
# The usual spellings, which pandas can skip at full speed. `cells` knows them all.
QUICKLY_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", ".", "-"]


def read(
    content: bytes, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    """The header, the cells by row number, and the decimal mark. `labelled` columns stay text."""
    try:
        if b"\0" in content:
            raise UnicodeError
        return _read(content, measured, labelled)
    except UnicodeError:
        raise InputError('the file is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except (csv.Error, pd.errors.ParserError) as error:
        reason = cells.tidy(error).rpartition("error: ")[2]
        raise InputError(f"cannot split the rows: {reason}. Look for an unclosed quote.") from None


def _read(
    content: bytes, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    wanted = [*measured, *labelled]
    starts = {mark: list(islice(_rows(content, mark), SAMPLED_ROWS)) for mark in SEPARATORS}
    headers = {mark: header.find(rows, wanted) for mark, rows in starts.items()}
    separator = max(headers, key=lambda mark: headers[mark].fit)
    (_, place, names), rows = headers[separator], starts[separator]
    text = {header.position(name, names) for name in labelled}
    used = [header.position(name, names) for name in measured] or range(len(names))
    first = next((i for i in range(place + 1, len(rows)) if "".join(rows[i]).strip()), None)
    if first is None:
        return names, pd.DataFrame(), None
    width = len(rows[first])
    samples = {j: [cells.tidy(row[j]) for row in rows[first:] if row[j:]] for j in used}
    numeric = {j for j in samples.keys() - text if any(map(cells.readings, samples[j]))}
    decimal = _decimal_mark([cell for j in numeric for cell in samples[j]], separator)
    options: dict[str, Any] = {
        "dtype": dict.fromkeys(text | samples.keys() - numeric, object),
        "na_values": {j: QUICKLY_MISSING if j in numeric else [""] for j in range(width)},
        "decimal": decimal or "\a",  # with no mark known, every cell that has one stays text
    }
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(content),
                sep=separator,
                header=None,
                skiprows=first,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )
    except pd.errors.ParserError:
        _check_widths(content, separator, first, len(names))
        raise
    frame.index += first + 1
    # pandas pads a short row, although its cells may have slipped into the wrong columns.
    above = sum(max(len(row) - 1, 0) for row in rows[:first])
    unpadded = above + len(frame) * (width - 1)
    is_padded = frame[width - 1].hasnans and content.count(separator.encode()) != unpadded
    beyond = frame.iloc[:, len(names) :].notna().any(axis=None)
    if beyond or any(names[width:]):
        _check_widths(content, separator, first, len(names))
    if is_padded:
        _check_widths(content, separator, first, width)
    return names[:width], frame.iloc[:, : len(names)], decimal


def _rows(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _decimal_mark(sample: Sequence[str], separator: str) -> str | None:
    """1,5 shows its mark, and 1,500 does not. Semicolons go with either mark."""
    shown = {next(iter(found)) for found in map(cells.readings, set(sample)) if len(found) == 1}
    if len(shown) == 1:
        return shown.pop()
    return None if shown or separator == ";" else "."


def _check_widths(content: bytes, separator: str, first: int, width: int) -> None:
    for number, row in islice(enumerate(_rows(content, separator), 1), first, None):
        if len(row) != width and "".join(row).strip():
            raise InputError(
                f"row {number} has a cell count of {len(row)}, not {width}. Give it one for each "
                f"column, put quotes around a cell that contains {separator!r}, or delete the row."
            )
