"""Which term of a rate leads, over two of its symbols."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import sympy

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.printing import readable
from vantrees.symbolic.rates.results import Rate, SummedRate

POINTS = 600
_BUDGETS, _DELTAS, _SIZES = (1e-12, 1e2), (1e-12, 1.0), (1.0, 1e8)
_FUNCTIONS = {sympy.Add: np.add, sympy.Mul: np.multiply, sympy.Pow: np.power, sympy.Min: np.minimum}
_FUNCTIONS |= {sympy.Max: np.maximum}


class Ticks(NamedTuple):
    symbol: sympy.Symbol
    points: Array


class Phases(NamedTuple):
    """`leader` is the place in `values` of the leading term, and -1 where an assumption fails."""

    x: Ticks
    y: Ticks
    values: list[sympy.Expr]
    leader: Any
    ones: list[sympy.Symbol]


def phases(rate: Rate, x: str | None = None, y: str | None = None) -> Phases:
    if isinstance(rate, SummedRate):
        raise InputError("a sum over unlike clients has no phase diagram. Use groups.")
    if not rate.regimes:
        raise InputError("this rate has too many regimes to draw. Use fewer groups.")
    free = sorted(
        rate.value.free_symbols, key=lambda s: (s.name[0] not in "n", s.name[0] != "m", s.name)
    )
    small = () if rate.delta_condition is None else sympy.And.make_args(rate.delta_condition)
    conditions = [*rate._conditions, *small]
    deltas = sorted(_deltas(conditions).difference(free), key=str)
    across = _axis("x", x, rate, [s for s in free if s not in rate._budgets] + free + deltas)
    others = [s for s in (*rate._budgets, *free) if s in free] + deltas
    others = [s for s in others if s != across.symbol]
    up = _axis("y", y, rate, others)
    ones = [s for s in free if s not in (across.symbol, up.symbol)]
    grid = {across.symbol: across.points[None, :], up.symbol: up.points[:, None]}
    grid |= {s: np.ones(1) for s in ones}
    values = list(dict.fromkeys(regime.value for regime in rate.regimes))
    with np.errstate(all="ignore"):
        whole = np.broadcast_to(np.log(_on(rate.value, grid)), (POINTS, POINTS))
        # The first of the terms that tie, as they do in whole regions when symbols are 1.
        misses = np.array([abs(np.log(_on(value, grid)) - whole) > 1e-9 for value in values])
        allowed = np.isfinite(whole)
        for relation in conditions:
            if isinstance(relation, sympy.Rel) and relation.free_symbols <= grid.keys():
                small, large = _on(relation.lts, grid), _on(relation.gts, grid)
                allowed = allowed & (
                    small < large if "=" not in relation.rel_op else small <= large
                )
                if not allowed.any():
                    raise InputError(
                        f"no point of the diagram meets {readable(relation)}. Change the axes, or "
                        "give values to the other symbols, which are 1 by default."
                    )
    if not allowed.any():
        raise InputError("the rate is not finite in this diagram. Give values to its symbols.")
    return Phases(across, up, values, np.where(allowed, misses.argmin(axis=0), -1), ones)


def _deltas(conditions: Sequence[sympy.Basic]) -> set[sympy.Symbol]:
    return {s for each in conditions for s in each.free_symbols if s.name.startswith("delta")}


def _axis(key: str, text: str | None, rate: Rate, choices: Sequence[sympy.Symbol]) -> Ticks:
    if not choices:
        raise InputError("a phase diagram needs two symbols that have no value.")
    symbol, ends = choices[0], None
    with inside(f"the {key} axis"):
        if text is not None and not set(str(text)).isdisjoint("<≤>≥="):
            symbol, ends = _ends(text)
        elif text is not None:
            symbol = sympy.Symbol(formula.canonical(text))
        if symbol not in choices:
            hint = checks.suggestion(symbol.name, list(dict.fromkeys(map(str, choices))))
            raise InputError(f"{symbol} has a value, is on the other axis, or is absent. {hint}")
    usual = _DELTAS if symbol.name.startswith("delta") else _SIZES
    ends = ends or (_BUDGETS if symbol in rate._budgets else usual)
    return Ticks(symbol, np.geomspace(*ends, POINTS))


def _ends(text: str) -> tuple[sympy.Symbol, tuple[float, float]]:
    found = [r for r in formula.parse_relation(text, sympy.Symbol) if not r.is_Equality]
    found.sort(key=lambda relation: not relation.lts.is_number)
    if len(found) == 2 and found[0].gts.is_Symbol and found[0].gts == found[1].lts:
        ends = found[0].lts, found[1].gts
        if all(end.is_number for end in ends) and ends[0] < ends[1]:
            low, high = (checks.scale("each end", float(end)) for end in ends)
            return found[0].gts, (low, high)
    raise InputError(f'write a range as "1 <= n <= 1e6"; found {checks.shown(text)}.')


def _on(expr: sympy.Expr, grid: Mapping[sympy.Symbol, Array]) -> Any:
    """The values on the grid, in extended precision for the sake of its range."""
    if expr.is_Symbol:
        return grid[expr].astype(np.longdouble)
    if expr.is_number:
        return np.longdouble(float(expr))
    parts = [_on(part, grid) for part in expr.args]
    if expr.func in (sympy.log, sympy.exp, sympy.sinh):
        return getattr(np, expr.func.__name__)(*parts)
    if expr.func not in _FUNCTIONS:
        raise InputError(f"cannot draw {checks.shown(str(expr))}. Give its symbols values.")
    return reduce(_FUNCTIONS[expr.func], parts)
