"""The errors that vantrees raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class VantreesError(Exception):
    """The base of every error that vantrees raises on purpose."""


class InputError(VantreesError, ValueError):
    """Input that cannot be used. The message says where, what, and how to mend it."""

    # The name that `about` put in front of the message, and the message without it.
    _about: tuple[str, str] | None = None


@contextmanager
def inside(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any InputError from the block."""
    try:
        yield
    except InputError as error:
        message = str(error)
        if error._about and error._about[0] in str(place):
            message = error._about[1]
        error.args, error._about = (f"{place}: {message}",), None
        raise error from None


@contextmanager
def about(kind: str, name: str) -> Iterator[None]:
    """As `inside`, for a named thing. A place further out that has the name too stands alone."""
    try:
        yield
    except InputError as error:
        named = InputError(f"{kind} {name}: {error}")
        named._about = name, str(error)
        raise named from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports that an optional extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VantreesError(
            f"{error.name} is not installed. It comes with the extra `{extra}`: "
            f"run pip install '.[{extra}]' in a checkout of vantrees."
        ) from None
