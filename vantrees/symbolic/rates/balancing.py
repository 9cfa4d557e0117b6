"""The order of the minimum of a formula over its resolutions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import canonical, limited
from vantrees.symbolic.formula.values import minimum
from vantrees.symbolic.rates import elimination, orders, regimes, usual
from vantrees.symbolic.rates.elimination import Minimum
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import AtMostOne
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Form, Order
from vantrees.symbolic.rates.results import Balance, Regime, Sentence, slots
from vantrees.symbolic.rates.statements import check_relevant, expression, relations

MOST_STEPS = 60
_LETTERS = ("m", "n", "rho", "alpha", "d", "k", "q", "r", "s", "sigma", "R")


def balance(
    formula: str | sympy.Expr,
    over: str | Iterable[str] = "p",
    *,
    assume: str | Iterable[str] = (),
    values: Mapping[str, Any] | None = None,
) -> Balance:
    """The order of the minimum of `formula` over the resolutions that `over` names.

    The formula is text or SymPy: sums, products, min and max of powers, logarithms and
    exponentials. `assume` holds comparisons, such as "alpha > 1/2" or the range "1 <= p <= k". A
    resolution with no lower end is at least 1. `values` maps symbols' names to numbers or formulas.
    """
    resolutions = resolutions_of(over)
    known = known_names(resolutions)
    expr, stated = expression("the formula", formula, known), relations(assume, values, known)
    check_relevant(stated, [expr])
    for p in resolutions:
        if not any(each.has(p) for each in (expr, *stated)):
            names = sorted(map(str, expr.free_symbols))
            hint = checks.suggestion(p.name, names) if names else "Add it."
            raise InputError(f"the formula has no {p} to minimise over. {hint}")
    return limited(_balance, expr, resolutions, stated, seconds=limits.DERIVATION_SECONDS)


def known_names(resolutions: Iterable[sympy.Symbol]) -> list[str]:
    return [*_LETTERS, *map(str, resolutions)]


def resolutions_of(over: Any, once: bool = True) -> list[sympy.Symbol]:
    names = checks.listed("over", [over] if isinstance(over, sympy.Symbol) else over)
    found = [sympy.Symbol(canonical(str(name))) for name in names]
    found = found if once else list(dict.fromkeys(found))
    if not 1 <= len(set(found)) == len(found) <= limits.RESOLUTIONS:
        raise InputError(f"minimise over 1 to {limits.RESOLUTIONS} symbols, and name each once.")
    return found


def _balance(expr: sympy.Expr, over: list[sympy.Symbol], stated: list[sympy.Rel]) -> Balance:
    givens = Givens([expr], over, stated)
    minima = minima_of(expr, givens)
    assumptions = tuple(givens.assumptions())
    value = Form(orders.smaller((each.value,) for each in minima)).simplest(givens.facts)
    terms = Form(usual.inside_ranges(minima, givens.facts)).simplest(givens.facts)
    fixed = {p.name: givens.late(givens.early(p)) for p in over if p not in givens.over}
    found = [regime for _, _, regime in regimes_of(value, minima, givens)]
    steps = [
        *steps_of(minima, givens),
        Sentence("Drop the terms that never lead. The minimum is of order {}.", (value.expr(),)),
    ]
    return Balance(
        value=givens.value(value),
        terms=givens.value(terms, as_sum=True),
        at=fixed | _minimiser(minima, givens),
        regimes=tuple(found),
        _assumptions=assumptions,
        _notes=(*unlisted(value), *givens.notes()),
        _steps=tuple(steps),
        _budgets=(),
        formula=expr,
    )


def minima_of(expr: sympy.Expr, givens: Givens) -> list[Minimum]:
    """One for each branch. That the ranges are not empty becomes an assumption."""
    order = givens.reader.order(givens.early(expr))
    if not order:
        raise InputError("the formula divides by zero at the values given.")
    givens.check_functions(order)
    minima = [elimination.minimise(branch, givens) for branch in order]
    for need in minima[0].needs:
        if not givens.facts.imply(AtMostOne(need)):
            givens.facts.known.append(AtMostOne(need))
            relation = regimes.comparison(need, givens.facts.signs)
            if relation is sympy.false:
                raise InputError("the assumptions leave a range empty.")
            if relation is not sympy.true:
                givens.require(relation)
    return minima


def _minimiser(minima: Sequence[Minimum], givens: Givens) -> dict[str, sympy.Expr]:
    """That of whichever branch has the least minimum."""
    by_value = {each.value: each for each in minima}
    leading: Order = orders.leading_branches(tuple(by_value), givens.facts)
    values = [givens.value(Form(orders.pruned((each,), givens.facts))) for each in leading]
    tests = [
        sympy.Le(value, rest, evaluate=value.is_number and rest.is_number)
        for place, value in enumerate(values[:-1])
        for rest in [minimum(*values[place + 1 :])]
    ]
    best = [by_value[each].minimiser(givens) for each in leading]
    return {
        p.name: _first_that_holds([givens.value(Form(each[p])) for each in best], tests)
        for p in givens.over
    }


def _first_that_holds(values: Sequence[sympy.Expr], tests: Sequence[sympy.Basic]) -> sympy.Expr:
    pieces = []
    for value, test in zip(values, [*tests, sympy.true], strict=True):
        if test is not sympy.false:
            pieces.append((value, test))
        if test is sympy.true:
            break
    same = all(value == pieces[0][0] for value, _ in pieces)
    return pieces[0][0] if same else sympy.Piecewise(*pieces, evaluate=False)


def regimes_of(
    form: Form,
    minima: Sequence[Minimum],
    givens: Givens,
    budgets: Sequence[sympy.Symbol] = (),
    reciprocal: bool = False,
) -> Iterator[tuple[Monomial, regimes.Region, Regime]]:
    """Each with the leading term of the minimum. `form` is the minimum, or its `reciprocal`."""
    if unlisted(form):
        return
    for term, region in regimes.regions(form.order, givens.facts):
        when = regimes.tidied(givens.late(regimes.condition(region, givens.facts.signs, budgets)))
        if when is not sympy.false:
            value = form.value_of(term)
            leading = value**-1 if reciprocal else value
            places = elimination.places(leading, minima, givens)
            at = {p.name: givens.late(places[p].expr()) for p in givens.over if p in places}
            yield leading, region, Regime(givens.late(value.expr()), when, at)


def unlisted(form: Form) -> list[Sentence]:
    if orders.size(form.order) <= limits.REGIMES:
        return []
    words = f"The regimes are not listed, since the value has over {limits.REGIMES} terms."
    return [Sentence(words)]


def steps_of(minima: Sequence[Minimum], givens: Givens) -> list[Sentence]:
    found = list(islice(_steps(minima, givens), MOST_STEPS + 1))
    return found[:MOST_STEPS] + [Sentence("The rest goes the same way.")] * len(found[MOST_STEPS:])


def _steps(minima: Sequence[Minimum], givens: Givens) -> Iterator[Sentence]:
    several = len(minima) > 1
    yield Sentence(
        "Up to constants a sum is a maximum."
        + f" Move each min outside: the result is the least of {len(minima)} cases." * several
    )
    for number, each in enumerate(minima, 1):
        opening, whole = f"Case {number}: " * several, Form((each.branch,)).expr()
        if not givens.over:
            yield Sentence(opening + "{}.", (whole,))
            continue
        words = f"{'minimise' if several else 'Minimise'} {{}} over {slots(givens.over)}."
        yield Sentence(opening + words, (whole, *givens.over))
        for stage in each.stages:
            yield from _meetings(stage)
        yield Sentence("So its minimum is {}.", (Form((each.value,)).expr(),))


def _meetings(stage: elimination.Stage) -> Iterator[Sentence]:
    for up, down, met in stage.meetings():
        place = sympy.Eq(stage.p, stage.place(up, down).expr(), evaluate=False)
        rising, falling, value = (row.monomial.expr() for row in (up, down, met))
        if up.terms and down.terms:
            words = "The rising {} meets the falling {} at {}, where both are {}."
            yield Sentence(words, (rising, falling, place, value))
        elif up.terms:
            yield Sentence(
                "The rising {} is least at the lower end {}: {}.", (rising, place, value)
            )
        elif down.terms:
            yield Sentence(
                "The falling {} is least at the upper end {}: {}.", (falling, place, value)
            )
    levels = dict(stage.levels())
    for row, level in levels.items():
        yield Sentence("{} is never below {}.", (row.monomial.expr(), level.monomial.expr()))
    for rows, others, limit in (
        (stage.rising, stage.falling, 0),
        (stage.falling, stage.rising, sympy.oo),
    ):
        for row in rows if not others else ():
            if row.terms and row not in levels:
                words = "Nothing opposes {}, which vanishes as {} tends to {}."
                yield Sentence(words, (row.monomial.expr(), stage.p, sympy.S(limit)))
