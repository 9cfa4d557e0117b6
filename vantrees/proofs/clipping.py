"""The sharp bound from a design's rows. The proof is in docs/mathematics/sharp.md."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs import residuals
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.senders import Sender
from vantrees.proofs.spectra import spectrum_of
from vantrees.proofs.witnesses import MatrixWitness, Seen
from vantrees.study.problem import Client
from vantrees.study.score_rows import Indices

FEWEST = 5  # with fewer records, clipping gains too little to pay for its search
ROUNDOFF = 2.0**-52
# The rows are scaled to a largest entry near 1. Shorter ones are not split, so that whatever
# underflows adds up to less than UNDERFLOW.
SHORTEST, UNDERFLOW = 1e-50, 1e-200


class Clipping(ClientBound):
    """A person's score is split into a clipped part, which the signal pays for, and the rest f,
    which the noise pays for. With A = sum sqrt(gamma) |f| and M = sum sqrt(gamma) ff' / |f|,

        D = sum E|s - f|^2 + E A lambda_max(E M) + Var(A) / r + sqrt((1 - 1/r) E A^2 V),

    where V is the variance of M's traceless part. Here f is what of (I - Turn) s lies outside a
    ball. The choices are the radius, over sqrt(gamma) max|Y|, and the r x r matrix Turn.
    """

    name = "clipping"

    def applies(self, sender: Sender) -> bool:
        clients = sender.clients
        return (
            sender.rules.is_sharp
            and all(c.rows_of_score and c.privacy.unit == "record" for c in clients)
            and all(0 < gamma(c.privacy) < math.inf for c in clients)
            and (len(clients) > 1 or clients[0].n >= FEWEST)
        )

    def enclosure(self, sender: Sender, seen: Seen, choices: Sequence[float]) -> arb:
        witness, terms = seen.witness, seen.witness.y.shape[-1]
        if len(choices) != 1 + terms**2 or not isinstance(witness, MatrixWitness):
            return arb(math.inf)
        is_pooled, turn = sender.rules.setting == "curator", np.reshape(choices[1:], (terms, terms))
        with np.errstate(all="ignore"):
            parts = [
                _sums(c, c.count if is_pooled else 1, witness, choices[0], turn)
                for c in sender.clients
            ]
        total = reduce(lambda a, b: _Sums(*(x + y for x, y in zip(a, b, strict=True))), parts)
        squared = total.size**2 + total.wobble
        noise = total.size * spectrum_of(total.spread).top(1) + total.wobble / terms
        noise += ((1 - 1 / arb(terms)) * squared * total.scatter).abs_upper().sqrt()
        # The root of what a sender passes on is a seminorm in its scores.
        root = (total.signal + noise).abs_upper().sqrt() + total.misread.abs_upper().sqrt()
        return root**2 * (1 if is_pooled else sender.clients[0].count)


class _Sums(NamedTuple):
    """sum E|s - f|^2, E A, Var A, E M, V, and sum E|s - s~|^2 for the scores s~ as computed."""

    signal: arb
    size: arb
    wobble: arb
    spread: arb_mat
    scatter: arb
    misread: arb


def _sums(client: Client, copies: int, witness: MatrixWitness, radius: float, turn: Array) -> _Sums:
    """In floats. A sum of k products is off by at most k ROUNDOFF times that of their sizes."""
    rows, terms = client.rows_of_score, len(turn)
    assert rows
    (people, dim), (weight, spare) = rows.units(terms), rows.copies(client.n, terms)
    # Another machine's floats may lie anywhere within the allowance for rounding.
    roundoff = ROUNDOFF * (4 if witness.portable else 1)
    error = roundoff * (3 * len(rows.values) + 4 * terms + 40)

    def total(values: Array, sizes: Array | None = None) -> arb:
        size = float((values if sizes is None else sizes).sum())
        return arb(float(values.sum())) + arb(0, error * size + UNDERFLOW)

    own = witness.y[rows.places]
    reach = float((np.linalg.norm(rows.values, axis=0) @ np.abs(own)).sum())
    unit = math.ldexp(1, math.frexp(reach + 1e-140)[1])  # at least the norm of |Z||Y|
    y = rows.values @ (own / unit)
    square = arb(client.scale) * len(rows.sizes) * arb(unit) ** 2  # of y's unit, for one person
    root_gamma = arb(gamma(client.privacy)).sqrt()

    split = y - y @ turn
    lengths = np.sqrt(_by_person(people, np.vecdot(split, split)) / dim)
    is_split = lengths > SHORTEST
    split *= (is_split if people is None else is_split[people])[:, None]
    rest, lengths = y - split, lengths * is_split
    clip = radius * float(root_gamma * float(np.abs(witness.y).max()) / square.sqrt())
    thresholds = np.nan_to_num(clip / lengths)
    moments = (
        residuals.of_gaussian(dim, thresholds) if rows.is_gaussian else residuals.of_any(thresholds)
    )

    left, squares = _by_person(people, np.vecdot(rest, rest)), lengths**2
    cross = 2 * _by_person(people, np.vecdot(rest, split)) * moments.cross / dim
    signal = total(left) + total(squares * moments.kept)
    signal += total(cross, 2 * np.sqrt(left * dim) * lengths * moments.cross / dim)
    size, mean_squares = total(lengths * moments.mean), total(squares * moments.mean**2)
    weights = np.divide(moments.mean, dim * lengths, out=0 * lengths, where=is_split)
    spread = split.T @ (split * (weights if people is None else weights[people])[:, None])
    blur = arb_mat(terms, terms, [arb(0, error * size.abs_upper() + UNDERFLOW)] * terms**2)
    variance, share, fourth = (
        total(squares * moments.variance),
        1 - 1 / arb(terms),
        3 * arb(dim) / (dim + 2),
    )
    scatter = (
        share * fourth * variance + (share * fourth - 1 / arb(dim) + 1 / arb(terms)) * mean_squares
    )
    weight, spare = (arb(x) * copies * arb(1, ROUNDOFF) for x in (weight, spare))
    linear, quadratic = weight * root_gamma * square.sqrt(), root_gamma**2 * square
    return _Sums(
        weight * square * signal,
        linear * size,
        quadratic * (weight * variance + spare * mean_squares),
        (balls.enclose(spread) + blur) * linear,
        quadratic * (weight * scatter + spare * share * mean_squares),
        weight * square * (roundoff * (len(own) + 4)) ** 2,
    )


def _by_person(people: Indices | None, values: Array) -> Array:
    return values if people is None else np.bincount(people, values)
