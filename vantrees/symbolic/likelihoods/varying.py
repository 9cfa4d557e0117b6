"""A log-density's information as a function of the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import sympy

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import gauges
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.features import BESIDE, FormulaFeatures
from vantrees.symbolic.likelihoods.gauges import Source, UnresolvedError
from vantrees.symbolic.likelihoods.lines import Range
from vantrees.symbolic.likelihoods.means import UNSETTLED
from vantrees.symbolic.likelihoods.numerical import Law

_MOST_NUMBERS = 12_000_000
_MOST_INTEGRALS = 6000
_MOST_SLICES = 8
_FAR = 5.0  # standard deviations
_SLOWEST_DECAY = 0.3  # of h J(pole + h), between the two distances


@dataclass(frozen=True)
class Information:
    """J(theta), from the closed form `matrix` if there is one. It is free of the `shifts`.

    The `prior` is None for the value at one point.
    """

    density: Density
    matrix: sympy.Matrix | None
    shifts: Sequence[sympy.Symbol]
    prior: Range | None
    _integrated: dict[bytes, Array] = field(default_factory=dict)

    @property
    def most(self) -> int:
        """The number of points that it is worth waiting for."""
        return _MOST_INTEGRALS if self.matrix is None else _MOST_NUMBERS // max(len(self.matrix), 9)

    def at(self, points: Array) -> Array:
        parameters = self.density.parameters
        found = np.full((len(points), len(parameters) ** 2), np.nan)
        values = dict(zip(parameters, points.T, strict=True))
        for place, entry in enumerate(evaluate(self.matrix or (), values)):
            found[:, place] = entry
        relevant = points[:, [each not in self.shifts for each in parameters]]
        # A closed form may be 0/0 at a point, or overflow.
        for row in np.flatnonzero(~np.isfinite(found).all(axis=1)):
            if (key := relevant[row].tobytes()) not in self._integrated:
                self._integrated[key] = self._integral(points[row]).ravel()
            found[row] = self._integrated[key]
        # A client takes no entry between 0 and 1/limits.NUMBER.
        diagonal = found[:, :: len(parameters) + 1]
        diagonal[(diagonal > 0) & (diagonal < 1 / limits.NUMBER)] = 1 / limits.NUMBER
        return found.reshape(len(points), len(parameters), len(parameters))

    def _integral(self, point: Array) -> Array:
        """Far out in a Gaussian prior, a law may reach beyond floats. What is left serves."""
        law = Law(self.density, dict(zip(self.density.parameters, point, strict=True)))
        mass, matrix, _ = law.moments
        if self.prior and self.prior.gaussian and np.isfinite(matrix).all():
            region = self.prior.region
            is_far = np.linalg.norm(np.linalg.solve(region.axes, point - region.centre)) > _FAR
            if is_far and 0.5 < mass < 1.01:
                return matrix / min(mass, 1)
        return law.information


def own_sources(density: Density) -> list[Source]:
    """The arguments in the log-density that hold the parameters alone."""
    return [
        each for each in gauges.sources(density.stable[:1]) if not each[1].has(density.variable)
    ]


def features(information: Information, law: Law, prior: Range) -> FormulaFeatures:
    """With no closed form, an argument that also holds x is read at values typical of the `law`."""
    density = information.density
    found, slices = own_sources(density), []
    if information.matrix is not None:
        found += gauges.sources(information.matrix)
    else:
        fixed = {shift: sympy.Rational(law.point[shift]) for shift in information.shifts}
        for x in law.typical()[:_MOST_SLICES]:
            at = {density.variable: sympy.Rational(x), **fixed}
            slices += [(kind, u.xreplace(at)) for kind, u in gauges.sources(density.stable[:1])]
    slices = [each for each in slices if not each[1].has(sympy.zoo, sympy.nan, sympy.I)]
    if density.support.listed():  # then the slices are the whole formula
        found += slices
    result = FormulaFeatures(found, density.parameters, prior, slices)
    # No rule can tell a mean that is infinite from one that is large. The growth at a pole can.
    beside = result.beside_poles()
    sizes = information.at(prior.region.at(beside.reshape(-1, prior.region.dim))).diagonal(0, 1, 2)
    outer, inner = sizes.reshape(beside.shape).sum(axis=1)
    if (inner * BESIDE[1] > _SLOWEST_DECAY * outer * BESIDE[0]).any():
        raise UnresolvedError(UNSETTLED)
    return result
