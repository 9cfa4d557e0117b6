"""What a report on a rate or a balance says."""

import re
from collections.abc import Iterator, Mapping, Sequence

import sympy

from vantrees.display.json import json_keys
from vantrees.display.latex import escaped
from vantrees.display.report import NO_BREAK, Report, Section, Table, Typeset
from vantrees.display.shown import report_of
from vantrees.symbolic import printing
from vantrees.symbolic.rates.results import Balance, Derived, Rate, Regime, SampleSize, slots

_STRUT = r"\rule[-2.5ex]{0pt}{6.5ex}"  # room for a fraction in a table's row


json_keys(
    Derived,
    "sample_size",
    latex=Derived.latex,
    assumptions="assumptions",
    notes="notes",
    merge=[lambda x: {k: v for k in ("sample_size", "steps") if (v := getattr(x, k, None))}],
)
json_keys(
    Regime,
    "limit beyond",
    merge=[lambda x: {"limit": x.limit, "beyond": x.beyond} if x.limit else {}],
)


def _line(words: str, *formulas: sympy.Basic) -> Typeset:
    """It may be wrapped between comparisons, but not inside one."""
    texts = (
        re.sub("(?<! and)(?<! or) (?!and |or )", NO_BREAK, printing.readable(f)) for f in formulas
    )
    maths = [f"${printing.latex(formula)}$" for formula in formulas]
    pieces = zip(words.split("{}"), [*maths, ""], strict=True)
    return Typeset(words.format(*texts), "".join(escaped(part) + math for part, math in pieces))


def _displayed(formula: sympy.Expr) -> Typeset:
    return Typeset(NO_BREAK * 4 + _line("{}", formula), rf"\[ {printing.latex(formula)} \]")


@report_of.register
def of_balance(result: Balance, steps: bool = False) -> Report:
    opening = _line("The minimum of {} is of order", result.formula)
    own = Section("A minimiser", list(_minimiser(result.at)))
    return _of_either(result, opening, "no resolution is at an end of its range", own, steps)


@report_of.register
def of_rate(result: Rate, steps: bool = False) -> Report:
    opening = "Up to a constant factor, no protocol has a mean squared error below"
    size = result.sample_size
    own = Section("Sample size for a mean squared error", list(_needs(size)) if size else [])
    return _of_either(result, opening, "the data outweigh the prior", own, steps)


def _of_either(result: Derived, opening: str, usual: str, own: Section, steps: bool) -> Report:
    lead = [opening, _displayed(result.value)]
    if result.terms != result.value and result.value.free_symbols:  # a number has one regime
        lead += [f"In the usual regimes, where {usual}, that is", _displayed(result.terms)]
    derivation, assumptions, notes = (
        [_line(words, *formulas) for words, formulas in sentences]
        for sentences in (result._steps if steps else (), result._assumptions, result._notes)
    )
    sections = [
        own,
        Section("Regimes", [_regime(each, result._budgets) for each in result.regimes]),
        Section("Derivation", derivation),
        Section("Assumptions", assumptions),
    ]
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
