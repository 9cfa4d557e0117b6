"""A synthetic pilot with an outcome for each model, and a study on it."""

import numpy as np
import pandas as pd

import vantrees as vt

OUTCOMES = {
    "linear-regression": {"response": "y"},
    "logistic-regression": {"response": "ill"},
    "poisson-regression": {"response": "visits", "follow_up": "years"},
    "proportional-hazards": {"time": "time", "event": "died", "follow_up": "years"},
}
LINEAR, LOGISTIC, POISSON, HAZARDS = OUTCOMES


def pilot(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["east", "north", "south"], rows),
            "arm": rng.integers(0, 2, rows),
            "age": rng.normal(60, 10, rows).round(3),
            "stage": rng.choice(["I", "II", "III"], rows),
            "years": rng.uniform(1, 3, rows).round(2),
        }
    )
    eta = -0.8 - 0.5 * frame.arm + 0.03 * (frame.age - 60) + 0.6 * (frame.stage == "III")
    death = rng.exponential(np.exp(-eta))
    return frame.assign(
        y=(eta + rng.normal(0, 2, rows)).round(4),
        ill=1 * (rng.uniform(size=rows) < 1 / (1 + np.exp(-eta))),
        visits=rng.poisson(frame.years * np.exp(eta)),
        time=np.minimum(death, frame.years).round(4),
        died=1 * (death < frame.years),
    )


def tables(name, data, more=None, **model):
    model = {"name": name, "data": data, "site": "site", **OUTCOMES[name]} | model
    model = {"covariates": ["arm", "age", "stage"]} | model
    return {
        "model": {key: value for key, value in model.items() if value is not None},
        "assume": {"fit": True},
        "loss": {"target": ["arm"]},
        "privacy": {"rho": 0.1},
    } | (more or {})


def study(*given, **model):
    return vt.load(tables(*given, **model))


def floor(*given, **model):
    return vt.lower_bound(study(*given, **model)).value


def coefficients(problem):
    return dict(zip(problem.parameters, problem.prior.centre.tolist(), strict=True))
