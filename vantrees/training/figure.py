"""Learning curves."""

from collections.abc import Mapping, Sequence

import numpy as np

from vantrees.display.figures import Axis, Band, Curve, Figure, Look, Panel
from vantrees.display.shown import figure_of
from vantrees.training.comparisons import Comparison
from vantrees.training.federation import Conditions
from vantrees.training.trainings import Training

Runs = Mapping[str, Sequence[Sequence[float]]]  # accuracy by method, seed and round

# A family shares a colour, and a method looks the same in every figure.
LOOKS = {
    "gd": ("k", "-"),
    "ema": ("k", ":"),
    "sofim": ("C1", "-"),
    "sofim-momentum": ("C5", "--"),
    "sofim-lagged": ("C1", ":"),
    "adam": ("C0", "-"),
    "yogi": ("C0", ":"),
    "fedavg": ("C2", "-"),
    "scaffold": ("C2", ":"),
    "fedfc": ("C4", "--"),
    "fednew": ("C4", "-."),
}
MOST_BANDS = 4  # more would hide one another


@figure_of.register
def of_training(training: Training) -> Figure:
    return _figure({training.method: [training.accuracy]}, training.conditions)


@figure_of.register
def of_comparison(comparison: Comparison) -> Figure:
    return _figure({found.method: found.runs for found in comparison}, comparison.conditions)


def _figure(runs: Runs, conditions: Conditions) -> Figure:
    budget = f"ε = {conditions.epsilon:g}, δ = {conditions.delta:g}"
    if not conditions.private:
        budget = f"not private: seeded noise as for {budget}"
    return Figure([[curves(runs, f"{conditions.data}, {budget}")]], (6.8, 4))


def curves(runs: Runs, title: str) -> Panel:
    """The mean over the seeds, and for a few methods a band from the worst seed to the best."""
    marks: list[Curve | Band] = []
    for method, by_seed in runs.items():
        percent = 100 * np.array(by_seed)
        rounds = np.arange(1, percent.shape[1] + 1)
        # Tuned methods often follow gd exactly, and would hide a line as thin as theirs.
        width = 2.4 if method == "gd" and len(runs) > 1 else 1.3
        look = Look(*LOOKS[method], "o" * (len(rounds) < 8), width)
        marks.append(Curve(rounds, percent.mean(axis=0), look, method))
        if len(runs) <= MOST_BANDS:
            marks.append(Band(rounds, percent.min(axis=0), percent.max(axis=0), look.colour))
    return Panel(marks, Axis("Round", whole=True), Axis("Test accuracy (%)"), title)
