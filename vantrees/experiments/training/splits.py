"""Which client holds which records."""

import numpy as np
from numpy.typing import NDArray

from vantrees.errors import InputError

Indices = NDArray[np.int64]


def split(
    labels: Indices, clients: int, dirichlet: float | None, rng: np.random.Generator
) -> list[Indices]:
    """The places of each client's records. Sizes are public, however they came about.

    Without `dirichlet` the shares are even and IID. With it, the clients' shares of each class
    are drawn from the symmetric Dirichlet law of that concentration.
    """
    if clients > len(labels):
        raise InputError(
            f"a client would be empty: there are {clients:,} clients and only {len(labels):,} "
            "records to train on. Use fewer clients."
        )
    order = rng.permutation(len(labels))
    if dirichlet is None:
        return np.array_split(order, clients)
    owners = np.empty(len(labels), dtype=np.int64)
    for places in _grouped(order, labels[order], 0):
        edges = np.cumsum(rng.dirichlet(np.full(clients, dirichlet)))[:-1] * len(places)
        owners[places] = np.searchsorted(edges, np.arange(len(places)) + 0.5)
    shares = _grouped(order, owners[order], clients)
    if empty := sum(not len(share) for share in shares):
        raise InputError(
            f"the Dirichlet split leaves {empty:,} of {clients:,} clients empty. "
            "Use fewer clients, a larger dirichlet, or another seed."
        )
    return shares


def _grouped(places: Indices, groups: Indices, count: int) -> list[Indices]:
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(places[np.argsort(groups, kind="stable")], ends[:-1])
