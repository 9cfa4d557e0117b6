"""The information in closed form. SymPy's answer counts only if numerical integration agrees."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import limited
from vantrees.symbolic.formula.special import (
    BesselRatio,
    Indicator,
    LogBesselI,
    LogBesselK,
    LogPhi,
    Mills,
    Phi,
)
from vantrees.symbolic.likelihoods import averages, families, iterated, stable
from vantrees.symbolic.likelihoods.density import Density, Point
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import ON_UNIT_SCALE
from vantrees.symbolic.likelihoods.laws import ACCURACY, Law
from vantrees.symbolic.likelihoods.levels import is_polynomial
from vantrees.symbolic.likelihoods.tidying import collected, simplified
from vantrees.symbolic.likelihoods.variables import Variable

_LARGE = 100
_OPAQUE = (*ON_UNIT_SCALE, sympy.sin, sympy.cos)
_SPECIAL = (LogBesselI, LogBesselK, LogPhi, Phi, sympy.besseli, sympy.besselj, sympy.besselk)
_UNFINISHED = (sympy.Integral, sympy.Sum, sympy.Piecewise)
_BRIEF = 0.15  # of the time. Where the rules of `integrals` do not apply, SymPy seldom succeeds.
_MEAN_CHECKS = 8

Signs = Mapping[sympy.Symbol, int]
Method = Callable[[Density], sympy.Matrix | None]


def closed_form(
    density: Density, signs: Signs, laws: Sequence[Law], seconds: float
) -> sympy.Matrix | None:
    """J(theta) given the covariates, for symbols of the given signs.

    None unless it is found in time and holds at the `laws`.
    """
    if not seconds:
        return None
    import sympy.physics.units

    for method, share in _methods(density):
        try:
            found = limited(_derived, method, density, signs, seconds=share * seconds)
            if isinstance(found, sympy.MatrixBase) and all(
                _agrees(found, law.point, law.information, law.units) for law in laws
            ):
                return found
        except InputError:  # out of time, or an answer with an integral still in it
            continue
    return None


def averaged(
    matrix: sympy.Matrix,
    covariates: Sequence[Variable],
    signs: Signs,
    laws: Sequence[Law],
    seconds: float,
) -> tuple[sympy.Matrix, list[Variable]]:
    """The mean over each covariate for which it has a closed form, and the other covariates."""
    left: list[Variable] = []

    def holds(found: sympy.Matrix, z: Variable, law: Law) -> bool:
        point = {symbol: value for symbol, value in law.point.items() if symbol != z.symbol}
        mean = averages.mean(matrix, [z], point, ACCURACY)
        return _agrees(found, point, mean, mean.diagonal() ** 0.5)

    for z in sorted(covariates, key=lambda z: bool(z.support.listed())):
        with suppress(InputError):
            share = 1 if z.support.listed() else _BRIEF
            found = limited(_mean, matrix, z, signs, seconds=share * seconds)
            spread = laws[:: 1 + len(laws) // _MEAN_CHECKS]
            if found is not None and all(holds(found, z, law) for law in spread):
                matrix = found
                continue
        left.append(z)
    return matrix, left


def _methods(density: Density) -> list[tuple[Method, float]]:
    """Each with its share of the time."""
    log, xs = density.log, [x.symbol for x in density.outcomes if not x.support.listed()]
    steps, ys = log.atoms(Indicator), [y.symbol for y in density.outcomes]
    smooth = log.xreplace(dict.fromkeys(steps, sympy.Dummy()))
    logged = smooth.xreplace({x: sympy.exp(x) for x in xs if x.is_positive})
    is_quadratic = is_polynomial(smooth, xs, 2) or is_polynomial(logged, xs, 2)
    methods: list[tuple[Method, float]] = []
    # The identities differentiate twice, which misses a kink.
    if not (density.is_censored or any(step.has(*density.parameters) for step in steps)):
        methods.append((families.by_identities, 0.3 if density.is_scalar else _BRIEF))
    if xs and density.is_scalar and not steps:
        if any(wave.has(*xs) for wave in log.atoms(sympy.cos)):
            methods.append((iterated.information, _BRIEF))
        methods.append((families.by_integration, _BRIEF if _is_hard(log, xs) else 0.7))
    elif not any(len(part.free_symbols.intersection(xs)) > 1 for part in _logs_of_sums(log)):
        methods.append((iterated.information, 0.7 if is_quadratic else _BRIEF))
    # Second derivatives of steep parts do not cancel, and those of several normals are slow to.
    is_quick = is_quadratic and not density.is_scalar if xs else any(s.has(*ys) for s in steps)
    return methods[::-1] if is_quick or _steep(log, density.observed) else methods


def _is_hard(log: sympy.Expr, xs: Sequence[sympy.Symbol]) -> bool:
    """Whether it has a special function of the observation, or is a mixture."""
    if any(part.has(*xs) for part in log.atoms(*_SPECIAL)):
        return True
    sums = _logs_of_sums(log)
    return any(sum(not term.is_polynomial(*xs) for term in total.args) > 1 for total in sums)


def _logs_of_sums(log: sympy.Expr) -> list[sympy.Expr]:
    """The sums. SymPy does not integrate over two variables in one, as in a bivariate t."""
    return [part.args[0] for part in log.atoms(sympy.log) if part.args[0].is_Add]


def _agrees(matrix: sympy.Matrix, point: Point, information: Array, units: Array) -> bool:
    errors = np.abs(np.reshape(evaluate(matrix, point), matrix.shape) - information)
    return bool((errors <= 10 * ACCURACY * np.outer(units, units) + 1e-100).all())


def _signed(signs: Signs) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Each symbol of known sign by a positive one, and the way back."""
    signed = {s: sign * sympy.Dummy(s.name, positive=True) for s, sign in signs.items() if sign}
    return signed, {signs[s] * value: signs[s] * s for s, value in signed.items()}


def _mean(matrix: sympy.Matrix, z: Variable, signs: Signs) -> sympy.Matrix | None:
    signed, back = _signed(signs)
    try:
        found = iterated.mean(matrix.xreplace(signed), z.changed(lambda e: e.xreplace(signed)))
        return None if found.has(*_UNFINISHED) else found.xreplace(back)
    except Exception:  # SymPy gives up with errors of many kinds
        return None


def _derived(method: Method, density: Density, signs: Signs) -> sympy.Matrix | None:
    signed, back = _signed(signs)
    hidden: dict[sympy.Expr, sympy.Dummy] = {}

    def plain(whole: sympy.Basic) -> sympy.Basic:
        for part in _steep(whole, density.observed):
            hidden.setdefault(part, sympy.Dummy(real=True, positive=part.is_positive or None))
        return whole.xreplace(hidden).xreplace(signed)

    try:
        chained = None
        if method is iterated.information:
            density, chained = iterated.by_predictors(density)
        if method is not families.by_identities:
            score = density.score
            if _steep(density.log, density.observed):
                score = tuple(stable.score(density.log, p) for p in density.parameters)
            density = replace(
                density,
                log=plain(density.log),
                score=tuple(map(plain, score)),
                outcomes=tuple(each.changed(plain) for each in density.outcomes),
            )
        if (matrix := method(density)) is None or matrix.has(*_UNFINISHED[:2]):
            return None
        matrix = plain(matrix)
        if density.is_scalar and not matrix.has(Mills, BesselRatio, Phi):
            matrix = matrix.applyfunc(simplified)
        elif method is not iterated.information:
            matrix = matrix.applyfunc(collected)
        for part, name in reversed(hidden.items()):
            matrix = matrix.xreplace({name: part})
        return chained(matrix.xreplace(back)) if chained else matrix.xreplace(back)
    except Exception:  # SymPy gives up with errors of many kinds
        return None


def _steep(whole: sympy.Basic, observed: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
    """Parts such as tanh(2000 theta), which SymPy would take as polynomials of degree 2000."""
    parts = whole.atoms(*_OPAQUE) | {
        p for p in whole.atoms(sympy.Pow) if p.base.is_Add and p.exp.is_negative
    }
    return [
        part
        for part in sympy.ordered(parts)
        if not part.has(*observed)
        and not part.is_number
        and any(abs(r) > _LARGE or r.q > _LARGE**3 for r in part.atoms(sympy.Rational))
    ]
