"""What the reports on a run and on a comparison say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.training.comparisons import Comparison
from vantrees.training.federation import Conditions
from vantrees.training.outcomes import LEVEL, Difference, Outcome
from vantrees.training.trainings import Training

SHOWN_ROUNDS = 10
STARTS = {"zero": "zero", "random": "random values", "given": "the model's own"}
VARIANT = "fednew is this project's variant of DP-FedNew, with its own bound on the sensitivity."
GUARANTEE = (
    "The guarantee is for all the clients' messages and all that is shown here, when one "
    "record is replaced. The number of records, the number of classes and a test set that you "
    "gave are public.",
    "Another run on the same records spends the budget again.",
)
SEEDED = (
    "This run is not private: whoever knows the seed can subtract its noise. Leave the seed out to "
    "protect the records."
)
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


def _variants(*runs: Training | Outcome) -> list[str]:
    return [VARIANT for run in runs if run.method == "fednew"]


def _by_round(pair: tuple[Difference, Difference] | None) -> dict[str, Any] | None:
    return pair and {"early": pair[0], "final": pair[1]}


json_keys(Conditions, private="private")
json_keys(
    Training,
    merge=["conditions"],
    rho="rho",
    settings="settings",
    assumptions=lambda t: [*(GUARANTEE if t.conditions.private else [SEEDED]), *_variants(t)],
)
json_keys(
    Outcome,
    omit="method",
    settings="settings",
    over_gd=lambda found: _by_round(found.over_gd),
    over_ema=lambda found: _by_round(found.over_ema),
)
json_keys(
    Comparison,
    omit="outcomes",
    merge=["conditions"],
    methods=lambda comparison: {found.method: found for found in comparison},
    early_round="_early_round",
    assumptions=lambda comparison: [BENCHMARK, *_variants(*comparison)],
)


@report_of.register
def of_training(training: Training) -> Report:
    t, rounds = training, len(training.accuracy)
    verb = "diverged, and ends at" if t.diverged else "reaches"
    private = t.conditions.private
    spent = "spent" if private else "would spend"
    lead = [
        f"{t.method} {verb} a test accuracy of {t.accuracy[-1]:.1%} after "
        f"{_counted(rounds, 'round')}.",
        *[SEEDED] * (not private),
        f"Each client {spent} mu = {t.mu:.4g} (rho = {t.rho:.4g}) on "
        f"{_counted(t.releases, 'release')}. The noise on its clipped sum has a standard deviation "
        f"of {t.noise_std:.6g}.",
    ]
    stride = math.ceil(rounds / SHOWN_ROUNDS)
    if t.accuracy_std:
        lead.append(
            "The held-out records have the same budget, so the scores have noise too. Its standard "
            f"deviation is {100 * t.accuracy_std[-1]:.1f} points on the last accuracy"
            + f", and {100 * t.accuracy_std[0]:.1f} on each before it" * (rounds > 1)
            + "."
        )
    shown = sorted({1, *range(stride, rounds, stride), rounds})
    rows = [(f"{done:,}", f"{t.accuracy[done - 1]:.1%}") for done in shown]
    costs = f"A client holds {t.client_bytes:,.0f} bytes, and sends {t.sent_bytes:,.0f} a round."
    sections = [
        Section("Learning curve", Table(("round", "accuracy"), rows, "rr")),
        Section("Conditions", [*_described(t.conditions), f"{listed(t.settings)}.", costs]),
        Section("Assumptions", [*GUARANTEE * private, *_variants(t)]),
    ]
    return Report(lead, sections, t.notes)


@report_of.register
def of_comparison(comparison: Comparison) -> Report:
    c, early, rounds = comparison, comparison._early_round, comparison.conditions.rounds
    tuning = (
        f"Each method had {_counted(c.candidates, 'candidate')}, judged on a validation "
        f"split after round {c.tune_at:,}, and then {len(c.seeds)} fresh seeds."
    )
    columns = f"round {early}", f"round {rounds:,}"
    accuracy = columns[0], "over gd", columns[1], "over gd"
    tests = [
        (o.method, f"{o._significant} of {len(o.mcnemar)}", f"{o.rounds_to_95 or 'never'}")
        for o in c
    ]
    ablation = [(o.method, *map(points, o.over_ema)) for o in c if o.over_ema]
    costs = "ms", "times gd", "server", "bytes held", "bytes sent"
    sections = [
        _table("Test accuracy, in percent", accuracy, [_accuracy(o, early) for o in c]),
        _table("Against gd's last round", ("McNemar", "to 95%"), tests),
        _table("What the preconditioner adds to ema", columns, ablation),
        _table("Costs of a round", costs, [_costs(o, *c._time_ratios(o)) for o in c]),
        Section("Tuned settings", [f"{o.method}: {listed(o.settings)}" for o in c]),
        Section("Reading the tables", READING),
        Section("Conditions", _described(c.conditions)),
        Section("Assumptions", _variants(*c)),
    ]
    return Report([*[_verdict(c)] * (len(c.outcomes) > 1), tuning, BENCHMARK], sections, c.notes)


def _described(conditions: Conditions) -> list[str]:
    c = conditions
    split = "IID" if c.dirichlet is None else f"by class with Dirichlet({c.dirichlet:g})"
    budget = "at" if c.private else "with the noise of"
    noise = "Noise from the system's entropy" if c.private else f"Seed {c.seed}"
    return [
        f"{c.data}: {c.records:,} records, split {split} among {_counted(c.clients, 'client')}; "
        f"{c.test_records:,} more for the test.",
        f"{_counted(c.rounds, 'round')} {budget} epsilon = {c.epsilon:g}, delta = {c.delta:g}; "
        f"gradients are clipped to {c.clip:g}.",
        f"{c.parameters:,} weights, starting from {STARTS[c.start]}. {noise}, on {c.device}.",
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def listed(settings: Mapping[str, float]) -> str:
    return ", ".join(f"{key} = {value:g}" for key, value in settings.items())


def points(difference: Difference) -> str:
    return f"{100 * difference.mean:+z.1f} ± {100 * difference.margin:.1f}"


def _verdict(comparison: Comparison) -> str:
    done = comparison.tune_at
    start = f"After round {done:,}, gd is at {comparison['gd'].accuracy[done - 1]:.1%}"
    if not (leader := comparison._leader):
        return f"{start}, and no method is clearly ahead of it."
    return f"{start}, and the largest clear lead is {leader[0]}'s: {points(leader[1])}."


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Section:
    table = Table(("method", *header), rows, "l" + "r" * len(header))
    return Section(title, table if rows else ())


def _accuracy(found: Outcome, early: int) -> list[str]:
    first, last = (f"{100 * found.accuracy[place]:.1f}" for place in (early - 1, -1))
    leads = ["", ""] if found.method == "gd" else [*map(points, found.over_gd)]
    return [found.method + " (diverged)" * bool(found.diverged), first, leads[0], last, leads[1]]


def _costs(found: Outcome, over_gd: float, server: float) -> list[str]:
    times = f"{1e3 * found.round_seconds:,.2f}", f"{over_gd:.2f}", f"{server:.1%}"
    return [found.method, *times, f"{found.client_bytes:,.0f}", f"{found.sent_bytes:,.0f}"]
