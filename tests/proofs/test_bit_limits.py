"""The limits on bits, against quantisers whose information is known exactly."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import norm

import vantrees as vt
from benchmarks.bits import by_cvxpy, random_problem
from benchmarks.channels import seen_by, upper
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.privacy.bits import nats
from vantrees.proofs.bit_limits import BitLimit
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules


def floor(dim=1, n=1, fisher=1.0, shape="gaussian", **own):
    client = vt.Client(n=n, fisher=fisher, score_shape=shape, **own)
    return vt.lower_bound(vt.Problem([client], vt.PriorInformation(0), parameters=dim))


def cells(edges):
    """For a standard Gaussian score: each cell's chance, and the score's integral over it."""
    edges = np.r_[-np.inf, edges, np.inf]
    return np.diff(norm.cdf(edges)), -np.diff(norm.pdf(edges))


def lloyd_max(bits):
    """The information of the best quantiser with 2^bits cells."""
    edges = math.sqrt(3) * norm.ppf(np.arange(1, 2**bits) / 2**bits)
    for _ in range(60):
        chances, sums = cells(edges)
        edges = np.convolve(sums / chances, [0.5, 0.5], "valid")
    return float(sums @ (sums / chances))


@pytest.mark.parametrize(("bits", "known"), [(1, 2 / math.pi), (2, 0.8825), (3, 0.9655)])
def test_the_best_quantiser_of_a_gaussian_mean_is_a_little_above_the_floor(bits, known):
    assert (passed := lloyd_max(bits)) == pytest.approx(known, abs=1e-4)
    bound = floor(n=7, bits=bits)
    assert bound.value == pytest.approx(1 / 7 / (1 - 4.0**-bits))
    assert 1 < 1 / 7 / passed / bound.value < 1.18


def test_no_split_of_the_bits_between_two_unlike_coordinates_beats_the_floor():
    fisher, passed = np.array([1, 9]), {bits: lloyd_max(bits) for bits in (1, 2, 3)}
    best = min((1 / fisher) @ [1 / passed[k], 1 / passed[4 - k]] for k in (1, 2, 3))
    assert 1 < best / floor(2, fisher=fisher, bits=4).value < 1.1


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_sending_a_category_attains_the_limit_for_any_score(bits):
    """At the uniform law on 16 categories, a partition has 2^bits - 1 whole directions. Shared
    randomness spreads them evenly over the 15."""
    scores = 4 * np.linalg.svd(np.ones((1, 16)))[2][1:].T
    means = scores.reshape(2**bits, -1, 15).mean(axis=1)
    share = np.square(means).sum(axis=1).mean() / 15
    assert floor(15, shape="any", bits=bits).value == pytest.approx(15 / share)


@pytest.mark.parametrize("epsilon", [0.1, 1, 3, 8])
def test_randomised_response_on_a_sign_is_near_the_floor_for_both_limits(epsilon):
    passed = 2 / math.pi * math.tanh(epsilon / 2) ** 2
    assert 1 <= 1 / passed / floor(bits=1, privacy=vt.PureDP(epsilon)).value < 1.58


def test_no_conversation_of_two_clients_beats_their_floor():
    """A says a bit, B answers by it, and A says a second bit by both. Enumerated by thresholds."""
    chances, sums = cells(edges := np.array([-0.98, -0.3, 0, 0.98]))
    above, most = np.arange(5) > np.arange(len(edges))[:, None], 0
    for first, *rest in itertools.product(range(4), repeat=5):
        information = 0
        for one, two, three in itertools.product((0, 1), repeat=3):
            a = (above[first] == one) & (above[rest[2 + (one ^ two)]] == three)
            b = above[rest[one]] == two
            if a.any():
                score = sums @ a / (chances @ a) + sums @ b / (chances @ b)
                information += (chances @ a) * (chances @ b) * score**2
        most = max(most, information)
    clients = [vt.Client(n=1, fisher=1, bits=bits, score_shape="gaussian") for bits in (2, 1)]
    assert 1 < 1 / most / vt.lower_bound(vt.Problem(clients, vt.PriorInformation(0))).value < 1.2


def test_random_covariates_can_pass_more_than_a_gaussian_sum_allows():
    """A record measures one of 16 coordinates. Five bits say which, and the residual's sign."""
    risk = 16 / (2 / math.pi)
    assert floor(16, shape="gaussian-noise", bits=5).value < risk < floor(16, bits=5).value


@pytest.mark.parametrize("n", [4, 5, 7, 11])
def test_the_nats_cover_the_entropy_that_drawn_rows_take_away(n):
    """By enumeration, for four rows. Where each has a direction to itself, most is taken."""
    copies, drawn = divmod(n, 4)
    for table in np.eye(4), np.random.default_rng(n).standard_t(2, (4, 3)):
        z = 2 * np.linalg.qr(table)[0]
        counts = (np.bincount(x, minlength=4) for x in itertools.product(range(4), repeat=drawn))
        lost = -np.mean([np.linalg.slogdet(z.T * (copies + k) @ z / n)[1] for k in counts])
        assert lost - 1e-12 <= nats(0, z.shape[1], n, 4) <= z.shape[1] / (2 * copies**2)


@pytest.mark.parametrize(("dim", "bits"), [(1, 3), (8, 2), (64, 64), (4000, 16), (20, 200)])
def test_the_floor_follows_the_known_rate(dim, bits):
    value = floor(dim, n=30, count=10, bits=bits).value
    assert value == pytest.approx(dim / 300 / (1 - 4 ** (-bits / dim)), rel=1e-6)
    assert 1 / math.log(4) < value / (dim / 300 * max(1, dim / bits)) <= 4 / 3 + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_the_floor_is_the_optimum_of_the_program(seed):
    problem = random_problem(np.random.default_rng(seed), is_diagonal=seed % 2)
    bound = vt.lower_bound(problem)
    assert -1e-7 < 1 - bound.value / by_cvxpy(problem) < 3e-6
    assert vt.verify(bound.certificate, exact=True)


def test_privacy_and_bits_together_cost_more_than_either():
    fisher, privacy = [1, 1, 30, 30, 100, 100], vt.ZCDP(0.3)
    bound = floor(6, 100, fisher, "gaussian-scalar", privacy=privacy, bits=4)
    assert bound.value > 1.01 * max(bound.comparisons["no_bits"], bound.comparisons["no_privacy"])
    assert bound.value == pytest.approx(by_cvxpy(bound.problem), rel=1e-5)
    assert bound.clients[0].limit == "privacy and bits"


def test_no_prices_take_the_term_below_shares_that_are_allowed():
    rng = np.random.default_rng(5)
    (sender,) = Senders([vt.Client(n=1, fisher=1, bits=2, score_shape="gaussian")], 3, Rules())
    y = np.array([1, 0.8, 0.1])
    shares = 1 - np.array([0.8, 1 / 0.8]) / 4  # reverse water-filling: they multiply to 4^-2
    truth, kind = shares @ y[:2] ** 2, BitLimit()
    for seen in seen_by(sender, y), seen_by(sender, np.diag(y), ArbBalls):
        assert upper(kind, seen) == pytest.approx(truth, rel=1e-9)
        for _ in range(30):
            prices = rng.choice([0, -1, 5e-324, 1e-9, 0.01, 0.2, 1, 1e160, 1e308], 3)
            assert upper(kind, seen, prices) >= truth * (1 - 1e-15)


def test_the_ends_of_the_range():
    assert floor(3, bits=0).value == math.inf
    for bits in 81, 1100, 10**18:
        assert floor(3, bits=bits).value == pytest.approx(3)
        assert floor(3, shape="any", bits=bits).clients[0].limit == "sample size"
