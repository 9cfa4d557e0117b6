"""`vantrees simulate`: its output, saved scenarios and bad input."""

import csv
import json
import math
import subprocess
import sys
from dataclasses import FrozenInstanceError
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch

import vantrees as vt
from tests.simulation.simulated_studies import SKEW, STUDIES, mean, study, table
from vantrees.planning.sweeps import sweep
from vantrees.simulation.results import save_scenario, simulate

MODEL = ["--model", "gaussian-mean", "--dim", 2, "--sigma", 1, "--n", 20, "--rho", 0.1]
MEAN = [*MODEL, "--box", 1]
QUICK = ["--trials", 20, "--rounds", 2]
COUNTS = ["--model", "frequencies", "--categories", 3, "--n", 30, "--rho", 0.1]
# Users hold files like these, so never regenerate them.
FORMAT_1 = json.loads((Path(__file__).parents[1] / "frozen/format-1/scenarios.json").read_text())
BLOCKING = "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))"


def without(modules, *words):
    code = f"{BLOCKING}; from vantrees.commands import main; main()"
    command = [sys.executable, "-c", code, modules, "simulate", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_json_has_the_best_protocol(run_json):
    found = run_json("simulate", *MEAN, "--trials", 20, "--rounds", "1,2", "--constants", "sharp")
    assert found["lower_bound"] == run_json("bound", *MEAN, "--constants", "sharp")["lower_bound"]
    assert [(p["name"], p["rounds"]) for p in found["protocols"]][1:3] == [
        ("clipped-mean", 2),
        ("geometry-aware", 1),
    ]
    best = min(found["protocols"], key=lambda p: p["risk"])
    assert all(found[key] == best[key] for key in ("risk", "standard_error", "ratio"))
    assert found["ratio"] == found["risk"] / found["lower_bound"]
    assert any("picked on the same trials" in line for line in found["assumptions"])


def test_a_result_shows_itself_and_keeps_names_as_text():
    def own(federation):
        return federation.mean

    own.__name__ = "<b>_50%"
    result = simulate(STUDIES["mean"](), protocols=own, trials=20)
    assert "<b>_50%" in str(result)
    assert "whole records" in str(result)
    assert "&lt;b&gt;_50%" in result._repr_html_()
    assert r"\_50\%" in result.latex()
    with pytest.raises(FrozenInstanceError):
        result.lower_bound = 0


@pytest.mark.parametrize("name", ["linear table", "independent", "local", "coarse grid"])
def test_a_saved_scenario_runs_the_same(name, tmp_path):
    save_scenario(
        STUDIES[name](), path := tmp_path / "saved.json", constants="sharp", embed_rows=True
    )
    settings = {} if name == "local" else {"protocols": "geometry-aware", "rounds": 2}
    direct = simulate(STUDIES[name](), constants="sharp", trials=10, **settings)
    assert simulate(path, trials=10, **settings).protocols == direct.protocols


@pytest.mark.parametrize("name", FORMAT_1)
def test_the_first_format_still_opens(name, tmp_path):
    (path := tmp_path / "old.json").write_text(json.dumps(FORMAT_1[name]))
    is_one_round = name in ("local", "coarse grid")
    settings = {} if is_one_round else {"protocols": "geometry-aware", "rounds": 2}
    result = simulate(path, trials=200, **settings)
    assert result.lower_bound == FORMAT_1[name]["lower_bound"]
    assert 1 - 4 * result.standard_error / result.lower_bound < result.ratio < 3


def test_the_largest_budgets_can_be_read_back(tmp_path):
    clients = ({"n": 3, key: 1e100} for key in ("mu", "rho", "epsilon", "kappa"))
    save_scenario(mean(*clients, prior={"gaussian": 1}), path := tmp_path / "saved.json")
    result = simulate(path, protocols="clipped-mean", rounds=1)
    assert result.lower_bound == pytest.approx(2 / 13)
    assert result.risk > result.lower_bound - 4 * result.standard_error


def test_saving_needs_no_torch_and_running_needs_no_solver(run_json, tmp_path):
    path = tmp_path / "saved.json"
    assert without("torch", *MEAN, "--save", path).returncode == 0
    absent = "clarabel cvxpy flint matplotlib openpyxl pandas scs sklearn threadpoolctl sympy"
    done = without(absent, path, *QUICK)
    assert done.returncode == 0, done.stderr
    assert f"{run_json('simulate', *MEAN, *QUICK)['risk']:.4g}" in done.stdout
    assert "The bound is taken from saved.json" in done.stderr


def test_missing_libraries_are_named(heart):
    for blocked, hint in ("torch", "extra `train`"), ("flint", "--save"):
        done = without(blocked, heart)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert hint in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*MEAN, "--trials", 1], "trials must be at least 2"),
        ([*MEAN, "--seed", -1], "seed must be at least 0"),
        ([*MEAN, "--rounds", 0], "rounds must be at least 1"),
        ([*MEAN, "--rounds", "a=1"], "rounds must be a list"),
        ([*MEAN, "--methods", "sofin"], "Did you mean 'sofim'?"),
        ([*MEAN, "--protocols", "projection"], "a protocol for gaussian-mean cannot be"),
        ([*MEAN, "--protocols", "clipped-mean", "--methods", "gd"], "Add that protocol"),
        ([*COUNTS, "--rounds", 2], "take one round"),
        ([*MODEL, "--information", 0], "does not say how to draw"),
        ([*MEAN, "--centre", 1e20], "floating point cannot follow"),
        ([*COUNTS, "--local", "--rho", 1e-70], "no estimate is unbiased"),
        ([*MEAN, "--count", 1e9], "one trial would hold"),
        ([*MEAN, "--count", 1e5, "--trials", 10**6, "--device", "cpu"], "Take at most"),
        ([*MEAN, "--dim", 10**5], "at most 512 parameters"),
        ([*MEAN, "--dim", 400, "--rounds", 1000], "would plan 2,000 rounds"),
        ([*MEAN, "--save", "saved.toml"], "end its name with .json"),
        ([*MEAN, "--save", "saved.json", "--trials", 5], "--save runs nothing"),
    ],
)
def test_bad_flags(refusal, words, cause):
    assert cause in refusal("simulate", *words)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu(refusal):
    assert "finds no GPU" in refusal("simulate", *MEAN, "--device", "cuda")


APPROXIMATE = {"n": 9, "epsilon": 1, "delta": 1e-6}


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (lambda: vt.Problem([vt.Client(n=1, fisher=1, privacy=vt.ZCDP(1))], vt.Box(1)), "named"),
        (lambda: mean(APPROXIMATE | {"score": {"radius": 1}}), "fourth_moment = 8"),
        (
            lambda: study(
                "linear-regression",
                {"sigma": 1, "covariance": SKEW},
                APPROXIMATE | {"score": "gaussian"},
                prior={"box": 1},
            ),
            "fourth_moment = 24",
        ),
        (
            lambda: table("logistic-regression", {}, {"name": "south", "n": 20}, centre=1),
            "a multiple of 18",
        ),
        (
            lambda: table("linear-regression", {"sigma": 1}, {"name": "south", "n": 5e6}),
            "smaller n",
        ),
        (
            lambda: study("frequencies", {"categories": 3, "local": True}, {"n": 1, "rho": 0}),
            "the bound is inf",
        ),
        (lambda: vt.lower_bound(STUDIES["common"]()).problem, "Simulate the study itself"),
        (lambda: 3, "must be a Problem"),
    ],
)
def test_what_cannot_be_simulated_honestly_is_refused(problem, cause):
    with pytest.raises(vt.InputError, match=cause):
        simulate(problem())


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [
        (lambda f: f.mean[0], r"trials x parameters, here \(5, 2\); found \(2,\)"),
        (lambda f: f.mean / 0, "diverged"),
        (lambda f: f.clients[0].ask(lambda x, y: y.sum(), clip=1, share=1), "one axis"),
        (lambda f: f.clients[0].ask(lambda x, y: y - f.mean, clip=1, share=1), "public argument"),
        (lambda f: f.clients[0].ask(lambda x, y: 1.0, clip=1, share=1), "found float"),
        (lambda f: f.clients[0].ask(lambda x, y: 1j * y, clip=1, share=1), "one real tensor"),
        (lambda f: f.clients[0].ask(lambda x, y: y[0] > 0 and y, clip=1, share=1), "torch.where"),
        (
            lambda f: f.clients[0].ask(lambda x, y, c: y, f.covariance, clip=1, share=1),
            "each trial",
        ),
        (lambda f: f.clients[0].ask(lambda x, y: y, clip=0, share=1), "clip must be positive"),
    ],
)
def test_mistakes_in_a_protocol(protocol, cause):
    with pytest.raises(vt.VantreesError, match=cause):
        simulate(STUDIES["mean"](), protocols=protocol, trials=5)


def test_settings_of_one_protocol_can_be_compared():
    def shifted(federation, by):
        return federation.mean + by

    result = simulate(STUDIES["mean"](), protocols=[partial(shifted, by=x) for x in (0, 9)])
    assert [p.name for p in result.protocols] == ["shifted(by=0)", "shifted(by=9)"]
    assert result.protocols[1].risk == pytest.approx(2 * (81 + 1 / 3 - 2 / math.pi**2), rel=0.01)


def test_the_headline_tells_which_run_was_best():
    result = simulate(STUDIES["mean"](), protocols="clipped-mean", rounds=[1, 2], trials=20)
    assert f"clipped-mean in {result.best.rounds} round" in str(result)


@pytest.mark.parametrize("local", [False, True])
def test_frequencies_take_only_a_score_that_they_have(local):
    def counts(**score):
        return study("frequencies", {"categories": 5, "local": local}, APPROXIMATE | score)

    assert simulate(counts(), trials=50).ratio > 1
    assert simulate(counts(score={"radius": 100}), trials=50).ratio > 1
    for score in {"radius": 1.99}, "gaussian":  # at the uniform law its length is 2
        with pytest.raises(vt.InputError, match="may not have the stated score"):
            simulate(counts(score=score))


def test_nobody_may_just_answer_the_uniform_law():
    with pytest.raises(vt.InputError, match="could simply answer"):
        simulate(STUDIES["local"](), protocols=lambda federation: federation.mean)


def test_damaged_scenarios(run, refusal, tmp_path):
    save_scenario(STUDIES["linear table"](), path := tmp_path / "saved.json", embed_rows=True)
    assert "holds the bound with sharp" in refusal("simulate", path, "--constants", "published")
    assert "--target cannot go with a saved" in refusal("simulate", path, "--target", "age")
    text = path.read_text()
    for is_entry in False, True:
        for key in json.loads(text)["entries"][0] if is_entry else json.loads(text):
            for value in None, -1, [[1, 2], [3]]:
                content = json.loads(text)
                (content["entries"][0] if is_entry else content)[key] = value
                path.write_text(json.dumps(content))
                assert "saved.json" in refusal("simulate", path)
    for change, cause in [
        ({"scenario": 3}, "newer than this release"),
        ({"centre": [0, 0]}, "factor must have any number by 2 entries"),
        ({"prior": "point"}, "leaves a parameter known"),
        ({"model": "likelihood"}, "draws no records"),
        ({"model": "frequencies"}, "design cannot be 'table'"),
    ]:
        path.write_text(json.dumps(json.loads(text) | change))
        assert cause in refusal("simulate", path)
    path.write_text(text[:-20])
    assert "not valid JSON" in refusal("simulate", path)
    path.write_text(json.dumps(json.loads(text) | {"lower_bound": 1e9}))
    raised = run("simulate", path, *QUICK, "--protocols", "geometry-aware")
    assert "four standard errors below the bound" in raised.stderr


def test_a_sweep_has_the_risks_of_simulate(run, run_json, refusal, tmp_path):
    words = ["sweep", *COUNTS, "--vary", "rho=0.1,1", "--journal", tmp_path / "journal"]
    files = ["--csv", tmp_path / "rows.csv", "--plot", tmp_path / "risk.svg"]
    assert "risk" not in run_json(*words)["rows"][0]
    found = run_json(*words, *files, "--simulate", "--trials", 50)
    alone = run_json("simulate", *COUNTS, "--trials", 50)
    assert (found["resumed"], found["rows"][0]["risk"]) == (0, alone["risk"])
    with (tmp_path / "rows.csv").open() as stream:
        assert float(next(csv.DictReader(stream))["ratio"]) == alone["ratio"]
    assert "best protocol" in (tmp_path / "risk.svg").read_text()
    again = run(*words, "--simulate", "--trials", 50)
    assert "2 of 2 rows were resumed" in again.stderr
    assert f"{alone['risk'] ** 0.5:.4g}" in again.stdout
    assert run_json(*words, "--simulate", "--trials", 50, "--seed", 1)["resumed"] == 0
    assert "Add --simulate" in refusal(*words, "--trials", 50)


def test_a_sweep_from_python(tmp_path):
    own = partial(simulate, protocols=[lambda federation: federation.mean], trials=5)
    assert sweep(STUDIES["linear table"](), {"n": [20]}, simulate=own).rows[0]["ratio"] > 1
    with pytest.raises(vt.InputError, match="cannot tell when your own function changes"):
        sweep(STUDIES["mean"](), "rho", simulate=own, journal=tmp_path / "journal")
    with pytest.raises(vt.InputError, match="simulate takes the function"):
        sweep(STUDIES["mean"](), "rho", simulate=True)


def test_a_simulated_sweep_has_the_floor_of_the_design_that_it_draws():
    """Thinning drops the row that holds most of the information, which privacy would clip."""
    frame = pd.DataFrame({"x": [1.0, -1.0] * 99 + [1.0, 100.0]})
    model = {"name": "linear-regression", "sigma": 1, "covariates": ["x"], "intercept": "none"}
    tables = {"model": model | {"data": frame}, "prior": {"box": 1}, "privacy": {"rho": 0.2}}
    problem = vt.load(tables)
    run = partial(simulate, protocols="geometry-aware", rounds=2, trials=100)
    rows = sweep(problem, {"n": [100, 200]}, simulate=run).rows
    for row in rows:
        assert max(row["curator"], row["lower_bound"]) < row["risk"] + 4 * row["standard_error"]
    assert rows[1]["lower_bound"] == pytest.approx(vt.lower_bound(problem).value)
    thinned = vt.load(tables | {"clients": [{"n": 100}]})
    assert run(thinned).lower_bound == pytest.approx(rows[0]["lower_bound"])
