"""Under trust, sites share one noise."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vantrees as vt
from tests.simulation.simulated_studies import STUDIES, mean, table
from vantrees.simulation import saved
from vantrees.simulation.preparing import scenario_of

pytest.importorskip("torch")


def trusting(study):
    return replace(study, trust="secure-aggregation")


def copies(name, **model):
    sites = ({"name": site, "count": 6} for site in ("north", "south"))
    return table(name, model, *sites, rho=0.05)


POOLED = {
    "copies": lambda: mean({"n": 50, "count": 8, "rho": 0.005}, {"n": 90, "rho": 0.005}),
    "linear table": lambda: copies("linear-regression", sigma=1),
    "people": lambda: copies("linear-regression", sigma=1, subject="person", correlation=0.3),
    "logistic table": lambda: copies("logistic-regression"),
}


@pytest.mark.parametrize("name", POOLED)
def test_the_risk_falls_and_stays_above_the_curators_floor(name):
    study = POOLED[name]()
    apart, pooled = (vt.simulate(x, trials=300, seed=1) for x in (study, trusting(study)))
    assert pooled.lower_bound == pytest.approx(vt.lower_bound(study).comparisons["curator"], 0.01)
    least = pooled.lower_bound - 3 * pooled.best.standard_error
    assert least < pooled.best.risk < 0.7 * apart.best.risk
    assert not any("still add" in line or "send nothing" in line for line in pooled.assumptions)


@pytest.mark.parametrize("intercept", ["common", "site"])
def test_joined_rows_are_the_sites_own(intercept):
    study = copies(
        "linear-regression", sigma=2, subject="person", correlation=0.3, intercept=intercept
    )
    (joined,) = scenario_of(trusting(study), "sharp").entries
    apart = scenario_of(study, "sharp").entries
    people = [x for e in apart for x in [*e.rows @ e.factor] * e.count]
    assert (joined.n, joined.count, joined.level) == (len(people), 1, apart[0].level)
    for own, x in zip(people, joined.rows @ joined.factor, strict=True):
        assert x[: len(own)] == pytest.approx(own, abs=1e-9)
        assert not x[len(own) :].any()
    second = np.einsum("npi,npj->ij", joined.rows, joined.rows) / joined.n
    assert second == pytest.approx(np.eye(joined.rank), abs=1e-9)


def test_unlike_sites_keep_a_noise_each_and_the_assumptions_say_so():
    study = mean(
        {"n": 10, "count": 2, "rho": 0.1},
        {"n": 10, "rho": 0.2},
        {"n": 10, "rho": 0.1, "sigma": 2},
        {"n": 10, "rho": 0.1, "adjacency": "add-remove"},
        {"n": 10, "count": 3, "rho": 0.1, "unit": "client"},
    )
    scenario = scenario_of(trusting(study), "sharp")
    assert [(e.n, e.count) for e in scenario.entries] == [(20, 1), *[(10, 1)] * 3, (10, 3)]
    assert any("still add 7 noises" in line for line in scenario.assumptions)


@pytest.mark.parametrize("name", STUDIES)
def test_no_protocol_gets_under_the_curators_floor(name):
    found = vt.simulate(trusting(STUDIES[name]()), trials=200, seed=2)
    assert found.best.risk + 4 * found.best.standard_error > found.lower_bound


def test_a_saved_scenario_keeps_its_trust(run, tmp_path):
    study = Path(__file__).parents[1] / "frozen/format-2/problems/linear-table.toml"
    path = tmp_path / "scenario.json"
    run("simulate", study, "--trust", "curator", "--save", path)
    floor = scenario_of(vt.load(study, trust="curator"), "sharp").lower_bound
    assert saved.load(path)[0].lower_bound == pytest.approx(floor)
    assert floor < scenario_of(vt.load(study), "sharp").lower_bound
