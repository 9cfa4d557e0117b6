"""Levels, codes for missing, and rows that are no records."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.tables.saved_tables import assert_holds, load, put, saved, table
from vantrees.exchange.rows import Reading
from vantrees.tables.layout import Layout


def levels_of(cells, folder, **keys):
    frame = table().assign(x=np.resize(cells, 36))
    problem = load(saved(frame, folder), covariates="x", **keys)
    return [problem.audit.reference_levels["x"], *(name[2:-1] for name in problem.parameters[1:])]


@pytest.mark.parametrize("column", ["site", "age", "smoker"])
@pytest.mark.parametrize("mark", [".", ".a", ".Z", "._", "#NULL!", "#DIV/0!", "\\N"])
def test_the_marks_of_other_programs_are_missing(mark, column, tmp_path):
    assert_holds(load(saved(put(table(), column, mark), tmp_path)), put(table(), column, None))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("yes no TRUE FALSE", "no yes"),
        ("Y N yes no unknown", "no unknown yes"),
        ("yes no 1 0", "no yes"),
        ("Male male F FEMALE m", "FEMALE Male"),
        ("A C G T N", "A C G N T"),
        ("N F", "F N"),
        ("N T Y", "N T Y"),
        ("Y N T F", "N Y"),
        ("male female M F U", "female male U"),
        ("(0,10] (10,20]", "(0,10] (10,20]"),
        ("3+3 3+4 4+3", "3+3 3+4 4+3"),
        ("I II ii III", "I II III"),
        ("AA Aa aa", "AA Aa aa"),
        ("B/B B/b b/b", "B/B B/b b/b"),
        ("ccDEe ccDee", "ccDEe ccDee"),
        ("0_placebo 1_indomethacin", "0_placebo 1_indomethacin"),
        ("0 1 2 3+", "0 1 2 3+"),
        ("1+ 2+ 3+", "1+ 2+ 3+"),
        ("18-39 40-64 65+", "18-39 40-64 65+"),
        ("1 2a 2b 3", "1 3 2a 2b"),
        ("1st 2nd 3rd", "1st 2nd 3rd"),
        ("10mg 20mg placebo", "10mg 20mg placebo"),
    ],
)
def test_levels(cells, levels, tmp_path):
    assert levels_of(cells.split(), tmp_path) == levels.split()


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("250.1 250.10 250.2", "250.1 250.10 250.2"),
        ("250.0 250.00 250.01", "250 250.00 250.01"),
        ("038 38", "038 38"),
        ("1 1.0 2.00", "1 2"),
        ("0.50 1.00 2.25", "0.5 1 2.25"),
    ],
)
def test_codes_are_read_as_they_are_written(cells, levels, tmp_path):
    assert levels_of(cells.split(), tmp_path, categorical="x") == levels.split()


@pytest.mark.parametrize(
    "cells", ["61 45 90+", "1 2 unknown", "1 2 no", "12kg 15kg", "2024-01-02 2024-01-03", "$5 $6"]
)
def test_measurements_with_words_are_no_levels(cells, tmp_path):
    with pytest.raises(vt.InputError, match="where a number belongs"):
        levels_of(cells.split(), tmp_path)


def test_short_labels_that_differ_in_case_need_a_decision(tmp_path):
    with pytest.raises(vt.InputError, match="row 3 has 'a' in x, but it also has 'A'"):
        levels_of(["A", "a", "B"], tmp_path)
    assert levels_of(["A", "a", "B"], tmp_path, real_values=["A", "a"]) == ["A", "a", "B"]


def test_a_level_or_a_site_may_only_look_missing(tmp_path):
    assert levels_of(["null", "present"], tmp_path, real_values=["null"]) == ["null", "present"]
    frame = table().replace({"Bern": "Nan"})
    assert_holds(load(saved(frame, tmp_path), real_values={"site": ["Nan"]}), frame)


def test_a_genotype_can_be_the_target():
    frame = table().assign(gene=["AA", "Aa", "aa"] * 12)
    problem = load(frame, {"loss": {"target": ["gene[Aa]"]}}, covariates="gene")
    assert list(problem.loss_weights.diagonal(3)) == [0, 1, 0]


def test_no_note_names_a_person():
    frame = table().assign(who=["smith", "Smith", "smith.", *(f"p{i}" for i in range(33))])
    notes = " ".join(load(frame, subject="who", correlation=0).warnings())
    assert "one person" in notes
    assert "mith" not in notes


@pytest.mark.parametrize("code", [999, -99, 9999, -9, 999.9, -999, 888, -1, 99999999])
def test_a_code_far_from_the_other_values_needs_a_decision(code, tmp_path):
    path = saved(frame := put(table(), "age", code), tmp_path)
    with pytest.raises(vt.InputError, match=rf"row 5 has .* in age, far from .*\[{code}\]"):
        load(path)
    for listed in [code], {"Age": code}, [str(code)]:
        assert_holds(load(path, missing_codes=listed), put(table(), "age", None))
        assert_holds(load(path, real_values=listed), frame)


@pytest.mark.parametrize(
    ("others", "codes"),
    [([22.5, 31, 44], [99.9]), ([0, 1], [9, 9]), ([1, 2, 3], [998, 999]), ([50, 60], [-9, 999])],
)
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_other_codes(others, codes, kind):
    frame = pd.DataFrame({"site": "a", "x": np.array(others * 5 + codes, kind)})
    with pytest.raises(vt.InputError, match="far from its other values"):
        load(frame, covariates="x")
    assert load(frame, covariates="x", missing_codes=codes).audit.kept == 5 * len(others)


@pytest.mark.parametrize("code", [888, 998, 9998, -88])
def test_one_remote_code_is_enough(code):
    with pytest.raises(vt.InputError, match=f"row 3 has {code} in age, far from"):
        load(put(table(), "age", code, [3]))


def test_ordinary_numbers_are_no_codes():
    rng = np.random.default_rng(0)
    columns = [[-1, 0, 1], [-1, 1], [1, 3, 9], [18, 45, 80, 99], [-9, -3, 4, 12], [95, 96, 99]]
    columns += [[-1, 0, 7, 14, 28, 56], [97.5, 98.1, 99.9], [2, 140, 700, 999], [99], [0, 9]]
    columns += [[-2, -1, 0, 1, 2, -8], [1, 2, 1, 1, 1, 6, 2, 1], [1, 1, *2 ** np.arange(1, 12)]]
    for _ in range(30):
        columns += [rng.poisson(2, 60), rng.lognormal(3, 1, 60).round(), rng.geometric(0.1, 60)]
    for x in columns:
        assert load(pd.DataFrame({"site": "a", "x": np.resize(x, 60)}), covariates="x").audit.kept


def test_codes_by_flag_and_for_words(tmp_path, run_json, refusal):
    frame = put(put(put(table(), "age", 999), "age", "unknown", [0]), "smoker", "Refused", [1])
    words = [
        "bound",
        "--model",
        "linear-regression",
        "--sigma",
        "1",
        "--box",
        "9",
        "--rho",
        "1",
        "--missing",
        "drop",
    ]
    words += ["--data", saved(frame, tmp_path), "--covariates", "age,smoker", "--missing-codes"]
    assert "add --missing-codes 'age'=999." in refusal(*words, "unknown")
    for codes in "999,unknown,refused", "age=999,unknown,smoker=refused":
        assert run_json(*words, codes)["audit"]["missing"] == {"age": 4, "smoker": 1}
    assert "no column is called 'agee'" in refusal(*words, "agee=999")


def test_a_layout_reads_back_from_json():
    codes = {"missing_codes": {"age": (np.int64(999), "x")}, "real_values": np.array([9.5])}
    layout = Layout(["age"], sheet="rows", **codes)
    assert Layout(**json.loads(json.dumps(asdict(layout)))) == layout


@pytest.mark.parametrize("column", ["site", "smoker", "notes"])
@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total for {}:", "Summe", "All"])
@pytest.mark.parametrize(("how", "order"), [("sum", 1), ("sum", -1), ("mean", 1)])
def test_subtotals_are_refused(column, label, how, order, tmp_path):
    blocks = []
    for site, rows in table().groupby("site"):
        line = rows[:1].assign(**rows[["age", "dose"]].agg(how), **{column: label.format(site)})
        blocks += [rows, line][::order]
    with pytest.raises(vt.InputError, match=f"row {14 if order > 0 else 2} .* like a summary"):
        load(saved(pd.concat(blocks), tmp_path))


def test_sums_without_a_label_are_refused(tmp_path):
    frame = pd.concat([table(), table()[["age", "dose"]].sum().to_frame().T])
    with pytest.raises(vt.InputError, match="row 38 holds the sums"):
        load(saved(frame, tmp_path), site=None, covariates="age")


@pytest.mark.parametrize("label", ["Razem", "{} Summa", "{}"])
@pytest.mark.parametrize(("order", "row"), [(1, 14), (-1, 28)])
def test_subtotals_are_refused_under_any_label(label, order, row, tmp_path):
    blocks = []
    for site, rows in table().groupby("site"):
        line = rows[:1].assign(**rows[["age", "dose"]].sum(), site=label.format(site))
        blocks += [rows, line][::order]
    with pytest.raises(vt.InputError, match=f"row {row} holds the sums"):
        load(saved(pd.concat(blocks), tmp_path))


@pytest.mark.parametrize("label", ["Median", "Max", "Minimum", "Std. Dev"])
def test_a_statistic_is_no_site(label):
    with pytest.raises(vt.InputError, match=r"row 35 .* like a summary"):
        load(put(table(), "site", label, [35]))


def test_a_second_header_is_no_record(tmp_path):
    frame = table().astype(object)
    frame.iloc[0] = ["Which site?", "Age in years", "mg", "Do you smoke?", None]
    with pytest.raises(vt.InputError, match=r"row 2 .* like a second header"):
        load(saved(frame, tmp_path), covariates="smoker")


def test_the_last_record_may_start_with_total():
    assert_holds(load(frame := put(table(), "notes", "Total", [35]).iloc[:, ::-1]), frame)


@pytest.mark.parametrize("label", ["Total", "total hip", "average", "All"])
@pytest.mark.parametrize("rows", [[7], range(0, 36, 3)])
def test_total_can_be_an_honest_label(label, rows):
    assert_holds(load(frame := put(table(), "notes", label, rows)), frame)
    assert load(table().replace({"Bern": "Total Care Clinic", "Genève": "Somme"})).audit.kept == 36


@pytest.mark.parametrize("separator", [";", " "])
@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_a_control_character_is_no_decimal_mark(separator, decimal, tmp_path):
    """Each cell is alone among plain numbers, where pandas would read its column by itself."""
    cells = [f"1{chr(code)}5" for code in (*range(1, 9), *range(14, 28), 127)]
    rows = [f"x{at}" for at in range(len(cells))], ["2"] * len(cells), cells
    (path := tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)))
    found = Reading(decimal=decimal).opened(path, is_first=False).cells
    assert found.iloc[1].tolist() == cells


def test_a_bell_between_digits_is_refused_and_one_in_a_note_is_harmless(tmp_path):
    frame = put(table().assign(dose=range(36)), "notes", "ring\a")
    assert_holds(load(saved(frame, tmp_path, sep=";")), frame)
    with pytest.raises(vt.InputError, match="where a number belongs"):
        load(saved(put(frame, "age", "6\a5"), tmp_path, sep=";"))
