"""A table's named columns, from a file or a DataFrame."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.tables import codes, data_sets, delimited, formats, header, summaries
from vantrees.tables.cells import tidy
from vantrees.tables.column import Column


@dataclass(frozen=True)
class Reading:
    """What is known of a table before it is read.

    The `measured` and `labelled` columns tell the header from a title, and `labelled` ones are
    never numbers. `roles` has the columns that are no covariates.
    """

    measured: Collection[str]
    labelled: Collection[str]
    roles: Mapping[str, str]
    sheet: str | None
    missing_codes: codes.Listed | None
    real_values: codes.Listed | None


@dataclass(eq=False)
class Sheet:
    """`cells` has a column for each of the `names`, and no empty row."""

    reading: Reading
    names: list[str]
    cells: pd.DataFrame
    decimal: str | None
    value_labels: Mapping[str, data_sets.ValueLabels] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        place, reading = header.position(name, self.names), self.reading
        role = reading.roles.get(name, "covariate")
        return Column(
            name,
            self.cells.iloc[:, place],
            self.decimal,
            role,
            self.value_labels.get(self.names[place], {}),
            codes.for_column(reading.missing_codes, name, role in ("site", "subject")),
            codes.for_column(reading.real_values, name, role in ("site", "subject")),
        )

    def release(self) -> None:
        """Free the cells, once every column that matters has been read."""
        self.cells = pd.DataFrame()


def read_sheet(source: object, reading: Reading) -> Sheet:
    if reading.sheet and not (
        isinstance(source, Path) and formats.is_table(source, formats.WORKBOOKS)
    ):
        raise InputError("sheet is for workbooks, and this table is none. Remove it.")
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source, reading)
    elif isinstance(source, Path):
        sheet = _from_file(source, reading)
    else:
        raise InputError(f"it must be a path or a pandas DataFrame; found {checks.shown(source)}.")
    sheet.cells = _without_empty_rows(sheet.cells)
    if sheet.cells.empty:
        raise InputError("the table has no rows below its header.")
    for listed in reading.missing_codes, reading.real_values:
        for name in listed if isinstance(listed, Mapping) else ():
            header.position(name, sheet.names)
    sites = (header.position(n, sheet.names) for n, role in reading.roles.items() if role == "site")
    summaries.refuse(sheet.cells, sheet.names, next(sites, None))
    return sheet


def _from_frame(frame: pd.DataFrame, reading: Reading) -> Sheet:
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    return Sheet(reading, list(map(tidy, frame.columns)), frame, ".")


def _from_file(path: Path, reading: Reading) -> Sheet:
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
    if formats.is_table(path, formats.WORKBOOKS):
        from vantrees.tables import workbooks

        wanted = [*reading.measured, *reading.labelled]
        # Text in a cell was typed in a locale that the file does not name.
        return Sheet(
            reading, *workbooks.read(storage.read_bytes(path), wanted, reading.sheet), None
        )
    if formats.is_table(path, formats.DATA_SETS):
        frame, value_labels = data_sets.read(path)
        sheet = _from_frame(frame, reading)
        sheet.cells.index, sheet.value_labels = pd.RangeIndex(1, len(frame) + 1), value_labels
        return sheet
    return Sheet(reading, *delimited.read(path, reading.measured, reading.labelled))


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(frame), bool)
    for place in reversed(range(frame.shape[1])):
        empty &= frame.iloc[:, place].isna().to_numpy()
        if not empty.any():
            return frame
    return frame[~empty]
