"""Text tables. The header shows the separator, and the first rows show the decimal mark."""

import codecs
import csv
import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vantrees import storage
from vantrees.errors import InputError
from vantrees.tables import cells, header

SEPARATORS = ";\t,|"
SAMPLED_ROWS = 200
# The usual spellings, which pandas can skip at full speed. `cells` knows them all.
QUICKLY_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", ".", "-"]


def read(
    path: Path, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    """The header, the cells by row number, and the decimal mark. `labelled` columns stay text."""
    try:
        if not path.is_file():
            raise InputError("there is no such file. Check the path.")
        if path.stat().st_size > storage.LARGEST_FILE:
            raise InputError("the file is over the limit of 1 GiB.")
        return _read(path, measured, labelled)
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise InputError('the file is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except (csv.Error, pd.errors.ParserError) as error:
        reason = cells.tidy(error).rpartition("error: ")[2]
        raise InputError(f"cannot split the rows: {reason}. Look for an unclosed quote.") from None


def _read(
    path: Path, measured: Collection[str], labelled: Collection[str]
) -> tuple[list[str], pd.DataFrame, str | None]:
    starts = {mark: list(islice(_rows(path, mark), SAMPLED_ROWS)) for mark in SEPARATORS}
    headers = {mark: header.find(rows, [*measured, *labelled]) for mark, rows in starts.items()}
    separator = max(headers, key=lambda mark: headers[mark].fit)
    (_, place, names), rows = headers[separator], starts[separator]
    separators, is_padded = _scan(path, separator)
    text = {header.position(name, names) for name in labelled}
    used = [header.position(name, names) for name in measured] or range(len(names))
    first = next((i for i in range(place + 1, len(rows)) if "".join(rows[i]).strip()), None)
    if first is None:
        return names, pd.DataFrame(), None
    width = len(rows[first])
    samples = {j: [row[j].strip() for row in rows[first:] if row[j:]] for j in used}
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
                path.absolute(),
                sep=separator,
                header=None,
                skiprows=first,
                skipinitialspace=is_padded,  # it slows pandas down by a quarter
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )
    except pd.errors.ParserError:
        _check_widths(path, separator, first, len(names))
        raise
    frame.index += first + 1
    if any(names[width:]) or frame.iloc[:, len(names) :].notna().to_numpy().any():
        _check_widths(path, separator, first, len(names))
    # pandas pads a short row, although its cells may have slipped into the wrong columns.
    above = sum(max(len(row) - 1, 0) for row in rows[:first])
    if separators != above + len(frame) * (width - 1) and frame[width - 1].hasnans:
        _check_widths(path, separator, first, width)
    return names[:width], frame.iloc[:, : len(names)], decimal


def _rows(path: Path, separator: str) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _scan(path: Path, separator: str) -> tuple[int, bool]:
    """How often the separator occurs, and whether any cell may start with a space."""
    count, is_padded, last = 0, False, b"\n"
    with path.open("rb") as stream:
        while block := stream.read(2**18):
            if b"\0" in block:  # it would silently end its cell in pandas
                raise UnicodeError
            codes = np.frombuffer(last + block.removeprefix(codecs.BOM_UTF8), np.uint8)
            separates, last = codes == ord(separator), block[-1:]
            count += int(np.count_nonzero(separates[1:]))
            ends_cell = separates | (codes <= ord("\r"))
            is_padded |= bool((ends_cell[:-1] & (codes[1:] == ord(" "))).any())
    return count, is_padded


def _decimal_mark(sample: Sequence[str], separator: str) -> str | None:
    """1,5 shows its mark, and 1,500 does not. Semicolons go with either mark."""
    shown = [
        mark
        for mark in cells.NUMBERS
        if any(cells.readings(cell).keys() == {mark} for cell in sample if mark in cell)
    ]
    if len(shown) == 1:
        return shown[0]
    return None if shown or separator == ";" else "."


def _check_widths(path: Path, separator: str, first: int, width: int) -> None:
    for number, row in islice(enumerate(_rows(path, separator), 1), first, None):
        if len(row) != width and "".join(row).strip():
            raise InputError(
                f"row {number} has a cell count of {len(row)}, not {width}. Give it one for each "
                f"column, put quotes around a cell that contains {separator!r}, or delete the row."
            )
