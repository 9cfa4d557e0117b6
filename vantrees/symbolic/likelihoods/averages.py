"""The laws of the covariates in floats, and the mean of a matrix over them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import inside
from vantrees.symbolic.likelihoods import levels, nesting
from vantrees.symbolic.likelihoods.density import Density, Point, shown
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import UnresolvedError
from vantrees.symbolic.likelihoods.laws import ScalarLaw
from vantrees.symbolic.likelihoods.levels import Level
from vantrees.symbolic.likelihoods.nesting import Nodes
from vantrees.symbolic.likelihoods.variables import Variable

_FAR_TAIL = 1e-13
_SHARES = np.array([0.3, 0.9, 0.05, 0.7, 0.999, 0.001])


def check(covariates: Sequence[Variable], point: Point) -> None:
    """Each has a law, at these values of the constants."""
    for z in covariates:
        with inside("population"), inside(z.name):
            ScalarLaw(_own(z), point).check_mass()


def quantiles(z: Variable, point: Point) -> Any:
    """A few, or all the values if they are listed."""
    if listed := z.support.listed():
        return evaluate(listed, point)
    with np.errstate(all="ignore"):
        nodes = nesting.rule(_plan((z,), ()), point, 6, {})
        totals = _masses((z,), point, nodes).cumsum()
    return nodes.values[z.symbol][np.searchsorted(totals, _SHARES * totals[-1])]


def mean(
    matrix: sympy.Matrix, covariates: Sequence[Variable], point: Point, tolerance: float
) -> Array:
    """That of a positive semidefinite matrix of formulas, over these covariates."""
    dim, plan = matrix.rows, _plan(tuple(covariates), tuple(matrix))

    def sums(nodes: Nodes) -> tuple[Array, Array]:
        masses = _masses(covariates, point, nodes)
        entries = evaluate(matrix, {**point, **nodes.values})
        terms = np.array([entry * masses for entry in entries])
        rim = nodes.on_rim(masses)
        terms[~np.isfinite(terms) & (masses < _FAR_TAIL)] = 0  # as where 1 - Phi rounds to 0
        sizes = np.abs(terms[:: dim + 1].sum(axis=1)) + 1e-300
        share = (terms[:: dim + 1, rim].sum(axis=1) / sizes).max()
        totals = np.r_[masses.sum(), terms.sum(axis=1), share]
        return totals, np.r_[1, np.outer(sizes**0.5, sizes**0.5).ravel(), math.inf]

    with inside(f"at {shown(point)}"):
        (mass, *entries, rim), _, error = nesting.settled(plan, point, sums, tolerance)
        if not (np.array([error, rim, abs(mass - 1)]) <= tolerance).all():
            raise UnresolvedError(
                "the mean information over the covariates does not settle, and may be infinite."
            )
    return np.reshape(entries, (dim, dim))


def _masses(covariates: Sequence[Variable], point: Point, nodes: Nodes) -> Array:
    logs = evaluate((_own(z).stable[0] for z in covariates), {**point, **nodes.values})
    return np.nan_to_num(np.exp(sum(logs) + nodes.weights))


@lru_cache(32)
def _own(z: Variable) -> Density:
    return Density(z.log, z.log, (), (), (Variable(z.symbol, z.support),))


@lru_cache(32)
def _plan(covariates: tuple[Variable, ...], entries: tuple[sympy.Expr, ...]) -> list[Level]:
    return levels.plan(covariates, (), sympy.S.Zero, entries)
