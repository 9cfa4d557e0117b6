"""The senders' bounds from their information alone, at any witness: in floats, and in batches."""

from copy import copy

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices, reciprocal
from vantrees.solvers.allowed import regions_of
from vantrees.solvers.factors import Compact, factors_of, pooled, weighted
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules


class Spectral:
    """The `stacks` have rows L' at each sender's place, whose LL' add up to sum count n J."""

    def __init__(self, problem: Problem, rules: Rules, terms: int) -> None:
        roster, self.dim = problem._roster, problem.dim
        self.largest, self.regions = regions_of(roster, self.dim, rules, terms)
        stacks = weighted(factors_of(problem), np.append(0, roster.sizes * roster.scales))
        self.stacks = [stack._replace(places=stack.places - 1) for stack in stacks]
        if len(self.largest) < len(roster):
            self.stacks = [s._replace(places=0 * s.places) for s in stacks if s.columns is not None]
            if wide := [stack for stack in stacks if stack.columns is None]:
                self.stacks.append(Compact(np.zeros(1, np.intp), pooled(wide, self.dim)[None]))

    def without(self, places: Indices) -> "Spectral":
        other = copy(self)
        masks = ((~np.isin(stack.places, places), stack) for stack in self.stacks)
        other.stacks = [stack.only(mask) for mask, stack in masks if mask.any()]
        return other

    def information(self, shares: Array) -> Array:
        """sum share LL'."""
        total = np.zeros((self.dim, self.dim))
        for _, rows, at in weighted(self.stacks, shares):
            if at is None:
                total += (flat := rows.reshape(-1, self.dim)).T @ flat
            else:
                np.add.at(total, (at[:, :, None], at[:, None]), rows.mT @ rows)
        return total

    def grams(self, y: Array) -> Array:
        """Y'LL'Y."""
        grams = np.zeros((len(self.largest), y.shape[1], y.shape[1]))
        for stack in self.stacks:
            add_at(grams, stack.places, (seen := stack.times(y)).mT @ seen)
        return grams

    def values(self, eigenvalues: Array) -> Array:
        """From those of the `grams`."""
        return self.largest * self.regions.best(eigenvalues)[0]

    def noises(self, eigenvalues: Array, vectors: Array) -> Array:
        """Roughly the root of each sender's noise's covariance, which has the odds b / (1 - b)."""
        odds = self.regions.odds(self.regions.best(eigenvalues)[1].shares)
        roots = np.sqrt(0.1 + 0.9 * odds * reciprocal(odds[:, -1:]))
        return np.asarray(vectors * roots[:, None] @ vectors.mT)

    def gradient(self, y: Array) -> tuple[float, Array]:
        """The sum of the values, and its gradient."""
        if not self.stacks:
            return 0.0, np.zeros(y.shape)
        present = np.unique(np.concatenate([stack.places for stack in self.stacks]))
        eigenvalues, vectors = np.linalg.eigh(self.grams(y)[present])
        most, found = self.regions[present].best(eigenvalues)
        shares = vectors * (self.largest[present, None] * found.shares)[:, None] @ vectors.mT
        return float(self.largest[present] @ most), self.pull(y, shares, present)

    def pull(self, y: Array, shares: Array, present: Indices) -> Array:
        """The gradient of sum <W, Y'LL'Y>, for the matrices W of the senders that are `present`."""
        gradient = np.zeros(y.shape)
        for stack in self.stacks:
            passed = 2 * stack.times(y) @ shares[present.searchsorted(stack.places)]
            if stack.columns is None:
                gradient += np.tensordot(stack.rows, passed, ((0, 1), (0, 1)))
            else:
                add_at(gradient, stack.columns, stack.rows.mT @ passed)
        return gradient


def add_at(totals: Array, places: Indices, parts: Array) -> None:
    """`np.add.at`, which is slow for whole rows."""
    size = totals[0].size
    entries = places.reshape(-1, 1) * size + np.arange(size)
    np.add.at(totals.reshape(-1), entries.ravel(), parts.ravel())
