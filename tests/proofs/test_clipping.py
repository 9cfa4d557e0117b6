"""The bound from a table's rows, against its definition in docs/mathematics/sharp.md."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special, stats

import vantrees as vt
from benchmarks import channels, cut_records, known_channels
from benchmarks.channels import seen_by, upper
from benchmarks.cut_records import with_rows
from vantrees.numerics import balls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs import residuals
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules

DRAWS = 4000
NODES, WEIGHTS = special.roots_legendre(150)


def enclosure(clients, y, radius, turn, metric):
    (sender,) = Senders(clients, len(y), Rules("sharp", "curator" if clients[1:] else "federated"))
    return upper(Clipping(), seen_by(sender, y), np.r_[radius, turn.flat, metric.flat])


def drawn(rng, client, y, radius, turn, metric):
    """Draws of one site's sum |s - f|^2, A and M."""
    table, root, rank = client.rows_of_score, math.sqrt(gamma(client.privacy)), y.shape[1]
    size, owners = len(table.sizes), np.repeat(np.arange(len(table.sizes)), table.sizes)
    rows = np.zeros((size, table.sizes.max(), rank))
    rows[owners, np.concatenate(list(map(np.arange, table.sizes)))] = table.values @ y
    sampled = rng.integers(size, size=(DRAWS, client.n % size))
    people = np.c_[np.tile(np.arange(size), (DRAWS, client.n // size)), sampled]
    if rank > 1 and not table.is_gaussian:  # each row counts by itself
        people = (people[..., None] * rows.shape[1] + np.arange(rows.shape[1])).reshape(DRAWS, -1)
        rows = rows.reshape(-1, 1, rank)
    phi, dim = rows - rows @ turn, min(rank, rows.shape[1])
    lengths, gauges = (
        np.linalg.norm(x, axis=(1, 2)) / dim**0.5 + 1e-99 for x in (phi, phi @ metric)
    )
    thresholds = (radius * abs(y).max() * root * gauges / lengths**2)[people]
    if table.is_gaussian:
        xi = rng.standard_normal((*people.shape, 1, rows.shape[1]))
        norms = np.linalg.norm(xi @ np.linalg.svd(phi)[0][people, :, :dim], axis=(2, 3))
        s, unclipped = xi @ rows[people], xi @ phi[people]
    else:  # only second moments count
        s, unclipped, norms = rows[people], phi[people], 1
    g = (norms - thresholds).clip(0)
    f, weights = unclipped * (g / norms)[..., None, None], root * gauges[people] * g
    weighted = (f / np.sqrt(weights + 1e-99)[..., None, None]).reshape(DRAWS, -1, rank)
    return ((s - f) ** 2).sum(axis=(1, 2, 3)), weights.sum(axis=1), root**2 * weighted.mT @ weighted


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("is_gaussian", [True, False])
@pytest.mark.parametrize("sizes", [[1] * 6, [3, 1, 2, 2, 1, 1]], ids=["rows", "people"])
@pytest.mark.parametrize("sites", [[6], [2], [15], [4, 6], [8, 6, 8]], ids=str)
def test_the_enclosure_is_just_above_a_simulation_of_its_terms(rank, is_gaussian, sizes, sites):
    """Several sites are a curator's, with two copies of the second under another guarantee."""
    rng = np.random.default_rng([rank, is_gaussian, *sizes, *sites])
    people = np.repeat(np.arange(6), sizes) if max(sizes) > 1 else None
    clients = [
        with_rows(rng.standard_t(5, (sum(sizes), 3)), people, is_gaussian)(
            n=n, count=1 + place % 2, privacy=[vt.ZCDP(0.7), vt.PureDP(0.5)][place % 2]
        )
        for place, n in enumerate(sites)
    ]
    y, (turn, metric) = rng.standard_normal((3, rank)), rng.normal(0, 0.2, (2, rank, rank))
    choices = 1 / abs(y).max(), turn, metric + np.eye(rank)
    parts = [drawn(rng, client, y, *choices) for client in clients for _ in range(client.count)]
    signal, a, m = map(sum, zip(*parts, strict=True))
    draws = signal + a * np.linalg.eigvalsh(m)[:, -1]
    mean, error = draws.mean(), 4 * draws.std() / DRAWS**0.5 + 1e-9 * draws.mean()
    found, traces = enclosure(clients, y, *choices), np.linalg.trace(m)
    assert mean - error <= found
    # The terms of the inequality for E A lambda_max(M). Only the bounds on them leave slack.
    scatter = (m - traces[:, None, None] * np.eye(rank) / rank).var(axis=0).sum()
    terms = signal.mean() + a.mean() * np.linalg.eigvalsh(m.mean(axis=0))[-1]
    terms += a.std() * traces.std() / rank + math.sqrt((1 - 1 / rank) * (a**2).mean() * scatter)
    slack = 1 if sites == [6] and (rank == 1 or people is None) else 2
    assert min(terms, (signal + a * traces).mean()) - error <= found <= slack * terms + error


def test_the_rows_of_one_person_are_sampled_together():
    """One of two people is drawn: one has three alike rows, and the other has nothing to tell."""
    rows, people = np.array([[1.0, 0]] * 3 + [[0, 0]]), np.array([0, 0, 0, 1])
    client = with_rows(rows, people, is_gaussian=False)(n=1, privacy=vt.PureDP(1))
    found = enclosure([client], np.eye(2), 0, np.zeros((2, 2)), np.eye(2))
    assert found >= 3**2 / 2 * math.sinh(0.5) ** 2


def test_one_target_is_exact_but_for_the_grid():
    lengths, n, privacy, clip = np.array([0.2, 1, 3]), 30, vt.ZCDP(0.1), 1.3
    kept, mean, square = (
        np.array([by_quadrature(1, clip / y)[place] * y**power for y in lengths])
        for place, power in [(2, 2), (0, 1), (1, 2)]
    )
    exact = n * kept.mean() + gamma(privacy) * (
        (n * mean.mean()) ** 2 + n * (square - mean**2).mean()
    )
    client, one = with_rows(lengths[:, None])(n=n, privacy=privacy), np.ones((1, 1))
    found = enclosure([client], one, clip / gamma(privacy) ** 0.5, 0 * one, one)
    assert found == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize("shape", ["gaussian-scalar", "scalar-noise", *cut_records.SHAPES[-2:]])
def test_no_noisy_sum_passes_more_from_a_sample_of_the_table(shape):
    """The channel knows who was drawn, and clips to suit them."""
    mu, ratios = 0.8, []
    noise, steps = known_channels.noise_law("Gaussian", mu, 12), np.geomspace(0.01, 1, 8)
    for n in 1, 3, 6, 41:
        one, passed = cut_records.site(np.random.default_rng(n), shape, 1, people=4, cells=20), []
        for sample in itertools.combinations_with_replacement(range(4), n % 4):
            copies = [n // 4 + sample.count(place) for place in range(4)]
            groups = [(record, k, 12) for record, k in zip(one.records, copies, strict=True) if k]
            best = max(known_channels.of_noisy_sum(groups, noise, step, 512) for step in steps)
            passed += [best] * len(set(itertools.permutations(sample)))
        (sender,) = Senders([one.client(n=n, privacy=vt.GaussianDP(mu))], 1, Rules())
        ratios.append(np.mean(passed) / channels.from_rows(sender, np.ones((1, 1)), 15))
    assert 0.5 < max(ratios) <= 1


@pytest.mark.parametrize("is_gaussian", [True, False])
def test_with_nothing_split_off_it_is_all_the_information(is_gaussian):
    client, one = with_rows(np.arange(6.0)[:, None], None, is_gaussian), np.ones((1, 1))
    assert enclosure([client(privacy=vt.ZCDP(0.1))], one, 1, one, one) == pytest.approx(55)


@pytest.mark.parametrize("of_rows", [1e-100, 1, 1e100])
@pytest.mark.parametrize("of_witness", [1e-30, 1, 1e40])
def test_units_do_not_matter(of_rows, of_witness):
    rng = np.random.default_rng(0)
    rows, y, turn = rng.random((8, 3)), rng.random((3, 2)), 0.1 * np.eye(2)
    plain, scaled = (
        enclosure([with_rows(a * rows)(privacy=vt.ZCDP(0.2))], b * y, a, turn, np.eye(2))
        for a, b in [(1, 1), (of_rows, of_witness)]
    )
    assert scaled == pytest.approx(plain * (of_rows * of_witness) ** 2, rel=1e-9, abs=0)


@pytest.mark.parametrize("offset", [1e8, 1e13, 1e15, 1e17])
def test_scores_that_floats_cancel_still_count(offset):
    """The record is as good as public, so D must be at least its exact information."""
    rng, one = np.random.default_rng(0), np.ones((1, 1))
    for _ in range(20):
        row, y = offset + rng.standard_normal(2), np.array([[1 / 3], [-1 / 3 - 2**-54]])
        exact = sum(Fraction(z) * Fraction(entry) for z, entry in zip(row, y.flat, strict=True))
        client = with_rows(row[None])(privacy=vt.PureDP(100))
        assert exact**2 * (1 - 1e-12) <= enclosure([client], y, 0, one, one) < math.inf


def moments(of_law, *given):
    with balls.precision():
        return np.array([moment.near() for moment in of_law(FloatBalls, *given)])


def by_quadrature(dim, t):
    """E (R - t)_+, E (R - t)_+^2, E min(R, t)^2 and E R min(R, t)."""
    x = np.r_[t * (NODES + 1) / 2, t + 10 * (NODES + 1)]
    inside, weights = np.minimum(x, t), np.r_[t * WEIGHTS / 2, 10 * WEIGHTS] * stats.chi.pdf(x, dim)
    return np.array([x - inside, (x - inside) ** 2, inside**2, x * inside]) @ weights


@pytest.mark.parametrize("dim", [1, 2, 3, 20])
def test_the_moments_of_a_residual_are_those_of_quadrature(dim):
    thresholds = np.array([2.0**-60, 1e-5, 0.3, 1, 2.7, 5, math.sqrt(dim) + 10])
    found = moments(residuals.of_gaussian, dim, thresholds).T
    for t, own in zip(thresholds, found, strict=True):
        with balls.precision():
            exact = list(map(float, residuals.of_chi(dim, t)))
        assert exact == pytest.approx(by_quadrature(dim, t)[:3], rel=1e-8, abs=0)
        below, part = divmod(residuals.PER_OCTAVE * math.log2(t), 1)
        ends = [by_quadrature(dim, 2 ** ((below + k) / residuals.PER_OCTAVE)) for k in (0, 1)]
        mean, square, kept, cross = np.array([1 - part, part]) @ ends
        assert own == pytest.approx([mean, square - mean**2, kept, cross], rel=1e-8, abs=0)


@pytest.mark.parametrize("dim", [1, 3, 200])
def test_any_threshold_gives_a_split_of_the_residual(dim):
    """R is the sum of its two parts, so E R^2 = 2 E R min(R, t) - E min(R, t)^2 + E (R - t)_+^2."""
    thresholds = np.array([-1e300, -1, 0, 5e-324, 0.4, 3, 1e300])
    for size, found in (
        (dim, moments(residuals.of_gaussian, dim, thresholds)),
        (1, moments(residuals.of_any, thresholds)),
    ):
        mean, variance, kept, cross = found
        assert (found >= 0).all()
        assert 2 * cross - kept + variance + mean**2 == pytest.approx(size)
