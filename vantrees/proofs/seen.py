"""A batch of senders, as the witness sees them: M = sum count n Y'JY for each."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Dense, Factor, Indices, Matrix
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import Sender, Senders
from vantrees.proofs.spectra import Spectra
from vantrees.proofs.stacks import Stack
from vantrees.proofs.witnesses import MatrixWitness, Witness, pooled
from vantrees.study.roster import Roster

NEARLY_ALL = 1 - 1e-12


class Seen:
    """The senders at `places`: one curator, or clients whose matrices have one form.

    M is enclosed as far as it is asked for. Its eigenvalues are the `spectra` times the `weights`.
    """

    def __init__(self, witness: Witness, senders: Senders, places: Indices) -> None:
        self.witness, self.balls, self.senders, self.places = (
            witness,
            witness.balls,
            senders,
            places,
        )
        self.is_pooled = senders.rules.setting == "curator"

    def __len__(self) -> int:
        return len(self.places)

    def each(self, function: Callable[[Sender], Any]) -> NDArray[Any]:
        """For each sender, a function of its rules and of its clients' profiles."""
        unlike, which = self._profiles
        return np.array([function(self.senders.unlike[place]) for place in unlike.tolist()])[which]

    @cached_property
    def budgets(self) -> Array:
        return self.each(lambda sender: sender.budget)

    @cached_property
    def allowances(self) -> Array:
        """Three rows: the caps, the traces and the odds."""
        return self.each(lambda sender: allowance(sender, self.witness.terms)).T

    @property
    def rank(self) -> int:
        """Each M has at most this rank, but for its `misfit`."""
        if self.is_pooled or self._stack.kind is not Factor:
            return self.witness.terms
        return min(self.witness.terms, int(self._stack.values.shape[1]))

    @cached_property
    def weights(self) -> Balls:
        if self.is_pooled:
            return self.balls.of(np.ones(1))
        weights = self._weights(self.places)
        return weights * self._stack.values if self._stack.is_isotropic else weights

    @cached_property
    def spectra(self) -> Spectra:
        if self.is_pooled:
            parts = (pooled(self.witness, *part) for part in self._parts())
            return self.witness.spectra(reduce(add, parts))
        if self._stack.is_isotropic:
            return self.witness.of_identity
        if self._halves is None:
            return self.witness.spectra(self.witness.grams(self._stack))
        half = self._halves  # both Gram matrices have the same non-zero eigenvalues
        return Spectra.of_grams(half @ half.mT if self.rank < half.shape[2] else half.mT @ half)

    @cached_property
    def trace(self) -> Balls:
        return self.top(np.inf)

    def top(self, k: Array | float) -> Balls:
        """The sum of M's k largest eigenvalues, the last one in part."""
        k = np.full(len(self), k)
        is_all = k >= NEARLY_ALL * self.rank
        if self._halves is not None and (is_all | (k == 0)).all():
            return self.widened(self.weights * is_all * self._squares, np.minimum(k, 1))
        return self.widened(self.weights * self.spectra.top(k), np.minimum(k, 1))

    def widened(self, bounds: Balls, largest: Array) -> Balls:
        """From bounds on <B, M> for 0 <= B <= largest I, to bounds for the true information.

        For any t > 0 its M is at most (1 + t) M + (1 + 1/t) N, with Tr N at most the misfit.
        """
        if self._misfit is None:
            return bounds
        return (bounds.sqrt() + (self._misfit * largest).sqrt()).square()

    @cached_property
    def _profiles(self) -> tuple[Indices, Indices]:
        return np.unique(self.senders.which[self.places], return_inverse=True)

    @cached_property
    def _stack(self) -> Stack:
        return self._stacked(self.places)

    @cached_property
    def _halves(self) -> Balls | None:
        if self.is_pooled or self._stack.kind is not Factor:
            return None
        assert isinstance(self.witness, MatrixWitness)
        return self.witness.halves(self._stack)

    @cached_property
    def _squares(self) -> Balls:
        """|ZY|^2 needs no eigenvalue."""
        assert self._halves is not None
        return self._halves.dot(self._halves).sum()

    @cached_property
    def _misfit(self) -> Balls | None:
        """sum count n (sum_j misfit_j |Y_j|)^2."""
        if not isinstance(self.witness, MatrixWitness):
            return None
        parts = self._parts() if self.is_pooled else [(self._stack, self.weights)]
        terms = [self.witness.misfits(s).square() * w for s, w in parts if s.misfits is not None]
        if terms and self.is_pooled:
            return reduce(add, (term.sum() for term in terms))[None]
        return terms[0] if terms else None

    def _parts(self) -> Iterator[tuple[Stack, Balls]]:
        """Of a curator's clients."""
        roster = self.senders.roster
        for places in batches(self.witness, roster, np.arange(len(roster))):
            yield self._stacked(places), self._weights(places)

    def _stacked(self, places: Indices) -> Stack:
        roster = self.senders.roster
        return Stack.of([roster[place].fisher for place in places.tolist()])

    def _weights(self, places: Indices) -> Balls:
        roster = self.senders.roster
        return self.balls.whole(roster.sizes[places]) * roster.scales[places]


def batches(
    witness: Witness, roster: Roster, places: Indices, keys: Indices | int = 0
) -> Iterator[Indices]:
    """Those of the places with one form and one key, as many at a time as suit the cache."""
    labels = roster.forms[places] * (np.max(keys) + 1) + keys
    order = np.argsort(labels, kind="stable")
    for alike in np.split(places[order], np.flatnonzero(np.diff(labels[order])) + 1):
        step = max(threads.BATCH // witness.floats(roster[int(alike[0])].fisher), 1)
        yield from np.split(alike, range(step, len(alike), step))


def whole(witness: Witness, matrix: Matrix) -> Balls:
    """At least Tr Y'JY. Only a dense matrix can have negative eigenvalues, which must not count."""
    stack = Stack.of([matrix])
    if isinstance(witness, MatrixWitness) and stack.values.ndim < 3:
        return witness.exact.dot(witness.exact).dot(np.broadcast_to(matrix.values, len(witness.y)))
    grams = witness.grams(stack)
    if isinstance(matrix, Dense):
        return witness.spectra(grams).values.sum()
    return grams.trace() if isinstance(witness, MatrixWitness) else grams.sum()
