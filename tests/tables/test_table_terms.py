"""Interactions, reference levels and counts, under a prior."""

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.tables.pilots import pilot
from tests.tables.saved_tables import load, saved

FRAME = pilot(120)


def grams(problem):
    return np.array([c.n * c.scale * c.fisher.values.T @ c.fisher.values for c in problem.clients])


@pytest.mark.parametrize("suffix", ["frame", "csv", "xlsx"])
def test_an_interaction_is_the_product_of_its_columns(suffix, tmp_path):
    data = {"frame": FRAME, "csv": saved(FRAME, tmp_path), "xlsx": tmp_path / "t.xlsx"}[suffix]
    FRAME.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    problem = load(data, covariates=["arm * stage", "AGE:Arm"], reference={"Stage": "ii"})
    one, three = (1 * (FRAME.stage == level) for level in ("I", "III"))
    columns = {"a": FRAME.arm, "b": one, "c": three, "d": FRAME.arm * one, "e": FRAME.arm * three}
    plain = FRAME.assign(**columns, f=FRAME.age * FRAME.arm)
    assert problem.parameters[2:] == (
        *("stage[I]", "stage[III]", "arm:stage[I]", "arm:stage[III]", "AGE:arm"),
    )
    assert grams(problem) == pytest.approx(grams(load(plain, covariates=list("abcdef"))))
    assert problem.audit.reference_levels == {"stage": "II"}


def test_a_column_keeps_a_name_with_a_colon(tmp_path):
    path = saved(FRAME.assign(**{"arm:age": FRAME.years}), tmp_path)
    expected = grams(load(FRAME, covariates=["years"]))
    assert grams(load(path, covariates=["arm:age"])) == pytest.approx(expected)


def test_a_product_is_constant_only_where_its_variables_are():
    frame = FRAME.assign(arm=1.0 * (FRAME.site == "east"))
    problem = load(frame, covariates=["arm*age"], intercept="site")
    assert problem.unidentified == ["arm"]
    assert grams(problem)[0, -1, -1] == pytest.approx((frame.arm * frame.age**2).sum())


def test_counts_stand_for_rows(tmp_path):
    counts = FRAME.groupby(["site", "arm", "stage"]).size().rename("n").reset_index()
    model = {"covariates": ["arm*stage"], "reference": {"stage": "III"}}
    bound = vt.lower_bound(load(saved(counts, tmp_path), weight="n", **model))
    assert bound.value == pytest.approx(vt.lower_bound(load(FRAME, **model)).value, rel=1e-5)
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json")


def test_a_product_that_one_person_informs_is_withheld():
    frame = pd.concat(
        [FRAME.assign(ill=FRAME.ill * (1 - FRAME.arm)), FRAME[:1].assign(arm=1, ill=1)]
    )
    assert load(frame, covariates=["arm*ill"])._exposed == {"arm:ill"}


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"covariates": ["arm:agee"]}, "no column is called 'agee'. Did you mean 'age'"),
        ({"covariates": ["arm:site"]}, "'site' is used twice"),
        ({"covariates": ["age:Age"]}, "by itself"),
        ({"covariates": ["arm:"]}, "cannot read"),
        ({"reference": {"stage": "IV"}}, "stage has no level 'IV'"),
        ({"reference": {"arm": 1}}, "List it under categorical"),
        ({"reference": {"stag": "I"}}, "Did you mean 'stage'"),
        ({"reference": "I"}, "reference must be a table"),
        ({"weight": "years"}, "under .prior. a weight is a number of people"),
        ({"weight": "visits", "subject": "y", "correlation": 0}, "does not go with subject"),
    ],
)
def test_a_mistake_names_its_cause(model, cause, tmp_path):
    with pytest.raises(vt.InputError, match=cause):
        load(saved(FRAME, tmp_path), **{"covariates": ["arm", "stage"]} | model)
