"""The sharp bound from a table's rows: L-BFGS on the witness and on each sender's split at once.

It starts from the witness that the information alone gives, and keeps that if it gains nothing.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.numerics import matrices, threads
from vantrees.numerics.matrices import Indices
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.checker import Choices
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Sender, Senders
from vantrees.solvers.clipped_sums import Split, Sums, batches
from vantrees.solvers.protocol import Stop
from vantrees.solvers.quasi_newton import minimum
from vantrees.solvers.spectral import Spectral
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# The largest eigenvalue has kinks, so the Schatten norms of these orders stand in for it in turn.
ORDERS = (60.0, 1000.0)
# A search takes about this many operations, so that its result does not depend on the clock.
WORK, FEWEST_STEPS, MOST_STEPS = 2e9, 12, 150
NEAR_MISS = 1.3, 1.01  # how far a split may lose to the information alone, before each order
LOPSIDED = 0.8  # if one direction has this share of E M, the bound by its trace is tried too
SLIGHT = 1e-9  # a share that floats cannot resolve


class Clipped(NamedTuple):
    """`upper` is an estimate: the `value`, plus what seems left to gain."""

    witness: Array
    choices: Choices
    value: float
    upper: float


class _Terms:
    """The clipping bounds of some senders."""

    def __init__(self, own: Sequence[Sender], terms: int) -> None:
        self.batches, self.terms = list(batches(own, terms)), terms
        is_pooled = own[0].rules.setting == "curator"
        self.counts = np.array([1.0 if is_pooled else sender.clients[0].count for sender in own])
        rows = sum(
            batch.rows.size * terms + batch.rows[:, 0].size * (3 * terms**2 + 100)
            for batch in self.batches
        )
        self.steps = int(
            np.clip(WORK / (rows + 30 * len(own) * terms**3), FEWEST_STEPS, MOST_STEPS)
        )

    def sums(self, y: Array, split: Split) -> Sums:
        return self._added([batch.sums(y, split)[0] for batch in self.batches])

    def values(self, y: Array, split: Split) -> Array:
        sums = self.sums(y, split)
        return np.asarray(self.counts * np.minimum(_bounds(sums, math.inf)[0], _bounds(sums, 1)[0]))

    def gradient(self, y: Array, split: Split, order: float) -> tuple[float, Array, Split]:
        """Of their sum."""
        parts = [batch.sums(y, split) for batch in self.batches]
        values, by = _bounds(self._added([sums for sums, _ in parts]), order)
        by_y, by_split = np.zeros(y.shape), Split(*map(np.zeros_like, split))
        for batch, (_, slopes) in zip(self.batches, parts, strict=True):
            of_y, of_split = slopes(Sums(*(x[batch.owners] for x in by)))
            counts = self.counts[batch.owners]
            np.add.at(by_y, batch.places, (of_y.T * counts).T)
            for total, part in zip(by_split, of_split, strict=True):
                np.add.at(total, batch.owners, (part.T * counts).T)
        return float(self.counts @ values), by_y, by_split

    def first_split(self, y: Array, turns: Array, metrics: Array) -> Split:
        """The best radius is near lambda_max(E M). Newton's method rises to it."""
        split = Split(np.zeros(len(turns)), turns, metrics)
        for _ in range(20):
            sums = self.sums(y, split)
            top = np.linalg.eigvalsh(sums.spread)[:, -1]
            step = (top - split.radii) / (1 + sums.fall * top * matrices.reciprocal(sums.size))
            split = split._replace(radii=np.maximum(split.radii + step, split.radii / 2))
            if (np.abs(step) <= 0.1 * split.radii).all():
                break
        return split

    def is_lopsided(self, y: Array, split: Split) -> bool:
        spreads = np.linalg.eigvalsh(self.sums(y, split).spread).sum(axis=0)
        return bool(spreads[-1] > LOPSIDED * spreads.sum())

    def _added(self, parts: Sequence[Sums]) -> Sums:
        totals = Sums(*(np.zeros((len(self.counts), *x.shape[1:])) for x in parts[0]))
        for batch, sums in zip(self.batches, parts, strict=True):
            for total, part in zip(totals, sums, strict=True):
                np.add.at(total, batch.owners, part)
        return totals


def _bounds(sums: Sums, order: float) -> tuple[Array, Sums]:
    """Each sender's D, and its slopes in the sums. Order 1 is the bound by the trace."""
    terms = 1 if order == 1 else sums.spread.shape[-1]
    values, vectors = np.linalg.eigh(sums.spread)
    ratios = np.maximum(values, 0) / np.maximum(values[:, -1:], SLIGHT**9)
    norms = np.maximum((ratios**order).sum(axis=1), 1) ** (1 / order)
    top, weights = values[:, -1] * norms, (ratios / norms[:, None]) ** (order - 1)
    squared, share = sums.size**2 + sums.wobble, 1 - 1 / terms
    along = np.sqrt(np.maximum(sums.wobble * sums.sway, 0))
    across = np.sqrt(np.maximum(share * squared * sums.scatter, 0))
    by_along, by_across = (
        matrices.reciprocal(along) / (2 * terms),
        share * matrices.reciprocal(across) / 2,
    )
    by = sums._replace(
        size=top + 2 * sums.size * sums.scatter * by_across,
        wobble=sums.sway * by_along + sums.scatter * by_across,
        sway=sums.wobble * by_along,
        scatter=squared * by_across,
        spread=vectors * (sums.size[:, None] * weights)[:, None] @ vectors.mT,
    )
    return sums.signal + sums.size * top + along / terms + across, by


def solve(problem: Problem, rules: Rules, start: Array, stop: Stop) -> Clipped | None:
    """None if the rows gain nothing over the start."""
    everyone, terms = Senders(problem.clients, problem.dim, rules), start.shape[-1]
    places = np.flatnonzero(everyone.each(Clipping().applies))
    is_small = 0 < len(places) * terms**2 <= limits.SPLIT_NUMBERS
    if start.ndim == 1 or not is_small or stop.seconds_left <= 0:
        return None
    with threads.mapper([0]):  # the matrices are too narrow for BLAS's threads
        return _Search(problem, everyone, start, stop).run(places)


class _Search:
    """The witness is scaled so that its denominator is 1, and the loss so that <Y, C> is 1 too."""

    def __init__(
        self, problem: Problem, everyone: Sequence[Sender], start: Array, stop: Stop
    ) -> None:
        self.prior, self.everyone, self.stop = problem.prior_information, everyone, stop
        self.spectral = Spectral(everyone, problem.dim, start.shape[1])
        start = start / np.abs(start).max()
        self.start = start / math.sqrt(self.denominator(start, self.spectral.values(start)))
        loss = losses.columns(problem.loss_weights, problem.dim)
        self.unit = float(np.vdot(self.start, loss))
        self.loss = loss / self.unit
        self.whole = np.trace(self.spectral.grams(self.start), axis1=1, axis2=2)
        self.passed = self.spectral.values(self.start) * matrices.reciprocal(self.whole)

    @cached_property
    def whitening(self) -> Array:
        """Of the information that passes, if each sender passes an equal share of all of its."""
        prior = self.prior.times(np.eye(len(self.start)))
        return matrices.whitening(prior + self.spectral.information(self.passed))

    def denominator(self, y: Array, terms: Array) -> float:
        return float(np.vdot(y, self.prior.times(y)) + terms.sum())

    def run(self, places: Indices) -> Clipped | None:
        y, left = self.start, 0.0
        if not len(places := places[((self.passed > SLIGHT) & (self.whole > SLIGHT**2))[places]]):
            return None
        own = self.terms(places)
        least = np.array([min(gamma(c.privacy) for c in self.everyone[p].clients) for p in places])
        turns = np.eye(own.terms) * (least / (1 + least))[:, None, None]
        split = own.first_split(y, turns, self.spectral.noises(y)[places])
        is_once = own.terms == 1 or own.steps == FEWEST_STEPS
        for order, margin in list(zip(ORDERS, NEAR_MISS, strict=True))[: 2 - is_once]:
            if not (wins := own.values(y, split) < margin * self.spectral.values(y)[places]).any():
                return None
            if not wins.all():
                places, split = places[wins], Split(*(x[wins] for x in split))
                own = self.terms(places)
            y, split, left = self.descend(own, places, y, split, order)
        if own.terms > 1 and own.is_lopsided(y, split):
            ends = (y, split, left), self.descend(own, places, y, split, 1)
            y, split, left = max(ends, key=lambda end: self.gain(own, places, *end[:2]))
        if not (gain := self.gain(own, places, y, split)) > 1 + SLIGHT:
            return None
        rows = np.c_[split.radii / np.abs(y).max(), np.hstack(split[1:]).reshape(len(places), -1)]
        choices = {Clipping.name: dict(zip(map(str, places.tolist()), rows.tolist(), strict=True))}
        return Clipped(y, choices, self.unit**2 * gain, self.unit**2 * (gain + left))

    def gain(self, own: _Terms, places: Indices, y: Array, split: Split) -> float:
        """The floor, over that at the start."""
        values = self.spectral.values(y)
        values[places] = np.minimum(values[places], own.values(y, split))
        return float(np.vdot(y, self.loss) ** 2 / self.denominator(y, values))

    def terms(self, places: Indices) -> _Terms:
        return _Terms([self.everyone[place] for place in places], self.start.shape[1])

    def descend(
        self, own: _Terms, places: Indices, y: Array, split: Split, order: float
    ) -> tuple[Array, Split, float]:
        """Minimise the denominator less 2 <Y, C>, in units that make each curvature about 1."""
        terms, of_y, passed = y.shape[1], self.whitening, self.passed[places]
        values, lost = passed * self.whole[places], np.maximum(1 - passed, 1e-5)
        of_radii = (values * passed * lost) ** -0.5
        sizes, vectors = np.linalg.eigh(self.spectral.grams(y)[places] * lost[:, None, None])
        of_turns = vectors / np.sqrt(np.maximum(sizes, 0) + 0.01 * sizes[:, -1:])[:, None]
        of_metrics = np.sqrt((terms - 1) / values)[:, None, None]
        ends = np.cumsum([of_y.shape[1] * terms, *(x.size for x in split)])
        others = self.spectral.without(places)

        def moved(step: Array) -> tuple[Array, Split]:
            along, radii, turns, metrics = np.split(step, ends[:-1])
            radii = split.radii * np.exp(np.clip(of_radii * radii, -30, 30))
            turns = split.turns + of_turns @ turns.reshape(split.turns.shape)
            metrics = split.metrics + of_metrics * metrics.reshape(turns.shape)
            return y + of_y @ along.reshape(-1, terms), Split(radii, turns, metrics)

        def objective(step: Array) -> tuple[float, Array]:
            at, split = moved(step)
            value, by_y, by_split = own.gradient(at, split, order)
            rest, by_rest = others.gradient(at)
            pull = self.prior.times(at) - 2 * self.loss
            value += rest + float(np.vdot(at, pull))
            by_y += by_rest + 2 * (pull + self.loss)
            slopes = of_y.T @ by_y, of_radii * by_split.radii, of_turns.mT @ by_split.turns
            return value, np.concatenate([*slopes, of_metrics * by_split.metrics], axis=None)

        found = minimum(objective, ends[-1], self.stop, own.steps)
        return *moved(found.point), found.left
