"""Factors of singular matrices."""

import numpy as np
import pytest

from vantrees.numerics.matrices import Dense
from vantrees.solvers.factors import factorise


@pytest.mark.parametrize("ranks", [(3, 0, 1, 6), (2, 11)])
@pytest.mark.parametrize("weakest", [1, 1e-3, 1e-6])
def test_each_matrix_keeps_its_own_rank(ranks, weakest):
    rng, units = np.random.default_rng(0), np.logspace(-9, 9, 12)
    roots = [rng.standard_normal((r, 12)) * np.geomspace(1, weakest, r)[:, None] for r in ranks]
    stacks = factorise([Dense((root * units).T @ (root * units)) for root in roots], 12)
    found = {p: rows / units for s in stacks for p, rows in zip(s.places, s.rows, strict=True)}
    assert [len(found.get(place, ())) for place in range(len(ranks))] == list(ranks)
    for place, rows in found.items():
        assert rows.T @ rows == pytest.approx(roots[place].T @ roots[place], abs=1e-13)
