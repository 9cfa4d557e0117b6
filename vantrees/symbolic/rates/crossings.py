"""Whether a term rises with p, and where it is of order 1.

An exponential outruns any power, and a power any logarithm. So the fastest `scale` of a term sets
its direction, and up to constants the term is monotone. That needs an exponential's argument to be
at least 1.
"""

from vantrees.base.checks import shown
from vantrees.base.errors import InputError
from vantrees.symbolic.printing import readable
from vantrees.symbolic.rates.inequalities import Signs
from vantrees.symbolic.rates.logarithms import log, replaced, tower
from vantrees.symbolic.rates.monomials import ONE, Atom, ExactLog, Exp, Log, Monomial

_ROUNDS = 3  # each puts one more level of logarithms right


class OutOfReachError(InputError):
    """The answer is no product of powers and logarithms, or cannot be proved to be one."""


def out_of_reach(term: Monomial, why: str) -> OutOfReachError:
    return OutOfReachError(f"{shown(readable(term.expr(bare=True)))} is out of reach: {why}")


def scale(term: Monomial, p: Atom) -> Atom | None:
    """The atom through which the term changes fastest with p, if it changes."""
    functions = [each for each in term.functions if p in each.inner.leaves]
    fast, slow = ([f for f in functions if isinstance(f, kind)] for kind in (Exp, Log))
    if any(isinstance(scale(each.inner, p), Exp) for each in slow):
        raise out_of_reach(term, "it has the logarithm of an exponential. Simplify that.")
    if fast[1:] or (fast and fast[0].inner.powers.keys() != {p}):
        raise out_of_reach(term, f"only one exponential, of a power of {p}, can be balanced.")
    if fast or p in term.powers:
        return fast[0] if fast else p
    roots = [each for each in slow if not any(below in slow for below in tower(each)[1:])]
    if roots[1:] or (roots and scale(tower(roots[0])[-1].inner, p) != p):
        raise out_of_reach(
            term, "only logarithms change it, and unlike ones. Bound one by another."
        )
    return roots[0] if roots else None


def direction(term: Monomial, p: Atom, signs: Signs) -> int:
    if (fastest := scale(term, p)) is None:
        return 0
    own = signs.needed(term.powers[fastest], Monomial({fastest: signs.field.one}).expr(bare=True))
    return own if fastest == p else own * direction(fastest.inner, p, signs)


def level(term: Monomial, p: Atom) -> Monomial | None:
    """Where only its logarithms change with p, the term with those at their least, which is 1."""
    if not isinstance(scale(term, p), Log):
        return None
    return Monomial({a: e for a, e in term.powers.items() if p not in Monomial({a: e}).leaves})


def is_above_level(term: Monomial, p: Atom, signs: Signs) -> bool:
    return signs.of(term.powers[scale(term, p)]) == 1


def crossing(ratio: Monomial, p: Atom, signs: Signs, exact: bool = False) -> Monomial:
    """The order of the p at which the ratio is of order 1. Inside an exponential a constant factor
    matters, so only the `exact` p may go into one."""
    fastest = scale(ratio, p)
    if isinstance(fastest, Exp):
        return _of_exponential(ratio, fastest, p, signs, exact)
    if isinstance(fastest, Log):
        return _of_logarithm(ratio, fastest, p, signs)
    power = ratio.powers[p]
    slow = {each: ratio.powers[each] for each in ratio.functions if p in each.inner.leaves}
    place = (ratio / Monomial(slow)).solved(p)
    for _ in range(_ROUNDS):
        if not slow or (miss := replaced(ratio, p, place, signs)) == ONE:
            return place
        place /= miss.root(power)
    raise out_of_reach(ratio, f"it has unlike logarithms of {p}. Bound one by another.")


def _of_exponential(ratio: Monomial, fastest: Exp, p: Atom, signs: Signs, exact: bool) -> Monomial:
    """exp(c p^b) = x(p) at p^b = log(x(p))/c, where x is slow enough to take at a rough p."""
    rate, power = ratio.powers[fastest], fastest.inner.powers[p]
    sign = signs.needed(rate, fastest.inner.expr())
    x = ratio.without(fastest) ** -sign
    rough = log(replaced(x, p, ONE, signs), signs).root(power)
    if not exact or (there := replaced(x, p, rough, signs)) == ONE:
        return rough
    return Monomial({ExactLog(there, rate * sign): 1 / power})


def _of_logarithm(ratio: Monomial, fastest: Log, p: Atom, signs: Signs) -> Monomial:
    """L(x(p)) = y at x(p) = exp(y)."""
    if p in (y := ratio.solved(fastest)).leaves or p in fastest.inner.without(p).leaves:
        raise out_of_reach(ratio, f"only logarithms of {p} change. Make one the resolution.")
    return (fastest.inner / Monomial({Exp(y): signs.field.one} if y != ONE else {})).solved(p)


def meeting(up: Monomial, down: Monomial, p: Atom, signs: Signs) -> Monomial:
    """The order of a rising and a falling term where they are equal.

    There it is also that of their geometric mean, weighted to cancel the fastest scale.
    """
    ratio = up / down
    fastest, place = scale(ratio, p), crossing(ratio, p, signs)
    if fastest != p and (own := up.powers.get(fastest)):
        up /= ratio ** (own / ratio.powers[fastest])
    return replaced(up, p, place, signs)
