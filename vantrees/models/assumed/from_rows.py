"""What [assume] takes from a table's rows: the typical record, and with `fit` the coefficients."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.models.assumed import fitting
from vantrees.models.assumed.assumption import Assumption
from vantrees.models.assumed.doubts import Spread
from vantrees.models.assumed.fitting import NoFit
from vantrees.models.coefficients import Coefficients
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.study.outcomes import OUTCOMES, Bernoulli, CensoredExponential, Gaussian, Poisson
from vantrees.tables import terms
from vantrees.tables.cells import Labels
from vantrees.tables.design import DesignMatrix

FITTED = (
    "The coefficients{} were fitted to the table by maximum likelihood, without noise, so they are "
    "not private. The floor takes them as true, and does not allow for their error."
)
BASELINE = (
    "The baseline is for a record at each category's reference, at 0 in each column of zeros and "
    "ones, and at the table's mean in the others."
)
SIGMA = "Sigma is the fit's residual standard deviation, {:.4g}."
FOLLOW_UP = (
    "No follow_up is stated, so every record is followed for {:.4g}, in the unit of the column {}. "
    "Under the fit, that gives the table's number of events."
)
EXPOSURE = "The fit takes each row's count to be over a follow-up of {:g}."
POOLED = "The fit gives all sites the same coefficients, whatever site_sd says."
SUMMARIES = (
    "The fit takes {0} to be that of each of a row's {1}. If it is their total or their mean, the "
    "floor is wrong: state the baseline and the effects in place of fit."
)
DISPERSED = (
    "The table's counts have {:.1f} times a Poisson law's variance. The floor does not count that, "
    "so expect standard errors about {:.1f} times those of this model."
)
OVERDISPERSED = 1.5
NO_NOISE = 1e-10  # residuals of this share of the responses' size are rounding


@dataclass(frozen=True)
class Taken:
    """The coefficients' `values`, and the `settings` of [model] that the table supplies. The
    `exposed` values are computed from one person's or one small site's covariates."""

    values: Array
    assumptions: list[str]
    settings: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    exposed: frozenset[str] = frozenset()


def taken(
    design: DesignMatrix, known: Coefficients, assumption: Assumption, settings: Mapping[str, Any]
) -> Taken:
    typical, count = _typical(design), len(known.intercepts)
    has_baseline = assumption.has_baseline
    said = [BASELINE] * (has_baseline and bool(known.slopes))
    if not assumption.is_fitted:
        values = assumption.values(known, typical)
        exposed = _exposed(design, known, has_baseline * typical * values[count:])
        return Taken(values, said, exposed=exposed)
    is_free = np.isnan(assumption.values(known, typical, np.full(len(known.names), np.nan)))
    is_free[:count] &= not has_baseline
    _refuse_disclosure(design, known, is_free)
    fit = _fitted(design, known, assumption.model, settings)
    values = assumption.values(known, typical, fit.values)
    # The typical record keeps its fitted outcome where a slope is stated.
    values[:count] += is_free[:count] * (typical @ (fit.values - values)[count:])
    fitted = FITTED.format("" if is_free.all() else " that are not stated")
    pooled = [POOLED] * ("site_sd" in settings)
    exposed = _exposed(design, known, has_baseline * typical * values[count:])
    return Taken(
        values, [fitted, *said, *pooled, *fit.assumptions], fit.settings, fit.notes, exposed
    )


def spreads(design: DesignMatrix) -> dict[str, Spread]:
    found = {}
    for name, column in design.values.items():
        if not (isinstance(column, Labels) or ((column == 0) | (column == 1)).all()):
            mean = float(np.average(column, weights=design.weights))
            found[name] = Spread(
                mean, np.average((column - mean) ** 2, weights=design.weights) ** 0.5
            )
    return found


def _typical(design: DesignMatrix) -> Array:
    means = {name: spread.mean for name, spread in spreads(design).items()}

    def coded(name: str) -> Array:
        if isinstance(column := design.values[name], Labels):
            return np.zeros(len(column.names) - 1)
        return np.array([means.get(name, 0.0)])

    return np.concatenate([[], *(terms.columns(map(coded, x)) for x in design.terms.values())])


def _is_tiny(design: DesignMatrix) -> bool:
    return bool(design.sites.people[design.sites.complete > 0].sum() < LEAST_PEOPLE)


def _exposed(design: DesignMatrix, known: Coefficients, shifts: Array) -> frozenset[str]:
    """A baseline's intercept is the baseline less the `shifts`: slopes times columns' means."""
    exposed, used = known.exposed(design), list(compress(known.slopes, shifts))
    tells = used and (_is_tiny(design) or not exposed.isdisjoint(used))
    return exposed.union(known.intercepts if tells else ())


def _refuse_disclosure(design: DesignMatrix, known: Coefficients, is_free: Array) -> None:
    """Reports show the coefficients."""
    if _is_tiny(design):
        hint = "If a row stands for several people, name the column of their number as weight."
        if design.weights is not None:
            hint = "Weights count people only if they are whole."
        raise NoFit(
            f"a fit needs at least {LEAST_PEOPLE} people with a complete row, or it would tell of "
            f"each. State the coefficients instead. {hint}"
        )
    exposed = known.exposed(design)
    if names := [name for name in compress(known.names, is_free) if name in exposed]:
        raise NoFit(
            f"{checks.some(names)} would be fitted to one person or one small site, and tell their "
            "outcomes. Merge rare levels, use a common intercept, or state such a coefficient."
        )


def _fitted(
    design: DesignMatrix, known: Coefficients, model: str, settings: Mapping[str, Any]
) -> Taken:
    outcome, columns, height = OUTCOMES[model], design.outcomes, len(design.order)
    has_rows = design.sites.complete > 0
    groups = has_rows if known.has_own_intercepts else np.ones(len(known.intercepts), bool)
    is_fitted = np.append(groups, np.ones(len(known.slopes), bool))
    starts = design.sites.starts[has_rows][: groups.sum()]
    weights = np.ones(height) if design.weights is None else design.weights
    y = columns["event" if outcome is CensoredExponential else "response"]
    t = columns.get("time", columns.get("follow_up"))
    length = settings.get("follow_up", 1)
    said = [EXPOSURE.format(length)] if outcome is Poisson and t is None else []
    t = np.full(height, float(length)) if t is None else t
    x = design.rows(np.arange(height))[:, bool(known.intercepts) :]
    family = {Gaussian: fitting.NORMAL, Bernoulli: fitting.LOGISTIC}.get(outcome, fitting.RATES)
    sample = fitting.Sample(x, y, t, weights, starts, list(compress(known.names, is_fitted)))
    values, supplied = np.zeros(len(known.names)), {}
    values[is_fitted], eta = fitting.fit(sample, family)
    people = weights.sum() if design.has_counts else height
    correction, notes = people / max(people - is_fitted.sum(), 1), []
    if outcome in (Gaussian, Poisson) and _are_summaries(design, x):
        notes.append(SUMMARIES.format(settings["response"], design.layout.weight))
    elif outcome is Poisson:  # Pearson's dispersion
        means = t * np.exp(eta)
        dispersion = np.average((y - means) ** 2 / means, weights=weights) * correction
        notes += [DISPERSED.format(dispersion, dispersion**0.5)] * bool(dispersion > OVERDISPERSED)
    if outcome is Gaussian and "sigma" not in settings:
        supplied["sigma"] = _sigma(y, eta, weights, correction)
        said = [SIGMA.format(supplied["sigma"])]
    if outcome is CensoredExponential and "follow_up" not in settings:
        supplied["follow_up"] = fitting.common_follow_up(np.exp(eta), weights, float(weights @ y))
        said = [FOLLOW_UP.format(supplied["follow_up"], settings["time"])]
    return Taken(values, said, supplied, notes)


def _are_summaries(design: DesignMatrix, x: Array) -> bool:
    """Whether each row is all the people of its kind, as in a table of totals or of means."""
    if design.weights is None or not design.has_counts or design.weights.mean() < LEAST_PEOPLE:
        return False
    sites = np.arange(len(design.sites.names)).repeat(design.sites.complete)
    return len(np.unique(np.column_stack([sites, x]), axis=0)) == len(x)


def _sigma(y: Array, means: Array, weights: Array, correction: float) -> float:
    sigma = math.sqrt(np.average((y - means) ** 2, weights=weights) * correction)
    if sigma <= NO_NOISE * np.abs(y).max():
        raise NoFit(
            "the response follows from the covariates, with no noise left. Leave out whatever is "
            "measured with it, or give sigma."
        )
    return sigma
