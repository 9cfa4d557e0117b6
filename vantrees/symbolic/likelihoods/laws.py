"""The information at one point by numerical integration, and the checks that go with it."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.symbolic.likelihoods import integration
from vantrees.symbolic.likelihoods.density import Density, Point, shown
from vantrees.symbolic.likelihoods.evaluation import UndefinedError, evaluate
from vantrees.symbolic.likelihoods.jumps import MOVING_SUPPORT

ACCURACY = 1e-6
_NOISE = 1e-10  # of the root of a density
# A difference quotient is noisy, and only its first digits are needed.
_DISTANCE_TOLERANCES = np.array([[1e-6], [integration.TOLERANCE], [integration.TOLERANCE]])
_TYPICAL = np.array([0.2, 0.8])


class MassError(InputError):
    """The mass is a clear number, and not 1."""


class Law(ABC):
    """The distribution of one observation, with a value for every symbol."""

    def __init__(self, density: Density, point: Point) -> None:
        self.density = density
        self.point = {symbol: np.float64(value) for symbol, value in point.items()}

    @property
    @abstractmethod
    def moments(self) -> tuple[float, Array, float]:
        """The mass, E[s s'] for the score s, and the relative error. None of them is checked."""

    @abstractmethod
    def check_mass(self, least: float = 1 - ACCURACY, most: float = 1 + ACCURACY) -> None: ...

    @abstractmethod
    def check_regular(self) -> None:
        """The mass is 1, the information is finite, and no jump moves with a parameter."""

    @abstractmethod
    def records(self) -> list[dict[sympy.Symbol, float]]:
        """Typical values of the variables, the most telling first."""

    @property
    def information(self) -> Array:
        mass, matrix, error = self.moments
        if abs(mass - 1) <= ACCURACY and error <= ACCURACY and np.isfinite(matrix).all():
            return matrix
        self.check_mass()
        raise self._irregular("the information does not converge")

    @property
    def units(self) -> Array:
        """An entry of the information is accurate in the units of its row and its column."""
        return np.sqrt(self.information.diagonal())

    def _irregular(self, finding: str) -> InputError:
        return InputError(
            f"at {shown(self.point)}, {finding}: the information may be infinite, or the support "
            f"may move. {MOVING_SUPPORT}."
        )


class ScalarLaw(Law):
    """That of one number."""

    def __init__(self, density: Density, point: Point) -> None:
        super().__init__(density, point)
        self.low, self.high = map(float, evaluate(density.support.ends, self.point))
        self.values = np.array(evaluate(density.support.values, self.point), dtype=float)
        if not self.low < self.high:
            raise InputError(f"the support is empty at {shown(point)}.")

    def log_density(self, x: Array) -> Array:
        """Where floats overflow it is -inf. Mass that is lost so shows in the total."""
        try:
            (log,) = evaluate(self.density.stable[:1], {**self.point, self.density.variable: x})
        except UndefinedError as error:
            raise UndefinedError(
                f"at {shown(self.point)}, {error} somewhere in {self.density.support}. Check the "
                "parameters' range and the support, which must not move with them."
            ) from None
        if len(self.values) and np.isnan(log).any():
            log = np.array([self._exactly_at(value) for value in x])
        return np.where(np.isfinite(log), log, np.full(x.shape, -np.inf))

    def _exactly_at(self, x: float) -> float:
        """With x put in first, so that 0 log(p) is 0 even where p rounds to 0."""
        log = self.density.stable[0].xreplace({self.density.variable: sympy.Rational(x)})
        with suppress(InputError):
            return float(evaluate([log], self.point)[0])
        return math.nan

    @cached_property
    def marks(self) -> Array:
        with inside(f"at {shown(self.point)}"):
            return integration.marks(self.density, self.point, self.low, self.high)

    @cached_property
    def edges(self) -> Array:
        edges = np.union1d(integration.grid(self.low, self.high), self.marks)
        whole = np.unique(np.round(edges[np.abs(edges) < 2.0**53]))
        return whole if self.density.support.discrete else edges

    def records(self) -> list[dict[sympy.Symbol, float]]:
        return [{self.density.variable: x} for x in self.typical()]

    def typical(self) -> list[float]:
        """Values of the observation: two quantiles of each hump of the density, heaviest first."""
        if len(self.values):
            return list(self.values)
        edges, discrete = self.edges, self.density.support.discrete
        points = edges if discrete else (edges[1:] + edges[:-1]) / 2
        widths = np.gradient(edges) if discrete else np.diff(edges)
        # Around 0 the points are so close that rounding alone would make humps.
        logs = self.log_density(points).clip(-700).round(6)
        valleys = np.flatnonzero(integration.is_peak(-logs))
        humps = np.split(np.array([points, np.exp(logs) * widths]), valleys, axis=1)
        return [
            place
            for places, masses in sorted(humps, key=lambda hump: -hump[1].sum())
            if masses.sum() > 1e-100
            for place in places[np.searchsorted(masses.cumsum(), _TYPICAL * masses.sum())]
        ]

    @np.errstate(all="ignore")
    def total(
        self, f: integration.Integrand, tolerance: Any = integration.TOLERANCE
    ) -> tuple[Array, float]:
        """The integral of each row of f over the support, and the relative error."""
        if len(self.values):
            return f(self.values).sum(axis=1), 0.0
        if self.density.support.discrete:
            return integration.series(f, self.edges, self.low, self.high, tolerance)
        return integration.integral(f, self.edges, self.marks, tolerance)

    def check_mass(self, least: float = 1 - ACCURACY, most: float = 1 + ACCURACY) -> None:
        (mass,), error = self.total(lambda x: np.exp(self.log_density(x))[None])
        if not least <= mass <= most:
            if mass < 1e30:
                self._check_resolution()
            verb = "sums" if self.density.support.discrete else "integrates"
            is_clear = error <= ACCURACY and mass < 1e30
            found = f"to {mass:.7g}" if is_clear else "to no clear limit"
            raise (MassError if is_clear else InputError)(
                f"at {shown(self.point)}, the density {verb} {found} over {self.density.support}, "
                "and not to 1. Give its logarithm, with every constant, and check the support: "
                "real, positive, counts, binary or an interval."
            )

    def _check_resolution(self) -> None:
        if self.density.support.discrete:
            return
        widths = np.spacing(np.abs(self.edges))
        if (self.log_density(self.edges) + np.log(widths))[np.abs(self.edges) > 1e-200].max() > -18:
            raise InputError(
                f"at {shown(self.point)}, the density has a peak too sharp for floats, or an "
                "infinite integral. Shift the observation so that the peak is at 0."
            )
        ends = integration.grid(self.low, self.high, integration.DISTANCES[[0, -1]])
        ends = ends[np.isin(np.abs(ends), integration.DISTANCES[[0, -1]])]
        if (self.log_density(ends) + np.log(np.abs(ends)) > -18).any():
            raise InputError(
                f"at {shown(self.point)}, the density has mass beyond the range of floats, or an "
                "infinite integral. Write it for the logarithm of the observation."
            )

    @cached_property
    def moments(self) -> tuple[float, Array, float]:
        dim = len(self.density.parameters)
        rows, columns = np.triu_indices(dim)

        def products(x: Array) -> Array:
            root = np.exp(self.log_density(x) / 2)
            scores = evaluate(self.density.stable[1], {**self.point, self.density.variable: x})
            halves = np.array([root * score for score in scores])
            halves[~np.isfinite(halves)] = 0  # in a far tail, or exactly on a cusp
            return np.vstack([root**2, halves[rows] * halves[columns]])

        (mass, *entries), error = self.total(products)
        matrix = np.zeros((dim, dim))
        matrix[rows, columns] = matrix[columns, rows] = entries
        return mass, matrix, error

    def check_regular(self) -> None:
        self.check_smooth(self.information)

    def check_smooth(self, information: Array) -> None:
        """Compare the information with 4 |sqrt(p_{theta + h}) - sqrt(p_theta)|^2 / h^2.

        A derivative misses a jump or an edge that moves with theta. This distance does not.
        """
        for symbol, claimed in zip(self.density.parameters, information.diagonal(), strict=True):
            unit = 1 / math.sqrt(claimed or 1)
            steps = [1e-4 * unit, 1e-7 * unit, -1e-4 * abs(self.point[symbol]) or -1e-7 * unit]
            allowed = 0.05 * claimed or 1e-6
            trials = [(step, allowed) for step in (*steps, 1e-10 * unit)]
            # Beside a steep part the information is tiny, and only rounding is left to see.
            short = 1e-8 * max(abs(self.point[symbol]), 1)
            trials.append((short, allowed + (_NOISE / short) ** 2))
            if not any(abs(self._distance(symbol, h) - claimed) <= most for h, most in trials):
                raise self._irregular(f"the density is not smooth in {symbol}")

    def _distance(self, symbol: object, step: float) -> float:
        moved = ScalarLaw(self.density, {**self.point, symbol: self.point[symbol] + step})

        def rows(x: Array) -> Array:
            here, there = (np.exp(law.log_density(x) / 2) for law in (self, moved))
            # The densities themselves are there to draw the panels to their jumps.
            return np.array([4 * ((there - here) / step) ** 2, here**2, there**2])

        with suppress(UndefinedError):
            return float(self.total(rows, _DISTANCE_TOLERANCES)[0][0])
        return math.nan
