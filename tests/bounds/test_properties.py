"""What must hold of every bound."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vantrees as vt
from benchmarks.families import FAMILIES, family
from benchmarks.stress import GAP, trial
from tests.oracles import client, wishart

seeds = st.integers(0, 2**32)
problems = st.builds(family, st.sampled_from(FAMILIES), st.integers(2, 6), st.integers(1, 4), seeds)
guarantees = st.sampled_from(
    [
        vt.ZCDP,
        vt.PureDP,
        vt.GaussianDP,
        vt.Kappa,
        lambda level: vt.ApproxDP(level, 1e-6, "gaussian"),
        lambda level: vt.Renyi([2, 8], [2 * level, 8 * level]),
    ]
)


def value(problem, **options):
    return vt.lower_bound(problem, **options).value


@given(seeds)
def test_an_awkward_problem_is_solved_and_never_above_a_feasible_value(seed):
    outcome = trial(seed)
    assert not outcome.above
    assert outcome.gap <= GAP
    assert outcome.is_verified


@given(seeds, guarantees, st.floats(1e-4, 0.3), st.sampled_from(["published", "sharp"]))
def test_falls_as_n_or_the_budget_grows(seed, guarantee, level, constants):
    rng = np.random.default_rng(seed)
    first, second = wishart(rng, 3), wishart(rng, 3, 2)

    def at(n, level):
        members = [vt.Client(n=n, fisher=first, privacy=guarantee(level)), client(second, 0.7)]
        return value(vt.Problem(members, vt.Box(1)), constants=constants)

    assert at(30, level) < at(20, level)
    assert at(20, 1.5 * level) <= at(20, level) * (1 + 1e-6)


@given(seeds)
def test_unchanged_by_units(seed):
    rng = np.random.default_rng(seed)
    members, loss = [(wishart(rng, 4, rank), rng.uniform(0, 2)) for rank in (2, 6)], wishart(rng, 4)

    def in_units(units):
        square = np.outer(units, units)
        clients = [client(fisher * square, k) for fisher, k in members]
        return value(vt.Problem(clients, vt.Box(1 / units), vt.LossMatrix(loss * square)))

    assert in_units(10 ** rng.uniform(-12, 12, 4)) == pytest.approx(in_units(np.ones(4)), rel=1e-6)


@given(problems)
def test_unchanged_by_the_order_of_clients(problem):
    reordered = replace(problem, clients=problem.clients[::-1])
    assert value(reordered) == pytest.approx(value(problem), rel=1e-6)


@given(problems, st.integers(2, 4))
def test_unchanged_by_writing_a_count_out(problem, count):
    first, *rest = problem.clients
    counted = replace(problem, clients=[replace(first, count=count), *rest])
    written = replace(problem, clients=[first] * count + rest)
    assert value(counted) == pytest.approx(value(written), rel=1e-6)


@given(seeds)
def test_unchanged_by_the_form_of_a_matrix(seed):
    rng = np.random.default_rng(seed)
    diagonals, budgets = rng.uniform(0, 5, (3, 4)), rng.uniform(0, 3, 3)
    turn = np.linalg.qr(rng.standard_normal((4, 4)))[0]

    def with_form(form):
        members = zip(diagonals, budgets, strict=True)
        clients = [vt.Client(n=1, privacy=vt.Kappa(k), **form(d)) for d, k in members]
        return value(vt.Problem(clients, vt.Ball(3)))

    expected = pytest.approx(with_form(lambda d: {"fisher": d}), rel=1e-6)
    assert with_form(lambda d: {"fisher": turn.T * d @ turn}) == expected
    assert with_form(lambda d: {"factor": np.sqrt(d)[:, None] * turn}) == expected


@given(problems)
def test_the_trace_bound_is_never_higher(problem):
    assert value(problem, scalar=True) <= value(problem) * (1 + 1e-6)
