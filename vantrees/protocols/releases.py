"""The only way out of a client: a statistic of known sensitivity, with the client's own noise.

Tensors are batch x clients x entries. The batch holds trials, or the settings of a grid.
Neighbouring data sets differ by the replacement of one record, and sizes are public.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vantrees.base import checks
from vantrees.base.errors import needs_extra
from vantrees.privacy.accountant import Accountant
from vantrees.tensors.devices import Draws

with needs_extra("train"):
    import torch


@dataclass(frozen=True, eq=False)
class Release:
    """The `values` sent, trials x clients x entries, and their noise's `std`. Both are public."""

    values: torch.Tensor
    std: torch.Tensor

    def mean(self) -> torch.Tensor:
        """The mean over the clients."""
        return self.values.mean(dim=1)


def clip_factors(norms: torch.Tensor, clip: float | torch.Tensor) -> torch.Tensor:
    """C / max(norm, C). A sum of records so scaled has sensitivity 2 C."""
    return clip / norms.clamp(min=clip)


class Channel:
    """Adds each client's noise, and charges its budget of mu for every release."""

    def __init__(self, budgets: ArrayLike, random: Draws) -> None:
        self.accountant, self.random = Accountant(budgets), random

    def release(
        self, values: torch.Tensor, sensitivity: float | torch.Tensor, share: float
    ) -> Release:
        """Spend `share` of each client's mu^2: the noise has std = sensitivity / (mu sqrt(share)).

        `sensitivity` bounds the Euclidean change of one client's entries, and broadcasts to
        batch x clients x 1. A client without any budget sends zeros, with an infinite std.
        """
        mu = self.accountant.budgets * np.sqrt(checks.scale("share", share))
        self.accountant.charge(mu)
        levels = self.random.tensor(mu)[:, None]
        std = sensitivity / levels
        noisy = torch.addcmul(values, std, self.random.normal(values.shape)).to(values.dtype)
        return Release(noisy if mu.all() else torch.where(levels > 0, noisy, 0), std)
