"""From envelopes and a kind of privacy to the formula of Theorem 3.2."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic import formula
from vantrees.symbolic.formula.values import minimum, substituted
from vantrees.symbolic.rates.balancing import known_names
from vantrees.symbolic.rates.catalogue import Envelopes
from vantrees.symbolic.rates.givens import expression, relations
from vantrees.symbolic.rates.results import Sentence

Privacy = Literal["zcdp", "pure", "approximate", "none"]
p, n, m, d, rho, epsilon, delta = sympy.symbols("p n m d rho epsilon delta")
KNOWN = [*known_names([p]), "epsilon", "delta"]


_KAPPA = sympy.Dummy("kappa")


class KappaOrders(NamedTuple):
    """It is of order `small` for a bounded budget, and at most `exact` and e^`growth` for any."""

    small: sympy.Expr
    exact: sympy.Expr
    growth: sympy.Expr


class Notion(NamedTuple):
    """A client's transcript has information of trace at most `passed` times the operator norm.

    The `theorem` is for clients with one law, and the `uneven_theorem` for any clients.
    """

    passed: sympy.Expr | None
    budget: sympy.Symbol | None
    theorem: str
    uneven_theorem: str
    kappa: KappaOrders | None = None
    conditions: tuple[str, ...] = ()


NOTIONS: dict[Privacy, Notion] = {
    "zcdp": Notion(
        _KAPPA * n**2,
        rho,
        "Corollary 3.3",
        "Theorem 3.4",
        KappaOrders(rho, sympy.exp(2 * rho) - 1, 2 * rho),
    ),
    "pure": Notion(
        _KAPPA * n**2,
        epsilon,
        "Corollary 3.3 with rho of order epsilon^2",
        "Theorem 3.4 with rho of order epsilon^2",
        KappaOrders(epsilon**2, sympy.sinh(epsilon / 2) ** 2, epsilon),
    ),
    "approximate": Notion(
        _KAPPA * n**2 + delta * sympy.log(1 / delta) * p * n ** sympy.Rational(3, 2),
        epsilon,
        "Theorem B.5",
        "Corollary B.4",
        KappaOrders(epsilon**2, sympy.sinh(epsilon / 2) ** 2 + delta, epsilon),
        ("delta <= 1", "log(1/delta) >= 1"),
    ),
    "none": Notion(None, None, "the van Trees inequality", "the van Trees inequality"),
}


class RateModel(NamedTuple):
    """The risk is at least of order floor + sup over p of p^2 / (prior + information).

    `sampled` is the information that the clients would give with no privacy. `unfilled` is the
    information with a placeholder for each budget's kappa.
    """

    op: sympy.Expr
    trace: sympy.Expr
    prior: sympy.Expr
    floor: sympy.Expr
    unfilled: sympy.Expr
    sampled: sympy.Expr
    relations: list[sympy.Rel]
    kappas: dict[sympy.Symbol, KappaOrders]
    sizes: list[sympy.Symbol]
    notion: Notion
    setting: list[Sentence]
    large: Mapping[sympy.Symbol, sympy.Expr] = {}

    @property
    def budgets(self) -> list[sympy.Symbol]:
        """Those that are taken as bounded. The others have their kappa in `large`."""
        return [budget for budget in self.kappas if budget not in self.large]

    @property
    def information(self) -> sympy.Expr:
        kappas = {_placeholder(b): self.large.get(b, k.small) for b, k in self.kappas.items()}
        return substituted(self.unfilled, kappas)

    @property
    def precision(self) -> sympy.Expr:
        """The reciprocal of the bound in dimension p."""
        return (self.prior + self.information) / p**2

    @property
    def formulas(self) -> list[sympy.Expr]:
        return [self.prior, self.information, self.floor]


def _placeholder(budget: sympy.Symbol) -> sympy.Symbol:
    return sympy.Symbol(f"kappa of {budget}")


def model_of(
    envelopes: Envelopes,
    privacy: Privacy,
    groups: int,
    per_group: Iterable[str],
    central: bool,
    local: bool,
) -> RateModel:
    op, trace, prior, clients, floor = (
        expression(key, getattr(envelopes, key), KNOWN)
        for key in ("op", "trace", "prior", "clients", "floor")
    )
    if floor.has(p):
        raise InputError("the floor must not depend on p.")
    notion = NOTIONS[privacy]
    if envelopes.rank and notion.passed is not None:
        passed = substituted(notion.passed, {p: expression("rank", envelopes.rank, KNOWN)})
        notion = notion._replace(passed=passed, theorem=notion.uneven_theorem)
    stated = relations([*envelopes.assume, *notion.conditions], None, KNOWN)
    stated += [sympy.Ge(count, 1, evaluate=False) for count in (m, n) if (n * clients).has(count)]
    stated += _trust(clients, groups, central, local)
    sampled = n * trace
    each = sampled if notion.passed is None else minimum(notion.passed * op, sampled)

    named = [sympy.Symbol(formula.canonical(name)) for name in per_group]
    if named and groups == 1:
        raise InputError("a symbol can differ by group only with two groups or more.")
    for symbol in named:
        if (
            symbol == p
            or not ((clients * each).has(symbol) or symbol == notion.budget)
            or any(r.is_Equality and r.has(symbol) for r in stated)
            or prior.has(symbol)
            or floor.has(symbol)
        ):
            raise InputError(
                f"{symbol} cannot differ between groups. Name a symbol of op or trace alone."
            )
    own = {n, rho, epsilon, delta, *map(sympy.Symbol, envelopes.per_group), *named}
    renamings = [
        {symbol: sympy.Symbol(f"{symbol}_{group}") for symbol in own if groups > 1}
        for group in range(1, groups + 1)
    ]

    def of_groups(expr: sympy.Basic) -> list[sympy.Basic]:
        return list(dict.fromkeys(substituted(expr, renaming) for renaming in renamings))

    kappas = {}
    for renaming in renamings if notion.kappa else ():
        budget = renaming.get(notion.budget, notion.budget)
        kappas[budget] = KappaOrders(*(substituted(form, renaming) for form in notion.kappa or ()))
        renaming[_KAPPA] = _placeholder(budget)
    setting = [Sentence(envelopes.setting)]
    if privacy == "approximate":
        setting.append(Sentence("The whitened score of one observation is sub-Gaussian."))
    return RateModel(
        op,
        trace,
        prior,
        floor,
        sympy.Add(*of_groups(clients * each)),
        sympy.Add(*of_groups(clients * sampled)),
        [
            r.func(*sides, evaluate=False)
            for r in stated
            for sides in of_groups(sympy.Tuple(*r.args))
        ],
        kappas,
        [*of_groups(n), *(of_groups(clients) if clients.is_Symbol else [])],
        notion,
        setting,
    )


def _trust(clients: sympy.Expr, groups: int, central: bool, local: bool) -> list[sympy.Rel]:
    if central and (local or groups > 1):
        raise InputError("central DP has one client, so it goes with neither local DP nor groups.")
    if central and not clients.is_Symbol:
        raise InputError(f"central DP has one client, but this model has {clients} of them.")
    ones = [clients] * central + [n] * local
    return [sympy.Eq(symbol, 1, evaluate=False) for symbol in ones]


def dimension(model: RateModel, stated: Sequence[sympy.Rel]) -> list[sympy.Rel]:
    """Envelopes that never mention p describe one model, of dimension d."""
    if any(each.has(p) for each in (model.op, model.trace, model.prior, *stated)):
        return []
    if not any(each.has(d) for each in (model.op, model.trace, model.prior)):
        raise InputError(
            'the dimension is missing. Write the envelopes in p, or set it, as in "p = 1".'
        )
    return [sympy.Eq(p, d, evaluate=False)]
