"""Plain private gradient descent, with any of the server's rules.

Each parameter is put in units of its pooled information, as standardising the covariates does.
Beyond that it ignores geometry: one clip for all directions, and one step size.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from vantrees.base.checks import Array
from vantrees.models.laws import Categorical, Law, Linear, Normal
from vantrees.models.records import Records
from vantrees.numerics.arrays import Batch, like
from vantrees.protocols.outline import Outline
from vantrees.protocols.protocol import Protocol, Rounds, Tuning, Work
from vantrees.protocols.server_rules import Server, Settings
from vantrees.protocols.site import Sum

ROUNDS = 20
RATIO = 2.5  # between neighbouring clips, and neighbouring steps
MOST_REHEARSALS = 24
MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))


@dataclass(frozen=True, eq=False)
class Descent(Protocol):
    """Gradients reach the rule in units of the clip. The estimate averages the later iterates."""

    method: str
    turns: int
    units: Array
    weights: Array
    penalty: Array
    clip: float
    step: float
    takes_rounds = takes_method = True

    @staticmethod
    def fits(outline: Outline) -> bool:
        """Its steps would leave the simplex."""
        return not isinstance(outline.law, Categorical)

    @staticmethod
    def is_default(outline: Outline) -> bool:
        """Means and functions have a plainer protocol to compare with."""
        return isinstance(outline.law, Linear) or not isinstance(outline.law, Normal)

    @staticmethod
    def work(outline: Outline, rounds: int | None) -> Work:
        return Work(rounds or ROUNDS, MOST_REHEARSALS)

    @property
    def rounds(self) -> int:
        return self.turns

    @staticmethod
    def site(law: Law, records: Records, theta: Batch, units: Batch) -> Batch:
        return law.score(records, theta, (records.factor * units).T)

    def server(self, start: Batch) -> Rounds:
        rule = Server(self.method, Settings())
        units, penalty = like(start, self.units), like(start, self.penalty)
        clips = [self.clip * math.sqrt(entry.n // entry.units) for entry in self.outline.entries]
        point, total, averaged = 0 * start, 0 * start, (self.turns + 1) // 2
        for turn in range(self.turns):
            public = {"theta": start + point * units, "units": units}
            sent = yield {
                place: Sum(clip=clip, share=1 / self.turns, public=public)
                for place, clip in enumerate(clips)
            }
            gradient = point @ penalty
            for place, weight in enumerate(self.weights.tolist()):
                gradient -= weight * sent[place].values.sum(axis=1)
            point = point - self.step * rule.step(gradient / self.clip)
            if turn >= self.turns - averaged:
                total += point
        return start + total / averaged * units

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> "Descent":
        """With the clip and the step that a search on rehearsals ends at."""
        first = cls._untuned(outline, tuning.method or "gd", tuning.rounds or ROUNDS)

        def at(clips: int, steps: int) -> "Descent":
            # A small clip shrinks the data's gradient, so the prior's shrinks with it.
            clip, penalty = first.clip * RATIO**clips, first.penalty * min(0.7 * RATIO**clips, 1)
            return replace(first, clip=clip, step=first.step * RATIO**steps, penalty=penalty)

        @cache
        def risk(place: tuple[int, int]) -> float:
            return tuning.rehearse(at(*place))

        place, moves = (0, 0), list(MOVES)
        while risk.cache_info().currsize < MOST_REHEARSALS:
            for move in moves:
                if risk(other := (place[0] + move[0], place[1] + move[1])) < risk(place):
                    place, moves = other, [move, *MOVES]
                    break
            else:
                break
        return at(*place)

    @classmethod
    def _untuned(cls, outline: Outline, method: str, turns: int) -> Self:
        entries, inverse = outline.entries, np.linalg.pinv(outline.root, 0)
        weights = np.array([entry.weight() for entry in entries])
        worth = weights * [entry.count * entry.n for entry in entries]
        prior = inverse.T @ inverse / worth.sum()
        shares = outline.law.variance * worth / worth.sum()
        pooled = sum(s * e.factor.T @ e.factor for s, e in zip(shares, entries, strict=True))
        units = 1 / np.sqrt(np.diag(pooled + prior))
        pooled, prior = (matrix * np.outer(units, units) for matrix in (pooled, prior))
        length = math.sqrt(np.trace(pooled))
        step = length / float(np.linalg.eigvalsh(pooled + prior)[-1])
        return cls(outline, method, turns, units, weights / worth.sum(), prior, length, step)
