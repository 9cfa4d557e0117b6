"""The table behind a problem, as a saved file refers to it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.problem import Client

# Readers of a number may differ in its last bits, so these do not count. The checker sees them.
IGNORED_BITS = 20
ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Reading `data` under [model] = `model`, with the sites' own `sigmas`, gave the `clients`.

    `secret` is a digest of the rows, which only a holder of the table can compute.
    """

    data: object
    secret: bytes
    model: Mapping[str, Any]
    sigmas: Mapping[str, float]
    clients: Sequence[Client]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.secret).hexdigest()


def secret_of(sites: Mapping[str, int], columns: Iterable[NDArray[Any]]) -> bytes:
    """SHA-256 of the sites' names and of the sorted 64-bit hashes of the rows.

    `sites` counts each site's rows, which follow one another in the `columns`. Stored files rest
    on this function, so it never changes.
    """
    hashes = np.repeat(np.arange(len(sites), dtype=np.uint64), list(sites.values()))
    for column in columns:
        bits = (column + 0.0).view(np.uint64)  # -0 becomes 0
        bits += 1 << IGNORED_BITS - 1
        bits >>= IGNORED_BITS
        hashes *= ODD
        hashes ^= hashes >> 32
        hashes += bits
    hashes.sort()
    names = json.dumps(list(sites.items())).encode()
    return hashlib.sha256(names + hashes.astype("<u8").tobytes()).digest()
