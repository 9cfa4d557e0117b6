"""Matrices in .npy and .csv files."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vantrees.base import checks, limits, storage
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables import records, text

NUMBER = re.compile(r"[+-]?((\d++[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.I | re.A)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
LETTER = re.compile(r"[^\W\deE]|(?<![\d.,])[eE]")  # other than an exponent's
MISSING = re.compile(r"n/?a|null|none|#[A-Z/0]+[!?]?", re.I)
ROW_LABEL = re.compile(r"^\D*[^\d\s;|+-](?=[;\t|,])")  # but not the "a;-" of "a;-,5"
# What R, pandas and spreadsheets call the columns of a matrix that has no labels.
NUMBERED = re.compile(r"(?:v|x|var|col|column|row|theta)?[ _.]?\[?(\d{1,9})\]?", re.I)
PROSE = {"at", "by", "for", "from", "in", "of", "the", "with"}

Line = tuple[int, list[str]]


def read_matrix(
    path: Path, names: Sequence[str] | None, square: bool, earlier: list[str] | None = None
) -> Array:
    """A `square` matrix may also be one row or one column: its diagonal.

    Labels must be among the parameters' `names`. If those are empty, every file must have the
    labels of the first, which `earlier` keeps. With None, the matrix is not about parameters.
    """
    storage.protect(path)
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _array(path)
    if suffix not in (".csv", ".tsv", ".txt"):
        raise InputError("text stands for the path of a .npy or .csv file. Numbers take no quotes.")
    lines = _lines(text.decoded(storage.read_bytes(path, limits.MATRIX_FILE)))
    matrix = _read_table(lines, names, square, [] if earlier is None else earlier)
    return matrix.ravel() if square and 1 in matrix.shape else matrix


def _array(path: Path) -> Array:
    try:
        # Mapping the file keeps a damaged header from claiming memory.
        with warnings.catch_warnings(action="ignore"):  # about an old header's style
            found = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except Exception as error:  # a damaged header raises errors of many kinds
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(
            f"cannot read an array of numbers ({checks.shown(reason)}). Check the path, or save "
            "it again with numpy.save."
        ) from None
    checks.whole("the number of its entries", found.size, 0, limits.INFORMATION_NUMBERS)
    return found


def _lines(content: str) -> list[Line]:
    """The cells of the lines that are not empty. A title has no say in the separator."""
    lines = content.replace("\N{MINUS SIGN}", "-").splitlines()
    if len(lines) > limits.MATRIX_LINES:
        raise InputError(
            f"the file is over the limit of {limits.MATRIX_LINES:,} lines. Save it as .npy."
        )
    with_digits = [line.strip() for line in lines if re.search(r"\d", line)]
    # The last line may have a label, and a mark within that, as in "R&amp;D", separates nothing.
    sample = "".join(line for line in with_digits if not LETTER.search(line))
    sample += ROW_LABEL.sub("", "".join(with_digits[-1:]))
    separator = next((mark for mark in ";\t|," if mark in sample), " ")
    found = []
    for number, row in enumerate(records.split((f"{line}\n" for line in lines), separator), 1):
        if isinstance(row, records.Mended):
            raise InputError(f"line {number} has a stray quote, or a very long cell. Remove it.")
        cells = [cell.strip() for cell in row]
        # One number and an empty cell is a lost column rather than a trailing separator.
        while len(cells) > (1 if separator == " " else 2) and not cells[-1]:
            cells.pop()
        if any(cells):
            found.append((number, cells))
    return found


def _read_table(
    lines: list[Line], names: Sequence[str] | None, square: bool, earlier: list[str]
) -> Array:
    start = next((i for i, (_, cells) in enumerate(lines) if not _is_heading(cells)), len(lines))
    headings, body = [cells for _, cells in lines[:start]], lines[start:]
    if not body:
        raise InputError("the file holds no row of numbers.")
    labels = _row_labels(headings[-1] if headings else [], body)
    body = [(number, cells[bool(labels) :]) for number, cells in body]
    width = len(body[0][1])
    if width > 1 and len(body) > 1 and not headings and body[0][1] == _indices(0, width):
        if not (square and len(body) == width + 1):
            raise InputError(
                f"line {body[0][0]} could be a header or a row. Remove it, or write 0.0 for its 0."
            )
        body = body[1:]
    matrix = _numbers(body, width)
    if names is None:
        return matrix
    headers = [_column_labels(cells, width) for cells in reversed(headings)]
    labels = labels if square and len(matrix) > 1 else []
    columns = next(filter(None, (_order(header, names) for header in headers)), [])
    rows = _order(labels, names)
    if not (rows or columns):
        for unknown in labels, next(filter(None, headers), []):
            _check_unnamed(unknown, names, earlier)
    if square and len(matrix) == width:
        rows, columns = rows or columns, columns or rows
    return matrix[rows or slice(None)][:, columns or slice(None)]


def _check_unnamed(labels: list[str], names: Sequence[str], earlier: list[str]) -> None:
    """Labels that name no parameter may be in any order, unless they only count."""
    counts = [int(found[1]) if (found := NUMBERED.fullmatch(label)) else -1 for label in labels]
    if len(labels) <= 1 or counts in ([*range(k, k + len(labels))] for k in (0, 1)):
        return
    if names:
        raise InputError(
            f"the file's labels {checks.shown(labels)} match no parameter. Use the names "
            f"{checks.shown(list(names))}, or delete the labels to have the file read by position."
        )
    earlier[:] = earlier or labels
    if [*map(checks.folded, labels)] != [*map(checks.folded, earlier)]:
        raise InputError(
            f"the labels {checks.shown(labels)} differ from the earlier {checks.shown(earlier)}, "
            "and match no parameter. List them as parameters, which puts each file in order."
        )


def _is_heading(cells: list[str]) -> bool:
    """A title, a comment or a header. Anything else is held to be a row of numbers."""
    if cells[0] == "#" or cells[0].startswith("# ") or cells == ["", *_indices(0, len(cells) - 1)]:
        return True
    return any(map(_is_word, cells)) and not any(map(NUMBER.fullmatch, cells))


def _is_word(cell: str) -> bool:
    return bool(LETTER.search(cell)) and not (NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


def _indices(first: int, count: int) -> list[str]:
    return list(map(str, range(first, first + count)))


def _row_labels(header: list[str], body: list[Line]) -> list[str]:
    """The first column, if it holds words or the index that pandas or R writes."""
    first, width = [cells[0] for _, cells in body], len(body[0][1])
    under_a_corner = header[:1] == [""] and len(header) == width
    without_a_corner = len(header) == width - 1 > 1 and first == _indices(1, len(first))
    return first if under_a_corner or without_a_corner or all(map(_is_word, first)) else []


def _column_labels(cells: list[str], width: int) -> list[str]:
    if cells[0].startswith("#"):  # numpy.savetxt's header need not use the rows' separator
        cells = re.findall(r"[^#\s,;]+", " ".join(cells))
        cells = [] if PROSE.intersection(map(str.casefold, cells)) else cells
    return cells[-width:] if len(cells) in (width, width + 1) else []


def _numbers(body: list[Line], width: int) -> Array:
    for number, cells in body:
        if len(cells) != width:
            raise InputError(
                f"line {number} has {len(cells)} entries, but the first row has {width}."
            )
        for cell in cells:
            if not NUMBER.fullmatch(cell):
                raise InputError(f"line {number} has {checks.shown(cell)} where a number belongs.")
    cells = [cell for _, row in body for cell in row]
    commas = [cell for cell in cells if "," in cell]
    if commas and (all(map(THOUSANDS.fullmatch, commas)) or any("." in cell for cell in cells)):
        raise InputError(
            f"the comma in {commas[0]!r} could mark decimals or thousands. Save the file with "
            "decimal points and without thousands separators."
        )
    numbers = (storage.decimal(cell.replace(",", ".")) for cell in cells)
    return np.fromiter(numbers, float).reshape(len(body), width)


def _order(labels: list[str], names: Sequence[str]) -> list[int]:
    """Where each parameter stands among the labels. Empty if no label names one."""
    if not set(map(checks.folded, labels)) & set(map(checks.folded, names)):
        return []
    places = checks.positions("the file's labels", labels, names)
    return sorted(range(len(labels)), key=places.__getitem__)
