"""The cut residuals and the server's picture of a release, against simulation."""

import numpy as np
import pytest

import vantrees as vt
from benchmarks.whole_records import trial
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.whole.residuals import RESIDUALS, Hazards
from vantrees.protocols.whole.responses import Seen, response
from vantrees.protocols.whole.server import Answered
from vantrees.simulation.cohorts import Source
from vantrees.simulation.inference import server_of

DRAWS, ONE = 200_000, np.ones(1)


def near(draws, value):
    return abs(draws.mean() - value) <= 4 * draws.std() / len(draws) ** 0.5 + 1e-12


@pytest.mark.parametrize("model", RESIDUALS.values())
@pytest.mark.parametrize(("down", "up"), [(0.3, 0.2), (0.1, 2), (3, 0.7), (1e9, 1e9)])
@pytest.mark.parametrize("eta", [-2, 1.5])
def test_it_is_centred_and_bounded_with_the_stated_moments(model, down, up, eta):
    for truth in eta, eta + 0.6:
        outcomes, times = model.draw(np.full(DRAWS, truth), 2 * ONE, 1.5 * ONE, Seeded(0))
        cut = eta * ONE, down * ONE, up * ONE
        values = model(*cut, times, 1.5 * ONE).of(outcomes)
        mean, square = model(*cut, 2 * ONE, 1.5 * ONE).moments(truth * ONE, 1)
        assert -down * (1 + 1e-9) <= values.min() < values.max() <= up * (1 + 1e-9)
        assert near(values, mean)
        assert near(values**2, square)
        assert mean == pytest.approx(0, abs=1e-12) if truth == eta else mean > 0


def test_a_hazards_residual_stays_centred_under_censoring_that_was_not_planned():
    rng = np.random.default_rng(0)
    deaths, losses = rng.exponential(2, DRAWS), rng.uniform(0, 5, DRAWS)
    residual = Hazards(np.log(ONE / 2), 0.8 * ONE, 0.6 * ONE, np.minimum(deaths, losses), ONE)
    assert near(residual.of(deaths < losses), 0)


@pytest.mark.parametrize("model", ["logistic-regression", "poisson-regression"])
def test_the_server_knows_the_mean_and_covariance_of_all_rounds_together(model):
    tables = trial({"rho": 0.02}) | {"model": {"name": model}, "clients": [{"n": 300}]}
    server = server_of(vt.load(tables))
    truth = vt.load(tables | {"assume": {"baseline": 0.3, "ratios": {"arm": 0.8}}})
    (sender,), rounds = server.plan.senders, server.rounds(np.ones((1, 1)))
    (first,) = next(rounds)
    sent = map(Answered, first, [np.array([[3.0, -2, 200]]), np.array([[300.0]]), np.zeros((1, 2))])
    asks = [first[0], rounds.send({0: list(sent)})[0][0]]
    cohort = Source(sender.groups[0], truth, Seeded(0)).draw(4000, np.random.default_rng(0))
    sums = np.hstack([cohort.sum(ask)[:, :-1] for ask in asks])
    sums[:, -1] -= 300 * (asks[1].request.offset @ sender.means + asks[1].request.shift)
    seen, theta = [Seen.of(ask.request, sender) for ask in asks], np.array([truth.prior.centre])
    found = response(server.plan, sender, seen, theta, [1, 1], np.zeros((1, 2, 2)))
    assert all(map(near, sums.T, found.mean[0]))
    scales = np.outer(*[sums.std(axis=0)] * 2)
    assert found.covariance[0] / scales == pytest.approx(np.corrcoef(sums.T), abs=0.07)
