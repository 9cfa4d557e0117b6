"""Maximum likelihood for a regression, by Newton's method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import Indices, reciprocal, upper_factor

STEPS, LONGEST, SHORTEST = 200, 5.0, 1e-9  # a step's length is the largest change in a predictor
COLLINEAR = 1e-9  # a singular value, with columns of length 1
COLLAPSED = 1e-11  # the share of its first information that some direction has left


class NoFit(InputError):
    """The table is well formed, but does not determine the coefficients."""


class Family(NamedTuple):
    """A row's log-likelihood is y eta - t `cumulant`(eta), which has the derivatives `moments`."""

    link: Callable[[Array], Array]
    cumulant: Callable[[Array], Array]
    moments: Callable[[Array], tuple[Array, Array]]


def _chances(eta: Array) -> tuple[Array, Array]:
    odds = np.exp(eta)
    return odds / (1 + odds), odds / (1 + odds) ** 2


NORMAL = Family(lambda m: m, lambda eta: eta**2 / 2, lambda eta: (eta, np.ones_like(eta)))
LOGISTIC = Family(lambda m: np.log(m / (1 - m)), lambda eta: np.logaddexp(0, eta), _chances)
# An exponential time has the likelihood of a Poisson count over that time.
RATES = Family(np.log, np.exp, lambda eta: (np.exp(eta), np.exp(eta)))


@dataclass(frozen=True)
class Sample:
    """Rows with the slopes' columns `x`, responses `y`, exposures `t` and `weights`.

    Those from each of `starts` on share an intercept. `names` are the coefficients'.
    """

    x: Array
    y: Array
    t: Array
    weights: Array
    starts: Indices
    names: Sequence[str]

    def sums(self, values: Array) -> Array:
        """For each intercept, over its rows."""
        return np.asarray(np.add.reduceat(values, self.starts))

    def spread(self, values: Array) -> Array:
        """For each row, its intercept's."""
        if not len(self.starts):
            return np.zeros((len(self.y), *values.shape[1:]))
        return values.repeat(np.diff(self.starts, append=len(self.y)), axis=0)

    def means(self, columns: Array, masses: Array) -> Array:
        return self.sums(masses[:, None] * columns) / self.sums(masses)[:, None]


def fit(sample: Sample, family: Family) -> tuple[Array, Array]:
    """The coefficients, and each row's linear predictor.

    Centring the columns eliminates the intercepts, so a step is linear in the rows however many
    sites have their own. Under separation the steps never shrink, and the information along them
    dies away.
    """
    exposures, totals = sample.weights * sample.t, sample.weights * sample.y
    intercepts = _start(sample, family)
    eta = sample.spread(intercepts)
    first = exposures * family.moments(eta)[1]
    centres = sample.means(sample.x, first)
    basis = _whitening(sample, sample.x - sample.spread(centres), first)
    z, slopes = (sample.x - sample.spread(centres)) @ basis, np.zeros(len(basis))
    step: Array = slopes
    for _ in range(STEPS):
        means, variances = family.moments(eta)
        residuals, masses = totals - exposures * means, exposures * variances
        middles = sample.means(z, masses)
        centred = z - sample.spread(middles)
        information = centred.T @ (masses[:, None] * centred)
        left = [*np.linalg.eigvalsh(information), *sample.sums(masses) / sample.sums(first)]
        if min(left) < COLLAPSED:
            break
        step = np.linalg.solve(information, residuals @ centred)
        shifts = sample.sums(residuals) / sample.sums(masses) - middles @ step
        change = z @ step + sample.spread(shifts)
        share = 1 if family is NORMAL else _share(family, totals, exposures, eta, change)
        slopes, intercepts = slopes + share * step, intercepts + share * shifts
        eta = eta + share * change
        if np.abs(change).max() <= SHORTEST * (np.abs(sample.y).max() if family is NORMAL else 1):
            slopes = basis @ slopes
            return np.append(intercepts - centres @ slopes, slopes), eta
        if family is not NORMAL and np.abs(eta).max() > limits.PREDICTOR:
            break
    raise _separation(sample, basis @ step)


def common_follow_up(rates: Array, weights: Array, events: float) -> float:
    """The t with sum weights (1 - exp(-t rates)) = events. That is concave, so Newton's method
    rises to it. If every row has an event, it leaves out half of the lightest."""
    time, events = 0.0, min(events, weights.sum() - weights.min() / 2)
    for _ in range(10 * STEPS):
        short = events + weights @ np.expm1(-time * rates)
        time += (step := short / ((weights * rates) @ np.exp(-time * rates)))
        if step < 1e-13 * time:
            break
    return float(time)


def _start(sample: Sample, family: Family) -> Array:
    """The intercepts without any slope."""
    totals, exposures = sample.weights * sample.y, sample.weights * sample.t
    if not (exposures.any() and sample.sums(exposures).all()):
        raise NoFit("every time is 0, in the table or at a site with its own intercept.")
    means = sample.sums(totals) / sample.sums(exposures)
    checked = np.append(totals.sum() / exposures.sum(), means)
    is_extreme = (checked == 0) & (family is not NORMAL) | (checked == 1) & (family is LOGISTIC)
    for place in np.flatnonzero(is_extreme).tolist():
        which = "every row has an event" if checked[place] else "no row has an event"
        if place:
            raise NoFit(f"{which} under {sample.names[place - 1]}. Use a common intercept.")
        raise NoFit(
            f"{which}, so there is nothing to fit. Check how the outcome is coded, or give a "
            "baseline in place of fit."
        )
    return family.link(means)


def _whitening(sample: Sample, centred: Array, masses: Array) -> Array:
    """B such that the centred columns times B are orthonormal under the masses."""
    roots, width = np.sqrt(masses)[:, None], centred.shape[1]
    units = reciprocal(np.linalg.norm(roots * sample.x, axis=0))
    upper = np.vstack([upper_factor(roots * centred * units), np.zeros((width, width))])
    _, sizes, directions = np.linalg.svd(upper, full_matrices=False)
    if (is_blind := sizes < COLLINEAR).any():
        names = _slopes(sample, np.linalg.norm(directions[is_blind], axis=0) > 1e-6)
        flaw = "are collinear" if names[1:] else "is constant"
        where = " within each site" * (len(sample.starts) > 1)
        raise NoFit(
            f"{checks.some(names, 6)} {flaw}{where}, so no one fit is the best. Leave "
            f"{'one' if names[1:] else 'it'} out of covariates."
        )
    return np.asarray(units[:, None] * directions.T / sizes)


def _share(family: Family, totals: Array, exposures: Array, eta: Array, change: Array) -> float:
    """Of a step, one that does not lower the likelihood. A short step never overshoots."""

    def likelihood(at: Array) -> float:
        return float(totals @ at - exposures @ family.cumulant(at))

    length = float(np.abs(change).max())
    share = LONGEST / max(length, LONGEST)
    while share * length > 0.5 and likelihood(eta + share * change) < likelihood(eta):
        share /= 2
    return share


def _separation(sample: Sample, step: Array) -> NoFit:
    moves = np.abs(step) * np.ptp(sample.x, axis=0)
    names = _slopes(sample, moves >= 0.05 * moves.max(initial=0))
    return NoFit(
        f"the events are separated by {checks.some(names, 6)}: the fit would be infinite or nearly "
        "so, as for a level with no events. Leave out such a covariate, merge its rare levels, or "
        "state the coefficients in place of fit."
    )


def _slopes(sample: Sample, marks: Array) -> list[str]:
    return [sample.names[len(sample.starts) + place] for place in np.flatnonzero(marks).tolist()]
