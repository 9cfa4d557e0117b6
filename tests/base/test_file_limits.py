"""A file that is odd or too large gets one message, before it takes much time or memory."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import vantrees as vt
from vantrees.base import limits, storage

CLIENT = {"n": 10, "rho": 0.01}
STUDY = {"prior": {"box": 1}, "clients": [CLIENT | {"fisher": [[2, 1], [1, 2]]}]}
TEXT = "[prior]\nbox = 1\n[[clients]]\nn = 10\nrho = 1\n"
HUGE = "0x" + "f" * 5000  # Python refuses to print it


@pytest.fixture
def certificate():
    return vt.lower_bound(vt.load(STUDY)).certificate


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("fisher = 1e-400", "1e-400 is too small"),
        (f"fisher = [1, {HUGE}]", "at most 1e+100"),
        (f"fisher = 1\nname = [{HUGE}]", "over 100 digits"),
        (f"fisher = 1\nunit = {HUGE}", "over 100 digits"),
        ('fisher = 1\nname = "a\\u2028b"', "one line"),
        ("a." * 10**5 + "a = 1", "nested too deeply"),
        ("x = { " + "'a' . \"b\"." * 10**5 + "a = 1 }", "nested too deeply"),
        ('fisher = "cube.npy"', "a list of rows"),
        ('fisher = "a\\nb.npy"', "cannot read"),
        ("fisher = 1\n[loss]\nfactor = [" + "[1]," * 2001 + "]", "the limit is 2,000"),
    ],
    ids=lambda text: text[:30],
)
def test_odd_values(refusal, write, tmp_path, keys, message):
    np.save(tmp_path / "cube.npy", np.ones((2, 1, 1)))
    assert message in refusal("bound", write(TEXT + keys))


@pytest.mark.parametrize("zero", ["0.0", "-0e-400", "0.000_0E5"])
def test_a_zero_is_not_too_small(write, zero):
    assert vt.load(write(f"{TEXT}fisher = [1, {zero}]")).dim == 2


@pytest.mark.parametrize("sigma", [1e-50, 1e50])
def test_sigma_may_be_at_its_limits(sigma):
    model = {"name": "gaussian-mean", "dim": 1, "sigma": sigma}
    assert vt.lower_bound(vt.load(STUDY | {"model": model, "clients": [CLIENT]})).value > 0


def test_a_shared_covariance_is_checked_even_if_no_client_uses_it():
    model = {"name": "logistic-regression", "covariance": -1}
    with pytest.raises(vt.InputError, match="model: covariance"):
        vt.load(STUDY | {"model": model, "clients": [CLIENT | {"covariance": 1}]})


def test_a_small_file_takes_little_memory(write):
    tracemalloc.start()
    storage.read_bytes(write("a"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.parametrize(
    "limit",
    [
        "TOML_FILE",
        "JSON_VALUES",
        "MATRIX_FILE",
        "MATRIX_LINES",
        "INFORMATION_NUMBERS",
        "FACTOR_NUMBERS",
    ],
)
def test_each_kind_of_file_has_its_limit(limit, write, monkeypatch):
    name = "a.json" if limit == "JSON_VALUES" else "a.toml"
    write("1,0\n0,1\n1,1\n", "m.csv")
    path = write(json.dumps(STUDY) if name == "a.json" else TEXT + 'factor = "m.csv"', name)
    assert vt.load(path).dim == 2
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(vt.InputError, match="over the limit"):
        vt.load(path)


def test_a_stray_cell_does_not_fill_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["XFD1048576"] = "x", 1, "note"
    book.save(path := tmp_path / "a.xlsx")
    model = {"name": "logistic-regression", "data": path, "covariates": ["x"]}
    with pytest.raises(vt.InputError, match="reaches to XFD1048576"):
        vt.load({"model": model, "prior": {"box": 1}})


def test_clients_are_counted_before_they_are_read(monkeypatch):
    monkeypatch.setattr(limits, "CLIENTS", 2)
    with pytest.raises(vt.InputError, match="entries in clients must be at most 2"):
        vt.load(STUDY | {"clients": [{}] * 3})


@pytest.mark.parametrize("most", [3, 20])
def test_a_certificate_that_could_not_be_read_is_not_written(
    certificate, most, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "JSON_VALUES", most)
    with pytest.raises(vt.InputError, match="a certificate has at most"):
        certificate.save(tmp_path / "proof.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"witness": [[1.0] * 10**5] * 2}, "100000 columns"),
        ({"witness": [[1, "a"]] * 2}, "must be a number"),
        ({"lower_bound": 10**400}, "lower_bound must be at most"),
        ({"constants": "sharper"}, "Did you mean 'sharp'"),
    ],
)
def test_a_malformed_certificate_in_a_file_or_made_by_hand(certificate, change, message, write):
    certificate.save(path := write("", "proof.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    for given in path, replace(certificate, **change):
        with pytest.raises(vt.InputError, match=message):
            vt.verify(given)


def test_a_file_of_another_kind_is_named(certificate, refusal, write):
    certificate.save(proof := write("", "proof.json"))
    assert "`vantrees verify`" in refusal("bound", proof)
    assert "`vantrees simulate`" in refusal("bound", write('{"scenario": 1}', "a.json"))
    for problem in write(TEXT), write(json.dumps(STUDY | {"format": 1}), "b.json"):
        assert "not a certificate" in refusal("verify", problem)
