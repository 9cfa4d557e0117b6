"""Clients whose information is a multiple of the identity, in regions that may be bent.

Bent regions have no water-filling in closed form. But coordinates that are nearly alike can count
as one, and so can clients with one region, which leaves a small program for `interior`.
"""

import math
from dataclasses import replace

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import reciprocal
from vantrees.numerics.regions import Regions
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.checker import Choices
from vantrees.solvers import interior, water_filling
from vantrees.solvers.allowed import regions_of
from vantrees.solvers.program import Places
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop
from vantrees.solvers.water_filling import Senders
from vantrees.study.function_priors import Sobolev
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

# Regions times runs of coordinates: those that are solved for, and those that are interpolated.
SOLVED_SHARES, MOST_SHARES, FEWEST_RUNS = 10**5, 10**7, 50
# For an estimate: its gap, and the share by which regions that count as one may differ.
ROUGH, GRAIN = Stop(1e-4), 0.2


def applies(problem: Problem) -> bool:
    isotropic = all(client.fisher.dim is None for client in problem.clients)
    return isotropic and isinstance(problem.prior, Sobolev) and problem.loss is None


def solve(problem: Problem, rules: Rules, stop: Stop) -> tuple[Proposal, Choices | None]:
    """The witness is proportional to K^-1. The choices spare the checker a search of its own."""
    clients, dim, prior = problem.clients, problem.dim, problem.prior_information.values
    information = np.array([c.count * c.n * c.scale * float(c.fisher.values) for c in clients])
    senders = Senders.of(information, *regions_of(clients, dim, rules, dim))
    if senders.are_flat(dim):
        totals = np.repeat(*water_filling.levels(prior, senders, dim))
        return Proposal(totals[0] / totals, float((1 / totals).sum())), None
    found, multipliers = _bent(prior, senders, stop, grain=1e-12)
    return found, {AddedNoise.name: {str(place): pair for place, pair in multipliers.items()}}


def estimate(prior: Array, senders: Senders) -> float:
    """The optimum to about five digits, where the regions are not all flat."""
    return _bent(prior, senders, ROUGH, GRAIN)[0].upper


def _bent(
    prior: Array, senders: Senders, stop: Stop, grain: float
) -> tuple[Proposal, dict[int, list[float]]]:
    """With the shift and the level of each sender in a bent region, by its place."""
    limited = senders.limited(len(prior))
    theirs = senders.regions[limited]
    (information, regions), groups = _merged(Senders(senders.information[limited], theirs), grain)
    fixed = prior + np.delete(senders.information, limited).sum()
    # If the prior rises by the share d of K over a run, taking it as one costs the share d^2 / 12.
    rises = np.diff(prior) / np.repeat(*water_filling.levels(prior, senders))[1:]
    # No run is long, either: a small budget is spent on the first few coordinates.
    climbed = np.append(0, np.cumsum(rises)) + prior.searchsorted(prior) / len(prior)
    (nodes, weights), (means, sizes) = (
        _runs(fixed, climbed, 1.5 * math.sqrt(stop.tol), max(most / len(regions), FEWEST_RUNS))
        for most in (SOLVED_SHARES, MOST_SHARES)
    )
    found = interior.solve(nodes, weights, information, regions, replace(stop, tol=stop.tol / 10))
    shares, totals = found.shares, found.totals
    if len(means) <= len(nodes):
        sizes = weights
    else:
        shares = _refitted(np.clip(_interpolated(means, nodes, shares), 0, 1), sizes, regions)
        totals = np.maximum(_interpolated(means, nodes, totals), totals[0] / 2)
    upper = float((1 / (fixed + np.repeat(information @ shares, sizes))).sum())
    witness, unit = np.repeat(totals.min() / totals, sizes), totals.min() / found.totals.min()
    multipliers = found.multipliers[groups] * [unit**2, unit]
    is_bent = theirs.bends[:, 0] > 0
    return (
        Proposal(witness, upper, TIME_LIMIT if stop.seconds_left <= 0 else None),
        dict(zip(limited[is_bent].tolist(), multipliers[is_bent].tolist(), strict=True)),
    )


def _runs(values: Array, climbed: Array, width: float, most: float) -> tuple[Array, Places]:
    """The means and the sizes of runs over which `climbed` rises by about `width`."""
    starts = np.flatnonzero(np.diff(climbed // max(width, climbed[-1] / most), prepend=-1))
    sizes = np.diff(starts, append=len(values))
    return np.add.reduceat(values, starts) / sizes, sizes


def _interpolated(points: Array, nodes: Array, values: Array) -> Array:
    """Along the last axis, and linear beyond the ends too."""
    left = nodes[1:-1].searchsorted(points)
    part = (points - nodes[left]) / np.diff(nodes)[left]
    return np.asarray(values[..., left] + part * np.diff(values)[..., left])


def _refitted(shares: Array, sizes: Places, regions: Regions) -> Array:
    """Back to the edge of the region, by the shares between 0 and 1: theirs is the least cost."""
    free = shares * (1 - shares)
    spare = np.hstack([regions.traces, regions.budgets]) - regions.used(shares, sizes)
    costs = np.stack([free @ sizes, free * regions.prices(shares) @ sizes], axis=1)
    stride = np.clip((spare * reciprocal(costs)).min(axis=1, keepdims=True), -1, 1)
    return regions.within(shares + stride * free, sizes)


def _merged(senders: Senders, grain: float) -> tuple[Senders, Places]:
    """Those whose regions agree to the share `grain` become one, with their mean region."""
    information, regions = senders
    columns = np.hstack([regions.traces, regions.budgets, 1 - regions.bends])
    keys = np.hstack([np.log(columns) // grain, regions.bends > 0])
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    total = np.bincount(groups, information).astype(float)

    def mean(column: Array) -> Array:
        """It is exact where all agree."""
        apart = information * (column - column[firsts][groups])[:, 0]
        return np.asarray(column[firsts] + (np.bincount(groups, apart) / total)[:, None])

    means = map(mean, (regions.traces, regions.budgets, regions.bends))
    return Senders(total, Regions(*means)), groups
