"""Matrices of one kind and shape, as one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Factor, Indices, Matrix


class Stack(NamedTuple):
    """The first axis runs over the matrices. Only factors have `places` and `misfits`."""

    kind: type[Matrix]
    values: Array
    places: Indices | None = None
    misfits: Array | None = None

    @classmethod
    def of(cls, alike: Sequence[Matrix]) -> "Stack":
        factors = [matrix for matrix in alike if isinstance(matrix, Factor)]
        if not factors:
            return cls(type(alike[0]), np.array([matrix.values for matrix in alike]))
        return cls(
            Factor,
            np.array([factor.rows for factor in factors]),
            None if factors[0].places is None else np.array([factor.places for factor in factors]),
            None if factors[0].misfit is None else np.array([factor.misfit for factor in factors]),
        )

    @property
    def is_isotropic(self) -> bool:
        """Whether they are multiples of the identity."""
        return self.values.ndim == 1
