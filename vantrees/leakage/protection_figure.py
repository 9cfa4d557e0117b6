"""The mechanisms' distortion against the optimum under local DP."""

import numpy as np

from vantrees.base import limits
from vantrees.display.figures import Axis, Curve, Figure, Look, Panel, Rule
from vantrees.display.shown import figure_of
from vantrees.leakage.mechanisms import MECHANISMS, mechanism
from vantrees.leakage.protection import Protection, protection

POINTS = 33
LABELS = {
    "privunit2": "PrivUnit2",
    "privunitg": "PrivUnitG",
    "gaussian": "Gaussian",
    "laplace": "Laplace",
}
LOOKS = {
    name: Look(f"C{place}", "", "ox^s"[place], size=5, hollow=True)
    for place, name in enumerate(MECHANISMS)
}


@figure_of.register
def of_protection(result: Protection, delta: float = 1e-5) -> Figure:
    dim, is_local = result.dim, result.privacy == "ldp"
    level = float(np.clip(result.level if is_local else 1, limits.LEAST_EPSILON, limits.EPSILON))
    levels = np.geomspace(min(level, 0.1), max(level, min(10 * dim, 100)), POINTS).tolist()
    optima = [protection(dim, epsilon, constants=result.constants) for epsilon in levels]
    lines = {"least, unbiased": ([each.distortion for each in optima], Look())}
    for name, look in LOOKS.items():
        made = [mechanism(name, dim=dim, epsilon=epsilon, delta=delta) for epsilon in levels]
        label = LABELS[name] + f", δ = {delta:g}" * bool(made[0].delta)
        lines[label] = [each.distortion for each in made], look
    lines["van Trees floor"] = [each.floor or np.nan for each in optima], Look("0.4", "--")
    lines["rate as printed"] = [each.printed or np.nan for each in optima], Look("0.4", ":")
    if result.output != "unbiased":
        least = [protection(dim, each, output=result.output).distortion for each in levels]
        lines[f"least, output {result.output}"] = least, Look("k", "-.")
    marks: list[Curve | Rule] = [Curve(levels, y, look, name) for name, (y, look) in lines.items()]
    if is_local and level == result.level:
        marks.append(Rule("x", level))
    axes = Axis("ε of local DP", log=True), Axis("Mean squared distortion", log=True)
    return Figure([[Panel(marks, *axes, f"A unit vector of dimension {dim:,}")]])
