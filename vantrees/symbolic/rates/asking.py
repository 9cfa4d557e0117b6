"""`rate` and `rate_table`: from their arguments to a model, and the derivation that suits it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.study.score_rows import SCORE_SHAPES, ScoreShape
from vantrees.symbolic import formula
from vantrees.symbolic.rates import derivation
from vantrees.symbolic.rates import unlike as summing
from vantrees.symbolic.rates.balancing import resolutions_of
from vantrees.symbolic.rates.catalogue import CATALOGUE, TABLE, Envelopes
from vantrees.symbolic.rates.model import Clients, dimension, known, model_of
from vantrees.symbolic.rates.notions import NOTIONS, Privacy, p
from vantrees.symbolic.rates.results import Rate, Sentence
from vantrees.symbolic.rates.statements import check_relevant, expression, relations

Formula: TypeAlias = str | float | sympy.Expr
_LARGE_DELTA = Sentence("This delta is too large for the rate of pure DP, so its terms are kept.")


def rate(
    name: str | None = None,
    *,
    op: Formula | None = None,
    trace: Formula | None = None,
    prior: Formula | None = None,
    l1: Formula | None = None,
    scale: Formula | None = None,
    floor: Formula | None = None,
    over: str | Iterable[str] = (),
    assume: str | Iterable[str] = (),
    values: Mapping[str, Formula] | None = None,
    privacy: Privacy | None = None,
    any_delta: bool = False,
    bits: Formula | None = None,
    score_shape: ScoreShape | None = None,
    central_dp: bool = False,
    local_dp: bool = False,
    groups: int = 1,
    unlike: bool = False,
    per_group: str | Iterable[str] = (),
    mse: Formula | None = None,
    vary: str | None = None,
) -> Rate:
    """A lower bound on the order of the mean squared error, for m clients of n observations:

        floor + sup over p >= 1 of scale p^2 / (prior + m min(rho n^2 op, rho n^2 l1, n trace))

    - `name`: "gaussian-mean", "missing-features", "linear-regression", "target-prediction",
      "nonparametric-regression", "functional-mean-independent", "functional-mean-common",
      "pointwise-regression", "density", "heavy-tailed-mean", "analytic-regression",
      "deconvolution" or "supersmooth-deconvolution".
    - `op`, `trace`, `prior`: formulas in the dimension p that state your own model, or replace part
      of the named one. They bound the operator norm and the trace of one observation's information
      and the trace of the prior's.
    - `l1`: a bound on (E|score|)^2, added up over the parameters.
    - `scale`: the loss is at least this times the parameters' squared error.
    - `floor`: a lower bound from another argument.
    - `over`: other resolutions to take the supremum over, such as a bandwidth. If the envelopes
      then lack p, it is 1.
    - `assume`, `values`: as for `balance`.
    - `privacy`: "zcdp", "pure", "approximate" or "none". The default is "zcdp", but with
      `bits` it is "none".
    - `any_delta`: keep the terms in delta, in place of a condition on it.
    - `bits`, `score_shape`: all that a client may send, and its score's shape, as for a `Client`.
    - `central_dp`, `local_dp`: one client; one observation for each client.
    - `groups`, `per_group`: each of that many groups has its own m, n and rho, and its own value of
      the symbols in `per_group`.
    - `unlike`: each client l has its own, and the result is a `SummedRate`.
    - `mse`, `vary`: also find the sample size that this error takes: that of the symbol `vary`, by
      default n.
    """
    if score_shape is not None and bits is None:
        raise InputError(f"{spelt('score_shape')} changes a rate only through {spelt('bits')}.")
    own = {"op": op, "trace": trace, "prior": prior, "l1": l1, "scale": scale, "floor": floor}
    shape = score_shape and checks.choice("score_shape", score_shape, SCORE_SHAPES)
    envelopes = _envelopes(name, own | {"score_shape": shape})
    named = checks.listed("over", [over] if isinstance(over, sympy.Symbol) else over)
    resolutions = [x for x in resolutions_of(["p", *envelopes.over, *named], once=False) if x != p]
    names = known(resolutions)
    clients = Clients(
        checks.choice("privacy", privacy or ("zcdp" if bits is None else "none"), NOTIONS),
        "sub-gaussian" if checks.flag("any_delta", any_delta) else "small",
        None if bits is None else expression("bits", bits, names),
        checks.whole("groups", groups, 1, limits.RATE_GROUPS),
        checks.flag("unlike", unlike),
        [sympy.Symbol(formula.canonical(x)) for x in checks.listed("per_group", per_group)],
        checks.flag("central_dp", central_dp),
        checks.flag("local_dp", local_dp),
    )
    if any_delta and clients.privacy != "approximate":
        raise InputError(f'{spelt("any_delta")} needs {spelt("privacy")} to be "approximate".')
    if mse is None and vary is not None:
        raise InputError("vary names the sample size for a target error; give that mse too.")
    if mse is not None and unlike:
        raise InputError("unlike clients have no one sample size. Leave out mse, or use groups.")
    question = (
        envelopes,
        resolutions,
        relations(assume, values, names),
        None if mse is None else expression("mse", mse, names),
        None if vary is None else sympy.Symbol(formula.canonical(vary)),
    )
    found = _rate(clients, *question)
    if found.delta_condition is sympy.false:
        is_gaussian = envelopes.score_shape == "gaussian"
        found = _rate(clients._replace(delta="sub-gaussian" if is_gaussian else "any"), *question)
        return replace(found, _notes=(_LARGE_DELTA, *found._notes))
    return found


def rate_table() -> dict[str, Rate]:
    """A dict from the title of each problem of the paper's Table 1 to its `Rate`, derived anew."""
    return {title: rate(name, assume=values or ()) for title, name, values in TABLE}


def _envelopes(name: str | None, own: Mapping[str, Any]) -> Envelopes:
    own = {key: value for key, value in own.items() if value is not None}
    if name is not None:
        entry = CATALOGUE[checks.choice("the model", name, CATALOGUE)]
        # What the entry says of its own inputs need not hold of others.
        lost = ["setting", "rank"] * bool(own.keys() - {"score_shape"})
        lost += ["score_shape"] * ("op" in own) + ["floor"] * ("scale" in own)
        return entry._replace(**{key: Envelopes._field_defaults[key] for key in lost} | own)
    if missing := [key for key in ("op", "trace", "prior") if key not in own]:
        raise InputError(
            f"{missing[0]} is missing. Give op, trace and prior, or one of {', '.join(CATALOGUE)}."
        )
    return Envelopes(**own)


def _rate(
    clients: Clients,
    envelopes: Envelopes,
    over: list[sympy.Symbol],
    stated: list[sympy.Rel],
    mse: sympy.Expr | None,
    vary: sympy.Symbol | None,
) -> Rate:
    model = model_of(envelopes, over, clients)
    if envelopes.over and sympy.Tuple(*model.orders._replace(rank=1), *stated).has(p):
        raise InputError(f"this model has one parameter, and no p. Its resolution is {over[0]}.")
    formulas = sympy.Tuple(model.precision, model.orders.floor, model.orders.clients)
    if idle := [each for each in over if not formulas.has(each)]:
        raise InputError(f"the envelopes have no {idle[0]} to take the supremum over. Add it.")
    check_relevant(stated, [p, formulas, *model.relations])
    if free := [x for x in over if not any(r.has(x) for r in (*model.relations, *stated))]:
        x = free[0]
        raise InputError(f'{x} has no range. Assume one, such as "0 < {x} <= 1" or "{x} >= 1".')
    usual = relations(envelopes.usually, None, known(over))
    usual = [r for r in usual if not any(each.has(*r.free_symbols) for each in stated)]
    stated = [*model.relations, *usual, *stated]
    # No assumption can admit a dimension below 1: the supremum would not be a lower bound.
    stated += [*dimension(model, stated), sympy.Ge(p, 1, evaluate=False)]
    if clients.unlike:
        return summing.derived(model, stated)
    seconds = limits.DERIVATION_SECONDS
    return formula.limited(derivation.derived, model, stated, mse, vary, seconds=seconds)
