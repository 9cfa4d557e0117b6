"""The command line and the reports."""

import itertools
import math
import subprocess
import sys
from pathlib import Path

import pytest

import vantrees as vt
from tests.oracles import client
from vantrees.commands import output
from vantrees.commands.init import KNOWN

AWKWARD_NAMES = [
    "[bold]x[/bold] :smile:",
    r"a_b & 5% \input{x} $1$ ^~#",
    "<script>x</script>",
    "*é",
]


def imported_by(*words):
    script = "import sys; from vantrees.commands import main; main(standalone_mode=False)"
    command = [sys.executable, "-c", script + "; print(*sys.modules)", *map(str, words)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2]
    )
    return set(done.stdout.splitlines()[-1].split())


def test_the_heart_example(run, run_json, heart, tmp_path):
    words = "bound", heart, "--constants", "published"
    report = run(*words, "--certificate", tmp_path / "proof.json").stdout
    assert report.startswith("No protocol can have a root mean squared error below 5.51239.\n")
    assert "30.3864 (certified" in report
    found = run_json(*words)
    assert 30.38649523 * (1 - 1e-6) <= found["lower_bound"] <= 30.38649524
    assert (found["solver"], found["strength"]) == ("newton", "certified")
    assert found["relative_gap"] <= 1e-6
    assert set(found["seconds"]) == {"solve", "check"}
    assert [entry["limit"] for entry in found["clients"]] == ["privacy"] * 4
    assert run_json("verify", tmp_path / "proof.json")["lower_bound"] == found["lower_bound"]


def test_only_what_is_needed_is_imported(heart, tmp_path):
    assert "numpy" not in imported_by("--help") | imported_by("bound", "--help")
    loaded = imported_by("bound", heart, "--certificate", tmp_path / "proof.json")
    assert "flint" in loaded
    assert not loaded & {"sympy", "cvxpy", "pandas", "torch", "scipy", "matplotlib"}
    assert "vantrees.solvers" not in imported_by("verify", tmp_path / "proof.json")


def test_every_listed_name_loads_without_the_extras():
    blocked = "import sys; sys.modules.update(torch=None, sklearn=None, distributed=None)"
    code = f"{blocked}; from vantrees import *; print(audit.__name__); from vantrees import train"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stdout == "audit\n"
    assert "the extra `train`" in ended.stderr


@pytest.mark.parametrize("model", KNOWN)
def test_every_template_runs_and_verifies(run, run_json, write, tmp_path, model):
    text = run("init", model).stdout
    assert run_json("init", model)["toml"] == text
    found = run_json("bound", write(text), "--comparisons", "--certificate", tmp_path / "p.json")
    others = found["comparisons"]
    assert 0 < others["no_privacy"] <= others["curator"] * (1 + 1e-6)
    assert others["curator"] <= found["lower_bound"] * (1 + 1e-6)
    assert found["lower_bound"] <= others["sharp"]
    assert run_json("verify", tmp_path / "p.json")["verified"]


def test_flags_stand_for_a_file(run_json):
    flags = "--model gaussian-mean --dim 10 --sigma 1 --box 1 --n 100 --count 1e9 --rho 0.01"
    expected = 10 / (math.pi**2 + 1e9 * 100 * 100 * math.expm1(0.02) / 10)
    found = run_json("bound", *flags.split(), "--constants", "published")
    assert found["lower_bound"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_an_infinite_bound_names_its_direction(run, run_json, write):
    path = write(
        'parameters = ["seen", "unseen"]\n[prior]\ninformation = 0\n'
        "[[clients]]\nn = 1\npublic = true\nfisher = [1, 0]"
    )
    assert run_json("bound", path)["lower_bound"] == "inf"
    assert "along unseen." in " ".join(run("bound", path).stdout.split())


def test_an_infinite_trace_bound(run, write):
    path = write("[prior]\ninformation = 0\n[[clients]]\nn = 10\nrho = 0\nfisher = [1, 2]")
    assert "infinite (certified; trace bound)" in run("bound", path, "--scalar").stdout


def test_verify_says_what_the_claim_rests_on(run, heart, tmp_path):
    run("bound", heart, "--constants", "sharp", "--json", "--certificate", tmp_path / "proof.json")
    assert "not peer reviewed" in run("verify", tmp_path / "proof.json").stdout.splitlines()[1]
    run("bound", heart, "--constants", "published", "--certificate", tmp_path / "proof.json")
    assert "the paper's bound" in run("verify", tmp_path / "proof.json").stdout.splitlines()[1]


def test_the_papers_value_is_beside_ours(run, run_json, heart):
    found = run_json("bound", heart, "--comparisons")
    assert (found["constants"], found["scope"]) == ("sharp", "worst-case")
    assert found["comparisons"]["published"] == pytest.approx(30.38649523, rel=1e-6)
    assert found["comparisons"]["sharp"] == found["lower_bound"]
    assert [c["worth"] for c in found["clients"]] == [
        c["n"] * c["passed"] for c in found["clients"]
    ]
    line = "The sharp bound is ours, and not peer reviewed."
    assert run("bound", heart).stdout.splitlines()[2] == f"{line} The paper's bound is 30.3864."
    assert run("bound", heart, "--no-comparisons").stdout.splitlines()[2] == line


@pytest.mark.parametrize(
    ("n", "name", "said"),
    [
        (303, "Cleveland", "privacy: its 303 records are worth 80 open ones"),
        (10**7, "A hospital with a long name", "worth 2,645,025 open records"),
    ],
)
def test_the_report_says_what_privacy_costs_within_its_width(n, name, said):
    epsilon = 2 * math.asinh(math.sqrt(0.359624 / n))  # so it passes 0.359624 / 1.359624
    member = vt.Client(n=n, fisher=1, privacy=vt.PureDP(epsilon), name=name)
    bound = vt.lower_bound(problem := vt.Problem([member], vt.Gaussian(1)))
    assert said in str(bound)
    assert max(map(len, str(bound).splitlines())) <= 100
    assert bound.scope == "average"
    assert "budget k" not in str(bound)
    assert "budget k" in str(vt.lower_bound(problem, constants="published"))
    assert bound.plot().axes[0].get_yticklabels()[0].get_text().endswith(f" of {n:,}")


def test_notes_go_to_stderr(run, heart):
    result = run("bound", heart, "--time-limit", 0)
    assert "time limit" in result.stderr
    assert "time limit" not in result.stdout


def test_each_client_has_its_limit():
    clients = [client([1, 1, 0], 0.5), client([1, 1, 0], 2), client([0, 0, 1], 0.5)]
    bound = vt.lower_bound(vt.Problem(clients, vt.PriorInformation(1), vt.Target([0, 1])))
    assert [c.limit for c in bound.clients] == ["privacy", "sample size", "irrelevant"]
    assert [c.passed for c in bound.clients] == pytest.approx([0.25, 1, 0])
    assert [c.share for c in bound.clients] == pytest.approx([1 / 9, 4 / 9, 0])


def test_the_weakest_direction():
    problem = vt.Problem([client([[5, 4], [4, 5]], 2)], vt.PriorInformation(0), None, ["a", "b"])
    assert "90% of the bound: 0.71 " in str(vt.lower_bound(problem))
    entries = vt.lower_bound(problem).directions[0].entries
    assert entries["a"] == pytest.approx(-entries["b"])


def test_a_long_table_shows_the_clients_that_supply_most():
    clients = [client(weight, 0.5, name=f"site {weight}.") for weight in range(1, 41)]
    report = str(vt.lower_bound(vt.Problem(clients, vt.Box(1))))
    assert [w for w in range(1, 41) if f"site {w}." in report] == list(range(29, 41))


@pytest.fixture
def awkward_bound():
    clients = [client([1, 2, 3, 4], 0.5, name=name) for name in AWKWARD_NAMES]
    return vt.lower_bound(vt.Problem(clients, vt.Box(9), parameters=AWKWARD_NAMES))


def test_names_stay_text(awkward_bound):
    assert all(name in str(awkward_bound) for name in AWKWARD_NAMES)
    assert "&lt;script&gt;" in awkward_bound._repr_html_()
    assert "<script>" not in awkward_bound._repr_html_()
    assert r"a\_b \& 5\% \textbackslash{}input\{x\}" in awkward_bound.latex()


def test_latex_compiles(awkward_bound, typeset):
    assert "Output written" in typeset(awkward_bound.latex())


def test_progress_appears_once_a_solve_is_long(run, heart, monkeypatch):
    assert run("bound", heart).stderr == ""
    clock = type("Clock", (), {"monotonic": itertools.count(0, 10).__next__})
    monkeypatch.setattr(output, "time", clock)
    shown = run("bound", heart).stderr
    assert "Solving: gap" in shown
    assert "Proving: client 4 of 4" in shown
