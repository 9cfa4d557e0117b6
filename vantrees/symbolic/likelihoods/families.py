"""The information of exponential families, and of location and scale families, in closed form."""

from functools import cache

import sympy

from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.integrals import by_sympy, exponential, terms


def by_identities(density: Density) -> sympy.Matrix | None:
    """J = -E[Hessian], where E[score] = 0 gives the means of the sufficient statistics.

    That settles a full exponential family without any integral.
    """
    xs, means = [each.symbol for each in density.outcomes], {sympy.S.One: sympy.S.One}

    def mean(expression: sympy.Expr) -> sympy.Expr:
        parts = terms(expression, *xs).items()
        return sympy.Add(*(c * means.setdefault(t, sympy.Dummy()) for t, c in parts))

    equations = [mean(score) for score in density.score]
    if any(statistic.has(*density.parameters) for statistic in means):
        return None
    hessian = sympy.Matrix(density.score).jacobian(density.parameters).applyfunc(mean)
    unknowns = list(means.values())[1:]
    (solution,) = sympy.linsolve(equations, unknowns)
    matrix = -hessian.xreplace(dict(zip(unknowns, solution, strict=True))).applyfunc(sympy.cancel)
    return None if matrix.has(*unknowns, sympy.DiracDelta) else matrix


def by_integration(density: Density) -> sympy.Matrix:
    """E[s s'] term by term, in the standard form of a location and scale family."""
    x, support = density.variable, density.support
    form = _standard_form(density)

    def standard(expression: sympy.Expr) -> sympy.Expr:
        return sympy.expand_mul(sympy.expand_log(expression.xreplace({x: form})))

    chance = exponential(standard(density.log), x) * form.diff(x)
    weight = sympy.powsimp(chance.as_independent(x, as_Add=False)[1])
    scores = [terms(standard(score), x) for score in density.score]

    @cache
    def moment(function: sympy.Expr) -> sympy.Expr:
        return by_sympy(function * weight, x, support)

    def entry(i: int, j: int) -> sympy.Expr:
        pairs = ((a * b, s * t) for s, a in scores[i].items() for t, b in scores[j].items())
        return sum(coefficient * moment(function) for coefficient, function in pairs)

    return sympy.Matrix(len(scores), len(scores), entry) / moment(sympy.S.One)


def _standard_form(density: Density) -> sympy.Expr:
    """shift + scale x^power, with the same support and as few symbols as may be left in its law."""
    x, (low, high) = density.variable, density.support.ends
    if density.support.discrete or high != sympy.oo or low not in (0, -sympy.oo):
        return x
    parts = {p for p in sympy.preorder_traversal(density.log) if p.has(x) and p.is_polynomial(x)}
    lines = [part for part in sympy.ordered(parts) if not part.diff(x).has(x) and part.diff(x)]
    shifts = [0, *(sympy.expand(x - line / line.diff(x)) for line in lines if low != 0)]
    positive = sorted((s for s in density.log.free_symbols - {x} if s.is_positive), key=str)
    scales = [1, *(1 / abs(line.diff(x)) for line in lines)]
    scales += [s ** sympy.Rational(halves, 2) for s in positive for halves in (2, -2, 1, -1)]

    def clutter(form: sympy.Expr) -> tuple[int, int]:
        slope = sympy.cancel(density.log.xreplace({x: form}).diff(x))
        return len(slope.free_symbols), len(sympy.Add.make_args(sympy.numer(slope)))

    shift = min(dict.fromkeys(shifts), key=lambda shift: clutter(shift + x))
    form = min((shift + scale * x for scale in dict.fromkeys(scales)), key=clutter)
    # A Weibull variable is a power of an exponential one.
    powers = {p.exp for p in density.log.atoms(sympy.Pow) if p.base.has(x) and p.exp.is_positive}
    power = powers.pop() if low == 0 and len(powers) == 1 else sympy.S.One
    return form if power.is_number else form.xreplace({x: x ** (1 / power)})
