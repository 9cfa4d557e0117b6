"""A site keeps its records, and answers requests. With releases.py, this is what it must trust.

A protocol's site half only says what vector each record stands for. The clip, the noise and the
charge are applied here, to whatever that half returns and whatever a request says.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from vantrees.base import checks
from vantrees.base.errors import VantreesError
from vantrees.models.laws import Law
from vantrees.models.records import Records
from vantrees.numerics import arrays
from vantrees.numerics.arrays import Batch, Draws
from vantrees.protocols.outline import LEAST_LEVEL, Entry
from vantrees.protocols.releases import Channel, PureChannel, Release, clip_factors

NO_CLIP = 1e150
CLIPS = 1e-151, 1e200  # below the first, the length of a vector beyond the clip could underflow

# From the law, the records and a request's public arrays to trials x clients x n x entries.
SiteHalf = Callable[..., Batch]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sum:
    """Asks for the noisy sum of vectors clipped to length `clip`, at a `share` of the budget.

    With unit = "client", the client's sum is clipped. If `is_positive`, entries below zero count
    as zero, so replacing a vector moves the sum by sqrt(2) clips and not by 2. If a site's first
    request `is_pure`, all its releases have pure noise, and share its `local_epsilon`.
    """

    clip: float
    share: float
    is_positive: bool = False
    is_pure: bool = False
    public: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Subsets:
    """Asks each protected unit for a random subset of `size` places, e^epsilon times likelier if
    it holds the place of its vector's largest entry. This takes the whole budget."""

    size: int
    public: Mapping[str, Any] = field(default_factory=dict)


Request = Sum | Subsets


class Site:
    """The clients of one `entry`, in every trial at once."""

    def __init__(self, entry: Entry, law: Law, records: Records, random: Draws) -> None:
        self._law, self._records = law, records
        self._open(entry, random)

    def _open(self, entry: Entry, random: Draws) -> None:
        self.entry = entry
        self._channel = (PureChannel if entry.is_pure else Channel)([entry.level], random)

    def answer(self, half: SiteHalf, request: Request) -> Release:
        if isinstance(request, Sum) and request.is_pure and not self.entry.is_pure:
            if self._channel.accountant.releases or self.entry.local_epsilon < LEAST_LEVEL:
                raise VantreesError("pure noise needs an epsilon, and a budget that is unspent.")
            self._open(self.entry.pure(), self._channel.random)
        public = {key: self._channel.random.tensor(x) for key, x in request.public.items()}
        with np.errstate(all="ignore"):  # a warning would tell of a record
            vectors = self._checked(half(self._law, self._records, **public))
            if isinstance(request, Subsets):
                return self._subsets(vectors[:, :, : self.entry.units], request.size)
            return self._sum(vectors, request)

    def _checked(self, vectors: Batch) -> Batch:
        """A second vector would double a record's sensitivity, and CLIPS are for doubles."""
        if vectors.shape[:-1] != (records := self._records.y.shape[:-1]):
            raise VantreesError(
                "a site half must return one vector for each record, behind the axes "
                f"{tuple(records)}; found the shape {tuple(vectors.shape)}."
            )
        xp = array_namespace(vectors)
        return xp.astype(vectors, xp.float64, copy=False)

    def _sum(self, vectors: Batch, request: Sum) -> Release:
        clip, steps = checks.number("clip", request.clip, *CLIPS), float(self.entry.steps)
        if self.entry.unit == "client":
            vectors = _finite(vectors).sum(axis=2, keepdims=True)
        vectors = _finite(vectors)
        if request.is_positive:
            vectors, steps = vectors.clip(min=0), math.sqrt(steps)
        factors = clip_factors(arrays.lengths(vectors), clip)
        sums = (factors[..., None, :] @ vectors)[..., 0, :]
        return self._channel.release(sums, steps * clip, request.share)

    def _subsets(self, vectors: Batch, size: int) -> Release:
        """How often each place was reported, with the std that holds if all places are alike."""
        xp, random, places = array_namespace(vectors), self._channel.random, vectors.shape[-1]
        size, excess = checks.whole("size", size, most=places - 1), self.entry.excess_odds
        self._channel.accountant.charge(self.entry.level)
        included = min(size * (1 + excess) / (size * excess + places), 1 - 2.0**-52)  # never sure
        # The true place sorts first or last, and the others at random.
        own = xp.where(random.uniform((*vectors.shape[:-1], 1)) < included, -1.0, 2.0)
        keys = random.uniform(vectors.shape)
        arrays.put(keys, vectors.argmax(axis=-1, keepdims=True), xp.astype(own, keys.dtype))
        counts = arrays.put(xp.zeros_like(keys), arrays.least_places(keys, size), 1.0).sum(axis=2)
        std = math.sqrt(self.entry.units * size * (places - size)) / places
        return Release(counts, random.tensor([[std]]))


def _finite(vectors: Batch) -> Batch:
    """With finite lengths too. A NaN would pass the clip, and tell of its record."""
    if arrays.is_on_host(vectors) and (flat := vectors.reshape(-1)) @ flat <= NO_CLIP**2:
        return vectors  # spares a copy
    return array_namespace(vectors).nan_to_num(vectors).clip(-NO_CLIP, NO_CLIP)
