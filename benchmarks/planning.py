"""Warm starts along a sweep, and planning for many sites: python -m benchmarks.planning"""

import statistics
from functools import partial
from pathlib import Path

import vantrees as vt
from benchmarks.families import FAMILIES, diagonal, family, private
from benchmarks.measure import seconds, verdict
from vantrees.bounds.results import Series
from vantrees.planning.axes import SweepAxis
from vantrees.planning.plans import plan
from vantrees.planning.site_values import sites
from vantrees.privacy import budgets
from vantrees.privacy.overlaps import gamma
from vantrees.privacy.symmetric import kappa_odd
from vantrees.proofs import allowances
from vantrees.study.rules import Rules

POINTS = "0.1x:10x:50"
REPEATS, RUNS = 3, 5
CONSTANTS = budgets.budget, budgets._kappa, gamma, kappa_odd, allowances._of_records


def solver_seconds(studies):
    """Cold and warm, in turn at each point so that both meet the same load."""
    series, cold, warm = Series(Rules()), 0.0, 0.0
    for study in studies:
        afresh, resumed = vt.lower_bound(study), series.lower_bound(study)
        assert max(afresh.gap, resumed.gap) <= 1e-6
        cold, warm = cold + afresh.seconds.solve, warm + resumed.seconds.solve
    return cold, warm


def warm_against_cold():
    """A loss of rank one has a closed form, which leaves nothing to warm."""
    problems = {name: family(name, 20, 20) for name in FAMILIES if name != "rank1"}
    problems["diagonal"] = diagonal(200, 20)
    problems["heart"] = vt.load(Path(__file__).parents[1] / "examples" / "heart.toml")
    ratios = []
    for name, problem in problems.items():
        axis = SweepAxis.of(problem, "budget", POINTS, None)
        studies = [axis.applied(problem, value) for value in axis.values]
        cold, warm = map(min, zip(*(solver_seconds(studies) for _ in range(REPEATS)), strict=True))
        ratios.append(warm / cold)
        print(f"  {name}: cold {cold:.2f} s, warm {warm:.2f} s, {warm / cold:.2f}", flush=True)
    for what, ratio in (
        ("geometric mean", statistics.geometric_mean(ratios)),
        ("worst", max(ratios)),
    ):
        verdict(f"50 budgets, warm over cold, {what}", f"{ratio:.2f}", 0.5, ratio <= 0.5)


def afresh(work, make):
    """The time of `work` on a new problem, with no privacy constant known from an earlier run."""
    problem = make()
    for known in CONSTANTS:
        known.cache_clear()
    return seconds(lambda: work(problem))


def many_sites():
    """Each run follows one bound, so that both meet the same load."""
    makers = {
        "stated kappa": lambda: family("dense", 10, 1000),
        "sharp": lambda: private(family("dense", 10, 1000)),
    }
    for kind, make in makers.items():
        today = vt.lower_bound(make()).rmse
        works = {
            "sites": (sites, 6),
            "plan, varying n": (partial(plan, rmse=0.8 * today, vary="n"), 4),
            # At 0.8, no multiple of the stated kappas would be enough.
            "plan, varying the budget": (partial(plan, rmse=0.9 * today, vary="budget"), 4),
        }
        for name, (work, target) in works.items():
            runs = [(afresh(vt.lower_bound, make), afresh(work, make)) for _ in range(RUNS)]
            one, taken = map(statistics.median, zip(*runs, strict=True))
            found = f"{taken:.2f} s = {taken / one:.1f} bounds"
            verdict(f"p = 10, 1,000 clients, {kind}, {name}", found, target, taken <= target * one)


if __name__ == "__main__":
    warm_against_cold()
    many_sites()
