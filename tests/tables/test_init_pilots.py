"""What `vantrees init` drafts for a study at assumed coefficients."""

import tomllib

import pytest

import vantrees as vt
from tests.tables.pilots import (
    HAZARDS,
    LINEAR,
    LOGISTIC,
    OUTCOMES,
    POISSON,
    coefficients,
    pilot,
    study,
)
from tests.tables.saved_tables import put, saved

FRAME = pilot()


@pytest.fixture
def start(run, tmp_path):
    def drafted(name, frame, *flags):
        result = run("init", name, "--data", saved(frame, tmp_path), *flags)
        assert result.exit_code == 0, result.output
        assert vt.lower_bound(vt.load(tables := tomllib.loads(result.stdout))).value > 0
        return tables, result.stderr

    return drafted


@pytest.mark.parametrize("name", [LOGISTIC, POISSON, HAZARDS])
def test_an_outcome_is_fitted_and_without_one_a_baseline_is_guessed(name, start):
    frame = FRAME[["site", "arm", "age", "stage", *OUTCOMES[name].values()]]
    flags = [f"--{key.replace('_', '-')}={column}" for key, column in OUTCOMES[name].items()]
    tables, _ = start(name, frame, *flags)
    assert tables["assume"] == {"fit": True} and "prior" not in tables
    assert coefficients(vt.load(tables)) == pytest.approx(coefficients(study(name, frame)))
    tables, _ = start(name, frame[["site", "arm", "age"]])
    assert next(iter(tables["assume"])) in tables["assumptions"][0]


def test_counts_codes_and_gaps_are_written(start):
    frame = put(FRAME.assign(died=FRAME.died + 1, n=3), "time", None)
    flags = "--time time --event died --event-values 2 --follow-up 2.5 --weight n"
    tables, _ = start(HAZARDS, frame, *flags.split(), "--covariates", "arm*stage")
    assert (tables["model"]["event_values"], tables["model"]["follow_up"]) == ([2], 2.5)
    assert sum(client.n for client in vt.load(tables).clients) == 3 * 297


def test_a_fit_that_fails_leaves_a_file_that_runs(start):
    frame = FRAME[["arm", "age"]].assign(ill=FRAME.ill * FRAME.arm)
    tables, notes = start(LOGISTIC, frame, "--response", "ill")
    assert "fit" not in tables["assume"] and "separated by arm" in notes


def test_a_linear_model_and_people_with_several_rows_keep_a_box(start):
    flags = "--covariates arm*age,arm:stage --response y --weight visits"
    box = start(LINEAR, FRAME, *flags.split())[0]["prior"]["box"]
    assert list(box) == ["intercept", "arm", "age", "arm:age", "arm:stage"]
    frame = FRAME[["arm", "ill"]].assign(who=FRAME.index // 3)
    assert "box" in start(LOGISTIC, frame, "--subject", "who", "--response", "ill")[0]["prior"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"{LOGISTIC} --response visits", "under --event-values"),
        (f"{LOGISTIC} --follow-up 3", "--follow-up does not go with"),
        (f"{POISSON} --subject age", "--subject does not go with"),
        (f"{POISSON} --follow-up -1", "--follow-up must be"),
        (f"{HAZARDS} --response died", "--response does not go with"),
        (f"{HAZARDS} --time time", "a fit needs --event"),
        (f"{HAZARDS} --time time --event died --follow-up time", "is the observed time"),
    ],
)
def test_a_mistake_names_the_flag(words, cause, refusal, tmp_path):
    assert cause in refusal("init", *words.split(), "--data", saved(FRAME, tmp_path))
