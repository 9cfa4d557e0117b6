"""What a report on a rate or a balance says."""

import re
from collections.abc import Iterator, Mapping, Sequence

import sympy

from vantrees.display.json import json_keys
from vantrees.display.latex import escaped
from vantrees.display.report import NO_BREAK, Report, Section, Table, Typeset
from vantrees.display.shown import report_of
from vantrees.symbolic import printing
from vantrees.symbolic.rates.results import (
    Balance,
    Derived,
    Rate,
    Regime,
    SampleSize,
    SummedRate,
    slots,
)

_STRUT = r"\rule[-2.5ex]{0pt}{6.5ex}"  # room for a fraction in a table's row
_NO_PROTOCOL = "Up to a constant factor, no protocol has a mean squared error"
_METHODS = {"fisher": ", by the Fisher information", "l1": ", by the mean absolute score"}


def _optional(result: Derived) -> dict[str, object]:
    found = {key: getattr(result, key, None) for key in ("sample_size", "delta_condition")}
    found["steps"] = result.steps or None
    return {key: value for key, value in found.items() if value is not None}


json_keys(
    Derived,
    "sample_size delta_condition",
    latex=Derived.latex,
    assumptions="assumptions",
    notes="notes",
    merge=[_optional],
)
json_keys(
    Regime,
    "limit beyond method",
    merge=[
        lambda x: {key: getattr(x, key) for key in ("limit", "beyond", "method")} if x.limit else {}
    ],
)


def _line(words: str, *formulas: sympy.Basic) -> Typeset:
    """It may be wrapped between comparisons, but not inside one."""
    texts = (
        re.sub("(?<! and)(?<! or) (?!and |or )", NO_BREAK, printing.readable(f)) for f in formulas
    )
    maths = [f"${printing.latex(formula, inline=True)}$" for formula in formulas]
    pieces = zip(words.split("{}"), [*maths, ""], strict=True)
    return Typeset(words.format(*texts), "".join(escaped(part) + math for part, math in pieces))


def _displayed(formula: sympy.Basic) -> Typeset:
    return Typeset(NO_BREAK * 4 + _line("{}", formula), rf"\[ {printing.latex(formula)} \]")


@report_of.register
def of_balance(result: Balance, steps: bool = False) -> Report:
    lead = [_line("The minimum of {} is of order", result.formula), _displayed(result.value)]
    lead += _usual(result, "no resolution is at an end of its range")
    own = Section("A minimiser", list(_minimiser(result.at)))
    return _report(result, lead, [own, _regimes("Regimes", result.regimes, result)], steps)


@report_of.register
def of_rate(result: Rate, steps: bool = False) -> Report:
    lead = [_line(f"{_NO_PROTOCOL} below"), _displayed(result.value)]
    lead += [*_usual(result, "the data outweigh the prior"), *_delta(result)]
    size = result.sample_size
    own = Section("Sample size for a mean squared error", list(_needs(size)) if size else [])
    return _report(result, lead, [own, _regimes("Regimes", result.regimes, result)], steps)


@report_of.register
def of_summed_rate(result: SummedRate, steps: bool = False) -> Report:
    lead = [_line(f"{_NO_PROTOCOL} below"), _displayed(result.value)]
    if result.over:
        lead.append(_line(f"That holds for any {slots(result.over)} in range.", *result.over))
    else:
        lead += _usual(result, "the data outweigh the prior")
    if result.best is not None:
        lead += [_line("The best {} solves", *result.over), _displayed(result.best)]
        words = "or is the nearest end of its range. At a root in range, the rate is"
        lead += [_line(words), _displayed(result.terms)]
    each = _regimes("The term of client l", result.each_client, result)
    return _report(result, [*lead, *_delta(result)], [each], steps)


def _usual(result: Derived, where: str) -> list[Typeset]:
    if result.terms == result.value or not result.value.free_symbols:  # a number has one regime
        return []
    if result.terms.atoms(sympy.log) - result.value.atoms(sympy.log):
        where += " and each logarithm is large"
    return [_line(f"In the usual regimes, where {where}, that is"), _displayed(result.terms)]


def _delta(result: Rate) -> list[Typeset]:
    if result.delta_condition is None:
        return []
    if result.delta_condition is sympy.true:
        return [_line("This needs no further condition on delta, whatever the score's tails.")]
    words = "Whatever the score's tails, this holds while"
    return [_line(words), _displayed(result.delta_condition)]


def _regimes(title: str, regimes: Sequence[Regime], result: Derived) -> Section:
    has_l1 = isinstance(result, Rate) and result._has_l1
    return Section(title, [_regime(each, result._budgets, has_l1) for each in regimes])


def _report(result: Derived, lead: list[Typeset], own: list[Section], steps: bool) -> Report:
    derivation, assumptions, notes = (
        [_line(words, *formulas) for words, formulas in sentences]
        for sentences in (result._steps if steps else (), result._assumptions, result._notes)
    )
    sections = [*own, Section("Derivation", derivation), Section("Assumptions", assumptions)]
    return Report(lead, sections, notes)


@printing.in_notebook.register
def in_notebook(result: Derived) -> str:
    """The value and its regimes."""
    rows = [
        rf"\quad {printing.latex(regime.value)} & {printing.latex(regime.when)}"
        for regime in result.regimes
        if regime.when is not sympy.true
    ]
    opening = r"\text{risk} \gtrsim" if isinstance(result, Rate) else r"\text{minimum} \asymp"
    table = r" \\ ".join(rows).replace(r"\mbox", r"\text")
    lines = [f"{opening} {printing.latex(result.value)}"]
    lines += [rf"\begin{{array}}{{ll}} {table} \end{{array}}"] * bool(rows)
    if isinstance(result, SummedRate) and result.best is not None:
        lines.append(rf"\text{{best at }} {printing.latex(result.best)}")
    if isinstance(result, Rate) and result.delta_condition not in (None, sympy.true):
        condition = printing.latex(result.delta_condition).replace(r"\mbox", r"\text")
        lines.append(rf"\text{{while }} {condition}")
    if result._budgets:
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


def _regime(regime: Regime, budgets: Sequence[sympy.Symbol], has_l1: bool) -> Typeset:
    title = regime.limit.capitalize() + _METHODS.get(regime.method, "") * has_l1
    words, formulas = f"{title}: " * bool(title) + "{}", [regime.value]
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


def of_table(rates: Mapping[str, Rate]) -> Report:
    def cell(terms: sympy.Expr) -> Typeset:
        maths = rf"{_STRUT}$\displaystyle {printing.latex(terms)}$"
        return Typeset(printing.readable(terms), maths)

    rows = [(title, cell(rate.terms)) for title, rate in rates.items()]
    lead = _line(
        "Lower bounds on the order of the mean squared error, for bounded {} and in the usual "
        "regimes. The noise and the radius are 1.",
        sympy.Symbol("rho"),
    )
    return Report([lead], [Section("Rates", Table(("problem", "rate"), rows, "ll"))])
