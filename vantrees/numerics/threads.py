"""Spreading batches of clients over the cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# Floats in a batch: enough to hide Python's overhead, few enough to stay in cache.
BATCH = 2**17
# Below this many floats in all, waking a thread costs more than it saves.
WORTH_THREADS = 2**16

Mapper = Callable[..., Iterable[Any]]

# BLAS's limit belongs to the process. Only one thread sets and restores it; others go without.
_limiting = threading.RLock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def workers() -> int:
    """As many as NumPy's BLAS would use, so that OMP_NUM_THREADS and its kin apply."""
    return max((library.num_threads for library in _blas().lib_controllers), default=1)


def batches(clients: int, floats_each: int) -> list[slice]:
    """Equal slices, as a multiple of the number of workers where there is work enough."""
    floats = clients * floats_each
    cores = workers() if floats >= WORTH_THREADS else 1
    count = min(clients, cores * -(-floats // (BATCH * cores)))
    return [slice(clients * i // count, clients * (i + 1) // count) for i in range(count)]


@contextmanager
def mapper(sizes: list[int]) -> Iterator[Mapper]:
    """A `map` over batches of these sizes. Small matrices gain nothing from BLAS's own threads."""
    if (len(sizes) == 1 and sizes[0] > BATCH) or not _limiting.acquire(blocking=False):
        yield map
        return
    with ExitStack() as stack:
        stack.callback(_limiting.release)
        cores = workers()
        stack.enter_context(_blas().limit(limits=1))
        if cores == 1 or sum(sizes) < max(WORTH_THREADS, len(sizes) * WORTH_THREADS // 8):
            yield map
        else:
            # NumPy's handling of floating-point errors is set thread by thread.
            with ThreadPoolExecutor(cores, initializer=partial(np.seterr, **np.geterr())) as pool:
                yield pool.map
