"""Real runs, with OpenDP's noise: python -m benchmarks.real_runs [HEART.csv]"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special, stats

import vantrees as vt
from benchmarks.measure import seconds, verdict
from benchmarks.whole_records import CLI, HEART, trial
from vantrees.exchange import coordinator, site
from vantrees.numerics.arrays import Seeded
from vantrees.simulation import cohorts, inference
from vantrees.simulation.trials import Engine

RUNS = 1500
READ = "import pandas, sys; pandas.read_csv(sys.argv[1])"


def finished(problem, tables, folder, budget, without=()):
    """The result of a run in this process. `tables` has each site's data frame."""
    progress = coordinator.start(problem, exchange := folder / "exchange")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    while not progress.done:
        for name in set(progress.waiting) - set(without):
            site.answer(exchange, name, folder / f"{name}.csv", None, site.Stated(budget))
        progress = coordinator.collect(exchange, without)
    return progress


def planned_trial():
    tables = trial({"rho": 0.1})
    return vt.load(tables | {"model": tables["model"] | {"response": "event"}})


def one_trial(missing, seed):
    rng, problem, tables = np.random.default_rng(seed), planned_trial(), {}
    for place, client in enumerate(problem.clients, 1):
        arm = rng.integers(2, size=client.n)
        event = rng.random(client.n) < special.expit(
            problem.prior.centre @ np.stack([1 + 0 * arm, arm])
        )
        event = np.where(rng.random(client.n) < missing, np.nan, event)
        tables[f"site{place}"] = pd.DataFrame({"arm": arm, "event": event})
    with tempfile.TemporaryDirectory() as folder:
        found = finished(problem, tables, Path(folder), {"rho": 0.1})
    return found.estimate["arm"], found.standard_error["arm"] or np.inf


def repeated():
    problem = planned_trial()
    chunks = cohorts.estimates(inference.server_of(problem), problem, 40_000, 0, Engine(Seeded))
    simulated = np.hstack([np.hstack(chunk).T for chunk in chunks])
    with ProcessPoolExecutor() as pool:
        real = np.array(list(pool.map(partial(one_trial, 0), range(RUNS), chunksize=20))).T
        gappy = np.array(list(pool.map(partial(one_trial, 0.3), range(RUNS // 3), chunksize=20))).T
    for name, (values, errors) in {
        "simulate": simulated,
        "real": real,
        "30% missing": gappy,
    }.items():
        covered = np.mean(abs(values - np.log(0.5)) <= 1.96 * errors)
        print(f"  {name}: mean {values.mean():.3f}, sd {values.std():.3f}, coverage {covered:.1%}")
    chance = stats.ks_2samp(real[0], simulated[0]).pvalue
    verdict(
        f"{RUNS:,} runs against simulate, Kolmogorov-Smirnov",
        f"p = {chance:.2f}",
        0.01,
        chance > 0.01,
    )


def command(*words, folder=None):
    words = [sys.executable, CLI, "run", *map(str, words), "--json"]
    return subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def printed(process):
    return json.loads(process.communicate()[0])


def hospitals(path, folder):
    """Four processes in four folders."""
    model = {"name": "logistic-regression", "data": str(Path(path).resolve()), "site": "hospital"}
    model |= {"covariates": HEART, "response": "num", "event_values": [1, 2, 3, 4]}
    model |= {"missing": "drop", "data_is_public": True}
    study = {"model": model, "assume": {"fit": True}, "loss": {"target": ["exang"]}}
    (folder / "heart.json").write_text(json.dumps(study | {"privacy": {"rho": 0.5}}))
    for name, rows in (table := pd.read_csv(path)).groupby("hospital"):
        (folder / name).mkdir()
        rows.to_csv(folder / name / "own.csv", index=False)
    found = printed(command("start", folder / "heart.json", "--dir", exchange := folder / "heart"))
    while not found["done"]:
        flags = "--data", "own.csv", "--rho", 0.5
        list(
            map(
                printed,
                [
                    command("answer", exchange, "--site", x, *flags, folder=folder / x)
                    for x in found["waiting"]
                ],
            )
        )
        found = printed(command("collect", exchange))
    rows = table.dropna(subset=HEART)
    fit = sm.Logit(rows.num > 0, sm.add_constant(rows[HEART])).fit(disp=False)
    print(
        "Angina at rho = 0.5: {:.3f} ({:.3f} to {:.3f})".format(
            found["estimate"]["exang"], *found["interval"]["exang"]
        )
    )
    print(
        "  pooled, by statsmodels: {:.3f} ({:.3f} to {:.3f})".format(
            fit.params.exang, *fit.conf_int().loc["exang"]
        )
    )


def million(folder, rows=10**6, width=20):
    rng, names = np.random.default_rng(0), [f"x{at}" for at in range(width)]
    table = pd.DataFrame(rng.normal(50, 10, (rows, width)).round(3), columns=names)
    table.assign(event=rng.integers(2, size=rows)).to_csv(data := folder / "large.csv", index=False)
    study = {
        "model": {"name": "logistic-regression", "response": "event"},
        "assume": {"baseline": 0.5},
    }
    study |= {
        "population": {name: {"mean": 50, "sd": 10} for name in names},
        "loss": {"target": ["x0"]},
    }
    coordinator.start(vt.load(study | {"clients": [{"n": rows, "rho": 0.01}]}), folder / "large")

    def answer():
        printed(
            command("answer", folder / "large", "--site", "site1", "--data", data, "--rho", 0.01)
        )
        for path in folder / "ledger-site1.json", folder / "large" / "answer-1-site1.json":
            path.unlink()

    read = partial(subprocess.run, [sys.executable, "-c", READ, data], check=True)
    ours, theirs = np.median([(seconds(answer), seconds(read)) for _ in range(3)], axis=0)
    found = f"{ours:.2f} s against {theirs:.2f} s = {ours / theirs:.2f} times"
    verdict(
        "A million rows answer the first round, over pandas reading them",
        found,
        3,
        ours <= 3 * theirs,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        million(Path(temporary))
        for given in sys.argv[1:]:
            hospitals(given, Path(temporary))
    repeated()
