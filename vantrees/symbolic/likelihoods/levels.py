"""The order in which the variables are integrated, and what is measured along each."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy

from vantrees.symbolic.likelihoods import gauges, stable
from vantrees.symbolic.likelihoods.gauges import Gauges
from vantrees.symbolic.likelihoods.variables import Variable

_UNDEFINED = (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I)


class Level(NamedTuple):
    """`log` is the log-density of this variable and the outer ones, if it `is_marginal`.

    Otherwise it only shows where their mass may be.
    """

    variable: Variable
    log: sympy.Expr
    gauges: Gauges
    is_marginal: bool
    is_normal: bool


def plan(
    covariates: Sequence[Variable],
    outcomes: Sequence[Variable],
    log: sympy.Expr,
    integrands: Iterable[sympy.Expr] = (),
) -> list[Level]:
    """From the outermost in. `log` is the outcomes' log-density, in its stable form."""
    normal: list[sympy.Symbol] = []
    for each in outcomes if not any(each.limits for each in outcomes) else ():
        if each.support.is_line and is_polynomial(log, [*normal, each.symbol], 2):
            normal.append(each.symbol)

    def depth(x: Variable) -> tuple[bool, ...]:
        own, many = x in outcomes, not x.support.listed()
        return many, own, x.symbol in normal, bool(x.limits), own and x.support.discrete

    laws = {each.symbol: stable.log_density(each.log) for each in covariates}
    found, sources = [], gauges.sources([log, *laws.values(), *integrands])
    ordered, is_marginal = sorted([*covariates, *outcomes], key=depth), True
    for each in reversed(ordered):
        x = each.symbol
        total = sympy.Add(*laws.values(), log if each in outcomes else 0)
        own = gauges.of_density(total, x, sources)
        found.append(Level(each, total, own, is_marginal or x in laws, x in normal))
        # A ridge is smooth once it is integrated across. What is left lies at its top or a limit.
        sources += [("unit", log)] * (each in outcomes)
        ends = [end for end in (*each.limits, *each.support.ends) if not end.is_infinite]
        at_ends = [(kind, u.xreplace({x: end})) for kind, u in sources for end in ends if u.has(x)]
        sources = [(kind, _profile(u, x)) for kind, u in sources] + at_ends
        sources = [s for s in dict.fromkeys(sources) if not s[1].has(*_UNDEFINED)]
        is_marginal &= x in normal
        log = _profile(log, x)
        laws.pop(x, None)
    return found[::-1]


def is_polynomial(expression: sympy.Expr, symbols: Sequence[sympy.Symbol], degree: int) -> bool:
    """Of at most this degree in all the symbols together, term by term."""
    if not degree < (apparent := _degree(expression, symbols)) < math.inf:
        return apparent <= degree
    t = sympy.Dummy()  # the highest terms may cancel
    return not expression.xreplace({s: t * s for s in symbols}).diff(t, degree).has(t)


def _degree(f: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> float:
    if f.is_Symbol or not f.has(*symbols):
        return f in symbols
    if f.is_Add or f.is_Mul:
        degrees = [_degree(part, symbols) for part in f.args]
        return max(degrees) if f.is_Add else sum(degrees)
    is_whole_power = f.is_Pow and f.exp.is_Integer and f.exp > 0
    return int(f.exp) * _degree(f.base, symbols) if is_whole_power else math.inf


def _profile(u: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """A quadratic at its vertex, and otherwise the terms that are free of x."""
    if is_polynomial(u, [x], 2) and (curvature := u.diff(x, 2)) != 0:
        return u.xreplace({x: -u.diff(x).xreplace({x: sympy.S.Zero}) / curvature})
    return u.as_independent(x, as_Add=True)[0]
