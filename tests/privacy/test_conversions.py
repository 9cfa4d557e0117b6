"""Conversions against Opacus, and against exact divergences in high precision."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vantrees as vt
from vantrees.bounds import guarantee_line
from vantrees.privacy import conversions
from vantrees.privacy.accountant import log_normal_cdf, mu_for


def powers(low, high):
    return st.floats(low, high).map(lambda x: 10**x)


@pytest.fixture(autouse=True, scope="module")
def _digits():
    with mp.workdps(60):
        yield


def gaussian_delta(epsilon, mu):
    epsilon, mu = mp.mpf(epsilon), mp.mpf(mu)
    return mp.ncdf(-epsilon / mu + mu / 2) - mp.exp(epsilon) * mp.ncdf(-epsilon / mu - mu / 2)


@pytest.mark.parametrize("x", [-1e6, -200, -37.001, -36.999, -5, 0, 1e-3, 4, 9])
def test_the_log_of_the_normal_law_is_accurate_in_both_tails(x):
    assert log_normal_cdf(x) == pytest.approx(float(mp.log(mp.ncdf(x))), rel=1e-13, abs=0)


@pytest.mark.parametrize("rho", [1e-4, 0.02, 0.5, 30])
@pytest.mark.parametrize("delta", [1e-3, 1e-9])
def test_zcdp_gives_the_epsilon_of_opacus(rho, delta):
    rdp = pytest.importorskip("opacus.accountants.analysis.rdp")
    orders = 1 + np.geomspace(1e-2, 1e4, 20000)
    theirs, _ = rdp.get_privacy_spent(orders=orders, rdp=rho * orders, delta=delta)
    assert conversions.epsilon_of_rho(rho, delta) == pytest.approx(theirs, rel=1e-6)


@given(powers(-6, 6), powers(-12, -1))
def test_gaussian_dp_gives_the_least_epsilon_and_zcdp_no_less(mu, delta):
    epsilon = conversions.epsilon_of_mu(mu, delta)
    assert gaussian_delta(epsilon, mu) <= delta
    assert not epsilon or gaussian_delta(epsilon * (1 - 1e-6) - 1e-13, mu) > delta
    assert gaussian_delta(conversions.epsilon_of_rho(mu**2 / 2, delta), mu) <= delta


@given(powers(-6, 6), powers(-30, -0.1))
def test_what_is_said_to_imply_a_pair_does_and_is_not_wasteful(epsilon, delta):
    mu, rho = mu_for(epsilon, delta), conversions.rho_for(epsilon, delta)
    assert gaussian_delta(epsilon, mu) <= delta < gaussian_delta(epsilon, mu * 1.0001)
    assert conversions.epsilon_of_rho(rho, delta) <= epsilon
    assert conversions.epsilon_of_rho(rho * 1.0001, delta) > epsilon


@given(powers(-6, 3))
def test_pure_dp_gives_the_levels_of_randomised_response(epsilon):
    (zcdp, gaussian) = conversions.conversions(vt.PureDP(epsilon)).implies
    lie = 1 / (1 + mp.exp(epsilon))

    def per_order(a):
        return mp.log((1 - lie) ** a * lie ** (1 - a) + lie**a * (1 - lie) ** (1 - a)) / (a - 1) / a

    worst = max(per_order(1 + mp.mpf(10) ** power) for power in range(-12, 8))
    assert worst <= zcdp["rho"] <= worst * (1 + 1e-6)
    mu = mp.mpf(gaussian["mu"])
    assert mp.ncdf(-mu / 2) <= lie < mp.ncdf(-mu * (1 - 1e-6) / 2)


def line(*guarantees):
    clients = [vt.Client(n=10, fisher=1, privacy=guarantee) for guarantee in guarantees]
    return "".join(guarantee_line.lines(vt.Problem(clients, vt.Box(1))))


@pytest.mark.parametrize(
    ("guarantees", "start"),
    [
        (
            [vt.ZCDP(0.5), vt.Public()],
            "A budget of mu = 1 implies the stated rho = 0.5, which implies (epsilon, delta) = "
            "(4.73, 1e-5).",
        ),
        (
            [vt.GaussianDP(0.2)],
            "The stated mu = 0.2 implies rho = 0.02 and (epsilon, delta) = (0.726, 1e-5).",
        ),
        (
            [vt.PureDP(0.5), vt.PureDP(1)],
            "The loosest budget, epsilon = 1, implies rho = 0.463 and mu = 1.24.",
        ),
        (
            [vt.ApproxDP(1, 1e-5), vt.ApproxDP(1, 1e-5, "gaussian")],
            "A budget of rho = 0.0305 or mu = 0.268 implies the stated (epsilon, delta) = "
            "(1, 1e-5), which implies no rho or mu.",
        ),
    ],
)
def test_the_line_rounds_each_number_the_safe_way(guarantees, start):
    assert line(*guarantees) == f"{start} {guarantee_line.SAFE}"


@pytest.mark.parametrize(
    "guarantees",
    [
        [vt.Public()],
        [vt.Kappa(1)],
        [vt.Renyi([2], [1])],
        [vt.ZCDP(0)],
        [vt.ZCDP(1e100)],
        [vt.ApproxDP(1, 1e-300)],
        [vt.ZCDP(1), vt.PureDP(1)],
        [vt.ZCDP(1), vt.ZCDP(1, unit="client")],
        [vt.ApproxDP(1, 1e-5), vt.ApproxDP(0.5, 1e-3)],
    ],
)
def test_there_is_no_line_where_no_one_conversion_is_true_of_all(guarantees):
    assert not line(*guarantees)


def test_the_reports_and_the_json_have_it(heart, run, run_json):
    for command in ["bound"], ["plan", "--rmse", 1]:
        assert "implies the stated rho = 0.001" in run(*command, heart).stdout
    found = run_json("bound", heart, "--mu", 0.2)["conversions"]
    assert (found["stated"], found["implies"][0]) == ({"mu": 0.2}, {"rho": 0.02})
    assert run_json("bound", heart, "--public")["conversions"] is None
