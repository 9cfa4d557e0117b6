"""A table as the population of a study at assumed coefficients."""

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from tests.tables.pilots import (
    HAZARDS,
    LINEAR,
    LOGISTIC,
    OUTCOMES,
    POISSON,
    coefficients,
    floor,
    pilot,
    study,
    tables,
)
from tests.tables.saved_tables import put, saved

FRAME = pilot()
STATED = {"assume": {"baseline": 0.2, "coefficients": {"arm": -0.7}}}


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_table_of_shares_is_its_described_population(name):
    shares = pd.DataFrame(
        {"arm": [0, 0, 1, 1], "stage": ["a", "b"] * 2, "p": [0.375, 0.125, 0.375, 0.125]}
    )
    more = STATED | {"clients": [{"n": 500, "count": 3}, {"n": 90, "epsilon": 1}]}
    model = {"covariates": ["arm*stage"], "site": None, "follow_up": None}
    model |= {"sigma": 2} if name == LINEAR else {}
    described = {"arm": {"share": 0.5}, "stage": {"levels": {"a": 0.75, "b": 0.25}}}
    expected = floor(name, None, more | {"population": described}, **model)
    assert floor(name, shares, more, weight="p", **model) == pytest.approx(expected, rel=1e-7)


def test_counts_are_the_rows_that_they_stand_for():
    keys = ["site", "arm", "stage", "ill"]
    counts = FRAME.groupby(keys).size().rename("n").reset_index()
    counts.loc[len(counts)] = ["west", 1, "IV", 0, 0]
    model = {"covariates": ["arm", "stage"]}
    long, short = study(LOGISTIC, FRAME, **model), study(LOGISTIC, counts, weight="n", **model)
    assert [(c.name, c.n) for c in short.clients] == list(FRAME.groupby("site").size().items())
    assert coefficients(short) == pytest.approx(coefficients(long))
    assert vt.lower_bound(short).value == pytest.approx(vt.lower_bound(long).value, rel=1e-8)
    assert [len(c.population.strata[0].rows) for c in long.clients] == [6, 6, 6]
    assert not short._exposed and not any(c._is_small for c in short.clients)


def test_each_site_draws_from_its_own_rows_at_any_size():
    more = {"clients": [{"name": "North", "n": 1000, "follow_up": 9}]}
    problem = study(POISSON, FRAME, more, covariates=["arm", "age"])
    assert problem.clients[1].n == 1000
    for client, (site, rows) in zip(problem.clients, FRAME.groupby("site"), strict=True):
        (stratum,) = client.population.strata
        times = rows.years * 0 + 9 if site == "north" else rows.years
        drawn = np.column_stack([stratum.rows[:, 1:], stratum.follow_up])
        assert sorted(drawn.tolist()) == sorted(
            map(list, zip(rows.arm, rows.age, times, strict=True))
        )


def test_clients_share_a_table_without_sites():
    listed = [{"name": name, "n": 500} for name in "abcd"]
    each = study(HAZARDS, FRAME, {"clients": listed}, site=None)
    counted = floor(HAZARDS, FRAME, {"clients": [{"n": 500, "count": 4}]}, site=None)
    assert vt.lower_bound(each).value == pytest.approx(counted, rel=1e-7)
    assert len({client.population for client in each.clients}) == 1
    assert study(HAZARDS, FRAME, site=None).clients[0].n == len(FRAME)


@pytest.mark.parametrize("site", ["site", None])
def test_arguments_override_the_clients(site):
    given = tables(
        LOGISTIC, FRAME, {"clients": [{"name": "east", "n": 5}, {"name": "north"}]}, site=site
    )
    east, north, *_ = vt.load(given, n=70, rho=2, override={"north": {"n": 80}}).clients
    assert (east.n, north.n, east.privacy, north.privacy) == (70, 80, vt.ZCDP(2), vt.ZCDP(2))


def test_a_baseline_is_at_zero_the_reference_and_the_mean():
    more = {"assume": {"baseline": 0.5, "coefficients": {"arm": 1, "age": 0.1, "stage": 2}}}
    problem = study(LOGISTIC, FRAME.drop(columns="ill"), more)
    assert coefficients(problem)["intercept"] == pytest.approx(-0.1 * FRAME.age.mean())


def test_a_missing_outcome_is_a_missing_cell_only_for_a_fit():
    frame = put(FRAME, "ill", None)
    assert study(LOGISTIC, frame, STATED).audit.kept == 300
    with pytest.raises(vt.InputError, match="ill is empty or marked as missing in 3 of 300"):
        study(LOGISTIC, frame)
    expected = floor(LOGISTIC, frame.dropna())
    assert floor(LOGISTIC, frame, missing="drop") == pytest.approx(expected, rel=1e-8)
    counted = vt.lower_bound(study(LOGISTIC, frame, missing="complete"))
    assert counted.strength == "numerical" and counted.value < expected


def test_a_site_without_a_complete_row_borrows_all():
    frame = FRAME.assign(age=FRAME.age.mask(FRAME.site == "north"))
    east, north, south = study(LINEAR, frame, missing="complete").clients
    assert north.population.strata[0].weights.sum() == east.n + south.n


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["no", "yes"], None),
        ([False, True], None),
        (["N", "Yes"], None),
        ([1, 2], [2]),
        ([2.0, 1.0], "1"),
        ([0.5, 1.5], [1.5]),
        (["alive", "Dead"], ["dead"]),
        (["no", "yes"], [True]),
    ],
)
def test_events_as_people_code_them(cells, values, tmp_path):
    frame = FRAME.assign(ill=np.array(cells, object)[FRAME.ill])
    expected = coefficients(study(LOGISTIC, FRAME))
    for data in frame, frame.astype({"ill": "category"}), saved(frame, tmp_path):
        assert coefficients(study(LOGISTIC, data, event_values=values)) == pytest.approx(expected)


def test_labelled_events_go_by_code_or_by_label(tmp_path):
    frame = FRAME.assign(ill=FRAME.ill + 1)
    frame.to_stata(path := tmp_path / "t.dta", value_labels={"ill": {1: "well", 2: "sick"}})
    expected = coefficients(study(LOGISTIC, FRAME))
    for values in [2], ["sick"]:
        assert coefficients(study(LOGISTIC, path, event_values=values)) == pytest.approx(expected)


def test_doubtful_events_get_a_note():
    frame = FRAME.assign(
        ill=np.where(FRAME.ill, "dead", FRAME.stage.map({"I": "lost"}).fillna("a"))
    )
    notes = study(LOGISTIC, frame, event_values=["dead", "daed"]).warnings()
    assert notes == [
        "No row has daed in ill. Check event_values.",
        "In ill, a, lost all count as no event.",
    ]


def test_what_the_rows_cannot_tell_has_no_unbiased_estimate():
    problem = study(LOGISTIC, FRAME.assign(arm=FRAME.site == "east"), STATED, intercept="site")
    assert problem.unidentified == ["arm"] and "No estimate is unbiased" in problem.warnings()[0]
    assert vt.lower_bound(problem).value > 1e6


@pytest.mark.parametrize(
    ("name", "frame", "more", "model", "cause"),
    [
        (LOGISTIC, FRAME.assign(ill=FRAME.ill + 1), {}, {}, "ill has 1, 2, and not only 0 and 1"),
        (LOGISTIC, put(FRAME, "ill", 99), {}, {"event_values": [1]}, "has 99 in ill"),
        (LOGISTIC, FRAME, {}, {"event_values": []}, "event_values is empty"),
        (LOGISTIC, FRAME, {}, {"event_values": [[1]]}, "each of event_values"),
        (LOGISTIC, FRAME, {}, {"response": None}, "a fit needs response"),
        (LOGISTIC, FRAME, {}, {"response": "arm"}, "since it is the response"),
        (LOGISTIC, FRAME, STATED, {"response": "arm"}, "is also in covariates"),
        (LOGISTIC, FRAME, {"population": {}}, {}, "the table is the population"),
        (LINEAR, FRAME, {}, {"response": "stage", "covariates": ["arm"]}, "a measurement belongs"),
        (LINEAR, FRAME, STATED, {}, "sigma is missing"),
        (POISSON, FRAME, {}, {"event_values": [1]}, "does not go with poisson"),
        (POISSON, put(FRAME, "visits", 1.5), {}, {}, "row 3 has 1.5 in visits"),
        (POISSON, put(FRAME, "years", 0), {}, {}, "a follow-up is positive"),
        (
            POISSON,
            FRAME,
            {"clients": [{"name": "east", "follow_up": "age"}]},
            {},
            "east.*follow_up",
        ),
        (HAZARDS, put(FRAME, "time", -2.5), {}, {}, "cannot be negative"),
        (HAZARDS, FRAME, STATED, {"follow_up": "Time"}, "Time is the observed time"),
        (HAZARDS, FRAME.assign(years=FRAME.time), {}, {}, "years is the observed time"),
        (HAZARDS, FRAME, {}, {"event": "died", "time": "died"}, "both the time and the event"),
        (HAZARDS, FRAME, {"clients": [{"name": "a"}] * 2}, {"site": None}, "the same name"),
        (LOGISTIC, FRAME, {}, {"weight": "years"}, "not whole, so they count no people"),
        (LOGISTIC, FRAME.assign(n=0), {}, {"weight": "n"}, "add up to 0"),
        (LOGISTIC, put(FRAME.assign(n=7), "n", None), {}, {"weight": "n"}, "row 3 has no weight"),
        (LOGISTIC, put(FRAME.assign(n=7), "n", "<5"), {}, {"weight": "n"}, "row 3 has '<5' in n"),
        (LOGISTIC, FRAME, {}, {"weight": "ill"}, "both the weight and the response"),
    ],
)
def test_a_mistake_names_its_cause(name, frame, more, model, cause):
    with pytest.raises(vt.InputError, match=cause):
        vt.load(tables(name, frame, more, **model))
