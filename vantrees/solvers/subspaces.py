"""Small subspaces that hold the columns of the best witness, under the prior diag(prior)."""

from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Diagonal, Factor, Matrix, reciprocal
from vantrees.solvers.factors import Compact, triangle
from vantrees.solvers.own_parameters import Layout

# A witness that is off by this share has a value that is off by about its square.
NEGLIGIBLE = 1e-7


class Subspace(NamedTuple):
    """Y = `basis` X has X = `dual`' Y. `information` is the prior's on X, and then the sender's."""

    basis: Array
    dual: Array
    information: list[Matrix]


def without_data(columns: Array, prior: Array) -> Subspace:
    """Only the parameters that the loss counts."""
    counted = np.flatnonzero(columns.any(axis=1))
    basis = 1.0 * (np.arange(len(prior))[:, None] == counted)
    return Subspace(basis, basis, [Diagonal(prior[counted])])


def of_a_curator(columns: Array, prior: Array, stacks: list[Compact]) -> Subspace | None:
    """For clients with a parameter each, in units that make the pooled J = [[S, E'], [E, I]].

    The best Y has columns with (diag(prior) + w J) y = c, for shares w up to 1. Their own parts are
    (c - w E y_shared) / (prior + w), and the vectors 1 / (prior + w) span few dimensions.
    """
    if (layout := Layout.of(stacks, len(prior))) is None:
        return None
    owners, own, shared = layout
    narrow = list(layout.narrowed(stacks))
    arrow = np.zeros((max(places.max() for places, _ in narrow) + 1, len(shared) + 1))
    for places, rows in narrow:
        arrow[places] = (rows[:, None, :, -1] @ rows)[:, 0]
    slopes = arrow[:, :-1] * reciprocal(arrow[:, -1:])
    lengths = np.sqrt(arrow[owners, -1:])
    edge, ratios = slopes[owners] * lengths, prior[own, None] / lengths**2

    shares = np.logspace(-16, 0, 65)
    fades, sides = _span(1 / (ratios + shares)), _span(np.c_[edge, columns[own] / lengths])
    if not 0 < 2 * fades.shape[1] * sides.shape[1] < len(own):
        return None
    inner = np.linalg.qr((fades[:, :, None] * sides[:, None]).reshape(len(own), -1))[0]

    first, dim = len(shared), len(shared) + inner.shape[1]
    basis, dual = np.zeros((2, len(prior), dim))
    basis[shared, :first] = dual[shared, :first] = np.eye(first)
    basis[own, first:], dual[own, first:] = inner / lengths, inner * lengths
    centred = (rows[..., :-1] - rows[..., -1:] * slopes[at, None] for at, rows in narrow)
    within = np.pad(triangle(centred, first), ((0, 0), (0, dim - first)))
    parts = np.sqrt(prior)[:, None] * basis, np.r_[within, np.c_[edge, inner]]
    return Subspace(basis, dual, [Factor(triangle(iter([rows]), dim)) for rows in parts])


def _span(vectors: Array) -> Array:
    """An orthonormal basis that leaves out a negligible part of each column."""
    scaled = vectors * reciprocal(np.abs(vectors).max(axis=0))
    left, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    return np.asarray(left[:, sizes > NEGLIGIBLE])
