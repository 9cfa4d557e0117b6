"""Checks on single values. Each returns the value in its clean form or raises InputError."""

import difflib
import math
import reprlib
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.base.spelling import is_flag, spelt

Array = NDArray[np.floating[Any]]
Word = TypeVar("Word", bound=str)

# These keep every product that the solvers form within the range of a float.


class _Short(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return (
            "a number of over 100 digits" if abs(x) > limits.NUMBER else super().repr_int(x, level)
        )

    def repr_instance(self, x: object, level: int) -> str:
        return " ".join(super().repr_instance(x, level).split())  # an array takes several lines


_SHORT = _Short()
_SHORT.maxstring, _SHORT.maxlevel, _SHORT.maxlist = 80, 2, 4


def shown(value: object) -> str:
    """A user's value, short, on one line and with control characters escaped."""
    return _SHORT.repr(value.item() if isinstance(value, np.generic) else value)


def number(key: str, value: object, least: float = 0.0, most: float = limits.NUMBER) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        hint = " Write it without quotes." if isinstance(value, str) else ""
        raise InputError(f"{spelt(key)} must be a number; found {shown(value)}.{hint}")
    if isinstance(value, np.floating):
        value = float(value)  # or NumPy would round the limits to the value's own precision
    if not isinstance(value, Integral) and not math.isfinite(value):
        raise InputError(f"{spelt(key)} must be a finite number; found {shown(value)}.")
    if value < least:
        raise InputError(f"{spelt(key)} must be at least {least:g}; found {shown(value)}.")
    if not value <= most:
        raise InputError(f"{spelt(key)} must be at most {most:g}; found {shown(value)}.")
    return float(value)


def scale(key: str, value: object) -> float:
    """A positive length, such as a radius or a standard deviation."""
    if number(key, value, -limits.NUMBER) <= 0:
        raise InputError(f"{spelt(key)} must be positive; found {shown(value)}.")
    return number(key, value, 1 / limits.SCALE, limits.SCALE)


def probability(key: str, value: object) -> float:
    """Strictly between 0 and 1."""
    if not 0 < number(key, value, -limits.NUMBER) < 1:
        raise InputError(f"{spelt(key)} must lie strictly between 0 and 1; found {shown(value)}.")
    return scale(key, value)


def whole(key: str, value: Any, least: int = 1, most: int = limits.COUNT) -> int:
    if not number(key, value, least, most).is_integer():
        raise InputError(f"{spelt(key)} must be a whole number; found {shown(value)}.")
    return int(value)


def flag(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool):
        raise InputError(
            f"{spelt(key)} must be true or false, without quotes; found {shown(value)}."
        )
    return bool(value)


def array(key: str, value: Any) -> Array:
    """A read-only copy of a number, a list of numbers, or a list of rows."""
    nested = isinstance(value, list | tuple) and all(isinstance(r, list | tuple) for r in value)
    if nested and len(set(map(len, value))) > 1:
        lengths = sorted(set(map(len, value)))
        raise InputError(f"{spelt(key)} has rows of lengths {shown(lengths)}; make them all equal.")
    rows = value if nested else [value if isinstance(value, list | tuple) else [value]]
    # NumPy would read true as 1.
    if not set(map(type, chain.from_iterable(rows))) <= {float, int, np.ndarray}:
        for entry in chain.from_iterable(rows):
            if isinstance(entry, bool | str | list | dict | None):
                number(f"each entry of {key}", entry, -limits.NUMBER)
    try:
        found = np.asarray(value)
        if found.dtype.kind not in "fiuO" or np.ma.is_masked(value):
            raise TypeError
        found = np.array(found, dtype=float, order="C")
    except OverflowError:
        raise InputError(
            f"each entry of {key} must be at most {limits.NUMBER:g} in size."
        ) from None
    except (TypeError, ValueError):
        raise InputError(
            f"{spelt(key)} must hold real numbers only; found {shown(value)}."
        ) from None
    if found.size == 0 or found.ndim > 2:
        raise InputError(
            f"{spelt(key)} must be a number, a list or a list of rows; found {shown(value)}."
        )
    if not (usable := np.abs(found) <= limits.NUMBER).all():
        number(f"each entry of {key}", found[~usable][0], -limits.NUMBER)
    found.flags.writeable = False
    return found


def listed(key: str, value: Any) -> list[Any]:
    """A list, where a single word stands for a list of one."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Mapping | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"{spelt(key)} must be a list; found {shown(value)}.")
    return list(value)


def label(key: str, value: object, longest: int = limits.NAME) -> str:
    """A name that is safe to print on one line."""
    if not isinstance(value, str) or not value.strip():
        raise InputError(
            f"{spelt(key)} must be text in quotes, and not empty; found {shown(value)}."
        )
    kinds = () if value.isprintable() else map(unicodedata.category, value)
    if len(value) > longest or not {"Cc", "Cs", "Zl", "Zp"}.isdisjoint(kinds):
        raise InputError(
            f"{spelt(key)} must be one line of at most {longest} characters; found {shown(value)}."
        )
    return value.strip()


def folded(word: str) -> str:
    """The form in which words match, whatever their letter case or encoding of accents."""
    return unicodedata.normalize("NFC", word).strip().casefold()


def suggestion(word: object, known: Collection[str]) -> str:
    by_fold = {folded(name): name for name in known}
    text = word if isinstance(word, str) else shown(word)
    if nearest := difflib.get_close_matches(folded(text)[: limits.NAME], by_fold, n=1):
        return f"Did you mean {by_fold[nearest[0]]!r}?"
    names = list(known)
    return f"Choose from {', '.join(names[:20])}{', ...' if names[20:] else '.'}"


def some(places: Sequence[str], most: int = 3) -> str:
    """The first few, and how many more there are."""
    separator = "; " if any("," in place for place in places[:most]) else ", "
    rest = f" and {len(places) - most} more" if len(places) > most else ""
    return separator.join(places[:most]) + rest


def choice(key: str, value: object, options: Collection[Word]) -> Word:
    for option in options:
        if isinstance(value, str) and folded(value).replace("_", "-") == option:
            return option
    raise InputError(f"{spelt(key)} cannot be {shown(value)}. {suggestion(value, options)}")


def table(value: object, known: Collection[str], required: Iterable[str] = ()) -> dict[str, Any]:
    """A table with its keys in their known spelling."""
    if not isinstance(value, Mapping):
        raise InputError(f"expected a table of keys and values; found {shown(value)}.")
    clean: dict[str, Any] = {}
    for key, entry in value.items():
        name = key if key in known else folded(str(key)).replace("-", "_")
        if name not in known and is_flag(name) and is_flag("model"):
            raise InputError(
                f"{spelt(name)} does not go with this --model. `vantrees init MODEL` shows what "
                "does."
            )
        if name not in known:
            raise InputError(f"unknown key {shown(key)}. {suggestion(key, known)}")
        if name in clean:
            raise InputError(f"{name} is given twice; keep one.")
        clean[name] = entry
    for name in required:
        if name not in clean:
            raise InputError(f"{spelt(name)} is missing; add it.")
    return clean


def one_of(entries: Mapping[str, object], keys: Collection[str]) -> str:
    """The single one of `keys` that the table has."""
    given = [key for key in keys if key in entries]
    if len(given) != 1:
        found = " and ".join(map(spelt, given)) or "none"
        if given and is_flag(given[0]):
            raise InputError(f"{found} are alternatives; keep one.")
        raise InputError(f"give exactly one of {', '.join(keys)}; found {found}.")
    return given[0]


def positions(key: str, wanted: Iterable[object], names: Sequence[str]) -> list[int]:
    """The places of parameters given by name or by index from 0, each at most once."""
    wanted = list(wanted)
    # There may be a million names, so each look-up table is made only if it is needed.
    words = {item for item in wanted if isinstance(item, str)}
    exact = {name: place for place, name in enumerate(names)} if words else {}
    loose: dict[str, list[int]] = {}
    for name, place in exact.items() if words.difference(exact) else ():
        loose.setdefault(folded(name), []).append(place)
    places: dict[int, None] = {}
    for item in wanted:
        if not isinstance(item, str):
            place = whole(f"an index in {key} (they count from 0)", item, 0, len(names) - 1)
        elif item in exact:
            place = exact[item]
        elif len(matches := loose.get(folded(item), [])) == 1:
            place = matches[0]
        else:
            raise InputError(
                f"{shown(item)} in {key} is not a parameter. {suggestion(item, names)}"
            )
        if place in places:
            raise InputError(f"{key} lists {names[place]!r} twice; keep one.")
        places[place] = None
    return list(places)


def per_parameter(key: str, value: Any, names: Sequence[str], absent: float | None = None) -> Array:
    """One number for each parameter, from a number, a list, or a table by name."""
    if isinstance(value, Mapping):
        places = positions(key, value, names)
        if absent is None and (missing := set(range(len(names))).difference(places)):
            raise InputError(f"{spelt(key)} has no entry for {names[min(missing)]!r}; add one.")
        spread = np.full(len(names), absent or 0.0)
        spread[places] = list(value.values())
        return spread
    if value.ndim and len(value) != len(names):
        raise InputError(
            f"{spelt(key)} has {len(value)} entries, but there are {len(names)} parameters."
        )
    return np.broadcast_to(value, len(names))


def vector(key: str, value: object) -> Array | dict[Any, float]:
    """What `per_parameter` takes, checked before the parameters are known."""
    if hasattr(value, "items"):  # a mapping, or a pandas Series with its labels
        return {
            name: number(f"{key} for {shown(name)}", v, -limits.NUMBER) for name, v in value.items()
        }
    if (found := array(key, value)).ndim > 1:
        raise InputError(f"{spelt(key)} must be a number, a list or a table by name; found rows.")
    return found
