"""Priors, and their information J_pi. It is rounded up, which can only lower a bound."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from vantrees import balls, checks, matrices
from vantrees.errors import InputError
from vantrees.matrices import Dense, Diagonal, Inverse, Matrix

LARGEST_SMOOTHNESS = 50
LARGEST_DOMAIN = 100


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

    The half-widths a_j are a number, a list, or a mapping by parameter name.
    """

    half_widths: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        widths = checks.vector("box", self.half_widths)
        values = list(widths.values()) if isinstance(widths, dict) else widths.ravel().tolist()
        for width in set(values):
            checks.scale("each half-width in box", width)
        vars(self).update(half_widths=widths)

    def information(self, names: Sequence[str]) -> Matrix:
        widths = checks.per_parameter("box", self.half_widths, names)
        return _quotients(eigenvalue_of_ball(1), widths, power=2)


@dataclass(frozen=True, eq=False)
class Ball(Prior):
    """|theta - centre| <= radius, where the least J_pi is lambda_p / radius^2 times I."""

    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(radius=checks.scale("ball", self.radius))

    def information(self, names: Sequence[str]) -> Matrix:
        return _quotients(eigenvalue_of_ball(len(names)), np.array(self.radius), power=2)


@dataclass(frozen=True, eq=False)
class Gaussian(Prior):
    """theta ~ N(centre, covariance), so that J_pi is the inverse of the covariance."""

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
    """J_pi itself. Zero is the limit of an unbounded range."""

    matrix: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(matrix=matrices.semidefinite("information", self.matrix))

    def information(self, names: Sequence[str]) -> Matrix:
        matrix: Matrix = self.matrix
        return matrix


@dataclass(frozen=True, eq=False)
class FunctionPrior(Prior):
    """A prior within the Sobolev class sum w_j theta_j^2 <= radius^2 on [0, 1]^dim.

    The theta_j are coefficients in the real trigonometric basis, which has one function for each
    frequency nu in Z^dim. They are sorted by w_j = (1 + 4 pi^2 |nu_j|^2)^smoothness.
    """

    smoothness: float
    radius: float
    dim: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.scale("smoothness", self.smoothness)
        vars(self).update(
            smoothness=checks.number("smoothness", self.smoothness, most=LARGEST_SMOOTHNESS),
            radius=checks.scale("radius", self.radius),
            dim=checks.whole("dim", self.dim, most=LARGEST_DOMAIN),
        )

    @abstractmethod
    def resolution(self, parameters: int) -> int:
        """How many basis functions the prior draws on."""


@dataclass(frozen=True, eq=False)
class Sobolev(FunctionPrior):
    """The class's first p coefficients fill an ellipsoid: J_pi = diag(lambda_p w_j / radius^2)."""

    def resolution(self, parameters: int) -> int:
        return parameters

    def information(self, names: Sequence[str]) -> Matrix:
        weights = sobolev_weights(self.smoothness, self.dim, len(names))
        values = balls.product_up(weights, Ball(self.radius).information(names).values)
        if values[-1] == math.inf:
            raise InputError("its information is beyond a float's range. Use fewer parameters.")
        return Diagonal(values)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unseen(FunctionPrior):
    """Two functions of the class, f and -f, that vanish at all the `points` that are observed.

    The first points + 1 basis functions span such an f, with |f|^2 = radius^2 / w_{points + 1}.
    The one parameter is the coefficient along f. No client may have information on it, and the
    risk is then at least |f|^2. So 1 / |f|^2 stands for J_pi.
    """

    points: int

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(points=checks.whole("points", self.points))
        if self.dim != 1:
            raise InputError(f"unseen is for functions of one variable; found dim = {self.dim}.")

    def resolution(self, parameters: int) -> int:
        return self.points + 1

    def information(self, names: Sequence[str]) -> Matrix:
        if len(names) != 1:
            raise InputError(f"unseen is for one parameter; found {len(names)}.")
        with balls.precision():
            weight = _weight(((self.points + 1) // 2) ** 2, self.smoothness)
            return Diagonal(np.array(balls.up(weight / arb(self.radius) ** 2)))


def _weight(squared_frequency: int, smoothness: float) -> arb:
    return (1 + 4 * squared_frequency * arb.pi() ** 2) ** smoothness


@lru_cache(maxsize=8)
def sobolev_weights(smoothness: float, dim: int, count: int) -> checks.Array:
    """w_1, ..., w_count, rounded up."""
    distinct, repeats = np.unique(squared_frequencies(dim, count), return_counts=True)
    with balls.precision():
        weights = [balls.up(_weight(square, smoothness)) for square in distinct.tolist()]
    return np.broadcast_to(np.repeat(weights, repeats), count)  # a read-only view


def squared_frequencies(dim: int, count: int) -> NDArray[np.int64]:
    """The `count` least values of |nu|^2 over nu in Z^dim, in order and with repeats."""
    reach = 1
    while True:
        steps = np.arange(reach + 1)
        # The values up to reach^2 and how often each occurs, adding one axis at a time.
        squares: NDArray[np.int64] = np.zeros(1, np.int64)
        repeats: NDArray[Any] = np.ones(1)
        for _ in range(dim):
            sums = squares[:, None] + steps**2
            within = sums <= reach**2
            squares, places = np.unique(sums[within], return_inverse=True)
            repeats = np.bincount(places, np.outer(repeats, np.where(steps, 2, 1))[within])
            repeats = np.minimum(repeats, count)  # so that the floats stay whole and exact
        if (totals := np.cumsum(repeats)).max() >= count:
            return squares[np.searchsorted(totals, np.arange(count), side="right")]
        reach *= 2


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
