"""A matrix that is at least J(theta) throughout a region, proved in ball arithmetic."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, arb_mat

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import balls, matrices
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.matrices import Dense, Diagonal, Factor
from vantrees.proofs.spectra import Spectra
from vantrees.symbolic.formula.special import BesselRatio, Mills, Phi
from vantrees.symbolic.likelihoods.enclosed_means import EnclosedMean
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate
from vantrees.symbolic.likelihoods.mean_values import Enclosure
from vantrees.symbolic.likelihoods.regions import INTERIOR, Maximum, Region
from vantrees.symbolic.likelihoods.variables import Variable

_SLACK, _SPECIAL_SPLITS, _LARGE_SPLITS = 1e-4, 200, 1000
_MEAN_SLACK, _MEAN_CELLS, _FEWEST_SPLITS = 1e-2, 8000, 8  # the cells are a budget for all splits
# A singular shape magnifies the width of the balls. These make it ever rounder.
_RIDGES = (1e-12, 1e-3, 0.3)


class Envelope(NamedTuple):
    """J(theta) <= scale * matrix."""

    matrix: Diagonal | Dense | Factor
    scale: float = 1.0


def envelope(
    information: sympy.Matrix,
    parameters: Sequence[sympy.Symbol],
    region: Region,
    covariates: Sequence[Variable] = (),
) -> Envelope | None:
    """That of the information's mean over the covariates.

    None if it is unbounded on the region, or if balls cannot show otherwise.
    """
    # A pole just beyond the edge, as for 0.7 + 0.3 in floats, leaves a finite but useless value.
    region = region.scaled(1 / INTERIOR)
    try:
        if covariates:
            return _of_mean(information, parameters, region, EnclosedMean(information, covariates))
        if not information.is_diagonal():
            exact = _proportional(information, parameters, region)
            return exact or _dense(information, parameters, region)
        entries = [sympy.Matrix([entry]) for entry in information.diagonal()]
        tops = np.array([_top(entry, parameters, region, np.ones((1, 1))) for entry in entries])
    except InputError:  # a function that balls lack
        return None
    return (
        Envelope(Diagonal(np.maximum(tops, 1 / limits.NUMBER)))
        if tops.max() <= limits.NUMBER
        else None
    )


def _proportional(
    information: sympy.Matrix, parameters: Sequence[sympy.Symbol], region: Region
) -> Envelope | None:
    """A multiple of one matrix of integers keeps that shape, and so any blind direction."""
    shape = information / information[0, 0]
    if not all(entry.is_Rational for entry in shape):
        return None
    shape *= math.lcm(*(entry.q for entry in shape))
    scale = _top(information[:1, :1] / shape[0, 0], parameters, region, np.ones((1, 1)))
    usable = max(map(abs, shape)) < 2**53 and 1 / limits.NUMBER <= scale <= limits.NUMBER
    return Envelope(Dense(np.array(shape, dtype=float)), scale) if usable else None


def _dense(
    information: sympy.Matrix, parameters: Sequence[sympy.Symbol], region: Region
) -> Envelope | None:
    points = np.vstack([region.outline(), region.scattered(200)])
    entries = evaluate(information, dict(zip(parameters, points.T, strict=True)))
    samples = np.array([np.broadcast_to(entry, len(points)) for entry in entries])
    samples = samples.T.reshape(-1, *information.shape)
    return _scaled(samples, lambda factor: _top(information, parameters, region, factor), 1.25)


def _of_mean(
    information: sympy.Matrix,
    parameters: Sequence[sympy.Symbol],
    region: Region,
    mean: EnclosedMean,
) -> Envelope | None:
    def top(factor: Array) -> float:
        # The constant shapes are whitened first, so that no ball is magnified.
        with balls.precision():
            inverse, dim = balls.enclose(factor).inv(), len(factor)
            exact = (arb_mat(dim, dim, evaluate(shape, {}, BALLS)) for shape in mean.shapes)
            shapes = [inverse.transpose() * shape * inverse for shape in exact]

        def ceiling(box: Sequence[arb]) -> float:
            values = mean.values(dict(zip(parameters, box, strict=True)))
            return _largest(sum(map(operator.mul, shapes, values), arb_mat(dim, dim)))

        return region.maximum(
            ceiling,
            [information.has(p) for p in parameters],
            lambda found: found.upper <= found.attained * (1 + _MEAN_SLACK),
            max(_MEAN_CELLS // (mean.count * len(mean.functions) + 10), _FEWEST_SPLITS),
        ).upper

    points = np.vstack([region.outline(), region.scattered(200)])
    return _scaled(mean.samples(dict(zip(parameters, points.T, strict=True))), top, 10)


def _scaled(samples: Array, top: Callable[[Array], float], good: float) -> Envelope | None:
    """Floats propose a shape F'F that covers J at some points; balls prove the scale."""
    samples = samples[(np.abs(samples) <= limits.NUMBER).all(axis=(1, 2))]
    if not len(samples):
        return None
    found, mean = [], samples.mean(axis=0)
    for ridge in _RIDGES:
        factor = _covering(
            samples, mean + np.diag(ridge * mean.diagonal() + 1 / limits.NUMBER), ridge
        )
        found.append(Envelope(Factor(factor), top(factor)))
        if not good < found[-1].scale < math.inf:
            break
    best = min(found, key=lambda candidate: candidate.scale)
    return best if best.scale <= limits.NUMBER else None


def _covering(samples: Array, reference: Array, ridge: float) -> Array:
    """F with F'F above each sample: from the largest down, add what still sticks out."""
    scaled, units = matrices.unit_diagonal(reference)
    root = np.linalg.cholesky(scaled).T * units
    inverse = np.linalg.inv(root)
    whitened = inverse.T @ samples @ inverse
    cover = np.zeros_like(reference)
    for sample in sorted(whitened, key=lambda sample: -sample.trace()):
        excess, directions = np.linalg.eigh(sample - cover)
        cover += directions * np.maximum(excess, 0) @ directions.T
    scaled, units = matrices.unit_diagonal(root.T @ cover @ root + ridge * reference)
    factor: Array = np.linalg.cholesky(scaled + ridge * np.eye(len(units))).T * units
    return factor


def _top(
    information: sympy.Matrix, parameters: Sequence[sympy.Symbol], region: Region, factor: Array
) -> float:
    """A proved c with J(theta) <= c F'F throughout the region."""
    with balls.precision():
        inverse = balls.enclose(factor).inv()
    entries = Enclosure(list(information), parameters)
    # Large matrices, and the closed forms of censored and circular laws, are slow in balls.
    splits = _LARGE_SPLITS if len(factor) > 3 else None
    splits = _SPECIAL_SPLITS if information.has(Phi, Mills, BesselRatio) else splits

    def ceiling(box: Sequence[arb]) -> float:
        values = entries(dict(zip(parameters, box, strict=True)))
        return _largest(inverse.transpose() * arb_mat(len(factor), len(factor), values) * inverse)

    def enough(found: Maximum) -> bool:
        return found.upper <= found.attained * (1 + _SLACK)

    return region.maximum(ceiling, [information.has(p) for p in parameters], enough, splits).upper


def _largest(matrix: arb_mat) -> float:
    """A float at or above the eigenvalues of every symmetric matrix in the balls."""
    if matrix.nrows() == 1:
        return balls.up(matrix[0, 0])
    return float(Spectra.of_grams(ArbBalls.of_matrix(matrix)[None]).values[0, 0].up())
