"""Values put into a formula, without the comparisons and huge powers that SymPy would attempt."""

from collections.abc import Mapping, Sequence
from itertools import chain

import sympy

from vantrees.base.checks import shown
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import operations

Values = Mapping[sympy.Symbol, sympy.Expr]


def substituted(expr: sympy.Basic, values: Values) -> sympy.Basic:
    """Like `xreplace`, but Min and Max compare only numbers."""
    if expr in values:
        return values[expr]
    if expr.free_symbols.isdisjoint(values):
        return expr
    parts = [substituted(part, values) for part in expr.args]
    if any(part.has(sympy.zoo, sympy.nan, sympy.I) for part in parts):
        raise InputError(f"{shown(str(expr))} has no real value.")
    # Neither a reciprocal nor a power of sinh, as in a large budget's kappa, is multiplied out.
    may_grow = expr.is_Pow and expr.exp != -1 and expr.base.func is not sympy.sinh
    if may_grow and not any(part.has(sympy.Float) for part in parts):
        return operations.power(*parts)  # exact powers can be too large to compute
    if expr.is_Pow and parts[1].is_number:
        number, rest = parts[0].as_coeff_Mul()
        if number > 0 and rest.is_Pow and rest.base.is_Symbol:  # not (n^-2)^(1/3)
            return number ** parts[1] * rest.base ** (rest.exp * parts[1])
    return {sympy.Min: minimum, sympy.Max: maximum}.get(expr.func, expr.func)(*parts)


def is_positive(expr: sympy.Expr) -> bool | None:
    """Where every symbol is. None if SymPy cannot tell."""
    positive = {symbol: sympy.Dummy(positive=True) for symbol in expr.free_symbols}
    found: bool | None = substituted(expr, positive).is_positive
    return found


def minimum(*parts: sympy.Expr) -> sympy.Expr:
    return _extreme(sympy.Min, parts, sympy.oo)


def maximum(*parts: sympy.Expr) -> sympy.Expr:
    return _extreme(sympy.Max, parts, sympy.S.Zero)


def _extreme(kind: type, parts: Sequence[sympy.Expr], empty: sympy.Expr) -> sympy.Expr:
    """Only numbers are compared: SymPy is slow to compare symbolic powers, and learns nothing."""
    flat = dict.fromkeys(chain(*(p.args if p.func is kind else [p] for p in parts)))
    numbers = [part for part in flat if part.is_number]
    kept = [part for part in flat if not part.is_number] + ([kind(*numbers)] if numbers else [])
    return kind(*kept, evaluate=False) if kept[1:] else kept[0] if kept else empty
