"""Learning curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from vantrees import plots, storage
from vantrees.experiments.training.conditions import Conditions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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


def draw(runs: Runs, conditions: Conditions, path: storage.FilePath | None) -> "Figure":
    with plots.figure(path, 6.8, 4.0) as figure:
        panel = figure.subplots()
        curves(panel, runs)
        budget = rf"$\varepsilon$ = {conditions.epsilon:g}, $\delta$ = {conditions.delta:g}"
        if not conditions.private:
            budget = f"not private: seeded noise as for {budget}"
        panel.set_title(f"{plots.plain(conditions.data)}, {budget}", size="medium", wrap=True)
        panel.set_ylabel("Test accuracy (%)")
        figure.legend(loc="outside right center", frameon=False)
    return figure


def curves(panel: "Axes", runs: Runs) -> None:
    """The mean over the seeds, and for a few methods a band from the worst seed to the best."""
    from matplotlib.ticker import MaxNLocator

    for method, by_seed in runs.items():
        percent, (colour, style) = 100 * np.array(by_seed), LOOKS[method]
        rounds = np.arange(1, percent.shape[1] + 1)
        marker = "o" if len(rounds) < 8 else ""
        # Tuned methods often follow gd exactly, and would hide a line as thin as theirs.
        width = 2.4 if method == "gd" and len(runs) > 1 else 1.3
        mean = percent.mean(axis=0)
        panel.plot(rounds, mean, c=colour, ls=style, lw=width, marker=marker, ms=3, label=method)
        if len(runs) <= MOST_BANDS:
            band = percent.min(axis=0), percent.max(axis=0)
            panel.fill_between(rounds, *band, color=colour, alpha=0.12, linewidth=0)
    panel.set_xlabel("Round")
    panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
