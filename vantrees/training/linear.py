"""A linear softmax head, whose gradients are clipped without being formed.

A record's gradient is the outer product of softmax - onehot and (x, 1), so its norm is the product
of theirs. A round is then two matrix products, however many settings are stacked in the weights.
"""

from collections.abc import Sequence

import torch

from vantrees.protocols.releases import clip_factors
from vantrees.tensors.devices import Random
from vantrees.training.tiles import Tile

# Smaller probabilities lead to subnormal numbers, which a CPU multiplies twenty times slower.
LEAST_PROBABILITY = 2.0**-40
# Beyond this a long record could overflow its logits, and its NaN would show through any noise.
LARGEST_WEIGHT = 1e18


class LinearHead:
    """Its `size` weights are classes x (dim + 1), the bias last, laid flat in float32.

    Their first axis is the batch: the settings of a grid. `ModuleModel` has the same methods.
    """

    def __init__(self, dim: int, classes: int, device: torch.device) -> None:
        self.width, self.classes, self.device = dim + 1, classes, device
        self.size = classes * self.width
        self.minus_one = torch.full((), -1, dtype=torch.float32, device=device)

    def inputs(self, features: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.pad(features, (0, 1), value=1)

    def start(self, random: Random | None) -> torch.Tensor:
        """Zero, or uniform within 1 / sqrt(dim) as in torch.nn.Linear."""
        if random is None:
            return torch.zeros(self.size, dtype=torch.float32, device=self.device)
        return torch.div(2 * random.uniform([self.size]) - 1, (self.width - 1) ** 0.5)

    def footprint(self, batch: int) -> int:
        """How many numbers one record takes up while its gradient is clipped."""
        return max(self.width // 4, batch * self.classes)

    def logits(self, weights: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        """batch x classes x records, from weights that are batch x size."""
        stacked = weights.reshape(-1, self.width) @ inputs.T
        return stacked.view(len(weights), self.classes, -1)

    def clipped_sums(
        self, weights: torch.Tensor, tiles: Sequence[Tile], clients: int, clip: float
    ) -> torch.Tensor:
        """batch x clients x size: each client's sum of clipped gradients of the cross-entropy.

        Weights are batch x clients x size, or batch x 1 x size if the clients share them.
        """
        batch, weights = len(weights), weights.nan_to_num().clamp_(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        stacked = weights.transpose(0, 1).reshape(-1, batch * self.classes, self.width)
        sums = weights.new_zeros(clients, batch * self.classes, self.width)
        for tile in tiles:
            sums.index_add_(0, tile.owners, self._unit_sums(stacked, tile, clip), alpha=clip)
        return sums.view(clients, batch, self.size).transpose(0, 1)

    def _unit_sums(self, stacked: torch.Tensor, tile: Tile, clip: float) -> torch.Tensor:
        """Each piece's sum of gradient / max(norm, C)."""
        pieces, rows = tile.labels.shape
        own = stacked[tile.owners] if len(stacked) > 1 else stacked.expand(pieces, -1, -1)
        # Records run along the last axis, where the sums over classes vectorise.
        logits = torch.bmm(own, tile.inputs.mT).view(pieces, -1, self.classes, rows)
        errors = logits.softmax(dim=2).clamp_(min=LEAST_PROBABILITY)
        truth = tile.labels.view(pieces, 1, 1, rows).expand(-1, errors.shape[1], -1, -1)
        errors.scatter_add_(2, truth, self.minus_one.expand_as(truth))
        norms = torch.mul(errors, errors, out=logits).sum(dim=2, keepdim=True).sqrt_()
        errors.div_(norms.mul_(tile.lengths.view(pieces, 1, 1, rows)).clamp_(min=clip))
        return torch.bmm(errors.view(pieces, -1, rows), tile.inputs)

    def second_moments(self, tiles: Sequence[Tile], clients: int, clip: float) -> torch.Tensor:
        """clients x width x width: the sum of z z', where z is (x, 1) clipped, in float64."""
        shape = clients, self.width, self.width
        sums = torch.zeros(shape, dtype=torch.float64, device=self.device)
        for tile in tiles:
            clipped = tile.inputs.double() * clip_factors(tile.lengths, clip)[..., None]
            sums.index_add_(0, tile.owners, clipped.mT @ clipped)
        return sums

    def named(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        """One vector of weights as a state dict."""
        matrix = weights.view(self.classes, self.width)
        return {"weight": matrix[:, :-1], "bias": matrix[:, -1]}
