"""The witness Y in ball arithmetic: what it makes of the loss, and of any information.

A witness with one axis is the diagonal of Y.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import balls, matrices, singular
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Inverse, Matrix
from vantrees.proofs.spectra import Spectrum, spectrum_of
from vantrees.study.clients import Client
from vantrees.study.losses import Weights
from vantrees.study.problem import Problem


class Seen:
    """M = sum count n Y'JY over some `clients`, enclosed as far as it is asked for."""

    def __init__(self, witness: "Witness", clients: Sequence[Client]) -> None:
        self.witness, self.clients = witness, clients
        self._spectrum: tuple[Spectrum, arb] | None = None
        self._trace: arb | None = None

    @property
    def rank(self) -> int:
        """M has at most this rank."""
        factors = (c.fisher.values for c in self.clients if isinstance(c.fisher, Factor))
        heights = [len(rows) for rows in factors]
        columns: int = self.witness.y.shape[-1]
        return min(columns, sum(heights)) if len(heights) == len(self.clients) else columns

    def spectrum(self) -> tuple[Spectrum, arb]:
        """M's eigenvalues are these, times the weight."""
        self._spectrum = self._spectrum or self.witness.of_clients(self.clients)
        return self._spectrum

    def top(self, k: float) -> arb:
        """An upper bound on the sum of M's k largest eigenvalues, the last one in part."""
        y, clients = self.witness, self.clients
        is_all_or_none = not 0 < k < y.y.shape[-1]
        has_factors = is_all_or_none and all(isinstance(c.fisher, Factor) for c in clients)
        if has_factors and isinstance(y, MatrixWitness):
            if self._trace is None:  # |ZY|^2 needs no eigenvalue
                terms = (_weight(c) * balls.norm(y.half(c.fisher)) ** 2 for c in clients)
                self._trace = sum(terms, arb(0))
            return self._trace * min(k, 1)
        spectrum, weight = self.spectrum()
        return weight * spectrum.top(k)

    def rough_trace(self) -> arb:
        """For reports, from whichever is at hand."""
        if self._spectrum is None and self._trace is not None:
            return self._trace
        spectrum, weight = self.spectrum()
        return weight * spectrum.rough_sum


def enclosed(problem: Problem, witness: Array, portable: bool) -> "Witness":
    if witness.ndim not in (1, 2):
        raise InputError("it must be a list of rows, or the list of its diagonal entries.")
    if witness.ndim == 1:
        return DiagonalWitness(problem, witness)
    return MatrixWitness(problem, witness, portable)


def _weight(client: Client) -> arb:
    return arb(client.scale) * (client.n * client.count)


class DiagonalWitness:
    """Y = diag(y), for a problem whose matrices are all diagonal."""

    def __init__(self, problem: Problem, witness: Array) -> None:
        if not (problem.is_diagonal and isinstance(problem.loss_weights, Diagonal)):
            raise InputError("a list of numbers fits only a problem with diagonal matrices.")
        if len(witness) != problem.dim:
            raise InputError(f"it has {len(witness)} entries for {problem.dim} parameters.")
        self.y = witness
        self.squares = balls.product_up(np.abs(witness), np.abs(witness))
        self.of_identity = Spectrum(self.squares, arb(0))

    def spectrum(self, matrix: Matrix) -> Spectrum:
        return Spectrum(balls.product_up(matrix.values, self.squares), arb(0))

    def of_clients(self, clients: Sequence[Client]) -> tuple[Spectrum, arb]:
        if all(client.fisher.dim is None for client in clients):  # multiples of the identity
            weights = (_weight(client) * float(client.fisher.values) for client in clients)
            return self.of_identity, sum(weights, arb(0))
        if len(clients) == 1:
            return self.spectrum(clients[0].fisher), _weight(clients[0])
        total = np.zeros(len(self.y))
        for client in clients:
            term = balls.product_up(client.fisher.values, np.array(balls.up(_weight(client))))
            total = np.where(term > 0, np.nextafter(total + term, np.inf), total)
        return self.spectrum(Diagonal(total)), arb(1)

    def numerator(self, loss: Weights) -> arb:
        return _trace_with_roots(self.y, np.broadcast_to(loss.values, len(self.y))) ** 2


class MatrixWitness:
    """Any Y, with a row for each parameter and a column for each column of C."""

    def __init__(self, problem: Problem, witness: Array, portable: bool = False) -> None:
        if len(witness) != problem.dim:
            raise InputError(f"it has {len(witness)} rows for {problem.dim} parameters.")
        self.y, self.portable = witness, portable

    @cached_property
    def exact(self) -> arb_mat:
        return balls.enclose(self.y)

    def spectrum(self, matrix: Matrix) -> Spectrum:
        if isinstance(matrix, Factor) and len(matrix.values) < self.y.shape[1]:
            half = self.half(matrix)  # both Gram matrices have the same non-zero eigenvalues
            return spectrum_of(half * half.transpose())
        return spectrum_of(self._gram(matrix))

    def of_clients(self, clients: Sequence[Client]) -> tuple[Spectrum, arb]:
        if len(clients) == 1:
            return self.spectrum(clients[0].fisher), _weight(clients[0])
        total, slack = arb_mat(self.y.shape[1], self.y.shape[1]), arb(0)
        for client in clients:
            gram = self._gram(client.fisher) * _weight(client)
            total += gram
            # A negative eigenvalue from rounding must not cancel another client's information.
            if isinstance(client.fisher, Dense):
                slack += spectrum_of(gram).error
        pooled = spectrum_of(total)
        return Spectrum(pooled.values, pooled.error + slack), arb(1)

    def numerator(self, loss: Weights) -> arb:
        """<Y, C>^2 for some C with CC' at most the loss."""
        if isinstance(loss, Dense):
            return self._dense_numerator(loss)
        weights = np.broadcast_to(loss.values, len(self.y)) if isinstance(loss, Diagonal) else None
        rank = len(loss.values) if weights is None else np.count_nonzero(weights)
        if self.y.shape[1] != rank:
            raise InputError(f"it has {self.y.shape[1]} columns, but the loss has {rank} terms.")
        if weights is None:
            overlap = balls.inner(self.exact, balls.enclose(loss.values.T))
        else:
            overlap = _trace_with_roots(self.y[weights > 0].diagonal(), weights[weights > 0])
        return overlap * overlap

    def _dense_numerator(self, loss: Dense) -> arb:
        """As Q is semidefinite, any W gives a C = QW with CC' <= |W'QW|_op Q.

        Floats choose the W that suits Y. A floating-point factor of a singular Q would not do: it
        leaves the range of Q, for directions that may have almost no information.
        """
        q, w = balls.enclose(loss.values), balls.enclose(matrices.whitening(loss.values))
        # Whitening a second time removes the error of an ill-conditioned Q.
        w *= balls.enclose(matrices.whitening(balls.midpoints(w.transpose() * q * w)))
        cross = balls.midpoints(w.transpose() * q * self.exact)
        left, _, right = np.linalg.svd(np.nan_to_num(cross), full_matrices=False)
        w *= balls.enclose(left @ right)
        c = q * w
        overlap = balls.inner(self.exact, c)
        return overlap * overlap / spectrum_of(w.transpose() * c).top(1)

    def half(self, matrix: Factor) -> arb_mat:
        """ZY, without the zero columns of Z: a site's design may touch few of the parameters."""
        used = matrix.values.any(axis=0)
        rows = self.exact if used.all() else balls.enclose(self.y[used])
        return balls.enclose(matrix.values[:, used]) * rows

    def _gram(self, matrix: Matrix) -> arb_mat:
        """Y' matrix Y."""
        match matrix:
            case Factor():
                half = self.half(matrix)
                return half.transpose() * half
            case Dense():
                product = singular.raised_times(matrix, self.exact, self.portable)
            case Inverse(values):
                product = balls.enclose(values).solve(self.exact, nonstop=True)
            case Diagonal():
                product = balls.diagonal_times(matrix.diagonal(len(self.y)), self.exact)
        return self.exact.transpose() * product


Witness = DiagonalWitness | MatrixWitness


def _trace_with_roots(y: Array, weights: Array) -> arb:
    """|sum_j y_j sqrt(q_j)|."""
    terms = (arb(q).sqrt() * entry for entry, q in zip(y.tolist(), weights.tolist(), strict=True))
    return sum(terms, arb(0)).abs_lower()
