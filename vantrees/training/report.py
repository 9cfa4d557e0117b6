"""What a report on a training run says."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from vantrees.display.report import Report, Section, Table
from vantrees.training.conditions import Conditions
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


def described(conditions: Conditions) -> list[str]:
    c = conditions
    split = "IID" if c.dirichlet is None else f"by class with Dirichlet({c.dirichlet:g})"
    budget = "at" if c.private else "with the noise of"
    noise = "Noise from the system's entropy" if c.private else f"Seed {c.seed}"
    return [
        f"{c.data}: {c.records:,} records, split {split} among {counted(c.clients, 'client')}; "
        f"{c.test_records:,} more for the test.",
        f"{counted(c.rounds, 'round')} {budget} epsilon = {c.epsilon:g}, delta = {c.delta:g}; "
        f"gradients are clipped to {c.clip:g}.",
        f"{c.parameters:,} weights, starting from {STARTS[c.start]}. {noise}, on {c.device}.",
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def listed(settings: Mapping[str, float]) -> str:
    return ", ".join(f"{key} = {value:g}" for key, value in settings.items())


def of_training(training: Training, notes: bool = True) -> Report:
    t, rounds = training, len(training.accuracy)
    verb = "diverged, and ends at" if t.diverged else "reaches"
    private = t.conditions.private
    spent = "spent" if private else "would spend"
    lead = [
        f"{t.method} {verb} a test accuracy of {t.accuracy[-1]:.1%} after "
        f"{counted(rounds, 'round')}.",
        *[SEEDED] * (not private),
        f"Each client {spent} mu = {t.mu:.4g} (rho = {t.rho:.4g}) on "
        f"{counted(t.releases, 'release')}. The noise on its clipped sum has a standard deviation "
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
        Section("Conditions", [*described(t.conditions), f"{listed(t.settings)}.", costs]),
        Section("Assumptions", [*GUARANTEE * private, *variants([t.method])]),
        Section("Notes", t.notes * notes),
    ]
    return Report(lead, sections)


def variants(methods: list[str]) -> list[str]:
    return [VARIANT] * ("fednew" in methods)


def conditions_json(conditions: Conditions) -> dict[str, Any]:
    return asdict(conditions) | {"private": conditions.private}


def training_json(training: Training) -> dict[str, Any]:
    keys = "method", "accuracy", "diverged", "noise_std", "mu", "rho", "releases", "settings"
    privacy = GUARANTEE if training.conditions.private else [SEEDED]
    return {
        **{key: getattr(training, key) for key in (*keys, "client_bytes", "sent_bytes", "loss")},
        "accuracy_std": training.accuracy_std,
        **conditions_json(training.conditions),
        "assumptions": [*privacy, *variants([training.method])],
        "notes": training.notes,
    }
