"""A log-density, read and differentiated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import sympy

from vantrees.symbolic.formula.special import LogBesselK
from vantrees.symbolic.likelihoods import gauges, stable
from vantrees.symbolic.likelihoods.gauges import Gauges, Source
from vantrees.symbolic.likelihoods.supports import Support
from vantrees.symbolic.likelihoods.variables import Variable

Point = Mapping[sympy.Symbol, float]


@dataclass(frozen=True)
class Density:
    """`written` is the log-density as read, and `log` the same with its logarithms split.

    It is that of the `outcomes` before any censoring, given the `covariates`, whose laws are
    `described` in words. The `score` is its gradient.
    """

    written: sympy.Expr
    log: sympy.Expr
    score: tuple[sympy.Expr, ...]
    parameters: tuple[sympy.Symbol, ...]
    outcomes: tuple[Variable, ...]
    covariates: tuple[Variable, ...] = ()
    described: tuple[str, ...] = ()

    @property
    def is_censored(self) -> bool:
        return any(each.limits for each in self.outcomes)

    @property
    def is_scalar(self) -> bool:
        """Whether a record is one number, seen in full."""
        return not (self.outcomes[1:] or self.covariates or self.is_censored)

    @property
    def variable(self) -> sympy.Symbol:
        """That of a density with one outcome."""
        (only,) = self.outcomes
        return only.symbol

    @property
    def support(self) -> Support:
        (only,) = self.outcomes
        return only.support

    @property
    def observed(self) -> list[sympy.Symbol]:
        return [each.symbol for each in (*self.covariates, *self.outcomes)]

    @property
    def constants(self) -> list[sympy.Symbol]:
        """The symbols that are neither observed nor estimated."""
        symbols = self.log.free_symbols.union(
            *(each.free_symbols for each in (*self.covariates, *self.outcomes))
        )
        return sorted(symbols - {*self.observed, *self.parameters}, key=str)

    def along(self, variable: Variable) -> "Density":
        """As a function of one variable, with the others as constants. Its mass is not 1."""
        alone = Variable(variable.symbol, variable.support)
        return replace(self, log=self.log + variable.log, outcomes=(alone,), covariates=())

    @cached_property
    def stable(self) -> tuple[sympy.Expr, list[sympy.Expr]]:
        """The log-density and the score as floats should compute them."""
        log = stable.log_density(self.log)
        return log, [stable.score(log, parameter) for parameter in self.parameters]

    @cached_property
    def gauges(self) -> Gauges:
        return gauges.of_density(self.stable[0], self.variable, gauges.sources(self.stable[:1]))

    def own_sources(self) -> list[Source]:
        """The arguments in the log-density that hold the parameters alone."""
        return [each for each in gauges.sources(self.stable[:1]) if not each[1].has(*self.observed)]

    def point(self, values: Iterable[Any]) -> dict[sympy.Symbol, Any]:
        return dict(zip(self.parameters, values, strict=True))

    @cached_property
    def shifts(self) -> list[sympy.Symbol]:
        """The symbols that only shift an outcome, so that the information is free of them."""
        lines = [each.symbol for each in self.outcomes if each.support.is_line and not each.limits]
        elsewhere = {s for each in (*self.covariates, *self.outcomes) for s in each.free_symbols}
        return [
            s
            for s in (*self.parameters, *self.constants)
            if s not in elsewhere
            and any(not sympy.expand(self.log.xreplace({x: x + s})).has(s) for x in lines)
        ]

    def conditions(self) -> Iterator[tuple[sympy.Expr, bool]]:
        """What parameters and covariates must keep from zero, and whether it must be positive."""
        at_values = (self.log.xreplace(values) for values in combinations(self.outcomes))
        parts = sympy.Tuple(self.log, *at_values).atoms(sympy.Function, sympy.Pow)
        for each in self.outcomes:
            ends = [
                end
                for end in (each.support.low, *each.limits, each.support.high)
                if not end.is_infinite
            ]
            yield from ((b - a, True) for a, b in pairwise(ends) if not (b - a).is_number)
        for part in sympy.ordered(parts):
            inner = part.args[isinstance(part, LogBesselK)]
            if inner.has(*(each.symbol for each in self.outcomes)) or inner.is_number:
                continue
            if isinstance(part, sympy.log | sympy.loggamma | sympy.gamma | LogBesselK):
                yield inner, True
            elif isinstance(part, sympy.tan):
                yield sympy.cos(inner), False
            elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
                yield inner, not part.exp.is_Integer


def combinations(variables: Iterable[Variable]) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
    """Every way to give values to those of the variables that have few."""
    listed = {each.symbol: values for each in variables if (values := each.support.listed())}
    return (dict(zip(listed, values, strict=True)) for values in product(*listed.values()))


def shown(point: Point) -> str:
    return ", ".join(f"{symbol} = {value:.6g}" for symbol, value in point.items())
