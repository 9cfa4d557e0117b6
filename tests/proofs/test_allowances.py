"""A sender's allowance, against the table and the formulas of docs/mathematics/sharp.md."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import optimize

import vantrees as vt
from tests.proofs.test_clipping import by_quadrature
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules
from vantrees.study.score_rows import SCORE_SHAPES

GAMMA = KAPPA = math.sinh(0.4) ** 2
ODD = math.tanh(0.4) ** 2
client = partial(vt.Client, fisher=1, privacy=vt.PureDP(0.8))


def of(*clients, setting="federated"):
    return allowance(Senders(clients, 4, Rules("sharp", setting))[0], 4)


@pytest.mark.parametrize(
    ("shape", "trace", "odds"),
    [
        ("any", 9 * KAPPA, 9 * KAPPA * (1 + GAMMA)),
        ("scalar-noise", 9 * KAPPA, 9 * GAMMA),
        ("gaussian-noise", 9 * ODD, 9 * ODD * (1 + GAMMA)),
        ("gaussian-scalar", 9 * ODD, 9 * GAMMA),
    ],
)
def test_the_limits_on_sums(shape, trace, odds):
    assert of(client(n=9, score_shape=shape))[1:] == pytest.approx((trace, odds))


def test_with_delta_only_a_known_shape_limits_the_odds():
    approximate, own = partial(client, n=9, privacy=vt.ApproxDP(0, 0.5)), 3
    assert of(approximate()) == pytest.approx((27 / 28, math.inf, math.inf))
    assert of(approximate(score_shape="gaussian")).odds == pytest.approx(own * (9 + 3 * 13.5**0.5))


@pytest.mark.parametrize("n", [1, 9, 1000])
def test_the_gaussian_cap_is_that_of_the_best_threshold(n):
    def cap(t):
        mean, square, _, cross = by_quadrature(1, t)
        return 1 - (1 - cross) ** 2 / (square + n * GAMMA * mean**2 + GAMMA * (square - mean**2))

    best = optimize.minimize_scalar(cap, bounds=(0, 5)).fun
    assert of(client(n=n, score_shape="gaussian-noise")).cap == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("shape", SCORE_SHAPES)
def test_a_curator_of_alike_sites_is_one_large_site(shape):
    sites = client(n=4, count=3, score_shape=shape), client(n=5, score_shape=shape)
    assert np.allclose(of(*sites, setting="curator"), of(client(n=17, score_shape=shape)))


def test_stated_tails_do_not_change_the_shape():
    """A study's `score` also reaches clients with delta = 0, and discrete models."""
    assert of(client(n=9, privacy=vt.ApproxDP(0.8, 0, score="fixed-design"))) == of(client(n=9))


@pytest.mark.parametrize("shape", SCORE_SHAPES)
@pytest.mark.parametrize("unit", ["record", "client"])
def test_a_client_has_its_own_allowance_beside_one_of_another_rank(shape, unit):
    privacy = vt.ZCDP(0.05, unit=unit)
    clients = [
        vt.Client(n=100, privacy=privacy, factor=np.eye(6)[:rank], score_shape=shape)
        for rank in (1, 6, 3)
    ]
    together = Senders(clients, 6, Rules()).each(lambda sender: allowance(sender, 6))
    alone = [list(allowance(Senders([client], 6, Rules())[0], 6)) for client in clients]
    assert together.tolist() == alone
