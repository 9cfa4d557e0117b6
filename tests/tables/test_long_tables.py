"""The shortcuts that only a long table takes."""

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from vantrees.tables import delimited, disclosure


def test_a_long_site_keeps_its_second_moments_and_its_constant_column():
    rows = np.random.default_rng(0).normal(5, 1, (1001, 4))
    rows[:, 0], rows[:, 2] = 1, 0.3
    data = pd.DataFrame(rows[:, 1:], columns=[*"abc"])
    model = {"name": "linear-regression", "data": data, "covariates": [*"abc"], "sigma": 1}
    (site,) = vt.load({"model": model, "prior": {"box": 1}, "privacy": {"rho": 1}}).clients
    upper = site.fisher.values
    assert upper.T @ upper == pytest.approx(rows.T @ rows, rel=1e-12)
    assert not upper[1:, 2].any()


@pytest.mark.parametrize(
    ("rows", "is_exposed"),
    [([], False), ([3], True), ([900, 901], True), ([3, 900], False), ([900, 902], False)],
)
def test_a_column_that_sets_one_person_apart_is_found_anywhere(rows, is_exposed):
    column = np.isin(np.arange(1000), rows).astype(float)
    assert disclosure.exposed(column, np.arange(1000) // 2).tolist() == [is_exposed]


@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize(("row", "site"), [('1, "a,b"\n', "a,b"), (' "1,0",c\n', "c")])
def test_a_single_padded_cell_is_found_where_two_blocks_of_the_file_meet(write, shift, row, site):
    start = "x,site\n" + "1,a\n" * (2**16 - 3)
    start += "1," + "a" * (2**18 - len(start) - 3 - shift) + "\n"
    _, cells, _ = delimited.read(write(start + row, "t.csv"), ["x"], ["site"])
    assert cells.iloc[-1, 1] == site
