"""The constants that hold at every value of a record, against laws whose distances are known."""

import itertools
import math

import numpy as np
import pytest
from scipy import special

import vantrees as vt
from vantrees.privacy.worst_case import prices


def kappa(guarantee):
    spread, size = prices(guarantee)[1]
    assert spread == 0
    return size


def apart(laws):
    return max(((p - other) ** 2 / q).sum() / 4 for p, other, q in itertools.permutations(laws))


@pytest.mark.parametrize("epsilon", [0.01, 0.5, math.log(2), 1, 4])
def test_the_pure_constant_is_attained(epsilon):
    ratio = math.exp(epsilon)
    three = (np.eye(3) * (ratio - 1) + 1) / (ratio + 2)
    two = np.array([[ratio, 1], [1, ratio], [1, ratio]]) / (ratio + 1)
    assert kappa(vt.PureDP(epsilon)) == pytest.approx(max(apart(three), apart(two)), rel=1e-9)
    assert kappa(vt.PureDP(epsilon / 2, adjacency="add-remove")) == kappa(vt.PureDP(epsilon))


@pytest.mark.parametrize("mu", [0.01, 0.3, 1, 3])
def test_gaussian_laws_on_a_triangle_nearly_attain_theirs(mu):
    triangle = (math.exp(mu**2) - math.exp(mu**2 / 2)) / 2
    for privacy in vt.GaussianDP(mu), vt.ZCDP(mu**2 / 2):
        assert triangle <= kappa(privacy) <= triangle * (1 + min(1.2 * mu, 1))
        assert kappa(privacy) < math.expm1(mu**2)  # the published one


def test_no_three_laws_exceed_the_constant_of_their_own_guarantee():
    rng, orders, nearest = np.random.default_rng(0), np.array([1.5, 2, 3, 6, 20]), 0
    for _ in range(300):
        base, size = 3 * rng.standard_normal(4), 10 ** rng.uniform(-2, 0.3)
        logs = special.log_softmax(base + size * rng.standard_normal((3, 4)), axis=1)
        pairs = np.array([(p, p - q) for p, q in itertools.permutations(logs, 2)])
        curve = [special.logsumexp(pairs[:, 0] + (m - 1) * pairs[:, 1], 1).max() for m in orders]
        for privacy in vt.PureDP(pairs[:, 1].max()), vt.Renyi(orders, curve / (orders - 1)):
            nearest = max(nearest, apart(np.exp(logs)) / kappa(privacy))
    assert 0.6 < nearest <= 1


@pytest.mark.parametrize(
    "privacy", [vt.Kappa(0.1), vt.Public(), vt.ApproxDP(1, 0.5), vt.Renyi([1.5], [0.1])]
)
def test_a_guarantee_that_says_too_little_has_none(privacy):
    assert prices(privacy)[1].size == math.inf
