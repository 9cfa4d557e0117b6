"""Speed and memory of the solver and the checker: python -m benchmarks.solver [WORD ...]

A WORD picks a part (cvxpy, eigh, wide, scale), or the constants (published, sharp).
"""

import math
import shlex
import statistics
import subprocess
import sys
import time
import tracemalloc
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

import vantrees as vt
from benchmarks import limits
from benchmarks.families import FAMILIES, diagonal, family, private
from benchmarks.measure import in_new_process, peak_megabytes, seconds, verdict
from vantrees.privacy import CONSTANTS
from vantrees.solvers import sdp
from vantrees.solvers.reduction import reduce
from vantrees.study.rules import Rules

GAP = 1e-6
FIRST_TRY, PATIENCE = 2, 600  # seconds for one solve of a peer's


def ours(problem, repeats, constants="published"):
    """Median seconds to solve and to check."""
    bounds = [vt.lower_bound(problem, constants=constants, tol=GAP) for _ in range(repeats)]
    assert all(bound.gap <= GAP for bound in bounds)
    return [statistics.median(part) for part in zip(*(b.seconds for b in bounds), strict=True)]


def attempt(problem, constants, backend, accuracy, patience):
    """Seconds for one CVXPY solve, and whether it reached the gap."""
    start = time.perf_counter()
    model = sdp.ConicProgram(reduce(problem, Rules(constants), literal=True), backend)
    found = model.solve(accuracy, patience)
    taken = time.perf_counter() - start
    return taken, bool(found and model.lower(found.witness) >= (1 - GAP) * found.upper)


def peer(problem, constants, backend, patience, accuracies):
    """Seconds at the loosest of its own tolerances that reaches the gap, or infinity if none does
    within its patience. Those that fall short are struck from the `accuracies`."""
    while accuracies:
        taken, is_solved = attempt(problem, constants, backend, accuracies[0], patience)
        if is_solved or taken > patience:
            return taken if is_solved else math.inf
        del accuracies[0]
    return math.inf


def best_peer(problem, constants):
    """The faster back end and its seconds. Each is stopped once it has lost to the other.

    SCS has a short first try, which spares Clarabel a long run where SCS is quick.
    """
    left = {backend: [1e-5, 1e-6, 1e-7, 1e-8, 1e-9] for backend in ("scs", "clarabel")}
    scs = peer(problem, constants, "scs", FIRST_TRY, left["scs"])
    clarabel = peer(problem, constants, "clarabel", min(scs, PATIENCE), left["clarabel"])
    if scs == math.inf and clarabel > FIRST_TRY:
        scs = peer(problem, constants, "scs", min(clarabel, PATIENCE), left["scs"])
    return ("SCS", scs) if scs < clarabel else ("Clarabel", clarabel)


def posed(problem, constants):
    """A stated kappa has no sharp floor, so that program is timed under zCDP."""
    return private(problem, "gaussian-noise") if constants == "sharp" else problem


def speedup(name, dim, clients, constants):
    problem = posed(family(name, dim, clients), constants)
    solve, _ = ours(problem, 9, constants)
    backend, taken = best_peer(problem, constants)
    ratio = min(taken, PATIENCE) / solve
    found = f"{backend} {taken:.2f} s;" if taken < math.inf else f"no peer in {PATIENCE} s; over"
    print(f"  {name}: {1e3 * solve:.1f} ms; {found} {ratio:.0f}x", flush=True)
    return ratio


def against_cvxpy(chosen):
    vt.lower_bound(family("dense", 3, 2), solver="clarabel")  # imports are not timed
    for constants in chosen:
        ratios = [speedup(name, 20, 20, constants) for name in FAMILIES]
        mean, what = statistics.geometric_mean(ratios), f"{constants}, p = 20, 20 clients"
        verdict(f"{what}, geometric mean", f"{mean:.0f}x", "200x", mean >= 200)
        verdict(f"{what}, worst family", f"{min(ratios):.0f}x", "50x", min(ratios) >= 50)
        ratio = speedup("dense", 40, 10, constants)
        verdict(f"{constants}, dense, p = 40, 10 clients", f"{ratio:.0f}x", "1500x", ratio >= 1500)


def against_eigh(chosen):
    problem = family("dense", 100, 100)
    matrices = np.array([client.fisher.values for client in problem.clients])
    eigh = seconds(lambda: np.linalg.eigh(matrices), 9)
    for constants in chosen:
        times = ours(posed(problem, constants), 3, constants)
        for part, taken, most in zip(("solve", "proof"), times, (12, 6), strict=True):
            what = f"{constants}, dense, p = 100, 100 clients, {part}"
            found = f"{taken:.2f} s = {taken / eigh:.1f} batched eigh calls"
            verdict(what, found, most, taken <= most * eigh)


def wide(_):
    """The whole command, on the input of benchmarks/limits.py."""
    with TemporaryDirectory() as folder, chdir(folder):
        words = [sys.executable, limits.CLI, *shlex.split(limits.dense(2000))]
        taken = seconds(lambda: subprocess.run(words, stdout=subprocess.DEVNULL, check=True))
    verdict("2,000 dense parameters, all in the loss", f"{taken:.0f} s", "37 s", taken <= 37)


def whole_run(dim, clients):
    """Seconds to solve and check, megabytes at the peak, and megabytes above an idle process."""
    ours(family("dense", 3, 2), 1)
    idle = peak_megabytes()
    return sum(ours(family("dense", dim, clients), 1)), peak_megabytes(), peak_megabytes() - idle


def at_scale(_):
    usual, (taken, peak, above) = (in_new_process(whole_run, 100, n) for n in (100, 1000))
    verdict("dense, p = 100, 1,000 clients", f"{peak:.0f} MB, {taken:.0f} s", "2 GB", peak < 2000)
    found = f"{usual[2]:.0f} to {above:.0f} MB, {above / usual[2]:.1f}x"
    verdict(
        "p = 100, 100 to 1,000 clients, memory above idle", found, "12x", above <= 12 * usual[2]
    )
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


PARTS = {"cvxpy": against_cvxpy, "eigh": against_eigh, "wide": wide, "scale": at_scale}


def main(words):
    if unknown := set(words) - {*PARTS, *CONSTANTS}:
        sys.exit(f"unknown words: {', '.join(sorted(unknown))}")
    for part in [word for word in words if word in PARTS] or PARTS:
        PARTS[part]([word for word in words if word in CONSTANTS] or CONSTANTS)


if __name__ == "__main__":
    main(sys.argv[1:])
