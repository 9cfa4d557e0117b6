"""What a site sends meets its stated guarantee."""

import math
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial import distance

import vantrees as vt
from tests.protocols.audits import Overheard, audited
from tests.simulation.simulated_studies import STUDIES, mean, scenario_named, study
from vantrees.models.records import Records
from vantrees.numerics.arrays import Seeded
from vantrees.privacy.accountant import delta_at
from vantrees.privacy.budgets import budget
from vantrees.protocols.frequencies import SubsetSelection
from vantrees.protocols.levels import levels
from vantrees.protocols.releases import PureChannel
from vantrees.protocols.site import Site, Subsets, Sum
from vantrees.simulation import federation
from vantrees.simulation.preparing import scenario_of
from vantrees.simulation.results import simulate
from vantrees.tensors.devices import Random


def random():
    return Random(0, torch.device("cpu"))


def outcomes(law, records):
    return records.y


def own(federation):
    """Unbounded, and at times not a number."""
    for clients in federation.clients:
        for statistic in lambda x, y: x.T @ y, lambda x, y: torch.cat([y.log(), y.exp()]):
            clients.ask(statistic, clip=0.3, share=0.5)
    return federation.mean


@pytest.mark.parametrize("name", sorted(set(STUDIES) - {"public", "coarse grid", "local"}))
def test_a_users_statistic_is_held_to_its_sensitivity_and_its_budget(name):
    scenario = scenario_named(name)
    moved, spent = audited(scenario, partial(federation.run, own, scenario.outline), random())
    assert 0.4 < moved <= 1 + 1e-9
    assert spent == pytest.approx([1] * len(spent))


@pytest.mark.parametrize("is_positive", [False, True])
@pytest.mark.parametrize("unit", ["record", "client"])
def test_no_vector_gets_past_the_clip(unit, is_positive):
    entry, extremes = replace(scenario_named("mean").entries[0], unit=unit), []
    for pair in product([math.nan, math.inf, -math.inf, 1.7e308, -1e200, -5, 5, 1e-300], repeat=2):
        y = np.zeros((1, 1, 3, 2))
        y[:, :, : 3 if unit == "client" else 1] = pair
        site = Overheard(entry, None, Records(None, None, y), Seeded(0))
        site.answer(outcomes, Sum(clip=1, share=1, is_positive=is_positive))
        ((sums, sensitivity, _),) = site.sums
        extremes.append(sums.ravel())
    assert distance.pdist(extremes).max() == pytest.approx(sensitivity)


def sum_of(vectors, draws=np.asarray):
    """Before the noise, of a site half that returns these for three records, at the clip 1."""
    (entry,) = scenario_named("mean").entries
    records = Records(None, None, draws(np.zeros((1, 1, 3, 2))))
    site = Overheard(entry, None, records, Seeded(0) if draws is np.asarray else random())
    site.answer(lambda law, records: draws(vectors), Sum(clip=1, share=1))
    return site.sums[0][0].ravel()


@pytest.mark.parametrize("draws", [np.asarray, torch.asarray])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [("f2", math.inf), ("f4", math.inf), ("f4", 1e30), ("f8", 1e200), ("i8", 7), ("?", True)],
)
def test_a_long_vector_of_any_type_counts_as_one_clip(dtype, size, draws):
    vectors = np.zeros((1, 1, 3, 2), dtype)
    vectors[0, 0, 0, 0] = size
    assert sum_of(vectors, draws) == pytest.approx([1, 0])


@pytest.mark.parametrize("shape", [(1, 1, 6, 2), (1, 2, 3, 2), (1, 1, 3), (1, 1, 3, 2, 2)])
def test_a_record_has_one_vector_and_no_more(shape):
    with pytest.raises(vt.VantreesError, match="one vector for each record"):
        sum_of(np.ones(shape))


@pytest.mark.parametrize(
    "request_",
    [
        *(Sum(clip=clip, share=1) for clip in (0, -1, 1e-200, math.nan, math.inf)),
        *(Sum(clip=1, share=share) for share in (0, -1, math.nan, 1.01)),
        *(Subsets(size=size) for size in (0, 2)),
    ],
)
def test_a_wrong_request_gets_no_release(request_):
    (entry,) = scenario_named("mean").entries
    site = Site(entry, None, Records(None, None, np.ones((1, 1, 3, 2))), Seeded(0))
    with pytest.raises(vt.VantreesError):
        site.answer(outcomes, request_)


def test_subsets_take_the_whole_budget():
    (entry,) = scenario_named("mean").entries
    site = Site(entry, None, Records(None, None, np.ones((1, 1, 3, 2))), Seeded(0))
    site.answer(outcomes, Subsets(size=1))
    with pytest.raises(vt.VantreesError, match="over the privacy budget"):
        site.answer(outcomes, Sum(clip=1, share=0.001))


def test_each_guarantee_gets_mechanisms_that_imply_it():
    assert levels(vt.ZCDP(0.02)) == pytest.approx((0.2, False, 0.2))
    assert levels(vt.PureDP(0.7)) == levels(vt.ApproxDP(0.7, 0)) == (0.7, True, 0.7)
    for epsilon in 0, 1:
        mu, is_pure, local = levels(vt.ApproxDP(epsilon, 1e-5))
        assert (delta_at(epsilon, mu), is_pure, local) == (pytest.approx(1e-5), False, epsilon)
    assert 1e-70 < delta_at(1, levels(vt.ApproxDP(1, 1e-60)).level) < 1e-60
    for mu in 0.3, 4:  # the trade-off of pure DP has its corner at alpha = 1 / (1 + e^eps)
        corner = 1 / (1 + math.exp(levels(vt.GaussianDP(mu)).local_epsilon))
        assert stats.norm.cdf(stats.norm.isf(corner) - mu) == pytest.approx(corner)
    mu, _, local = levels(vt.Renyi([2, 10], [1, 3]))
    assert (10 * mu**2 / 2, local) == pytest.approx((3, 1))
    mu, _, local = levels(vt.Kappa(0.3))
    assert budget(vt.GaussianDP(mu), 1, 1, "published") == pytest.approx(0.3)
    assert budget(vt.PureDP(local), 1, 1, "sharp") == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("guarantee", "variance"),
    [
        ({"rho": 0.125}, (2 * 3) ** 2 / (0.25 * 0.5)),
        ({"mu": 0.5, "adjacency": "add-remove"}, 3**2 / (0.25 * 0.5)),
        ({"epsilon": 2}, 2 * (2 * 3 / (2 * 0.5)) ** 2),
    ],
)
def test_the_noise_has_the_textbook_variance(guarantee, variance):
    heard = []

    def listen(federation):
        sent = federation.clients[0].ask(lambda x, y: 0 * y, clip=3, share=0.5)
        heard.append((sent.values.var(), sent.std**2))
        return federation.mean

    simulate(mean({"n": 1, "count": 400} | guarantee, dim=1), protocols=listen, trials=200)
    assert list(map(float, heard[0])) == pytest.approx([variance] * 2, rel=0.03)


def test_pure_noise_has_a_gamma_length():
    """A density proportional to exp(-|z| / b) in d dimensions gives |z| the law Gamma(d, b)."""
    sent = PureChannel([2.0], random()).release(torch.zeros(5000, 1, 4), 3, share=0.25)
    assert stats.kstest(sent.values.norm(dim=-1).ravel(), "gamma", (4, 0, 6)).pvalue > 0.01


def test_subsets_are_at_most_e_epsilon_times_likelier():
    problem = study("frequencies", {"categories": 5}, {"n": 1, "epsilon": math.log(1.5)})
    held = Records(None, None, np.tile(np.eye(5)[0], (100_000, 1, 1, 1)))
    outline = scenario_of(problem, "sharp").outline
    request = SubsetSelection(outline).question(entry := outline.entries[0]).request
    sent = Site(entry, outline.law, held, Seeded(0)).answer(SubsetSelection.site, request)
    subsets, counts = np.unique(sent.mean() > 0, axis=0, return_counts=True)
    assert subsets.sum(axis=1).tolist() == [2] * 10
    assert counts == pytest.approx(np.where(subsets[:, 0], 1.5, 1) * 100_000 / 12, rel=0.04)


def test_a_protocol_cannot_overspend():
    def greedy(federation):
        for _ in range(2):
            federation.clients[0].ask(lambda x, y: y, clip=1, share=0.6)

    for guarantee in {"rho": 1}, {"epsilon": 1}:
        with pytest.raises(vt.VantreesError, match="release 2 is over the privacy budget"):
            simulate(mean({"n": 5} | guarantee), protocols=greedy, trials=2)


def test_a_statistic_sees_one_record_and_its_own_trial():
    def peek(federation):
        marks = torch.arange(6.0, dtype=torch.float64)
        (clients,) = federation.clients
        sent = clients.ask(lambda x, y, t: t + y - y.mean(dim=0), marks, clip=99, share=1)
        assert sent.values[..., 0] == pytest.approx(4 * marks[:, None].expand(6, 3))
        return federation.mean

    simulate(mean({"n": 4, "count": 3, "public": True}, dim=1), protocols=peek, trials=6)
