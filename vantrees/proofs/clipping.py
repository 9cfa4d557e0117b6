"""The sharp bound from a design's rows. The proof is in docs/mathematics/sharp.md."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs import residuals
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.senders import Sender
from vantrees.proofs.spectra import spectrum_of
from vantrees.proofs.witnesses import MatrixWitness, Seen
from vantrees.study.clients import Client

FEWEST = 5  # with fewer records, clipping gains too little to pay for its search
ROUNDOFF = 2.0**-52
# The rows are scaled to a largest entry near 1. Shorter ones are not split, so that whatever
# underflows adds up to less than UNDERFLOW.
SHORTEST, TILT, UNDERFLOW = 1e-50, 1e6, 1e-200


class Clipping(ClientBound):
    """A person's score is split into a clipped part, which the signal pays for, and the rest f,
    which the noise pays for. With weights a = sqrt(gamma) |Metric f|, A = sum a and
    M = sum gamma ff' / a,

        D = sum E|s - f|^2 + E A lambda_max(E M) + sd(A) sd(A') / r + sqrt((1 - 1/r) E A^2 V),

    where A' is M's trace and V is the variance of the rest of M. Where M has nearly rank 1,
    E A E A' + sd(A) sd(A') is less than the last three terms, and replaces them.

    The part f is (I - Turn) s, shortened by a soft threshold. The choices are its radius, over
    sqrt(gamma) max|Y|, and the r x r matrices Turn and Metric.
    """

    name = "clipping"

    def applies(self, sender: Sender) -> bool:
        clients = [client for client, _ in sender.alike]
        return (
            sender.rules.is_sharp
            and all(c.rows_of_score and c.privacy.unit == "record" for c in clients)
            and all(0 < gamma(c.privacy) < math.inf for c in clients)
            and (len(sender.clients) > 1 or clients[0].n >= FEWEST)
        )

    def enclosure(self, sender: Sender, seen: Seen, choices: Sequence[float]) -> arb:
        witness, terms = seen.witness, seen.witness.y.shape[-1]
        if len(choices) != 1 + 2 * terms**2 or not isinstance(witness, MatrixWitness):
            return arb(math.inf)
        is_pooled = sender.rules.setting == "curator"
        own = _Choices(choices[0], *np.reshape(choices[1:], (2, terms, terms)))
        with np.errstate(all="ignore"):
            parts = [_sums(c, c.count if is_pooled else 1, witness, own) for c in sender.clients]
        total = reduce(lambda a, b: _Sums(*map(add, a, b)), parts)
        along, top = _root(total.wobble * total.sway), spectrum_of(total.spread).top(1)
        across = _root(
            (1 - 1 / arb(terms)) * (total.size * total.size + total.wobble) * total.scatter
        )
        by_trace = total.size * total.spread.trace() + along
        noise = balls.least(total.size * top + along / terms + across, by_trace)
        # The root of what a sender passes on is a seminorm in its scores.
        root = _root(total.signal + noise) + _root(total.misread)
        return root * root * (1 if is_pooled else sender.clients[0].count)


class _Choices(NamedTuple):
    radius: float
    turn: Array
    metric: Array


class _Sums(NamedTuple):
    """sum E|s - f|^2, E A, Var A, Var A', V, E M, and sum E|s - s~|^2 for the computed s~."""

    signal: arb
    size: arb
    wobble: arb
    sway: arb
    scatter: arb
    spread: arb_mat
    misread: arb


def _sums(client: Client, copies: int, witness: MatrixWitness, choices: _Choices) -> _Sums:
    """In floats. A sum of k products is off by at most k ROUNDOFF times that of their sizes."""
    rows, terms = client.rows_of_score, len(choices.turn)
    assert rows
    people, dim = rows.units(terms)
    # Another machine's floats may lie anywhere within the allowance for rounding.
    roundoff = ROUNDOFF * (4 if witness.portable else 1)
    error = roundoff * (3 * len(rows.values) + 4 * terms + 40)

    def total(values: Array, sizes: Array | None = None) -> arb:
        size = float((values if sizes is None else sizes).sum())
        return arb(float(values.sum())) + arb(0, error * size + UNDERFLOW)

    def by_row(values: NDArray[Any]) -> NDArray[Any]:
        return (values if people is None else values[people])[:, None]

    def inner(one: Array, other: Array) -> Array:
        products: Array = np.vecdot(one, other)
        return products if people is None else np.bincount(people, products).astype(float)

    own = witness.y[rows.places]
    reach = float((np.linalg.norm(rows.values, axis=0) @ np.abs(own)).sum())
    unit = math.ldexp(1, math.frexp(reach + 1e-140)[1])  # at least the norm of |Z||Y|
    y = rows.values @ (own / unit)
    square = arb(client.scale) * len(rows.sizes) * arb(unit) ** 2  # of y's unit, for one person
    root_gamma = arb(gamma(client.privacy)).sqrt()

    # Any split, any positive tilts and any thresholds are valid, so their rounding does not count.
    split = y - y @ choices.turn
    lengths, gauged = np.sqrt(inner(split, split) / dim), split @ choices.metric
    is_split = lengths > SHORTEST
    tilts = np.clip(np.nan_to_num(np.sqrt(inner(gauged, gauged) / dim) / lengths), 1 / TILT, TILT)
    split *= by_row(is_split)
    rest, lengths = y - split, lengths * is_split
    clip = choices.radius * float(root_gamma * float(np.abs(witness.y).max()) / square.sqrt())
    thresholds = np.nan_to_num(clip * tilts / lengths)
    moments = (
        residuals.of_gaussian(dim, thresholds) if rows.is_gaussian else residuals.of_any(thresholds)
    )

    left, cross = inner(rest, rest), 2 * moments.cross / dim
    signal = total(left) + total(lengths**2 * moments.kept)
    signal += total(inner(rest, split) * cross, np.sqrt(left * dim) * lengths * cross)
    gauges, duals = lengths * tilts, lengths / tilts
    pulls = np.divide(moments.mean, dim * gauges, out=0 * lengths, where=is_split)
    blur = arb(0, error * float(duals @ moments.mean) + UNDERFLOW)
    spread = balls.enclose(split.T @ (split * by_row(pulls))) + arb_mat(
        terms, terms, [blur] * terms**2
    )

    weight, spare = (arb(x) * copies * arb(1, ROUNDOFF) for x in rows.copies(client.n, terms))
    linear, quadratic = weight * root_gamma * square.sqrt(), root_gamma**2 * square
    (wobble, of_gauges), (sway, of_duals) = (
        (weight * total(x**2 * moments.variance), total((x * moments.mean) ** 2))
        for x in (gauges, duals)
    )
    share = 1 - 1 / arb(terms)
    fourth = share * 3 * dim / (dim + 2)
    scatter = (
        fourth * sway
        + (weight * (fourth - 1 / arb(dim) + 1 / arb(terms)) + spare * share) * of_duals
    )
    return _Sums(
        weight * square * signal,
        linear * total(gauges * moments.mean),
        quadratic * (wobble + spare * of_gauges),
        quadratic * (sway + spare * of_duals),
        quadratic * scatter,
        spread * linear,
        weight * square * (roundoff * (len(own) + 4)) ** 2,
    )


def _root(ball: arb) -> arb:
    return ball.abs_upper().sqrt()
