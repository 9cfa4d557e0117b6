"""Clients whose information is a multiple of the identity, under a prior that is not.

Client l has information a_l I, and the prior diag(P) with P ascending. In flat regions, any s
coordinates receive at most sum_l a_l min(k_l, s). So pour every budget into the first coordinates,
and level off wherever the total then falls: the best diagonal of K is the isotonic regression of
that total. Bent regions have no such form. There, coordinates that are nearly alike count as one,
and so do clients with one region, which leaves a small program for `interior`.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.checker import Choices
from vantrees.solvers import interior
from vantrees.solvers.allowed import regions_of
from vantrees.solvers.program import Places
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop
from vantrees.study.function_priors import Sobolev
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

BINS = 1000
MOST_SHARES = 2 * 10**6  # clients times coordinates, in the small program
# For an estimate: its gap, and the share by which regions that count as one may differ.
ROUGH, GRAIN = Stop(1e-4), 0.2


class Senders(NamedTuple):
    """Each passes on its `information` times shares from its region."""

    information: Array
    regions: Regions

    @classmethod
    def of(cls, information: Array, largest: Array, regions: Regions) -> "Senders":
        """From the clients' information. Under a curator, one region serves all."""
        pooled = information if len(regions) == len(information) else information.sum()
        return cls(pooled * largest, regions)

    def are_flat(self, dim: int) -> bool:
        return not self.regions.bends[self.limited(dim)].any()

    def limited(self, dim: int) -> Places:
        return np.flatnonzero((self.regions.even(dim) < 1) & (self.information > 0))


def applies(problem: Problem) -> bool:
    isotropic = all(client.fisher.dim is None for client in problem.clients)
    return isotropic and isinstance(problem.prior, Sobolev) and problem.loss is None


def solve(problem: Problem, rules: Rules, stop: Stop) -> tuple[Proposal, Choices | None]:
    """The witness is proportional to K^-1. The choices spare the checker a search of its own."""
    clients, dim, prior = problem.clients, problem.dim, problem.prior_information.values
    information = np.array([c.count * c.n * c.scale * float(c.fisher.values) for c in clients])
    senders = Senders.of(information, *regions_of(clients, dim, rules, dim))
    if senders.are_flat(dim):
        totals = np.repeat(*levels(prior + poured(senders, dim), dim))
        return Proposal(totals[0] / totals, float((1 / totals).sum())), None
    found, multipliers = _bent(prior, senders, stop, grain=1e-12)
    choices = {str(place): pair for place, pair in multipliers.items()}
    return found, {AddedNoise.name: choices}


def flat_value(prior: Array, senders: Senders) -> float:
    """Quickly, the optimum if the regions are flat, and a little less if they are bent."""
    heights, lengths = levels(prior + poured(senders, len(prior)), BINS)
    return float((lengths / heights).sum())


def rough_value(prior: Array, senders: Senders) -> float:
    """The optimum to about four digits."""
    if senders.are_flat(len(prior)):
        return flat_value(prior, senders)
    return _bent(prior, senders, ROUGH, GRAIN)[0].upper


def poured(senders: Senders, dim: int) -> Array:
    """What each coordinate receives if every client fills as many of the first as it can.

    A bent region counts as the flat one with the same even allocation, which contains it.
    """
    information, regions = senders
    is_bent = regions.bends[:, 0] > 0
    budgets = np.minimum(np.where(is_bent, dim * regions.even(dim), regions.traces[:, 0]), dim)
    whole = budgets.astype(int)
    beyond = np.cumsum(np.bincount(whole, information, dim + 1)[::-1])[::-1]
    partly = np.bincount(whole, information * (budgets % 1), dim + 1)
    return np.asarray(beyond[1:] + partly[:-1], float)


def levels(values: Array, bins: int) -> tuple[Array, list[int]]:
    """The isotonic regression, as its levels and their lengths, by pooling adjacent violators.

    With fewer `bins` than values, it is approximate and quick.
    """
    edges = np.arange(min(bins, len(values)) + 1) * len(values) // min(bins, len(values))
    pieces = np.add.reduceat(values, edges[:-1]).tolist(), np.diff(edges).tolist()
    sums: list[float] = []
    lengths: list[int] = []
    for total, length in zip(*pieces, strict=True):
        while sums and sums[-1] * length > total * lengths[-1]:
            total, length = total + sums.pop(), length + lengths.pop()
        sums.append(total)
        lengths.append(length)
    return np.divide(sums, lengths), lengths


def _bent(
    prior: Array, senders: Senders, stop: Stop, grain: float
) -> tuple[Proposal, dict[int, list[float]]]:
    """With the multipliers of the senders in bent regions, by place."""
    (information, regions), dim = senders, len(prior)
    limited = senders.limited(dim)
    merged, groups = _merged(Senders(information[limited], regions[limited]), grain)
    totals = np.repeat(*levels(prior + poured(senders, dim), BINS))
    starts = _runs(prior, totals, stop.tol, MOST_SHARES / len(merged.regions))
    sizes, fixed = np.diff(starts, append=dim), prior + np.delete(information, limited).sum()
    means = np.add.reduceat(fixed, starts) / sizes
    found = interior.solve(means, sizes.astype(float), *merged, replace(stop, tol=stop.tol / 20))
    upper = float((1 / (fixed + np.repeat(found.data, sizes))).sum())
    trouble = TIME_LIMIT if stop.seconds_left <= 0 else None
    is_bent = regions.bends[limited, 0] > 0
    pairs = zip(limited[is_bent].tolist(), found.multipliers[groups[is_bent]].tolist(), strict=True)
    return Proposal(np.repeat(found.witness, sizes), upper, trouble), dict(pairs)


def _runs(prior: Array, totals: Array, tol: float, most: float) -> Places:
    """Where each run of alike coordinates starts.

    If the prior rises by the share d of K over a run, taking it as one costs the share d^2 / 12.
    """
    climbed = np.append(0, np.cumsum(np.diff(prior) / totals[1:]))
    width = max(2 * math.sqrt(tol), climbed[-1] / most)
    return np.flatnonzero(np.diff(climbed // width, prepend=-1))


def _merged(senders: Senders, grain: float) -> tuple[Senders, Places]:
    """Those whose regions agree to the share `grain` become one, with their mean region."""
    information, regions = senders
    columns = np.hstack([regions.traces, regions.budgets, 1 - regions.bends])
    keys = np.hstack([np.log(columns) // grain, regions.bends > 0])
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    total = np.bincount(groups, information)

    def mean(column: Array) -> Array:
        """It is exact where all agree."""
        apart = information * (column - column[firsts][groups])[:, 0]
        return np.asarray(column[firsts] + (np.bincount(groups, apart) / total)[:, None])

    means = map(mean, (regions.traces, regions.budgets, regions.bends))
    return Senders(total, Regions(*means)), groups
