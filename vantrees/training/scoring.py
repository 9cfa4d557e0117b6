"""What `train` may tell of a run's scores: all on a public test set, and else only releases."""

import math
from typing import NamedTuple

import torch

from vantrees.datasets.dataset import HeldOut
from vantrees.protocols.releases import Channel
from vantrees.training.runs import DIVERGED, Run, Scores

LOSS_SHARE, LAST_SHARE = 0.2, 0.4  # of the budget. The earlier accuracies share the rest
DOUBT = 3  # deviations of its noise, by which a loss must pass the limit of divergence


class Told(NamedTuple):
    accuracy: tuple[float, ...]
    accuracy_std: tuple[float, ...] | None
    loss: float
    diverged: bool


def told(run: Run, scores: Scores) -> Told:
    if isinstance(run.federation.data, HeldOut):
        return _released(run, scores)
    accuracy = tuple(hits / len(run.test_labels) for hits in scores.hits[0].tolist())
    loss = scores.losses.mean().item()
    return Told(accuracy, None, loss if math.isfinite(loss) else math.inf, bool(scores.diverged))


def _released(run: Run, scores: Scores) -> Told:
    """No client has a held-out record, so these records have a whole budget of their own.

    Given the weights, replacing one moves each round's count of hits by at most 1, and the sum of
    the losses, each capped at twice the limit of divergence, by at most that cap.
    """
    channel = Channel([run.federation.mu], run.clients.channel.random)

    def means(sums: torch.Tensor, most: float, share: float) -> list[tuple[float, float]]:
        """Each with the deviation of its noise. One record adds from 0 to `most` to each sum."""
        records = len(run.test_labels)
        sent = channel.release(sums[None, None] / records, most * len(sums) ** 0.5 / records, share)
        return [(mean, sent.std.item()) for mean in sent.values.clamp(0, most).flatten().tolist()]

    hits, limit = scores.hits[0].double(), DIVERGED * math.log(run.federation.data.classes)
    if len(hits) > 1:
        curve = means(hits[:-1], 1, 1 - LOSS_SHARE - LAST_SHARE) + means(hits[-1:], 1, LAST_SHARE)
    else:
        curve = means(hits, 1, 1 - LOSS_SHARE)
    capped = scores.losses.nan_to_num(2 * limit).clamp(0, 2 * limit)
    [(loss, std)] = means(capped.sum(dim=1), 2 * limit, LOSS_SHARE)
    if not run.weights.float().isfinite().all():
        loss = math.inf
    accuracy, accuracy_std = zip(*curve, strict=True)
    return Told(accuracy, accuracy_std, loss, loss > limit + DOUBT * std)
