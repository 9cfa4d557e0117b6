"""Settings that belong to the whole process, and libraries that keep the clock or Ctrl-C."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import ctx
from threadpoolctl import threadpool_limits

import vantrees as vt
from benchmarks.families import family
from vantrees.base import pools
from vantrees.numerics import balls, threads
from vantrees.solvers import child, sdp
from vantrees.solvers.protocol import FAILED, TIME_LIMIT, Proposal, Stop


def overlap(block, look):
    """What a second thread sees inside the block once the first, which entered before, has left."""
    inside, left = threading.Event(), threading.Event()

    def second():
        with block():
            inside.set()
            left.wait()
            return look()

    with ThreadPoolExecutor(1) as pool:
        with block():
            seen = pool.submit(second)
            inside.wait(0.2)
        left.set()
        return seen.result()


def test_one_thread_does_not_lower_the_precision_of_another():
    before = ctx.prec
    assert overlap(balls.precision, lambda: ctx.prec) == balls.BITS
    assert ctx.prec == before


def test_threads_verify_every_valid_certificate():
    proofs = [vt.lower_bound(family("tiny", 6, 3, seed)).certificate for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(vt.verify, 10 * proofs))


def test_threads_leave_blas_as_they_found_it():
    with threadpool_limits(2):
        overlap(lambda: threads.mapper([]), threads.workers)
        assert threads.workers() == 2


def test_one_thread_does_not_wait_for_the_solve_of_another():
    with ThreadPoolExecutor(1) as pool, threads.mapper([]):
        assert pool.submit(vt.lower_bound, family("dense", 4, 3)).result(60).gap <= 1e-6


def test_a_worker_limits_the_blas_that_it_loads_later(monkeypatch):
    for name in pools.THREAD_LIMITS:
        monkeypatch.setenv(name, "2")
    with pools.processes(2) as pool:
        code = "__import__('scipy.linalg') and __import__('threadpoolctl').threadpool_info()"
        loaded = pool.submit(eval, code).result()
    assert len(loaded) >= 2
    assert {pool["num_threads"] for pool in loaded} == {1}


INTERRUPTED = """
import os, signal, threading, scs, vantrees as vt
from benchmarks.families import family
from vantrees.solvers import sdp

def solve(*arguments, real=scs.SCS.solve, **options):
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    return real(*arguments, **options)

signal.signal(signal.SIGINT, signal.default_int_handler)
scs.SCS.solve, sdp.ACCURACIES = solve, [1e-30]
vt.lower_bound(family("dense", 10, 10), solver="scs")
"""


def test_ctrl_c_inside_scs_reaches_python():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert done.returncode == -signal.SIGINT
    assert done.stderr.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("solver", ["scs", "clarabel"])
def test_a_back_end_in_a_child_finds_the_same_bound(monkeypatch, solver):
    problem = family("dense", 4, 3)
    monkeypatch.setattr(sdp, "SLOW_CLIENTS", 0)
    monkeypatch.setattr(sdp.ConicProgram, "solve", pytest.fail)  # only this process's
    found = vt.lower_bound(problem, solver=solver, time_limit=1e100)
    assert found.value == pytest.approx(vt.lower_bound(problem).value, rel=2e-6)


class Deaf:
    """Once it is unpickled, it sleeps for an hour."""

    def __reduce__(self):
        return time.sleep, (3600,)


def test_a_child_that_ignores_the_clock_or_dies_leaves_the_fallback():
    fallback = Proposal([1.0], 2.0)
    late = child.solve(Deaf(), Stop(deadline=time.monotonic() + 0.2), fallback)
    dead = child.solve(sys.exit, Stop(), fallback)
    assert [(p.witness, p.trouble) for p in (late, dead)] == [([1.0], TIME_LIMIT), ([1.0], FAILED)]
