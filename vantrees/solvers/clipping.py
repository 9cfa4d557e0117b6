"""The sharp bound from a table's rows: L-BFGS on the witness and on each sender's split at once.

It starts from the witness that the information alone gives, and keeps that if it gains nothing.
"""

import math
from dataclasses import replace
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
from vantrees.proofs.senders import Senders
from vantrees.solvers import arrows
from vantrees.solvers.clipped_sums import Split
from vantrees.solvers.clipped_terms import Terms
from vantrees.solvers.protocol import Stop
from vantrees.solvers.quasi_newton import minimum
from vantrees.solvers.row_batches import batches
from vantrees.solvers.spectral import Spectral
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# The largest eigenvalue has kinks, so the Schatten norms of these orders stand in for it in turn.
ORDERS = (65, 1025)
# A search takes about this many operations, so that its result does not depend on the clock.
WORK, FEWEST_STEPS, MOST_STEPS = 2e9, 12, 150
LOOSE = 1e-3  # the tolerance of a search that can afford only the fewest steps
NEAR_MISS = 1.3, 1.01  # how far a split may lose to the information alone, before each order
LOPSIDED = 0.8  # if one direction has this share of E M, the bound by its trace is tried too
SLIGHT = 1e-9  # a share that floats cannot resolve


class Clipped(NamedTuple):
    """`upper` is an estimate: the `value`, plus what seems left to gain."""

    witness: Array
    choices: Choices
    value: float
    upper: float


class _End(NamedTuple):
    """The floor over that at the start, and whether E M is lopsided."""

    gain: float
    left: float
    y: Array
    split: Split
    is_lopsided: bool


def solve(problem: Problem, rules: Rules, start: Array, stop: Stop) -> Clipped | None:
    """None if the rows gain nothing over the start."""
    everyone, terms = Senders(problem.clients, problem.dim, rules), start.shape[-1]
    places = np.flatnonzero(everyone.each(Clipping().applies))
    is_small = 0 < len(places) * terms**2 <= limits.SPLIT_NUMBERS
    if start.ndim == 1 or not is_small or stop.seconds_left <= 0:
        return None
    people = int(min(problem._roster.sizes.sum(), limits.CLIPPED_CELLS))
    with threads.mapper([people * terms // 8] * 2) as spread:
        return _Search(problem, everyone, start, stop, spread).run(places)


class _Search:
    """The witness is scaled so that its denominator is 1, and the loss so that <Y, C> is 1 too."""

    def __init__(
        self, problem: Problem, everyone: Senders, start: Array, stop: Stop, spread: threads.Mapper
    ) -> None:
        self.prior, self.everyone = problem.prior_information, everyone
        self.stop, self.spread, self.steps = stop, spread, MOST_STEPS
        self.spectral = Spectral(problem, everyone.rules, start.shape[1])
        start = start / np.abs(start).max()
        levels, self.axes = np.linalg.eigh(self.spectral.grams(start))
        values = self.spectral.values(levels)
        size = self.denominator(start, values)
        self.start, self.levels = start / math.sqrt(size), np.maximum(levels, 0) / size
        loss = losses.columns(problem.loss_weights, problem.dim)
        self.unit = float(np.vdot(self.start, loss))
        self.loss = loss / self.unit
        self.whole = self.levels.sum(axis=1)
        self.passed = values / size * matrices.reciprocal(self.whole)

    @cached_property
    def whitening(self) -> Array:
        """Of the information that passes, if each sender passes an equal share of all of its."""
        prior = self.prior.times(np.eye(len(self.start)))
        return arrows.whitening(prior + self.spectral.information(self.passed))

    def denominator(self, y: Array, terms: Array) -> float:
        return float(np.vdot(y, self.prior.times(y)) + terms.sum())

    def run(self, places: Indices) -> Clipped | None:
        y, terms = self.start, self.start.shape[1]
        if not len(places := places[((self.passed > SLIGHT) & (self.whole > SLIGHT**2))[places]]):
            return None
        own = self.terms(places)
        least = self.everyone.each(lambda s: min(gamma(c.privacy) for c, _ in s.alike))[places]
        turns = np.eye(terms) * (least / (1 + least))[:, None, None]
        split = own.first_split(y, turns, self.spectral.noises(self.levels, self.axes)[places])
        values, plain = own.values(y, split)[0], self.passed * self.whole
        is_once = terms == 1 or self.steps == FEWEST_STEPS
        for order, margin in list(zip(ORDERS, NEAR_MISS, strict=True))[: 2 - is_once]:
            if not (wins := values < margin * plain[places]).any():
                return None
            if not wins.all():
                places, split = places[wins], Split(*(x[wins] for x in split))
                own = self.terms(places)
            y, split, left = self.descend(own, places, y, split, order)
            (values, spreads), plain = own.values(y, split), self.plain(y)
        gain = self.gain(y, plain, places, values)
        if terms > 1 and spreads[:, -1].sum() > LOPSIDED * spreads.sum():
            end = self.descend(own, places, y, split, 1)
            other = self.gain(end[0], self.plain(end[0]), places, own.values(*end[:2])[0])
            if other > gain:
                gain, (y, split, left) = other, end
        if not gain > 1 + SLIGHT:
            return None
        rows = np.c_[split.radii / np.abs(y).max(), np.hstack(split[1:]).reshape(len(places), -1)]
        choices = {Clipping.name: dict(zip(map(str, places.tolist()), rows.tolist(), strict=True))}
        return Clipped(y, choices, self.unit**2 * gain, self.unit**2 * (gain + left))

    def plain(self, y: Array) -> Array:
        """Each sender's bound from its information."""
        return self.spectral.values(np.linalg.eigvalsh(self.spectral.grams(y)))

    def gain(self, y: Array, plain: Array, places: Indices, values: Array) -> float:
        """The floor, over that at the start."""
        least = plain.copy()
        least[places] = np.minimum(plain[places], values)
        return float(np.vdot(y, self.loss) ** 2 / self.denominator(y, least))

    def terms(self, places: Indices) -> Terms:
        """Their size also sets the number of steps. Few steps need few digits."""
        own, terms = [self.everyone[place] for place in places], self.start.shape[1]
        parts = list(batches(own, terms))
        rows = sum(b.rows.size * terms + b.rows[:, 0].size * (3 * terms**2 + 100) for b in parts)
        work = rows + 30 * len(own) * terms**3
        self.steps = int(np.clip(WORK / work, FEWEST_STEPS, MOST_STEPS))
        counts = np.array([1.0 if sender.is_pooled else sender.clients[0].count for sender in own])
        real = np.float32 if self.steps == FEWEST_STEPS else np.float64
        return Terms(parts, counts, real, self.spread)

    def descend(
        self, own: Terms, places: Indices, y: Array, split: Split, order: int
    ) -> tuple[Array, Split, float]:
        """Minimise the denominator less 2 <Y, C>, in units that make each curvature about 1."""
        terms, of_y, passed = y.shape[1], self.whitening, self.passed[places]
        values, lost = passed * self.whole[places], np.maximum(1 - passed, 1e-5)
        of_radii = (values * passed * lost) ** -0.5
        sizes = self.levels[places] * lost[:, None]
        of_turns = self.axes[places] / np.sqrt(sizes + 0.01 * sizes[:, -1:])[:, None]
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

        tol = max(self.stop.tol, LOOSE * (self.steps == FEWEST_STEPS))
        found = minimum(objective, ends[-1], replace(self.stop, tol=tol), self.steps)
        return *moved(found.point), found.left
