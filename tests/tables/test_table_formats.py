"""Each kind of file gives the table's own rows, none lost and none invented."""

import csv
import gzip
import re
import zipfile
from contextlib import suppress
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vantrees as vt
from tests.tables.saved_tables import assert_holds, load, put, saved, table
from vantrees.base import limits, storage
from vantrees.tables import records

R = {"index": True, "index_label": False, "quoting": csv.QUOTE_NONNUMERIC}


def text(**options):
    return lambda frame, path: frame.to_csv(path, **{"index": False} | options)


def ods(rows, path, hidden=()):
    """A cell is a value, or its own XML."""

    def cell(value):
        if not isinstance(value, str):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        plain = f'<table:table-cell office:value-type="string"><text:p>{escape(value)}</text:p>'
        return value if value.startswith("<") else plain + "</table:table-cell>"

    def sheet(name, lines):
        body = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in lines)
        return f'<table:table table:name="{name}" table:style-name="{name}">{body}</table:table>'

    spaces = "".join(
        f' xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content{spaces}><office:automatic-styles>"
            '<style:style style:name="old" style:family="table">'
            '<style:table-properties table:display="false"/></style:style>'
            "</office:automatic-styles><office:body><office:spreadsheet>"
            f"{sheet('old', hidden)}{sheet('new', rows)}"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def lines_of(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


WRITERS = {
    "windows.csv": text(encoding="cp1252"),
    "windows-semicolons.csv": text(encoding="cp1252", sep=";", decimal=","),
    "unicode.txt": text(encoding="utf-16", sep="\t", lineterminator="\r\n"),
    "old-mac.csv": text(lineterminator="\r"),
    "tabs.txt": text(sep="\t"),
    "packed.CSV.GZ": text(compression="gzip", encoding="cp1252"),
    "r.txt": text(sep=" ", **R),
    "r-tabs.txt": text(sep="\t", **R),
    "r-commas.csv": lambda frame, path: text(**R)(frame.rename(index=str), path),
    "aligned.dat": lambda frame, path: path.write_text(frame.to_string(), "utf-8"),
    "t.xlsx": lambda frame, path: frame.to_excel(path),
    "t.ods": lambda frame, path: ods(lines_of(frame), path, hidden=lines_of(frame[::2])),
    "t.dta": lambda frame, path: frame.to_stata(path, version=118),
    "t.sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "t.parquet": lambda frame, path: frame.set_index("site").to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(name, tmp_path, run):
    WRITERS[name](table(), path := tmp_path / name)
    assert_holds(load(path), table())
    assert 'covariates = ["age", "dose", "smoker"]' in run("init", "--data", path).stdout
    with pytest.raises(vt.InputError, match="it is the input file"):
        storage.check_writable(path)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xls", "t.ods", "t.dta", "t.sav", "t.parquet"])
def test_a_damaged_file_gets_a_message(name, write):
    with pytest.raises(vt.InputError, match="cannot read the"):
        load(write(b"PK" + bytes(range(200)), name))


def test_the_limits_count_what_is_unpacked(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE", 10**5)
    with pytest.raises(vt.InputError, match="unpacked, the file is over"):
        load(write(gzip.compress(b"1\n" * 10**6), "t.csv.gz"))
    monkeypatch.setattr(limits, "DATA_SET_CELLS", 100)
    for name in "t.sav", "t.parquet":
        WRITERS[name](table(), tmp_path / name)
        with pytest.raises(vt.InputError, match="36 rows and 5 columns, over the limit"):
            load(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_far_down_a_long_file(encoding, write):
    content = "site,age\n" + "Bern,50\n" * 40_000 + "Genève,60\n" * 30_000
    problem = load(write(content.encode(encoding), "t.csv"), covariates="age")
    assert [(c.name, c.n) for c in problem.clients] == [("Bern", 40_000), ("Genève", 30_000)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("site", ["™", "ÅÄÖ", "ÉÈÊ", "Zürich ½", "€", "µg ±", "“x”"])
def test_a_few_accents_keep_their_encoding(site, encoding, write):
    content = "site,age\n" + f"{site},50\n" * 3
    assert load(write(content.encode(encoding), "t.csv"), covariates="age").clients[0].name == site


def test_a_year_can_name_a_workbooks_column(tmp_path):
    table().rename(columns={"age": 2020}).to_excel(path := tmp_path / "t.xlsx")
    assert list(load(path, covariates="2020").parameters) == ["intercept", "2020"]


def test_a_site_that_comes_back_is_still_written_only_where_it_changes():
    sites = pd.Series(np.repeat(["a", "b"] * 3, 6))
    with pytest.raises(vt.InputError, match="filled in only where it changes"):
        load(table().assign(site=sites.mask(sites == sites.shift())))


@pytest.mark.parametrize("code", [99, -1])
def test_a_labelled_code_among_measurements_needs_a_decision(code, tmp_path):
    frame = put(table().assign(age=np.arange(36) * 5 // 2), "age", code).infer_objects()
    labels = {"age": {0: "newborn", code: "refused"}}
    pyreadstat.write_sav(frame, path := tmp_path / "t.sav", variable_value_labels=labels)
    with pytest.raises(vt.InputError, match=f"has {code} in age, which the file labels 'refused'"):
        load(path)
    assert_holds(load(path, missing_codes=[code]), put(frame, "age", None))
    assert_holds(load(path, real_values=[code]), frame)


def test_leading_zeros_are_no_digits(write):
    path = write("site,x\na,0.00000000000000001234\na,0.0\n", "t.csv")
    factor = load(path, covariates="x", intercept="none").clients[0].fisher.values
    assert abs(factor.item()) == pytest.approx(1.234e-17, rel=1e-12, abs=0)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
@pytest.mark.parametrize("rows", [(0,), (4, 30), (4, 5, 6), (250, 280), (299,)])
@pytest.mark.parametrize("mark", ['"', '"seen', '5" tall'])
def test_a_stray_quote_swallows_no_row(mark, rows, order, write):
    frame = table(300).iloc[:, order]
    content = put(frame, "notes", "@", rows).to_csv(index=False).replace("@", mark)
    assert_holds(load(write(content, "t.csv")), frame)


def test_stray_quotes_beside_honest_ones(write):
    frame = put(table(), "notes", "fever,\nthen rash, pain, nausea, cough", [20])
    content = put(put(frame, "notes", "@", [3]), "notes", "a, b", [9]).to_csv(index=False)
    assert_holds(load(write(content.replace("@", '"'), "t.csv")), frame)


@pytest.mark.parametrize(
    ("column", "mark", "cause"),
    [
        ("site", '"', "row 5 has '\"' in site, like a ditto mark"),
        ("smoker", '"yes', "row 5 has '\"yes' in smoker, with a stray quote"),
        ("age", '"', "row 5 has '\"' in age, where a number belongs"),
        ("notes", '"a\nBern,50,2,no,b"', "line 5 makes one cell of the lines up to 6"),
        ("notes", '"a\nBern,50,2,no,b\nc"', "line 5 makes one cell of the lines up to 7"),
    ],
)
def test_a_quote_that_leaves_a_doubt_is_refused(column, mark, cause, write):
    content = put(table(), column, "@").to_csv(index=False).replace("@", mark)
    with pytest.raises(vt.InputError, match=cause):
        load(write(content, "t.csv"))


@given(st.lists(st.tuples(*[st.text('ab ,"\n')] * 2), min_size=1), st.integers(0, 2))
def test_honest_quotes_are_never_misread(notes, place):
    rows = [[*pair[:place], "1", *pair[place:]] for pair in notes]
    lines = "".join(
        ",".join(f'"{c.replace(chr(34), 2 * chr(34))}"' for c in r) + "\n" for r in rows
    )
    with suppress(vt.InputError):
        assert list(records.split(lines.splitlines(keepends=True), ",")) == rows


@pytest.mark.parametrize("row", ['a,"b,c",52,1', 'a,"b\nc,d",52,1', 'a,b,52,"1,5"'])
def test_a_quoted_separator_does_not_hide_a_short_row(write, row):
    content = f"site,notes,age,dose\na,b,50,2\n{row}\na,51,3\n"
    with pytest.raises(vt.InputError, match="row 4 has a cell count of 3"):
        load(write(content, "t.csv"), covariates=["age", "dose"])


def test_a_ditto_mark_beside_a_cell_of_several_lines(write):
    content = put(table(), "notes", "one\ntwo\nthree", [20]).to_csv(index=False)
    assert_holds(load(write(content, "t.csv")), table())
    before, _, after = content.rpartition("seen")
    assert_holds(load(write(f'{before}"{after}', "t.csv")), table())


@pytest.mark.parametrize("title", ['"Two\nlines"', ' "Two\nlines"'])
def test_a_title_of_several_lines(write, title):
    assert_holds(load(write(f"{title}\n{table().to_csv(index=False)}", "t.csv")), table())


def test_quotes_that_never_close_are_not_searched_for_ever(write, monkeypatch):
    monkeypatch.setattr(records, "MOST_REREAD", 100)
    with pytest.raises(vt.InputError, match="many quotes are unclosed"):
        load(write("site,age\n" + 'a","\n' * 100, "t.csv"), covariates="age")


def test_records_above_the_header_are_no_title(write):
    blocks = table().rename(columns={"age": "years"}), table()
    with pytest.raises(vt.InputError, match="row 38 looks like the header"):
        load(write("".join(block.to_csv(index=False) for block in blocks), "t.csv"))


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    frame = table().sort_values(["site", "smoker"])
    frame.set_index(["site", "smoker", "notes"]).to_excel(path := tmp_path / "t.xlsx", startrow=2)
    assert openpyxl.load_workbook(path).active.merged_cells.ranges
    assert_holds(load(path), frame)
    rows = lines_of(frame)  # with spans that are too long, as pandas writes them
    for number, row in enumerate(rows[1:]):
        first = '<table:table-cell table:number-rows-spanned="20" office:value-type="string">'
        first += f"<text:p>{row[0]}</text:p></table:table-cell>"
        row[0] = "<table:covered-table-cell/>" if number % 12 else first
    assert_holds(load(ods(rows, tmp_path / "t.ods")), frame)
    with pytest.raises(vt.InputError, match="site is filled in only where it changes"):
        load(saved(frame.assign(site=frame.site.drop_duplicates()), tmp_path))


def test_a_formula_needs_its_value_only_where_it_is_used(tmp_path):
    put(table(), "notes", "=1+1").to_excel(path := tmp_path / "t.xlsx", index=False)
    assert_holds(load(path), table())
    frame = table().astype(object)
    frame.iloc[30:] = "=1+1"
    frame.to_excel(path, index=False)
    formula = put(table(), "age", '<table:table-cell table:formula="of:=1+1"/>', [30])
    for source in path, ods(lines_of(formula), tmp_path / "t.ods"):
        with pytest.raises(vt.InputError, match="row 32 has a formula without its value in age"):
            load(source)


@pytest.mark.parametrize("value", [0, 55])
def test_a_formula_with_its_value_or_with_a_stand_in(value, tmp_path):
    put(table(), "age", "=5*11").to_excel(tmp_path / "a.xlsx")
    path = tmp_path / "b.xlsx"
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, old.read(name)))
    if value:
        assert_holds(load(path), put(table(), "age", 55))
    else:
        with pytest.raises(vt.InputError, match="a formula without its value"):
            load(path)


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    def book(frame, state):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
            frame.to_excel(writer, sheet_name="new")
            table()[::2].to_excel(writer, sheet_name="old")
            writer.sheets["old"].sheet_state = state
        return tmp_path / "t.xlsx"

    assert_holds(load(book(table(), "hidden")), table())
    assert_holds(load(book(table(), "veryHidden"), sheet="Old"), table()[::2])
    renamed = table().rename(columns={"dose": "dose mg"})
    with pytest.raises(vt.InputError, match="Did you mean 'dose mg'"):
        load(book(renamed, "hidden"))
    with pytest.raises(vt.InputError, match="or most of them"):
        load(book(renamed, "visible"))
    with pytest.raises(vt.InputError, match="no sheet is called 'olde'"):
        load(book(renamed, "visible"), sheet="olde")


def test_a_repeated_cell_does_not_fill_the_memory(tmp_path):
    wide = '<table:table-cell table:number-columns-repeated="99999999" office:value-type="float"/>'
    with pytest.raises(vt.InputError, match="over the limit of 10,000,000 cells"):
        load(ods([["site"], [wide]], tmp_path / "t.ods"))


def test_value_labels_and_declared_missing_values(tmp_path):
    sites, answers = {1: "Zürich", 2: "Genève", 3: "Bern"}, {1: "yes", 2: "no", 9: "refused"}
    frame = table().assign(site=np.repeat(list(sites), 12))
    frame["smoker"] = np.where(frame.smoker == "yes", 1, 2)
    labels = {"variable_value_labels": {"site": sites, "smoker": answers, "age": {-1: "unknown"}}}
    meant = put(put(table(), "age", None), "smoker", None, [5])
    spss = put(put(frame, "age", -1), "smoker", 9, [5]).infer_objects()
    ranges = {"age": [-1], "smoker": [9]}
    pyreadstat.write_sav(spss, tmp_path / "a.sav", missing_ranges=ranges, **labels)
    assert_holds(load(tmp_path / "a.sav"), meant)
    pyreadstat.write_sav(spss, tmp_path / "b.sav", **labels)
    assert_holds(load(tmp_path / "b.sav", missing_codes=[-1, "refused"]), meant)
    stata, letters = (
        put(put(frame, "age", "a"), "smoker", "b", [5]),
        {"age": ["a"], "smoker": ["b"]},
    )
    pyreadstat.write_dta(stata, tmp_path / "a.dta", missing_user_values=letters, **labels)
    assert_holds(load(tmp_path / "a.dta"), meant)


def test_long_codes_stay_apart_or_are_refused(tmp_path):
    codes = pd.array([10**17 + 1, 10**17 + 2, 10**17 + 3] * 11 + [None] * 3, "Int64")
    frame = table().assign(code=codes)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in frame, saved(frame, tmp_path), tmp_path / "t.parquet":
        assert [c.name for c in load(source, site="code").clients] == list(map(str, codes[:3]))
        assert load(source, covariates="code", categorical="code").dim == 3
        assert [c.n for c in load(source, subject="code", correlation=0).clients] == [3, 3, 3]
    frame.to_excel(tmp_path / "t.xlsx")
    frame.assign(code=np.float32(2**24 + 2)).to_stata(tmp_path / "t.dta", version=118)
    shortened = saved(frame.assign(code="1.23457E+17"), tmp_path)
    for source in tmp_path / "t.xlsx", tmp_path / "t.dta", shortened:
        for keys in {"site": "code"}, {"covariates": "code", "categorical": "code"}:
            with pytest.raises(vt.InputError, match="a long code that was stored as a number"):
                load(source, **keys)
