"""Flags that take lists. Commas separate the entries, and repeating a flag adds to its list."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import click

from vantrees.errors import InputError, inside


@dataclass(frozen=True)
class Listed:
    """A click callback that gives what the problem file would hold."""

    read: Callable[[Sequence[str]], Any]
    metavar: str

    def __call__(self, _: click.Context, flag: click.Parameter, texts: Sequence[str]) -> Any:
        with inside(flag.opts[0]):
            return self.read(texts) if texts else None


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


def _value(text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _number(text: str) -> float:
    if not isinstance(value := _value(text), float):
        raise InputError(f"{text!r} is not a number.")
    return value


NAMES = Listed(_names, "NAMES")
NUMBERS = Listed(_numbers, "NUMBERS")
OVERRIDES = Listed(_overrides, "SITE:KEY=VALUE")
