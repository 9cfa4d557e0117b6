"""The table behind a problem, as a saved file refers to it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.study.clients import Client
from vantrees.study.losses import Loss
from vantrees.study.priors import Prior

# Programs that save a number differ in its last digits, so only single precision's 24 bits count.
# The checker sees all of them.
IGNORED_BITS = 29
ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Reading `data` under [model] = `model`, with the sites' `own` keys, gave the `clients`.

    `secret` is a digest of the rows, which only a holder of the table can compute. `frame` is the
    prior and the loss, if the model states them. `assume` is that table as it was written, since
    the coefficients that follow from it can tell of the rows.
    """

    data: object
    secret: bytes
    model: Mapping[str, Any]
    own: Mapping[str, Mapping[str, float]]
    clients: Sequence[Client]
    frame: tuple[Prior, Loss] | None = None
    assume: Mapping[str, Any] | None = None

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.secret).hexdigest()


def secret_of(
    sites: Sequence[tuple[str, int, int, int]],
    columns: Iterable[NDArray[Any]],
    people: NDArray[Any] | None,
) -> bytes:
    """SHA-256 of the sites and of the sorted 64-bit hashes of the rows.

    A site is its name, its complete rows, its rows kept and its n. The complete rows follow one
    another in the `columns`. Stored files rest on this function, so it never changes.
    """
    hashes = row_hashes(np.arange(len(sites)).repeat([site[1] for site in sites]), columns)
    if people is not None:  # a person is the sum of their rows, whatever their label
        sums = np.zeros(people.max() + 1, np.uint64)
        np.add.at(sums, people, hashes)
        _stir(hashes)
        hashes += sums[people]
    hashes.sort()
    return hashlib.sha256(json.dumps(sites).encode() + hashes.astype("<u8").tobytes()).digest()


def row_hashes(sites: NDArray[Any], columns: Iterable[NDArray[Any]]) -> NDArray[np.uint64]:
    hashes = sites.astype(np.uint64)
    for column in columns:
        bits = (column + 0.0).view(np.uint64)  # -0 becomes 0
        bits += 1 << IGNORED_BITS - 1
        bits >>= IGNORED_BITS
        hashes += bits
        _stir(hashes)
    return hashes


def _stir(hashes: NDArray[np.uint64]) -> None:
    hashes *= ODD
    hashes ^= hashes >> 32
