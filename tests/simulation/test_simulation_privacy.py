"""What the simulated clients send meets their stated guarantees."""

import math

import numpy as np
import pytest
import torch
from scipy import stats

import vantrees as vt
from tests.simulation.simulated_studies import STUDIES, mean, study
from vantrees.privacy.accountant import delta_at
from vantrees.privacy.budgets import budget
from vantrees.protocols.releases import Release
from vantrees.simulation import (
    catalogue,
    priors,
    records,
    running,
    trials,
)
from vantrees.simulation.federation import (
    Clients,
    Federation,
    PureChannel,
)
from vantrees.simulation.frequencies import subset_selection
from vantrees.simulation.levels import levels
from vantrees.simulation.preparing import scenario_of
from vantrees.simulation.results import simulate

TRIALS = 40


def random():
    return trials.stream(0, "test", trials.CPU)


def transcript(scenario, protocol, held, replay=None):
    """Each release before and after its noise. With `replay`, the server hears that run's."""
    log, source = [], random()
    clients = [Clients(e, kept, source) for e, kept in zip(scenario.entries, held, strict=True)]
    for one in clients:

        def release(values, sensitivity, share, real=one._channel.release, entry=one._entry):
            sent = real(values, sensitivity, share)
            log.append((entry, values, sensitivity, sent))
            return Release(replay[len(log) - 1][3].values, sent.std) if replay else sent

        one._channel.release = release
    protocol(Federation(clients, source.tensor(np.tile(scenario.centre, (TRIALS, 1))), None))
    return log


def neighbours(scenario, entry, held):
    """Two data sets that differ in one unit, as far as they can: opposite, and far out."""
    unit = slice(None) if entry.unit == "client" else slice(1)
    for sign in 1, -1:
        z, y = held.z, held.y.clone()
        if scenario.model == "frequencies":
            y[:, :, unit] = torch.eye(scenario.dim)[sign]
        elif scenario.model == "logistic-regression":
            y[:, :, unit] = float(sign > 0 or entry.is_random)
        else:
            y[:, :, unit] = sign * 1e9
        if entry.design == "gaussian" and scenario.model == "logistic-regression":
            z = z.clone()
            z[:, :, unit] *= sign * 1e3
        elif entry.is_random:
            z = z.clone()
            z[:, :, unit] = z[:, :, [sign]]
        yield records.Records(z, y)


def own(federation):
    """Unbounded, and at times not a number."""
    for clients in federation.clients:
        for statistic in lambda x, y: x.T @ y, lambda x, y: torch.cat([y.log(), y.exp()]):
            clients.ask(statistic, clip=0.3, share=0.5)
    return federation.mean


@pytest.mark.parametrize("name", sorted(set(STUDIES) - {"public", "coarse grid", "local"}))
def test_sensitivities_hold_on_neighbours_and_the_noise_meets_the_budget(name, monkeypatch):
    monkeypatch.setattr(trials, "rehearsed", lambda *_: 0.0)
    scenario, source = scenario_of(STUDIES[name](), "published"), random()
    theta = source.tensor(priors.draw(scenario, TRIALS, np.random.default_rng(0)))
    pairs = [
        neighbours(scenario, e, records.draw(scenario, e, theta, source)) for e in scenario.entries
    ]
    first, second = zip(*pairs, strict=True)
    names, rounds = ([own, "noisy-histogram"], None)
    if name != "frequencies":
        names, rounds = [own, *catalogue.DEFAULTS[scenario.model], "gradient-descent"], 3
    for wanted in catalogue.wanted(scenario, names, rounds, None):
        protocol = running.built(scenario, wanted, trials.CPU)
        log = transcript(scenario, protocol, first)
        other = transcript(scenario, protocol, second, replay=log)
        spent, largest = dict.fromkeys(scenario.entries, 0.0), 0
        for (entry, values, sensitivity, sent), (_, changed, *_) in zip(log, other, strict=True):
            if entry.level == math.inf:
                continue
            # A replacement is two steps of add-remove.
            moved = (values - changed).norm(dim=-1).max() / (sensitivity * 2 / entry.steps)
            assert moved <= 1 + 1e-9
            largest, ratio = max(largest, moved), sensitivity / float(sent.std)
            spent[entry] += ratio * math.sqrt(values.shape[-1] + 1) if entry.is_pure else ratio**2
        assert largest > 0.4
        for entry, total in spent.items():
            if entry.level < math.inf:
                assert total == pytest.approx(entry.level ** (1 if entry.is_pure else 2))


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
    (entry,) = scenario_of(problem, "sharp").entries
    held = records.Records(None, torch.eye(5, dtype=torch.float64)[0].expand(100_000, 1, 1, 5))
    subsets, counts = np.unique(
        subset_selection(Clients(entry, held, random()))[0] > 0, axis=0, return_counts=True
    )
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
