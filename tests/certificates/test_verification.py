"""What `verify` vouches for: a study, a table, and no sentence that it could not check."""

import copy
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vantrees as vt

STORED = Path(__file__).parents[1] / "frozen" / "format-1"
TWO = {
    "parameters": ["a", "b"],
    "prior": {"box": [1, 2]},
    "loss": {"contrast": [1, -1]},
    "clients": [
        {"name": "north", "n": 50, "rho": 0.001, "fisher": [[2, 1], [1, 2]]},
        {"name": "south", "n": 20, "epsilon": 0.1, "factor": [[1, 3]]},
    ],
}


def edited(content, place, value):
    holder = content = copy.deepcopy(content)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    return content


@pytest.mark.parametrize("name", [*json.loads((STORED / "bounds.json").read_text())])
def test_every_kind_of_study_has_its_proof(run_json, tmp_path, name):
    study, proof = STORED / "problems" / name, tmp_path / "proof.json"
    found = run_json("bound", study, "--certificate", proof)
    alone, tied = run_json("verify", proof), run_json("verify", proof, study)
    assert alone["lower_bound"] == tied["lower_bound"] == found["lower_bound"]
    assert alone["strength"] == tied["strength"] == found["strength"]
    assert (alone["checked"], tied["checked"]) == (
        "table" if "audit" in found else "certificate",
        "study",
    )


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["clients", 0, "rho"], 0.0009, "client 1 ('north') has another guarantee"),
        (["clients", 1, "unit"], "client", "client 2 ('south') has another guarantee"),
        (["clients", 0, "n"], 49, "another n"),
        (["clients", 1, "count"], 2, "another count"),
        (["clients", 1, "name"], "west", "another name"),
        (["clients", 0, "fisher"], [[2, -1], [-1, 2]], "another information"),
        (["clients", 1, "scale"], 0.9999, "another information"),
        (["clients"], TWO["clients"][:1], "it lists 2 clients, and the study 1"),
        (["parameters"], ["b", "a"], "the parameters differ"),
        (["prior", "box"], [1, 2.001], "the prior differs"),
        (["prior", "centre"], [0, 1], "the prior differs"),
        (["prior"], {"information": [np.pi**2, np.pi**2 / 4]}, "the prior differs"),
        (["loss", "contrast"], [1, 1], "the loss differs"),
    ],
)
def test_a_proof_about_another_study_is_rejected(run, write, tmp_path, place, value, cause):
    """Even where the other study's floor is higher, so that the claim is true of it too."""
    vt.lower_bound(vt.load(TWO)).certificate.save(proof := tmp_path / "proof.json")
    other = write(json.dumps(edited(TWO, place, value)), "other.json")
    done = run("verify", proof, other, "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verified"], found["lower_bound"]) == (1, False, 0)
    assert cause in found["mismatch"]
    assert run("verify", proof, other).stdout.startswith("Rejected. The proof is not about this")


def test_the_same_study_written_another_way_is_accepted():
    proof = vt.lower_bound(vt.load(TWO)).certificate
    south = {"name": "south", "n": 20, "epsilon": 0.1, "fisher": [[1, 3], [3, 9]]}
    other = TWO | {"clients": [south, TWO["clients"][0]], "prior": {"box": {"b": 2, "a": 1}}}
    assert vt.verify(proof, other)
    unnamed = [{"n": 9, "rho": 0.1, "fisher": fisher} for fisher in ([1, 2], [3, 1])]
    proof = vt.lower_bound(vt.load(TWO | {"clients": unnamed})).certificate
    assert vt.verify(proof, TWO | {"clients": unnamed[::-1]})


def test_the_report_says_what_was_proved(run, run_json, tmp_path):
    vt.lower_bound(vt.load(TWO)).certificate.save(proof := tmp_path / "proof.json")
    text = " ".join(run("verify", proof).stdout.split())
    assert "north 50 1 rho = 0.001 south 20 1 epsilon = 0.1" in text
    assert "Prior: box = 1 for a, 2 for b. - Loss: contrast = 1 for a, -1 for b." in text
    shown = run_json("verify", proof)["problem"]
    assert (shown["prior"], shown["loss"]) == (TWO["prior"], TWO["loss"])
    assert shown["clients"][1]["guarantee"]["epsilon"] == 0.1


@pytest.mark.parametrize(
    "edit",
    [
        lambda proof: proof["problem"].pop("caveats"),
        lambda proof: proof["problem"]["caveats"].clear(),
        lambda proof: (proof["problem"]["caveats"].clear(), proof.pop("remarks_digest")),
    ],
)
@pytest.mark.parametrize("name", ["local-frequencies.json", "information-factor.json"])
def test_deleting_a_caveat_certifies_nothing(write, tmp_path, name, edit):
    study = STORED / "problems" / name
    vt.lower_bound(vt.load(study)).certificate.save(path := tmp_path / "proof.json")
    edit(content := json.loads(path.read_text()))
    write(json.dumps(content), path.name)
    assert vt.verify(path).strength == vt.verify(path, study).strength == "numerical"
    vt.Certificate.load(path).save(path)
    assert vt.verify(path).strength == "numerical"


def test_the_first_format_without_its_caveats(write):
    content = json.loads((STORED / "certificates" / "information-factor.json").read_text())
    content["problem"]["caveats"].clear()
    study = STORED / "problems" / "information-factor.json"
    assert vt.verify(write(json.dumps(content), "p.json"), study).strength == "numerical"
    del content["problem"]["caveats"]
    assert vt.verify(write(json.dumps(content), "p.json")).strength == "numerical"


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    year = rng.integers(2001, 2020, 90).astype(float)
    columns = {"site": np.repeat(["a", "b", "c"], 30), "year": year, "square": year**2}
    return pd.DataFrame(columns | {"dose": rng.random(90).round(3)})


def table_study(data, **model):
    usual = {"name": "linear-regression", "site": "site", "sigma": 2}
    return {
        "model": usual | {"data": data, "covariates": ["year", "square", "dose"]} | model,
        "prior": {"box": 1e9},
        "privacy": {"rho": 0.01},
        "clients": [{"name": "b", "sigma": 3, "n": 500, "epsilon": 0.1, "delta": 1e-7}],
    }


@pytest.fixture
def proof(frame, tmp_path):
    frame.to_csv(table := tmp_path / "sites.csv", index=False)
    (tmp_path / "proofs").mkdir()
    vt.lower_bound(vt.load(table_study(table))).certificate.save(path := tmp_path / "proofs/p.json")
    return path


def test_a_table_and_its_proof_move_together(proof, tmp_path_factory, refusal):
    moved = shutil.move(proof.parents[1], tmp_path_factory.mktemp("elsewhere"))
    assert vt.verify(path := Path(moved) / "proofs" / "p.json").checked == "table"
    table = (Path(moved) / "sites.csv").rename(Path(moved) / "renamed.csv")
    assert "needs the table at" in refusal("verify", path)
    assert vt.verify(path, table_study(table))


@pytest.mark.parametrize("seed", range(5))
def test_the_same_rows_in_another_order_still_verify(proof, frame, seed):
    """The columns are nearly dependent, so the factors differ in their tenth digit."""
    shuffled = frame.sample(frac=1, random_state=seed)[frame.columns[::-1]]
    shuffled.to_csv(proof.parents[1] / "sites.csv", sep=";", decimal=",", index=False)
    assert vt.verify(proof)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(dose=t.dose.mask(t.index == 5, 0.0001)),
        lambda t: t.assign(site=t.site.to_numpy()[[89, *range(1, 89), 0]]),
        lambda t: t.assign(dose=t.dose.to_numpy()[::-1]),
        lambda t: t.drop(index=3),
    ],
)
def test_a_changed_table_is_rejected(proof, frame, run, change):
    change(frame).to_csv(table := proof.parents[1] / "sites.csv", index=False)
    done = run("verify", proof)
    assert (done.exit_code, done.stdout[:46]) == (
        1,
        "Rejected. The proof is not about this table: t",
    )
    assert not vt.verify(proof, table_study(table))
    with pytest.raises(vt.InputError, match="does not have the sites, rows"):
        vt.Certificate.load(proof)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (["problem", "model", "sigma"], 1.9),
        (["problem", "clients", 1, "sigma"], 2.9),
        (["problem", "clients", 0, "rho"], 0.011),
    ],
)
def test_the_information_of_a_table_is_recomputed(proof, place, value):
    proof.write_text(json.dumps(edited(json.loads(proof.read_text()), place, value)))
    assert not vt.verify(proof)


def test_a_raised_claim_about_a_table_is_rejected(proof):
    content = json.loads(proof.read_text())
    proof.write_text(json.dumps(content | {"lower_bound": 1.001 * content["lower_bound"]}))
    assert not vt.verify(proof)


def test_the_same_table_under_another_model_is_another_study(proof):
    other = table_study(proof.parents[1] / "sites.csv", sigma=2.1)
    assert "another information" in vt.verify(proof, other).mismatch
    assert "the study has none" in vt.verify(proof, TWO).mismatch


@pytest.mark.parametrize("value", [None, -1, "x", [[1, 2], [3]], {}])
@pytest.mark.parametrize(
    "place",
    [
        ["table"],
        ["table", "path"],
        ["witness"],
        ["witness", "sealed"],
        ["problem"],
        ["problem", "model"],
        ["problem", "model", "name"],
    ],
)
def test_a_damaged_proof_about_a_table_is_bad_input(proof, refusal, place, value):
    proof.write_text(json.dumps(edited(json.loads(proof.read_text()), place, value)))
    assert "p.json" in refusal("verify", proof)


def test_a_proof_from_a_data_frame_is_verified_with_its_study(frame, tmp_path):
    study, path = vt.load(table_study(frame)), tmp_path / "proof.json"
    vt.lower_bound(study).certificate.save(path)
    assert vt.verify(path, study)
    with pytest.raises(vt.InputError, match=r"verify\(path, study\)"):
        vt.verify(path)


def test_variants_of_a_table_are_saved_and_verified(proof):
    study = vt.load(table_study(table := proof.parents[1] / "sites.csv"))
    within = table_study(table, name="target-prediction", radius=5, subspace=[[0, 1, 0, 1]])
    del within["prior"]
    guarantee = vt.ApproxDP(0.1, 1e-6, "fixed-design")
    approximate = [replace(client, privacy=guarantee) for client in study.clients]
    for certificate in (
        vt.plan(study, 0.5, vary="n").certificate,
        vt.plan(study, 1e-9, vary="budget").certificate,
        vt.lower_bound_each(study)["dose"].certificate,
        vt.lower_bound(replace(study, loss=None, prior=vt.Gaussian(2))).certificate,
        vt.lower_bound(replace(study, clients=approximate)).certificate,
        vt.lower_bound(vt.load(within)).certificate,
    ):
        certificate.save(proof)
        assert vt.verify(proof).lower_bound == certificate.lower_bound
        assert vt.verify(proof, certificate.problem)
        assert vt.verify(certificate).checked == "certificate"  # no table is read for it
    with pytest.raises(vt.InputError, match="changed in Python"):
        vt.lower_bound(replace(vt.load(within), prior=vt.Ball(9))).certificate.save(proof)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(person=t.index),
        lambda t: t.assign(person=t.index // 30 * 10 + t.index % 10),
        lambda t: pd.concat([t, t.head(5).assign(dose=None)]),
    ],
)
def test_the_people_and_the_incomplete_rows_belong_to_the_table(frame, tmp_path, change):
    table, proof = tmp_path / "sites.csv", tmp_path / "proof.json"
    (frame := frame.assign(person=frame.index // 3)).to_csv(table)
    study = table_study(table, subject="person", correlation=0.5, missing="complete")
    vt.lower_bound(vt.load(study)).certificate.save(proof)
    frame.assign(person=[f"p{99 - person}" for person in frame.person]).to_csv(table)
    assert vt.verify(proof)
    change(frame).to_csv(table)
    assert vt.verify(proof).mismatch


def test_a_table_is_verified_without_a_solver(proof):
    code = (
        "import sys, vantrees as vt; assert str(vt.verify(sys.argv[1])).startswith('Verified'); "
        "assert not {'vantrees.solvers', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, proof], check=True)
