"""The sharp bound from a table's rows: L-BFGS on the witness and on each sender's split at once.

It starts from the witness that the information alone gives, and keeps that if it gains nothing.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.numerics import matrices, threads
from vantrees.numerics.matrices import Indices
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.checker import Choices
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.row_batches import pieces
from vantrees.proofs.senders import Senders
from vantrees.solvers import arrows
from vantrees.solvers.clipped_sums import Split
from vantrees.solvers.clipped_terms import FEWEST_STEPS, Terms
from vantrees.solvers.protocol import Stop
from vantrees.solvers.quasi_newton import minimum
from vantrees.solvers.row_samples import sampled
from vantrees.solvers.spectral import Spectral
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# The largest eigenvalue has kinks, so the Schatten norms of these orders stand in for it in turn.
# A search of the fewest steps gets further with one that is smoother still.
ORDERS, BRIEF = (65, 1025), 17
LOOSE = 1e-3  # the tolerance of a costly search
NEAR_MISS, NEARLY_WON = 1.3, 1.01  # a split's bound over that from the information alone
LOPSIDED = 0.8  # if one direction has this share of E M, the bound by its trace is tried too
SLIGHT = 1e-9  # a share that floats cannot resolve


class Clipped(NamedTuple):
    """`upper` is an estimate: the `value`, plus what seems left to gain."""

    witness: Array
    choices: Choices
    value: float
    upper: float


class _Point(NamedTuple):
    """A witness, and the `split` of each sender at `places`. Its denominator is 1.

    Every sender has its `plain` bound from the information, and its Y'JY has `levels` along `axes`.
    `values` has the bound from the rows in its place, and `spreads` the eigenvalues of each E M.
    """

    y: Array
    places: Indices
    split: Split
    levels: Array
    axes: Array
    plain: Array
    values: Array
    spreads: Array
    left: float = 0.0


def solve(
    problem: Problem, rules: Rules, places: Indices, start: Array, stop: Stop
) -> Clipped | None:
    """For the senders at `places`. None if their rows gain nothing over the start."""
    if start.ndim == 1 or stop.seconds_left <= 0:
        return None
    everyone, terms = Senders(problem.clients, problem.dim, rules), start.shape[1]
    people = int(min(problem._roster.sizes.sum(), limits.CLIPPED_CELLS))
    with threads.mapper([people * terms // 8] * 2) as spread:
        return _Search(problem, everyone, terms, stop, spread).run(start, places)


class _Search:
    def __init__(
        self, problem: Problem, everyone: Senders, terms: int, stop: Stop, spread: threads.Mapper
    ) -> None:
        self.prior, self.everyone, self.terms = problem.prior_information, everyone, terms
        self.loss = losses.columns(problem.loss_weights, problem.dim)
        self.spectral = Spectral(problem, everyone.rules, terms)
        self.stop, self.spread = stop, spread

    def run(self, y: Array, places: Indices) -> Clipped | None:
        y = y / np.abs(y).max()
        levels, axes, plain = self.spectrum(y)
        size, whole = self.denominator(y, plain), levels.sum(axis=1)
        first = float(np.vdot(y, self.loss)) ** 2 / size
        if not len(
            places := places[((plain > SLIGHT * whole) & (whole > SLIGHT**2 * size))[places]]
        ):
            return None
        y, levels, plain = y / math.sqrt(size), levels / size, plain / size
        own, rough = self.bounds(places)
        least = self.everyone.each(lambda s: min(gamma(c.privacy) for c, _ in s.alike))[places]
        turns = np.eye(self.terms) * (least / (1 + least))[:, None, None]
        split = rough.first_split(y, turns, self.spectral.noises(levels, axes)[places])
        at = self.point(rough, y, places, split, (levels, axes, plain))
        for order, margin in self.stages(at, is_brief=own.steps == FEWEST_STEPS):
            is_near = at.values / margin < at.plain
            if not (wins := is_near[at.places]).any():
                return None
            if not wins.all():
                split = Split(*(x[wins] for x in at.split))
                values = np.where(is_near, at.values, at.plain)
                at = at._replace(places=at.places[wins], split=split, values=values)
                own, rough = self.bounds(at.places)
            at = self.descend(rough, rough, at, order)
        is_lopsided = self.terms > 1 and at.spreads[:, -1].sum() > LOPSIDED * at.spreads.sum()
        if is_lopsided and self.floor(other := self.descend(rough, rough, at, 1)) > self.floor(at):
            at, order = other, 1
        if rough is not own:
            at = self.descend(own, rough, at, order)
        if not (value := self.floor(at)) > first * (1 + SLIGHT):
            return None
        radii, choices = at.split.radii / np.abs(at.y).max(), np.hstack(at.split[1:])
        rows = np.c_[radii, choices.reshape(len(radii), -1)].tolist()
        named = {Clipping.name: dict(zip(map(str, at.places.tolist()), rows, strict=True))}
        return Clipped(at.y, named, value, value * (1 + at.left))

    def stages(self, at: _Point, is_brief: bool) -> list[tuple[int, float]]:
        """Each descent's order, and how far a split may lose to the information alone before it.

        For several terms, a first split that loses by far can still win once it has been searched.
        """
        excess = np.maximum(at.values - NEAR_MISS * at.plain, 0).sum()
        if self.terms == 1 or (is_brief and excess < LOOSE):
            return [(BRIEF, NEAR_MISS)]
        return list(
            zip((BRIEF, BRIEF) if is_brief else ORDERS, (math.inf, NEARLY_WON), strict=True)
        )

    def bounds(self, places: Indices) -> tuple[Terms, Terms]:
        """From all rows, and from a sample if that is much quicker."""
        senders = [self.everyone[place] for place in places]
        own = Terms(senders, whole := list(pieces(senders, self.terms)), self.terms, self.spread)
        sample = sampled(whole, self.terms)
        return own, Terms(senders, sample, self.terms, self.spread) if sample else own

    def spectrum(self, y: Array) -> tuple[Array, Array, Array]:
        levels, axes = np.linalg.eigh(self.spectral.grams(y))
        return np.maximum(levels, 0), axes, self.spectral.values(levels)

    def denominator(self, y: Array, terms: Array) -> float:
        return float(np.vdot(y, self.prior.times(y)) + terms.sum())

    def floor(self, at: _Point) -> float:
        least = np.minimum(at.plain, at.values)
        return float(np.vdot(at.y, self.loss) ** 2 / self.denominator(at.y, least))

    def point(
        self, own: Terms, y: Array, places: Indices, split: Split, spectrum: tuple[Array, ...]
    ) -> _Point:
        levels, axes, plain = spectrum
        values = plain.copy()
        values[places], spreads = own.values(y, split)
        size = self.denominator(y, values)
        y, split = y / math.sqrt(size), split._replace(radii=split.radii / math.sqrt(size))
        return _Point(y, places, split, levels / size, axes, plain / size, values / size, spreads)

    def descend(self, own: Terms, rough: Terms, at: _Point, order: int) -> _Point:
        """Minimise the denominator less 2 <Y, C>, in units that make each curvature about 1.

        The `rough` terms serve to find those units.
        """
        y, places, split, terms = at.y, at.places, at.split, self.terms
        loss, whole = self.loss / np.vdot(y, self.loss), at.levels.sum(axis=1)
        # What the clipped scores leave of a sender's bound counts as a share of its information.
        information, traces = rough.information(y, split)
        shares = at.values * matrices.reciprocal(whole)
        values, passed = at.values[places], shares[places]
        shares[places] = np.maximum(values - traces, 0) / whole[places]
        information += self.prior.times(np.eye(len(y))) + self.spectral.information(shares)
        of_y, lost = arrows.whitening(information), np.maximum(1 - passed, 1e-5)
        of_radii: Array = (values * passed * lost) ** -0.5
        sizes = at.levels[places] * lost[:, None]
        of_turns: Array = at.axes[places] / np.sqrt(sizes + 0.01 * sizes[:, -1:])[:, None]
        of_metrics: Array = np.sqrt((terms - 1) / values)[:, None, None] * 0.5
        of_radii, of_turns, of_metrics = map(own.rounded, (of_radii, of_turns, of_metrics))
        split = Split(split.radii, *map(own.rounded, split[1:]))
        ends = np.cumsum([of_y.shape[1] * terms, *(x.size for x in split)])
        others = self.spectral.without(places)

        def moved(step: Array) -> tuple[Array, Split]:
            along, radii, turns, metrics = np.split(step, ends[:-1])
            radii = split.radii * np.exp(np.clip(of_radii * radii, -30, 30))
            turns = split.turns + of_turns @ turns.reshape(split.turns.shape)
            metrics = split.metrics + of_metrics * metrics.reshape(turns.shape)
            return y + of_y @ along.reshape(-1, terms), Split(radii, turns, metrics)

        def objective(step: Array) -> tuple[float, Array]:
            y, split = moved(step)
            value, by_y, by_split = own.gradient(y, split, order)
            rest, by_rest = others.gradient(y)
            pull = self.prior.times(y) - 2 * loss
            value += rest + float(np.vdot(y, pull))
            by_y += by_rest + 2 * (pull + loss)
            slopes = of_y.T @ by_y, of_radii * by_split.radii, of_turns.mT @ by_split.turns
            return value, np.concatenate(
                [*slopes, of_metrics * by_split.metrics], None, dtype=own.real
            )

        stop = replace(self.stop, tol=max(self.stop.tol, LOOSE * own.is_costly))
        found = minimum(objective, own.rounded(np.zeros(ends[-1])), stop, own.steps)
        y, split = moved(found.point)
        end = self.point(own, y, places, split, self.spectrum(y))
        smoothing = 0.0 if order == 1 else (end.values[places] * lost) @ _slack(end.spreads, order)
        return end._replace(left=max(found.left / abs(found.value), float(smoothing)))


def _slack(spreads: Array, order: int) -> Array:
    """The share of lambda_max that the Schatten norm's gradient misses, if scaled to trace 1."""
    ratios = np.maximum(spreads * matrices.reciprocal(spreads[:, -1:]), 0)
    weights = ratios ** (order - 1)
    return np.asarray(np.vecdot(weights, 1 - ratios) * matrices.reciprocal(weights.sum(axis=1)))
