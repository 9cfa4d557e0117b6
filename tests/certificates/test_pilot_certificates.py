"""A proof at assumed coefficients refers to its table, and holds nothing of a row."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.tables.pilots import LINEAR, LOGISTIC, OUTCOMES, POISSON, pilot, study
from tests.tables.saved_tables import saved
from vantrees.display.json import json_of

FRAME = pilot(150)


def save(problem, path, **options):
    bound = vt.lower_bound(problem)
    bound.certificate.save(path, **options)
    return bound.value


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("site", ["site", None])
def test_a_proof_is_recomputed_from_the_table_in_any_order(name, site, tmp_path):
    own = {LINEAR: {"sigma": 3}, LOGISTIC: {}}.get(name, {"follow_up": 4})
    more = {"clients": [{"name": "east", "n": 400, **own}, {"name": "north", "epsilon": 1}]}
    problem = study(name, saved(FRAME, tmp_path), more, site=site, reference={"stage": "II"})
    value = save(problem, path := tmp_path / "proof.json")
    saved(FRAME.sample(frac=1, random_state=0), tmp_path)
    for result in vt.verify(path), vt.verify(path, problem):
        assert (result.verified, result.lower_bound, result.strength) == (True, value, "certified")
        assert any("fitted to the table" in line for line in result.assumptions)


def test_the_file_has_no_number_that_a_row_decides(tmp_path):
    files = []
    for seed in 0, 1:
        frame = pilot(150, seed).assign(site=FRAME.site)
        more = {"assume": {"fit": True, "baseline": np.float64(0.3)}, "loss": {}}
        save(study(POISSON, saved(frame, tmp_path), more), tmp_path / "proof.json")
        content = json.loads((tmp_path / "proof.json").read_text())
        del content["lower_bound"], content["table"]["fingerprint"]
        files.append(content | {"witness": len(content["witness"]["sealed"])})
        files[-1]["choices"] = len(content["choices"])
    assert files[0] == files[1]


@pytest.mark.parametrize("column", ["age", "visits", "years", "n"])
def test_a_changed_cell_is_another_table(column, tmp_path):
    frame = FRAME.assign(n=2)
    save(study(POISSON, saved(frame, tmp_path), weight="n"), path := tmp_path / "proof.json")
    saved(frame.assign(**{column: frame[column] + (frame.index == 7)}), tmp_path)
    assert "does not have the sites, rows" in vt.verify(path).mismatch


def test_embedded_rows_need_no_table(tmp_path):
    more = {"assume": {"baseline": 0.2, "ratios": pd.Series({"arm": 0.5})}}
    problem = study(LOGISTIC, FRAME, more, site_sd={"intercept": 0.3})
    save(problem, path := tmp_path / "proof.json")
    assert str(FRAME.age[0]) not in path.read_text()
    assert vt.verify(path, problem)
    with pytest.raises(vt.InputError, match="its table was a DataFrame"):
        vt.verify(path)
    save(problem, path, embed_rows=True)
    assert str(FRAME.age[0]) in path.read_text()
    assert vt.verify(path)
    assert vt.verify(path, problem)


def test_clients_that_left_their_table_are_not_written(tmp_path):
    problem = study(LOGISTIC, saved(FRAME, tmp_path))
    larger = replace(problem, clients=[replace(client, n=900) for client in problem.clients])
    save(larger, path := tmp_path / "proof.json")
    assert vt.verify(path)
    assert not vt.verify(path, problem)
    with pytest.raises(vt.InputError, match="holds a table's rows"):
        save(vt.Problem(problem.clients[1:], problem.prior, problem.loss, problem.parameters), path)


@pytest.mark.parametrize("rows", [1, 150])
def test_a_baselines_intercept_does_not_tell_one_persons_covariate(rows, tmp_path):
    """It is the baseline less the slope times the column's mean, and only one dose is not 0."""
    frame = FRAME.assign(dose=7.25 * (FRAME.index == 0))[:rows]
    more = {"assume": {"baseline": 0.5, "coefficients": {"dose": 1}}, "loss": {"target": ["arm"]}}
    frame = pd.concat([frame, frame[:1].assign(arm=1 - frame.arm[0], dose=0.0)])
    problem = study(LOGISTIC, saved(frame, tmp_path), more, covariates=["arm", "dose"])
    assert problem.prior.centre[0] == pytest.approx(-7.25 / len(frame))
    save(problem, path := tmp_path / "proof.json")
    result = vt.verify(path)
    assert result.verified
    digits = f"{7.25 / len(frame):.6f}"[:5]
    for text in str(result), json.dumps(json_of(result)), str(vt.lower_bound(problem)):
        assert f"-{digits}" not in text


def test_verify_states_the_model_that_the_proof_is_about(tmp_path):
    more = {"assume": {"coefficients": {"arm": -4}}}
    problem = study(LINEAR, saved(FRAME, tmp_path), more, sigma=9, site_sd={"arm": 1.5})
    save(problem, path := tmp_path / "proof.json")
    assert "Model: linear-regression; sigma = 9; site_sd = 1.5 for arm." in str(vt.verify(path))
    assert "Assumed coefficients: 0 for intercept, -4 for arm" in str(vt.verify(path))
