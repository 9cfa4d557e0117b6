"""Files in every released format open whole. Users hold files like these: never edit them.

A new format gets a folder of its own in frozen/. A value changes only if it was wrong.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import vantrees as vt
from vantrees.certificates import stored as certificates
from vantrees.models import MODELS
from vantrees.models.assumed import fitting
from vantrees.simulation import saved
from vantrees.study.schema import reading

FROZEN = Path(__file__).parents[1] / "frozen"
PROBLEMS = [
    pytest.param(index.parent / "problems" / name, *known, id=f"{index.parent.name}/{name}")
    for index in sorted(FROZEN.glob("format-*/bounds.json"))
    for name, known in json.loads(index.read_text("utf-8")).items()
]
CERTIFICATES = sorted(FROZEN.glob("format-*/certificates/*.json"))
SCENARIOS = sorted(FROZEN.glob("format-*/scenarios/*.json"))


def tables(path):
    return (json if path.suffix == ".json" else tomllib).loads(path.read_text("utf-8"))


@pytest.mark.parametrize(("path", "value", "strength"), PROBLEMS)
def test_a_problem_file_means_what_it_did(run_json, path, value, strength):
    found = run_json("bound", path, "--constants", "published")
    assert float(found["lower_bound"]) == pytest.approx(float(value), rel=2e-6)
    assert found["strength"] == strength
    assert float(run_json("bound", path)["lower_bound"]) >= float(value) * (1 - 2e-6)


@pytest.mark.parametrize("path", CERTIFICATES, ids=lambda path: path.stem)
def test_a_certificate_verifies_and_loses_nothing(path, tmp_path):
    path = shutil.copytree(path.parents[1], tmp_path / "copy") / "certificates" / path.name
    stored, result = tables(path), vt.verify(path)
    assert (result.verified, result.lower_bound) == (True, float(stored["lower_bound"]))
    assert result.strength == ("numerical" if stored["problem"]["caveats"] else "certified")
    vt.Certificate.load(path).save(path)
    again = tables(path)
    assert all(again[key] == stored[key] for key in stored.keys() - {"format"})


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_a_scenario_has_the_floor_that_it_had(path):
    scenario, _ = saved.load(path)
    assert scenario.lower_bound == pytest.approx(tables(path)["lower_bound"], rel=2e-6)


def test_each_current_format_has_its_files():
    assert (FROZEN / f"format-{reading.FORMAT}" / "bounds.json").exists()
    assert list(FROZEN.glob(f"format-{certificates.FORMAT}/certificates/*.json"))
    assert list(FROZEN.glob(f"format-{saved.FORMAT}/scenarios/*.json"))


def test_the_files_use_every_model_prior_loss_and_key_of_a_client():
    files = [tables(case.values[0]) for case in PROBLEMS]
    files += [tables(path)["problem"] for path in CERTIFICATES]

    def keys(table):
        return {key for file in files for key in file.get(table, ())}

    assert {key for file in files for key in file} == set(reading.KEYS)
    assert {file["model"]["name"] for file in files if "model" in file} == set(MODELS)
    assert keys("prior") == {*reading.PRIORS, "centre"}
    assert keys("loss") == set(reading.LOSSES)
    clients = [client for file in files for client in file.get("clients", ())]
    assert {key for client in clients for key in client} >= set(reading.CLIENT_KEYS)


def test_a_fitted_pilot_verifies_where_the_fit_rounds_otherwise(monkeypatch):
    fit = fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *given: [x * (1 + 1e-13) for x in fit(*given)])
    assert vt.verify(FROZEN / "format-2" / "certificates" / "fitted-pilot.json")
