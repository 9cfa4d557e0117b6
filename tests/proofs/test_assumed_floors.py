"""The floor at assumed coefficients, against a convex program, a protocol and exact channels."""

import math
from functools import reduce

import numpy as np
import pytest
from scipy import stats

import vantrees as vt
from benchmarks import known_channels
from benchmarks.assumed_programs import ideal, least_variance
from benchmarks.cut_records import Record, Site, added, information
from benchmarks.described import (
    ARM,
    HAZARDS,
    LINEAR,
    LOGISTIC,
    MODELS,
    POISSON,
    sites,
    study,
    targets,
)
from tests.oracles import assert_tight

POPULATION = {"arm": ARM, "ill": {"share": 0.2}}
COEFFICIENTS = {"intercept": -1.4, "arm": -0.7, "ill": 0.9}
CLIENTS = [300, {"n": 40, "count": 3, "population": {"ill": {"share": 0.6}}}]
DESIGNS = {
    "alike sites": (POPULATION, {}),
    "a random effect": (POPULATION, {"site_sd": {"arm": 0.3}}),
    "clusters": (POPULATION | {"arm": ARM | {"per": "site"}}, {"site_sd": {"intercept": 0.3}}),
}
TRIAL = """
[model]
name = "logistic-regression"
[population]
arm = {{ share = 0.5, randomised = true }}
[assume]
baseline = 0.2
ratios = {{ arm = 0.5 }}
[loss]
target = ["arm"]
[privacy]
rho = {}
"""


def designed(model, design, privacy, target=("arm",), clients=CLIENTS):
    population, settings = DESIGNS[design]
    return study(model, population, COEFFICIENTS, list(target), clients, privacy, **settings)


def floor(document):
    return vt.lower_bound(vt.load(document))


@pytest.mark.parametrize(
    ("rho", "value"), [(0.001, 1.30535), (0.01, 0.189796), (0.1, 0.0660573), (0.5, 0.0480285)]
)
def test_a_trial_at_four_sites(write, rho, value):
    clients = "".join(f"[[clients]]\nn = {n}\n" for n in (300, 200, 150, 100))
    bound = floor(write(TRIAL.format(rho) + clients))
    assert (f"{bound.value:.6g}", bound.strength) == (str(value), "certified")
    assert bound.scope == "assumed"


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", MODELS)
def test_the_floor_is_the_value_of_a_convex_program(model, design):
    """Cutting a normal outcome raises the program's value by 0.2%. Nodes move it either way."""
    document = designed(model, design, {"rho": 0.02})
    bound, cells = floor(document), 60 if model == LINEAR else 25
    cutting = {"cells": cells, "nodes": 1 if model == LINEAR else 9}
    least = 1 - (1e-6 if bound.strength == "certified" else 1e-3)
    most = 2 - least + {LINEAR: 3e-3, HAZARDS: 3e-4}.get(model, 0)
    assert least < least_variance(document, **cutting) / bound.value < most
    assert least < least_variance(document, True, **cutting) / bound.comparisons["curator"] < most


@pytest.mark.parametrize("target", ["arm", "intercept", "arm:ill"])
def test_sites_with_unlike_guarantees_agree_with_the_program(target):
    own = {"epsilon": 0.3}, {"epsilon": 1, "delta": 1e-3}, {"mu": 0.2}, {"rho": 0.5}
    clients = [{"n": 150 * (1 + at)} | privacy for at, privacy in enumerate(own)]
    coefficients = {"intercept": -3.5, "arm": 0.4, "arm:ill": 1}
    document = study(LOGISTIC, POPULATION, coefficients, [target], clients, {})
    document["model"]["covariates"].append("arm:ill")
    bound = floor(document)
    assert bound.value == pytest.approx(least_variance(document), rel=1e-5)
    assert bound.comparisons["curator"] == pytest.approx(least_variance(document, True), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "name", "law", "settings"),
    [
        (LOGISTIC, "age", {"mean": 60, "sd": 10}, {}),
        (POISSON, "years", {"range": [0.5, 4]}, {"follow_up": "years"}),
    ],
)
def test_a_continuous_covariate_agrees_with_a_finer_average(model, name, law, settings):
    stated = {"intercept": -3, "arm": -0.7, name: 0.04}, [name], [500], {"rho": 0.005}
    document = study(model, {"arm": ARM, name: law}, *stated, **settings)
    assert floor(document).value == pytest.approx(least_variance(document, points=301), rel=5e-4)


@pytest.mark.parametrize("rho", [0.001, 0.3])
@pytest.mark.parametrize("model", MODELS)
def test_the_ideal_protocol_is_just_above_the_floor(model, rho):
    document = designed(model, "alike sites", {"rho": rho}, clients=[1000, 400])
    bound = floor(document)
    assert 1 < ideal(document, cells=60)[0] / bound.value < 1.03
    assert 1 < ideal(document, True, cells=60)[0] / bound.comparisons["curator"] < 1.03


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", MODELS)
def test_the_ideal_protocol_for_two_targets_is_above_the_floor(model, design):
    document = designed(model, design, {"rho": 0.01}, ["arm", "ill"])
    assert 1 < ideal(document, cells=16)[0] / floor(document).value < 1.5


@pytest.mark.parametrize("model", MODELS)
def test_targets_share_a_budget(model):
    """Together they cost more than their floors add up to, for a curator too."""
    both = designed(model, "alike sites", {"rho": 0.001}, ["arm", "ill"])
    apart = sum(floor(both | {"loss": {"target": [name]}}).value for name in ("arm", "ill"))
    bound = floor(both)
    assert 1.01 * apart < bound.value < ideal(both, cells=16)[0]
    assert bound.comparisons["curator"] < ideal(both, True, cells=16)[0]


def test_the_ideal_protocol_has_its_variance_in_simulation():
    """A cluster trial, with records drawn one by one at the true and at a nearby effect."""
    n, count, rho, trials, rng = 50, 4, 0.1, 40_000, np.random.default_rng(0)
    arms, clients = {"arm": ARM | {"per": "site"}}, [{"n": n, "count": count}]
    stated = {"intercept": -1, "arm": 0.5}, ["arm"], clients, {"rho": rho}
    variance, g = ideal(study(LOGISTIC, arms, *stated, site_sd={"intercept": 0.4}))
    g, arm = np.array(g)[..., 0] / (n * count), rng.integers(2, size=(trials, count))
    u, noise = rng.standard_normal((2, trials, count))
    step = (g[:, 1] - g[:, 0])[arm]  # what an event adds, and so the sensitivity

    def sent(intercept, effect):
        events = rng.binomial(n, stats.logistic.cdf(intercept + effect * arm + 0.4 * u))
        return step * (events + noise / math.sqrt(2 * rho))

    messages = sent(-1, 0.5)
    centres = np.array([messages[arm == each].mean() for each in (0, 1)])
    assert (messages - centres[arm]).sum(axis=1).var() == pytest.approx(variance, rel=0.02)
    for change, slope in ((0, 0.1), 1), ((0.1, 0), 0):
        up, down = (sent(*(np.array([-1, 0.5]) + s * np.array(change))) for s in (1, -1))
        assert (up - down).sum(axis=1).mean() / 0.2 == pytest.approx(slope, abs=0.03)


def summed(g, n):
    """For each data set, the sum of g, scaled so that a record moves it by at most 1."""
    return reduce(np.add.outer, [(g - g.min()) / np.ptp(g)] * n).reshape(-1, 1)


def noisy_sum(noise):
    """The message is the cell of a grid in which the noisy sum falls."""

    def channel(g, n):
        edges = np.linspace(noise.ppf(0.001), n + noise.ppf(0.999), 100)
        return np.diff(noise.cdf(edges - summed(g, n)), prepend=0, append=1)

    return channel


def one_bit_each(epsilon, delta=0):
    """Randomised response on a coin with the bias g. With chance delta a record is shown whole."""

    def channel(g, n):
        heads = summed(g, 1)
        bit = np.c_[heads, 1 - heads] @ known_channels.responses(2, epsilon)
        each = np.c_[(1 - delta) * bit, delta * np.eye(len(g))] if delta else bit
        return reduce(np.kron, [each] * n)

    return channel


def one_cell_each(epsilon):
    return lambda g, n: reduce(np.kron, [known_channels.responses(len(g), epsilon)] * n)


CHANNELS = {
    "a bit": ({"epsilon": 0.5}, one_bit_each(0.5)),
    "a bit, in zCDP": ({"rho": 2 * math.tanh(1)}, one_bit_each(2)),
    "a bit, or the record": ({"epsilon": 0.5, "delta": 0.05}, one_bit_each(0.5, 0.05)),
    "a cell": ({"epsilon": 5}, one_cell_each(5)),
    "Laplace noise": ({"epsilon": 1}, noisy_sum(stats.laplace(0, 1))),
    "Gaussian noise": ({"rho": 0.08}, noisy_sum(stats.norm(0, 2.5))),
    "Gaussian noise, in mu": ({"mu": 2}, noisy_sum(stats.norm(0, 0.5))),
}


def data_sets(stratum, n):
    """Their chances and scores, where nobody sees the site's deviation u."""
    given = [added([record] * n) for record in stratum.records]
    chances = stratum.odds @ [each.chances for each in given]
    slopes = np.tensordot(stratum.odds, [p[:, None] * scores for p, scores in given], 1)
    return Record(chances, slopes / chances[:, None].clip(1e-300))


def least_from_messages(document, channel, cells):
    """Cramer and Rao's bound for the messages of a protocol that knows each site's arm."""
    total, functions = 0, iter(ideal(document, cells=cells)[1])
    for site in sites(document, cells):
        for stratum in site.strata:
            sent = channel(next(functions)[:, 0], site.n)
            total += site.count * stratum.chance * information(data_sets(stratum, site.n), sent)
    target = targets(document)  # the ridge can only lower the result
    return np.vdot(target, np.linalg.solve(total + 1e-10 * np.eye(len(total)), target))


@pytest.mark.parametrize("name", CHANNELS)
@pytest.mark.parametrize("model", MODELS)
def test_no_channel_on_a_few_records_beats_the_floor(model, name):
    """Each size meets each design, as the models and the channels take turns."""
    (privacy, channel), turn = CHANNELS[name], MODELS.index(model) + list(CHANNELS).index(name)
    ratios = []
    for n in 1, 2, 3:
        population, settings = list(DESIGNS.values())[(turn + n) % 3]
        stated = {"intercept": -0.4, "arm": 0.3}, ["arm"], [{"n": n, "count": 2}], privacy
        document = study(model, {"arm": population["arm"]}, *stated, **settings)
        ratios.append(least_from_messages(document, channel, cells=4) / floor(document).value)
    assert 1 <= min(ratios) < 2.5


@pytest.mark.parametrize(
    ("model", "stated"),
    list(zip(MODELS, [{}, {}, {"adjacency": "add-remove"}, {"unit": "client"}], strict=True)),
)
def test_no_optimised_channel_beats_the_floor(model, stated):
    """Linear programs search all (epsilon, delta) channels with five messages, for an intercept."""
    rng, ratios = np.random.default_rng(MODELS.index(model)), []
    for n, epsilon, delta, site_sd in (1, 0.4, 0.05, 0), (2, 1.5, 0.01, 0.4), (1, 3, 1e-4, 0.4):
        privacy, spread = {"epsilon": epsilon, "delta": delta} | stated, {"intercept": site_sd}
        document = study(
            model, {}, {"intercept": -0.7}, ["intercept"], [n], privacy, site_sd=spread
        )
        [stratum] = sites(document, cells=3)[0].strata
        sets = known_channels.DataSets([Site(stratum.records[:1], n, None)], **stated)
        if "adjacency" in stated:  # as in DataSets, a record's first cell is its absence
            absent = [Record(np.r_[0, p], np.r_[[[0]], s]) for p, s in stratum.records]
            stratum = stratum._replace(records=absent)
        sets.data = data_sets(stratum, n)
        channel = known_channels.extremal(rng, sets, np.array([[epsilon, delta]]), outputs=5)
        ratios.append(1 / information(sets.data, channel).item() / floor(document).value)
    assert 1 <= min(ratios) < 1.5


@pytest.mark.parametrize("epsilon", [0.1, 1, 4])
def test_randomised_response_meets_the_floor_for_one_fair_coin(epsilon):
    """The record's information is 1/4, of which tanh^2(epsilon/2) passes."""
    document = study(LOGISTIC, {}, {}, ["intercept"], [1], {"epsilon": epsilon})
    assert_tight(floor(document), 4 / math.tanh(epsilon / 2) ** 2)
