"""The system's entropy as noise: its laws, its tails, and the mechanisms that draw on it."""

import os

import numpy as np
import pytest
from scipy import stats

import vantrees as vt
from vantrees.leakage.mechanisms import MECHANISMS
from vantrees.privacy.entropy import Entropy, with_noise


@pytest.fixture
def seeded(monkeypatch):
    return lambda seed: monkeypatch.setattr(os, "urandom", np.random.default_rng(seed).bytes)


@pytest.mark.parametrize(
    ("name", "shape", "law"),
    [
        ("random", (), stats.uniform),
        ("normal", (), stats.norm),
        ("exponential", (), stats.expon),
        ("laplace", (), stats.laplace),
        ("gamma", (0.5,), stats.gamma(0.5)),
        ("gamma", (5e5,), stats.gamma(5e5)),
    ],
)
def test_the_laws(seeded, name, shape, law):
    seeded(0)
    draws = getattr(Entropy(), name)(*shape, size=(100, 300))
    assert draws.shape == (100, 300)
    assert stats.kstest(draws.ravel(), law.cdf).pvalue > 0.01


def test_the_smallest_draws_are_uniform_too(seeded):
    seeded(0)
    draws = Entropy().random(2**21) * 2**10
    assert stats.kstest(draws[draws < 1], "uniform").pvalue > 0.01


def test_no_tail_is_cut_off(monkeypatch):
    reads = iter([bytes(8)] * 20 + [b"\xff" * 8, b"\x00"])
    monkeypatch.setattr(os, "urandom", lambda count: next(reads))
    assert Entropy().normal(size=1)[0] == pytest.approx(stats.norm.isf(2.0**-221))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_draws_other_noise():
    entropy, (source, sink) = Entropy(), os.pipe()
    entropy.normal(size=1)
    if not (child := os.fork()):
        os._exit(os.write(sink, entropy.normal(size=4).tobytes()))
    os.waitpid(child, 0)
    assert (np.frombuffer(os.read(source, 32)) != entropy.normal(size=4)).all()


def test_the_last_bits_of_a_release_do_not_tell_its_input():
    draws = np.random.default_rng(0).laplace(size=10_000)
    for value in 0.0, 1.0, 0.1:
        sent = with_noise(np.full_like(draws, value), 2.0, draws)
        assert sent == pytest.approx(value + 2 * draws, abs=2.0**-23)
        assert np.gcd.reduce((sent * 2**50).astype(np.int64)) == 2**28


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.parametrize(("dim", "epsilon"), [(1, 1), (3, 1), (20, 8)])
def test_a_mechanism_draws_all_its_noise_from_the_system(seeded, name, dim, epsilon):
    mechanism, x = vt.mechanism(name, dim=dim, epsilon=epsilon), np.full((20_000, dim), dim**-0.5)
    assert (mechanism.sample(x[:200]) != mechanism.sample(x[:200])).any()
    seeded(0)
    errors = mechanism.sample(x) - x
    seeded(0)
    assert (mechanism.sample(x) - x == errors).all()
    assert abs(errors.mean(axis=0)).max() < 4 * (mechanism.distortion / len(x)) ** 0.5
    assert np.square(errors).sum(axis=1).mean() == pytest.approx(mechanism.distortion, rel=0.05)
