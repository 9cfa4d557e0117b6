"""A table's named columns, from a file or a DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.tables import codes, data_sets, delimited, formats, header, summaries
from vantrees.tables.cells import tidy
from vantrees.tables.column import Column
from vantrees.tables.layout import Layout


@dataclass(eq=False)
class Sheet:
    """`cells` has a column for each of the `names`, and no empty row."""

    layout: Layout
    names: list[str]
    cells: pd.DataFrame
    decimal: str | None
    value_labels: Mapping[str, data_sets.ValueLabels] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        place, layout = header.position(name, self.names), self.layout
        role = {layout.site: "site", layout.subject: "subject"}.get(name)
        return Column(
            name,
            self.cells.iloc[:, place],
            self.decimal,
            role or "covariate",
            self.value_labels.get(self.names[place], {}),
            codes.for_column(layout.missing_codes, name, is_identifier=bool(role)),
            codes.for_column(layout.real_values, name, is_identifier=bool(role)),
        )

    def release(self) -> None:
        """Free the cells, once every column that matters has been read."""
        self.cells = pd.DataFrame()


def read_sheet(source: object, layout: Layout, measured: Sequence[str]) -> Sheet:
    """The `measured` columns may hold numbers; without any, every column may. With the layout's
    identifiers and categories, they tell the header from a title."""
    if layout.sheet and not (
        isinstance(source, Path) and formats.is_table(source, formats.WORKBOOKS)
    ):
        raise InputError("sheet is for workbooks, and this table is none. Remove it.")
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source, layout)
    elif isinstance(source, Path):
        sheet = _from_file(source, layout, measured)
    else:
        raise InputError(f"it must be a path or a pandas DataFrame; found {checks.shown(source)}.")
    sheet.cells = _without_empty_rows(sheet.cells)
    if sheet.cells.empty:
        raise InputError("the table has no rows below its header.")
    for listed in layout.missing_codes, layout.real_values:
        for name in listed if isinstance(listed, Mapping) else ():
            header.position(name, sheet.names)
    site = header.position(layout.site, sheet.names) if layout.site else None
    summaries.refuse(sheet.cells, sheet.names, site)
    return sheet


def _from_frame(frame: pd.DataFrame, layout: Layout) -> Sheet:
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    return Sheet(layout, list(map(tidy, frame.columns)), frame, ".")


def _from_file(path: Path, layout: Layout, measured: Sequence[str]) -> Sheet:
    if not formats.is_table(path):
        known = ", ".join([*formats.TEXT, ".csv.gz", *formats.WORKBOOKS, *formats.DATA_SETS])
        raise InputError(f"a table's name ends in one of {known}. Save it as one of those.")
    try:
        if not path.is_file():
            raise InputError("there is no such file. Check the path.")
        if path.stat().st_size > limits.FILE:
            raise InputError("the file is over the limit of 1 GiB.")
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror}). Check the path.") from None
    storage.protect(path)
    labelled = [*layout.identifiers, *layout.categorical]
    if formats.is_table(path, formats.WORKBOOKS):
        from vantrees.tables import workbooks

        names, cells = workbooks.read(
            storage.read_bytes(path), [*measured, *labelled], layout.sheet
        )
        # Text in a cell was typed in a locale that the file does not name.
        return Sheet(layout, names, cells, decimal=None)
    if formats.is_table(path, formats.DATA_SETS):
        frame, value_labels = data_sets.read(path)
        sheet = _from_frame(frame, layout)
        sheet.cells.index, sheet.value_labels = pd.RangeIndex(1, len(frame) + 1), value_labels
        return sheet
    return Sheet(layout, *delimited.read(path, measured, labelled))


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(frame), bool)
    for place in reversed(range(frame.shape[1])):
        empty &= frame.iloc[:, place].isna().to_numpy()
        if not empty.any():
            return frame
    return frame[~empty]
