"""`simulate` at assumed coefficients: near the floor, with honest intervals."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
import torch

import vantrees as vt
from benchmarks.whole_records import trial
from vantrees.simulation import inference
from vantrees.simulation.trials import Engine

ARM, STAGE = {"share": 0.5, "randomised": True}, {"levels": {"I": 0.6, "II": 0.4}}
MODELS = {
    "linear-regression": {"sigma": 2},
    "logistic-regression": {},
    "poisson-regression": {"follow_up": 2},
    "proportional-hazards": {"follow_up": 3},
}
simulate = partial(vt.simulate, trials=1500, device="cpu")
each_model = pytest.mark.parametrize("model", MODELS)


def study(model, effect=-0.5, baseline=0.3, settings=(), **tables):
    return vt.load(
        {
            "model": {"name": model, **MODELS[model], **dict(settings)},
            "population": {"arm": ARM, "stage": STAGE},
            "assume": {"baseline": baseline, "coefficients": {"arm": effect, "stage[II]": 0.4}},
            "loss": {"target": ["arm"]},
            "privacy": {"rho": 0.1},
            "clients": [{"n": 200, "count": 3}],
        }
        | tables
    )


def assert_honest(found, most):
    assert 0.9 < found.ratio < most
    assert 0.93 <= found.coverage <= 0.975
    assert found.withheld < 0.02


@each_model
def test_it_is_near_the_floor_and_covers(model):
    found = simulate(study(model))
    assert_honest(found, 1.4)
    assert abs(found.bias) < 0.15 * found.risk**0.5


@each_model
def test_it_follows_a_truth_that_was_not_planned(model):
    others = {"arm": ARM, "stage": {"levels": {"I": 0.3, "II": 0.7}}}
    found = simulate(study(model), truth=study(model, 0, 0.15, population=others))
    assert found.coverage >= 0.93
    assert found.power == pytest.approx(1 - found.coverage)
    assert abs(found.bias) < 0.05  # a tenth of the way to the assumed effect


def test_the_real_share_of_an_exposure_is_measured():
    """With the planned share, the standard error would be too small by a third."""
    planned, truth = (
        study("linear-regression", population={"arm": {"share": x}, "stage": STAGE})
        for x in (0.5, 0.12)
    )
    assert simulate(planned, truth=truth).coverage >= 0.92


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("linear-regression", {"settings": {"sigma": 5}}),
        ("linear-regression", {"baseline": 6}),
        ("linear-regression", {"baseline": 1e4}),
        ("proportional-hazards", {"settings": {"follow_up": 1}}),
    ],
)
def test_a_wrong_sigma_baseline_or_follow_up_keeps_the_coverage(model, change):
    assert simulate(study(model), truth=study(model, 0.3, **change), trials=600).coverage >= 0.92


def test_too_few_data_give_no_interval():
    found = simulate(vt.load(trial({"rho": 1e-6})), trials=300)
    assert (found.withheld, found.coverage, found.power) == (1, 1, 0)
    assert "too few for an honest interval" in " ".join(str(found).split())
    assert "covers" not in str(found).split("\n\n")[0]


def test_a_report_gives_the_coverage_of_the_intervals_that_were_given():
    found = replace(simulate(study("logistic-regression"), trials=20), coverage=0.9, withheld=0.5)
    assert "covers the truth in 80.0%" in " ".join(str(found).split())


@pytest.mark.parametrize("n", [20_000, 10**6])
def test_a_large_study_covers_where_population_and_coefficients_are_both_off(n):
    """The target's own row of slopes cannot tell this population."""

    def observed(exposed, share, baseline, **ratios):
        shares = {"arm": {"share": exposed}, "old": {"share": share}}
        assume, clients = {"baseline": baseline, "ratios": ratios}, [{"n": n, "count": 3}]
        return study("logistic-regression", population=shares, assume=assume, clients=clients)

    for truth in observed(0.2, 0.6, 0.1, arm=2, old=3), observed(0.2, 0.6, 0.2, arm=1):
        found = simulate(observed(0.4, 0.3, 0.2, arm=0.5), truth=truth, trials=500)
        assert found.coverage >= 0.92
        assert found.withheld < 0.02


def test_so_it_does_with_many_coefficients_and_stays_near_the_floor():
    """With one row of slopes, half the intervals would miss, at 7 times the floor's error."""

    def observed(exposed, old, ratio):
        region = {"levels": dict.fromkeys("abcdefghij", 0.1)}
        population = {"arm": {"share": exposed}, "old": {"share": old}, "region": region}
        assume, clients = {"baseline": 0.2, "ratios": {"arm": ratio}}, [{"n": 10**6, "count": 3}]
        return study("logistic-regression", population=population, assume=assume, clients=clients)

    found = simulate(observed(0.4, 0.3, 0.5), truth=observed(0.2, 0.6, 1), trials=400)
    assert 0.92 <= found.coverage <= 0.98
    assert found.withheld == 0
    assert found.ratio < 1.3


def test_and_where_two_targets_covariates_go_together_unlike_the_plans():
    """Their own slopes and the means do not show that, and then no interval would cover."""

    def observed(alike, ratio):
        table = pd.DataFrame({"arm": [0, 0, 1, 1], "old": [0, 1, 0, 1], "n": [alike, 9, 9, alike]})
        settings = {"data": table, "weight": "n", "covariates": ["arm", "old"]}
        return vt.load(
            {
                "model": {"name": "logistic-regression", **settings},
                "assume": {"baseline": 0.2, "ratios": {"arm": ratio}},
                "loss": {"target": ["arm", "old"]},
                "privacy": {"rho": 0.1},
                "clients": [{"n": 10**6, "count": 3}],
            }
        )

    found = simulate(observed(9, 0.5), truth=observed(27, 1), trials=400)
    assert 0.92 <= found.coverage <= 0.98
    assert found.ratio < 1.3


@pytest.mark.parametrize(("share", "count"), [(0.5, 1), (0.9, 3), (0.1, 3)])
def test_an_arm_without_a_site_is_refused(share, count):
    population = {"arm": {"share": share, "per": "site"}, "stage": STAGE}
    clients = [{"n": 300, "count": count}]
    with pytest.raises(vt.InputError, match="each arm needs at least one"):
        simulate(study("logistic-regression", population=population, clients=clients))


@pytest.mark.parametrize("privacy", [{"rho": 0.02}, {"rho": 0.1}, {"epsilon": 1}], ids=str)
@pytest.mark.parametrize("share", [0.45, 0.3])
def test_a_randomised_share_is_not_relied_on(privacy, share):
    found = simulate(vt.load(trial(privacy)), truth=vt.load(trial(privacy, share=share)))
    assert found.coverage >= 0.935
    assert abs(found.bias) < 0.15 * found.risk**0.5
    assert found.withheld < (0.2 if privacy == {"rho": 0.02} else 0.03)


def test_nor_are_two_in_a_large_factorial_trial():
    def factorial(share, *coefficients):
        population = dict.fromkeys(["arm", "stage"], ARM | {"share": share})
        assume = {"baseline": coefficients[0], "ratios": {"arm": coefficients[1]}}
        clients = [{"n": 10**6, "count": 3}]
        return study("logistic-regression", population=population, assume=assume, clients=clients)

    found = simulate(factorial(0.5, 0.3, 0.6), truth=factorial(0.3, 0.5, 1), trials=400)
    assert found.coverage >= 0.9
    assert found.ratio < 1.5


def test_a_count_that_noise_brings_near_zero_spoils_no_estimate():
    tables = trial({"epsilon": 1}) | {"population": {"arm": {"share": 0.5}}}
    assert simulate(vt.load(tables), trials=4000).risk < 0.1


def test_a_table_that_tunes_the_protocol_is_said_to_be_public(write):
    table = write("arm\n" + "0\n1\n" * 100, "pilot.csv")
    model = {"name": "logistic-regression", "data": str(table), "covariates": ["arm"]}
    tables = {"model": model, "assume": {"baseline": 0.3}, "privacy": {"epsilon": 1}}
    stated = simulate(vt.load(tables), trials=20).assumptions
    assert {inference.PUBLIC_TABLE, inference.TAILS} <= set(stated)


@pytest.mark.parametrize(
    "tables",
    [
        {"privacy": {"public": True}},
        {"privacy": {"epsilon": 1, "delta": 1e-6}},
        {"privacy": {"epsilon": 0, "delta": 0.3}},
        {"privacy": {"rho": 0.02, "trust": "secure-aggregation"}},
        {"loss": {"target": ["arm", "stage"]}},
        {"loss": {"contrast": {"arm": 1, "stage[II]": -1}}},
        {"settings": {"site_sd": {"intercept": 0.3, "arm": 0.2}}},
        {"settings": {"intercept": "site"}, "clients": [{"n": 400}, {"n": 300, "epsilon": 2}]},
        {
            "settings": {"site_sd": 0.3},
            "population": {"arm": ARM | {"per": "site"}, "stage": STAGE},
            "clients": [{"n": 60, "count": 20}],
        },
    ],
    ids=lambda tables: str(next(iter(tables.values()))),
)
def test_other_designs(tables):
    assert_honest(simulate(study("logistic-regression", **tables)), 1.8)


def test_a_row_of_zeros_in_the_loss_changes_nothing():
    plain, padded = (
        simulate(study("logistic-regression", loss={"factor": rows}), trials=50)
        for rows in ([[0, 1, 0]], [[0, 1, 0], [0, 0, 0]])
    )
    assert padded.risk == pytest.approx(plain.risk)


def test_trust_lowers_the_error_with_the_floor():
    apart, pooled = (simulate(vt.load(trial({"rho": 0.02}), trust=x)) for x in ("none", "curator"))
    assert pooled.lower_bound < pooled.risk < apart.lower_bound


@each_model
def test_tensors_give_what_arrays_do(model):
    problem = study(model)
    server, engine = inference.server_of(problem), Engine.on(torch.device("cpu"))
    found, usual = (
        inference.measured(server, problem, 800, 0, engine, 0.05),
        simulate(problem, trials=800),
    )
    assert found.risk == pytest.approx(usual.risk, abs=5 * usual.standard_error)
    assert found.coverage > 0.92


def test_it_needs_no_pytorch(write):
    path = write(json.dumps(trial({"rho": 0.1})), "trial.json")
    code = "import sys; sys.modules['torch'] = None; from vantrees.commands import main; main()"
    words = [sys.executable, "-c", code, "simulate", path, "--trials", "50", "--json"]
    found = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    assert found["risk"] == simulate(vt.load(path), trials=50).risk
    assert {"bias", "coverage", "power"} <= found.keys()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"truth": vt.load(trial({"rho": 1}))}, "the planned study's coefficients"),
        ({"truth": study("poisson-regression")}, "the planned study's model"),
        ({"truth": "other.toml"}, "truth must be a study"),
        ({"rounds": 3}, "Leave out rounds"),
        ({"protocols": "projection"}, "clipped-scores"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_what_does_not_fit_is_refused(settings, message):
    with pytest.raises(vt.InputError, match=message):
        simulate(study("logistic-regression"), **settings)
