"""The report on attack complexity."""

import math
from typing import Any

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.display.json import json_keys
from vantrees.display.report import NO_BREAK, Report, Section, Typeset
from vantrees.display.shown import report_of
from vantrees.leakage.attacks.results import Attack

CONDITION = "Every bound is conditional on the constants (Assumptions C.1 and C.2)."
WHOLE_DISTANCE = (
    "With a mechanism, Delta is the whole distortion, and the constants must describe an attack "
    "whose gradients converge to the release itself. None does if its gradients are clipped or "
    "scaled to norm 1, nor for most networks. An audit's constants go with its own Delta instead."
)
PRINTED = [
    "Equations 7 and 8 say that an error of tau (1 - leakage) can occur only early, not that the "
    "attack succeeds. They assume that no record's error exceeds tau.",
    "Equations 9 and 10 are false without a further hypothesis, and weaker than that hypothesis "
    "with it. Equations 8 and 10 set a rate's unknown constant to 1.",
]
LONGEST = 10**9
# TeX cannot break a fraction, and would sooner overrun a line than leave it short.
MAY_BREAK = r"\hfil\penalty0\hfilneg\ "


def _formulas_json(result: Attack) -> dict[str, dict[str, str]]:
    from vantrees.symbolic import printing  # an audit or a design need not wait for SymPy

    forms, formulas = {"formulas": printing.source, "latex": printing.latex}, result.formulas
    return {key: {name: form(f) for name, f in formulas.items()} for key, form in forms.items()}


json_keys(
    Attack,
    merge=[_formulas_json],
    printed=lambda result: {f"equation_{e}": found for e, found in result.printed.items()},
)


def fewest(count: float) -> str:
    """A lower bound on a number of iterations."""
    return f"{int(count):,}" if count < LONGEST else rounded_down(count, 4)


def _most(result: Attack, name: str) -> str:
    if (count := getattr(result, name)) is None:
        return f"no information, as {result.reasons[name]}"
    return f"{int(count):,}" if count < LONGEST else rounded_up(count, 4)


@report_of.register
def of_attack(result: Attack) -> Report:
    goal = f"a mean error of {result.tau:.15g}"
    never = result.at_least == math.inf
    if never:
        lead = f"If the constants hold, the attack never reaches {goal}."
    else:
        most = "" if result.at_most is None else f" and at most {_most(result, 'at_most')}"
        lead = (
            f"If the constants hold, the number of iterations that reaches {goal} is at least "
            f"{fewest(result.at_least)}{most}."
        )
    valid = [
        f"iterations needed, at least: {fewest(result.at_least)}",
        f"iterations needed, at most: {_most(result, 'at_most')}",
        f"no iteration reaches tau after: {_most(result, 'last')}",
    ]
    printed = [
        f"equation {equation}, T at {'most' if equation <= 8 else 'least'}: "
        + (f"no information, as {reason}" if count is None else f"{count:.6g}")
        for equation, (count, reason) in result.printed.items()
    ]
    near, far = result.distances
    between = f"lies between {rounded_down(near)} and {rounded_up(far, 6)}"
    distance = f"is {far:.15g}" if near == far else between
    remarks = [CONDITION, f"Delta, the mean distance of a release, {distance}."]
    remarks += [WHOLE_DISTANCE] * (near != far) + PRINTED
    formulas = [_formula(*pair) for pair in result.formulas.items()]
    sections = [
        Section("Valid bounds", valid[: 1 if never else 3]),
        Section("As printed: no bounds", printed),
        Section("Formulas for T, each where its denominator is positive", formulas),
        Section("Reading it", remarks),
    ]
    return Report([lead], sections)


def _formula(name: str, expression: Any) -> Typeset:
    from vantrees.symbolic import printing

    words = name.replace("_", " ") + " as printed" * name.startswith("equation")
    text = printing.readable(expression).replace(", ", f",{NO_BREAK}")
    return Typeset(f"{words}: {text}", f"{words}:{MAY_BREAK}${printing.latex(expression)}$")
