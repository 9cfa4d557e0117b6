"""A seeded part of benchmarks/channels.py and benchmarks/sharp.py, and their oracles."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import vantrees as vt
from benchmarks import channels, cut_records, known_channels, sharp
from benchmarks.channels import FAMILIES, ROUNDING
from benchmarks.cut_records import SHAPES


@pytest.mark.parametrize("family", FAMILIES)
def test_no_channel_passes_more_than_the_checker_allows(family):
    """The guarantees take turns at the shapes, so that a family meets all of both."""
    kinds, step = FAMILIES[family][1], 2 if "optimised" in family else 1
    found = [
        channels.largest_ratios(family, kinds[seed % len(kinds)], [seed], steps=12)
        for seed in range(0, 2 * len(SHAPES), step)
    ]
    assert 0.5 < np.max(found) <= 1 + ROUNDING


def test_the_information_of_a_noisy_sum_is_that_of_quadrature():
    p, n, mu = 0.2, 3, 0.7
    counts = np.arange(n + 1)
    chances, scores = stats.binom.pmf(counts, n, p), (counts - n * p) / math.sqrt(p * (1 - p))

    def density(t):
        joint = chances * np.exp(-((t - mu * counts) ** 2) / 2) / math.sqrt(2 * math.pi)
        return (joint @ scores) ** 2 / joint.sum()

    noise = known_channels.noise_law("Gaussian", mu, 100)
    found = known_channels.of_noisy_sum([(cut_records.bernoulli(p), n, 100)], noise, step=1e-3)
    assert found == pytest.approx(integrate.quad(density, -12, 14)[0], rel=1e-4)


@pytest.mark.parametrize("name", ["Laplace", "staircase"])
def test_the_noise_is_as_private_as_it_is_said_to_be(name):
    logs = np.log(known_channels.noise_law(name, 0.8, 24))
    losses = [abs(logs[shift:] - logs[:-shift]).max() for shift in range(1, 25)]
    assert max(losses) == pytest.approx(0.8)


def test_the_ideal_protocol_has_the_information_of_its_noisy_sum():
    rows, cells = np.array([[0.3], [1], [4]]), cut_records.gaussian_cells(np.linspace(-4, 4, 400))
    groups = [(cut_records.person(cells, [row]), 30, 60) for row in rows]
    exact = known_channels.of_noisy_sum(
        groups, known_channels.noise_law("Gaussian", 0.3, 60), step=0.1
    )
    linear = sharp.clipped_information(np.tile(rows, (30, 1)), np.array([[1 / 3]]), 0.3**2 / 2)
    assert linear.item() == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("rho", [0.001, 0.5])
@pytest.mark.parametrize("covariate", ["normal", "evenly split"])
def test_the_ideal_protocol_is_within_two_percent_of_the_floor(tmp_path, covariate, rho):
    assert 1 <= sharp.one_covariate(covariate, 1000, rho, tmp_path, sites=1) <= 1.02


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_the_floor_of_unlike_sites_is_below_the_ideal_protocol(tmp_path, rank):
    rng = np.random.default_rng(rank)
    table = pd.DataFrame(rng.exponential(size=(200, 3)), columns=list("abc"))
    table.assign(site=table.a + rng.random(200) > 1).to_csv(path := tmp_path / "table.csv")
    box = dict.fromkeys(["intercept", *"abc"], 5)
    study, ideal = sharp.compared(path, "site", box, list("abc")[:rank], 1, 0.05)
    assert 1 <= ideal / vt.lower_bound(study).value < 1.4


def test_a_few_people_drawn_from_a_table_have_no_fixed_design(tmp_path):
    """Each site publishes its two people with chance delta. A person informs one coefficient, and
    after k of them its posterior variance is 1 / (1 + k)."""
    dim, sites, delta = 8, 10**4, 0.01
    names = [f"x{j}" for j in range(dim)]
    pd.DataFrame(np.tile(np.eye(dim), (3, 1)), columns=names).to_csv(path := tmp_path / "table.csv")
    model = {"name": "linear-regression", "data": path, "sigma": 1, "intercept": "none"}
    study = {
        "model": model | {"covariates": names},
        "prior": {"gaussian": 1},
        "privacy": {"epsilon": 0, "delta": delta},
        "clients": [{"n": 2, "count": sites}],
    }
    published = np.arange(300)
    people, share = 2 * published + 1, 1 / dim
    variances = (1 - (1 - share) ** people) / (people * share)  # the mean of 1 / (1 + binomial)
    risk = dim * stats.binom.pmf(published, sites, delta) @ variances
    assert vt.lower_bound(vt.load(study)).value <= risk
