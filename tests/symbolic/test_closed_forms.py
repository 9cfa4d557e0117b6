"""The closed forms are the paper's formulas, and agree with the solver."""

import math

import numpy as np
import pytest
import sympy as sp

import vantrees as vt
from tests.oracles import assert_tight, wishart
from vantrees.symbolic.closed_forms import FORMS, closed_form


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
    formula = closed_form("trace", d=4, J_tr=4 * sp.pi**2, clients=groups)
    assert_tight(vt.lower_bound(vt.Problem(clients, vt.Box(1)), scalar=True), float(formula), 1e-10)


@pytest.mark.parametrize("rho", [0, 1e-30, 1e-4, 0.008, 100])
def test_balanced_coverage_agrees_with_the_solver(rho):
    windows = [np.roll([1, 1, 1, 0, 0], shift) / 4 for shift in range(5)]
    clients = [client_of({"m": 2, "n": 100, "rho": rho}, window) for window in windows]
    formula = closed_form("balanced-coverage", d=5, q=6, r=3, n=100, rho=rho, sigma=2, lambda_pi=7)
    assert_tight(vt.lower_bound(vt.Problem(clients, vt.PriorInformation(7))), float(formula))


@pytest.mark.parametrize("dim", range(1, 6))
def test_a_loss_of_rank_one_agrees_with_the_solver(dim):
    rng = np.random.default_rng(dim)
    contrast, prior = rng.standard_normal(dim), rng.random(dim)
    groups = [group | {"I_x": wishart(rng, dim)} for group in random_groups(rng)]
    clients = [client_of(group, group["I_x"]) for group in groups]
    problem = vt.Problem(clients, vt.PriorInformation(prior), vt.Contrast(contrast))
    formula = closed_form("rank-one", c=contrast, J_pi=prior, clients=groups)
    assert_tight(vt.lower_bound(problem, solver="newton"), float(formula), 1e-9)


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
    mean = closed_form("trace", I_op=sigma**-2, I_tr=d / sigma**2, J_tr=0)
    assert mean == d**2 / (m * n * sp.Min(kappa * n / sigma**2, d / sigma**2))
    coverage = closed_form("balanced-coverage", lambda_pi=sp.pi**2)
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
