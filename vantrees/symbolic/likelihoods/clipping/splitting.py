"""The clients of a one-parameter likelihood, with splits of its score."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
from flint import arb

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import balls
from vantrees.numerics.matrices import Factor
from vantrees.privacy import Public
from vantrees.study.clients import Client
from vantrees.study.priors import Prior
from vantrees.study.score_splits import Split, SplitClient
from vantrees.symbolic import formula
from vantrees.symbolic.likelihoods.clipping import ceilings, outward, pieces
from vantrees.symbolic.likelihoods.clipping.cells import Piece
from vantrees.symbolic.likelihoods.clipping.moments import Enclosed
from vantrees.symbolic.likelihoods.clipping.outward import Interval
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.joint import law_of
from vantrees.symbolic.likelihoods.regions import Region
from vantrees.symbolic.likelihoods.variables import Variable
from vantrees.symbolic.likelihoods.varying import Information

CELLS, ROWS, NODES = 2**17, 128, 49
MOST_VARIABLES = 2  # whose values are not listed
LEVELS = 2.0 ** (-10 * (np.arange(31) / 30) ** 1.5)  # of E|f|, as shares of E|s|
DEVIATIONS = 7  # of a Gaussian prior
AGREEMENT = 0.01  # between the mean information at the nodes, and the clients' own
AT_ENDS = 0.05  # of its peak, where a Gaussian has under 1% of its mass left
MARGIN = 1 + 1e-3  # on information that was integrated numerically
BITS = 20  # a split is rounded up to so few, that another machine finds the same one
SECONDS = 30  # far above what CELLS take, so that a slow machine finds the same splits
NONE = np.zeros(0)


def with_splits(
    clients: list[Client],
    density: Density,
    matrix: sympy.Matrix | None,
    over: Sequence[Variable],
    prior: Prior,
    region: Region,
    is_proved: bool,
) -> list[Client]:
    """The information is the mean of `matrix` `over` some covariates. If the clients' own
    `is_proved`, so are the splits, throughout the prior's `region`. Otherwise they are means over
    the `prior`. Where none are found, the clients stay as they are."""
    if region.dim > 1 or all(isinstance(client.privacy, Public) for client in clients):
        return clients
    # The closed form is what has confirmed the integrals of the tails.
    is_known = matrix is not None or not density.is_censored
    if is_known and 1 / limits.SCALE < (information := _information(clients[0])) < limits.SCALE:
        score = _Score(density, matrix, over, region, information)
        with suppress(InputError):  # a function that intervals lack, or too much work
            rows = formula.limited(score.splits, is_proved, seconds=SECONDS)
            if len(rows) and (rows <= limits.NUMBER).all():
                digits, powers = np.frexp(rows)
                rows = np.ldexp(np.ceil(np.ldexp(digits, BITS)), powers - BITS)
                splits = tuple(map(Split._make, rows.tolist()))
                own = {"scale": 1.0, "_prior": None if density.shifts else prior}
                return [SplitClient.of(c, information, splits, **own) for c in clients]
    return clients


def _information(client: Client) -> float:
    """As one number, rounded up."""
    power = 1 + isinstance(client.fisher, Factor)
    with balls.precision():
        terms = (arb(x) ** power for x in client.fisher.values.ravel().tolist())
        return balls.up(sum(terms, arb(0)) * client.scale)


@dataclass(frozen=True)
class _Score:
    density: Density
    matrix: sympy.Matrix | None
    over: Sequence[Variable]
    region: Region
    information: float

    @np.errstate(all="ignore")
    def splits(self, is_proved: bool) -> Array:
        """A row for each, or none."""
        if self._variables > MOST_VARIABLES:
            return NONE
        if self.density.shifts or not self.region.axes.any():  # the score has one law
            information = np.array([self.information * (1 if is_proved else MARGIN)])
            rows: Array = self._at((self.region.centre, self.region.centre), information)[0]
            return rows
        if not is_proved and len(rows := self._on_average()):
            return rows
        if self.region.gaussian or self.matrix is None:
            return NONE
        return self._throughout(self.information if is_proved else np.inf)

    def _throughout(self, ceiling: float) -> Array:
        centre, reach = self.region.centre[0], self.region.axes[0, 0]
        low, high = outward.outward(centre - reach, centre + reach)
        count = ROWS // 4 if self._variables > 1 else ROWS
        edges = (np.geomspace if low * high > 0 else np.linspace)(low, high, count + 1)
        edges = np.sort(np.r_[low, edges[1:-1], high])
        rows = edges[:-1], edges[1:]
        own = ceilings.within(self.matrix, self.over, self.density.parameters[0], rows)
        information = np.fmin(own, ceiling)
        return np.asarray(self._at(rows, information).max(axis=0))

    def _on_average(self) -> Array:
        """The clients' information came from a rule that adapts, and this must agree with it.

        (E|s|)^2 can have a narrower peak than the information, and lie farther out. So it must
        have died away at the ends, and the larger mean over the odd or the even nodes counts.
        """
        units, weights = np.polynomial.legendre.leggauss(NODES)
        units = units[:, None] * (DEVIATIONS if self.region.gaussian else 1)
        density, points = self.region.density(units), self.region.at(units)
        weights = weights * density
        each = Information(self.density, self.matrix, self.over, self.region).at(points).ravel()
        if not abs((ratio := self.information / np.average(each, 0, weights)) - 1) < AGREEMENT:
            return NONE
        powers = np.array([1, 1, 1, 2])
        rows = self._at((points[:, 0], points[:, 0]), each * MARGIN) ** powers
        if (sizes := density * rows[:, 0, 3])[[0, -1]].max() > AT_ENDS * sizes.max():
            return NONE
        means = np.maximum(*(np.average(rows[first::2], 0, weights[first::2]) for first in (0, 1)))
        return np.asarray((means * max(ratio, 1)) ** (1 / powers))

    def _at(self, rows: Interval, information: Array) -> Array:
        """The splits in each row of the parameter, at levels that they share."""
        information = np.maximum(information, 1e-30 * self.information)
        most = CELLS // len(information) // max(sum(bool(p.supports) for p in self._pieces), 1)
        found = [piece.cells(rows, information, most) for piece in self._pieces]
        mass, low, high = map(np.hstack, zip(*found, strict=True))
        # A constant that was typed to a few digits may leave the mass a little over 1.
        total = law_of(self.density, self.density.point(self.region.centre)).moments[0]
        mass /= 1 + 2 * max(total - 1, 0)
        laws = list(map(Enclosed, mass, low, high, information.tolist()))
        levels = LEVELS * max(law.size for law in laws)
        return np.array([law.clipped(levels) for law in laws])

    @cached_property
    def _pieces(self) -> list[Piece]:
        centre, reach = self.region.centre[0], self.region.axes[0, 0]
        has_one_sign = abs(centre) >= reach and not self.region.gaussian
        return pieces.of(self.density, int(np.sign(centre)) * has_one_sign)

    @property
    def _variables(self) -> int:
        density = self.density
        return sum(not x.support.values for x in (*density.covariates, *density.outcomes))
