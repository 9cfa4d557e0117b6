"""What a report on a comparison says."""

from collections.abc import Sequence
from typing import Any

from vantrees.display.report import Report, Section, Table
from vantrees.training import report as training
from vantrees.training.comparisons import Comparison
from vantrees.training.evidence import LEVEL, Difference
from vantrees.training.outcomes import Outcome, early_round
from vantrees.training.report import counted

BENCHMARK = (
    "This is a benchmark, and its output is not private: tuning is not charged, and the methods "
    "share seeded noise."
)
READING = (
    "Differences are in points, paired by seed, with 95% intervals. They leave out the luck of "
    "the tuning and of the test set, and are not adjusted for the number of methods.",
    "A lead at a round that was not tuned for may only show a larger step, or less lag.",
    f"McNemar counts the seeds on which its exact test tells the method from gd at {LEVEL:.0%}. "
    "It takes the noise for a real difference: gd's own row is gd against gd on the next seed.",
    '"to 95%" is the first round at which the mean reaches 95% of gd\'s final accuracy.',
    "Times are for the median round of the fastest seed, and hold only on an idle machine. "
    '"server" is the share of the server\'s step.',
)


def of_comparison(comparison: Comparison, notes: bool = True) -> Report:
    rounds = comparison.conditions.rounds
    early = early_round(rounds, comparison.tune_at)
    lead = [
        _verdict(comparison),
        f"Each method had {counted(comparison.candidates, 'candidate')}, judged on a validation "
        f"split after round {comparison.tune_at:,}, and then {len(comparison.seeds)} fresh seeds.",
    ]
    columns = f"round {early}", f"round {rounds:,}"
    header = "method", columns[0], "over gd", columns[1], "over gd"
    tests = "method", "McNemar", "to 95%"
    ablation = [(o.method, *map(points, o.over_ema)) for o in comparison if o.over_ema]
    costs = "method", "ms", "times gd", "server", "bytes held", "bytes sent"
    sections = [
        _table("Test accuracy, in percent", header, [_accuracy(o, early) for o in comparison]),
        _table("Against gd's last round", tests, [*map(_tests, comparison)]),
        _table("What the preconditioner adds to ema", ("method", *columns), ablation),
        _table("Costs of a round", costs, [_costs(o, comparison["gd"]) for o in comparison]),
        Section(
            "Tuned settings", [f"{o.method}: {training.listed(o.settings)}" for o in comparison]
        ),
        Section("Reading the tables", READING),
        Section("Conditions", training.described(comparison.conditions)),
        Section("Assumptions", _variants(comparison)),
        Section("Notes", comparison.notes * notes),
    ]
    return Report([*(lead if len(comparison.outcomes) > 1 else lead[-1:]), BENCHMARK], sections)


def points(difference: Difference) -> str:
    return f"{100 * difference.mean:+z.1f} ± {100 * difference.margin:.1f}"


def _verdict(comparison: Comparison) -> str:
    """Only at the round that was tuned for: elsewhere a lead may be an accident of the settings."""
    done = comparison.tune_at
    place = int(done == comparison.conditions.rounds)
    ahead = [o for o in comparison if o.over_gd[place].mean > o.over_gd[place].margin]
    start = f"After round {done:,}, gd is at {comparison['gd'].accuracy[done - 1]:.1%}"
    if not ahead:
        return f"{start}, and no method is clearly ahead of it."
    best = max(ahead, key=lambda found: found.over_gd[place].mean)
    return f"{start}, and the largest clear lead is {best.method}'s: {points(best.over_gd[place])}."


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Section:
    return Section(title, Table(header, rows, "l".ljust(len(header), "r")) if rows else ())


def _accuracy(found: Outcome, early: int) -> list[str]:
    first, last = ("", "") if found.method == "gd" else map(points, found.over_gd)
    return [
        found.method + " (diverged)" * bool(found.diverged),
        f"{100 * found.accuracy[early - 1]:.1f}",
        first,
        f"{100 * found.accuracy[-1]:.1f}",
        last,
    ]


def _tests(found: Outcome) -> list[str]:
    return [
        found.method,
        f"{sum(p < LEVEL for p in found.mcnemar)} of {len(found.mcnemar)}",
        f"{found.rounds_to_95 or 'never'}",
    ]


def _costs(found: Outcome, gd: Outcome) -> list[str]:
    return [
        found.method,
        f"{1e3 * found.round_seconds:,.2f}",
        f"{found.round_seconds / gd.round_seconds:.2f}",
        f"{found.server_seconds / found.round_seconds:.1%}",
        f"{found.client_bytes:,.0f}",
        f"{found.sent_bytes:,.0f}",
    ]


def _variants(comparison: Comparison) -> list[str]:
    return training.variants([found.method for found in comparison])


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "methods": {found.method: _outcome_json(found) for found in comparison},
        "early_round": early_round(comparison.conditions.rounds, comparison.tune_at),
        **{key: getattr(comparison, key) for key in ("candidates", "tune_at", "seeds", "resumed")},
        **training.conditions_json(comparison.conditions),
        "assumptions": [BENCHMARK, *_variants(comparison)],
        "notes": comparison.notes,
    }


def _outcome_json(found: Outcome) -> dict[str, Any]:
    entries = {key.lstrip("_"): value for key, value in vars(found).items() if key != "method"}
    for key in "over_gd", "over_ema":
        if pair := entries[key]:
            entries[key] = {"early": pair[0]._asdict(), "final": pair[1]._asdict()}
    return entries
