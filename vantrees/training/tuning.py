"""The same number of candidates for every method, spread evenly over the ranges of its settings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch.quasirandom import SobolEngine

from vantrees.base.checks import Array
from vantrees.base.executors import Row
from vantrees.training.settings import DIALS, STACK_WIDE, Scales, Setting, completed
from vantrees.training.tasks import Task

MOST_STACKED = 32
MOST_STACKED_NUMBERS = 2**24  # that all clients send at once, for all settings
EDGE = 0.1  # of a range, at either end


class Winner(NamedTuple):
    """The best candidate. `edge_gain` is its lead over the best that is on none of its `edges`."""

    multiples: Setting
    accuracy: float
    edges: tuple[str, ...]
    edge_gain: float


class Search:
    """Candidates at the points of a Sobol sequence. The learning rate gets its evenest axis."""

    def __init__(
        self, method: str, candidates: int, scales: Scales, clients: int, seed: int
    ) -> None:
        spans = {key: dial.span for key, dial in reversed(DIALS[method].items()) if dial.span}
        self.keys = list(spans)
        points = SobolEngine(len(spans)).draw(candidates).double().numpy()  # type: ignore[no-untyped-call]
        self.points: Array = points + 0.5 / 2 ** (candidates - 1).bit_length()  # the cells' centres
        low, high = np.array(list(spans.values())).T
        values = low * (high / low) ** self.points
        self.multiples = [dict(zip(spans, row, strict=True)) for row in values.tolist()]
        settings = [completed(method, scales, {}, multiples) for multiples in self.multiples]
        most = min(max(MOST_STACKED_NUMBERS // (clients * scales.size), 1), MOST_STACKED)
        self.stacks = _stacks(settings, most)
        self.tasks = [
            Task(method, tuple(settings[candidate] for candidate in stack), seed, is_final=False)
            for stack in self.stacks
        ]

    def best(self, rows: Sequence[Row], at: int, records: int) -> Winner:
        """By the accuracy after round `at`, and then over the rounds. Diverged ones come last."""
        order = np.argsort(np.concatenate(self.stacks))
        hits = np.concatenate([row["hits"] for row in rows])[order, :at]
        diverged = np.concatenate([row["diverged"] for row in rows])[order]
        ranking = np.lexsort((-hits.sum(axis=1), -hits[:, -1], diverged))
        best, accuracy = ranking[0], hits[:, -1] / records
        is_near = np.abs(self.points - self.points[best].round()) < EDGE
        inner = ranking[~is_near[ranking][:, is_near[best]].any(axis=1)]
        edges = tuple(key for key, near in zip(self.keys, is_near[best], strict=True) if near)
        gain = accuracy[best] - accuracy[inner[0]] if len(inner) else 0.0
        return Winner(self.multiples[best], float(accuracy[best]), edges, float(gain))


def _stacks(settings: Sequence[Setting], most: int) -> list[list[int]]:
    alike: dict[object, list[int]] = {}
    for candidate, setting in enumerate(settings):
        alike.setdefault(tuple(map(setting.get, STACK_WIDE)), []).append(candidate)
    return [group[i : i + most] for group in alike.values() for i in range(0, len(group), most)]
