"""The clients of a one-parameter likelihood, with splits of its score."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sympy

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.privacy import Public
from vantrees.study.clients import Client
from vantrees.study.score_splits import Split, SplitClient
from vantrees.symbolic import formula
from vantrees.symbolic.likelihoods.clipping import outward
from vantrees.symbolic.likelihoods.clipping.cells import Formula
from vantrees.symbolic.likelihoods.clipping.moments import Enclosed
from vantrees.symbolic.likelihoods.clipping.outward import Interval
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.laws import Law
from vantrees.symbolic.likelihoods.regions import Region

CELLS, ROWS, NODES = 2**17, 128, 40
LEVELS = 2.0 ** (-np.arange(31) / 3)  # of E|f|, as shares of E|s|
DEVIATIONS = 6  # of a Gaussian prior
AGREEMENT = 0.01  # between the mean information at the nodes, and the clients' own
SECONDS = 5


def with_splits(
    clients: Sequence[Client],
    density: Density,
    matrix: sympy.Matrix | None,
    region: Region,
    is_proved: bool,
) -> Sequence[Client]:
    """If the clients' information `is_proved`, so are the splits, throughout the `region`.
    Otherwise they are means over the prior. Where none are found, the clients stay as they are."""
    if region.dim > 1 or all(isinstance(client.privacy, Public) for client in clients):
        return clients
    information = float(clients[0].fisher.values.item())
    if clients[0].scale == 1 and 1 / limits.SCALE < information < limits.SCALE:
        score = _Score(density, matrix, region, information)
        with suppress(InputError):  # a function that intervals lack, or too much work
            rows = formula.limited(score.splits, is_proved, seconds=SECONDS)
            if len(rows) and (rows <= limits.NUMBER).all():
                splits = tuple(map(Split._make, rows.tolist()))
                return [SplitClient.of(client, information, splits) for client in clients]
    return clients


@dataclass(frozen=True)
class _Score:
    density: Density
    matrix: sympy.Matrix | None
    region: Region
    information: float

    @np.errstate(all="ignore")
    def splits(self, is_proved: bool) -> Array:
        """A row for each, or none."""
        if self.density.shifts or not self.region.axes.any():  # the score has one law
            information = np.array([self.information * (1 + 1e-5 * (not is_proved))])
            return self._at((self.region.centre,) * 2, information)[0]
        if not is_proved:
            return self._on_average()
        return np.zeros(0) if self.region.gaussian else self._throughout()

    def _throughout(self) -> Array:
        centre, reach = self.region.centre[0], self.region.axes[0, 0]
        low, high = outward.outward(centre - reach, centre + reach)
        rows = ROWS // 4 ** (sum(not x.listed() for x in self._formula.supports.values()) > 1)
        edges = (np.geomspace if low * high > 0 else np.linspace)(low, high, rows + 1)
        edges = np.sort(np.r_[low, edges[1:-1], high])
        cells = edges[:-1], edges[1:]
        (own,) = outward.enclose(self.matrix or (), self.density.point([cells]))
        return np.asarray(self._at(cells, np.fmin(own[1], np.full(rows, self.information))).max(0))

    def _on_average(self) -> Array:
        """The clients' information came from a rule that adapts, and this one must agree with it."""
        units, weights = np.polynomial.legendre.leggauss(NODES)
        units = units[:, None] * (DEVIATIONS if self.region.gaussian else 1)
        weights *= self.region.density(units)
        points = self.region.at(units)
        information = np.array([self._information_at(point) for point in points])
        ratio = self.information / np.average(information, weights=weights)
        if not abs(ratio - 1) < AGREEMENT:
            return np.zeros(0)
        powers = np.array([1, 1, 1, 2])
        rows = self._at((points[:, 0],) * 2, information * (1 + 1e-5))
        return np.asarray((np.average(rows**powers, 0, weights) * max(ratio, 1)) ** (1 / powers))

    def _information_at(self, values: Array) -> float:
        point = self.density.point(values)
        found = float(evaluate(self.matrix, point)[0]) if self.matrix else np.nan
        return found if np.isfinite(found) else Law(self.density, point).information.item()

    def _at(self, rows: Interval, information: Array) -> Array:
        """The splits in each row of the parameter, at levels that they share."""
        information = np.maximum(information, 1e-30 * self.information)
        cells = self._formula.cells(rows, information, CELLS)
        laws = [Enclosed(*parts) for parts in zip(*cells, information.tolist(), strict=True)]
        levels = LEVELS * max(law.size for law in laws)
        return np.array([law.clipped(levels) for law in laws])

    @property
    def _formula(self) -> Formula:
        density = self.density
        log, (score,) = density.stable
        return Formula(log, score, density.parameters[0], {density.variable: density.support})
