"""The witness Y in one arithmetic: what it makes of the loss, and of any information J.

A witness with one axis is the diagonal of Y, and its Gram matrices Y'JY are kept as diagonals too.
"""

from functools import cached_property

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import matrices, singular
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Inverse, Matrix
from vantrees.proofs.spectra import Spectra, eigenvalues_of
from vantrees.proofs.stacks import Stack
from vantrees.study.losses import Weights
from vantrees.study.problem import Problem

IDENTITY = Stack(Diagonal, np.ones(1))


def enclosed(problem: Problem, y: Array, balls: type[Balls], portable: bool = False) -> "Witness":
    if y.ndim not in (1, 2):
        raise InputError("it must be a list of rows, or the list of its diagonal entries.")
    if y.ndim == 1 and not (problem.is_diagonal and isinstance(problem.loss_weights, Diagonal)):
        raise InputError("a list of numbers fits only a problem with diagonal matrices.")
    if len(y) != problem.dim:
        what = "entries" if y.ndim == 1 else "rows"
        raise InputError(f"it has {len(y)} {what} for {problem.dim} parameters.")
    return DiagonalWitness(y, balls) if y.ndim == 1 else MatrixWitness(y, balls, portable)


class DiagonalWitness:
    """Y = diag(y), for a problem whose matrices are all diagonal. Its zeros are left out."""

    def __init__(self, y: Array, balls: type[Balls]) -> None:
        self.y, self.balls, self.terms = y, balls, int(np.count_nonzero(y))
        self.used = np.flatnonzero(y) if self.terms else np.zeros(1, np.intp)

    @cached_property
    def squares(self) -> Balls:
        return self.balls.of(self.y[None, self.used]).square()

    @cached_property
    def of_identity(self) -> Spectra:
        return self.spectra(self.squares)

    def floats(self, matrix: Matrix) -> int:
        """About the size of the arrays that one such matrix takes."""
        return len(self.of_identity.counts) if matrix.dim is None else len(self.y)

    def grams(self, stack: Stack) -> Balls:
        values = stack.values[:, None] if stack.is_isotropic else stack.values[:, self.used]
        return self.squares * values

    def spectra(self, grams: Balls) -> Spectra:
        return Spectra.of_diagonals(grams)

    def numerator(self, loss: Weights) -> Balls:
        weights = np.broadcast_to(loss.values, len(self.y))[self.used]
        return self.balls.of(weights).sqrt().dot(self.y[self.used]).square()


class MatrixWitness:
    """Any Y, with a row for each parameter and a column for each column of C."""

    def __init__(self, y: Array, balls: type[Balls], portable: bool) -> None:
        self.y, self.balls, self.terms, self.portable = y, balls, y.shape[1], portable

    @cached_property
    def exact(self) -> Balls:
        return self.balls.of(self.y)

    @cached_property
    def of_identity(self) -> Spectra:
        return self.spectra(self.grams(IDENTITY))

    @cached_property
    def lengths(self) -> Array:
        """At least those of Y's rows."""
        return self.exact.dot(self.exact).sqrt().up()

    def floats(self, matrix: Matrix) -> int:
        """About the size of the arrays that one such matrix takes."""
        if isinstance(matrix, Factor):
            height, width = matrix.rows.shape
            return int(height * width + self.terms * (height + width * (matrix.places is not None)))
        return self.terms if matrix.dim is None else matrix.values.size + self.y.size

    def halves(self, stack: Stack) -> Balls:
        """ZY, for factors."""
        if stack.places is not None:
            return self.balls.of(stack.values) @ self.exact[stack.places]
        count, height, dim = stack.values.shape
        return (self.balls.of(stack.values.reshape(-1, dim)) @ self.exact).reshape(
            count, height, -1
        )

    def misfits(self, stack: Stack) -> Balls:
        """sum_j misfit_j |Y_j|, over Y's rows. Another machine's factor has another misfit."""
        assert stack.misfits is not None
        lengths = self.lengths if stack.places is None else self.lengths[stack.places]
        return self.balls.of(stack.misfits * (1 + self.portable)).dot(lengths)

    def grams(self, stack: Stack) -> Balls:
        """Y'JY."""
        if stack.kind is Factor:
            return (half := self.halves(stack)).mT @ half
        if stack.kind is Dense:
            return self.exact.mT @ singular.raised_times(stack.values, self.exact, self.portable)
        if stack.kind is Inverse:
            return self._over(stack.values[0])
        return self.exact.mT @ (self.exact * stack.values.reshape(len(stack.values), -1, 1))

    def spectra(self, grams: Balls) -> Spectra:
        return Spectra.of_grams(grams)

    def numerator(self, loss: Weights) -> Balls:
        """<Y, C>^2 for some C with CC' at most the loss."""
        if isinstance(loss, Dense):
            return self._dense_numerator(loss.values)
        weights = np.broadcast_to(loss.values, len(self.y)) if isinstance(loss, Diagonal) else None
        rank = len(loss.values) if weights is None else np.count_nonzero(weights)
        if self.terms != rank:
            raise InputError(f"it has {self.terms} columns, but the loss has {rank} terms.")
        if weights is None:
            return self.exact.dot(loss.values.T).sum().square()
        roots = self.balls.of(weights[weights > 0]).sqrt()
        return roots.dot(self.y[weights > 0].diagonal()).square()

    def _dense_numerator(self, loss: Array) -> Balls:
        """As Q is semidefinite, any W gives a C = QW with CC' <= |W'QW|_op Q.

        Floats choose the W that suits Y. A floating-point factor of a singular Q would not do: it
        leaves the range of Q, for directions that may have almost no information.
        """
        q, w = self._whitened(loss)
        cross = ((q @ w).mT @ self.exact).near()
        left, _, right = np.linalg.svd(np.nan_to_num(cross), full_matrices=False)
        w = w @ (left @ right)
        c = q @ w
        top = Spectra.of_grams((w.mT @ c)[None]).values[0, 0]
        return self.exact.dot(c).sum().square() / top

    def _over(self, covariance: Array) -> Balls:
        """For any square W, V^-1 = W (W'VW)^-1 W' is at most WW' / (1 - |W'VW - I|)."""
        v, w = self._whitened(covariance)
        error = (w.mT @ (v @ w) - np.eye(w.shape[1])).norm()
        half, is_square = w.mT @ self.exact, w.shape[1] == len(covariance)
        return (half.mT @ half / (-error + float(is_square)))[None]

    def _whitened(self, matrix: Array) -> tuple[Balls, Balls]:
        """Q, and W with W'QW ~ I. A second whitening removes the error of an ill-conditioned Q."""
        q, w = self.balls.of(matrix), self.balls.of(matrices.whitening(matrix))
        return q, w @ matrices.whitening((w.mT @ (q @ w)).near())


Witness = DiagonalWitness | MatrixWitness


def pooled(witness: Witness, stack: Stack, weights: Balls) -> Balls:
    """At least the weighted sum of Y'JY, as a stack of one."""
    if stack.is_isotropic:
        return witness.grams(IDENTITY) * weights.dot(stack.values)
    if isinstance(witness, DiagonalWitness):
        return (witness.grams(stack) * weights[:, None]).sum(axis=0)[None]
    if stack.kind is Factor:
        halves = witness.halves(stack)
        left, right = (
            x.reshape(1, -1, witness.terms) for x in (halves, halves * weights[:, None, None])
        )
        return left.mT @ right
    grams = witness.grams(stack)
    if stack.kind is Dense:  # a negative eigenvalue must not cancel another client's information
        grams += witness.balls.of(0 * (lift := _lifts(grams)), lift)
    return (grams * weights[:, None, None]).sum(axis=0)[None]


def _lifts(grams: Balls) -> Array:
    return eigenvalues_of(grams)[1][:, None, None] * np.eye(grams.shape[-1])
