"""From envelopes and a kind of client to the formula of Theorem 3.2."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import sympy

from vantrees.base.errors import InputError
from vantrees.study.score_rows import GAUSSIAN_SUM
from vantrees.symbolic.formula.values import minimum, substituted
from vantrees.symbolic.rates import notions
from vantrees.symbolic.rates.balancing import known_names
from vantrees.symbolic.rates.catalogue import Envelopes
from vantrees.symbolic.rates.notions import (
    KAPPA,
    KappaOrders,
    Notion,
    Privacy,
    Source,
    d,
    delta,
    epsilon,
    m,
    n,
    p,
    rho,
)
from vantrees.symbolic.rates.results import Sentence
from vantrees.symbolic.rates.statements import expression, relations

_BITS = sympy.Symbol("bits")


class Clients(NamedTuple):
    """The arguments of `rate` that describe them. `own` has the symbols of `per_group`.

    `delta` is taken as small, or its terms are kept: for any score, or for a sub-Gaussian one.
    """

    privacy: Privacy
    delta: Literal["small", "any", "sub-gaussian"]
    bits: sympy.Expr | None
    groups: int
    unlike: bool
    own: list[sympy.Symbol]
    central: bool
    local: bool


class Orders(NamedTuple):
    """The formulas of `Envelopes`, as read. Without an envelope of its own, `l1` is infinite."""

    op: sympy.Expr
    trace: sympy.Expr
    l1: sympy.Expr
    prior: sympy.Expr
    scale: sympy.Expr
    floor: sympy.Expr
    clients: sympy.Expr
    rank: sympy.Expr

    @property
    def has_l1(self) -> bool:
        return self.l1 is not sympy.oo


class RateModel(NamedTuple):
    """The risk is at least of order floor + sup of scale p^2 / (prior + information).

    A client passes on the least of its `limits`, which have a placeholder for kappa. Each group has
    one of the `renamings` of their symbols. Unlike clients are one group, of the single client l.
    """

    orders: Orders
    over: list[sympy.Symbol]
    limits: dict[Source, sympy.Expr]
    clients: Clients
    renamings: list[dict[sympy.Symbol, sympy.Symbol]]
    relations: list[sympy.Rel]
    notion: Notion
    setting: list[Sentence]
    large: Mapping[sympy.Symbol, sympy.Expr] = {}

    @property
    def kappas(self) -> dict[sympy.Symbol, KappaOrders]:
        budget, forms = self.notion.budget, self.notion.kappa
        return {
            names.get(budget, budget): KappaOrders(*(substituted(each, names) for each in forms))
            for names in self.renamings
            if forms
        }

    @property
    def budgets(self) -> list[sympy.Symbol]:
        """Those that are taken as bounded. The others have their kappa in `large`."""
        return [budget for budget in self.kappas if budget not in self.large]

    @property
    def is_published(self) -> bool:
        """Whether the notion's theorem gives all the limits."""
        has_any_tails = (
            self.clients.privacy == "approximate" and self.clients.delta != "sub-gaussian"
        )
        return not has_any_tails and self.limits.keys() <= {notions.SAMPLING, notions.PRIVACY}

    def of_groups(self, expr: sympy.Basic) -> list[sympy.Basic]:
        """In each group's symbols, and with its kappa."""
        kappas = [self.large.get(budget, kappa.small) for budget, kappa in self.kappas.items()]
        return [
            substituted(expr, names | ({KAPPA: kappas[group]} if kappas else {}))
            for group, names in enumerate(self.renamings)
        ]

    def total(self, each: sympy.Expr) -> sympy.Expr:
        return sympy.Add(
            *self.of_groups(each if self.clients.unlike else self.orders.clients * each)
        )

    @property
    def information(self) -> sympy.Expr:
        return self.total(minimum(*self.limits.values()))

    @property
    def numerator(self) -> sympy.Expr:
        return self.orders.scale * p**2

    @property
    def precision(self) -> sympy.Expr:
        """The reciprocal of the bound in dimension p."""
        return (self.orders.prior + self.information) / self.numerator

    @property
    def sizes(self) -> list[sympy.Symbol]:
        count = self.orders.clients
        return [*self.of_groups(n), *(self.of_groups(count) if count.is_Symbol else [])]


def known(over: Sequence[sympy.Symbol]) -> list[str]:
    return [*known_names([p, *over]), "epsilon", "delta"]


def model_of(envelopes: Envelopes, over: list[sympy.Symbol], clients: Clients) -> RateModel:
    texts = {key: getattr(envelopes, key) for key in Orders._fields}
    read = {key: expression(key, x, known(over)) for key, x in texts.items() if x is not None}
    orders = Orders(**{"l1": sympy.oo, "rank": p} | read)
    if moving := [each for each in (p, *over) if orders.floor.has(each)]:
        raise InputError(f"the floor must not depend on {moving[0]}.")
    if clients.delta == "sub-gaussian" and orders.has_l1:  # a score that is rarely large is not
        clients = clients._replace(delta="any")
    is_sub_gaussian = clients.delta == "sub-gaussian"
    notion = notions.SUB_GAUSSIAN if is_sub_gaussian else notions.NOTIONS[clients.privacy]
    if envelopes.rank:
        notion = notion._replace(theorem=notion.uneven_theorem)
    stated = relations([*envelopes.assume, *notion.conditions], None, known(over))
    stated += [sympy.Ge(x, 1, evaluate=False) for x in (m, n) if (n * orders.clients).has(x)]
    stated += _trust(orders.clients, clients)
    bits, own = clients.bits, {n, rho, epsilon, delta, *map(sympy.Symbol, envelopes.per_group)}
    if bits is not None and bits.is_number:  # or it would be dropped as a constant
        stated.append(sympy.Eq(bits := _BITS, clients.bits, evaluate=False))
    elif bits is not None and bits.is_Symbol and not sympy.Tuple(*orders, *over).has(bits):
        own.add(bits)
    is_gaussian = envelopes.score_shape in GAUSSIAN_SUM
    limits = _limits(orders, clients, bits, is_gaussian)
    _check_own(clients, orders, sympy.Tuple(*limits.values(), notion.budget or n), stated, over)
    renamings = _renamings(own.union(clients.own), clients, orders.clients)
    stated = [
        r.func(*sides, evaluate=False)
        for r in stated
        for sides in dict.fromkeys(substituted(sympy.Tuple(*r.args), each) for each in renamings)
    ]
    setting = [envelopes.setting]
    setting += ["The whitened score of one observation is sub-Gaussian."] * is_sub_gaussian
    if bits is not None:
        setting.append("A client's bits count all its messages, in a prefix-free code.")
        setting += ["Its summed score is Gaussian."] * is_gaussian
    sentences = list(map(Sentence, setting))
    return RateModel(orders, over, limits, clients, renamings, stated, notion, sentences)


def _limits(
    orders: Orders, clients: Clients, bits: sympy.Expr | None, is_gaussian: bool
) -> dict[Source, sympy.Expr]:
    """Bounds on the trace of the information in one client's messages."""
    found = {notions.SAMPLING: n * orders.trace}
    if clients.delta == "sub-gaussian":
        leak = delta * sympy.log(1 / delta) * notions.sub_gaussian_leak(orders.rank)
        found[notions.PRIVACY] = (KAPPA * n**2 + leak) * orders.op
    elif clients.privacy != "none":
        leak = delta * n**2 * orders.trace if clients.delta == "any" else 0
        found[notions.PRIVACY] = KAPPA * n**2 * orders.op + leak
        if orders.has_l1:
            found[notions.PRIVACY_BY_L1] = KAPPA * n**2 * orders.l1 + leak
    if bits is not None:
        found[notions.BITS] = n * notions.directions(bits, is_gaussian) * orders.op
    return found


def _renamings(
    own: set[sympy.Symbol], clients: Clients, count: sympy.Expr
) -> list[dict[sympy.Symbol, sympy.Symbol]]:
    if clients.unlike:
        return [{symbol: sympy.Symbol(f"{symbol}_l") for symbol in own - count.free_symbols}]
    return [
        {symbol: sympy.Symbol(f"{symbol}_{group}") for symbol in own if clients.groups > 1}
        for group in range(1, clients.groups + 1)
    ]


def _check_own(
    clients: Clients,
    orders: Orders,
    each: sympy.Basic,
    stated: Sequence[sympy.Rel],
    over: Sequence[sympy.Symbol],
) -> None:
    if clients.own and clients.groups == 1 and not clients.unlike:
        raise InputError("a symbol can differ only with two groups or more, or unlike clients.")
    shared = [p, *over, orders.prior, orders.scale, orders.floor]
    shared += [r for r in stated if r.is_Equality] + [orders.clients] * clients.unlike
    for symbol in clients.own:
        if sympy.Tuple(*shared).has(symbol) or not (each.has(symbol) or orders.clients.has(symbol)):
            raise InputError(
                f"{symbol} cannot differ between groups. Name a symbol of op or trace alone."
            )


def _trust(count: sympy.Expr, clients: Clients) -> list[sympy.Rel]:
    if clients.unlike and (clients.groups > 1 or clients.central):
        raise InputError("unlike clients go with neither groups nor central DP. Keep one.")
    if clients.central and (clients.local or clients.groups > 1):
        raise InputError("central DP has one client, so it goes with neither local DP nor groups.")
    if clients.central and not count.is_Symbol:
        raise InputError(f"central DP has one client, but this model has {count} of them.")
    ones = [count] * clients.central + [n] * clients.local
    return [sympy.Eq(symbol, 1, evaluate=False) for symbol in ones]


def dimension(model: RateModel, stated: Sequence[sympy.Rel]) -> list[sympy.Rel]:
    """Envelopes that never mention p describe one parameter if they have a resolution of their
    own, and otherwise one model of dimension d."""
    envelopes = sympy.Tuple(model.orders.op, model.orders.trace, model.orders.prior)
    if sympy.Tuple(envelopes, model.orders.l1, *stated).has(p):
        return []
    if not model.over and not envelopes.has(d):
        raise InputError(
            'the dimension is missing. Write the envelopes in p, or set it, as in "p = 1", or name '
            "the resolution of a one-parameter submodel with over."
        )
    return [sympy.Eq(p, 1 if model.over else d, evaluate=False)]
