"""Values of the covariates at which a formula is checked."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import sympy
from flint import arb

from vantrees.numerics import balls
from vantrees.symbolic.likelihoods import averages
from vantrees.symbolic.likelihoods.density import Point
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate
from vantrees.symbolic.likelihoods.variables import Variable

_INSIDE, _FAR = 1e-9, (10, 1e3, 1e6)  # shares of a range, and of the spread of one with no end
_BALLS = 16

Values = dict[sympy.Symbol, Any]


def typical(covariates: Sequence[Variable], point: Point) -> list[Values]:
    """Values of all the covariates, in which each has every listed value, or several quantiles."""
    columns = {z.symbol: averages.quantiles(z, point) for z in covariates}
    draws = np.random.default_rng(0)
    for symbol in list(columns)[1:]:  # or all would rise together
        columns[symbol] = draws.permutation(columns[symbol])
    rows = range(max(map(len, columns.values()), default=1))
    return [{symbol: own[row % len(own)] for symbol, own in columns.items()} for row in rows]


def extreme(covariates: Sequence[Variable], others: Values) -> list[Values]:
    """Each covariate in turn near its ends."""
    return [others | {z.symbol: value} for z in covariates for value in _ends(z)]


def _ends(z: Variable) -> list[float]:
    if z.support.listed():
        return []
    low, high = evaluate(z.support.ends, {})
    spread = np.ptp(middle := averages.quantiles(z, {})) or 1
    inside = 0 if z.support.discrete else _INSIDE * spread
    far = middle[0] + spread * np.outer([-1, 1], _FAR).ravel()
    return sorted(set(far.clip(low + inside, high - inside).tolist()))


def covering(covariates: Sequence[Variable]) -> Iterator[tuple[dict[sympy.Symbol, arb], bool]]:
    """Points near the ends, and then balls that hold every value. Each says if it is a point."""
    symbols, count = [z.symbol for z in covariates], sum(not z.support.listed() for z in covariates)
    with balls.precision():
        listed = [evaluate(z.support.listed(), {}, BALLS) for z in covariates]
        points = [
            own or list(map(arb, _ends(z))) for own, z in zip(listed, covariates, strict=True)
        ]
        cover = [own or _balls(z, count) for own, z in zip(listed, covariates, strict=True)]
    for axes, is_point in [(points, True), (cover, False)][: 1 + bool(count)]:
        yield from ((dict(zip(symbols, own, strict=True)), is_point) for own in product(*axes))


def _balls(z: Variable, count: int) -> list[arb]:
    low, high = z.support.ends
    if not (high - low).is_finite:
        return [arb(0, np.inf)]
    pieces = int(_BALLS ** (1 / count))
    edges = evaluate([low + (high - low) * at / pieces for at in range(pieces + 1)], {}, BALLS)
    return [left.union(right) for left, right in pairwise(edges)]
