"""What a protocol is given: clients that keep their records, and answer through a Channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.protocols.releases import Channel, Release, clip_factors
from vantrees.simulation.records import Records
from vantrees.simulation.scenario import Entry
from vantrees.tensors.devices import Random

NO_CLIP = 1e150


class PureChannel(Channel):
    """For budgets of pure epsilon. The noise has a density proportional to
    exp(-epsilon share |noise| / sensitivity), so epsilons add up as the shares do."""

    def release(
        self, values: torch.Tensor, sensitivity: float | torch.Tensor, share: float
    ) -> Release:
        self.accountant.charge(self.accountant.budgets * np.sqrt(checks.scale("share", share)))
        scale = sensitivity / self.random.tensor(self.accountant.budgets * share)[:, None]
        # In d dimensions, that law is Gaussian with a chi-square variance of d + 1 degrees.
        degrees = values.shape[-1] + 1
        radii = self.random.normal((*values.shape[:-1], degrees)).norm(dim=-1, keepdim=True)
        noisy = values + scale * radii * self.random.normal(values.shape)
        return Release(noisy, scale * degrees**0.5)


class Clients:
    """`count` alike clients of this `name`, each with `n` records, in every trial at once."""

    name: str
    n: int
    count: int

    def __init__(self, entry: Entry, records: Records, random: Random) -> None:
        self.name, self.n, self.count = entry.name, entry.n, entry.count
        self._entry, self._records = entry, records
        self._channel = (PureChannel if entry.is_pure else Channel)([entry.level], random)

    def ask(
        self,
        statistic: Callable[..., torch.Tensor],
        *public: torch.Tensor,
        clip: float,
        share: float,
    ) -> Release:
        """Each client's noisy sum of `statistic`(x, y, *public), at a `share` of its budget.

        The statistic sees one record, and one trial's row of each `public` tensor. It returns a
        vector, which is clipped to length `clip`; with unit = "client", the client's sum is. The
        shares of all requests add up to at most 1.
        """
        clip, (z, y) = checks.scale("clip", clip), self._records
        if any(not isinstance(t, torch.Tensor) or t.shape[:1] != y.shape[:1] for t in public):
            raise InputError("each public argument must be a tensor with a row for each trial.")
        factor = self._channel.random.tensor(self._entry.factor)
        x = factor if z is None else z @ factor
        vectors = _by_record(statistic, x, y.clone(), *public)
        # A NaN would pass the clip, and tell of its record.
        finite = vectors.to(y.dtype).nan_to_num(0).clamp(-limits.NUMBER, limits.NUMBER)
        return self._send(finite, clip, share)

    def _send(self, vectors: torch.Tensor, clip: float, share: float) -> Release:
        """The noisy sum of trials x clients x n vectors, each of which depends on one record."""
        if self._entry.unit == "client":
            vectors = vectors.sum(dim=2, keepdim=True)
        factors = clip_factors(torch.linalg.vector_norm(vectors, dim=-1), clip)
        sums = (factors[..., None, :] @ vectors)[..., 0, :]
        return self._channel.release(sums, self._entry.steps * clip, share)


def _by_record(
    statistic: Callable[..., torch.Tensor], x: torch.Tensor, y: torch.Tensor, *public: torch.Tensor
) -> torch.Tensor:
    """One record at a time, so no statistic can mix records before they are clipped."""

    def checked(*arguments: torch.Tensor) -> torch.Tensor:
        vector = statistic(*arguments)
        if not isinstance(vector, torch.Tensor) or vector.is_complex():
            kind = vector.dtype if isinstance(vector, torch.Tensor) else type(vector).__name__
            raise InputError(f"a statistic must return one real tensor; found {kind}.")
        if vector.ndim != 1:
            raise InputError(
                f"a statistic must return a tensor with one axis; found {tuple(vector.shape)}. "
                "What has a row for each trial must reach it as a public argument of ask."
            )
        return vector

    mapped: Callable[..., torch.Tensor] = checked
    for depth in range(3):
        shared = [0 if depth == 2 else None] * len(public)
        mapped = torch.vmap(mapped, (0 if x.ndim > 2 + depth else None, 0, *shared))
    try:
        return mapped(x, y, *public)
    except RuntimeError as error:
        if not str(error).startswith("vmap:"):
            raise
        raise InputError(
            "a statistic cannot branch on a value, call item(), draw random numbers or write "
            "into x. Use tensor operations, such as torch.where."
        ) from None


@dataclass(frozen=True, eq=False)
class Federation:
    """The `clients`, and the prior's `mean`, with a row for each trial, and `covariance`."""

    clients: Sequence[Clients]
    mean: torch.Tensor
    covariance: torch.Tensor

    def tensor(self, values: object) -> torch.Tensor:
        """Public `values` as a tensor, on the trials' device."""
        return torch.asarray(values, dtype=self.mean.dtype, device=self.mean.device, copy=True)


# From a federation to its estimates, trials x parameters.
Protocol = Callable[[Federation], torch.Tensor]
