"""What a planner is told of a table's target, and of columns that are nearly dependent."""

import mpmath
import numpy as np
import pandas as pd
import pytest

import vantrees as vt

FLAGS = "--model linear-regression --site site --covariates age,dose --sigma 1 --box 9 --rho 0.01"


@pytest.fixture
def frame():
    rng = np.random.default_rng(3)
    age, dose = rng.normal(50, 10, (2, 60))
    return pd.DataFrame({"site": [*"abc"] * 20, "age": age, "months": 12 * age, "dose": dose})


@pytest.fixture
def flags(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    return [*FLAGS.split(), "--data", tmp_path / "t.csv"]


def study(data, covariates, model=None, **tables):
    usual = {"name": "linear-regression", "data": data, "site": "site", "sigma": 1}
    usual |= {"covariates": covariates} | (model or {})
    return vt.load({"model": usual, "privacy": {"public": True}} | tables)


@pytest.mark.parametrize("intercept", ["common", "site"])
@pytest.mark.parametrize("degree", [1, 2, 4])
def test_rounding_never_lifts_the_bound_above_least_squares(degree, intercept):
    for seed in range(8):
        years = np.random.default_rng(seed).integers(2000, 2021, 90).astype(float)
        powers = pd.DataFrame({f"y{j}": years**j for j in range(1, degree + 1)})
        frame = powers.assign(site=[*"abc"] * 30)
        first = pd.get_dummies(frame.site) if intercept == "site" else np.ones(90)
        with mpmath.workdps(100):
            rows = mpmath.matrix(np.column_stack([first, powers]).tolist())
            exact = ((rows.T * rows) ** -1)[rows.cols - 1, rows.cols - 1]
        tables = {"prior": {"information": 0}, "loss": {"target": f"y{degree}"}}
        bound = vt.lower_bound(study(frame, list(powers), {"intercept": intercept}, **tables))
        assert exact * (1 - (1e-8 if degree < 4 else 1e-2)) < bound.value <= exact
        assert bound.strength == "certified"
        assert any("nearly dependent" in note for note in bound.notes) == (degree == 4)


@pytest.mark.parametrize("command", ["bound", "plan --rmse 1", "sites", "sweep --vary rho=1,2"])
@pytest.mark.parametrize(
    ("loss", "said"),
    [
        ("", "The target adds up the squared errors of age, dose, in their own units."),
        ("--target DOSE", "The target is dose."),
        ("--contrast dose=2,age=-1", "the contrast with weight -1 on age, 2 on dose."),
    ],
)
def test_the_opening_lines_name_the_target(run, flags, command, loss, said):
    assert said in run(*command.split(), *flags, *loss.split()).stdout.split("\n\n")[0]


def test_each_marks_what_only_the_prior_holds(frame):
    each = vt.lower_bound_each(study(frame, ["age", "months", "dose"], prior={"box": 9}))
    lines = {line.split()[0]: line for line in str(each).split("\n\n")[1].splitlines()}
    assert [name for name in each if "not identified" in lines[name]] == ["age", "months"]
    assert "Rows kept: 60 of 60" in str(each)


@pytest.mark.parametrize(
    ("subspace", "unidentified"),
    [
        ([[0, 1, 0, 0], [0, 0, 0, 1]], []),
        ([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], ["age", "months"]),
        ([[0, 0, 0, 2], [0, 12, -1, 0]], ["target[1]"]),
        ([[0, 1, 12, 0]], []),
    ],
)
def test_a_target_subspace_keeps_the_audit(frame, subspace, unidentified):
    frame.loc[0, "dose"] = np.nan
    model = {"name": "target-prediction", "subspace": subspace, "radius": 5, "missing": "drop"}
    problem = study(frame, ["age", "months", "dose"], model)
    assert problem.unidentified == unidentified
    bound = vt.lower_bound(problem)
    assert "Rows kept: 59 of 60" in str(bound)
    assert vt.verify(bound.certificate)


def test_a_row_without_a_site_is_not_completed(frame):
    frame.loc[0, "site"] = None
    problem = study(frame, ["age"], {"missing": "complete"}, prior={"box": 9})
    assert (problem.audit.kept, vt.lower_bound(problem).strength) == (59, "certified")


def test_init_owns_up_to_choosing_the_covariates(run, flags):
    start = "init", "--data", flags[-1], "--subject", "site"
    assert "checked: covariates, sigma" in run(*start).stdout
    assert "checked: sigma" in (text := run(*start, "--covariates", "age").stdout)
    assert "A study of 3 people" in text


def test_a_name_with_a_comma_reads_as_one_name(run, write):
    table = write('"weight, kg",age\n70,30\n80,55\n65,41\n90,38\n', "table.csv")
    flags = "--model", "linear-regression", "--sigma", 1, "--box", 5, "--rho", 1
    result = run("bound", *flags, "--data", table, "--covariates", '"weight, kg",age')
    assert "the squared errors of weight, kg; age," in result.stdout
