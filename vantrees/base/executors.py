"""Many independent tasks: here or on an executor, and resumed if interrupted."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import closing
from typing import TypeVar

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.journals import Journal
from vantrees.base.journals import Row as Row

Task = TypeVar("Task")
Work = Callable[[Sequence[Task]], Iterable[Row]]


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
