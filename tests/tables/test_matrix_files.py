"""Matrices as people save them give the same problem, or a message."""

import numpy as np
import pytest

import vantrees as vt
from vantrees.base import storage

STUDY = 'parameters = ["a", "b"]\n[prior]\nbox = 1\n[[clients]]\nn = 1\nrho = 1\n{} = "{}"\n'
MATRIX = [[2.5, 1], [1, 4]]


@pytest.fixture
def read(write):
    def matrix(content, name="m.csv", key="fisher"):
        write(content, name)
        return vt.load(write(STUDY.format(key, name))).clients[0].fisher.values.tolist()

    return matrix


@pytest.mark.parametrize(
    "text",
    [
        "2.5,1\n1,4\n",
        "\ufeff2.5, 1\r\n\r\n1, 4\r\n,\r\n",
        "2,5;1\n1;4",
        "2.5\t1\n1\t4",
        "  2.5E0   1\n  1   4  ",
        '"2,5","1"\n"1","4"',
        "# from numpy.savetxt\n2.5 1\n1 4",
        "Information, north site\n\nA,B\n2.5,1\n1,4",
        "b,a\n4,1\n1,2.5",
        ",b,a\nb,4,1\na,1,2.5",
        ",a,b\nb,1,4\na,2.5,1",
        '"","V1","V2"\n"1",2.5,1\n"2",1,4',
        ",0,1\n0,2.5,1\n1,1,4",
        "0,1\n2.5,1\n1,4",
        "# b a\n4 1\n1 2.5",
        "# b a\n4,1\n1,2.5",
        "b,a\nmg,years\n4,1\n1,2.5",
        '"b" "a"\n"1" 4 1\n"2" 1 2.5',
        "2.5,1,\n1,4,",
        ",a,b\nx\ty,2.5,1\nx\tz,1,4",
        ",a,b\n<b>R&amp;D</b>,2.5,1\nx|&lt;y,1,4",
        "b,4,1\na,1,2.5",
        '"Information at\nthe north site"\n2.5,1\n1,4',
        "Zürich\nb;a\n4;1\n1;2,5".encode("cp1252"),
        "b\ta\r\n4\t1\r\n1\t2.5\r\n".encode("utf-16"),
    ],
)
def test_ways_to_save_a_matrix(read, text):
    assert read(text) == MATRIX


@pytest.mark.parametrize("text", ["2.5,4", "2.5\n4", "b,a\n4,2.5", "b,4\na,2.5", "a;2,5\nb;,4e1"])
def test_one_row_or_column_is_a_diagonal(read, text):
    assert read(text) == [2.5, 4]


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("2.5,1\n1", "fisher", "line 2 has 1 entries"),
        ("2.5,1\n1,four", "fisher", "line 2 has 'four'"),
        ("2.5,NA\n1,4\n3,3", "factor", "line 1 has 'NA'"),
        ("2,500\t1\n1\t4", "fisher", "decimals or thousands"),
        ("a,c\n2.5,1\n1,4", "fisher", "'c' in the file's labels is not a parameter"),
        ("dose,age\n2.5,1\n1,4", "fisher", "'age'. match no parameter. Use the names .'a', 'b'"),
        ("# dose age\n2.5 1\n1 4", "factor", "match no parameter"),
        ("dose,2.5\nage,4", "fisher", "match no parameter"),
        ("V2,V1\n2.5,1\n1,4", "fisher", "match no parameter"),
        ("0,1\n2.5,1\n1,4", "factor", "could be a header or a row"),
        ("1.000,5;1\n1;4", "factor", "line 1 has '1.000,5'"),
        ("4.5,1.25\n#DIV/0!,9.5", "fisher", "line 2 has '#DIV/0!'"),
        ("#N/A,1\n#N/A,9.5", "factor", "line 1 has '#N/A'"),
        ("NA,NA\n1,4", "factor", "line 1 has 'NA'"),
        ("4,\n1,", "fisher", "line 1 has ''"),
        ("a;2,5\nb;<0,5", "fisher", "line 2 has '<0,5'"),
        ("1e-400,1", "fisher", "too small for a float"),
        ("1e-200,1", "factor", "all below 1e-50"),
        pytest.param("1,1\n1," + "1" * 10**5 + "x", "fisher", "line 2 has", id="a long cell"),
        ('"1,x\n2.5,1', "factor", "line 1 has a stray quote"),
        ("a,b\n", "fisher", "no row of numbers"),
    ],
)
def test_an_ambiguous_or_damaged_matrix_is_refused(read, text, key, message):
    with pytest.raises(vt.InputError, match=message):
        read(text, key=key)


def test_without_parameters_all_files_have_the_same_labels(write):
    def study(second):
        files = write("b,a\n4,1\n1,2.5", "one.csv"), write(second, "two.csv")
        clients = [{"n": 1, "public": True, "fisher": file} for file in files]
        return vt.load({"prior": {"box": 1}, "clients": clients})

    assert study("B,A\n3,1\n1,2").clients[1].fisher.values.tolist() == [[3, 1], [1, 2]]
    for other in "a,b\n2,1\n1,3", ",b,a\na,1,2\nb,3,1":
        with pytest.raises(vt.InputError, match="List them as parameters"):
            study(other)


def test_labels_are_matched_with_the_parameters_of_a_table(write):
    model = {"name": "linear-regression", "data": write("age\n1\n2\n4", "t.csv"), "sigma": 1}
    tables = {"model": model | {"covariates": ["age"]}, "privacy": {"public": True}}
    matrix = write("age,intercept\n9,0\n0,1", "m.csv")
    found = vt.load(tables | {"prior": {"information": matrix}, "loss": {"matrix": matrix}})
    assert found.prior_information.values.tolist() == found.loss_weights.values.tolist() == [1, 9]
    row = write("age,intercept\n1.0,0.0", "row.csv")
    tables["model"] |= {"name": "target-prediction", "radius": 1, "subspace": row}
    assert vt.load(tables).parameters == ("age",)


def test_a_matrix_file_is_never_replaced(read, tmp_path):
    read("2.5,4")
    with pytest.raises(vt.InputError, match="it is the input file"):
        storage.check_writable(tmp_path / "m.csv")


def test_a_typeset_minus_sign_is_a_minus(read):
    text = "\N{MINUS SIGN}1,\N{MINUS SIGN}2\n\N{MINUS SIGN}4,1"
    assert read(text, key="factor") == [[-1, -2], [-4, 1]]


def test_npy_files_load_but_pickles_do_not(read, tmp_path):
    np.save(tmp_path / "good.npy", MATRIX)
    np.save(tmp_path / "pickled.npy", np.array([{}, 1], dtype=object))
    good = (tmp_path / "good.npy").read_bytes()
    assert read(good, "m.npy") == MATRIX
    for content in (tmp_path / "pickled.npy").read_bytes(), good[:-8], good[:20], b"":
        with pytest.raises(vt.InputError, match="cannot read an array"):
            read(content, "m.npy")
