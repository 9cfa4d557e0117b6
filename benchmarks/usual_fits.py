"""The covariances that statsmodels reports, with no privacy."""

import warnings

import numpy as np
import statsmodels.api as sm

from benchmarks.described import HAZARDS, LINEAR, LOGISTIC


def by_statsmodels(model, rows, coefficients, weights, follow_up=1.0, sigma=1.0):
    """From a fit to each row's expected outcome, which finds these coefficients again.

    A time at a constant hazard has the likelihood of a Poisson count, with that time as exposure.
    """
    eta, more = rows @ coefficients, {"var_weights": np.asarray(weights, float)}
    if model in (LINEAR, LOGISTIC):
        family = sm.families.Gaussian() if model == LINEAR else sm.families.Binomial()
        mean = family.fitted(eta)
    else:
        rate = np.exp(eta)
        time = -np.expm1(-rate * follow_up) / rate if model == HAZARDS else follow_up + 0 * rate
        family, mean, more["exposure"] = sm.families.Poisson(), rate * time, time
    with warnings.catch_warnings(action="ignore"):  # that the fit is perfect
        fit = sm.GLM(mean, rows, family, **more).fit(scale=float(sigma**2), method="newton")
    np.testing.assert_allclose(fit.params, coefficients, atol=1e-6)
    return fit.cov_params()


def with_times(rng, rows, rates, follow_up):
    """A data frame with an exponential time for each row, censored at `follow_up`."""
    times = rng.exponential(1 / rates)
    return rows.assign(time=np.minimum(times, follow_up), event=times < follow_up)
