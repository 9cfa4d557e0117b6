"""What a review of real runs found: each test is one way in which a guard once failed."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from vantrees.exchange import coordinator, files, noising
from vantrees.exchange.messages import Asked
from vantrees.exchange.rows import Reading, Records
from vantrees.models.loading import load
from vantrees.study.forms import Form

EXAMPLES = Path(__file__).parents[2] / "examples"
REQUEST, ANSWER = Path("x/request-1-north.json"), Path("x/answer-1-north.json")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("started")
    coordinator.start(load(EXAMPLES / "trial.toml"), folder / "x")
    shutil.copytree(EXAMPLES / "trial", folder, dirs_exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def in_a_run(started, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(started, tmp_path / "own"))


def answering(site="north"):
    return "run", "answer", "x", "--site", site, "--data", f"{site}.csv", "--rho", 0.1


def read(path):
    return json.loads(path.read_text())


def reseal(path, without=(), **changes):
    content = {key: x for key, x in read(path).items() if key not in without} | changes
    path.write_text(json.dumps(files.sealed(content["kind"], content)))


def test_the_spelling_of_a_law_does_not_lower_its_charge(run_json, refusal):
    whole = [read(REQUEST)["sums"][0] | {"scale": 5.0}]  # rho = 2^2 / (2 5^2) = 0.08
    reseal(REQUEST, law="Gaussian", sums=whole, later=[])
    assert run_json(*answering())["spent"] == pytest.approx(0.8)
    reseal(REQUEST, run="another")
    assert "20.0% is left" in refusal(*answering())


def test_the_spelling_of_a_run_does_not_reopen_a_round(run_json, refusal):
    reseal(REQUEST, ["run"], RUN=" padded ", later=[])
    run_json(*answering())
    reseal(REQUEST, n=351)
    assert "stale or was edited" in refusal(*answering())


def test_an_answer_is_not_written_through_a_link(run_json, refusal):
    run_json(*answering())
    (other := Path("other.txt")).write_text("mine")
    ANSWER.unlink()
    ANSWER.symlink_to(other.resolve())
    assert "is a link" in refusal(*answering())
    assert other.read_text() == "mine"


def test_a_pipe_is_refused_unread(refusal):
    REQUEST.unlink()
    os.mkfifo(REQUEST)
    assert "is no file" in refusal(*answering())


def test_a_folder_that_cannot_be_synced_still_takes_the_files(run_json, monkeypatch):
    def fsync(descriptor, real=os.fsync):
        if Path(f"/dev/fd/{descriptor}").is_dir():
            raise OSError(errno.EINVAL, "as on many network shares")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    run_json(*answering())
    assert read(Path("ledger-north.json"))["answers"] == [read(ANSWER)]


@pytest.mark.parametrize(
    "form",
    [
        {"terms": [["arm"], *[["one"]] * 100], "levels": {"one": ["a"]}},
        {"terms": [["arm"], ["x", "one"]], "levels": {"one": ["a"], "x": ["a"] * 10**4}},
    ],
)
def test_terms_without_columns_cannot_make_a_request_large(refusal, form):
    reseal(REQUEST, form=read(REQUEST)["form"] | form)
    assert "two levels" in refusal(*answering())


def test_only_the_size_and_sums_of_an_answer_are_kept(run_json):
    run_json(*answering())
    reseal(ANSWER, note=float("nan"))
    assert run_json("run", "collect", "x")["waiting"] == ["east", "south"]


def test_an_impossible_answer_is_refused_and_not_kept(run_json, refusal):
    run_json(*answering())
    honest = ANSWER.read_text()
    reseal(ANSWER, sums=[[1e100] * len(one) for one in read(ANSWER)["sums"]])
    assert ANSWER.name in refusal("run", "collect", "x")
    ANSWER.write_text(honest)
    assert run_json("run", "collect", "x")["waiting"] == ["east", "south"]


def test_a_dropped_site_finds_no_request_to_spend_on(run_json, refusal):
    run_json(*answering("east"))
    run_json("run", "collect", "x", "--without", "north")
    assert "has no request" in refusal(*answering())


def test_a_run_without_usable_rows_warns_of_its_estimate(run_json):
    Path("east.csv").write_text("arm,relapse\ndrug,1\n")
    for _ in range(2):
        run_json(*answering("east"), "--n", 1)
        result = run_json("run", "collect", "x", "--without", "north", "--without", "south")
    assert result["interval"] == {"arm": None}
    assert "do not report it" in result["notes"][0]


@pytest.mark.parametrize("cell", ["E11;I10;J45;K21;B20", "a|b|c|d|e|f"])
def test_one_cell_does_not_choose_the_separator(run_json, cell):
    Path("north.csv").write_text("arm,relapse,codes\n" + "1,0,x\n0,1,y\n" * 9 + f"1,1,{cell}\n")
    assert "19 people count" in run_json(*answering())["notes"][0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_new_row_is_not_taken_for_the_header(run_json, suffix):
    def answered(rows):
        table, path = pd.DataFrame(rows, columns=["#", "arm", "relapse"]), f"own.{suffix}"
        (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
        return run_json(*answering(), "--data", path)["notes"][0]

    assert "2 people" in answered(rows := [[1, "yes", "no"], [2, "no", "no"]])
    reseal(REQUEST, round=2, later=[])
    assert "3 people" in answered([*rows, ["late", "yes", "yes"]])


def test_long_numbers_name_different_people(run_json):
    rows = [f"{110101199003070000 + person},1,0\n" for person in range(40)]
    Path("north.csv").write_text("id,arm,relapse\n" + "".join(rows * 2))
    assert "40 people count" in run_json(*answering(), "--subject", "id")["notes"][0]


def test_rows_are_not_split_among_threads():
    """A BLAS may round the last rows of each thread's part in another way."""
    seen = []

    class Watched(Records):
        def blocks(self, follow_up):
            seen.extend(x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas")
            return super().blocks(follow_up)

    asked = Asked.read(read(REQUEST))
    records = Watched(Reading().opened(Path("north.csv"), True), Reading(), asked.form)
    with threadpool_limits(3, "blas"):
        assert np.isfinite(noising.sums(asked, records)[0]).all()
    assert set(seen) <= {1}


@pytest.mark.parametrize("levels", ['"+" = 0.5, "-" = 0.5', '"1" = 0.5, "01" = 0.5'])
def test_levels_that_no_site_could_read_are_refused_at_the_start(refusal, levels):
    line = f"[population]\nreceptor = {{ levels = {{ {levels} }} }}"
    text = (EXAMPLES / "trial.toml").read_text().replace("[population]", line)
    Path("signs.toml").write_text(text + '[loss]\ntarget = ["arm"]\n')
    assert "Rename" in refusal("run", "start", "signs.toml", "--dir", "new")


def places(path, levels):
    form = Form("linear-regression", True, [["x"]], {"x": levels}, [], "y", None, None, {})
    found = Records(Reading().opened(Path(path), True), Reading(), form).values["x"]
    return [levels[int(x)] if x >= 0 else None for x in found]


@pytest.mark.parametrize(
    ("levels", "cells", "meant"),
    [
        (["M", "F"], ["0", "no", "female", "m"], [None, None, "F", "M"]),
        (["0", "1"], ["female", "No", "TRUE"], [None, "0", "1"]),
        (["N", "S"], ["0", "F", "n"], [None, None, "N"]),
    ],
)
def test_a_letter_is_false_only_beside_a_true(levels, cells, meant):
    pd.DataFrame({"x": cells, "y": 1.0}).to_csv("own.csv", index=False)
    assert places("own.csv", levels) == meant


@pytest.mark.parametrize(
    ("levels", "labels"),
    [
        (["no", "yes"], ["no", "yes"]),
        (["0", "1"], ["no", "yes"]),
        (["1", "2"], ["no", "yes"]),
        (["2", "3"], ["2", "3"]),
        (["1", "2"], ["placebo", "drug"]),
    ],
)
def test_codes_1_and_2_are_read_by_their_labels(levels, labels):
    table = pd.DataFrame({"x": [1, 2], "y": 1.0})
    table.to_stata("own.dta", write_index=False, value_labels={"x": dict(enumerate(labels, 1))})
    assert places("own.dta", levels) == levels
