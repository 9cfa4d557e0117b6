"""Regression on a site table, against least squares and brute force."""

import itertools
import math
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit
from scipy.stats import norm

import vantrees as vt
from tests.oracles import gamma_of_zcdp, published

EXAMPLES = Path(__file__).parents[2] / "examples"
SIGMA = 3.0


@pytest.fixture
def frame():
    rng = np.random.default_rng(5)
    site = np.repeat(["a", "b", "c"], [30, 20, 10])
    columns = {
        "site": site,
        "age": rng.normal(50, 10, 60),
        "dose": rng.choice([0.0, 1.0, 4.0], 60),
        "arm": rng.choice(["placebo", "drug", "none"], 60),
        "person": [f"{name}{rng.integers(6)}" for name in site],
    }
    return pd.DataFrame(columns).sample(frac=1, random_state=1)


def study(data, name="linear-regression", tables=None, **model):
    noise = {"sigma": SIGMA} if name == "linear-regression" else {}
    model = {"name": name, "data": data, "site": "site", "covariates": ["age", "dose"]} | model
    usual = {"prior": {"information": 0}, "privacy": {"public": True}}
    return vt.load({"model": noise | model} | usual | (tables or {}))


def design(rows):
    return np.column_stack([np.ones(len(rows)), rows.age, rows.dose])


def information(client):
    return client.n * client.scale * client.fisher.values.T @ client.fisher.values


def value(problem):
    return vt.lower_bound(problem).value


@pytest.mark.parametrize("intercept", ["common", "site", "none"])
def test_without_privacy_the_bound_is_the_risk_of_least_squares(frame, intercept):
    problem = study(frame, covariates=["age", "arm"], intercept=intercept)
    slopes = np.column_stack([frame.age, frame.arm == "none", frame.arm == "placebo"])
    first = {"common": np.ones((60, 1)), "site": pd.get_dummies(frame.site), "none": slopes[:, :0]}
    rows = np.hstack([first[intercept], slopes])
    variances = SIGMA**2 * np.linalg.inv(rows.T @ rows).diagonal()
    assert value(problem) == pytest.approx(variances[-3:].sum(), rel=1e-9)
    assert problem.parameters[-3:] == ("age", "arm[none]", "arm[placebo]")
    assert problem.audit.reference_levels == {"arm": "drug"}


def test_one_target_under_privacy_per_site(frame):
    tables = {
        "prior": {"box": {"intercept": 100, "age": 1, "dose": 5}},
        "loss": {"contrast": {"dose": 1, "age": -10}},
        "privacy": {"rho": 0.001},
        "clients": [{"name": " B", "epsilon": 0.1, "sigma": 6}, {"name": "c", "n": 70, "count": 2}],
    }
    a, b, c = (design(rows).T @ design(rows) for _, rows in frame.groupby("site"))
    total = np.diag(np.pi**2 / np.array([100, 1, 5]) ** 2) + 30 * math.expm1(0.002) * a / 9
    total += 20 * math.expm1(0.01) * b / 36 + 2 * 70 * math.expm1(0.002) * 7 * c / 9
    contrast = np.array([0, -10, 1])
    expected = contrast @ np.linalg.solve(total, contrast)
    assert expected * (1 - 1e-9) <= published(study(frame, tables=tables)).value <= expected


@pytest.mark.parametrize("correlation", [0, 0.6, -0.05])
def test_a_person_is_the_unit_and_their_rows_are_correlated(frame, correlation):
    problem = study(frame, subject="person", correlation=correlation)
    for client, (_, rows) in zip(problem.clients, frame.groupby("site"), strict=True):
        person = pd.factorize(rows.person)[0]
        noise = correlation * (person[:, None] == person) + (1 - correlation) * np.eye(len(rows))
        expected = design(rows).T @ np.linalg.solve(SIGMA**2 * noise, design(rows))
        assert information(client) == pytest.approx(expected, rel=1e-10)
        assert client.n == rows.person.nunique()


def test_missing_cells_are_dropped_or_counted_but_never_zero(frame):
    frame.loc[(frame.site == "c") | (frame.index < 5), "age"] = np.nan
    with pytest.raises(vt.InputError, match="age is empty or marked as missing in 15 of 60 rows"):
        study(frame)
    whole = frame.dropna()
    dropped = vt.lower_bound(study(frame, missing="drop"))
    assert (dropped.value, dropped.strength) == (pytest.approx(value(study(whole))), "certified")
    assert any("No row is kept at c" in note for note in dropped.notes)
    counted = vt.lower_bound(study(frame, missing="complete"))
    assert counted.strength == "numerical"
    sources = whole[whole.site == "a"], whole[whole.site == "b"], whole
    for client, n, rows in zip(counted.problem.clients, (30, 20, 10), sources, strict=True):
        moments = design(rows).T @ design(rows) / len(rows)
        assert (client.n, information(client)) == (n, pytest.approx(n * moments / SIGMA**2))
    assert vt.lower_bound(study(whole, missing="complete")).strength == "certified"


def test_a_column_stands_for_its_levels_and_intercept_for_all_intercepts(frame):
    box = {"intercept[b]": 7, "Intercept": 100, "dose": 5, "DOSE[4]": 9}
    tables = {"prior": {"box": box}, "loss": {"target": ["dose"]}}
    problem = study(frame, tables=tables, covariates="dose", categorical="dose", intercept="site")
    assert problem.parameters == (*(f"intercept[{s}]" for s in "abc"), "dose[1]", "dose[4]")
    assert np.pi / np.sqrt(problem.prior_information.values) == pytest.approx([100, 7, 100, 5, 9])
    assert problem.loss_weights.values.tolist() == [0, 0, 0, 1, 1]
    typed = study(frame.astype({"dose": "category"}).set_index("site"), covariates="dose")
    assert typed.parameters == ("intercept", "dose[1]", "dose[4]")


def test_an_intercept_alone_is_a_mean(frame):
    assert value(study(frame, covariates=[])) == pytest.approx(SIGMA**2 / 60)


def logistic(frame, prior, privacy=None, **model):
    tables = {"prior": prior, "privacy": privacy or {"public": True}}
    return study(frame, "logistic-regression", tables, **model)


@pytest.mark.parametrize("prior", [{"box": 1}, {"gaussian": 1, "centre": 9}])
def test_the_logistic_envelope_is_a_quarter(frame, prior):
    rows = design(frame[frame.site == "a"])
    assert information(logistic(frame, prior).clients[0]) == pytest.approx(rows.T @ rows / 4)


def test_an_off_centre_box_takes_each_rows_largest_variance(frame):
    centre, widths = np.array([-4, 0.02, 0.5]), np.array([0.5, 0.01, 0.2])
    prior = {"box": widths.tolist(), "centre": centre.tolist()}
    rows = design(frame[frame.site == "a"])
    odds = rows @ (centre + widths * list(itertools.product((-1, 1), repeat=3))).T
    largest = np.where(odds.min(1) * odds.max(1) < 0, 0.25, (expit(odds) * expit(-odds)).max(1))
    assert 0 < (largest == 0.25).sum() < len(rows)
    found = information(logistic(frame, prior).clients[0])
    assert found == pytest.approx(rows.T * largest @ rows, rel=1e-9)


def test_the_envelope_covers_an_off_centre_ball(frame):
    centre, rows = np.array([-4, 0.0, 0.2]), design(frame[frame.site == "a"])
    found = information(logistic(frame, {"ball": 0.03, "centre": centre.tolist()}).clients[0])
    assert found[0, 0] < len(rows) / 8
    for step in np.vstack([rows, np.random.default_rng(0).standard_normal((100, 3))]):
        mean = expit(rows @ (centre + 0.03 * step / np.linalg.norm(step)))
        assert np.linalg.eigvalsh(found - rows.T * (mean * (1 - mean)) @ rows).min() >= 0


def test_logistic_regression_with_a_covariance():
    clients = [{"n": 100, "covariance": [1, 4], "public": True}]
    tables = {"model": {"name": "logistic-regression"}, "prior": {"information": 0}}
    assert value(vt.load(tables | {"clients": clients})) == pytest.approx(4 / 100 + 1 / 100)


def test_a_table_supplies_the_tails_of_the_score(frame):
    privacy = {"epsilon": 0.1, "delta": 1e-5}
    linear = study(frame, tables={"privacy": privacy})
    assert {client.privacy.score.kind for client in linear.clients} == {"fixed-design"}
    score = logistic(frame, {"box": 1}, privacy).clients[0].privacy.score
    assert score == ("radius", pytest.approx(2 * math.sqrt(3)))


@pytest.mark.parametrize("model", [{}, {"subject": "person"}])
def test_the_radius_covers_the_longest_logistic_scores(frame, model):
    prior, privacy = {"box": 0.001, "centre": {"intercept": -5}}, {"epsilon": 1, "delta": 1e-5}
    client = logistic(frame, prior, privacy, **model).clients[2]
    site = frame[frame.site == "c"]
    inverse, squares = np.linalg.inv(information(client) / client.n), []
    for _, rows in site.groupby("person" if model else site.index):
        scores = list(itertools.product((-1, 1), repeat=len(rows))) @ design(rows)
        squares.append((scores @ inverse * scores).sum(axis=1).max())
    assert 12 < np.mean(squares) <= client.privacy.score.size**2 < 3 * np.mean(squares)


@pytest.mark.parametrize(
    ("model", "loss", "expected"),
    [
        ({"covariates": ["age", "level"]}, {}, []),
        ({"covariates": ["age", "level"], "intercept": "site"}, {}, ["level"]),
        ({"covariates": ["age", "level"], "intercept": "site"}, {"target": "age"}, []),
        ({"covariates": ["level"], "intercept": "site"}, {"target": [0, 1]}, ["intercept[b]"]),
        ({"covariates": ["age", "dose", "months"]}, {}, ["age", "months"]),
        ({"covariates": ["age", "months"]}, {"contrast": {"age": 1, "months": 12}}, []),
        ({"covariates": ["age", "months"]}, {"contrast": [0, 1, 1]}, ["the contrast"]),
        ({"covariates": ["age", "zero"], "intercept": "none"}, {}, ["zero"]),
    ],
)
def test_a_target_that_only_the_prior_holds_is_not_identified(frame, model, loss, expected):
    frame = frame.assign(level=frame.site.map({"a": 0, "b": 0.1, "c": 0.7}), zero=0)
    frame = frame.assign(months=12 * frame.age)
    problem = study(frame, tables={"loss": loss, "prior": {"box": 10}}, **model)
    assert problem.unidentified == expected
    assert any("not identified" in n for n in vt.lower_bound(problem).notes) == bool(expected)
    assert (value(study(frame, tables={"loss": loss}, **model)) == math.inf) == bool(expected)


def test_every_form_of_the_report_has_the_audit(frame, run, run_json, tmp_path):
    frame.loc[frame.site != "a", "dose"] = 0
    frame.loc[[0, 1, 59], "age"], frame.loc[2, "site"] = np.nan, None
    frame = frame.assign(one=1)
    covariates = ["age", "dose", "arm", "one"]
    bound = vt.lower_bound(
        study(frame, tables={"prior": {"box": 9}}, covariates=covariates, missing="drop")
    )
    for form in str(bound), bound.latex(), bound._repr_html_():
        text = " ".join(form.split())
        assert "Rows kept: 56 of 60" in text
        assert "dose is constant at b (always 0)." in text
        assert "Its reference level is drug" in text
        assert "Not identified by the table: one" in text
        assert "are not themselves private" in text
    frame.to_csv(path := tmp_path / "t.csv")
    flags = "--model linear-regression --site site --sigma 3 --box 9 --public --missing drop"
    found = run_json("bound", *flags.split(), "--data", path, "--covariates", ",".join(covariates))
    assert found["lower_bound"] == pytest.approx(bound.value)
    sites = found["audit"].pop("sites")
    assert [(site["rows"], site["kept"]) for site in sites] == [(29, 27), (20, 20), (10, 9)]
    assert [site["constant"] for site in sites[1:]] == [{"dose": 0, "one": 1}, None]
    assert found["audit"] == {
        "rows": 60,
        "kept": 56,
        "missing": {"site": 1, "age": 3},
        "reference_levels": {"arm": "drug"},
        "unidentified": ["one"],
    }


def test_flags_stand_for_the_example_and_its_certificate_verifies(run_json, tmp_path):
    flags = (
        "--model linear-regression --site site --covariates age,sex --covariates smoking,bmi,dose "
        "--missing drop --sigma 12 --box intercept=200,age=3,sex=30,smoking=30,bmi=5,dose=2 "
        "--rho 0.001 --override north:rho=0.0005"
    )
    words = ["bound", "--data", EXAMPLES / "sites.csv", *flags.split()]
    proof = tmp_path / "proof.json"
    found = run_json(*words, "--target", "dose", "--certificate", proof)["lower_bound"]
    assert found == run_json("bound", EXAMPLES / "sites.toml")["lower_bound"]
    assert found == run_json("verify", proof)["lower_bound"]
    doubled = run_json("bound", EXAMPLES / "sites.toml", "--contrast", "dose=2")["lower_bound"]
    assert doubled == pytest.approx(4 * found)


def test_the_example_table_is_what_its_generator_writes():
    written = subprocess.check_output([sys.executable, EXAMPLES / "sites.py"], text=True)
    assert written == (EXAMPLES / "sites.csv").read_text()
    assert "SYNTHETIC" in written.splitlines()[0]


def test_init_fits_sigma_and_leaves_out_what_is_no_covariate(frame, run, write, tmp_path):
    noise = np.random.default_rng(0).standard_normal(60)
    frame = frame.rename(columns={"age": 'a "ge"'}).assign(y=frame.age + noise, row=range(60))
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    text = run("init", "--data", path, "--response", "y").stdout
    problem = vt.load(write(text))
    assert problem.parameters == ("intercept", 'a "ge"', "dose", "arm[none]", "arm[placebo]")
    assert [client.name for client in problem.clients] == ["a", "b", "c"]
    rows = np.column_stack([frame.iloc[:, 1:3], pd.get_dummies(frame.arm)]).astype(float)
    sigma = math.sqrt(np.linalg.lstsq(rows, frame.y)[1][0] / 55)
    assert (problem.clients[0].scale * 30) ** -0.5 == pytest.approx(sigma, rel=5e-3)
    assert "checked: covariates, box, rho" in run("bound", write(text)).stdout


def test_init_takes_a_response_for_nothing_else(frame, run, refusal, tmp_path):
    frame.assign(site=frame.age).drop(columns="age").to_csv(path := tmp_path / "t.csv", index=False)
    assert 'site = "site"' not in run("init", "--data", path, "--response", "site").stdout
    assert "3 levels of text" in refusal("init", "--data", path, "--response", "arm")


@pytest.mark.parametrize("offset", [1e3, 1e14])
def test_a_column_lost_in_its_offset_gets_a_note_and_no_higher_floor(frame, offset):
    frame = frame.assign(site="a", age=frame.age + offset)
    bound = vt.lower_bound(study(frame, tables={"loss": {"target": "dose"}}))
    rows = design(frame.assign(age=frame.age - offset))
    assert 0 < bound.value <= SIGMA**2 * np.linalg.inv(rows.T @ rows)[2, 2]
    assert any("nearly dependent" in note for note in bound.notes) == (offset > 1e3)


@pytest.mark.parametrize("model", ["linear-regression", "logistic-regression"])
@pytest.mark.parametrize("flags", ["", "--covariates dose --categorical dose --subject pressure"])
def test_what_init_starts_from_a_table_runs(run, run_json, write, model, flags):
    text = run("init", model, "--data", EXAMPLES / "sites.csv", *flags.split()).stdout
    assert len(run_json("bound", write(text))["clients"]) == 5


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("linear-regression", {"subject": "person", "correlation": 0.4}),
        ("linear-regression", {"intercept": "site"}),
        ("logistic-regression", {"subject": "person"}),
    ],
)
def test_a_site_in_blocks_has_the_information_of_the_whole(frame, monkeypatch, name, model):
    tables = {
        "prior": {"box": 0.01, "centre": {"age": 0.05}},
        "privacy": {"epsilon": 0.5, "delta": 1e-6},
    }
    whole = study(frame, name, tables, **model)
    monkeypatch.setattr("vantrees.tables.design.LARGEST_BLOCK", 12)
    for ours, theirs in zip(
        study(frame, name, tables, **model).clients, whole.clients, strict=True
    ):
        assert information(ours) == pytest.approx(information(theirs), rel=1e-11)
        assert ours.privacy.score == pytest.approx(theirs.privacy.score)


@pytest.mark.parametrize("copies", [0, 1])
def test_memory_follows_the_block_and_the_rows_that_are_kept(monkeypatch, copies):
    monkeypatch.setattr("vantrees.base.limits.CLIPPED_CELLS", 60_000 * 101 - 1 + copies)
    levels = np.arange(60_000) % 100
    frame = pd.DataFrame({"site": "a", "code": levels, "age": levels % 7 + np.arange(60_000) % 11})
    monkeypatch.setattr("vantrees.tables.design.LARGEST_BLOCK", 10**5)
    tracemalloc.start()
    study(frame, covariates=["code", "age"], categorical=["code"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (copies + 0.25) * 60_000 * 101 * 8


@pytest.mark.parametrize("model", [{}, {"subject": "person", "correlation": 0}])
def test_a_simulation_and_the_bound_share_their_rows(frame, model):
    site = study(frame, **model).clients[0]
    assert site.rows.values is site.rows_of_score.values
    weighted = logistic(frame, {"box": 1}).clients[0]
    assert weighted.rows.values == pytest.approx(2 * weighted.rows_of_score.values)
    assert replace(site, n=7).rows_of_score is site.rows_of_score
    assert replace(site, fisher=None, factor=site.fisher.values).rows_of_score is None


@pytest.mark.parametrize(("limit", "most"), [("CLIPPED_CELLS", 180), ("SPLIT_NUMBERS", 12)])
def test_rows_over_a_limit_are_left_out_with_a_note(frame, monkeypatch, limit, most):
    def bound(value, privacy={"rho": 0.1}, **settings):  # noqa: B006
        monkeypatch.setattr(f"vantrees.base.limits.{limit}", value)
        return vt.lower_bound(study(frame, tables={"privacy": privacy}), **settings)

    within, over = bound(most), bound(most - 1)
    assert (within.solver, within.notes, over.solver) == ("clipping", (), "newton")
    assert over.value < within.value
    assert [note[:30] for note in over.notes] == ["The table's rows were not used"]
    assert not bound(0, constants="published").notes
    assert not bound(0, scalar=True).notes
    assert not bound(0, {"public": True}).notes


@pytest.mark.parametrize("n", [60, 180, 200])
def test_one_target_from_the_rows_is_the_best_clip(frame, n):
    """By quadrature: the least sum E min(s^2, C^2) + gamma E (sum |f|)^2, for f the rest of s."""
    tables = {"privacy": {"rho": 0.01}, "clients": [{"n": n}]}
    alone = frame.assign(site="a")
    bound = vt.lower_bound(study(alone, tables=tables, covariates=["age"], intercept="none"))
    noise = norm.ppf((np.arange(4000) + 4000.5) / 8000)
    scores, copies = np.outer(frame.age / SIGMA, noise), n / 60

    def passed(clip):
        rest = np.maximum(scores - clip, 0)
        squared = (copies * rest.mean(axis=1).sum()) ** 2 + copies * rest.var(axis=1).sum()
        return copies * ((scores - rest) ** 2).mean(axis=1).sum() + gamma_of_zcdp(0.01) * squared

    assert bound.value == pytest.approx(1 / minimize_scalar(passed, bounds=(0, 99)).fun, rel=5e-3)
    assert any("whole copies" in line for line in bound.assumptions) == (n % 60 > 0)
    assert vt.verify(bound.certificate).assumptions == bound.assumptions


@pytest.mark.parametrize("intercept", ["common", "site"])
def test_sites_that_are_factored_in_piles_show_what_is_not_identified(monkeypatch, intercept):
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["age", "dose"])
    frame = frame.assign(site=np.arange(300) // 10, twice=2 * frame.dose)
    monkeypatch.setattr("vantrees.tables.factors.PILE", 0)
    problem = study(frame, covariates=["age", "dose", "twice"], intercept=intercept)
    assert problem.unidentified == ["dose", "twice"]


def test_information_from_one_range_is_not_used_for_another(frame):
    centred = study(frame, "logistic-regression", {"prior": {"box": 1e-3, "centre": {"age": 1}}})
    with pytest.raises(vt.InputError, match="Load the study again"):
        replace(centred, prior=vt.Box(5))
    narrow, wide = (study(frame, "logistic-regression", {"prior": {"box": a}}) for a in (1e-3, 5))
    assert value(replace(narrow, prior=vt.Box(5))) == pytest.approx(value(wide))


def test_sites_without_a_complete_row_share_one_factor(frame):
    frame.loc[frame.site != "b", "age"] = np.nan
    a, b, c = study(frame, missing="complete").clients
    assert a.fisher is c.fisher
    assert information(a) / 30 == pytest.approx(information(b) / 20)
