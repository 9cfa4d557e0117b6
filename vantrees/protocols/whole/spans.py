"""Second moments of a sender's rows under many weightings at once, as one matrix product."""

from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.arrays import Batch
from vantrees.numerics.matrices import reciprocal

DEPENDENT = 1e-10


class Span(NamedTuple):
    """`own` has the rows in coordinates u of the sender's own, whose last is 1. In the blueprint's
    they are u'`to_x`, and a row times theta is u'`raw` theta. `products` has each uu'."""

    own: Batch
    to_x: Batch
    raw: Batch
    products: Batch

    @classmethod
    def of(cls, rows: Array) -> "Span":
        """Until a blueprint gives its own coordinates, `to_x` is `raw`."""
        scaled = rows * reciprocal(np.linalg.norm(rows, axis=0))
        left, lengths, _ = np.linalg.svd(scaled, full_matrices=False)
        kept = lengths > DEPENDENT * lengths[0]
        own = np.c_[left[:, kept], np.ones(len(rows))]
        raw = np.vstack([left[:, kept].T @ rows, 0 * rows[:1]])
        return cls(own, raw, raw, (own[:, :, None] * own[:, None]).reshape(len(rows), -1))

    @property
    def width(self) -> int:
        return len(self.to_x) - 1

    def moments(self, weights: Batch, rows: slice = slice(None)) -> Batch:
        """The sum of weight uu', for each trial."""
        size = len(self.to_x)
        return (weights[..., rows] @ self.products[rows]).reshape(-1, size, size)

    def information(self, weights: Batch) -> Batch:
        """The same in the blueprint's coordinates."""
        return self.to_x.T @ self.moments(weights) @ self.to_x

    def forms(self, matrices: Batch) -> Batch:
        """x'Mx for each row x, in the blueprint's coordinates."""
        return (self.to_x @ matrices @ self.to_x.T).reshape(
            -1, self.products.shape[1]
        ) @ self.products.T

    def times(self, view: Batch) -> Batch:
        """x'view for each row x."""
        return self.own @ (self.to_x @ view)
