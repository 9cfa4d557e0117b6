"""A round of training against Opacus, and SOFIM's server step: python -m benchmarks.training

Both sides run on one thread, in turn, and are timed in CPU time. The target is held against
Opacus's fastest way through the records, even if that pools the clients and adds one noise. The
ratio marked "whole" is against its fastest way through a whole round, client by client.

With the argument `devices`, it times whole calls on all of the CPU's threads and on a GPU instead.
"""

import statistics
import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import torch
from opacus import PrivacyEngine

import vantrees as vt
from benchmarks.measure import seconds, verdict
from vantrees.datasets import Dataset
from vantrees.protocols import server_rules as rules
from vantrees.training import settings
from vantrees.training.federation import Experiment
from vantrees.training.runs import Run

RECORDS, CLASSES, CLIENTS, CLIP, STACKED = 20_000, 10, 20, 10.0, 32
MODES = ("ghost", "hooks", "functorch", "ew")
REPEATS = 21


def records(dim):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(RECORDS, dim)) * CLIP / dim**0.5
    labels = rng.integers(CLASSES, size=RECORDS)
    return Dataset(features, labels, features[:100], labels[:100])


def ours(data, method, stacked):
    federation = Experiment.of(
        data, epsilon=1, delta=1e-5, rounds=1000, clip=CLIP, clients=CLIENTS, dirichlet=None,
        start=None, model=None, device="cpu",
    )  # fmt: skip
    scales = federation.scales(0)
    rates = np.geomspace(0.5, 2, stacked)
    stack = [settings.completed(method, scales, {}, {"learning_rate": rate}) for rate in rates]
    # One setting runs as in train, on the system's entropy. A stack runs as in compare.
    return Run(federation, method, stack, None if stacked == 1 else 0)


def opacus(data, mode, batches):
    """A round as one noisy clipped sum for each batch. One batch is less than a round needs."""
    features, labels = torch.tensor(data.train_features), torch.tensor(data.train_labels)
    head, loss = torch.nn.Linear(features.shape[1], CLASSES), torch.nn.CrossEntropyLoss()
    head, optimizer, *rest = PrivacyEngine().make_private(
        module=head,
        optimizer=torch.optim.SGD(head.parameters(), lr=0.1),
        criterion=loss,
        data_loader=torch.utils.data.DataLoader(range(RECORDS), batch_size=RECORDS // batches),
        noise_multiplier=1.0,
        max_grad_norm=CLIP,
        poisson_sampling=False,
        grad_sample_mode=mode,
    )
    criterion = rest[0] if mode == "ghost" else loss

    def one_round():
        for x, y in zip(features.chunk(batches), labels.chunk(batches), strict=True):
            optimizer.zero_grad()
            criterion(head(x), y).backward()
            optimizer.pre_step()  # clips and adds the noise

    return one_round


def race(works, repeats):
    """The median CPU time of each in ms. Each is timed just after a round of its own."""
    times = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            work()
            began = time.process_time()
            work()
            times[name].append(1e3 * (time.process_time() - began))
    return {name: statistics.median(found) for name, found in times.items()}


def against_opacus(data):
    dim = data.train_features.shape[1]
    peers = {
        f"{mode}, {'client by client' if batches > 1 else 'all records pooled'}": opacus(
            data, mode, batches
        )
        for mode in MODES
        for batches in (CLIENTS, 1)
    }
    tried = race(peers, 1)
    for name, taken in tried.items():
        print(f"  {dim} features, Opacus, {name}: {taken:.0f} ms")
    fastest = min(tried, key=tried.get)
    alike = min((name for name in tried if "client" in name), key=tried.get)
    works = {stacked: ours(data, "sofim", stacked).round for stacked in (1, STACKED)}
    found = race({"peer": peers[fastest], "alike": peers[alike], **works}, REPEATS)
    print(f"  {dim} features, its fastest ({fastest}): {found['peer']:.1f} ms")
    print(f"  {dim} features, its fastest whole round ({alike}): {found['alike']:.1f} ms")
    for stacked, what, target in (1, "one round", 4), (STACKED, f"each of {STACKED} settings", 10):
        each = found[stacked] / stacked
        ratio = found["peer"] / each
        text = f"{each:.2f} ms, {ratio:.1f} times faster ({found['alike'] / each:.1f} whole)"
        verdict(f"{dim} features, {what}", text, target, ratio >= target)


def server_step(data):
    """Timed where it stands in a round, with the caches as the clients leave them."""
    run = ours(data, "sofim", 1)
    for _ in range(300):
        run.round()
    whole, step = np.median(run.seconds, axis=0)
    text = f"{1e6 * step:.0f} microseconds, {step / whole:.2%} of a round"
    what = f"{data.train_features.shape[1]} features, SOFIM's server step"
    verdict(what, text, "under 2%", step / whole < 0.02)


def methods(data):
    """fedavg and scaffold take their default of two local steps."""
    found = race({method: ours(data, method, 1).round for method in settings.DIALS}, 5 * REPEATS)
    print("A round over gd's:", ", ".join(f"{m} {x / found['gd']:.2f}" for m, x in found.items()))


def server_memory():
    """NumPy's arrays go through the same rule as tensors, and tracemalloc sees them."""
    vectors = {}
    for dim in 10**4, 10**5, 10**6:
        server, gradient = rules.Server("sofim", rules.Settings()), np.ones(dim)
        tracemalloc.start()
        for _ in range(3):
            server.step(gradient)
        vectors[dim] = tracemalloc.get_traced_memory()[1] / gradient.nbytes
        tracemalloc.stop()
    text = ", ".join(f"{count:.1f} vectors at {dim:,}" for dim, count in vectors.items())
    is_linear = vectors[10**6] <= 1.1 * vectors[10**4]
    verdict("SOFIM's peak memory by dimension", text, "linear", is_linear)


def on_devices():
    """The median wall time of three calls, after one that warms the device up."""
    data, nn = records(512), torch.nn
    module = nn.Sequential(nn.Linear(512, 32), nn.Tanh(), nn.Linear(32, CLASSES))
    mean = {"name": "gaussian-mean", "dim": 20, "sigma": 1}
    clients = [{"n": 1000, "count": 10, "rho": 0.01}]
    study = vt.load({"model": mean, "prior": {"box": 1}, "clients": clients})
    works = {
        "train, digits": partial(vt.train, epsilon=1),
        "train, 512 features": partial(vt.train, data, epsilon=1),
        "train, 512 features, seeded": partial(vt.train, data, epsilon=1, seed=0),
        "train, a module, 5 rounds": partial(vt.train, data, model=module, epsilon=1, rounds=5),
        "compare, 512 features, gd and sofim": partial(vt.compare, data, ["sofim"], epsilon=1),
        "audit": vt.audit,
        "simulate, a Gaussian mean": partial(vt.simulate, study),
    }
    print(f"{torch.get_num_threads()} threads, {torch.cuda.get_device_name()}, {torch.__version__}")
    for name, work in works.items():
        for device in "cpu", "cuda":
            work(device=device)
            print(f"{name}, {device}: {seconds(partial(work, device=device), 3):.3f} s", flush=True)


def on_one_thread():
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Secure RNG|Full backward hook")
    for data in map(records, (64, 512)):
        against_opacus(data)
        server_step(data)
    methods(records(64))
    server_memory()


if __name__ == "__main__":
    on_devices() if sys.argv[1:] == ["devices"] else on_one_thread()
