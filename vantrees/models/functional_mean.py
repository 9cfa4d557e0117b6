"""The mean of random curves on [0, 1], each measured with noise at a few points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models import common, function_class, resolution
from vantrees.models.function_class import FunctionClass, FunctionModel
from vantrees.models.laws import Curves
from vantrees.models.records import Design
from vantrees.numerics import balls
from vantrees.privacy import Score
from vantrees.study.function_priors import Unseen, sobolev_weights
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules
from vantrees.study.schema import Document
from vantrees.study.score_rows import ScoreShape

DESIGNS = {
    "independent": "Each curve has random points of its own, with a density of at most {:g}.",
    "common": "A client's curves share the public grid j / points, for j = 1, ..., points.",
}
CURVES = {"smooth": "Sobolev", "rough": "L2"}


@dataclass(frozen=True, eq=False)
class MeanCurves(FunctionClass):
    """A curve is the mean plus N(0, tau^2) times each of the p basis functions.

    If its measurements alone have information at most s I, the curve has 1 / (tau^2 + 1 / s).
    `points` has an entry for each client, in order.
    """

    points: tuple[int, ...]
    common_grid: bool
    smooth: bool
    curve_radius: float

    def __post_init__(self) -> None:
        if len(self.clients) != len(self.points):
            raise InputError(
                f"the study has points for {len(self.points)} entries of clients; "
                f"found {len(self.clients)} entries. Change points with them."
            )

    def _of_clients(self, places: Sequence[int]) -> "MeanCurves":
        clients = [self.clients[place] for place in places]
        return replace(self, clients=clients, points=tuple(self.points[place] for place in places))

    def envelopes(self, p: int) -> list[float]:
        """tau^2 is V^2 / sum w_j for smooth curves, and V^2 / p for rough ones."""
        space = self.space
        with balls.precision():
            total = arb(p)
            if self.smooth:
                total = sum(sobolev_weights(space.smoothness, 1, p).tolist(), arb(0))
            variance = arb(self.curve_radius) ** 2 / total
            return [
                max(balls.up(1 / (variance + 1 / (arb(client.scale) * fold))), 1 / limits.NUMBER)
                for client, fold in zip(self.clients, self._folds(p).tolist(), strict=True)
            ]

    def rough_envelopes(self, p: int, scales: Array) -> Array:
        total = resolution.rough_weights(self.space.smoothness, 1)[:p].sum() if self.smooth else p
        envelopes: Array = 1 / (self.curve_radius**2 / total + 1 / (scales * self._folds(p)))
        return envelopes

    def score(self, p: int) -> Score:
        return Score("gaussian") if self.common_grid else super().score(p)

    def hardest(self, rules: Rules) -> Problem:
        if not self.common_grid:
            return super().hardest(rules)
        # All grids share the point 1, and all lie in the grid of their least common multiple.
        grids = set(self.points)
        seen = min(1 + sum(grids) - len(grids), math.lcm(*grids))
        choice = self.search(rules, finest=seen - 1 + seen % 2)
        unseen = Unseen(self.space.smoothness, self.space.radius, points=seen)
        if 1 / float(unseen.information(["f"]).values) <= choice.value:
            return self.submodel(choice)
        blind = [replace(client, fisher=0) for client in self._scored(self.clients, 1)]
        return Problem(blind, unseen, assumptions=self.assumptions, caveats=self.caveats)

    def design(self, place: int, precision: float, basis: Array) -> Design:
        dim, points = len(basis), self.points[place]
        weights = (1 + (2 * math.pi * basis[:, 0]) ** 2) ** (self.space.smoothness * self.smooth)
        variance = self.curve_radius**2 / weights.sum()
        if not self.common_grid:
            factor, spread = math.sqrt(precision) * np.eye(dim), math.sqrt(precision * variance)
            return Design(design="basis", factor=factor, points=points, spread=spread, basis=basis)
        # A curve's projection on the basis is sufficient. A fine grid keeps the basis orthonormal.
        grid = np.linspace(0, 1, min(points, dim + 1) + 1)[1:, None]
        values = np.cos(2 * math.pi * (grid * basis[:, 0] - basis[:, 1]))
        values[:, 1:] *= math.sqrt(2)
        gains, directions = np.linalg.eigh(values.T @ values / len(grid))
        seen = gains > 1e-9
        if np.allclose(gains, 1):
            directions = np.eye(dim)
        factor = (directions[:, seen] / np.sqrt(variance + 1 / (precision * gains[seen]))).T
        return Design(design="identity", factor=factor, points=len(factor))

    @cached_property
    def _grids(self) -> NDArray[np.int64]:
        return np.array(self.points)

    def _folds(self, p: int) -> NDArray[np.int64]:
        """How many of the frequencies from -p/2 to p/2 can look alike on each client's grid."""
        return -(-(p // 2 * 2 + 1 if self.common_grid else 1) // self._grids)


class FunctionalMean(FunctionModel, Curves):
    def study(self, document: Document) -> MeanCurves:
        required = ("design", "curves", "curve_radius")
        model, space = function_class.settings(document, required, optional=["points"])
        with inside("model"):
            design = checks.choice("design", model["design"], DESIGNS)
            curves = checks.choice("curves", model["curves"], CURVES)
            spread = checks.number("curve_radius", model["curve_radius"], most=limits.SCALE)
            _points(model.get("points", 1))
            if design == "common" and model["density_bound"] != 1:
                raise InputError("density_bound does not apply: a common grid is fixed. Remove it.")
        clients, points = [], []
        shape: ScoreShape = "gaussian" if design == "common" else "gaussian-noise"
        for index in document.client_indices():
            with document.client_table(index, ("sigma", "points")) as entries:
                points.append(_points(common.inherited("points", entries, model)))
                clients.append(self.measuring(document, entries, model, points[-1], shape))
        assumptions = [
            function_class.LOSS,
            "One observation, and one record, is a whole curve. Its measurements have "
            "independent Gaussian noise of the stated sigma.",
            DESIGNS[design].format(model["density_bound"]),
            f"The worst case is also over the curves' law: their {CURVES[curves]} distance from "
            f"the mean has a root mean square of at most {spread:g}.",
        ]
        return MeanCurves(
            clients,
            space,
            model["density_bound"],
            tuple(points),
            common_grid=design == "common",
            smooth=curves == "smooth",
            curve_radius=spread,
            **document.remarks(assumptions),
        )


def _points(value: Any) -> int:
    return checks.whole("points", value, most=limits.CURVE_POINTS)
