"""What training asks of a classifier.

Weights are flat, in float32. The first axis is always the batch: the settings of a grid.
"""

from collections.abc import Sequence
from typing import Protocol

import torch

from vantrees.tensors.devices import Random
from vantrees.training.tiles import Tile


class Model(Protocol):
    size: int  # the number of weights

    def inputs(self, features: torch.Tensor) -> torch.Tensor:
        """The features as the other methods take them."""

    def start(self, random: Random | None) -> torch.Tensor:
        """The weights before the first round."""

    def footprint(self, batch: int) -> int:
        """How many numbers one record takes up while its gradient is clipped."""

    def logits(self, weights: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        """batch x classes x records, from weights that are batch x size."""

    def clipped_sums(
        self, weights: torch.Tensor, tiles: Sequence[Tile], clients: int, clip: float
    ) -> torch.Tensor:
        """batch x clients x size: each client's sum of its records' clipped gradients.

        The loss is the cross-entropy. Weights are batch x clients x size, or batch x 1 x size
        if the clients share them.
        """

    def named(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        """One vector of weights as a state dict."""
