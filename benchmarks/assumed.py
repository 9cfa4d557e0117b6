"""The floor at assumed coefficients. Run: python -m benchmarks.assumed [heart.csv [cancer.csv]]"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from lifelines import CoxPHFitter
from scipy import optimize

import vantrees as vt
from benchmarks.assumed_programs import ideal, least_variance
from benchmarks.described import ARM, HAZARDS, LINEAR, LOGISTIC, MODELS, OWN, POISSON, study
from benchmarks.measure import seconds, verdict
from benchmarks.usual_fits import with_times

PUBLIC, NORMAL = {"public": True}, {"mean": 0, "sd": 1}
SIZES, EFFECTS = [300, 200, 150, 100], {"intercept": -1.4, "arm": -0.7}
NODES = {1: 101, 2: 25, 3: 11, 4: 6, 5: 4}  # of the true average, by the number of axes


def floor(document):
    return vt.lower_bound(vt.load(document)).value


def tightness(budgets=(0.001, 0.01, 0.1, 0.5)):
    print(f"{'Ideal / floor at rho':44}", *(f"{rho:7}" for rho in budgets))
    arms, clusters, ratios = {"arm": ARM}, {"arm": ARM | {"per": "site"}}, []
    designs = {
        "one target": (arms, ["arm"], SIZES, {}),
        "two targets": (arms | {"ill": {"share": 0.2}}, ["arm", "ill"], SIZES, {}),
        "random intercepts": (arms, ["arm"], SIZES, {"site_sd": {"intercept": 0.3}}),
        "clusters": (clusters, ["arm"], [{"n": 40, "count": 20}], {"site_sd": {"intercept": 0.3}}),
    }
    for name, (population, target, clients, settings) in designs.items():
        for model in MODELS:
            effects = EFFECTS | {"ill": 0.9} if "ill" in population else EFFECTS
            for rho in budgets:
                case = study(model, population, effects, target, clients, {"rho": rho}, **settings)
                ratios.append(ideal(case, nodes=15)[0] / floor(case))
            print(f"{f'{name}, {model}':44}", *(f"{x:7.3f}" for x in ratios[-len(budgets) :]))
    verdict("The least", f"{min(ratios):.6f}", "at least 1", min(ratios) >= 1)


def normal_covariates(model, count, target, privacy):
    """Their coefficients have a length of 1: all alike for the arm's effect, and else its own."""
    names = [f"x{at}" for at in range(count - 1)] + ["x"]
    slopes = dict.fromkeys(names, count**-0.5) if target == "arm" else {"x": 1}
    population = {"arm": ARM} | dict.fromkeys(names, NORMAL)
    return study(model, population, EFFECTS | slopes, [target], [200], privacy)


def deviations(axes, sd, privacy):
    population = {"arm": ARM} | {f"x{at}": {"share": 0.5} for at in range(axes - 2)}
    spread = dict.fromkeys(["intercept", *population][:axes], sd)
    return study(LOGISTIC, population, EFFECTS, ["arm"], [200], privacy, site_sd=spread)


def quadrature(budgets=(PUBLIC, {"rho": 0.01})):
    """Normal covariates matter only through their sum in the predictor. So the truth for any number
    of them is that for one, on a fine grid. The worse of the two targets is shown."""
    print(f"{'Floor / truth - 1':44} {'no privacy':>10} {'rho = 0.01':>10}")
    for model in LOGISTIC, POISSON:
        cases = list(itertools.product(budgets, ["arm", "x"]))
        fine = {"cells": 600, "points": 601}
        truths = [least_variance(normal_covariates(model, 1, t, own), **fine) for own, t in cases]
        for count in 1, 2, 3, 10:
            floors = [floor(normal_covariates(model, count, t, own)) for own, t in cases]
            errors = (max(x, key=abs) for x in np.divide(floors, truths).reshape(2, 2) - 1)
            print(f"{f'{count} normal covariates, {model}':44}", *(f"{x:+10.1e}" for x in errors))
    for axes, sd in itertools.product(NODES, (0.3, 1)):
        cases = [deviations(axes, sd, own) for own in budgets]
        errors = (floor(case) / least_variance(case, nodes=NODES[axes]) - 1 for case in cases)
        print(f"{f'site_sd = {sd} on {axes} axes':44}", *(f"{x:+10.1e}" for x in errors))


def standard_errors(model, covariates):
    document = {"model": model | {"covariates": covariates, "missing": "drop"}, "privacy": PUBLIC}
    document["assume"] = {"fit": True}
    return np.sqrt([floor(document | {"loss": {"target": [name]}}) for name in covariates])


def compare(name, ours, theirs):
    print(f"{name:44}", *(f"{x:9.6f}" for x in ours / np.asarray(theirs)), flush=True)


def heart(path):
    covariates = ["age", "sex", "trestbps", "exang", "oldpeak"]
    print(f"{'Heart data: floor / their standard error':44}", *(f"{x:>9}" for x in covariates))
    fits = {
        LINEAR: (sm.OLS, {"response": "thalach"}),
        LOGISTIC: (sm.Logit, {"response": "num", "event_values": [1, 2, 3, 4]}),
        POISSON: (sm.Poisson, {"response": "num"}),
    }
    for name, (theirs, settings) in fits.items():
        table = pd.read_csv(path).dropna(subset=[*covariates, settings["response"]])
        y = table[settings["response"]].clip(upper=1 if name == LOGISTIC else None)
        fit = theirs(y, sm.add_constant(table[covariates])).fit(disp=False)
        model = {"name": name, "data": path, "site": "hospital", **settings}
        compare(f"{name}, statsmodels", standard_errors(model, covariates), fit.bse[covariates])


def lung(path):
    covariates = ["sex", "age", "ph.ecog"]
    print(f"{'Lung data: floor / their standard error':44}", *(f"{x:>9}" for x in covariates))
    table = pd.read_csv(path)[["time", "status", *covariates]].dropna()
    table["status"], rows = table.status == 2, sm.add_constant(table[covariates])
    model = {"name": HAZARDS, "data": path, "time": "time", "event": "status", "event_values": [2]}
    ours = standard_errors(model, covariates)
    constant = sm.Poisson(table.status, rows, exposure=table.time).fit(disp=False)
    compare("a constant hazard, statsmodels", ours, constant.bse[covariates])
    compare("Cox's, lifelines", ours, CoxPHFitter().fit(table, "time", "status").standard_errors_)
    # The study that was planned: constant hazards, and one follow-up that gives as many events.
    rates = np.exp(rows @ constant.params)
    end = optimize.brentq(lambda t: -np.expm1(-rates * t).sum() - table.status.sum(), 1, 1e5)
    drawn = np.tile(np.arange(len(table)), 100)
    many = table[covariates].iloc[drawn].reset_index(drop=True)
    many = with_times(np.random.default_rng(0), many, rates.to_numpy()[drawn], end)
    fit = CoxPHFitter().fit(many, "time", "event")
    compare("Cox's, on 100 copies drawn as planned", ours, fit.standard_errors_ * 10)


def timing(folder, sites=10, width=10, height=5000):
    rng, names = np.random.default_rng(0), [f"x{at}" for at in range(width)]
    table = pd.DataFrame(rng.standard_normal((height, width)), columns=names)
    table[names[::2]] = 1 * (table[names[::2]] > 0.5)
    table.assign(site=rng.integers(sites, size=height)).to_csv(
        path := folder / "t.csv", index=False
    )
    print(f"{'Seconds to read, solve and prove':36} {'one target':>10} {'all slopes':>10}")
    times = []
    for name in MODELS:
        document = {
            "model": {"name": name, "data": path, "site": "site", "covariates": names, **OWN[name]},
            "assume": {"coefficients": {"intercept": -1.4, **dict.fromkeys(names, 0.2)}},
            "privacy": {"rho": 0.1},
        }
        for target in names[:1], names:
            case = document | {"loss": {"target": target}}
            times.append(seconds(lambda case=case: floor(case), repeats=3))
        print(f"{name:36}", *(f"{x:10.2f}" for x in times[-2:]), flush=True)
    verdict("The slowest", f"{max(times):.2f} s", "under 1 s", max(times) < 1)


if __name__ == "__main__":
    tightness()
    quadrature()
    for compared, given in zip((heart, lung), sys.argv[1:], strict=False):
        compared(given)
    with tempfile.TemporaryDirectory() as scratch:
        timing(Path(scratch))
