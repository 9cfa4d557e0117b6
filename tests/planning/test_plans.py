"""Plans, against closed forms and against the bound itself."""

import math
from dataclasses import replace
from fractions import Fraction

import pytest

import vantrees as vt
from benchmarks.families import family, private
from tests.oracles import client
from vantrees import solvers
from vantrees.planning import forecasts, search
from vantrees.planning.dials import Dial
from vantrees.planning.plans import plan

MEAN = "--model gaussian-mean --dim 10 --sigma 1 --box 1"


def means(privacy, n=100, count=10):
    """Its floor is 10 / (pi^2 + count n min(k / 10, 1))."""
    return vt.Problem([vt.Client(n=n, count=count, fisher=1, privacy=privacy)], vt.Box(1), None, 10)


@pytest.fixture
def mixed():
    guarantees = {
        "zcdp": vt.ZCDP(2e-3),
        "pure": vt.PureDP(0.05, adjacency="add-remove"),
        "approximate": vt.ApproxDP(0.1, 1e-6, score="fixed-design"),
        "gaussian": vt.GaussianDP(0.4, unit="client"),
        "curve": vt.Renyi([2, 8], [1e-3, 4e-3]),
    }
    clients = [
        vt.Client(n=70 + 13 * i, count=1 + i % 2, fisher=[1, 2, 1 + i], privacy=privacy, name=name)
        for i, (name, privacy) in enumerate(guarantees.items())
    ]
    return vt.Problem(clients, vt.Box(5))


@pytest.mark.parametrize("rmse", [0.11, 0.2, 0.5, 0.99])
def test_the_least_rho_has_a_closed_form(rmse):
    k = (10 / rmse**2 - math.pi**2) / 100
    exact = math.log1p(k / 100) / 2 / 0.01
    found = plan(means(vt.ZCDP(0.01)), rmse, vary="rho", constants="published")
    assert exact * (1 - 1.1e-4) <= found.factor <= exact
    assert (found.ruled_out, found.published) == (exact > 1, None)
    assert plan(means(vt.ZCDP(0.01)), rmse, vary="rho").published.factor == found.factor


@pytest.mark.parametrize("excess", [1e-4, 0.01, 3])
def test_the_sharp_floor_reaches_that_of_no_privacy_only_in_the_limit(excess):
    """It is (1 + 1 / (n gamma)) / n."""
    member = vt.Client(n=100, fisher=1, privacy=vt.PureDP(0.5))
    study = vt.Problem([member], vt.PriorInformation(0))
    exact = 2 * math.asinh((100 * excess) ** -0.5) / 0.5
    found = plan(study, math.sqrt((1 + excess) / 100), vary="epsilon")
    assert exact * (1 - 1.1e-4) <= found.factor <= exact
    assert plan(study, 0.0999, vary="epsilon").factor == math.inf


def test_the_papers_answer_is_beside_ours(run, run_json, heart):
    question = "plan", heart, "--rmse", 4, "--vary", "n"
    ours, papers = run_json(*question), run_json(*question, "--constants", "published")
    assert ours["published"] == {key: papers[key] for key in ("lower_bound", "ruled_out", "factor")}
    assert ours["factor"] > papers["factor"]
    assert "published" not in papers
    total = sum(site["n"] for site in papers["last_ruled_out"]["clients"])
    text = " ".join(run(*question).stdout.split())
    assert "not peer reviewed. The paper's floor is 5.51239" in text
    assert f"times ({total:,} in all)." in text


@pytest.mark.parametrize("vary", ["n", "rho"])
def test_what_a_table_rules_out_is_proved_at_that_very_value(two_sites, vary):
    rmse = vt.lower_bound(two_sites).rmse / 1.5
    found = plan(two_sites, rmse, vary=vary)
    last, first = found.last_ruled_out, found.first_not_ruled_out
    assert last.bound.solver == "clipping"
    assert vt.verify(found.certificate, last.study).lower_bound > rmse**2 >= first.bound.value
    assert last.factor < first.factor <= 1.02 * last.factor
    assert sum("whole copies" in line for line in found.assumptions) == (vary == "n")


def test_a_floor_that_wobbles_still_gives_two_neighbours_that_were_probed():
    def probe(factor):
        excess = math.log(7 / factor) + 0.01 * math.sin(1e4 * factor)
        return search.Probe(factor, excess > 0, excess, excess)

    multiples = search.Decimals(5)
    last, first = search.bracket(probe(Fraction(1)), probe, multiples)
    assert (last, first) == (probe(last.factor), probe(multiples.after(last.factor)))
    assert last.evidence > 0 >= first.evidence


@pytest.mark.parametrize("sizes", [[1], [3, 7, 10], [10**18 - 1, 10**18, 2]])
@pytest.mark.parametrize("factor", [Fraction(1), Fraction(3, 7), Fraction(10**18 - 3, 10**18)])
def test_neighbouring_multiples_are_exact(sizes, factor):
    near = {Fraction(int(factor * size) + step, size) for size in sizes for step in (-1, 0, 1)}
    multiples = search.WholeNumbers(sizes)
    assert multiples.snap(factor) == min(x for x in near if x >= factor)
    assert multiples.after(factor) == min(x for x in near if x > factor)
    assert multiples.before(factor) == max(x for x in near if x < factor)


@pytest.mark.parametrize("vary", ["n", "budget"])
@pytest.mark.parametrize("change", [0.93, 1.2])
@pytest.mark.parametrize("is_sharp", [False, True])
def test_many_clients_take_few_solves_and_bound_agrees(monkeypatch, vary, change, is_sharp):
    study = family("dense", 5, 150, seed=2)
    study = private(study) if is_sharp else study
    rmse = change * vt.lower_bound(study).rmse
    solves, solve = [], solvers.solve
    monkeypatch.setattr(solvers, "solve", lambda *a: solves.append(1) or solve(*a))
    found = plan(study, rmse, vary=vary)
    assert len(solves) <= 5
    last, first = found.last_ruled_out, found.first_not_ruled_out
    assert last.factor < first.factor <= last.factor * 1.0001
    assert vt.lower_bound(last.study).value == last.bound.value > rmse**2
    assert vt.lower_bound(first.study).value <= rmse**2
    assert vt.verify(found.certificate, last.study)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_bound_agrees_on_a_target_within_its_gap(share):
    study = family("dense", 5, 40, seed=3)
    doubled = replace(study, clients=[replace(c, n=2 * c.n) for c in study.clients])
    low, high = (vt.lower_bound(doubled, tol=tol).value for tol in (1e-6, 1e-10))
    found = plan(study, math.sqrt(low + share * (high - low)), vary="n")
    above, below = (
        vt.lower_bound(end.study).value for end in (found.last_ruled_out, found.first_not_ruled_out)
    )
    assert above > Fraction(found.target_rmse) ** 2 >= below


@pytest.mark.parametrize("forecast", [lambda x: 0.0, lambda x: -0.01 * math.log(x), math.sin])
@pytest.mark.parametrize("vary", ["n", "budget"])
def test_a_poor_forecast_changes_no_answer(monkeypatch, mixed, vary, forecast):
    rmse = 0.9 * vt.lower_bound(mixed).rmse
    expected = plan(mixed, rmse, vary=vary).factor
    monkeypatch.setattr(forecasts.Forecast, "_change", lambda self, factor: forecast(factor))
    assert plan(mixed, rmse, vary=vary).factor == expected


@pytest.mark.parametrize("rmse", [1e-4, 0.05, 0.3, 0.7])
def test_the_least_count_and_n_have_closed_forms(rmse):
    needed = 10 / rmse**2 - math.pi**2
    by_count = plan(means(vt.Kappa(0.01)), rmse, vary="count")
    assert by_count.last_ruled_out.study.clients[0].count == math.floor(needed / 10)
    assert by_count.factor == math.floor(needed / 10) / 10
    by_n = plan(means(vt.Kappa(0.01)), rmse, vary="n")
    last = math.floor(math.sqrt(needed * 100) if needed < 1e4 else needed / 10)
    assert by_n.last_ruled_out.study.clients[0].n == last
    assert by_n.first_not_ruled_out.study.clients[0].n == last + 1


@pytest.mark.parametrize(
    ("vary", "others"),
    [
        ("rho", {"rho": 0.01, "n": 100, "count": 10}),
        ("epsilon", {"epsilon": 0.1, "n": 100, "count": 10}),
        ("epsilon", {"epsilon": 0.3, "delta": 1e-6, "n": 100, "count": 10}),
        ("n", {"epsilon": 0.3, "delta": 1e-6, "n": 100, "count": 10}),
        ("mu", {"mu": 0.1, "n": 100, "count": 10}),
        ("count", {"rho": 0.01, "n": 100, "count": 7}),
    ],
)
def test_put_back_into_bound_the_values_bracket_the_target(run_json, tmp_path, vary, others):
    def flags(values):
        return [*MEAN.split(), *(word for key in values for word in (f"--{key}", values[key]))]

    proof = tmp_path / "proof.json"
    asked = "--rmse", 0.13, "--vary", vary, "--no-simulate"
    found = run_json("plan", *flags(others), *asked, "--certificate", proof)
    last, first = (
        found[key]["clients"][0][vary] for key in ("last_ruled_out", "first_not_ruled_out")
    )
    assert last == pytest.approx(found["factor"] * others[vary], rel=1e-12)
    assert 0 < first - last <= (1 if vary in ("n", "count") else 1.01e-4 * last)
    above, below = (run_json("bound", *flags(others | {vary: x})) for x in (last, first))
    assert above["lower_bound"] > 0.13**2 >= below["lower_bound"]
    assert run_json("verify", proof)["lower_bound"] == above["lower_bound"]


@pytest.mark.parametrize("vary", ["rho", "epsilon", "budget", "n", "count"])
@pytest.mark.parametrize("change", [0.9, 1.1])
def test_mixed_guarantees(mixed, vary, change):
    rmse = change * vt.lower_bound(mixed).rmse
    found = plan(mixed, rmse, vary=vary)
    assert found.ruled_out == (change < 1) == (found.factor >= 1)
    assert vt.lower_bound(found.first_not_ruled_out.study).value <= rmse**2
    if found.last_ruled_out:
        assert vt.verify(found.certificate).lower_bound > rmse**2
    variant = found.first_not_ruled_out.study
    moved = [
        a.name
        for a, b in zip(mixed.clients, variant.clients, strict=True)
        if a.privacy != b.privacy
    ]
    expected = {"rho": 1, "epsilon": 2, "budget": 5}.get(vary, 0)
    assert len(moved) == expected
    assert variant.clients[2].privacy.delta == 1e-6
    assert any("stays as it is" in note for note in found.notes) == (0 < expected < 5)


def test_unequal_sizes_round_up_and_no_size_lies_between(mixed):
    found = plan(mixed, vt.lower_bound(mixed).rmse / 2, vary="n")
    variants = mixed, found.last_ruled_out.study, found.first_not_ruled_out.study
    today, last, first = ([c.n for c in study.clients] for study in variants)
    assert last == [math.ceil(found.factor * n * (1 - 1e-12)) for n in today]
    assert first == [math.ceil(found.factor * n * (1 + 1e-12)) for n in today] != last


def test_only_the_named_sites_change(run_json, heart):
    found = run_json("plan", heart, "--rmse", 4.5, "--vary", "n", "--at", " BUDAPEST")
    (entry,) = found["last_ruled_out"]["clients"]
    study = vt.load(heart)

    def floor(n):
        clients = [replace(c, n=n) if c.name == "Budapest" else c for c in study.clients]
        return vt.lower_bound(replace(study, clients=clients)).rmse

    assert floor(entry["n"]) > 4.5 > floor(entry["n"] + 1)


def test_no_budget_is_enough(run, run_json, heart, tmp_path):
    question = "plan", heart, "--rmse", 1, "--vary", "rho"
    found = run_json(*question, "--certificate", tmp_path / "proof.json")
    assert (found["ruled_out"], found["factor"], found["first_not_ruled_out"]) == (
        True,
        "inf",
        None,
    )
    assert run_json("verify", tmp_path / "proof.json")["lower_bound"] > 1
    study = vt.load(heart)
    more = [replace(c, n=math.ceil(c.n * found["remedies"]["n"])) for c in study.clients]
    assert vt.lower_bound(replace(study, clients=more)).value <= 1
    report = run(*question).stdout
    assert "No budget is enough" in report
    assert "More data" in report


def test_no_size_is_enough_for_what_nobody_measures():
    study = vt.Problem([client([1, 0], 0.5)], vt.Box(1), vt.Target(["b"]), ["a", "b"])
    found = plan(study, 0.1, vary="n")
    assert (found.factor, found.remedies, found.strength) == (math.inf, {}, "certified")
    assert "Add a site that measures it" in " ".join(str(found).split())


def test_a_floor_that_only_levels_off_is_not_called_proved():
    found = plan(vt.Problem([client([1, 0], 0.5)], vt.Box(1)), 0.1, vary="n")
    assert (found.factor, found.strength) == (math.inf, "numerical")
    assert "If the unproved steps below hold, no sample size" in str(found)


def test_a_caveat_comes_first_and_a_mere_assumption_is_none():
    study = replace(means(vt.ZCDP(0.01)), assumptions=["Not proved here, but in our paper."])
    for found in plan(study, 0.2, vary="n"), vt.sites(study):
        assert found.strength == "certified"
    found = plan(replace(study, caveats=["the guess."]), 0.2, vary="n")
    assert (found.strength, found.assumptions[0]) == ("numerical", "Not proved: the guess.")


def test_a_floor_that_still_falls_at_the_largest_n_gives_a_finite_factor():
    found = plan(means(vt.Public()), 1e-15, vary="n")
    assert (found.factor, found.first_not_ruled_out) == (1e16, None)
    assert "search ends" in found.notes[-1]


@pytest.mark.parametrize("vary", ["rho", "n", "count"])
def test_a_target_that_is_never_ruled_out(run, run_json, heart, tmp_path, vary):
    question = "plan", heart, "--rmse", 1000, "--vary", vary
    found = run_json(*question)
    assert (found["ruled_out"], found["factor"], found["last_ruled_out"]) == (False, 0, None)
    assert "was not written" in run(*question, "--certificate", tmp_path / "p.json").stderr
    assert not list(tmp_path.iterdir())


def test_a_zero_budget_stays_zero():
    study = vt.Problem([client(1, 0.1), client(100, 0)], vt.PriorInformation(0))
    assert plan(study, 0.5, vary="budget").factor == math.inf


def test_a_family_chooses_its_submodel_anew():
    def study(n):
        model = {"name": "nonparametric-regression", "smoothness": 2, "radius": 10, "sigma": 1}
        return vt.load({"model": model, "clients": [{"n": n, "count": 10, "rho": 0.01}]})

    found = plan(study(100), 0.02, vary="n")
    n = found.last_ruled_out.study.clients[0].n
    assert vt.lower_bound(study(n)).rmse > 0.02 > vt.lower_bound(study(n + 1)).rmse
    assert found.last_ruled_out.bound.resolution > found.bound.resolution


def test_the_wording_promises_nothing(run, run_json, heart):
    assert "factor" not in run_json("plan", heart, "--rmse", 6)
    found = plan(means(vt.ZCDP(1)), 0.5)
    assert str(found).startswith("A root mean squared error of 0.5 is not ruled out")
    assert "no cost" not in str(found)
    assert "the bound sees no cost" in found.published._repr_html_()
    assert "charges under 0.01%" in str(plan(means(vt.ZCDP(50)), 0.5))
    assert "never shows" in run("plan", heart, "--rmse", 6, "--latex").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--rmse 0", "rmse must be positive"),
        ("--rmse nan", "finite"),
        ("--rmse 1 --vary epsilon", "Vary rho instead"),
        ("--rmse 1 --vary n --at Budapst", "Did you mean 'Budapest'"),
        ("--rmse 1 --at Budapest", "Give --vary too"),
        ("--rmse 1 --json --latex", "keep one"),
    ],
)
def test_bad_questions(refusal, heart, words, cause):
    assert cause in refusal("plan", heart, *words.split())


def test_nothing_to_multiply():
    with pytest.raises(vt.InputError, match="Vary n or count"):
        plan(means(vt.Public()), 0.01, vary="budget")
    with pytest.raises(vt.InputError, match="positive value"):
        plan(means(vt.ZCDP(0)), 0.01, vary="rho")


def test_the_opening_lines_give_the_planners_own_number():
    clients = [vt.Client(n=n, fisher=1, privacy=vt.Kappa(1)) for n in (100, 300)]
    by_n = plan(vt.Problem(clients, vt.PriorInformation(0)), 1200.5**-0.5, vary="n")
    assert "3 times today's n (1,200 in all)" in " ".join(str(by_n).split())
    by_rho = plan(means(vt.ZCDP(0.01)), 0.2, vary="rho")
    rho = by_rho.last_ruled_out.study.clients[0].privacy.rho
    assert f"(rho = {rho})" in " ".join(str(by_rho).split())


def test_a_target_beyond_the_search_is_not_blamed_on_the_design():
    found = plan(means(vt.ZCDP(0.01)), 1e-15, vary="rho")
    assert (found.factor, found.remedies) == (math.inf, {})
    assert "Other data" not in str(found)


def test_advice_names_what_nobody_measures_and_not_what_is_weakest_today():
    study = vt.Problem([client([1e-3, 0], 0.5)], vt.Box([100, 1]), None, ["weak", "unmeasured"])
    assert "(mostly unmeasured)" in str(plan(study, 0.1, vary="budget"))


def test_no_forecast_leads_below_one_observation(monkeypatch):
    problem = means(vt.Kappa(1), n=1)
    monkeypatch.setattr(forecasts.Forecast, "last_ruled_out", lambda *_: Fraction(1))
    found = plan(problem, 0.99, vary="n")  # only the prior's own floor is above that
    assert (found.factor, found.last_ruled_out) == (0, None)
    with pytest.raises(vt.InputError, match="n must be"):
        Dial.of(problem, "n").times(problem, Fraction(0))


def test_a_plan_says_if_its_next_value_was_not_solved():
    found = plan(means(vt.Kappa(0.01)), 0.2, vary="n")
    first = found.first_not_ruled_out
    unsolved = replace(first, bound=replace(first.bound, gap=0.5))
    (note,) = set(replace(found, first_not_ruled_out=unsolved).notes) - set(found.notes)
    assert "relative gap of 0.5" in note
