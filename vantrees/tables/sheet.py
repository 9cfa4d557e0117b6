"""A table's named columns, from a file or a DataFrame."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vantrees import checks, storage
from vantrees.errors import InputError
from vantrees.tables import delimited, header
from vantrees.tables.cells import Column, tidy

SUMMARIES = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}
LARGEST_WORKBOOK = 10**7  # cells, which openpyxl reads one at a time
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*+>')


@dataclass(eq=False)
class Sheet:
    """`cells` has a column for each of the `names`, and no empty row."""

    names: list[str]
    cells: pd.DataFrame
    decimal: str | None

    def column(self, name: str) -> Column:
        return Column(name, self.cells.iloc[:, header.position(name, self.names)], self.decimal)

    def release(self) -> None:
        """Free the cells, once every column that matters has been read."""
        self.cells = pd.DataFrame()


def read_sheet(source: object, measured: Collection[str], labelled: Collection[str]) -> Sheet:
    """The wanted columns tell the header from a title. `labelled` ones are never numbers."""
    decimal: str | None = "."
    if isinstance(source, pd.DataFrame):
        frame = source
        if levels := [n for n in source.index.names if n is not None and n not in source.columns]:
            frame = source.reset_index(levels)
        names = list(map(tidy, frame.columns))
    elif not isinstance(source, Path):
        raise InputError(f"it must be a path or a pandas DataFrame; found {checks.shown(source)}.")
    elif source.suffix.lower() == ".xlsx":
        names, frame = _workbook(storage.read_bytes(source), [*measured, *labelled])
        decimal = None  # text in a cell was typed in a locale that the file does not name
    elif source.suffix.lower() in (".csv", ".tsv"):
        names, frame, decimal = delimited.read(source, measured, labelled)
    else:
        raise InputError("a table is a .csv, .tsv or .xlsx file. Save it as one of those.")
    frame = _without_empty_rows(frame)
    if frame.empty:
        raise InputError("the table has no rows below its header.")
    _refuse_summary(frame)
    return Sheet(names, frame, decimal)


def _workbook(content: bytes, wanted: Collection[str]) -> tuple[list[str], pd.DataFrame]:
    """The one sheet that has the columns."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > storage.LARGEST_FILE:
                raise InputError("unpacked, the workbook is over the limit of 1 GiB.")
            _check_extent(archive)
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            sheets = pd.read_excel(
                io.BytesIO(content), None, header=None, dtype=object, na_filter=False
            )
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises errors of many kinds
        raise InputError(
            f"cannot read the workbook ({tidy(error)[:200]}). Save it again, as .xlsx or .csv."
        ) from None
    headers = {
        title: header.find(sheet.head(header.SEARCHED_ROWS).to_numpy().tolist(), wanted)
        for title, sheet in sheets.items()
    }
    title = max(headers, key=lambda title: headers[title].fit)
    fit, place, names = headers[title]
    rivals = [other for other, found in headers.items() if found.fit[0] == fit[0]]
    if len(rivals) > 1 and fit[0] == len(set(map(header.key_of, wanted))) > 0:
        raise InputError(
            f"the sheets {checks.shown(rivals)} all have these columns. Put all the rows on one "
            "sheet, and remove the others."
        )
    frame = sheets[title].iloc[place + 1 :]
    frame.index += 1
    return names, frame.mask(frame.map(lambda cell: not tidy(cell)))


def _check_extent(archive: zipfile.ZipFile) -> None:
    """pandas fills in each sheet's whole rectangle, which one stray cell can make vast."""
    cells = 0
    for name in archive.namelist():
        row, letters = 0, {b"A"}
        for cell in _FILLED_CELL.finditer(archive.read(name)) if "worksheets/" in name else ():
            row = max(row, int(cell[2]))
            letters.add(cell[1])
        column = max(letters, key=lambda word: (len(word), word)).decode()
        width = sum((ord(c) - ord("@")) * 26**place for place, c in enumerate(reversed(column)))
        if (cells := cells + row * width) > LARGEST_WORKBOOK:
            raise InputError(
                f"a sheet reaches to {column}{row}, which takes the workbook over the limit of "
                f"{LARGEST_WORKBOOK:,} cells. Delete any stray cells, or save the table as .csv."
            )


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(frame), bool)
    for place in reversed(range(frame.shape[1])):
        empty &= frame.iloc[:, place].isna().to_numpy()
        if not empty.any():
            return frame
    return frame[~empty]


def _refuse_summary(frame: pd.DataFrame) -> None:
    """A row of totals would pass for a site, or for a patient with huge covariates."""
    first = frame.iloc[:, 0]
    for number, cell in first.tail(3).items():
        if header.key_of(cell).rstrip(":") in SUMMARIES and (first == cell).sum() == 1:
            raise InputError(
                f"row {checks.shown(number)} starts with {checks.shown(cell)}, like a summary of "
                "the others. Delete the row, or rename that cell."
            )
