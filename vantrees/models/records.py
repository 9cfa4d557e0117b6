"""Records (x, y), and the designs that x is drawn from. None of this needs the solver."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.base.checks import Array
from vantrees.numerics.arrays import Batch, Draws


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A record has `points` outcomes, each with a row of x = z `factor`, where E z'z is about I.

    By `design`, z is the "identity", a "gaussian" row, a "table"'s `rows`, or the "basis" at random
    points. Row j of `basis` is (nu, phase), for the function cos(2 pi (nu'u - phase)), normalised.
    A curve deviates from theta by an eta of its own, and `factor` eta has the deviation `spread`.
    """

    design: str
    factor: Array
    points: int
    spread: float = 0.0
    rows: Array | None = None
    basis: Array | None = None

    @property
    def rank(self) -> int:
        return len(self.factor)

    @property
    def is_random(self) -> bool:
        return self.design in ("gaussian", "basis")

    def draw(self, shape: Sequence[int], random: Draws) -> Batch | None:
        """z, as `Records` holds it."""
        if self.design == "identity":
            return None
        if self.design == "table":
            return random.tensor(self.rows)
        if self.design == "gaussian":
            return random.normal((*shape, 1, self.rank))
        assert self.basis is not None
        frequencies, phases = self.basis[:, :-1], self.basis[:, -1]
        points = random.uniform((*shape, self.points, frequencies.shape[1]))
        z = points @ random.tensor(2 * math.pi * frequencies.T)
        z -= random.tensor(2 * math.pi * phases)
        array_namespace(z).cos(z, out=z)
        z *= random.tensor(np.sqrt((1 + frequencies.any(axis=1)) / self.points))
        return z

    def deviations(self, z: Batch | None, shape: Sequence[int], random: Draws) -> Batch:
        """x eta, for each record."""
        if z is None or not self.spread:
            return 0.0
        return self.spread * (z @ random.normal((*shape, self.rank, 1)))[..., 0]


class Records(NamedTuple):
    """Those of alike clients in many trials: `y` is trials x clients x n x points.

    `z` has one more axis, for the rank. A table's lacks the first two, and the identity is None.
    """

    factor: Batch
    z: Batch | None
    y: Batch

    @property
    def x(self) -> Batch:
        """Points x parameters, behind the axes along which it varies."""
        return self.factor if self.z is None else self.z @ self.factor

    def predictions(self, theta: Batch) -> Batch:
        """x theta, for `theta` of trials x parameters. It broadcasts against `y`."""
        at, z = theta @ self.factor.T, self.z
        if z is None:
            return at[:, None, None]
        if z.ndim == 3:
            return (at @ z.reshape(-1, z.shape[-1]).T).reshape(len(at), 1, *z.shape[:-1])
        return (z.reshape(len(z), -1, z.shape[-1]) @ at[..., None]).reshape(z.shape[:-1])

    def pulled(self, residuals: Batch, view: Batch) -> Batch:
        """`view` z' `residuals`, for each record."""
        if self.z is None:
            return residuals @ view.T
        if residuals.shape[-1] == 1:
            seen = (self.z @ view.T)[..., 0, :]
            if self.z.ndim == 3:
                return seen * residuals
            seen *= residuals  # in place, since making an array costs more than the arithmetic
            return seen
        return array_namespace(view).einsum("...kr,...k->...r", self.z, residuals) @ view.T


def whitened(rows: Array) -> Array:
    """The nearest records x points x rank array whose z'z has mean I, where it has any extent."""
    flat = rows.reshape(-1, rows.shape[-1])
    left, lengths, right = np.linalg.svd(flat, full_matrices=False)
    kept = lengths > 1e-8 * lengths[0]
    return np.asarray(left[:, kept] @ right[kept] * math.sqrt(len(rows))).reshape(rows.shape)
