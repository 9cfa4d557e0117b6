"""The rounds of one run, for a stack of settings at once."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from vantrees.protocols.releases import Channel
from vantrees.tensors.devices import Random, Secret
from vantrees.tensors.precision import full_precision
from vantrees.training.clients import Cohort, SharedDraws
from vantrees.training.federation import Experiment, Seeds
from vantrees.training.methods import METHODS
from vantrees.training.settings import Setting
from vantrees.training.tiles import tile_rows, tiled

BYTES = 4  # of a number that a client holds or sends
DIVERGED = 10  # times the loss at the start, or of a guess if that is higher


class Scores(NamedTuple):
    """On the test set. Each has a row for each setting."""

    hits: torch.Tensor  # by round, the number of records classified rightly
    correct: torch.Tensor  # by record, after the last round
    losses: torch.Tensor  # by record, the cross-entropy after the last round
    diverged: torch.Tensor


class Run:
    """Nothing here reads a value back from the device."""

    def __init__(
        self, federation: Experiment, method: str, stack: Sequence[Setting], seed: int | None
    ) -> None:
        data, device, seeds = federation.data, federation.device, Seeds.of(seed)
        self.federation, self.model = federation, federation.model()
        tensor, (shares, sizes) = partial(torch.asarray, device=device), federation.split(seed)
        self.test_inputs = self.model.inputs(tensor(data.test_features))
        self.test_labels = tensor(data.test_labels)
        inputs = self.model.inputs(tensor(data.train_features))
        rows = tile_rows(self.model.footprint(len(stack)), device)
        source = Secret if seeds.noise is None else partial(SharedDraws, seeds.noise)
        noise = source(device, torch.float32)
        self.clients = Cohort(
            self.model,
            tiled(inputs, tensor(data.train_labels), shares, rows),
            noise.tensor(sizes)[:, None],
            federation.dirichlet is not None,
            federation.clip,
            federation.rounds,
            Channel(np.full(len(shares), federation.mu), noise),
        )
        self.method = METHODS[method](method, self.clients, stack)
        draws = Random(seeds.start, device, torch.float32) if federation.start == "random" else None
        self.weights = self.model.start(draws).double().expand(len(stack), -1)
        self.sent = self.method.sent_once  # numbers, by each client
        self.seconds: list[tuple[float, float]] = []  # by round: in all, and of the method's step

    def round(self) -> None:
        began = self._clock()
        # Inference mode makes each call cheaper, but is not meant for a module's gradients.
        with torch.inference_mode() if self.federation.module is None else torch.no_grad():
            release = self.method.send(self.weights)
            gradient = release.mean().double()
            received = self._clock()
            step = self.method.step(gradient)
            stepped = self._clock()
            self.weights = self.weights - self.method.learning_rate * step
        self.sent += release.values.shape[-1]
        self.seconds.append((self._clock() - began, stepped - received))

    def finish(self, progress: Callable[[int, int], None] | None = None) -> Scores:
        """All the rounds, with a test after each."""
        rounds, guess = self.federation.rounds, math.log(self.federation.data.classes)
        with torch.no_grad(), full_precision(self.federation.device):
            limit = DIVERGED * self._losses(self._logits()).mean(dim=1).clamp(min=guess)
            # Allocated once: a small tensor kept from each round would pin freed memory.
            hits = self.test_labels.new_empty(len(self.weights), rounds, dtype=torch.int64)
            for done in range(1, rounds + 1):
                self.round()
                logits = self._logits()
                largest, predicted = logits.max(dim=1)  # ten times faster than argmax on a CPU
                correct = (predicted == self.test_labels) & largest.isfinite()
                hits[:, done - 1] = correct.sum(dim=1)
                if progress:
                    progress(done, rounds)
            loss = (losses := self._losses(logits)).mean(dim=1)
        return Scores(hits, correct, losses, ~(loss.isfinite() & (loss <= limit)))

    def noise_std(self) -> float:
        """On a client's clipped sum, for a run of one setting."""
        return float(self.method.sensitivity) / (self.federation.mu * math.sqrt(self.method.share))

    def costs(self) -> dict[str, float]:
        """For one client: what it holds besides its records, and what it sends in a mean round."""
        return {
            "client_bytes": BYTES * self.method.held,
            "sent_bytes": BYTES * self.sent / len(self.seconds),
        }

    def _logits(self) -> torch.Tensor:
        return self.model.logits(self.weights.float(), self.test_inputs)

    def _losses(self, logits: torch.Tensor) -> torch.Tensor:
        labels = self.test_labels.expand(len(logits), -1)
        return torch.nn.functional.cross_entropy(logits, labels, reduction="none").double()

    def _clock(self) -> float:
        if self.federation.device.type == "cuda":
            torch.cuda.synchronize(self.federation.device)
        return time.perf_counter()
