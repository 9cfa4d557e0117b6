"""What a workbook's XML says and its values do not: merged cells, and formulas without a value.

It also shows how far each sheet reaches, before a reader fills in the whole rectangle.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from vantrees.base import limits
from vantrees.base.errors import InputError

Place = tuple[int, int]  # a row and a column, from 0

_CELL = rb'<(?:\w+:)?c\b(?=[^<>]*?\br="([A-Z]{1,3})(\d{1,7})")'
_FILLED = re.compile(_CELL + rb"[^<>/]*+>")
_FORMULA = re.compile(
    _CELL + rb"([^<>/]*+)>\s*+<(?:\w+:)?f\b[^<>]*?(?:/>|>[^<]*+</[^<>]*+>)\s*+"
    rb"(?:<(?:\w+:)?(v|is)\b[^<>]*+>([^<]*+))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Markup:
    """Of one sheet. A merged range is given by its first and last cell."""

    height: int = 0
    width: int = 0
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    unsaved: list[Place] = field(default_factory=list)


def read(content: bytes) -> dict[str, Markup]:
    """By the sheet's name. An .xls file has no XML."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.FILE:
            raise InputError("unpacked, the workbook is over the limit of 1 GiB.")
        sheets = dict(_ods(archive) if "content.xml" in archive.namelist() else _xlsx(archive))
    check_extent([(sheet.height, sheet.width) for sheet in sheets.values()])
    return sheets


def check_extent(shapes: list[tuple[int, int]]) -> None:
    if sum(height * width for height, width in shapes) > limits.WORKBOOK_CELLS:
        height, width = max(shapes, key=lambda shape: shape[0] * shape[1])
        letters = ""
        while width:
            width, place = divmod(width - 1, 26)
            letters = chr(ord("A") + place) + letters
        raise InputError(
            f"a sheet reaches to {letters}{height}, which takes the workbook over the limit of "
            f"{limits.WORKBOOK_CELLS:,} cells. Delete any stray cells, or save the table as .csv."
        )


def _xlsx(archive: zipfile.ZipFile) -> Iterator[tuple[str, Markup]]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"]) for link in links}
    is_stale = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        xml = archive.read(posixpath.normpath(parts[link])[1:])
        height, letters = 0, {b"A"}
        for cell in _FILLED.finditer(xml):
            height = max(height, int(cell[2]))
            letters.add(cell[1])
        formulas = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >]", xml) else []
        # A program that cannot calculate saves no value, or saves 0 and asks for a calculation.
        are_zeros = is_stale and all(value == b"0" for *_, value in formulas)
        unsaved = [
            (int(row) - 1, _column(column))
            for column, row, attributes, tag, value in formulas
            if are_zeros or not (value or tag == b"is" or (tag and b't="str"' in attributes))
        ]
        yield entry.attrib["name"], Markup(height, max(map(_column, letters)) + 1, [], unsaved)


def _column(letters: bytes) -> int:
    return sum((c - ord("@")) * 26**place for place, c in enumerate(reversed(letters))) - 1


def _ods(archive: zipfile.ZipFile) -> Iterator[tuple[str, Markup]]:
    sheet, row = Markup(), 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table-row":
            rows = range(row, row := row + _count(element, "rows-repeated"))
            _ods_row(element, rows, sheet)
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield element.get(f"{_TABLE}name", ""), sheet
            sheet, row = Markup(), 0


def _ods_row(cells: ElementTree.Element, rows: range, sheet: Markup) -> None:
    column = 0
    for cell in cells:
        columns = range(column, column := column + _count(cell, "columns-repeated"))
        has_value = _VALUE_TYPE in cell.attrib or len(cell) > 0
        if has_value or f"{_TABLE}formula" in cell.attrib:
            sheet.height, sheet.width = rows.stop, max(sheet.width, column)
            check_extent([(sheet.height, sheet.width)])
            if not has_value:
                sheet.unsaved += [(i, j) for i in rows for j in columns]
            if (span := _count(cell, "rows-spanned")) > 1:
                sheet.merged += [((rows[0], j), (rows[0] + span - 1, j)) for j in columns]


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)
