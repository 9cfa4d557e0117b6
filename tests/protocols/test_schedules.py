"""A planned schedule has the risk that it predicts, and picks its views and its noise well."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.protocols.audits import Overheard, audited
from tests.simulation.simulated_studies import mean, study
from vantrees.models.records import Records
from vantrees.numerics.arrays import Seeded
from vantrees.protocols import linear
from vantrees.protocols.protocol import Tuning
from vantrees.protocols.site import Subsets, Sum
from vantrees.simulation import trials
from vantrees.simulation.preparing import scenario_of

APPROXIMATE = {"epsilon": 1, "delta": 1e-5}


def tuned(scenario, kind=linear.GeometryAware, rounds=None):
    return kind.tuned(scenario.outline, Tuning(rounds, None, None))


def risks(scenario, *protocols):
    runs = {str(place): protocol.run for place, protocol in enumerate(protocols)}
    return trials.losses(scenario, runs, 3000, 0, trials.Engine(Seeded)).mean(axis=1)


def test_refining_lowers_the_risk_of_one_effect_among_nuisances(monkeypatch):
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(300, 3)), columns=["a", "b", "c"])
    rows["dose"] = generator.random(300) < np.repeat([0.2, 0.6], 150)
    rows["site"] = np.repeat(["north", "south"], 150)
    model = {"data": rows, "site": "site", "covariates": ["a", "b", "c", "dose"], "sigma": 1}
    tables = {"prior": {"box": 3}, "loss": {"target": ["dose"]}, "privacy": {"rho": 0.04}}
    scenario = scenario_of(study("linear-regression", model, **tables), "sharp")
    refined = tuned(scenario, rounds=9)
    monkeypatch.setattr(linear, "refined", lambda schedule, samples: schedule)
    after, before = risks(scenario, refined, tuned(scenario, rounds=9))
    assert scenario.lower_bound < after < 0.92 * before
    assert after == pytest.approx(refined.schedule.predicted, rel=0.12)


@pytest.mark.parametrize(
    ("dim", "privacy", "is_pure"),
    [(2, APPROXIMATE, True), (30, APPROXIMATE, False), (1, {"rho": 0.05}, False)],
)
def test_few_numbers_under_approximate_privacy_get_pure_noise(dim, privacy, is_pure):
    scenario = scenario_of(mean({"n": 100, "count": 4, **privacy}, dim=dim), "sharp")
    protocol = tuned(scenario, linear.ClippedMean)
    assert protocol.outline.entries[0].is_pure == is_pure
    moved, spent = audited(scenario, protocol.run)
    assert moved <= 1 + 1e-9
    assert spent == pytest.approx([1])


def test_pure_noise_lowers_the_risk(monkeypatch):
    scenario = scenario_of(mean({"n": 100, "count": 4, **APPROXIMATE}), "sharp")
    chosen = tuned(scenario)
    monkeypatch.setattr(type(scenario.outline), "by_noise", lambda outline: [outline])
    pure, gaussian = risks(scenario, chosen, tuned(scenario))
    assert scenario.lower_bound < pure < 0.7 * gaussian


def asked(*requests, **changes):
    (entry,) = scenario_of(mean({"n": 3, **APPROXIMATE}), "sharp").entries
    records = Records(None, None, np.zeros((20_000, 1, 3, 2)))
    site = Overheard(replace(entry, **changes), None, records, Seeded(0))
    return [site.answer(lambda law, records: records.y, request) for request in requests]


def test_a_site_that_starts_with_pure_noise_keeps_to_it():
    """In two dimensions the noise's length has a gamma law, with mean 2 sensitivity / epsilon."""
    for sent in asked(Sum(clip=1, share=0.5, is_pure=True), Sum(clip=1, share=0.5)):
        lengths = np.linalg.norm(sent.values, axis=-1)
        assert (lengths.mean(), lengths.std()) == pytest.approx((8, 4 * math.sqrt(2)), rel=0.03)


def test_no_budget_is_spent_once_on_each_kind_of_noise():
    little, pure = Sum(clip=1, share=0.01), Sum(clip=1, share=0.01, is_pure=True)
    with pytest.raises(vt.VantreesError, match="unspent"):
        asked(little, pure)
    with pytest.raises(vt.VantreesError, match="needs an epsilon"):
        asked(pure, local_epsilon=0)
    for more in Sum(clip=1, share=1), Subsets(size=1):
        with pytest.raises(vt.VantreesError, match="over the privacy budget"):
            asked(pure, more)
