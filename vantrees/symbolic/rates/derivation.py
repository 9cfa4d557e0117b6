"""Rates: the envelopes go into the van Trees inequality, and the resolution is balanced out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.symbolic import formula
from vantrees.symbolic.rates import balancing, budgets, orders, regimes, sample_sizes, usual
from vantrees.symbolic.rates.catalogue import CATALOGUE, TABLE, Envelopes
from vantrees.symbolic.rates.elimination import Minimum
from vantrees.symbolic.rates.givens import Givens, check_relevant, expression, relations
from vantrees.symbolic.rates.model import KNOWN, NOTIONS, Privacy, RateModel, dimension, model_of, p
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Form
from vantrees.symbolic.rates.results import Rate, Regime, Sentence, slots

Formula: TypeAlias = str | float | sympy.Expr


def rate(
    name: str | None = None,
    *,
    op: Formula | None = None,
    trace: Formula | None = None,
    prior: Formula | None = None,
    floor: Formula | None = None,
    assume: str | Iterable[str] = (),
    values: Mapping[str, Formula] | None = None,
    privacy: Privacy = "zcdp",
    central_dp: bool = False,
    local_dp: bool = False,
    groups: int = 1,
    per_group: str | Iterable[str] = (),
    mse: Formula | None = None,
    vary: str | None = None,
) -> Rate:
    """A lower bound on the order of the mean squared error, for m clients of n observations:

        floor + sup over p >= 1 of p^2 / (prior + m min(rho n^2 op, n trace))

    - `name`: "gaussian-mean", "missing-features", "linear-regression", "target-prediction",
      "nonparametric-regression", "functional-mean-independent" or "functional-mean-common".
    - `op`, `trace`, `prior`, `floor`: formulas in the dimension p that state your own model, or
      replace part of the named one. They bound the operator norm and the trace of one observation's
      information and the trace of the prior's; `floor` is a lower bound from another argument.
    - `assume`, `values`: as for `balance`.
    - `privacy`: "zcdp", "pure", "approximate" or "none".
    - `central_dp`, `local_dp`: one client; one observation for each client.
    - `groups`, `per_group`: each of that many groups has its own m, n and rho, and its own value of
      the symbols in `per_group`.
    - `mse`, `vary`: also find the sample size that this error takes: that of the symbol `vary`, by
      default n.
    """
    envelopes = _envelopes(name, {"op": op, "trace": trace, "prior": prior, "floor": floor})
    model = model_of(
        envelopes,
        checks.choice("privacy", privacy, NOTIONS),
        checks.whole("groups", groups, 1, limits.RATE_GROUPS),
        checks.listed("per_group", per_group),
        checks.flag("central_dp", central_dp),
        checks.flag("local_dp", local_dp),
    )
    stated = relations(assume, values, KNOWN)
    check_relevant(stated, [p, *model.formulas, *model.relations])
    stated = [*model.relations, *stated]
    # No assumption can admit a dimension below 1: the supremum would not be a lower bound.
    stated += [*dimension(model, stated), sympy.Ge(p, 1, evaluate=False)]
    if mse is None and vary is not None:
        raise InputError("vary names the sample size for a target error; give that mse too.")
    target = None if mse is None else expression("mse", mse, KNOWN)
    varied = None if vary is None else sympy.Symbol(formula.canonical(vary))
    return formula.limited(_rate, model, stated, target, varied, seconds=limits.DERIVATION_SECONDS)


def rate_table() -> dict[str, Rate]:
    """A dict from the title of each problem of the paper's Table 1 to its `Rate`, derived anew."""
    return {title: rate(name, assume=values or ()) for title, name, values in TABLE}


def _envelopes(name: str | None, own: Mapping[str, Any]) -> Envelopes:
    own = {key: value for key, value in own.items() if value is not None}
    if name is not None:
        entry = CATALOGUE[checks.choice("the model", name, CATALOGUE)]
        changed = {key: Envelopes._field_defaults[key] for key in ("setting", "rank") if own}
        return entry._replace(**own, **changed)
    if missing := [key for key in ("op", "trace", "prior") if key not in own]:
        raise InputError(
            f"{missing[0]} is missing. Give op, trace and prior, or one of {', '.join(CATALOGUE)}."
        )
    return Envelopes(**own)


def _rate(
    model: RateModel, stated: list[sympy.Rel], mse: sympy.Expr | None, vary: sympy.Symbol | None
) -> Rate:
    givens = Givens([model.precision, model.floor], [p], stated)
    if large := budgets.large(model, givens):
        model = model._replace(large=large)
        givens = Givens([model.precision, model.floor, *large], [p], stated)
        budgets.learn(large, model, givens)
    minima = balancing.minima_of(model.precision, givens)
    if not all(each.rows for each in minima):
        raise InputError(
            "the rate is infinite, since p^2 outgrows the prior and the information. "
            'Check the envelopes, or limit p, as in "p = d" or "p <= k".'
        )
    ceiling = orders.reciprocal(givens.reader.order(givens.early(model.floor)))
    assumptions = (*model.setting, *_of_budgets(model, givens), *givens.assumptions())
    least = orders.smaller([*((each.value,) for each in minima), ceiling])
    value = Form(least, inverted=True).simplest(givens.facts)
    prior = _terms(model.prior, givens)
    informed = orders.smaller([usual.beyond_prior(minima, prior, givens.facts), ceiling])
    terms = Form(informed, inverted=True).simplest(givens.facts)
    free = [budget for budget in model.budgets if budget not in givens.settings]
    found = tuple(_regimes(value, minima, model, givens, free))

    return Rate(
        formula=givens.exact(p**2 / (model.prior + model.information) + model.floor),
        value=givens.value(value),
        terms=givens.value(terms, as_sum=True),
        regimes=found,
        _assumptions=assumptions,
        _notes=(
            *balancing.unlisted(value),
            *givens.notes(),
            *_warnings(givens, [givens.value(value), mse]),
        ),
        _steps=tuple(_steps(model, minima, value, terms, givens)),
        sample_size=None if mse is None else sample_sizes.of(value, mse, vary, model, givens),
        _conditions=tuple(givens.late(r) for r in givens.conditions if not r.has(p)),
        _budgets=tuple(free),
        _settings=tuple(sympy.Eq(*pair, evaluate=False) for pair in givens.settings.items()),
    )


def _terms(information: sympy.Expr, givens: Givens) -> frozenset[Monomial]:
    order = givens.reader.order(givens.early(information / p**2))
    return frozenset(term for branch in order for term in branch)


def _regimes(
    value: Form,
    minima: Sequence[Minimum],
    model: RateModel,
    givens: Givens,
    free: Sequence[sympy.Symbol],
) -> Iterator[Regime]:
    prior, sampled = _terms(model.prior, givens), _terms(model.sampled, givens)
    for term, region, regime in balancing.regimes_of(value, minima, givens, free, True):
        ways = [row.terms - prior for each in minima for row in each.rows if row.monomial == term]
        parts = min(ways, key=len, default=None)
        if parts is None:
            limit = "floor"
        else:
            limit = "prior" if not parts else "sample size" if parts <= sampled else "privacy"
        beyond = givens.late(regimes.beyond_one(region, givens.facts, free))
        yield regime._replace(limit=limit, beyond=regimes.tidied(beyond))


def _of_budgets(model: RateModel, givens: Givens) -> Iterator[Sentence]:
    if small := tuple(model.budgets):
        words = f"The rate holds only for bounded {slots(small)}: beyond 1 its constant decays."
        yield Sentence(words, small)
    for budget, kappa in model.large.items():
        words = "{} may be large, so {} takes the place of {}. A constant factor in {} matters."
        yield Sentence(words, (budget, givens.early(kappa), model.kappas[budget].small, budget))


def _warnings(givens: Givens, figures: Sequence[sympy.Expr | None]) -> Iterator[Sentence]:
    if givens.numbers and any(
        each is not None and givens.exact(each).is_number for each in figures
    ):
        yield Sentence("These figures leave out unknown constants. For a proved one, use bound.")


def _steps(
    model: RateModel, minima: Sequence[Minimum], value: Form, terms: Form, givens: Givens
) -> Iterator[Sentence]:
    op, trace, prior, information, floor, size = map(
        givens.early, (model.op, model.trace, model.prior, model.information, model.floor, p)
    )
    yield Sentence(
        "In dimension {}, one observation's information has operator norm at most of order {} "
        "and trace {}. The prior's has trace {}.",
        (size, op, trace, prior),
    )
    yield Sentence(
        "The transcript's information then has trace at most of order {}.", (information,)
    )
    yield Sentence(
        f"By {model.notion.theorem}, the reciprocal of the risk is at most of order {{}}.",
        ((prior + information) / size**2,),
    )
    yield from balancing.steps_of(minima, givens)
    if floor != 0:
        yield Sentence("Apart from that, the risk is at least of order {}.", (floor,))
    yield Sentence(
        "Take reciprocals, and drop the terms that never lead. The rate is {}.", (value.expr(),)
    )
    yield Sentence(
        "Where the data outweigh the prior, that is {}.",
        (terms.expr(as_sum=True),),
    )
