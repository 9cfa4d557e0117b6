"""What a site's factor claims of its true design, against arithmetic of 120 digits."""

import json
import pickle
from dataclasses import replace

import mpmath
import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from vantrees.tables import factors

HEIGHTS = {"a": 1, "b": 3, "c": 3, "d": 9, "e": 9, "f": 211}
COLUMNS = {
    "ordinary": lambda x, years: [x[0] + 1, x[1], x[2] * x[0]],
    "years": lambda x, years: [years, years**2, years**3],
    "dependent": lambda x, years: [x[0], 12 * x[0], x[0] - x[1]],
    "constant": lambda x, years: [0 * years + 0.3, 0 * years, x[0]],
    "units": lambda x, years: [1e45 * x[0], 1e-40 * x[1], np.where(years % 2, 1e-310, 1) * x[2]],
}
MODELS = {
    "linear": {},
    "own intercepts": {"intercept": "site"},
    "correlated": {"subject": "person", "correlation": 0.999},
    "opposed": {"subject": "person", "correlation": -0.33333},
    "logistic": {"name": "logistic-regression"},
}
CENTRE, BOX = 0.7, 0.1


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(120):
        yield


def table(kind, seed=0):
    rng, sites = np.random.default_rng(seed), np.repeat(list(HEIGHTS), list(HEIGHTS.values()))
    x, years = rng.normal(size=(3, len(sites))), rng.integers(2000, 2021, len(sites)) * 1.0
    if kind == "units":
        years[:25] = 2000  # a short site would have nothing but entries that are refused
    columns = dict(zip("xyz", COLUMNS[kind](x, years), strict=True))
    return pd.DataFrame({"site": sites, "person": np.arange(len(sites)) // 4} | columns)


def study(frame, model, **tables):
    usual = {"name": "linear-regression", "data": frame, "site": "site", "covariates": [*"xyz"]}
    model = usual | ({} if model.get("name") == "logistic-regression" else {"sigma": 1}) | model
    prior = {
        "box": {"intercept": BOX} | dict.fromkeys("xyz", 1e-3),
        "centre": {"intercept": CENTRE},
    }
    return vt.load({"model": model, "prior": prior, "privacy": {"rho": 0.1}} | tables)


def variances(rows):
    reach = (BOX + 1e-3 * mpmath.fsum(map(abs, row)) for row in rows[[*"xyz"]].to_numpy().tolist())
    return [1 / (2 * mpmath.cosh(max(CENTRE - r, 0) / 2)) ** 2 for r in reach]


def true_design(rows, model):
    z = np.column_stack([np.ones(len(rows)), rows[[*"xyz"]]]) * np.array(mpmath.mpf(1))
    if "name" in model:
        return z * np.array([[mpmath.sqrt(v)] for v in variances(rows)])
    r = mpmath.mpf(model.get("correlation", 0))
    for own in rows.groupby("person").indices.values() if r else ():
        mean = z[own].sum(axis=0) / len(own)
        z[own] = (z[own] - mean) / mpmath.sqrt(1 - r) + mean / mpmath.sqrt(1 + (len(own) - 1) * r)
    return z


def length(vector):
    return mpmath.norm(vector.tolist())


def directions(rows):
    """The axes, and the factor's singular vectors: rounding counts most along the weakest."""
    units = np.where(rows.any(axis=0), np.abs(rows).max(axis=0), 1)
    return np.vstack([np.eye(4), np.linalg.svd(rows / units).Vh / units]) * np.array(mpmath.mpf(1))


@pytest.mark.parametrize("block", [2**24, 200])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_factor_and_its_misfit_cover_the_true_design(kind, model, block, monkeypatch):
    monkeypatch.setattr("vantrees.tables.design.LARGEST_BLOCK", block)
    frame, model = table(kind), MODELS[model]
    for client, (_, rows) in zip(study(frame, model).clients, frame.groupby("site"), strict=True):
        true, factor, scored = true_design(rows, model), client.fisher, client._score_rows
        misfit = np.zeros(4) if factor.misfit is None else factor.misfit
        root = mpmath.sqrt(mpmath.mpf(client.scale) * client.n)
        for y in directions(factor.rows):
            claimed = root * (length(factor.rows @ y) + misfit @ abs(y))
            assert length(true @ y) <= claimed * (1 + mpmath.mpf(10) ** -100)
        assert not misfit[~true.any(axis=0).astype(bool)].any()
        for ours, theirs in zip(scored.values.T, true.T, strict=True):
            if "name" not in model:  # whose variances are upper bounds, and not roundings
                assert length(ours - theirs) <= scored.rounding * length(ours)


def test_logistic_rows_are_within_their_rounding_of_larger_weights():
    frame = table("ordinary").assign(site="a")
    scored = study(frame, MODELS["logistic"]).clients[0].rows_of_score
    weights = scored.values[:, :1] * np.array(mpmath.mpf(1))  # the intercept's column
    assert all(
        v <= w**2 <= v * (1 + 1e-10) for v, (w,) in zip(variances(frame), weights, strict=True)
    )
    for ours, theirs in zip(
        scored.values.T[1:], (weights * frame[[*"xyz"]].to_numpy()).T, strict=True
    ):
        assert 0 < length(ours - theirs) <= scored.rounding * length(ours)


def test_a_wrong_qr_only_loosens_the_bound(monkeypatch):
    rng, qr = np.random.default_rng(0), np.linalg.qr
    rows = rng.normal(size=(20, 200, 3))
    for spoil in (1.01, 1 / 1.01), (1, 0.99):
        monkeypatch.setattr(np.linalg, "qr", lambda z, by=spoil: [*map(np.multiply, qr(z), by)])
        upper, misfit, excess = factors.condensed(factors.Fit.within(rows), np.zeros((20, 3)))
        y = rng.normal(size=(3, 50))
        true, seen = (np.linalg.norm(x @ y, axis=1) for x in (rows, upper))
        assert (seen < true).all()
        assert (true <= np.sqrt(1 + excess)[:, None] * (seen + misfit @ abs(y)) * (1 + 1e-14)).all()


@pytest.mark.parametrize("size", [1e-9, 0.1, 0.14, 1, 1e9])
def test_a_gram_matrix_is_within_its_stated_rounding(size):
    rows = np.random.default_rng(0).uniform(0.5, 1, (150, 3)) * size
    (product, error), exact = factors.gram(rows), rows * np.array(mpmath.mpf(1))
    assert 0 < np.linalg.norm((exact.T @ exact - product).astype(float), 2) <= error


@pytest.mark.parametrize("shape", [(12_000, 20), (1000, 120)])
def test_a_well_conditioned_table_loses_under_a_part_in_a_trillion(shape):
    frame = pd.DataFrame(np.random.default_rng(0).normal(1, 1, shape)).add_prefix("x")
    model = {"covariates": list(frame)}
    (site,) = study(frame.assign(site="a"), model, prior={"box": 1}).clients
    ys = np.linalg.inv(site.fisher.rows.T @ site.fisher.rows)  # the witnesses of single targets
    effect = max(site.fisher.misfit @ abs(ys) / np.sqrt(ys.diagonal()))
    assert site.n * site.scale * (1 + effect) ** 2 < 1 + 1e-12


@pytest.mark.parametrize("kind", ["ordinary", "years", "dependent", "constant"])
def test_the_radius_of_logistic_scores_is_at_least_the_true_one(kind):
    frame = table(kind).assign(person=lambda t: t.index**2 // 2000)
    model, privacy = MODELS["logistic"] | {"subject": "person"}, {"epsilon": 1, "delta": 1e-6}
    sites = study(frame, model, privacy=privacy).clients
    for client, (_, rows) in zip(sites, frame.groupby("site"), strict=True):
        basis, weights = [], client._score_rows.values[:, 0] * np.array(mpmath.mpf(1))
        for column in true_design(rows, {}).T * weights:
            rest = column - sum(b * (b @ column) for b in basis)
            basis += [rest / length(rest)] if length(rest) > 1e-60 * length(column) else []
        sizes = rows.groupby("person").person.transform("size").to_numpy()
        true = mpmath.sqrt(sum(b**2 for b in basis) @ (sizes / weights**2))
        most = 1.5 if kind == "dependent" else 1.001
        assert true <= client.privacy.score.size <= most * true


def test_a_subspace_keeps_the_misfit():
    frame = table("years").assign(site="a")
    true = true_design(frame, {})
    weakest = np.linalg.svd(true.astype(float) / 2010.0 ** np.arange(4)).Vh[
        -1
    ] / 2010.0 ** np.arange(4)
    for seed in range(10):
        model = {"name": "target-prediction", "subspace": [weakest], "radius": 1, "sigma": 1}
        model |= {"data": frame.sample(frac=1, random_state=seed), "covariates": [*"xyz"]}
        (site,) = vt.load({"model": model, "privacy": {"rho": 1}}).clients
        least = (length(true @ weakest) / length(weakest)) ** 2
        assert least <= site.n * site.scale * site.fisher.values.item()


@pytest.mark.parametrize(("model", "height"), [("own intercepts", 12), ("correlated", 60)])
def test_embedded_rows_keep_their_misfit_and_rounding(model, height, tmp_path):
    frame = table("ordinary").assign(site=lambda t: t.index // height)
    proof = vt.lower_bound(study(frame, MODELS[model], prior={"box": 9})).certificate
    proof.save(path := tmp_path / "proof.json", embed_rows=True)
    for ours, theirs in zip(proof.problem.clients, vt.verify(path).problem.clients, strict=True):
        assert ours.fisher.misfit.tolist() == theirs.fisher.misfit.tolist()
        assert ours._score_rows.rounding == theirs._score_rows.rounding
    content = json.loads(path.read_text())
    for misfit in [0.0], [-1.0] * proof.problem.dim, "none":
        content["problem"]["clients"][0]["misfit"] = misfit
        path.write_text(json.dumps(content))
        with pytest.raises(vt.InputError, match="misfit must"):
            vt.verify(path)


def test_sites_that_were_read_together_are_as_if_read_alone():
    frame = table("ordinary")
    own = [{"name": "c", "epsilon": 1, "n": 7}, {"name": "d", "sigma": 3}]
    problem = pickle.loads(pickle.dumps(study(frame, {}, clients=own)))
    for client, (name, rows) in zip(problem.clients, frame.groupby("site"), strict=True):
        (alone,) = study(rows, {}, clients=[x for x in own if x["name"] == name]).clients
        assert (client.name, client._profile, client.scale) == (name, alone._profile, alone.scale)
        assert (replace(client).rows_of_score.values == alone.rows_of_score.values).all()
    afresh = replace(problem, clients=list(problem.clients))._roster.profiles
    assert np.array_equal(np.hstack(problem._roster.profiles), np.hstack(afresh))


def test_a_setting_is_checked_although_an_equal_number_passed():
    with pytest.raises(vt.InputError, match="site 'c': count must be a number"):
        study(
            table("ordinary"), {}, clients=[{"name": "b", "count": 1}, {"name": "c", "count": True}]
        )


@pytest.mark.parametrize("size", [1e-60, 5e-324])
def test_a_column_too_small_for_floats_is_refused_with_its_site(size):
    frame = table("ordinary")
    frame.loc[frame.site == "e", "x"] = size
    with pytest.raises(vt.InputError, match="site 'e': factor has a column whose entries"):
        study(frame, MODELS["logistic"])


@pytest.mark.parametrize("seed", range(4))
def test_a_claim_on_nearly_dependent_columns_holds_for_the_rows_in_any_order(seed):
    frame, tables = table("years", seed), {"prior": {"information": 0}, "loss": {"target": "z"}}
    proof = vt.lower_bound(study(frame, {}, **tables), constants="published").certificate
    for other in frame.sort_values("x"), frame.sample(frac=1, random_state=seed):
        assert vt.verify(replace(proof, problem=study(other, {}, **tables)))


def test_sites_of_one_size_keep_their_own_ranks_under_a_client_level_guarantee():
    x = np.vstack([np.zeros((3, 3)), np.random.default_rng(0).normal(size=(3, 3))])
    tables = {"privacy": {"rho": 0.05, "unit": "client"}, "prior": {"box": 100}}
    frames = (pd.DataFrame(x, columns=[*"xyz"]).assign(site=[*s]) for s in ("aaabbb", "bbbaaa"))
    one, other = (vt.lower_bound(study(frame, {}, **tables)).value for frame in frames)
    assert one == pytest.approx(other, rel=2e-6)


def test_a_clients_scale_covers_a_q_that_is_too_long(monkeypatch):
    frame, qr = table("ordinary").query("site == 'f'"), np.linalg.qr
    (honest,) = study(frame, {}).clients

    def lopsided(rows, mode="reduced"):
        return qr(rows, mode) if mode == "r" else (2 * qr(rows).Q, qr(rows).R / 2)

    monkeypatch.setattr(np.linalg, "qr", lopsided)
    (client,) = study(frame, {}).clients
    sizes = [c.scale * (c.fisher.rows**2).sum() for c in (honest, client)]
    assert (client.fisher.rows**2).sum() < (honest.fisher.rows**2).sum() / 3
    assert sizes[0] <= sizes[1]


def test_a_claim_on_many_columns_holds_for_the_rows_in_any_order(tmp_path):
    x, names = np.random.default_rng(0).normal(size=(12_000, 60)), [f"x{j}" for j in range(60)]
    x[:, -1] = x[:, -2] + 1e-4 * x[:, -1]
    frame = pd.DataFrame(x, columns=names).assign(site=np.arange(12_000) // 6000)
    tables = {"prior": {"box": 1e9}, "loss": {"target": ["x59"]}}
    one, other = (
        study(rows, {"covariates": names}, **tables) for rows in (frame.sort_values("x59"), frame)
    )
    vt.lower_bound(one, constants="published").certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json", other)
