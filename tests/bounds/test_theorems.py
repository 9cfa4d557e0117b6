"""The paper's statements and the closed forms, through the public interface."""

import math

import numpy as np
import pytest

import vantrees as vt
from tests.oracles import assert_tight, client, passed_under_pure_dp, plain_sdp, published, wishart

FLAT = vt.PriorInformation(0)


@pytest.mark.parametrize("rho", [1e-5, 3e-3, 1.0])
def test_theorem_3_2(rho):
    fisher, sizes = wishart(np.random.default_rng(0), 4), [30, 200, 900]
    clients = [vt.Client(n=n, fisher=fisher, privacy=vt.ZCDP(rho)) for n in sizes]
    largest, trace = np.linalg.eigvalsh(fisher)[-1], np.trace(fisher)
    passed = sum(min(math.expm1(2 * rho) * n * n * largest, n * trace) for n in sizes)
    problem = vt.Problem(clients, vt.Box(2))
    scalar = published(problem, scalar=True)
    assert_tight(scalar, 4**2 / (passed + 4 * math.pi**2 / 4), short=1e-10)
    assert scalar.value < published(problem).value
    assert vt.verify(scalar.certificate)


@pytest.mark.parametrize("rho", [1e-6, 1e-3, 0.1, 1.0])
@pytest.mark.parametrize("n", [1, 100, 10**5])
def test_corollary_3_3_holds_within_the_constant_for_rho_at_most_one(rho, n):
    problem = vt.Problem([vt.Client(n=n, fisher=[1, 2, 3], privacy=vt.ZCDP(rho))], vt.Box(10))
    familiar = 9 / (min(rho * n * n * 3, n * 6) + 3 * math.pi**2 / 100)
    assert familiar / math.expm1(2) <= published(problem, scalar=True).value <= familiar


@pytest.mark.parametrize("rho", [1e-4, 0.5])
@pytest.mark.parametrize(("p", "r"), [(6, 2), (5, 3), (4, 4)])
def test_corollary_3_6(p, r, rho):
    n, sigma = 300, 2
    windows = [[(start + j) % p for j in range(r)] for start in range(p)]  # so q = r
    problem = vt.load(
        {
            "model": {"name": "gaussian-mean", "dim": p, "sigma": sigma},
            "prior": {"information": 3},
            "clients": [{"n": n, "rho": rho, "observes": window} for window in windows],
        }
    )
    covered = r * n * min(1, math.expm1(2 * rho) * n / r) / sigma**2
    assert_tight(published(problem), p / (3 + covered))


@pytest.mark.parametrize("seed", range(4))
def test_theorem_3_5_as_typed(seed):
    rng = np.random.default_rng(seed)
    prior, loss = wishart(rng, 4) / 4, wishart(rng, 4)
    members = [(wishart(rng, 4), k) for k in (0.3, 1.0, 2.5)]
    problem = vt.Problem(
        [client(*member) for member in members], vt.PriorInformation(prior), vt.LossMatrix(loss)
    )
    assert vt.lower_bound(problem).value == pytest.approx(plain_sdp(prior, members, loss), rel=3e-6)


def test_identical_clients_with_a_small_budget():
    fisher = wishart(np.random.default_rng(1), 6)
    bound = vt.lower_bound(vt.Problem([client(fisher, 0.4, count=7)], FLAT))
    assert_tight(bound, (np.linalg.eigvalsh(fisher) ** -0.5).sum() ** 2 / (7 * 0.4))


def test_a_loss_of_rank_one_has_a_closed_form():
    rng = np.random.default_rng(2)
    members, contrast = [(wishart(rng, 5, 3), k) for k in (0.2, 1.7)], rng.standard_normal(5)
    covariance = wishart(rng, 5)
    total = np.linalg.inv(covariance) + sum(min(1, k) * fisher for fisher, k in members)
    problem = vt.Problem(
        [client(*member) for member in members], vt.Gaussian(covariance), vt.Contrast(contrast)
    )
    bound = vt.lower_bound(problem)
    assert bound.solver == "closed-form"
    assert_tight(bound, contrast @ np.linalg.solve(total, contrast), short=1e-10)


def test_without_privacy_a_gaussian_model_gives_the_bayes_risk():
    rng = np.random.default_rng(3)
    covariance, design = wishart(rng, 3), rng.standard_normal((8, 3))
    member = vt.Client(n=1, factor=design, privacy=vt.Public())
    posterior = np.linalg.inv(np.linalg.inv(covariance) + design.T @ design)
    bound = vt.lower_bound(vt.Problem([member], vt.Gaussian(covariance)))
    assert_tight(bound, np.trace(posterior), short=1e-10)


def test_the_trace_bound_misses_a_direction_that_nobody_sees():
    problem = vt.Problem([client([1e6, 0], 2)], vt.PriorInformation(1))
    assert vt.lower_bound(problem, scalar=True).value < 1e-5
    assert_tight(vt.lower_bound(problem), 1 + 1 / (1 + 1e6))


@pytest.mark.parametrize("turn", [np.eye(2), np.array([[0.6, 0.8], [-0.8, 0.6]])])
def test_comparisons(turn):
    fisher = turn @ np.diag([4.0, 9.0]) @ turn.T
    member = vt.Client(n=1, count=5, fisher=fisher, privacy=vt.PureDP(0.1))
    bound = published(vt.Problem([member], FLAT))
    one_client, gamma = (1 / 2 + 1 / 3) ** 2, math.sinh(0.05) ** 2
    # The least sum of 1 / (b J) with sum b <= gamma, and with sum b / (1 - b) <= gamma (1 + gamma).
    sharp = max(one_client / gamma, one_client / (gamma * (1 + gamma)) + 1 / 4 + 1 / 9)
    assert_tight(bound, one_client / (5 * math.expm1(0.01)))
    assert bound.comparisons == pytest.approx(
        {
            "curator": one_client / (25 * math.expm1(0.01)),
            "published": bound.value,
            "sharp": sharp / 5,
            "no_privacy": (1 / 4 + 1 / 9) / 5,
            "no_data": math.inf,
        },
        rel=2e-6,
    )


def test_a_curator_pools_budgets_before_any_cap():
    problem = vt.Problem([client([1, 0, 0], 1.5), client([0, 1, 1], 0.5)], FLAT)
    assert vt.lower_bound(problem).comparisons["curator"] == pytest.approx(9 / 2, rel=2e-6)


def test_the_papers_curator_is_unconstrained_under_approximate_dp():
    member = vt.Client(n=10, fisher=[1, 1], privacy=vt.ApproxDP(0.1, 1e-9, "gaussian"))
    assert published(vt.Problem([member], FLAT)).comparisons["curator"] == pytest.approx(0.2)


def test_the_sharp_curator_pays_under_approximate_dp():
    member = vt.Client(n=10, count=3, fisher=1, privacy=vt.ApproxDP(0.1, 1e-3))
    odds = 30 * (math.cosh(0.05) ** 2 / (1 - 1e-3) ** 2 - 1)
    found = vt.lower_bound(vt.Problem([member], FLAT)).comparisons["curator"]
    assert found == pytest.approx((1 + 1 / odds) / 30)


@pytest.mark.parametrize(("epsilon", "n", "dim"), [(0.1, 1, 3), (0.5, 200, 1), (0.5, 200, 7)])
def test_the_sharp_bound_is_the_default(epsilon, n, dim):
    member = vt.Client(n=n, count=4, fisher=[2] * dim, privacy=vt.PureDP(epsilon))
    bound, passed = (
        vt.lower_bound(vt.Problem([member], FLAT)),
        passed_under_pure_dp(epsilon, n, dim),
    )
    assert_tight(bound, dim / (4 * 2 * n * passed))
    assert bound.clients[0].worth == pytest.approx(n * passed, rel=1e-5)


def test_the_trace_theorem_takes_the_sharp_constants_and_nothing_more():
    member = vt.Client(n=30, fisher=[1, 3], privacy=vt.PureDP(0.2))
    bound = vt.lower_bound(vt.Problem([member], FLAT), scalar=True)
    assert_tight(bound, 2**2 / (math.sinh(0.1) ** 2 * 30**2 * 3), short=1e-10)
    assert vt.verify(bound.certificate)
    unknown = vt.Client(n=30, fisher=1, privacy=vt.ApproxDP(0.2, 1e-6))
    bound = vt.lower_bound(vt.Problem([unknown], FLAT), scalar=True)
    assert_tight(bound, 1 / 30)
    assert "privacy does not count" in bound.notes[0]
