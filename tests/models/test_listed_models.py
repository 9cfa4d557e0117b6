"""What every model in MODELS must do, on the study that `vantrees init` prints for it."""

import math
import pickle
import tomllib

import numpy as np
import pytest

import vantrees as vt
from tests.simulation.simulated_studies import STUDIES
from vantrees.models import MODELS, law_of, named
from vantrees.models.laws import Law
from vantrees.models.model import Member, Model
from vantrees.numerics.arrays import Seeded
from vantrees.simulation import saved
from vantrees.simulation.preparing import scenario_of
from vantrees.study.losses import columns
from vantrees.study.rules import Rules, problem_of

RECORDS = 40_000
each_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def study(run, name):
    printed = run("init", name)
    assert printed.exit_code == 0, "give the model a template"
    tables = tomllib.loads(printed.stdout)
    assert tables["model"]["name"] == name
    return vt.load(tables)


def check_scores(study, tightness=0.0):
    """At the prior's centre and at draws from it, in the coordinates that whiten the information
    which the bound grants: the mean is 0, and the covariance is at most I.

    A true score's covariance is also the slope of its mean, so that a wrong scale shows. A curve's
    is no true score, and its information is slope' covariance^-1 slope.
    """
    problem, scenario = problem_of(study, Rules("published")), scenario_of(study, "published")
    law, random, largest = scenario.outline.law, Seeded(0), 0.0
    moves = np.eye(problem.dim) if problem.dim == scenario.dim else np.linalg.qr(scenario.scales).Q
    for place, client in enumerate(problem.clients):
        design = client.model.design(study, problem, place)
        assert design.design in law.designs
        root = moves @ columns(client.fisher, problem.dim) * math.sqrt(client.scale)
        whiten = np.linalg.pinv(root, 1e-10)
        n, error = len(design.rows) if design.design == "table" else 1, 1 / math.sqrt(RECORDS)
        for theta in scenario.centre, *scenario.draw(2, np.random.default_rng(0)):
            records = law.draw(design, (1, RECORDS // n, n), theta[None], random)

            def scores(at, records=records):
                return law.score(records, at[None]).reshape(-1, scenario.dim) @ moves @ moves.T

            white = scores(theta) @ whiten.T
            assert np.allclose(white @ root.T, scores(theta))
            assert (np.abs(white.mean(axis=0)) <= 5 * error * white.std(axis=0)).all()
            covariance = white.T @ white / len(white)
            # A step that the scores' noise does not hide, and along which a mean is still linear.
            step = whiten.T @ np.linalg.eigh(covariance)[1][:, -1] / 20
            slope = (scores(theta - step) - scores(theta + step)).mean(axis=0) @ whiten.T / 2
            if design.spread:
                share = 400 * slope @ np.linalg.solve(covariance, slope)
            else:
                share = np.linalg.eigvalsh(covariance)[-1]
                assert 20 * np.linalg.norm(slope) == pytest.approx(share, rel=0.15)
            assert share < 1.05 + 2 * math.sqrt(len(covariance)) * error
            largest = max(largest, share)
    assert largest > tightness


@each_model
def test_it_gives_a_bound_and_can_be_sent_to_a_worker(study):
    assert 0 < vt.lower_bound(pickle.loads(pickle.dumps(study))).value < math.inf


@each_model
def test_drawn_scores_have_mean_zero_and_at_most_the_stated_information(name, study):
    if all(isinstance(client, Member) for client in study.clients):
        check_scores(study, tightness=0.1)
        return
    assert not isinstance(named(name), Model), "make its clients with self.client"
    with pytest.raises(vt.InputError, match="does not say how records are drawn"):
        vt.simulate(study)


@pytest.mark.parametrize("name", ["linear table", "logistic table", "independent", "local"])
def test_so_do_those_of_other_designs(name):
    check_scores(STUDIES[name](), tightness=0.1)


@pytest.mark.parametrize("name", [name for name in MODELS if isinstance(named(name), Model)])
def test_a_saved_scenario_has_its_law(name, study, tmp_path):
    assert isinstance(law := law_of(name), Law)
    assert all(
        getattr(type(law), key) == getattr(type(named(name)), key)
        for key in ("designs", "variance", "outcomes", "residuals", "draw", "score")
    )
    vt.save_scenario(study, path := tmp_path / "saved.json")
    assert saved.load(path)[0].outline.law == law
