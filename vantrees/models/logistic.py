"""Envelopes for logistic regression, where a row z has information mu (1 - mu) zz'."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.models.laws import Logistic
from vantrees.numerics.matrices import Indices, upper_factor
from vantrees.privacy import Score
from vantrees.study.priors import Ball, Box, Prior
from vantrees.tables.factors import ABOVE, UNDERFLOW, UNIT, gram, lengths, skewness

# Every variance is taken to be at least that at these log-odds, which is the safe side.
LARGEST_LOG_ODDS = 30
# Above the rounding of a sum of 2,000 products, or of cosh and a root.
SLACK = 1e-11
DEPENDENT = 1e-9  # a column with a smaller share of its length outside the earlier ones


class Envelope:
    """For each row, the largest mu (1 - mu) over the prior's support."""

    def __init__(self, prior: Prior, names: Sequence[str]) -> None:
        self.prior = prior
        self.centre: Array = np.zeros(len(names))
        if isinstance(prior, Box | Ball) and prior.centre is not None:
            self.centre = checks.per_parameter("centre", prior.centre, names, absent=0.0)
        if isinstance(prior, Box):
            self.widths = checks.per_parameter("box", prior.half_widths, names)

    def variances(self, rows: Array, places: Indices) -> Array:
        """The columns of `rows` belong to the parameters at `places`. Both may be stacks.

        The log-odds z'theta stay within sum |z_j| a_j of z'centre on a box, and within R |z| on
        a ball. The variance is largest at the end that is nearer to zero. Each is 1/4, or so far
        above the truth that the square of its rounded root is too.
        """
        if not (centre := self.centre[places][..., None, :]).any():
            return np.full(rows.shape[:-1], Logistic.variance)
        if isinstance(self.prior, Ball):
            reach = self.prior.radius * np.linalg.norm(rows, axis=-1)
        else:
            reach = np.vecdot(np.abs(rows), self.widths[places][..., None, :])
        reach += SLACK * (reach + np.vecdot(np.abs(rows), np.abs(centre)))
        nearest = np.clip(np.abs(np.vecdot(rows, centre)) - reach, 0, LARGEST_LOG_ODDS)
        shares: Array = np.minimum((1 + SLACK) / np.cosh(nearest / 2) ** 2, 1)
        return Logistic.variance * shares


def even_score(rank: int) -> Score:
    """`score`, where each row is a person and has the variance 1/4."""
    return Score("radius", (1 + SLACK) * math.sqrt(rank / Logistic.variance))


def score(factor: Array, blocks: Iterable[tuple[Array, Array]]) -> Score:
    """The root mean square, over people, of the largest length of the whitened score.

    A row's score is (y - mu) z with |y - mu| <= 1. With h its leverage in the design T weighted by
    the variances v, and m the number of its person's rows, R^2 = sum h d for d = m / v. A block has
    rows of T, and their d. The `factor` is near T's.

    Any invertible X gives B = TX the same leverages, so sum h d <= Tr B'DB / lambda_min(B'B). A
    column that is left out of that adds at most max d.
    """
    turn = _whitener(factor)
    rank, squares, sums, most = turn.shape[1], np.zeros(len(turn)), [], 0.0
    product, error = np.zeros((rank, rank)), 0.0
    for rows, weights in blocks:
        part, rounding = gram(whitened := rows @ turn)
        product += part
        error += float(rounding + UNIT * np.linalg.norm(product))
        sums.append(math.fsum(weights * np.vecdot(whitened, whitened)))
        squares, most = squares + lengths(rows) ** 2, max(most, weights.max())
    # From the computed B to the true one. T's entries have a rounding of their own.
    sizes = (len(turn) + 2) * UNIT * np.sqrt(squares) + UNDERFLOW
    apart = ABOVE * sizes @ np.linalg.norm(turn, axis=1)
    least = math.sqrt(max(1 - float(skewness(product, error)), 0)) - apart
    within = ((sum(sums) ** 0.5 + most**0.5 * apart) / least) ** 2 if least > 0.5 else math.inf
    total = min(within + (min(factor.shape) - rank) * most, min(factor.shape) * most)
    return Score("radius", (1 + SLACK / 10) * math.sqrt(total))


def _whitener(factor: Array) -> Array:
    """The inverse triangle of the columns that are clearly independent, with zeros for the rest."""
    pivots = np.abs(upper_factor(factor).diagonal())
    used = np.flatnonzero(pivots > DEPENDENT * lengths(factor)[: len(pivots)])
    turn = np.zeros((factor.shape[1], len(used)))
    turn[used] = np.linalg.inv(upper_factor(factor[:, used]))
    return turn
