"""Isotropic clients in bent regions, by a primal-dual interior-point method.

    min sum_j size_j / K_j,    K = prior + sum_l information_l b_l,    b_l in client l's region,

where coordinate j stands for size_j alike ones. Newton's system is diagonal but for one unknown
for each coordinate and two for each client, so the number of steps hardly grows with either.
"""

import math
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.solvers.program import Places
from vantrees.solvers.protocol import Stop

STEPS = 100
NEGLIGIBLE = 1e30  # a coordinate with so much more information than the least has no say
TO_BOUNDARY = 0.99


class Found(NamedTuple):
    """Feasible `shares`, and the `totals` K of the best witness 1 / K. Each client's `multipliers`
    are the shift and the level for that witness, scaled to a largest entry of 1."""

    shares: Array
    totals: Array
    multipliers: Array


class _Point(NamedTuple):
    """Each of the first three is positive, and so is its multiplier among the last three."""

    shares: Array  # clients x coordinates
    room: Array  # 1 - shares
    slack: Array  # clients x 2: of the trace and of the budget
    floor: Array
    ceiling: Array
    prices: Array


def solve(prior: Array, sizes: Places, information: Array, regions: Regions, stop: Stop) -> Found:
    """For clients that cannot pass on all of every coordinate."""
    even = regions.even(sizes.sum())
    unit = float(prior.min() + information @ even)
    search = _Search(
        np.minimum(prior, NEGLIGIBLE * unit) / unit, 1.0 * sizes, information / unit, regions
    )
    point, centring, lower, upper = search.start(), 0.1, 0.0, math.inf
    for _ in range(STEPS):
        if (value := search.upper(feasible := regions.within(point.shares, sizes))) < upper:
            upper, shares = value, feasible
        if (value := search.lower(point)) > lower:
            lower, best = value, point
        stop.on_gap(gap := 1 - lower / upper)
        if gap <= stop.tol or stop.seconds_left <= 0:
            break
        point, length = search.advance(point, centring)
        centring = min(max((1 - length) ** 2, 0.03), 0.5)
    totals = prior + information @ best.shares
    multipliers = best.prices * (totals.min() / unit) ** 2
    multipliers[:, 0] *= regions.traces[:, 0] < sizes.sum()  # any larger trace is idle
    multipliers[:, 1] **= 0.5
    return Found(shares, totals, multipliers)


class _Search:
    def __init__(self, prior: Array, sizes: Array, information: Array, regions: Regions) -> None:
        self.prior, self.sizes, self.information = prior, sizes, information
        self.regions, self.dim = regions, sizes.sum()
        self.even = regions.even(self.dim)[:, None]
        # A flat region's budget repeats its trace, and is moved out of the way.
        budgets = regions.budgets * np.where(regions.bends > 0, 1, 2)
        self.limits = np.hstack([np.minimum(regions.traces, 2 * self.dim), budgets])

    def totals(self, shares: Array) -> Array:
        return np.asarray(self.prior + self.information @ shares)

    def upper(self, shares: Array) -> float:
        return float(self.sizes @ (1 / self.totals(shares)))

    def lower(self, point: _Point) -> float:
        """What the witness 1 / K proves, with Lagrange's function for each client's term."""
        y, bends, (shift, price) = 1 / self.totals(point.shares), self.regions.bends, point.prices.T
        gains = y * y - shift[:, None]
        wanted = 1 - np.sqrt(price[:, None] / np.maximum(gains, price[:, None]))
        shares = np.minimum(wanted / np.maximum(bends, 1e-100), 1)
        terms = (shares * gains - price[:, None] * self.regions.odds(shares)) @ self.sizes
        passed = self.information @ (terms + np.vecdot(point.prices, self.limits))
        return float((self.sizes @ y) ** 2 / (self.sizes @ (self.prior * y * y) + passed))

    def start(self) -> _Point:
        shares = np.repeat(self.even / 2, len(self.sizes), axis=1)
        slack = self.limits - self.regions.used(shares, self.sizes)
        parts = shares, 1 - shares, slack
        return _Point(*parts, *(w / x for w, x in zip(self.weights, parts, strict=True)))

    @property
    def weights(self) -> tuple[Array, Array, Array]:
        """Of the barrier, so that every client comes equally near its own optimum."""
        return self.even, self.even, self.even * self.dim

    def advance(self, point: _Point, centring: float) -> tuple[_Point, float]:
        """Newton's step towards `centring` times the present barrier, and its length."""
        shares, room, slack, floor, ceiling, prices = point
        products = (shares * floor + room * ceiling) @ self.sizes + np.vecdot(slack, prices)
        barrier = self.information @ products / (4 * self.dim * self.information @ self.even[:, 0])
        target, _, whole = (centring * barrier * weight for weight in self.weights)
        bends, totals = self.regions.bends, self.totals(shares)
        stretch = 1 / (1 - bends * shares)
        costs = stretch * stretch
        marginal = prices[:, 1:] * costs
        slopes = 1 / (2 * bends * marginal * stretch + floor / shares + ceiling / room)
        push = totals**-2 - prices[:, :1] - marginal + target / shares - target / room
        spare = self.limits - self.regions.used(shares, self.sizes) - whole / prices
        gains, dearer = self.coupled(totals, slopes, costs, slack / prices, push, spare)
        more = slopes * (push + gains - dearer[:, :1] - costs * dearer[:, 1:])
        step = _Point(
            more,
            -more,
            (whole - slack * dearer) / prices - slack,
            (target - floor * more) / shares - floor,
            (target + ceiling * more) / room - ceiling,
            dearer,
        )
        falls = [-(change / now).min() for now, change in zip(point, step, strict=True)]
        # The odds and 1 / K are far from linear near their poles.
        poles = (bends * more * stretch).max(), (-self.information @ more / totals).max()
        length = 1 / max(1, max(falls) / TO_BOUNDARY, 2 * max(poles))
        return _Point(*(x + length * dx for x, dx in zip(point, step, strict=True))), length

    def coupled(
        self, totals: Array, slopes: Array, costs: Array, give: Array, push: Array, spare: Array
    ) -> tuple[Array, Array]:
        """The changes of each coordinate's 1 / K^2, and of each client's two prices.

        In units that make each part's own matrix I, they solve x = u + Z'p and p = v + Z x.
        """
        information, weighted = self.information, slopes * self.sizes
        # Gram-Schmidt on the normals 1 and `costs`, which can be nearly parallel.
        first = weighted.sum(axis=1, keepdims=True) + give[:, :1]
        mean = np.vecdot(weighted, costs)[:, None] / first
        rest = costs - mean
        second = np.vecdot(weighted * rest, rest)[:, None] + mean**2 * give[:, :1] + give[:, 1:]
        normals = np.stack([weighted, weighted * rest], axis=1)
        spare = np.hstack([spare[:, :1], spare[:, 1:] - mean * spare[:, :1]])
        squares = np.hstack([first, second])
        rows = np.sqrt(information[:, None] / squares)
        columns = (self.sizes * totals**3 / 2 + information @ weighted) ** -0.5
        direct = np.vecdot(normals, push[:, None]) - spare
        u, v = -columns * (information @ (weighted * push)), (rows * direct).ravel()
        z = (rows[:, :, None] * normals * columns).reshape(len(v), -1)
        if len(u) <= len(v):
            x = np.linalg.solve(np.eye(len(u)) - z.T @ z, u + v @ z)
        else:
            x = u + np.linalg.solve(np.eye(len(v)) - z @ z.T, v + z @ u) @ z
        dearer = (direct + normals @ (columns * x)) / squares
        dearer[:, :1] -= mean * dearer[:, 1:]
        return columns * x, dearer
