"""The report on protection complexity, and a figure of the mechanisms against the optimum."""

import math

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.display.figures import Axis, Curve, Figure, Guide, Look, Panel
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import figure_of, report_of
from vantrees.leakage.protection.results import Protection

RELEASES = {"unbiased": "unbiased release", "sphere": "release on the sphere", "any": "release"}
PRIVACY = {
    "ldp": "local DP",
    "mbp": "Maximum Bayesian Privacy for some prior of full support",
    "mbp-uniform": "Maximum Bayesian Privacy for the uniform prior",
    "zcdp": "local zCDP",
}
# `Protection.rate`, written out so that the command need not wait for SymPy.
RATE = "m/Min(epsilon, epsilon**2)"
RATE_LATEX = r"\frac{m}{\min\left(\epsilon, \epsilon^{2}\right)}"
LABELS = {
    "privunit2": "PrivUnit2",
    "privunitg": "PrivUnitG",
    "gaussian": "Gaussian",
    "laplace": "Laplace",
}
LOOKS = {
    name: Look(f"C{place}", "", "ox^s"[place], size=5, hollow=True)
    for place, name in enumerate(LABELS)
}

json_keys(
    Protection,
    printed="printed",
    rate=lambda _: RATE,
    latex=lambda _: RATE_LATEX,
    mechanisms=lambda result: {each.name: each.distortion for each in result._mechanisms},
)


@report_of.register
def of_protection(result: Protection) -> Report:
    values = [
        ("least distortion, proved", rounded_down(result.distortion, 8)),
        ("reached by a mechanism", rounded_up(result.attained, 8)),
        (f"van Trees floor, {result.constants} constants", rounded_down(result.floor, 8)),
    ]
    if result.printed is not None:
        values.append(("Theorem 5.4 as printed, constant 1: no bound", f"{result.printed:.6g}"))
    mechanisms = [
        (each.name + f", delta = {each.delta:g}" * bool(each.delta), rounded_up(each.distortion, 8))
        for each in result._mechanisms
    ]
    beside = Table(("", "distortion"), mechanisms, "lr") if mechanisms else ()
    sections = [
        Section("Mean squared distortion", Table(("", "value"), values, "lr")),
        Section("Unbiased mechanisms at this epsilon", beside),
        Section("Reading it", _remarks(result, bool(mechanisms))),
    ]
    return Report([_lead(result)], sections)


def _lead(result: Protection) -> str:
    release = f"{RELEASES[result.output]} of a unit vector of dimension {result.dim:,}"
    privacy = PRIVACY[result.privacy]
    if result.allowed is not None and not result.level:
        return f"A distortion of {result.allowed:.15g} needs no information: epsilon can be 0."
    if result.allowed is not None:
        enough = " About twice that is enough for every prior." * (result.privacy == "mbp")
        return (
            f"For a mean squared distortion of {result.allowed:.15g}, every {release} needs "
            f"epsilon of at least {rounded_down(result.level)}, under {privacy}.{enough}"
        )
    name = "rho" if result.privacy == "zcdp" else "epsilon"
    at = f"Under {privacy} at {name} = {result.level:.15g}"
    if result.distortion == math.inf:
        return f"{at}, there is no {release}."
    least = rounded_down(result.distortion)
    return f"{at}, no {release} has a mean squared distortion below {least}."


def _remarks(result: Protection, has_mechanisms: bool) -> list[str]:
    remarks = ["For vectors of norm C, multiply each distortion by C^2."]
    if result.privacy == "mbp":
        remarks.append(
            "The optimum depends on the prior. It lies between those of local DP at twice this "
            "level and at this level, which are the first two values (Lemma 5.1)."
        )
    if result.privacy == "zcdp":
        remarks.append("Under zCDP the optimum lies between the first two values.")
    else:
        remarks.append(
            "The rate m/min(epsilon, epsilon^2), with m the dimension, is that of unbiased "
            "releases for epsilon up to m. It is printed for the sphere, where no distortion "
            "exceeds 4."
        )
    if result.constants == "sharp":
        remarks.append("The sharp van Trees floor is this project's own, and is not peer reviewed.")
    if has_mechanisms:
        remarks.append("The Gaussian mechanism has delta > 0, so the optimum does not bind it.")
    return remarks


@figure_of.register
def figure(result: Protection, delta: float = 1e-5) -> Figure:
    optima = result._nearby("unbiased", delta)
    levels = [each.level for each in optima]
    lines = {"least, unbiased": ([each.distortion for each in optima], Look())}
    for made in zip(*(each._mechanisms for each in optima), strict=True):
        label = LABELS[made[0].name] + f", δ = {delta:g}" * bool(made[0].delta)
        lines[label] = [each.distortion for each in made], LOOKS[made[0].name]
    lines["van Trees floor"] = [each.floor or math.nan for each in optima], Look("0.4", "--")
    lines["rate as printed"] = [each.printed or math.nan for each in optima], Look("0.4", ":")
    if result.output != "unbiased":
        least = [each.distortion for each in result._nearby(result.output, delta)]
        lines[f"least, output {result.output}"] = least, Look("k", "-.")
    marks: list[Curve | Guide] = [Curve(levels, y, look, name) for name, (y, look) in lines.items()]
    if result.privacy == "ldp" and levels[0] <= result.level <= levels[-1]:
        marks.append(Guide("x", result.level))
    axes = Axis("ε of local DP", log=True), Axis("Mean squared distortion", log=True)
    return Figure([[Panel(marks, *axes, f"A unit vector of dimension {result.dim:,}")]])
