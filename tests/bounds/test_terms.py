"""A report on a sum of named coefficients shows each of them."""

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from vantrees.base import limits
from vantrees.bounds import terms


def rows(bound, solve=True):
    (section,) = terms.sections(bound, solve)
    return {name: cells for name, *cells in section.body.rows}


def test_a_small_sum_shows_the_floors_of_each(heart, run):
    bound, each = vt.lower_bound(study := vt.load(heart)), vt.lower_bound_each(study)
    shown = rows(bound)
    assert list(shown) == ["age", "sex", "trestbps", "exang", "oldpeak"]
    for name, cells in shown.items():
        assert each[name].value * (1 - 1e-5) <= float(cells[0]) <= each[name].value
    for text in str(bound), run("bound", heart).stdout, run("bound", heart, "--each").stdout:
        assert text.count("Each coefficient") == 1


@pytest.mark.parametrize("is_dense", [False, True])
def test_shares_without_privacy_are_those_of_the_inverse_information(is_dense):
    fisher = np.diag([1.0, 2, 3, 9]) + 0.7 * is_dense
    weights = np.array([1, 0, 8, 2.0])
    client = vt.Client(n=10, fisher=fisher if is_dense else fisher.diagonal(), privacy=vt.Public())
    study = vt.Problem([client], vt.PriorInformation(1), vt.LossMatrix(weights), list("abcd"))
    errors = weights * np.linalg.inv(10 * fisher + np.eye(4)).diagonal()
    expected = {n: [f"{e / errors.sum():.1%}"] for n, e in zip("abcd", errors, strict=True) if e}
    assert rows(vt.lower_bound(study), solve=False) == expected


def test_many_coefficients_get_shares_and_no_further_solve(monkeypatch):
    names = [f"x{j}" for j in range(60)]
    client = vt.Client(n=100, fisher=np.arange(1.0, 61), privacy=vt.ZCDP(0.1))
    bound = vt.lower_bound(vt.Problem([client], vt.Box(9), parameters=names))
    monkeypatch.setattr(terms, "alone", None)
    (section,) = terms.sections(bound)
    assert "the largest 50 of 60 (not a floor; --each" in section.title
    assert [name for name, _ in section.body.rows] == names[:50]


@pytest.mark.parametrize(
    "more", [{}, {"parameters": ["a", "b"], "loss": vt.Contrast([1, 2])}], ids=["unnamed", "one"]
)
def test_one_unit_needs_no_table(more):
    client = vt.Client(n=100, fisher=[1, 2], privacy=vt.ZCDP(0.1))
    assert not terms.sections(vt.lower_bound(vt.Problem([client], vt.Box(9), **more)))


def test_nothing_tells_a_small_sites_row(monkeypatch):
    sites = ["large"] * 40 + ["lone"]
    frame = pd.DataFrame({"site": sites, "x": np.random.default_rng(0).normal(size=41)})
    model = {"name": "linear-regression", "data": frame, "site": "site", "intercept": "site"}
    tables = {"model": model | {"covariates": ["x"], "sigma": 1}, "prior": {"box": 9}}
    bound = vt.lower_bound(vt.load(tables | {"loss": {"matrix": 1}}, rho=1))
    hidden = [name for name, cells in rows(bound).items() if cells[:2] == ["", ""]]
    assert hidden == ["intercept[lone]"]
    monkeypatch.setattr(limits, "SHOWN_FLOORS_CELLS", 10)
    ((_, (line,)),) = terms.sections(bound)
    assert "withheld" in line
