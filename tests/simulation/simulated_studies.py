"""Small studies of every model that can be simulated."""

import math
import tomllib
from functools import cache, partial

import numpy as np
import pandas as pd

import vantrees as vt
from vantrees.models import MODELS, named
from vantrees.models.model import Model
from vantrees.simulation.preparing import scenario_of

GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "site": ["north"] * 30 + ["south"] * 18,
        "person": np.repeat(np.arange(24), [1, 3] * 12),
        "age": GENERATOR.normal(50, 10, 48),
        "dose": GENERATOR.exponential(1, 48),
    }
)
ROWS = {"data": TABLE, "site": "site", "covariates": ["age", "dose"]}
RANGE = {"intercept": 2, "age": 0.05, "dose": 1}
SPACE = {"smoothness": 1, "radius": 5, "sigma": 1}
CURVES = SPACE | {"points": 4, "curve_radius": 1}
SKEW = [[2, 1.2], [1.2, 1]]


def study(name, model, *clients, **tables):
    return vt.load({"model": {"name": name, **model}, "clients": list(clients), **tables})


def mean(*clients, dim=2, prior=None, **tables):
    model = {"dim": dim, "sigma": 1}
    return study("gaussian-mean", model, *clients, prior=prior or {"box": 1}, **tables)


def table(name, model, *clients, centre=0, rho=0.5):
    prior = {"box": RANGE, "centre": centre}
    return study(name, ROWS | model, *clients, prior=prior, privacy={"rho": rho})


# The bound is nearly tight for many of these, so that a mistake in a law would show.
STUDIES = {
    "mean": lambda: mean({"n": 50, "count": 3, "rho": 0.05}),
    "public": lambda: mean({"n": 3, "public": True}, prior={"gaussian": SKEW, "centre": 7}),
    "missing features": lambda: mean(
        {"n": 40, "observes": [0, 1], "mu": 3, "sigma": 2},
        {"n": 20, "count": 2, "observes": [2], "epsilon": 8},
        {"n": 20, "rho": 0},
        dim=3,
        prior={"ball": 2},
        loss={"contrast": [1, 0, -2]},
    ),
    "other guarantees": lambda: mean(
        {"n": 20, "epsilon": 1, "delta": 1e-6, "adjacency": "add-remove"},
        {"n": 20, "renyi": {"orders": [2, 8], "epsilons": [0.3, 2]}},
        {"n": 20, "kappa": 0.2},
        {"n": 5, "count": 10, "rho": 1, "unit": "client"},
    ),
    "linear": lambda: study(
        "linear-regression",
        {"sigma": 0.5},
        {"n": 100, "covariance": SKEW, "rho": 2},
        {"n": 30, "covariance": [1, 0], "epsilon": 4, "delta": 1e-5},
        prior={"box": [1, 2]},
    ),
    "logistic": lambda: study(
        "logistic-regression", {}, {"n": 200, "covariance": SKEW, "mu": 3}, prior={"ball": 1}
    ),
    "target": lambda: study(
        "target-prediction",
        {"sigma": 1, "radius": 1, "subspace": [[1, 1]]},
        {"n": 100, "covariance": SKEW, "rho": 2},
    ),
    "linear table": lambda: table(
        "linear-regression",
        {"sigma": 0.3, "subject": "person", "correlation": 0.5, "intercept": "site"},
        {"name": "south", "n": 13, "count": 2, "public": True},
        rho=20,
    ),
    "logistic table": lambda: table(
        "logistic-regression", {}, {"name": "south", "n": 180}, centre={"intercept": 3}
    ),
    "frequencies": lambda: study(
        "frequencies",
        {"categories": 3},
        {"n": 100, "count": 2, "mu": 2},
        {"n": 2, "count": 30, "epsilon": 1, "unit": "client"},
    ),
    "local": lambda: study(
        "frequencies",
        {"categories": 8, "local": True},
        {"n": 1, "count": 30, "epsilon": math.log(3)},
    ),
    "nonparametric": lambda: study(
        "nonparametric-regression", SPACE | {"dim": 2, "radius": 2}, {"n": 60, "rho": 5}
    ),
    "independent": lambda: study(
        "functional-mean",
        CURVES | {"design": "independent", "curves": "smooth", "radius": 2},
        {"n": 20, "rho": 2},
    ),
    "common": lambda: study(
        "functional-mean",
        CURVES | {"design": "common", "curves": "rough", "points": 24},
        {"n": 20, "rho": 2},
        {"n": 10, "points": 2, "public": True},
    ),
    "coarse grid": lambda: study(
        "functional-mean",
        CURVES | {"design": "common", "curves": "rough", "points": 2},
        {"n": 1000, "public": True},
    ),
}
# A model that brings its own template brings an example with it.
EXAMPLES = STUDIES | {
    name: partial(vt.load, tomllib.loads(model.template))
    for name in MODELS
    if isinstance(model := named(name), Model) and model.template
}


@cache
def scenario_named(name):
    return scenario_of(EXAMPLES[name](), "sharp")
