"""A problem file with [population] and [assume], read with no code of vantrees.

An outcome is cut into cells, whose chances come from SciPy's laws, and a cell's score is the
numerical derivative of the logarithm of its chance. A site could cut its own records so. Every
protocol on the cells is therefore a real one, and cutting can only raise a floor.
"""

import itertools
import math
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks.cut_records import Record

LINEAR, LOGISTIC, POISSON, HAZARDS = MODELS = (
    "linear-regression",
    "logistic-regression",
    "poisson-regression",
    "proportional-hazards",
)
OWN = {LINEAR: {"sigma": 1.5}, LOGISTIC: {}, POISSON: {"follow_up": 2}, HAZARDS: {"follow_up": 3}}
ARM = {"share": 0.5, "randomised": True}
STEP, NEGLIGIBLE = 1e-5, 1e-10


def study(model, population, coefficients, target, clients, privacy, **settings):
    """A problem file as a dictionary. A client is its entry, or only its size."""
    return {
        "model": {"name": model, "covariates": list(population), **OWN[model], **settings},
        "population": population,
        "assume": {"coefficients": coefficients},
        "loss": {"target": target},
        "privacy": privacy,
        "clients": [each if isinstance(each, dict) else {"n": each} for each in clients],
    }


def law(entry, points):
    """A covariate's values and their chances. A range is even, and a mean is a normal law's."""
    match entry:
        case {"share": share}:
            return [0, 1], [1 - share, share]
        case {"levels": levels}:
            return list(levels), list(levels.values())
        case {"mean": mean, "sd": sd}:
            assert "range" not in entry
            x = np.linspace(-7, 7, points)
            return mean + sd * x, special.softmax(-(x**2) / 2)
        case {"range": (low, high)}:
            x, weights = special.roots_legendre(points)
            return low + (high - low) * (x + 1) / 2, weights / 2
    return [entry], [1]


def people(population, points=29):
    """Every combination of independent covariates, with its chance as `weight`."""
    laws = [law(entry, points) for entry in population.values()]
    table = pd.DataFrame(itertools.product(*(x for x, _ in laws)), columns=list(population))
    table["weight"] = reduce(np.kron, (chances for _, chances in laws), np.ones(1))
    return table[table.weight > 0]


def cut(settings, planned, follow_up, cells):
    """The chances of the cells as a function of the predictors, with edges set at `planned`."""
    sigma, even = settings.get("sigma"), np.linspace(-1, 1, cells - 1)
    times = np.minimum(follow_up, 12 / np.exp(planned)) * np.arange(1, cells) / (cells - 1)
    below = {
        LINEAR: lambda eta: special.ndtr((planned - eta) / sigma + even * min(cells / 4, 5)),
        LOGISTIC: lambda eta: special.expit(-eta),
        POISSON: lambda eta: stats.poisson.cdf(np.arange(cells - 1), follow_up * np.exp(eta)),
        HAZARDS: lambda eta: -np.expm1(-times * np.exp(eta)),  # the last cell is the censored
    }[settings["name"]]
    return lambda eta: np.diff(below(eta), prepend=0, append=1)


class Stratum(NamedTuple):
    """A site, given its per-site covariates. `records` has its record for each of its deviations u,
    whose chances are `odds`. All have the same cells."""

    chance: float
    odds: np.ndarray
    records: list


class Site(NamedTuple):
    n: int
    count: int
    privacy: dict
    site_sd: np.ndarray
    strata: list


def names(document):
    return ["intercept", *document["model"]["covariates"]]


def by_name(document, values):
    assert set(values) <= set(names(document))
    return np.array([values.get(name, 0.0) for name in names(document)])


def targets(document):
    """C, with a column for each."""
    return np.array([by_name(document, {name: 1.0}) for name in document["loss"]["target"]]).T


def design(document, table):
    columns = (table[name.split(":")].prod(axis=1) for name in names(document)[1:])
    return np.column_stack([np.ones(len(table)), *columns])


def stratum(document, settings, table, cells, nodes):
    rows, weights = design(document, table), table[["weight"]].to_numpy()
    eta = rows @ by_name(document, document["assume"]["coefficients"])[:, None]
    time = settings.get("follow_up", 1)
    time = table[[time]].to_numpy(float) if isinstance(time, str) else time
    chances, sd = cut(settings, eta, time, cells), by_name(document, settings.get("site_sd", {}))
    axes = [special.roots_hermitenorm(nodes if each else 1) for each in sd]
    odds = reduce(np.kron, (w / math.sqrt(2 * math.pi) for _, w in axes))
    deviations = sd * np.array(list(itertools.product(*(x for x, _ in axes))))[odds > NEGLIGIBLE]
    odds, moved = odds[odds > NEGLIGIBLE], eta + (deviations @ rows.T)[..., None]
    average = sum(w * chances(x) for w, x in zip(odds, moved, strict=True))
    is_kept = (average > NEGLIGIBLE) & (weights * average > NEGLIGIBLE / 1e4)

    def record(eta):
        here, slope = chances(eta), (chances(eta + STEP) - chances(eta - STEP)) / (2 * STEP)
        residuals = np.where(here > NEGLIGIBLE, slope / here.clip(NEGLIGIBLE), 0)
        scores = residuals[..., None] * rows[:, None]
        return Record((weights * here)[is_kept] / weights.sum(), scores[is_kept])

    return Stratum(weights.sum(), odds, list(map(record, moved)))


def sites(document, cells=120, nodes=9, points=29):
    """Its covariates must be numbers, and a client's overrides whole entries."""
    found = []
    for client in document["clients"]:
        population = document["population"] | client.get("population", {})
        settings = document["model"] | {k: v for k, v in client.items() if k != "name"}
        whole = [k for k, x in population.items() if isinstance(x, dict) and x.get("per") == "site"]
        table = people(population, points)
        parts = [part for _, part in table.groupby(whole)] if whole else [table]
        own = {k: client[k] for k in ("rho", "epsilon", "delta", "mu", "public") if k in client}
        strata = [stratum(document, settings, part, cells, nodes) for part in parts]
        site_sd = by_name(document, settings.get("site_sd", {}))
        privacy = own or document["privacy"]
        found.append(Site(client["n"], client.get("count", 1), privacy, site_sd, strata))
    return found
