"""The senders' bounds from their information alone, at any witness: in floats, and in batches."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Indices, reciprocal
from vantrees.numerics.regions import Regions
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import Sender
from vantrees.solvers.factors import Stack, factorise, triangle


class Spectral:
    """The `stacks` have rows L' with LL' = sum count n J, for each sender."""

    def __init__(self, senders: Sequence[Sender], dim: int, terms: int) -> None:
        clients = [client for sender in senders for client in sender.clients]
        roots = np.sqrt([float(c.count * c.n) * c.scale for c in clients])[:, None, None]
        stacks = factorise([client.fisher for client in clients], dim)
        self.stacks = [Stack(places, rows * roots[places]) for places, rows in stacks]
        if len(senders) < len(clients):
            pooled = triangle((rows for _, rows in self.stacks), dim)
            self.stacks = [Stack(np.zeros(1, np.intp), pooled[None])]
        allowances = np.transpose([allowance(sender, terms) for sender in senders])
        self.largest, self.regions = Regions.scaled(*allowances)
        self.dim = dim

    def without(self, places: Indices) -> "Spectral":
        other = copy(self)
        masks = ((~np.isin(stack.places, places), stack) for stack in self.stacks)
        other.stacks = [Stack(at[mask], rows[mask]) for mask, (at, rows) in masks if mask.any()]
        return other

    def information(self, shares: Array) -> Array:
        """sum share LL'."""
        scaled = (rows * np.sqrt(shares[at, None, None]) for at, rows in self.stacks)
        flat = (rows.reshape(-1, self.dim) for rows in scaled)
        return sum((rows.T @ rows for rows in flat), np.zeros((self.dim, self.dim)))

    def grams(self, y: Array) -> Array:
        """Y'LL'Y."""
        grams = np.zeros((len(self.largest), y.shape[1], y.shape[1]))
        for places, rows in self.stacks:
            grams[places] = (seen := rows @ y).mT @ seen
        return grams

    def values(self, y: Array) -> Array:
        return self.largest * self.regions.best(np.linalg.eigvalsh(self.grams(y)))[0]

    def noises(self, y: Array) -> Array:
        """Roughly the root of each sender's noise's covariance, which has the odds b / (1 - b)."""
        eigenvalues, vectors = np.linalg.eigh(self.grams(y))
        odds = self.regions.odds(self.regions.best(eigenvalues)[1].shares)
        roots = np.sqrt(0.1 + 0.9 * odds * reciprocal(odds[:, -1:]))
        return np.asarray(vectors * roots[:, None] @ vectors.mT)

    def gradient(self, y: Array) -> tuple[float, Array]:
        """The sum of the values, and its gradient."""
        value, gradient = 0.0, np.zeros(y.shape)
        for places, rows in self.stacks:
            eigenvalues, vectors = np.linalg.eigh((seen := rows @ y).mT @ seen)
            most, found = self.regions[places].best(eigenvalues)
            shares = self.largest[places, None] * found.shares
            value += float(self.largest[places] @ most)
            passed = seen @ (vectors * shares[:, None] @ vectors.mT)
            gradient += 2 * np.tensordot(rows, passed, ((0, 1), (0, 1)))
        return value, gradient
