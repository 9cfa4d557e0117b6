"""Runs a protocol on two data sets that differ in one unit, and listens before the noise."""

import math
from typing import NamedTuple

import numpy as np

from vantrees.models.laws import Categorical, Logistic
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.site import Site

TRIALS = 40


class Audit(NamedTuple):
    """The largest move as a share of its sensitivity, and each private entry's share spent."""

    moved: float
    spent: list[float]


class Overheard(Site):
    """Keeps each request, and each sum with its sensitivity and the std of its noise."""

    def __init__(self, *arguments):
        self.asked, self.sums = [], []
        super().__init__(*arguments)

    def _open(self, *arguments):
        super()._open(*arguments)
        real = self._channel.release

        def release(values, sensitivity, share):
            sent = real(values, sensitivity, share)
            self.sums.append((np.asarray(values), sensitivity, sent.std.item()))
            return sent

        self._channel.release = release

    def answer(self, half, request):
        self.asked.append((half, request))
        return super().answer(half, request)

    def spent(self):
        """By the noise that was added. Subsets are no sum, and have a test of their own."""
        if not self.sums:
            return float(self._channel.accountant.mu[0] / self.entry.level) ** 2
        ratios = [(size / std / self.entry.level, sums.shape[-1]) for sums, size, std in self.sums]
        if self.entry.is_pure:
            return sum(ratio * math.sqrt(entries + 1) for ratio, entries in ratios)
        return sum(ratio**2 for ratio, _ in ratios)


def neighbours(law, entry, held, random):
    """Two data sets that differ in one unit, as far as they can: opposite, and far out."""
    unit = slice(None) if entry.unit == "client" else slice(1)
    for sign in 1, -1:
        z, y = random.tensor(held.z) if entry.is_random else held.z, random.tensor(held.y)
        if isinstance(law, Categorical):
            y[:, :, unit] = random.tensor(np.eye(entry.rank)[sign])
        elif isinstance(law, Logistic):
            y[:, :, unit] = float(sign > 0 or entry.is_random)
        else:
            y[:, :, unit] = sign * 1e9
        if entry.design == "gaussian" and isinstance(law, Logistic):
            z[:, :, unit] *= sign * 1e3
        elif entry.is_random:
            z[:, :, unit] = z[:, :, [sign]]
        yield held._replace(z=z, y=y)


def audited(scenario, run, random=None):
    law, random, pairs = scenario.outline.law, random or Seeded(0), []
    theta = random.tensor(scenario.draw(TRIALS, np.random.default_rng(0)))
    for entry in scenario.entries:
        held = law.draw(entry, (TRIALS, entry.count, entry.n), theta, random)
        pairs.append(
            [Overheard(entry, law, r, random) for r in neighbours(law, entry, held, random)]
        )
    run([first for first, _ in pairs], random.tensor(np.tile(scenario.centre, (TRIALS, 1))))
    moved, spent = 0.0, []
    for first, second in (pair for pair in pairs if pair[0].entry.level < math.inf):
        for half, request in first.asked:
            second.answer(half, request)
        for (sums, sensitivity, _), (changed, *_) in zip(first.sums, second.sums, strict=True):
            # A replacement is two steps of add-remove.
            allowed = sensitivity * 2 / first.entry.steps
            moved = np.maximum(moved, np.linalg.norm(sums - changed, axis=-1).max() / allowed)
        spent.append(first.spent())
    return Audit(moved, spent)
