"""The report on a design search, and its frontier as a figure."""

import math
from collections.abc import Sequence

from vantrees.display.figures import Axis, Curve, Figure, Guide, Look, Panel
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import figure_of, report_of
from vantrees.leakage.attacks.report import CONDITION, WHOLE_DISTANCE, fewest
from vantrees.leakage.audits.report import ONE_ATTACK
from vantrees.leakage.designs.results import Candidate, Design
from vantrees.leakage.protection.report import LABELS, LOOKS

DISTORTION = "Distortion is the exact mean squared error of a unit gradient's release."
FALLS = "Noise may help an attack, so the bound falls with it until success is ruled out."
# A logarithmic axis holds neither 0 nor, with its margins, the largest floats.
LEAST_DRAWN, LARGEST_DRAWN = 1e-100, 1e100


@report_of.register
def of_design(design: Design) -> Report:
    basis = "Against this attack" if design.measured else "If the constants hold"
    need = f"at least {design.required:,} iterations to reach a mean error of {design.tau:.4g}"
    if best := design.best:
        lead = [
            f"{basis}, the least distortion of a candidate that costs {need} is "
            f"{best.distortion:.6g}: {_named(best)}."
        ]
        if (design.bare_cost or 0) >= design.required:
            lead.append("That model meets the requirement without any noise, too.")
    else:
        lead = [f"{basis}, no candidate is shown to cost {need}. Try smaller levels."]
    rows = [
        (c.mechanism, f"{c.epsilon:g}", f"{c.size:,}", f"{c.distortion:.6g}", _cost(c))
        for c in design.frontier
    ]
    header = "mechanism", "epsilon", "parameters", "distortion", "iterations, at least"
    remarks = [DISTORTION, ONE_ATTACK]
    if not design.measured:
        remarks[1:] = f"{CONDITION} Every candidate is given the same.", FALLS, WHOLE_DISTANCE
    if any(each.mechanism == "gaussian" for each in design.frontier):
        remarks.append("The Gaussian mechanism has delta > 0, which is a weaker guarantee.")
    title = f"The frontier of {len(design.candidates):,} candidates"
    frontier = Section(title, Table(header, rows, "lrrrr"))
    return Report(lead, [frontier, Section("Reading it", remarks)])


def _named(c: Candidate) -> str:
    return f"{c.mechanism} at epsilon = {c.epsilon:.15g}, with {c.size:,} parameters"


def _cost(candidate: Candidate) -> str:
    return "never succeeds" if candidate.cost == math.inf else fewest(candidate.cost)


@figure_of.register
def figure(design: Design) -> Figure:
    finite = [each.cost for each in design.candidates if each.cost < math.inf]
    top = min(max([design.required, *finite]), LARGEST_DRAWN)
    never = max(4 * top, top**1.1)

    def curve(candidates: Sequence[Candidate], look: Look, label: str) -> Curve:
        costs = [never if c.cost == math.inf else min(c.cost, top) for c in candidates]
        distortions = [max(c.distortion, LEAST_DRAWN) for c in candidates]
        return Curve(distortions, costs, look, label, "steps-post")

    marks: list[Curve | Guide] = [curve(design.frontier, Look(width=1), "frontier")]
    for name, look in LOOKS.items():
        if own := [each for each in design.candidates if each.mechanism == name]:
            marks.append(curve(own, look, LABELS[name]))
    if design.best:
        marks.append(curve([design.best], Look("k", "", "*", size=11), "best"))
    marks.append(Guide("y", design.required, Look("0.5", "--", width=0.8), "required"))
    if len(finite) < len(design.candidates):
        marks.append(Guide("y", never, Look("0.5", ":", width=0.8), "never succeeds"))
    basis = "Measured against one attack" if design.measured else "If the constants hold"
    x, y = "Mean squared distortion", "Iterations of the attack, at least"
    return Figure([[Panel(marks, Axis(x, log=True), Axis(y, log=True), basis)]])
