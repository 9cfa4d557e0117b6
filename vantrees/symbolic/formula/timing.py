"""A hard limit on the time that SymPy may take.

One multiplication of huge integers holds the interpreter for minutes, so only another process can
be stopped for certain. A fork costs milliseconds, takes closures, and needs no main guard.
"""

import ctypes
import gc
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, TypeVar

import sympy

from vantrees.base.errors import InputError

Result = TypeVar("Result")
Outcome = tuple[Any, Exception | None]

# The limit is on processor time, so that a busy machine gives the same answers as an idle one.
# The clock on the wall may run this many times longer.
_PATIENCE = 5

# SymPy imports more of itself at its first sum and product. Do that once, not in every fork.
_ = (2 * sympy.Dummy() + 1) ** 2


class TimeLimitError(InputError):
    """The work was stopped at its time limit."""


def limited(work: Callable[..., Result], *args: Any, seconds: float = 10.0) -> Result:
    """`work(*args)`, or TimeLimitError once it has computed for `seconds`.

    The work's exceptions pass through. Its result must be picklable, and its side effects are lost.
    """
    run = _in_a_fork if hasattr(os, "fork") else _in_a_thread
    outcome = run(lambda: _attempt(work, args), seconds)
    if outcome is None:
        raise TimeLimitError(f"the algebra took over {seconds:g} s; simplify the formula.")
    if outcome[1] is not None:
        raise outcome[1]
    result: Result = outcome[0]
    return result


def _attempt(work: Callable[..., Any], args: tuple[Any, ...]) -> Outcome:
    try:
        return work(*args), None
    except (RecursionError, MemoryError):
        return None, InputError("the formula is too large to work with; simplify it.")
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note(traceback.format_exc())
        return None, error


def _in_a_fork(attempt: Callable[[], Outcome], seconds: float) -> Outcome | None:
    reader, writer = Pipe(duplex=False)
    if (child := os.fork()) == 0:
        try:
            gc.freeze()  # collecting a large parent's objects could use up the whole limit
            # The child stops itself, so it cannot outlive a parent that is killed.
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            reader.close()
            message, failure = _attempt(pickle.dumps, (attempt(),))
            writer.send_bytes(message or pickle.dumps((None, failure)))
        finally:
            os._exit(0)
    try:
        writer.close()
        if not reader.poll(_PATIENCE * seconds):
            return None
        message = reader.recv_bytes()
    except (EOFError, OSError):
        return None
    finally:
        reader.close()
        with suppress(ProcessLookupError, ChildProcessError):  # a host may reap children itself
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    # These bytes are our own child's. Rebuilding an expression must not evaluate it again.
    with sympy.evaluate(False):
        outcome: Outcome = pickle.loads(message)
    return outcome


def _in_a_thread(attempt: Callable[[], Outcome], seconds: float) -> Outcome | None:
    """Windows has no fork. There the work stops at its next Python instruction."""
    outcomes: list[Outcome] = []

    def run() -> None:
        with suppress(SystemExit):
            outcomes.append(attempt())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
        stop(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    return outcomes[0] if outcomes else None
