"""Studies with [assume] or [population], for `benchmarks.fuzz` to damage."""

from functools import cache
from itertools import product
from random import Random

from benchmarks.described import ARM, HAZARDS, LINEAR, LOGISTIC, MODELS, POISSON, study

PEOPLE = {"arm": ARM, "ill": {"share": 0.2}}
CLIENTS = [{"n": 300}, {"n": 40, "count": 3, "population": {"ill": {"share": 0.6}}}]
DESIGNS = {
    "alike sites": (PEOPLE, {}),
    "a random effect": (PEOPLE, {"site_sd": {"arm": 0.3}}),
    "clusters": (PEOPLE | {"arm": ARM | {"per": "site"}}, {"site_sd": {"intercept": 0.3}}),
}
# `benchmarks.assumed_programs` builds a protocol for each of these.
PLAIN = {
    f"{model}, {design}, {len(target)}": study(
        model, people, {"intercept": -1.4, "arm": -0.7}, target, CLIENTS, {"rho": 0.01}, **settings
    )
    for model, (design, (people, settings)), target in product(
        MODELS, DESIGNS.items(), (["arm"], ["arm", "ill"])
    )
}

STAGE = {"levels": {"I": 0.5, "II": 0.3, "III": 0.2}}
AGE = {"mean": 60, "sd": 10, "range": [18, 95]}
SHARED = {"loss": {"target": ["arm"]}, "privacy": {"rho": 0.05}}
PILOT = {"data": "pilot.csv", "site": "site", "covariates": ["arm", "age"]}
RICH = {
    "survival": {
        "model": {"name": HAZARDS, "follow_up": "years", "reference": {"stage": "II"}},
        "population": {"arm": ARM, "stage": STAGE, "years": {"range": [2, 5]}},
        "assume": {"median": 4, "ratios": {"arm": 0.7, "stage": {"III": 1.8}}},
        "clients": [{"n": 120, "count": 4}, {"n": 50, "follow_up": 2, "epsilon": 1}],
    },
    "interaction": {
        "model": {"name": LOGISTIC, "covariates": ["arm*age"], "intercept": "site"},
        "population": {"arm": ARM, "age": AGE},
        "assume": {"baseline": 0.2, "ratios": {"arm": 0.5, "age": 1.03}},
        "clients": [{"n": 200}, {"n": 90, "population": {"age": {"mean": 70}}}],
    },
    "over a prior": {
        "model": {"name": LINEAR, "sigma": 2},
        "population": {"arm": ARM, "stage": STAGE},
        "prior": {"box": 2},
        "clients": [{"n": 200}, {"n": 9, "sigma": 3}],
    },
    "fitted risks": {
        "model": {"name": LOGISTIC, "response": "event", "weight": "people", **PILOT},
        "assume": {"fit": True},
    },
    "fitted hazards": {
        "model": {"name": HAZARDS, "time": "years", "event": "event", **PILOT},
        "assume": {"fit": True, "ratios": {"arm": 0.7}},
        "clients": [{"name": "A", "n": 500}],
    },
    "stated rates": {
        "model": {"name": POISSON, "follow_up": "years", "site_sd": 0.2, **PILOT},
        "assume": {"baseline": 0.8, "ratios": {"arm": 0.75}},
    },
}
RICH = {name: SHARED | tables for name, tables in RICH.items()}


@cache
def pilot():
    rng = Random(0)
    rows = (
        f"{'AB'[at % 2]},{rng.randrange(2)},{rng.randint(40, 80)},{rng.randint(1, 40) / 10},"
        f"{rng.randrange(2)},{rng.randint(1, 3)}\n"
        for at in range(40)
    )
    return "".join(["site,arm,age,years,event,people\n", *rows]).encode()
