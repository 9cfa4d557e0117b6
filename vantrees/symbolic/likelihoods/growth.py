"""How fast a formula can grow in normal variables, which bounds its mean over their tails."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import sympy
from flint import arb

from vantrees.base.errors import InputError
from vantrees.symbolic.formula.special import Indicator, Mills, Phi, phi
from vantrees.symbolic.likelihoods.evaluation import BALLS, value_of

_WAVES = (sympy.sin, sympy.cos)
_STEPS = (
    Phi,
    Indicator,
    sympy.Heaviside,
    sympy.erf,
    sympy.erfc,
    sympy.tanh,
    sympy.atan,
    sympy.sign,
)
_BELOW_TWO = (*_WAVES, *_STEPS, phi, sympy.sech)


class Growth(NamedTuple):
    """|f| <= size (1 + r)^power e^(rate r), where r is the sum of the variables' sizes."""

    size: arb
    power: int = 0
    rate: arb = arb(0)

    def beyond(self, reach: float, count: int) -> arb:
        """At least E |f| 1{some |u| > reach}, for `count` independent standard normal u.

        (1 + r)^k <= k! e^(1 + r), and E e^(c |u|) 1{|u| > R} = 2 e^(c^2/2) Phi(c - R).
        """
        c = self.rate + 1
        whole = 2 * (c * c / 2).exp()
        tail: arb = BALLS["Phi"](c - reach)
        return self.size * math.factorial(self.power) * arb(1).exp() * count * whole**count * tail


def growth(f: sympy.Expr, normals: Sequence[sympy.Symbol], known: dict[Any, Any]) -> Growth:
    """`known` has balls around the other symbols. Raises InputError where there is no rule."""

    def ball(part: sympy.Expr) -> arb:
        value: arb = value_of(part, known, BALLS)
        return value

    if not f.has(*normals):
        return Growth(ball(f).abs_upper())
    if f.is_Symbol:
        return Growth(arb(1), 1)
    if isinstance(f, _BELOW_TWO):
        return Growth(arb(2))
    if isinstance(f, sympy.exp):
        if f.args[0].is_nonpositive:
            return Growth(arb(1))
        slopes = [f.args[0].diff(u) for u in normals]
        if f.args[0].is_polynomial(*normals) and not sympy.Tuple(*slopes).has(*normals):
            start = ball(f.xreplace(dict.fromkeys(normals, sympy.S.Zero))).abs_upper()
            return Growth(start, 0, sum((ball(slope).abs_upper() for slope in slopes), arb(0)))
        inner = growth(f.args[0], normals, known)  # as for a + b max(u, 0)
        if inner.power <= 1 and inner.rate.is_zero():
            return Growth(inner.size.exp(), 0, inner.size * inner.power)
    elif f.is_Pow and f.exp.is_Rational and f.exp < 0:
        least, rest = f.base.as_independent(*normals, as_Add=True)
        if rest.is_nonnegative and ball(least) > 0:
            return Growth(ball(least**f.exp).abs_upper())
    elif f.is_Mul or (f.is_Pow and f.exp.is_Integer and f.exp < 100):
        factors = f.args if f.is_Mul else [f.base] * int(f.exp)
        sizes, powers, rates = zip(*(growth(each, normals, known) for each in factors), strict=True)
        return Growth(math.prod(sizes, start=arb(1)), sum(powers), sum(rates, arb(0)))
    elif f.is_Add or isinstance(f, Mills | sympy.Abs | sympy.Max | sympy.Min):
        sizes, powers, rates = zip(*(growth(each, normals, known) for each in f.args), strict=True)
        fastest = reduce(arb.max, rates).abs_upper()
        return Growth(sum(sizes, arb(int(isinstance(f, Mills)))), max(powers), fastest)
    raise InputError(f"the growth of {f} is not known")
