"""A problem's clients as arrays. Each is gathered once, however many bounds the problem gets."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Factor, Indices, Matrix
from vantrees.study.clients import Client


class Profiles(NamedTuple):
    """The place of the first client with each profile, and `which` of them each client has."""

    firsts: Indices
    which: Indices


class Roster(tuple[Client, ...]):
    """Clients with one profile differ only in their names and their information."""

    @classmethod
    def of(cls, clients: Iterable[Client]) -> "Roster":
        return clients if isinstance(clients, Roster) else cls(clients)

    @classmethod
    def of_kinds(cls, clients: Iterable[Client], kinds: Indices) -> "Roster":
        """Those of one kind differ only in name and information. Kinds count up from 0 as they
        occur."""
        roster, firsts = cls(clients), np.unique(kinds, return_index=True)[1]
        unlike = cls(roster[place] for place in firsts.tolist())
        if all(client._rank == math.inf for client in unlike):
            merged = unlike.profiles
            vars(roster).update(profiles=Profiles(firsts[merged.firsts], merged.which[kinds]))
        return roster

    @cached_property
    def profiles(self) -> Profiles:
        seen: dict[Hashable, int] = {}
        which = np.array([seen.setdefault(client._profile, len(seen)) for client in self])
        return Profiles(np.unique(which, return_index=True)[1], which)

    @cached_property
    def unlike(self) -> list[Client]:
        """One client of each profile."""
        return [self[place] for place in self.profiles.firsts.tolist()]

    def each(self, function: Callable[[Client], Any]) -> NDArray[Any]:
        """For every client, a function that depends on its profile alone."""
        return np.array([function(client) for client in self.unlike])[self.profiles.which]

    @cached_property
    def copies(self) -> list[int]:
        """How many clients have each profile, by their counts."""
        entries = np.bincount(self.profiles.which).tolist()
        return [client.count * k for client, k in zip(self.unlike, entries, strict=True)]

    @cached_property
    def sizes(self) -> Array:
        """count n, to the nearest float."""
        return self.each(lambda client: float(client.count * client.n))

    @cached_property
    def forms(self) -> Indices:
        """A number for each client, which is the same where their matrices can be stacked."""
        seen: dict[Hashable, int] = {}
        return np.array([seen.setdefault(_form(client.fisher), len(seen)) for client in self])

    @cached_property
    def scales(self) -> Array:
        return np.array([client.scale for client in self])


def _form(matrix: Matrix) -> tuple[object, ...]:
    if isinstance(matrix, Factor):
        return matrix.rows.shape, matrix.places is None, matrix.misfit is None
    return type(matrix), matrix.values.shape
