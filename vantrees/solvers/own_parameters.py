"""Clients that each have a parameter of their own, such as a site's intercept.

If nothing else informs it but a diagonal prior, K is an arrow matrix. The program's coordinates
are the shared parameters, and then one slot for each place. A slot is idle if its client has no
parameter of its own, and so is the prior's. The cost is then linear in the number of clients.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.matrices import reciprocal
from vantrees.numerics.regions import Regions
from vantrees.solvers import arrows
from vantrees.solvers.arrow_blocks import ArrowBlock
from vantrees.solvers.factors import Compact, Stack, triangle
from vantrees.solvers.program import Block, Places, Program, normalised

# With fewer parameters that belong to one client, dense matrices are as quick.
FEWEST = 20
# Floats in the preconditioner, which has a square matrix of the loss's rank for each slot.
LARGEST_STIFFNESS = 10**7
# A shared direction with less information than this is left to the general reduction to judge.
CLEARLY_INFORMED = 1e-9


class Layout(NamedTuple):
    """The places of the clients that alone inform some parameter, the first such parameter of
    each, and all the other parameters."""

    owners: Places
    own: Places
    shared: Places

    @classmethod
    def of(cls, stacks: list[Compact], dim: int) -> "Layout | None":
        """None if it is not worth having. Place 0 is the prior's."""
        if dim <= FEWEST:
            return None
        informers, last = np.zeros(dim, np.intp), np.zeros(dim, np.intp)
        for places, rows, columns in stacks:
            is_seen = rows.any(axis=1) & (places > 0)[:, None]
            if columns is None:
                informers += (counts := is_seen.sum(axis=0))
                last[counts == 1] = places[is_seen[:, counts == 1].argmax(axis=0)]
            else:
                informers += np.bincount(columns[is_seen], minlength=dim)
                last[columns[is_seen]] = places[np.nonzero(is_seen)[0]]
        alone = np.flatnonzero(informers == 1)
        owners, first = np.unique(last[alone], return_index=True)
        if not FEWEST <= len(owners) < dim:
            return None
        return cls(owners, alone[first], np.delete(np.arange(dim), alone[first]))

    def narrowed(self, stacks: list[Compact]) -> Iterator[Stack]:
        """The clients' rows, with a column for each shared parameter and a last for their own."""
        last, dim = len(self.shared), len(self.shared) + len(self.own)
        owner, position = np.zeros(dim, np.intp), np.full(dim, last + 1)  # for another's, all zero
        owner[self.own], position[self.shared] = self.owners, np.arange(last)
        for places, rows, columns in (s.only(s.places > 0) for s in stacks if s.places.any()):
            at = np.arange(dim) if columns is None else columns
            moved = np.where(owner[at] == places[:, None], last, position[at])
            yield Stack(places, Compact(places, rows, moved).spread(last + 2).rows[..., :-1].copy())


class _Group(NamedTuple):
    """Each matrix of `rows` has a column for each shared parameter, and a last for its slot."""

    rows: Array
    regions: Regions
    places: Places

    @property
    def even(self) -> Array:
        """The rows of what the even allocation passes on."""
        shares = self.regions.even(self.rows.shape[1])
        rows: Array = self.rows * np.sqrt(shares)[:, None, None]
        return rows


def program(
    columns: Array, prior: Array, stacks: list[Compact], regions: Regions
) -> Program | None:
    """The program under the prior diag(prior), or None where the general reduction is needed."""
    slots = len(regions)
    layout = Layout.of(stacks, len(prior))
    if layout is None or slots * columns.shape[1] ** 2 > LARGEST_STIFFNESS:
        return None
    owners, own, shared = layout
    parameter_at = np.full(slots, -1)
    parameter_at[owners] = own
    groups = list(_groups(stacks, regions, prior, layout, parameter_at))
    even = reduce(np.add, (arrows.gram(group.even, group.places, slots) for group in groups))
    # Regressing the shared columns on each slot's own makes K = I, and keeps every zero.
    lengths = np.sqrt(even[-slots:, -1:])
    slopes = even[-slots:, :-1] / lengths**2
    for rows, _, places in groups:
        rows[:, :, :-1] -= rows[:, :, -1:] * slopes[places, None]
        rows[:, :, -1] /= lengths[places]
    root = triangle((group.even[:, :, :-1] for group in groups), len(shared))
    scaled = root * reciprocal(np.sqrt(even.diagonal()[:-1]))
    if not prior[shared].all() and np.linalg.norm(scaled, -2) < CLEARLY_INFORMED:
        return None
    basis, fixed = np.linalg.inv(root), np.zeros_like(even)
    blocks: list[Block] = []
    for rows, theirs, places in groups:
        rank = rows.shape[1]
        limited = theirs.even(rank) < 1
        rows[:, :, :-1] = rows[:, :, :-1] @ basis
        fixed += arrows.gram(rows[~limited], places[~limited], slots)
        if limited.any():
            shares = np.repeat(theirs[limited].even(rank)[:, None], rank, axis=1)
            blocks.append(
                ArrowBlock(rows[limited], theirs[limited], shares, places[limited], slots=slots)
            )

    def by_slot(matrix: Array) -> Array:
        return np.where(parameter_at[:, None] >= 0, matrix[parameter_at], 0)

    def restore(y: Array) -> Array:
        witness = np.empty_like(columns)
        witness[shared] = basis @ y[:-slots]
        witness[own] = (y[-slots:] / lengths - slopes @ witness[shared])[owners]
        return witness

    def express(y: Array) -> Array:
        return np.vstack([root @ y[shared], lengths * (by_slot(y) + slopes @ y[shared])])

    tail = by_slot(columns)
    loss, scale = normalised(
        np.vstack([basis.T @ (columns[shared] - slopes.T @ tail), tail / lengths])
    )
    return Program(fixed, loss, blocks, scale, restore, express)


def _groups(
    stacks: list[Compact], regions: Regions, prior: Array, layout: Layout, parameter_at: Places
) -> Iterator[_Group]:
    """The clients in batches, and then the prior: on the shared parameters, and on each slot."""
    shared = layout.shared
    slots, width, is_used = len(regions), len(shared) + 1, parameter_at >= 0
    for places, rows in layout.narrowed(stacks):
        for part in threads.batches(len(rows), rows.shape[1] * width):
            yield _Group(rows[part], regions[places[part]], places[part])
    on_shared = np.sqrt(prior[shared])[:, None] * np.eye(len(shared), width)
    yield _Group(on_shared[None], regions[:1], np.array([0]))
    on_slots = np.zeros((slots, 1, width))
    on_slots[:, 0, -1] = np.where(is_used, np.sqrt(prior[parameter_at]), 1)
    yield _Group(on_slots, regions[[0] * slots], np.arange(slots))
