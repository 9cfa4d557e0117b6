"""Flags and arguments that override a file give what an edited file gives."""

import shutil
import tomllib

import pytest

import vantrees as vt
from vantrees.models import MODELS, loading

FILE = """
[model]
name = "gaussian-mean"
dim = 2
sigma = 1
[prior]
box = 5
[privacy]
epsilon = 1
delta = 1e-5
[[clients]]
name = "north"
n = 100
[[clients]]
Name = "east"
n = 50
RHO = 0.01
unit = "client"
[[clients]]
name = "open"
n = 5
public = true
"""
STATED, OPEN = vt.ApproxDP(1, 1e-5, "gaussian"), vt.Public()
EAST = vt.ZCDP(0.01, unit="client")


@pytest.fixture
def study(write):
    return write(FILE)


@pytest.fixture
def sites(heart, tmp_path):
    shutil.copy(heart.with_name("sites.csv"), tmp_path)
    return shutil.copy(heart.with_name("sites.toml"), tmp_path / "sites.toml")


@pytest.mark.parametrize(
    ("given", "guarantees"),
    [
        ({"mu": 2}, [vt.GaussianDP(2), vt.GaussianDP(2, unit="client"), OPEN]),
        ({"epsilon": 2}, [vt.ApproxDP(2, 1e-5, "gaussian"), vt.PureDP(2, unit="client"), OPEN]),
        ({"epsilon": 2, "delta": 0}, [vt.ApproxDP(2, 0), vt.ApproxDP(2, 0, unit="client"), OPEN]),
        ({"delta": 1e-8}, [vt.ApproxDP(1, 1e-8, "gaussian"), EAST, OPEN]),
        ({"public": True}, [OPEN, vt.Public(unit="client"), OPEN]),
        ({"unit": "record"}, [STATED, vt.ZCDP(0.01), OPEN]),
        (
            {"override": {"NORTH": {"Epsilon": 3}, "open": {"rho": 1}}},
            [vt.ApproxDP(3, 1e-5, "gaussian"), EAST, vt.ZCDP(1)],
        ),
        (
            {"rho": 2, "unit": "client", "override": {"open": {"rho": 1}}},
            [vt.ZCDP(rho, unit="client") for rho in (2, 2, 1)],
        ),
    ],
)
def test_a_level_replaces_each_private_clients(study, given, guarantees):
    assert [client.privacy for client in vt.load(study, **given).clients] == guarantees


def test_a_mapping_is_left_as_it_was():
    tables = tomllib.loads(FILE)
    vt.load(tables, rho=1, n=3, override={"east": {"sigma": 2}})
    assert tables == tomllib.loads(FILE)


def test_one_note_says_what_the_file_would_not_lead_one_to_expect(study, heart, run):
    (note,) = [x for x in run("bound", study, "--epsilon", 2).stderr.splitlines() if "--eps" in x]
    assert "epsilon = 1 with delta = 1e-05 at north; rho = 0.01 at east." in note
    assert "Delta stays 1e-05 at north; for pure DP, add --delta 0." in note
    assert "The data of open stay public." in note
    assert "No epsilon is stated at east" in run("bound", study, "--delta", 1e-6).stderr
    assert not run("bound", heart, "--rho", 0.01).stderr


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_them(model, run, write):
    path = write(run("init", model).stdout)
    if "data" in tomllib.loads(path.read_text())["model"]:
        pytest.skip("its template needs a table")
    clients = vt.load(path, n=77, count=3, mu=0.3).clients
    assert {(client.n, client.count) for client in clients} == {(77, 3)}
    assert {client.privacy for client in clients} - {OPEN} == {vt.GaussianDP(0.3)}


@pytest.mark.parametrize("frame", ["[assume]\nbaseline = 0.2", "[prior]\nbox = 1"])
def test_a_described_population_takes_them(frame, write, run_json, refusal):
    def text(privacy, north, east):
        return f"""
            model = {{ name = "logistic-regression" }}
            population.arm = {{ share = 0.5 }}
            loss.target = ["arm"]
            privacy = {{ {privacy} }}
            clients = [{{ name = "north", {north} }}, {{ name = "east", {east} }}]
            {frame}
        """

    path = write(text("rho = 1", "n = 300", "n = 200, mu = 2"))
    edited = write(text("epsilon = 1", "n = 90", "n = 40, rho = 0.1"), "edited.toml")
    flagged = run_json("bound", path, "--epsilon", 1, "--n", 90, "--override", "east:n=40,rho=0.1")
    assert flagged["clients"] == run_json("bound", edited)["clients"]
    assert "no such site" in refusal("bound", path, "--override", "eats:n=40")


def test_a_reader_that_asks_for_no_override_is_refused(study, monkeypatch, refusal):
    monkeypatch.setattr(loading, "study_of", lambda document: None)
    assert "--override does not reach" in refusal("bound", study, "--override", "north:n=5")


def test_a_tables_sites_need_no_entry(sites, write, run_json):
    flags = "--rho", 0.01, "--n", 200, "--override", "East:n=50,sigma=6"
    text = sites.read_text().split("[privacy]")[0] + "[privacy]\nrho = 0.01\n"
    text += '[[clients]]\nname = "east"\nn = 50\nsigma = 6\n'
    for name in "island", "north", "south", "west":
        text += f'[[clients]]\nname = "{name}"\nn = 200\n'
    flagged, edited = run_json("bound", sites, *flags), run_json("bound", write(text))
    assert (flagged["lower_bound"], flagged["clients"]) == (
        edited["lower_bound"],
        edited["clients"],
    )


def test_sizes_go_with_a_table_without_a_file_and_pass_over_an_empty_site(write, run_json, refusal):
    table = write("site,x\n" + "a,1\na,2\nb,3\nb,5\nc,\n", "t.csv")
    flags = "bound", "--model", "linear-regression", "--data", table, "--site", "site"
    flags += "--covariates", "x", "--missing", "drop", "--sigma", 1, "--box", 9, "--rho", 1
    found = run_json(*flags, "--n", 40, "--override", "b:n=8", "--override", "c:rho=2")
    assert [(c["name"], c["n"]) for c in found["clients"]] == [("a", 40), ("b", 8)]
    assert "nothing to scale" in refusal(*flags, "--override", "c:n=8")
    assert "--override 'bb': the study has no such site" in refusal(*flags, "--override", "bb:n=8")


@pytest.mark.parametrize(
    "command", [["plan", "--rmse", 0.01], ["sites"], ["sweep", "--vary", "n=1x,2x"]]
)
def test_planning_takes_them(command, study, write, run):
    edited = write(FILE.replace("n = 100", "n = 7"), "edited.toml")
    assert run(*command, study, "--override", "north:n=7").stdout == run(*command, edited).stdout
    assert run(*command, study).stdout != run(*command, edited).stdout


@pytest.mark.parametrize("which", ["study", "sites"])
def test_a_proof_verifies_alone_or_with_the_same_flags(which, request, run, tmp_path):
    path, proof = request.getfixturevalue(which), tmp_path / "proof.json"
    flags = "--epsilon", 2, "--delta", 1e-6, "--n", 200, "--override", "north:count=2"
    assert run("bound", path, *flags, "--certificate", proof).exit_code == 0
    assert run("verify", proof).exit_code == run("verify", proof, path, *flags).exit_code == 0
    rejected = run("verify", proof, path)
    assert (rejected.exit_code, "give the same here" in rejected.stderr) == (1, True)
    assert "Give its file as STUDY" in run("verify", proof, *flags).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rho", -1], "Error: --rho must be at least 0"),
        (["--n", 0], "Error: --n must be at least 1"),
        (["--rho", 1, "--mu", 1], "--rho and --mu are separate guarantees"),
        (["--rho", 1, "--delta", 0.1], "--delta needs --epsilon"),
        (["--delta", 1], "must be below 1"),
        (["--public", "--unit", "client"], "--unit changes nothing"),
        (["--override", "nort:n=5"], "--override 'nort': the study has no such site. Did you mean"),
        (["--override", "north:rh=5"], "--override 'north': unknown key 'rh'. Did you mean 'rho'"),
        (["--override", "north:rho=-1"], "--override 'north': rho must be at least 0"),
        (["--override", "east:delta=0.1"], "--override 'east': delta needs an epsilon"),
        (["--override", "east:n=1", "--override", "EAST:n=2"], "merge the two"),
    ],
)
def test_a_mistake_names_its_flag(study, refusal, flags, message):
    assert message in refusal("bound", study, *flags)


def test_a_flag_that_reaches_no_client_is_refused(heart, write, refusal):
    assert "--delta changes nothing" in refusal("bound", heart, "--delta", 1e-5)
    public = write("[prior]\nbox = 1\n[[clients]]\nn = 5\nfisher = 1\npublic = true")
    assert "--rho changes nothing: every client is public" in refusal("bound", public, "--rho", 1)


def test_the_files_own_mistake_is_not_blamed_on_a_flag(write, refusal):
    assert "client 2: rho must" in refusal("bound", write(FILE.replace("0.01", "-1")), "--rho", 1)


@pytest.mark.parametrize("override", [["north"], {"north": 5}, {None: {"n": 5}}])
def test_an_override_of_another_shape_is_refused(study, override):
    with pytest.raises(vt.InputError, match="name"):
        vt.load(study, override=override)
