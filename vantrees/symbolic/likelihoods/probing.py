"""Points at which a formula with free symbols is a regular density."""

import random
import time
from contextlib import suppress

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.formula.special import Indicator
from vantrees.symbolic.likelihoods import averages, ranges
from vantrees.symbolic.likelihoods.density import Density, Point
from vantrees.symbolic.likelihoods.evaluation import UndefinedError
from vantrees.symbolic.likelihoods.joint import law_of
from vantrees.symbolic.likelihoods.laws import Law, MassError

_RANGES = ((0.1, 0.3), (0.5, 0.9), (1.2, 3.0), (4.0, 9.0))
_SECONDS = 5.0  # of processor time, after which no new point is tried


def probe(density: Density, given: Point) -> tuple[list[Law], dict[sympy.Symbol, int]]:
    """A few points where the formula is a regular density, and the signs that symbols need."""
    free = [s for s in (*density.parameters, *density.constants) if s not in given]
    supports = (each.support for each in (*density.outcomes, *density.covariates))
    whole = {symbol for support in supports if support.discrete for symbol in support.free_symbols}
    draws = random.Random(0)
    laws: list[Law] = []
    points, errors, deadline = [], [], time.process_time() + _SECONDS
    has_pieces = not density.is_scalar or density.log.has(Indicator)
    for attempt in range(60 if free else 1):
        point = dict(given)
        for symbol in free:  # one range for all at first, then mixed, then with either sign
            ends = _RANGES[attempt % 4] if attempt < 8 else draws.choice(_RANGES)
            value = round(draws.uniform(*ends), 2) * (1 if attempt < 30 else draws.choice((1, -1)))
            point[symbol] = draws.randint(2, 12) if symbol in whole else value
        try:
            laws += _checked(density, point, every=not laws)
            points.append(point)
        except InputError as error:
            # A piece that is left out has no mass at some point further on, which would pass.
            if isinstance(error, MassError) and has_pieces and not laws:
                raise
            errors.append(error)
        if len(points) == 3 or time.process_time() > deadline:
            break
    if not laws:
        raise min(errors, key=lambda error: isinstance(error, UndefinedError))
    signs = {symbol: int(sympy.sign(value)) for symbol, value in points[0].items()}
    for symbol in free:
        with suppress(InputError):
            laws += _checked(density, {**points[0], symbol: -points[0][symbol]}, every=False)
            signs[symbol] = 0
    return laws, signs


def _checked(density: Density, point: Point, every: bool) -> list[Law]:
    """The laws at typical covariates, or at just two of those."""
    averages.check(density.covariates, point)
    typical = ranges.typical(density.covariates, point)[: None if every else 2]
    laws = [law_of(density, {**point, **values}) for values in typical]
    for law in laws:
        law.check_regular()
    return laws
