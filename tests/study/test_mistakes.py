"""Mistakes that people make: each gets one message that says where and what."""

import numpy as np
import pytest

import vantrees as vt

HEAD = """parameters = ["a", "b"]
[prior]
box = 1
[[clients]]
n = 10
rho = 1
fisher = 1
[[clients]]
name = "south"
"""
CLIENT = "[[clients]]\nn = 10\nrho = 1\nfisher = [1, 2]\n"
PRIOR = "[prior]\nbox = 1\n"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("n = 5; rho = nan; fisher = 1", "rho must be a finite number"),
        ("n = 5; rho = inf; fisher = 1", "rho must be a finite number"),
        ("n = 5; rho = -1; fisher = 1", "rho must be at least 0"),
        ('n = 5; rho = "0.1"; fisher = 1', "without quotes"),
        ("n = 5.5; rho = 1; fisher = 1", "n must be a whole number"),
        ("n = 0; rho = 1; fisher = 1", "n must be at least 1"),
        ("n = true; rho = 1; fisher = 1", "n must be a number"),
        ("rho = 1; fisher = 1", "n is missing"),
        ("n = 5; N = 5; rho = 1; fisher = 1", "n is given twice"),
        ("n = 5; count = 1e30; rho = 1; fisher = 1", "count must be at most"),
        ("n = 5; fisher = 1", "no privacy guarantee"),
        ("n = 5; public = false; fisher = 1", "no privacy guarantee"),
        ("n = 5; rho = 1; epsilon = 1; fisher = 1", "rho and epsilon"),
        ("n = 5; rho = 1; delta = 0.1; fisher = 1", "delta needs an epsilon"),
        ("n = 5; epsilon = 1; delta = 1; fisher = 1", "delta is a probability"),
        ("n = 5; epsilom = 1; fisher = 1", "Did you mean 'epsilon'"),
        ('n = 5; rho = 1; adjacency = "add"; fisher = 1', "adjacency cannot be"),
        ("n = 5; renyi = { orders = [2, 3], epsilons = [1] }; fisher = 1", "one epsilon for each"),
        ("n = 5; rho = 1", "either fisher or factor"),
        ("n = 5; rho = 1; fisher = 1; factor = [[1, 1]]", "either fisher or factor"),
        ("n = 5; rho = 1; fisher = [1, 2, 3]", "has size 3, but parameters has size 2"),
        ("n = 5; rho = 1; factor = [[1, 2, 3]]", "factor has size 3"),
        ("n = 5; rho = 1; fisher = [1, nan]", "each entry of fisher must be a finite"),
        ("n = 5; rho = 1; fisher = [1, true]", "each entry of fisher must be a number"),
        ("n = 5; rho = 1; fisher = [1, -1]", "fisher cannot have a negative"),
        ("n = 5; rho = 1; fisher = []", "fisher must be"),
        ("n = 5; rho = 1; fisher = [[1, 0], [0]]", "fisher has rows of lengths"),
        ("n = 5; rho = 1; fisher = [[1, 0]]", "fisher must be square"),
        ("n = 5; rho = 1; fisher = [[1, 0.5], [0.4, 1]]", "fisher must be symmetric"),
        ("n = 5; rho = 1; fisher = [[1, 2], [2, 1]]", "positive semidefinite"),
        ("n = 5; rho = 1; fisher = [[1e8, 2], [2, 1e-8]]", "positive semidefinite"),
        ("n = 5; rho = 1; fisher = [[1e20, 2e5], [2e5, 1e-10]]", "positive semidefinite"),
        ("n = 5; rho = 1; fisher = [[0, 1], [1, 0]]", "positive semidefinite"),
        ("n = 5; rho = 1; fisher = [[1, 0], [0, -1]]", "positive semidefinite"),
        ('n = 5; rho = 1; fisher = "absent.csv"', "fisher = 'absent.csv': cannot read"),
        ('n = 5; rho = 1; fisher = "1.5"', "Numbers take no quotes"),
    ],
)
def test_a_mistake_in_a_client_names_it_and_the_key(refusal, write, keys, message):
    found = refusal("bound", write(HEAD + keys.replace("; ", "\n")))
    assert "study.toml: client 2 ('south'): " in found
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "[[clients]]"),
        (CLIENT, "[prior] is missing"),
        (PRIOR + "[clients]\nn = 1", "double brackets"),
        (PRIOR + CLIENT[:-4], "not valid TOML"),
        ("[priors]\nbox = 1\n" + CLIENT, "Did you mean 'prior'"),
        ("prior = 1\n" + CLIENT, "prior: expected a table"),
        ("[prior]\nbox = 0\n" + CLIENT, "half-width in box must be positive"),
        ("[prior]\nbox = [1, 1, 1]\n" + CLIENT, "has size 3"),
        ("[prior]\nbox = 1\nball = 1\n" + CLIENT, "found box and ball"),
        ("[prior]\ngaussian = [[1, 1], [1, 1]]\n" + CLIENT, "singular"),
        ('parameters = ["a", "b"]\n[prior]\nbox = { a = 1 }\n' + CLIENT, "no entry for 'b'"),
        ('parameters = ["a", "a"]\n' + PRIOR + CLIENT, "lists 'a' twice"),
        ('parameters = ["age", "b"]\n[loss]\ntarget = ["aeg"]\n' + PRIOR + CLIENT, "mean 'age'"),
        ("[loss]\ntarget = [2]\n" + PRIOR + CLIENT, "count from 0"),
        ("[loss]\ntarget = []\n" + PRIOR + CLIENT, "loss: it is zero"),
        ("[privacy]\nrho = -1\n" + PRIOR + CLIENT, "privacy: rho must be at least 0"),
        ('[model]\nname = "gausian-mean"\n' + PRIOR + CLIENT, "mean 'gaussian-mean'"),
        ('[model]\nname = "frequencies"\ncategories = 3\n' + PRIOR + CLIENT, "its own prior"),
        (PRIOR + CLIENT + 'name = "\\u001b[2J"', "name must be one line"),
        ("format = 3\n" + PRIOR + CLIENT, "Upgrade"),
        ("parameters = 1e9\n" + PRIOR + CLIENT, "at most 1e+06"),
        ("a = " + "[" * 10_000, "nested too deeply"),
        ("a = " + "9" * 10_000, "not valid TOML"),
        ("# é".encode("latin-1"), "Save the file as UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_a_file(refusal, write, text, message):
    assert message in refusal("bound", write(text))


def test_mistakes_in_json(refusal, write):
    assert "'n' is given twice" in refusal(
        "bound", write('{"clients": [{"n": 1, "n": 2}]}', "a.json")
    )
    assert "file is complete" in refusal("bound", write('{"clients": [{"n"', "a.json"))
    assert "expected a table" in refusal("bound", write("[]", "a.json"))
    assert "not a certificate" in refusal("verify", write("{}", "a.json"))


def test_mistakes_on_the_command_line(refusal, heart, tmp_path):
    assert "no such file" in refusal("bound", tmp_path / "absent.toml")
    assert "is a directory" in refusal("bound", tmp_path)
    assert "vantrees init" in refusal("bound")
    assert "--sigma cannot go with a FILE" in refusal("bound", heart, "--sigma", 1)
    assert "tol must be" in refusal("bound", heart, "--tol", "nan")
    assert "--time-limit must be" in refusal("bound", heart, "--time-limit", -1)
    assert "keep one" in refusal("bound", heart, "--json", "--latex")
    assert "folder" in refusal("bound", heart, "--certificate", tmp_path / "absent" / "proof.json")


def test_a_certificate_never_replaces_its_problem(refusal, write):
    path = write(PRIOR + CLIENT)
    assert "it is the input file" in refusal("bound", path, "--certificate", path)
    assert path.read_text() == PRIOR + CLIENT


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: vt.Client(n=1, fisher=1, privacy=0.1),
        lambda: vt.Client(n=1, fisher=np.array([1j]), privacy=vt.Public()),
        lambda: vt.Client(n=1, fisher=np.ones((2, 2, 2)), privacy=vt.Public()),
        lambda: vt.Problem([], vt.Box(1)),
        lambda: vt.Problem([vt.Client(n=1, fisher=1, privacy=vt.Public())], 1.0),
        lambda: vt.lower_bound("study.toml"),
    ],
)
def test_mistakes_in_python(attempt):
    with pytest.raises(vt.InputError):
        attempt()


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble])
def test_numpy_floats_of_any_width_are_ordinary_numbers(kind):
    assert vt.ZCDP(kind(0.25)) == vt.ZCDP(0.25)
    with pytest.raises(vt.InputError, match="positive"):
        vt.Ball(kind(0))
