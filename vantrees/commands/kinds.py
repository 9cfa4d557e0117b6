"""The kinds of value that a flag takes. Each has one placeholder in the help, and one reader.

In a list, commas separate the entries, and repeating the flag adds to it.
"""

import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from vantrees.base.errors import InputError, inside


@dataclass(frozen=True)
class Kind:
    """A click callback. For a list, `read` takes the texts of all the repeats at once."""

    metavar: str
    read: Callable[[Any], Any] | None = None
    is_list: bool = False

    def __call__(self, _: click.Context, flag: click.Parameter, text: Any) -> Any:
        if self.read is None:
            return text
        with inside(flag.opts[0]):
            return None if text in (None, ()) else self.read(text)


class Choice(click.Choice[str]):
    """A few words, matched and refused as in a problem file."""

    def __init__(self, *words: str) -> None:
        super().__init__(words, case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value in self.choices:
            return str(value)
        from vantrees.base import checks

        return checks.choice(param.opts[0] if param else "it", value, self.choices)


def _value(text: str) -> object:
    """A number, true or false, or else the text."""
    from vantrees.base import storage

    try:
        float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
    return storage.decimal(text)


def _number(text: str) -> float:
    if not isinstance(value := _value(text), float):
        raise InputError(f"{text!r} is not a number. Write it as 12, 0.5 or 1e-3.")
    return value


def _whole(text: str) -> int:
    # A float would round a long seed. It only keeps 1e999999999 from being written out.
    if not math.isfinite(_number(text)) or (exact := Decimal(text)) != int(exact):
        raise InputError(f"{text!r} is not a whole number. Write it as 10000 or 1e4.")
    return int(exact)


def _figure(text: str) -> Path:
    from vantrees.display.shown import check_plot_path

    check_plot_path(text)
    return Path(text)


def _names(texts: Sequence[str]) -> list[str]:
    """As in a CSV file, double quotes protect a comma."""
    try:
        return [entry.strip() for row in csv.reader(texts, skipinitialspace=True) for entry in row]
    except csv.Error:
        raise InputError("give the entries on one line, separated by commas.") from None


def _numbers(texts: Sequence[str]) -> Any:
    """A number, a list, or a table by name."""
    entries = _names(texts)
    if any("=" in entry for entry in entries):
        return {name: _number(text) for name, text in _pairs(entries).items()}
    numbers = list(map(_number, entries))
    return numbers[0] if len(numbers) == 1 else numbers


def _cells(texts: Sequence[str]) -> list[object] | dict[str, list[object]]:
    """Values for every column, or by column: in age=998,999,bmi=-9 the 999 is of age too."""
    found: dict[str, list[object]] = {}
    column = ""
    for entry in _names(texts):
        name, _, text = map(str.strip, entry.rpartition("="))
        value = _value(text)
        if isinstance(value, float) and math.isfinite(value):
            value = int(Decimal(text)) if value.is_integer() else value
        else:
            value = text
        found.setdefault(column := name or column, []).append(value)
    if "" in found and len(found) > 1:
        raise InputError("name the column of every value, as in age=999,bmi=-9, or of none.")
    return found.get("", found)


def _overrides(texts: Sequence[str]) -> list[dict[str, Any]]:
    """Entries of [[clients]]. A site's name may contain anything, since the last colon ends it."""
    clients = []
    for text in texts:
        name, colon, keys = text.rpartition(":")
        if not colon:
            raise InputError(f"{text!r} names no site. Write it as north:rho=0.01,n=500.")
        pairs = _pairs([e + "=true" * (e == "public") for e in _names([keys])])
        clients.append({key: _value(value) for key, value in pairs.items()} | {"name": name})
    return clients


def _tables(texts: Sequence[str]) -> dict[str, Any]:
    """Each is a line of a problem file."""
    import tomllib

    from vantrees.base import storage

    try:
        return tomllib.loads("\n".join(texts), parse_float=storage.decimal)
    except (tomllib.TOMLDecodeError, RecursionError):
        raise InputError(
            "write it as 'z = {mean = 0, sd = 1}' or 'arm = {share = 0.5}', once for each name."
        ) from None


def _pairs(entries: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for entry in entries:
        name, equals, text = map(str.strip, entry.rpartition("="))
        if not equals:
            raise InputError(
                f"write each entry as NAME=VALUE, with decimal points; found {entry!r}."
            )
        if name in pairs:
            raise InputError(f"{name!r} is given twice; keep one.")
        pairs[name] = text
    return pairs


NUMBER = Kind("NUMBER", _number)
SECONDS = Kind("SECONDS", _number)
WHOLE = Kind("N", _whole)
LIMIT = Kind("N", lambda text: math.inf if text == "inf" else _whole(text))
NAME = Kind("NAME")
FORMULA = Kind("FORMULA")
PATH = Kind("PATH", Path)
FIGURE = Kind("PATH", _figure)
NAMES = Kind("NAMES", _names, is_list=True)
NUMBERS = Kind("NUMBERS", _numbers, is_list=True)
CELLS = Kind("VALUES", _cells, is_list=True)
TABLES = Kind("NAME={...}", _tables, is_list=True)
OVERRIDES = Kind("SITE:KEY=VALUE", _overrides, is_list=True)
