"""No simulated risk is below its bound, and the protocols come near it."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import jn_zeros, jv
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import vantrees as vt
from tests.simulation.simulated_studies import (
    RANGE,
    ROWS,
    SKEW,
    STUDIES,
    TABLE,
    mean,
    scenario_named,
    study,
    table,
)
from vantrees.models.function_class import fourier_basis
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.server_rules import RULES
from vantrees.simulation import catalogue, running, trials
from vantrees.simulation.preparing import scenario_of
from vantrees.simulation.results import simulate
from vantrees.study.function_priors import squared_frequencies
from vantrees.study.losses import columns

NEAR = {"public": 1.15, "local": 1.1, "coarse grid": 1.001, "mean": 3.5, "frequencies": 3.5}
NEAR |= {"other guarantees": 6, "logistic table": 9}


@pytest.fixture(autouse=True)
def short_rehearsals(monkeypatch):
    monkeypatch.setattr(trials, "REHEARSALS", (16, 16))


def sharp(problem, **settings):
    return simulate(problem, constants="sharp", device="cpu", **{"trials": 400} | settings)


def is_above(result):
    return all(p.risk + 4 * p.standard_error >= result.lower_bound for p in result.protocols)


@pytest.mark.parametrize("name", STUDIES)
def test_no_risk_is_below_its_bound(name):
    problem = STUDIES[name]()
    result = sharp(problem, trials=1000)
    assert result.lower_bound == vt.lower_bound(problem, constants="sharp").value
    assert is_above(result)
    assert result.ratio < NEAR.get(name, 3)
    assert result.best.protects == ("responses" if "table" in name else "records")


def test_a_gaussian_mean_comes_near_the_default_floor():
    problem = mean({"n": 1000, "count": 10, "rho": 0.01}, dim=20)
    result = simulate(problem, protocols="clipped-mean", trials=100, device="cpu")
    assert is_above(result)
    assert result.ratio + 3 * result.standard_error / result.lower_bound < 1.35


@pytest.mark.parametrize("name", ["linear-regression", "logistic-regression"])
def test_thinning_away_the_longest_rows_does_not_get_under_the_floor(name):
    """Every other row is kept, which leaves rows of one length and the same second moment."""
    x = np.tile([1, -1, -1, 30, 1, 1, -1, -1], 50)

    def site(x):
        model = {"data": pd.DataFrame({"x": x}), "covariates": ["x"], "intercept": "none"}
        model |= {"sigma": 1} if name == "linear-regression" else {}
        model["data"]["site"], model["site"] = "north", "site"
        client = {"name": "north", "n": 200, "count": 10, "rho": 0.005}
        return study(name, model, client, prior={"box": 0.04})

    result = sharp(site(x), protocols="geometry-aware")
    assert is_above(result)
    even = vt.lower_bound(site(x[::2] * math.sqrt(np.mean(x**2))))
    assert result.lower_bound == pytest.approx(even.value, rel=1e-5)
    assert result.lower_bound < 0.7 * vt.lower_bound(site(x)).value


def test_people_who_are_thinned_keep_their_rows_together():
    def floor(rows, n):
        model = ROWS | {"data": rows, "sigma": 1, "subject": "person", "correlation": 0.5}
        client = {"name": "north", "n": n, "rho": 0.1}
        problem = study("linear-regression", model, client, prior={"box": RANGE})
        return scenario_of(problem, "sharp").lower_bound

    once = TABLE[:28]
    twice = pd.concat([once.assign(person=2 * once.person + copy) for copy in (0, 1)])
    assert floor(twice.sort_values("person"), 14) == pytest.approx(floor(once, 14), rel=1e-4)


def test_no_number_of_rounds_and_no_rule_gets_under_the_floor():
    result = sharp(mean({"n": 40, "rho": 0.5}), rounds=[1, 6], methods=list(RULES))
    assert len({(p.name, p.method, p.rounds) for p in result.protocols}) == 2 * (len(RULES) + 2)
    assert is_above(result)


def test_geometry_beats_plain_descent_on_skewed_designs():
    clients = (
        {"n": n, "covariance": [[5, sign * 4.95], [sign * 4.95, 5]], "rho": 0.05}
        for n, sign in [(600, 1), (40, 1)]
    )
    problem = study("linear-regression", {"sigma": 1}, *clients, prior={"box": 2})
    plain, aware = sharp(problem).protocols
    assert aware.risk + 4 * aware.standard_error < plain.risk - 4 * plain.standard_error


def test_no_trial_is_left_behind_under_a_wide_prior():
    problem = mean({"n": 100, "count": 4, "rho": 0.2}, prior={"box": 1e4})
    assert sharp(problem, protocols="clipped-mean", trials=2000).ratio < 3


def test_units_do_not_matter():
    def ratios(unit):
        client = {"n": 100, "covariance": np.array(SKEW) * np.outer([unit, 1], [unit, 1]), "rho": 1}
        problem = study("linear-regression", {"sigma": 1}, client, prior={"box": [1 / unit, 1]})
        problem = vt.Problem(problem.clients, problem.prior, vt.Contrast([unit, 1]))
        return [p.ratio for p in sharp(problem, rounds=3, trials=100).protocols]

    assert ratios(1e-20) == pytest.approx(ratios(1), rel=1e-3)


def test_a_public_gaussian_mean_has_the_posterior_variance():
    result = sharp(mean({"n": 3, "public": True}, prior={"gaussian": 2}), trials=20_000)
    assert result.risk == pytest.approx(2 / 3.5, abs=4 * result.standard_error)
    assert result.standard_error == pytest.approx(2 / 3.5 / math.sqrt(20_000), rel=0.05)


def test_the_draws_follow_the_bounds_prior():
    """Under a prior with score s, E s'theta is minus the dimension."""
    generator = np.random.default_rng(1)
    box = scenario_of(mean({"n": 1, "rho": 1}, prior={"box": [1, 3], "centre": 5}), "sharp")
    u = (box.draw(100_000, generator) - 5) / [1, 3]
    assert np.mean(np.pi * np.tan(np.pi * u / 2) * u) == pytest.approx(1, rel=0.03)
    assert np.var(u) == pytest.approx(1 / 3 - 2 / np.pi**2, rel=0.01)
    ball = scenario_of(mean({"n": 1, "rho": 1}, dim=4, prior={"ball": 2}), "sharp")
    radii, zero = np.linalg.norm(ball.draw(100_000, generator), axis=1) / 2, jn_zeros(1, 1)
    scores = 2 * zero * jv(2, zero * radii) / jv(1, zero * radii)
    assert np.mean(scores * radii) == pytest.approx(4, rel=0.03)
    assert np.mean((2 * radii) ** 2) == pytest.approx(np.sum(ball.outline.root**2), 0.01)


@pytest.mark.parametrize(
    "name", ["linear", "logistic", "linear table", "logistic table", "nonparametric", "common"]
)
def test_records_hold_no_more_information_than_the_bound_grants(name):
    problem = vt.lower_bound(STUDIES[name]()).problem
    scenario, random = scenario_of(STUDIES[name](), "published"), Seeded(0)
    theta = random.tensor(np.tile(scenario.centre, (3000, 1)))
    for client, entry in zip(problem.clients, scenario.entries, strict=True):
        law = scenario.outline.law
        held = law.draw(entry, (3000, entry.count, entry.n), theta, random)
        scores = law.score(held, theta).reshape(-1, scenario.dim)
        root = columns(client.fisher, problem.dim) * math.sqrt(client.scale)
        whitened = scores @ np.linalg.pinv(root, 1e-10).T
        assert np.allclose(whitened @ root.T, scores)
        shares = np.linalg.eigvalsh(whitened.T @ whitened / len(scores))
        assert (0.1 if name == "logistic table" else 0.95) < shares[-1] < 1.05


def test_a_table_at_its_own_size_keeps_its_rows():
    entry = scenario_of(table("linear-regression", {"sigma": 2}), "sharp").entries[1]
    rows = np.column_stack([np.ones(18), TABLE[["age", "dose"]][30:]])
    assert entry.rows[:, 0] @ entry.factor == pytest.approx(rows / 2)


@pytest.mark.parametrize("domain", [1, 2, 5])
def test_the_basis_is_that_of_the_bound(domain):
    basis = fourier_basis(domain, 40)
    assert (basis[:, :-1] ** 2).sum(axis=1).tolist() == squared_frequencies(domain, 40).tolist()
    assert len({tuple(row) for row in basis}) == 40


def test_a_seed_repeats_and_other_protocols_do_not_matter():
    problem = STUDIES["mean"]()
    first, again, other = (sharp(problem, rounds=2, trials=50, seed=s) for s in (5, 5, 6))
    assert first.protocols == again.protocols != other.protocols
    alone = sharp(problem, protocols="geometry-aware", rounds=2, trials=50, seed=5)
    assert alone.protocols == first.protocols[1:]


def test_chunks_add_up_to_the_trials(monkeypatch):
    monkeypatch.setattr(trials, "CPU_CHUNK", 1000)
    done = []
    sharp(STUDIES["mean"](), rounds=1, trials=10, progress=lambda *pair: done.append(pair))
    assert done[-4:] == [(3, 10), (6, 10), (9, 10), (10, 10)]


class Places(TorchDispatchMode):
    """The devices of all results, but for the copying of the host's numbers."""

    def __init__(self):
        super().__init__()
        self.devices = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if not any(word in str(function) for word in ("lift_fresh", "detach", "alias")):
            self.devices |= {t.device.type for t in tree_leaves(result) if torch.is_tensor(t)}
        return result


@pytest.mark.parametrize(
    "name", ["missing features", "logistic", "linear table", "frequencies", "independent"]
)
def test_no_tensor_is_left_on_the_cpu(name):
    def own(federation):
        federation.clients[0].ask(lambda x, y: x.T @ y, clip=1, share=1)
        return federation.mean

    scenario = scenario_named(name)
    wanted = catalogue.wanted(scenario, None, None if name == "frequencies" else 2, None)
    wanted += catalogue.wanted(scenario, own, None, None)
    runs = {one.label: running.built(scenario, one, trials.Engine(Seeded))[0] for one in wanted}
    with Places() as places:
        losses = trials.losses(scenario, runs, 3, 0, trials.Engine.on(torch.device("meta")))
    assert (losses.shape, places.devices) == ((3, 3), {"meta"})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", STUDIES)
def test_cuda_agrees_with_the_cpu(name):
    cpu, cuda = (simulate(STUDIES[name](), trials=4000, device=d) for d in ("cpu", "cuda"))
    assert cuda.device == "cuda"
    assert is_above(cuda)
    error = math.hypot(cpu.standard_error, cuda.standard_error)
    # Rehearsals on the two devices can end at different settings.
    assert cuda.risk == pytest.approx(cpu.risk, abs=4 * error + 0.1 * cpu.risk)
