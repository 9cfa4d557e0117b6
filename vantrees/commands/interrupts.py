"""Ctrl-C ends a command promptly and quietly, wherever it is.

Python's own handling falls short. Clarabel runs on, SCS takes the signal for itself, a compiled
module that is loading may crash, and a worker that is starting prints a traceback. So SIGINT is
blocked, which threads and workers inherit, and one thread waits for it.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

EXIT_CODE = 130
GRACE_SECONDS = 2  # to tidy up in
SHOW_CURSOR = b"\x1b[?25h\n"

_is_watched = False
_pressed = threading.Event()


@contextmanager
def watched() -> Iterator[None]:
    """Around the whole program, before any other thread starts."""
    global _is_watched
    # Windows cannot block a signal, and a background job must go on ignoring this one.
    if hasattr(signal, "sigwait") and signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        _is_watched = True
        block()
        signal.signal(signal.SIGUSR1, _unwind)
        threading.Thread(target=_watch, daemon=True).start()
    try:
        yield
    finally:
        if _is_watched:
            signal.signal(signal.SIGUSR1, _do_nothing)
        if _pressed.is_set():  # whatever a library has made of the KeyboardInterrupt
            sys.exit(EXIT_CODE)


def block() -> None:
    """To be called again once a pool of processes exists, since making one unblocks SIGINT."""
    if _is_watched:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _watch() -> None:
    signal.sigwait({signal.SIGINT})
    _pressed.set()
    sys.unraisablehook = threading.excepthook = _do_nothing  # what fails now was cut short
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        # Unlike interrupt_main, a real signal also wakes a thread that is waiting.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
        time.sleep(0.05)
        _end_workers()
    with suppress(OSError):
        if os.isatty(2):  # a line of progress hides it
            os.write(2, SHOW_CURSOR)
    os._exit(EXIT_CODE)


def _unwind(_: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt once, and not inside an import."""
    files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
    if _pressed.is_set() and "<frozen importlib._bootstrap>" not in files:
        signal.signal(signal.SIGUSR1, _do_nothing)
        raise KeyboardInterrupt


def _end_workers() -> None:
    # An import here could wait for the main thread's, and without the module there is no worker.
    for worker in getattr(sys.modules.get("multiprocessing"), "active_children", list)():
        worker.kill()


def _do_nothing(*_: object) -> None:
    pass
