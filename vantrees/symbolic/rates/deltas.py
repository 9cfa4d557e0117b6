"""How small delta must be for (epsilon, delta)-DP to have the rate of pure DP.

With no assumption on the score's tails, delta adds at most delta n^2 trace to what a client passes
on. That is harmless while it is below kappa n^2 min(op, l1) at the resolution that gives the rate.
"""

from collections.abc import Iterable, Sequence

import sympy

from vantrees.symbolic.formula.values import Values, minimum, substituted
from vantrees.symbolic.rates import notions, orders
from vantrees.symbolic.rates.givens import Givens
from vantrees.symbolic.rates.inequalities import AtMostOne
from vantrees.symbolic.rates.model import RateModel
from vantrees.symbolic.rates.notions import KAPPA, delta, n
from vantrees.symbolic.rates.orders import Form
from vantrees.symbolic.rates.results import Sentence


def conditions(
    model: RateModel, givens: Givens, places: Iterable[Values]
) -> tuple[sympy.Basic | None, list[Sentence]]:
    """The condition at all these values of the resolutions, and a note with the paper's own."""
    if model.clients.privacy != "approximate" or model.clients.delta != "small":
        return None, []
    given, places = model.orders, list(places)
    least = minimum(*(each / given.trace for each in [given.op] + [given.l1] * given.has_l1))
    small = _below(delta, KAPPA * least, places, model, givens)
    if given.has_l1 or small is sympy.true:
        return small, []
    room = KAPPA * n**2 / notions.sub_gaussian_leak(given.rank)
    other = _below(delta * sympy.log(1 / delta), room, places, model, givens)
    words = "If the whitened score is sub-Gaussian, {} is enough instead, by Theorem B.5."
    return small, [Sentence(words, (other,))] * (other not in (sympy.true, sympy.false))


def _below(
    leak: sympy.Expr, room: sympy.Expr, places: Sequence[Values], model: RateModel, givens: Givens
) -> sympy.Basic:
    found, facts = [], givens.facts_within_ranges()
    for pair in model.of_groups(sympy.Tuple(leak, room)):
        leak, room = map(givens.early, pair)
        room = Form(givens.reader.order(room)).expr()  # with each resolution's powers combined
        rooms = [_at(room, place, givens) for place in places]
        order = orders.pruned(orders.smaller(map(givens.reader.order, rooms)), facts)
        ratio = orders.times([givens.reader.order(leak), orders.reciprocal(order)])
        rows = [list(map(AtMostOne, branch)) for branch in ratio]
        if not any(map(givens.facts.possible, rows)):
            return sympy.false
        if not any(all(map(givens.facts.imply, each)) for each in rows):
            sides = givens.late(leak), givens.value(Form(order).simplest(givens.facts))
            parts = sides[1].args if sides[1].func is sympy.Min else ()
            if any(part.is_number and sides[0].is_number and part < sides[0] for part in parts):
                return sympy.false
            found.append(sympy.Le(*sides, evaluate=all(side.is_number for side in sides)))
    return sympy.And(*found)


def _at(room: sympy.Expr, place: Values, givens: Givens) -> sympy.Expr:
    """No room is left by a resolution that only tends to its best."""
    for p in (p for p in givens.over if p in place):
        if room.has(p) and place[p] in (0, sympy.oo):
            return sympy.S.Zero
        room = substituted(room, {p: place[p]})
    return room
