"""The objective at a feasible allocation, in 100 digits. No lower bound may be above it.

The solver's allocation is only a suggestion here: it is made feasible, and evaluated without the
solvers or the checker.
"""

import mpmath
import numpy as np

from vantrees.numerics.matrices import Diagonal, Factor, Inverse

BLENDS = 1e-11, 1e-8, 1e-6
# Keeps the objective finite where nothing informs the loss. Values above BLIND are its doing.
RIDGE, BLIND = 1e-50, 1e30


def root(matrix, dim):
    """L with LL' = matrix. With the diagonal scaled to 1, negative eigenvalues count as zero."""
    if isinstance(matrix, Diagonal):
        return mpmath.diag([mpmath.sqrt(entry) for entry in matrix.diagonal(dim).tolist()])
    values = mpmath.matrix(matrix.values.tolist())
    if isinstance(matrix, Factor):
        return values.T
    if isinstance(matrix, Inverse):
        return mpmath.cholesky(values**-1)
    units = [mpmath.sqrt(values[j, j]) for j in range(dim)]
    inverse = mpmath.diag([unit and 1 / unit for unit in units])
    eigenvalues, vectors = mpmath.eigsy(inverse * values * inverse)
    roots = [mpmath.sqrt(max(eigenvalue, 0)) for eigenvalue in eigenvalues]
    return mpmath.diag(units) * vectors * mpmath.diag(roots)


def feasible_root(information_root, wanted, budget):
    """F with FF' <= I and Tr FF' <= budget, such that L FF' L' is near `wanted`' `wanted`."""
    floats = np.array(information_root.tolist(), dtype=float)
    units = np.linalg.norm(floats, axis=1, keepdims=True)
    units[units == 0] = 1
    half = np.linalg.lstsq(floats / units, wanted.T / units)[0]
    shares, turn = np.linalg.eigh(half @ half.T)
    shares = np.clip(shares, 0, 1)
    if shares.sum() > budget:
        shares *= budget / shares.sum()
    elif room := (1 - shares).sum():
        shares += (1 - shares) * min(1, (budget - shares.sum()) / room)
    return mpmath.matrix((turn * np.sqrt(shares) * (1 - 1e-14)).tolist())


def feasible_values(bound):
    """Tr(C' K^-1 C) near `bound.allocation`, with all the information, and with the prior's alone.

    The clients state their own kappa.
    """
    problem, dim = bound.problem, bound.problem.dim
    parts = bound.allocation.parts if bound.value < np.inf else [None] * len(problem.clients)
    with mpmath.workdps(100):
        prior, loss = root(problem.prior_information, dim), root(problem.loss_weights, dim)

        def value(information):
            errors = loss.T * information**-1 * loss
            return sum(errors[j, j] for j in range(errors.rows))

        near = even = full = none = prior * prior.T + RIDGE * mpmath.eye(dim)
        for client, part in zip(problem.clients, parts, strict=True):
            budget = client.privacy.kappa * client.n * (1 - 1e-14)
            whole = root(client.fisher, dim) * mpmath.sqrt(mpmath.mpf(client.scale) * client.n)
            information = whole * whole.T * client.count
            full, even = full + information, even + information * min(1, budget / whole.cols)
            if part is not None:
                wanted = np.array(root(part, dim).T.tolist(), dtype=float)
                passed = whole * feasible_root(whole, wanted, budget)
                near = near + passed * passed.T * client.count
        best = min(value(near + (even - near) * blend) for blend in BLENDS)
        return best, value(full), value(none)
