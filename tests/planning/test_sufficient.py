"""The two sides of a plan."""

import json
import math

import pytest
from statsmodels.stats.power import NormalIndPower

import vantrees as vt
from benchmarks.whole_records import trial
from vantrees.simulation import running

TRIAL = trial({"rho": 0.1}) | {"clients": [{"n": 200, "count": 4}]}
MEAN = {"model": {"name": "gaussian-mean", "dim": 2, "sigma": 1}, "prior": {"box": 1}}
MEAN |= {"privacy": {"rho": 0.01}, "clients": [{"n": 50, "count": 3}]}


def test_without_privacy_the_floor_gives_the_usual_sample_size():
    problem = vt.load(trial({"public": True}, 0.3, 0.9) | {"clients": [{"n": 1000}]})
    plan = vt.plan(problem, power=0.9, alpha=0.01, vary="n", simulate=False)
    sd = math.sqrt(1000 * plan.bound.value)
    usual = NormalIndPower().solve_power(math.log(0.9) / sd, power=0.9, alpha=0.01, ratio=0)
    assert plan.first_not_ruled_out.study.clients[0].n == math.ceil(usual)
    assert (plan.strength, plan.sufficient) == ("numerical", None)
    assert "Wald test" in plan.assumptions[0]


@pytest.mark.parametrize("vary", ["n", "rho", "count"])
def test_fresh_trials_reach_the_power_where_it_is_enough(vary):
    plan = vt.plan(vt.load(TRIAL), power=0.8, vary=vary)
    enough = plan.sufficient
    assert plan.factor < enough.factor < (3.5 if vary == "rho" else 1.4) * plan.factor
    assert vt.simulate(enough.study, trials=6000, device="cpu").power >= 0.8
    assert 0.93 < enough.coverage < 0.97


@pytest.mark.parametrize(("tables", "rmse"), [(TRIAL, 0.2), (MEAN, 0.15)])
def test_and_the_error(tables, rmse):
    plan = vt.plan(vt.load(tables), rmse, vary="n")
    assert plan.factor < plan.sufficient.factor < 1.5 * plan.factor
    assert vt.simulate(plan.sufficient.study, trials=4000, device="cpu").risk < rmse**2


def test_the_study_as_it_stands_is_enough_ruled_out_or_between():
    floor = vt.lower_bound(problem := vt.load(TRIAL)).rmse
    assert vt.plan(problem, 1.3 * floor).sufficient.factor == 1
    assert vt.plan(problem, 0.99 * floor).sufficient is None
    between = vt.plan(problem, 1.01 * floor)
    assert (between.ruled_out, between.sufficient) == (False, None)
    assert "No protocol here was shown to reach it" in str(between)


def test_a_budget_that_only_the_floor_can_reach_is_not_enough():
    problem = vt.load(TRIAL)
    plan = vt.plan(
        problem, 1.002 * vt.lower_bound(problem).comparisons["no_privacy"] ** 0.5, vary="rho"
    )
    assert plan.factor < math.inf
    assert plan.sufficient is None


def test_an_error_that_only_stays_near_the_assumed_effect_is_not_enough():
    few = vt.plan(vt.load(TRIAL | {"clients": [{"n": 5, "count": 2}]}), 10)
    assert (few.ruled_out, few.sufficient) == (False, None)
    assert "In 100.0% the data were too few" in " ".join(str(few).split())
    enough = vt.plan(vt.load(TRIAL), 1.5, vary="n").sufficient
    assert vt.simulate(enough.study, trials=2000, device="cpu").withheld < 0.05


def test_a_target_that_is_met_within_chance_says_so():
    risk = vt.plan(problem := vt.load(TRIAL), 1).sufficient.rmse
    assert "too near the target" in " ".join(str(vt.plan(problem, 1.001 * risk)).split())


def test_the_trials_that_confirm_do_not_choose_the_protocol(monkeypatch):
    runs, measured = [], running.measured

    def spy(scenario, wanted, count, seed, *rest):
        runs.append((len(wanted), seed))
        return measured(scenario, wanted, count, seed, *rest)

    monkeypatch.setattr(running, "measured", spy)
    plan = vt.plan(vt.load(MEAN), 1)
    assert "on average over the floor's prior" in " ".join(str(plan).split())
    (several, chooses), (one, confirms) = runs
    assert several > one == 1
    assert chooses != confirms


def test_a_plan_says_why_no_protocol_ran():
    plan = vt.plan(vt.load(TRIAL | {"privacy": {"rho": 1, "unit": "client"}}), 1)
    assert "Protect records." in " ".join(str(plan).split())


def test_information_alone_has_no_protocol():
    problem = vt.Problem([vt.Client(n=50, fisher=1, privacy=vt.ZCDP(0.1))], vt.Box(1))
    assert vt.plan(problem, 0.1, vary="n").sufficient is None


def test_the_command(run_json, write):
    words = "plan", write(json.dumps(TRIAL), "trial.json"), "--power", "0.8", "--vary", "n"
    found = run_json(*words)["sufficient"]
    assert {"factor", "rmse", "protocol", "trials", "power", "coverage"} <= found.keys()
    assert found["clients"][0]["n"] == math.ceil(200 * found["factor"] - 1e-9)
    assert run_json(*words, "--no-simulate")["sufficient"] is None


@pytest.mark.parametrize(
    ("tables", "settings", "message"),
    [
        (TRIAL, {}, "one of rmse and power"),
        (TRIAL, {"rmse": 1, "power": 0.8}, "one of rmse and power"),
        (TRIAL, {"power": 80}, "Write 80% as 0.8"),
        (TRIAL, {"power": 0.04}, "above alpha"),
        (TRIAL, {"rmse": 1, "alpha": 0.1}, "Give power too"),
        (trial({"rho": 1}, ratio=1), {"power": 0.8}, "an assumed effect"),
        (MEAN, {"power": 0.8}, r"needs \[assume\]"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(tables, settings, message):
    with pytest.raises(vt.InputError, match=message):
        vt.plan(vt.load(tables), **settings)


def test_a_plotted_sweep_has_the_protocol_and_its_power(run_json, write, tmp_path):
    words = "sweep", write(json.dumps(TRIAL), "trial.json"), "--vary", "n=100,400"
    small, large = run_json(*words, "--plot", tmp_path / "band.png")["rows"]
    assert small["power"] < 0.6 < 0.9 < large["power"]
    assert large["power"] == pytest.approx(large["power_limit"], abs=0.03)
    assert large["withheld"] == 0
    assert "power" not in run_json(*words)["rows"][0]


def test_a_plot_does_not_simulate_unasked_for_minutes(run_json, write, tmp_path):
    huge = TRIAL | {"model": {"name": "poisson-regression"}, "clients": [{"n": 10**6}]}
    words = "sweep", write(json.dumps(huge), "huge.json"), "--vary", "n=1x,2x"
    assert "risk" not in run_json(*words, "--plot", tmp_path / "floor.png")["rows"][0]


def test_a_point_without_a_protocol_says_how_to_plot_the_floors(refusal, write, tmp_path):
    words = "sweep", write(json.dumps(TRIAL), "trial.json"), "--vary", "rho=0,1"
    assert "Add --no-simulate" in refusal(*words, "--plot", tmp_path / "floor.png")
