"""The errors that vantrees raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager

from vantrees.base.spelling import is_implied, spelt


class VantreesError(Exception):
    """The base of every error that vantrees raises on purpose."""


class InputError(VantreesError, ValueError):
    """Input that cannot be used. The message says where, what, and how to mend it."""


@contextmanager
def inside(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any InputError from the block."""
    try:
        yield
    except InputError as error:
        if not is_implied(str(place)):
            error.args = (f"{spelt(str(place))}: {error}",)
        raise error from None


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
