"""The information in closed form. SymPy's answer counts only if numerical integration agrees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.formula import limited
from vantrees.symbolic.likelihoods import stable
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import ON_UNIT_SCALE
from vantrees.symbolic.likelihoods.laws import ACCURACY, Law

_LARGE = 100
_OPAQUE = (*ON_UNIT_SCALE, sympy.sin, sympy.cos)

Signs = Mapping[sympy.Symbol, int]
# An expression as {function of the observation: its coefficient}.
Terms = dict[sympy.Expr, sympy.Expr]


def closed_form(
    density: Density, signs: Signs, laws: Sequence[Law], seconds: float
) -> sympy.Matrix | None:
    """J(theta), for symbols of the given signs, if it is found in time and holds at the `laws`."""
    if not seconds:
        return None
    import sympy.physics.units

    integral = _by_summation if density.support.listed() else _by_integration
    # The identities differentiate twice, and second derivatives of steep parts do not cancel.
    steep = _steep(density.log, density.variable)
    methods = [(_by_identities, 0.3), (integral, 0.7)]
    for method, share in methods[::-1] if steep else methods:
        try:
            found = limited(_derived, method, density, signs, seconds=share * seconds)
            if isinstance(found, sympy.MatrixBase) and all(_agrees(found, law) for law in laws):
                return found
        except InputError:  # out of time, or an answer with an integral still in it
            continue
    return None


def _agrees(matrix: sympy.Matrix, law: Law) -> bool:
    units = np.sqrt(law.information.diagonal())
    errors = np.abs(np.reshape(evaluate(matrix, law.point), matrix.shape) - law.information)
    return bool((errors <= 10 * ACCURACY * np.outer(units, units) + 1e-100).all())


def _derived(
    method: Callable[[Density], sympy.Matrix | None], density: Density, signs: Signs
) -> sympy.Matrix | None:
    signed = {s: sign * sympy.Dummy(s.name, positive=True) for s, sign in signs.items() if sign}
    back = {signs[symbol] * value: signs[symbol] * symbol for symbol, value in signed.items()}
    hidden: dict[sympy.Expr, sympy.Dummy] = {}

    def plain(whole: sympy.Basic) -> sympy.Basic:
        for part in _steep(whole, density.variable):
            hidden.setdefault(part, sympy.Dummy(real=True, positive=part.is_positive or None))
        return whole.xreplace(hidden).xreplace(signed)

    try:
        if method is not _by_identities:
            score = density.score
            if _steep(density.log, density.variable):
                score = tuple(stable.score(density.log, p) for p in density.parameters)
            density = replace(
                density,
                log=plain(density.log),
                score=tuple(map(plain, score)),
                support=density.support.changed(lambda end: end.xreplace(signed)),
            )
        if (matrix := method(density)) is None or matrix.has(sympy.Integral, sympy.Sum):
            return None
        matrix = plain(matrix).applyfunc(_tidied)
        for part, name in reversed(hidden.items()):
            matrix = matrix.xreplace({name: part})
        return matrix.xreplace(back)
    except Exception:  # SymPy gives up with errors of many kinds
        return None


def _steep(whole: sympy.Basic, x: sympy.Symbol) -> list[sympy.Expr]:
    """Parts such as tanh(2000 theta), which SymPy would take as polynomials of degree 2000."""
    parts = whole.atoms(*_OPAQUE) | {
        p for p in whole.atoms(sympy.Pow) if p.base.is_Add and p.exp.is_negative
    }
    return [
        part
        for part in sympy.ordered(parts)
        if not part.has(x)
        and not part.is_number
        and any(abs(r) > _LARGE or r.q > _LARGE**3 for r in part.atoms(sympy.Rational))
    ]


def _tidied(entry: sympy.Expr) -> sympy.Expr:
    """The shortest of a few forms: 1/(p (1 - p)) where SymPy has -1/(p (p - 1))."""
    factored = sympy.factor(simple := sympy.simplify(entry))
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(factored))
    turned = [factored / b**e * -((-b) ** e) for b, e in powers if b.is_Add and e.is_odd]
    return min(factored, simple, *turned, key=sympy.count_ops)


def _terms(expression: sympy.Expr, x: sympy.Symbol) -> Terms:
    """Multiplied out, with the denominators left as they are."""
    hidden = {p: sympy.Dummy() for p in expression.atoms(sympy.Pow) if p.exp.is_negative}
    back = {dummy: sympy.factor_terms(power) for power, dummy in hidden.items()}
    found: Terms = {}
    for term in sympy.Add.make_args(sympy.expand(expression.xreplace(hidden))):
        whole = term.xreplace(back)
        coefficient, function = whole.as_independent(x, as_Add=False)
        found[function] = found.get(function, 0) + coefficient
    return found


def _by_identities(density: Density) -> sympy.Matrix | None:
    """J = -E[Hessian], where E[score] = 0 gives the means of the sufficient statistics.

    That settles a full exponential family without any integral.
    """
    x, means = density.variable, {sympy.S.One: sympy.S.One}

    def mean(expression: sympy.Expr) -> sympy.Expr:
        terms = _terms(expression, x).items()
        return sympy.Add(*(c * means.setdefault(t, sympy.Dummy()) for t, c in terms))

    equations = [mean(score) for score in density.score]
    if any(statistic.has(*density.parameters) for statistic in means):
        return None
    hessian = sympy.Matrix(density.score).jacobian(density.parameters).applyfunc(mean)
    unknowns = list(means.values())[1:]
    (solution,) = sympy.linsolve(equations, unknowns)
    matrix = -hessian.xreplace(dict(zip(unknowns, solution, strict=True))).applyfunc(sympy.cancel)
    return None if matrix.has(*unknowns, sympy.DiracDelta) else matrix


def _by_summation(density: Density) -> sympy.Matrix:
    score, chance = sympy.Matrix(density.score), sympy.exp(density.log)
    points = [{density.variable: value} for value in density.support.listed()]
    terms = [(score * score.T * chance).xreplace(point) for point in points]
    return sum(terms[1:], terms[0]) / sum(chance.xreplace(point) for point in points)


def _by_integration(density: Density) -> sympy.Matrix:
    """E[s s'] term by term, in the standard form of a location and scale family."""
    x, support = density.variable, density.support
    form = _standard_form(density)

    def standard(expression: sympy.Expr) -> sympy.Expr:
        return sympy.expand_mul(sympy.expand_log(expression.xreplace({x: form})))

    chance = _exponential(standard(density.log), x) * form.diff(x)
    weight = sympy.powsimp(chance.as_independent(x, as_Add=False)[1])
    scores = [_terms(standard(score), x) for score in density.score]

    @cache
    def moment(function: sympy.Expr) -> sympy.Expr:
        if support.discrete:
            k = sympy.Dummy(integer=True, nonnegative=support.low.is_nonnegative or None)
            return sympy.summation((function * weight).xreplace({x: k}), (k, *support.ends))
        return _integral(sympy.powsimp(function * weight), x, *support.ends)

    def entry(i: int, j: int) -> sympy.Expr:
        pairs = ((a * b, s * t) for s, a in scores[i].items() for t, b in scores[j].items())
        return sum(coefficient * moment(function) for coefficient, function in pairs)

    return sympy.Matrix(len(scores), len(scores), entry) / moment(sympy.S.One)


def _exponential(log: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """e^log up to a constant, with c log(f) turned into f^c, which SymPy integrates better."""
    return sympy.prod(
        sympy.factor(term.args[0]) ** c if isinstance(term, sympy.log) else sympy.exp(c * term)
        for term, c in _terms(log, x).items()
        if term != 1
    )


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


def _integral(f: sympy.Expr, x: sympy.Symbol, low: sympy.Expr, high: sympy.Expr) -> sympy.Expr:
    """On the whole line, SymPy needs help with functions of e^x and with a kink at zero."""
    u, on_line = sympy.Dummy(positive=True), (low, high) == (-sympy.oo, sympy.oo)
    if on_line and f.has(sympy.Abs, sympy.sign, sympy.Max, sympy.Min):
        folded = f.xreplace({x: u}) + f.xreplace({x: -u})
    else:
        hyperbolic = sympy.cosh, sympy.sinh, sympy.tanh
        folded = f.rewrite(hyperbolic, sympy.exp).xreplace({x: sympy.log(u)}) / u
        inside = sympy.Tuple(*folded.atoms(sympy.exp), sympy.denom(folded))
        if not on_line or inside.has(sympy.log(u)):
            half_line = (low, high) == (0, sympy.oo)
            return _from_zero(f, x) if half_line else sympy.integrate(f, (x, low, high))
    return _from_zero(sympy.factor(folded), u)


def _from_zero(f: sympy.Expr, u: sympy.Symbol) -> sympy.Expr:
    """The integral over u > 0. A factor log(u)^k is the k-th derivative of u^s at s = 0."""
    rest, order = f.as_coeff_exponent(sympy.log(u))
    if not (order.is_Integer and order > 0):
        return sympy.integrate(f, (u, 0, sympy.oo))
    s = sympy.Dummy(positive=True)
    transform = sympy.integrate(sympy.powsimp(u**s * rest), (u, 0, sympy.oo))
    return transform.diff(s, order).xreplace({s: 0})
