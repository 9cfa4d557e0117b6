"""From records to a release. Whatever a request says, one person moves a sum by at most 2.

Each person's vector is cut to the unit ball and to a grid, on which integers check its length and
add it up exactly. OpenDP then adds the noise, and says what that costs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from vantrees.base.checks import Array
from vantrees.base.errors import needs_extra
from vantrees.exchange.messages import Asked
from vantrees.exchange.rows import Records
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import RESIDUALS
from vantrees.protocols.whole.sums import Law, clipped

with needs_extra("site"):
    from opendp import domains, measurements, metrics, mod  # its prelude takes seconds to load

GRID = 2**22  # steps in a unit. A sum of 2^30 rows is still exact as a float
SENSITIVITY = 2.0


def mechanism(law: Law, scale: float) -> Any:
    """OpenDP draws from the exact discrete law, on the grid of all floats, with system entropy."""
    mod.enable_features("contrib")
    space = domains.vector_domain(domains.atom_domain(T=float, nan=False))
    if law == "gaussian":
        return measurements.make_gaussian(space, metrics.l2_distance(T=float), scale)
    return measurements.make_laplace(space, metrics.l1_distance(T=float), scale)


def costs(law: Law, scales: Sequence[float]) -> list[float]:
    """Rho for Gaussian noise, and epsilon for Laplace noise, rounded up."""
    return [mechanism(law, scale).map(SENSITIVITY) for scale in scales]


def released(asked: Asked, records: Records) -> list[list[float]]:
    pairs = zip(asked.sums, sums(asked, records), strict=True)
    return [mechanism(asked.law, one.scale)(total.tolist()) for one, total in pairs]


def sums(asked: Asked, records: Records) -> list[Array]:
    """Over the people with a usable row, of their vector less the null one. So a person who is
    added, removed or replaced moves it by the distance between two points of the ball."""
    order, people, model = 2 if asked.law == "gaussian" else 1, records.people, asked.form.model
    heads = 1 if people is None else people.max() + 2
    totals = [np.zeros((heads, len(one.null)), np.int64) for one in asked.sums]
    # A warning would tell of a record. With threads, a row's rounding would depend on its place.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        for part, rows, outcomes, times in records.blocks(asked.follow_up):
            z = Covariates(RESIDUALS[model], rows, times, np.array(asked.sigma))
            usable = np.flatnonzero(records.is_usable[part])
            for one, total in zip(asked.sums, totals, strict=True):
                steps = _on_grid(one.request.vectors(z, outcomes[None])[0], order)[usable]
                if people is None:
                    total += steps.sum(axis=0)
                else:
                    np.add.at(total, people[part][usable], steps)
        count = int(records.is_usable.sum())
        if people is not None:  # a person stands for the mean of their rows
            sizes = np.bincount(people[records.is_usable], minlength=heads)
            totals = [_on_grid(x[sizes > 0] / sizes[sizes > 0, None] / GRID, order) for x in totals]
            count = int(np.count_nonzero(sizes))
        nulls = (_on_grid(one.null[None], order)[0] for one in asked.sums)
        return [
            (x.sum(axis=0) - count * null) / GRID for x, null in zip(totals, nulls, strict=True)
        ]


def _on_grid(vectors: Array, order: int) -> NDArray[np.int64]:
    steps = np.asarray(clipped(vectors, order) * (GRID * (1 - 1e-12)), np.int64)  # toward zero
    sizes = np.einsum("ij,ij->i", steps, steps) if order == 2 else np.abs(steps).sum(axis=1)
    steps[sizes > GRID**order] = 0
    return steps
