"""A result as plain tables for strict JSON, made from its fields."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, singledispatch
from itertools import repeat
from operator import add, attrgetter
from typing import Any

Source = str | Callable[[Any], Any]  # an attribute's dotted name, or a function of the result
PLAIN = frozenset({str, int, bool, type(None)})


@singledispatch
def json_of(value: Any) -> Any:
    """A dataclass or a named tuple gives its public fields. Infinity is "inf"."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return {name: _entry(getattr(value, name)) for name in _fields(value.__class__)}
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
        content = {key: _entry(read(result)) for key, read in readers(result.__class__).items()}
        for source in merge:
            content |= json_of(_reader(source)(result))
        return content


def as_json(content: Any, indent: str = "\n") -> str:
    """Plain tables as `json.dumps` gives them with `indent=2`, which is slow for a long list."""
    inner, is_table = indent + "  ", isinstance(content, dict)
    entries = content.values() if is_table else content
    if not (isinstance(content, dict | list) and entries):
        return _encoder(inner)(content)
    if {dict, list}.isdisjoint(map(type, entries)):
        body = _encoder(inner)(content)[1:-1]
    else:
        keys = (json.dumps({key: 0})[1:-2] for key in content) if is_table else repeat("")
        body = f",{inner}".join(map(add, keys, (as_json(entry, inner) for entry in entries)))
    return f"{{{inner}{body}{indent}}}" if is_table else f"[{inner}{body}{indent}]"


@cache
def _encoder(indent: str) -> Callable[[Any], str]:
    return json.JSONEncoder(allow_nan=False, separators=(f",{indent}", ": ")).encode


def _entry(value: Any) -> Any:
    """Most entries are plain, and need no dispatch."""
    return value if type(value) in PLAIN else json_of(value)


@cache
def _fields(kind: Any) -> list[str]:
    names = getattr(kind, "_fields", None) or [each.name for each in dataclasses.fields(kind)]
    return [name for name in names if not name.startswith("_")]


def _reader(source: Source) -> Callable[[Any], Any]:
    return attrgetter(source) if isinstance(source, str) else source
