"""Named models. Each is a `model.Model` in a file of its own, with a line in the list here.

This file loads nothing heavy, since `--help` reads the list.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Listed(NamedTuple):
    """The `model` as "file:Class". If it inherits its `law` from laws.py, naming that here lets a
    saved scenario run where python-flint is not installed."""

    model: str
    law: str | None = None


MODELS = {
    "gaussian-mean": Listed("gaussian_mean:GaussianMean", "laws:Shift"),
    "frequencies": Listed("frequencies:Frequencies", "laws:Categorical"),
    "linear-regression": Listed("regression:LinearRegression", "laws:Linear"),
    "logistic-regression": Listed("regression:LogisticRegression", "laws:Logistic"),
    "poisson-regression": Listed("assumed.reading:AssumedOnly"),
    "proportional-hazards": Listed("assumed.reading:AssumedOnly"),
    "target-prediction": Listed("target_prediction:TargetPrediction"),
    "nonparametric-regression": Listed("nonparametric:NonparametricRegression", "laws:Function"),
    "functional-mean": Listed("functional_mean:FunctionalMean", "laws:Curves"),
    "pointwise-regression": Listed("at_a_point:PointwiseRegression"),
    "density": Listed("at_a_point:Density"),
    "heavy-tailed-mean": Listed("heavy_tails:HeavyTailedMean"),
    "likelihood": Listed("likelihood:Likelihood"),
}


def named(name: str) -> Any:
    return resolve_name(f"{__name__}.{MODELS[name].model}")(name)


def law_of(name: str) -> Any:
    """The part of a model that draws records and scores them."""
    return resolve_name(f"{__name__}.{MODELS[name].law or MODELS[name].model}")(name)
