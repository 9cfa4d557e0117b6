"""A table's rows in batches of about one size, whatever the sizes of its sites."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import Indices
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.senders import Sender
from vantrees.study.clients import Client
from vantrees.study.roster import Roster
from vantrees.study.score_rows import ScoreRows

# A row's own numbers take as much room as this many terms of the loss.
OVERHEAD = 4
FULLEST = 0.8  # the least height in a batch, as a share of the largest
FEW = 2000  # rows of padding that cost less than another batch


class Batch(NamedTuple):
    """Pieces of sites, padded with zeros. Arrays run over pieces, then parameters, then rows.

    Each piece has its sender in `owners`. Its scores are `unit` times `rows`, for the parameters at
    `places`. `weight` and `spare` are its `ScoreRows.copies`, and `root` is the root of its gamma.
    """

    rows: Array
    people: Indices | None
    owners: Indices
    places: Indices
    weight: Array
    spare: Array
    unit: Array
    root: Array
    dim: int
    is_gaussian: bool


class _Piece(NamedTuple):
    values: Array
    people: Indices | None
    owner: int
    places: Sequence[int]
    constants: tuple[float, ...]


def batches(senders: Sequence[Sender], terms: int) -> Iterator[Batch]:
    most, alike = max(threads.BATCH // (terms + OVERHEAD), 1), defaultdict(list)
    for owner, sender in enumerate(senders):
        for client, rows, values, people in _sites(sender, terms):
            copies = np.multiply(rows.copies(client.n, terms), client.count**sender.is_pooled)
            roots = np.sqrt([client.scale * len(rows.sizes), gamma(client.privacy)])
            key = len(rows.places), rows.units(terms)[1], rows.is_gaussian, people is None
            parts = np.array_split(values, -(-len(values) // most)) if people is None else [values]
            alike[key] += [_Piece(x, people, owner, rows.places, (*copies, *roots)) for x in parts]
    for (_, dim, is_gaussian, _), pieces in alike.items():
        pieces.sort(key=lambda piece: -len(piece.values))
        heights, first = np.array([len(piece.values) for piece in pieces]), 0
        while first < len(pieces):
            next_ones = heights[first : first + max(most // heights[first], 1)]
            is_near = (next_ones >= FULLEST * next_ones[0]) | (
                np.cumsum(next_ones[0] - next_ones) * terms <= FEW
            )
            yield _batch(pieces[first : (first := first + is_near.sum())], dim, is_gaussian)


def _sites(sender: Sender, terms: int) -> Iterator[tuple[Client, ScoreRows, Array, Indices | None]]:
    """A curator's sites that differ only in their rows are stacked, and the first stands for all."""
    clients, alike = sender.clients, defaultdict(list)
    profiles = Roster.of(clients).profiles.which.tolist() if len(clients) > 1 else [0]
    for client, profile in zip(clients, profiles, strict=True):
        rows = client.rows_of_score
        assert rows
        form = len(rows.values) if rows.people is None else (len(rows.sizes), rows.sizes.max())
        alike[profile, client.scale, form, rows.is_gaussian, *rows.places].append((client, rows))
    for (client, rows), *others in alike.values():
        values, people = rows.values, rows.units(terms)[0]
        if others:
            values = np.concatenate([values, *[other.values for _, other in others]])
        if others and people is not None:
            rest = (x.people + k * len(rows.sizes) for k, (_, x) in enumerate(others, 1))
            people = np.concatenate([people, *rest])
        yield client, rows, values, people


def _batch(pieces: Sequence[_Piece], dim: int, is_gaussian: bool) -> Batch:
    values, owned, owners, places, constants = zip(*pieces, strict=True)
    height, people = len(values[0]), None
    if owned[0] is not None:
        people = _padded(owned, height) + height * np.arange(len(pieces))[:, None]
    weight, spare, unit, root = np.transpose(constants)[..., None]
    rows, where = _padded(values, height).mT, (np.array(owners), np.array(places))
    return Batch(rows, people, *where, weight, spare, unit[..., None], root, dim, is_gaussian)


def _padded(arrays: Sequence[NDArray[Any]], height: int) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0][None]
    stack = np.zeros((len(arrays), height, *arrays[0].shape[1:]), arrays[0].dtype)
    for slot, values in zip(stack, arrays, strict=True):
        slot[: len(values)] = values
    return stack
