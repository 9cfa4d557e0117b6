"""Integrals in closed form over one variable: by rule where there is one, and else by SymPy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import sympy

from vantrees.symbolic.formula.special import Indicator, LogPhi, Mills, Phi, phi
from vantrees.symbolic.likelihoods.levels import is_polynomial
from vantrees.symbolic.likelihoods.supports import Support

# An expression as {function of the variable: its coefficient}.
Terms = dict[sympy.Expr, sympy.Expr]


def terms(expression: sympy.Expr, *xs: sympy.Symbol) -> Terms:
    """Multiplied out, with the denominators left as they are."""
    hidden = {p: sympy.Dummy() for p in expression.atoms(sympy.Pow) if p.exp.is_negative}
    back = {dummy: sympy.factor_terms(power) for power, dummy in hidden.items()}
    found: Terms = {}
    for term in sympy.Add.make_args(sympy.expand(expression.xreplace(hidden))):
        whole = term.xreplace(back)
        coefficient, function = whole.as_independent(*xs, as_Add=False)
        found[function] = found.get(function, 0) + coefficient
    return found


def exponential(log: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """e^log up to a constant, with c log(f) turned into f^c, which SymPy integrates better."""
    return sympy.prod(
        sympy.factor(term.args[0]) ** c if isinstance(term, sympy.log) else sympy.exp(c * term)
        for term, c in terms(log, x).items()
        if term != 1
    )


def by_sympy(f: sympy.Expr, x: sympy.Symbol, support: Support) -> sympy.Expr:
    """On the whole line, SymPy needs help with functions of e^x and with a kink at zero."""
    if support.discrete:
        k = sympy.Dummy(integer=True, nonnegative=support.low.is_nonnegative or None)
        return sympy.summation(f.xreplace({x: k}), (k, *support.ends))
    f, u = sympy.powsimp(f), sympy.Dummy(positive=True)
    if support.is_line and f.has(sympy.Abs, sympy.sign, sympy.Max, sympy.Min):
        folded = f.xreplace({x: u}) + f.xreplace({x: -u})
    else:
        hyperbolic = sympy.cosh, sympy.sinh, sympy.tanh
        folded = f.rewrite(hyperbolic, sympy.exp).xreplace({x: sympy.log(u)}) / u
        inside = sympy.Tuple(*folded.atoms(sympy.exp), sympy.denom(folded))
        if not support.is_line or inside.has(sympy.log(u)):
            half_line = support.ends == (0, sympy.oo)
            return _from_zero(f, x) if half_line else sympy.integrate(f, (x, *support.ends))
    return _from_zero(sympy.factor(folded), u)


def _from_zero(f: sympy.Expr, u: sympy.Symbol) -> sympy.Expr:
    """The integral over u > 0. A factor log(u)^k is the k-th derivative of u^s at s = 0."""
    rest, order = f.as_coeff_exponent(sympy.log(u))
    if not (order.is_Integer and order > 0):
        return sympy.integrate(f, (u, 0, sympy.oo))
    s = sympy.Dummy(positive=True)
    transform = sympy.integrate(sympy.powsimp(u**s * rest), (u, 0, sympy.oo))
    return transform.diff(s, order).xreplace({s: 0})


class NoRuleError(Exception):
    """No closed form is to be had."""


def integral(f: sympy.Expr, log: sympy.Expr, x: sympy.Symbol, support: Support) -> sympy.Expr:
    """That of f e^log over the support, which must converge."""
    if f == 0:
        return f
    if any(part.has(x) for part in sympy.Tuple(f, log).atoms(Phi, phi, Mills, LogPhi)):
        raise NoRuleError
    if support.discrete:
        return _term_by_term(f, log, x, support)
    if log.has(sympy.log(x)) and support.low.is_nonnegative:  # as for a lognormal or a Pareto
        u = sympy.Dummy(real=True)
        if is_polynomial(own := log.xreplace({x: sympy.exp(u)}) + u, [u], 2):
            low, high = (sympy.log(end) if end != 0 else -sympy.oo for end in support.ends)
            with suppress(NoRuleError):
                return integral(f.xreplace({x: sympy.exp(u)}), own, u, Support(low, high))
    total = sympy.S.Zero
    for piece, values in _pieces(sympy.Tuple(f, log), x, support):
        own, part = log.xreplace(values), f.xreplace(values)
        if not own.has(sympy.zoo):  # the logarithm of an indicator
            total += (_by_rule if is_polynomial(own, [x], 2) else _term_by_term)(
                part, own, x, piece
            )
    return total


def over_normals(
    score: sympy.Matrix, log: sympy.Expr, normals: Sequence[sympy.Symbol]
) -> tuple[sympy.Matrix, sympy.Expr]:
    """E[s s'] over variables in which `log` is quadratic, and the logarithm of its integral.

    Each variable in turn is counted from its mean given the rest, which makes them independent.
    """
    variances = []
    for x in normals:
        variances.append(sympy.factor(-1 / log.diff(x, 2)))
        mean = sympy.factor(variances[-1] * log.diff(x).xreplace({x: sympy.S.Zero}))
        score = score.xreplace({x: mean + x})
        log = log.xreplace({x: mean}) + sympy.log(2 * sympy.pi * variances[-1]) / 2
    parts = [
        [(powers, sympy.factor(c)) for powers, c in sympy.Poly(s, *normals).as_dict().items()]
        for s in score
    ]

    def moment(*powers: Sequence[int]) -> sympy.Expr:
        pairs = zip(map(sum, zip(*powers, strict=True)), variances, strict=True)
        return sympy.prod(0 if n % 2 else sympy.factorial2(n - 1) * v ** (n // 2) for n, v in pairs)

    def entry(i: int, j: int) -> sympy.Expr:
        return sympy.Add(*(a * b * moment(m, n) for m, a in parts[i] for n, b in parts[j]))

    return sympy.Matrix(len(parts), len(parts), entry), log


def _pieces(
    whole: sympy.Basic, x: sympy.Symbol, support: Support
) -> Iterator[tuple[Support, dict[sympy.Expr, sympy.Expr]]]:
    """The stretches between the kinks, and what each indicator or absolute value is on them."""
    kinks = {f: f.args[0] for f in whole.atoms(Indicator, sympy.Abs, sympy.sign) if f.has(x)}
    if not all(is_polynomial(u, [x], 1) for u in kinks.values()):
        raise NoRuleError
    roots = {f: sympy.expand(-u.xreplace({x: sympy.S.Zero}) / u.diff(x)) for f, u in kinks.items()}
    edges = list(support.ends)
    for root in dict.fromkeys(roots.values()):
        if 0 < (place := sum(not _is_at_most(root, edge) for edge in edges)) < len(edges):
            edges.insert(place, root)
    for low, high in pairwise(dict.fromkeys(edges)):
        values = {}
        for f, u in kinks.items():
            sign = 1 if _is_at_most(roots[f], low) == _is_at_most(sympy.S.Zero, u.diff(x)) else -1
            own = {Indicator: (1 + sign) // 2, sympy.Abs: sign * u, sympy.sign: sign}
            values[f] = sympy.S(own[f.func])
        yield Support(low, high), values


def _is_at_most(a: sympy.Expr, b: sympy.Expr) -> bool:
    """By the signs of the symbols. An order is never guessed."""
    gap = b if b.is_infinite else b - a
    if not (gap.is_extended_nonnegative or gap.is_extended_nonpositive):
        raise NoRuleError
    return bool(gap.is_extended_nonnegative)


def _term_by_term(f: sympy.Expr, log: sympy.Expr, x: sympy.Symbol, support: Support) -> sympy.Expr:
    if not support.discrete and support.high - support.low == 2 * sympy.pi:
        return _on_circle(f, log, x)
    log = log.replace(sympy.loggamma, lambda u: sympy.log(sympy.gamma(u)))
    weight, constant = exponential(log, x), sympy.exp(terms(log, x).get(sympy.S.One, 0))
    parts = terms(f, x).items()
    return constant * sympy.Add(*(c * by_sympy(t * weight, x, support) for t, c in parts))


def _by_rule(f: sympy.Expr, log: sympy.Expr, x: sympy.Symbol, support: Support) -> sympy.Expr:
    """For sums of x^n e^q(x), where each q is a polynomial of degree two at most."""
    total = sympy.S.Zero
    for term, coefficient in terms(f, x).items():
        powers = [each for each in sympy.Mul.make_args(term) if isinstance(each, sympy.exp)]
        rest, n = (term / sympy.Mul(*powers)).as_coeff_exponent(x)
        own = log + sympy.Add(*(power.args[0] for power in powers))
        if rest != 1 or not (n.is_Integer and n >= 0 and is_polynomial(own, [x], 2)):
            raise NoRuleError
        total += coefficient * _moment(int(n), own, x, support)
    return total


def _moment(n: int, log: sympy.Expr, x: sympy.Symbol, support: Support) -> sympy.Expr:
    """M(n), the integral of x^n e^log. By parts, [x^n e^log] = n M(n-1) + b M(n) + c M(n+1)."""
    zero = {x: sympy.S.Zero}
    b, c = (sympy.factor(log.diff(x, order).xreplace(zero)) for order in (1, 2))
    ends = [(s, end) for s, end in zip((-1, 1), support.ends, strict=True) if not end.is_infinite]
    if b == 0 and c == 0:
        if len(ends) < 2:
            raise NoRuleError
        return sympy.exp(log.xreplace(zero)) * sum(s * end ** (n + 1) for s, end in ends) / (n + 1)
    if c == 0:
        found, heights = sympy.S.Zero, [sympy.exp(log.xreplace({x: end})) for _, end in ends]
        for k in range(n + 1):
            edge = sum(s * end**k * h for (s, end), h in zip(ends, heights, strict=True))
            found = (edge - k * found) / b
        return found
    mean, sd = sympy.factor(-b / c), sympy.sqrt(-1 / c)
    low, high = (end if end.is_infinite else (end - mean) / sd for end in support.ends)
    before, found = sympy.S.Zero, Phi(-low) if high.is_infinite else Phi(high) - Phi(low)
    for k in range(n):
        edge = sum(s * end**k * phi((end - mean) / sd) for s, end in ends)
        before, found = found, mean * found - k * before / c - sd * edge
    top = sympy.expand(log.xreplace({x: mean}), deep=True, log=False, power_exp=False)
    return found * sympy.exp(top) * sd * sympy.sqrt(2 * sympy.pi)


def _on_circle(f: sympy.Expr, log: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """Over a period, e^(i n t) e^(k cos t) has the integral 2 pi I_n(k)."""
    constant, wave = log.as_independent(x, as_Add=True)
    k, wave = wave.as_independent(x, as_Add=False)
    if not isinstance(wave, sympy.cos) or wave.args[0].diff(x) ** 2 != 1:
        raise NoRuleError
    t, z = sympy.Dummy(real=True), sympy.Dummy()
    turned = sympy.expand_trig(
        f.xreplace({x: x + (t - wave.args[0]) * wave.args[0].diff(x)}).expand()
    )
    circle = {sympy.cos(t): (z + 1 / z) / 2, sympy.sin(t): (z - 1 / z) / (2 * sympy.I)}
    total = sympy.S.Zero
    for term in sympy.Add.make_args(sympy.expand(turned.xreplace(circle))):
        coefficient, n = term.as_coeff_exponent(z)
        if coefficient.has(t, z, x):
            raise NoRuleError
        total += coefficient * sympy.besseli(abs(n), k)
    return 2 * sympy.pi * sympy.exp(constant) * total
