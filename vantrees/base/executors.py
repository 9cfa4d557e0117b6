"""Many independent tasks: here, on local processes or on a cluster, and resumed if interrupted."""

import dataclasses
import hashlib
import json
import logging
import math
import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ProcessPoolExecutor,
    as_completed,
)
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError, VantreesError, inside
from vantrees.version import __version__

Task = TypeVar("Task")
Row = dict[str, Any]
Work = Callable[[Sequence[Task]], Iterable[Row]]

CONNECT_SECONDS = 10
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
HEADER = b"vantrees journal 1\n"


def fingerprint(*parts: object) -> str:
    """A digest of the content of records, arrays and plain values, the same in every process."""
    digest = hashlib.sha256()

    def feed(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype != object:
            feed((str(part.dtype), part.shape))
            digest.update(part.tobytes())
        elif dataclasses.is_dataclass(part):
            names = [field.name for field in dataclasses.fields(part) if field.compare]
            feed((type(part).__qualname__, {name: getattr(part, name) for name in names}))
        elif isinstance(part, Mapping | list | tuple):
            digest.update(b"%d(" % len(part))
            for item in part.items() if isinstance(part, Mapping) else part:
                feed(item)
        else:
            digest.update(pickle.dumps(part, protocol=5))  # only ever hashed

    feed(parts)
    return digest.hexdigest()


class Journal:
    """Finished rows, appended one a line to the file at `path`.

    A row is filed under a digest of its task and of `context`, which must hold all else that it
    depends on. So rows of another problem are never found. Nor are torn or altered lines, or
    rows of another version, whose results may since have been corrected.
    """

    def __init__(self, path: storage.FilePath, context: object) -> None:
        self.path, self.context = Path(path), fingerprint(__version__, context)
        storage.check_writable(path)
        with inside(path):
            content = storage.read_bytes(self.path) if self.path.exists() else b""
            if content and not content.startswith(HEADER):
                raise InputError("the file exists, and is not a journal. Choose another path.")
        if not content:
            with storage.replacing(path) as draft:
                draft.write_bytes(HEADER)
        lines = (line.split(b" ", 2) for line in content.splitlines())
        self.rows = {
            words[0]: words[2]
            for words in lines
            if len(words) == 3 and words[1] == _seal(words[0], words[2])
        }

    def find(self, task: object) -> Row | None:
        text = self.rows.get(self._key(task))
        return None if text is None else dict(json.loads(text))

    def keep(self, task: object, row: Row) -> None:
        key, text = self._key(task), json.dumps(row).encode()
        try:
            with self.path.open("ab") as stream:
                # The line break goes first, to end any line that a crash has torn.
                stream.write(b"\n%s %s %s" % (key, _seal(key, text), text))
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}.") from None

    def _key(self, task: object) -> bytes:
        return fingerprint(self.context, task).encode()


def _seal(key: bytes, text: bytes) -> bytes:
    return hashlib.sha256(key + text).hexdigest()[:16].encode()


def run(
    work: Work[Task],
    tasks: Sequence[Task],
    *,
    executor: Executor | None = None,
    journal: Journal | None = None,
    batch: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[list[Row], int]:
    """A row for each task, in order, and how many of them came from the journal.

    `work` yields a row of JSON values for each of a run of tasks, so it can carry what it learns
    from one to the next. An executor gets runs of `batch` tasks; it must be able to pickle `work`.
    """
    if not isinstance(executor, Executor | None):
        raise InputError(
            f"executor must be a concurrent.futures.Executor; found {checks.shown(executor)}. "
            "For a Dask client, pass client.get_executor(pure=False)."
        )
    found = (journal.find(task) if journal else None for task in tasks)
    rows = {place: row for place, row in enumerate(found) if row is not None}
    resumed, show = len(rows), progress or (lambda done, total: None)
    show(resumed, len(tasks))
    waiting = {place: task for place, task in enumerate(tasks) if place not in rows}
    with closing(_finished(work, waiting, executor, batch)) as finished:
        for place, row in finished:
            rows[place] = row
            if journal:
                journal.keep(tasks[place], row)
            show(len(rows), len(tasks))
    return [rows[place] for place in range(len(tasks))], resumed


def _finished(
    work: Work[Task], tasks: dict[int, Task], executor: Executor | None, batch: int | None
) -> Generator[tuple[int, Row], None, None]:
    if executor is None:
        yield from zip(tasks, work(list(tasks.values())), strict=True)
        return
    # Short runs spread over more workers and lose less to an interruption; long ones start warm.
    size = batch or max(math.ceil(math.sqrt(len(tasks)) / 2), 1)
    places = list(tasks)
    futures = {}
    try:
        for start in range(0, len(places), size):
            part = places[start : start + size]
            futures[executor.submit(_listed, work, [tasks[place] for place in part])] = part
        for future in as_completed(futures):
            yield from zip(futures[future], future.result(), strict=True)
    finally:
        for future in futures:
            future.cancel()


def _listed(work: Work[Task], tasks: Sequence[Task]) -> list[Row]:
    return list(work(tasks))


@contextmanager
def chosen(jobs: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    """The executor that --jobs or --scheduler asks for. None stands for this process."""
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs and --scheduler are two places to run; keep one.")
    if scheduler is not None:
        with _cluster(checks.label("--scheduler", scheduler)) as executor:
            yield executor
    elif jobs is not None and checks.whole("--jobs", jobs, most=limits.JOBS) > 1:
        with _processes(jobs) as executor:
            yield executor
    else:
        yield None


@contextmanager
def _processes(jobs: int) -> Iterator[Executor]:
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
def _cluster(address: str) -> Iterator[Executor]:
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
