"""Matrices in .npy and .csv files."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vantrees import checks, storage
from vantrees.checks import Array
from vantrees.errors import InputError

NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.I | re.A)
WORDLESS = re.compile(r"[\W\deE]*")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Line = tuple[int, list[str]]


def read_matrix(path: Path, names: Sequence[str], square: bool) -> Array:
    """A `square` matrix may also be one row or one column: its diagonal."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        try:
            # Mapping the file keeps a damaged header from claiming memory.
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))
        except Exception as error:  # a damaged header raises errors of many kinds
            raise InputError(
                f"cannot read an array of numbers ({error}). Check the path, or save it again "
                "with numpy.save."
            ) from None
    if suffix not in (".csv", ".tsv"):
        raise InputError("text stands for the path of a .npy or .csv file. Numbers take no quotes.")
    matrix = _read_table(_lines(storage.read_text(path)), names, square)
    return matrix.ravel() if square and 1 in matrix.shape else matrix


def _lines(text: str) -> list[Line]:
    """The cells of the lines that are not empty. A title has no say in the separator."""
    lines = text.splitlines()
    with_digits = [line.strip() for line in lines if re.search(r"\d", line)]
    sample = "".join([*filter(WORDLESS.fullmatch, with_digits), *with_digits[-1:]])
    separator = next((mark for mark in ";\t|," if mark in sample), " ")
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"not a table of numbers: {error}.") from None
    found = []
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("#"):
            found.append((number, cells))
    return found


def _read_table(lines: list[Line], names: Sequence[str], square: bool) -> Array:
    # Above the numbers may stand a title and a header.
    start = next((i for i, (_, cells) in enumerate(lines) if _is_data(cells)), len(lines))
    header, body = lines[start - 1][1] if start else [], lines[start:]
    if not body:
        raise InputError("the file holds no row of numbers.")
    # Spreadsheets and data frames put labels, or an index under an empty corner, on the left.
    labelled = header[:1] == [""] and len(header) == len(body[0][1])
    labelled = labelled or not any(NUMBER.fullmatch(cells[0]) for _, cells in body)
    labels = [cells[0] for _, cells in body] if labelled else []
    body = [(number, cells[labelled:]) for number, cells in body]
    width = len(body[0][1])
    if width > 1 and len(body) > 1 and not header and body[0][1] == list(map(str, range(width))):
        if not (square and len(body) == width + 1):
            raise InputError(
                f"line {body[0][0]} could be a header or a row. Remove it, or write 0.0 for its 0."
            )
        body = body[1:]
    columns = _order(header[-width:], names, width)
    matrix = _numbers(body, width)[:, columns or slice(None)]
    if square and len(matrix) > 1:
        rows = _order(labels, names, len(matrix)) or (columns if len(matrix) == width else [])
        matrix = matrix[rows or slice(None)]
    return matrix


def _is_data(cells: list[str]) -> bool:
    """Whether the line has numbers, other than a data frame's column indices."""
    if not cells[0] and cells[1:] == list(map(str, range(len(cells) - 1))):
        return False
    line = "".join(cells)
    damaged = WORDLESS.fullmatch(line) and line.lstrip("+-.")[:1].isdigit()
    return bool(damaged) or any(map(NUMBER.fullmatch, cells))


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
    return np.array([float(cell.replace(",", ".")) for cell in cells]).reshape(-1, width)


def _order(labels: list[str], names: Sequence[str], size: int) -> list[int]:
    """Where each parameter stands among the labels. Labels that name no parameter are ignored."""
    if len(labels) != size or not set(map(checks.folded, labels)) & set(map(checks.folded, names)):
        return []
    places = checks.positions("the file's labels", labels, names)
    return sorted(range(size), key=places.__getitem__)
