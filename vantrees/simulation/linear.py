"""Protocols for models with a linear mean: clipped scores, combined by a Kalman filter.

In each round a client sends a view of its scores at the current estimate. The server undoes the
clip's shrinkage, weighs each client by its noise and sampling error, and shrinks toward the prior.
Views, clips and gains follow from the public model alone, before any record is drawn.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import solve_triangular

from vantrees.base.checks import Array
from vantrees.simulation import priors, views
from vantrees.simulation.calibration import Sample
from vantrees.simulation.federation import Federation
from vantrees.simulation.scenario import Entry, Scenario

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


@dataclass(frozen=True, eq=False)
class Filter:
    shares: Sequence[float]
    steps: Sequence[Sequence[Step]]
    predicted: float

    @property
    def rounds(self) -> int:
        return len(self.shares)

    def __call__(self, federation: Federation) -> torch.Tensor:
        tensor, mean = federation.tensor, federation.mean
        shift = torch.zeros_like(mean)
        summaries = [mean[:, :0] for _ in federation.clients]
        for share, steps in zip(self.shares, self.steps, strict=True):
            terms = []
            for place, (clients, step) in enumerate(zip(federation.clients, steps, strict=True)):
                if len(step.view):
                    held, factor = clients._records, tensor(clients._entry.factor)
                    residuals = held.y - held.predictions((mean + shift) @ factor.T)
                    sent = clients._send(
                        held.scores(residuals, tensor(step.view)), step.clip, share
                    )
                    measured = sent.mean() + shift @ factor.T @ tensor(step.slope).T
                    both = torch.cat([summaries[place], measured], dim=1)
                    summaries[place] = both @ tensor(step.merge).T
                terms.append(summaries[place] @ tensor(step.gain).T)
            shift = torch.stack(terms).sum(dim=0)
        return mean + shift


def clipped_mean(scenario: Scenario, rounds: int | None) -> Filter:
    return _best(scenario, _samples(scenario), lambda entry, *_: np.eye(entry.rank), rounds)


def geometry_aware(scenario: Scenario, rounds: int | None) -> Filter:
    def view(entry: Entry, root: Array, precision: float, is_last: bool) -> Array:
        if entry.level == math.inf:
            return np.eye(entry.rank)
        return views.allocated(entry) if is_last else views.uncertain(root, precision)

    return _best(scenario, _samples(scenario), view, rounds)


def projection(scenario: Scenario, rounds: int | None) -> Filter:
    """On the first basis functions, as many as give the least predicted risk."""
    samples = _samples(scenario)

    def at(size: int, rounds: int | None) -> Filter:
        return _best(scenario, samples, lambda entry, *_: views.leading(entry, size), rounds)

    sizes = {min(int(size) | 1, scenario.dim) for size in np.geomspace(1, scenario.dim, 10)}
    return at(min(sorted(sizes), key=lambda size: at(size, 2).predicted), rounds)


def schedules(rounds: int) -> Iterator[list[float]]:
    """Shares of the budget. Each pilot round gets more than the one before."""
    if rounds == 1:
        yield [1.0]
        return
    for pilot in PILOT_SHARES:
        yield [*(pilot * 2 * t / (rounds * (rounds - 1)) for t in range(1, rounds)), 1 - pilot]


def _samples(scenario: Scenario) -> list[Sample]:
    return [Sample(scenario, entry) for entry in scenario.entries]


def _best(scenario: Scenario, samples: list[Sample], view: Viewer, rounds: int | None) -> Filter:
    """The schedule with the least predicted risk. More rounds must be worth their while."""
    planned = partial(_planned, scenario, samples, view)
    found: list[tuple[float, list[float]]] = []
    for count in [rounds] if rounds else ROUNDS:
        found.append(min((planned(shares).predicted, shares) for shares in schedules(count)))
        if len(found) > 3 and found[-1][0] > 0.999 * found[-3][0]:
            break
    return planned(next(shares for risk, shares in found if WORTHWHILE * risk <= min(found)[0]))


def _planned(
    scenario: Scenario, samples: list[Sample], view: Viewer, shares: Sequence[float]
) -> Filter:
    """A square-root information filter, in units where the prior has covariance I."""
    entries, scales = scenario.entries, priors.root_covariance(scenario)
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
    return Filter(shares, steps, float(np.sum((scenario.loss @ scales @ root) ** 2)))
