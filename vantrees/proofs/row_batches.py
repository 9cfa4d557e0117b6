"""A table's rows in batches of about one size, whatever the sizes of its sites."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import sqrt
from typing import Any, NamedTuple, cast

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

OVERHEAD = 4  # floats for a row, beside one for each term of the loss
FULLEST = 0.8  # the least height in a batch, as a share of the largest
FEW = 2000  # rows of padding that cost less than another batch


class Batch(NamedTuple):
    """Pieces of sites, padded with zeros. Arrays run over pieces, then parameters, then rows.

    Each piece has its sender in `owners`. Its scores are `unit` times `rows`, for the parameters at
    `places`. `weight` and `spare` are its `ScoreRows.copies`, and `root` is the root of its gamma.
    Those four numbers take at most five roundings. `rounding` is that of the rows.
    """

    rows: Array
    people: Indices | None
    owners: Indices
    places: Indices
    weight: Array
    spare: Array
    unit: Array
    root: Array
    rounding: Array
    dim: int
    is_gaussian: bool


class Piece(NamedTuple):
    """Rows of one sender, each of which stands for `weight` copies. The rest is as in a batch."""

    values: Array
    people: Indices | None
    owner: int
    places: Sequence[int]
    weight: float
    spare: float
    unit: float
    root: float
    rounding: float
    dim: int
    is_gaussian: bool


def pieces(senders: Sequence[Sender], terms: int) -> Iterator[Piece]:
    for owner, sender in enumerate(senders):
        for client, rows, values, people in _sites(sender, terms):
            copies = client.count if sender.is_pooled else 1
            weight, spare = (copies * x for x in rows.copies(client.n, terms))
            unit, root = sqrt(client.scale * len(rows.sizes)), sqrt(gamma(client.privacy))
            law = rows.rounding, rows.units(terms)[1], rows.is_gaussian
            yield Piece(values, people, owner, rows.places, weight, spare, unit, root, *law)


def batches(whole: Iterable[Piece], terms: int) -> Iterator[Batch]:
    most = max(2 * threads.BATCH // (terms + OVERHEAD), 1)
    alike = defaultdict[Any, list[Piece]](list)
    for piece in whole:
        count = -(-len(piece.values) // most) if piece.people is None else 1
        parts = np.array_split(piece.values, count) if count > 1 else [piece.values]
        key = len(piece.places), piece.dim, piece.is_gaussian, piece.people is None
        alike[key] += [piece._replace(values=part) for part in parts]
    for same in alike.values():
        same.sort(key=lambda piece: -len(piece.values))
        heights, first = np.array([len(piece.values) for piece in same]), 0
        while first < len(same):
            ahead = heights[first : first + max(most // heights[first], 1)]
            is_near = (ahead >= FULLEST * ahead[0]) | (np.cumsum(ahead[0] - ahead) * terms <= FEW)
            yield _batch(same[first : (first := first + is_near.sum())])


def _sites(sender: Sender, terms: int) -> Iterator[tuple[Client, ScoreRows, Array, Indices | None]]:
    """A curator's sites that differ only in their rows are stacked, under the worst rounded."""
    clients, alike = sender.clients, defaultdict(list)
    profiles = Roster.of(clients).profiles.which.tolist() if len(clients) > 1 else [0]
    for client, profile in zip(clients, profiles, strict=True):
        rows = client.rows_of_score
        assert rows
        form = len(rows.values) if rows.people is None else (len(rows.sizes), rows.sizes.max())
        key = profile, client.scale, form, rows.is_gaussian, *rows.places
        alike[key].append((client, rows))
    for (client, rows), *others in alike.values():
        values, people = rows.values, rows.units(terms)[0]
        if others:
            values = np.concatenate([values, *[other.values for _, other in others]])
        if others and people is not None:
            rest = (
                cast(Indices, x.people) + k * len(rows.sizes) for k, (_, x) in enumerate(others, 1)
            )
            people = np.concatenate([people, *rest])
        yield client, max((rows, *(x for _, x in others)), key=lambda x: x.rounding), values, people


def _batch(same: Sequence[Piece]) -> Batch:
    values, owned, owners, places, *constants, dims, are_gaussian = zip(*same, strict=True)
    height, people = len(values[0]), None
    if owned[0] is not None:
        people = _padded(owned, height) + height * np.arange(len(same))[:, None]
    weight, spare, unit, root, rounding = np.array(constants)[..., None]
    rows, where = _padded([x.T for x in values], height), (np.array(owners), np.array(places))
    numbers = weight, spare, unit[..., None], root, rounding
    return Batch(rows, people, *where, *numbers, dims[0], are_gaussian[0])


def _padded(arrays: Sequence[NDArray[Any]], height: int) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0][None]
    stack = np.zeros((len(arrays), *arrays[0].shape[:-1], height), arrays[0].dtype)
    for slot, values in zip(stack, arrays, strict=True):
        slot[..., : values.shape[-1]] = values
    return stack
