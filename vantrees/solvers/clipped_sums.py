"""The sums over people in the clipping bound, and their gradients: in floats, many sites at once.

`proofs.clipping` has the formula. Arrays run over pieces of sites, terms of the loss and rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import tails
from vantrees.solvers.row_batches import Batch


class Split(NamedTuple):
    """The choices of each site or sender, or slopes in them: for the radius, in its logarithm."""

    radii: Array
    turns: Array
    metrics: Array


class Sums(NamedTuple):
    """For each site or sender: sum E|s - f|^2, E A, Var A, Var A', V and E M."""

    signal: Array
    size: Array
    wobble: Array
    sway: Array
    scatter: Array
    spread: Array


# From the bound's slopes in the sums, to those in each site's rows of the witness and in its split.
Slopes = Callable[[Sums], tuple[Array, Split]]


class Scores:
    """A batch's scores, as the part that is `split` by a threshold and the `rest`.

    Vectors have the type of the `turns`, which may be float32. Scores are formed in doubles, since
    raw covariates cancel there, and so are each person's own numbers.
    """

    def __init__(self, batch: Batch, witness: Array, turns: Array, metrics: Array) -> None:
        self.batch, self.turns, self.metrics = batch, turns[batch.owners], metrics[batch.owners]
        y = (witness[batch.places] * batch.unit).mT @ batch.rows
        self.y = y.astype(turns.dtype, copy=False)
        self.rest = _times(self.turns.mT, self.y)
        self.split = self.y - self.rest
        self.gauged = _times(self.metrics.mT, self.split)
        least = float(np.finfo(turns.dtype).tiny) ** (2 / 3)
        self.length2, self.gauge2 = (
            np.maximum(self._mean(x, x), least) for x in (self.split, self.gauged)
        )
        self.gauge = np.sqrt(self.gauge2)
        self.dual = self.length2 / self.gauge

    def noise(self, radii: Array) -> tuple[Array, Array, Array]:
        """E A, E M and -d E A / d radius."""
        _, tail, mean, _ = self._moments(radii)
        size, spread, _ = self._noise(mean)
        return size, spread, (self.batch.weight * self.batch.root**2)[:, 0] * tail.sum(axis=1)

    def information(self, radii: Array) -> Array:
        """sum E[R min(R, t)] zz' for each piece: roughly what its clipped scores pass on."""
        batch, (t, _, mean, square) = self.batch, self._moments(radii)
        shares = self._by_row(batch.dim - square - t * mean, batch.weight / batch.dim)
        return np.asarray(batch.rows * shares @ batch.rows.mT * batch.unit**2)

    def sums(self, radii: Array) -> tuple[Sums, Slopes]:
        batch, split, rest, gauged = self.batch, self.split, self.rest, self.gauged
        dim, weight, spare, root = batch.dim, batch.weight, batch.spare, batch.root
        length2, gauge2, gauge, dual2 = self.length2, self.gauge2, self.gauge, self.dual**2
        t, tail, mean, square = self._moments(radii)
        size, spread, pull = self._noise(mean)
        beyond, overlap, terms = t * mean, self._mean(rest, split), split.shape[1]
        cross = dim - square - beyond  # E R min(R, t)
        kept = length2 * (cross - beyond)
        signal = np.vecdot(rest, rest).sum(axis=1) + 2 * np.vecdot(overlap, cross) + kept.sum(1)
        # Each variance is a sum over people of length^2 (a E g^2 + b (E g)^2). These are a and b.
        share = 1 - 1 / terms
        plain = root**2 * np.array([weight, spare - weight])
        traceless = (
            share * 3 * dim / (dim + 2) * weight,
            spare * share - weight / dim + weight / terms,
        )
        of_scatter, mean2 = root**2 * np.array(traceless), mean**2
        of_gauge, of_dual = (
            np.array([np.vecdot(square, x), np.vecdot(mean2, x)])[..., None]
            for x in (gauge2, dual2)
        )
        variances = plain * of_gauge, plain * of_dual, of_scatter * of_dual
        wobble, sway, scatter = (x.sum(axis=(0, 2)) for x in variances)
        sums = Sums(weight[:, 0] * np.maximum(signal, 0), size, wobble, sway, scatter, spread)

        def slopes(by: Sums) -> tuple[Array, Split]:
            on_gauge = 2 * by.wobble[:, None] * plain * gauge2
            on_dual = 2 * (by.sway[:, None] * plain + by.scatter[:, None] * of_scatter) * dual2
            both, turned = on_gauge + on_dual, _times(by.spread, split)
            rising = weight * root * by.size[:, None] * gauge
            falling = weight * root * self._mean(turned, split) / gauge
            # These are slopes in logarithms.
            lost = 2 * weight * t * (overlap + length2) - rising - falling - both[1] * mean
            by_t = t * (lost * tail + (2 * weight * overlap - both[0]) * mean)
            by_dual = on_dual[0] * square + on_dual[1] * mean2 - by_t
            by_gauge = on_gauge[0] * square + (on_gauge[1] * mean + rising - falling) * mean
            by_gauged = self._by_row((by_gauge - by_dual) / gauge2, 1 / dim) * gauged
            by_overlap = self._by_row(cross, 2 * weight / dim)
            by_split = self._by_row((weight * kept + by_dual) / length2, 2 / dim) * split
            turned *= 2 * pull
            by_split += turned
            by_split += _times(self.metrics, by_gauged)
            by_split += by_overlap * rest
            moved = (
                by_overlap * split
            )  # the slope in what the turn moves from one part to the other
            moved += (2 * weight[..., None]).astype(rest.dtype) * rest
            moved -= by_split
            by_split += _times(self.turns, moved)
            by_choices = Split(by_t.sum(axis=1), self.y @ moved.mT, split @ by_gauged.mT)
            return batch.rows @ by_split.astype(float, copy=False).mT * batch.unit, by_choices

        return sums, slopes

    def _moments(self, radii: Array) -> tuple[Array, Array, Array, Array]:
        batch = self.batch
        t = np.minimum(
            radii[batch.owners, None] * batch.root / self.dual, tails.farthest(batch.dim)
        )
        return t, *tails.moments(batch.dim if batch.is_gaussian else 0, t)

    def _noise(self, mean: Array) -> tuple[Array, Array, Array]:
        """E A, E M, and each row's weight in that."""
        weight = self.batch.weight * self.batch.root
        pull = self._by_row(mean / self.gauge, weight / self.batch.dim)
        return weight[:, 0] * np.vecdot(self.gauge, mean), self.split * pull @ self.split.mT, pull

    def _mean(self, one: Array, other: Array) -> Array:
        """Each person's inner product, over the dimension of their residual."""
        products: Array = np.einsum("ljh,ljh->lh", one, other).astype(float, copy=False)
        if (people := self.batch.people) is None:
            return products
        totals = np.bincount(people.ravel(), products.ravel(), products.size)
        return totals.reshape(products.shape) / self.batch.dim

    def _by_row(self, values: Array, factor: Array | float) -> Array:
        values = (values * factor).astype(self.y.dtype, copy=False)
        return (values if self.batch.people is None else values.ravel()[self.batch.people])[:, None]


def _times(matrices: Array, vectors: Array) -> Array:
    """NumPy's product of 1 x 1 matrices is far slower than that of numbers."""
    return matrices * vectors if matrices.shape[-1] == 1 else matrices @ vectors
