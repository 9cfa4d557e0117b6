"""What a question states: its formulas, comparisons and values, read and checked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.formula.tokens import as_text, mistake
from vantrees.symbolic.formula.values import is_positive

_OPEN_FRACTION = re.compile(r"\^[-\N{MINUS SIGN}]?(?!2/2\b)(1/|\w+/[0-9]+(?![0-9.^]))")
# Reading costs a fork, and the named models' texts come up again and again.
_parse, _parse_relation = map(lru_cache(256), (formula.parse, formula.parse_relation))


def expression(key: str, given: Any, known: Iterable[str] = (), least: float = 0) -> sympy.Expr:
    """A formula from text, a number or a SymPy expression, in plain symbols."""
    if not isinstance(given, str | sympy.Expr):
        checks.number(key, given, least)
    with inside(key):
        return _parse(_unambiguous(str(given)), sympy.Symbol, tuple(known))


def _unambiguous(text: str) -> str:
    """Among orders, where the 3 would be dropped, n^2/3 is a slip. But no one means x^(2/2)."""
    if found := _OPEN_FRACTION.search(text):
        what = "n^2/3 can be read in two ways; write n^(2/3) or (n^2)/3."
        raise mistake(text, text.index("/", found.start()), what)
    return text


def relations(
    assume: Any, values: Mapping[str, Any] | None, known: Iterable[str] = ()
) -> list[sympy.Rel]:
    known, texts = (
        tuple(known),
        [_unambiguous(as_text(each)) for each in checks.listed("assume", assume)],
    )
    if not isinstance(values, Mapping | None):
        raise InputError(f'values must be like {{"alpha": 2}}; found {checks.shown(values)}.')
    if len(texts) + len(values or ()) > limits.ASSUMPTIONS:
        raise InputError(f"give at most {limits.ASSUMPTIONS} assumptions and values.")
    found = [each for text in texts for each in _parse_relation(text, sympy.Symbol, known)]
    for name, value in (values or {}).items():
        symbol = sympy.Symbol(formula.canonical(name))
        value = expression(symbol.name, value, known, -limits.NUMBER)
        found.append(sympy.Eq(symbol, value, evaluate=False))
    return found


def check_relevant(stated: Sequence[sympy.Rel], formulas: Iterable[sympy.Basic]) -> None:
    """A relation that has no bearing on the formulas is a slip of the pen."""
    used = set().union(*(each.free_symbols for each in formulas))
    linked = linked_to(used, stated)
    for relation in stated:
        subject = _setting(relation)[0] if relation.is_Equality else relation
        others = [other for other in stated if other is not relation]
        if subject.free_symbols.isdisjoint(
            linked_to(used, others) if subject.is_Symbol else linked
        ):
            name = min(map(str, subject.free_symbols), default="a symbol")
            raise InputError(
                f"{written(relation)} has no bearing: the formula lacks {name}. "
                + checks.suggestion(name, sorted(map(str, used)))
            )


def linked_to(symbols: set[sympy.Symbol], stated: Sequence[sympy.Basic]) -> set[sympy.Symbol]:
    for _ in stated:
        symbols = symbols.union(*(r.free_symbols for r in stated if r.free_symbols & symbols))
    return symbols


def written(relation: sympy.Rel) -> str:
    sign = "=" if relation.is_Equality else relation.rel_op
    return checks.shown(f"{relation.lhs} {sign} {relation.rhs}")


def _setting(equation: sympy.Eq) -> tuple[sympy.Symbol, sympy.Expr]:
    symbol, value = equation.args if equation.lhs.is_Symbol else equation.args[::-1]
    if not symbol.is_Symbol:
        raise InputError(f"{written(equation)} must have one symbol alone on its left.")
    return symbol, value


def check_signs(settings: Mapping[sympy.Symbol, sympy.Expr], exprs: Iterable[sympy.Basic]) -> None:
    """A size is positive, but a symbol in an exponent may be set to 0 or less."""
    powers = sympy.Tuple(*exprs, *settings.values()).atoms(sympy.Pow, sympy.exp)
    signed = set().union(*(power.exp.free_symbols for power in powers))
    for symbol, value in reversed(list(settings.items())):
        if symbol in signed:
            signed |= value.free_symbols
        elif is_positive(value) is False:
            raise InputError(
                f"{written(sympy.Eq(symbol, value, evaluate=False))} cannot hold, since every "
                "symbol is positive, unless it is in an exponent."
            )


def settings_of(stated: Iterable[sympy.Rel]) -> dict[sympy.Symbol, sympy.Expr]:
    """Each value comes after those that it mentions."""
    found: dict[sympy.Symbol, sympy.Expr] = {}
    for symbol, value in (_setting(each) for each in stated if each.is_Equality):
        if found.setdefault(symbol, value) != value:
            raise InputError(f"{symbol} is set to both {found[symbol]} and {value}; keep one.")
    try:
        ordered = TopologicalSorter({s: sorted(v.free_symbols, key=str) for s, v in found.items()})
        return {symbol: found[symbol] for symbol in ordered.static_order() if symbol in found}
    except CycleError as error:
        raise InputError(f"{error.args[1][0]} is set in terms of itself.") from None
