"""E[s s'] in closed form, by taking out one variable after another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import sympy

from vantrees.symbolic.formula.special import LogBesselI, LogPhi, Phi
from vantrees.symbolic.likelihoods import integrals, levels
from vantrees.symbolic.likelihoods.density import Density, combinations
from vantrees.symbolic.likelihoods.supports import Support
from vantrees.symbolic.likelihoods.tidying import by_mills, collected
from vantrees.symbolic.likelihoods.variables import Variable


def by_predictors(density: Density) -> tuple[Density, Callable[[sympy.Matrix], sympy.Matrix]]:
    """With one parameter m for the a + b z in x - a - b z, and the chain rule that leads back."""
    outcomes = [each.symbol for each in density.outcomes]
    predictors: dict[sympy.Expr, sympy.Dummy] = {}

    def named(total: sympy.Expr) -> sympy.Expr:
        part, rest = total.as_independent(*outcomes, as_Add=True)
        if rest == 0 or not (part.has(*density.observed) and part.has(*density.parameters)):
            return total
        return rest - predictors.setdefault(-part, sympy.Dummy(real=True))

    terms = sympy.Add.make_args(density.log)
    log = sympy.Add(*(term.replace(lambda node: node.is_Add, named) for term in terms))
    back = {name: part for part, name in predictors.items()}
    if not back or sympy.Tuple(*back.values()).has(*back):
        return density, lambda matrix: matrix
    own = [*back, *(p for p in density.parameters if log.has(p))]
    inner = replace(density, log=log, score=tuple(map(log.diff, own)), parameters=tuple(own))
    slopes = sympy.Matrix(own).xreplace(back).jacobian(density.parameters)
    return inner, lambda matrix: slopes.T * matrix.xreplace(back) * slopes


def information(density: Density) -> sympy.Matrix:
    """Given the covariates. It is divided by the mass, since a constant may be rounded."""
    plan = levels.plan((), density.outcomes, density.log)
    found = (_case(density, plan, values) for values in combinations(density.outcomes))
    cases = [(parts, log) for parts, log in found if not log.has(sympy.zoo)]
    weights = [sympy.exp(log) if cases[1:] else 1 for _, log in cases]
    columns = zip(*(parts for parts, _ in cases), strict=True)
    mass, *entries = (sympy.Add(*map(sympy.Mul, column, weights)) for column in columns)
    matrix = sympy.Matrix(len(density.score), len(density.score), entries)
    if density.is_scalar and not sympy.Tuple(mass, *entries).has(Phi, sympy.besseli):
        return matrix / mass
    return (matrix / collected(mass)).applyfunc(collected)


def _case(
    density: Density, plan: Sequence[levels.Level], values: Mapping[sympy.Symbol, sympy.Expr]
) -> tuple[list[sympy.Expr], sympy.Expr]:
    """At these listed values, the integrals of 1 and of s s' in units of e^log, and log."""
    log = density.log.xreplace(values).replace(LogPhi, lambda u: sympy.log(Phi(u)))
    log = log.replace(LogBesselI, lambda *parts: sympy.log(sympy.besseli(*parts)))
    score = sympy.Matrix(density.score).xreplace(values)
    if log.has(sympy.zoo):
        return [], log
    products = score * score.T
    if normals := [level.variable.symbol for level in plan if level.is_normal]:
        products, log = integrals.over_normals(score, log, normals)
    parts = [sympy.S.One, *products]
    for level in reversed(plan):
        if not (level.is_normal or level.variable.support.listed()):
            parts, log = _integrated(parts, score, log, level.variable), sympy.S.Zero
    return parts, log


def _integrated(
    parts: Sequence[sympy.Expr], score: sympy.Matrix, log: sympy.Expr, variable: Variable
) -> list[sympy.Expr]:
    """The score at a limit is the mean of s beyond it. A censored variable is the first taken."""
    x, support = variable.symbol, variable.support

    @cache
    def over(f: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> sympy.Expr:
        return integrals.integral(f, log, x, Support(low, high, support.discrete))

    low = support.low if variable.below.is_infinite else variable.below
    high = support.high if variable.above.is_infinite else variable.above
    matrix = sympy.Matrix(len(score), len(score), [over(f, low, high) for f in parts[1:]])
    for tail in (support.low, low), (high, support.high):
        if tail[0] != tail[1]:
            slope = sympy.Matrix([collected(over(s, *tail)) for s in score])
            matrix += slope * slope.T * by_mills(1 / collected(over(sympy.S.One, *tail)))
    return [over(parts[0], *support.ends), *matrix]


def mean(matrix: sympy.Matrix, z: Variable) -> sympy.Matrix:
    """Over one covariate."""
    if cases := [matrix.xreplace({z.symbol: v}) * chance for v, chance in z.chances().items()]:
        return sum(cases[1:], cases[0])
    mass = integrals.integral(sympy.S.One, z.log, z.symbol, z.support)

    @cache
    def of(entry: sympy.Expr) -> sympy.Expr:
        return collected(integrals.integral(entry, z.log, z.symbol, z.support) / mass)

    return matrix.applyfunc(of)
