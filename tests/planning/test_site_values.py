"""The value of each site, and the floor of each coefficient."""

import csv
import json
import math
from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import family, private
from tests.oracles import client, gamma_of_zcdp
from tests.solvers.test_allocation import changed, dense
from vantrees import solvers
from vantrees.bounds.coefficients import lower_bound_each
from vantrees.planning.site_values import sites

GUARANTEES = {
    "rho": vt.ZCDP(7e-5),
    "epsilon": vt.ApproxDP(0.025, 1e-7, score="gaussian"),
    "mu": vt.GaussianDP(0.5, unit="client", adjacency="add-remove"),
    "kappa": vt.Kappa(3e-5),
}


@pytest.mark.parametrize("constants", ["published", "sharp"])
@pytest.mark.parametrize("name", ["dense", "similar", "target", "rank1"])
def test_marginal_values_match_finite_differences(name, constants):
    study = family(name, 6, 4)
    for place, (key, privacy) in enumerate(GUARANTEES.items()):
        study = changed(study, place, n=10_000, privacy=privacy, name=key, count=1 + place % 2)
    found = {site.name: site for site in sites(study, solve=0, constants=constants).sites}

    def slope(variant):
        up, down = (
            vt.lower_bound(variant(x), tol=1e-10, constants=constants) for x in (1.002, 0.998)
        )
        return math.log(up.rmse / down.rmse) / math.log(1.002 / 0.998)

    for place, (key, privacy) in enumerate(GUARANTEES.items()):

        def recruited(x, place=place):
            return changed(study, place, n=round(10_000 * x))

        def loosened(x, place=place, key=key, privacy=privacy):
            return changed(study, place, privacy=replace(privacy, **{key: vars(privacy)[key] * x}))

        assert found[key].n_slope == pytest.approx(slope(recruited), abs=3e-4)
        assert found[key].budget_slope == pytest.approx(slope(loosened), abs=3e-4)
    assert min(site.budget_slope for site in found.values()) < -0.02


def test_the_three_moves_have_closed_forms():
    clients = [client(4, 0.25, name="a"), client(1, 0.5, count=3, name="b")]
    clients.append(vt.Client(n=1, fisher=0.5, privacy=vt.Public(), name="c"))
    b, a, c = sites(vt.Problem(clients, vt.PriorInformation(1)), times=3).sites
    assert [a.share, b.share, c.share] == pytest.approx([1 / 4, 1.5 / 4, 0.5 / 4])
    assert [a.leaves, a.recruits, a.loosens] == pytest.approx([1 / 3, 1 / 12, 1 / 6])
    assert [b.leaves, b.recruits, b.loosens] == pytest.approx([1 / 3.5, 1 / 11.5, 1 / 5.5])
    assert (c.loosens, c.budget_slope) == (None, 0)


def test_the_only_site_that_measures_something():
    clients = [client([1, 0], 2, name="large"), client([0, 1e4], 2, name="only")]
    found = sites(vt.Problem([*clients, client([1, 0], 2)], vt.PriorInformation(0)))
    assert found.sites[-1].share < 1e-3
    assert 'if "only" leaves: to infinite' in str(found)


def test_many_sites_take_few_solves(monkeypatch):
    solves, solve = [], solvers.solve
    monkeypatch.setattr(solvers, "solve", lambda *a: solves.append(1) or solve(*a))
    study = vt.Problem([client(w, 0.5) for w in range(1, 1001)], vt.Box(1))
    found = sites(study)
    assert len(solves) == 16
    assert all(site.n_slope < 0 for site in found.sites)
    assert [site.name for site in found.sites if site.leaves][-1] == "client 996"
    assert "Only 5 of the 1,000" in found._repr_html_()
    assert sites(study, at="client 7").sites[0].leaves > found.bound.value


@pytest.mark.parametrize(
    ("name", "is_sharp"),
    [("dense", False), ("lowrank", False), ("target", False), ("dense", True), ("mixed", True)],
)
def test_scenarios_from_todays_optimum_are_those_solved_afresh(monkeypatch, name, is_sharp):
    study = family(name, 8, 100, seed=1)
    study = private(study) if is_sharp else study
    study = changed(study, 0, privacy=vt.Kappa(0))
    study = changed(study, 1, privacy=vt.Public(), scale=0.01)
    study = changed(study, 2, count=2)
    solves, solve = [], solvers.solve
    monkeypatch.setattr(solvers, "solve", lambda *a: solves.append(1) or solve(*a))
    found = sites(study, at=[f"client {place + 1}" for place in range(4)], times=1.5)
    assert len(solves) == 1
    assert found.bound.value == vt.lower_bound(study).value
    for site in found.sites:
        own = study.clients[place := int(site.name.split()[1]) - 1]
        moves = {
            site.leaves: {"count": 1} if own.count > 1 else {"privacy": vt.Kappa(0)},
            site.recruits: {"n": math.ceil(1.5 * own.n)},
        }
        for level in vars(own.privacy).keys() & {"rho", "kappa"}:
            looser = replace(own.privacy, **{level: 1.5 * vars(own.privacy)[level]})
            moves[site.loosens] = {"privacy": looser}
        for floor, change in moves.items():
            exact = vt.lower_bound(changed(study, place, **change), tol=1e-9).value
            assert exact * (1 - 1e-6) <= floor <= exact * (1 + 1e-8)


@pytest.mark.parametrize("prior", [vt.PriorInformation(0), vt.Box(1e3)])
def test_a_minor_site_may_be_the_only_one_that_measures_something(prior):
    others = [
        replace(c, fisher=np.pad(c.fisher.values, (0, 1))) for c in family("dense", 3, 20).clients
    ]
    only = vt.Client(n=100, fisher=np.diag([1, 1, 1, 1e6]), privacy=vt.Kappa(0.01), name="only")
    (site,) = sites(vt.Problem([*others, only], prior), at="only").sites
    assert site.share < 0.05
    assert site.leaves == pytest.approx(vt.lower_bound(vt.Problem(others, prior)).value, rel=2e-6)


def test_a_family_keeps_its_entries():
    model = {"name": "functional-mean", "design": "independent", "curves": "smooth"}
    model |= {"curve_radius": 1, "smoothness": 2, "radius": 5, "sigma": 1}
    clients = [{"n": 500, "points": 3, "rho": 0.01}, {"n": 300, "points": 9, "rho": 0.02}]
    found = {site.name: site for site in sites(vt.load({"model": model, "clients": clients})).sites}
    alone = vt.lower_bound(vt.load({"model": model, "clients": clients[:1]}))
    assert found["client 2"].leaves == pytest.approx(alone.value, rel=1e-9)


def test_names_stay_text_in_csv_and_plots(run, run_json, write, tmp_path):
    names = ["=1+1", "@a;=2", "[bold]", r"a_b & 5% $\oops$"]
    clients = [{"name": name, "n": 9, "fisher": [1, 2], "rho": 0.01} for name in names]
    study = write(json.dumps({"prior": {"box": 1}, "clients": clients}), "study.json")
    assert all(name in run("sites", study, "--csv", tmp_path / "s.csv").stdout for name in names)
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8").splitlines()))
    assert [row["name"] for row in rows] == ["'=1+1", "'@a;=2", *names[2:]]
    assert float(rows[0]["leaves"]) <= run_json("sites", study)["sites"][0]["leaves"]
    run("bound", study, "--plot", tmp_path / "b.svg")
    assert r"a_b &amp; 5% $\oops$" in (tmp_path / "b.svg").read_text("utf-8")


def test_bad_questions(refusal, heart):
    assert "above 1" in refusal("sites", heart, "--times", 1)
    assert "at least 0" in refusal("sites", heart, "--solve", -1)
    assert "input file" in refusal("sites", heart, "--csv", heart)
    assert "--scalar" in refusal("bound", heart, "--scalar", "--plot", "a.png")
    assert "two outputs" in refusal("bound", heart, "--certificate", "a.png", "--plot", "a.png")
    frequencies = "--model frequencies --categories 3 --n 9 --rho 1 --each"
    assert "no coefficients" in refusal("bound", *frequencies.split())


def test_each_coefficient_is_its_own_target(run, run_json, heart):
    study = vt.load(heart)
    information = dense(study.prior_information, 6) + sum(
        min(1, c.n * math.expm1(0.002)) * c.n * c.scale * c.fisher.values for c in study.clients
    )
    expected = dict(zip(study.parameters, np.linalg.inv(information).diagonal(), strict=True))
    words = "bound", heart, "--each", "--constants", "published"
    found = run_json(*words)
    assert {name: e["lower_bound"] for name, e in found["each"].items()} == pytest.approx(expected)
    assert sum(list(expected.values())[1:]) < found["lower_bound"] / 2
    each = lower_bound_each(study, constants="published")
    assert vt.verify(each["age"].certificate)
    texts = run(*words).stdout, run(*words, "--latex").stdout
    for text in (*texts, str(each), each.latex(), each._repr_html_()):
        assert f"{math.floor(expected['exang'] * 1e5) / 1e5}" in text


def test_each_coefficient_under_the_sharp_bound(run_json, heart):
    """Of one target, a score of any shape passes n gamma / (1 + n gamma)."""
    study, gamma = vt.load(heart), gamma_of_zcdp(0.001)
    study = replace(study, clients=[replace(c, score_shape="any") for c in study.clients])
    information = dense(study.prior_information, 6) + sum(
        c.n * c.scale * c.fisher.values / (1 + 1 / (c.n * gamma)) for c in study.clients
    )
    found = [bound.value for bound in lower_bound_each(study).values()]
    assert found == pytest.approx(np.linalg.inv(information).diagonal())
    each = run_json("bound", heart, "--each")["each"]
    assert {floor["limit"] for floor in each.values()} == {"privacy"}


@pytest.mark.parametrize("targets", [["dose"], ["age", "dose"]])
def test_marginal_values_from_the_rows_match_finite_differences(two_sites, targets):
    study = replace(two_sites, loss=vt.Target(targets))
    found = sites(study, solve=0)
    assert found.bound.solver == "clipping"

    def slope(place, **change):
        """Upwards, since the floor has a kink in n at whole copies of the table."""
        more = vt.lower_bound(changed(study, place, **change))
        return math.log(more.rmse / found.bound.rmse) / math.log(1.025)

    for place, (site, own) in enumerate(zip(found.sites, found.bound.clients, strict=True)):
        by_n, by_rho = slope(place, n=round(site.n * 1.025)), slope(place, privacy=vt.ZCDP(0.0205))
        assert (site.n_slope, site.budget_slope) == pytest.approx((by_n, by_rho), rel=0.02)
        assert site.worth == pytest.approx(own.worth)
    assert "worth is the number of open records" in str(found)


def test_of_many_parameters_only_those_in_the_loss_are_solved():
    study = vt.Problem([client(1, 0.5)], vt.Box(1), vt.Contrast({3: 1, 7: -2}), 60)
    each = lower_bound_each(study)
    assert list(each) == ["theta[3]", "theta[7]"]
    assert each["theta[7]"].value == pytest.approx(1 / (math.pi**2 + 0.5))


def test_an_infinite_bound(run, run_json, write, tmp_path):
    study = write("[prior]\ninformation = 0\n[[clients]]\nn = 1\nrho = 1\nfisher = [1, 0]")
    assert "was not drawn" in run("bound", study, "--plot", tmp_path / "a.png").stderr
    assert run_json("sites", study)["sites"][0]["recruits"] == "inf"
    assert "no marginal values" in run("sites", study).stdout
    assert run_json("plan", study, "--rmse", 1, "--vary", "n")["factor"] == "inf"


def test_the_nodes_of_a_quadrature_rule_are_not_sites():
    def study(**sizes):
        def clients(theta):
            privacy, fisher = vt.ZCDP(1e-3), [1 + theta[0] ** 2, 2]
            return [
                vt.Client(n=n, fisher=fisher, privacy=privacy, name=s) for s, n in sizes.items()
            ]

        return vt.over_prior(clients, vt.Box(1), parameters=2)

    def floor(**sizes):
        return vt.lower_bound(study(**sizes)).value

    both = study(a=100, b=50)
    assert len(both.clients) > 2
    a, b = sites(both).sites
    assert (a.name, a.n, b.name, b.n) == ("a", 100, "b", 50)
    assert [a.leaves, a.recruits] == pytest.approx([floor(b=50), floor(a=200, b=50)], rel=1e-5)
    slope = math.log(floor(a=101, b=50) / floor(a=99, b=50)) / math.log(101 / 99) / 2
    assert a.n_slope == pytest.approx(slope, rel=1e-3)
    found = vt.plan(both, math.sqrt(floor(a=100, b=80) * 0.9999), vary="n", at="b")
    assert "n at b (80 in all)" in " ".join(str(found).split())


def test_no_site_is_singled_out_when_none_informs_the_target():
    study = vt.Problem([client([1, 0], 1), client([2, 0], 1)], vt.Box(1), vt.Target([1]))
    assert "does not depend on any one site" in str(sites(study))


def test_no_sentence_merges_two_sites():
    clients = [client(j, 0.5, name=f"clinic at ({j})") for j in (1, 2)]
    problem = vt.Problem(clients, vt.Box(1), caveats=["lymph nodes, as counted, are exact."])
    assert [site.name for site in vt.sites(problem).sites] == ["clinic at (2)", "clinic at (1)"]


def test_a_certificate_keeps_each_clients_site(tmp_path):
    clients = [client(j, 0.5, name=f"ward {j}", site="north" if j < 3 else None) for j in (1, 2, 9)]
    vt.lower_bound(vt.Problem(clients, vt.Box(1))).certificate.save(path := tmp_path / "a.json")
    found = vt.sites(vt.Certificate.load(path).problem)
    assert [site.name for site in found.sites] == ["ward 9", "north"]
