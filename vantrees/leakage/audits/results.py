"""An audit by simulation: how soon gradient matching recovers records, under each mechanism."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from vantrees.base import checks, limits, storage
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, needs_extra
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.leakage.audits.measures import Measurement, measured
from vantrees.leakage.mechanisms import LEVELS, MECHANISMS, grid

if TYPE_CHECKING:
    import torch

HIDDEN, ITERATIONS = 16, 200
BATCH = 10**7  # floats in one batch of attacks


@dataclass(frozen=True, eq=False)
class Audit(Shown):
    """`rows` has the attack on the bare gradient, and then on each mechanism at each level.

    The model has `size` parameters. Each of the `trials` attacked one of the `records` for that
    many `iterations`, and aimed at the error `tau`. `blind_error` is that of guessing the mean
    record.
    """

    size: int
    tau: float
    blind_error: float
    trials: int
    iterations: int
    device: str
    rows: tuple[Measurement, ...] = field(repr=False)
    records: Array = field(repr=False)

    @property
    def _failures(self) -> int:
        """The mechanisms and levels under which the attack did not reach tau."""
        return sum(row.complexity is None for row in self.rows[1:])

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw some records, and their reconstructions under each mechanism and level."""
        return shown.plot(self, path)


@contextmanager
def _with_gradients() -> Iterator[None]:
    """In a caller's inference mode, older versions of PyTorch find every gradient to be zero."""
    with needs_extra("train"):
        import torch
    with torch.inference_mode(False):
        yield


@_with_gradients()
def audit(
    model: "torch.nn.Module | int" = HIDDEN,
    data: Any = "digits",
    *,
    mechanisms: Sequence[str] = tuple(MECHANISMS),
    levels: Sequence[float] = LEVELS,
    delta: float = 1e-5,
    tau: float | None = None,
    trials: int = 24,
    iterations: int = ITERATIONS,
    seed: int = 0,
    device: "str | torch.device" = "auto",
    progress: Callable[[int, int], None] | None = None,
) -> Audit:
    """Release the unit gradients of `trials` test records, and attack each release.

    `model` is a `torch.nn.Module` from rows of features to class scores; a number stands for a
    network with that many hidden units. `data` is what `load_dataset` takes, and the attacker knows
    its training records. Each of the `mechanisms` runs at each epsilon in `levels`, and only
    "gaussian" uses `delta`. An attack takes `iterations` steps, which `progress` counts, and aims
    at the mean error `tau`: by default half that of guessing the mean record.
    """
    from vantrees.datasets import load_dataset
    from vantrees.leakage.audits import inversion
    from vantrees.tensors import devices

    trials, iterations = checks.whole("trials", trials), checks.whole("iterations", iterations, 2)
    tau = None if tau is None else checks.scale("tau", tau)
    random, dataset = devices.Random(seed, devices.chosen(device)), load_dataset(data)
    known, rng = random.tensor(dataset.train_features), np.random.default_rng(seed)
    network = inversion.network(known.shape[1], model, dataset.classes, seed)
    with inversion.trying_the_model(known.shape[1]):
        gradients = inversion.Gradients(network, random.device)
    releasers = [None, *grid(mechanisms, levels, gradients.size, delta)]
    floats = trials * (10 * gradients.size + iterations * known.shape[1])
    if floats > limits.AUDIT_NUMBERS:
        raise InputError(
            f"one mechanism's attacks would take {floats:.1e} numbers; the limit is "
            f"{limits.AUDIT_NUMBERS:.0e}. Take fewer trials or iterations."
        )
    picked = np.resize(rng.permutation(len(dataset.test_labels)), trials)
    records = random.tensor(dataset.test_features[picked])
    labels = random.tensor(dataset.test_labels[picked]).long()
    with inversion.trying_the_model(known.shape[1]):
        exact = gradients(records, labels)
        inversion.check_attackable(gradients, exact, labels, known)
    truth = exact.cpu().numpy()
    blind = float((records - known.mean(dim=0)).norm(dim=1).mean())
    tau = tau or checks.scale("half the error of guessing the mean record", blind / 2)

    together, done = max(BATCH // floats, 1), count(1)
    batches = [releasers[i : i + together] for i in range(0, len(releasers), together)]
    show, rows = progress or (lambda done, total: None), []
    for batch in batches:
        sent = np.array([each.sample(truth, seed=rng) if each else truth for each in batch])
        all_labels = labels.repeat(len(batch))
        path = inversion.iterates(
            gradients,
            random.tensor(sent).flatten(end_dim=1),
            all_labels,
            known,
            iterations,
            lambda: show(next(done), iterations * len(batches)),
        )
        *courses, ends = inversion.trace(gradients, path, records.repeat(len(batch), 1), all_labels)
        parts = [course.cpu().numpy().reshape(iterations, -1, trials) for course in courses]
        if not np.isfinite(parts).all():
            raise InputError("the model's gradient is not finite everywhere in the data's range.")
        for place, each in enumerate(batch):
            distances = np.linalg.norm(sent[place] - truth, axis=1)
            errors, gaps, regrets = (part[:, place] for part in parts)
            last = ends[place * trials : (place + 1) * trials].cpu().numpy().copy()
            rows.append(measured(each, tau, distances, errors, gaps, regrets, last))
    described = gradients.size, tau, blind, trials, iterations, str(random.device)
    return Audit(*described, tuple(rows), records.cpu().numpy())
