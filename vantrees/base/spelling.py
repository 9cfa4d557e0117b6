"""How a message names a key: as a file or a call has it, or as the flag that stood for it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_flags: ContextVar[Mapping[str, str]] = ContextVar("flags")
_implied: ContextVar[Collection[str]] = ContextVar("implied", default=())


@contextmanager
def as_flags(flags: Mapping[str, str], implied: Collection[str] = ()) -> Iterator[None]:
    """Within the block, keys are called by these `flags`, and `implied` places go unsaid."""
    names, places = _flags.set({**_flags.get({}), **flags}), _implied.set(implied)
    try:
        yield
    finally:
        _flags.reset(names)
        _implied.reset(places)


@contextmanager
def as_keys(keys: Collection[str]) -> Iterator[None]:
    """Within the block, these `keys` are called as a file has them."""
    names = _flags.set({key: flag for key, flag in _flags.get({}).items() if key not in keys})
    try:
        yield
    finally:
        _flags.reset(names)


def spelt(key: str) -> str:
    return _flags.get({}).get(key, key)


def is_flag(key: str) -> bool:
    return key in _flags.get({})


def is_implied(place: str) -> bool:
    return place in _implied.get()


def setting(key: str, value: object) -> str:
    """What to write, as in box = 10 or --box 10. Text comes in its quotes."""
    return f"{spelt(key)} {value}" if is_flag(key) else f"{key} = {value}"


def choosing(key: str, word: str) -> str:
    """As in intercept = "site" or --intercept site."""
    return setting(key, word if is_flag(key) else f'"{word}"')
