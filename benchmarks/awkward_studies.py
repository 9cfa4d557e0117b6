"""Seeded awkward studies for the sharp floors: every guarantee, every shape, and site tables."""

from dataclasses import replace

import mpmath
import numpy as np
import pandas as pd

import vantrees as vt
from benchmarks.families import awkward, log_uniform
from benchmarks.ideal import Site
from vantrees.study.score_rows import SCORE_SHAPES


def guarantee(rng):
    """As the keys of a problem file. Most budgets are usual ones, and the rest extreme."""
    rho = float(log_uniform(rng, *((1e-4, 2) if rng.random() < 0.7 else (1e-12, 1e6))))
    level = (2 * rho) ** 0.5
    kinds = [
        {"rho": rho},
        {"epsilon": level},
        {"epsilon": level, "delta": float(log_uniform(rng, 1e-12, 0.5))},
        {"mu": level},
        {"renyi": {"orders": [2, 4, 32], "epsilons": [2 * rho, 5 * rho, 32 * rho]}},
    ]
    if rng.random() < 0.04:
        return {"public": True}
    adjacency = "add-remove" if rng.random() < 0.2 else "replace"
    unit = "client" if rng.random() < 0.12 else "record"
    return kinds[rng.integers(5)] | {"adjacency": adjacency, "unit": unit}


def awkward_private(seed):
    """An `awkward` problem with guarantees and shapes. A few clients keep their kappa."""
    problem, rng = awkward(seed), np.random.default_rng([seed, 1])
    scores = [None, "gaussian", "fixed-design", {"radius": 4}, {"fourth_moment": 200}]
    clients = []
    for client in problem.clients:
        entry = {"n": 1, "fisher": 1, **guarantee(rng)}
        if "delta" in entry and (score := scores[rng.integers(5)]):
            entry["score"] = score
        privacy = vt.load({"parameters": 1, "prior": {"box": 1}, "clients": [entry]})
        changed = replace(
            client, privacy=privacy.clients[0].privacy, score_shape=SCORE_SHAPES[rng.integers(5)]
        )
        clients.append(changed if rng.random() < 0.93 else client)
    if rng.random() < 0.15:  # one law at all sites
        clients = [
            replace(clients[0], n=c.n, privacy=c.privacy, score_shape="gaussian") for c in clients
        ]
    return replace(problem, clients=clients)


def covariate(rng, rows):
    """Normal, skewed, rare, or far from zero."""
    normal = rng.standard_normal(rows)
    kinds = normal, np.exp(1.5 * normal), 1.0 * (normal > 1), 50 + normal
    return kinds[rng.integers(4)]


def awkward_table(seed):
    """A regression on a small table, and each site's rows as a protocol would use them."""
    rng = np.random.default_rng([seed, 2])
    is_linear, has_subjects = rng.random() < 0.65, rng.random() < 0.35
    people = log_uniform(rng, 2, 40, 22 if rng.random() < 0.03 else rng.integers(1, 5)).astype(int)
    sizes = rng.integers(1, 4 if has_subjects else 2, people.sum())
    person, site = (np.repeat(x, sizes) for x in (np.arange(len(sizes)), _owners(people)))
    names = [f"x{j}" for j in range(rng.integers(1, 5))]
    units = log_uniform(rng, 1e-8, 1e8, len(names)) ** rng.integers(2)
    values = np.array([covariate(rng, len(site)) for _ in names]).T * units
    frame = pd.DataFrame(values, columns=names).assign(site=[f"s{j:02}" for j in site], who=person)
    intercept = ["common", "site", "none"][rng.integers(3)]
    sigma = float(log_uniform(rng, 1e-6, 1e6) ** rng.integers(2)) if is_linear else 2
    correlation = rng.choice([0, 0.5, 0.95, -0.3]) if is_linear and has_subjects else 0
    model = {"data": frame, "site": "site", "covariates": names, "intercept": intercept}
    model |= {"name": "linear-regression", "sigma": sigma} if is_linear else {}
    model |= {"subject": "who", "correlation": float(correlation)} if has_subjects else {}
    width = sigma * float(log_uniform(rng, 0.1, 1e3))
    box = dict(zip(names, (width / units).tolist(), strict=True))
    targets = names[: rng.choice([1, len(names)])]
    if intercept != "none":
        box["intercept"] = width
        targets += ["intercept"] * (rng.random() < 0.15 and len(people) < 5)
    copies, common = rng.choice([1, 1, 1, 3, 1000], len(people)), guarantee(rng)
    clients = [
        {
            "name": f"s{j:02}",
            "n": int(copies[j] * people[j]),
            "count": int(rng.choice([1, 1, 1, 50])),
        }
        | (common if seed % 3 else guarantee(rng))
        for j in range(len(people))
    ]
    problem = vt.load(
        {
            "model": {"name": "logistic-regression"} | model,
            "prior": {"box": box},
            "loss": {"target": targets},
            "clients": clients,
        }
    )
    leading = {"common": np.ones((len(site), 1)), "site": np.eye(len(people))[site]}
    design = np.hstack([leading.get(intercept, values[:, :0]), values])
    with mpmath.workdps(100):
        rows = np.vstack([_whitened(design[person == j], correlation) for j in range(len(sizes))])
        rows /= sigma  # at the centre of the box, a logistic residual is +-1/2
    sites = [
        Site(rows[site == j], sizes[person][site == j], int(copies[j]), is_linear)
        for j in range(len(people))
    ]
    return problem, [sites[int(client.name[1:])] for client in problem.clients]


def _owners(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def _whitened(rows, correlation):
    """R^-1/2 Z, for one person's rows and their equal correlations R."""
    rows, correlation = np.vectorize(mpmath.mpf)(rows), mpmath.mpf(float(correlation))
    mean = rows.sum(axis=0) / len(rows)
    along = mean / mpmath.sqrt(1 + (len(rows) - 1) * correlation)
    return (rows - mean) / mpmath.sqrt(1 - correlation) + along
