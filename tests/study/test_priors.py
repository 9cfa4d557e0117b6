import math

import numpy as np
import pytest
from scipy import optimize, special

import vantrees as vt
from tests.oracles import assert_tight, client
from vantrees.study.priors import eigenvalue_of_ball


def without_data(prior, parameters):
    return vt.lower_bound(vt.Problem([client(0, 1)], prior, parameters=parameters))


@pytest.mark.parametrize("dim", [1, 2, 3, 10, 101, 10_000, 1_000_000])
def test_the_ball_follows_the_first_zero_of_the_bessel_function(dim):
    order = dim / 2 - 1
    edge = order + 3 + 2 * abs(order) ** (1 / 3)
    zero = optimize.brentq(lambda x: special.jv(order, x), max(order, 1), edge, rtol=1e-15)
    assert -1e-14 <= eigenvalue_of_ball(dim) / (4 * zero**2 / dim) - 1 <= 1e-11


def test_each_prior_alone():
    assert_tight(without_data(vt.Box({"b": 2, "A": 1}), ["a", "b"]), 5 / math.pi**2)
    assert_tight(without_data(vt.Ball(2), 3), 3 * 4 / (4 * math.pi**2 / 3))
    assert_tight(without_data(vt.Gaussian([2, 3]), 2), 5)
    assert_tight(without_data(vt.Gaussian([[2, 1], [1, 3]]), 2), 5)
    assert_tight(without_data(vt.PriorInformation(np.array([[2, 1], [1, 3]])), 2), 1)


def test_a_range_that_sets_the_bound_is_pointed_out():
    def notes(width):
        return " ".join(vt.lower_bound(vt.Problem([client(100, 1)], vt.Box(width))).notes)

    assert "own units" in notes(0.01)
    assert notes(10) == ""
