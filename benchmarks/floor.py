"""The README's figure, of measured error above the proved floor: python -m benchmarks.floor"""

from pathlib import Path

import numpy as np

import vantrees as vt
from benchmarks.simulation import gaussian_mean, sharp
from vantrees.display import drawing
from vantrees.display.figures import Axis, Band, Curve, Figure, Legend, Look, Panel

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "floor.png"
TRIALS = 200
FLOORS = {"sharp": ("-", "this project's floor"), "published": ("--", "the paper's floor")}


def study(rho):
    return gaussian_mean(dim=20, count=10, n=1000, rho=rho)


def main():
    budgets = np.geomspace(1e-4, 1, 9)
    runs = [sharp(study(rho), TRIALS, protocols="clipped-mean") for rho in budgets]
    errors = np.sqrt([run.risk for run in runs])
    marks = [Curve(budgets, errors, Look("k", "", "D", size=4), "a real protocol, simulated")]
    for rho, run in zip(budgets, runs, strict=True):
        ratio, noise = run.ratio**0.5, run.standard_error / run.risk / 2
        print(f"rho = {rho:.2g}: {ratio:.2f} times the sharp floor, to within {noise:.1%}")

    dense = np.geomspace(1e-4, 1, 400)  # a chord across the corner would lie above the floor
    for constants, (line, label) in FLOORS.items():
        floors = [vt.lower_bound(study(rho), constants=constants).rmse for rho in dense]
        marks.append(Curve(dense, floors, Look("C0", line), label))
        marks.append(Band(dense, 0.03, floors, "C0"))
    x = Axis("Each client's privacy budget rho (smaller is more private)", True, (0.9e-4, 1.1))
    y = Axis("Root mean squared error", log=True, range=(0.03, 1))
    panel = Panel(marks, x, y, "The shaded errors are ruled out for every protocol")
    drawing.draw(Figure([[panel]], (7.5, 3.6), [Legend("below")]), FIGURE)


if __name__ == "__main__":
    main()
