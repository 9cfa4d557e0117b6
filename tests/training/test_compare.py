"""`compare`: equal tuning, its statistics, its executors and its journal."""

import dataclasses
import inspect
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import stats

from vantrees import InputError
from vantrees.commands.compare import compare as compare_command
from vantrees.commands.train import train as train_command
from vantrees.datasets import Dataset, load_dataset
from vantrees.training import compare, outcomes, train
from vantrees.training.runs import Run
from vantrees.training.settings import DIALS, Scales
from vantrees.training.tuning import Search

SMALL = {"epsilon": 10, "rounds": 12, "clients": 4, "dirichlet": 1.0}
FEW = {"methods": ["sofim"], "candidates": 2, "seeds": 2, **SMALL}
WORDS = "compare --epsilon 10 --rounds 12 --clients 4 --dirichlet 1 --methods sofim --candidates 2"
COMMAND = *WORDS.split(), "--seeds", 2


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def digits():
    return load_dataset("digits")


@pytest.fixture(scope="module")
def everything(digits):
    """A comparison of all methods, and the arguments of every run in it."""
    runs, begin = [], Run.__init__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "__init__", lambda run, *words: runs.append(words) or begin(run, *words))
        return compare(digits, candidates=6, seeds=3, seed=5, **SMALL), runs


def test_every_method_gets_the_same_trials_and_then_fresh_seeds(everything, digits):
    comparison, runs = everything
    candidates, finals = Counter(), Counter()
    for federation, method, stack, seed in runs:
        (finals if federation.data is digits else candidates)[method, seed] += len(stack)
    assert candidates == {(method, 5): 6 for method in DIALS}
    assert finals == {(method, seed): 1 for method in DIALS for seed in (6, 7, 8)}
    assert comparison.seeds == (6, 7, 8)


def test_tuning_validates_on_training_records_that_no_client_holds(everything, digits):
    part = everything[1][0][0].data
    together = np.concatenate([part.train_features, part.test_features])
    assert sorted(map(bytes, together)) == sorted(map(bytes, digits.train_features))
    assert len(part.test_labels) == len(digits.train_labels) // 10


@pytest.mark.parametrize("method", ["gd", "sofim", "fedavg"])
def test_the_best_trial_wins_and_train_repeats_its_runs(everything, digits, method):
    comparison, runs = everything
    found, part = comparison[method], runs[0][0].data
    tried = [s for _, name, stack, seed in runs for s in stack if (name, seed) == (method, 5)]
    candidates = [train(part, method, seed=5, warn=len, **SMALL, **setting) for setting in tried]
    best = max(candidate.accuracy[-1] for candidate in candidates if not candidate.diverged)
    assert found.validation_accuracy == best == candidates[tried.index(found.settings)].accuracy[-1]
    assert train(digits, method, seed=7, **SMALL, **found.settings).accuracy == found.runs[1]


def test_differences_and_rounds_follow_from_the_runs(everything):
    sofim, gd, ema = (everything[0][name] for name in ("sofim", "gd", "ema"))
    for differences, other in (sofim.over_gd, gd), (sofim.over_ema, ema):
        for (mean, margin), done in zip(differences, (10, 12), strict=True):
            ours, theirs = (np.array(each.runs)[:, done - 1] for each in (sofim, other))
            interval = stats.ttest_rel(ours, theirs).confidence_interval()
            assert (mean - margin, mean + margin) == pytest.approx(tuple(interval))
    reached = np.mean(sofim.runs, axis=0) >= 0.95 * np.mean(gd.runs, axis=0)[-1]
    assert sofim.rounds_to_95 == reached.argmax() + 1
    assert outcomes.rounds_to([0.1, 0.2], 0.3) is None


@pytest.mark.parametrize(("tune_at", "early"), [(4, 4), (11, 11), (12, 10)])
def test_the_verdict_is_for_the_round_that_was_tuned_for(digits, tune_at, early):
    gd, sofim = comparison = compare(digits, tune_at=tune_at, **FEW)
    assert sofim.over_gd[0].mean == pytest.approx(
        sofim.accuracy[early - 1] - gd.accuracy[early - 1]
    )
    lead, _, tables = str(comparison).partition("\n\n")
    assert lead.startswith(f"After round {tune_at}, gd is at {gd.accuracy[tune_at - 1]:.1%}")
    assert lead.count("gd is at") == 1
    assert f"round {early} " in tables


def test_a_comparison_in_which_nothing_was_learnt_says_so(everything):
    blank, labels = np.zeros((300, 2)), np.arange(300) % 10 == 0
    comparison = compare(Dataset(blank, labels, blank, labels), **FEW | {"seeds": 3})
    assert "no better than always naming the commonest class (90.0%)" in comparison.notes[-1]
    assert "no better" not in str(everything[0])


def test_both_functions_and_their_commands_have_the_same_defaults():
    ours, theirs = (inspect.signature(each).parameters for each in (compare, train))
    shared = ours.keys() & theirs.keys()
    assert {key for key in shared if ours[key].default != theirs[key].default} == {"seed"}
    for command, keywords in (compare_command, ours), (train_command, theirs):
        flags = command.make_context(command.name, ["--epsilon=1"]).params
        for key in flags.keys() & keywords.keys() - {"epsilon"}:
            assert flags[key] == keywords[key].default, key


def test_mcnemar_compares_the_final_classifiers(everything, digits):
    def right(method, seed):
        result = train(digits, method, seed=seed, **SMALL, **everything[0][method].settings)
        weight, bias = (values.numpy() for values in result.state_dict().values())
        return (digits.test_features @ weight.T + bias).argmax(1) == digits.test_labels

    for method, seed in ("fednew", 6), ("gd", 7):
        one, other = right("gd", 6), right(method, seed)
        exact = stats.binomtest(int((one & ~other).sum()), int((one ^ other).sum())).pvalue
        assert everything[0][method].mcnemar[0] == pytest.approx(exact)
    assert outcomes.mcnemar(one, one) == 1


def test_costs(everything):
    gd, sofim, fedfc, fednew = (everything[0][name] for name in ("gd", "sofim", "fedfc", "fednew"))
    assert (
        (sofim.client_bytes, sofim.sent_bytes) == (gd.client_bytes, gd.sent_bytes) == (5200, 2600)
    )
    assert fedfc.sent_bytes == pytest.approx(4 * (650 + 65**2 / 12))
    assert min(fedfc.client_bytes, fednew.client_bytes) > 4 * 65**2
    assert 0 < sofim.server_seconds < sofim.round_seconds


def test_the_result_is_immutable_and_shows_itself(everything, tmp_path):
    comparison = everything[0]
    with pytest.raises(dataclasses.FrozenInstanceError):
        comparison["gd"].accuracy = ()
    assert [found.method for found in comparison] == list(DIALS)
    assert all(words in str(comparison) for words in ("not charged", "variant", "adds to ema"))
    assert "<td>sofim-lagged</td>" in comparison._repr_html_()
    assert r"\ensuremath{\pm}" in comparison.latex()
    comparison.plot(tmp_path / "curves.svg")
    assert all(method in (tmp_path / "curves.svg").read_text() for method in DIALS)


def test_the_latex_tables_fit_an_article(everything, typeset):
    assert "Overfull" not in typeset(everything[0].latex())


def test_a_busy_spell_does_not_make_a_method_look_slow(digits, monkeypatch):
    clock, begin = [0, 0], Run.__init__

    def beginning(run, federation, method, stack, seed):
        clock[1] = 1 if (method, seed) not in [("gd", 1), ("gd", 2)] else 5
        begin(run, federation, method, stack, seed)

    def ticking(run):
        clock[0] += clock[1]
        return clock[0]

    monkeypatch.setattr(Run, "__init__", beginning)
    monkeypatch.setattr(Run, "_clock", ticking)
    gd, sofim = compare(digits, **FEW | {"seeds": 3, "rounds": 1})
    assert gd.round_seconds == sofim.round_seconds == 3


def test_the_uphill_note_is_for_the_noisiest_split(digits, monkeypatch):
    dials = DIALS["sofim"] | {"damping": DIALS["sofim"]["damping"]._replace(span=(1e-9, 1e-8))}
    monkeypatch.setitem(DIALS, "sofim", dials)
    comparison, said = compare(digits, **FEW | {"seeds": 4, "rounds": 1}), []
    for seed in comparison.seeds:
        given = SMALL | {"rounds": 1} | comparison["sofim"].settings
        train(digits, "sofim", seed=seed, warn=said.append, **given)
    worst = max(said, key=lambda line: float(line.split("below ")[1].split(". ")[0]))
    assert comparison.notes[0] == worst != said[0]


def test_the_search_is_even_and_knows_its_edges():
    search = Search("gd", 32, Scales(10, 65, 10, 70, 650, 1), 20, 0)
    rates = np.array([setting["learning_rate"] for setting in search.tasks[0].stack])
    gaps = np.diff(np.log(np.sort(rates)))
    assert gaps == pytest.approx(gaps.mean(), rel=0.01)
    rank = rates.argsort().argsort()
    hits = np.c_[100 - 2 * abs(rank - 16), rank].tolist()

    def best(at, diverged):
        return search.best([{"hits": hits, "diverged": diverged.tolist()}], at, 100)[1:]

    assert best(1, rank < 0) == (1, (), 0)
    assert best(2, rank < 0) == (0.31, ("learning_rate",), pytest.approx(0.03))
    assert best(2, rank > 20) == (0.2, (), 0)


def test_divergence_and_poor_tuning_are_reported(digits, monkeypatch):
    def with_span(*span):
        dial = DIALS["gd"]["learning_rate"]._replace(span=span)
        monkeypatch.setitem(DIALS, "gd", {"learning_rate": dial})
        return compare(digits, ["gd"], candidates=8, seeds=2, start="random", **SMALL)

    assert "gd diverged on 2 of 2 seeds." in with_span(1e5, 1e6).notes
    assert "undertuned" in with_span(1e-3, 0.1).notes[0]


def test_a_module_is_compared_on_threads_as_it_is_here(digits, tmp_path):
    def compared(**options):
        torch.manual_seed(0)
        sizes = {"epsilon": 10, "rounds": 2, "clients": 2, "candidates": 2, "seeds": 2}
        few = load_dataset(digits, records=100)
        found = compare(few, model=torch.nn.Linear(64, 10), **sizes, **options)
        return {each.method: each.runs for each in found}, found.resumed

    expected, _ = compared(journal=tmp_path / "j")
    assert list(expected) == list(DIALS)[:-2]
    with ThreadPoolExecutor(2) as threads:
        assert compared(executor=threads) == (expected, 0)
    assert compared(journal=tmp_path / "j")[1] >= 27


def runs_of(found):
    return np.array([entry["runs"] for entry in found["methods"].values()])


def test_processes_give_the_same_runs(run_json, tmp_path):
    here = run_json(*COMMAND)
    assert list(here["methods"]) == ["gd", "sofim"]
    assert set(here["methods"]["sofim"]["over_gd"]["final"]) == {"mean", "margin"}
    assert runs_of(run_json(*COMMAND, "--jobs", 2)) == pytest.approx(runs_of(here), abs=0.003)
    assert not list(tmp_path.iterdir())


def test_a_dask_cluster(run_json):
    import distributed

    local = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        found = run_json(*COMMAND, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 6
    assert runs_of(found) == pytest.approx(runs_of(run_json(*COMMAND)), abs=0.003)


@pytest.mark.parametrize("finished", [1, 4])
def test_an_interrupted_command_keeps_its_finished_runs(run, run_json, monkeypatch, finished):
    expected, calls, finish = runs_of(run_json(*COMMAND)), [], Run.finish

    def interrupted_once(run):
        calls.append(run)
        if len(calls) == finished + 1:
            raise KeyboardInterrupt
        return finish(run)

    monkeypatch.setattr(Run, "finish", interrupted_once)
    stopped = run(*COMMAND)
    assert (stopped.exit_code, "to resume" in stopped.stderr) == (130, True)
    resumed = json.loads(run(*COMMAND, "--json").stdout)
    assert (resumed["resumed"], len(calls)) == (finished, 7)
    assert (runs_of(resumed) == expected).all()


def test_runs_of_another_experiment_are_never_resumed(digits, tmp_path, monkeypatch):
    def resumed(data=digits, **changes):
        return compare(data, journal=tmp_path / "j", **FEW | {"rounds": 2} | changes).resumed

    counts = []
    assert resumed(progress=lambda *count: counts.append(count)) == 0
    assert (counts == sorted(counts), counts[-1]) == (True, (6, 6))
    assert resumed() == resumed(seeds=3) == 6
    assert resumed(dataclasses.replace(digits, train_features=-digits.train_features)) == 0
    for change in {"epsilon": 9}, {"clip": 9}, {"start": "random"}, {"dirichlet": None}:
        assert resumed(**change) == 0
    assert resumed(model=torch.nn.Linear(64, 10)) == resumed(model=torch.nn.Linear(64, 10)) == 0
    monkeypatch.setattr(torch, "__version__", "1.0")
    assert resumed() == 0


def test_runs_of_a_module_that_computes_something_else_are_never_resumed(digits, tmp_path):
    class Scaled(torch.nn.Linear):
        def forward(self, x):
            return self.gain * super().forward(x)

    model, counts = Scaled(64, 10, bias=False), []
    torch.nn.init.zeros_(model.weight)
    for model.gain in 1, 1, 2:
        given = FEW | {"rounds": 1, "model": model, "journal": tmp_path / "j"}
        counts.append(compare(load_dataset(digits, records=100), **given).resumed)
    assert counts == [0, 6, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--epsilon nan", "epsilon must"),
        ("--candidates 0", "candidates must"),
        ("--seeds 1", "seeds must be at least 2"),
        ("--tune-at 71", "--tune-at must be at most 70"),
        ("--methods adam,adan", "Did you mean 'adam'"),
        ("--methods adam --methods adam", "twice"),
        ("--dirichlet 0.001", "with the seed 1"),
        ("--clients 1400", "held out for tuning"),
        ("--plot a.png --journal a.png", "two outputs"),
        ("--jobs 0", "--jobs must"),
    ],
)
def test_bad_input_is_refused_before_training(refusal, monkeypatch, tmp_path, flags, message):
    monkeypatch.setattr(Run, "round", lambda run: pytest.fail("training began"))
    assert message in refusal("compare", "--epsilon=1", *flags.split())
    assert not list(tmp_path.iterdir())


def test_no_methods(digits):
    with pytest.raises(InputError, match="methods is empty"):
        compare(digits, [], epsilon=1)
