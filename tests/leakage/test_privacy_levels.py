"""Maximum Bayesian Privacy: exact levels, Lemma 5.1, and the estimate's coverage."""

import math

import numpy as np
import pytest
from scipy import stats

import vantrees as vt


def test_levels_match_their_definitions_and_obey_the_lemma():
    rng = np.random.default_rng(0)
    for _ in range(50):
        channel, prior = rng.dirichlet(np.ones(4), size=3), rng.dirichlet(np.ones(3))
        joint = prior[:, None] * channel
        posterior = joint / joint.sum(axis=0)
        found = vt.privacy_levels(channel, prior)
        assert found.mbp == pytest.approx(np.abs(np.log(posterior / prior[:, None])).max())
        assert found.ldp == pytest.approx(np.log(channel[:, None] / channel[None]).max())
        assert found.mbp <= vt.privacy_levels(ldp=found.ldp).mbp
        assert found.ldp <= vt.privacy_levels(mbp=found.mbp).ldp


def test_the_factor_of_two_is_needed():
    found = vt.privacy_levels([[0.51, 0.49], [0.49, 0.51]])
    assert found.ldp / found.mbp == pytest.approx(2, abs=0.03)


def test_impossible_releases_and_inputs():
    channel = [[0.5, 0.5, 0, 0], [0.25, 0.75, 0, 0], [0, 0.5, 0.5, 0]]
    assert vt.privacy_levels(channel).mbp == math.inf
    within = vt.privacy_levels(channel, [0.5, 0.5, 0])
    assert (within.ldp, within.mbp) == (math.inf, pytest.approx(math.log(1.5)))


def test_no_level_is_shown_as_more_private_than_it_is():
    assert "local DP is 1.09862." in str(vt.privacy_levels([[0.75, 0.25], [0.25, 0.75]]))
    assert "local DP at 2.4691342," in str(vt.privacy_levels(mbp=1.2345671))


@pytest.mark.parametrize("row", [[0.333333] * 3, [0.166667] * 6])
def test_six_digits_are_enough(row):
    assert vt.privacy_levels([row, row]).ldp == 0


def test_rows_and_columns_are_not_confused():
    with pytest.raises(vt.InputError, match="Transpose"):
        vt.privacy_levels([[0.6, 0.2], [0.4, 0.8]])
    with pytest.raises(vt.InputError, match="one list"):
        vt.estimate_level([[500, 300], [300, 500]])


def test_the_interval_has_the_normal_width_at_the_largest_counts():
    found = vt.estimate_level([5e11, 1e12], gamma=1e-9)
    half = stats.norm.isf(1e-9 / 4) * math.sqrt(2 / 1.5e12)
    assert np.subtract(found.interval, math.log(1.5)) == pytest.approx([-half, half], rel=1e-3)
    assert "at most 1e-09" in " ".join(str(found).split())


def test_both_intervals_cover_the_true_level():
    rng, posterior, prior = np.random.default_rng(1), np.array([0.6, 0.3, 0.1]), [0.4, 0.3, 0.3]
    found = [
        vt.estimate_level(rng.multinomial(2000, posterior), prior, gamma=0.2) for _ in range(300)
    ]
    for name in "interval", "printed":
        ends = np.array([getattr(each, name) for each in found])
        assert np.mean((ends[:, 0] <= math.log(3)) & (math.log(3) <= ends[:, 1])) >= 0.8
    assert all(np.ptp(each.interval) < np.ptp(each.printed) for each in found)


def test_zeta_and_the_distortions():
    found = vt.estimate_level([7000, 3000], gamma=0.1, dim=50)
    assert found.estimate == pytest.approx(-math.log(0.6))
    assert found.zeta == pytest.approx(-math.log(1 - math.sqrt(3 * math.log(40) / 3000)))
    assert found.printed_distortions[0] == pytest.approx(50 / (found.estimate + found.zeta) ** 2)
    assert found.distortions[0] == vt.protection(50, 2 * found.interval[1]).distortion
    flat = vt.estimate_level([5000, 5000], dim=50)
    assert flat.distortions[1] == flat.printed_distortions[1] == math.inf
    assert "no limit" in str(flat)


def test_success_rates_are_labelled_a_heuristic():
    found = vt.estimate_level([1000, 400], attacks=1000)
    assert found.estimate == pytest.approx(math.log(2))
    assert str(found).startswith("Heuristic")


def test_a_channel_as_a_spreadsheet_saves_it(run_json, write):
    path = write(
        "\ufeffSurvey\r\n\r\ntruth;a;b\r\nyes;0,75;0,25\r\nno;0,25;0,75\r\n", "channel.csv"
    )
    found = run_json("mbp", "--channel", path)
    assert (found["ldp"], found["mbp"]) == pytest.approx((math.log(3), math.log(2)))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "exactly one of"),
        ("--channel {}", "row 2 of the channel sums to 0.9"),
        ("--counts 20,5", "too few simulations"),
        ("--counts 200,0", "too few simulations"),
        ("--counts 1e18,1e18", "at most 1e+12"),
        ("--counts 200,50.5", "whole number"),
        ("--counts 200,100 --attacks 150", "at most 150"),
        ("--counts 200,100 --prior-probabilities 0.5,0.6", "the prior sums to 1.1"),
        ("--counts 200,100 --prior-probabilities 0.5,0.3,0.2", "3 entries"),
        ("--counts 200,100 --gamma 1", "between 0 and 1"),
        ("--ldp 1 --dim 3", "go with --counts"),
    ],
)
def test_bad_input(refusal, write, words, cause):
    path = write("0.5,0.5\n0.4,0.5\n", "channel.csv")
    assert cause in refusal("mbp", *(word.format(path) for word in words.split()))
