"""What a site's records are drawn from, at assumed coefficients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import Factor, Indices, upper_factor
from vantrees.numerics.special import Numbers
from vantrees.study.outcomes import OUTCOMES, Gaussian, Outcome, Poisson
from vantrees.study.score_rows import ScoreShape

NODES = {1: 15, 2: 7, 3: 4, 4: 3}  # on each axis, by the number of coefficients that vary
SITE_QUADRATURE = "the average over the sites' own coefficients is taken by quadrature."


class Stratum(NamedTuple):
    """A record has one of the `rows` as its covariates, in proportion to the `weights`, and that
    row's `follow_up`. A site lies in one stratum, such as an arm, in proportion to `chance`."""

    rows: Array
    weights: Array
    follow_up: Array
    chance: float = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """The `model` is a key of OUTCOMES. The columns of the rows belong to these `places` among
    `dim` parameters, and have these `coefficients`. A site adds to each its own normal deviation,
    with the `site_sd`. Only a linear model has a `sigma`."""

    model: str
    strata: Sequence[Stratum]
    places: Indices
    dim: int
    coefficients: Array
    site_sd: Array
    sigma: float = 1.0
    randomised: Sequence[int] = ()  # the columns that are allocated by lot; no proof uses them
    # In floats, for each stratum.
    laws: Sequence[Outcome[Array]] = field(init=False)

    def __post_init__(self) -> None:
        if self.size > limits.POPULATION_POINTS:
            raise InputError(
                f"the population takes {self.size:,} points; the limit is "
                f"{limits.POPULATION_POINTS:,}. Use fewer rows, or fewer coefficients in site_sd."
            )
        predictors = (self._predictors(stratum, np.asarray) for stratum in self.strata)
        largest = max(np.abs(each).max() for each in predictors)
        if not (self.outcome is Gaussian or largest <= limits.PREDICTOR):
            raise InputError(
                f"these coefficients give some record a linear predictor of size {largest:.3g}; "
                f"the limit is {limits.PREDICTOR}. Check that each is per unit of its covariate."
            )
        vars(self).update(laws=[self.law(stratum, np.asarray) for stratum in self.strata])
        most = max(law.mean.max() for law in self.laws)
        if self.outcome is Poisson and most > limits.EXPECTED_COUNT:
            raise InputError(
                f"some record expects {most:.3g} events; the limit is {limits.EXPECTED_COUNT:,}. "
                "Check the units of the rate and of follow_up."
            )

    @property
    def outcome(self) -> type[Outcome[Array]]:
        return OUTCOMES[self.model]

    @property
    def score_shape(self) -> ScoreShape:
        return "gaussian-noise" if self.outcome is Gaussian else "any"

    @property
    def size(self) -> int:
        return len(self.deviations[1]) * sum(len(stratum.rows) for stratum in self.strata)

    @property
    def varying(self) -> Indices:
        """The columns whose coefficients differ between sites."""
        return np.flatnonzero(self.site_sd)

    @property
    def is_fixed(self) -> bool:
        """Whether nothing that is drawn for a whole site changes its information."""
        return len(self.strata) == len(self.deviations[1]) == 1

    @property
    def caveats(self) -> list[str]:
        return [SITE_QUADRATURE] * (len(self.deviations[1]) > 1)

    @cached_property
    def deviations(self) -> tuple[Array, Array]:
        """Nodes for a site's deviation, and their masses. A linear model's law needs just one."""
        count = 0 if self.outcome is Gaussian else len(self.varying)
        if count > max(NODES):  # exact for cubics
            nodes, masses = np.sqrt(count) * np.kron([[1], [-1]], np.eye(count)), np.ones(2 * count)
        else:
            axis, shares = np.polynomial.hermite_e.hermegauss(NODES.get(count, 1))
            nodes = np.array(list(product(axis, repeat=count)))
            masses = np.array(list(product(shares, repeat=count))).prod(axis=1)
        shifts = np.zeros((len(masses), len(self.places)))
        shifts[:, self.varying[:count]] = nodes * self.site_sd[self.varying[:count]]
        return shifts, masses / masses.sum()

    def law(self, stratum: Stratum, of: Callable[[Array], Numbers]) -> Outcome[Numbers]:
        """With an entry for each node and each row, in the arithmetic that `of` makes."""
        return OUTCOMES[self.model](self._predictors(stratum, of), stratum.follow_up, self.sigma)

    @cached_property
    def chances(self) -> list[float]:
        return [stratum.chance / sum(s.chance for s in self.strata) for stratum in self.strata]

    @property
    def mean(self) -> float:
        """Of the response: for an event, its chance."""
        each = zip(self.chances, self.strata, self.laws, strict=True)
        masses = self.deviations[1]
        return sum(c * float(np.average(masses @ x.mean, weights=s.weights)) for c, s, x in each)

    @cached_property
    def fisher(self) -> Factor:
        """One record's mean information, in floats. It guides solvers, and no proof rests on it."""
        roots = []
        for chance, stratum, law in zip(self.chances, self.strata, self.laws, strict=True):
            shares = self.deviations[1] @ law.variance * stratum.weights / stratum.weights.sum()
            roots.append(np.sqrt(chance * shares)[:, None] * stratum.rows)
        root = upper_factor(np.vstack(roots))
        return Factor(root) if len(self.places) == self.dim else Factor(root, self.places, self.dim)

    def _predictors(self, stratum: Stratum, of: Callable[[Array], Numbers]) -> Numbers:
        return of(self.coefficients + self.deviations[0]) @ stratum.rows.T
