"""The bound on a client with a limit on its bits. The proof is in docs/mathematics/bits.md."""

import math

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import special, threads
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.fillings import Filling
from vantrees.numerics.matrices import Indices
from vantrees.proofs.added_noise import AddedNoise, rank_of, spectra_of
from vantrees.proofs.allowances import allowance, largest_shares, nats_of
from vantrees.proofs.client_bound import Chosen
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender

SOFT = 1e-11  # of the largest eigenvalue: it settles ties, at no cost that shows


class BitLimit(AddedNoise):
    """D = max sum b e, for the eigenvalues e of Y'JY, over the shares b that both privacy and the
    limit on bits allow: the sender's allowance, and sum -log(1 - b) <= nats.

    For any prices p >= 0 of the trace, the nats and the odds,

        D <= p0 trace + p1 nats + p2 odds + sum max f,
        f(b) = b (e - p0) + p1 log(1 - b) - p2 b / (1 - b),   0 <= b <= cap.

    As f is concave, it lies below its tangent at any b. The choices are the three prices, for a
    largest e of 1; or those of `AddedNoise`, where the nats cannot run out.
    """

    name = "bits"

    def applies(self, sender: Sender) -> bool:
        return sender.bits is not None and not sender.has_populations

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        cap, *totals = limits(sender, rank_of(y))
        values, gradient = sender.eigenvalues(y)
        if totals[1] == math.inf or not values[0]:
            return super().value(sender, y)
        filling = _filling(values[None], np.ones(len(values)), np.array([[cap, *totals]]))
        odds = filling.odds(prices := filling.prices())[0]
        return float(filling.value(prices)[0] * values[0]), gradient(odds / (1 + odds))

    def choose(self, seen: Seen, rows: Indices) -> Chosen:
        own = _limits(seen)
        is_limited = own[rows, 2] < math.inf
        chosen, rows = dict(super().choose(seen, rows[~is_limited])), rows[is_limited]
        for part in threads.batches(len(rows), seen.witness.terms) if len(rows) else ():
            values = spectra_of(seen, rows[part]).near()
            prices = _filling(values, seen.spectra.counts, own[rows[part]]).prices()
            chosen |= dict(zip(rows[part].tolist(), prices.tolist(), strict=True))
        return chosen

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        known = super().enclosure(seen, choices)
        if not (rows := [row for row, prices in choices.items() if len(prices) == 3]):
            return known
        prices = np.maximum([choices[row] for row in rows], 0)
        values = spectra_of(seen, np.array(rows))
        priced = _lagrangian(values, seen.spectra.counts, _limits(seen)[rows], prices)
        terms = seen.balls.of(np.full(len(seen), math.inf)).replaced(rows, priced) * seen.weights
        return known.least(seen.widened(terms, largest_shares(seen.balls, *seen.allowances)))


def limits(sender: Sender, terms: int) -> tuple[float, float, float, float]:
    """The cap, the trace, the nats and the odds, for a witness of rank at most `terms`.

    The nats are infinite where they do not hold, or where the others leave them nothing to add.
    """
    (cap, trace, odds), nats = allowance(sender, terms), nats_of(sender, terms)
    if terms < 2 or not (largest := min(cap, trace, 1 - 1e-16)):
        return cap, trace, math.inf, odds
    most = min(terms, trace / largest) * -math.log1p(-largest)
    most = min(most, terms * math.log1p(odds / terms))
    return cap, trace, nats if nats < most else math.inf, odds


def _limits(seen: Seen) -> Array:
    return seen.each(lambda sender: limits(sender, seen.witness.terms))


def _filling(values: Array, counts: Array, own: Array) -> Filling:
    """For a largest value of 1."""
    values = np.nan_to_num(values / values[:, :1], posinf=0)
    return Filling(values, counts, own[:, :1], own[:, 1:], np.full((len(own), 1), SOFT))


def _lagrangian(values: Balls, counts: Array, own: Array, prices: Array) -> Balls:
    """The tangent is at b = 1 - exp(-t), for a float t >= 0."""
    caps, holds = own[:, :1], own[:, 1:] < math.inf
    prices = np.where(holds, prices, 0)
    odds = _filling(values.near(), counts, own).odds(prices)
    t = np.log1p(np.nan_to_num(odds, posinf=0).clip(0))
    prices = prices * np.maximum(values.near()[:, :1], 0)
    p0, p1, p2 = (values.of(column[:, None]) for column in prices.T)
    rest = special.exp(values.of(t))  # 1 / (1 - b)
    b = -rest.inverse() + 1
    slope = values - p0 - (p1 + p2 * rest) * rest
    f = b * (values - p0) - p1 * t - p2 * (rest - 1)
    most: Balls = f + slope.clip(0) * (-b + caps).clip(0) + (-slope).clip(0) * b
    return most.dot(counts) + values.of(prices).dot(np.where(holds, own[:, 1:], 0))
