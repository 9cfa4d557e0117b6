"""The whole-record protocol against its floor: python -m benchmarks.whole_records [HEART LUNG]"""

import json
import math
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import vantrees as vt
from benchmarks.measure import seconds, verdict

CLI = Path(__file__).parents[1] / "cli.py"
HEART = ["age", "sex", "trestbps", "exang", "oldpeak"]
SIZES = 300, 200, 150, 100


def trial(privacy, rate=0.2, ratio=0.5, share=0.5):
    return {
        "model": {"name": "logistic-regression"},
        "population": {"arm": {"share": share, "randomised": True}},
        "assume": {"baseline": rate, "ratios": {"arm": ratio}},
        "privacy": privacy,
        "clients": [{"n": n} for n in SIZES],
    }


def trials_truths(privacy):
    changes = {"no effect": {"ratio": 1}, "reversed": {"ratio": 2}}
    changes |= {"half the events": {"rate": 0.1}, "twice the events": {"rate": 0.4}}
    changes |= {f"{share:.0%} treated": {"share": share} for share in (0.45, 0.4, 0.3, 0.7)}
    changes["30% treated, no effect, twice the events"] = {"share": 0.3, "ratio": 1, "rate": 0.4}
    return {name: vt.load(trial(privacy, **change)) for name, change in changes.items()}


def heart(path, rho):
    model = {"name": "logistic-regression", "site": "hospital", "covariates": HEART}
    table = pd.read_csv(path).dropna(subset=[*HEART, "num"])
    study = {"model": model, "loss": {"target": ["exang"]}, "privacy": {"rho": rho}}
    mixes = {
        "less angina": np.where(table.exang == 1, 0.4, 1),
        "older": np.exp((table.age - 54) / 18),
        "angina tied to oldpeak": np.where((table.exang == 1) == (table.oldpeak > 0.8), 2.5, 1),
    }
    outcome = {"response": "num", "event_values": [1, 2, 3, 4]}
    return from_table(study, table, outcome, -1.4, mixes)  # from 55% of events to about 30%


def lung(path, rho):
    table = pd.read_csv(path)
    study = {"model": {"name": "proportional-hazards", "covariates": ["sex"]}}
    study |= {
        "loss": {"target": ["sex"]},
        "privacy": {"rho": rho},
        "clients": [{"n": 500, "count": 4}],
    }
    outcome = {"time": "time", "event": "status", "event_values": [2]}
    mixes = {"fewer women": np.where(table.sex == 2, 0.4, 1)}
    return from_table(study, table, outcome, -math.log(2), mixes)


def from_table(study, table, outcome, halving, mixes):
    """The fitted plan, and other truths. A changed effect keeps the mean predictor."""
    model = study["model"] | {"data": table}
    planned = vt.load(study | {"model": model | outcome, "assume": {"fit": True}})
    fitted = dict(zip(planned.parameters, planned.prior.centre, strict=True))
    (target,) = study["loss"]["target"]
    if "time" in outcome:
        model["follow_up"] = float(planned.clients[0].population.strata[0].follow_up[0])

    def truth(times=1, shift=0, weights=1):
        shift += (1 - times) * fitted[target] * table[target].mean()
        values = fitted | {target: times * fitted[target], "intercept": fitted["intercept"] + shift}
        counted = {"data": table.assign(people=np.rint(100 * weights)), "weight": "people"}
        return vt.load(study | {"model": model | counted, "assume": {"coefficients": values}})

    truths = {"no effect": truth(0), "reversed": truth(-1), "half the events": truth(shift=halving)}
    return planned, truths | {name: truth(weights=weights) for name, weights in mixes.items()}


def judge(name, planned, truths, most, trials):
    run = partial(vt.simulate, planned, device="cpu", seed=2026)
    found = run(trials=trials)
    ratio = f"{found.ratio:.3f} ± {found.standard_error / found.lower_bound:.3f}"
    verdict(f"{name}, mean squared error over the floor", ratio, most, found.ratio <= most)
    covered = f"{found.coverage:.1%}, of which {found.withheld:.1%} withheld"
    verdict("  coverage", covered, "93 to 97%", 0.93 <= found.coverage <= 0.97)
    others = {key: run(truth=truth, trials=trials // 2) for key, truth in truths.items()}
    for key, other in others.items():
        covered = f"{other.coverage:.1%}, of which {other.withheld:.1%} withheld"
        verdict(f"  coverage, {key}", covered, "92%", other.coverage >= 0.92)
    size = others["no effect"].power
    verdict("  type I error", f"{size:.1%}", "6%", size <= 0.06)
    # An estimate that leaned toward the assumed effect would follow the truth by less than 1.
    effect = next(iter(vt.lower_bound(planned).targets.values())).assumed
    follows = 1 - (others["no effect"].bias - found.bias) / effect
    print(
        f"  the mean estimate follows the truth, from the assumed effect to none, by {follows:.3f}"
    )


def planning():
    planned = vt.load(trial({"rho": 0.1}))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "trial.json").write_text(json.dumps(trial({"rho": 0.1})))
        words = [sys.executable, CLI, "plan", path, "--power", "0.8", "--vary", "n"]
        taken = seconds(lambda: subprocess.run(words, capture_output=True, check=True), 3)
    verdict("A two-sided plan, as a whole command", f"{taken:.1f} s", "10 s", taken < 10)
    plan = vt.plan(planned, power=0.8, vary="n")
    sizes = (sum(c.n for c in x.study.clients) for x in (plan.last_ruled_out, plan.sufficient))
    power = vt.simulate(plan.sufficient.study, trials=40_000, device="cpu").power
    verdict(
        "{} are ruled out; fresh power at {}".format(*sizes), f"{power:.1%}", "80%", power >= 0.8
    )


def main(heart_path=None, lung_path=None):
    budgets = {
        f"rho = {rho}": ({"rho": rho}, most) for rho, most in [(0.02, 1.7), (0.1, 1.3), (0.5, 1.1)]
    }
    budgets["(1, 1e-5)"] = {"epsilon": 1, "delta": 1e-5}, 1.7
    for name, (privacy, most) in budgets.items():
        judge(f"Trial, {name}", vt.load(trial(privacy)), trials_truths(privacy), most, 40_000)
    for rho, most in [(0.1, 1.6), (0.5, 1.2)] if heart_path else ():
        judge(f"Heart, rho = {rho}", *heart(heart_path, rho), most, 8000)
    if lung_path:
        judge("Lung, rho = 0.1", *lung(lung_path, 0.1), 1.5, 8000)
    planning()


if __name__ == "__main__":
    main(*sys.argv[1:])
