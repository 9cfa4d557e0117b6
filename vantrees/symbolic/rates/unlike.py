"""A rate for clients that all differ, as a sum over them. Its best resolution has no formula."""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from vantrees.base import limits
from vantrees.symbolic.formula import limited
from vantrees.symbolic.formula.values import substituted
from vantrees.symbolic.rates import crossings, deltas, derivation, notions, orders, regimes
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.model import RateModel
from vantrees.symbolic.rates.orders import Form, Order
from vantrees.symbolic.rates.results import Regime, Sentence, SummedRate

CLIENT, _TOTAL = sympy.Symbol("l"), sympy.Symbol("the sum")


def derived(model: RateModel, stated: list[sympy.Rel]) -> SummedRate:
    """A `Sum` would not come back from the timed process as it went, so it is put in here."""
    found, term, count = limited(_with_total, model, stated, seconds=limits.DERIVATION_SECONDS)
    total = {_TOTAL: sympy.Sum(term, (CLIENT, 1, count))}
    value, terms = (substituted(each, total) for each in (found.value, found.terms))
    best = None if found.best is None else sympy.Eq(found.best.lhs, total[_TOTAL], evaluate=False)
    return replace(found, formula=value, value=value, terms=terms, best=best)


def _with_total(
    model: RateModel, stated: list[sympy.Rel]
) -> tuple[SummedRate, sympy.Expr, sympy.Expr]:
    """With a symbol for the sum. Then its term, and the number of clients."""
    model, givens = derivation.prepared(model, stated)
    derivation.minima_of(model, givens)  # what has no rate for one client has none for many
    prior, each = (_pruned(x, givens) for x in (model.orders.prior, model.information))
    numerator, floor, count = (
        givens.late(givens.early(x))
        for x in (model.numerator, model.orders.floor, model.orders.clients)
    )
    indexed = {own: sympy.Function(x.name)(CLIENT) for x, own in model.renamings[0].items()}
    term = substituted(givens.value(Form(each)), indexed)
    before = givens.value(Form(prior))
    value = floor + numerator / (before + _TOTAL)
    best = sympy.Eq(before, _TOTAL, evaluate=False) if _has_one_peak(model, givens) else None
    usual = value if givens.over else floor + numerator / _TOTAL
    if best is not None:
        usual = floor + givens.value(Form(_pruned(model.numerator / model.orders.prior, givens)))
    free = [budget for budget in model.budgets if budget not in givens.settings]
    assumptions = derivation.assumptions_of(model, givens)
    small, other = deltas.conditions(model, givens, [{}])
    last = Sentence("The clients' terms add up, and the van Trees inequality gives the rate.")
    found = SummedRate(
        formula=value,
        value=value,
        terms=usual,
        regimes=(),
        delta_condition=small,
        sample_size=None,
        over=tuple(givens.over),
        best=best,
        each_client=tuple(_regimes(each, model, givens, free)),
        _assumptions=assumptions,
        _notes=(*givens.notes(), *other),
        _steps=(*derivation.opening_steps(model, givens), last),
        _conditions=(),
        _budgets=tuple(free),
        _settings=(),
        _has_l1=notions.PRIVACY_BY_L1 in model.limits,
    )
    return found, term, count


def _pruned(expr: sympy.Expr, givens: Givens) -> Order:
    return orders.pruned(givens.reader.order(givens.early(expr)), givens.facts_within_ranges())


def _has_one_peak(model: RateModel, givens: Givens) -> bool:
    """Whether the prior's share of the precision moves one way with the one resolution, and no
    client's share follows it. The precision is then least, up to constants, where they meet."""
    if len(givens.over) != 1:
        return False
    prior, clients = (
        {
            crossings.direction(term, givens.over[0], givens.facts.signs)
            for term in derivation.terms_of(each, model, givens)
        }
        for each in (model.orders.prior, model.information)
    )
    return prior in ({1}, {-1}) and not prior & clients


def _regimes(
    each: Order, model: RateModel, givens: Givens, free: list[sympy.Symbol]
) -> Iterator[Regime]:
    facts, sources = givens.facts_within_ranges(), derivation.sources_of(model, givens)
    for term, region in regimes.regions(each, facts):
        when = regimes.tidied(givens.late(regimes.condition(region, facts.signs, free)))
        if when is not sympy.false:
            shares = derivation.terms_of(term.expr(), model, givens)
            source = derivation.source_of(shares, sources)
            yield Regime(givens.late(term.expr()), when, {}, **source._asdict())
