"""What is known of a client's scores beyond their information."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices, Matrix

ScoreShape = Literal["any", "gaussian-noise", "gaussian", "scalar-noise", "gaussian-scalar"]
SCORE_SHAPES: tuple[ScoreShape, ...] = get_args(ScoreShape)
GAUSSIAN: tuple[ScoreShape, ...] = "gaussian", "gaussian-noise", "gaussian-scalar"
GAUSSIAN_SUM: tuple[ScoreShape, ...] = "gaussian", "gaussian-scalar"  # with no random covariates
SCALAR: tuple[ScoreShape, ...] = "scalar-noise", "gaussian-scalar"


@dataclass(frozen=True, eq=False, repr=False)
class ScoreRows:
    """Rows z with sum zz' = `fisher`. A person's score adds z times a residual over their rows.

    The residuals are independent, with variance at most 1, and Gaussian if `is_gaussian`. The
    columns of `values` belong to the parameters at `places`. `people` has each row's person,
    counted from 0 without gaps, or is None if each row is one. Rows that were weighted in floats
    have each column within the share `rounding` of its length of the true one.
    """

    values: Array
    places: list[int]
    people: Indices | None
    is_gaussian: bool
    fisher: Matrix
    rounding: float = 0.0

    @cached_property
    def sizes(self) -> NDArray[Any]:
        """Each person's number of rows."""
        return np.ones(len(self.values), int) if self.people is None else np.bincount(self.people)

    def units(self, terms: int) -> tuple[Indices | None, int]:
        """Which rows are clipped together under a loss of this rank, and in how many dimensions.

        Changing one row changes one person, so rows may also be taken one by one.
        """
        if self.people is None or (terms > 1 and not self.is_gaussian):
            return None, 1
        return self.people, min(terms, int(self.sizes.max()))

    def copies(self, n: int, terms: int) -> tuple[float, float]:
        """n people are whole copies of these, and the rest are drawn from them independently.

        Returns a unit's mean number of copies, and the variance that the draws add to a sum over
        units, as a multiple of the sum of its squared terms.
        """
        people, rest = len(self.sizes), n % len(self.sizes)
        together = int(self.sizes.max()) if self.units(terms)[0] is None else 1
        return n / people, together * rest / people
