"""Finding the header among a table's first rows, and a column in the header."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.tables.cells import is_number, label_of, tidy

SEARCHED_ROWS = 100


class Header(NamedTuple):
    """`fit` counts the wanted names that the row has, and then its cells that start as words."""

    fit: tuple[int, int]
    place: int
    names: list[str]


def key_of(name: object) -> str:
    return _key_of_text(name if isinstance(name, str) else checks.shown(name))


@lru_cache(maxsize=2**14)  # each of 2,000 covariates is compared with every column's name
def _key_of_text(name: str) -> str:
    return tidy(name).casefold()


def find(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> Header:
    """The first of the rows that fit best. Those above it are a title."""
    keys = set(map(key_of, wanted))
    best = Header((-1, -1), 0, [])
    for place, row in enumerate(rows[:SEARCHED_ROWS]):
        # A workbook holds the name 2020 as 2020.0.
        names = [label_of(cell) if isinstance(cell, float) else tidy(cell) for cell in row]
        fit = len(keys & set(map(key_of, names))), sum(name[:1].isalpha() for name in names)
        if fit > best.fit:
            best = Header(fit, place, names)
    return best


def check_title(rows: Sequence[Sequence[object]], found: Header) -> None:
    """Rows of numbers above the header are no title, but a table with a header of its own."""
    above = ([text for text in map(tidy, row) if text] for row in rows[: found.place])
    width = max(sum(map(bool, found.names)), 2)
    if sum(len(row) >= width and any(map(is_number, row)) for row in above) > 2:
        raise InputError(
            f"row {found.place + 1} looks like the header, but there are records above it. Keep "
            "one header, above all the rows."
        )


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Letter case counts only where it tells two columns apart."""
    key = key_of(name)
    loose = [place for place, other in enumerate(names) if _key_of_text(other) == key]
    return [place for place in loose if names[place] == tidy(name)] or loose


def position(name: str, names: Sequence[str]) -> int:
    if len(places := matches(name, names)) > 1:
        raise InputError(f"{len(places)} columns are called {checks.shown(name)}. Rename one.")
    if not places:
        printable = [other[:80] for other in names if other and other.isprintable()]
        hint = checks.suggestion(name, printable) if printable else "Add a header row."
        if re.search(r"\^|\w\(", name):  # as in age^2 or log(dose)
            hint = f"A power or a transform needs a column of its own. {hint}"
        raise InputError(f"no column is called {checks.shown(name)}. {hint}")
    return places[0]
