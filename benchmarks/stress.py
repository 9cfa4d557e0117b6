"""Awkward problems, from the solver to the report: python -m benchmarks.stress [COUNT [FIRST]]"""

import math
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import vantrees as vt
from benchmarks.awkward_studies import awkward_private, awkward_table
from benchmarks.families import awkward
from benchmarks.feasible import BLIND, curator_value, feasible_values
from benchmarks.ideal import ideal_value
from benchmarks.measure import verdict
from vantrees.bounds.proving import Request, prove
from vantrees.bounds.results import LOOSE
from vantrees.study.rules import Rules

GAP = 1e-6


class Trial(NamedTuple):
    """`slack` is how far the feasible value lies above the proved one, as a share of it.

    It is None where nothing informs the loss. `above` names the proved values that are too high,
    and `below` those that are under the published ones.
    """

    gap: float
    slack: float | None
    above: list[str]
    below: list[str]
    is_verified: bool
    rests_on_rounding: bool


def trial(seed):
    """Clients that state their own kappa."""
    return _tried(awkward(seed))


def private_trial(seed):
    return _tried(awkward_private(seed))


def table_trial(seed):
    return _tried(*awkward_table(seed))


def _tried(problem, sites=None):
    """A table's `sites` are there for real protocols, whose values are the feasible ones."""
    bound = vt.lower_bound(problem, tol=GAP)
    pooled, pooled_before = (
        prove(Request(problem, Rules(constants, "curator")), math.inf).certificate
        for constants in ("sharp", "published")
    )
    feasible, no_privacy, no_data = feasible_values(bound)
    own = feasible
    if sites:
        own = ideal_value(problem, sites, bound.certificate.witness)
        curator = ideal_value(problem, sites, pooled.witness, is_pooled=True)
    else:
        curator = curator_value(problem, pooled.witness)
    proved = bound.comparisons | {
        "matrix": bound.certificate.lower_bound,
        "trace": vt.lower_bound(problem, scalar=True).value,
        "curator": pooled.lower_bound,
    }
    ceilings = dict.fromkeys(proved, feasible) | {"matrix": own, "sharp": own}
    ceilings |= {"no_privacy": no_privacy, "no_data": no_data, "curator": curator}
    floors = {"matrix": proved["published"], "curator": pooled_before.lower_bound}
    return Trial(
        bound.gap,
        float(1 - proved["matrix"] / own) if own < BLIND else None,
        [name for name, ceiling in ceilings.items() if ceiling < min(proved[name], BLIND)],
        [name for name, x in floors.items() if proved[name] < (1 - 2 * GAP) * x < BLIND]
        * (bound.value < math.inf),
        bool(vt.verify(bound.certificate)),
        "rounding error" in str(bound),
    )


# Each kind's share of every five seeds, and the gap that it aims at.
KINDS = {
    "stated kappa": (trial, [0], GAP),
    "every guarantee and shape": (private_trial, [1, 2, 3], GAP),
    "site tables": (table_trial, [4], LOOSE),
}


def report(kind, trials, aim):
    """`trials` are by seed."""
    for what, field in ("above a feasible value", "above"), ("below the published one", "below"):
        seeds = {seed: names for seed, each in trials.items() if (names := getattr(each, field))}
        verdict(f"{kind}, seeds with a proved bound {what}", seeds, "none", not seeds)
    gaps, slacks, _, _, verified, rounded = zip(*trials.values(), strict=True)
    verdict(f"{kind}, certificates verified", sum(verified), len(trials), all(verified))
    reached = sum(gap <= aim for gap in gaps)
    found = f"{reached} of {len(trials)}; the widest is {max(gaps):.1e}"
    verdict(f"{kind}, gap of {aim:g} reached", found, "99.9%", reached >= 0.999 * len(trials))
    finite = [slack for slack in slacks if slack is not None]
    print(f"  within 1e-5 of the feasible value: {sum(s <= 1e-5 for s in finite)} of {len(finite)}")
    print(f"  median share below the feasible value: {statistics.median(finite or [0]):.1e}")
    print(f"  noted as resting on a singular matrix's rounding: {sum(rounded)}")


def main(count=10_000, first=0):
    with ProcessPoolExecutor() as pool:
        for kind, (work, remainders, aim) in KINDS.items():
            if seeds := [seed for seed in range(first, first + count) if seed % 5 in remainders]:
                trials = pool.map(work, seeds, chunksize=10)
                report(kind, dict(zip(seeds, trials, strict=True)), aim)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
