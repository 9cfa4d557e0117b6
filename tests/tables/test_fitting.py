"""`fit = true`, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.optimize import linprog

import vantrees as vt
from tests.tables.pilots import HAZARDS, LINEAR, LOGISTIC, POISSON, coefficients, pilot, study
from vantrees.models.assumed import fitting

PUBLIC = {"privacy": {"public": True}}


def reference(name, frame, terms):
    if name == LINEAR:
        return smf.ols(f"y ~ {terms}", frame).fit()
    if name == LOGISTIC:
        return smf.glm(f"ill ~ {terms}", frame, family=sm.families.Binomial()).fit(tol=1e-13)
    exposed = {"family": sm.families.Poisson(), "exposure": frame.years}
    return smf.glm(f"visits ~ {terms}", frame, **exposed).fit(tol=1e-13)


def ours(name):
    return name.replace("Intercept", "intercept").replace("[T.", "[").replace("site[", "intercept[")


@pytest.mark.parametrize("name", [LINEAR, LOGISTIC, POISSON])
@pytest.mark.parametrize(
    ("model", "terms"),
    [
        ({}, "arm + age + stage"),
        ({"covariates": ["arm*age", "stage", "arm:stage"]}, "arm*age + stage + arm:stage"),
        ({"covariates": ["arm", "age"], "intercept": "site"}, "0 + site + arm + age"),
        ({"covariates": ["arm", "age"], "intercept": "none"}, "0 + arm + age"),
    ],
)
def test_coefficients_and_the_open_error_are_those_of_statsmodels(name, model, terms):
    problem, fit = study(name, pilot(), PUBLIC, **model), reference(name, pilot(), terms)
    assert coefficients(problem) == pytest.approx(fit.params.rename(ours).to_dict(), rel=1e-7)
    assert vt.lower_bound(problem).rmse == pytest.approx(fit.bse["arm"], rel=1e-5)


def test_hazards_agree_with_coxs_fit():
    frame = pilot(4000)[["arm", "age", "time", "died", "years"]]
    problem = study(HAZARDS, frame, PUBLIC, site=None, covariates=["arm", "age"])
    cox = smf.phreg("time ~ arm + age", frame, status=frame.died).fit()
    exact = smf.glm(
        "died ~ arm + age", frame, family=sm.families.Poisson(), exposure=frame.time
    ).fit(tol=1e-13)
    assert coefficients(problem) == pytest.approx(exact.params.rename(ours).to_dict(), rel=1e-7)
    assert coefficients(problem)["arm"] == pytest.approx(cox.params[0], abs=0.01)
    assert vt.lower_bound(problem).rmse == pytest.approx(cox.bse[0], rel=0.02)


@pytest.mark.parametrize("everyone", [False, True])
def test_a_common_follow_up_gives_the_number_of_events(everyone):
    frame = pilot().assign(died=1) if everyone else pilot()
    problem = study(HAZARDS, frame, follow_up=None)
    expected = sum(client.n * client.population.mean for client in problem.clients)
    assert expected == pytest.approx(frame.died.sum() - everyone / 2)
    assert any("No follow_up is stated" in line for line in problem.assumptions)


def test_what_is_stated_wins_and_the_typical_record_keeps_its_rate():
    frame = pilot()
    fitted = coefficients(study(LOGISTIC, frame))
    stated = {"assume": {"fit": True, "ratios": {"arm": 0.5, "age": 1}}}
    middle = fitted["intercept"] + fitted["age"] * frame.age.mean()
    expected = fitted | {"intercept": middle, "arm": np.log(0.5), "age": 0}
    assert coefficients(study(LOGISTIC, frame, stated)) == pytest.approx(expected)
    assert study(LINEAR, frame, sigma=7).clients[0].population.sigma == 7


def test_a_large_offset_and_small_units_change_no_slope():
    frame = pilot()
    moved = frame.assign(age=(frame.age + 1e5) * 1e-12)
    one, other = (coefficients(study(LOGISTIC, each)) for each in (frame, moved))
    assert (other["arm"], other["age"] * 1e-12) == pytest.approx((one["arm"], one["age"]), rel=1e-8)


FRAME = pilot()
SAFE = FRAME.stage != "III"


@pytest.mark.parametrize(
    ("name", "columns", "model", "cause"),
    [
        (LOGISTIC, {"ill": 1 * (FRAME.age > 61)}, {}, "separated by .*age"),
        (LOGISTIC, {"ill": FRAME.ill * SAFE}, {}, r"separated by stage\[III\]:"),
        (LOGISTIC, {"ill": FRAME.ill | FRAME.arm}, {}, "separated by arm:"),
        (POISSON, {"visits": FRAME.visits * FRAME.arm}, {}, "separated by arm:"),
        (HAZARDS, {"died": FRAME.died * SAFE}, {}, r"separated by stage\[III\]:"),
        (LOGISTIC, {"ill": 0}, {}, "no row has an event, so"),
        (LOGISTIC, {"ill": 1}, {}, "every row has an event, so"),
        (HAZARDS, {"died": 0}, {}, "no row has an event, so"),
        (HAZARDS, {"time": 0}, {}, "every time is 0"),
        (
            POISSON,
            {"visits": FRAME.visits * (FRAME.site != "north")},
            {"intercept": "site"},
            r"no row has an event under intercept\[north\]",
        ),
        (LINEAR, {"age": 3.3 * FRAME.arm + 7}, {}, "arm, age are collinear"),
        (LOGISTIC, {"age": 0.1}, {}, "age is constant"),
        (LINEAR, {"arm": FRAME.site == "east"}, {"intercept": "site"}, "constant within each site"),
        (LINEAR, {"y": FRAME.age / 3}, {}, "no noise left"),
        (LINEAR, {"y": 0}, {}, "no noise left"),
        (LINEAR, {"stage": FRAME.stage.mask(FRAME.index == 4, "IV")}, {}, r"stage\[IV\] would be"),
        (
            LINEAR,
            {"site": FRAME.site.mask(FRAME.index < 5, "west")},
            {"intercept": "site"},
            r"intercept\[west\] would be fitted",
        ),
    ],
)
def test_a_fit_that_does_not_exist_or_would_tell_a_row_is_refused(name, columns, model, cause):
    with pytest.raises(vt.InputError, match=cause):
        study(name, FRAME.assign(**columns), **model)


def test_few_people_are_not_fitted():
    with pytest.raises(vt.InputError, match="at least 11 people"):
        study(LINEAR, FRAME[:10])


def test_separation_is_what_a_linear_program_finds():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        x = np.column_stack([rng.uniform(size=(24, 2)) < 0.25, rng.normal(size=24)])
        y = 1.0 * (rng.logistic(size=24) < x @ [1, -1, 2])
        signed = np.column_stack([np.ones(24), x]) * (2 * y - 1)[:, None]
        if np.linalg.matrix_rank(signed) < 4:
            continue
        is_separated = (
            linprog(-signed.sum(axis=0), -signed, np.zeros(24), bounds=(-1, 1)).fun < -1e-7
        )
        sample = fitting.Sample(x, y, np.ones(24), np.ones(24), np.array([0]), list("abcd"))
        try:
            fitting.fit(sample, fitting.LOGISTIC)
        except fitting.NoFit:
            ones = sm.add_constant(x)
            assert is_separated or sm.GLM(y, ones, sm.families.Binomial()).fit().bse.max() > 1000
        else:
            assert not is_separated
        verdicts.append(is_separated)
    assert 20 < sum(verdicts) < len(verdicts) - 20


def test_a_rare_event_with_a_large_effect_is_no_separation():
    counts = pd.DataFrame({"arm": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "n": [10**9, 3, 20, 25]})
    problem = study(LOGISTIC, counts, site=None, covariates=["arm"], weight="n")
    assert coefficients(problem)["arm"] == pytest.approx(np.log(25 / 20 * 10**9 / 3))
