"""Speed and memory of the solver and the checker: python -m benchmarks.solver [PART ...]"""

import math
import statistics
import sys
import time
import tracemalloc

import numpy as np

import vantrees as vt
from benchmarks.families import FAMILIES, diagonal, family, private
from benchmarks.measure import in_new_process, peak_megabytes, seconds, verdict
from vantrees.privacy import CONSTANTS
from vantrees.solvers import sdp
from vantrees.solvers.reduction import reduce
from vantrees.study.rules import Rules

GAP = 1e-6


def ours(problem, repeats, constants="published"):
    """Median seconds to solve and to check."""
    bounds = [vt.lower_bound(problem, constants=constants, tol=GAP) for _ in range(repeats)]
    assert all(bound.gap <= GAP for bound in bounds)
    return [statistics.median(part) for part in zip(*(b.seconds for b in bounds), strict=True)]


def peer(problem, constants, backend, patience):
    """Seconds for one CVXPY solve, at the loosest of its own tolerances that reaches the gap."""
    for accuracy in (1e-5, 1e-6, 1e-7, 1e-8, 1e-9):
        start = time.perf_counter()
        model = sdp.ConicProgram(reduce(problem, Rules(constants), literal=True), backend)
        found = model.solve(accuracy, patience)
        taken = time.perf_counter() - start
        if found and model.lower(found.witness) >= (1 - GAP) * found.upper:
            return taken
        if taken > patience:
            break
    return math.inf


def posed(problem, constants):
    """A stated kappa has no sharp floor, so that program is timed under zCDP."""
    return private(problem, "gaussian-noise") if constants == "sharp" else problem


def speedup(name, dim, clients, constants):
    problem = posed(family(name, dim, clients), constants)
    solve, _ = ours(problem, 9, constants)
    clarabel = peer(problem, constants, "clarabel", 600)
    scs = peer(problem, constants, "scs", min(clarabel, 600))  # it is stopped once it has lost
    ratio = min(clarabel, scs) / solve
    print(
        f"  {name}: {1e3 * solve:.1f} ms; Clarabel {clarabel:.2f} s; SCS {scs:.2f} s; {ratio:.0f}x"
    )
    return ratio


def against_cvxpy():
    vt.lower_bound(family("dense", 3, 2), solver="clarabel")  # imports are not timed
    for constants in CONSTANTS:
        ratios = [speedup(name, 20, 20, constants) for name in FAMILIES]
        mean, what = statistics.geometric_mean(ratios), f"{constants}, p = 20, 20 clients"
        verdict(f"{what}, geometric mean", f"{mean:.0f}x", "60x", mean >= 60)
        verdict(f"{what}, worst family", f"{min(ratios):.0f}x", "15x", min(ratios) >= 15)
        ratio = speedup("dense", 40, 10, constants)
        verdict(f"{constants}, dense, p = 40, 10 clients", f"{ratio:.0f}x", "500x", ratio >= 500)


def against_eigh():
    problem = family("dense", 100, 100)
    matrices = np.array([client.fisher.values for client in problem.clients])
    eigh = seconds(lambda: np.linalg.eigh(matrices), 9)
    for constants in CONSTANTS:
        times = ours(posed(problem, constants), 3, constants)
        for part, taken, most in zip(("solve", "proof"), times, (40, 70), strict=True):
            what = f"{constants}, dense, p = 100, 100 clients, {part}"
            found = f"{taken:.2f} s = {taken / eigh:.0f} batched eigh calls"
            verdict(what, found, most, taken <= most * eigh)


def whole_run(dim, clients):
    """Seconds to solve and check, megabytes at the peak, and megabytes above an idle process."""
    ours(family("dense", 3, 2), 1)
    idle = peak_megabytes()
    return sum(ours(family("dense", dim, clients), 1)), peak_megabytes(), peak_megabytes() - idle


def at_scale():
    taken, peak, _ = in_new_process(whole_run, 100, 1000)
    verdict("dense, p = 100, 1,000 clients", f"{peak:.0f} MB, {taken:.0f} s", "2 GB", peak < 2000)
    small, large = (in_new_process(whole_run, 10, clients) for clients in (10_000, 100_000))
    for what, unit, place in ("time", "s", 0), ("memory above idle", "MB", 2):
        ratio = large[place] / small[place]
        found = f"{small[place]:.1f} to {large[place]:.1f} {unit}, {ratio:.1f}x"
        verdict(f"p = 10, 10,000 to 100,000 clients, {what}", found, "12x", ratio <= 12)
    problem = diagonal(10_000, 100)
    taken = sum(ours(problem, 1))
    tracemalloc.start()
    ours(problem, 1)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    found = f"{peak:.0f} MB allocated, {taken:.1f} s"
    verdict("diagonal, p = 10,000, 100 clients", found, "under one 800 MB matrix", peak < 800)


PARTS = {"cvxpy": against_cvxpy, "eigh": against_eigh, "scale": at_scale}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
