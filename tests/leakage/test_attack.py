"""Attack complexity against attacks whose every iterate is known."""

import itertools
import json
import math
import re

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import vantrees as vt
from vantrees.display.json import json_of

CONSTANTS = vt.AttackConstants(c_a=1, c_b=2, c_0=3, c_2=4, exponent=0.5)
FLAGS = "--tau 0.1 --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5"
STEPS = np.arange(1, 20_001)


def check_against(errors, tau, bounds):
    """Returns the true complexity."""
    reached = STEPS[errors.cumsum() / STEPS <= tau + 1e-12]
    complexity = reached[0] if len(reached) else math.inf
    assert bounds.at_least <= complexity
    assert (bounds.at_most or math.inf) > len(STEPS) or complexity <= bounds.at_most
    assert bounds.last is None or (reached <= bounds.last).all()
    return complexity


def test_equation_9_fails_on_the_counterexample_and_the_valid_bounds_hold():
    iterates = 1 - 0.74 * (np.sqrt(STEPS) - np.sqrt(STEPS - 1))
    bounds = vt.attack(0.26, 1, vt.AttackConstants(1, 1, 0.74, 0.74, 0.5), records=100)
    assert check_against(np.abs(iterates), 0.26, bounds) == 1
    assert math.sqrt(bounds.printed[9].iterations) == pytest.approx(1.269, abs=1e-3)
    assert (bounds.at_least, bounds.last) == (1, 1)


def test_the_bounds_hold_for_random_linear_gradients():
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(300):
        inverse, exponent = rng.normal(size=(2, 2)) + 2 * np.eye(2), rng.uniform(0.1, 0.7)
        release, towards = rng.normal(size=2) * 10 ** rng.uniform(-3, 0), rng.normal(size=2)
        sizes = np.diff(STEPS**exponent, prepend=0) * rng.uniform(1, 1.3, len(STEPS))
        gradients = release + sizes[:, None] * towards
        factors = sizes.cumsum() * np.linalg.norm(towards) / STEPS**exponent
        c_b, c_a = np.linalg.svd(inverse, compute_uv=False)
        constants = vt.AttackConstants(c_a, c_b, factors.min(), factors.max(), exponent)
        tau = 10 ** rng.uniform(-2, 0)
        bounds = vt.attack(tau, np.linalg.norm(release), constants)
        check_against(np.linalg.norm(gradients @ inverse.T, axis=1), tau, bounds)
        kinds.add((bounds.at_least == math.inf, bounds.at_most is None, bounds.last is None))
    assert len(kinds) == 4


@pytest.mark.parametrize(("sign", "name"), [(-1, "at_least"), (1, "at_most")])
def test_each_bound_is_attained(sign, name):
    iterates = 0.001 + sign * 3 * (np.sqrt(STEPS) - np.sqrt(STEPS - 1))
    bounds = vt.attack(0.1, 0.001, vt.AttackConstants(1, 1, 3, 3, 0.5))
    assert check_against(np.abs(iterates), 0.1, bounds) == getattr(bounds, name)


def test_decimals_that_divide_exactly_give_whole_numbers():
    bounds = vt.attack(0.3, 0, vt.AttackConstants(1, 1, 3, 3, 0.5))
    assert (bounds.at_least, bounds.at_most) == (100, 100)


def test_an_upper_limit_just_over_a_whole_number_goes_to_the_next():
    """The error 1e-30 + 3 / sqrt(T) is allowed, and is still above 0.3 at T = 100."""
    bounds = vt.attack(0.3, 1e-30, vt.AttackConstants(1, 1, 3, 3, 0.5))
    assert (bounds.at_least, bounds.at_most) == (100, 101)
    values = {"tau": 2, "Delta": 0, "c_b": 1, "c_2": 3, "p": sympy.Rational(1, 2)}
    assert bounds.formulas["at_most"].subs(values) == 3  # from 2.25


def test_no_information_gives_its_true_reason():
    even = vt.attack(0.9, 0.3, vt.AttackConstants(3, 3, 3, 3, 0.5))  # in floats, 3 * 0.3 < 0.9
    assert even.reasons == {
        "at_most": "tau is not above c_b Delta",
        "last": "c_a Delta is not above tau",
    }
    assert "no information, as tau is not above" in str(even)
    assert "1e308" in vt.attack(1, 0, vt.AttackConstants(1, 1, 3, 3, 0.999)).reasons["at_most"]


def test_the_range_of_delta_is_shown_rounded_outwards():
    for epsilon in range(1, 9):
        release = vt.mechanism("privunit2", dim=1000, epsilon=epsilon)
        shown = re.search(r"between (\S+) and (\S+)\.", str(vt.attack(1, release, CONSTANTS)))
        assert float(shown[1]) <= release.distances[0] < release.distances[1] <= float(shown[2])


def test_printed_equations_by_hand():
    sampling, spread = math.sqrt(math.log(40) / 200), math.sqrt(500 * math.log(20))
    release = vt.mechanism("privunit2", dim=1000, epsilon=2)
    early = vt.attack(1, release, CONSTANTS, records=100, leakage=0.2).printed
    late = vt.attack(20, release, CONSTANTS, records=100, leakage=0.2).printed
    gaps = {
        7: release.distortion**0.5 - (0.8 + sampling),
        8: math.sqrt(500 - spread) - (0.8 + sampling),
        9: 4 * (16 + sampling) - release.distortion**0.5,
        10: 4 * (16 + sampling) - math.sqrt(500 + spread),
    }
    for equation, gap in gaps.items():
        assert (early if equation < 9 else late)[equation].iterations == pytest.approx(
            (8 / gap) ** 2
        )
    assert early[9] == (None, "its denominator is not positive")
    loose = vt.mechanism("privunit2", dim=1000, epsilon=100)
    assert "imaginary" in vt.attack(1, loose, CONSTANTS, records=100).printed[8].reason


def test_formulas_read_back_and_agree_with_the_numbers(run_json):
    found = run_json("attack", *FLAGS.split(), "--distance", 0.02, "--records", 100)
    formulas = {name: sympy.sympify(text) for name, text in found["formulas"].items()}
    values = {"tau": 0.1, "Delta": 0.02, "c_a": 1, "c_b": 2, "c_0": 3, "c_2": 4, "p": 0.5}
    values |= {"epsilon_p": 0, "gamma": 0.05, "N": 100}
    at = {
        name: f.subs({sympy.Symbol(k): v for k, v in values.items()})
        for name, f in formulas.items()
    }
    assert (found["at_least"], found["at_most"]) == (
        round(at["at_least"]),
        at["at_most"],
    )
    assert found["printed"]["equation_9"]["iterations"] == pytest.approx(float(at["equation_9"]))


sizes = st.floats(-50, 50).map(lambda power: min(max(10**power, 1e-50), 1e50))


@given(
    sizes, sizes, st.lists(sizes, min_size=4, max_size=4), st.sampled_from([1e-9, 0.5, 1 - 1e-9])
)
def test_never_a_nan_a_complex_number_or_a_negative_count(tau, distance, four, exponent):
    constants = vt.AttackConstants(*sorted(four[:2]), *sorted(four[2:]), exponent)
    bounds = vt.attack(tau, distance, constants, records=10)
    counts = [
        bounds.at_least,
        bounds.at_most,
        bounds.last,
        *(p[0] for p in bounds.printed.values()),
    ]
    assert all(count is None or count >= 0 for count in counts)
    assert 1 <= bounds.at_least <= (bounds.at_most or math.inf)
    assert "NaN" not in json.dumps(json_of(bounds))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--tau 1 --distance 1 --c-a 1", "c_b, c_0, c_2, exponent must be given"),
        (f"{FLAGS} --distance 1 --c-a 3", "c_a = 3 is above c_b = 2"),
        (f"{FLAGS} --distance 1 --c-0 5", "c_0 = 5 is above c_2 = 4"),
        (f"{FLAGS} --distance 1 --exponent 1", "between 0 and 1"),
        (f"{FLAGS} --distance 1 --leakage 2", "at most 1"),
        (f"{FLAGS} --distance -1", "at least 0"),
        (f"{FLAGS} --distance 1 --dim 3", "either --distance"),
        (f"{FLAGS} --dim 3 --epsilon 1 --mechanism privunit", "Did you mean"),
    ],
)
def test_bad_input(refusal, words, cause):
    assert cause in refusal("attack", *words.split())


def test_the_design_search_agrees_with_brute_force():
    constants = vt.AttackConstants(1, 2, 30, 40, 0.5)
    grid = {
        "mechanisms": ["laplace", "privunitg"],
        "levels": [0.5, 3, 40, 900],
        "sizes": [10, 1000],
    }
    mechanisms = [
        vt.mechanism(n, dim=d, epsilon=e) for n, e, d in itertools.product(*grid.values())
    ]
    points = [(m.distortion, vt.attack(1, m, constants).at_least) for m in mechanisms]
    for cost in 1, 500, 10**6:
        found = vt.design(cost, tau=1, constants=constants, **grid)
        assert found.best.distortion == min(d for d, c in points if c >= cost)
    undominated = [p for p in points if not any(d < p[0] and c >= p[1] for d, c in points)]
    assert [(each.distortion, each.cost) for each in found.frontier] == sorted(undominated)


def test_a_design_says_when_noise_is_not_what_meets_the_cost():
    idle, needed = (vt.design(cost, tau=1, constants=CONSTANTS, sizes=[1000]) for cost in (9, 10))
    assert idle.bare_cost == needed.bare_cost == 9  # (c_a c_0 / tau)^2
    assert "without any noise" in str(idle)
    assert "without any noise" not in str(needed)


@pytest.mark.parametrize("exponent", [0.5, 0.9985])
def test_a_design_is_drawn_at_the_ends_of_the_floats(exponent, tmp_path):
    constants = vt.AttackConstants(1, 2, 3, 4, exponent)
    found = vt.design(9, tau=1, constants=constants, sizes=1, mechanisms="privunit2", levels=1e6)
    assert found.best.distortion > 0
    found.plot(tmp_path / "frontier.svg")
    assert "best" in (tmp_path / "frontier.svg").read_text()


def test_a_design_that_nothing_meets_says_so(run, run_json, refusal, tmp_path):
    words = "design", "--cost", 10**6, *FLAGS.split(), "--sizes", 3, "--levels", 1e5
    assert run_json(*words, "--plot", tmp_path / "frontier.png")["best"] is None
    assert "no candidate" in run(*words).stdout
    assert "for an audit" in refusal(*words, "--trials", 3)
    assert "sizes" in refusal("design", "--cost", 5, *FLAGS.split())
