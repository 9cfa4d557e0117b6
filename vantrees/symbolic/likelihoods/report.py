"""What a report on a log-density's information says."""

import sympy

from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.symbolic.likelihoods.information import Fisher
from vantrees.symbolic.printing import readable, source

json_keys(
    Fisher,
    omit="variable values",
    information=lambda result: source(result.information),
    latex=Fisher.latex,
    score=lambda result: source(result.score),
    log_density=lambda result: source(result.log_density),
)


@report_of.register
def of_fisher(result: Fisher) -> Report:
    names, single = result.parameters, len(result.parameters) == 1
    values = ", ".join(f"{name} = {value}" for name, value in result.values.items())
    where = [f"at {values}"] * bool(values) + [f"for {c}" for c in result.conditions[:1]]
    about = ", ".join([f"about {', '.join(names)}", *where, *result.conditions[1:]])
    lead = f"Fisher information of one observation {about} ({result.method})"
    log_density, scores, information, over, observation, is_censored = result._printed
    lead += f", as the mean over {', '.join(over)} of the formula below" * bool(over)
    sections = [
        Section(
            "Score" + " of a value that is not censored" * is_censored,
            [f"{n}: {_text(s)}" for n, s in zip(names, scores, strict=True)],
        ),
        Section(
            "Read as",
            [
                f"log-density: {_text(log_density)}",
                *(f"observation: {each}" for each in observation),
                *(f"covariate: {each}" for each in result.population),
            ],
        ),
        Section("Checks", [_checks(result)]),
    ]
    if single:
        return Report([f"{lead}:", f"  {_text(information[0])}"], sections)
    rows = [(n, *map(_text, r)) for n, r in zip(names, information.tolist(), strict=True)]
    table = Table(("", *names), rows, "l" + "r" * len(names))
    return Report([f"{lead}."], [Section("Information", table), *sections])


def _checks(result: Fisher) -> str:
    if result.method == "symbolic":
        return (
            "At test points the density has mass 1, and numerical integration agrees with the "
            "closed form. It holds only where the formula is a density."
        )
    return "The density has mass 1. No closed form was found: this value is not proved."


def _text(expression: sympy.Expr) -> str:
    """A numerical value keeps all its digits."""
    return str(expression) if expression.is_Float else readable(expression)
