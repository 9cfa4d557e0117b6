"""The mechanisms' distortion against the optimum under local DP."""

from typing import TYPE_CHECKING

import numpy as np

from vantrees import plots, storage
from vantrees.experiments.accountant import LARGEST_EPSILON, LEAST_EPSILON
from vantrees.leakage.mechanisms import MECHANISMS, mechanism
from vantrees.leakage.protection import Protection, protection

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 33
LABELS = {
    "privunit2": "PrivUnit2",
    "privunitg": "PrivUnitG",
    "gaussian": "Gaussian",
    "laplace": "Laplace",
}
MARKERS = dict(zip(MECHANISMS, "ox^s", strict=True))


def draw(result: Protection, delta: float, path: storage.FilePath | None) -> "Figure":
    dim, is_local = result.dim, result.privacy == "ldp"
    level = float(np.clip(result.level if is_local else 1, LEAST_EPSILON, LARGEST_EPSILON))
    levels = np.geomspace(min(level, 0.1), max(level, min(10 * dim, 100)), POINTS).tolist()
    optima = [protection(dim, epsilon, constants=result.constants) for epsilon in levels]
    with plots.figure(path, 7, 4.2) as figure:
        panel = figure.subplots()
        panel.plot(levels, [each.distortion for each in optima], "k", label="least, unbiased")
        for name, marker in MARKERS.items():
            made = [mechanism(name, dim=dim, epsilon=epsilon, delta=delta) for epsilon in levels]
            label = LABELS[name] + rf", $\delta$ = {delta:g}" * bool(made[0].delta)
            values = [each.distortion for each in made]
            panel.plot(levels, values, marker, markersize=4, fillstyle="none", label=label)
        floors = [each.floor or np.nan for each in optima]
        panel.plot(levels, floors, "--", color="0.4", label="van Trees floor")
        rates = [each.printed or np.nan for each in optima]
        panel.plot(levels, rates, ":", color="0.4", label="rate as printed")
        if result.output != "unbiased":
            least = [protection(dim, each, output=result.output).distortion for each in levels]
            panel.plot(levels, least, "k-.", label=f"least, output {result.output}")
        if is_local and level == result.level:
            panel.axvline(level, color="0.85", linewidth=0.8, zorder=0)
        panel.set(xscale="log", yscale="log", title=f"A unit vector of dimension {dim:,}")
        panel.set(xlabel=r"$\varepsilon$ of local DP", ylabel="Mean squared distortion")
        figure.legend(loc="outside right center", frameon=False)
    return figure
