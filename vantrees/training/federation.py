"""What all runs of an experiment share: the data, the clients, the budget and the model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.datasets import Dataset, load_dataset
from vantrees.datasets.dataset import HeldOut
from vantrees.privacy import accountant
from vantrees.tensors import devices
from vantrees.tensors.precision import full_precision
from vantrees.training import settings
from vantrees.training.linear import LinearHead
from vantrees.training.modules import ModuleModel, check_module
from vantrees.training.splits import Split, split

STARTS = ("zero", "random")
HELD_OUT = 10  # one training record in so many validates
PROBED = 8  # test records, on which a journal tells one module from another


class Seeds(NamedTuple):
    """Independent streams. With one seed, all methods share the split, the start and the noise.

    Without a seed the noise has none. The rest need no secrecy, and are those of the seed 0.
    """

    split: int
    start: int
    noise: int | None
    validation: int

    @classmethod
    def of(cls, seed: int | None) -> "Seeds":
        seeds = cls(*np.random.SeedSequence(seed or 0).generate_state(4).tolist())
        return seeds._replace(noise=None) if seed is None else seeds


@dataclass(frozen=True)
class Conditions:
    """The data set named `data` has `records` to share among the `clients`, and `test_records`.

    The model has this many `parameters`, and its `start` is "zero", "random" or "given".
    `dirichlet` is None for an IID split. `epsilon`, `delta`, `rounds` and `clip` are as given.
    `seed` is None if the noise came from the system's entropy, and only then is a result `private`.
    """

    data: str
    records: int
    test_records: int
    parameters: int
    clients: int
    dirichlet: float | None
    epsilon: float
    delta: float
    rounds: int
    clip: float
    start: str
    seed: int | None
    device: str

    @property
    def private(self) -> bool:
        return self.seed is None


@dataclass(frozen=True, eq=False)
class Experiment:
    data: Dataset
    epsilon: float
    delta: float
    rounds: int
    clip: float
    clients: int
    dirichlet: float | None
    start: str
    module: torch.nn.Module | None
    device: torch.device
    mu: float

    @classmethod
    def of(cls, data: Any, *, model: Any, device: Any, start: Any, **given: Any) -> "Experiment":
        """From what a user gave, checked."""
        mu, dirichlet = accountant.mu_for(given["epsilon"], given["delta"]), given["dirichlet"]
        if model is not None and start is not None:
            raise InputError("start is for the linear head: a model starts from its own weights.")
        federation = cls(
            epsilon=float(given["epsilon"]),
            delta=float(given["delta"]),
            rounds=checks.whole("rounds", given["rounds"], most=limits.TRAINING_ROUNDS),
            clip=settings.length("clip", given["clip"]),
            clients=checks.whole("clients", given["clients"]),
            dirichlet=None if dirichlet is None else settings.length("dirichlet", dirichlet),
            start=checks.choice("start", "zero" if start is None else start, STARTS)
            if model is None
            else "given",
            module=model,
            device=devices.chosen(device),
            data=load_dataset(data),
            mu=mu,
        )
        if model is not None:
            with full_precision(federation.device):
                check_module(model, federation.dim, federation.data.classes, federation.device)
        return federation

    @property
    def dim(self) -> int:
        return int(self.data.train_features.shape[1])

    def model(self) -> LinearHead | ModuleModel:
        if self.module is None:
            return LinearHead(self.dim, self.data.classes, self.device)
        return ModuleModel(self.module, self.device)

    def split(self, seed: int | None) -> Split:
        data, rng = self.data, np.random.default_rng(Seeds.of(seed).split)
        counts = np.ones(data.classes)  # one more of each, since a small test set may lack a class
        if not isinstance(data, HeldOut):
            counts += np.bincount(data.test_labels, minlength=data.classes)
        return split(data.train_labels, counts / counts.sum(), self.clients, self.dirichlet, rng)

    def checked_method(self, name: object) -> str:
        method = checks.choice("method", name, settings.DIALS)
        each = self.model().size
        if method in settings.NEED_FEATURES:
            if self.module is not None:
                raise InputError(
                    f"{method} takes its curvature from the features of the linear head, "
                    "so it cannot train another model. Choose another method."
                )
            each += (self.dim + 1) ** 2
        if self.clients * each > limits.SENT_NUMBERS:
            raise InputError(
                f"{method} needs {each:,} numbers for each of {self.clients:,} clients, over the "
                f"limit of {limits.SENT_NUMBERS:,} in all. Use fewer clients, features or weights."
            )
        return method

    def scales(self, seed: int | None) -> settings.Scales:
        """They rest on the sizes, the budget and the features' length, which are all public."""
        sizes = np.array(self.split(seed).sizes, dtype=float)
        test, size = self.data.test_features, self.model().size
        if isinstance(self.data, HeldOut):
            square = self.data.length**2
        else:
            square = float(np.einsum("ij,ij->", test, test, dtype=float) / len(test))
        variance = self.rounds * (2 * self.clip / self.mu) ** 2
        noise = size * variance * float(np.mean(sizes**-2)) / self.clients
        return settings.Scales(
            (square + 1) ** 0.5, self.dim + 1, self.clip, self.rounds, size, noise
        )

    def for_tuning(self, seed: int) -> "Experiment":
        """A part of the training records takes the place of the test set."""
        features, labels = self.data.train_features, self.data.train_labels
        if len(labels) < HELD_OUT:
            raise InputError(f"tuning needs {HELD_OUT} training records; found {len(labels)}.")
        order = np.random.default_rng(Seeds.of(seed).validation).permutation(len(labels))
        held, kept = np.split(order, [len(labels) // HELD_OUT])
        parts = features[kept], labels[kept], features[held], labels[held]
        return replace(self, data=Dataset(*parts, classes=self.data.classes, name=self.data.name))

    def conditions(self, seed: int | None) -> Conditions:
        same = "clients", "dirichlet", "epsilon", "delta", "rounds", "clip", "start"
        return Conditions(
            data=self.data.name,
            records=len(self.data.train_labels),
            test_records=len(self.data.test_labels),
            parameters=self.model().size,
            seed=seed,
            device=self.device.type,
            **{key: getattr(self, key) for key in same},
        )

    def content(self) -> tuple[object, ...]:
        """All that a run depends on, in a form that has the same digest in every process."""
        version = str(torch.__version__)  # another may draw other noise from the same seed
        if self.module is None:
            return self, version
        model, cpu = ModuleModel(self.module, self.device), torch.device("cpu")
        # Its code and attributes show only in what it computes. Zero weights could hide them.
        start = model.start(None)
        moved = start + devices.Random(0, cpu, torch.float32).normal(start.shape).to(start) / 100
        with torch.no_grad(), full_precision(self.device):
            probe = torch.asarray(self.data.test_features[:PROBED], device=self.device)
            tensors = model.logits(moved[None], probe), *model.module.parameters()
            arrays = [x.detach().cpu().double().numpy() for x in (*tensors, *self.module.buffers())]
        return replace(self, module=None), version, repr(self.module), arrays, list(model.trained)
