"""The least distortion against closed forms, quadrature and a linear program."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import optimize, stats

import vantrees as vt

DIMS = [1, 2, 3, 10, 121, 10**4, 10**9]
LEVELS = [1e-6, 0.01, 1, 8, 61, 100]


@pytest.mark.parametrize(
    ("dim", "epsilon", "unbiased", "sphere"),
    [
        (3, 1, 15.670792, 1.5101627),
        (10, 4, 3.6742967, 1.0749358),
        (100, 1, 629.34848, 1.9203401),
        (1000, 8, 132.34683, 1.8268037),
    ],
)
def test_known_values(dim, epsilon, unbiased, sphere):
    expected = {"unbiased": unbiased, "sphere": sphere, "any": unbiased / (1 + unbiased)}
    for output, value in expected.items():
        found = vt.protection(dim, epsilon, output=output)
        assert found.distortion == pytest.approx(value, rel=1e-7)


@pytest.mark.parametrize("epsilon", LEVELS)
@pytest.mark.parametrize(("dim", "divisor"), [(1, 2), (3, 4)])
def test_closed_forms_lie_between_the_proved_and_the_attained(dim, divisor, epsilon):
    found = vt.protection(dim, epsilon)
    with mpmath.workdps(50):
        assert (
            found.distortion <= mpmath.sinh(mpmath.mpf(epsilon) / divisor) ** -2 <= found.attained
        )
    assert found.attained == pytest.approx(found.distortion, rel=2e-12)


@pytest.mark.parametrize("epsilon", LEVELS)
@pytest.mark.parametrize("dim", [2, 10, 121, 10**9])
def test_the_threshold_solves_its_equation_by_quadrature(dim, epsilon):
    """g = (e^eps - 1) E(X_1 - g)_+, integrated over the angle from the pole."""
    with mpmath.workdps(60 if dim == 2 else 35):
        edge = mpmath.atan(mpmath.sqrt(vt.protection(dim, epsilon).distortion))
        cuts = {max(edge - 2**k / mpmath.sqrt(dim), 0) for k in range(-4, 5)} | {0, edge}

        def excess(angle):
            share = 2 * mpmath.sin((edge + angle) / 2) * mpmath.sin((edge - angle) / 2) / edge**2
            return share * (mpmath.sin(angle) / mpmath.sin(edge)) ** (dim - 2)

        units = edge**2 * mpmath.sin(edge) ** (dim - 2) / mpmath.beta(0.5, (dim - 1) / 2)
        mean = mpmath.quad(excess, sorted(cuts), method="gauss-legendre") * units
        assert mpmath.log1p(mpmath.cos(edge) / mean) == pytest.approx(epsilon, rel=1e-9)


def longest_mean(dim, low, high):
    """The largest E[f X_1] with E f = 1 and low <= f <= high, over cells of equal probability."""
    cells = 2 * stats.beta.ppf((np.arange(2000) + 0.5) / 2000, (dim - 1) / 2, (dim - 1) / 2) - 1
    program = optimize.linprog(-cells, A_eq=[np.ones(2000)], b_eq=[2000], bounds=(low, high))
    return -program.fun / 2000


@pytest.mark.parametrize(("dim", "expected"), [(3, 3.68269), (10, 15.1577), (100, 164.716)])
def test_mbp_for_the_uniform_prior(dim, expected):
    found = vt.protection(dim, 1, privacy="mbp-uniform").distortion
    assert found == pytest.approx(expected, rel=1e-5)
    assert found == pytest.approx(longest_mean(dim, 1 / math.e, math.e) ** -2 - 1, rel=2e-3)


def test_mbp_in_one_dimension_is_randomised_response():
    lie = math.exp(-0.7) / 2
    assert vt.privacy_levels([[1 - lie, lie], [lie, 1 - lie]]).mbp == pytest.approx(0.7)
    found = vt.protection(1, 0.7, privacy="mbp-uniform").distortion
    assert found == pytest.approx((1 - 2 * lie) ** -2 - 1)


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("output", ["unbiased", "sphere", "any"])
def test_values_are_ordered_over_the_whole_range(dim, output):
    previous = math.inf
    for level in LEVELS:
        local, unknown, uniform = (
            vt.protection(dim, level, output=output, privacy=privacy, constants="sharp")
            for privacy in ("ldp", "mbp", "mbp-uniform")
        )
        assert 0 <= local.floor <= local.distortion * (1 + 1e-11)
        assert 0 < local.distortion <= local.attained < math.inf
        assert unknown.floor * (1 - 1e-11) <= unknown.distortion <= uniform.attained
        assert uniform.distortion <= unknown.attained == local.attained
        assert local.distortion <= previous
        previous = local.distortion


@pytest.mark.parametrize("epsilon", LEVELS)
def test_the_floor_for_one_bit_is_the_variance_of_randomised_response(epsilon):
    floor = vt.protection(1, epsilon).floor
    with mpmath.workdps(100):
        variance = mpmath.tanh(mpmath.mpf(epsilon) / 2) ** -2 - 1
        assert variance * (1 - 1e-14) <= floor <= variance


def test_the_published_floor_is_the_papers():
    found = vt.protection(50, 1, constants="published")
    assert found.floor == pytest.approx(50 / math.expm1(1) - 1)
    assert vt.protection(50, 1).floor == pytest.approx(50 / math.tanh(0.5) ** 2 - 1)


def test_zcdp_lies_between_the_floor_and_gaussian_noise():
    found = vt.protection(50, rho=0.1, constants="published")
    assert found.distortion == pytest.approx(50 / math.expm1(0.2) - 1)
    assert found.attained == pytest.approx(50 * 2**2 / (2 * 0.1))


@pytest.mark.parametrize("dim", DIMS)
def test_under_zcdp_a_mechanism_is_above_the_floor_and_meets_it_as_rho_vanishes(dim):
    for rho in np.geomspace(1e-12, 1e3, 16):
        found = vt.protection(dim, rho=rho)
        published = vt.protection(dim, rho=rho, constants="published")
        assert published.distortion <= found.distortion <= found.attained <= 2.001 * dim / rho
    assert vt.protection(dim, rho=1e-4).distortion > 0.98 * 2 * dim / 1e-4


@pytest.mark.parametrize("epsilon", [0.01, 1, 5])
def test_randomised_response_meets_the_floor_at_its_own_rho(epsilon):
    """Its rho is its Kullback-Leibler divergence, so no higher floor holds for one bit."""
    rho = epsilon * math.tanh(epsilon / 2)
    orders = np.geomspace(1.001, 100, 50)
    moments = np.cosh((orders - 0.5) * epsilon) / math.cosh(epsilon / 2)
    assert (np.log(moments) / (orders - 1) <= rho * orders).all()
    variance = math.sinh(epsilon / 2) ** -2
    assert vt.protection(1, rho=rho).distortion == pytest.approx(variance, rel=1e-12)


@pytest.mark.parametrize("privacy", ["ldp", "mbp", "mbp-uniform"])
@pytest.mark.parametrize(
    ("dim", "output", "allowed"),
    [(1, "unbiased", 3), (10, "sphere", 1.2), (500, "any", 0.5), (10**9, "unbiased", 1e12)],
)
def test_the_level_that_a_distortion_allows_is_the_last_ruled_out(dim, output, allowed, privacy):
    level = vt.protection(dim, distortion=allowed, output=output, privacy=privacy).level
    before, after = (
        vt.protection(dim, level * factor, output=output, privacy=privacy).distortion
        for factor in (1 - 1e-9, 1 + 1e-9)
    )
    assert after < allowed < before


def test_no_information_costs_the_ceiling():
    assert vt.protection(5, 0).distortion == math.inf
    assert vt.protection(5, 0, output="sphere").distortion == 2
    assert vt.protection(5, distortion=1.5, output="any").level == 0


def test_the_rate_is_within_constants_of_the_optimum_up_to_the_dimension():
    for dim in DIMS:
        for epsilon in (level for level in [*LEVELS, dim] if level <= dim):
            found = vt.protection(dim, epsilon)
            rate = float(found.rate.subs({"m": dim, "epsilon": epsilon}))
            assert rate == pytest.approx(found.printed)
            assert 0.15 < found.distortion / rate < 2 * math.pi + 0.1


def test_the_command(run, run_json, tmp_path):
    found = run_json("protection", "--dim", "1e2", "--epsilon", 1, "--plot", tmp_path / "a.svg")
    assert found["distortion"] == pytest.approx(629.34848)
    rate = vt.protection(1, 1).rate
    assert (sympy.sympify(found["rate"]), found["latex"]) == (rate, sympy.latex(rate))
    assert "PrivUnitG" in (tmp_path / "a.svg").read_text()
    assert "below 132.346." in run("protection", "--dim", 1000, "--epsilon", 8).stdout
    assert "epsilon = 0.9999996," in str(vt.protection(3, 0.9999996))
    assert run_json("protection", "--dim", 3, "--epsilon", 0)["distortion"] == "inf"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--dim 3", "exactly one of epsilon"),
        ("--dim 3 --epsilon 1 --distortion 2", "--epsilon and --distortion are alternatives"),
        ("--dim 2.5 --epsilon 1", "whole number"),
        ("--dim 3 --epsilon nan", "finite"),
        ("--dim 3 --epsilon -1", "at least 0"),
        ("--dim 3 --distortion 0", "positive"),
        ("--dim 3 --distortion 1e40", "outside the range"),
        ("--dim 3 --rho 1 --privacy mbp", "keep one"),
        ("--dim 3 --rho 1 --privacy ldp", "keep one"),
        ("--dim 3 --epsilon 1 --delta 1", "between 0 and 1"),
    ],
)
def test_bad_input(refusal, words, cause):
    assert cause in refusal("protection", *words.split())
