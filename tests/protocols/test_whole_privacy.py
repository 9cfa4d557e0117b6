"""What leaves a site in the whole-record protocol: sensitivity, accounting and an audit."""

import math

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

import vantrees as vt
from benchmarks.whole_records import trial
from vantrees.base.errors import VantreesError
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.whole.requests import Covariates, Scores, Slopes
from vantrees.protocols.whole.residuals import RESIDUALS, Logistic
from vantrees.protocols.whole.server import Answered, Ask
from vantrees.protocols.whole.sums import Noise, Outlet
from vantrees.simulation import cohorts
from vantrees.simulation.cohorts import Cohort
from vantrees.simulation.inference import server_of

WILD = np.array([0, 1, -1, 1e-300, 1e9, -1e200, 1e308, math.inf, -math.inf, math.nan])


def one_site(privacy, randomised=True):
    tables = trial(privacy) | {"clients": [{"n": 400}]}
    tables["population"]["arm"]["randomised"] = randomised
    return server_of(vt.load(tables))


@pytest.mark.parametrize("model", RESIDUALS.values())
@pytest.mark.parametrize("order", [1, 2])
def test_no_request_lets_one_record_move_a_sum_by_more_than_one(model, order):
    rng, trials = np.random.default_rng(0), 4000

    def any_(*shape):
        usual = rng.standard_normal((trials, *shape)) * 10.0 ** rng.integers(
            -2, 2, (trials, *shape)
        )
        return np.where(rng.random(usual.shape) < 0.04, rng.choice(WILD, usual.shape), usual)

    record = Cohort(
        Covariates(model, any_(1, 3), abs(any_(1)), abs(any_(1))), any_(1), np.ones((1, 1))
    )
    for request in (
        Scores(any_(3), any_(3, 1), any_(3), any_(), order),
        Scores(any_(3), any_(3, 2), any_(3), any_(), order),
        Slopes(any_(3), any_(3, 2), any_(3, 2), any_(2), None, order),
    ):
        with np.errstate(all="ignore"):
            sizes = np.linalg.norm(record.sum(Ask(request, 1)), order, axis=1)
        assert sizes.max() == pytest.approx(1, rel=1e-12)


def overheard(server, cohort, trials=1):
    """Each share with what was asked and released."""
    rounds, outlet = (
        server.rounds(np.ones((trials, 1))),
        Outlet(server.shares.noises[0], 1, Seeded(0)),
    )
    (asks,) = next(rounds)
    while True:
        sent = [outlet.release([cohort.sum(ask)], ask.share) for ask in asks]
        yield from zip(asks, sent, strict=True)
        try:
            (asks,) = rounds.send({0: list(map(Answered, asks, sent))})
        except StopIteration:
            return


def table(counts):
    """Of events and others, in the control and the treated arm."""
    rows = np.array([[1, 0], [1, 1], [1, 0], [1, 1.0]])
    z = Covariates(Logistic, rows, np.ones(4), np.ones(4))
    return Cohort(z, np.array([1, 1, 0, 0.0]), np.array([counts], float))


@pytest.mark.parametrize("randomised", [True, False])
@pytest.mark.parametrize("adjacency", ["replace", "add-remove"])
@pytest.mark.parametrize(
    "level",
    [{"rho": 0.1}, {"mu": 0.7}, {"epsilon": 0.8}, {"epsilon": 1, "delta": 1e-5}],
    ids=str,
)
def test_opendp_finds_the_whole_budget_spent_and_no_more(level, adjacency, randomised):
    dp.enable_features("contrib")
    server = one_site(level | {"adjacency": adjacency}, randomised)
    noise, space = server.shares.noises[0], dp.vector_domain(dp.atom_domain(T=float, nan=False))
    make, metric = dp.m.make_gaussian, dp.l2_distance(T=float)
    if noise.law == "laplace":
        make, metric = dp.m.make_laplace, dp.l1_distance(T=float)
    asks = [ask for ask, _ in overheard(server, table([40, 22, 160, 178]))]
    assert {ask.request.order for ask in asks} == {noise.order}
    each = [make(space, metric, noise.scale(ask.share)) for ask in asks]
    spent = dp.c.make_composition(each).map(2.0 if adjacency == "replace" else 1.0)
    assert spent == pytest.approx(level.get("epsilon") or level.get("rho") or 0.7**2 / 2)


@pytest.mark.parametrize(("delta", "law"), [(1e-5, "laplace"), (0.2, "gaussian")])
def test_the_noise_with_the_lesser_variance_is_taken(delta, law):
    (noise,) = one_site({"epsilon": 1, "delta": delta}).shares.noises
    assert (noise.law, noise.level) == (law, 1 if law == "laplace" else vt.mu_for(1, delta))


@pytest.mark.parametrize(("law", "truth"), [("gaussian", stats.norm), ("laplace", stats.laplace)])
def test_the_noise_has_its_law_and_a_budget_ends(law, truth):
    outlet = Outlet(noise := Noise(law, 0.5, 2), 1, Seeded(0))
    draws = outlet.release([np.zeros((5000, 2))], 0.6).ravel()
    assert stats.kstest(draws, truth(scale=noise.scale(0.6)).cdf).pvalue > 0.01
    assert draws.var() == pytest.approx(noise.variance(0.6), rel=0.06)
    several = Outlet(noise, 3, Seeded(0)).release([np.zeros((5000, 2))], 0.6)
    assert several.var() == pytest.approx(3 * noise.variance(0.6), rel=0.06)
    with pytest.raises(VantreesError, match="over the privacy budget"):
        outlet.release([np.zeros((1, 1))], 0.41)


@pytest.mark.parametrize("level", [{"mu": 0.6}, {"epsilon": 1}], ids=str)
def test_the_best_attack_on_the_worst_neighbours_nears_the_guarantee_from_below(level):
    """One event moves from the control to the treated arm. The attacker knows all the rest, and
    takes the likelihood ratio of the whole transcript, with the noise's nominal scale."""
    server, trials, counts = one_site(level), 10_000, ([40, 22, 160, 178], [39, 23, 160, 178])
    noise, ratios = server.shares.noises[0], []
    law = stats.norm if noise.law == "gaussian" else stats.laplace
    for real in counts:
        ratios.append(0)
        for ask, sent in overheard(server, table(real), trials):
            one, other = (
                law.logpdf(sent, table(x).sum(ask), noise.scale(ask.share)) for x in counts
            )
            ratios[-1] += (one - other).sum(axis=1)
    hits, false_alarms = ((x > 0).mean() for x in ratios)
    found = math.log(hits / false_alarms)
    # Of Laplace noise, the test at even odds shows less than epsilon.
    least, most = 0.4, 1
    if "mu" in level:
        found, least, most = stats.norm.ppf(hits) - stats.norm.ppf(false_alarms), 0.5, 0.6 + 0.04
    assert least < found < most


def test_a_simulation_charges_every_release(monkeypatch):
    outlets = []
    monkeypatch.setattr(cohorts, "Outlet", lambda *x: outlets.append(Outlet(*x)) or outlets[-1])
    found = vt.simulate(vt.load(trial({"rho": 0.1})), trials=2, device="cpu")
    assert [outlet.accountant.releases for outlet in outlets] == [found.best.rounds + 2] * 4
    assert [outlet.accountant.mu[0] for outlet in outlets] == pytest.approx([1] * 4)
