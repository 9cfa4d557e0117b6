"""No file or report lets a row of a site table be read back."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vantrees as vt

# The one patient of the site "lone". No other row has such digits.
AGE, BMI = 83.217, 41.739
STUDY = """
[model]
name = "{name}"
data = "sites.csv"
site = "site"
covariates = ["age", "bmi", "hiv"]
{model}
[prior]
box = 30
[privacy]
{privacy}
"""
LINEAR, OWN = "sigma = 2", 'sigma = 2\nintercept = "site"'


def table(age=AGE, bmi=BMI):
    rng = np.random.default_rng(0)
    sites = np.repeat(["big", "eleven", "ten", "pair", "lone"], [40, 11, 10, 2, 1])
    frame = pd.DataFrame({"site": sites, "age": rng.integers(30, 70, 64).astype(float)})
    frame = frame.assign(bmi=rng.integers(18, 35, 64) / 1, hiv=rng.choice(["no", "yes"], 64))
    frame.loc[frame.site.isin(["eleven", "ten", "pair"]), "hiv"] = "yes"
    frame.loc[63, ["age", "bmi"]] = age, bmi
    return frame


@pytest.fixture
def study(write):
    def written(model=OWN, privacy="rho = 0.02", frame=None, name="linear-regression"):
        write((table() if frame is None else frame).to_csv(index=False), "sites.csv")
        return write(STUDY.format(name=name, model=model, privacy=privacy))

    return written


def leaves(content, path=""):
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield from leaves(content[key], f"{path}/{key}")
    else:
        yield path, content


def changed(one, other):
    return {path for (path, a), (_, b) in zip(leaves(one), leaves(other), strict=True) if a != b}


def test_the_witness_in_memory_does_give_the_row(study):
    """Why it is sealed: the lone intercept's row is minus the covariates times the rest."""
    proof = vt.lower_bound(vt.load(study(privacy="public = true"))).certificate
    own = proof.witness[proof.problem.parameters.index("intercept[lone]")]
    row = np.linalg.solve(proof.witness[-3:].T, -own)
    assert row[0] / row[1] == pytest.approx(AGE / BMI)
    assert "array" not in repr(proof) + repr(proof.problem.clients)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model": LINEAR, "privacy": "epsilon = 0.1\ndelta = 1e-6"},
        {"name": "logistic-regression", "model": "", "privacy": "epsilon = 0.1\ndelta = 1e-6"},
    ],
)
@pytest.mark.parametrize("command", ["bound", "plan", "simulate"])
def test_a_file_depends_on_the_rows_only_through_floor_and_digests(
    study, run, tmp_path, settings, command
):
    flags = {
        "bound": "--json --certificate",
        "plan": "--rmse 1e-3 --certificate",
        "simulate": "--save",
    }
    saved = []
    for frame in table(), table(20.5, 17.25):
        path = study(frame=frame, **settings)
        assert run(command, path, *flags[command].split(), tmp_path / "out.json").exit_code == 0
        saved.append(json.loads((tmp_path / "out.json").read_text()))
    assert {"/table/fingerprint"} <= changed(*saved)
    assert changed(*saved) <= {"/lower_bound", "/table/fingerprint", "/witness/sealed", "/choices"}
    assert len(saved[0].get("choices", "")) == len(saved[1].get("choices", ""))
    assert saved[0]["table"]["path"] == "sites.csv"


def test_a_site_of_ten_is_withheld_and_one_of_eleven_is_not(study, run, run_json):
    found = run_json("bound", path := study(), "--each", "--target", "age")
    clients = {client["name"]: client for client in found["clients"]}
    audits = {site["name"]: site for site in found["audit"]["sites"]}
    values = {site["name"]: site for site in run_json("sites", path, "--target", "age")["sites"]}
    for name in "ten", "pair", "lone":
        assert [clients[name][key] for key in ("passed", "share", "limit", "worth")] == [None] * 4
        kappa = clients["big"]["budget"] / 40
        assert clients[name]["budget"] == pytest.approx(clients[name]["n"] * kappa)
        assert audits[name]["constant"] is None
        assert {key for key, x in values[name].items() if x is not None} == {"name", "n", "count"}
        assert found["each"][f"intercept[{name}]"]["lower_bound"] is None
    assert audits["eleven"]["constant"] == {"hiv": "yes"}
    shown = [*clients["eleven"].items(), *values["eleven"].items()]
    assert {key for key, x in shown if x is None} == {"bits", "widens"}  # it has no such limit
    assert found["each"]["intercept[eleven]"]["lower_bound"] > 0
    for form in [], ["--latex"]:
        text = run("bound", path, "--each", "--target", "age", *form).output
        assert re.findall(r"(\w+) \(always", text) == ["eleven"]


def test_people_count_and_not_rows(study, run_json):
    frame = table().assign(person=lambda t: np.where(t.site == "big", t.index % 10, t.index))
    found = run_json("bound", study(f'{LINEAR}\nsubject = "person"\ncorrelation = 0', frame=frame))
    assert [site["name"] for site in found["audit"]["sites"] if not site["small"]] == ["eleven"]


def test_a_small_site_stays_small_whatever_its_n(study, run_json):
    path = study(privacy='rho = 0.02\n[[clients]]\nname = "lone"\nn = 1000\ncount = 50')
    assert {c["name"]: c["share"] for c in run_json("bound", path)["clients"]}["lone"] is None


def test_a_budget_that_rests_on_the_rows_is_withheld(study, run_json, tmp_path):
    path = study("", "epsilon = 0.1\ndelta = 1e-6", name="logistic-regression")
    found = run_json("bound", path, "--certificate", tmp_path / "proof.json")
    assert [c["name"] for c in found["clients"] if c["budget"]] == ["big", "eleven"]
    shown = run_json("verify", tmp_path / "proof.json")["problem"]["clients"]
    assert [c["name"] for c in shown if c["guarantee"]["score"]] == ["big", "eleven"]


@pytest.mark.parametrize(("no", "yes", "name"), [("no", "yes", "hiv[yes]"), (1, 2, "hiv")])
def test_large_sites_do_not_give_a_small_one_away(study, run_json, no, yes, name):
    frame = table().assign(hiv=lambda t: np.where(t.site == "pair", yes, no))
    found = run_json("bound", study(LINEAR, frame=frame), "--each")
    assert not any(site["constant"] for site in found["audit"]["sites"])
    assert found["each"][name]["lower_bound"] is None


@pytest.mark.parametrize(("usual", "rare"), [("no", "yes"), ("yes", "no"), (0, 1), (1, 0)])
@pytest.mark.parametrize("row", [0, 7])
def test_a_column_that_marks_one_person_at_a_large_site(study, run_json, usual, rare, row):
    frame = table().head(51).assign(hiv=lambda t: np.where(t.index == row, rare, usual))
    found = run_json("bound", study(LINEAR, frame=frame), "--each")
    assert found["directions"] == []
    withheld = [name for name, each in found["each"].items() if each["lower_bound"] is None]
    assert withheld == ["hiv[yes]" if isinstance(rare, str) else "hiv"]


def test_directions_are_shown_only_without_a_small_site(study, run_json):
    """With a budget of its own, one row can dominate a direction, which is then its covariates."""
    assert run_json("bound", study(LINEAR, frame=table().head(51)))["directions"]
    assert not run_json("bound", study(LINEAR))["directions"]


def test_a_small_site_whose_tails_are_unknown(study):
    problem = vt.load(study())
    loose = [replace(c, privacy=vt.ApproxDP(1, 1e-6)) for c in problem.clients]
    bound = vt.lower_bound(replace(problem, clients=loose), constants="published")
    assert bound.value == pytest.approx(bound.comparisons["no_privacy"])
    assert bound.comparisons["sharp"] > 1.1 * bound.value


def test_nothing_tells_whether_a_small_sites_rows_raised_the_floor(study, run_json, tmp_path):
    """Only the site of ten is private. Its rows gain nothing if they do not inform the target."""
    privacy = 'public = true\n[loss]\ntarget = ["bmi"]\n[[clients]]\nname = "ten"\nrho = 0.02'
    frame, proof = table(), tmp_path / "proof.json"
    blank = frame.copy()
    blank.loc[blank.site == "ten", ["age", "bmi", "hiv"]] = 0, 0, "no"
    seen, used = [], []
    for rows in frame, blank:
        path = study(LINEAR + '\nintercept = "none"', privacy, rows)
        found = run_json("bound", path, "--certificate", proof)
        (site,) = (client for client in found["clients"] if client["name"] == "ten")
        sealed = json.loads(proof.read_text())["choices"]
        seen.append([found["solver"], found["notes"], found["assumptions"], site, len(sealed)])
        used.append(bool(vt.Certificate.load(proof)._choices))
    assert used == [True, False]
    assert seen[0] == seen[1]


def test_a_plot_leaves_small_sites_out(study, run, tmp_path):
    axes = vt.lower_bound(vt.load(study())).plot().axes[0]
    assert {label.get_text().split(",")[0] for label in axes.get_yticklabels()} == {"big", "eleven"}
    done = run("bound", study(frame=table().tail(13)), "--plot", tmp_path / "a.png")
    assert "Every site has fewer than 11 people" in done.stderr
    assert not (tmp_path / "a.png").exists()


def test_a_journal_and_a_csv_hold_no_covariate(study, run, tmp_path):
    files = tmp_path / "journal", tmp_path / "rows.csv", tmp_path / "values.csv"
    words = study(), "--target", "age"
    run("sweep", *words, "--vary", "rho=1x,2x", "--journal", files[0], "--csv", files[1])
    run("sites", *words, "--csv", files[2])
    assert not any(re.search(r"83\.2|41\.7|always", file.read_text()) for file in files)
    assert pd.read_csv(files[2]).set_index("name").loc["lone"].count() == 3  # n, count, strength


def test_embedded_rows_need_no_table(study, run, run_json, refusal, tmp_path):
    proof, scenario = tmp_path / "proof.json", tmp_path / "scenario.json"
    floor = run_json("bound", path := study(), "--certificate", proof, "--embed-rows")[
        "lower_bound"
    ]
    assert "not private" in run("simulate", path, "--save", scenario, "--embed-rows").stderr
    assert run_json("verify", proof, path)["checked"] == "study"
    (tmp_path / "sites.csv").unlink()
    assert run_json("verify", proof)["lower_bound"] == floor
    assert str(AGE) in proof.read_text()
    assert len(json.loads(scenario.read_text())["entries"]) == 5
    assert "Add --certificate" in refusal("bound", study(), "--embed-rows")


def test_a_scenario_that_refers_to_its_table_runs_the_same(study, refusal, tmp_path):
    vt.save_scenario(problem := vt.load(study()), path := tmp_path / "scenario.json")
    settings = {"protocols": "geometry-aware", "rounds": 2, "trials": 10}
    assert vt.simulate(path, **settings).protocols == vt.simulate(problem, **settings).protocols
    study(frame=table(age=50))
    assert "does not have the sites, rows and covariates" in refusal("simulate", path)


def test_clients_taken_out_of_their_table_are_not_saved(study, tmp_path):
    problem, path = vt.load(study(LINEAR)), tmp_path / "proof.json"
    first, *rest = problem.clients
    for other in (
        vt.Problem(problem.clients, problem.prior),
        replace(problem, clients=rest),
        replace(problem, clients=[replace(first, scale=9.0), *rest]),
    ):
        with pytest.raises(vt.InputError, match="embed_rows=True"):
            vt.lower_bound(other).certificate.save(path)
        with pytest.raises(vt.InputError, match="embed_rows=True"):
            vt.save_scenario(other, path)
    assert not path.exists()
