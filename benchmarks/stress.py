"""Awkward problems, from the solver to the report: python -m benchmarks.stress [COUNT [FIRST]]"""

import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import vantrees as vt
from benchmarks.families import awkward
from benchmarks.feasible import BLIND, feasible_values
from benchmarks.measure import verdict

GAP = 1e-6


class Trial(NamedTuple):
    """`slack` is how far the feasible value lies above the proved one, as a share of it.

    It is None where nothing informs the loss. `above` names the proved values that are too high.
    """

    gap: float
    slack: float | None
    above: list[str]
    is_verified: bool
    rests_on_rounding: bool


def trial(seed):
    bound = vt.lower_bound(problem := awkward(seed), tol=GAP)
    feasible, no_privacy, no_data = feasible_values(bound)
    proved = bound.comparisons | {
        "matrix": bound.certificate.lower_bound,
        "trace": vt.lower_bound(problem, scalar=True).value,
    }
    ceilings = dict.fromkeys(proved, feasible) | {"no_privacy": no_privacy, "no_data": no_data}
    return Trial(
        bound.gap,
        float(1 - proved["matrix"] / feasible) if feasible < BLIND else None,
        [name for name, ceiling in ceilings.items() if ceiling < min(proved[name], BLIND)],
        bool(vt.verify(bound.certificate)),
        "rounding error" in str(bound),
    )


def main(count=10_000, first=0):
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, range(first, first + count), chunksize=50))
    gaps, slacks, too_high, verified, rounded = zip(*trials, strict=True)
    above = {first + place: names for place, names in enumerate(too_high) if names}
    verdict("seeds with a proved bound above a feasible value", above, "none", not above)
    verdict("certificates verified", sum(verified), count, all(verified))
    reached = sum(gap <= GAP for gap in gaps)
    found = f"{reached} of {count}; the widest is {max(gaps):.1e}"
    verdict("gap reached", found, "99.9%", reached >= 0.999 * count)
    finite = [slack for slack in slacks if slack is not None]
    print(f"within 1e-5 of the feasible value: {sum(s <= 1e-5 for s in finite)} of {len(finite)}")
    print(f"noted as resting on a singular matrix's rounding: {sum(rounded)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
