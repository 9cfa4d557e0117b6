"""Formulas that hold the covariates in one index, such as a + b z, and tables of balls over it."""

import math
from collections.abc import Sequence
from functools import cache

import sympy
from flint import arb

from vantrees.numerics import balls
from vantrees.symbolic.formula.special import Indicator
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate

INDEX = sympy.Dummy("t", real=True)
_FINEST, _STEPS = -8, 8  # the least power of 2 in a step, and the least steps across a ball


def indexed(matrix: sympy.Matrix, units: Sequence[sympy.Symbol]) -> tuple[sympy.Matrix, sympy.Expr]:
    """The matrix with INDEX for the argument that its functions of the `units` share, and that."""
    functions = [f for f in matrix.atoms(sympy.Function) if f.has(*units)]
    inner = [f for f in functions if not any(map(f.args[-1].has, functions))]
    inner = list(sympy.ordered(f for f in inner if not isinstance(f, Indicator)))
    if not inner:
        return matrix, sympy.S.Zero
    index = inner[0].args[-1]
    ratios = {f: sympy.cancel(f.args[-1] / index) for f in inner}
    same = {f: f.func(*f.args[:-1], r * INDEX) for f, r in ratios.items() if r.is_number}
    matrix = matrix.xreplace(same)
    # With an intercept, the index can be put in outside the functions too.
    for a in sympy.ordered(index.free_symbols - set(units)):
        if (slope := index.diff(a)).is_Rational or (1 / slope).is_Symbol:
            solved = matrix.xreplace({a: a + sympy.expand((INDEX - index) / slope)})
            if not any(f.has(a) for f in matrix.atoms(sympy.Function)) and not solved.has(a):
                return solved, index
    return matrix, index


class Table:
    """Encloses a function of INDEX alone, by the hull of its balls on short steps."""

    def __init__(self, function: sympy.Expr) -> None:
        self.function, self._step = function, cache(self._ends)

    def __call__(self, index: arb) -> arb:
        low, high = balls.down(index), balls.up(index)
        if not (index.is_finite() and max(-low, high) < 2**40):
            return arb.nan()
        power = max(math.frexp((high - low) / _STEPS)[1] - 1, _FINEST) if high > low else _FINEST
        first, last = (math.floor(math.ldexp(end, -power)) for end in (low, high))
        lows, highs = zip(*(self._step(at, power) for at in range(first, last + 1)), strict=True)
        return arb(min(lows)).union(arb(max(highs)))

    def _ends(self, at: int, power: int) -> tuple[float, float]:
        step = arb(math.ldexp(at, power)).union(arb(math.ldexp(at + 1, power)))
        (value,) = evaluate([self.function], {INDEX: step}, BALLS)
        return (balls.down(value), balls.up(value)) if value.is_finite() else (-math.inf, math.inf)
