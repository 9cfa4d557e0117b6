"""The README's figure, of measured error above the proved floor: python -m benchmarks.floor"""

from pathlib import Path

import numpy as np

import vantrees as vt
from benchmarks.simulation import gaussian_mean, sharp
from vantrees import plots

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "floor.png"
TRIALS = 200


def study(rho):
    return gaussian_mean(dim=20, count=10, n=1000, rho=rho)


def main():
    with plots.figure(FIGURE, 7.5, 3.0) as figure:
        panel = figure.subplots()
        budgets = np.geomspace(1e-4, 1, 9)
        runs = [sharp(study(rho), TRIALS, protocols="clipped-mean") for rho in budgets]
        errors = np.sqrt([run.risk for run in runs])
        panel.loglog(budgets, errors, "kD", markersize=4, label="a real protocol, measured")
        for rho, run in zip(budgets, runs, strict=True):
            ratio, noise = run.ratio**0.5, run.standard_error / run.risk / 2
            print(f"rho = {rho:.2g}: {ratio:.2f} times the sharp floor, to within {noise:.1%}")

        dense = np.geomspace(1e-4, 1, 400)  # a chord across the corner would lie above the floor
        for constants, line in ("sharp", "-"), ("published", "--"):
            floors = [vt.lower_bound(study(rho), constants=constants).rmse for rho in dense]
            panel.loglog(dense, floors, line, color="C0", label=f"floor, {constants} constants")
            panel.fill_between(dense, 0.03, floors, color="C0", alpha=0.1, linewidth=0)
        panel.text(1.5e-4, 0.05, "ruled out for every protocol", color="C0")
        panel.set(xlabel=r"Each client's privacy budget $\rho$", ylabel="Root mean squared error")
        panel.set(xlim=(0.9e-4, 1.1), ylim=(0.03, 1))
        panel.set_yticks(ticks := [0.05, 0.1, 0.2, 0.5, 1], list(map(str, ticks)))
        panel.legend(frameon=False)


if __name__ == "__main__":
    main()
