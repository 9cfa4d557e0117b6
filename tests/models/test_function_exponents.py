"""As samples grow, the certified numbers follow the rates of the paper's Table 1."""

import math

import pytest

import vantrees as vt
from tests.models.test_function_classes import curves, regression


def test_pinskers_constant_is_nearly_reached_and_not_passed():
    # (R^2 (2 alpha + 1))^(1/(2 alpha + 1)) (alpha / (pi (alpha + 1) n))^(2 alpha/(2 alpha + 1))
    pinsker = 3 ** (1 / 3) * (2 * math.pi * 1e9) ** (-2 / 3)
    bound = vt.lower_bound(regression({"n": 10**9, "public": True}, radius=1))
    assert 0.9 * pinsker < bound.value < pinsker


def slope(study_of, small, large):
    low, high = (vt.lower_bound(study_of(size)).value for size in (small, large))
    return math.log(high / low) / math.log(large / small)


@pytest.mark.parametrize(("alpha", "d"), [(1, 1), (2, 1), (1.5, 2), (3, 3)])
def test_regression_follows_its_exponents(alpha, d):
    def study(**client):
        return regression(client, smoothness=alpha, dim=d)

    private = -alpha / (alpha + d)
    slopes = [
        slope(lambda n: study(n=n, public=True), 1e8, 1e10),
        slope(lambda m: study(n=1, count=m, rho=0.1), 1e12, 1e15),
        slope(lambda n: study(n=n, count=1e15, rho=1e-5), 10, 100),
        slope(lambda rho: study(n=10, count=1e16, rho=rho), 1e-6, 1e-4),
    ]
    expected = [-2 * alpha / (2 * alpha + d), private, 2 * private, private]
    assert slopes == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("alpha", [1, 2])
def test_functional_means_follow_their_exponents(alpha):
    def independent(points, **client):
        model = {"design": "independent", "curves": "smooth", "points": points}
        return curves(client, smoothness=alpha, **model)

    def common(points, **client):
        return curves(client, smoothness=alpha, points=points)

    sampling, private = -2 * alpha / (2 * alpha + 1), -alpha / (alpha + 1)
    pairs = [
        (slope(lambda m: independent(5, n=1, count=m, public=True), 1e9, 1e12), sampling),
        (slope(lambda k: independent(k, n=1, count=1e12, public=True), 1, 10), sampling),
        (slope(lambda m: independent(5, n=1, count=m, rho=0.1), 1e12, 1e15), private),
        (slope(lambda k: independent(k, n=1, count=1e14, rho=0.1), 1, 100), private),
        (slope(lambda m: independent(1e9, n=1, count=m, public=True), 1e3, 1e5), -1),
        (slope(lambda n: independent(1e9, n=n, count=1e6, rho=1e-6), 100, 1000), -2),
        (slope(lambda m: common(1e9, n=1, count=m, rho=0.1), 1e9, 1e12), sampling),
        (slope(lambda m: common(1e9, n=1, count=m, public=True), 1e6, 1e8), -1),
        (slope(lambda k: common(k, n=1e9, count=1e9, public=True), 100, 1000), -2 * alpha),
    ]
    found, expected = zip(*pairs, strict=True)
    assert found == pytest.approx(expected, abs=0.02)
