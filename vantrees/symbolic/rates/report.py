"""What a report on a rate or a balance says."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sympy

from vantrees.display.latex import as_latex, escaped
from vantrees.display.report import NO_BREAK, Report, Section, Table, Typeset
from vantrees.display.text import as_text
from vantrees.symbolic import printing
from vantrees.symbolic.printing import source
from vantrees.symbolic.rates.results import (
    Balance,
    Derived,
    Part,
    Rate,
    Regime,
    SampleSize,
    Sentence,
    slots,
)

_STRUT = r"\rule[-2.5ex]{0pt}{6.5ex}"  # room for a fraction in a table's row


def plain(sentence: Sentence) -> str:
    return sentence.words.format(*map(printing.readable, sentence.formulas))


def _line(words: str, *formulas: sympy.Basic) -> Typeset:
    """It may be wrapped between comparisons, but not inside one."""
    texts = (
        re.sub("(?<! and)(?<! or) (?!and |or )", NO_BREAK, printing.readable(f)) for f in formulas
    )
    maths = [f"${printing.latex(formula)}$" for formula in formulas]
    pieces = zip(words.split("{}"), [*maths, ""], strict=True)
    return Typeset(words.format(*texts), "".join(escaped(part) + math for part, math in pieces))


def _lines(sentences: Iterable[Sentence]) -> list[Typeset]:
    return [_line(words, *formulas) for words, formulas in sentences]


def _displayed(formula: sympy.Expr) -> Typeset:
    return Typeset(NO_BREAK * 4 + _line("{}", formula), rf"\[ {printing.latex(formula)} \]")


def report(result: Derived, steps: bool = False, notes: bool = True) -> Report:
    if isinstance(result, Balance):
        lead = [_line("The minimum of {} is of order", result.formula)]
        usual = "no resolution is at an end of its range"
        own = Section("A minimiser", list(_minimiser(result.at)))
    else:
        lead = [_line("Up to a constant factor, no protocol has a mean squared error below")]
        usual = "the data outweigh the prior"
        size = result.sample_size if isinstance(result, Rate) else None
        own = Section("Sample size for a mean squared error", list(_needs(size)) if size else [])
    budgets = result._budgets if isinstance(result, Rate) else ()
    lead.append(_displayed(result.value))
    if result.terms != result.value and result.value.free_symbols:  # a number has one regime
        lead += [_line(f"In the usual regimes, where {usual}, that is"), _displayed(result.terms)]
    sections = [
        own,
        Section("Regimes", [_regime(each, budgets) for each in result.regimes]),
        Section("Derivation", _lines(result._steps) if steps else []),
        Section("Assumptions", _lines(result._assumptions)),
        Section("Notes", _lines(result._notes) if notes else []),
    ]
    return Report(lead, sections)


def text(result: Derived) -> str:
    return as_text(report(result))


def latex(result: Derived, part: Part) -> str:
    if part in ("value", "terms"):
        return printing.latex(getattr(result, part))
    return as_latex(report(result, steps=part == "steps"))


def in_notebook(result: Derived) -> str:
    """The value and its regimes, for MathJax."""
    rows = [
        rf"\quad {printing.latex(regime.value)} & {printing.latex(regime.when)}"
        for regime in result.regimes
        if regime.when is not sympy.true
    ]
    opening = r"\text{risk} \gtrsim" if isinstance(result, Rate) else r"\text{minimum} \asymp"
    table = r" \\ ".join(rows).replace(r"\mbox", r"\text")
    lines = [f"{opening} {printing.latex(result.value)}"]
    lines += [rf"\begin{{array}}{{ll}} {table} \end{{array}}"] * bool(rows)
    if isinstance(result, Rate) and result._budgets:
        bounded = ", ".join(map(printing.latex, result._budgets))
        lines.append(rf"\text{{up to constants, for bounded }} {bounded}")
    return r"$\displaystyle \begin{array}{l} " + r" \\[1ex] ".join(lines) + r" \end{array}$"


def _equations(at: Mapping[str, sympy.Expr]) -> list[sympy.Eq]:
    return [sympy.Eq(sympy.Symbol(p), value, evaluate=False) for p, value in at.items()]


def _minimiser(at: Mapping[str, sympy.Expr]) -> Iterator[Typeset]:
    for p, value in at.items():
        pieces = value.args if isinstance(value, sympy.Piecewise) else [(value, sympy.true)]
        for place, (piece, test) in enumerate(pieces):
            start = "otherwise {}" if place else "{}"
            if test is sympy.true:
                yield _line(start, *_equations({p: piece}))
            else:
                yield _line(start + " if {}", *_equations({p: piece}), test)


def _regime(regime: Regime, budgets: Sequence[sympy.Symbol]) -> Typeset:
    words, formulas = f"{regime.limit.capitalize()}: " * bool(regime.limit) + "{}", [regime.value]
    if regime.at:
        words += f" at {slots(list(regime.at))}"
        formulas += _equations(regime.at)
    if regime.when is not sympy.true:
        words += ", when {}"
        formulas.append(regime.when)
    if regime.beyond is not sympy.false:
        words += ". It starts beyond " + ("a budget of 1" if budgets[1:] else "{}")
        formulas += [] if budgets[1:] else [sympy.Eq(budgets[0], 1, evaluate=False)]
        if regime.beyond is not sympy.true:
            words += " if {}"
            formulas.append(regime.beyond)
    return _line(words + ".", *formulas)


def _needs(size: SampleSize) -> Iterator[Typeset]:
    if not size.needs:
        yield _line(
            "Up to constant factors, an error of {} is ruled out at every {}.", size.mse, size.vary
        )
    for place, need in enumerate(size.needs):
        words = "Or else" if place else "Up to constant factors, an error of {} takes"
        least = [sympy.Ge(size.vary, need.size, evaluate=False)] if need.size != 0 else []
        parts = least + [need.when] * (need.when is not sympy.true)
        if parts:
            yield _line(f"{words} {slots(parts)}.", *[size.mse] * (not place), *parts)
        else:
            yield _line("An error of {} is not ruled out at any {}.", size.mse, size.vary)


def as_json(result: Derived, steps: bool = False) -> dict[str, Any]:
    content: dict[str, Any] = {
        "formula": source(result.formula),
        "value": source(result.value),
        "terms": source(result.terms),
        "latex": printing.latex(result.value),
        "regimes": [_regime_json(each, isinstance(result, Rate)) for each in result.regimes],
        "assumptions": list(result.assumptions),
        "notes": list(result.notes),
    }
    if isinstance(result, Balance):
        content["at"] = _sources(result.at)
    if isinstance(result, Rate) and (size := result.sample_size):
        needs = [_sources(need._asdict()) for need in size.needs]
        content["sample_size"] = _sources({"mse": size.mse, "vary": size.vary}) | {"needs": needs}
    return content | ({"steps": list(result.steps)} if steps else {})


def _sources(exprs: Mapping[str, sympy.Basic]) -> dict[str, Any]:
    return {key: source(expr) for key, expr in exprs.items()}


def _regime_json(regime: Regime, of_rate: bool) -> dict[str, Any]:
    content = _sources({"value": regime.value, "when": regime.when}) | {"at": _sources(regime.at)}
    return content | ({"limit": regime.limit, "beyond": source(regime.beyond)} if of_rate else {})


def of_table(rates: Mapping[str, Rate]) -> Report:
    rows = [
        (
            title,
            Typeset(
                printing.readable(rate.terms),
                rf"{_STRUT}$\displaystyle {printing.latex(rate.terms)}$",
            ),
        )
        for title, rate in rates.items()
    ]
    lead = _line(
        "Lower bounds on the order of the mean squared error, for bounded {} and in the usual "
        "regimes. The noise and the radius are 1.",
        sympy.Symbol("rho"),
    )
    return Report([lead], [Section("Rates", Table(("problem", "rate"), rows, "ll"))])
