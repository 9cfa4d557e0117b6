"""Any torch.nn.Module, with each record's gradient from torch.func."""

import copy
from collections.abc import Sequence

import torch

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.protocols.releases import clip_factors
from vantrees.tensors.devices import Random
from vantrees.training.tiles import Tile

SCORED_AT_ONCE = 4096
# A call through torch.func costs about a millisecond, so its tiles may outgrow the cache.
ROOMIER = 16
LEAST_SIZE = 2048  # a small module's activations outweigh its gradient


class ModuleModel:
    """A copy of the module, in float32 and in evaluation mode. Frozen parameters stay frozen.

    Each record goes through it alone, so no layer can let one record move another's gradient or
    score.
    """

    def __init__(self, module: torch.nn.Module, device: torch.device) -> None:
        self.module = copy.deepcopy(module).to(device, torch.float32).eval()
        self.trained = {n: p for n, p in self.module.named_parameters() if p.requires_grad}
        self.size = sum(parameter.numel() for parameter in self.trained.values())

    def inputs(self, features: torch.Tensor) -> torch.Tensor:
        return features

    def start(self, random: Random | None) -> torch.Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self.trained.values()])

    def footprint(self, batch: int) -> int:
        return batch * max(self.size, LEAST_SIZE) // ROOMIER

    def logits(self, weights: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        of_records = torch.vmap(self._forward, (None, 0), chunk_size=SCORED_AT_ONCE)
        return torch.stack([of_records(self.named(w), inputs[:, None])[:, 0] for w in weights]).mT

    def clipped_sums(
        self, weights: torch.Tensor, tiles: Sequence[Tile], clients: int, clip: float
    ) -> torch.Tensor:
        of_records = torch.vmap(torch.func.grad(self._loss), (None, 0, 0))
        of_settings = torch.vmap(torch.vmap(of_records), (0, None, None))
        sums = weights.new_zeros(len(weights), clients, self.size)
        for owners, features, labels, _, present in tiles:
            own = self.named(weights.expand(-1, clients, -1)[:, owners])
            by_name = of_settings(own, features, labels).values()
            gradients = torch.cat([part.reshape(*part.shape[:3], -1) for part in by_name], dim=3)
            norms = gradients.norm(dim=3)
            # A gradient that is not finite would move the sum without limit, so it counts as zero.
            factors = torch.where(present & norms.isfinite(), clip_factors(norms, clip), 0)
            sums.index_add_(1, owners, (factors[:, :, None] @ gradients.nan_to_num_())[:, :, 0])
        return sums

    def named(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        parts = weights.split_with_sizes([p.numel() for p in self.trained.values()], dim=-1)
        return {
            name: part.reshape((*weights.shape[:-1], *parameter.shape))
            for (name, parameter), part in zip(self.trained.items(), parts, strict=True)
        }

    def _forward(self, named: dict[str, torch.Tensor], features: torch.Tensor) -> torch.Tensor:
        # A copy, or a layer that works in place would change the records in every round.
        logits: torch.Tensor = torch.func.functional_call(self.module, named, (features.clone(),))
        return logits

    def _loss(
        self, named: dict[str, torch.Tensor], record: torch.Tensor, label: torch.Tensor
    ) -> torch.Tensor:
        return -self._forward(named, record[None])[0].log_softmax(0).gather(0, label[None])[0]


def check_module(module: object, dim: int, classes: int, device: torch.device) -> None:
    """Try it on two made-up records, so that it cannot fail after training has begun."""
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"model must be a torch.nn.Module; found {checks.shown(module)}.")
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise InputError("model has no parameter to train. Let one of them require a gradient.")
    features = torch.ones(1, 2, dim, dtype=torch.float32, device=device)
    labels = torch.zeros(1, 2, dtype=torch.int64, device=device)
    try:
        model = ModuleModel(module, device)
        weights = model.start(None)
        # Training passes one record at a time, whose axis a squeeze would drop.
        shapes = {n: model._forward(model.named(weights), features[0, :n]).shape for n in (2, 1)}
        if wrong := [n for n, shape in shapes.items() if shape != (n, classes)]:
            reason = f"for a batch of {wrong[0]} it gave the shape {tuple(shapes[wrong[0]])}"
        else:
            tile = Tile(labels[0, :1], features, labels, features.norm(dim=2), labels == 0)
            model.clipped_sums(weights[None, None], [tile], 1, 1.0)
            if weights.isfinite().all():
                return
            reason = "its weights are not all finite"
    except Exception as error:  # the user's own code may raise anything
        reason = f"it raised {type(error).__name__}: " + str(error).partition("\n")[0]
    raise InputError(
        f"model must map records x {dim} features to records x {classes} logits, in a way that "
        f"torch.func can differentiate; {reason.rstrip('.')}."
    )
