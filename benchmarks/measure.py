"""What the benchmarks share: timing, peak memory, and the lines that they print."""

import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor


def seconds(work, repeats=1):
    """The median wall time of `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes():
    """The peak resident memory of this process. Linux reports it in kilobytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def in_new_process(work, *arguments):
    """Peak memory means something only in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def verdict(what, found, target, is_met):
    print(f"{what}: {found} (target: {target}; {'met' if is_met else 'MISSED'})", flush=True)
