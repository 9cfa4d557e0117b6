"""Independent covariates as weighted rows: exactly, where all are discrete and not too many."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.models.assumed.covariates import FINE, Continuous, Covariate, Discrete

EXACT = 2**16  # combinations that are all listed, if no covariate is continuous
ROWS, COMBINATIONS = 2**13, 2**8  # otherwise about so many rows, in at most so many combinations
FEWEST, MOST = 20, 200  # points on an axis of a grid


class Points(NamedTuple):
    """For each row, a continuous covariate's value and a discrete one's place among its own."""

    values: dict[str, Array]
    weights: Array
    is_exact: bool = True

    def times(self, name: str, values: Array, weights: Array) -> "Points":
        values, weights = values[weights > 0], weights[weights > 0]
        columns = {key: x.repeat(len(values)) for key, x in self.values.items()}
        columns[name] = np.tile(values, len(self.weights))
        return self._replace(values=columns, weights=np.kron(self.weights, weights))


def of(laws: Mapping[str, Covariate]) -> Points:
    """Combinations are listed first for the covariates with the rarest values, which a sample
    could miss. The others get a grid if there is room, and otherwise Sobol's points."""
    discrete = {name: law for name, law in laws.items() if isinstance(law, Discrete)}
    sizes = {name: np.count_nonzero(law.shares) for name, law in discrete.items()}
    is_listed = len(discrete) == len(laws) and math.prod(map(int, sizes.values())) <= EXACT
    points, rest = Points({}, np.ones(1)), dict(laws)
    for name in sorted(discrete, key=lambda name: min(filter(None, discrete[name].shares))):
        if is_listed or sizes[name] == 1 or len(points.weights) * sizes[name] <= COMBINATIONS:
            shares = np.array(discrete[name].shares)
            points = points.times(name, np.arange(len(shares), dtype=float), shares)
            del rest[name]
    if not rest:
        return points
    points = points._replace(is_exact=False)
    size = min(int((ROWS / len(points.weights)) ** (1 / len(rest))), MOST)
    smooth = {name: law for name, law in rest.items() if isinstance(law, Continuous)}
    if size >= FEWEST and len(smooth) == len(rest):
        with suppress(InputError):  # a coarse grid cannot have every mean and sd
            for name, grid in {name: law.grid(size) for name, law in smooth.items()}.items():
                points = points.times(name, *grid)
            return points
    return _sampled(points, rest)


def _sampled(points: Points, laws: Mapping[str, Covariate]) -> Points:
    """Each combination gets its own block of the sequence, of a size that suits its weight."""
    from scipy.stats import qmc

    order = np.argsort(-points.weights, kind="stable")  # so that each block starts at a multiple
    shares = points.weights[order] / points.weights.sum()
    sizes = 2 ** np.maximum(np.rint(np.log2(shares * ROWS)), 4).astype(int)
    sequence = qmc.Sobol(len(laws), seed=0).random_base2(math.ceil(math.log2(sizes.sum())))
    values = {name: x[order].repeat(sizes) for name, x in points.values.items()}
    weights = (shares / sizes).repeat(sizes)
    for (name, law), uniform in zip(laws.items(), sequence[: sizes.sum()].T, strict=True):
        if isinstance(law, Discrete):
            edges = np.cumsum(law.shares) / sum(law.shares)
            values[name] = edges[:-1].searchsorted(uniform, side="right").astype(float)
        else:
            grid, masses = law.grid(FINE)
            values[name] = np.interp(uniform, np.cumsum(masses) - masses / 2, grid)
    return Points(values, weights, is_exact=False)
