"""One small table, and the check that a study holds exactly its rows."""

import numpy as np
import pandas as pd
import pytest

import vantrees as vt

MODEL = {"name": "linear-regression", "sigma": 1, "site": "site", "missing": "drop"}


def table(rows=36):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "site": np.repeat(["Zürich", "Genève", "Bern"], rows // 3),
            "age": rng.integers(40, 80, rows),
            "dose": rng.integers(10, 90, rows) / 4,
            "smoker": rng.choice(["no", "yes"], rows),
            "notes": "seen",
        }
    )


def put(frame, column, value, rows=(3, 17, 28)):
    return frame.assign(
        **{column: frame[column].astype(object).mask(frame.index.isin(rows), value)}
    )


def saved(frame, folder, **options):
    frame.to_csv(path := folder / "t.csv", **{"index": False} | options)
    return path


def load(data, tables=None, **model):
    model = MODEL | {"data": data, "covariates": ["age", "dose", "smoker"]} | model
    model = {key: value for key, value in model.items() if value is not None}
    return vt.load({"model": model, "prior": {"box": 9}, "privacy": {"rho": 1}} | (tables or {}))


def assert_holds(problem, frame):
    sites = frame.dropna(subset=["site", "age", "dose", "smoker"]).groupby("site")
    assert [(client.name, client.n) for client in problem.clients] == list(sites.size().items())
    for client, (_, part) in zip(problem.clients, sites, strict=True):
        rows = np.array([np.ones(len(part)), part.age, part.dose, part.smoker == "yes"], float).T
        assert client.fisher.values.T @ client.fisher.values == pytest.approx(rows.T @ rows)
