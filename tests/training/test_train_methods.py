"""Each method against its formulas, its privacy on neighbouring data sets, and devices."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import special
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vantrees.datasets import Dataset
from vantrees.privacy.accountant import mu_for
from vantrees.protocols.releases import Channel
from vantrees.training import compare, train
from vantrees.training.federation import Experiment
from vantrees.training.runs import Run
from vantrees.training.settings import DIALS, NEED_FEATURES

CLIP, ROUNDS, CLASSES, DIM = 1.5, 4, 3, 4
RNG = np.random.default_rng(0)
FEATURES, LABELS = RNG.normal(size=(60, DIM)).astype(np.float32), np.arange(60) % CLASSES
VALUES = {
    "learning_rate": 0.4, "beta": 0.7, "damping": 0.3, "beta2": 0.8, "adaptivity": 0.1,
    "local_steps": 3,
    "feature_clip": 2.0, "covariance_share": 0.2, "penalty": 0.2, "projection_radius": 0.25,
}  # fmt: skip
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def federation(features=FEATURES, labels=LABELS, **changes):
    given = {"epsilon": 3, "delta": 1e-5, "rounds": ROUNDS, "clip": CLIP, "clients": 3}
    given |= {"dirichlet": 1.0, "start": None, "model": None, "device": "cpu"} | changes
    return Experiment.of(Dataset(features, labels, FEATURES, LABELS, classes=CLASSES), **given)


def setting(method, **changes):
    return {key: (VALUES | changes)[key] for key in DIALS[method]}


def finished(shared, method, stack=None, seed=0):
    run = Run(shared, method, stack or [setting(method)], seed)
    run.finish()
    return run


def within(vector, radius):
    return vector * min(1, radius / np.linalg.norm(vector))


def by_the_formulas(method, shares, sizes):
    """Without noise, record by record and with explicit matrices."""
    lr, beta, damping, beta2, tau, steps, reach, _, penalty, radius = VALUES.values()
    inputs, eye = np.c_[FEATURES, np.ones(60)], np.eye(CLASSES * (DIM + 1))

    def gradient(weights, share, size):
        errors = special.softmax(inputs @ weights.reshape(CLASSES, -1).T, 1) - np.eye(3)[LABELS]
        return sum(within(np.outer(errors[j], inputs[j]).ravel(), CLIP) for j in share) / size

    clipped = np.array([within(row, reach) for row in inputs])
    clients = list(zip(shares, sizes, strict=True))
    curvatures = [np.kron(np.eye(CLASSES), clipped[s].T @ clipped[s] / n) for s, n in clients]
    weights = m = v = y = control = 0 * eye[0]
    own = np.zeros((len(shares), len(eye)))
    for _ in range(ROUNDS):
        each = np.array([gradient(weights, *client) for client in clients])
        g, before = each.mean(0), m
        m = beta * m + (1 - beta) * g
        v = v - (1 - beta2) * (g**2 * np.sign(v - g**2) if method == "yogi" else v - g**2)
        if method in ("fedavg", "scaffold"):
            ends = np.tile(weights, (len(shares), 1))
            for _ in range(steps):
                local = np.array([gradient(w, *c) for w, c in zip(ends, clients, strict=True)])
                ends -= lr * (local + (control - own) * (method == "scaffold"))
            own = own - control + (weights - ends) / (steps * lr)
            weights, control = ends.mean(0), own.mean(0)
            continue
        if method == "fednew":
            rights = [within(right, radius) for right in each - own + penalty * y]
            ridged = np.array(curvatures) + (damping + penalty) * eye
            sent = np.linalg.solve(ridged, np.array(rights)[..., None])[..., 0]
            y = sent.mean(0)
            own = own + penalty * (sent - y)
        step = {
            "gd": g,
            "ema": m,
            "sofim": np.linalg.solve(np.outer(m, m) + damping * eye, g),
            "sofim-momentum": np.linalg.solve(np.outer(m, m) + damping * eye, m),
            "sofim-lagged": np.linalg.solve(np.outer(before, before) + damping * eye, g),
            "adam": m / (v**0.5 + tau),
            "yogi": m / (v**0.5 + tau),
            "fedfc": np.linalg.solve(np.mean(curvatures, 0) + damping * eye, g),
            "fednew": y,
        }[method]
        weights = weights - lr * step
    return weights


@pytest.mark.parametrize("method", DIALS)
def test_without_noise_each_method_follows_its_formulas(method):
    shared = replace(federation(), mu=math.inf)
    expected = by_the_formulas(method, *shared.split(0))
    np.testing.assert_allclose(finished(shared, method).weights[0], expected, atol=1e-5)


@pytest.mark.parametrize("method", DIALS)
def test_a_stacked_setting_runs_as_it_would_alone(method):
    other = {
        "learning_rate": 0.1,
        "beta": 0.2,
        "damping": 2,
        "adaptivity": 1,
        "penalty": 1,
        "projection_radius": 1,
    }
    shared, stack = federation(start="random"), [setting(method), setting(method, **other)]
    alone = torch.cat([finished(shared, method, [each]).weights for each in stack])
    np.testing.assert_allclose(finished(shared, method, stack).weights, alone, atol=1e-4)


def test_one_local_step_is_gd():
    local = finished(federation(), "fedavg", [setting("fedavg", local_steps=1)])
    np.testing.assert_allclose(local.weights, finished(federation(), "gd").weights, atol=1e-6)


def test_messages_under_sofim_and_gd_are_identical():
    sofim, gd = (Run(federation(), name, [setting(name)], 7) for name in ("sofim", "gd"))
    for _ in range(ROUNDS):
        one, other = sofim.method.send(sofim.weights), gd.method.send(sofim.weights)
        assert one.values.numpy().tobytes() == other.values.numpy().tobytes()
        sofim.weights = sofim.weights - sofim.method.step(one.mean().double())


@pytest.fixture
def tap(monkeypatch):
    """Run a method, and list each release with its values before the noise and its sensitivity.

    With `replay`, the run sees those releases in place of its own: the transcript is held fixed.
    """
    release = Channel.release

    def tapped(shared, method, stack=None, replay=None):
        log = []

        def listening(channel, values, sensitivity, share):
            sent = release(channel, values, sensitivity, share)
            log.append((values.clone(), sensitivity, sent))
            return replay[len(log) - 1][2] if replay else sent

        monkeypatch.setattr(Channel, "release", listening)
        return finished(shared, method, stack), log

    return tapped


@pytest.mark.parametrize(
    ("method", "changes", "reached"),
    [
        *((method, {}, 0.2 if method == "fednew" else 0.99) for method in DIALS),
        ("fednew", {"feature_clip": 1e-3, "projection_radius": 10}, 0.99),
        ("module", {}, 0.5),
    ],
)
def test_the_sensitivity_holds_on_neighbouring_data_sets(tap, method, changes, reached):
    torch.manual_seed(0)
    layers = torch.nn.Linear(DIM, 5), torch.nn.ReLU(), torch.nn.Linear(5, CLASSES)
    model = torch.nn.Sequential(*layers) if method == "module" else None
    method, rng, worst = "fedavg" if model else method, np.random.default_rng(1), []
    for trial in range(8):
        x = rng.normal(size=DIM) * 10 ** (trial % 4)
        across = np.array([x[1], -x[0], x[3], -x[2]])
        logs = []
        for record, label in (x, 0), [(-x, 0), (x, 1), (across, 2)][trial % 3]:
            features, labels = FEATURES.copy(), LABELS.copy()
            features[0], labels[0] = record, label
            shared = federation(features, labels, dirichlet=None, model=model)
            stack = [setting(method, **changes)]
            logs.append(tap(shared, method, stack, replay=logs[0] if logs else None)[1])
        moved = torch.stack(
            [
                (a - b).norm(dim=2, keepdim=True) / s
                for (a, s, _), (b, _, _) in zip(*logs, strict=True)
            ]
        )
        assert (moved.amax(dim=0) > 0).sum() == 1  # the other clients are untouched
        worst.append(moved.flatten(1).amax(dim=1))
    worst = torch.stack(worst).amax(dim=0)
    assert worst.max() <= 1 + 1e-5
    assert worst[0] > reached  # so a smaller sensitivity would not have passed


def test_the_curvature_adds_to_fednews_sensitivity(tap):
    """Gradients are all but clipped away here, and the noise in the duals fills the ball."""
    stack, logs = [setting("fednew", damping=0.01, penalty=1, projection_radius=1)], []
    for sign in 1, -1:
        features = 0 * FEATURES
        features[0, :2] = 10, 10 * sign
        shared = federation(features, dirichlet=None, clip=1e-6)
        logs.append(tap(shared, "fednew", stack, replay=logs[0] if logs else None)[1])
    (one, sensitivity, _), (other, _, _) = (log[-1] for log in logs)
    assert 0.2 < (one - other).norm() / sensitivity.max() <= 1


@pytest.mark.parametrize("method", DIALS)
def test_the_noise_that_is_really_added_spends_the_budget(tap, method):
    wide = np.random.default_rng(0).normal(size=(60, 40))
    shared = replace(federation(rounds=20), data=Dataset(wide, LABELS, wide, LABELS))
    run, log = tap(shared, method)
    squares = sum((sensitivity / sent.std).square().flatten() for _, sensitivity, sent in log)
    assert squares.sqrt().tolist() == pytest.approx([mu_for(3, 1e-5)] * 3, rel=1e-5)
    assert run.clients.channel.accountant.releases == len(log)
    noise = torch.cat([(sent.values - values) / sent.std for values, _, sent in log], dim=2)[0]
    np.testing.assert_allclose(noise.cov(), np.eye(3), atol=0.1)


@pytest.mark.parametrize(("method", "releases"), [("gd", 1), ("fedavg", 3), ("fedfc", 1 / 0.8)])
def test_the_variance_on_a_clipped_sum(tap, method, releases):
    run, log = tap(federation(rounds=200), method)
    sizes = torch.tensor(run.federation.split(0).sizes)[:, None]
    noise = torch.cat([(sent.values - values) * sizes for values, _, sent in log[1:]], dim=2)[0]
    expected = 2 * CLIP * math.sqrt(200 * releases) / mu_for(3, 1e-5)
    assert noise.std(dim=1).tolist() == pytest.approx([expected] * 3, rel=0.04)
    assert run.noise_std() == pytest.approx(expected)


def test_the_stated_noise_in_g_is_the_measured_one(tap):
    shared = federation(rounds=400)
    noises = [sent.mean() - values.mean(dim=1) for values, _, sent in tap(shared, "gd")[1]]
    assert torch.cat(noises).square().sum(1).mean() == pytest.approx(
        shared.scales(0).noise, rel=0.06
    )


COPIES = torch.ops.aten._to_copy.default, torch.ops.aten.to.device  # the latter in inference mode


class DevicesSeen(TorchDispatchMode):
    """Of every tensor that an operation takes or gives, apart from copies to the device."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function is not torch.ops.aten.lift_fresh.default:
            inputs = () if function in COPIES else (args, kwargs)
            leaves = tree_leaves((inputs, result))
            self.seen |= {(x.device.type, str(function)) for x in leaves if torch.is_tensor(x)}
        return result


@pytest.mark.parametrize("method", [*DIALS, "module"])
def test_no_tensor_is_left_on_the_cpu(method):
    changes = (
        {"model": torch.nn.Linear(DIM, CLASSES)} if method == "module" else {"start": "random"}
    )
    shared = replace(federation(rounds=2, **changes), device=torch.device("meta"))
    method = "scaffold" if method == "module" else method
    run = Run(shared, method, [setting(method)] * 2, 0)
    with DevicesSeen() as mode:
        scores = run.finish()
    assert len(mode.seen) > 20
    assert [name for device, name in mode.seen if device != "meta"] == []
    assert all(tensor.is_meta for tensor in (*scores, run.weights))


@needs_gpu
@pytest.mark.parametrize("method", DIALS)
def test_cuda_agrees_with_the_cpu_without_noise(method):
    for model in [None] if method in NEED_FEATURES else [None, torch.nn.Linear(DIM, CLASSES)]:
        both = (
            replace(federation(device=name, model=model), mu=math.inf) for name in ("cpu", "cuda")
        )
        cpu, cuda = (finished(shared, method).weights for shared in both)
        assert cuda.is_cuda
        np.testing.assert_allclose(cuda.cpu(), cpu, atol=1e-4)


@needs_gpu
def test_cuda_repeats_and_agrees_with_the_cpu_under_noise():
    first, again = (train(method="sofim", epsilon=10, seed=0) for _ in range(2))
    assert (first.device, first.accuracy) == ("cuda", again.accuracy)
    cpu, cuda = (compare(methods=["gd"], epsilon=10, device=name) for name in ("cpu", "cuda"))
    assert cuda["gd"].accuracy[-1] == pytest.approx(cpu["gd"].accuracy[-1], abs=0.05)
