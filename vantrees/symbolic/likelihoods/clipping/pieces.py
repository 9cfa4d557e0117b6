"""A record's law as pieces, each with a formula for its density on a product of supports."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import methodcaller

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.likelihoods import integrals, stable
from vantrees.symbolic.likelihoods.clipping.cells import Piece
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.supports import Support
from vantrees.symbolic.likelihoods.variables import Variable

MOST = 200


def of(density: Density, sign: int) -> list[Piece]:
    """One for each choice of the listed values, and for each limit at which a value is censored.

    `sign` is the parameter's, or 0 if it may have either.
    """
    variables = [*density.covariates, *density.outcomes]
    listed = {x.symbol: x.support.values for x in variables if x.support.values}
    free = [x for x in variables if x.symbol not in listed]
    (parameter,), found = density.parameters, list[Piece]()
    for values in product(*listed.values()):
        known = dict(zip(listed, values, strict=True))
        log = density.log.xreplace(known)
        drawn = sympy.Add(*(z.log for z in density.covariates)).xreplace(known)
        if not (log + drawn).has(sympy.zoo, sympy.nan, -sympy.oo):  # or it has no chance
            own = [x.changed(methodcaller("xreplace", known)) for x in free]
            for part, among, inside in _parts(log, own, parameter, sign):
                part = stable.log_density(part)
                whole, score = part + stable.log_density(drawn), stable.score(part, parameter)
                supports = {x.symbol: x.support for x in among}
                found.append(Piece(whole, score, parameter, supports, inside))
        if len(found) > MOST:
            raise InputError("the record has too many values.")
    return found


def _parts(
    log: sympy.Expr, variables: Sequence[Variable], parameter: sympy.Symbol, sign: int
) -> Iterator[tuple[sympy.Expr, Sequence[Variable], list[sympy.Expr]]]:
    """Each log-density, its variables, and what is positive where it holds."""
    if (cut := next((x for x in variables if x.limits), None)) is None:
        yield log, variables, []
        return
    x, others = cut.symbol, [each for each in variables if each is not cut]
    yield log, variables, [gap for gap in (x - cut.below, cut.above - x) if not gap.is_infinite]
    size = sympy.Dummy(positive=True)
    signed, back = ({parameter: sign * size}, {size: sign * parameter}) if sign else ({}, {})
    for limit, tail in (
        (cut.below, Support(cut.support.low, cut.below)),
        (cut.above, Support(cut.above, cut.support.high)),
    ):
        if not limit.is_infinite and tail.low != tail.high:
            try:
                chance = integrals.integral(sympy.S.One, log.xreplace(signed), x, tail)
            except Exception as error:  # SymPy gives up with errors of many kinds
                raise InputError("the chance of a limit has no closed form.") from error
            yield sympy.log(chance).xreplace(back), others, []
