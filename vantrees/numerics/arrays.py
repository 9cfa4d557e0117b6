"""Code that runs alike on NumPy's arrays and on PyTorch's tensors, without importing PyTorch.

`array_namespace(values)` has what the two share. Here is the little that they do not.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from array_api_compat import array_namespace

from vantrees.base.checks import Array

Batch = Any  # an array or a tensor, whose first axis is most often for the trials


class Draws(Protocol):
    """A source of random numbers. It decides which kind of array is used, and where."""

    def normal(self, shape: Sequence[int]) -> Batch: ...

    def uniform(self, shape: Sequence[int]) -> Batch: ...

    def tensor(self, values: object) -> Batch:
        """A copy of `values`, of the draws' kind."""


class Counts(Draws, Protocol):
    def poisson(self, means: Batch) -> Batch: ...


class Seeded:
    """NumPy's draws. They can be repeated, so they protect nothing."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def normal(self, shape: Sequence[int]) -> Batch:
        return self.generator.standard_normal(shape)

    def uniform(self, shape: Sequence[int]) -> Batch:
        return self.generator.random(shape)

    def poisson(self, means: Batch) -> Batch:
        return np.asarray(self.generator.poisson(means), float)

    def tensor(self, values: object) -> Batch:
        return np.array(values, dtype=float)


def like(other: Batch, values: object) -> Batch:
    """A copy of `values` with the kind, precision and device of `other`."""
    return array_namespace(other).asarray(values, dtype=other.dtype, device=other.device, copy=True)


def lengths(vectors: Batch) -> Batch:
    """Euclidean, along the last axis."""
    return array_namespace(vectors).linalg.vector_norm(vectors, axis=-1)


def norms(vectors: Batch, order: int) -> Batch:
    """Of order 1 or 2, along the last axis. For a short one, a product is faster than a sum."""
    ones = like(vectors, np.ones(vectors.shape[-1]))
    return abs(vectors) @ ones if order == 1 else ((vectors * vectors) @ ones) ** 0.5


def special(values: Batch) -> Any:
    """The module of special functions for arrays of this kind."""
    return import_module("torch.special" if _is_tensor(values) else "scipy.special")


def sigmoid(values: Batch) -> Batch:
    return special(values).expit(values)


def triangle(matrices: Batch) -> Batch:
    """The R of each QR factorisation."""
    if _is_tensor(matrices):
        return array_namespace(matrices).linalg.qr(matrices, mode="r").R
    return np.linalg.qr(matrices, mode="r")


def cholesky(matrices: Batch) -> Batch:
    """Each lower factor. A GPU is not stopped to see whether it exists."""
    if _is_tensor(matrices):
        return array_namespace(matrices).linalg.cholesky_ex(matrices).L
    return np.linalg.cholesky(matrices)


def solve_triangular(matrices: Batch, sides: Batch, upper: bool) -> Batch:
    if _is_tensor(matrices):
        return array_namespace(matrices).linalg.solve_triangular(matrices, sides, upper=upper)
    return np.linalg.solve(matrices, sides)


def least_places(values: Batch, count: int) -> Batch:
    """Where the `count` least are, along the last axis."""
    if _is_tensor(values):
        return values.topk(count, largest=False, sorted=False).indices
    return np.argpartition(values, count - 1)[..., :count]


def put(values: Batch, places: Batch, new: Batch) -> Batch:
    """`values`, changed at these `places` along the last axis."""
    if _is_tensor(values):
        return values.scatter_(-1, places, new)
    np.put_along_axis(values, places, new, axis=-1)
    return values


def on_host(values: Batch) -> Array:
    return np.asarray(values.cpu() if _is_tensor(values) else values)


def is_on_host(values: Batch) -> bool:
    """Whether reading a value is free. It would make a GPU wait."""
    return str(values.device) == "cpu"


def _is_tensor(values: Batch) -> bool:
    return not isinstance(values, np.ndarray)
