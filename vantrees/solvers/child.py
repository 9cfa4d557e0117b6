"""A solver in a process of its own, which the time limit and Ctrl-C can end at any moment."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vantrees.solvers.protocol import FAILED, TIME_LIMIT, Proposal, Stop

# The solver aims to stop after this share of the time, so that it can hand in its last iterate.
SHARE = 0.8
LONGEST_WAIT = 1e6  # seconds; the system cannot time a much longer one


def solve(solver: Callable[[Stop], Proposal], stop: Stop, fallback: Proposal) -> Proposal:
    """The only pickles are those that this process and its child pass to each other."""
    seconds = stop.seconds_left
    try:
        done = subprocess.run(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            input=pickle.dumps((solver, stop.tol, time.time() + SHARE * seconds)),
            capture_output=True,
            timeout=seconds if seconds < LONGEST_WAIT else None,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
        )
    except subprocess.TimeoutExpired:
        return replace(fallback, trouble=TIME_LIMIT)
    if done.returncode:
        return replace(fallback, trouble=FAILED)
    proposal: Proposal = pickle.loads(done.stdout)
    return proposal


def serve() -> None:
    solver, tol, deadline = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # a back end may print
        with np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
            pickle.dump(solver(Stop(tol, time.monotonic() + deadline - time.time())), answer)
