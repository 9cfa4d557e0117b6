"""The accountant, the releases and the server rules that every experiment shares."""

import math

import mpmath
import numpy as np
import pytest
import torch
from scipy import integrate, stats

from vantrees import InputError, VantreesError
from vantrees.privacy import accountant
from vantrees.protocols import server_rules as rules
from vantrees.protocols.releases import (
    Channel,
    clip_factors,
)
from vantrees.tensors import devices


def channel(budgets, seed=0):
    return Channel(budgets, devices.Random(seed, torch.device("cpu")))


@pytest.mark.parametrize(("epsilon", "mu"), [(0.1, 0.3), (1, 1), (5, 2), (30, 6)])
def test_delta_is_the_hockey_stick_divergence(epsilon, mu):
    def excess(x):
        return stats.norm.pdf(x, mu) - math.exp(epsilon) * stats.norm.pdf(x)

    direct = integrate.quad(excess, epsilon / mu + mu / 2, 60, epsabs=0)[0]
    assert accountant.delta_at(epsilon, mu) == pytest.approx(direct, rel=1e-7)


@pytest.mark.parametrize("epsilon", [1e-6, 0.5, 10, 1e3, 1e6])
@pytest.mark.parametrize("delta", [1e-50, 1e-30, 1e-10, 1e-5, 0.5])
def test_calibration_spends_the_budget_and_no_more(epsilon, delta):
    def exact(mu):
        with mpmath.workdps(80):
            half, ratio = mpmath.mpf(mu) / 2, epsilon / mpmath.mpf(mu)
            return mpmath.ncdf(half - ratio) - mpmath.exp(epsilon) * mpmath.ncdf(-half - ratio)

    mu = accountant.mu_for(epsilon, delta)
    assert exact(mu) <= delta < exact(mu * 1.00001)


@pytest.mark.parametrize(("epsilon", "std"), [(0.5, 1176.650), (1, 624.254), (10, 83.647)])
def test_noise_on_a_sum_clipped_to_ten_over_seventy_rounds(epsilon, std):
    sent = channel([accountant.mu_for(epsilon, 1e-5)]).release(torch.zeros(1, 1, 1), 20.0, 1 / 70)
    assert sent.std.item() == pytest.approx(std, abs=1e-3)


@pytest.mark.parametrize(("epsilon", "delta"), [(0, 0.1), (math.inf, 0.1), (1, 0), (1, 1)])
def test_a_budget_must_be_finite_and_positive(epsilon, delta):
    with pytest.raises(InputError):
        accountant.mu_for(epsilon, delta)


def test_each_client_adds_its_own_noise():
    sent = channel([0.5, 2, math.inf, 0]).release(torch.ones(20_000, 4, 2), 3.0, 0.25)
    assert sent.values.std(dim=(0, 2)).tolist() == pytest.approx([12, 3, 0, 0], rel=0.02)
    assert sent.values[0, 2:, 0].tolist() == [1, 0]
    assert abs(np.corrcoef(sent.values[:, :2, 0].numpy().T)[0, 1]) < 0.03


def test_a_release_over_the_budget_is_refused():
    line = channel([2.0])
    for _ in range(7):
        line.release(torch.zeros(1, 1, 1), 1.0, 1 / 7)
    assert line.accountant.mu == pytest.approx(2)
    with pytest.raises(VantreesError, match="release 8"):
        line.release(torch.zeros(1, 1, 1), 1.0, 1e-6)


def test_clipping_shortens_only_what_is_too_long():
    assert clip_factors(torch.tensor([0.0, 1, 8]), 2.0).tolist() == [1, 1, 0.25]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize("device", ["cuda", torch.device("cuda"), torch.device("cuda:1")])
def test_cuda_without_a_gpu_is_refused(device):
    with pytest.raises(InputError, match="no GPU"):
        devices.chosen(device)


def test_only_a_device_that_exists_and_is_supported_is_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    given = "auto", "cpu", torch.device("cuda:1")
    assert [str(devices.chosen(device)) for device in given] == ["cuda", "cpu", "cuda:1"]
    for name, message in ("cuda:2", "last GPU here is cuda:1"), ("mps", "not supported"):
        with pytest.raises(InputError, match=message):
            devices.chosen(torch.device(name))


@pytest.mark.parametrize("rule", rules.RULES)
def test_every_rule_descends_a_bowl_alike_on_arrays_and_tensors(rule):
    ends = []
    for point in np.array([[1.0, -2]]), torch.tensor([[1.0, -2]], dtype=torch.float64):
        server = rules.Server(rule, rules.Settings(adaptivity=0.1))
        for _ in range(500):
            point = point - 0.05 * server.step(point)
        ends.append(np.asarray(point))
    assert np.abs(ends[0]).max() < 1e-6
    np.testing.assert_allclose(*ends, rtol=1e-6)


def test_the_sofim_rules_apply_the_inverse_of_the_proxy():
    first, second = np.random.default_rng(0).normal(size=(2, 5))
    before, now = 0.2 * first, 0.16 * first + 0.2 * second
    for rule, along, vector in (
        ("sofim", now, second),
        ("sofim-momentum", now, now),
        ("sofim-lagged", before, second),
    ):
        server = rules.Server(rule, rules.Settings(beta=0.8, damping=0.3))
        server.step(first)
        expected = np.linalg.solve(np.outer(along, along) + 0.3 * np.eye(5), vector)
        np.testing.assert_allclose(server.step(second), expected)


@pytest.mark.parametrize(
    ("rule", "multiple", "sign"), [("sofim", 0.5, -1), ("sofim", 2, 1), ("sofim-lagged", 0.5, 1)]
)
def test_sofim_steps_uphill_below_the_stated_damping(rule, multiple, sign):
    rng, dim = np.random.default_rng(0), 1000
    gradient = np.full(dim, 0.03)
    server = rules.Server(rule, rules.Settings(damping=multiple * rules.uphill_damping(0.9, dim)))
    steps = [server.step(gradient + rng.normal(size=dim)) for _ in range(1000)]
    assert np.sign(np.mean(steps[50:], axis=0) @ gradient) == sign
