"""A result as plain tables for strict JSON, made from its fields."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, singledispatch
from operator import attrgetter
from typing import Any

Source = str | Callable[[Any], Any]  # an attribute's dotted name, or a function of the result
PLAIN = frozenset({str, int, bool, type(None)})


@singledispatch
def json_of(value: Any) -> Any:
    """A dataclass or a named tuple gives its public fields. Infinity is "inf"."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return {name: _entry(getattr(value, name)) for name in _fields(type(value))}
    if isinstance(value, Mapping):
        return {key: _entry(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_entry, value))
    return "inf" if value == math.inf else value


def json_keys(kind: type, /, omit: str = "", merge: Sequence[Source] = (), **keys: Source) -> None:
    """Say how the JSON of a `kind` of result differs from its fields.

    It leaves out those in `omit`, and adds the `keys` and all keys of the tables in `merge`. A
    field that is the source of one of these does not appear a second time.
    """
    hidden = {*omit.split(), *keys, *keys.values(), *merge}

    @cache
    def readers(own: type) -> dict[str, Callable[[Any], Any]]:
        sources = keys | {name: name for name in _fields(own) if name not in hidden}
        return {key: _reader(source) for key, source in sources.items()}

    @json_of.register(kind)
    def table(result: Any) -> dict[str, Any]:
        content = {key: _entry(read(result)) for key, read in readers(type(result)).items()}
        for source in merge:
            content |= json_of(_reader(source)(result))
        return content


def _entry(value: Any) -> Any:
    """Most entries are plain, and need no dispatch."""
    return value if type(value) in PLAIN else json_of(value)


@cache
def _fields(kind: Any) -> list[str]:
    names = getattr(kind, "_fields", None) or [each.name for each in dataclasses.fields(kind)]
    return [name for name in names if not name.startswith("_")]


def _reader(source: Source) -> Callable[[Any], Any]:
    return attrgetter(source) if isinstance(source, str) else source
