"""The sums over people in the clipping bound, enclosed for many sites at once.

Arrays run over pieces of sites, then their rows or their people, then terms of the loss.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.proofs import residuals
from vantrees.proofs.row_batches import Batch, batches, pieces
from vantrees.proofs.senders import Sender

SHORTEST, TILT = 1e-150, 1e6  # a shorter row is not split, and no tilt is larger
ROUNDINGS = 2.0**-50  # the share by which a batch's constants may be off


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


def summed(balls: type[Balls], senders: Sequence[Sender], y: Array, choices: Array) -> Sums:
    """For one of each sender's copies. The `choices` have a row for each sender."""
    terms = y.shape[1]
    parts = (_sums(balls, batch, y, choices) for batch in batches(pieces(senders, terms), terms))
    return reduce(lambda one, other: Sums(*map(add, one, other)), parts)


def _sums(balls: type[Balls], batch: Batch, witness: Array, choices: Array) -> Sums:
    terms, dim, people, senders = witness.shape[1], batch.dim, batch.people, len(choices)
    own = choices if senders == 1 else choices[batch.owners]
    turns, metrics = own[:, 1:].reshape(-1, 2, terms, terms).swapaxes(0, 1)
    shape = batch.rows.shape[::2]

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
    y = balls.of(batch.rows.mT) @ witness[batch.places]
    rough = y.near() @ (np.eye(terms) - turns)
    lengths = length(rough)
    is_split = lengths > SHORTEST
    tilts = np.clip(np.nan_to_num(length(rough @ metrics) / lengths), 1 / TILT, TILT)
    clips = own[:, 0] * np.abs(witness).max() * (batch.root / batch.unit[:, 0])[:, 0]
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

    constants = batch.weight, batch.spare, batch.unit, batch.root
    weight, spare, unit, root = (balls.of(x.ravel(), ROUNDINGS * x.ravel()) for x in constants)
    square, quadratic, linear = unit.square(), (unit * root).square(), weight * unit * root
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


def _misread(balls: type[Balls], batch: Batch, witness: Array) -> Balls:
    """|(T - Z)Y|^2 <= rounding^2 width sum_j |Z_j|^2 |Y_j|^2, which adds up over pieces."""
    rounding = balls.of(batch.rounding.ravel())
    if not batch.rounding.any():
        return rounding
    columns, own = balls.of(batch.rows), balls.of(witness[batch.places])
    return columns.dot(columns).dot(own.dot(own)) * rounding.square() * len(batch.places[0])
