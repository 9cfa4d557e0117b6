"""A study that is valid, but probably not the one that was meant, gets a note."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import vantrees as vt
from tests.models.test_assumed_input import ARM, NAME, RATIOS, loaded
from tests.tables import pilots
from tests.tables.pilots import HAZARDS, LINEAR, LOGISTIC, POISSON

FRAME = pilots.pilot()
AGE = ARM, f"{ARM}\nage = {{ mean = 60, sd = 10 }}"
PRODUCT = NAME, f'{NAME}\ncovariates = ["arm*age"]'
SURVIVAL = NAME, f'name = "{HAZARDS}"'
CLUSTERS = ARM, 'arm = { share = 0.5, per = "site" }', "n = 300", "n = 30\ncount = 10"
OWN = NAME, f'{NAME}\nintercept = "site"', "n = 300", 'name = "a"\nn = 300\n[[clients]]\nn = 200'


def notes(problem):
    return " ".join(vt.lower_bound(problem).notes)


def timed(follow_up):
    return NAME, f'name = "{HAZARDS}"\nfollow_up = {follow_up}'


@pytest.mark.parametrize(
    ("doubtful", "mended", "note"),
    [
        (("baseline = 0.2", ""), ("baseline = 0.2", "baseline = 0.5"), "a probability of 50%"),
        (
            (*OWN, "baseline = 0.2", "coefficients = { intercept = { a = -1 } }"),
            (*OWN, "baseline = 0.2", "coefficients = { intercept = 0 }"),
            "No baseline",
        ),
        (SURVIVAL, (*SURVIVAL, "n = 300", "n = 300\nfollow_up = 1"), "No follow_up"),
        (timed(0.02), timed(2), "Fewer than 10 events are"),
        (timed(730), timed(2), "Every record is expected to have its event"),
        (("baseline = 0.2", "baseline = 0.99"), (), "or non-events"),
        (CLUSTERS, (*CLUSTERS, NAME, f"{NAME}\nsite_sd = 0.3"), "correlation of 0"),
        (
            (*AGE, *PRODUCT),
            (*AGE, *PRODUCT, "mean = 60", "mean = 0"),
            "for arm are those where age is 0",
        ),
        (
            (*AGE, RATIOS, "{ age = 1.5 }"),
            (*AGE, RATIOS, "{ age = 1.04 }"),
            "One standard deviation of age",
        ),
    ],
)
def test_a_described_study_is_doubted_until_it_is_mended(doubtful, mended, note):
    assert note in notes(loaded(*doubtful))
    assert notes(loaded(*mended)) == ""


@pytest.mark.parametrize("name", pilots.OUTCOMES)
def test_a_sound_pilot_has_no_note(name):
    assert notes(pilots.study(name, FRAME)) == ""


def test_a_table_has_the_same_doubts():
    assert "where age is 0" in notes(pilots.study(LOGISTIC, FRAME, covariates=["arm*age"]))
    stated = {"assume": {"ratios": {"arm": 0.7}}}
    found = notes(pilots.study(HAZARDS, FRAME, stated, follow_up=None))
    assert "No baseline" in found
    assert "No follow_up" in found


def test_a_follow_up_may_be_the_observed_time_unless_another_column_is():
    stated = {"assume": {"median": 2}}
    assert "too high" in notes(pilots.study(HAZARDS, FRAME, stated, time=None, follow_up="time"))
    assert notes(pilots.study(HAZARDS, FRAME, stated)) == ""


@pytest.mark.parametrize("name", [LINEAR, POISSON])
def test_totals_and_means_are_not_silently_taken_as_each_persons(name):
    model = {"site": None, "follow_up": None, "covariates": ["arm"], "response": "k", "weight": "n"}
    model |= {"sigma": 1} if name == LINEAR else {}
    totals = pd.DataFrame({"arm": [0, 1], "k": [50, 30], "n": [500, 500]})
    assert "their total or their mean" in notes(pilots.study(name, totals, **model))
    tallies = pd.DataFrame({"arm": [0, 0, 1, 1], "k": [0, 1, 0, 1], "n": [450, 50, 470, 30]})
    assert notes(pilots.study(name, tallies, **model)) == ""


def test_published_counts_in_the_wrong_shape_are_told_the_right_one():
    model = {"site": None, "covariates": ["arm"]}
    totals = pd.DataFrame({"arm": [0, 1], "ill": [50, 30], "n": [500, 500]})
    with pytest.raises(vt.InputError, match="events and non-events a row each"):
        pilots.study(LOGISTIC, totals, weight="n", **model)
    with pytest.raises(vt.InputError, match="their number as weight"):
        pilots.study(LOGISTIC, totals.assign(ill=[0, 1]), **model)


def test_overdispersion_is_pearsons():
    rng = np.random.default_rng(0)
    frame = FRAME.assign(visits=rng.poisson(FRAME.years * rng.gamma(0.5, 4, len(FRAME))))
    design = sm.add_constant(frame.arm)
    fit = sm.GLM(frame.visits, design, sm.families.Poisson(), exposure=frame.years).fit()
    found = notes(pilots.study(POISSON, frame, covariates=["arm"]))
    assert f"have {fit.pearson_chi2 / fit.df_resid:.1f} times a Poisson law's variance" in found
