"""Workers in other processes: on this machine, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError, VantreesError

CONNECT_SECONDS = 10
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def processes(jobs: int) -> Iterator[Executor]:
    # Forking would copy the locks of BLAS's threads and of the progress bar in any state.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield pool
    except BrokenExecutor:
        raise VantreesError(
            "a worker process died, perhaps out of memory. Use fewer jobs."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    """One core each, and no traceback on Ctrl-C."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # for the libraries that are loaded; SciPy's and PyTorch's come later
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise VantreesError(
            "--scheduler needs Dask. Install the extra `cluster`: pip install 'dask[distributed]'"
        ) from None
    dask: Any = distributed
    try:
        dask.comm.get_address_host_port(address)  # a client would hang on an unknown protocol
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {checks.shown(address)}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    # It would log tracebacks for a lost connection, which ends in the message below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client:
        try:
            yield client.get_executor(pure=False)
        except (dask.KilledWorker, CancelledError, ModuleNotFoundError) as error:
            raise VantreesError(
                f"the cluster lost a task ({type(error).__name__}). Check that the scheduler and "
                "the workers are running, with this version of vantrees and enough memory."
            ) from None
