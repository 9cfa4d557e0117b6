"""How a command ends. Exit code 1 is kept for a failed verification."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from click.exceptions import Exit

from vantrees.base.errors import VantreesError
from vantrees.commands import interrupts

REFUSED, CLOSED_PIPE = 2, 141
UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


class _Refusal(click.ClickException):
    exit_code = REFUSED


@contextmanager
def exit_codes() -> Iterator[None]:
    """Left to itself, click exits with 1 on Ctrl-C and on a closed pipe."""
    try:
        yield
    except KeyboardInterrupt:
        raise Exit(interrupts.EXIT_CODE) from None
    except VantreesError as error:
        raise _Refusal(str(error)) from None
    except MemoryError:
        raise _Refusal("out of memory. Ask for something smaller.") from None
    except BrokenPipeError:
        raise Exit(CLOSED_PIPE) from None
    except OSError as error:
        if error.errno not in UNWRITABLE or error.filename:
            raise
        reason = os.strerror(error.errno).lower()
        raise _Refusal(f"cannot write the output: {reason}. Send it elsewhere.") from None


@contextmanager
def on_memory_error(advice: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise VantreesError(f"out of memory. {advice}") from None


@contextmanager
def whole_process() -> Iterator[None]:
    """Around the program, whose standard streams may be closed, full or no longer read."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    try:
        with interrupts.watched():
            yield
    except OSError as error:  # `exit_codes` has dealt with every write but that of a refusal
        if error.errno not in (errno.EPIPE, *UNWRITABLE) or error.filename:
            raise
        sys.exit(REFUSED)
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try again as it exits, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
