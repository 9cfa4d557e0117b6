"""An indicator may move with a parameter only if the density does not jump there."""

from collections.abc import Collection

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.formula.special import Indicator
from vantrees.symbolic.likelihoods import gauges

MOVING_SUPPORT = (
    "The van Trees inequality needs a density that changes smoothly with the parameter. Where the "
    "support moves, as for Uniform(0, theta), estimators beat any bound from Fisher information"
)


def check(log: sympy.Expr, parameters: Collection[sympy.Symbol]) -> None:
    """Refuse unless the two sides of each moving boundary are shown to meet on it."""
    steps = list(sympy.ordered(log.atoms(Indicator)))
    for step in steps:
        if moving := [symbol for symbol in parameters if step.has(symbol)]:
            boundary = step.args[0]
            ratios = {other: sympy.cancel(other.args[0] / boundary) for other in steps}
            same = {other: ratio for other, ratio in ratios.items() if ratio.is_number}
            above, below = (
                log.xreplace({other: sympy.S(int(bool(side * r > 0))) for other, r in same.items()})
                for side in (1, -1)
            )
            if not _vanishes(above - below, boundary):
                raise InputError(
                    f"{step} moves with {moving[0]}, and the density may jump there. "
                    f"{MOVING_SUPPORT}."
                )


def check_quotients(log: sympy.Expr, parameters: Collection[sympy.Symbol]) -> None:
    """|u|/u is an indicator too. Among several variables, test points may all miss its jump."""
    divisors = [power.base for power in log.atoms(sympy.Pow) if power.exp.is_negative]
    for u in (u for kind, u in gauges.sources([log]) if kind == "kink"):
        if u.has(*parameters) and any(sympy.cancel(u / each).is_number for each in divisors):
            raise InputError(f"the density may jump where {u} is 0. {MOVING_SUPPORT}.")


def check_atoms(log: sympy.Expr, continuous: Collection[sympy.Symbol]) -> None:
    """[x = 2] gives a continuous x no mass."""
    for product in sympy.ordered(log.atoms(sympy.Mul)):
        sides = {f.args[0] for f in product.args if isinstance(f, Indicator)}
        for x in (x for u in sides if -u in sides for x in continuous if u.has(x)):
            raise InputError(
                f"{x} is continuous, so no value of it has a chance of its own. For an atom at a "
                f'limit, give the density before censoring, and censored = "{x} > 5", say.'
            )


def _vanishes(gap: sympy.Expr, boundary: sympy.Expr) -> bool:
    """Whether the gap is 0 wherever the boundary is, as far as solving for one symbol shows."""
    for size in sympy.ordered(boundary.atoms(sympy.Abs)):  # as in Huber's [|x - m| < k]
        sides = ({size: sign * size.args[0]} for sign in (1, -1))
        return all(_vanishes(gap.xreplace(side), boundary.xreplace(side)) for side in sides)
    for symbol in sympy.ordered(boundary.free_symbols):
        slope = boundary.diff(symbol)
        if boundary.is_polynomial(symbol) and not slope.has(symbol) and slope.is_nonzero:
            root = -boundary.xreplace({symbol: sympy.S.Zero}) / slope
            # An indicator with the same edge, as [x^3 > a^3] has, may be 0 or 1 beside it.
            steps = (f for f in gap.atoms(Indicator) if not f.args[0].subs(symbol, root).expand())
            gap = gap.xreplace({f: sympy.Dummy() for f in steps})
            return bool(sympy.expand(gap.xreplace({symbol: root})) == 0)
    return bool(sympy.expand(gap) == 0)
