"""Tables as spreadsheets save them, and mistakes: the same problem, or a message on the cause."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import vantrees as vt

PLAIN = """site,age,bmi,arm
Zürich,61,22.5,drug
Zürich,45,,placebo
Zürich,50,31.25,placebo
NA,70,27.5,drug
NA,38,24,placebo
NA,1200,19.5,drug
"""
MODEL = {"name": "linear-regression", "sigma": 1, "site": "site", "missing": "drop"}
FLAGS = "--model linear-regression --sigma 1 --site site --missing drop --box 9 --rho 1"


def load(data, tables=None, **model):
    model = MODEL | {"data": data, "covariates": ["age", "bmi", "arm"]} | model
    model = {key: value for key, value in model.items() if value is not None}
    return vt.load({"model": model, "prior": {"box": 9}, "privacy": {"rho": 1}} | (tables or {}))


def assert_is_plain(problem):
    assert [(client.name, client.n) for client in problem.clients] == [("NA", 3), ("Zürich", 2)]
    sites = (
        [[1, 70, 27.5, 0], [1, 38, 24, 1], [1, 1200, 19.5, 0]],
        [[1, 61, 22.5, 0], [1, 50, 31.25, 1]],
    )
    for client, rows in zip(problem.clients, map(np.array, sites), strict=True):
        assert client.fisher.values.T @ client.fisher.values == pytest.approx(rows.T @ rows)


EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
SAVED = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and a dash": EUROPEAN.replace(";;", ";--;"),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', PLAIN),
    "grouped thousands": PLAIN.replace("1200", '"1,200.0"'),
    "thousands with a space": EUROPEAN.replace("1200", "1\N{NO-BREAK SPACE}200"),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Age, by site; 2024\n"Two\nlines",,,\n\n' + PLAIN,
    "stray spaces": PLAIN.replace(",", " , "),
    "letter case": PLAIN.replace("site,age", "SITE,Age").replace("Zürich,50", "ZÜRICH,50"),
    "combining accent": PLAIN.replace("Zürich,50", "Zu\u0308rich,50"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(PLAIN.splitlines())),
} | {mark: PLAIN.replace(",,", f",{mark},") for mark in ("NA", "?", "n/a", "#N/A", "None", ".")}


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved_it_is_the_same_table(write, form):
    assert_is_plain(load(write(SAVED[form], "t.csv")))


def plain_frame():
    return pd.read_csv(io.StringIO(PLAIN), keep_default_na=False, na_values=[""])


def test_workbooks_and_frames(tmp_path):
    frame, path = plain_frame(), tmp_path / "t.xlsx"
    assert_is_plain(load(frame))
    assert_is_plain(load(frame.convert_dtypes()))
    assert frame.equals(plain_frame())
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["age is in years"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="rows", startrow=3, startcol=2, na_rep="?")
    assert_is_plain(load(path))
    with pd.ExcelWriter(path, mode="a") as book:
        frame.to_excel(book, sheet_name="more")
    with pytest.raises(vt.InputError, match=r"the sheets \['rows', 'more'\] all have"):
        load(path)
    frame.assign(age=frame.age.astype(str).replace("1200", "1.200")).to_excel(path)
    with pytest.raises(vt.InputError, match=r"row 7 has '1\.200' in age, whose mark"):
        load(path)


FAULTY = [
    (PLAIN.replace("38", "unknown"), "row 6 has 'unknown' in age, where a number belongs"),
    ("title\n\n" + PLAIN.replace("38", "<40"), "row 8 has '<40' in age"),
    (re.sub(r"(\d),(?=[dp])", r"\1%,", PLAIN), "row 2 has '22.5%' in bmi"),
    (PLAIN + PLAIN, "row 8 repeats the header"),
    (PLAIN.replace("38", "inf"), "row 6 has inf in age"),
    (PLAIN.replace("1200", '"1,200"'), "'1,200' in age, whose mark could separate decimals or"),
    (EUROPEAN.replace("1200", "1.200"), "'1.200' in age, whose mark"),
    ("site;age;bmi;arm\na;1.200;20;x\na;900;21;y\n", "'1.200' in age, whose mark"),
    (EUROPEAN.replace("27,5", "27.5"), "row 5 has '27.5' in bmi, but it also has '22,5'"),
    (PLAIN.replace("27.5", "27,5"), "row 5 has a cell count of 5, not 4"),
    (PLAIN.replace("22.5", "22,5"), "row 2 has a cell count of 5, not 4"),
    (PLAIN.replace("70,", ""), "row 5 has a cell count of 3, not 4"),
    (PLAIN.replace("61,", ""), "row 2 has a cell count of 3, not 4"),
    (PLAIN.replace("NA,70", '"NA,70'), "in site, with a stray quote"),
    (PLAIN + "Total,1464,124.75,\n", "row 8 starts with 'Total'"),
    (PLAIN.replace("bmi", "bmi2"), "no column is called 'bmi'. Did you mean 'bmi2'"),
    (PLAIN.replace("\n", ",1\n").replace("arm,1", "arm,age"), "2 columns are called 'age'"),
    (PLAIN.replace("NA", "\x1b[1m"), "the name of a site must be one line"),
    (PLAIN.splitlines()[0], "no rows below its header"),
    ("", "no column is called 'site'"),
    ("site,age,bmi,arm\na,1,,x\n", "no row is complete: bmi is empty"),
    (PLAIN.encode("cp1252") + "Zürich,1,2,drug\n".encode(), "not text in one of UTF-8"),
    (PLAIN.replace("ü", "u").encode("utf-16-le"), "not text in one of UTF-8"),
]


@pytest.mark.parametrize(("content", "cause"), FAULTY, ids=[cause for _, cause in FAULTY])
def test_a_faulty_table_names_the_cause(write, refusal, content, cause):
    words = "--data", write(content, "t.csv"), "--covariates", "age,bmi,arm"
    assert cause in refusal("bound", *FLAGS.split(), *words)


def test_a_stray_word_far_down_a_long_table(write):
    rows = "a;1,5\n" * 300_000
    assert load(write(f"site;x\n{rows}a; na\n", "t.csv"), covariates="x").audit.missing == {"x": 1}
    with pytest.raises(vt.InputError, match="row 300002 has 'high' in x"):
        load(write(f"site;x\n{rows}a;high\n", "t.csv"), covariates="x")


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (PLAIN, "In site, 'NA' is read as a name"),
        (PLAIN.replace("22.5,drug", "22.5,NA"), "In arm, 'NA' is read as missing"),
        (PLAIN.replace("27.5,drug", "27.5,Drug"), "'Drug' is read as 'drug'"),
        (PLAIN.replace("27.5,drug", "27.5,drug."), "'drug' and 'drug.' are read as different"),
        (PLAIN.replace("Zürich,50", "Zurich,50"), "'Zürich' and 'Zurich' are read as different"),
        (PLAIN.replace("Zürich,50", "Zürch,50"), "only one row at Zürch"),
        (PLAIN.replace("27.5,drug", "27.5,durg"), "only one row has 'durg'"),
    ],
)
def test_a_doubtful_label_gets_a_note(write, content, note):
    assert note in " ".join(vt.lower_bound(load(write(content, "t.csv"))).notes)


def test_sites_that_are_numbers(write):
    content = "site,x,id\n10,1,1.1\n2.0,2,1.10\n2,3,1.1\nNA,4,7\n"
    tables = {"clients": [{"name": 2, "count": 5}]}
    problem = load(write(content, "t.csv"), tables, covariates="x", subject="id", correlation=0)
    assert [(c.name, c.n, c.count) for c in problem.clients] == [("2", 2, 5), ("10", 1, 1)]
    assert problem.audit.missing == {"site": 1}
    assert "id occur at several sites" in " ".join(problem.warnings())


def test_declared_categories_may_mix_numbers_and_words(write):
    path = write("site,x,ok\na,1,TRUE\na,none,false\na,2.0,True\na,?,\na,2,FALSE\n", "t.csv")
    problem = load(path, covariates=["x", "ok"], categorical=["x"])
    assert problem.parameters == ("intercept", "x[2]", "x[none]", "ok")


def test_awkward_site_names_stay_text(write, run):
    names = ["=1+1", "[bold]", "a_b & 5%", "<i>", "a:b=1, c"]
    text = io.StringIO()
    csv.writer(text).writerows([("site", "x"), *((name, 1) for name in names * 2)])
    words = "bound", *FLAGS.split(), "--data", write(text.getvalue(), "t.csv"), "--covariates", "x"
    report = run(*words, "--override", "a:b=1, c:public,n=77", "--constants", "published").stdout
    assert all(name in report.partition("Rows kept")[2] for name in names)
    assert re.search(r"a:b=1, c +77 +1 +no limit", report)
    assert r"a\_b \& 5\% & 2 & 2" in run(*words, "--latex").stdout


@pytest.mark.parametrize(
    ("model", "tables", "cause"),
    [
        ({"covariates": None}, {}, "covariates is missing"),
        ({"covariates": ["age", "Age"]}, {}, "'Age' is used twice"),
        ({"covariates": ["site"]}, {}, 'set intercept = "site"'),
        ({"covariates": [], "intercept": "none"}, {}, "nothing to estimate"),
        ({"categorical": ["site"]}, {}, "not in covariates"),
        ({"site": None, "intercept": "site"}, {}, "needs site"),
        ({"missing": "zero"}, {}, "missing cannot be 'zero'"),
        ({"data": None}, {}, "Give the table as data"),
        ({"data": 3}, {}, "a path or a pandas DataFrame"),
        ({"data": "absent.csv"}, {}, "Check the path"),
        ({"data": "a\0.csv"}, {}, "Check the path"),
        ({"data": "old.rds"}, {}, "ends in one of .csv, .tsv"),
        ({"covariance": 1}, {}, "keep one"),
        ({"sigma": None}, {}, "sigma is missing"),
        ({"subject": "site"}, {}, "subject needs correlation"),
        ({"correlation": 0.5}, {}, "correlation needs subject"),
        ({"subject": "site", "correlation": 1}, {}, "below 1"),
        ({"subject": "site", "correlation": -0.5}, {}, "3 rows, so correlation must be above -0.5"),
        (
            {"name": "logistic-regression", "sigma": None, "subject": "site", "correlation": 0.5},
            {},
            "joint law of binary outcomes",
        ),
        ({}, {"parameters": 4}, "columns name the parameters"),
        ({}, {"loss": {"target": ["arm[drug]"]}}, "is the reference level"),
        ({}, {"prior": {"box": {"age": 1, "bmi": 1, "arm": 1}}}, "no entry for 'intercept'"),
        ({}, {"clients": [{"name": "Zurich"}]}, "Did you mean 'Zürich'"),
        ({}, {"clients": [{"n": 5}]}, "name is missing"),
        ({}, {"clients": [{"name": "NA"}, {"name": "na"}]}, "the same site"),
        ({}, {"privacy": {}}, "site 'NA': it has no privacy guarantee"),
        ({}, {"privacy": {"epsilon": 1, "delta": 0.1, "score": "gaussian"}}, "score does not"),
    ],
)
def test_a_faulty_description_names_the_cause(model, tables, cause):
    with pytest.raises(vt.InputError, match=re.escape(cause)):
        load(tables=tables, **{"data": plain_frame()} | model)


def test_sizes_beyond_the_limits_are_refused():
    frame = pd.DataFrame({"site": range(5000), "code": range(5000)})
    with pytest.raises(vt.InputError, match="code takes the most columns"):
        load(frame, covariates="code", categorical="code")
    with pytest.raises(vt.InputError, match="5,001 parameters"):
        load(frame, covariates="code", intercept="site")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--contrast age=1,5", "with decimal points; found '5'"),
        ("--contrast age=1,age=2", "'age' is given twice"),
        ("--centre age=old", "'old' is not a number"),
        ("--override rho=1", "names no site"),
        ("--override NA:rh=1", "Did you mean 'rho'"),
        ("--n 0", "--n must be at least 1"),
    ],
)
def test_faulty_flags(write, refusal, flags, cause):
    words = "--data", write(PLAIN, "t.csv"), "--covariates", "age", *flags.split()
    assert cause in refusal("bound", *FLAGS.split(), *words)


def test_no_output_replaces_the_table(write, run, refusal):
    table = write(PLAIN, "t.csv")
    study = write(run("init", "--data", table).stdout)
    assert "it is the input file" in refusal("bound", study, "--certificate", table)
    assert table.read_text("utf-8") == PLAIN
    assert "not a problem file" in refusal("bound", table)
    assert "Add a header row" in refusal("init", "--data", write("1,2\n3,4\n", "bare.csv"))
    assert "cannot read the workbook" in refusal("init", "--data", write(PLAIN, "t.xlsx"))
