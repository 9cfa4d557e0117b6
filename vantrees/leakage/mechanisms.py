"""Unbiased private releases of a unit vector, each with its exact distortion E|Z - x|^2."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from flint import arb
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import optimize, special

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.leakage import sphere
from vantrees.numerics import balls
from vantrees.privacy import accountant
from vantrees.privacy.entropy import Entropy, with_noise

Draws = Generator | Entropy

LEVELS = (1, 10, 100, 1000, 10_000)
OFF_SPHERE = 1e-6
ROUNDING = 1e-12  # far more than a distortion's relative error


class Mechanism(ABC):
    """An unbiased release Z of a unit vector x in `dim` dimensions, made by `mechanism`.

    It is (`epsilon`, `delta`)-LDP, and delta is 0 unless its `name` is "gaussian". `distortion` is
    E|Z - x|^2.
    """

    name: str
    dim: int
    epsilon: float
    delta: float
    distortion: float

    def __init__(self, dim: int, epsilon: float, delta: float) -> None:
        self.dim, self.epsilon, self.delta = dim, epsilon, delta

    def __repr__(self) -> str:
        return f"mechanism({self.name!r}, dim={self.dim}, epsilon={self.epsilon!r})"

    def sample(self, vectors: ArrayLike, *, seed: int | Generator | None = None) -> Array:
        """An array of releases, of one unit vector or of each row of `vectors`.

        The noise comes from the system's entropy. With a `seed`, which is a number or a NumPy
        generator, it repeats, and the releases are not private.
        """
        given = checks.array("vectors", vectors)
        if given.shape[-1:] != (self.dim,):
            raise InputError(f"each vector needs {self.dim} entries; found shape {given.shape}.")
        rows = given.reshape(-1, self.dim)
        norms = np.linalg.norm(rows, axis=1, keepdims=True)
        if (off := np.abs(norms - 1)).max() > OFF_SPHERE:
            raise InputError(
                f"vector {off.argmax()} has norm {norms[off.argmax(), 0]:g}, but the guarantee is "
                "for unit vectors. Divide each by its norm."
            )
        if not isinstance(seed, Generator | None):
            seed = checks.whole("seed", seed, 0)
        rng = Entropy() if seed is None else np.random.default_rng(seed)
        return self._released(rows / norms, rng).reshape(given.shape)

    @property
    def distances(self) -> tuple[float, float]:
        """E|Z - x| lies between these, by the inequalities of Hoelder and Jensen."""
        return self._least_distance() * (1 - ROUNDING), math.sqrt(self.distortion) * (1 + ROUNDING)

    @abstractmethod
    def _released(self, rows: Array, rng: Draws) -> Array: ...

    @abstractmethod
    def _least_distance(self) -> float:
        """E|N| >= (E|N|^2)^(3/2) / (E|N|^4)^(1/2), for the noise N or a part of it."""


class PrivUnit2(Mechanism):
    """A point of the sphere, e^eps times as likely in the cap <v, x> >= g as outside, over g."""

    name = "privunit2"

    def __init__(self, dim: int, epsilon: float, delta: float) -> None:
        super().__init__(dim, epsilon, 0.0)
        log_distortion = sphere.local(dim, epsilon)[1]
        with balls.precision():
            cap = sphere.cap(dim, log_distortion)
            self._height, self._mass = float(cap.height), float(cap.mass)
            self._width = float(cap.depth * (1 + cap.height))  # 1 - g^2
            self._tilt = float(cap.height * cap.mass / cap.moment)
            self.distortion = balls.up(arb(log_distortion).exp())

    def _released(self, rows: Array, rng: Draws) -> Array:
        """The density is a mixture of the whole sphere's and, with weight `_tilt`, the cap's."""
        along, across = self._anywhere(len(rows), rng)
        waiting = np.flatnonzero(rng.random(len(rows)) < self._tilt)
        propose = self._in_wide_cap if self._mass > 0.2 else self._in_narrow_cap
        while len(waiting):  # either proposal is accepted at least two times in five
            along[waiting], across[waiting], accepted = propose(len(waiting), rng)
            waiting = waiting[~accepted]
        sideways = _orthogonal_normal(rows, rng)
        if self.dim > 1:
            sideways *= across[:, None] / np.linalg.norm(sideways, axis=1, keepdims=True)
        return (along[:, None] * rows + sideways) / self._height

    def _anywhere(self, count: int, rng: Draws) -> tuple[Array, Array]:
        """A uniform point's first coordinate, and the length of the rest."""
        first, rest = rng.normal(size=count), np.sqrt(2 * rng.gamma((self.dim - 1) / 2, size=count))
        length = np.hypot(first, rest)
        return first / length, rest / length

    def _in_wide_cap(self, count: int, rng: Draws) -> tuple[Array, Array, np.ndarray]:
        along, across = self._anywhere(count, rng)
        return np.abs(along), across, np.abs(along) >= self._height

    def _in_narrow_cap(self, count: int, rng: Draws) -> tuple[Array, Array, np.ndarray]:
        """w = 1 - X_1^2 has a density proportional to w^((dim - 3)/2) / X_1."""
        shrink = -2 * rng.exponential(size=count) / (self.dim - 1)
        along = np.sqrt(self._height**2 - self._width * np.expm1(shrink))
        across = np.sqrt(self._width * np.exp(shrink))
        return along, across, rng.random(count) * along <= self._height

    def _least_distance(self) -> float:
        return self.distortion / math.sqrt(self.distortion + 4 / self.dim)


class PrivUnitG(Mechanism):
    """A standard Gaussian vector, e^eps times as likely where <v, x> >= s, over its mean u.

    The distortion dim/u^2 + s/u - 1 is least where (u - s)(2 dim + s u) = u.
    """

    name = "privunitg"

    def __init__(self, dim: int, epsilon: float, delta: float) -> None:
        super().__init__(dim, epsilon, 0.0)

        def slope(threshold: float) -> float:
            mean = self._tilt_and_mean(arb(threshold))[1]
            return float(mean - (mean - threshold) * (2 * dim + threshold * mean))

        with balls.precision():  # at a large epsilon, twelve digits of the distortion cancel
            self._threshold = optimize.brentq(slope, 0, math.sqrt(2 * epsilon) + 2, xtol=1e-18)
            tilt, mean = self._tilt_and_mean(arb(self._threshold))
            self._tilt, self._mean = float(tilt), float(mean)
            self.distortion = balls.up(dim / mean**2 + self._threshold / mean - 1)

    def _tilt_and_mean(self, threshold: arb) -> tuple[arb, arb]:
        """The weight of the half-space in the mixture, and u."""
        tail = (threshold / arb(2).sqrt()).erfc() / 2
        density = (-(threshold**2) / 2).exp() / (2 * arb.pi()).sqrt()
        weight = 1 / (1 / arb(self.epsilon).expm1() + tail)
        return weight * tail, weight * density

    def _released(self, rows: Array, rng: Draws) -> Array:
        log_tail = special.log_ndtr(-self._threshold) - rng.exponential(size=len(rows))
        tilted = rng.random(len(rows)) < self._tilt
        along = np.where(tilted, -special.ndtri_exp(log_tail), rng.normal(size=len(rows)))
        return (along[:, None] * rows + _orthogonal_normal(rows, rng)) / self._mean

    def _least_distance(self) -> float:
        return (self.dim - 1) / math.sqrt(self.dim + 1) / self._mean


class GaussianNoise(Mechanism):
    """Noise of the least variance that is (epsilon, delta)-DP at sensitivity 2."""

    name = "gaussian"

    def __init__(self, dim: int, epsilon: float, delta: float) -> None:
        super().__init__(dim, epsilon, delta)
        self._std = 2 / accountant.mu_for(epsilon, delta)
        self.distortion = dim * self._std**2

    def _released(self, rows: Array, rng: Draws) -> Array:
        return with_noise(rows, self._std, rng.normal(size=rows.shape))

    def _least_distance(self) -> float:
        return math.sqrt(self.distortion * self.dim / (self.dim + 2))


class LaplaceNoise(Mechanism):
    """Noise of scale 2 sqrt(dim) / epsilon: the sphere's diameter in the 1-norm, over epsilon."""

    name = "laplace"

    def __init__(self, dim: int, epsilon: float, delta: float) -> None:
        super().__init__(dim, epsilon, 0.0)
        self._scale = 2 * math.sqrt(dim) / epsilon
        self.distortion = 2 * dim * self._scale**2

    def _released(self, rows: Array, rng: Draws) -> Array:
        return with_noise(rows, self._scale, rng.laplace(size=rows.shape))

    def _least_distance(self) -> float:
        return math.sqrt(self.distortion * self.dim / (self.dim + 5))


def _orthogonal_normal(rows: Array, rng: Draws) -> Array:
    draws: Array = rng.normal(size=rows.shape)
    draws -= np.vecdot(draws, rows)[:, None] * rows
    return draws


MECHANISMS: dict[str, Callable[[int, float, float], Mechanism]] = {
    kind.name: kind for kind in (PrivUnit2, PrivUnitG, GaussianNoise, LaplaceNoise)
}


def mechanism(name: str, *, dim: int, epsilon: float, delta: float = 1e-5) -> Mechanism:
    """An `epsilon`-LDP release of unit vectors in `dim` dimensions.

    `name` is "privunit2", which is optimal, "privunitg", "laplace" or "gaussian". Only the last
    uses `delta`.
    """
    return MECHANISMS[checks.choice("mechanism", name, MECHANISMS)](
        checks.whole("dim", dim, most=limits.GRADIENT_SIZE),
        accountant.checked_epsilon(epsilon),
        delta,
    )


def grid(names: object, levels: object, dim: int, delta: float) -> list[Mechanism]:
    """Each mechanism at each level, in rising order, and once however often it is listed."""
    kinds = [checks.choice("mechanism", n, MECHANISMS) for n in checks.listed("mechanisms", names)]
    epsilons = sorted(set(checks.array("levels", levels).ravel().tolist()))
    if not 0 < len(epsilons) * len(kinds) <= limits.MECHANISMS:
        raise InputError(f"give from 1 to {limits.MECHANISMS:,} pairs of a mechanism and a level.")
    return [
        mechanism(kind, dim=dim, epsilon=epsilon, delta=delta)
        for kind in dict.fromkeys(kinds)
        for epsilon in epsilons
    ]
