"""Sweeps: their rows, warm starts, files, executors and journals."""

import csv
import json
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import matplotlib.cbook
import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import awkward, diagonal, family
from tests.oracles import client, passed_under_pure_dp
from vantrees.bounds.results import Series
from vantrees.planning.axes import SweepAxis
from vantrees.planning.sweeps import sweep
from vantrees.solvers.proximal import Proximal
from vantrees.study.rules import Rules

RHO = {"rho": "1e-4:1e-2:9"}
MEAN = "--model gaussian-mean --dim 10 --sigma 1 --box 1 --n 100 --count 4 --rho 0.01".split()  # noqa: SIM905


def floors(rows):
    return [row[key] for row in rows for key in ("lower_bound", "curator", "no_privacy")]


def along(study, values):
    axis = SweepAxis.of(study, "budget", values, None)
    return [axis.applied(study, value) for value in axis.values]


def stop_at(limit):
    def progress(done, total):
        if done >= limit:
            raise KeyboardInterrupt

    return progress


@pytest.fixture(scope="module")
def study():
    return vt.load(Path(__file__).parents[2] / "examples" / "heart.toml")


@pytest.fixture(scope="module")
def expected(study):
    return pytest.approx(floors(sweep(study, RHO).rows), rel=2e-6)


def test_a_grid_has_closed_forms(run_json):
    words = "sweep", *MEAN, "--vary", "rho=1e-3:0.1:3", "--vary", "n=2x,0.333x"
    found = run_json(*words, "--constants", "published")
    assert found["keys"] == ["rho", "n_factor"]
    expected = []
    for n in 34, 200:
        for rho in 1e-3, 1e-2, 0.1:
            k = n * math.expm1(2 * rho)
            expected += [10 / (math.pi**2 + 4 * n * min(x / 10, 1)) for x in (k, 4 * k, 10)]
    assert floors(found["rows"]) == pytest.approx(expected, rel=2e-6)
    assert "published" not in found["rows"][0]
    beside = [row["published"] for row in run_json(*words)["rows"]]
    assert beside == pytest.approx(expected[::3], rel=2e-6)


def test_a_sharp_sweep_has_the_papers_curve_beside_it(tmp_path):
    member = vt.Client(n=50, count=4, fisher=[1] * 3, privacy=vt.PureDP(1))
    found = sweep(vt.Problem([member], vt.PriorInformation(0)), {"epsilon": [0.1, 1]})
    expected = [
        3 / (200 * passed)
        for e in (0.1, 1)
        for passed in (passed_under_pure_dp(e, 50, 3), passed_under_pure_dp(e, 200, 3), 1)
    ]
    assert floors(found.rows) == pytest.approx(expected, rel=2e-6)
    found.to_csv(tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    papers = [3 / (200 * min(50 * math.expm1(e * e) / 3, 1)) for e in (0.1, 1)]
    assert [float(row["published"]) for row in rows] == pytest.approx(papers, rel=2e-6)
    assert found.plot().axes[0].lines[3].get_ydata().tolist() == pytest.approx(np.sqrt(papers))
    assert "paper's bound" in str(found)


def test_a_sweep_uses_a_tables_rows_wherever_it_runs(two_sites, tmp_path):
    study = replace(two_sites, loss=vt.Target(["dose"]))
    found = sweep(pickle.loads(pickle.dumps(study)), {"n": "1x,1.5x"}, journal=tmp_path / "j")
    axis = SweepAxis.of(study, "n", "1x,1.5x", None)
    alone = [vt.lower_bound(axis.applied(study, x)).value for x in axis.values]
    assert [row["lower_bound"] for row in found.rows] == pytest.approx(alone, rel=1e-5)
    assert sum("whole copies" in line for line in found.assumptions) == 1
    assert sweep(study, {"n": "1x"}, journal=tmp_path / "j").resumed == 1
    assert sweep(study, {"n": "1x"}, journal=tmp_path / "j", constants="published").resumed == 0


def test_workers_get_no_rows_for_the_papers_bound(two_sites):
    class Watched(ThreadPoolExecutor):
        def submit(self, *work):
            sent.append(pickle.dumps(work))
            return super().submit(*work)

    cells = two_sites.clients[0].rows.values[:9, 1].tobytes()
    for constants in "published", "sharp":
        sent = []
        with Watched(1) as pool:
            sweep(two_sites, {"rho": [0.1]}, constants=constants, executor=pool)
        assert any(cells in message for message in sent) == (constants == "sharp")


def test_the_default_range_surrounds_today(study):
    assert [row["rho"] for row in sweep(study, "rho").rows][::12] == [1e-5, 1e-3, 0.1]
    assert SweepAxis.of(study, "n", None, None).key == "n_factor"
    assert SweepAxis.of(study, "n", None, "Budapest").values[::12] == (29, 293, 2930)
    assert SweepAxis.of(study, "count", "1:4:20", None).values == (1, 2, 3, 4)


@pytest.mark.parametrize("seed", range(10, 35))
def test_a_warm_start_reaches_the_same_bound(seed):
    series = Series(Rules())
    studies = along(awkward(seed), "0.3x:3x:3")
    for study in (*studies, studies[0], awkward(seed + 100)):
        cold, warm = vt.lower_bound(study), series.lower_bound(study)
        assert warm.value == pytest.approx(cold.value, rel=2e-6 + cold.gap)


@pytest.mark.parametrize("problem", [family("dense", 8, 8), diagonal(30, 8)])
def test_warm_starts_spare_two_fifths_of_the_projections(problem, monkeypatch):
    calls, at = [], Proximal.at
    monkeypatch.setattr(Proximal, "at", lambda *words: calls.append(1) or at(*words))
    counts = []
    for solve in vt.lower_bound, Series(Rules()).lower_bound:
        calls.clear()
        assert all(solve(study).gap <= 1e-6 for study in along(problem, "0.5x:2x:15"))
        counts.append(len(calls))
    assert counts[1] <= 0.6 * counts[0]


def test_a_family_is_swept():
    def study(epsilon):
        model = {"name": "frequencies", "categories": 5}
        return vt.load({"model": model, "clients": [{"n": 1, "count": 900, "epsilon": epsilon}]})

    found = sweep(study(1), {"epsilon": np.array([0.1, 0.5])})
    expected = [vt.lower_bound(study(epsilon)).value for epsilon in (0.1, 0.5)]
    assert [row["lower_bound"] for row in found.rows] == pytest.approx(expected, rel=2e-6)
    assert sum("hardest ball" in line for line in found.assumptions) == 1


def test_a_note_on_some_points_is_given_once():
    study = vt.Problem([vt.Client(n=1, fisher=1, privacy=vt.ZCDP(1))], vt.Box(1))
    (note,) = sweep(study, {"rho": [0.1, 0.2, 0.3], "n": [1, 100]}, constants="published").notes
    assert note.startswith("At some points, for example: The data supply only 2%")


def test_csv_rounds_down_and_keeps_names_as_text(tmp_path):
    study = vt.Problem([client([1, 3], 0.5, name="=1+1"), client([2, 1], 0.3)], vt.Box(1))
    found = sweep(study, {"n": range(1, 21)}, at="=1+1")
    found.to_csv(tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert {row["at"] for row in rows} == {"'=1+1"}
    for text, value in zip(floors(rows), floors(found.rows), strict=True):
        assert value * (1 - 1e-13) < Decimal(text) <= Decimal(value)
    assert all(
        Decimal(row["rmse"]) ** 2 <= r["lower_bound"]
        for row, r in zip(rows, found.rows, strict=True)
    )
    assert "n at =1+1" in found._repr_html_()


@pytest.mark.parametrize(
    ("name", "start", "vary"),
    [
        ("a.png", b"\x89PNG", ["rho=0,0.01"]),
        ("a.pdf", b"%PDF", ["rho=1e-3:1:7", "n=9:99:7"]),
        ("a.svg", b"<?xml", ["count=1,2", "rho=1e-3:1:8"]),
    ],
)
def test_plots(run_json, tmp_path, name, start, vary):
    run_json("sweep", *MEAN, *(f"--vary={text}" for text in vary), "--plot", tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    content = (tmp_path / name).read_bytes()
    assert content.startswith(start)
    assert name != "a.svg" or (b"trusted curator" in content and b"no privacy" in content)


def test_a_plot_is_never_above_the_floor_between_its_points():
    def study(rho, n=100):
        return vt.Problem([vt.Client(n=n, fisher=[1] * 10, privacy=vt.ZCDP(rho))], vt.Box(1))

    line = sweep(study(0.01), {"rho": [0.001, 0.01, 1]}).plot().axes[0].lines[0]
    corners = np.log(matplotlib.cbook.STEP_LOOKUP_MAP[line.get_drawstyle()](*line.get_data())).T
    for rho in np.geomspace(0.0011, 0.9, 12):
        assert np.exp(np.interp(np.log(rho), *corners.T)) <= vt.lower_bound(study(rho)).rmse

    grid = {"rho": "0.001:1:7", "n": [10, 20, 40, 80, 160, 320, 640]}
    (mesh,) = sweep(study(0.01), grid).plot().axes[0].collections
    far_corners = mesh.get_coordinates()[1:, 1:].reshape(-1, 2).tolist()
    floors = [vt.lower_bound(study(rho, round(n))).rmse for rho, n in far_corners]
    assert mesh.get_array().ravel().tolist() == pytest.approx(floors, rel=1e-6)


def test_infinite_floors(tmp_path):
    found = sweep(vt.Problem([client([1, 0], 1)], vt.PriorInformation(0)), {"n": [1, 2]})
    found.plot(tmp_path / "a.svg")
    found.to_csv(tmp_path / "a.csv")
    assert "the floor is infinite" in (tmp_path / "a.svg").read_text("utf-8")
    assert "1,inf,inf,inf,inf," in (tmp_path / "a.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--vary rh", "Did you mean 'rho'"),
        ("--vary rho=", "not a number"),
        ("--vary rho=1:0.1", "LOW < HIGH"),
        ("--vary rho=0.1:1:1", "POINTS must be at least 2"),
        ("--vary rho=0.1:1:1e9", "POINTS must be at most"),
        ("--vary rho=0.1,nan", "finite"),
        ("--vary rho=-1", "at least 0"),
        ("--vary rho=1x,2", "End all with x"),
        ("--vary n=1.5", "whole number"),
        ("--vary budget=1,2", "give multiples"),
        ("--vary rho --vary rho=1", "twice"),
        ("--vary rho --vary budget", "the same thing"),
        ("--vary rho --vary n --vary count", "one or two"),
        ("--vary rho=1:9:999 --vary n=1x:9x:999", "the limit is 100,000"),
        ("--vary rho --plot a.jpg", ".png"),
        ("--vary rho --jobs 0", "at least 1"),
        ("--vary rho --jobs 2 --scheduler tcp://127.0.0.1:1", "keep one"),
    ],
)
def test_bad_sweeps(refusal, heart, words, cause):
    assert cause in refusal("sweep", heart, *words.split())


def test_threads_and_processes_give_the_same_rows(run_json, heart, study, expected):
    with ThreadPoolExecutor(3) as pool:
        assert floors(sweep(study, RHO, executor=pool).rows) == expected
    found = run_json("sweep", heart, "--vary", "rho=" + RHO["rho"], "--jobs", 2)
    assert floors(found["rows"]) == expected


def test_a_dask_cluster(run_json, heart, study, expected, tmp_path):
    import distributed

    local = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        words = "--vary", "rho=" + RHO["rho"], "--scheduler", cluster.scheduler_address
        assert floors(run_json("sweep", heart, *words)["rows"]) == expected
        assert cluster.scheduler.n_tasks == 5
        with distributed.Client(cluster) as dask:
            with pytest.raises(vt.InputError, match="get_executor"):
                sweep(study, RHO, executor=dask)
            kept = {"executor": dask.get_executor(pure=False), "journal": tmp_path / "j"}
            with pytest.raises(KeyboardInterrupt):
                sweep(study, RHO, progress=stop_at(3), **kept)
            found = sweep(study, RHO, **kept)
    assert (found.resumed, floors(found.rows)) == (3, expected)


@pytest.mark.parametrize("address", ["127.0.0.1", "tpc://127.0.0.1:1"])
def test_a_mistyped_scheduler(refusal, heart, address):
    assert "such as tcp://" in refusal("sweep", heart, "--vary=rho", "--scheduler", address)


def test_dask_is_an_extra(refusal, heart, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "`cluster`" in refusal("sweep", heart, "--vary=rho", "--scheduler=tcp://127.0.0.1:1")


def test_an_interrupted_command_resumes(run, heart, tmp_path, monkeypatch):
    command = "sweep", heart, "--vary", "rho=" + RHO["rho"], "--csv", tmp_path / "a.csv"
    solves, solve = [], Series.lower_bound

    def interrupted_once(*words):
        solves.append(1)
        if len(solves) == 5:
            raise KeyboardInterrupt
        return solve(*words)

    monkeypatch.setattr(Series, "lower_bound", interrupted_once)
    stopped = run(*command)
    assert (stopped.exit_code, "to resume" in stopped.stderr) == (130, True)
    assert json.loads(run(*command, "--json").stdout)["resumed"] == 4
    assert len(solves) == 10
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_rows_of_another_problem_are_never_resumed(study, heart, tmp_path):
    def resumed(problem, vary={"rho": [0.001, 0.002]}, **options):  # noqa: B006
        return sweep(problem, vary, journal=tmp_path / "j", **options).resumed

    first, *rest = study.clients
    nearly = first.fisher.values.copy()
    nearly[2, 2] = np.nextafter(nearly[2, 2], 1)
    changes = {"fisher": nearly}, {"n": 304}, {"privacy": vt.ZCDP(0.001, unit="client")}
    others = [replace(study, clients=[replace(first, **change), *rest]) for change in changes]
    others += [replace(study, loss=None), replace(study, prior=vt.Box(9))]
    assert [resumed(problem) for problem in (study, *others)] == [0] * 6
    assert resumed(study, constants="published") == resumed(study, at="Budapest") == 0
    assert resumed(study, {"rho": "0.001x,0.002x"}) == 0
    assert resumed(vt.load(heart), {"rho": [0.001, 0.002, 0.003]}) == 2


def test_damaged_lines_are_solved_again(study, tmp_path):
    journal = tmp_path / "j"
    expected = floors(sweep(study, RHO, journal=journal).rows)
    journal.write_bytes(
        journal.read_bytes().replace(b'"lower_bound": ', b'"lower_bound": 9', 1)[:-9]
    )
    found = sweep(study, RHO, journal=journal)
    assert (found.resumed, floors(found.rows)) == (7, pytest.approx(expected, rel=2e-6))
    assert sweep(study, RHO, journal=journal).resumed == 9


def test_rows_of_another_version_are_computed_again(study, tmp_path, monkeypatch):
    sweep(study, {"rho": [0.001]}, journal=tmp_path / "j")
    monkeypatch.setattr("vantrees.base.journals.__version__", "99")
    assert sweep(study, {"rho": [0.001]}, journal=tmp_path / "j").resumed == 0


def test_another_file_is_not_taken_for_a_journal(refusal, heart, write):
    path = write("my notes", "notes.txt")
    assert "not a journal" in refusal("sweep", heart, "--vary", "rho", "--journal", path)
    assert path.read_text() == "my notes"
