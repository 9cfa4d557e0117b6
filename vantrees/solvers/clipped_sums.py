"""The sums over people in the clipping bound, and their gradients: in floats, many sites at once.

`proofs.clipping` has the formula. Arrays run over sites, then terms of the loss, then rows.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.senders import Sender
from vantrees.study.clients import Client
from vantrees.study.score_rows import ScoreRows

SHORTEST, FARTHEST = 1e-100, 100.0  # a length, and a threshold that no residual passes


class Split(NamedTuple):
    """The choices of each site or sender, or slopes in them: for the radius, in its logarithm."""

    radii: Array
    turns: Array
    metrics: Array


class Sums(NamedTuple):
    """For each site or sender: sum E|s - f|^2, E A, Var A, Var A', V, E M and -d E A / d radius."""

    signal: Array
    size: Array
    wobble: Array
    sway: Array
    scatter: Array
    spread: Array
    fall: Array


# From the bound's slopes in the sums, to those in each site's rows of the witness and in its split.
Slopes = Callable[[Sums], tuple[Array, Split]]


class _Site(NamedTuple):
    owner: int
    client: Client
    rows: ScoreRows
    copies: int


class Batch:
    """Sites of about one height, padded with zeros. `owners` has each one's sender."""

    def __init__(self, sites: Sequence[_Site], terms: int) -> None:
        first, height = sites[0].rows, max(len(site.rows.values) for site in sites)
        self.owners = np.array([site.owner for site in sites])
        self.places = np.array([site.rows.places for site in sites])
        (people, self.dim), self.is_gaussian = first.units(terms), first.is_gaussian
        self.rows = _padded([site.rows.values.T for site in sites], height)
        self.people = None
        if people is not None:
            owned = [site.rows.people for site in sites if site.rows.people is not None]
            self.people = _padded(owned, height) + height * np.arange(len(sites))[:, None]
        copies = [np.multiply(rows.copies(c.n, terms), k) for _, c, rows, k in sites]
        self.weight, self.spare = np.transpose(copies)[..., None]
        self.unit = np.sqrt([[[c.scale * len(rows.sizes)]] for _, c, rows, _ in sites])
        self.root = np.sqrt([[gamma(site.client.privacy)] for site in sites])

    def sums(self, witness: Array, choices: Split) -> tuple[Sums, Slopes]:
        dim, weight, root, terms = self.dim, self.weight, self.root, witness.shape[1]
        radii, turns, metrics = (x[self.owners] for x in choices)
        kept = np.eye(terms) - turns
        y = (witness[self.places] * self.unit).mT @ self.rows
        split = kept.mT @ y
        gauged = metrics.mT @ split
        length, gauge = (np.maximum(np.sqrt(self._mean(x, x)), SHORTEST) for x in (split, gauged))
        dual = length**2 / gauge
        t = np.minimum(radii[:, None] * root / dual, FARTHEST)
        tail, mean, square = _moments(dim if self.is_gaussian else 0, t)
        cross, overlap = square + t * mean, self._mean(y, split)
        pull = self._by_row(weight * root / dim * mean / gauge)
        # Each variance is a sum over people of length^2 (a E g^2 + b (E g)^2). These are a and b.
        share = 1 - 1 / terms
        plain = root**2 * np.array([weight, self.spare - weight])
        traceless = [
            share * 3 * dim / (dim + 2) * weight,
            self.spare * share - weight * (1 / dim - 1 / terms),
        ]
        of_scatter, moments = root**2 * np.array(traceless), np.array([square, mean**2])
        of_gauge, of_dual = (np.vecdot(moments, x**2)[..., None] for x in (gauge, dual))
        signal = (
            np.vecdot(y, y).sum(axis=1)
            - 2 * np.vecdot(overlap, cross)
            + np.vecdot(length**2, square)
        )
        sums = Sums(
            weight[:, 0] * np.maximum(signal, 0),
            (weight * root)[:, 0] * np.vecdot(gauge, mean),
            (plain * of_gauge).sum(axis=(0, 2)),
            (plain * of_dual).sum(axis=(0, 2)),
            (of_scatter * of_dual).sum(axis=(0, 2)),
            split * pull @ split.mT,
            (weight * root**2)[:, 0] * tail.sum(axis=1),
        )

        def slopes(by: Sums) -> tuple[Array, Split]:
            on_gauge = 2 * by.wobble[:, None] * plain * gauge**2
            on_dual = 2 * (by.sway[:, None] * plain + by.scatter[:, None] * of_scatter) * dual**2
            own, both, turned = 2 * weight * length**2, on_gauge + on_dual, by.spread @ split
            rising = weight * root * by.size[:, None] * gauge
            falling = weight * root * self._mean(turned, split) / gauge
            # These are slopes in logarithms.
            by_t = 2 * weight * overlap * (mean + t * tail) - (own + both[0]) * mean
            by_t = t * (by_t - (rising + falling + both[1] * mean) * tail)
            by_dual = (on_dual * moments).sum(axis=0) - by_t
            by_gauge = (on_gauge * moments).sum(axis=0) + (rising - falling) * mean - by_dual
            by_gauged = self._by_row(by_gauge / (dim * gauge**2)) * gauged
            by_overlap = self._by_row(2 * weight / dim * cross)
            by_split = self._by_row((own * square + 2 * by_dual) / (dim * length**2)) * split
            by_split += 2 * pull * turned + metrics @ by_gauged - by_overlap * y
            by_y = 2 * weight[..., None] * y - by_overlap * split + kept @ by_split
            by_choices = Split(by_t.sum(axis=1), -y @ by_split.mT, split @ by_gauged.mT)
            return self.rows @ by_y.mT * self.unit, by_choices

        return sums, slopes

    def _mean(self, one: Array, other: Array) -> Array:
        """Each person's inner product, over the dimension of their residual."""
        products: Array = np.einsum("ljh,ljh->lh", one, other)
        if self.people is None:
            return products
        totals = np.bincount(self.people.ravel(), products.ravel(), products.size)
        return totals.reshape(products.shape) / self.dim

    def _by_row(self, values: Array) -> Array:
        return (values if self.people is None else values.ravel()[self.people])[:, None]


def batches(senders: Sequence[Sender], terms: int) -> Iterator[Batch]:
    alike = defaultdict(list)
    for owner, sender in enumerate(senders):
        for client in sender.clients:
            rows = client.rows_of_score
            assert rows
            (people, dim), (height, width) = rows.units(terms), rows.values.shape
            copies = client.count if sender.rules.setting == "curator" else 1
            key = height.bit_length(), width, dim, people is None, rows.is_gaussian
            alike[key].append(_Site(owner, client, rows, copies))
    for (bits, *_), sites in alike.items():
        step = max(threads.BATCH // (4 * terms << bits), 1)
        yield from (Batch(sites[at : at + step], terms) for at in range(0, len(sites), step))


def _padded(arrays: Sequence[NDArray[Any]], height: int) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0][None]
    stack = np.zeros((len(arrays), *arrays[0].shape[:-1], height), arrays[0].dtype)
    for slot, values in zip(stack, arrays, strict=True):
        slot[..., : values.shape[-1]] = values
    return stack


def _moments(dim: int, t: Array) -> tuple[Array, Array, Array]:
    """P(R > t), E (R - t)_+ and E (R - t)_+^2, for R = |N(0, I_dim)|. Dimension 0 has R = 1."""
    if not dim:
        mean = np.maximum(1 - t, 0)
        return np.sign(mean), mean, mean**2
    x = t * t / 2
    if dim == 1:
        tail = special.erfc(t / math.sqrt(2))
        mean = math.sqrt(2 / math.pi) * np.exp(-np.minimum(x, 700)) - t * tail
        return tail, mean, tail - t * mean
    tail, above = special.gammaincc(dim / 2, x), special.gammaincc(dim / 2 + 1, x)
    first = math.sqrt(2) * special.poch(dim / 2, 0.5) * special.gammaincc(dim / 2 + 0.5, x)
    return tail, first - t * tail, dim * above - 2 * t * first + 2 * x * tail
