import json

import numpy as np
import pandas as pd
import pytest

STUDY = {
    "model": {"name": "logistic-regression", "response": "event"},
    "population": {"arm": {"share": 0.5, "randomised": True}},
    "assume": {"baseline": 0.3, "ratios": {"arm": 0.5}},
    "privacy": {"rho": 0.1},
    "clients": [{"name": "north", "n": 300}, {"name": "south", "n": 200}],
}


class Sites:
    """A run in the current folder, through the command line."""

    def __init__(self, run, folder):
        self.run, self.folder, rng = run, folder, np.random.default_rng(0)
        for name, n in ("north", 300), ("south", 200):
            table = pd.DataFrame({"arm": rng.integers(2, size=n), "event": rng.random(n) < 0.25})
            table.to_csv(folder / f"{name}.csv", index=False)

    def start(self, into="exchange", **changes):
        (self.folder / "study.json").write_text(json.dumps(STUDY | changes))
        return self.run("run", "start", "study.json", "--dir", into)

    def answer(self, *flags, site="north", exchange="exchange"):
        return self.run("run", "answer", exchange, "--site", site, "--data", f"{site}.csv", *flags)

    def collect(self, *flags):
        return self.run("run", "collect", "exchange", *flags)

    def round(self):
        for name in "north", "south":
            assert self.answer("--rho", "0.1", site=name).exit_code == 0
        assert self.collect().exit_code == 0

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.suffix == ".json")
        return {path: path.read_bytes() for path in paths}


@pytest.fixture
def sites(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Sites(run, tmp_path)
