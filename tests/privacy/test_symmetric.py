"""The constant for odd scores, against channels whose odd part is known exactly.

A channel's rows are the output's laws. The involution pairs row i with row -1 - i.
"""

import math

import mpmath
import numpy as np
import pytest
from scipy import optimize, special

import vantrees as vt
from vantrees.privacy.budgets import budget
from vantrees.privacy.symmetric import kappa_odd

ORDERS = np.append(1 + np.logspace(-3, 0, 10), np.geomspace(2.1, 5000, 150))


def odd_part(channel, law=None):
    law = np.full(len(channel), 1 / len(channel)) if law is None else law
    return float(law @ ((channel - channel[::-1]) ** 2 / (4 * law @ channel)).sum(axis=1))


def curve(first, second, orders=ORDERS):
    """The Renyi divergences from each row of `first` to each row of `second`."""
    p, q = np.log(first)[:, None, :, None], np.log(second)[None, :, :, None]
    moments = np.logaddexp.reduce(orders * p + (1 - orders) * q, axis=2)
    return moments.reshape(-1, len(orders)).clip(0) / (orders - 1)


def guarantees_met(*pairs, **qualifiers):
    """The tightest of each kind. The grid of orders can only understate rho, and so the bound."""
    worst = np.vstack([curve(p, q) for p, q in pairs]).max(axis=0)
    epsilon = max(np.log(p[:, None] / q[None]).max() for p, q in pairs)
    rho = (worst / ORDERS).max()
    assert epsilon / ORDERS[-1] <= rho or rho < 1e-6  # no higher order matters, as D <= epsilon
    return [
        vt.PureDP(epsilon, **qualifiers),
        vt.ZCDP(rho, **qualifiers),
        vt.Renyi(ORDERS[::3], worst[::3], **qualifiers),
    ]


def randomised_response(size, epsilon):
    return special.softmax(epsilon * np.eye(size), axis=1)


@pytest.mark.parametrize("adjacency", ["replace", "add-remove"])
def test_no_random_channel_has_a_larger_odd_part(adjacency):
    rng, closest = np.random.default_rng(0), np.zeros(3)
    for _ in range(150):
        half, outputs = rng.dirichlet([2] * rng.integers(1, 4)), rng.integers(2, 7)
        law = np.append(half, half[::-1]) / 2
        logits = rng.random((len(law), outputs))
        logits = logits.round() if rng.random() < 0.6 else logits
        logits = logits * rng.choice([0.1, 0.5, 2, 4]) + rng.normal(0, 0.5, outputs)
        channel = special.softmax(logits, axis=1)
        absent = channel.mean(axis=0, keepdims=True)
        pairs = [(channel, absent), (absent, channel)]
        pairs = [(channel, channel)] if adjacency == "replace" else pairs
        for place, guarantee in enumerate(guarantees_met(*pairs, adjacency=adjacency)):
            bound = kappa_odd(guarantee)
            assert odd_part(channel, law) - 1e-14 <= bound <= budget(guarantee, 1, 1, "sharp")
            closest[place] = max(closest[place], odd_part(channel, law) / (bound + 1e-12))
    assert (closest > [0.85, 0.85, 0.8 if adjacency == "replace" else 0.4]).all()


@pytest.mark.parametrize("mu", [0.02, 0.15, 0.5, 1, 3])
@pytest.mark.parametrize(
    ("means", "law"),
    [
        ([[0, 0], [1, 0]], [1, 1]),
        ([[0, 0], [0.5, 0], [0.5, 0], [1, 0]], [1, 3, 3, 1]),
        ([[0, 0], [0, 0], [0, 0], [1, 0]], [1, 9, 9, 1]),
        ([[0, 0], [0.5, 0.86], [0.5, 0.86], [1, 0]], [1, 1, 1, 1]),
        ([[-0.5, 0], [0, -0.5], [0, 0.5], [0.5, 0]], [1, 1, 1, 1]),
    ],
)
def test_gaussian_mechanisms(mu, means, law):
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    points = np.stack(np.meshgrid(nodes, nodes)).reshape(2, -1)
    means = mu * np.array(means)  # no two are more than mu apart
    tilts = np.exp(means @ points - (means**2).sum(axis=1, keepdims=True) / 2)
    channel = tilts * np.outer(weights, weights).ravel() / (2 * math.pi)
    truth = odd_part(channel, np.array(law) / sum(law))
    assert truth <= kappa_odd(vt.GaussianDP(mu)) == pytest.approx(kappa_odd(vt.ZCDP(mu**2 / 2)))
    if len(law) == 2 and mu < 0.1:
        assert truth > 0.97 * kappa_odd(vt.GaussianDP(mu))


@pytest.mark.parametrize(
    ("size", "epsilon", "share"), [(6, 0.025, 0.99), (6, 0.25, 0.9), (8, 0.8, 0.7), (40, 2, 0.6)]
)
def test_randomised_response_comes_close_under_zcdp(size, epsilon, share):
    channel = randomised_response(size, epsilon)
    _, zcdp, listed = guarantees_met((channel[:1], channel[1:2]))
    assert share * kappa_odd(zcdp) < odd_part(channel) <= kappa_odd(zcdp)
    assert zcdp.rho / 2 < odd_part(channel) <= kappa_odd(listed)


@pytest.mark.parametrize("rho", [1e-3, 0.01, 0.1, 0.5])
def test_channels_optimised_against_the_bound(rho):
    rng, orders = np.random.default_rng(1), 1 + np.geomspace(0.01, 8 / math.sqrt(rho), 14)

    def channel(z):
        return special.softmax(z.reshape(4, 4) * math.sqrt(rho), axis=1)

    def slack(z):
        return 1 - curve(channel(z), channel(z), orders).ravel() / np.tile(rho * orders, 16)

    ratios = []
    for _ in range(3):
        found = optimize.minimize(
            lambda z: -odd_part(channel(z)) / rho,
            rng.normal(0, 0.7, 16),
            method="SLSQP",
            bounds=[(-8, 8)] * 16,
            constraints={"type": "ineq", "fun": slack},
            options={"maxiter": 40},
        )
        best = channel(found.x)
        ratios.append(odd_part(best) / kappa_odd(guarantees_met((best, best))[1]))
    assert 1 - 1.5 * math.sqrt(min(rho, 0.2)) < max(ratios) <= 1


@pytest.mark.parametrize(("size", "ratio"), [(2, 1.01), (2, 2.9), (2, 3), (4, 5), (20, 21)])
def test_randomised_response_attains_the_pure_constant(size, ratio):
    epsilon = math.log(ratio)
    truth = odd_part(randomised_response(size, epsilon))
    assert kappa_odd(vt.PureDP(epsilon)) == pytest.approx(truth, rel=1e-12)
    assert kappa_odd(vt.ApproxDP(epsilon, 0)) == kappa_odd(vt.PureDP(epsilon))


@pytest.mark.parametrize("size", [4, 6, 20])
def test_the_pure_constant_is_attained_under_add_remove(size):
    ratio = size - 1  # against a uniform law, each row's density is ratio or 1/ratio
    channel = randomised_response(size, 2 * math.log(ratio))
    guarantee = vt.PureDP(math.log(ratio), adjacency="add-remove")
    assert kappa_odd(guarantee) == pytest.approx(odd_part(channel), rel=1e-12)


@pytest.mark.parametrize("rho", [1e-100, 1e-30, 1e-4, 0.01, 0.1])
def test_the_formula_is_rounded_up(rho):
    with mpmath.workdps(200):
        half = mpmath.mpf(rho) / 2
        m = 1 + 1 / mpmath.sqrt(half)
        exact = half * mpmath.exp(rho * m) * (8 * (m - 2) ** (m - 2) / m**m / half) ** (1 / (m - 1))
        assert exact <= kappa_odd(vt.ZCDP(rho)) <= exact * (1 + 1e-15)
    assert kappa_odd(vt.ZCDP(rho / 4, adjacency="add-remove")) == kappa_odd(vt.ZCDP(rho))


@pytest.mark.parametrize("adjacency", ["replace", "add-remove"])
@pytest.mark.parametrize("kind", [vt.ZCDP, vt.PureDP, vt.GaussianDP])
def test_it_rises_with_the_level_and_stays_below_kappa(kind, adjacency):
    levels = [0, 5e-324, 1e-100, 1e-20, *np.geomspace(1e-3, 30, 60), 1e3, 1e100]
    guarantees = [kind(level, adjacency=adjacency) for level in levels]
    values = list(map(kappa_odd, guarantees))
    assert values == sorted(values)
    assert values[0] == 0 < values[1]
    assert values[-1] == math.inf
    assert all(kappa_odd(each) <= budget(each, 1, 1, "sharp") for each in guarantees)


def test_guarantees_that_give_no_constant():
    short = vt.Renyi([3], [0.1], adjacency="add-remove")
    for each in vt.ApproxDP(1, 1e-9, "gaussian"), vt.Kappa(0.1), vt.Public(), short:
        assert kappa_odd(each) == math.inf
    assert kappa_odd(vt.Renyi([1, 1.5], [0.1, 0.2])) == math.inf


@pytest.mark.parametrize("rho", [0.25, 1, 5])
def test_a_weak_guarantee_about_halves_kappa(rho):
    kappa = budget(vt.ZCDP(rho), 1, 1, "sharp")
    assert kappa_odd(vt.ZCDP(rho)) == pytest.approx((kappa + min(1, rho / 2)) / 2, rel=1e-14)
