"""The mechanisms, by simulation."""

import math

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

import vantrees as vt

NAMES = ["privunit2", "privunitg", "gaussian", "laplace"]
DRAWS = 40_000


def unit(dim):
    vector = np.random.default_rng(dim).normal(size=dim)
    return vector / np.linalg.norm(vector)


def errors_of_the_mean(values, expected):
    return (
        np.abs(values.mean(axis=0) - expected) / (values.std(axis=0) + 1e-12) * len(values) ** 0.5
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("dim", "epsilon"), [(1, 1), (2, 0.3), (3, 6), (20, 3), (20, 25)])
def test_releases_are_unbiased_with_the_stated_distortion(name, dim, epsilon):
    mechanism, x = vt.mechanism(name, dim=dim, epsilon=epsilon), unit(dim)
    released = mechanism.sample(np.tile(x, (DRAWS, 1)), seed=0)
    distances = np.linalg.norm(released - x, axis=1)
    assert errors_of_the_mean(released, x).max() < 4.5
    assert errors_of_the_mean(distances**2, mechanism.distortion) < 4.5
    near, far = mechanism.distances
    margin = 4.5 * distances.std() / DRAWS**0.5
    assert near - margin <= distances.mean() <= far + margin


@pytest.mark.parametrize("name", ["privunit2", "privunitg", "laplace"])
@pytest.mark.parametrize("dim", [1, 2, 30, 10**9])
@pytest.mark.parametrize("epsilon", [1e-6, 1, 10, 100, 1e6])
def test_no_pure_mechanism_beats_the_optimum_and_privunit2_meets_it(name, dim, epsilon):
    least = vt.protection(dim, epsilon).distortion
    found = vt.mechanism(name, dim=dim, epsilon=epsilon).distortion
    assert found >= least
    assert name != "privunit2" or found == pytest.approx(least, rel=1e-11)


@pytest.mark.parametrize("name", ["privunit2", "privunitg"])
def test_opposite_inputs_change_the_density_by_e_to_the_epsilon_and_no_more(name):
    mechanism, x = vt.mechanism(name, dim=5, epsilon=2), unit(5)
    one, other = (mechanism.sample(np.tile(sign * x, (200_000, 1)), seed=1) @ x for sign in (1, -1))
    edges = np.quantile(np.append(one, other), np.linspace(0, 1, 16))
    ratios = np.log(np.histogram(one, edges)[0] / np.histogram(other, edges)[0])
    assert np.abs(ratios).max() == pytest.approx(2, abs=0.06)


def test_privunitg_takes_its_best_threshold():
    def distortion(s):
        u = math.expm1(1) * stats.norm.pdf(s) / (1 + math.expm1(1) * stats.norm.sf(s))
        return 100 / u**2 + s / u - 1

    best = optimize.minimize_scalar(distortion, bounds=(-3, 3)).fun
    assert vt.mechanism("privunitg", dim=100, epsilon=1).distortion == pytest.approx(best)
    assert best == pytest.approx(633.002, abs=1e-3)


def test_privunitg_is_exact_where_its_formula_cancels():
    release = vt.mechanism("privunitg", dim=1, epsilon=1e6)
    with mpmath.workdps(50):
        s, odds = mpmath.mpf(release._threshold), mpmath.expm1(10**6)
        u = odds * mpmath.npdf(s) / (1 + odds * mpmath.ncdf(-s))
        assert abs(release.distortion / (1 / u**2 + s / u - 1) - 1) < 1e-14


@pytest.mark.parametrize("name", NAMES)
def test_the_range_of_the_distance_is_never_empty(name):
    near, far = vt.mechanism(name, dim=10**12, epsilon=1).distances
    assert near < far < near * (1 + 1e-10)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("epsilon", [1e-6, 100, 1e6])
def test_a_long_vector_is_sampled_at_any_level(name, epsilon):
    mechanism, x = vt.mechanism(name, dim=300_000, epsilon=epsilon), unit(300_000)
    released = mechanism.sample(x, seed=3)
    assert np.sum((released - x) ** 2) == pytest.approx(mechanism.distortion, rel=0.03)
    assert (mechanism.sample(x, seed=3) == released).all()


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [([1, 1, 0], "norm 1.41"), ([1, 0], "3 entries"), ([1, 0, np.nan], "finite")],
)
def test_only_unit_vectors_are_released(vectors, cause):
    with pytest.raises(vt.InputError, match=cause):
        vt.mechanism("privunit2", dim=3, epsilon=1).sample(vectors)
