"""Warm starts along a sweep, and planning for many sites: python -m benchmarks.planning"""

import statistics
from pathlib import Path

import vantrees as vt
from benchmarks.families import FAMILIES, diagonal, family
from benchmarks.measure import seconds, verdict
from vantrees.bounds.results import Series
from vantrees.planning.axes import SweepAxis
from vantrees.planning.plans import plan
from vantrees.planning.site_values import sites
from vantrees.study.rules import Rules

POINTS = "0.1x:10x:50"
REPEATS = 3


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


def many_sites():
    problem = family("dense", 10, 1000)
    one = seconds(lambda: vt.lower_bound(problem))
    target = vt.lower_bound(problem).rmse * 0.8
    for name, work in {
        "sites": lambda: sites(problem),
        "plan, varying n": lambda: plan(problem, target, vary="n"),
    }.items():
        taken = seconds(work)
        print(f"p = 10, 1,000 clients, {name}: {taken:.1f} s = {taken / one:.0f} bounds")


if __name__ == "__main__":
    warm_against_cold()
    many_sites()
