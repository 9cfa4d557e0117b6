"""Clients of unequal sizes as a batch dimension.

A tile holds a piece of each of some clients, padded to one length. A large client spans several
tiles and small ones share one, so a tile fits a CPU's cache or fills a GPU.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from vantrees.training.splits import Indices

CPU_NUMBERS, GPU_NUMBERS = 2**19, 2**26  # in the largest tensor that a tile needs
LEAST_FILLED = 0.75
CACHE_LINE = 16  # numbers


class Tile(NamedTuple):
    """No client occurs twice in a tile. Padding is zero, and is not `present`."""

    owners: torch.Tensor  # pieces
    inputs: torch.Tensor  # pieces x rows x width
    labels: torch.Tensor  # pieces x rows
    lengths: torch.Tensor  # pieces x rows: the norms of the inputs
    present: torch.Tensor  # pieces x rows


def tile_rows(numbers_per_record: int, device: torch.device) -> int:
    return max((CPU_NUMBERS if device.type == "cpu" else GPU_NUMBERS) // numbers_per_record, 1)


def tiled(
    inputs: torch.Tensor, labels: torch.Tensor, shares: Sequence[Indices], rows: int
) -> list[Tile]:
    """Tiles of at most `rows` records, on the device of `inputs`."""
    tiles = []
    for pieces in _groups(shares, rows):
        places = np.full((len(pieces), len(pieces[0][1])), -1)
        for row, (_, piece) in zip(places, pieces, strict=True):
            row[: len(piece)] = piece
        at = torch.asarray(places, device=inputs.device)
        owners = torch.asarray([owner for owner, _ in pieces], device=inputs.device)
        padded = _aligned(inputs[at] * (at >= 0)[..., None])
        tiles.append(Tile(owners, padded, labels[at], padded.norm(dim=2), at >= 0))
    return tiles


def _aligned(rows: torch.Tensor) -> torch.Tensor:
    """The same values with each row at the start of a cache line, where BLAS reads it faster."""
    width = rows.shape[-1]
    return torch.nn.functional.pad(rows, (0, -width % CACHE_LINE))[..., :width]


def _groups(shares: Sequence[Indices], rows: int) -> Iterator[list[tuple[int, Indices]]]:
    pieces = [
        (owner, piece)
        for owner, share in enumerate(shares)
        if len(share)
        for piece in np.array_split(share, math.ceil(len(share) / rows))
    ]
    first, *rest = sorted(pieces, key=lambda piece: -len(piece[1]))
    group = [first]
    for owner, piece in rest:
        longest = len(group[0][1])
        fits = (len(group) + 1) * longest <= rows and len(piece) >= LEAST_FILLED * longest
        if not fits or (len(shares[owner]) > rows and owner in dict(group)):
            yield group
            group = []
        group.append((owner, piece))
    yield group
