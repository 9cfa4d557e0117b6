"""An indicator may move with a parameter only if the density does not jump there."""

from collections.abc import Collection

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.formula.special import Indicator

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


def _vanishes(gap: sympy.Expr, boundary: sympy.Expr) -> bool:
    """Whether the gap is 0 wherever the boundary is, as far as solving for one symbol shows."""
    for symbol in sympy.ordered(boundary.free_symbols):
        slope = boundary.diff(symbol)
        if boundary.is_polynomial(symbol) and not slope.has(symbol) and slope.is_nonzero:
            root = -boundary.xreplace({symbol: sympy.S.Zero}) / slope
            return bool(sympy.expand(gap.xreplace({symbol: root})) == 0)
    return bool(sympy.expand(gap) == 0)
