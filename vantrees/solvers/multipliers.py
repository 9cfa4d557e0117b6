"""The witness where a client's nats can run out: the method of multipliers, with L-BFGS inside.

A sender's term is the most of <W, Y'JY>, over the W whose eigenvalues are shares that it may have.
That has kinks. So each round charges W for its distance from the last round's, by Bregman's
divergence of -log det(I - W), which keeps the best W a `Filling`. A round's term is smooth and at
most the true one, so its optimum is an upper value.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.fillings import NATS, ODDS, Filling, softened
from vantrees.numerics.matrices import reciprocal
from vantrees.proofs.bit_limits import limits
from vantrees.proofs.senders import Senders
from vantrees.solvers import arrows
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop
from vantrees.solvers.quasi_newton import minimum
from vantrees.solvers.spectral import Spectral
from vantrees.study.bits import has_bits
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

NAME = "multipliers"
LOOSE = 1e-4  # the rounds take a fixed effort, and a gap below this is no fault
ROUNDS, FIRST_CHARGE, FALL = 16, 0.1, 0.3
WORK, STEPS = 3e8, (20, 400)  # a round's evaluations: by the numbers that they handle, and within

Mapper = Callable[[Array], Array]


def applies(problem: Problem, rules: Rules) -> bool:
    if not (rules.counts_bits and has_bits(problem)):
        return False
    return bool(np.isfinite(_limits(problem, rules, problem._terms)[:, 1 + NATS]).any())


def solve(problem: Problem, rules: Rules, start: Array, loss: Array, stop: Stop) -> Proposal:
    """`upper` is an estimate here: a round's value, plus what seems left to gain in it."""
    kind = _Diagonals if start.ndim == 1 else _Matrices
    terms = kind(problem, rules, y := start / np.abs(start).max())
    size = np.vdot(y, problem.prior_information.times(y)) + terms.filling(y, 0).points.sum()
    y, best, lower, upper, gap = y / math.sqrt(size), y, 0.0, math.inf, 1e-2
    for turn in range(ROUNDS):
        y, value, found = _round(terms, y, loss, FIRST_CHARGE * FALL**turn, gap, stop)
        best, lower, upper = y if value > lower else best, max(value, lower), found
        stop.on_gap(gap := abs(1 - lower / upper))
        if gap <= stop.tol or stop.seconds_left <= 0:
            break
    if stop.seconds_left <= 0:
        return Proposal(best, math.inf, TIME_LIMIT)
    return Proposal(best, max(upper, lower))


def _round(
    terms: "_Terms", start: Array, loss: Array, charge: float, gap: float, stop: Stop
) -> tuple[Array, float, float]:
    """The witness, its value and an upper one. The loss is scaled so that `start` suits it."""
    terms.charge(start, charge)
    size = terms.smoothed(start)[0]
    unit = size / float(np.vdot(start, loss))
    forth, back = terms.whitening(start)

    def objective(step: Array) -> tuple[float, Array]:
        value, gradient = terms.smoothed(y := start + math.sqrt(size) * forth(step))
        slope = back(gradient - 2 * unit * loss) / math.sqrt(size)
        return (value - 2 * unit * float(np.vdot(y, loss))) / size, slope

    # At a kink, the true term is off by about the root of the charge times this tolerance.
    tol = min(gap / 10, max(1e-3 * max(gap, stop.tol) ** 2 / charge, 1e-13))
    steps = int(np.clip(WORK / terms.work, *STEPS))
    found = minimum(objective, 0 * back(start), replace(stop, tol=tol), steps)
    y = start + math.sqrt(size) * forth(found.point)
    value = float(np.vdot(y, loss)) ** 2 / terms.moved(y)
    return y, value, size * (found.left - found.value) / unit**2


def _limits(problem: Problem, rules: Rules, terms: int) -> Array:
    return Senders(problem.clients, problem.dim, rules).each(lambda sender: limits(sender, terms))


class _Terms(ABC):
    """The denominator. Each sender has its `last` W, as the matrix of its odds W (I - W)^-1."""

    work: float

    def __init__(self, problem: Problem, own: Array, terms: int, identity: Array) -> None:
        # The divergence is steep near a share of 1. So a flat region is scaled to end at 1/2.
        caps, totals = np.minimum(own[:, :1], own[:, 1:2]), own[:, 1:].copy()
        is_flat = np.isinf(totals[:, [NATS, ODDS]]).all(axis=1, keepdims=True)
        self.weights = np.where(is_flat, 2 * caps, 1)
        totals *= np.where(self.weights > 0, reciprocal(self.weights), 1)
        self.prior, self.totals = problem.prior_information, totals
        self.caps = np.where(is_flat, 0.5, caps)
        trace, nats, odds = np.minimum(totals / terms, 1e6).T
        even = np.min([self.caps[:, 0], trace, -np.expm1(-nats), odds / (1 + odds)], axis=0)
        self.even = even[:, None]
        self.last = np.multiply.outer(even / (1 - even), identity)
        self.last_odds = np.repeat(self.even / (1 - self.even), terms, axis=1)
        self.softness: Array = np.zeros(caps.shape)
        self.prices: Array = np.zeros(totals.shape)

    @abstractmethod
    def spectra(self, y: Array, softness: Array) -> Array:
        """The eigenvalues of Y'JY + softness `last`. It keeps their vectors."""

    @abstractmethod
    def matrices(self, values: Array) -> Array:
        """With those vectors, and these eigenvalues."""

    @abstractmethod
    def pull(self, y: Array, shares: Array) -> Array:
        """The gradient of sum <W, Y'JY>."""

    @abstractmethod
    def whitening(self, y: Array) -> tuple[Mapper, Mapper]:
        """A map from flat steps to changes of Y, with a curvature near 2; and its transpose."""

    def filling(self, y: Array, part: int = 1) -> Filling:
        points = self.spectra(y, softness := part * self.softness)
        return Filling(points, np.ones(points.shape[1]), self.caps, self.totals, softness)

    def charge(self, y: Array, level: float) -> None:
        """In units in which an even share's odds weigh as much as the mean eigenvalue."""
        mean = self.filling(y, 0).points.mean(axis=1, keepdims=True)
        self.softness = (
            level * (mean + 1e-12 * mean.max()) * (1 - self.even) * reciprocal(self.even)
        )

    def smoothed(self, y: Array) -> tuple[float, Array]:
        filling, last = self.filling(y), self.last_odds
        self.prices = filling.prices(self.prices)
        odds, pull = filling.odds(self.prices), self.prior.times(y)
        offset = self.softness * (last**2 / (1 + last) - softened(last))
        value = np.vdot(y, pull) + filling.value(self.prices).sum() - offset.sum()
        return float(value), 2 * pull + self.pull(y, self.matrices(odds / (1 + odds)))

    def moved(self, y: Array) -> float:
        """Takes the W at Y as the last, and returns at least the true denominator there."""
        filling = self.filling(y)
        self.prices = filling.prices(self.prices)
        self.last_odds = filling.odds(self.prices)
        self.last = self.matrices(self.last_odds)
        return float(np.vdot(y, self.prior.times(y)) + self.filling(y, 0).value(self.prices).sum())


class _Matrices(_Terms):
    def __init__(self, problem: Problem, rules: Rules, y: Array) -> None:
        terms = y.shape[1]
        super().__init__(problem, _limits(problem, rules, terms), terms, np.eye(terms))
        self.spectral, self.vectors = Spectral(problem, rules, terms), self.last
        self.work = self.last.size * (30 + terms / 2) + problem.dim**2 * terms / 10

    def spectra(self, y: Array, softness: Array) -> Array:
        grams = self.spectral.grams(y) * self.weights[:, None]
        values, self.vectors = np.linalg.eigh(grams + softness[:, None] * self.last)
        return np.asarray(np.maximum(values, 0))

    def matrices(self, values: Array) -> Array:
        return np.asarray(self.vectors * values[:, None] @ self.vectors.mT)

    def pull(self, y: Array, shares: Array) -> Array:
        return self.spectral.pull(y, shares * self.weights[:, None], np.arange(len(shares)))

    def whitening(self, y: Array) -> tuple[Mapper, Mapper]:
        passed = self.spectral.information((self.weights * self.even)[:, 0])
        units = arrows.whitening(self.prior.times(np.eye(len(y))) + passed)
        return lambda step: units @ step.reshape(-1, y.shape[1]), lambda x: (units.T @ x).ravel()


class _Diagonals(_Terms):
    """Senders with the same limits and the same information, up to a factor, count as one."""

    def __init__(self, problem: Problem, rules: Rules, y: Array) -> None:
        roster, self.used = problem._roster, np.flatnonzero(y)
        own, seen = _limits(problem, rules, len(self.used)), dict[Hashable, int]()
        keys = (
            (row.tobytes(), c.fisher.values.tobytes()) for row, c in zip(own, roster, strict=True)
        )
        groups = np.array([seen.setdefault(key, len(seen)) for key in keys])
        firsts = np.unique(groups, return_index=True)[1]
        super().__init__(problem, own[firsts], len(self.used), np.ones(len(self.used)))
        shapes = [np.broadcast_to(roster[at].fisher.values, len(y)) for at in firsts.tolist()]
        sizes = np.bincount(groups, roster.sizes * roster.scales)[:, None]
        self.information = np.array(shapes)[:, self.used] * sizes * self.weights
        self.work = 30 * self.last.size

    def spectra(self, y: Array, softness: Array) -> Array:
        return np.asarray(self.information * y[self.used] ** 2 + softness * self.last)

    def matrices(self, values: Array) -> Array:
        return values

    def pull(self, y: Array, shares: Array) -> Array:
        return 2 * y * self._spread((shares * self.information).sum(axis=0), y)

    def whitening(self, y: Array) -> tuple[Mapper, Mapper]:
        filling = self.filling(y)
        growth = filling.growth(self.prices, odds := filling.odds(self.prices))
        shares = odds / (1 + odds) + self.even / 100
        shares += 2 * growth * self.information * y[self.used] ** 2
        total = self.prior.times(np.ones(len(y)))[self.used] + np.vecdot(
            shares.T, self.information.T
        )
        units = self._spread(reciprocal(np.sqrt(total)), y)
        return units.__mul__, units.__mul__

    def _spread(self, values: Array, y: Array) -> Array:
        spread = np.zeros(len(y))
        spread[self.used] = values
        return spread
