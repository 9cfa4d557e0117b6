"""What every model in MODELS must do, on the study that `vantrees init` prints for it."""

import math
import pickle
import tomllib

import numpy as np
import pytest

import vantrees as vt
from tests.certificates.test_stored_files import FROZEN
from tests.simulation.simulated_studies import STUDIES
from vantrees.models import MODELS, law_of, named
from vantrees.models.laws import Law
from vantrees.models.model import Member, Model
from vantrees.numerics.arrays import Seeded
from vantrees.simulation import saved
from vantrees.simulation.preparing import scenario_of
from vantrees.study.losses import columns
from vantrees.study.rules import Rules, problem_of

RECORDS, CELLS = 40_000, 10**6
STEP = 0.05  # of one record's standard error: wide enough for a score that jumps
OVER_A_PRIOR = {"logistic-regression": FROZEN / "format-1/problems/logistic-regression.toml"}
each_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def study(run, name):
    printed = run("init", name)
    assert printed.exit_code == 0, "give the model a template"
    tables = tomllib.loads(printed.stdout)
    assert tables["model"]["name"] == name
    return vt.load(OVER_A_PRIOR.get(name, tables))


def check_scores(study):
    """At the prior's centre and at a draw from it, in the coordinates that whiten the information
    which the bound grants. That must not be ten times what the records ever hold, either."""
    problem, scenario = problem_of(study, Rules("published")), scenario_of(study, "published")
    law, shares = scenario.outline.law, []
    moves = np.eye(problem.dim) if problem.dim == scenario.dim else np.linalg.qr(scenario.scales).Q
    for place, client in enumerate(problem.clients):
        design = client.model.design(study, problem, place)
        assert design.design in law.designs
        root = moves @ columns(client.fisher, problem.dim) * math.sqrt(client.scale)
        for theta in scenario.centre, *scenario.draw(1, np.random.default_rng(0)):
            shares.append(share_held(law, design, theta, moves, root))
    assert max(shares) > 0.1


def share_held(law, design, theta, moves, root):
    """One sample finds the direction with the most information, and another measures it.

    A true score's variance is also the slope of its mean, so that a wrong scale shows. A curve's
    is no true score, and its information is slope^2 / variance.
    """
    n, whiten = len(design.rows) if design.design == "table" else 1, np.linalg.pinv(root, 1e-10)
    copies = min(RECORDS, CELLS // (design.points**design.is_random * len(theta))) // n
    records = law.draw(design, (2, copies, n), np.tile(theta, (2, 1)), Seeded(0))

    def scores(at):
        return law.score(records, np.tile(at, (2, 1))).reshape(2, -1, len(at)) @ moves @ moves.T

    raw = scores(theta)
    first, second = white = raw @ whiten.T
    assert np.allclose(white @ root.T, raw)
    error = 5 / math.sqrt(len(second))
    assert (np.abs(second.mean(axis=0)) <= error * second.std(axis=0)).all()
    along = whiten.T @ np.linalg.eigh(first.T @ first)[1][:, -1]
    squares = (raw[1] @ along) ** 2
    slopes = (scores(theta - STEP * along) - scores(theta + STEP * along))[1] @ along / (2 * STEP)
    variance, slope = squares.mean(), slopes.mean()
    doubt = error * math.hypot(squares.std(), slopes.std()) / variance
    if design.spread:
        variance = slope**2 / variance
    else:
        assert slope == pytest.approx(variance, rel=doubt + 0.01)
    assert variance <= 1 + doubt
    return variance


@each_model
def test_it_gives_a_bound_and_can_be_sent_to_a_worker(study):
    assert 0 < vt.lower_bound(pickle.loads(pickle.dumps(study))).value < math.inf


@each_model
def test_drawn_scores_have_mean_zero_and_at_most_the_stated_information(name, study):
    if all(isinstance(client, Member) for client in study.clients):
        check_scores(study)
        return
    assert not isinstance(named(name), Model), "make its clients with self.client"
    if any(client.population for client in study.clients):
        found = vt.simulate(study, trials=400)
        assert found.best.risk > found.lower_bound - 3 * found.best.standard_error
        return
    with pytest.raises(vt.InputError, match="does not say how records are drawn"):
        vt.simulate(study)


@pytest.mark.parametrize("name", ["linear table", "logistic table", "independent", "local"])
def test_so_do_those_of_other_designs(name):
    check_scores(STUDIES[name]())


@pytest.mark.parametrize("name", [name for name in MODELS if isinstance(named(name), Model)])
def test_a_saved_scenario_has_its_law(name, study, tmp_path):
    assert isinstance(law := law_of(name), Law)
    assert all(
        getattr(type(law), key) == getattr(type(named(name)), key)
        for key in ("designs", "variance", "outcomes", "residuals", "draw", "score")
    )
    vt.save_scenario(study, path := tmp_path / "saved.json")
    assert saved.load(path)[0].outline.law == law
