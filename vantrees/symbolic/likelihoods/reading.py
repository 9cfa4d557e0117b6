"""From the text of a likelihood to a `Density`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.formula import special
from vantrees.symbolic.formula.operations import DENSITY_FUNCTIONS, held
from vantrees.symbolic.likelihoods import covariates, jumps, stable, variables
from vantrees.symbolic.likelihoods.covariates import Population
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.jumps import MOVING_SUPPORT
from vantrees.symbolic.likelihoods.variables import Variable

_BESSEL = (sympy.besseli, sympy.besselj, sympy.besselk)


def read(
    log_density: str,
    parameters: Any,
    variable: object,
    support: object,
    values: Mapping[str, sympy.Expr] | None = None,
    censored: object = None,
    population: object = None,
) -> Density:
    """`values` replace the constants that they name."""
    outcomes = variables.read(variable, support)
    with inside("parameters"):
        given = None if parameters is None else variables.names(parameters)
    with inside("population"):
        drawn = covariates.read({} if population is None else population)
    observed = [each.name for each in (*outcomes, *drawn.covariates)] + list(drawn.meanings)
    if censored is not None:
        with inside("censored"):
            outcomes = variables.censor(outcomes, censored, [*observed, *(given or ())])
    with inside("log_density"):
        valued = DENSITY_FUNCTIONS.keys() & (values or {})  # a phi that has a value is a symbol
        written = formula.parse_density(log_density, [*observed, *(given or ()), *valued])
    others = sorted(_names(written) - set(observed))
    everything = [*outcomes, *drawn.covariates]
    in_supports = {s.name for each in everything for s in each.support.free_symbols}
    outside = {s.name for each in everything for s in each.free_symbols}
    # The n of a binomial on 0..n is known, and so is a limit.
    ends = {s.name for x in outcomes if not x.support.discrete for s in x.support.free_symbols}
    free = [name for name in others if name not in outside - ends] or others
    unknowns = given or (["theta"] if "theta" in {*others, *outside} - set(observed) else free)
    if not unknowns:
        raise InputError("the log-density has no parameter. Write the unknown as theta, say.")
    checks.whole("the number of parameters", len(unknowns), most=limits.VARYING_PARAMETERS)
    for name in observed:
        if observed.count(name) > 1:
            raise InputError(f"{name} names two things among the variables and covariates.")
        if name in {*unknowns, *in_supports}:
            raise InputError(f"{name} is the observation; it cannot be a parameter or an end.")
    _check_places(written, outcomes, drawn, unknowns)
    jumps.check_atoms(written, [x.symbol for x in everything if not x.support.discrete])
    for name in unknowns:
        if name not in others:
            hint = checks.suggestion(name, others) if others else "Add it."
            raise InputError(f"the parameter {name} is not in the log-density. {hint}")
    fixed = {name: value for name, value in (values or {}).items() if name not in unknowns}
    for name in sorted(set(fixed) - ({*others, *outside} - set(observed))):
        raise InputError(f"at: {name} is not a parameter or a constant of the log-density.")
    return formula.limited(_differentiated, written, outcomes, drawn, unknowns, fixed)


def _names(*parts: sympy.Basic) -> set[str]:
    return {symbol.name for part in parts for symbol in part.free_symbols}


def _check_places(
    written: sympy.Expr, outcomes: Sequence[Variable], drawn: Population, unknowns: Sequence[str]
) -> None:
    """Each symbol stands only where it may."""
    observed = {each.name for each in (*outcomes, *drawn.covariates)} | set(drawn.meanings)
    used = _names(written, *(limit for each in outcomes for limit in each.limits))
    for each in outcomes:
        for what, parts in ("support", each.support.free_symbols), ("limit", each.limits):
            if moving := sorted(_names(*parts).intersection(unknowns)):
                raise InputError(f"the {what} moves with {moving[0]}. {MOVING_SUPPORT}.")
    for each in outcomes:
        if each.name not in used and not outcomes[1:]:
            raise InputError(f"{each.name} is not in the log-density. Set variable to its name.")
    for each in drawn.covariates:
        levels = [name for name, meaning in drawn.meanings.items() if meaning.has(each.symbol)]
        if stray := sorted(_names(*each.free_symbols) & {*unknowns, *observed}):
            raise InputError(
                f"population: the law of {each.name} holds {stray[0]}. Make {each.name} a variable "
                "of the observation, and add its law to the log-density."
            )
        if (levels and each.name in used) or used.isdisjoint(levels or [each.name]):
            raise InputError(
                f"population: write the levels of {each.name} as symbols such as {levels[-1]}, "
                "which is 1 at that level."
                if levels
                else f"population: {each.name} is not in the log-density. Add it, or drop its law."
            )
    for bessel in sympy.ordered(written.atoms(*_BESSEL)):
        if _names(bessel.args[0]).intersection(unknowns):
            raise InputError(f"the order of {bessel} cannot hold a parameter.")


def _differentiated(
    written: sympy.Expr,
    outcomes: Sequence[Variable],
    drawn: Population,
    unknowns: list[str],
    fixed: Mapping[str, sympy.Expr],
) -> Density:
    meanings = dict(fixed)
    for each in *outcomes, *drawn.covariates:
        positive = not each.support.discrete and each.support.low.is_nonnegative
        meanings[each.name] = sympy.Symbol(
            each.name, real=True, **({"positive": True} if positive else {})
        )

    def typed(part: sympy.Expr) -> sympy.Expr:
        # A value is held where SymPy would compute a huge number from it.
        grown = [f.args[0] for f in part.atoms(sympy.gamma, sympy.factorial)]
        grown += [power.exp for power in part.atoms(sympy.Pow)]
        large = {n: held(v) for n, v in fixed.items() if n in _names(*grown) and abs(v) > 170}
        new = meanings | large
        return part.xreplace(
            {s: new.get(s.name, sympy.Symbol(s.name, real=True)) for s in part.free_symbols}
        )

    levels = {sympy.Symbol(name, real=True): typed(is_at) for name, is_at in drawn.meanings.items()}
    written = typed(written)
    if written.has(sympy.I, sympy.zoo, sympy.nan):
        raise InputError("the log-density has no real value on this support, at these constants.")
    log = _prepared(written.xreplace(levels))
    parameters = tuple(sympy.Symbol(name, real=True) for name in unknowns)
    jumps.check(log, parameters)
    if outcomes[1:] or outcomes[0].limits or drawn.covariates:
        jumps.check_quotients(log, parameters)
    return Density(
        written,
        log,
        tuple(log.diff(parameter) for parameter in parameters),
        parameters,
        tuple(each.changed(lambda part: typed(part).xreplace(levels)) for each in outcomes),
        tuple(replace(z.changed(typed), log=_prepared(typed(z.log))) for z in drawn.covariates),
        tuple(drawn.descriptions),
    )


def _prepared(written: sympy.Expr) -> sympy.Expr:
    """With its logarithms split, and in functions that SymPy differentiates as real ones."""
    log = special.standard(written, kept=(special.Phi, special.Indicator))
    log = log.replace(sympy.factorial, lambda n: sympy.gamma(n + 1))
    log = log.replace(lambda node: node.is_Add, special.complemented).replace(sympy.log, _log)
    # SymPy differentiates |log(theta)| as a complex function, but a maximum as a real one.
    return log.replace(sympy.Abs, lambda a: abs(a) if a.is_real else sympy.Max(a, -a))


def _log(product: sympy.Expr) -> sympy.Expr:
    """A logarithm, with the factors that must be positive taken out, so that none overflows."""
    terms, rest = [], []
    for factor in sympy.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if base.func in stable.LOGARITHMS:
            terms.append(exponent * stable.LOGARITHMS[base.func](*base.args))
        elif base.is_positive or not exponent.is_Integer:
            terms.append(exponent * (sympy.log(base) if base == product else _log(base)))
        else:
            rest.append(factor)
    return sympy.Add(*terms, sympy.log(sympy.Mul(*rest)))
