"""Text tables. The header shows the separator, and the first rows show the decimal mark."""

import zlib
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vantrees.base.errors import InputError
from vantrees.tables import cells, header, terms
from vantrees.tables.body import Body, scan
from vantrees.tables.records import Row
from vantrees.tables.text import NOT_TEXT, Text

SEPARATORS = ";\t,|"
SAMPLED_ROWS = 200
# A decimal mark, or the lack of one, that is not to be guessed; and names that show the header.
Settled = tuple[str | None, Sequence[str]] | None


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


def read(
    path: Path, measured: Collection[str], labelled: Collection[str], settled: Settled = None
) -> tuple[list[str], pd.DataFrame, str | None]:
    """The header, the cells by row number, and the decimal mark. `labelled` columns stay text."""
    try:
        return _read(Text.of(path), measured, labelled, settled)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the file ({reason}). Check it, and its path.") from None
    except UnicodeError:
        raise InputError(NOT_TEXT) from None
    except pd.errors.ParserError as error:
        reason = cells.tidy(error).rpartition("error: ")[2]
        raise InputError(f"cannot split the rows: {reason}. Save the table again.") from None


def _read(
    text: Text, measured: Collection[str], labelled: Collection[str], settled: Settled
) -> tuple[list[str], pd.DataFrame, str | None]:
    wanted = [*terms.spellings(measured), *labelled, *(settled[1] if settled else ())]
    separator, rows, found, doubt = _best_start(text, wanted)
    counts = scan(text, separator)
    if doubt:
        raise doubt
    header.check_title(rows, found)
    _, place, names = found
    first = next((i for i in range(place + 1, len(rows)) if "".join(rows[i]).strip()), len(rows))
    if _has_row_names(text, separator, rows[first:], len(names)):
        names = ["", *names]
    words = {header.position(name, names) for name in labelled}
    used = [header.position(name, names) for name in terms.among(measured, names)] or range(
        len(names)
    )
    if first == len(rows):
        if any("".join(row).strip() for row in islice(text.rows(separator), first, None)):
            raise InputError("many empty rows lie below the header. Delete them.")
        return names, pd.DataFrame(), None
    width = len(rows[first])
    samples = {j: [row[j].strip() for row in rows[first:] if row[j:]] for j in used}
    numeric = {j for j in samples.keys() - words if any(map(cells.is_number, samples[j]))}
    sample = [cell for j in numeric for cell in samples[j]]
    decimal = settled[0] if settled else _decimal_mark(sample, rows[first:], separator)
    words |= samples.keys() - numeric
    body = Body(text, separator, counts, rows[:first], width, numeric, words, decimal)
    # The rows may all end in more empty cells than the header does, or in fewer.
    is_uneven = any(names[width:]) or any(rows[first][len(names) :])
    frame = body.cells(len(names) if is_uneven else width)
    if any(names[width:]) or frame.iloc[:, len(names) :].notna().to_numpy().any():
        body.check(len(names))
    return names[:width], frame.iloc[:, : len(names)], decimal


def _best_start(text: Text, wanted: Collection[str]) -> Start:
    """Spaces separate the cells only where no other mark makes a table."""
    starts = (_start(text, mark, wanted) for mark in SEPARATORS)
    best = max(starts, key=lambda s: (s.header.fit[0], s.is_regular, s.header.fit[1]))
    if best.is_regular:
        return best
    spaced = _start(text, " ", wanted)
    return spaced if spaced.is_regular and spaced.header.fit[0] >= best.header.fit[0] else best


def _start(text: Text, separator: str, wanted: Collection[str]) -> Start:
    rows: list[Row] = []
    doubt = None
    try:
        rows.extend(islice(text.rows(separator), SAMPLED_ROWS))
    except InputError as error:
        doubt = error
    return Start(separator, rows, header.find(rows, wanted), doubt)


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


def _decimal_mark(sample: Sequence[str], rows: list[Row], separator: str) -> str | None:
    """1,5 shows its mark, and 1,500 does not. Semicolons go with either mark, and so does a
    decimal comma in a column that is not used."""
    if shown := [mark for mark in cells.NUMBERS if _shows(mark, sample)]:
        return shown[0] if len(shown) == 1 else None
    others = [cell.strip() for row in rows for cell in row] if separator != "," else []
    return None if separator == ";" or _shows(",", others) else "."


def _shows(mark: str, sample: Sequence[str]) -> bool:
    return any(cells.readings(cell).keys() == {mark} for cell in sample if mark in cell)
