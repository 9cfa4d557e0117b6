"""The sums over people in the clipping bound, enclosed for many sites at once.

Arrays run over sites, then their rows or their people, then terms of the loss.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Indices
from vantrees.privacy.overlaps import gamma
from vantrees.proofs import residuals
from vantrees.study.clients import Client

SHORTEST, TILT = 1e-150, 1e6  # a shorter row is not split, and no tilt is larger

# The sender's row among the choices, a client, and how many of it the sender has.
Site = tuple[int, Client, int]


class Sums(NamedTuple):
    """For each sender: sum E|s - f|^2, E A, Var A, Var A', V, E M, and sum E|s - s~|^2 for the
    scores s~ of the rows as they were rounded."""

    signal: Balls
    size: Balls
    wobble: Balls
    sway: Balls
    scatter: Balls
    spread: Balls
    misread: Balls


class _Batch(NamedTuple):
    """Sites padded with zeros to one height, or slices of one. Each unit has the weight n / size
    times `copies`, and draws add `drawn` / size times `copies` to the variance."""

    rows: Array
    people: Indices | None
    dim: int
    is_gaussian: bool
    places: Indices
    owners: Indices
    copies: Array
    n: Array
    size: Array
    drawn: Array
    scale: Array
    gamma: Array
    rounding: Array


def summed(balls: type[Balls], sites: Sequence[Site], y: Array, choices: Array) -> Sums:
    parts = (_sums(balls, batch, y, choices) for batch in _batches(sites, y.shape[1]))
    return reduce(lambda one, other: Sums(*map(add, one, other)), parts)


def _sums(balls: type[Balls], batch: _Batch, witness: Array, choices: Array) -> Sums:
    terms, dim, people, senders = witness.shape[1], batch.dim, batch.people, len(choices)
    own = choices if senders == 1 else choices[batch.owners]
    turns, metrics = own[:, 1:].reshape(-1, 2, terms, terms).swapaxes(0, 1)
    shape = batch.rows.shape[:2]

    def by_row(values: Any) -> Any:
        return (values if people is None else values.reshape(-1)[people])[..., None]

    def inner(one: Balls, other: Balls) -> Balls:
        products = one.dot(other)
        if people is None:
            return products
        return products.reshape(-1).grouped(people.ravel(), people.size).reshape(*shape)

    def length(values: Array) -> Array:
        squares = np.einsum("lhj,lhj->lh", values, values)
        if people is not None:
            squares = np.bincount(people.ravel(), squares.ravel(), people.size).reshape(shape)
        return np.asarray(np.sqrt(squares / dim))

    # Any split, any gauges and any thresholds are valid, so their rounding does not count.
    y = balls.of(batch.rows) @ witness[batch.places]
    rough = y.near() @ (np.eye(terms) - turns)
    lengths = length(rough)
    is_split = lengths > SHORTEST
    tilts = np.clip(np.nan_to_num(length(rough @ metrics) / lengths), 1 / TILT, TILT)
    clips = own[:, 0] * np.abs(witness).max() * np.sqrt(batch.gamma / batch.scale / batch.size)
    thresholds = np.nan_to_num(clips[:, None] * tilts / lengths)
    gauges = np.where(is_split, lengths * tilts, 0)
    split = balls.of(rough if is_split.all() else np.where(by_row(is_split), rough, 0))
    if batch.is_gaussian:
        moments = residuals.of_gaussian(balls, dim, thresholds)
    else:
        moments = residuals.of_any(balls, thresholds)

    # With l^2 = |split|^2 / dim, a person's weight is gauge g, and their part of A' is dual g.
    rest, squares, over = y - split, inner(split, split), balls.of(gauges + ~is_split).inverse()
    duals = squares * over  # times dim
    signal = squares.dot(moments.kept) + inner(rest, split).dot(moments.cross) * 2
    signal = inner(rest, rest).sum() + signal / dim
    weights, parts = moments.mean * gauges, moments.mean * duals
    of_gauges, of_duals = weights.dot(weights), parts.dot(parts) / dim**2
    wobble = moments.variance.dot(balls.of(gauges).square())
    sway = moments.variance.dot(duals.square()) / dim**2

    copies = balls.whole(batch.copies) / batch.size
    weight, spare = copies * balls.whole(batch.n), copies * balls.whole(batch.drawn)
    square = balls.of(batch.scale) * batch.size  # of y's unit, for one person
    quadratic = square * batch.gamma
    linear = weight * quadratic.sqrt()
    share = balls.of(terms - 1) / terms
    fourth = share * (3 * dim) / (dim + 2)
    excess = 3 * dim**2 * (terms - 1) - (terms - dim) * (dim + 2)  # whole, as it may cancel
    traceless = weight * excess / (terms * dim * (dim + 2)) + spare * share
    pulled = split * by_row(moments.mean * over * (linear / dim)[:, None])
    if senders == 1:  # as one site, which spares a matrix for each
        spread = split.reshape(1, -1, terms).mT @ pulled.reshape(1, -1, terms)
    else:
        spread = (split.mT @ pulled).grouped(batch.owners, senders)

    def total(values: Balls) -> Balls:
        return values.grouped(batch.owners, senders)

    return Sums(
        total(weight * square * signal),
        total(linear * weights.sum()),
        total(quadratic * (weight * wobble + spare * of_gauges)),
        total(quadratic * (weight * sway + spare * of_duals)),
        total(quadratic * (weight * fourth * sway + traceless * of_duals)),
        spread,
        total(weight * square * _misread(balls, batch, witness)),
    )


def _misread(balls: type[Balls], batch: _Batch, witness: Array) -> Balls:
    """|(T - Z)Y|^2 <= rounding^2 width sum_j |Z_j|^2 |Y_j|^2, which adds up over slices."""
    if not batch.rounding.any():
        return balls.of(batch.rounding)
    columns, own = balls.of(batch.rows.mT), balls.of(witness[batch.places])
    sizes = columns.dot(columns).dot(own.dot(own))
    return sizes * balls.of(batch.rounding).square() * len(batch.places[0])


def _batches(sites: Sequence[Site], terms: int) -> Iterator[_Batch]:
    alike: defaultdict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for owner, client, copies in sites:
        table = client.rows_of_score
        assert table
        (people, dim), (height, width), size = (
            table.units(terms),
            table.values.shape,
            len(table.sizes),
        )
        # Rows that count by themselves are still drawn with their person's others.
        together = int(table.sizes.max()) if people is None and table.people is not None else 1
        drawn = client.n % size * together
        numbers = copies, client.n, size, drawn, client.scale, gamma(client.privacy), table.rounding
        step = height if people is not None else _tallest(width, terms)
        for start in range(0, height, step):
            rows = table.values[start : start + step]
            form = len(rows).bit_length(), width, dim, people is None, table.is_gaussian
            alike[form].append((rows, people, table.places, owner, numbers))
    for (bits, width, dim, are_alone, is_gaussian), members in alike.items():
        step = max(_tallest(width, terms) >> bits - 1, 1)
        for start in range(0, len(members), step):
            values, persons, places, owners, numbers = zip(
                *members[start : start + step], strict=True
            )
            rows = _padded(values)
            firsts = rows.shape[1] * np.arange(len(rows))[:, None]
            yield _Batch(
                rows,
                None if are_alone else _padded(persons) + firsts,
                dim,
                is_gaussian,
                np.array(places),
                np.array(owners),
                *np.array(numbers, float).T,
            )


def _tallest(width: int, terms: int) -> int:
    """The rows whose arrays suit the cache."""
    return max(4 * threads.BATCH // (width + 8 * terms), 4 * terms)


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0][None]
    if len(heights := set(map(len, arrays))) == 1:
        return np.array(arrays)
    stack = np.zeros((len(arrays), max(heights), *arrays[0].shape[1:]), arrays[0].dtype)
    for slot, values in zip(stack, arrays, strict=True):
        slot[: len(values)] = values
    return stack
