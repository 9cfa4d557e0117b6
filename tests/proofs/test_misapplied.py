"""Five ways to misapply the sharp bound. A channel beats each mistake, and not the checker."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import optimize

import vantrees as vt
from benchmarks import channels, cut_records, known_channels
from benchmarks.cut_records import Record, bernoulli, information, with_rows
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules


def checked(client, rank=1, bound=channels.from_information):
    """The checker's D at Y = I."""
    return bound(Senders([client], rank, Rules())[0], np.eye(rank))


def split_bound(chances, scores, f, n, rho):
    """n E (s - f)^2 + gamma E (sum |f|)^2, which is valid if E f = 0."""
    noise = n * (n - 1) * (chances @ abs(f)) ** 2 + n * chances @ f**2
    return n * chances @ (scores - f) ** 2 + gamma(vt.ZCDP(rho)) * noise


def with_gaussian_noise(records, copies, rho, width=1):
    """The information in the best noisy sum of clipped scores."""
    noise = known_channels.noise_law("Gaussian", math.sqrt(2 * rho), width)
    groups = [(record, copies, width) for record in records]
    return known_channels.at_best_clip(
        partial(known_channels.of_noisy_sum, groups, noise), 1 / width
    )


def revealed(data, delta):
    """The information, if the data are shown with chance delta. That is (0, delta)-DP."""
    shown = np.eye(len(data.chances))
    return np.trace(information(data, np.c_[delta * shown, np.full(len(shown), 1 - delta)]))


def test_a_symmetric_clip_on_a_skewed_score():
    record, n, rho = bernoulli(0.01), 10_000, 1e-4
    passed, s = with_gaussian_noise([record], n, rho), record.scores[:, 0]
    clips = np.geomspace(1e-3, 10, 500)
    mistaken = min(split_bound(record.chances, s, s - s.clip(-c, c), n, rho) for c in clips)
    assert passed / mistaken == pytest.approx(1.47, abs=0.01)
    client = with_rows(np.ones((1, 1)), is_gaussian=False)(n=n, privacy=vt.ZCDP(rho))
    assert passed <= min(checked(client), checked(client, bound=channels.from_rows))


def test_the_scalar_constant_for_a_random_design():
    passed = revealed(Record(np.full(6, 1 / 6), np.r_[np.eye(3), -np.eye(3)]), 0.01)
    client = partial(vt.Client, n=1, fisher=1 / 3, privacy=vt.ApproxDP(0, 0.01))
    assert passed / checked(client(score_shape="scalar-noise"), 3) == pytest.approx(1.49, abs=0.01)
    assert passed <= checked(client(), 3)


def test_the_scalar_constant_for_the_sum_of_a_client():
    passed = revealed(cut_records.person(bernoulli(0.5), np.eye(3)), 0.01)
    client = partial(vt.Client, score_shape="scalar-noise")
    as_one_record = client(n=1, fisher=1, privacy=vt.ApproxDP(0, 0.01))
    assert passed / checked(as_one_record, 3) == pytest.approx(1.49, abs=0.01)
    assert passed <= checked(
        client(n=3, fisher=1 / 3, privacy=vt.ApproxDP(0, 0.01, unit="client")), 3
    )


def test_the_gaussian_cap_for_a_binary_score():
    n, rho = 200, 2e-5
    passed = with_gaussian_noise([bernoulli(0.5)], n, rho)
    client = partial(vt.Client, n=n, fisher=1, privacy=vt.ZCDP(rho))
    assert passed / checked(client(score_shape="gaussian")) == pytest.approx(math.pi / 2, abs=0.01)
    assert passed <= checked(client()) < 1.001 * passed


def test_a_free_function_of_the_arm_where_the_allocation_is_known():
    """A 1:1 trial with event rates of 1/5 and 1/9, and the efficient score of its odds ratio."""
    n, rho, rates = 300, 0.001, np.array([1 / 5, 1 / 9])
    rows = np.array([[-2], [2]]) / np.sqrt(rates * (1 - rates))[:, None]
    arms = [cut_records.person(bernoulli(p), [row]) for p, row in zip(rates, rows, strict=True)]
    chances, scores = map(np.concatenate, zip(*arms, strict=True))
    patient, s = Record(chances / 2, scores), scores[:, 0]

    def bound(x, is_free):
        f, b = x[:4] - patient.chances @ x[:4], is_free * x[4] * np.array([1, 1, -1, -1])
        return split_bound(patient.chances, s + b, f, n, rho)

    right, mistaken = (
        optimize.minimize(bound, np.r_[s, 0], (is_free,), "Powell").fun for is_free in (0, 1)
    )
    passed = with_gaussian_noise([patient], n, rho, width=16)
    assert 1.5 * mistaken < passed <= right < 1.02 * passed
    client = with_rows(rows, is_gaussian=False)(n=n, privacy=vt.ZCDP(rho))
    assert passed <= checked(client)
    in_equal_arms = with_gaussian_noise(arms, n // 2, rho, width=16)
    assert passed <= in_equal_arms <= checked(client, bound=channels.from_rows)


def test_a_delta_of_one_after_the_add_remove_conversion():
    epsilon, delta = 0.1, 0.99
    passed = revealed(bernoulli(0.5), delta)  # no record shows nothing, so it holds for add-remove
    mistaken = math.cosh(epsilon) ** 2 / (1 - (1 + math.exp(epsilon)) * delta) ** 2 - 1
    assert mistaken / (1 + mistaken) < 0 < passed
    privacy = vt.ApproxDP(epsilon, delta, adjacency="add-remove")
    assert passed <= checked(vt.Client(n=1, fisher=1, privacy=privacy)) == pytest.approx(1)
