"""The most information on each interval of the parameter, from its closed form."""

import math
from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.symbolic.likelihoods import iterated
from vantrees.symbolic.likelihoods.clipping import outward
from vantrees.symbolic.likelihoods.clipping.moments import UP
from vantrees.symbolic.likelihoods.clipping.outward import Interval
from vantrees.symbolic.likelihoods.enclosed_means import EnclosedMean
from vantrees.symbolic.likelihoods.variables import Variable

CELLS = 1024


def within(
    matrix: sympy.Matrix, over: Sequence[Variable], parameter: sympy.Symbol, rows: Interval
) -> Array:
    """At least the mean of the `matrix`, of one entry, `over` these covariates."""
    spans = [z.support for z in over if not z.support.listed()]
    if any(span.discrete or not (span.high - span.low).is_finite for span in spans):
        return _with_tails(EnclosedMean(matrix, over), parameter, rows)
    for z in over:
        matrix = iterated.mean(matrix, z) if z.support.listed() else matrix
    over = [z for z in over if not z.support.listed()]
    edges = []
    for z in over:
        (low, _), (_, high) = outward.enclose(z.support.ends, {})
        inner = np.linspace(low, high, int(CELLS ** (1 / len(over))) + 1)[1:-1]
        edges.append(np.sort(np.r_[low, inner, high]))
    lows, highs = (
        np.ix_(rows[0], *(e[:-1] for e in edges)),
        np.ix_(rows[1], *(e[1:] for e in edges)),
    )
    cells = dict(
        zip([parameter, *(z.symbol for z in over)], zip(lows, highs, strict=True), strict=True)
    )
    entry, *logs = outward.enclose([matrix[0], *(z.log for z in over)], cells)
    for log in logs:
        entry = outward.times(entry, outward.exp(log))
    volumes = math.prod(np.ix_(np.ones(len(rows[0])), *map(np.diff, edges)))
    return np.asarray(UP * (np.maximum(entry[1], 0) * volumes).reshape(len(rows[0]), -1).sum(1))


def _with_tails(mean: EnclosedMean, parameter: sympy.Symbol, rows: Interval) -> Array:
    with balls.precision():
        shapes = [arb(shape[0].p) / shape[0].q for shape in mean.shapes]
        values = (mean.values({parameter: arb(a).union(b)}) for a, b in np.transpose(rows).tolist())
        return np.array([balls.up(sum(map(arb.__mul__, own, shapes), arb(0))) for own in values])
