"""Files as people save them give the same problem, or a message."""

import json
import math
import tomllib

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


def test_a_client_that_is_not_public_does_not_inherit_that():
    clients = [{"n": 1, "fisher": 1, "public": False}]
    with pytest.raises(vt.InputError, match="client 1: it has no privacy guarantee"):
        vt.load({"prior": {"box": 1}, "privacy": {"public": True}, "clients": clients})


@pytest.mark.parametrize("seed", range(40))
def test_a_rounded_matrix_is_repaired_once_and_upwards(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = rng.uniform(0.5, 2, (rng.integers(1, 3), 4)) * (np.arange(4) != seed % 4)
    typed = (rows.T @ rows).round(4)
    member = vt.Client(n=1000, fisher=typed, privacy=vt.ZCDP(1e-3))
    repaired = member.fisher.values
    assert min(np.linalg.eigvalsh([repaired, repaired - typed]).ravel()) > -1e-14
    assert not repaired[seed % 4].any()
    bound = vt.lower_bound(vt.Problem([member], vt.Box(1)))
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json")
    assert 0 < bound.gap <= 1e-6


def test_npy_files_load_but_pickles_do_not(read, tmp_path):
    np.save(tmp_path / "good.npy", MATRIX)
    np.save(tmp_path / "pickled.npy", np.array([{}, 1], dtype=object))
    good = (tmp_path / "good.npy").read_bytes()
    assert read(good, "m.npy") == MATRIX
    for content in (tmp_path / "pickled.npy").read_bytes(), good[:-8], good[:20], b"":
        with pytest.raises(vt.InputError, match="cannot read an array"):
            read(content, "m.npy")


def test_ways_to_type_a_problem(heart, write):
    text = heart.read_text()
    retyped = text.replace("[prior]", "[Prior]").replace("rho", "RHO").replace("\nn =", "\nN =")
    retyped = retyped.replace("linear-regression", "Linear_Regression").replace("age =", "Age =")
    expected = vt.lower_bound(vt.load(heart)).value
    for path in (
        write("\ufeff" + retyped.replace("\n", "\r\n")),
        write(json.dumps(tomllib.loads(text)), "study.JSON"),
    ):
        assert vt.lower_bound(vt.load(path)).value == expected


def test_qualifiers_are_inherited_one_by_one_and_levels_are_not():
    default = {"epsilon": 1, "delta": 1e-6, "adjacency": "add-remove", "score": "gaussian"}
    own = [{}, {"rho": 2}, {"epsilon": 3, "unit": "client"}, {"epsilon": 4, "delta": 0.5}]
    clients = [{"n": 1, "fisher": 1} | keys for keys in own]
    problem = vt.load({"prior": {"box": 1}, "privacy": default, "clients": clients})
    assert [client.privacy for client in problem.clients] == [
        vt.ApproxDP(1, 1e-6, "gaussian", adjacency="add-remove"),
        vt.ZCDP(2, adjacency="add-remove"),
        vt.PureDP(3, adjacency="add-remove", unit="client"),
        vt.ApproxDP(4, 0.5, "gaussian", adjacency="add-remove"),
    ]


@pytest.mark.parametrize(("rho", "passed"), [(0, 0), (1e-17, 2e-17 * 10**6), (400, 1)])
def test_extreme_budgets(rho, passed):
    member = vt.Client(n=10**6, fisher=1e6, privacy=vt.ZCDP(rho))
    found = vt.lower_bound(vt.Problem([member], vt.Box(math.pi))).value
    assert found == pytest.approx(1 / (1 + 1e12 * passed), rel=1e-9, abs=0)


def test_a_rounded_singular_matrix_is_raised_with_a_note():
    member = vt.Client(n=1, fisher=[[1, 0.6667], [0.6667, 0.4444]], privacy=vt.Kappa(0.5))
    bound = vt.lower_bound(vt.Problem([member], vt.PriorInformation(1)))
    assert bound.value == pytest.approx(1 + 1 / (1 + 0.5 * 13 / 9), rel=1e-4)
    assert "raised to zero" in bound.notes[0]


def test_rounding_noise_in_a_zero_row_is_no_mistake():
    member = vt.Client(n=1, fisher=[[-2e-16, 1e-17], [1e-17, 1]], privacy=vt.Public())
    assert vt.lower_bound(vt.Problem([member], vt.PriorInformation(1))).value == pytest.approx(1.5)


def test_a_failed_write_loses_nothing(write, tmp_path):
    def half_written():
        with storage.replacing(write("old")) as draft:
            draft.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(vt.InputError, match="no space left"):
        half_written()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
