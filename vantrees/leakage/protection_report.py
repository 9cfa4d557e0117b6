"""The report on protection complexity."""

import math
from dataclasses import asdict
from typing import Any

from vantrees.base import limits
from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.display.report import Report, Section, Table
from vantrees.leakage.mechanisms import MECHANISMS, Mechanism, mechanism
from vantrees.leakage.protection import Protection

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


def _mechanisms(result: Protection, delta: float) -> list[Mechanism]:
    comparable = result.output == "unbiased" and result.privacy in ("ldp", "mbp")
    if not comparable or not limits.LEAST_EPSILON <= result.level <= limits.EPSILON:
        return []
    return [mechanism(n, dim=result.dim, epsilon=result.level, delta=delta) for n in MECHANISMS]


def protection_json(result: Protection, delta: float) -> dict[str, Any]:
    return asdict(result) | {
        "printed": result.printed,
        "rate": RATE,
        "latex": RATE_LATEX,
        "mechanisms": {each.name: each.distortion for each in _mechanisms(result, delta)},
    }


def of_protection(result: Protection, delta: float = 1e-5) -> Report:
    values = [
        ("least distortion, proved", rounded_down(result.distortion, 8)),
        ("reached by a mechanism", rounded_up(result.attained, 8)),
        (f"van Trees floor, {result.constants} constants", rounded_down(result.floor, 8)),
    ]
    if result.printed is not None:
        values.append(("Theorem 5.4 as printed, constant 1: no bound", f"{result.printed:.6g}"))
    mechanisms = [
        (each.name + f", delta = {delta:g}" * bool(each.delta), rounded_up(each.distortion, 8))
        for each in _mechanisms(result, delta)
    ]
    return Report(
        _lead(result),
        [
            Section("Mean squared distortion", Table(("", "value"), values, "lr")),
            Section(
                "Unbiased mechanisms at this epsilon",
                Table(("", "distortion"), mechanisms, "lr") if mechanisms else [],
            ),
            Section("Reading it", _remarks(result, bool(mechanisms))),
        ],
    )


def _lead(result: Protection) -> list[str]:
    release = f"{RELEASES[result.output]} of a unit vector of dimension {result.dim:,}"
    privacy = PRIVACY[result.privacy]
    if result.allowed is not None and not result.level:
        return [f"A distortion of {result.allowed:.15g} needs no information: epsilon can be 0."]
    if result.allowed is not None:
        enough = " About twice that is enough for every prior." * (result.privacy == "mbp")
        return [
            f"For a mean squared distortion of {result.allowed:.15g}, every {release} needs "
            f"epsilon of at least {rounded_down(result.level)}, under {privacy}.{enough}"
        ]
    name = "rho" if result.privacy == "zcdp" else "epsilon"
    at = f"Under {privacy} at {name} = {result.level:.15g}"
    if result.distortion == math.inf:
        return [f"{at}, there is no {release}."]
    least = rounded_down(result.distortion)
    return [f"{at}, no {release} has a mean squared distortion below {least}."]


def _remarks(result: Protection, has_mechanisms: bool) -> list[str]:
    remarks = ["For vectors of norm C, multiply each distortion by C^2."]
    if result.privacy == "mbp":
        remarks.append(
            "The optimum depends on the prior. It lies between those of local DP at twice this "
            "level and at this level, which are the first two values (Lemma 5.1)."
        )
    if result.privacy == "zcdp":
        remarks.append("Under zCDP the optimum is not known. It lies between the first two values.")
    else:
        remarks.append(
            "The rate m/min(epsilon, epsilon^2), with m the dimension, is that of unbiased "
            "releases for epsilon up to m. It is printed for the sphere, where no distortion "
            "exceeds 4."
        )
    if has_mechanisms:
        remarks.append("The Gaussian mechanism has delta > 0, so the optimum does not bind it.")
    return remarks
