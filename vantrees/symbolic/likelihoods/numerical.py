"""The information at one point by numerical integration, and the checks that go with it."""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.symbolic.likelihoods import integration
from vantrees.symbolic.likelihoods.density import MOVING_SUPPORT, Density, Point, shown
from vantrees.symbolic.likelihoods.evaluation import UndefinedError, evaluate
from vantrees.symbolic.likelihoods.marks import marks

ACCURACY = 1e-6
_NOISE = 1e-10  # of the root of a density


class Law:
    """The distribution of one observation, with a value for every symbol."""

    def __init__(self, density: Density, point: Point) -> None:
        self.density = density
        self.point = {symbol: np.float64(value) for symbol, value in point.items()}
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
            return marks(self.density, self.point, self.low, self.high)

    @cached_property
    def modes(self) -> list[float]:
        discrete = self.density.support.discrete
        return integration.modes(self.log_density, self.marks, self.low, self.high, discrete)

    @property
    def typical(self) -> list[float]:
        """Values of the observation: the modes, and one beside the highest."""
        if len(self.values) or not self.modes:
            return list(self.values)
        top = self.modes[0]
        height = float(np.exp(self.log_density(np.array([top]))[0])) or 1.0  # 0 at a pole
        step = 1 if self.density.support.discrete else min(0.3 / height, (self.high - self.low) / 3)
        return [top + step if top + step <= self.high else top - step, *self.modes]

    def total(self, f: integration.Integrand) -> tuple[Array, float]:
        """The integral of each row of f over the support, and the relative error."""
        with np.errstate(all="ignore"):
            if len(self.values):
                return f(self.values).sum(axis=1), 0.0
            rule = integration.series if self.density.support.discrete else integration.integral
            return rule(f, self.modes, self.marks, self.low, self.high)

    def check_mass(self, least: float = 1 - ACCURACY, most: float = 1 + ACCURACY) -> None:
        (mass,), error = self.total(lambda x: np.exp(self.log_density(x))[None])
        if not least <= mass <= most:
            if mass < 1e30:
                self._check_resolution()
            verb = "sums" if self.density.support.discrete else "integrates"
            found = f"to {mass:.7g}" if error <= ACCURACY and mass < 1e30 else "to no clear limit"
            raise InputError(
                f"at {shown(self.point)}, the density {verb} {found} over {self.density.support}, "
                "and not to 1. Give its logarithm, with every constant, and check the support: "
                "real, positive, counts, binary or an interval."
            )

    def _check_resolution(self) -> None:
        if not self.density.support.discrete:
            beside = np.nextafter(np.array(self.modes)[:, None], [self.low, self.high]).ravel()
            if (self.log_density(beside) + np.log(np.spacing(np.abs(beside))) > -18).any():
                raise InputError(
                    f"at {shown(self.point)}, the density has a peak too sharp for floats, or an "
                    "infinite integral. Shift the observation so that the peak is at 0."
                )

    @cached_property
    def information(self) -> Array:
        """E[s s'] for the score s."""
        self.check_mass()
        dim = len(self.density.parameters)
        rows, columns = np.triu_indices(dim)

        def products(x: Array) -> Array:
            scores = evaluate(self.density.stable[1], {**self.point, self.density.variable: x})
            root = np.exp(self.log_density(x) / 2)
            halves = np.array([root * score for score in scores])
            halves[~np.isfinite(halves)] = 0  # in a far tail, or exactly on a cusp
            found: Array = halves[rows] * halves[columns]
            return found

        entries, error = self.total(products)
        if not (error <= ACCURACY and np.isfinite(entries).all()):
            raise self._irregular("the information does not converge")
        matrix = np.zeros((dim, dim))
        matrix[rows, columns] = matrix[columns, rows] = entries
        return matrix

    def check_regular(self) -> None:
        """Compare the information with 4 |sqrt(p_{theta + h}) - sqrt(p_theta)|^2 / h^2.

        A derivative misses a jump or an edge that moves with theta. This distance does not.
        """
        for symbol, claimed in zip(
            self.density.parameters, self.information.diagonal(), strict=True
        ):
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
        moved = Law(self.density, {**self.point, symbol: self.point[symbol] + step})

        def rows(x: Array) -> Array:
            here, there = (np.exp(law.log_density(x) / 2) for law in (self, moved))
            # The densities themselves are there to draw the panels to their jumps.
            return np.array([4 * ((there - here) / step) ** 2, here**2, there**2])

        with suppress(UndefinedError):
            return float(self.total(rows)[0][0])
        return math.nan

    def _irregular(self, finding: str) -> InputError:
        return InputError(
            f"at {shown(self.point)}, {finding}: the information may be infinite, or the support "
            f"may move. {MOVING_SUPPORT}."
        )
