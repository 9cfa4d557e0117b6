"""The points of a support between which a density has no narrow feature."""

from typing import Any

import numpy as np

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import gauges, integration
from vantrees.symbolic.likelihoods.density import Density, Point
from vantrees.symbolic.likelihoods.gauges import Cells, UnresolvedError

_MOST_CELLS = 2000
_NO_MASS = -200.0  # logarithms of a cell's mass
_FAR_TAIL = -20.0
_ULPS = 64


def marks(density: Density, point: Point, low: float, high: float) -> Array:
    discrete, whole = density.support.discrete, density.gauges[-1]
    others = {symbol: (np.float64(value),) * 2 for symbol, value in point.items()}
    distances = integration.DISTANCES[::2]
    if discrete:
        distances = distances[(distances >= 1) & (distances < 2.0**53)]
    grid = integration.around([0.0, low, high], distances, low, high)
    start = Cells(np.zeros(len(grid) - 1, int), grid[:-1], grid[1:])

    def finest(cells: Cells) -> Any:
        return np.maximum(_ULPS * np.spacing(np.abs(cells.left)), 1 if discrete else 1e-99)

    def matters(cells: Cells) -> Any:
        with np.errstate(all="ignore"):
            masses = whole.enclose(cells, others)[1] + np.log(cells.right - cells.left + discrete)
        kept = masses[0] > _NO_MASS
        if kept.sum() > _MOST_CELLS:  # in a heavy tail, intervals of terms that cancel stay wide
            kept &= (masses[1:].max(axis=0) > _FAR_TAIL) & (masses[1:].max(axis=0) < 10)
        if kept.sum() > _MOST_CELLS:
            raise UnresolvedError("the density has too many narrow features to integrate.")
        return kept

    found = []
    for gauge in density.gauges:
        cells, _, sharp = gauges.resolve(gauge, start, others, finest, matters)
        found.append(cells.left[~np.isin(cells.right, grid) | ~np.isin(cells.left, grid)])
        inner = np.minimum(sharp.left - low, high - sharp.right) > _ULPS * finest(sharp)
        if inner.any() and not discrete:
            raise UnresolvedError(
                f"the density has a feature at {sharp.left[inner][0]:.6g} that is too sharp for "
                "floats. Shift the observation so that it is at 0."
            )
    return np.unique(np.concatenate(found))
