"""What `train` shows of its records: its noise, and its output on neighbouring data sets."""

import dataclasses
import json
import math
import pickle

import numpy as np
import pytest
import torch

from vantrees import InputError
from vantrees.datasets import Dataset, load_dataset
from vantrees.display.json import json_of
from vantrees.protocols.releases import Channel
from vantrees.training import compare, train
from vantrees.training.settings import DIALS

X, Y = np.random.default_rng(0).normal(size=(90, 4)), np.arange(90) % 3
DATA = Dataset(X[:60], Y[:60], X[60:], Y[60:])
SMALL = {"epsilon": 3, "rounds": 3, "clients": 3, "clip": 1.5, "device": "cpu"}
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
)


def replaced(place, features=None, label=None):
    x, y = DATA.train_features.copy(), DATA.train_labels.copy()
    x[place] = x[place] if features is None else features
    y[place] = y[place] if label is None else label
    return Dataset(x, y, DATA.test_features, DATA.test_labels)


@pytest.fixture
def tap(monkeypatch):
    """Train, and list each release with its values before the noise.

    With `replay`, the run sees those releases in place of its own.
    """
    release = Channel.release

    def tapped(data, method, replay=None, **options):
        log = []

        def listening(channel, values, sensitivity, share):
            log.append((values.clone(), release(channel, values, sensitivity, share)))
            return (replay or log)[len(log) - 1][1]

        monkeypatch.setattr(Channel, "release", listening)
        return train(data, method, **SMALL | options), log

    return tapped


def noise_of(log):
    return torch.cat([(sent.values - values) / sent.std for values, sent in log]).cpu().numpy()


def spent(log, other):
    """The mu that tells two data sets apart, from all clients' releases together."""
    pairs = zip(log, other, strict=True)
    return math.hypot(*(((a - b) / sent.std).norm().item() for (a, sent), (b, _) in pairs))


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_noise_is_standard_and_never_repeats(tap, device):
    runs = []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)  # noqa: NPY002
        runs.append(noise_of(tap(DATA, "gd", rounds=400, start="random", device=device)[1]))
    # A row for each run, client and parity of the round. The limit is over seven deviations.
    rows = np.reshape(runs, (2, 200, 6, 15)).transpose(0, 2, 1, 3).reshape(12, -1)
    np.testing.assert_allclose(rows @ rows.T / 3000, np.eye(12), atol=0.2)


def test_all_of_the_noise_is_read_from_the_system_and_none_is_kept(tap, monkeypatch):
    def with_entropy(seed):
        monkeypatch.setattr("os.urandom", np.random.default_rng(seed).bytes)
        return tap(DATA, "gd")

    (one, first), (_, again), (other, second) = map(with_entropy, (1, 1, 2))
    assert (noise_of(first) == noise_of(again)).all()
    assert (noise_of(first) != noise_of(second)).all()
    released = dict.fromkeys(["accuracy", "loss", "diverged", "notes", "_weights"])
    kept = [pickle.dumps(dataclasses.replace(run, **released)) for run in (one, other)]
    assert kept[0] == kept[1]


def forms(result):
    title = result.plot().axes[0].get_title()
    shown = str(result), result.latex(), result._repr_html_(), json.dumps(json_of(result))
    return [" ".join(text.split()) for text in (*shown, repr(result), title)]


def test_only_a_run_without_a_seed_claims_privacy():
    assert not any("not private" in text for text in forms(train(DATA, **SMALL)))
    comparison = compare(DATA, ["gd"], candidates=1, seeds=2, **SMALL)
    assert json_of(comparison)["private"] is False
    seeded = forms(train(DATA, seed=0, **SMALL))
    for text in *seeded, *forms(comparison):
        assert "not private" in text
        assert not any(claim in text for claim in ("guarantee", "spent", "budget"))


def test_the_command_has_no_seed_unless_it_is_given(run_json):
    words = "train", "--epsilon=1", "--rounds=2"
    one, other, seeded = run_json(*words), run_json(*words), run_json(*words, "--seed=0")
    assert (one["seed"], one["private"], seeded["seed"], seeded["private"]) == (
        None,
        True,
        0,
        False,
    )
    assert len({one["loss"], other["loss"], seeded["loss"]}) == 3


@pytest.mark.parametrize("method", DIALS)
@pytest.mark.parametrize("dirichlet", [None, 1])
def test_given_the_releases_nothing_depends_on_a_record(tap, method, dirichlet):
    first, log = tap(DATA, method, dirichlet=dirichlet)
    for neighbour in replaced(0, label=1), replaced(1, label=0), replaced(2, 1e9, 0):
        found, other = tap(neighbour, method, log, dirichlet=dirichlet)
        assert (str(found), json_of(found)) == (str(first), json_of(first))
        assert found.state_dict()["weight"].equal(first.state_dict()["weight"])
        assert all(a.std.equal(b.std) for (_, a), (_, b) in zip(log, other, strict=True))
        assert 0 < spent(log, other) <= first.mu * (1 + 1e-5)


@pytest.mark.parametrize("method", ["gd", "scaffold", "fedfc", "fednew"])
def test_the_guarantee_holds_when_a_label_moves_a_record(tap, method):
    touched, options = set(), {"dirichlet": 0.5, "seed": 1}
    for place in range(8):
        first, log = tap(replaced(place, 100, 0), method, **options)
        other = tap(replaced(place, -100, 1), method, log, **options)[1]
        touched.add(int((log[0][0] != other[0][0]).any(dim=2).sum()))
        assert spent(log, other) <= first.mu * (1 + 1e-5)
    assert max(touched) == 2


def test_fednews_noise_covers_a_record_that_bends_two_clients(tap):
    """With the gradients all but clipped away, each client's sum moves by Cc^2 C2 / gamma."""
    options = {"clip": 1e-6, "damping": 0.01, "penalty": 1, "feature_clip": 2}
    for dirichlet, factor in (None, 1), (1, 2**0.5):
        found, _ = tap(DATA, "fednew", projection_radius=1, dirichlet=dirichlet, **options)
        sensitivity = found.noise_std * found.mu / found.releases**0.5
        assert sensitivity == pytest.approx(factor * 2**2 / 1.01, rel=1e-5)


@pytest.mark.parametrize("method", ["gd", "fedfc", "fednew", "module"])
def test_a_client_without_records_sends_noise_like_any_other(tap, method):
    options = {"clients": 2, "dirichlet": 1e-3, "seed": 2}
    if method == "module":
        method, options["model"] = "gd", torch.nn.Linear(4, 3)
    _, usual = tap(DATA, method, **options)
    _, log = tap(replaced(slice(None), label=0), method, **options)
    assert (log[0][0] == 0).all(dim=2).sum() == 1
    assert log[0][1].std.equal(usual[0][1].std)


def test_no_training_label_sets_the_number_of_classes(tmp_path):
    with pytest.raises(InputError, match=r"3 classes of the test set.*larger `classes`"):
        replaced(0, label=3)
    rare = Dataset(X[:60], Y[:60] % 2, X[60:], Y[60:])
    assert rare.classes == 3

    def classes(labels, **given):
        np.savez(path := tmp_path / "own.npz", x=X[:20], y=labels, **given)
        return load_dataset(path).classes

    for place in range(20):
        labels = np.where(np.arange(20) == place, 2, Y[:20] % 2)
        with pytest.raises(InputError, match=rf"labels\[{place}\] is 2.*give `classes`"):
            classes(labels)
        assert classes(labels, classes=3) == classes(np.maximum(labels, np.roll(labels, 1))) == 3


@pytest.fixture
def undivided(tmp_path):
    """A file of 30 records and no test set, with one record replaced."""

    def save(place=0, features=X[0], label=Y[0]):
        x, y = X[:30].copy(), Y[:30].copy()
        x[place], y[place] = features, label
        np.savez(path := tmp_path / "own.npz", x=x, y=y)
        return path

    return save


class Mixing(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x + x.mean(dim=0))


@pytest.mark.parametrize(
    ("method", "loading", "options"),
    [
        ("sofim", [], {"dirichlet": 1}),
        ("fednew", [{"dim": 2}], {"rounds": 1}),
        ("gd", [{}, {"dim": 3, "records": 24}], {"learning_rate": 1e6}),
        ("gd", [], {"model": Mixing(4, 3), "rounds": 1, "epsilon": 100}),
    ],
)
def test_without_a_test_set_every_record_is_private(tap, undivided, method, loading, options):
    def shown(data, replay=None):
        for given in loading:
            data = load_dataset(data, **given)
        found, log = tap(data, method, replay, **options)
        weights = found.state_dict()["weight"].tolist()
        return (found.mu, str(found), json_of(found), weights), log

    first, log = shown(undivided())
    held_out = np.random.RandomState(0).permutation(30)[:6]
    for place in 0, 1, *held_out:
        found, other = shown(undivided(place, 1e9, (Y[place] + 1) % 3), log)
        assert found == first
        assert all(a.std.equal(b.std) for (_, a), (_, b) in zip(log, other, strict=True))
        assert spent(log, other) <= first[0] * (1 + 1e-5)


def test_a_held_out_record_can_spend_the_whole_budget_and_no_more(tap, undivided):
    place, options = np.random.RandomState(0).permutation(30)[0], {"epsilon": 1e4, "seed": 0}
    runs = [tap(undivided(place, 1e9, label), "gd", **options) for label in range(3)]
    most = max(spent(one, other) for _, one in runs for _, other in runs)
    assert most == pytest.approx(runs[0][0].mu, rel=1e-5)


def test_the_noise_on_held_out_scores_is_as_stated(tmp_path):
    x = np.random.default_rng(0).normal(size=(5000, 2))
    np.savez(path := tmp_path / "own.npz", x=x, y=x[:, 0] > 0)
    options = SMALL | {"rounds": 400, "seed": 0, "learning_rate": 1e-40}  # the weights stay
    found = train(data := load_dataset(path), start="random", **options)
    exact = train(Dataset(*dataclasses.astuple(data)[:4]), start="random", **options)
    gaps = np.subtract(found.accuracy, exact.accuracy) / found.accuracy_std
    assert (gaps.mean(), gaps.std()) == pytest.approx((0, 1), abs=0.15)
    assert f"{100 * found.accuracy_std[-1]:.1f} points" in " ".join(str(found).split())
    assert (found.diverged, exact.accuracy_std) == (False, None)
    assert found.loss == pytest.approx(exact.loss, abs=0.2)
    assert train(data, **SMALL).accuracy[-1] > 0.9
    assert train(data, learning_rate=1e50, **SMALL).diverged
