"""Formulas evaluated in logarithms, and minimised by search. None of it uses the rate engine."""

import math
import random
from functools import cache, reduce

import numpy as np
import pytest
import sympy

from vantrees.symbolic.formula import parse

TEN = math.log(10)


@cache
def read(text):
    return parse(text, sympy.Symbol)


@cache
def log_of(number):
    return float(sympy.log(number)) if number else -math.inf


def plain(expr, logs):
    if expr.is_Symbol or expr.is_number:
        return np.exp(logs[expr.name]) if expr.is_Symbol else float(expr)
    if expr.func is sympy.log:
        return logged(expr.args[0], logs)
    join = {sympy.Add: sum, sympy.Mul: math.prod, sympy.Min: min, sympy.Pow: lambda x: pow(*x)}
    return join[expr.func]([plain(part, logs) for part in expr.args])


def logged(expr, logs):
    """The logarithm of an expression, or the truth of a condition, from those of its symbols."""
    if expr.is_Symbol:
        return logs[expr.name]
    if expr is sympy.true or expr is sympy.false:
        return bool(expr)
    if expr.is_number:
        return log_of(expr)
    if expr.func is sympy.exp:
        return plain(expr.exp, logs)
    if expr.is_Pow:
        return logged(expr.base, logs) * plain(expr.exp, logs)
    if expr.is_Piecewise:
        return next(logged(value, logs) for value, test in expr.args if logged(test, logs))
    if expr.is_Relational:
        return logged(expr.lts, logs) <= logged(expr.gts, logs) + logs.get("slack", 0)
    if expr.func is sympy.log:
        return np.log(logged(expr.args[0], logs))
    join = {
        sympy.Add: np.logaddexp,
        sympy.Mul: np.add,
        sympy.Min: np.minimum,
        sympy.Max: np.maximum,
        sympy.And: np.logical_and,
        sympy.Or: np.logical_or,
    }[expr.func]
    return reduce(join, (logged(part, logs) for part in expr.args))


def same(found, text, points=40):
    """Equal as functions, with exponents from 0.6 to 3 and sizes from 1 to 1e6."""
    expected, draw = read(text), random.Random(0)
    assert found.free_symbols == expected.free_symbols
    for _ in range(points):
        logs = {s.name: draw.uniform(0, 6 * TEN) for s in sympy.ordered(found.free_symbols)}
        logs |= {name: math.log(draw.uniform(0.6, 3)) for name in ("alpha", "beta", "a", "b")}
        logs |= {"d": math.log(draw.uniform(1, 9))}
        logs |= {name: draw.uniform(-14, 1) * TEN for name in ("rho", "epsilon")}
        logs |= {"delta": draw.uniform(-9, -1) * TEN}
        assert logged(found, logs) == pytest.approx(logged(expected, logs), abs=1e-9)
    return True


def check_regimes(result, logs, within=1e-6):
    """Some regime holds, and each one that does has the value, both `within` a logarithm."""
    holding = [regime for regime in result.regimes if logged(regime.when, logs)]
    assert any(logged(regime.when, logs | {"slack": within}) for regime in result.regimes)
    for regime in holding:
        assert logged(regime.value, logs) == pytest.approx(logged(result.value, logs), abs=within)
    return holding


def least(function, top, bottom=0.0):
    """The minimum of a function of log p over [bottom, top]: a grid, then a zoom on each valley."""
    axis = np.sinh(np.linspace(np.arcsinh(bottom), np.arcsinh(top), 1500)).clip(bottom, top)
    with np.errstate(all="ignore"):
        values = np.pad(function(axis) + 0 * axis, 1, constant_values=np.inf)
        valleys = np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
        return min((_zoomed(function, axis, place) for place in valleys[:20]), default=np.inf)


def _zoomed(function, axis, place):
    for _ in range(8):
        axis = np.linspace(axis[max(place - 1, 0)], axis[min(place + 1, len(axis) - 1)], 101)
        values = function(axis) + 0 * axis
        place = values.argmin()
    return values[place]


def magnitude(draw, most=1e10):
    """A logarithm from 0.1 to `most`. So a wrong power of a logarithm shows as a large factor."""
    return math.exp(draw.uniform(math.log(0.1), math.log(most)))
