"""The sharp bound from a sender's Fisher information alone."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.regions import Regions
from vantrees.proofs.allowances import Allowance, allowance
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.senders import Sender
from vantrees.proofs.spectra import Spectrum
from vantrees.proofs.witnesses import Seen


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
        return sender.rules.is_sharp

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        values, gradient = sender.eigenvalues(y)
        largest, regions = _regions(allowance(sender, _rank(y)))
        most, found = regions.best(values[None, ::-1])
        return largest * float(most[0]), gradient(largest * found.shares[0, ::-1])

    def choose(self, sender: Sender, seen: Seen) -> Sequence[float]:
        own = allowance(sender, _rank(seen.witness.y))
        if _is_whole(own, seen.rank) or not _regions(own)[1].bends.any():
            return ()
        return _multipliers(seen.spectrum()[0], own)

    def enclosure(self, sender: Sender, seen: Seen, choices: Sequence[float]) -> arb:
        own = allowance(sender, _rank(seen.witness.y))
        largest, total = _flattened(own)
        if not largest:
            return arb(0)
        flat = largest * seen.top(math.inf if _is_whole(own, seen.rank) else total)
        if len(choices) != 2 or own.odds == math.inf:
            return flat
        spectrum, weight = seen.spectrum()
        bent = weight * _lagrangian(spectrum, own, *(max(choice, 0.0) for choice in choices))
        return balls.least(flat, bent)


def _rank(y: Array) -> int:
    return y.shape[1] if y.ndim == 2 else int(np.count_nonzero(y))


@lru_cache(maxsize=4096)
def _flattened(own: Allowance) -> tuple[float, float]:
    """The largest b, and the largest sum of b over that, both rounded up."""
    largest = min(own.cap, own.trace)
    if own.odds < math.inf:
        largest = min(largest, balls.up(own.odds / (1 + arb(own.odds))))
    return largest, balls.up(arb(min(own.trace, own.odds)) / largest)


@lru_cache(maxsize=4096)
def _regions(own: Allowance) -> tuple[float, Regions]:
    largest, regions = Regions.scaled(*np.array(own)[:, None])
    return float(largest[0]), regions


@lru_cache(maxsize=4096)
def _is_whole(own: Allowance, rank: int) -> bool:
    """Whether every direction can have the largest b."""
    return bool(_regions(own)[1].even(rank)[0] == 1)


# Clients whose information is a multiple of the identity share one spectrum.
@lru_cache(maxsize=16)
def _multipliers(spectrum: Spectrum, own: Allowance) -> Sequence[float]:
    values = spectrum.descending
    if not (len(values) and values[0] < math.inf):
        return ()
    found = _regions(own)[1].best(values[None, ::-1] / values[0])[1]
    if not found.level.any():
        return ()
    return found.shift.item(), found.level.item()


@lru_cache(maxsize=16)
def _lagrangian(spectrum: Spectrum, own: Allowance, shift: float, level: float) -> arb:
    """Every step is monotone, so each float is rounded up."""
    (values, counts), (largest, _) = spectrum.runs, _flattened(own)
    unit = float(values[:1].sum())
    with np.errstate(all="ignore"):
        shift, level = np.float64(shift) * unit, np.float64(level) * math.sqrt(unit)
        ceiling = (level / (1 - largest)) ** 2 if largest < 1 else math.inf
        x = balls.excess_up(values, shift)
        roots = np.nextafter(np.sqrt(np.minimum(x, ceiling)), math.inf)
        inside = balls.excess_up(roots, level)
        bound = balls.sum_up(balls.product_up(counts, balls.product_up(inside, inside)))
        bound += largest * balls.sum_up(balls.product_up(counts, balls.excess_up(x, ceiling)))
    bound += arb(level) ** 2 * own.odds + (arb(shift) * own.trace if shift else 0)
    return bound + spectrum.error * min(own.trace, own.odds, len(spectrum.values))
