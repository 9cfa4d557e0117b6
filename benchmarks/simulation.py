"""How close real protocols come to the sharp bound: python -m benchmarks.simulation [HEART.csv]

HEART.csv holds the four processed UCI Heart Disease files under their usual column names, with a
column `hospital` and empty cells for missing values. Without it, those rows are left out.
"""

import math
import sys

import numpy as np
import pandas as pd
import torch

import vantrees as vt
from benchmarks.measure import verdict
from benchmarks.sharp import HEART_BOX
from vantrees.protocols.server_rules import RULES
from vantrees.simulation import catalogue, preparing, running, trials
from vantrees.simulation.results import simulate

# dim, clients, n, rho, trials and the target
MEANS = [
    (20, 10, 1000, 0.001, 500, 1.35),
    (20, 10, 1000, 0.01, 500, 1.35),
    (20, 10, 1000, 0.02, 500, 1.35),
    (20, 10, 1000, 1, 500, 1.15),
    (2, 10, 1000, 0.0001, 3000, 1.5),
    (50, 20, 500, 0.01, 200, 1.35),
]
COVARIATES = ["age", "sex", "trestbps", "exang", "oldpeak"]


def gaussian_mean(dim, count, n, rho):
    model = {"name": "gaussian-mean", "dim": dim, "sigma": 1}
    clients = [{"n": n, "count": count, "rho": rho}]
    return vt.load({"model": model, "prior": {"box": 1}, "clients": clients})


def anisotropic(rho, sizes=(2000, 1000, 500, 250), dim=8):
    """Each design has eigenvalues from 0.01 to 10, along axes of its own."""
    generator = np.random.default_rng(0)
    turns = [np.linalg.qr(generator.normal(size=(dim, dim)))[0] for _ in sizes]
    clients = [
        {"n": n, "rho": rho, "covariance": turn * np.geomspace(10, 0.01, dim) @ turn.T}
        for n, turn in zip(sizes, turns, strict=True)
    ]
    model = {"name": "linear-regression", "sigma": 1}
    return vt.load({"model": model, "prior": {"box": 1}, "clients": clients})


def sharp(study, count, **settings):
    return simulate(study, constants="sharp", trials=count, device="cpu", **settings)


def ratio(one):
    return f"{one.ratio:.3f} +- {one.ratio * one.standard_error / one.risk:.3f}"


def means():
    for *setting, count, target in MEANS:
        found = sharp(gaussian_mean(*setting), count, protocols="clipped-mean").best
        what = f"Gaussian mean, d, m, n, rho = {setting}, rounds = {found.rounds}"
        verdict(what, ratio(found), f"at most {target}", found.ratio <= target)


def frequencies():
    model = {"name": "frequencies", "categories": 8, "local": True}
    study = vt.load({"model": model, "clients": [{"n": 1, "count": 500, "epsilon": math.log(3)}]})
    found = sharp(study, 10_000, protocols="subset-selection").best
    verdict("Frequencies under local DP", ratio(found), "within 5%", abs(found.ratio - 1) <= 0.05)


def regression():
    for rho in 0.0005, 0.005, 0.05:
        plain, aware = sharp(anisotropic(rho), 500).protocols
        target = f"below gradient descent's {ratio(plain)}, and at most 3.5"
        is_met = aware.ratio < plain.ratio and aware.ratio <= 3.5
        verdict(f"Anisotropic regression, rho = {rho}", ratio(aware), target, is_met)


def heart(path, rho, target, count=20_000):
    model = {"name": "linear-regression", "data": path, "site": "hospital", "sigma": 22}
    study = vt.load(
        {
            "model": model | {"covariates": COVARIATES, "missing": "drop"},
            "prior": {"box": HEART_BOX},
            "loss": {"target": ["exang"]},
            "privacy": {"rho": rho},
        }
    )
    rows = pd.read_csv(path)[[*COVARIATES, "thalach"]].dropna().to_numpy()
    fitted = np.linalg.lstsq(np.column_stack([np.ones(len(rows)), rows[:, :-1]]), rows[:, -1])[0]
    scenario = preparing.scenario_of(study, "sharp")
    wanted = catalogue.wanted(scenario, None, None, None)
    engine = trials.Engine.on(torch.device("cpu"))
    protocols = {one.label: running.built(scenario, one, engine)[0] for one in wanted}
    for truth in None, fitted:
        losses = trials.losses(scenario, protocols, count, 0, engine, truth=truth)
        ratios = losses / scenario.lower_bound
        plain, aware = (f"{r.mean():.3f} +- {r.std() / count**0.5:.3f}" for r in ratios)
        found = f"{aware}; gradient descent {plain}"
        if truth is None:
            what = f"Heart data, angina, rho = {rho}, over the prior"
            verdict(what, found, f"at most {target}", ratios[1].mean() <= target)
        else:
            print(f"The same at the fitted coefficients: {found}")


def rounds_and_rules(rounds=(1, 4, 16, 64)):
    """The budget is the same in every cell."""
    result = sharp(gaussian_mean(5, 5, 100, 0.02), 500, rounds=rounds, methods=list(RULES))
    table = {}
    for one in result.protocols:
        table.setdefault(one.method or one.name, []).append(f"{one.ratio:7.2f}")
    print(f"{'rounds':16}", *(f"{count:7}" for count in rounds))
    for name, cells in table.items():
        print(f"{name:16}", *cells)
    what = f"The least of these {len(result.protocols)} ratios"
    verdict(what, ratio(result.best), "at least 1", result.ratio >= 1)


if __name__ == "__main__":
    means()
    frequencies()
    regression()
    for path in sys.argv[1:2]:
        heart(path, 0.01, 1.6)
        heart(path, 0.1, 1.1)
    rounds_and_rules()
