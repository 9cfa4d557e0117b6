"""What a user's own protocol is given. It is a server half, with its site half in each `ask`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.models.laws import Law
from vantrees.models.records import Records
from vantrees.numerics.arrays import Batch, like
from vantrees.protocols.outline import Outline
from vantrees.protocols.releases import Release
from vantrees.protocols.site import Site, Sum


class Clients:
    """`count` alike clients of this `name`, each with `n` records, in every trial at once."""

    name: str
    n: int
    count: int

    def __init__(self, site: Site) -> None:
        self.name, self.n, self.count = site.entry.name, site.entry.n, site.entry.count
        self._site = site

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

        def half(law: Law, records: Records) -> torch.Tensor:
            y = records.y
            if any(not isinstance(t, torch.Tensor) or t.shape[:1] != y.shape[:1] for t in public):
                raise InputError("each public argument must be a tensor with a row for each trial.")
            # Copies, since the statistic may write into them.
            x = records.factor.clone() if records.z is None else records.x
            return _by_record(statistic, x, y.clone(), *public).to(y.dtype)

        return self._site.answer(half, Sum(clip=checks.scale("clip", clip), share=share))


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
        tensor: torch.Tensor = like(self.mean, values)
        return tensor


def run(
    function: Callable[[Federation], Batch], outline: Outline, sites: Sequence[Site], start: Batch
) -> Batch:
    covariance = like(start, outline.root @ outline.root.T)
    with torch.no_grad():
        return function(Federation(tuple(map(Clients, sites)), start, covariance))
