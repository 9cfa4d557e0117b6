"""The checker. It knows no solver, and every number shown as a bound comes from here.

For every matrix Y, the witness,

    risk >= <Y, C>^2 / (Tr(Y' J_pi Y) + sum_l count_l top_{k_l}(Y' J_l Y))

where CC' is the loss and top_k adds the k largest eigenvalues, the last one in part.
A witness with one axis is the diagonal of Y.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from vantrees import balls, matrices, singular
from vantrees.checks import Array
from vantrees.errors import InputError
from vantrees.losses import Weights
from vantrees.matrices import Dense, Diagonal, Factor, Inverse, Matrix
from vantrees.problem import Client, Problem
from vantrees.rules import Rules


class Spectrum:
    """Non-negative numbers, each within `error` of one eigenvalue of a matrix or above it."""

    def __init__(self, values: Array, error: arb) -> None:
        self.values, self.error = values, error
        self.descending = np.sort(values[values > 0])[::-1]
        self.sums = [arb(0)]  # of the 0, 1, 2, ... largest, as far as they have been needed

    def top(self, k: float) -> arb:
        """An upper bound on the sum of the k largest eigenvalues, the last one in part."""
        k = min(k, len(self.values))
        whole = min(int(k), len(self.descending))
        for value in self.descending[len(self.sums) - 1 : whole].tolist():
            self.sums.append(self.sums[-1] + value)
        part = sum(arb(value) * (k % 1) for value in self.descending[whole : whole + 1].tolist())
        return self.sums[whole] + part + self.error * k


@dataclass(frozen=True, eq=False)
class Proof:
    """`value` is proved. The rest is for reports: terms of the denominator, as shares of it."""

    value: float
    budgets: Sequence[float]
    passed: Array
    available: Array


def check(
    problem: Problem,
    witness: Array,
    rules: Rules,
    *,
    scalar: bool = False,
    portable: bool = False,
    on_client: Callable[[int], None] = lambda done: None,
) -> Proof:
    """The bound that the witness proves. With `scalar`, top_k becomes min(k |.|_op, Tr).

    A `portable` value is a little lower, so that a machine whose floats guide the check
    differently still proves it.
    """
    budgets = rules.budgets(problem.clients, problem.dim)
    if witness.ndim not in (1, 2):
        raise InputError("it must be a list of rows, or the list of its diagonal entries.")
    with balls.precision():
        y = (
            _DiagonalWitness(problem, witness)
            if witness.ndim == 1
            else _Witness(problem, witness, portable)
        )
        groups = [([client], k) for client, k in zip(problem.clients, budgets, strict=True)]
        if rules.setting == "curator":
            pooled = sum((arb(k) * client.count for (client,), k in groups), arb(0))
            groups = [(list(problem.clients), balls.up(pooled))]
        passed, available = [], []
        for done, (clients, k) in enumerate(groups):
            on_client(done)
            spectrum, weight = y.of_clients(clients, k)
            top = spectrum.top(k)
            if scalar and k < math.inf:
                top = top.max((spectrum.top(1) * k).min(spectrum.top(math.inf)))
            passed.append(weight * top)
            available.append(weight * float(spectrum.values.sum()))
        denominator = sum(passed, y.spectrum(problem.prior_information).top(math.inf))
        numerator = y.numerator(problem.loss_weights)
        if denominator.is_zero():
            value = math.inf if numerator > 0 else 0.0
        else:
            value = max(0.0, balls.down(numerator.abs_lower() / denominator.abs_upper()))
        if portable:
            value *= 1 - 1e-13 * (10 + sum(witness.shape[1:])) - problem._rounding
        shares = [[float(term / denominator) for term in terms] for terms in (passed, available)]
        return Proof(value, budgets, *np.nan_to_num(shares))


def _weight(client: Client) -> arb:
    return arb(client.scale) * (client.n * client.count)


class _DiagonalWitness:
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

    def of_clients(self, clients: Sequence[Client], k: float) -> tuple[Spectrum, arb]:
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


class _Witness:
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
            half = self._half(matrix)  # both Gram matrices have the same non-zero eigenvalues
            return spectrum_of(half * half.transpose())
        return spectrum_of(self._gram(matrix))

    def of_clients(self, clients: Sequence[Client], k: float) -> tuple[Spectrum, arb]:
        if not 0 < k < self.y.shape[1] and all(isinstance(c.fisher, Factor) for c in clients):
            # None of the eigenvalues count, or all do. So their sum |ZY|^2 can stand for them.
            sums = (_weight(c) * balls.norm(self._half(c.fisher)) ** 2 for c in clients)
            return Spectrum(np.ones(1), arb(0)), sum(sums, arb(0))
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

    def _half(self, matrix: Factor) -> arb_mat:
        """ZY, without the zero columns of Z: a site's design may touch few of the parameters."""
        used = matrix.values.any(axis=0)
        rows = self.exact if used.all() else balls.enclose(self.y[used])
        return balls.enclose(matrix.values[:, used]) * rows

    def _gram(self, matrix: Matrix) -> arb_mat:
        """Y' matrix Y."""
        match matrix:
            case Factor():
                half = self._half(matrix)
                return half.transpose() * half
            case Dense():
                product = singular.raised_times(matrix, self.exact, self.portable)
            case Inverse(values):
                product = balls.enclose(values).solve(self.exact, nonstop=True)
            case Diagonal():
                product = balls.diagonal_times(matrix.diagonal(len(self.y)), self.exact)
        return self.exact.transpose() * product


def _trace_with_roots(y: Array, weights: Array) -> arb:
    """|sum_j y_j sqrt(q_j)|."""
    terms = (arb(q).sqrt() * entry for entry, q in zip(y.tolist(), weights.tolist(), strict=True))
    return sum(terms, arb(0)).abs_lower()


def spectrum_of(gram: arb_mat) -> Spectrum:
    """Floats propose F and e with M ~ FF' and F'F ~ diag(e); balls bound both errors.

    FF' and F'F share their eigenvalues, so by Weyl's inequality those of M are within
    |M - FF'| + |F'F - diag(e)| of e.
    """
    middle = balls.midpoints(gram)
    if not np.isfinite(middle).all():
        return Spectrum(np.zeros(len(middle)), arb(math.inf))
    eigenvalues, vectors = np.linalg.eigh(middle)
    eigenvalues = np.maximum(eigenvalues, 0)
    half = balls.enclose(vectors * np.sqrt(eigenvalues))
    inner = half.transpose() * half
    for index, eigenvalue in enumerate(eigenvalues.tolist()):
        inner[index, index] -= eigenvalue
    return Spectrum(eigenvalues, balls.norm(gram - half * half.transpose()) + balls.norm(inner))
