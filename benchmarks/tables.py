"""Site tables against their targets. Run: python -m benchmarks.tables [rows] [sites]"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import vantrees as vt
from benchmarks.measure import in_new_process, peak_megabytes, seconds, verdict

COVARIATES = [f"x{j}" for j in range(20)]
CLI = Path(__file__).parents[1] / "cli.py"
PUBLISHED = "--constants", "published", "--no-comparisons"
READ = "import pandas, sys; pandas.read_csv(sys.argv[1])"


def run(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def write_study(folder, rows, sites, intercept, rho):
    """Shuffled sites of unequal size, with correlated covariates in raw units and a few gaps."""
    rng = np.random.default_rng(0)
    shares = rng.uniform(0.2, 1.8, sites)
    site = rng.choice(sites, rows, p=shares / shares.sum())
    width = len(COVARIATES)
    values = rng.standard_normal((rows, width)) * rng.uniform(0.5, 2, (sites, width))[site]
    values += rng.standard_normal((rows, 1)) + rng.normal(3, 1, (sites, width))[site]
    frame = pd.DataFrame((values * np.logspace(0, 2, width)).round(3), columns=COVARIATES)
    frame.loc[rng.random(rows) < 0.01, COVARIATES[-1]] = np.nan
    frame.insert(0, "site", np.array([f"site {j}" for j in range(sites)])[site])
    frame.to_csv(folder / "table.csv", index=False)
    (folder / "study.toml").write_text(
        f'[model]\nname = "linear-regression"\ndata = "table.csv"\nsite = "site"\nsigma = 10\n'
        f'covariates = {COVARIATES}\nintercept = "{intercept}"\nmissing = "drop"\n'
        f"[prior]\nbox = 1000\n[privacy]\nrho = {rho}\n"
    )


def report_on(folder):
    """The peak megabytes of reading, solving, proving and reporting with the comparisons."""
    str(vt.lower_bound(vt.load(folder / "study.toml")))
    return peak_megabytes()


def many_rows(folder):
    in_new_process(write_study, folder, 10**6, 100, "common", 1e-4)
    peak = in_new_process(report_on, folder)
    study, one = folder / "study.toml", folder / "one.toml"
    one.write_text(study.read_text() + '[loss]\ntarget = ["x0"]\n')
    works = {
        "pandas": lambda: pd.read_csv(folder / "table.csv"),
        "from file to problem": lambda: vt.load(study),
        "pandas, a new process": lambda: run("-c", READ, folder / "table.csv"),
        "the whole command, published": lambda: run(CLI, "bound", study, *PUBLISHED),
        "the whole command, one target": lambda: run(CLI, "bound", one),
        "the whole command, all slopes": lambda: run(CLI, "bound", study),
    }
    # Taking turns exposes them all to the same load on the machine.
    times = np.median([[seconds(work) for work in works.values()] for _ in range(3)], axis=0)
    what = "1,000,000 rows, 20 covariates, 100 sites"
    for ours, theirs in (1, 0), (3, 2), (4, 2), (5, 2):
        ratio = times[ours] / times[theirs]
        found = f"{times[ours]:.2f} s = {ratio:.2f} times pandas' {times[theirs]:.2f} s"
        print(f"{what}, {list(works)[ours]}: {found}")
    verdict(f"{what}, memory", f"{peak:.0f} MB", "1.5 GB", peak < 1500)


def many_sites(folder):
    for rho in 0.01, 0.001, 1e-5:
        write_study(folder, 10**5, 1000, "site", rho)
        taken = seconds(lambda: run(CLI, "bound", folder / "study.toml"))
        what = f"1,000 sites with an intercept each, 20 covariates, rho = {rho}, the whole command"
        verdict(what, f"{taken:.1f} s", "60 s", taken <= 60)


PARTS = {"rows": many_rows, "sites": many_sites}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
