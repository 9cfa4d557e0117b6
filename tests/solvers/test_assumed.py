"""The searches at assumed coefficients, on what their floors' tests cannot see."""

import numpy as np
import pytest

import vantrees as vt
from vantrees.solvers.assumed.parts import Parts
from vantrees.solvers.assumed.together import Search
from vantrees.study import losses
from vantrees.study.outcomes import OUTCOMES
from vantrees.study.rules import Rules


def study(model="logistic-regression", target=("arm",), rho=0.01, per="record", **settings):
    levels = {"I": 0.5, "II": 0.3, "III": 0.2}
    sites = [{"n": 3000}, {"n": 700, "count": 3}, {"n": 40, "public": True}]
    return vt.load(
        {
            "model": {"name": model, **settings, **({"sigma": 2} if "linear" in model else {})},
            "population": {"arm": {"share": 0.5, "per": per}, "stage": {"levels": levels}},
            "assume": {"baseline": 0.2, "coefficients": {"arm": -0.7, "stage[III]": 1}},
            "loss": {"target": list(target)},
            "privacy": {"rho": rho},
            "clients": sites[: 2 + bool(settings)],
        }
    )


@pytest.mark.parametrize(
    ("setting", "more"),
    [("federated", {}), ("curator", {}), ("federated", {"site_sd": 0.3, "per": "site"})],
)
def test_the_joint_search_has_its_gradient(setting, more):
    problem, rng = study(target=("arm", "stage"), **more), np.random.default_rng(0)
    loss = losses.columns(problem.loss_weights, problem.dim)
    search = Search(Parts(problem, Rules("sharp", setting)), loss)
    point, step = 0.02 * rng.standard_normal(search.size), 1e-6 * rng.standard_normal(search.size)
    change = search.objective(point + step)[0] - search.objective(point - step)[0]
    assert 2 * search.objective(point)[1] @ step == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("model", OUTCOMES)
def test_under_strong_privacy_the_floor_is_inverse_to_the_budget(model):
    """There the term is nearly (E|s|)^2, which has kinks."""
    bounds = {rho: vt.lower_bound(study(model, rho=rho)) for rho in (1e-8, 1e-10)}
    assert max(bound.gap for bound in bounds.values()) <= 1e-5
    assert bounds[1e-10].value == pytest.approx(100 * bounds[1e-8].value, rel=1e-3)


@pytest.mark.parametrize("model", OUTCOMES)
def test_several_targets_cost_more_than_each_alone_where_privacy_binds(model):
    names = "arm", "stage[II]", "stage[III]"
    alone = sum(vt.lower_bound(study(model, [name], 1e-4)).value for name in names)
    assert 1.2 * alone < vt.lower_bound(study(model, names, 1e-4)).value < 3 * alone
