"""The sample size below which a rate rules out a target error."""

from collections.abc import Callable

import sympy

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.symbolic.formula.values import is_positive, maximum
from vantrees.symbolic.rates import crossings, notions, orders
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import Signs
from vantrees.symbolic.rates.model import RateModel
from vantrees.symbolic.rates.monomials import Log, Monomial
from vantrees.symbolic.rates.orders import Branch, Form, Order
from vantrees.symbolic.rates.results import Need, SampleSize, Sentence

_TARGET = sympy.Dummy("mse")
_CONSTANT = sympy.Symbol("c_0")


def of(
    rate: Form,
    mse: sympy.Expr,
    vary: sympy.Symbol | None,
    model: RateModel,
    givens: Givens,
) -> tuple[SampleSize, list[Sentence]]:
    """A min of maxima is below the target if every term of one maximum is.

    A term that falls with the size sets a least size, and any other term is a condition.
    """
    order = orders.pruned(rate.flipped().order, givens.facts) if rate.inverted else rate.order
    atoms = {atom for branch in order for term in branch for atom in term.leaves}
    free = set().union(*(atom.free_symbols for atom in atoms)) - givens.numbers.keys()
    if vary is None:
        vary = next((size for size in model.sizes if size in free), model.sizes[0])
    if vary not in free:
        hint = checks.suggestion(vary.name, sorted(map(str, free))) if free else "Leave it unset."
        raise InputError(f"{vary} cannot vary: it has a value, or the rate lacks it. {hint}")
    mse = givens.late(givens.early(mse))
    unknown, *others = (atom for atom in atoms if atom.has(vary))
    if vary in givens.in_exponents or others or unknown not in _inverses(vary):
        raise InputError(f"{vary} cannot vary, since the rate has more than its powers and logs.")
    if mse.has(vary) or is_positive(mse) is False:
        raise InputError(
            f"{spelt('mse')} must be positive and free of {vary}; found {checks.shown(str(mse))}."
        )
    mse = mse.evalf() if mse.is_number and mse != 1 else mse
    signs, target = givens.facts.signs, Monomial({_TARGET: givens.facts.signs.field.one})
    needs = []
    for branch in orders.smaller(_levelled(each, unknown, signs) for each in order):
        falling = [term for term in branch if crossings.direction(term, unknown, signs) < 0]
        size = maximum(*(_least(term / target, unknown, signs).expr() for term in falling))
        rest = [givens.late(term.expr()) for term in branch if term not in falling]
        when = sympy.And(*(sympy.Le(t, mse, evaluate=t.is_number and mse.is_number) for t in rest))
        if when is not sympy.false:
            size = givens.late(size, {_TARGET: mse})
            if unknown != vary and size != 0:
                size = maximum(_inverses(vary)[unknown](size), sympy.S.Zero)
            elif vary in model.budgets and not (size.is_number and size <= 1):
                size = sympy.log(1 + size)  # beyond 1, kappa grows exponentially with the budget
            needs.append(Need(size, when))
    found = SampleSize(mse, vary, tuple(sorted(needs, key=lambda need: need.size == 0)))
    is_slow = any(need.size.has(_CONSTANT) for need in needs)
    return found, [Sentence("{} is an unknown positive constant.", (_CONSTANT,))] * is_slow


def _least(excess: Monomial, size: sympy.Expr, signs: Signs) -> Monomial:
    """If only a logarithm of the size lowers the excess, the dropped constant is in an exponent."""
    if isinstance(fastest := crossings.scale(excess, size), Log):
        excess /= Monomial({_CONSTANT: excess.powers[fastest]})
    return crossings.crossing(excess, size, signs, exact=True)


def _levelled(branch: Branch, size: sympy.Expr, signs: Signs) -> Order:
    """A logarithm is at least 1, so a term that only they move stays on one side of a level."""
    parts: list[Order] = []
    for term in branch:
        if (level := crossings.level(term, size)) is None:
            parts.append(((term,),))
        elif crossings.is_above_level(term, size, signs):
            parts.append(((term, level),))
        else:
            parts.append(((term,), (level,)))
    return orders.larger(parts)


def _inverses(x: sympy.Symbol) -> dict[sympy.Expr, Callable[[sympy.Expr], sympy.Expr]]:
    """The symbol, and the rising functions of it that stand in the kappa of a large budget."""
    return {
        x: lambda size: size,
        sympy.exp(x): sympy.log,
        sympy.exp(2 * x): lambda size: sympy.log(size) / 2,
        sympy.exp(2 * x) - 1: lambda size: sympy.log(1 + size) / 2,
        notions.directions(x, is_gaussian=False): lambda size: sympy.log(1 + size) / sympy.log(2.0),
        sympy.sinh(x / 2): lambda size: 2 * sympy.asinh(size),
    }
