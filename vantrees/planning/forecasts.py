"""A forecast of the floor at any multiple, in floats. It guides a search, and proves nothing."""

import math
from fractions import Fraction
from functools import cache

import numpy as np

from vantrees.base.checks import Array
from vantrees.bounds.results import Bound
from vantrees.numerics import balls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.numerics.matrices import reciprocal
from vantrees.numerics.regions import Regions
from vantrees.planning import search
from vantrees.planning.dials import Dial
from vantrees.proofs.seen import Seen, batches
from vantrees.proofs.senders import Senders
from vantrees.proofs.witnesses import enclosed
from vantrees.study.bits import has_bits
from vantrees.study.rules import Rules

MOST_EIGENVALUES = 4_000_000
SQUARED = ("epsilon", "mu")  # an allowance grows with the square of these levels
SLOPES = 0.25, 4.0  # the least and the most by which a change in the forecast is corrected
NOISE = 1e-3  # a smaller change tells nothing of that slope


class Forecast:
    """Today's witness, with each client's allowance in proportion to its n or its budget.

    Then the floor is today's over 1 + sum_l share_l (D_l / today's D_l - 1), and D_l needs only the
    eigenvalues of Y'JY. A line through the last two floors that it `learn`s corrects that.
    """

    def __init__(self, today: Bound, dial: Dial, excess: float) -> None:
        problem, self.dial, places = today.problem, dial, list(dial.fields)
        self.shares = np.array(today._shares)[places]
        self.values, self.allowances = _seen(today, places)
        if dial.is_whole:
            self.sizes = np.array(list(dial.values(problem).values()), float)
            by_record = [problem.clients[place].privacy.unit == "record" for place in places]
            self.powers = np.array(by_record) * (dial.quantity == "n")
        else:
            self.powers = 1 + np.isin(list(dial.fields.values()), SQUARED)
        with np.errstate(all="ignore"):
            self.units = reciprocal(self._terms(1.0))
        self._plain = cache(self._change)
        self.factor, self.known, self.slope = Fraction(1), excess, 1.0

    @staticmethod
    def applies(today: Bound) -> bool:
        eigenvalues = len(today.clients) * today.certificate.witness.shape[-1]
        is_finite = 0 < today.value < math.inf
        is_plain = not (today._is_pooled or has_bits(today.problem))
        return is_finite and eigenvalues <= MOST_EIGENVALUES and is_plain

    def excess(self, factor: Fraction) -> float:
        """log(floor / target)."""
        return self.known + self.slope * (self._plain(factor) - self._plain(self.factor))

    def learn(self, factor: Fraction, excess: float) -> None:
        if abs(change := self._plain(factor) - self._plain(self.factor)) > NOISE:
            self.slope = float(np.clip((excess - self.known) / change, *SLOPES))
        self.factor, self.known = factor, excess

    def last_ruled_out(self, multiples: search.Multiples) -> Fraction | None:
        """None if it expects no threshold."""

        def probe(factor: Fraction) -> search.Probe[None]:
            excess = self.excess(factor)
            return search.Probe(factor, excess > 0, excess, None)

        if not math.isfinite(self.known):
            return None
        last, first = search.bracket(probe(self.factor), probe, multiples)
        return last.factor if last and first else None

    def _change(self, factor: Fraction) -> float:
        """In the floor's logarithm."""
        with np.errstate(all="ignore"):
            growth = 1 + self.shares @ (self._terms(float(factor)) * self.units - 1)
            return float(np.nan_to_num(-np.log(growth), posinf=700, neginf=-700))

    def _terms(self, factor: float) -> Array:
        weights: Array | float = 1.0
        if self.dial.is_whole:  # a product that is whole must not round up
            weights = np.ceil(factor * (1 - 1e-15) * self.sizes) / self.sizes
        times = np.asarray(weights if self.dial.is_whole else factor) ** self.powers
        caps, traces, odds = self.allowances
        caps = caps * times / (1 - caps + caps * times)
        largest, regions = Regions.scaled(caps, traces * times, odds * times)
        return weights * largest * regions.best(self.values)[0]


def _seen(bound: Bound, places: list[int]) -> tuple[Array, Array]:
    """These clients' ascending eigenvalues, each in a unit of its own, and their allowances."""
    problem, proved = bound.problem, bound.certificate
    y = enclosed(problem, proved.witness, FloatBalls)
    senders = Senders(problem.clients, problem.dim, Rules(proved.constants))
    values, allowances = np.zeros((len(senders), max(y.terms, 1))), np.zeros((3, len(senders)))
    with balls.precision():
        for at in batches(y, senders.roster, np.array(places)):
            seen = Seen(y, senders, at)
            own = seen.spectra.values.near().repeat(seen.spectra.counts.astype(np.intp), axis=1)
            values[at, : own.shape[1]] = np.nan_to_num(own * reciprocal(own[:, :1]), posinf=0)
            allowances[:, at] = seen.allowances
    return values[places, ::-1], allowances[:, places]
