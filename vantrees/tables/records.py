"""From a text's lines to its rows, so that a stray quote swallows none of them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from vantrees.base.errors import InputError
from vantrees.tables.cells import MISSING_NUMBER, is_number

Row = list[str]
MOST_REREAD = 10**6  # lines, or the work could grow with the square of their number
_END = ""  # no line is empty, so only a quote that is never closed asks for this one


class Mended(Row):
    """A row that another reader of quotes would split otherwise."""


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """A quoted cell may span lines, unless each of those lines is a row by itself."""
    if separator == " ":  # columns may be aligned, and R escapes a quote with a backslash
        lines = (line.strip().replace('\\"', '""') + "\n" for line in lines)
    unread = chain(lines, [_END])
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while again:
            taken.append(again.popleft())
            yield taken[-1]
        for line in unread:
            taken.append(line)
            yield line

    number, reread, above = 1, 0, Row()
    rows = _rows(feed(), separator)
    while (row := next(rows, None)) != [] or taken != [_END]:
        if len(taken) > 1 and (
            row is None or taken[-1] == _END or _are_rows(taken, separator, row, above, number)
        ):
            if (reread := reread + len(taken)) > 10 * number + MOST_REREAD:
                raise InputError(f"from line {number} on, many quotes are unclosed. Remove them.")
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            row = None
        if row is None:
            row, rows = Mended(_alone(taken[0], separator)), _rows(feed(), separator)
        yield row
        number, above = number + len(taken), row or above
        taken.clear()


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    with suppress(csv.Error):  # a cell of over 128 KiB
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _alone(line: str, separator: str) -> Row:
    """The cells of one line, in which a quote without a partner is a character like any other."""
    mark = re.escape(separator)
    cell = rf' *+(?:"((?:[^"]|"")*+)" *|([^{mark}]*+)){mark}'
    return [
        quoted.replace('""', '"') or bare
        for quoted, bare in re.findall(cell, line.rstrip("\n") + separator)
    ]


def _are_rows(lines: list[str], separator: str, joined: Row, above: Row, number: int) -> bool:
    """Rows have the table's number of cells, and numbers in the same columns."""
    is_record = len(above) != len(joined) and any(map(_is_number, above))
    widths = {len(joined), len(above)} if is_record else {len(joined)}
    rows = [row for line in lines if any(row := _alone(line, separator))]
    if len(full := [row for row in rows if len(row) in widths]) < 2:
        return False
    numeric = [j for j, cell in enumerate(full[0]) if _is_number(cell)]
    if not (numeric or above) and widths == {1}:  # a title
        return False
    alike = [
        row
        for row in full
        if not numeric or any(_is_number(row[j], or_missing=True) for j in numeric if row[j:])
    ]
    if len(alike) < 2:
        return False
    # A quote at the end of some words may well close a cell. One by itself is a ditto mark.
    is_closed = any(cell.endswith('"') and cell.count('"') % 2 for cell in rows[-1] if cell[1:])
    are_numbered = all(any(_is_number(row[j]) for j in numeric if row[j:]) for row in rows)
    if len(alike) == len(rows) and are_numbered and not is_closed:
        return True
    raise InputError(
        f"a quote in line {number} makes one cell of the lines up to {number + len(lines) - 1}, "
        "although some look like rows. Remove the quote, or the line breaks in that cell."
    )


def _is_number(cell: str, or_missing: bool = False) -> bool:
    text = cell.strip(' "').casefold()
    return is_number(text) or (or_missing and text in MISSING_NUMBER)
