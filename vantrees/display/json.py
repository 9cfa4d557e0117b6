"""A result as plain tables for strict JSON, made from its fields."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import singledispatch
from operator import attrgetter
from typing import Any

Source = str | Callable[[Any], Any]  # an attribute's dotted name, or a function of the result


@singledispatch
def json_of(value: Any) -> Any:
    """A dataclass or a named tuple gives its public fields. Infinity is "inf"."""
    if isinstance(value, Mapping):
        return {key: json_of(entry) for key, entry in value.items()}
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return {name: json_of(getattr(value, name)) for name in _fields(value)}
    if isinstance(value, list | tuple):
        return list(map(json_of, value))
    return "inf" if value == math.inf else value


def json_keys(kind: type, /, omit: str = "", merge: Sequence[Source] = (), **keys: Source) -> None:
    """Say how the JSON of a `kind` of result differs from its fields.

    It leaves out those in `omit`, and adds the `keys` and all keys of the tables in `merge`. A
    field that is the source of one of these does not appear a second time.
    """
    hidden = {*omit.split(), *keys, *keys.values(), *merge}

    @json_of.register(kind)
    def table(result: Any) -> dict[str, Any]:
        sources = keys | {name: name for name in _fields(result) if name not in hidden}
        content = {key: _read(source, result) for key, source in sources.items()}
        for source in merge:
            content |= _read(source, result)
        return content


def _fields(value: Any) -> list[str]:
    names = getattr(value, "_fields", None) or [each.name for each in dataclasses.fields(value)]
    return [name for name in names if not name.startswith("_")]


def _read(source: Source, result: object) -> Any:
    return json_of((attrgetter(source) if isinstance(source, str) else source)(result))
