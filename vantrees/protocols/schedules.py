"""The rounds of a linear protocol, planned with a Kalman filter on the public model alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from vantrees.base.checks import Array
from vantrees.protocols.calibration import Sample
from vantrees.protocols.outline import Entry, Outline

ROUNDS = (1, 2, 3, 4, 6, 9, 14, 20)
PILOT_SHARES = (0.12, 0.3, 0.55)  # of the budget, for all rounds but the last
WORTHWHILE = 0.985

# From an entry, the root of its error's covariance, the precision that a round can add, and
# how many rounds follow.
Viewer = Callable[[Entry, Array, float, int], Array]


class Step(NamedTuple):
    """One entry's part in a round. The server keeps a summary of all that the entry has sent:
    `merge` updates that, and `gain` turns it into a term of the estimate."""

    view: Array
    clip: float
    slope: Array
    merge: Array
    gain: Array


class Effect(NamedTuple):
    """A step measures `heard` z, with noise N(0, I). Sampling error leaves the share `untold` of
    the entry's information to later steps. `strain` is that of the step's `Response`."""

    heard: Array
    untold: Array
    strain: Array


class Schedule(NamedTuple):
    """The risk that is `predicted`; and each round's share of the budget, steps and their effects,
    and the root of the error's covariance after it, in units where the prior's is I."""

    outline: Outline
    predicted: float
    shares: Sequence[float]
    steps: Sequence[Sequence[Step]]
    effects: Sequence[Sequence[Effect]]
    roots: Sequence[Array]


def _splits(rounds: int) -> Iterator[list[float]]:
    """Shares of the budget. Each pilot round gets more than the one before."""
    if rounds == 1:
        yield [1.0]
        return
    for pilot in PILOT_SHARES:
        yield [*(pilot * 2 * t / (rounds * (rounds - 1)) for t in range(1, rounds)), 1 - pilot]


def best(outline: Outline, samples: list[Sample], view: Viewer, rounds: int | None) -> Schedule:
    """The schedule with the least predicted risk. More rounds must be worth their while."""
    plan = partial(planned, outline, samples, view)
    found: list[tuple[float, list[float]]] = []
    for count in [rounds] if rounds else ROUNDS:
        found.append(min((plan(shares).predicted, shares) for shares in _splits(count)))
        if len(found) > 3 and found[-1][0] > 0.999 * found[-3][0]:
            break
    return plan(next(shares for risk, shares in found if WORTHWHILE * risk <= min(found)[0]))


def planned(
    outline: Outline, samples: list[Sample], view: Viewer, shares: Sequence[float]
) -> Schedule:
    """A square-root information filter, in units where the prior has covariance I."""
    entries, scales = outline.entries, outline.root
    size = scales.shape[1]
    factors = [entry.factor @ scales for entry in entries]
    total = sum(entry.count * entry.n * entry.weight() for entry in entries)
    # A summary measures these rows of factor theta + sampling error, with noise N(0, I).
    measured: list[Array] = [np.zeros((0, entry.rank)) for entry in entries]
    root, steps, effects, roots = np.eye(size), [], [], []
    for turn, share in enumerate(shares):
        parts, blocks, caused = [], [], []
        for place, (entry, sample) in enumerate(zip(entries, samples, strict=True)):
            error = factors[place] @ root
            reach = total * share * entry.rank / (1 + np.sum(error**2) / entry.rank)
            rows = view(entry, error, reach, len(shares) - 1 - turn)
            clip, slope, merge, heard, strain = 0.0, rows, rows, rows, rows
            if len(rows):
                clip, slope, noise, strain = sample.response(rows, error, share, total)
                whiten = solve_triangular(noise, np.eye(len(rows)), trans="T")
                old, heard = len(measured[place]), whiten @ slope
                stack = np.vstack([measured[place], heard])
                left, lengths, right = np.linalg.svd(stack, full_matrices=False)
                measured[place] = lengths[:, None] * right
                merge = np.hstack([left.T[:, :old], left.T[:, old:] @ whiten])
            spreads = 1 + np.sum(measured[place] ** 2, axis=1) * sample.variance / entry.n
            weights = np.sqrt(entry.count / spreads)
            blocks.append(weights[:, None] * measured[place] @ factors[place])
            parts.append((rows, clip, slope, merge, weights))
            told = measured[place] * np.sqrt(sample.variance / entry.n / spreads)[:, None]
            caused.append(Effect(heard, np.eye(entry.rank) - told.T @ told, strain))
        orthogonal, upper = np.linalg.qr(np.vstack([*blocks, np.eye(size)]))
        root = solve_triangular(upper, np.eye(size))
        ends = np.cumsum([len(block) for block in blocks])
        gains = np.split(scales @ root @ orthogonal.T, ends, axis=1)
        steps.append([Step(*part[:4], g * part[4]) for part, g in zip(parts, gains, strict=False)])
        effects.append(caused)
        roots.append(root)
    risk = float(np.sum((outline.loss @ scales @ root) ** 2))
    return Schedule(outline, risk, shares, steps, effects, roots)
