"""A sharp proof from a table's rows as a file, whole and damaged."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.certificates.test_verification import edited

MODELS = {
    "linear": {"name": "linear-regression", "sigma": 2, "intercept": "site"},
    "people": {"name": "linear-regression", "sigma": 2, "subject": "person", "correlation": 0.3},
    "logistic": {"name": "logistic-regression"},
}
DAMAGE = [None, -1, "x", True, [], [[]], {}, {"0": 1}, [[1, 2], [3]], [1e100] * 9, [0.5] * 30]


def study(data, name):
    model = MODELS[name] | {"data": data, "site": "site", "covariates": ["age", "dose"]}
    return vt.load({"model": model, "prior": {"box": 10}, "privacy": {"rho": 0.05}})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("rows") / "sites.csv"
    columns = {"site": np.repeat(["a", "b"], 30), "person": np.arange(60) // 2}
    pd.DataFrame(columns | {"age": rng.normal(size=60), "dose": rng.lognormal(size=60)}).to_csv(
        path
    )
    return path


@pytest.fixture(scope="module")
def proofs(table):
    return {name: vt.lower_bound(study(table, name)).certificate for name in MODELS}


@pytest.mark.parametrize("name", MODELS)
def test_embedded_rows_round_trip(proofs, table, tmp_path, name):
    proofs[name].save(path := tmp_path / "proof.json", embed_rows=True)
    assert "score_rows" in (text := path.read_text())
    assert vt.verify(path).lower_bound == proofs[name].lower_bound
    assert vt.verify(path, study(table, name))
    vt.Certificate.load(path).save(path)
    assert path.read_text() == text


@pytest.mark.parametrize("command", [["bound"], ["plan", "--rmse", "0.01"]])
def test_a_command_that_embeds_rows_says_so(run, table, tmp_path, command):
    model = [
        "--model",
        "logistic-regression",
        "--covariates",
        "age",
        "--box",
        "10",
        "--rho",
        "0.05",
        "--json",
    ]
    saving = [*command, *model, "--data", table, "--certificate", tmp_path / "proof.json"]
    assert "holds the table's covariates" in run(*saving, "--embed-rows").stderr
    assert "holds the table's covariates" not in run(*saving).stderr


def test_rows_that_the_proof_does_not_use_are_not_embedded(table, tmp_path):
    proof = vt.lower_bound(study(table, "linear"), constants="published").certificate
    proof.save(path := tmp_path / "proof.json", embed_rows=True)
    assert "score_rows" not in path.read_text()
    assert vt.verify(path)


def test_the_claim_needs_the_rows_the_choices_and_the_sharp_bound(proofs, tmp_path):
    proofs["linear"].save(path := tmp_path / "proof.json", embed_rows=True)
    content = json.loads(path.read_text())
    rows = ["problem", "clients", 0, "score_rows"]
    for place, value in (rows, None), (["choices"], {}), (["constants"], "published"):
        path.write_text(json.dumps(edited(content, place, value)))
        assert not vt.verify(path)


@pytest.mark.parametrize(
    "place",
    [
        *(["choices", *keys] for keys in ([], ["clipping"], ["clipping", "0"])),
        *(
            ["problem", "clients", 0, "score_rows", *keys]
            for keys in ([], ["values"], ["values", 0], ["places"], ["people"], ["people", 0])
        ),
        ["problem", "clients", 0, "factor"],
    ],
    ids=str,
)
def test_damage_gets_one_message_or_a_rejection(proofs, run, tmp_path, place):
    proofs["people"].save(path := tmp_path / "proof.json", embed_rows=True)
    content = json.loads(path.read_text())
    for value in DAMAGE:
        path.write_text(json.dumps(edited(content, place, value)))
        done = run("verify", path)
        if done.exit_code == 1:
            assert (done.stdout[:9], done.stderr) == ("Rejected.", ""), value
        else:
            assert (done.exit_code, done.stderr.count("\n")) == (2, 1), value
            assert "proof.json" in done.stderr


@pytest.mark.parametrize(("key", "value"), [("remarks_digest", [1]), ("lower_bound", np.inf)])
def test_a_value_that_its_key_never_has_is_refused(proofs, refusal, tmp_path, key, value):
    proofs["linear"].save(path := tmp_path / "proof.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    assert key in refusal("verify", path)


def test_damaged_sealed_choices(proofs, run, refusal, tmp_path):
    proofs["linear"].save(path := tmp_path / "proof.json")
    content = json.loads(path.read_text())
    for value in -1, "é", content["choices"][4:], content["witness"]["sealed"], {"clipping": {}}:
        path.write_text(json.dumps(content | {"choices": value}))
        assert "choices: it is damaged" in refusal("verify", path)
    path.write_text(json.dumps(content | {"choices": ""}))
    assert run("verify", path).exit_code == 1


def test_embedded_rows_are_verified_without_a_solver(proofs, tmp_path):
    proofs["people"].save(path := tmp_path / "proof.json", embed_rows=True)
    code = (
        "import sys, vantrees as vt; assert vt.verify(sys.argv[1]); "
        "assert not {'vantrees.solvers', 'scipy', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)


def test_rows_that_understate_a_weak_direction_are_refused(tmp_path):
    age, apart = np.random.default_rng(0).normal(size=(2, 40))
    data = pd.DataFrame({"site": "a", "age": age, "dose": age + 1e-6 * apart})
    vt.lower_bound(study(data, "logistic")).certificate.save(
        path := tmp_path / "proof.json", embed_rows=True
    )
    assert vt.verify(path)
    content = json.loads(path.read_text())
    for row in content["problem"]["clients"][0]["score_rows"]["values"]:
        row[2] = (row[1] + row[2]) / 2
    path.write_text(json.dumps(content))
    with pytest.raises(vt.InputError, match="do not have the information"):
        vt.verify(path)
