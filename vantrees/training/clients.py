"""The private side of a run: the records, and the channel that is their only way out."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from vantrees.protocols.releases import Channel, Release
from vantrees.tensors.devices import Random
from vantrees.training.linear import LinearHead
from vantrees.training.modules import ModuleModel
from vantrees.training.tiles import Tile


class SharedDraws(Random):
    """All settings of a stack meet the same draws, so each runs just as it would alone."""

    def normal(self, shape: Sequence[int]) -> torch.Tensor:
        return super().normal((1, *shape[1:]))


class Cohort(NamedTuple):
    """All clients at once. Each takes part in every round, and its size is public.

    If they are split `by_label`, a replaced record may leave one client and join another. Each of
    the two sums then moves by at most C, and both together by sqrt(2) C, which 2 C covers.
    """

    model: LinearHead | ModuleModel
    tiles: Sequence[Tile]
    sizes: torch.Tensor  # clients x 1
    by_label: bool
    clip: float
    rounds: int
    channel: Channel

    def clipped_sums(self, weights: torch.Tensor) -> torch.Tensor:
        """Not yet private: replacing a record moves one client's sum by up to 2 C."""
        return self.model.clipped_sums(weights.float(), self.tiles, len(self.sizes), self.clip)

    def gradients(self, weights: torch.Tensor, share: float) -> Release:
        """Each client's noisy mean of clipped gradients, for this share of its budget."""
        return self.means(self.clipped_sums(weights), 2 * self.clip, share)

    def means(self, sums: torch.Tensor, sensitivity: float | torch.Tensor, share: float) -> Release:
        """Release sums of this sensitivity, divided in place by the clients' sizes."""
        return self.channel.release(sums.div_(self.sizes), sensitivity / self.sizes, share)
