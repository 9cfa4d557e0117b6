"""Gradient matching against a batch of releases, each of one record's unit gradient."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, needs_extra

with needs_extra("train"):
    import torch
    from torch import nn
    from torch.nn.attention import SDPBackend, sdpa_kernel

STEP = 0.1  # Adam's first, as a share of the features' range


def network(features: int, model: nn.Module | int, classes: int, seed: int) -> nn.Module:
    """The model itself; or a layer of that many tanh units, at PyTorch's random start."""
    if isinstance(model, nn.Module):
        return model
    if not isinstance(model, Real):
        raise InputError(
            "model must be a torch.nn.Module or a number of hidden units; "
            f"found {checks.shown(model)}."
        )
    hidden = checks.whole("hidden", model, 0, limits.ATTACKED_WEIGHTS // (features + classes + 1))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if not hidden:
            return nn.Linear(features, classes)
        return nn.Sequential(nn.Linear(features, hidden), nn.Tanh(), nn.Linear(hidden, classes))


class Gradients:
    """Each record's gradient of the cross-entropy over the trainable parameters, of norm 1."""

    def __init__(self, model: nn.Module, device: torch.device) -> None:
        self.model = copy.deepcopy(model).to(device, torch.float64).eval()
        named = self.model.named_parameters()
        self.weights = {name: value.detach() for name, value in named if value.requires_grad}
        self.size = sum(value.numel() for value in self.weights.values())
        if not 0 < self.size <= limits.ATTACKED_WEIGHTS:
            raise InputError(
                f"the model has {self.size:,} trainable parameters; an audit takes from 1 to "
                f"{limits.ATTACKED_WEIGHTS:,}. Freeze what is not released."
            )

    def __call__(self, features: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        each = torch.vmap(torch.func.grad(self._loss), in_dims=(None, 0, 0))
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
            parts = each(self.weights, features, labels).values()
        flat = torch.cat([part.reshape(len(labels), -1) for part in parts], dim=1)
        return nn.functional.normalize(flat, eps=1e-150)

    def slopes(
        self, features: torch.Tensor, labels: torch.Tensor, directions: torch.Tensor
    ) -> torch.Tensor:
        """The derivative of <g(x), direction> in x, for each record."""
        match = torch.func.grad(lambda guesses: (self(guesses, labels) * directions).sum())
        found: torch.Tensor = match(features)
        return found

    def _loss(
        self, weights: dict[str, torch.Tensor], record: torch.Tensor, label: torch.Tensor
    ) -> torch.Tensor:
        scores = torch.func.functional_call(self.model, weights, (record[None],))
        return nn.functional.cross_entropy(scores, label[None])


@contextmanager
def trying_the_model(features: int) -> Iterator[None]:
    """Around the first uses of a user's model, which may raise anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise InputError(
            f"the model must map rows of {features} features to a score for each class, in "
            f"float64, and have second derivatives under torch.func. It failed with: {cause}"
        ) from None


def check_attackable(
    gradients: Gradients, truth: torch.Tensor, labels: torch.Tensor, known: torch.Tensor
) -> None:
    """An attack that cannot start would pass for one that the noise has stopped."""
    if not ((truth.norm(dim=1) - 1).abs() < 1e-6).all():
        raise InputError("a record's gradient is zero or not finite. Check the model's weights.")
    if not gradients.slopes(known.mean(dim=0).repeat(len(labels), 1), labels, truth).any():
        raise InputError(
            "the model's gradient does not change near the mean record, so the attack cannot "
            "start. Scale the features, and check that the model does not detach them."
        )


def iterates(
    gradients: Gradients,
    releases: torch.Tensor,
    labels: torch.Tensor,
    known: torch.Tensor,
    count: int,
    on_step: Callable[[], None],
) -> torch.Tensor:
    """Adam on |g(x) - release|^2, from the mean of the `known` records and within their range.

    The attacker has the label. Adam acts on each entry alone, so releases do not interact.
    """
    low, high = known.amin(dim=0), known.amax(dim=0)
    shares = torch.zeros((len(labels), known.shape[1]), dtype=known.dtype, device=known.device)
    start, span = known.mean(dim=0), (high - low).clamp(min=1e-150)
    directions = nn.functional.normalize(releases)
    optimiser = torch.optim.Adam([shares], betas=(0.8, 0.99), eps=1e-12)
    path = shares.new_empty((count, *shares.shape))
    for step in range(count):
        optimiser.param_groups[0]["lr"] = STEP * (1 + math.cos(math.pi * step / count)) / 2
        shares.grad = -span * gradients.slopes(start + shares * span, labels, directions)
        optimiser.step()
        path[step] = start + shares.clamp_((low - start) / span, (high - start) / span) * span
        on_step()
    return path


def trace(
    gradients: Gradients, path: torch.Tensor, records: torch.Tensor, labels: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """|x_t - x|, |g(x_t) - g(x)| and |g(x_t) - g(x_T)|, as iterations x releases; and then x_T."""
    truth, end = gradients(records, labels), gradients(path[-1], labels)
    gaps, regrets = path.new_empty((2, *path.shape[:2]))
    for step, guesses in enumerate(path):
        now = gradients(guesses, labels)
        gaps[step], regrets[step] = (now - truth).norm(dim=1), (now - end).norm(dim=1)
    return (path - records).norm(dim=2), gaps, regrets, path[-1]
