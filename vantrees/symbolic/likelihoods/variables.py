"""The variables of one record, each with its support, and the limits at which one is censored."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.likelihoods import supports
from vantrees.symbolic.likelihoods.supports import Support

_NAMED = re.compile(r"(\S+?)(?:\s+\\?in\s+|\s*∈\s*)(.+)", re.DOTALL)


@dataclass(frozen=True)
class Variable:
    """A value under `below` or over `above` is recorded as that limit.

    A covariate has a `log`-density of its own, which holds no parameter.
    """

    symbol: sympy.Symbol
    support: Support
    below: sympy.Expr = -sympy.oo
    above: sympy.Expr = sympy.oo
    log: sympy.Expr = sympy.S.Zero

    @property
    def name(self) -> str:
        return str(self.symbol.name)

    @property
    def limits(self) -> list[sympy.Expr]:
        return [limit for limit in (self.below, self.above) if not limit.is_infinite]

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        others = sympy.Tuple(self.log, *self.limits).free_symbols - {self.symbol}
        return self.support.free_symbols.union(others)

    def chances(self) -> dict[sympy.Expr, sympy.Expr]:
        """Of a covariate's listed values. They add up to 1, even if a constant was rounded."""
        own = {v: sympy.exp(self.log.xreplace({self.symbol: v})) for v in self.support.listed()}
        return {value: chance / sum(own.values()) for value, chance in own.items()}

    def changed(self, change: Callable[[sympy.Expr], sympy.Expr]) -> "Variable":
        parts = map(change, (self.below, self.above, self.log))
        return Variable(change(self.symbol), self.support.changed(change), *parts)

    def __str__(self) -> str:
        sides = [("below", self.below), ("above", self.above)]
        cuts = " and ".join(f"{side} {limit}" for side, limit in sides if not limit.is_infinite)
        return f"{self.symbol} in {self.support}" + f", censored {cuts}" * bool(cuts)


def names(given: Any) -> list[str]:
    """Canonical names, from a list or from text with commas."""
    listed = given.split(",") if isinstance(given, str) else given
    found = [formula.canonical(name) for name in checks.listed("it", listed)]
    if not found or len(set(found)) < len(found):
        raise InputError("list each name once.")
    return found


def read(variable: object, support: object) -> list[Variable]:
    """One support is every variable's. Supports by name give the variables, if those are just x."""
    with inside("variable"):
        listed = names(variable)
    with inside("support"):
        if (by_name := _by_name(support)) is None:
            by_name = dict.fromkeys(listed, support)
        elif listed == ["x"]:
            listed = list(by_name)
        elif odd := sorted(by_name.keys() ^ set(listed)):
            raise InputError(f"name each of {', '.join(listed)} and no other; check {odd[0]}.")
        found = [Variable(sympy.Symbol(x), supports.read(by_name[x], x)) for x in listed]
    checks.whole("the number of variables", len(found), most=limits.VARIABLES)
    return found


def _by_name(support: object) -> dict[str, object] | None:
    """From a table, or from "x in real, d in binary"."""
    if isinstance(support, Mapping):
        return dict(zip(names(list(support)), support.values(), strict=True))
    if not (isinstance(support, str) and _NAMED.fullmatch(support.strip())):
        return None
    parts = [_NAMED.fullmatch(item) for item in supports.items(support)]
    if len(pairs := [part.groups() for part in parts if part]) < len(parts):
        raise InputError('write each variable as in "x in (0, inf), d in binary".')
    return dict(zip(names([name for name, _ in pairs]), (own for _, own in pairs), strict=True))


def censor(variables: Sequence[Variable], given: object, known: Collection[str]) -> list[Variable]:
    """With the limits of "x > T", or of "x < 0, x > 10": where x is not seen."""
    by_symbol, found = {each.symbol: each for each in variables}, {}
    text = ", ".join(map(str, given)) if isinstance(given, list | tuple) else given
    relations = formula.parse_relation(
        checks.label("it", text, limits.FORMULA), sympy.Symbol, known
    )
    if len(relations) > len(supports.items(str(text).replace(" and ", ","))):
        raise InputError('say where the value is not seen, as in "x < 0, x > 10".')
    for relation in relations:
        sides = [side for side in relation.args if side in by_symbol]
        if relation.is_Equality or len(sides) != 1:
            raise InputError(
                f'write it as "{variables[0].name} > 10", with one variable alone on one side. '
                "If the observation has another name, set variable to that."
            )
        key, limit = ("above", relation.lts) if relation.gts in sides else ("below", relation.gts)
        if (sides[0], key) in found or limit.has(*by_symbol):
            raise InputError("give at most one limit on each side, free of the observed variables.")
        found[sides[0], key] = limit
    if len({symbol for symbol, _ in found}) > 1:
        raise InputError("only one variable can be censored.")
    for (symbol, key), limit in found.items():
        if by_symbol[symbol].support.discrete:
            raise InputError(
                f"{symbol} is discrete. End its support at the limit, and give that value its "
                f"chance with an indicator, such as [{symbol} = {limit}]."
            )
        by_symbol[symbol] = replace(by_symbol[symbol], **{key: limit})
    return list(by_symbol.values())
