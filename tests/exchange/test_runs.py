"""Whole runs. Their noise has no seed, so budgets are loose where a number is compared."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import vantrees as vt
from benchmarks.real_runs import finished
from tests.exchange.conftest import STUDY
from vantrees.exchange import coordinator, noising
from vantrees.exchange.site import Stated, answer
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.whole.requests import Covariates
from vantrees.protocols.whole.residuals import Logistic
from vantrees.protocols.whole.sums import Outlet
from vantrees.simulation import cohorts, inference

FROZEN = Path(__file__).parents[1] / "frozen" / "run-1"
POPULATION = {
    "arm": {"share": 0.5, "randomised": True},
    "age": {"mean": 60, "sd": 10},
    "stage": {"levels": {"I": 0.6, "II": 0.4}},
}
SETTINGS = {
    "linear-regression": ({"response": "y", "sigma": 1}, sm.families.Gaussian()),
    "logistic-regression": ({"response": "y"}, sm.families.Binomial()),
    "poisson-regression": ({"response": "y", "follow_up": "years"}, sm.families.Poisson()),
    "proportional-hazards": (
        {"event": "y", "time": "years", "follow_up": 2},
        sm.families.Poisson(),
    ),
}


def patients(model, n, rng):
    table = pd.DataFrame({"arm": rng.integers(2, size=n), "age": rng.normal(63, 9, n).round()})
    table["stage"], table["years"] = rng.choice(["I", "II"], n), rng.uniform(1, 3, n)
    eta = -1 + 0.3 * table.arm + 0.02 * (table.age - 60) + 0.5 * (table.stage == "II")
    if model == "proportional-hazards":
        times = rng.exponential(np.exp(-eta))
        return table.assign(y=1 * (times < table.years), years=np.minimum(times, table.years))
    outcomes = {
        "linear-regression": rng.normal(eta, 1),
        "logistic-regression": 1 * (rng.logistic(eta) > 0),
        "poisson-regression": rng.poisson(table.years * np.exp(eta)),
    }
    return table.assign(y=outcomes[model])


def planned(model, **settings):
    population = POPULATION | ({"years": {"range": [1, 3]}} if "poisson" in model else {})
    return vt.load(
        {
            "model": {
                "name": model,
                "covariates": list(POPULATION),
                **SETTINGS[model][0],
                **settings,
            },
            "population": population,
            "assume": {"baseline": 0.3, "coefficients": {"arm": -0.3}},
            "loss": {"target": ["arm", "stage"]},
            "privacy": {"rho": 50},
            "clients": [{"name": "north", "n": 1500}, {"name": "south", "n": 1000}],
        }
    )


def assert_near_pooled(found, model, table, terms="arm + age + stage"):
    exposure = {"exposure": table.years} if model in list(SETTINGS)[2:] else {}
    fit = smf.glm(f"y ~ {terms}", table, family=SETTINGS[model][1], **exposure).fit()
    for ours, theirs in ("arm", "arm"), ("stage[II]", "stage[T.II]"):
        assert found.estimate[ours] == pytest.approx(fit.params[theirs], abs=fit.bse[theirs])
        assert found.standard_error[ours] == pytest.approx(fit.bse[theirs], rel=0.25)


@pytest.mark.parametrize("model", SETTINGS)
def test_under_a_loose_budget_a_run_gives_the_pooled_fit(model, tmp_path):
    rng = np.random.default_rng(0)
    tables = {"north": patients(model, 1500, rng), "south": patients(model, 1000, rng)}
    found = finished(planned(model), tables, tmp_path, {"rho": 50})
    assert_near_pooled(found, model, pd.concat(tables.values(), ignore_index=True))
    assert [site.rho for site in found.sites] == pytest.approx([50, 50])


def test_so_it_does_with_other_sizes_gaps_unknown_levels_and_site_intercepts(tmp_path):
    rng, model = np.random.default_rng(1), "logistic-regression"
    tables = {"north": patients(model, 900, rng), "south": patients(model, 2000, rng)}
    tables["north"].loc[:200, "y"], tables["south"].loc[:300, "stage"] = np.nan, "IV"
    found = finished(planned(model, intercept="site"), tables, tmp_path, {"rho": 50})
    table = pd.concat(tables, names=["site"]).reset_index("site").dropna().query("stage != 'IV'")
    assert_near_pooled(found, model, table.reset_index(), "site + arm + age + stage")
    sent = "".join(path.read_text() for path in (tmp_path / "exchange").iterdir())
    assert '"IV"' not in sent
    assert [site.n for site in found.sites] == [1500, 1000]


def test_a_site_answers_two_rows_of_slopes_for_the_most_coefficients(sites):
    levels = dict.fromkeys((f"r{at}" for at in range(63)), 1 / 63)
    population, clients = STUDY["population"] | {"region": {"levels": levels}}, [{"n": 10**5}]
    sites.start(population=population, loss={"target": ["arm"]}, clients=clients)
    pd.read_csv("north.csv").assign(region="r1").to_csv("site1.csv", index=False)
    assert sites.answer("--rho", "0.1", site="site1").exit_code == 0
    sums = json.loads(Path("exchange/answer-1-site1.json").read_text())["sums"]
    assert list(map(len, sums)) == [65, 1, 128]


def test_a_site_that_drops_out_leaves_the_rests_result(tmp_path):
    model = "linear-regression"
    table = patients(model, 1500, np.random.default_rng(2))
    found = finished(planned(model), {"north": table}, tmp_path, {"rho": 50}, without=["south"])
    assert_near_pooled(found, model, table)
    assert [(site.dropped, site.rounds > 0) for site in found.sites] == [
        (False, True),
        (True, False),
    ]


def test_only_with_the_coordinators_consent(sites):
    sites.start()
    sites.round()
    sites.answer()
    assert json.loads(sites.collect("--json").stdout)["waiting"] == ["south"]
    found = json.loads(sites.collect("--without", "SOUTH", "--json").stdout)
    assert (found["done"], [site["rounds"] for site in found["sites"]]) == (True, [2, 1])
    assert json.loads(sites.collect("--json").stdout) == found


def test_with_the_noise_off_it_is_the_simulated_protocol(sites, monkeypatch):
    monkeypatch.setattr(noising, "released", lambda *x: [s.tolist() for s in noising.sums(*x)])
    monkeypatch.setattr(Outlet, "release", lambda self, sums, share: sum(sums))
    sites.start()
    sites.round()
    sites.round()
    held, server = [], inference.server_of(vt.load(STUDY))
    for table in map(pd.read_csv, ("north.csv", "south.csv")):
        rows, ones = np.c_[np.ones(len(table)), table.arm], np.ones(len(table))
        held.append(
            [
                cohorts.Cohort(
                    Covariates(Logistic, rows, ones, ones), 1.0 * table.event.to_numpy()[None]
                )
            ]
        )
    outlets = [Outlet(noise, 1, Seeded(0)) for noise in server.shares.noises]
    simulated = cohorts.run(server, held, outlets, np.ones((1, 1)))
    found = json.loads(Path("exchange/result.json").read_text())
    assert [found["estimate"]["arm"], found["standard_error"]["arm"]] == pytest.approx(
        np.ravel(simulated), rel=1e-4
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"privacy": {"rho": 0.1, "trust": "curator"}}, "not run"),
        ({"privacy": {"public": True}}, "never answers without noise"),
        ({"privacy": {"rho": 0.1, "adjacency": "add-remove"}}, "Remove adjacency"),
        ({"model": {"name": "logistic-regression"}}, "needs response"),
        ({"population": {"arm": {"share": 0.5, "per": "site"}}}, "its real one"),
        ({"clients": [{"name": "a", "n": 9}, {"name": "A", "n": 9}]}, "one name|same name"),
    ],
)
def test_what_cannot_be_run_does_not_start(tmp_path, changes, message):
    with pytest.raises(vt.InputError, match=message):
        coordinator.start(vt.load(STUDY | changes), tmp_path / "exchange")
    assert not (tmp_path / "exchange").exists()


def test_a_table_must_be_public_and_a_folder_holds_one_run(sites):
    study = {key: x for key, x in STUDY.items() if key != "population"}
    model = STUDY["model"] | {"data": "north.csv", "covariates": ["arm"]}
    with pytest.raises(vt.InputError, match="data_is_public"):
        coordinator.start(vt.load(study | {"model": model}), Path("exchange"))
    coordinator.start(
        vt.load(study | {"model": model | {"data_is_public": True}}), Path("exchange")
    )
    assert "already holds a run" in sites.start().stderr


def test_a_file_where_the_result_goes_is_kept(tmp_path):
    (path := tmp_path / "result.json").write_text(text := json.dumps(STUDY))
    with pytest.raises(vt.InputError, match="would replace"):
        coordinator.start(vt.load(path), tmp_path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], text)


def test_a_wrong_answer_is_named_and_can_be_sent_again(sites):
    sites.start()
    for name in "north", "south":
        sites.answer("--rho", "0.1", site=name)
    shutil.copy("exchange/answer-1-south.json", "exchange/answer-1-north.json")
    assert "answer-1-north.json: it answers another request" in sites.collect().stderr
    sites.answer()
    assert json.loads(sites.collect("--json").stdout)["round"] == 2


def test_a_run_of_format_1_goes_on_from_its_first_round(tmp_path):
    """Users hold files like these: never edit them."""
    folder = shutil.copytree(FROZEN, tmp_path / "run")
    assert coordinator.collect(folder).round == 2
    told = answer(folder, "north", folder / "north.csv", None, Stated())
    assert (told.spent, told.is_new) == (pytest.approx(1), False)
    assert coordinator.collect(folder).done
