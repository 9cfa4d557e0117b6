"""A log-density, read and differentiated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.likelihoods import gauges, stable, supports
from vantrees.symbolic.likelihoods.gauges import Gauges, Source
from vantrees.symbolic.likelihoods.supports import Support

MOVING_SUPPORT = (
    "The van Trees inequality needs a density that changes smoothly with the parameter. Where the "
    "support moves, as for Uniform(0, theta), estimators beat any bound from Fisher information"
)

Point = Mapping[sympy.Symbol, float]


@dataclass(frozen=True)
class Density:
    """`written` is the log-density as read, and `log` the same with its logarithms split."""

    written: sympy.Expr
    log: sympy.Expr
    score: tuple[sympy.Expr, ...]
    variable: sympy.Symbol
    parameters: tuple[sympy.Symbol, ...]
    support: Support

    @property
    def constants(self) -> list[sympy.Symbol]:
        """The symbols that are neither observed nor estimated."""
        symbols = self.written.free_symbols | self.support.free_symbols
        return sorted(symbols - {self.variable, *self.parameters}, key=str)

    @cached_property
    def stable(self) -> tuple[sympy.Expr, list[sympy.Expr]]:
        """The log-density and the score as floats should compute them."""
        log = stable.log_density(self.log)
        return log, [stable.score(log, parameter) for parameter in self.parameters]

    @cached_property
    def gauges(self) -> Gauges:
        """Along the observation. The last is that of the density itself, e^log."""
        log, x = self.stable[0], self.variable
        # Adaptive integration sees a wave, and needs few cells to be drawn to a pole.
        found: list[Source] = [
            ("far pole" if kind == "pole" else kind, argument)
            for kind, argument in gauges.sources([log])
            if kind != "wave" and argument.has(x) and argument not in (x, log)
        ]
        return Gauges([*found, ("unit", log)], x)

    def own_sources(self) -> list[Source]:
        """The arguments in the log-density that hold the parameters alone."""
        return [each for each in gauges.sources(self.stable[:1]) if not each[1].has(self.variable)]

    def point(self, values: Iterable[Any]) -> dict[sympy.Symbol, Any]:
        return dict(zip(self.parameters, values, strict=True))

    @cached_property
    def shifts(self) -> list[sympy.Symbol]:
        """The symbols that only shift the observation, so that the information is free of them."""
        if self.support.discrete or self.support.ends != (-sympy.oo, sympy.oo):
            return []
        x, symbols = self.variable, [*self.parameters, *self.constants]
        return [s for s in symbols if not sympy.expand(self.log.xreplace({x: x + s})).has(s)]

    def conditions(self) -> Iterator[tuple[sympy.Expr, bool]]:
        """What the parameters alone must keep from zero, and whether it must be positive."""
        at_values = (self.log.xreplace({self.variable: v}) for v in self.support.listed())
        parts = sympy.Tuple(self.log, *at_values).atoms(sympy.Function, sympy.Pow)
        for part in sympy.ordered(parts):
            inner = part.args[0]
            if inner.has(self.variable) or inner.is_number:
                continue
            if isinstance(part, sympy.log | sympy.loggamma | sympy.gamma):
                yield inner, True
            elif isinstance(part, sympy.tan):
                yield sympy.cos(inner), False
            elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
                yield inner, not part.exp.is_Integer


def read(
    log_density: str,
    parameters: Any,
    variable: str,
    support: object,
    values: Mapping[str, sympy.Expr] | None = None,
) -> Density:
    """`values` replace the constants that they name."""
    with inside("variable"):
        variable = formula.canonical(variable)
    with inside("parameters"):
        given = None if parameters is None else names(parameters)
    with inside("support"):
        where = supports.read(support, variable)
    with inside("log_density"):
        written = formula.parse(log_density, sympy.Symbol, known=[variable, *(given or ())])
    found = sorted(symbol.name for symbol in written.free_symbols)
    others = [name for name in found if name != variable]
    in_support = {symbol.name for symbol in where.free_symbols}
    # The n of a binomial on 0..n is known.
    free = [name for name in others if not (where.discrete and name in in_support)] or others
    unknowns = given or (["theta"] if "theta" in {*others, *in_support} else free)
    if not unknowns:
        raise InputError("the log-density has no parameter. Write the unknown as theta, say.")
    checks.whole("the number of parameters", len(unknowns), most=limits.VARYING_PARAMETERS)
    if variable in {*unknowns, *in_support}:
        raise InputError(f"{variable} is the observation; it cannot be a parameter or an end.")
    if moving := sorted(in_support.intersection(unknowns)):
        raise InputError(f"the support moves with {moving[0]}. {MOVING_SUPPORT}.")
    if variable not in found:
        raise InputError(f"{variable} is not in the log-density. Set variable to its name.")
    for name in unknowns:
        if name not in others:
            hint = checks.suggestion(name, others) if others else "Add it."
            raise InputError(f"the parameter {name} is not in the log-density. {hint}")
    fixed = {name: value for name, value in (values or {}).items() if name not in unknowns}
    for name in sorted(set(fixed) - {*others, *in_support}):
        raise InputError(f"at: {name} is not a parameter or a constant of the log-density.")
    return formula.limited(_differentiated, written, variable, unknowns, where, fixed)


def names(parameters: Any) -> list[str]:
    """Canonical names, from a list or from text with commas."""
    listed = parameters.split(",") if isinstance(parameters, str) else parameters
    found = [formula.canonical(name) for name in checks.listed("it", listed)]
    if not found or len(set(found)) < len(found):
        raise InputError("list each of the unknowns once.")
    return found


def shown(point: Point) -> str:
    return ", ".join(f"{symbol} = {value:.6g}" for symbol, value in point.items())


def _differentiated(
    written: sympy.Expr,
    variable: str,
    unknowns: list[str],
    support: Support,
    fixed: Mapping[str, sympy.Expr],
) -> Density:
    positive = not support.discrete and support.low.is_nonnegative
    x = sympy.Symbol(variable, positive=True) if positive else sympy.Symbol(variable, real=True)
    meanings = {variable: x, **fixed}

    def typed(part: sympy.Expr) -> sympy.Expr:
        return part.xreplace(
            {s: meanings.get(s.name, sympy.Symbol(s.name, real=True)) for s in part.free_symbols}
        )

    written = typed(written)
    if written.has(sympy.I, sympy.zoo, sympy.nan):
        raise InputError("the log-density has no real value on this support, at these constants.")
    log = written.replace(sympy.factorial, lambda n: sympy.gamma(n + 1)).replace(sympy.log, _log)
    # SymPy differentiates |log(theta)| as a complex function, but a maximum as a real one.
    log = log.replace(sympy.Abs, lambda a: abs(a) if a.is_real else sympy.Max(a, -a))
    parameters = tuple(sympy.Symbol(name, real=True) for name in unknowns)
    score = tuple(log.diff(parameter) for parameter in parameters)
    return Density(written, log, score, x, parameters, support.changed(typed))


def _log(product: sympy.Expr) -> sympy.Expr:
    """A logarithm, with the factors that must be positive taken out, so that none overflows."""
    terms, rest = [], []
    for factor in sympy.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if isinstance(base, sympy.gamma):
            terms.append(exponent * sympy.loggamma(base.args[0]))
        elif base.is_positive or not exponent.is_Integer:
            terms.append(exponent * (sympy.log(base) if base == product else _log(base)))
        else:
            rest.append(factor)
    return sympy.Add(*terms, sympy.log(sympy.Mul(*rest)))
