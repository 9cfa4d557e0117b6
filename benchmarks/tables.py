"""Site tables against their targets. Run: python -m benchmarks.tables [rows] [sites] [single]"""

import subprocess
import sys
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import vantrees as vt
from benchmarks.measure import in_new_process, peak_megabytes, seconds, verdict

COVARIATES = [f"x{j}" for j in range(20)]
CLI = Path(__file__).parents[1] / "cli.py"
READ = "import pandas, sys; pandas.read_csv(sys.argv[1])"


class Table(NamedTuple):
    """`shape` is for `write_study`. `target` is the whole command's time over that of READ."""

    title: str
    shape: tuple
    file: str
    target: int


TABLES = {
    "rows": Table(
        "1,000,000 rows, 20 covariates, 100 sites, one target",
        (10**6, 100, "common", 1e-4),
        "one.toml",
        4,
    ),
    "sites": Table(
        "100,000 rows, 1,000 sites with an intercept each, all slopes",
        (10**5, 1000, "site", 1e-3),
        "study.toml",
        5,
    ),
    "single": Table("100,000 sites of one row", (10**5, 10**5, "common", 0.1), "study.toml", 5),
}


def run(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def write_study(folder, rows, sites, intercept, rho):
    """Shuffled sites of unequal size, or of one row each, with correlated covariates in raw units
    and a few gaps. The loss of study.toml is all slopes, and that of one.toml the first."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    shares = rng.uniform(0.2, 1.8, sites)
    site = rng.choice(sites, rows, p=shares / shares.sum()) if sites < rows else np.arange(rows)
    width = len(COVARIATES)
    values = rng.standard_normal((rows, width)) * rng.uniform(0.5, 2, (sites, width))[site]
    values += rng.standard_normal((rows, 1)) + rng.normal(3, 1, (sites, width))[site]
    frame = pd.DataFrame((values * np.logspace(0, 2, width)).round(3), columns=COVARIATES)
    frame.loc[rng.random(rows) < 0.01, COVARIATES[-1]] = np.nan
    frame.insert(0, "site", np.array([f"site {j}" for j in range(sites)])[site])
    frame.to_csv(folder / "table.csv", index=False)
    text = (
        f'[model]\nname = "linear-regression"\ndata = "table.csv"\nsite = "site"\nsigma = 10\n'
        f'covariates = {COVARIATES}\nintercept = "{intercept}"\nmissing = "drop"\n'
        f"[prior]\nbox = 1000\n[privacy]\nrho = {rho}\n"
    )
    (folder / "study.toml").write_text(text)
    (folder / "one.toml").write_text(text + '[loss]\ntarget = ["x0"]\n')


def report_on(path):
    """The megabytes that reading, solving, proving and reporting add to the loaded libraries."""
    for module in "scipy.optimize", "scipy.special", "vantrees.models.site_table":
        import_module(module)
    before = peak_megabytes()
    str(vt.lower_bound(vt.load(path)))
    return peak_megabytes() - before


def measure_memory(folder, table):
    """A tenth of the table has a tenth of the rows, and of the sites unless they are few."""
    rows, sites, *settings = table.shape
    small = folder.with_name(f"{folder.name}-tenth")
    in_new_process(write_study, small, rows // 10, max(sites // 10, 100), *settings)
    tenth, whole = (in_new_process(report_on, place / table.file) for place in (small, folder))
    found = f"{tenth:.0f} MB at a tenth of the size, {whole:.0f} MB in full"
    verdict(f"{table.title}, memory", found, "at most 10 times as much", whole <= 10 * tenth)


def main(scratch, parts):
    for part in dict.fromkeys(["rows", *parts]):
        in_new_process(write_study, scratch / part, *TABLES[part].shape)
    commands = {part: (CLI, "bound", scratch / part / TABLES[part].file) for part in parts}
    commands["pandas"] = "-c", READ, scratch / "rows" / "table.csv"
    if "rows" in parts:
        commands["all slopes"] = CLI, "bound", scratch / "rows" / "study.toml"
    # Taking turns exposes them all to the same load on the machine.
    turns = [[seconds(partial(run, *words)) for words in commands.values()] for _ in range(3)]
    times = dict(zip(commands, np.median(turns, axis=0), strict=True))
    ratios = {name: taken / times["pandas"] for name, taken in times.items()}
    found = {name: f"{times[name]:.2f} s = {ratios[name]:.2f} times" for name in times}
    print(f"A new process that reads the million rows with pandas: {times['pandas']:.2f} s")
    for part in parts:
        table = TABLES[part]
        verdict(table.title, found[part], table.target, ratios[part] <= table.target)
    if "rows" in parts:
        print(f"The million rows, all slopes: {found['all slopes']}", flush=True)
    for part in parts:
        measure_memory(scratch / part, TABLES[part])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:] or list(TABLES))
