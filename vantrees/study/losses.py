"""Quadratic losses e'Qe of the error e = estimate - theta."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Dense, Diagonal, Factor

Weights = Diagonal | Dense | Factor

SINGULAR = (
    "The loss matrix is singular, and any eigenvalue that rounding left negative counts as 0."
)
RAISED = (
    "the loss matrix has a slightly negative eigenvalue, which was raised to zero. That enlarges "
    "the loss. Give it as a factor or a contrast instead."
)


class Loss(ABC):
    """`assumptions` and `caveats` say how the loss differs from what was given, if it does."""

    assumptions: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()

    @abstractmethod
    def weights(self, names: Sequence[str]) -> Weights:
        """Q for parameters of these names."""


@dataclass(frozen=True, eq=False)
class Target(Loss):
    """The summed squared error of some `parameters`, given by name or by index from 0."""

    parameters: Any

    def __post_init__(self) -> None:
        vars(self).update(parameters=tuple(checks.listed("target", self.parameters)))

    def weights(self, names: Sequence[str]) -> Weights:
        chosen = np.zeros(len(names))
        chosen[checks.positions("target", self.parameters, names)] = 1
        return Diagonal(chosen)


@dataclass(frozen=True, eq=False)
class Contrast(Loss):
    """The squared error of c'theta. The `coefficients` c are a list, or a mapping by name."""

    coefficients: Any

    def __post_init__(self) -> None:
        vars(self).update(coefficients=checks.vector("contrast", self.coefficients))

    def weights(self, names: Sequence[str]) -> Weights:
        row = checks.per_parameter("contrast", self.coefficients, names, absent=0.0)
        return matrices.factor("contrast", row)


@dataclass(frozen=True, eq=False)
class LossMatrix(Loss):
    """e'Qe for the error e. Q is `matrix`: a number, a diagonal or a semidefinite matrix."""

    matrix: Any

    def __post_init__(self) -> None:
        if isinstance(self.matrix, Factor):
            return
        matrix: Weights = matrices.semidefinite("matrix", self.matrix)
        if isinstance(matrix, Dense) and matrix.raised:
            vars(self).update(caveats=(RAISED,))
        if isinstance(matrix, Dense) and columns(matrix, matrix.dim).shape[1] < matrix.dim:
            vars(self).update(assumptions=(SINGULAR,))
        vars(self).update(matrix=matrix)

    def weights(self, names: Sequence[str]) -> Weights:
        matrix: Weights = self.matrix
        return matrix


def terms(weights: Weights, dim: int) -> int:
    """The number of columns of C."""
    if isinstance(weights, Diagonal):
        return int(np.count_nonzero(weights.diagonal(dim)))
    return len(columns(weights, dim).T)


def columns(weights: Weights, dim: int) -> Array:
    """C with CC' = Q, in floating point. A diagonal Q has a column for each non-zero entry."""
    match weights:
        case Diagonal():
            diagonal = weights.diagonal(dim)
            (counted,) = diagonal.nonzero()
            matrix = np.zeros((dim, len(counted)))
            matrix[counted, range(len(counted))] = np.sqrt(diagonal[counted])
            return matrix
        case Factor(values=rows):
            return rows.T
        case Dense(values):
            return values @ matrices.whitening(values)
