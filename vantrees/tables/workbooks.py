"""The one sheet of a workbook that holds the table, as it looks on the screen."""

import io
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import setting
from vantrees.tables import header, markup, terms
from vantrees.tables.cells import UNSAVED, tidy

Grid = NDArray[Any]


def read(
    content: bytes, wanted: Collection[str], title: str | None
) -> tuple[list[str], pd.DataFrame]:
    """The header and the cells by row number. A hidden sheet is read only by its `title`."""
    try:
        grids = _grids(content, title)
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # of many kinds, and a panic in Rust is no Exception
        raise InputError(
            f"cannot read the workbook ({tidy(error)[:200]}). Save it again, as .xlsx or .csv."
        ) from None
    starts = {name: grid[: header.SEARCHED_ROWS].tolist() for name, grid in grids.items()}
    headers = {name: header.find(rows, terms.spellings(wanted)) for name, rows in starts.items()}
    columns = [name for found in headers.values() for name in found.names]
    title = _only_sheet(headers, terms.among(wanted, columns))
    _, place, names = headers[title]
    header.check_title(starts[title], headers[title])
    body = grids[title][place + 1 :]
    return names, pd.DataFrame(body, index=np.arange(len(body)) + place + 2, dtype=object)


def _grids(content: bytes, title: str | None) -> dict[str, Grid]:
    marks = markup.read(content)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    titles = [
        entry.name
        for entry in book.sheets_metadata
        if entry.typ == SheetTypeEnum.WorkSheet
        and (title or entry.visible == SheetVisibleEnum.Visible)
    ]
    if not titles:
        raise InputError("the workbook has no visible sheet. Unhide the one with the table.")
    if title:
        if not (places := header.matches(title, titles)):
            hint = checks.suggestion(title, [name for name in titles if name.isprintable()])
            raise InputError(f"no sheet is called {checks.shown(title)}. {hint}")
        titles = [titles[places[0]]]
    sheets = {name: book.get_sheet_by_name(name) for name in titles}
    markup.check_extent([(s.end[0] + 1, s.end[1] + 1) for s in sheets.values() if s.end])
    return {name: _grid(sheet, marks.get(name, markup.Markup())) for name, sheet in sheets.items()}


def _grid(sheet: CalamineSheet, marks: markup.Markup) -> Grid:
    """The cells from A1 on, with None where one is empty."""
    rows = sheet.to_python(skip_empty_area=False)
    width = max([marks.width, *map(len, rows)])
    grid = np.full((max(marks.height, len(rows)), width), None, object)
    for line, row in zip(grid, rows, strict=False):
        line[: len(row)] = [None if isinstance(x, str) and not tidy(x) else x for x in row]
    for place in marks.unsaved:
        grid[place] = UNSAVED
    # A merged cell holds for each row that it spans, unless that row has nothing of its own.
    is_filled = np.asarray(pd.notna(grid))
    is_row = np.asarray(is_filled.any(axis=1))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or marks.merged:
        if top < len(grid) and left < width:
            # In .ods files, pandas writes spans that run on over the next cell.
            spanned = range(top + 1, min(bottom + 1, len(grid)))
            end = next((row for row in spanned if is_filled[row, left]), spanned.stop)
            grid[top:end, left][is_row[top:end]] = grid[top, left]
    return grid


def _only_sheet(headers: Mapping[str, header.Header], wanted: Collection[str]) -> str:
    """A sheet with most of the columns may hold more of the rows, or newer ones."""
    best = max(headers, key=lambda title: headers[title].fit)
    named = set(map(header.key_of, wanted))
    keys = (named if len(named) > 1 else set(map(header.key_of, headers[best].names))) - {""}
    rivals = [
        title
        for title, found in headers.items()
        if 2 * len(keys.intersection(map(header.key_of, found.names))) > len(keys)
        or found.fit[0] == len(named) > 0
    ]
    if len(rivals) > 1:
        raise InputError(
            f"the sheets {checks.shown(rivals)} all have these columns, or most of them. Put all "
            f"the rows on one sheet, or set {setting('sheet', checks.shown(best))}."
        )
    return best
