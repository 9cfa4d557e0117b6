"""The geometry-aware protocol for logistic regression.

A client weighs each record by its covariates alone, so that its score stays within the clip and
keeps mean zero at the truth. The server fits the releases by Gauss-Newton, on public covariates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from array_api_compat import array_namespace

from vantrees.base.checks import Array
from vantrees.models.laws import Law, Logistic
from vantrees.models.records import Records
from vantrees.numerics import arrays
from vantrees.numerics.arrays import Batch, like, sigmoid
from vantrees.protocols.calibration import Sample, public_design
from vantrees.protocols.descent import MOST_REHEARSALS
from vantrees.protocols.linear import GeometryAware
from vantrees.protocols.outline import Outline
from vantrees.protocols.protocol import TYPICAL_ROUNDS, Protocol, Rounds, Tuning, Work
from vantrees.protocols.releases import Release, clip_factors
from vantrees.protocols.schedules import Schedule
from vantrees.protocols.site import NO_CLIP, Sum

ROUNDS = (1, 2, 3)
CLIPS = (0.25, 0.45, 0.8)  # times the typical length of a row; a residual is about 1/2
ITERATIONS = 6
PUBLIC_ROWS = 1024  # that stand for a random design


class Equation(NamedTuple):
    """`target` = sum of `weights` times sigmoid(`offsets` + `rows` u) over the public rows, plus
    N(0, I), where u is theta in units of its prior."""

    target: Batch
    weights: Batch
    rows: Batch
    offsets: Batch


@dataclass(frozen=True, eq=False)
class WeightedScores(Protocol):
    """It takes the views and shares of a linear `schedule`. `designs` has the public rows."""

    schedule: Schedule
    clip: float
    designs: Sequence[Array]
    takes_rounds = True

    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Logistic) and "identity" not in outline.law.designs

    is_default = fits

    @staticmethod
    def work(outline: Outline, rounds: int | None) -> Work:
        holds = (PUBLIC_ROWS + outline.dim) * outline.dim
        return Work(rounds or TYPICAL_ROUNDS, MOST_REHEARSALS, rounds or max(ROUNDS), holds)

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        """With the noise, the schedule and the clip that do best in a rehearsal."""
        designs = [public_design(e, PUBLIC_ROWS if e.is_random else 1) for e in outline.entries]
        candidates = []
        for one in outline.by_noise():
            linear = _linearised(one)
            samples = [Sample(linear, entry) for entry in linear.entries]
            for count in [tuning.rounds] if tuning.rounds else ROUNDS:
                schedule = GeometryAware.plan(linear, samples, count)
                candidates += [cls(one, schedule, clip, designs) for clip in CLIPS]
        return min(candidates, key=tuning.rehearse)

    @property
    def rounds(self) -> int:
        return len(self.schedule.shares)

    @staticmethod
    def site(law: Law, records: Records, theta: Batch, view: Batch, longest: Batch) -> Batch:
        chances = sigmoid(records.predictions(theta))
        seen = records.z @ view.T
        residuals = (records.y - chances) * _weights(seen, chances, longest)
        return records.pulled(residuals, view)

    def server(self, start: Batch) -> Rounds:
        scales = like(start, self.outline.root)
        point, size = 0 * start @ scales, scales.shape[1]
        identity = like(start, np.eye(size))
        upper = array_namespace(start).broadcast_to(identity, (len(start), size, size))
        for turn in range(self.rounds):
            theta = start + point @ scales.T
            asked = (self._request(place, turn, theta) for place in range(len(self.designs)))
            requests = {place: request for place, request in enumerate(asked) if request}
            sent = yield requests
            equations = [self._equation(at, one, sent[at], upper) for at, one in requests.items()]
            point, upper = _fitted(point, upper, equations)
        return start + point @ scales.T

    def _request(self, place: int, turn: int, theta: Batch) -> Sum | None:
        entry = self.outline.entries[place]
        if not len(view := self.schedule.steps[turn][place].view):
            return None
        lengths = np.linalg.norm(self.designs[place] @ view.T, axis=2).sum(axis=1)
        clip = NO_CLIP if entry.level == math.inf else self.clip * math.sqrt(np.mean(lengths**2))
        public = {"theta": theta, "view": view, "longest": clip}
        clip *= entry.n // entry.units
        share = self.schedule.shares[turn]
        return Sum(clip=clip, share=share, is_pure=entry.is_pure, public=public)

    def _equation(self, place: int, request: Sum, sent: Release, upper: Batch) -> Equation:
        """What the public rows would have sent, set equal to what was."""
        entry, design = self.outline.entries[place], self.designs[place]
        theta, view = request.public["theta"], request.public["view"]
        xp, each = array_namespace(theta), entry.n / len(design)
        x, seen = design @ entry.factor, like(theta, design @ view.T)
        x = x.reshape(-1, x.shape[-1])
        chances = sigmoid(theta @ like(theta, x.T))
        by_record = chances.reshape(len(theta), *design.shape[:2])
        weights = _weights(seen, by_record, request.public["longest"])[..., None] * seen
        weights = weights.reshape(len(theta), -1, len(view))
        # Every round meets the same records, so their variance counts for all the budget.
        variances = (chances * (1 - chances)).clip(min=0.02) / (request.share * entry.count)
        if entry.is_random:  # the public rows are only a sample
            spreads = like(theta, (entry.factor @ self.outline.root).T)
            reach = arrays.solve_triangular(upper.mT, spreads, upper=False)
            variances += each * ((reach**2).sum(axis=(1, 2)) / 16).clip(max=0.25)[:, None]
        covariance = each * weights.mT @ (weights * variances[..., None])
        own = sent.std**2 / entry.count + 1e-9 * xp.linalg.diagonal(covariance).mean(axis=1)
        covariance += own.reshape(-1, 1, 1) * like(theta, np.eye(len(view)))
        target = sent.mean()[..., None] + each * weights.mT @ chances[..., None]
        both = xp.concat([target, each * weights.mT], axis=2)
        both = arrays.solve_triangular(arrays.cholesky(covariance), both, upper=False)
        rows, offsets = like(theta, x @ self.outline.root), like(theta, x @ self.outline.centre)
        return Equation(both[..., :1], both[..., 1:], rows, offsets)


def _linearised(outline: Outline) -> Outline:
    """With the information that a record has at even odds, and residuals of variance 1."""
    scale = math.sqrt(outline.law.variance)
    entries = tuple(replace(entry, factor=scale * entry.factor) for entry in outline.entries)
    return replace(outline, entries=entries)


def _weights(rows: Batch, chances: Batch, clip: float | Batch) -> Batch:
    """What keeps a record's score within the clip, whichever its outcomes are."""
    longest = arrays.lengths(rows) * array_namespace(rows).maximum(chances, 1 - chances)
    return clip_factors(longest.sum(axis=-1, keepdims=True), clip)


def _fitted(start: Batch, upper: Batch, equations: Sequence[Equation]) -> tuple[Batch, Batch]:
    """The mode of N(start, (upper' upper)^-1) times the equations' likelihood, and its `upper`.

    A trial whose step makes the fit worse takes half of that step instead.
    """
    xp = array_namespace(start)
    best, point, step = start, start, xp.zeros_like(start)
    least, root = xp.full_like(start[:, :1], math.inf), upper
    for _ in range(ITERATIONS):
        system = [xp.concat([upper, upper @ (start - point)[..., None]], axis=2)]
        for target, weights, rows, offsets in equations:
            chances = sigmoid(offsets + point @ rows.T)
            slopes = (weights * (chances * (1 - chances))[:, None]) @ rows
            system.append(xp.concat([slopes, target - weights @ chances[..., None]], axis=2))
        stacked = xp.concat(system, axis=1)
        misfit = (stacked[..., -1] ** 2).sum(axis=1, keepdims=True)
        triangle = arrays.triangle(stacked)[:, : start.shape[1]]
        newton = arrays.solve_triangular(triangle[..., :-1], triangle[..., -1:], upper=True)
        is_better = misfit <= least
        best, least = xp.where(is_better, point, best), xp.minimum(misfit, least)
        root = xp.where(is_better[..., None], triangle[..., :-1], root)
        step = xp.where(is_better, newton[..., 0], step / 2)
        point = best + step
    return best, root
