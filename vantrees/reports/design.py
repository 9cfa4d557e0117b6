"""The report on a design search, and its frontier as a figure."""

import math
from typing import Any

from vantrees import plots, storage
from vantrees.leakage.designs import Candidate, Design
from vantrees.reports.attack import CONDITION, WHOLE_DISTANCE, fewest
from vantrees.reports.inversion import ONE_ATTACK
from vantrees.reports.protection_plot import LABELS, MARKERS
from vantrees.reports.render import Report, Section, Table

DISTORTION = "Distortion is the exact mean squared error of a unit gradient's release."


def design_json(design: Design) -> dict[str, Any]:
    return vars(design) | {
        "best": design.best and design.best._asdict(),
        "frontier": [each._asdict() for each in design.frontier],
        "candidates": [each._asdict() for each in design.candidates],
    }


def of_design(design: Design) -> Report:
    basis = "Against this attack" if design.measured else "If the constants hold"
    need = f"at least {design.required:,} iterations to reach a mean error of {design.tau:.4g}"
    if best := design.best:
        lead = (
            f"{basis}, the least distortion that costs {need} is {best.distortion:.6g}: "
            f"{best.mechanism} at epsilon = {best.epsilon:g}, with {best.size:,} parameters."
        )
    else:
        lead = f"{basis}, no candidate is shown to cost {need}. Try smaller levels."
    rows = [
        (c.mechanism, f"{c.epsilon:g}", f"{c.size:,}", f"{c.distortion:.6g}", _cost(c))
        for c in design.frontier
    ]
    header = "mechanism", "epsilon", "parameters", "distortion", "iterations, at least"
    remarks = [DISTORTION, ONE_ATTACK]
    if not design.measured:
        remarks[1:] = f"{CONDITION} Every candidate is given the same.", WHOLE_DISTANCE
    if any(each.mechanism == "gaussian" for each in design.frontier):
        remarks.append("The Gaussian mechanism has delta > 0, which is a weaker guarantee.")
    title = f"The frontier of {len(design.candidates):,} candidates"
    frontier = Section(title, Table(header, rows, "lrrrr"))
    return Report([lead], [frontier, Section("Reading it", remarks)])


def _cost(candidate: Candidate) -> str:
    return "never succeeds" if candidate.cost == math.inf else fewest(candidate.cost)


def draw(design: Design, path: storage.FilePath) -> None:
    finite = [each.cost for each in design.candidates if each.cost < math.inf]
    never = min(4.0 * max(design.required, *finite, 1), 1e300)

    def points(candidates: Any) -> tuple[list[float], list[float]]:
        return [c.distortion or math.nan for c in candidates], [
            min(c.cost, never) for c in candidates
        ]

    with plots.figure(path, 7, 4.2) as figure:
        panel = figure.subplots()
        panel.step(*points(design.frontier), "k", where="post", linewidth=1, label="frontier")
        for name, marker in MARKERS.items():
            if own := [each for each in design.candidates if each.mechanism == name]:
                panel.plot(*points(own), marker, fillstyle="none", label=LABELS[name])
        if design.best:
            panel.plot(*points([design.best]), "k*", markersize=11, label="best")
        panel.axhline(design.required, color="0.5", linestyle="--", linewidth=0.8, label="required")
        if len(finite) < len(design.candidates):
            panel.axhline(never, color="0.5", linestyle=":", linewidth=0.8, label="never succeeds")
        basis = "Measured against one attack" if design.measured else "If the constants hold"
        panel.set(xscale="log", yscale="log", title=basis)
        panel.set(xlabel="Mean squared distortion", ylabel="Iterations of the attack, at least")
        figure.legend(loc="outside right center", frameon=False)
