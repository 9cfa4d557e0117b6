"""[assume] and [population]: what each key means, and one message for each mistake."""

import math
import tomllib

import numpy as np
import pytest

import vantrees as vt

TRIAL = """
[model]
name = "logistic-regression"
[population]
arm = { share = 0.5 }
stage = { levels = { I = 0.5, II = 0.3, III = 0.2 } }
[assume]
baseline = 0.2
ratios = { arm = 0.5 }
[loss]
target = ["arm"]
[privacy]
rho = 0.1
[[clients]]
n = 300
"""
NAME, ARM, RATIOS = 'name = "logistic-regression"', "arm = { share = 0.5 }", "{ arm = 0.5 }"
MISTAKES = [
    ("III = 0.2", "III = 0.3", "stage: the shares of its levels add up to 1.1"),
    ("share = 0.5", "share = 50", "Write 20% as 0.2"),
    (RATIOS, "{ amr = 0.5 }", "'amr'.*arm"),
    (RATIOS, "{ arm = -0.7 }", "the ratio for 'arm'"),
    (RATIOS, "{ stage = { IV = 2 } }", "IV"),
    (RATIOS, "{ stage = { I = 2 } }", "reference"),
    (RATIOS, "{ intercept = 2 }", "Give the baseline"),
    (RATIOS, f"{RATIOS}\ncoefficients = {RATIOS}", "a coefficient and a ratio"),
    (RATIOS, f"{RATIOS}\ncoefficients = {{ intercept = 1 }}", "baseline sets the intercept"),
    (RATIOS, f"{RATIOS}\nfit = true", "fit needs a table"),
    ("baseline = 0.2", "baseline = 20", "baseline.*Write 20% as 0.2"),
    ("baseline = 0.2", 'baseline = "20%"', "'20%'. Write 20% as 0.2"),
    (ARM, "arm = 0.5", "arm is 0.5 for everyone.*share = 0.5"),
    (RATIOS, '{ "arm:stage" = 2 }', "List the interaction in covariates"),
    (NAME, f'{NAME}\nresponse = "stage"', "'stage' would be a covariate too"),
    (NAME, f'{NAME}\ncovariates = "arm + stage"', "List terms apart"),
    (NAME, f"{NAME}\nicc = 0.05", "icc is given as site_sd"),
    (NAME, f'{NAME}\nsubject = "id"', "subject does not go with"),
    (NAME, 'name = "poisson-regression"\nfollow_up = [2, 5]', "^model: follow_up.*that varies"),
    ("baseline = 0.2", "median = 2", "for proportional-hazards"),
    ("[loss]", "[prior]\nbox = 1\n[loss]", r"\[prior\] and \[assume\] are alternatives"),
    (ARM, "arm = { mean = 60 }", "sd"),
    (ARM, "arm = { mean = 6000, sd = 100 }\n#", "per unit of its covariate"),
    (ARM, "arm = { mean = 60, sd = 50, range = [50, 70] }", "no law in that range"),
    (ARM, "arm = { mean = 6, sd = 1, range = [50, 70] }", "outside the range"),
    (ARM, "arm = { share = 0.5, sd = 1 }", "sd does not go with share"),
    (ARM, 'arm = "half"', "cannot read"),
    (NAME, f'{NAME}\ncovariates = ["arm", "age"]', "does not describe 'age'"),
    (NAME, f'{NAME}\ncovariates = ["arm", "__import__(1)"]', "does not describe"),
    (NAME, f'{NAME}\nreference = {{ stage = "V" }}', "'V'"),
    (NAME, f"{NAME}\nsite_sd = {{ age = 1 }}", "'age'"),
    (NAME, f"{NAME}\nsite_sd = -1", "site_sd"),
    (NAME, f'{NAME}\nsite_sd = 1\nintercept = "site"', "are alternatives"),
    (NAME, f"{NAME}\nfollow_up = 2", "follow_up"),
    (NAME, 'name = "linear-regression"\nsigma = 1', "has no ratios"),
    (NAME, 'name = "gaussian-mean"', "assume|population"),
    ("n = 300", "n = 300\npopulation = { amr = { share = 0.1 } }", "'amr' is no covariate"),
    ("n = 300", "n = 300\npopulation = { stage = { levels = { V = 1 } } }", "Give every level"),
]


def edited(*pairs):
    text = TRIAL
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def loaded(*pairs):
    return vt.load(tomllib.loads(edited(*pairs)))


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[x[2] for x in MISTAKES])
def test_a_mistake_gets_one_message(run, write, old, new, message):
    more = ("baseline = 0.2", "") if "6000" in new else ()
    with pytest.raises(vt.InputError, match=message):
        loaded(old, new, *more)
    result = run("bound", write(edited(old, new, *more), "study.toml"))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_a_baseline_holds_at_the_reference_and_at_each_mean():
    more = f"{ARM}\nage = {{ mean = 60, sd = 10 }}"
    problem = loaded(ARM, more, RATIOS, "{ arm = 0.5, age = 1.05, stage = { III = 3 } }")
    values = dict(zip(problem.parameters, problem.prior.centre, strict=True))
    assert values["intercept"] + 60 * values["age"] == pytest.approx(math.log(0.2 / 0.8))
    assert np.exp([values["arm"], values["stage[II]"], values["stage[III]"]]) == pytest.approx(
        [0.5, 1, 3]
    )


def test_letter_case_changes_nothing():
    other = loaded(RATIOS, "{ ARM = 0.5 }", "[assume]\nbaseline", "[Assume]\nBaseline")
    assert vt.lower_bound(other).value == vt.lower_bound(loaded()).value


def test_the_reference_level_is_among_the_assumptions():
    problem = loaded(NAME, f'{NAME}\nreference = {{ stage = "II" }}')
    assert "The reference level of stage is II." in vt.lower_bound(problem).assumptions


def test_over_a_prior_a_population_gives_its_second_moments():
    assume = f"[assume]\nbaseline = 0.2\nratios = {RATIOS}"
    described = loaded(assume, "[prior]\nbox = 2")
    shares = np.array([1, 0.5, 0.3, 0.2])
    moments = np.outer(shares, shares)
    moments[2, 3] = moments[3, 2] = 0
    np.fill_diagonal(moments, shares)
    tables = tomllib.loads(edited(assume, "[prior]\nbox = 2"))
    del tables["population"]
    tables["model"]["covariance"] = moments.tolist()
    stated = vt.load(tables | {"parameters": list(described.parameters)})
    assert vt.lower_bound(described).value == pytest.approx(vt.lower_bound(stated).value, rel=1e-5)
