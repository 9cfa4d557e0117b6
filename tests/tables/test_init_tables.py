"""What `vantrees init` makes of a table."""

import re
import tomllib
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.tables.saved_tables import put, saved, table
from vantrees.tables.survey import survey

RNG = np.random.default_rng(0)


@pytest.fixture
def start(run, tmp_path):
    def text(frame, *flags):
        result = run("init", "--data", saved(frame, tmp_path), *flags)
        assert result.exit_code == 0, result.output
        return result.stdout

    return text


@pytest.mark.parametrize(
    "column",
    [
        {"record_id": np.repeat(range(18), 2)},
        {"PatientID": RNG.integers(0, 10**6, 36)},
        {"x": RNG.permutation(36) + 1001},
        {"x": np.cumsum(RNG.integers(1, 9, 36))},
        {"x": np.tile(range(1, 13), 3)},
        {"x": RNG.integers(10**7, 10**7 + 10**5, 36)},
        {"screening_number": RNG.integers(0, 9000, 36)},
        {"randno": RNG.integers(0, 9000, 36)},
        {"filter_$": [0, 1] * 18},
        {"_merge": [1, 3] * 18},
        {"baseline_complete": RNG.integers(0, 3, 36)},
        {"redcap_event_name": ["first_arm_1", "second_arm_1"] * 18},
        {"redcap_repeat_instance": [1, 2, 3] * 12},
    ],
)
def test_bookkeeping_is_no_covariate(column, start):
    model = tomllib.loads(start(table().assign(**column)))["model"]
    assert model["covariates"] == ["age", "dose", "smoker"]


def test_measurements_are_not_taken_for_bookkeeping(start):
    frame = table().assign(visit=[1, 2, 3, 4] * 9, lipid=RNG.permutation(400)[:36])
    model = tomllib.loads(start(frame.rename(columns={"site": "redcap_data_access_group"})))[
        "model"
    ]
    assert model["covariates"] == ["age", "dose", "smoker", "visit", "lipid"]
    assert model["site"] == "redcap_data_access_group"


@pytest.mark.parametrize("digits", [1, 15])
def test_a_perfect_fit_is_refused(digits, tmp_path, refusal, start):
    before, after = np.random.default_rng(1).normal(120, 10, (2, 36))
    frame = table().assign(before=before, after=after, change=after - before).round(digits)
    message = refusal("init", "--data", saved(frame, tmp_path), "--response", "change")
    assert "change follows from before and after, with no noise left. Give --covariates" in message
    text = start(frame, "--response", "change", "--covariates", "age,before")
    assert 7 < tomllib.loads(text)["model"]["sigma"] < 13


def test_sigma_is_fitted_a_block_at_a_time(monkeypatch):
    rng, code = np.random.default_rng(0), np.arange(30_000) % 100
    y = pd.Series(code + rng.normal(0, 3, len(code))).mask(np.arange(len(code)) < 1500)
    frame = pd.DataFrame({"code": code, "twice": 2.0 * code, "y": y})
    monkeypatch.setattr("vantrees.tables.design.LARGEST_BLOCK", 5 * 10**4)
    tracemalloc.start()
    found = survey(frame, ["code", "twice"], ["code"], "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    residuals = y - y.groupby(code).transform("mean")
    assert found.outcome[2] ** 2 == pytest.approx((residuals**2).sum() / (y.count() - 100), 1e-10)
    assert peak < 0.25 * len(code) * 101 * 8


def test_advice_about_the_response_ends_in_a_file(tmp_path, refusal, start):
    frame = put(table(), "dose", "lost")
    message = refusal("init", "--data", saved(frame, tmp_path), "--response", "dose")
    assert message.endswith("list it under --missing-codes.\n")
    assert "sigma" in start(frame, "--response", "dose", "--missing-codes", "lost")
    assert "categorical = []" in start(table(), "--response", "smoker", "--categorical", "smoker")


def test_codes_stop_it_and_are_written(tmp_path, refusal, start, write):
    frame = put(put(table(), "age", 999), "dose", -99, [0])
    assert "--missing-codes 'age'=999" in refusal("init", "--data", saved(frame, tmp_path))
    text = start(frame, "--missing-codes", "age=999", "--real-values", "-99")
    assert vt.load(write(text)).audit.missing == {"age": 3}


def test_the_file_holds_no_cell(start, tmp_path, refusal):
    frame = put(table().assign(weight=np.linspace(51.37, 93.11, 36)), "dose", "7 mg, HIV+")
    text = start(frame).replace(str(tmp_path), "")
    assert not re.search(r"Zürich|Genève|Bern|HIV|seen|51\.|93\.", text)
    assert all(
        f"{x:e}"[:4] in "1.00 2.00 5.00" for x in tomllib.loads(text)["prior"]["box"].values()
    )
    assert "dd a header" in refusal("init", "--data", saved(table(), tmp_path, header=False))


def test_a_small_table_gives_no_figure(start):
    assert start(table()[:10]) == start(table()[:10].assign(dose=table().dose * 1000, notes=None))
