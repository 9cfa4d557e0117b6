"""The closed forms are the paper's formulas, and agree with the solver."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import sympy as sp

import vantrees as vt
from tests.oracles import assert_tight, wishart
from vantrees.proofs.checker import check
from vantrees.study.rules import Rules
from vantrees.study.score_rows import GAUSSIAN, SCORE_SHAPES
from vantrees.symbolic.closed_forms import FORMS, closed_form

published = partial(closed_form, constants="published")
published_bound = partial(vt.lower_bound, constants="published")


def random_groups(rng):
    return [
        {"m": int(m), "n": int(n), "rho": 10 ** rng.uniform(-4, -1)}
        for m, n in rng.integers(1, 200, (3, 2))
    ]


def client_of(group, fisher):
    return vt.Client(n=group["n"], count=group["m"], privacy=vt.ZCDP(group["rho"]), fisher=fisher)


@pytest.mark.parametrize("seed", range(5))
def test_the_trace_bound_agrees_with_the_checker(seed):
    rng = np.random.default_rng(seed)
    groups, clients = random_groups(rng), []
    for group in groups:
        fisher = wishart(rng, 4)
        group |= {"I_op": np.linalg.norm(fisher, 2), "I_tr": np.trace(fisher)}
        clients.append(client_of(group, fisher))
    formula = published("trace", d=4, J_tr=4 * sp.pi**2, clients=groups)
    problem = vt.Problem(clients, vt.Box(1))
    assert_tight(published_bound(problem, scalar=True), float(formula), 1e-10)
    sharp = closed_form("trace", d=4, J_tr=4 * sp.pi**2, clients=groups)
    assert formula < sharp <= check(problem, np.eye(4), Rules()).value


@pytest.mark.parametrize("rho", [0, 1e-30, 1e-4, 0.008, 100])
def test_balanced_coverage_agrees_with_the_solver(rho):
    windows = [np.roll([1, 1, 1, 0, 0], shift) / 4 for shift in range(5)]
    clients = [client_of({"m": 2, "n": 100, "rho": rho}, window) for window in windows]
    formula = published("balanced-coverage", d=5, q=6, r=3, n=100, rho=rho, sigma=2, lambda_pi=7)
    assert_tight(published_bound(vt.Problem(clients, vt.PriorInformation(7))), float(formula))


@pytest.mark.parametrize("shape", SCORE_SHAPES)
@pytest.mark.parametrize(("n", "r"), [(1, 1), (1, 20), (7, 3), (1000, 1), (1000, 20)])
def test_a_sharp_form_lies_between_the_paper_and_the_checker(shape, n, r):
    """Numbers are put in afterwards, so this is the formula in a symbolic rho."""
    coverage = partial(closed_form, "balanced-coverage", d=r, q=3, r=r, n=n, sigma=1, lambda_pi=0)
    forms = coverage(constants="published"), coverage(score_shape=shape)
    for rho in 1e-4, 0.01, 0.5, 3, 30:
        client = replace(client_of({"m": 3, "n": n, "rho": rho}, np.ones(r)), score_shape=shape)
        proved = check(vt.Problem([client], vt.PriorInformation(0)), np.ones(r), Rules()).value
        paper, sharp = (float(form.evalf(30, subs={"rho": rho})) for form in forms)
        assert paper <= sharp <= proved * (1 + 1e-12)
        # The Gaussian cap has no formula, and the one in its place is loose for few records.
        if rho <= 0.01 and (r == 20 or shape not in GAUSSIAN):
            assert sharp > proved / 1.03


@pytest.mark.parametrize("shape", SCORE_SHAPES)
def test_the_three_sharp_forms_agree_where_they_meet(shape):
    form = partial(closed_form, n=50, rho=0.02, score_shape=shape)
    for r in 6, 1:
        coverage = float(form("balanced-coverage", d=r, q=3, r=r, sigma=2, lambda_pi=5))
        trace = form("trace", d=r, m=3, I_op=0.25, I_tr=r / 4, J_tr=5 * r)
        assert float(trace) == pytest.approx(coverage, rel=1e-14)
    one = form("rank-one", c=1, m=3, I_x=0.25, J_pi=5)
    assert float(one) == pytest.approx(coverage, rel=1e-14)


def test_the_gaussian_mechanism_on_signs_attains_the_sharp_form_as_rho_vanishes():
    """The mean of n signs has the variance 1/n, and its noise (2/n)^2 / (2 rho)."""
    n, rho = 10**4, 1e-4
    floor = float(closed_form("rank-one", c=1, J_pi=0, I_x=1, m=1, n=n, rho=rho))
    assert floor < 1 / n + 2 / (rho * n**2) < floor * (1 + rho)


def test_a_stated_kappa_gains_nothing_and_a_group_with_rho_does():
    assert closed_form("trace", kappa=0.1) == published("trace", kappa=0.1)
    form = partial(closed_form, "rank-one", c=1, J_pi=0, I_x=1, m=1, n=10)
    expected = 1 / (5 + 10 / (1 + 1 / (5 * math.expm1(0.1))))
    assert float(form(rho=0.1, clients=[{}, {"kappa": 0.05}])) == pytest.approx(expected)
    assert float(form(kappa=0.05, clients=[{}, {"rho": 0.1}])) == pytest.approx(expected)


@pytest.mark.parametrize("nothing", ["rho", "I_op", "I_tr"])
def test_without_information_only_the_prior_is_left(nothing):
    values = {"d": 2, "J_tr": 8, "m": 3, "n": 5, "rho": 1, "I_op": 1, "I_tr": 2, nothing: 0}
    assert closed_form("trace", **values) == sp.Rational(1, 2)


@pytest.mark.parametrize("dim", range(1, 6))
def test_a_loss_of_rank_one_agrees_with_the_solver(dim):
    rng = np.random.default_rng(dim)
    contrast, prior = rng.standard_normal(dim), rng.random(dim)
    groups = [group | {"I_x": wishart(rng, dim)} for group in random_groups(rng)]
    clients = [client_of(group, group["I_x"]) for group in groups]
    problem = vt.Problem(clients, vt.PriorInformation(prior), vt.Contrast(contrast))
    formula = published("rank-one", c=contrast, J_pi=prior, clients=groups)
    assert_tight(published_bound(problem, solver="newton"), float(formula), 1e-9)
    sharp = float(closed_form("rank-one", c=contrast, J_pi=prior, clients=groups))
    assert sharp < vt.lower_bound(problem).value < 1.02 * sharp


def test_the_same_name_is_the_same_symbol_in_every_result():
    d, m, n = sp.symbols("d m n")
    information = vt.fisher("-(x - theta)^2/(2 sigma^2) - log(sigma) - log(2 pi)/2").information
    exact = closed_form("balanced-coverage", lambda_pi=0, q=m, r=1, kappa=1, n=1)
    assert exact / vt.rate("gaussian-mean", privacy="none").terms == n
    assert exact * information == d / m
    assert exact / vt.balance("d sigma^2 p/m").value == 1


def test_a_letter_that_is_left_out_is_the_callers_own_symbol_of_that_name():
    d = sp.Symbol("d", positive=True)
    assert closed_form("trace", I_op=d, I_tr=d, J_tr=0, kappa=1, m=1, n=1) == d


def test_symbols_give_the_formulas_of_the_paper():
    d, m, n, q, r, rho, sigma = sp.symbols("d m n q r rho sigma")
    kappa = sp.exp(2 * rho) - 1
    mean = published("trace", I_op=sigma**-2, I_tr=d / sigma**2, J_tr=0)
    assert mean == d**2 / (m * n * sp.Min(kappa * n / sigma**2, d / sigma**2))
    coverage = published("balanced-coverage", lambda_pi=sp.pi**2)
    assert coverage == d / (sp.pi**2 + q * n * sp.Min(1, kappa * n / r) / sigma**2)
    slope = closed_form("rank-one", c=[0, 1], J_pi=0, I_x=[[1, r], [r, r**2 + q]], kappa=1, n=10)
    assert sp.simplify(slope - 1 / (10 * m * q)) == 0


def test_numbers_are_exact():
    assert closed_form("rank-one", c=1, J_pi=0.1, I_x=1, m=1, n=2, kappa=0.1) == 2


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("tarce", {}, "Did you mean 'trace'"),
        ("trace", {"n": "__import__('os')"}, "found the text"),
        ("rank-one", {"c": [1, "9**9**9"]}, "found the text"),
        ("trace", {"clients": [{"rho": "x"}]}, "client 1: rho must be a number or"),
        ("trace", {"clients": [{"d": 2}]}, "unknown key 'd'"),
        ("trace", {"clients": []}, "at least 1"),
        ("trace", {"constants": "shrap"}, "Did you mean 'sharp'"),
        ("trace", {"score_shape": "normal"}, "score_shape"),
        ("trace", {"n": 2.5}, "whole number"),
        ("trace", {"rho": -1}, "at least 0"),
        ("trace", {"rho": 1e-300}, "at least 1e-30"),
        ("trace", {"rho": sp.I}, "must be real"),
        ("trace", {"I_op": sp.oo}, "finite"),
        ("trace", {"rho": 1, "kappa": 1}, "keep one"),
        ("trace", {"rho": 0, "J_tr": 0}, "singular"),
        ("balanced-coverage", {"d": 2, "r": 3}, "r is more than d"),
        ("rank-one", {"c": [1] * 6}, "size 1 to 5"),
        ("rank-one", {"c": [1, 2], "I_x": [1, 1, 1]}, "I_x has size 3"),
        ("rank-one", {"c": [1, 2], "I_x": [[1, 2], [2, 1]]}, "semidefinite"),
        ("rank-one", {"c": [1, 2], "I_x": [[1, 1], [1, 0.9999]]}, "more digits"),
        ("rank-one", {"c": [1, 2], "I_x": [[1, sp.Symbol("x")], [0, 1]]}, "symmetric"),
        ("rank-one", {"c": [1, 2], "I_x": [[1, 3], [3, 9]], "J_pi": 0}, "singular"),
    ],
)
def test_bad_input(name, values, message):
    with pytest.raises(vt.InputError, match=message):
        closed_form(name, **values)


@pytest.mark.parametrize("name", FORMS)
def test_the_command_prints_what_sympy_reads_back(name, run_json):
    found, formula = run_json("closed-form", name), closed_form(name)
    assert sp.sympify(found["value"]) == formula
    assert found["lower_bound"] is None


def test_the_command_gives_a_number(run, run_json, refusal):
    values = {"c": 1, "J_pi": 2, "I_x": 3, "m": 4, "n": 5, "rho": 0.01}
    words = ["closed-form", "rank-one", *(f"--set={key}={x}" for key, x in values.items())]
    sharp = 1 / (2 + 60 / (1 + 2 / (5 * math.expm1(0.01))))
    assert run_json(*words)["lower_bound"] / sharp == pytest.approx(1 - 5e-10, abs=5e-10)
    assert run_json(*words, "--score-shape=gaussian")["lower_bound"] > 1.1 * sharp
    words.append("--constants=published")
    truth = 1 / (2 + 300 * math.expm1(0.02))
    assert run_json(*words)["lower_bound"] == pytest.approx(truth, rel=1e-14)
    assert run(*words).stdout.endswith(" >= 0.124063\n")
    assert "two values" in refusal(*words, "--set", "n=6")


def test_the_command_takes_formulas_that_mention_each_other(run, run_json):
    settings = "I_tr = d I_op, I_op = 1/β², J_tr = π² d, d = 3, κ = 1/n"
    words = ["closed-form", "trace", "--set", settings]
    beta, m, n = sp.symbols("beta m n")
    assert sp.sympify(run_json(*words)["value"]) == 9 / (3 * sp.pi**2 + m * n / beta**2)
    assert run(*words).stdout == "9/(3*pi^2 + m*n/beta^2)\n"
    latex = run("closed-form", "trace", "--set", "J_tr = erf(xbold)", "--latex").stdout
    assert r"\mathrm{erf}{\left(\mathit{xbold} \right)}" in latex


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("d > 2", "NAME=VALUE"),
        ("d = n, n = d", "in terms of itself"),
        ("d = 2.5", "whole"),
        ("clients = 2", "unknown key"),
        ("J_tr = 1/(d - 1), d = 1", "infinite"),
        ("J_tr = 9^9^9^9", "too large"),
        ("J_tr = d^d^d, d = 999", "too large"),
    ],
)
def test_the_command_refuses(refusal, setting, message):
    assert message in refusal("closed-form", "trace", "--set", setting)
