"""`train`, from Python and from the command line."""

import dataclasses
import itertools
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from vantrees import InputError
from vantrees.commands import federated, output
from vantrees.commands.train import SETTINGS
from vantrees.datasets import Dataset, load_dataset
from vantrees.training import train
from vantrees.training.methods import METHODS
from vantrees.training.runs import Run
from vantrees.training.settings import CHECKS, DIALS

nn = torch.nn


@pytest.fixture(scope="module")
def digits():
    return load_dataset("digits")


@pytest.fixture
def no_rounds(monkeypatch):
    monkeypatch.setattr(Run, "round", lambda run: pytest.fail("training began"))


@pytest.mark.parametrize(
    ("epsilon", "std"), [(0.5, 1176.650), (1, 624.254), (5, 149.238), (10, 83.647)]
)
def test_the_command_reports_the_noise_and_a_curve(run_json, epsilon, std):
    flags = "--data digits --method sofim --delta 1e-5 --rounds 70 --clip 10 --device cpu"
    found = run_json("train", *flags.split(), "--epsilon", epsilon)
    assert found["noise_std"] == pytest.approx(std, abs=1e-3)
    assert (found["device"], len(found["accuracy"]), found["releases"]) == ("cpu", 70, 70)
    assert found["rho"] == pytest.approx(70 * (20 / std) ** 2 / 2, rel=1e-4)
    assert 0 <= min(found["accuracy"]) <= max(found["accuracy"]) <= 1


@pytest.mark.parametrize("method", DIALS)
def test_every_method_learns_with_its_defaults(digits, method):
    result = train(digits, method, epsilon=10, clients=5, rounds=30, dirichlet=1, seed=0)
    assert result.accuracy[-1] > 0.85
    assert result.notes == digits.notes


def test_the_command_knows_every_method_and_setting():
    assert federated.METHODS.replace(" or", ",").split(", ") == list(DIALS) == list(METHODS)
    used = {key for dials in DIALS.values() for key in dials}
    arguments = {names.lstrip("-").replace("-", "_") for names in SETTINGS}
    assert arguments == set(CHECKS) == used


def test_a_seed_repeats_a_run_and_no_global_state_is_used(run):
    words = "train", "--epsilon=5", "--rounds=5", "--start=random", "--dirichlet=1", "--json"
    state = torch.get_rng_state()
    first, again, other = (run(*words, "--seed", seed).stdout for seed in (3, 3, 4))
    assert first == again
    assert json.loads(first)["accuracy"] != json.loads(other)["accuracy"]
    assert torch.equal(torch.get_rng_state(), state)
    with torch.autocast("cpu"), torch.inference_mode():
        assert run(*words, "--seed", 3).stdout == first


@pytest.mark.parametrize("method", ["sofim", "fednew"])
def test_no_default_depends_on_a_private_record(digits, method):
    other = dataclasses.replace(digits, train_features=100 * digits.train_features)
    one, two = (train(data, method, epsilon=1, rounds=1) for data in (digits, other))
    assert (one.settings, one.noise_std) == (two.settings, two.noise_std)


def test_the_weights_give_the_reported_accuracy_and_loss(digits):
    result, head = train(digits, epsilon=10, rounds=10, seed=0), nn.Linear(64, 10)
    head.load_state_dict(result.state_dict())
    logits, labels = head(torch.tensor(digits.test_features)), torch.tensor(digits.test_labels)
    assert (logits.argmax(1) == labels).double().mean().item() == result.accuracy[-1]
    assert nn.functional.cross_entropy(logits, labels).item() == pytest.approx(
        result.loss, rel=1e-5
    )
    again = train(digits, epsilon=10, rounds=10, seed=0, **result.settings)
    assert again.accuracy == result.accuracy


def test_a_module_learns_what_no_linear_head_can():
    points = np.random.default_rng(0).normal(size=(1000, 2))
    xor = points[:, 0] * points[:, 1] > 0
    data = Dataset(points[:800], xor[:800], points[800:], xor[800:])
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2)).double()
    before = nn.utils.parameters_to_vector(model.parameters()).clone()
    options = {"epsilon": 20, "rounds": 40, "clients": 2, "clip": 2, "learning_rate": 1, "seed": 0}
    result = train(data, model=model, **options)
    assert result.accuracy[-1] > 0.9 > 0.7 > train(data, **options).accuracy[-1]
    assert torch.equal(nn.utils.parameters_to_vector(model.parameters()), before)
    model.load_state_dict(result.state_dict())
    hits = model(torch.tensor(points[800:])).argmax(1).numpy() == xor[800:]
    assert hits.mean() == pytest.approx(result.accuracy[-1])


def test_a_layer_that_works_in_place_changes_no_record():
    data, linear = load_dataset("digits", records=100), nn.Linear(64, 10)
    before = data.test_features.copy()
    options = {"epsilon": 10, "rounds": 3, "clients": 2, "seed": 0}
    plain, in_place = (
        train(data, model=nn.Sequential(nn.LeakyReLU(0.5, inplace), linear), **options)
        for inplace in (False, True)
    )
    assert (in_place.accuracy, in_place.loss) == (plain.accuracy, plain.loss)
    assert (data.test_features == before).all()


def test_the_uphill_warning_comes_first_and_comes_true(digits, run):
    events = []
    options = {"epsilon": 10, "damping": 0.5, "warn": events.append, "seed": 0}
    result = train(digits, "sofim", progress=lambda *count: events.append(count), **options)
    assert "uphill" in events[0]
    assert events[1:] == [(done, 70) for done in range(1, 71)]
    assert result.accuracy[-1] < 0.1
    assert "no better than" in result.notes[1]
    assert train(digits, "sofim-lagged", **options).accuracy[-1] > 0.7
    assert len(events) == 71
    with pytest.warns(UserWarning, match="uphill"):
        train(digits, "sofim", epsilon=1, rounds=1, damping=0.01)
    shown = run("train", "--method=sofim", "--epsilon=1", "--rounds=1", "--damping=0.01")
    assert (shown.exit_code, shown.stderr.count("uphill")) == (0, 1)


@pytest.mark.parametrize("method", ["gd", "sofim", "yogi", "scaffold", "fedfc", "fednew"])
@pytest.mark.parametrize("rate", [1e6, 1e50])
def test_a_run_that_diverges_says_so(run, method, rate):
    words = "train", "--epsilon=5", "--rounds=3", "--method", method, "--learning-rate", rate
    words += ("--seed=0",)
    shown = run(*words, "--json")
    found = json.loads(shown.stdout, parse_constant=pytest.fail)
    assert (found["diverged"], found["loss"] == "inf") == (True, rate > 1e38)
    assert "The run diverged" in shown.stderr
    assert run(*words).stdout.startswith(f"{method} diverged")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *((f"--epsilon {x}", "epsilon must") for x in ("0", "-1", "nan", "inf")),
        *((f"--delta {x}", "delta must") for x in ("0", "1", "nan")),
        *((f"--clip {x}", "clip must") for x in ("0", "inf", "1e40")),
        *((f"--rounds {x}", "rounds must") for x in ("0", "10000000")),
        ("--clients 0", "clients must"),
        ("--clients 2000", "empty"),
        ("--clients 1000000000", "fewer clients"),
        ("--dirichlet 0.001", "clients empty"),
        ("--dirichlet 0", "dirichlet must"),
        ("--seed -1", "seed must"),
        ("--method sofin", "Did you mean 'sofim'"),
        ("--learning-rate -1", "--learning-rate must"),
        ("--damping 1", "gd has no use for damping"),
        ("--method ema --beta 1", "beta must be below 1"),
        ("--method fedavg --local-steps 1.5", "whole number"),
        ("--method fedfc --covariance-share 1", "below 1"),
        ("--plot curve.gif", "end its name"),
        ("--json --latex", "keep one"),
    ],
)
def test_bad_input_is_refused_before_training(refusal, no_rounds, flags, message):
    assert message in refusal("train", "--epsilon=1", *flags.split())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize("command", ["train", "compare"])
def test_cuda_without_a_gpu(refusal, no_rounds, command):
    assert "no GPU" in refusal(command, "--epsilon=1", "--device=cuda")


@pytest.mark.parametrize("command", ["train", "compare"])
@pytest.mark.parametrize("fault", ["is nan", "is -1", "cut"])
def test_bad_data_is_refused_before_training(refusal, no_rounds, tmp_path, command, fault):
    features, labels, path = np.ones((40, 2)), np.arange(40) % 2, tmp_path / "own.npz"
    features[3, 1], labels[5] = np.nan if fault == "is nan" else 1, -1 if fault == "is -1" else 1
    arrays = {"features": features, "labels": labels}
    np.savez(path, **{f"{part}_{key}": arrays[key] for part in ("train", "test") for key in arrays})
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:500])
    message = refusal(command, "--epsilon=1", "--clients=2", "--data", path)
    assert "own.npz" in message
    assert fault == "cut" or fault in message


class Squeezing(nn.Linear):
    def forward(self, x):
        return super().forward(x).squeeze()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Squeezing(64, 10)}, r"batch of 1 it gave the shape \(10,\)"),
        ({"model": "resnet"}, "must be a torch.nn.Module"),
        ({"model": nn.ReLU()}, "no parameter"),
        ({"model": nn.Linear(64, 9)}, r"shape \(2, 9\)"),
        ({"model": nn.Linear(63, 10)}, "it raised RuntimeError"),
        ({"model": nn.Linear(64, 10).apply(lambda m: m.bias.data.div_(0))}, "not all finite"),
        ({"model": nn.Linear(64, 10), "method": "fedfc"}, "linear head"),
        ({"model": nn.Linear(64, 10), "start": "zero"}, "its own weights"),
        ({"learning_rte": 1}, "Did you mean 'learning_rate'"),
        ({"start": "ones"}, "start cannot be"),
        ({"rounds": True}, "must be a number"),
    ],
)
def test_mistakes_in_python(digits, no_rounds, options, message):
    with pytest.raises(InputError, match=message):
        train(digits, epsilon=1, **options)


def test_the_result_is_immutable_and_shows_itself(digits, tmp_path):
    named = dataclasses.replace(digits, name=r"<b>$\bad_{$")
    result = train(named, "fednew", epsilon=5, rounds=3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.accuracy = ()
    result.settings.clear()
    result.state_dict()["bias"].zero_()
    assert result.settings["projection_radius"] > 0
    assert result.state_dict()["bias"].any()
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert all(words in str(result) for words in ("variant", "entropy", named.name))
    assert "&lt;b&gt;" in result._repr_html_()
    assert r"\$\textbackslash{}bad" in result.latex()
    result.plot(tmp_path / "curve.svg")
    assert "fednew" in (tmp_path / "curve.svg").read_text()


def test_progress_appears_once_a_run_is_long(run, monkeypatch):
    clock = type("Clock", (), {"monotonic": itertools.count(0, 10).__next__})
    monkeypatch.setattr(output, "time", clock)
    assert "Training: 2 of 3" in run("train", "--epsilon=1", "--rounds=3").stderr


def without(modules, *commands, folder):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
        "from vantrees.commands import main\n"
        f"for words in {commands[:-1]}: main(words.split(), standalone_mode=False)\n"
        f"main({commands[-1].split()})"
    )
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=folder
    )


def test_both_commands_run_without_the_solvers(tmp_path):
    np.savez(tmp_path / "own.npz", x=np.eye(60), y=np.arange(60) % 2)
    shared = "--data own.npz --epsilon 5 --rounds 2"
    done = without(
        ["cvxpy", "flint", "scs", "clarabel"],
        f"train {shared} --plot one.png",
        f"compare {shared} --candidates 2 --seeds 2 --methods sofim --plot all.png",
        folder=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.png", "one.png", "own.npz"]


def test_torch_is_an_extra(tmp_path):
    done = without(["torch", "sklearn"], "train --epsilon 5", folder=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "`train`" in done.stderr
