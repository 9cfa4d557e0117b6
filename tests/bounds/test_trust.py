"""A study that trusts its server has the curator's floor everywhere, and never a federated one."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import vantrees as vt
from vantrees.models import MODELS
from vantrees.proofs.checker import check
from vantrees.study.rules import Rules

FROZEN = Path(__file__).parents[1] / "frozen"
TRUSTS = "secure-aggregation", "curator"


def means(*sizes, count=1, rho=0.002, **privacy):
    return {
        "model": {"name": "gaussian-mean", "dim": 2, "sigma": 1},
        "prior": {"box": 5},
        "privacy": {"rho": rho, **privacy},
        "clients": [{"name": f"site {n}", "n": n, "count": count} for n in sizes],
    }


def floor(*sizes, **more):
    return vt.lower_bound(vt.load(means(*sizes, **more))).value


def trial(*sizes, **privacy):
    return {
        "model": {"name": "logistic-regression", "covariates": ["arm"]},
        "population": {"arm": {"share": 0.5, "randomised": True}},
        "assume": {"coefficients": {"intercept": -1.4, "arm": -0.7}},
        "loss": {"target": ["arm"]},
        "privacy": {"rho": 0.02, **privacy},
        "clients": [{"name": f"site {n}", "n": n} for n in sizes],
    }


@pytest.mark.parametrize("trust", TRUSTS)
@pytest.mark.parametrize("constants", ["sharp", "published"])
def test_the_floor_is_that_of_one_site_with_all_the_records(trust, constants):
    bound = vt.lower_bound(vt.load(means(50, 150, count=2, trust=trust)), constants=constants)
    one = vt.lower_bound(vt.load(means(400)), constants=constants)
    apart = vt.lower_bound(vt.load(means(50, 150, count=2)), constants=constants)
    assert bound.value == pytest.approx(one.value, rel=1e-5)
    assert bound.comparisons["no_trust"] == pytest.approx(apart.value)
    assert apart.value > 1.5 * bound.value
    (pooled,) = bound.clients
    assert (pooled.n, pooled.worth) == (400, pytest.approx(one.clients[0].worth, rel=1e-4))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_takes_it(run, name):
    tables = tomllib.loads(run("init", name).stdout)
    bound = vt.lower_bound(vt.load(tables, trust="curator"))
    assert bound.problem.trust == "curator"
    assert bound.value == pytest.approx(
        vt.lower_bound(vt.load(tables)).comparisons["curator"], 0.01
    )


def test_the_checker_proves_no_federated_floor_whatever_it_is_asked():
    apart = vt.lower_bound(vt.load(means(50, 150)))
    trusting = replace(apart.problem, trust="curator")
    proved = check(trusting, apart.certificate.witness, Rules()).value
    assert proved <= floor(200) * (1 + 1e-5) < apart.value


def test_each_coefficient_and_each_target_is_pooled():
    each = vt.lower_bound_each(vt.load(means(50, 150, trust="curator")))
    one = vt.lower_bound_each(vt.load(means(200)))
    assert each["theta[0]"].value == pytest.approx(one["theta[0]"].value, rel=1e-5)
    assert "privacy" in str(each)
    both = {"loss": {"target": ["intercept", "arm"]}}
    pooled = vt.lower_bound(vt.load(trial(100, 300, trust="curator") | both)).targets["arm"]
    assert pooled.standard_error == pytest.approx(vt.lower_bound(vt.load(trial(400))).rmse, 1e-3)


def test_the_report_says_what_trust_buys_and_assumes(run, run_json, heart):
    text = " ".join(run("bound", heart, "--trust", "secure-aggregation").stdout.split())
    assert "with no trust" in text
    assert "drops out, or colludes" in text
    assert "not trusted" not in text
    assert "one trusted curator" not in text
    pooled = run_json("bound", heart, "--trust", "curator", "--comparisons")
    apart = run_json("bound", heart, "--comparisons")
    assert (pooled["trust"], apart["trust"]) == ("curator", "none")
    assert pooled["lower_bound"] == pytest.approx(apart["comparisons"]["curator"])
    assert pooled["comparisons"]["no_trust"] == pytest.approx(apart["lower_bound"])


def test_the_flag_overrides_a_file_and_needs_none(run_json, write):
    path = write(json.dumps(means(50, 150, trust="curator")), "study.json")
    assert run_json("bound", path)["lower_bound"] == pytest.approx(floor(200), rel=1e-5)
    assert run_json("bound", path, "--trust", "none")["lower_bound"] == floor(50, 150)
    flags = "--model gaussian-mean --dim 2 --sigma 1 --box 5 --n 50 --count 4 --rho 0.002"
    found = run_json("bound", *flags.split(), "--trust", "curator")
    assert found["lower_bound"] == pytest.approx(floor(200), rel=1e-5)


def test_a_public_site_is_pointed_out():
    tables = means(50, 150, trust="curator")
    tables["clients"][0]["public"] = True
    assert any("no cost of privacy" in note for note in vt.lower_bound(vt.load(tables)).notes)


def test_mistakes_and_what_cannot_take_it(run, heart, tmp_path):
    with pytest.raises(vt.InputError, match="secure-aggregation"):
        vt.load(means(50, trust="server"))
    with pytest.raises(vt.InputError, match="trust"):
        replace(vt.load(means(50)), trust=True)
    with pytest.raises(vt.InputError, match=r"Move it under \[privacy\]"):
        vt.load(means() | {"clients": [{"n": 5, "trust": "curator"}]})
    with pytest.raises(vt.InputError, match="trust"):
        vt.load(means(50), override={"site 50": {"trust": "curator"}})
    with pytest.raises(vt.InputError, match="trust"):
        vt.closed_form("trace", trust="curator")
    with pytest.raises(vt.InputError, match="share one noise"):
        _ = vt.lower_bound(vt.load(means(50, trust="curator"))).allocation
    for command in "closed-form", "rate":
        refused = run(command, "--trust", "curator")
        assert refused.exit_code == 2
        assert "--trust" in refused.stderr
    drawn = run("bound", heart, "--trust", "curator", "--plot", tmp_path / "a.png")
    assert "was not drawn" in " ".join(drawn.output.split())


@pytest.mark.parametrize(
    "source",
    [
        means(50, 150),
        trial(100, 300),
        FROZEN / "format-2/problems/logistic-table.toml",
        FROZEN / "format-1/problems/nonparametric-regression.toml",
    ],
    ids=["mean", "trial", "table", "curve"],
)
def test_a_certificate_keeps_its_trust(source, tmp_path):
    path, study = tmp_path / "proof.json", vt.load(source, trust="curator")
    (bound := vt.lower_bound(study)).certificate.save(path)
    verdict = vt.verify(path)
    assert verdict
    assert verdict.assumptions == bound.assumptions
    assert "Trust: curator" in str(verdict)
    assert vt.verify(path, study, exact=True)
    for other in "none", "secure-aggregation":
        assert "trust" in vt.verify(path, vt.load(source, trust=other)).mismatch
        content = json.loads(path.read_text())
        content["problem"]["privacy"] = {"trust": other}
        (edited := tmp_path / "edited.json").write_text(json.dumps(content))
        assert "edited" in vt.verify(edited).assumptions[0]


@pytest.mark.parametrize("key", ["privacy", "Privacy"])
@pytest.mark.parametrize("stored", ["format-1/certificates/gaussian-mean.json", None])
def test_a_federated_proof_cannot_be_given_trust(tmp_path, stored, key):
    path = tmp_path / "proof.json"
    vt.lower_bound(vt.load(means(50, 150))).certificate.save(path)
    content = json.loads((FROZEN / stored if stored else path).read_text())
    content["problem"][key] = {"trust": "curator"}
    path.write_text(json.dumps(content))
    verdict = vt.verify(path)
    assert not verdict
    assert verdict.strength == "numerical"


def test_the_study_may_list_its_sites_in_another_order():
    one, other = trial(100, 300, trust="curator"), trial(100, 300, trust="curator")
    for tables in one, other:
        tables["clients"][0]["rho"] = 0.3
    other["clients"].reverse()
    assert vt.verify(vt.lower_bound(vt.load(one)).certificate, other)


@pytest.mark.parametrize(("vary", "at"), [("n", None), ("rho", None), ("n", "site 50")])
def test_a_plan_brackets_the_curators_threshold(vary, at):
    found = vt.plan(
        vt.load(means(50, 150, trust="curator")), 0.15, vary=vary, at=at, simulate=False
    )
    for variant, is_ruled_out in (found.last_ruled_out, True), (found.first_not_ruled_out, False):
        clients = variant.study.clients
        alone = floor(sum(c.n for c in clients), rho=clients[0].privacy.rho)
        assert variant.bound.value == pytest.approx(alone, rel=1e-5)
        assert (variant.bound.rmse > 0.15) == is_ruled_out
    assert "relies on a trusted curator" in str(found)


def test_a_site_that_leaves_takes_its_records_along():
    values = vt.sites(vt.load(means(50, 150, trust="curator")))
    large = values.sites[0]
    assert (large.name, large.share, large.worth) == ("site 150", None, None)
    assert [large.leaves, large.recruits] == pytest.approx([floor(50), floor(350)], rel=1e-5)
    assert "Marginal values" not in str(values)
    assert "solved afresh" not in str(values)
    (only,) = vt.sites(vt.load(means(50, trust="curator"))).sites
    assert only.leaves == pytest.approx(floor(50, rho=0))


def test_curves_leave_with_their_points():
    model = {"name": "functional-mean", "design": "independent", "curves": "smooth"}
    model |= {"smoothness": 1, "radius": 5, "sigma": 1, "curve_radius": 1}
    clients = [{"n": 300, "points": 2}, {"n": 100, "points": 9}]
    tables = {"model": model, "privacy": {"rho": 0.01}, "clients": clients}
    left = vt.lower_bound(vt.load(tables | {"clients": clients[1:]})).value
    assert vt.sites(vt.load(tables, trust="curator")).sites[0].leaves == pytest.approx(left)


def test_sites_says_that_one_copy_leaves_and_all_recruit():
    values = vt.sites(vt.load(means(50, count=20)))
    (site,) = values.sites
    assert [site.leaves, site.recruits] == pytest.approx(
        [floor(50, count=19), floor(100, count=20)]
    )
    assert "one leaves" in str(values)
    assert "all have 2 times the n" in str(values)
    assert "if one site" not in str(values)


def test_a_sweep_sets_the_floor_beside_that_with_no_trust(tmp_path):
    found = vt.sweep(vt.load(means(50, 150, trust="curator")), {"rho": [0.001, 0.01]})
    for row in found.rows:
        assert row["lower_bound"] == pytest.approx(floor(200, rho=row["rho"]), rel=1e-5)
        assert row["published"] <= row["lower_bound"]
        assert row["no_trust"] == pytest.approx(floor(50, 150, rho=row["rho"]), rel=1e-5)
    assert "below the federated" not in str(found)
    found.to_csv(tmp_path / "a.csv")
    assert "no_trust" in (tmp_path / "a.csv").read_text()
