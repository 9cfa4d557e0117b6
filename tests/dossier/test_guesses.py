"""The page's two numbers on a budget, against mechanisms whose privacy is known exactly."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import vantrees as vt
from vantrees.dossier.guesses import best_guess, is_sure, odds_factor

ORDERS = np.r_[1.001, 1.1, 1.5, np.arange(2, 30)]


def renyi(p, q, order):
    return max(
        np.log((a**order * b ** (1 - order)).sum()) / (order - 1) for a, b in [(p, q), (q, p)]
    )


def guarantees(p, q):
    """Each holds for the two laws, by its definition. The divergences fall per order beyond 30."""
    losses = np.log(p / q)
    epsilon = np.abs(losses).max() / 2
    delta = max(np.maximum(a - math.exp(epsilon) * b, 0).sum() for a, b in [(p, q), (q, p)])
    rho = max((p * losses).sum(), -(q * losses).sum(), 2 * epsilon / 29)
    rho = max(rho, *(renyi(p, q, a) / a for a in ORDERS))
    curve = vt.Renyi([2, 8], [renyi(p, q, 2), renyi(p, q, 8)])
    return vt.PureDP(2 * epsilon), vt.ApproxDP(epsilon, delta), vt.ZCDP(rho), curve


@pytest.mark.parametrize("seed", range(40))
def test_no_mechanism_tells_more(seed):
    p, q = np.random.default_rng(seed).dirichlet(np.full(2 + seed % 4, 3.0 + seed), 2)
    for guarantee in guarantees(p, q):
        assert np.maximum(p, q).sum() / 2 <= best_guess(guarantee)
        beyond = p[p / q > odds_factor(guarantee) * (1 + 1e-12)].sum()
        assert beyond <= (0 if is_sure(guarantee) else 0.05)


@pytest.mark.parametrize("epsilon", [0.01, 0.5, 1, 3])
def test_randomised_response_attains_the_best_guess(epsilon):
    right = 1 / (1 + math.exp(-epsilon))
    p = np.array([right, 1 - right])
    kl = stats.entropy(p, p[::-1])
    for own in vt.PureDP(epsilon), vt.ZCDP(kl), vt.Renyi([4], [renyi(p, p[::-1], 4)]):
        assert right <= best_guess(own) < right + 0.001
    right += 0.01 * (1 - right)  # once in a hundred it tells the truth openly
    assert right <= best_guess(vt.ApproxDP(epsilon, 0.01)) < right + 0.001


@pytest.mark.parametrize("mu", [0.1, 1, 3])
def test_gaussian_noise(mu):
    right = stats.norm.cdf(mu / 2)
    assert right <= best_guess(vt.GaussianDP(mu)) < right + 0.001
    assert best_guess(vt.ZCDP(mu**2 / 2)) > right + 0.001  # zCDP allows worse than this noise
    loss = stats.norm(mu**2 / 2, mu).isf(0.05)
    chernoff = optimize.minimize_scalar(
        lambda t: (1 + t) * mu**2 / 2 + math.log(20) / t, bounds=(0.01, 100)
    )
    for own in vt.GaussianDP(mu), vt.ZCDP(mu**2 / 2):
        assert loss < math.log(odds_factor(own)) == pytest.approx(chernoff.fun)


@pytest.mark.parametrize(
    ("guarantee", "guess", "odds"),
    [
        (vt.ZCDP(0), 0.5, 1),
        (vt.PureDP(0), 0.5, 1),
        (vt.PureDP(1e9), 1, math.inf),
        (vt.ZCDP(1e30), 1, math.inf),
        (vt.ApproxDP(0, 0.1001), 0.551, math.inf),
        (vt.Kappa(0.1), 1, math.inf),
        (vt.Public(), 1, math.inf),
    ],
)
def test_the_ends(guarantee, guess, odds):
    assert guess <= best_guess(guarantee) <= guess + 0.001
    assert odds_factor(guarantee) == pytest.approx(odds)
