"""Some cases of `python -m benchmarks.fuzz`, and that its oracles can fail."""

from collections import Counter

import pytest

import vantrees as vt
from benchmarks import fuzz, fuzz_inputs, fuzz_studies
from vantrees.base import storage
from vantrees.proofs.each_target import EachTarget
from vantrees.proofs.seen import Seen
from vantrees.symbolic.formula import operations

FIRST = 22  # case 21 is a likelihood, which takes as long as all the others together


def outcomes(reader, count):
    return Counter(fuzz.attempt(reader, number) for number in range(FIRST, FIRST + count))


@pytest.mark.parametrize(
    ("reader", "count"),
    [
        ("formula", 60),
        ("problem", 100),
        ("certificate", 200),
        ("study", 60),
        ("study-certificate", 30),
    ],
)
def test_any_input_is_read_rightly_or_refused_in_one_line(reader, count):
    found = outcomes(reader, count)
    assert found["accepted"] > count / 10
    assert found["refused"] > 0
    assert found["unparsed"] < count / 3


def test_a_misread_formula_is_noticed(monkeypatch):
    monkeypatch.setattr(operations, "total", operations.product)
    with pytest.raises(AssertionError, match="has the value"):
        outcomes("formula", 60)


def test_a_number_that_is_let_through_is_noticed(monkeypatch):
    monkeypatch.setattr(fuzz_inputs, "POISONS", [fuzz_inputs.Raw("1e-400")])
    monkeypatch.setattr(storage, "decimal", float)
    with pytest.raises(AssertionError, match="no key takes"):
        outcomes("certificate", 200)


def test_a_checker_that_proves_too_much_is_noticed(monkeypatch):
    outcomes("certificate", 50)  # their certificates are kept, so make them honestly
    weights = Seen._weights
    monkeypatch.setattr(Seen, "_weights", lambda *given: weights(*given) * 0.99)
    with pytest.raises(AssertionError, match="a false claim"):
        outcomes("certificate", 50)


def test_a_checker_that_proves_too_much_of_a_study_is_noticed(monkeypatch):
    outcomes("study-certificate", 30)
    passes = EachTarget.passes
    monkeypatch.setattr(EachTarget, "passes", lambda *given: passes(*given) * 0.5)
    with pytest.raises(AssertionError, match="a false claim"):
        outcomes("study-certificate", 30)


def test_the_problems_load_before_they_are_damaged(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in fuzz.side_files().items():
        write(content, name)
    for name, tables in (fuzz.problems() | fuzz_studies.PLAIN | fuzz_studies.RICH).items():
        assert name == "likelihood" or vt.load(tables)
