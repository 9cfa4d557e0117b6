"""Envelopes for logistic regression, where a row z has information mu (1 - mu) zz'."""

from collections.abc import Iterable, Sequence

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.models.laws import Logistic
from vantrees.privacy import Score
from vantrees.study.priors import Ball, Box, Prior

# Every variance is taken to be at least that at these log-odds, which is the safe side.
LARGEST_LOG_ODDS = 30
# Far above the rounding error of the few floating-point steps here.
SLACK = 1e-11


class Envelope:
    """For each row, the largest mu (1 - mu) over the prior's support."""

    def __init__(self, prior: Prior, names: Sequence[str]) -> None:
        self.prior = prior
        self.centre: Array = np.zeros(len(names))
        if isinstance(prior, Box | Ball) and prior.centre is not None:
            self.centre = checks.per_parameter("centre", prior.centre, names, absent=0.0)
        if isinstance(prior, Box):
            self.widths = checks.per_parameter("box", prior.half_widths, names)

    def variances(self, rows: Array, places: Sequence[int]) -> Array:
        """The columns of `rows` belong to the parameters at `places`.

        The log-odds z'theta stay within sum |z_j| a_j of z'centre on a box, and within R |z| on
        a ball. The variance is largest at the end that is nearer to zero.
        """
        if not (centre := self.centre[places]).any():
            return np.full(len(rows), Logistic.variance)
        if isinstance(self.prior, Ball):
            reach = self.prior.radius * np.linalg.norm(rows, axis=1)
        else:
            reach = np.abs(rows) @ self.widths[places]
        reach += SLACK * (reach + np.abs(rows) @ np.abs(centre))
        nearest = np.clip(np.abs(rows @ centre) - reach, 0, LARGEST_LOG_ODDS)
        shares: Array = np.minimum((1 + SLACK) / np.cosh(nearest / 2) ** 2, 1)
        return Logistic.variance * shares


def score(blocks: Iterable[tuple[Array, Array, Array | float]]) -> Score:
    """The root mean square, over people, of the largest length of the whitened score.

    A row's score is (y - mu) z with |y - mu| <= 1. With h its leverage in the design weighted by
    the variances v, and m the number of its person's rows, R^2 = sum m h / v. For v = 1/4 and
    m = 1 that is 4p. A block has rows, their v and their m.
    """
    upper, moments = np.zeros((0, 0)), np.zeros((0, 0))  # R and Q' diag(m / v) Q of the rows so far
    for rows, variances, sizes in blocks:
        above = upper.reshape(len(upper), rows.shape[1])
        q, upper = np.linalg.qr(np.vstack([above, rows * np.sqrt(variances)[:, None]]))
        old, new = q[: len(above)], q[len(above) :]
        moments = old.T @ moments @ old + new.T * (sizes / variances) @ new
    return Score("radius", (1 + SLACK) * float(np.sqrt(moments.trace())))
