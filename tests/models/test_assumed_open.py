"""With no privacy, the floor at assumed coefficients is the variance of the usual fit."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.regression.linear_model import GLS
from statsmodels.stats.power import NormalIndPower

import vantrees as vt
from benchmarks.described import ARM, HAZARDS, LINEAR, LOGISTIC, MODELS, OWN, POISSON, people, study
from benchmarks.usual_fits import by_statsmodels, with_times
from tests.oracles import assert_tight

PUBLIC = {"public": True}
STAGE = {"levels": {"I": 0.5, "II": 0.3, "III": 0.2}}
AGE = {"mean": 60, "sd": 10}


def floor(document, **loss):
    return vt.lower_bound(vt.load(document | {"loss": loss} if loss else document))


def planned(model, population, assume, clients, **settings):
    return study(model, population, {}, ["arm"], clients, PUBLIC, **settings) | {"assume": assume}


def pooled(document, points=29):
    """All sites' people, with their expected numbers as weights and their site's own settings."""
    parts = []
    for at, client in enumerate(document["clients"]):
        table = people(document["population"] | client.get("population", {}), points)
        own = (document["model"] | client).get("follow_up", 1)
        table["follow_up"] = table[own] if isinstance(own, str) else own
        size = client["n"] * client.get("count", 1) / client.get("sigma", 1) ** 2
        parts.append(table.assign(site=at, weight=table.weight * size, intercept=1.0))
    return pd.concat(parts, ignore_index=True)


def covariance(model, table, columns, coefficients):
    rows = pd.DataFrame(columns).astype(float)
    values = np.array([coefficients.get(name, 0) for name in rows])
    sigma = OWN[model].get("sigma", 1)
    return by_statsmodels(model, rows, values, table.weight, table.follow_up, sigma)


def assert_agrees(document, expected, rel=2e-6):
    """For each coefficient, and for all together."""
    found = [floor(document, target=[name]).value for name in expected]
    assert found == pytest.approx(np.diag(expected), rel=rel)
    assert floor(document, target=list(expected)).value == pytest.approx(np.trace(expected), rel)


@pytest.mark.parametrize("reference", ["I", "III"])
@pytest.mark.parametrize("model", MODELS)
def test_levels_interactions_and_overrides_agree_with_statsmodels(model, reference):
    first, second = (level for level in STAGE["levels"] if level != reference)
    values = {"intercept": -1.2, "arm": -0.5, f"stage[{first}]": 0.4, f"arm:stage[{second}]": 0.8}
    later = {"stage": {"levels": {"III": 0.9, "I": 0.1}}, "arm": {"share": 0.25}}
    clients = [200, {"n": 70, "count": 3, "population": later}]
    settings = {"covariates": ["arm*stage"], "reference": {"stage": reference}}
    population = {"arm": ARM, "stage": STAGE}
    document = planned(model, population, {"coefficients": values}, clients, **settings)
    table = pooled(document)
    stages = {f"stage[{level}]": table.stage == level for level in (first, second)}
    products = {f"arm:{name}": table.arm * x for name, x in stages.items()}
    expected = covariance(
        model, table, {**table[["intercept", "arm"]], **stages, **products}, values
    )
    assert_agrees(document, expected)
    contrast = pd.Series({"arm": 1, f"arm:stage[{second}]": 1})
    bound = floor(document, contrast=contrast.to_dict())
    assert bound.strength == "certified"
    variance = contrast @ expected.loc[contrast.index, contrast.index] @ contrast
    assert bound.value == pytest.approx(variance, rel=2e-6)


@pytest.mark.parametrize("model", MODELS)
def test_a_continuous_covariate_and_a_baseline_agree_with_statsmodels(model):
    """The baseline is a control's at the study's mean age, whatever a site's own mean is."""
    slopes = {"arm": 0.7, "age": 0.04, "arm:age": -0.02}
    older = {"n": 150, "population": {"age": {"mean": 72, "sd": 6}}}
    assume, terms = {"baseline": 0.2, "coefficients": slopes}, list(slopes)
    document = planned(model, {"arm": ARM, "age": AGE}, assume, [400, older], covariates=terms)
    table = pooled(document)
    link = {LINEAR: 0.2, LOGISTIC: special.logit(0.2)}.get(model, math.log(0.2))
    columns = {**table[["intercept", "arm", "age"]], "arm:age": table.arm * table.age}
    expected = covariance(model, table, columns, slopes | {"intercept": link - 60 * 0.04})
    assert_agrees(document, expected, rel=1e-5)
    assert floor(document).strength == "numerical"


@pytest.mark.parametrize("model", [POISSON, HAZARDS])
def test_follow_up_varies_by_person_and_by_site(model):
    population = {"arm": ARM, "years": {"range": [1, 4]}}
    assume, clients = {"baseline": 0.3, "ratios": {"arm": 0.6}}, [300, {"n": 90, "follow_up": 0.5}]
    document = planned(model, population, assume, clients, covariates=["arm"], follow_up="years")
    table, values = pooled(document), {"intercept": math.log(0.3), "arm": math.log(0.6)}
    assert_agrees(document, covariance(model, table, table[list(values)], values), rel=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_an_intercept_for_each_site_agrees_with_statsmodels(model):
    own = [{"name": f"s{n}", "n": n, "population": {"arm": {"share": n / 100}}} for n in (20, 70)]
    values = {"intercept[s20]": -2, "intercept[s70]": 0.3, "arm": 0.5}
    document = planned(model, {"arm": ARM}, {"coefficients": values}, own, intercept="site")
    table = pooled(document)
    columns = dict(zip(values, [table.site == 0, table.site == 1, table.arm], strict=True))
    assert_agrees(document, covariance(model, table, columns, values))


def test_two_means_with_each_site_its_own_sigma():
    document = planned(LINEAR, {"arm": {"share": 0.3}}, {}, [100, {"n": 50, "sigma": 4}])
    assert_tight(floor(document), 1 / (0.3 * 0.7 * (100 / 1.5**2 + 50 / 4**2)))


def test_a_trial_sized_by_statsmodels_has_its_power():
    n = NormalIndPower().solve_power(0.5 / 1.5, power=0.8, alpha=0.05)
    bound = floor(planned(LINEAR, {"arm": ARM}, {"coefficients": {"arm": 0.5}}, [2 * round(n)]))
    assert special.ndtr(0.5 / bound.rmse - 1.96) == pytest.approx(0.8, abs=0.002)


def test_an_odds_ratio_has_woolfs_variance():
    document = planned(LOGISTIC, {"arm": ARM}, {"baseline": 0.2, "ratios": {"arm": 0.5}}, [900])
    assert_tight(floor(document), 1 / 90 + 1 / 360 + 1 / 50 + 1 / 400)


@pytest.mark.parametrize(("share", "follow_up"), [(0.5, 3), (0.5, 1e-3), (0.5, 500), (0.25, 3)])
def test_a_hazard_ratio_of_one_has_schoenfelds_variance(share, follow_up):
    document = planned(
        HAZARDS, {"arm": {"share": share}}, {"median": 2}, [600], follow_up=follow_up
    )
    events = 600 * (1 - 0.5 ** (follow_up / 2))
    assert_tight(floor(document), 1 / (share * (1 - share) * events), short=1e-5)


def test_a_hazard_ratio_has_the_variance_of_coxs_fit():
    """Cox's fit loses a little to the baseline's freedom, and the sample moves it by about 1%."""
    rng, n, slopes = np.random.default_rng(0), 10_000, {"arm": math.log(0.7), "age": 0.02}
    assume = {"baseline": 0.25, "coefficients": slopes}
    document = planned(HAZARDS, {"arm": ARM, "age": AGE}, assume, [n], follow_up=4)
    rows = pd.DataFrame({"arm": rng.integers(2, size=n), "age": rng.normal(60, 10, n)})
    rates = 0.25 * np.exp((rows - [0, 60]) @ pd.Series(slopes))
    table = with_times(rng, rows, rates, follow_up=4)
    fit = PHReg(table.time, rows, table.event).fit()
    for name, variance in zip(rows, fit.bse**2, strict=True):
        assert variance == pytest.approx(floor(document, target=[name]).value, rel=0.03)


@pytest.mark.parametrize(("n", "icc"), [(1, 0.3), (20, 0.05), (500, 0.01), (50, 0.9)])
def test_a_cluster_trial_has_the_design_effect(n, icc):
    settings = {"sigma": 3 * math.sqrt(1 - icc), "site_sd": 3 * math.sqrt(icc)}
    arms, clients = {"arm": ARM | {"per": "site"}}, [{"n": n, "count": 30}]
    bound = floor(planned(LINEAR, arms, {}, clients, **settings))
    assert_tight(bound, 4 * 3**2 / (30 * n) * (1 + (n - 1) * icc))
    assert bound.strength == "certified"


@pytest.mark.parametrize("model", [LOGISTIC, POISSON, HAZARDS])
def test_a_cluster_trial_of_events_is_just_below_its_exact_information(model):
    """Each cluster's likelihood is integrated over its deviation, and differentiated."""
    n, sd, arms = 40, 0.3, {"arm": ARM | {"per": "site"}}
    values, clients = {"intercept": -1.0, "arm": -0.4}, [{"n": n, "count": 20}]
    document = planned(model, arms, {"coefficients": values}, clients, site_sd=sd)
    rng, (u, weights) = np.random.default_rng(0), special.roots_hermitenorm(60)
    time, variance, trials = OWN[model].get("follow_up"), 0, 20_000
    for eta in -1.0, -1.4:
        drawn, nodes = eta + sd * rng.standard_normal((trials, 1)), eta + sd * u
        if model == LOGISTIC:
            events, cost = rng.binomial(n, special.expit(drawn)), n * np.logaddexp(0, nodes)
        elif model == POISSON:
            events, cost = rng.poisson(n * time * np.exp(drawn)), n * time * np.exp(nodes)
        else:
            times = rng.exponential(np.exp(-drawn), (trials, n))
            events = (times < time).sum(axis=1, keepdims=True)
            cost = times.clip(max=time).sum(axis=1, keepdims=True) * np.exp(nodes)
        scores = special.softmax(events * nodes - cost + np.log(weights), axis=1) @ u / sd
        variance += 1 / (10 * np.mean(scores**2))
    assert 0.99 < variance / floor(document).value < 1.04


@pytest.mark.parametrize(
    "site_sd", [{"intercept": 0.5}, {"arm": 0.2}, {"intercept": 2, "ill": 0.3}]
)
def test_random_effects_add_to_each_sites_covariance(site_sd):
    clients = [120, {"n": 15, "count": 4, "population": {"ill": {"share": 0.7}}}]
    population = {"arm": {"share": 0.4}, "ill": {"share": 0.2}}
    document = planned(LINEAR, population, {}, clients, site_sd=site_sd)
    names, total = ["intercept", "arm", "ill"], 0
    spread = np.diag([site_sd.get(name, 0) ** 2 for name in names])
    for (_, table), count in zip(pooled(document).groupby("site"), (1, 4), strict=True):
        total += count * np.linalg.inv(count * covariance(LINEAR, table, table[names], {}) + spread)
    assert_agrees(document, pd.DataFrame(np.linalg.inv(total), names, names))


def test_random_effects_agree_with_generalised_least_squares():
    """The records' own covariance, on sites whose arms have exactly their shares."""
    sizes, site_sd = [8, 20, 40, 12], {"intercept": 0.6, "arm": 0.4}
    document = planned(LINEAR, {"arm": {"share": 0.25}}, {}, sizes, site_sd=site_sd)
    rows = pd.DataFrame({"intercept": 1.0, "arm": np.tile([1, 0, 0, 0], 20)})
    site, moves = np.repeat(range(4), sizes), (rows * pd.Series(site_sd)).to_numpy()
    records = 1.5**2 * np.eye(80) + (site[:, None] == site) * (moves @ moves.T)
    assert_agrees(document, GLS(np.zeros(80), rows, records).fit().cov_params(scale=1))
