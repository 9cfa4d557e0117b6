"""The runs of a comparison, as tasks that any executor can take and a journal can keep."""

import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from vantrees.base.executors import Row
from vantrees.training.federation import Experiment
from vantrees.training.runs import Run
from vantrees.training.settings import Setting


class Task(NamedTuple):
    method: str
    stack: tuple[Setting, ...]
    seed: int
    is_final: bool  # or else it tunes


def rows(federation: Experiment, tasks: Sequence[Task]) -> Iterator[Row]:
    for method, stack, seed, is_final in tasks:
        with _own_core():
            run = Run(federation, method, stack, seed)
            scores = run.finish()
        row: Row = {"hits": scores.hits.tolist(), "diverged": scores.diverged.tolist()}
        if is_final:
            row["correct"] = np.packbits(scores.correct[0].cpu().numpy()).tobytes().hex()
            row["seconds"] = np.median(run.seconds, axis=0).tolist()
            row |= run.costs()
        yield row


def correct(row: Row) -> NDArray[np.bool]:
    """By test record, and then false up to a multiple of eight."""
    return np.unpackbits(np.frombuffer(bytes.fromhex(row["correct"]), np.uint8)).astype(bool)


@contextmanager
def _own_core() -> Iterator[None]:
    """In each worker process PyTorch would otherwise start a thread for every core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if multiprocessing.parent_process() else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
