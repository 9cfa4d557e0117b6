"""A site's own covariates, as the design that a simulation draws new responses on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.models.laws import Normal
from vantrees.models.model import Member
from vantrees.models.records import Design, whitened
from vantrees.numerics.matrices import Factor, reciprocal

# A larger design is not kept, so that a study stays small enough to send to other processes.
LARGEST_KEPT_DESIGN = 2 * 10**6


class Rows(NamedTuple):
    """A site's complete rows, the parameter that each column belongs to, and whose each row is."""

    values: Array
    places: Sequence[int]
    people: NDArray[Any] | None
    correlation: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableClient(Member):
    """A site of a table, with its `rows` if they were kept."""

    rows: Rows | None
    _is_small: bool = False

    @property
    def is_linear(self) -> bool:
        return isinstance(self.model, Normal)

    def design(self, factor: Array, is_centred: bool) -> Design:
        people = self._people(factor, is_centred)
        return Design(design="table", factor=factor, points=people.shape[1], rows=people)

    def _people(self, factor: Array, is_centred: bool) -> Array:
        """Repeated or thinned to n. Where that changes their second moments, a linear map restores
        them, since the bound holds for those."""
        if not isinstance(self.fisher, Factor):
            raise InputError(
                "a table is simulated only under linear-regression or logistic-regression."
            )
        if self.rows is None:
            raise InputError(
                f"a simulation takes a table of at most {LARGEST_KEPT_DESIGN:.0e} cells. Give a "
                "sample of its rows."
            )
        people = _by_person(self.rows, factor, self.n)
        chosen = people[np.arange(self.n) * len(people) // self.n]
        if self.is_linear:
            return whitened(chosen)
        if self.n % len(people) == 0 and self.scale * len(people) > 1 - 1e-9:
            return chosen
        if is_centred and self.rows.people is None:
            return whitened(chosen)
        raise InputError(
            "a logistic table with a subject or a centre is simulated only on whole copies of its "
            f'complete rows. Set missing = "drop", and n to a multiple of {len(people):,}.'
        )


def coordinates(rows: Array, factor: Array) -> Array:
    """z with rows = z factor, whatever the columns' units."""
    units = reciprocal(np.linalg.norm(factor, axis=0))
    return np.asarray((rows * units) @ np.linalg.pinv(factor * units, 0))


def _by_person(rows: Rows, factor: Array, n: int) -> Array:
    """People x rows x rank, padded with zeros, and with each person's noise decorrelated."""
    values = coordinates(rows.values, factor[:, rows.places])
    owners = np.arange(len(values)) if rows.people is None else rows.people
    order = np.argsort(owners, kind="stable")
    sizes = np.unique(owners, return_counts=True)[1]
    if (cells := max(n, len(sizes)) * int(sizes.max()) * len(factor)) > limits.SCENARIO_NUMBERS:
        raise InputError(
            f"its design would take {cells:.1e} numbers; the limit is "
            f"{limits.SCENARIO_NUMBERS:.0e}. Simulate a smaller n."
        )
    present = np.arange(sizes.max()) < sizes[:, None]
    padded = np.zeros((*present.shape, len(factor)))
    padded[present] = values[order]
    means = present[..., None] * (padded.sum(axis=1) / sizes[:, None])[:, None]
    along = np.sqrt(1 + (sizes - 1) * rows.correlation)[:, None, None]
    return np.asarray((padded - means) / math.sqrt(1 - rows.correlation) + means / along)
