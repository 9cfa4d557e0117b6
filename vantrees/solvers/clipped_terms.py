"""The clipping bounds of some senders, and their gradient, from the sums over their people."""

from collections.abc import Iterable, Sequence
from operator import call
from typing import cast

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import reciprocal
from vantrees.proofs.senders import Sender
from vantrees.solvers.clipped_sums import Scores, Split, Sums
from vantrees.solvers.row_batches import Piece, batches
from vantrees.solvers.spectral import add_at

# A search takes about this many operations, so that its result does not depend on the clock.
WORK, FEWEST_STEPS, MOST_STEPS = 2e9, 12, 150
COSTLY = 40  # steps


class Terms:
    """Each sender's bound is multiplied by its `counts`. A search may take so many `steps`.

    A costly one ends long before it needs many digits, so its vectors are in single precision.
    """

    def __init__(
        self, senders: Sequence[Sender], pieces: Iterable[Piece], terms: int, spread: threads.Mapper
    ) -> None:
        self.batches, self.spread = list(batches(pieces, terms)), spread
        self.counts = np.array([1.0 if s.is_pooled else s.clients[0].count for s in senders])
        rows = sum(
            b.rows[:, 0].size * (b.rows.shape[1] * terms + 3 * terms**2 + 100) for b in self.batches
        )
        work = rows + 30 * len(senders) * terms**3
        self.steps = int(np.clip(WORK / work, FEWEST_STEPS, MOST_STEPS))
        self.is_costly = WORK / work < COSTLY
        self.real: type[np.floating] = np.float32 if self.is_costly else np.float64

    def values(self, y: Array, split: Split) -> tuple[Array, Array]:
        """The bounds, and the eigenvalues of each E M."""
        parts = self.spread(lambda scores: scores.sums(split.radii)[0], self._scores(y, split))
        sums = Sums(*self._added(list(parts)))
        spreads = np.linalg.eigvalsh(sums.spread)
        by_top, by_trace = (
            _bounds(sums, top, terms)[0]
            for top, terms in ((spreads[:, -1], y.shape[1]), (spreads.sum(axis=1), 1))
        )
        return self.counts * np.minimum(by_top, by_trace), spreads

    def gradient(self, y: Array, split: Split, order: int) -> tuple[float, Array, Split]:
        """Of their sum, with a Schatten norm for lambda_max. Order 1 is the bound by the trace."""
        parts = list(self.spread(lambda scores: scores.sums(split.radii), self._scores(y, split)))
        sums = Sums(*self._added([sums for sums, _ in parts]))
        top, by_spread = _schatten(sums.spread, order)
        values, by = _bounds(sums, top, 1 if order == 1 else y.shape[1])
        by = by._replace(spread=by_spread * self.rounded(sums.size)[:, None, None])
        own = (Sums(*(x[batch.owners] for x in by)) for batch in self.batches)
        slopes = list(self.spread(call, [slopes for _, slopes in parts], own))
        by_y = np.zeros(y.shape)
        for batch, (of_y, _) in zip(self.batches, slopes, strict=True):
            add_at(by_y, batch.places, of_y * self.counts[batch.owners, None, None])
        by_split = self._added([of_split for _, of_split in slopes])
        for part in by_split:
            np.multiply(part.T, self.counts.astype(part.dtype), out=part.T)
        return float(self.counts @ values), by_y, Split(*by_split)

    def information(self, y: Array, split: Split) -> tuple[Array, Array]:
        """What the clipped scores pass on: the sum of the K_l, and each Tr Y'K_l Y."""
        total, traces = np.zeros((len(y), len(y))), np.zeros(len(self.counts))
        parts = self.spread(lambda scores: scores.information(split.radii), self._scores(y, split))
        for batch, part in zip(self.batches, parts, strict=True):
            at, part = batch.places, part * self.counts[batch.owners, None, None]
            add_at(total.reshape(-1), at[:, :, None] * len(y) + at[:, None], part)
            add_at(traces, batch.owners, np.vecdot(y[at], part @ y[at]).sum(axis=1))
        return total, traces

    def first_split(self, y: Array, turns: Array, metrics: Array) -> Split:
        """The best radius is near lambda_max(E M). Newton's method rises to it."""
        split = Split(radii := np.zeros(len(turns)), turns, metrics)
        scores = self._scores(y, split)
        for _ in range(20):
            noises = self.spread(Scores.noise, scores, [radii] * len(scores))
            size, spread, fall = self._added(list(noises))
            top = _schatten(spread, 33)[0]
            step = (top - radii) / (1 + fall * top * reciprocal(size))
            radii = np.maximum(radii + step, radii / 2)
            if (np.abs(step) <= 0.1 * radii).all():
                break
        return split._replace(radii=radii)

    def rounded(self, values: Array) -> Array:
        return cast(Array, values.astype(self.real, copy=False))

    def _scores(self, y: Array, split: Split) -> list[Scores]:
        turns, metrics = map(self.rounded, split[1:])
        return list(self.spread(lambda batch: Scores(batch, y, turns, metrics), self.batches))

    def _added(self, parts: Sequence[tuple[Array, ...]]) -> list[Array]:
        """From pieces to senders."""
        totals = [np.zeros((len(self.counts), *x.shape[1:]), x.dtype) for x in parts[0]]
        for batch, entries in zip(self.batches, parts, strict=True):
            are_unlike = len(set(batch.owners.tolist())) == len(batch.owners)
            for total, part in zip(totals, entries, strict=True):
                if are_unlike:
                    total[batch.owners] += part
                else:
                    add_at(total, batch.owners, part)
        return totals


def _bounds(sums: Sums, top: Array, terms: int) -> tuple[Array, Sums]:
    """Each sender's D where `top` stands for lambda_max(E M), and its slopes in the other sums."""
    squared, share = sums.size**2 + sums.wobble, 1 - 1 / terms
    along = np.sqrt(np.maximum(sums.wobble * sums.sway, 0))
    across = np.sqrt(np.maximum(share * squared * sums.scatter, 0))
    by_along, by_across = reciprocal(along) / (2 * terms), share * reciprocal(across) / 2
    by = sums._replace(
        size=top + 2 * sums.size * sums.scatter * by_across,
        wobble=sums.sway * by_along + sums.scatter * by_across,
        sway=sums.wobble * by_along,
        scatter=squared * by_across,
    )
    return sums.signal + sums.size * top + along / terms + across, by


def _schatten(matrices: Array, order: int) -> tuple[Array, Array]:
    """(Tr M^order)^(1/order) and its gradient. The order is 1, or 1 more than a power of 2, so
    that squaring finds M^(order - 1): far quicker than any eigenvalue."""
    traces = np.einsum("lii->l", matrices).astype(float)
    if order == 1:
        return traces, np.broadcast_to(
            np.eye(matrices.shape[1], dtype=matrices.dtype), matrices.shape
        )
    tiny = float(np.finfo(matrices.dtype).tiny)
    power, logs = matrices.copy(), np.zeros(len(matrices))  # M^k = exp(logs) power
    for left in reversed(range((order - 1).bit_length())):
        traces = np.maximum(np.einsum("lii->l", power), tiny)
        power /= traces[:, None, None]
        logs += np.log(traces, dtype=float)
        if left:
            power, logs = power @ power, 2 * logs
    inner = np.maximum(np.einsum("lij,lij->l", power, matrices), tiny).astype(float)
    norms = np.exp((logs + np.log(inner)) / order)
    power *= (norms / inner).astype(power.dtype)[:, None, None]
    return norms, power
