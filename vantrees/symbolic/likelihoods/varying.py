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
from vantrees.symbolic.likelihoods.features import FormulaFeatures
from vantrees.symbolic.likelihoods.gauges import Source
from vantrees.symbolic.likelihoods.lines import Range
from vantrees.symbolic.likelihoods.numerical import Law

_MOST_NUMBERS = 12_000_000
_MOST_INTEGRALS = 6000
_MOST_SLICES = 8


@dataclass(frozen=True)
class Information:
    """J(theta), from the closed form `matrix` if there is one. It is free of the `shifts`."""

    density: Density
    matrix: sympy.Matrix | None
    shifts: Sequence[sympy.Symbol]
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
                law = Law(self.density, dict(zip(parameters, points[row], strict=True)))
                self._integrated[key] = law.information.ravel()
            found[row] = self._integrated[key]
        # A client takes no entry between 0 and 1/limits.NUMBER.
        diagonal = found[:, :: len(parameters) + 1]
        diagonal[(diagonal > 0) & (diagonal < 1 / limits.NUMBER)] = 1 / limits.NUMBER
        return found.reshape(len(points), len(parameters), -1)


def own_sources(density: Density) -> list[Source]:
    """The arguments in the log-density that hold the parameters alone."""
    return [
        each for each in gauges.sources(density.stable[:1]) if not each[1].has(density.variable)
    ]


def features(information: Information, law: Law, prior: Range) -> FormulaFeatures:
    """With no closed form, an argument that also holds x is read at values typical of the `law`."""
    density = information.density
    found = own_sources(density)
    if information.matrix is not None:
        found += gauges.sources(information.matrix)
    else:
        fixed = {shift: sympy.Rational(law.point[shift]) for shift in information.shifts}
        for x in law.typical[:_MOST_SLICES]:
            at = {density.variable: sympy.Rational(x), **fixed}
            found += [(kind, u.xreplace(at)) for kind, u in gauges.sources(density.stable[:1])]
    real = (each for each in dict.fromkeys(found) if not each[1].has(sympy.zoo, sympy.nan, sympy.I))
    return FormulaFeatures(real, density.parameters, prior)
