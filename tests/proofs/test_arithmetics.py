"""One checker, in floats and in Arb."""

import json
from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.channels import seen_by, upper
from benchmarks.cut_records import with_rows
from benchmarks.families import FAMILIES, diagonal, family, private
from vantrees.numerics import threads
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.numerics.matrices import Factor
from vantrees.proofs.checker import check
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules

RULES = Rules(), Rules("published"), Rules("sharp", "curator"), Rules("sharp", "no-privacy")


def sites(is_gaussian, has_people):
    rng, clients = np.random.default_rng(0), []
    for height in 9, 12, 13, 40:
        people = np.arange(height) // 2 if has_people else None
        client = with_rows(rng.standard_t(3, (height, 3)), people, is_gaussian)
        clients.append(client(n=height + 20, count=2, privacy=vt.ZCDP(0.05)))
    return vt.Problem(clients, vt.Box(5.0))


def problems():
    yield from (private(family(name, 5, 4), "gaussian-noise") for name in FAMILIES)
    yield private(diagonal(30, 4))
    yield replace(family("dense", 4, 3), prior=vt.Gaussian(np.eye(4) + 1))
    yield from (sites(gaussian, people) for gaussian in (True, False) for people in (True, False))


def forbid(monkeypatch, arithmetic):
    monkeypatch.setattr(arithmetic, "__init__", lambda *_: pytest.fail(arithmetic.__name__))


@pytest.mark.parametrize("problem", list(problems()))
def test_each_arithmetic_alone_proves_nearly_the_same(problem, monkeypatch):
    certificate = vt.lower_bound(problem).certificate
    for rules in RULES:
        given = problem, certificate.witness, rules, certificate._choices
        with monkeypatch.context() as patch:
            forbid(patch, FloatBalls)
            exact = check(*given, widest=0)
        with monkeypatch.context() as patch:
            forbid(patch, ArbBalls)
            quick = check(*given)
            patch.setattr(threads, "BATCH", 1)  # a client, or a few of its rows, at a time
            assert check(*given).value == pytest.approx(quick.value, rel=1e-10)
        assert exact.value * (1 - 1e-10) <= quick.value <= exact.value
        assert quick.passed == pytest.approx(exact.passed, rel=1e-9)


def cancelling(offset):
    """Z = (offset, offset + 1) and Y = (-1, 1)' give ZY = 1."""
    wide = vt.Client(n=1, factor=[offset, offset + 1], privacy=vt.Public())
    narrow = vt.Client(n=3, factor=[0, 1], privacy=vt.Public())
    problem = vt.Problem([narrow, wide, narrow], vt.PriorInformation(0), vt.Contrast([0, 1]))
    return problem, np.array([[-1.0], [1.0]])


def test_only_a_client_whose_enclosure_is_too_wide_goes_to_arb(monkeypatch):
    stacks, times = [], ArbBalls.__matmul__
    monkeypatch.setattr(ArbBalls, "__matmul__", lambda a, b: stacks.append(a.near()) or times(a, b))
    assert check(*cancelling(1e15), Rules()).value == pytest.approx(1 / 7, rel=1e-13)
    assert [stack.tolist() for stack in stacks] == [[[1e15, 1e15 + 1]]]


@pytest.mark.parametrize("exact", [False, True])
def test_arb_decides_a_claim_that_floats_leave_open(exact):
    problem, witness = cancelling(1e7)
    assert check(problem, witness, Rules()).value < (1 - 1e-10) / 7
    for claim, holds in ((1 - 1e-13) / 7, True), ((1 + 1e-13) / 7, False):
        certificate = vt.Certificate(problem, witness, claim, "sharp")
        assert vt.verify(certificate, exact=exact).verified is holds


def test_verify_exact_uses_no_ball_in_floats(run, heart, tmp_path, monkeypatch):
    run("bound", heart, "--json", "--certificate", tmp_path / "proof.json")
    assert not json.loads(run("verify", tmp_path / "proof.json", "--json").stdout)["exact"]
    forbid(monkeypatch, FloatBalls)
    found = json.loads(run("verify", tmp_path / "proof.json", "--exact", "--json").stdout)
    assert (found["verified"], found["exact"]) == (True, True)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("widest", [1e-8, 0])
def test_a_factor_with_a_misfit_proves_no_more_than_the_true_one(rules, widest):
    """The true factor has a row more, and so a higher rank."""
    rng, nearest = np.random.default_rng(0), 0

    def floor(factor, y):
        clients = [vt.Client(n=20, count=2, fisher=factor, privacy=vt.ZCDP(0.02))] * 2
        return check(vt.Problem(clients, vt.Box(30.0)), y, rules, widest=widest).value

    for _ in range(10):
        rows, y = rng.standard_normal((2, 3)), rng.standard_normal((3, 3))
        true = np.vstack([rows * 1.1, 0.1 * rng.standard_normal(3)])
        misfit = np.linalg.norm(true - np.vstack([rows, np.zeros(3)]), axis=0)
        ratio = floor(Factor(rows, misfit=misfit), y) / floor(Factor(true), y)
        assert ratio <= 1 < floor(Factor(rows), y) / floor(Factor(true), y)
        nearest = max(nearest, ratio)
    assert nearest > 0.7


def test_rows_with_a_rounding_prove_no_more_than_the_true_ones():
    rng = np.random.default_rng(0)
    rows, y, eye = rng.standard_normal((8, 2)), rng.standard_normal((2, 2)), np.eye(2)

    def term(values, rounding):
        client = with_rows(values)(privacy=vt.ZCDP(5))
        client = replace(client, _score_rows=replace(client._score_rows, rounding=rounding))
        seen = seen_by(Senders([client], 2, Rules())[0], y)
        return upper(Clipping(), seen, np.r_[1, eye.flat, eye.flat])

    assert term(rows, 0) < term(1.1 * rows, 0) <= term(rows, 0.1) < 1.5 * term(rows, 0)


def test_a_poor_kind_does_not_hide_a_better_one_that_overflows_in_floats():
    rows = 1e40 * np.random.default_rng(0).standard_normal((8, 2))
    problem = vt.Problem([with_rows(rows)(privacy=vt.ZCDP(1e-3))], vt.PriorInformation(0))
    whole = {"clipping": {"0": [0, 1, 0, 0, 1, 1, 0, 0, 1]}}
    huge, plain = (check(problem, size * np.eye(2), Rules(), whole).value for size in (1e60, 1))
    assert huge == pytest.approx(plain, rel=1e-9, abs=0)
