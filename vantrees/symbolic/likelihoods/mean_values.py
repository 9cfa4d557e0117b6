"""Tighter balls by the mean value theorem: f(box) lies in f(middle) + f'(box) (box - middle).

Plain balls overshoot by a multiple of the box's width, and these by one of its square.
"""

from collections.abc import Mapping, Sequence

import sympy
from flint import arb

from vantrees.symbolic.formula.special import Indicator
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate

_ROUGH = (Indicator, sympy.Heaviside, sympy.sign, sympy.Abs, sympy.Min, sympy.Max)


class Enclosure:
    """Encloses the `expressions` over a box in the `symbols`."""

    def __init__(self, expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]) -> None:
        self.expressions, self.symbols = list(expressions), list(symbols)
        self.smooth = [f for f in dict.fromkeys(expressions) if f.has(*symbols) and _is_smooth(f)]
        self.slopes = [f.diff(symbol) for f in self.smooth for symbol in symbols]

    def __call__(self, box: Mapping[sympy.Symbol, arb]) -> list[arb]:
        radii = [box[symbol].rad() for symbol in self.symbols]
        if not any(radius > 1e-30 for radius in radii):
            return evaluate(self.expressions, box, BALLS)
        values = evaluate([*self.expressions, *self.slopes], box, BALLS)
        found = dict(zip(self.expressions, values, strict=False))
        slopes = iter(values[len(self.expressions) :])
        middle = {**box, **{symbol: box[symbol].mid() for symbol in self.symbols}}
        for f, value in zip(self.smooth, evaluate(self.smooth, middle, BALLS), strict=True):
            value += arb(0, 1) * sum(next(slopes).abs_upper() * radius for radius in radii)
            # A finite ball shows that there is no pole or cut in the box.
            if found[f].is_finite() and value.is_finite():
                found[f] = found[f].intersection(value)
        return [found[f] for f in self.expressions]


def _is_smooth(f: sympy.Expr) -> bool:
    """With a derivative that has balls. That of a function in its order has none."""
    orders = (part.args[0] for part in f.atoms(sympy.Function) if part.args[1:])
    return not f.has(*_ROUGH) and not any(order.free_symbols for order in orders)
