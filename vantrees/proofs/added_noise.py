"""The sharp bound from a sender's Fisher information alone."""

import math
from functools import lru_cache

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Indices
from vantrees.numerics.regions import Regions
from vantrees.proofs.allowances import Allowance, allowance, largest_shares
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender


class AddedNoise(ClientBound):
    """D = max sum b e within the sender's allowance, for the eigenvalues e of Y'JY.

    The noise that hides a record is added to the sampling noise, so passing on the share b of a
    direction takes b / (1 - b) of the budget. For any shift, level >= 0 and any ceiling,

        D <= shift trace + level^2 odds
             + sum [cap (x - ceiling)_+ + (sqrt min(x, ceiling) - level)_+^2]

    with x = (e - shift)_+. The choices are the shift and the level, for a largest e of 1.
    """

    name = "added-noise"

    def applies(self, sender: Sender) -> bool:
        return sender.rules.is_sharp and not sender.has_populations

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        values, gradient = sender.eigenvalues(y)
        largest, regions = _regions(allowance(sender, rank_of(y)))
        most, found = regions.best(values[None, ::-1])
        return largest * float(most[0]), gradient(largest * found.shares[0, ::-1])

    def choose(self, seen: Seen, rows: Indices) -> Chosen:
        regions = Regions.scaled(*seen.allowances)[1]
        rows = rows[((regions.bends[:, 0] > 0) & (regions.even(seen.rank) < 1))[rows]]
        chosen: dict[int, list[float]] = {}
        for part in threads.batches(len(rows), seen.witness.terms) if len(rows) else ():
            values = spectra_of(seen, rows[part]).near()
            values = np.nan_to_num(values / values[:, :1], posinf=0)
            repeats = seen.spectra.counts.astype(np.intp)
            found = regions[rows[part]].best(values.repeat(repeats, axis=1)[:, ::-1])[1]
            pairs = zip(rows[part].tolist(), np.c_[found.shift, found.level].tolist(), strict=True)
            chosen |= {row: pair for row, pair in pairs if pair[1]}
        return chosen

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        caps, traces, odds = seen.allowances
        largest = largest_shares(seen.balls, caps, traces, odds)
        traces = np.minimum(np.minimum(traces, odds), seen.witness.terms)
        flat: Balls = seen.top((seen.balls.of(traces) / largest).up()) * largest
        rows = [row for row, pair in choices.items() if len(pair) == 2 and odds[row] < math.inf]
        if not rows:
            return flat
        shifts, levels = np.maximum([choices[row] for row in rows], 0).T
        limits = largest[rows], traces[rows], odds[rows]
        values = spectra_of(seen, np.array(rows))
        bent = _lagrangian(values, seen.spectra.counts, *limits, shifts, levels)
        unknown = seen.balls.of(np.full(len(seen), math.inf))
        return flat.least(seen.widened(unknown.replaced(rows, bent) * seen.weights, largest))


def rank_of(y: Array) -> int:
    return y.shape[1] if y.ndim == 2 else int(np.count_nonzero(y))


@lru_cache(maxsize=4096)
def _regions(own: Allowance) -> tuple[float, Regions]:
    largest, regions = Regions.scaled(*np.array(own)[:, None])
    return float(largest[0]), regions


def spectra_of(seen: Seen, rows: Indices) -> Balls:
    """Senders whose information is a multiple of the identity share one spectrum."""
    values = seen.spectra.values
    return values[rows % len(values)]


def _lagrangian(
    values: Balls,
    counts: Array,
    largest: Array,
    traces: Array,
    odds: Array,
    shifts: Array,
    levels: Array,
) -> Balls:
    units = np.maximum(values.near()[:, 0], 0)
    shifts, levels = shifts * units, levels * np.sqrt(units)
    ceilings = np.fmin((levels / (1 - largest)) ** 2, 2 * units)[:, None]
    x = (values - shifts[:, None]).clip(0)
    inside = (x.clip(0, ceilings).sqrt() - levels[:, None]).clip(0)
    each: Balls = inside.square() + (x - ceilings).clip(0) * largest[:, None]
    return each.dot(counts) + values.of(levels).square() * odds + values.of(shifts) * traces
