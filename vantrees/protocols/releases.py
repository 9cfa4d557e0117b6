"""The only way out of a client: a statistic of known sensitivity, with the client's own noise.

Arrays and tensors are batch x clients x entries. The batch holds trials, or the settings of a grid.
Neighbouring data sets differ by the replacement of one record, and sizes are public.
"""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import ArrayLike

from vantrees.base import checks
from vantrees.numerics.arrays import Batch, Draws, lengths
from vantrees.privacy.accountant import Accountant


@dataclass(frozen=True, eq=False)
class Release:
    """The `values` sent, trials x clients x entries, and their noise's `std`. Both are public."""

    values: Batch
    std: Batch

    def mean(self) -> Batch:
        """The mean over the clients."""
        return self.values.mean(axis=1)


def clip_factors(norms: Batch, clip: float | Batch) -> Batch:
    """C / max(norm, C). A sum of records so scaled has sensitivity 2 C."""
    return clip / norms.clip(min=clip)


class Channel:
    """Adds each client's noise, and charges its budget of mu for every release."""

    def __init__(self, budgets: ArrayLike, random: Draws) -> None:
        self.accountant, self.random = Accountant(budgets), random

    def release(self, values: Batch, sensitivity: float | Batch, share: float) -> Release:
        """Spend `share` of each client's mu^2: the noise has std = sensitivity / (mu sqrt(share)).

        `sensitivity` bounds the Euclidean change of one client's entries, and broadcasts to
        batch x clients x 1. A client without any budget sends zeros, with an infinite std.
        """
        xp, mu = array_namespace(values), self._charged(share)
        levels = self.random.tensor(mu)[:, None]
        std = sensitivity / levels
        noisy = xp.astype(values + std * self.random.normal(values.shape), values.dtype, copy=False)
        return Release(noisy if mu.all() else xp.where(levels > 0, noisy, 0), std)

    def _charged(self, share: float) -> checks.Array:
        mu: checks.Array = self.accountant.budgets * np.sqrt(checks.scale("share", share))
        self.accountant.charge(mu)
        return mu


class PureChannel(Channel):
    """For budgets of pure epsilon. The noise has a density proportional to
    exp(-epsilon share |noise| / sensitivity), so epsilons add up as the shares do."""

    def release(self, values: Batch, sensitivity: float | Batch, share: float) -> Release:
        self._charged(share)
        scale = sensitivity / self.random.tensor(self.accountant.budgets * share)[:, None]
        # In d dimensions, that law is Gaussian with a chi-square variance of d + 1 degrees.
        degrees = values.shape[-1] + 1
        radii = lengths(self.random.normal((*values.shape[:-1], degrees)))[..., None]
        noisy = values + scale * radii * self.random.normal(values.shape)
        return Release(noisy, scale * degrees**0.5)
