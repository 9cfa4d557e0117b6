"""Rates: the envelopes go into the van Trees inequality, and the resolution is balanced out."""

from collections.abc import Iterator, Mapping, Sequence

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.rates import (
    balancing,
    budgets,
    crossings,
    deltas,
    notions,
    orders,
    regimes,
    sample_sizes,
    usual,
)
from vantrees.symbolic.rates.elimination import Minimum
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.model import RateModel
from vantrees.symbolic.rates.monomials import Exp, Monomial
from vantrees.symbolic.rates.notions import Source, p
from vantrees.symbolic.rates.orders import Form
from vantrees.symbolic.rates.results import Rate, Regime, Sentence, slots

_OURS = Sentence(
    "What the absolute score, bits or a small delta allow is proved in our manual, and is not peer "
    "reviewed."
)
_NOT_ROUND = "rounding p may change it too much. Take a resolution that need not be whole."


def prepared(model: RateModel, stated: list[sympy.Rel]) -> tuple[RateModel, Givens]:
    """With the kappa of each budget that may be large."""
    over = [p, *model.over]
    givens = Givens([model.precision, model.orders.floor], over, stated)
    if large := budgets.large(model, givens):
        model = model._replace(large=large)
        givens = Givens([model.precision, model.orders.floor, *large], over, stated)
        budgets.learn(large, model, givens)
    return model, givens


def derived(
    model: RateModel, stated: list[sympy.Rel], mse: sympy.Expr | None, vary: sympy.Symbol | None
) -> Rate:
    model, givens = prepared(model, stated)
    minima = minima_of(model, givens)
    ceiling = orders.reciprocal(givens.reader.order(givens.early(model.orders.floor)))
    assumptions = assumptions_of(model, givens)
    least = orders.smaller([*((each.value,) for each in minima), ceiling])
    value = Form(least, inverted=True).simplest(givens.facts)
    prior = terms_of(model.orders.prior, model, givens)
    informed = orders.smaller([usual.beyond_prior(minima, prior, givens.facts), ceiling])
    terms = Form(informed, inverted=True).simplest(givens.facts)
    free = [budget for budget in model.budgets if budget not in givens.settings]
    found = tuple(_regimes(value, minima, model, givens, free))
    notes = (*balancing.unlisted(value), *givens.notes())
    size, caveats = (None, []) if mse is None else sample_sizes.of(value, mse, vary, model, givens)
    small, other = deltas.conditions(model, givens, _private_places(minima, model, givens))

    return Rate(
        formula=givens.exact(
            model.numerator / (model.orders.prior + model.information) + model.orders.floor
        ),
        value=givens.value(value),
        terms=givens.value(terms, as_sum=True),
        regimes=found,
        delta_condition=small,
        _assumptions=assumptions,
        _notes=(*notes, *other, *caveats, *_warnings(givens, [givens.value(value), mse])),
        _steps=(*opening_steps(model, givens), *_steps(model, minima, value, terms, givens)),
        sample_size=size,
        _conditions=tuple(givens.late(r) for r in givens.conditions if not r.has(*givens.over)),
        _budgets=tuple(free),
        _settings=tuple(sympy.Eq(*pair, evaluate=False) for pair in givens.settings.items()),
        _has_l1=notions.PRIVACY_BY_L1 in model.limits,
    )


def minima_of(model: RateModel, givens: Givens) -> list[Minimum]:
    """Of the precision, if its reciprocal is a rate."""
    minima = balancing.minima_of(model.precision, givens)
    if not all(each.rows for each in minima):
        raise InputError(
            "the rate is infinite, since the loss outgrows the prior and the information. "
            'Check the envelopes, or limit the resolution, as in "p = d" or "p <= k".'
        )
    _check_rounding(minima, givens)
    return minima


def _check_rounding(minima: Sequence[Minimum], givens: Givens) -> None:
    """A dimension is whole. Rounding it up is harmless against a rising power, and otherwise
    changes exp(-p^b) by a constant factor only if b <= 1."""
    for stage in (stage for each in minima for stage in each.stages if stage.p == p):
        for up, down, _ in stage.meetings():
            fast = crossings.scale(down.monomial, p)
            if isinstance(fast, Exp) and (not up.terms or fast in up.monomial.powers):
                excess = fast.inner.powers[p] - 1
                if excess and givens.facts.signs.of(excess) != -1:
                    raise crossings.out_of_reach(down.monomial, _NOT_ROUND)


def terms_of(information: sympy.Expr, model: RateModel, givens: Givens) -> frozenset[Monomial]:
    """Those that it adds to the precision."""
    order = givens.reader.order(givens.early(information / model.numerator))
    return frozenset(orders.terms_of(order))


def sources_of(model: RateModel, givens: Givens) -> dict[Source, frozenset[Monomial]]:
    return {key: terms_of(model.total(x), model, givens) for key, x in model.limits.items()}


def source_of(terms: frozenset[Monomial], sources: Mapping[Source, frozenset[Monomial]]) -> Source:
    """The first of them that, with those before it, accounts for all these terms."""
    *first, last = sources
    for source in first:
        if not (terms := terms - sources[source]):
            return source
    return last


def _private_places(
    minima: Sequence[Minimum], model: RateModel, givens: Givens
) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
    """The best resolutions of each case that rests on the guarantee and leads somewhere."""
    unconditional = [x for key, x in sources_of(model, givens).items() if key.limit != "privacy"]
    unconditional.append(terms_of(model.orders.prior, model, givens))
    # Of two cases with one value, the one that needs no condition is kept.
    is_private = {each.branch: bool(set(each.branch).difference(*unconditional)) for each in minima}
    by_value = {x.value: x for x in sorted(minima, key=lambda x: not is_private[x.branch])}
    for value in orders.leading_branches(tuple(reversed(by_value)), givens.facts):
        if is_private[by_value[value].branch]:
            yield {x: Form(at).expr() for x, at in by_value[value].minimiser(givens).items()}


def _regimes(
    value: Form,
    minima: Sequence[Minimum],
    model: RateModel,
    givens: Givens,
    free: Sequence[sympy.Symbol],
) -> Iterator[Regime]:
    prior, sources = terms_of(model.orders.prior, model, givens), sources_of(model, givens)
    for term, region, regime in balancing.regimes_of(value, minima, givens, free, True):
        ways = [row.terms - prior for each in minima for row in each.rows if row.monomial == term]
        if parts := min(ways, key=len, default=None):
            source = source_of(parts, sources)
        else:
            source = Source("floor" if parts is None else "prior", "")
        beyond = givens.late(regimes.beyond_one(region, givens.facts, free))
        yield regime._replace(**source._asdict(), beyond=regimes.tidied(beyond))


def assumptions_of(model: RateModel, givens: Givens) -> tuple[Sentence, ...]:
    found = list(model.setting)
    found += [] if model.is_published else [_OURS]
    if small := tuple(model.budgets):
        words = f"The rate holds only for bounded {slots(small)}: beyond 1 its constant decays."
        found.append(Sentence(words, small))
    for budget, kappa in model.large.items():
        words = "{} may be large, so {} takes the place of {}. A constant factor in {} matters."
        formulas = budget, givens.early(kappa), model.kappas[budget].small, budget
        found.append(Sentence(words, formulas))
    return *found, *givens.assumptions()


def _warnings(givens: Givens, figures: Sequence[sympy.Expr | None]) -> Iterator[Sentence]:
    if givens.numbers and any(
        each is not None and givens.exact(each).is_number for each in figures
    ):
        yield Sentence("These figures leave out unknown constants. For a proved one, use bound.")


def opening_steps(model: RateModel, givens: Givens) -> Iterator[Sentence]:
    early, given = givens.early, model.orders
    yield Sentence(
        "In dimension {}, one observation's information has operator norm at most of order {} "
        "and trace {}. The prior's has trace {}.",
        tuple(map(early, (p, given.op, given.trace, given.prior))),
    )
    if notions.PRIVACY_BY_L1 in model.limits:
        words = "The squares of the mean absolute scores add up to at most the order {}."
        yield Sentence(words, (early(given.l1),))
    whose = "Client l's information" if model.clients.unlike else "The transcript's information"
    yield Sentence(whose + " then has trace at most of order {}.", (early(model.information),))
    if given.scale != 1:
        words = "The loss is at least of order {} times the parameters' squared error."
        yield Sentence(words, (early(given.scale),))


def _steps(
    model: RateModel, minima: Sequence[Minimum], value: Form, terms: Form, givens: Givens
) -> Iterator[Sentence]:
    theorem = model.notion.theorem if model.is_published else notions.NOTIONS["none"].theorem
    words = f"By {theorem}, the reciprocal of the risk is at most of order {{}}."
    yield Sentence(words, (givens.early(model.precision),))
    yield from balancing.steps_of(minima, givens)
    if (floor := givens.early(model.orders.floor)) != 0:
        yield Sentence("Apart from that, the risk is at least of order {}.", (floor,))
    yield Sentence(
        "Take reciprocals, and drop the terms that never lead. The rate is {}.", (value.expr(),)
    )
    yield Sentence("Where the data outweigh the prior, that is {}.", (terms.expr(as_sum=True),))
