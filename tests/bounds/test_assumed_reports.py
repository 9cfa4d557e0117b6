"""Every command on a study at assumed coefficients, in the reader's units."""

import json
import math

import pytest
from scipy import stats

import vantrees as vt
from tests.models.test_assumed_input import ARM, NAME, TRIAL, edited, loaded
from tests.tables import pilots

SEVERAL = 'target = ["arm"]', 'target = ["arm", "stage"]'


def test_a_reading_is_the_wald_interval_at_the_floor(run_json, write):
    found = run_json("bound", write(TRIAL, "trial.toml"))
    arm, half = found["targets"]["arm"], stats.norm.isf(0.025) * math.sqrt(found["lower_bound"])
    assert (found["scope"], arm["scale"]) == ("assumed", "odds ratio")
    assert arm["standard_error"] == found["rmse"]
    assert 2 * half * (1 - 1e-6) < arm["width"] <= 2 * half
    assert arm["ratio_interval"] == pytest.approx([0.5 / math.exp(half), 0.5 * math.exp(half)])


def test_the_first_three_lines_are_a_clinicians():
    bound = vt.lower_bound(loaded())
    first, second, third = str(bound).splitlines()[:3]
    assert first.endswith(f"standard error below {math.floor(1000 * bound.rmse) / 1000}.")
    low, high = map(float, second.removesuffix(".").split(" from ")[1].split(" to "))
    exact = bound.targets["arm"].ratio_interval
    assert exact[0] <= low < 1.01 * exact[0]
    assert 0.99 * exact[1] < high <= exact[1]
    assert f"about {bound.records_lost:.0f} of the 300 records" in third


def test_the_records_left_give_the_same_floor_in_the_open():
    bound = vt.lower_bound(loaded("stage = {", "# {"))
    left = 300 - bound.records_lost
    assert bound.comparisons["no_privacy"] * 300 / left == pytest.approx(bound.value, rel=1e-3)
    assert vt.lower_bound(loaded("rho = 0.1", "public = true")).records_lost == 0


def test_each_of_several_targets_has_the_floor_that_it_has_alone():
    bound = vt.lower_bound(loaded(*SEVERAL))
    assert list(bound.targets) == ["arm", "stage[II]", "stage[III]"]
    for name, reading in bound.targets.items():
        alone = vt.lower_bound(loaded(SEVERAL[0], f'target = ["{name}"]'))
        assert reading.standard_error == pytest.approx(alone.rmse)
    assert bound.value >= sum(x.standard_error**2 for x in bound.targets.values()) * (1 - 1e-6)
    assert not bound.notes


def test_an_intercept_and_a_linear_effect_are_no_ratios():
    linear = NAME, 'name = "linear-regression"\nsigma = 1', "ratios", "coefficients"
    for problem in loaded(SEVERAL[0], 'target = ["intercept"]'), loaded(*linear):
        (reading,) = (bound := vt.lower_bound(problem)).targets.values()
        assert reading.ratio is None
        assert "wide" in str(bound).splitlines()[1]


def test_a_covariate_that_never_varies_has_no_unbiased_estimate():
    bound = vt.lower_bound(loaded(ARM, "arm = { share = 0 }"))
    assert (bound.value, bound.targets) == (math.inf, {})
    assert "estimate is unbiased: the clients give no information" in str(bound)


@pytest.mark.parametrize("pairs", [(), SEVERAL, (NAME, f"{NAME}\nsite_sd = 0.3")])
def test_a_certificate_verifies_and_is_about_its_study(run, write, tmp_path, pairs):
    study, proof = write(edited(*pairs), "trial.toml"), tmp_path / "proof.json"
    assert run("bound", study, "--certificate", proof).exit_code == 0
    assert "variance of an unbiased" in run("verify", proof, "--exact").stdout
    assert run("verify", proof, study).exit_code == 0
    for change in ("baseline = 0.2", "baseline = 0.3"), ("share = 0.5", "share = 0.4"):
        assert run("verify", proof, write(edited(*pairs, *change), "other.toml")).exit_code == 1
    content = json.loads(proof.read_text())
    content["lower_bound"] *= 1.001
    assert run("verify", write(json.dumps(content), "higher.json")).exit_code == 1


@pytest.mark.parametrize("vary", ["n", "count", "rho"])
def test_a_plan_brackets_the_standard_error(vary):
    problem = loaded("rho = 0.1", "rho = 0.01")
    plan = vt.plan(problem, 0.45, vary=vary, simulate=False)
    assert vt.lower_bound(plan.last_ruled_out.study).rmse > 0.45
    assert vt.lower_bound(plan.first_not_ruled_out.study).rmse <= 0.45
    assert str(plan).startswith("A standard error of 0.45 is ruled out")


@pytest.mark.parametrize("pairs", [(), (NAME, f"{NAME}\nsite_sd = {{ arm = 0.3 }}")])
def test_a_sites_slopes_are_those_of_the_floor(pairs):
    def floor(n=3000, rho=0.001):
        own = f"n = {n}\nrho = {rho}\n[[clients]]\nn = 300"
        return vt.lower_bound(loaded("n = 300", own, *pairs))

    site = next(site for site in vt.sites(floor().problem).sites if site.n == 3000)
    for slope, moved in (site.n_slope, floor(n=3003)), (site.budget_slope, floor(rho=0.001001)):
        assert slope == pytest.approx(math.log(moved.rmse / floor().rmse) / 1e-3, rel=0.02)
    assert site.leaves == pytest.approx(vt.lower_bound(loaded(*pairs)).value, rel=1e-5)


def test_a_sweep_has_the_floor_at_each_point():
    sweep = vt.sweep(loaded(), {"rho": [0.01, 0.1]})
    assert sweep.rows[1]["lower_bound"] == pytest.approx(vt.lower_bound(loaded()).value, rel=1e-6)
    assert "no unbiased estimate can have a standard error" in str(sweep)


def test_the_trace_bound_is_refused():
    with pytest.raises(vt.InputError, match="needs a prior"):
        vt.lower_bound(loaded(), scalar=True)


def test_larger_clusters_do_not_get_past_the_spread_between_sites():
    """The variance levels off at 4 site_sd^2 / sites."""
    linear = NAME, 'name = "linear-regression"\nsigma = 3\nsite_sd = 2', "ratios", "coefficients"
    whole = ARM, 'arm = { share = 0.5, per = "site" }', "n = 300", "n = 30\ncount = 16"
    plan = vt.plan(loaded(*linear, *whole), 0.9, vary="n")
    assert (plan.factor, list(plan.remedies)) == (math.inf, ["count"])
    assert plan.last_ruled_out.bound.value == pytest.approx(1)


def test_the_cost_of_privacy_leaves_small_sites_out():
    frame = pilots.pilot(200)
    frame.loc[:4, "site"] = "island"
    bound = vt.lower_bound(pilots.study(pilots.LOGISTIC, frame))
    lost = sum(client.n - client.worth for client in bound.clients if client.name != "island")
    assert bound.records_lost is None
    assert f"about {lost:.0f} of the 195 records outside the small sites" in str(bound)
