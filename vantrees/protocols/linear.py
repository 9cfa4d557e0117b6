"""Protocols for models with a linear mean: clipped scores, combined by a Kalman filter.

In each round a client sends a view of its scores at the current estimate. The server undoes the
clip's shrinkage, weighs each client by its noise and sampling error, and shrinks toward the prior.
Views, clips and gains follow from the public model alone, before any record is drawn.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import solve_triangular

from vantrees.base.checks import Array
from vantrees.models.laws import Law, Normal
from vantrees.models.records import Records
from vantrees.numerics.arrays import Batch, like
from vantrees.protocols import views
from vantrees.protocols.calibration import Sample
from vantrees.protocols.outline import Entry, Outline
from vantrees.protocols.protocol import TYPICAL_ROUNDS, Protocol, Rounds, Tuning, Work
from vantrees.protocols.site import Sum

ROUNDS = (1, 2, 3, 4, 6, 9, 14, 20)
PILOT_SHARES = (0.12, 0.3, 0.55)  # of the budget, for all rounds but the last
WORTHWHILE = 0.97

# From an entry, the root of its error's covariance, the precision that a round can add, and
# whether the round is the last.
Viewer = Callable[[Entry, Array, float, bool], Array]


class Step(NamedTuple):
    """One entry's part in a round. The server keeps a summary of all that the entry has sent:
    `merge` updates that, and `gain` turns it into a term of the estimate."""

    view: Array
    clip: float
    slope: Array
    merge: Array
    gain: Array


class Schedule(NamedTuple):
    """The risk that is `predicted`, and each round's share of the budget and steps."""

    predicted: float
    shares: Sequence[float]
    steps: Sequence[Sequence[Step]]


@dataclass(frozen=True, eq=False)
class Filter(Protocol):
    """The variants differ only in the views that they plan."""

    schedule: Schedule
    takes_rounds = True

    @staticmethod
    def is_default(outline: Outline) -> bool:
        return True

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
                place: Sum(clip=step.clip, share=share, public={"theta": theta, "view": step.view})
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

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        best = _best(outline, _samples(outline), lambda e, *_: np.eye(e.rank), tuning.rounds)
        return cls(outline, best)


class GeometryAware(Filter):
    """The least certain predictions in the pilot rounds, and then the solver's allocation."""

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Normal)

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        def view(entry: Entry, root: Array, precision: float, is_last: bool) -> Array:
            if entry.level == math.inf:
                return np.eye(entry.rank)
            return views.allocated(entry) if is_last else views.uncertain(root, precision)

        return cls(outline, _best(outline, _samples(outline), view, tuning.rounds))


class Projection(Filter):
    """The first basis functions, as many as give the least predicted risk."""

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Normal) and "basis" in outline.law.designs

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        samples = _samples(outline)

        def at(size: int, rounds: int | None) -> Schedule:
            return _best(outline, samples, lambda entry, *_: views.leading(entry, size), rounds)

        sizes = {min(int(size) | 1, outline.dim) for size in np.geomspace(1, outline.dim, 10)}
        best = min(sorted(sizes), key=lambda size: at(size, 2).predicted)
        return cls(outline, at(best, tuning.rounds))


def schedules(rounds: int) -> Iterator[list[float]]:
    """Shares of the budget. Each pilot round gets more than the one before."""
    if rounds == 1:
        yield [1.0]
        return
    for pilot in PILOT_SHARES:
        yield [*(pilot * 2 * t / (rounds * (rounds - 1)) for t in range(1, rounds)), 1 - pilot]


def _samples(outline: Outline) -> list[Sample]:
    return [Sample(outline, entry) for entry in outline.entries]


def _best(outline: Outline, samples: list[Sample], view: Viewer, rounds: int | None) -> Schedule:
    """The schedule with the least predicted risk. More rounds must be worth their while."""
    planned = partial(_planned, outline, samples, view)
    found: list[tuple[float, list[float]]] = []
    for count in [rounds] if rounds else ROUNDS:
        found.append(min((planned(shares).predicted, shares) for shares in schedules(count)))
        if len(found) > 3 and found[-1][0] > 0.999 * found[-3][0]:
            break
    return planned(next(shares for risk, shares in found if WORTHWHILE * risk <= min(found)[0]))


def _planned(
    outline: Outline, samples: list[Sample], view: Viewer, shares: Sequence[float]
) -> Schedule:
    """A square-root information filter, in units where the prior has covariance I."""
    entries, scales = outline.entries, outline.root
    size = scales.shape[1]
    factors = [entry.factor @ scales for entry in entries]
    total = sum(entry.count * entry.n * entry.weight() for entry in entries)
    # A summary measures these rows of factor theta + sampling error, with noise N(0, I).
    measured: list[Array] = [np.zeros((0, entry.rank)) for entry in entries]
    root, steps = np.eye(size), []
    for turn, share in enumerate(shares):
        parts, blocks = [], []
        for place, (entry, sample) in enumerate(zip(entries, samples, strict=True)):
            error = factors[place] @ root
            reach = total * share * entry.rank / (1 + np.sum(error**2) / entry.rank)
            rows = view(entry, error, reach, turn == len(shares) - 1)
            clip, slope, merge = 0.0, rows, rows
            if len(rows):
                clip, slope, noise = sample.response(rows, error, share, total)
                whiten = solve_triangular(noise, np.eye(len(rows)), trans="T")
                old = len(measured[place])
                stack = np.vstack([measured[place], whiten @ slope])
                left, lengths, right = np.linalg.svd(stack, full_matrices=False)
                measured[place] = lengths[:, None] * right
                merge = np.hstack([left.T[:, :old], left.T[:, old:] @ whiten])
            spreads = 1 + np.sum(measured[place] ** 2, axis=1) * sample.variance / entry.n
            weights = np.sqrt(entry.count / spreads)
            blocks.append(weights[:, None] * measured[place] @ factors[place])
            parts.append((rows, clip, slope, merge, weights))
        orthogonal, upper = np.linalg.qr(np.vstack([*blocks, np.eye(size)]))
        root = solve_triangular(upper, np.eye(size))
        ends = np.cumsum([len(block) for block in blocks])
        gains = np.split(scales @ root @ orthogonal.T, ends, axis=1)
        steps.append([Step(*part[:4], g * part[4]) for part, g in zip(parts, gains, strict=False)])
    return Schedule(float(np.sum((outline.loss @ scales @ root) ** 2)), shares, steps)
