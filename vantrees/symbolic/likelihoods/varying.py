"""A log-density's information as a function of the parameters, and its mean under a prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.symbolic.likelihoods import averages, gauges, quadrature
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.features import BESIDE, FormulaFeatures
from vantrees.symbolic.likelihoods.gauges import Source, UnresolvedError
from vantrees.symbolic.likelihoods.joint import law_of
from vantrees.symbolic.likelihoods.laws import Law
from vantrees.symbolic.likelihoods.means import UNSETTLED
from vantrees.symbolic.likelihoods.quadrature import Integrand
from vantrees.symbolic.likelihoods.regions import Region, is_local, region_of
from vantrees.symbolic.likelihoods.variables import Variable

_MOST_NUMBERS = 12_000_000
_MOST_INTEGRALS = 6000
# The mean settles early, but top_k has kinks. Its last change is not worth an integral per node.
_COARSE_TOLERANCE = 5e-3
_MEAN_TOLERANCE = 1e-4
_MOST_SLICES = 8
_FAR = 5.0  # standard deviations
_SLOWEST_DECAY = 0.3  # of h J(pole + h), between the two distances


def spread(
    frame: Problem, law: Law, matrix: sympy.Matrix | None, over: Sequence[Variable]
) -> tuple[list[Client], str]:
    """The frame's clients at the nodes of a quadrature, and their caveat. The `law` is central."""
    region = None if is_local(frame.prior) else region_of(frame.prior, frame.parameters)
    information = Information(law.density, matrix, over, region)

    def clients_at(theta: Array) -> list[Client]:
        shared = replace(frame.clients[0], fisher=information.at(theta[None])[0]).fisher
        return [replace(client, fisher=shared) for client in frame.clients]

    integrand = information.integrand(law, region) if region else None
    return quadrature.spread(clients_at, frame.prior, frame.parameters, integrand)


class Information:
    """J(theta), from the closed form `matrix` if there is one, averaged `over` some covariates.

    A local value has no `region`.
    """

    def __init__(
        self,
        density: Density,
        matrix: sympy.Matrix | None,
        over: Sequence[Variable],
        region: Region | None,
    ) -> None:
        self.density, self.matrix, self.over, self.region = density, matrix, over, region
        self._integrated: dict[bytes, Array] = {}

    def at(self, points: Array) -> Array:
        parameters = self.density.parameters
        found = np.full((len(points), len(parameters) ** 2), np.nan)
        whole = () if self.over else self.matrix or ()
        for place, entry in enumerate(evaluate(whole, self.density.point(points.T))):
            found[:, place] = entry
        relevant = points[:, [each not in self.density.shifts for each in parameters]]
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
        if self.over and self.matrix is not None:
            return averages.mean(self.matrix, self.over, self.density.point(point), _MEAN_TOLERANCE)
        law, region = law_of(self.density, self.density.point(point)), self.region
        mass, matrix, _ = law.moments
        if region and region.gaussian and np.isfinite(matrix).all():
            is_far = np.linalg.norm(np.linalg.solve(region.axes, point - region.centre)) > _FAR
            if is_far and 0.5 < mass < 1.01:
                return matrix / min(mass, 1)
        return law.information

    def integrand(self, law: Law, region: Region) -> Integrand:
        sources, slices = self.density.own_sources(), []
        if self.matrix is None or self.over:
            slices = self._slices(law)
            is_all = self.density.is_scalar and self.density.support.listed()
            sources += slices if is_all else []
            most, tolerance = _MOST_INTEGRALS, _COARSE_TOLERANCE
        else:
            sources += gauges.sources(self.matrix)
            most, tolerance = _MOST_NUMBERS // max(len(self.matrix), 9), quadrature.TOLERANCE
        features = FormulaFeatures(sources, self.density.parameters, region, slices)
        self._check_poles(region.at(features.beside_poles()))
        return Integrand(features, lambda points: self.at(points)[None], most, tolerance)

    def _slices(self, law: Law) -> list[Source]:
        """The arguments in the log-density, at values of the observation that are typical."""
        fixed = {shift: sympy.Rational(law.point[shift]) for shift in self.density.shifts}
        records = (
            {x: law.point[x] for x in self.density.observed if x in law.point} | record
            for record in law.records()[:_MOST_SLICES]
        )
        found = [
            (kind, argument.xreplace({x: sympy.Rational(v) for x, v in record.items()} | fixed))
            for record in records
            for kind, argument in gauges.sources(self.density.stable[:1])
        ]
        return [each for each in found if not each[1].has(sympy.zoo, sympy.nan, sympy.I)]

    def _check_poles(self, beside: Array) -> None:
        """No rule can tell a mean that is infinite from one that is large. The growth can."""
        sizes = self.at(beside.reshape(-1, beside.shape[-1])).diagonal(axis1=1, axis2=2)
        outer, inner = sizes.reshape(beside.shape).sum(axis=1)
        if (inner * BESIDE[1] > _SLOWEST_DECAY * outer * BESIDE[0]).any():
            raise UnresolvedError(UNSETTLED)
