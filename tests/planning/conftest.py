import numpy as np
import pandas as pd
import pytest

import vantrees as vt


@pytest.fixture(scope="session")
def two_sites():
    """A table with a skewed covariate, so that its rows raise the sharp floor."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": np.repeat(["a", "b"], [120, 80]), "age": rng.normal(size=200)})
    model = {"name": "linear-regression", "sigma": 1, "site": "site", "covariates": ["age", "dose"]}
    model["data"] = frame.assign(dose=rng.exponential(size=200))
    return vt.load({"model": model, "prior": {"box": 10}, "privacy": {"rho": 0.02}})
