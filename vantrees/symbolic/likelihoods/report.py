"""What a report on a log-density's information says."""

from typing import Any

import sympy

from vantrees.display.report import Report, Section, Table
from vantrees.display.text import as_text
from vantrees.symbolic.likelihoods.information import Fisher
from vantrees.symbolic.printing import latex, readable, source


def of_fisher(result: Fisher) -> Report:
    names, single = result.parameters, len(result.parameters) == 1
    values = ", ".join(f"{name} = {value}" for name, value in result.values.items())
    where = [f"at {values}"] * bool(values) + [f"for {c}" for c in result.conditions[:1]]
    about = ", ".join([f"about {', '.join(names)}", *where, *result.conditions[1:]])
    lead = f"Fisher information of one observation {about} ({result.method})"
    scores = [result.score] if single else result.score
    sections = [
        Section("Score", [f"{n}: {_text(s)}" for n, s in zip(names, scores, strict=True)]),
        Section(
            "Read as",
            [
                f"log-density: {_text(result.log_density)}",
                f"observation: {result.variable} in {result.support}",
            ],
        ),
        Section("Checks", [_checks(result)]),
    ]
    if single:
        return Report([f"{lead}:", f"  {_text(result.information)}"], sections)
    rows = [(n, *map(_text, r)) for n, r in zip(names, result.information.tolist(), strict=True)]
    table = Table(("", *names), rows, "l" + "r" * len(names))
    return Report([f"{lead}."], [Section("Information", table), *sections])


def fisher_text(result: Fisher) -> str:
    return as_text(of_fisher(result))


def fisher_json(result: Fisher) -> dict[str, Any]:
    return {
        "information": source(result.information),
        "latex": result.latex(),
        "score": source(result.score),
        "method": result.method,
        "parameters": result.parameters,
        "conditions": result.conditions,
        "log_density": source(result.log_density),
        "support": result.support,
    }


def fisher_latex(result: Fisher) -> str:
    def entry(value: sympy.Expr) -> str:
        return str(sympy.latex(value)) if value.is_Float else latex(value)

    names = ", ".join(
        latex(result.values.get(name, sympy.Symbol(name))) for name in result.parameters
    )
    sign = "=" if result.method == "symbolic" else r"\approx"
    rows = sympy.Matrix([result.information]).tolist()
    body = r" \\ ".join(" & ".join(map(entry, row)) for row in rows)
    if rows[1:]:
        body = rf"\left(\begin{{array}}{{{'c' * len(rows)}}}{body}\end{{array}}\right)"
    return f"I({names}) {sign} {body}"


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
