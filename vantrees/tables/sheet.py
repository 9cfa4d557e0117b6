"""A table's named columns, from a file or a DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from vantrees.base import checks, limits, storage
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables import codes, data_sets, delimited, formats, header, summaries, weights
from vantrees.tables.cells import tidy
from vantrees.tables.column import Column
from vantrees.tables.delimited import Settled
from vantrees.tables.layout import Layout


@dataclass(eq=False)
class Sheet:
    """`cells` has a column for each of the `names`, and no row that is empty or has no weight."""

    layout: Layout
    names: list[str]
    cells: pd.DataFrame
    decimal: str | None
    value_labels: Mapping[str, data_sets.ValueLabels] = field(default_factory=dict)
    weights: Array | None = None

    def has(self, name: str) -> bool:
        return bool(header.matches(name, self.names))

    def column(self, name: str, role: str = "covariate") -> Column:
        place, layout = header.position(name, self.names), self.layout
        own = {layout.site: "site", layout.subject: "subject", layout.weight: "weight"}.get(name)
        return Column(
            name,
            self.cells.iloc[:, place],
            self.decimal,
            own or role,
            self.value_labels.get(self.names[place], {}),
            codes.for_column(layout.missing_codes, name, is_identifier=bool(own)),
            codes.for_column(layout.real_values, name, is_identifier=own in ("site", "subject")),
        )

    def person_by_person(self) -> "Sheet":
        """With each row as often as its weight says."""
        if self.weights is None:
            return self
        self.column(str(self.layout.weight)).refuse(
            self.weights % 1 > 0,
            "but under [prior] a weight is a number of people. Give counts, or use [assume].",
        )
        if (people := self.weights.sum()) * len(self.names) > limits.DESIGN_CELLS:
            raise InputError(
                f"the weights count {people:,.0f} people, which is too many to list under [prior]. "
                "Divide them by a common factor and give each site its n, or use [assume]."
            )
        rows = np.arange(len(self.cells)).repeat(self.weights.astype(np.intp))
        return replace(self, cells=self.cells.iloc[rows], weights=None)

    def release(self) -> None:
        """Free the cells, once every column that matters has been read."""
        self.cells = pd.DataFrame()


def read_sheet(
    source: object, layout: Layout, measured: Sequence[str], settled: Settled = None
) -> Sheet:
    """The `measured` columns, or terms, may hold numbers; without any, every column may. With the
    layout's identifiers and categories, they tell the header from a title.

    A table that was checked before has its decimal mark `settled`, and its rows are not judged.
    """
    measured = [*measured, layout.weight] if layout.weight and measured else measured
    if layout.sheet and not (
        isinstance(source, Path) and formats.is_table(source, formats.WORKBOOKS)
    ):
        raise InputError("sheet is for workbooks, and this table is none. Remove it.")
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source, layout)
    elif isinstance(source, Path):
        sheet = _from_file(source, layout, measured, settled)
    else:
        raise InputError(f"it must be a path or a pandas DataFrame; found {checks.shown(source)}.")
    sheet.cells = _without_empty_rows(sheet.cells)
    if sheet.cells.empty:
        raise InputError("the table has no rows below its header.")
    for listed in layout.missing_codes, layout.real_values:
        for name in listed if isinstance(listed, Mapping) else ():
            header.position(name, sheet.names)
    site = header.position(layout.site, sheet.names) if layout.site else None
    if not settled:
        summaries.refuse(sheet.cells, sheet.names, site)
    if layout.weight:
        given = weights.read(sheet.column(layout.weight))
        sheet.cells, sheet.weights = sheet.cells[given > 0], given[given > 0]
    return sheet


def _from_frame(frame: pd.DataFrame, layout: Layout) -> Sheet:
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    return Sheet(layout, list(map(tidy, frame.columns)), frame, ".")


def _from_file(path: Path, layout: Layout, measured: Sequence[str], settled: Settled) -> Sheet:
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

        wanted = [*measured, *labelled, *(settled[1] if settled else ())]
        names, cells = workbooks.read(storage.read_bytes(path), wanted, layout.sheet)
        # Text in a cell was typed in a locale that the file does not name.
        return Sheet(layout, names, cells, decimal=None)
    if formats.is_table(path, formats.DATA_SETS):
        frame, value_labels = data_sets.read(path)
        sheet = _from_frame(frame, layout)
        sheet.cells.index, sheet.value_labels = pd.RangeIndex(1, len(frame) + 1), value_labels
        return sheet
    return Sheet(layout, *delimited.read(path, measured, labelled, settled))


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(frame), bool)
    for place in reversed(range(frame.shape[1])):
        empty &= frame.iloc[:, place].isna().to_numpy()
        if not empty.any():
            return frame
    return frame[~empty]
