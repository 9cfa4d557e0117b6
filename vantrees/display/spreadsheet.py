"""CSV that a spreadsheet opens without running any of it."""

import csv
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from vantrees.base import storage
from vantrees.base.rounding import rounded_down

Cell = str | float | Decimal | None


def floor(value: float | None) -> Cell:
    """A lower bound, rounded down to the 15 digits that a spreadsheet keeps."""
    return value if value is None or value == math.inf else Decimal(rounded_down(value, 15))


def save(path: storage.FilePath, rows: Iterable[Sequence[Cell]]) -> None:
    """All text is quoted, and text that could start a formula gets an apostrophe in front."""
    with storage.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)


def _inert(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@",)) else cell
