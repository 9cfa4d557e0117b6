"""Arb's precision and BLAS's number of threads belong to the process, so threads take turns."""

import os
import threading
from contextlib import AbstractContextManager

_lock = threading.RLock()


def turn() -> AbstractContextManager[object]:
    return _lock


def _forget_holder() -> None:
    """A fork lacks the thread whose turn it was."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_holder)
