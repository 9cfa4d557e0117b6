"""Which client holds which records. No record's client depends on another record."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.base.errors import InputError

Indices = NDArray[np.int64]


class Split(NamedTuple):
    """`shares` has the places of each client's records, and is as private as they are.

    `sizes` are public. They divide the clients' sums, and depend on no training record.
    """

    shares: list[Indices]
    sizes: list[int]


def split(
    labels: Indices,
    frequencies: Array,
    clients: int,
    dirichlet: float | None,
    rng: np.random.Generator,
) -> Split:
    """Even and IID, or else by class.

    With `dirichlet`, the clients' chances for each class follow the symmetric Dirichlet law of that
    concentration, and each record draws its client on its own. A count would then give labels away,
    so a size is the count expected at the public `frequencies` of the classes.
    """
    if clients > len(labels):
        raise InputError(
            f"a client would be empty: there are {clients:,} clients and only {len(labels):,} "
            "records to train on. Use fewer clients."
        )
    order = rng.permutation(len(labels))
    if dirichlet is None:
        shares = np.array_split(order, clients)
        return Split(shares, list(map(len, shares)))
    lots = rng.spawn(1)[0].random(len(labels))
    owners, expected = np.empty(len(labels), dtype=np.int64), np.zeros(clients)
    classes = _grouped(order, labels[order], len(frequencies))
    for places, frequency in zip(classes, frequencies, strict=True):
        chances = rng.dirichlet(np.full(clients, dirichlet))
        owners[places] = np.searchsorted(np.cumsum(chances)[:-1], lots[places])
        expected += len(labels) * frequency * chances
    sizes = np.rint(expected).astype(int).tolist()
    if empty := sizes.count(0):
        raise InputError(
            f"the Dirichlet split is expected to leave {empty:,} of {clients:,} clients empty. "
            "Use fewer clients, or a larger dirichlet."
        )
    return Split(_grouped(order, owners[order], clients), sizes)


def _grouped(places: Indices, groups: Indices, count: int) -> list[Indices]:
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(places[np.argsort(groups, kind="stable")], ends[:-1])
