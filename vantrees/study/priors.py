"""Priors, and their information J_pi. It is rounded up, which can only lower a bound."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.numerics import balls, matrices
from vantrees.numerics.matrices import Dense, Diagonal, Inverse, Matrix


@dataclass(frozen=True, eq=False)
class Prior(ABC):
    """`centre` matters only where the information depends on the parameter."""

    _: KW_ONLY
    centre: Any = None

    def __post_init__(self) -> None:
        if self.centre is not None:
            vars(self).update(centre=checks.vector("centre", self.centre))

    @abstractmethod
    def information(self, names: Sequence[str]) -> Matrix:
        """J_pi for parameters of these names."""


@dataclass(frozen=True, eq=False)
class Box(Prior):
    """|theta_j - centre_j| <= a_j, where the cosine prior has J_pi = diag(pi^2 / a_j^2).

    The `half_widths` a_j are a number, a list, or a mapping by parameter name.
    """

    half_widths: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            widths = checks.vector("box", self.half_widths)
            values = list(widths.values()) if isinstance(widths, dict) else widths.ravel().tolist()
            for width in set(values):
                checks.scale("each half-width in box", width)
        except InputError as error:
            raise InputError(f"{error} A half-width of 3 stands for the range -3 to 3.") from None
        vars(self).update(half_widths=widths)

    def information(self, names: Sequence[str]) -> Matrix:
        widths = checks.per_parameter("box", self.half_widths, names)
        return _quotients(eigenvalue_of_ball(1), widths, power=2)


@dataclass(frozen=True, eq=False)
class Ball(Prior):
    """|theta - centre| <= `radius`, where the least J_pi is 4 j^2 / (p radius^2) times I.

    There are p parameters, and j is the first zero of the Bessel function of order p/2 - 1.
    """

    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(radius=checks.scale("ball", self.radius))

    def information(self, names: Sequence[str]) -> Matrix:
        return _quotients(eigenvalue_of_ball(len(names)), np.array(self.radius), power=2)


@dataclass(frozen=True, eq=False)
class Gaussian(Prior):
    """theta ~ N(centre, covariance), so that J_pi is the inverse of the covariance.

    `covariance` is a number (times the identity), a diagonal or a positive definite matrix.
    """

    covariance: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        matrix = matrices.semidefinite("gaussian", self.covariance)
        if isinstance(matrix, Dense):
            singular = matrices.whitening(matrix.values).shape[1] < matrix.dim
        else:
            singular = not matrix.values.all()
        if singular:
            raise InputError(
                "gaussian must be a positive definite covariance, but it is singular. "
                "Leave out the parameters that are known exactly."
            )
        vars(self).update(covariance=matrix)

    def information(self, names: Sequence[str]) -> Matrix:
        if isinstance(self.covariance, Dense):
            return Inverse(self.covariance.values)
        return _quotients(1.0, self.covariance.values, power=1)


@dataclass(frozen=True, eq=False)
class PriorInformation(Prior):
    """J_pi itself. Zero is the limit of an unbounded range.

    `matrix` is a number (times the identity), a diagonal or a positive semidefinite matrix.
    """

    matrix: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(matrix=matrices.semidefinite("information", self.matrix))

    def information(self, names: Sequence[str]) -> Matrix:
        matrix: Matrix = self.matrix
        return matrix


@dataclass(frozen=True, eq=False)
class Assumed(Prior):
    """The parameters are the `centre`, and the estimate is unbiased near it. With J_pi = 0, the
    theorem is then a Cramer-Rao bound on its variance."""

    def information(self, names: Sequence[str]) -> Matrix:
        return Diagonal(np.zeros(()))


def _quotients(numerator: float, values: checks.Array, power: int) -> Diagonal:
    distinct, places = np.unique(values, return_inverse=True)
    with balls.precision():
        quotients = [balls.up(numerator / arb(value) ** power) for value in distinct.tolist()]
    return Diagonal(np.array(quotients)[places.ravel()].reshape(values.shape))


@lru_cache(maxsize=1024)
def eigenvalue_of_ball(dim: int) -> float:
    """lambda_p = 4 j^2 / p rounded up, j being the first zero of the Bessel function J_{p/2 - 1}.

    By the Bessel recurrence, 1/j is the top eigenvalue of the infinite tridiagonal matrix with
    zero diagonal and off-diagonal entries 1 / (2 sqrt((p/2 + i)(p/2 + i + 1))), i >= 0. So the
    Rayleigh quotient of any vector bounds j from above; floats propose the vector.
    """
    size = 20 + int(6 * dim ** (1 / 3))  # the eigenvector is below 1e-8 from here on
    with balls.precision():
        orders = [arb(dim) / 2 + i for i in range(size - 1)]
        couplings = [1 / (2 * (order * (order + 1)).sqrt()) for order in orders]
        top = np.linalg.eigh(np.diag(list(map(float, couplings)), -1))[1][:, -1]
        vector = [arb(entry) for entry in top.tolist()]
        quadratic = 2 * sum(c * vector[i] * vector[i + 1] for i, c in enumerate(couplings))
        zero = sum((entry * entry for entry in vector), arb(0)) / quadratic
        return balls.up(4 * zero**2 / dim)
