"""Protocols for models with a linear mean: clipped scores, combined by a Kalman filter.

In each round a client sends a view of its scores at the current estimate. The server undoes the
clip's shrinkage, weighs each client by its noise and sampling error, and shrinks toward the prior.
Views, clips and gains follow from the public model alone, before any record is drawn.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from vantrees.base.checks import Array
from vantrees.models.laws import Law, Normal
from vantrees.models.records import Records
from vantrees.numerics.arrays import Batch, like
from vantrees.protocols import views
from vantrees.protocols.calibration import Sample
from vantrees.protocols.outline import Entry, Outline
from vantrees.protocols.protocol import TYPICAL_ROUNDS, Protocol, Rounds, Tuning, Work
from vantrees.protocols.refining import refined
from vantrees.protocols.schedules import ROUNDS, Schedule, best
from vantrees.protocols.site import Sum

LONG_TAILS = 1.2  # pure noise leaves more trials behind than the predicted risk counts


@dataclass(frozen=True, eq=False)
class Filter(Protocol):
    """The variants differ only in the views that they plan."""

    schedule: Schedule
    takes_rounds = True

    @staticmethod
    def is_default(outline: Outline) -> bool:
        return True

    @staticmethod
    @abstractmethod
    def plan(outline: Outline, samples: list[Sample], rounds: int | None) -> Schedule:
        """With each entry's `samples`, and of so many `rounds` if any are asked for."""

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        """With pure noise, if that may be used and has clearly less predicted risk."""
        usual, *pure = (
            cls.plan(one, [Sample(one, entry) for entry in one.entries], tuning.rounds)
            for one in outline.by_noise()
        )
        chosen = next((one for one in pure if LONG_TAILS * one.predicted < usual.predicted), usual)
        return cls(chosen.outline, chosen)

    @staticmethod
    def work(outline: Outline, rounds: int | None) -> Work:
        return Work(rounds or TYPICAL_ROUNDS, planned=rounds or max(ROUNDS))

    @property
    def rounds(self) -> int:
        return len(self.schedule.shares)

    @staticmethod
    def site(law: Law, records: Records, theta: Batch, view: Batch) -> Batch:
        return law.score(records, theta, view)

    def server(self, start: Batch) -> Rounds:
        xp, entries = array_namespace(start), self.outline.entries
        shift, summaries = xp.zeros_like(start), [start[:, :0] for _ in entries]
        for share, steps in zip(self.schedule.shares, self.schedule.steps, strict=True):
            theta = start + shift
            sent = yield {
                place: Sum(
                    clip=step.clip,
                    share=share,
                    is_pure=entries[place].is_pure,
                    public={"theta": theta, "view": step.view},
                )
                for place, step in enumerate(steps)
                if len(step.view)
            }
            for place, release in sent.items():
                step, at = steps[place], shift @ like(start, entries[place].factor).T
                measured = release.mean() + at @ like(start, step.slope).T
                both = xp.concat([summaries[place], measured], axis=1)
                summaries[place] = both @ like(start, step.merge).T
            pairs = zip(summaries, steps, strict=True)
            shift = sum(summary @ like(start, step.gain).T for summary, step in pairs)
        return start + shift


class ClippedMean(Filter):
    """All directions, with equal weights."""

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Normal) and outline.law.designs == ("identity",)

    @staticmethod
    def plan(outline: Outline, samples: list[Sample], rounds: int | None) -> Schedule:
        return best(outline, samples, lambda entry, *_: np.eye(entry.rank), rounds)


class GeometryAware(Filter):
    """The least certain predictions in the pilot rounds, and then the solver's allocation. From
    that start, all rounds are refined together."""

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Normal)

    @staticmethod
    def plan(outline: Outline, samples: list[Sample], rounds: int | None) -> Schedule:
        def view(entry: Entry, root: Array, precision: float, left: int) -> Array:
            if entry.level == math.inf:
                return np.eye(entry.rank)
            return views.uncertain(root, precision) if left else views.allocated(entry)

        return refined(best(outline, samples, view, rounds), samples)


class Projection(Filter):
    """The first basis functions, as many as give the least predicted risk."""

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Normal) and "basis" in outline.law.designs

    @staticmethod
    def plan(outline: Outline, samples: list[Sample], rounds: int | None) -> Schedule:
        def at(size: int, rounds: int | None) -> Schedule:
            return best(outline, samples, lambda entry, *_: views.leading(entry, size), rounds)

        sizes = {min(int(size) | 1, outline.dim) for size in np.geomspace(1, outline.dim, 10)}
        return at(min(sorted(sizes), key=lambda size: at(size, 2).predicted), rounds)
