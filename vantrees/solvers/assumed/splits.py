"""The term of `AllTargets` in floats, with its gradient, and a first guess at its choices.

Each row's moments are averaged over the site's deviation, and a Schatten norm stands in for the
largest eigenvalue.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.proofs.all_targets import Shrinkage
from vantrees.solvers.assumed.parts import Part

ORDER = 64
TINY = 1e-100


class Rows(NamedTuple):
    """Records under one noise. For each row: the sums of E xi^2 and of sqrt(gamma) E|xi| over its
    records, and gamma."""

    variances: Array
    sizes: Array
    gammas: Array

    @classmethod
    def of(cls, parts: Sequence[Part], is_pooled: bool) -> "Rows":
        def of(part: Part) -> Array:
            records = part.n * (part.count if is_pooled else 1)
            sizes = part.population.deviations[1] @ part.law.above(0 * part.law.variance).mean
            sizes *= 2 * records * math.sqrt(part.gamma) * part.masses
            return np.stack([records * part.variances, sizes, np.full(len(sizes), part.gamma)])

        return cls(*np.hstack([of(part) for part in parts]))


class Split(NamedTuple):
    radius: float
    turn: Array
    metric: Array


class Moves(NamedTuple):
    """From a point's entries to a split, scaled so that the Hessian is near 2 I."""

    first: Split
    size: float
    of_turn: Array

    @classmethod
    def around_water_filling(cls, gram: Array, rows: Rows, copies: float) -> "Moves":
        """On the eigenvalues of the `gram` Y'JY, as if scores could only be shrunk."""
        odds = rows.sizes.sum() ** 2 / rows.variances.sum()
        values, vectors = np.linalg.eigh(gram)
        roots = np.sqrt(np.maximum(values, 1e-12 * values[-1] + TINY))
        level = (np.cumsum(roots[::-1]) / (odds + np.arange(1, len(gram) + 1))).max()
        turn, noises = np.minimum(level / roots, 1), np.maximum(roots / level - 1, 0)
        metric = np.sqrt(noises / (noises.max() + TINY) + 0.01)
        typical = level * math.sqrt(rows.variances.sum() / copies) / rows.sizes.sum()
        first = Split(typical / 2, (vectors * turn) @ vectors.T, (vectors * metric) @ vectors.T)
        passed = float((roots**2) @ (1 - turn)) + TINY
        return cls(first, 1 / math.sqrt(passed), vectors / (roots + 0.03 * roots[-1]))

    def applied(self, point: Array) -> Split:
        turn, metric = point[1:].reshape(2, *self.of_turn.shape)
        return Split(
            self.first.radius * math.exp(min(self.size * point[0], 300)),
            self.first.turn + self.of_turn @ turn,
            self.first.metric + self.size * self.first.metric @ metric,
        )

    def pulled(self, slope: Array) -> Array:
        turn, metric = slope[1:].reshape(2, *self.of_turn.shape)
        moves = self.of_turn.T @ turn, self.size * self.first.metric.T @ metric
        return np.append(self.size * slope[0], moves)


def term(y: Array, rows: Rows, split: Split) -> tuple[float, Array, Array]:
    """D, its gradient in the scores `y`, and that in the radius's logarithm, Turn and Metric."""
    (variances, sizes, gammas), (radius, turn, metric), terms = rows, split, y.shape[1]
    radii = radius * sizes / (variances + TINY)
    x, measured, length, square, kept = Shrinkage.of(y, radii, turn, metric)
    rest, reach, noisy = y - kept[:, None] * x, square / length, variances * gammas * kept
    size = sizes @ (kept * length)
    wobble, sway = noisy @ (kept * length**2) + TINY, noisy @ (kept * reach**2) + TINY
    values, vectors = np.linalg.eigh((x.T * (sizes * kept / length)) @ x)
    values = np.maximum(values, 0) + TINY
    top = values[-1] * np.linalg.norm(values / values[-1], ORDER)
    along, across = math.sqrt(wobble * sway), (1 - 1 / terms) * math.sqrt((size**2 + wobble) * sway)
    if size * values.sum() + along < size * top + along / terms + across:
        top, across, weights = values.sum(), 0.0, np.ones(terms)
    else:
        along, weights = along / terms, (values / top) ** (ORDER - 1)
    by_size = top + across * size / (size**2 + wobble)
    wobbling = noisy * length**2 * (along / wobble + across / (size**2 + wobble))
    swaying = noisy * reach**2 * (along + across) / sway
    turned = x @ ((vectors * (size * weights)) @ vectors.T)
    form = np.vecdot(turned, x) / length
    by_kept = sizes * (by_size * length + form) + wobbling + swaying
    by_cut = (2 * variances * np.vecdot(rest, x) - by_kept) * (1 - kept) * (kept > 0)
    # With respect to the logarithm of the length.
    by_length = kept * (sizes * (by_size * length - form) + wobbling - swaying) + by_cut
    by_measured = (by_length / length**2)[:, None] * measured
    pull = 2 * variances[:, None] * rest
    by_x = (2 * sizes * kept / length)[:, None] * turned - kept[:, None] * pull
    by_x += (2 * (kept * swaying - by_cut) / square)[:, None] * x + by_measured @ metric.T
    value = float(np.vdot(pull, rest)) / 2 + size * top + along + across
    return value, pull + by_x @ turn.T, np.append(by_cut.sum(), [y.T @ by_x, x.T @ by_measured])
