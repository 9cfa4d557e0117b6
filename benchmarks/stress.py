"""Awkward problems, from the solver to the report: python -m benchmarks.stress [COUNT [FIRST]]"""

import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import vantrees as vt
from benchmarks.families import awkward
from benchmarks.feasible import BLIND, feasible_value
from benchmarks.measure import verdict

GAP = 1e-6


class Trial(NamedTuple):
    """`slack` is how far the feasible value lies above the proved one, as a share of it."""

    gap: float
    slack: float
    is_verified: bool
    rests_on_rounding: bool


def trial(seed):
    bound = vt.lower_bound(awkward(seed), tol=GAP)
    report, proved = str(bound), bound.certificate.lower_bound  # the report solves four more
    feasible = feasible_value(bound)
    slack = float(1 - proved / feasible) if feasible < BLIND else 0.0
    return Trial(bound.gap, slack, bool(vt.verify(bound.certificate)), "rounding error" in report)


def main(count=10_000, first=0):
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, range(first, first + count), chunksize=50))
    gaps, slacks, verified, rounded = zip(*trials, strict=True)
    above = [first + place for place, slack in enumerate(slacks) if slack < 0]
    verdict("seeds with a bound above the feasible value", above, "none", not above)
    verdict("certificates verified", sum(verified), count, all(verified))
    reached = sum(gap <= GAP for gap in gaps)
    found = f"{reached} of {count}; the widest is {max(gaps):.1e}"
    verdict("gap reached", found, "99.9%", reached >= 0.999 * count)
    print(f"within 1e-5 of the feasible value: {sum(slack <= 1e-5 for slack in slacks)}")
    print(f"noted as resting on a singular matrix's rounding: {sum(rounded)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
