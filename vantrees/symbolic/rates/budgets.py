"""Budgets that may be large. kappa is of the order of rho, or of epsilon^2, only up to about 1."""

from collections.abc import Mapping

import sympy

from vantrees.symbolic.formula import operations
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import AtMostOne
from vantrees.symbolic.rates.model import RateModel
from vantrees.symbolic.rates.orders import Order


def large(model: RateModel, givens: Givens) -> dict[sympy.Symbol, sympy.Expr]:
    """The order of kappa for each budget that the question does not keep bounded."""
    found = {}
    for budget, kappa in model.kappas.items():
        if not _bounded(budget, model, givens):
            grown = _exponential(givens.early(kappa.growth))
            # Both are valid. The exponential is simpler, and of the right order from 1 upward.
            plain = not grown.has(sympy.exp) or _at_most_one(1 / budget, givens)
            found[budget] = grown if plain else kappa.exact
    return found


def learn(kappas: Mapping[sympy.Symbol, sympy.Expr], model: RateModel, givens: Givens) -> None:
    """kappa is never of smaller order than rho or epsilon^2."""
    for budget, kappa in kappas.items():
        if len(order := _order(model.kappas[budget].small / kappa, givens)) == 1:
            givens.facts.known += map(AtMostOne, order[0])


def _bounded(budget: sympy.Symbol, model: RateModel, givens: Givens) -> bool:
    """A budget that nothing ties to a size stays as it is, in a rate "for bounded rho"."""
    if (number := givens.exact(budget)).is_number:
        return bool(number <= 1)
    ties = [*model.orders, *givens.settings.values()]
    ties += [r for r in givens.conditions if r.has(budget) and not _is_loose(r, budget, givens)]
    free = budget not in givens.settings and not any(each.has(budget) for each in ties)
    return free or _at_most_one(budget, givens)


def _is_loose(relation: sympy.Rel, budget: sympy.Symbol, givens: Givens) -> bool:
    """Whether it leaves the budget room to be small, as it does if a small delta meets it."""
    factor, power = (relation.lts / relation.gts).as_coeff_exponent(budget)
    if factor.has(budget) or not power.is_number:
        return False
    deltas = [
        x for x in factor.free_symbols if x.name.startswith("delta") and x not in givens.settings
    ]
    if power >= 0 or any(factor.as_coeff_exponent(x)[1].is_positive for x in deltas):
        return True
    return bool(factor < 1) if factor.is_number else _at_most_one(factor, givens)


def _order(expr: sympy.Expr, givens: Givens) -> Order:
    return givens.reader.order(givens.early(expr))


def _at_most_one(expr: sympy.Expr, givens: Givens) -> bool:
    branches = _order(expr, givens)
    return any(all(givens.facts.imply(AtMostOne(term)) for term in each) for each in branches)


def _exponential(value: sympy.Expr) -> sympy.Expr:
    """e^value, with e^(2 log d) as d^2."""
    factors = []
    for term in sympy.Add.make_args(sympy.expand_mul(value)):
        times, rest = term.as_coeff_Mul()
        is_log = rest.func is sympy.log
        factors.append(operations.power(rest.args[0], times) if is_log else sympy.exp(term))
    return sympy.Mul(*factors)
