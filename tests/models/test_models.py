import math

import numpy as np
import pytest

import vantrees as vt
from tests.oracles import assert_tight
from vantrees.study.priors import eigenvalue_of_ball


def frequencies(categories, people, local=False, **privacy):
    model = {"name": "frequencies", "categories": categories, "local": local}
    return vt.load({"model": model, "clients": [{"n": 1, "count": people, **privacy}]})


def test_gaussian_mean_with_unequal_noise_and_coordinates():
    problem = vt.load(
        {
            "parameters": ["x", "y"],
            "model": {"name": "gaussian-mean", "sigma": 2},
            "prior": {"information": 0},
            "privacy": {"public": True},
            "clients": [
                {"n": 8},
                {"n": 3, "sigma": 1, "observes": ["y"]},
                {"n": 4, "observes": [0]},
            ],
        }
    )
    assert_tight(vt.lower_bound(problem), 1 / 3 + 1 / 5)


def test_gaussian_mean_supplies_the_tails_of_its_score():
    tables = {
        "model": {"name": "gaussian-mean", "dim": 10, "sigma": 1},
        "prior": {"information": 0},
        "clients": [{"n": 100, "epsilon": 0.2, "delta": 1e-5}],
    }
    member = vt.Client(n=100, fisher=1, privacy=vt.ApproxDP(0.2, 1e-5, "gaussian"))
    explicit = vt.lower_bound(vt.Problem([member], vt.PriorInformation(0), parameters=10))
    assert vt.lower_bound(vt.load(tables)).value == pytest.approx(explicit.value)
    assert explicit.value > 5 * explicit.comparisons["no_privacy"]


def test_local_frequencies_are_attained_by_randomised_response():
    study = frequencies(4, 1000, local=True, epsilon=math.log(3))
    # The report is right with chance 1/2, so the unbiased estimate is 3 share - 1/2.
    attained = 4 * 3**2 * (1 / 4) * (3 / 4) / 1000
    bound = vt.lower_bound(study, constants="sharp")
    assert_tight(bound, attained)
    assert bound.strength == vt.verify(bound.certificate).strength == "numerical"
    assert "asymptotic" in bound.assumptions[0]


def test_frequencies_take_the_best_ball():
    radii = np.linspace(0, 56**-0.5, 100_001)[1:-1]
    envelope = 1 / (1 / 8 - radii * math.sqrt(7 / 8))
    passed = 5000 * math.sinh(0.5) ** 2 / 7
    best = (7 / (eigenvalue_of_ball(7) / radii**2 + envelope * passed)).max()
    bound = vt.lower_bound(frequencies(8, 5000, epsilon=1), constants="sharp")
    assert bound.value == pytest.approx(best, rel=1e-7)
    assert bound.strength == "certified"


@pytest.mark.parametrize("privacy", [{"epsilon": 0.1}, {"rho": 0}, {"epsilon": 0.1, "delta": 1e-6}])
def test_frequencies_stay_below_guessing(privacy):
    bound = vt.lower_bound(frequencies(8, 100, **privacy), constants="sharp")
    assert 0 < bound.value <= bound.comparisons["no_data"] * (1 + 1e-6) < 1 - 1 / 8


@pytest.mark.parametrize("local", [False, True])
def test_the_envelope_and_score_of_frequencies_cover_the_worst_law_in_the_ball(local):
    problem = vt.lower_bound(frequencies(5, 300, local, epsilon=1, delta=1e-4)).problem
    towards = np.eye(5)[0] - 1 / 5
    law = 1 / 5 - getattr(problem.prior, "radius", 0) * towards / np.linalg.norm(towards)
    member, score = problem.clients[0], towards / law[0]
    assert member.scale == pytest.approx(1 / law.min())
    assert member.privacy.score.size**2 == pytest.approx(score @ score / member.scale)


def test_frequencies_approach_the_local_value():
    ball, local = (
        vt.lower_bound(frequencies(8, 10**15, x, epsilon=1)).value for x in (False, True)
    )
    assert 0.998 * local < ball < local
