"""Answers computed without the solvers or the checker."""

import mpmath
import numpy as np

import vantrees as vt
from vantrees.matrices import Diagonal, Factor, Inverse


def client(fisher, k, **more):
    """A client with J = fisher and budget k."""
    return vt.Client(n=1, fisher=fisher, privacy=vt.Kappa(k), **more)


def assert_tight(bound, truth, short=2e-6):
    """Never above the truth, beyond the truth's own rounding, and hardly below it."""
    assert truth * (1 - short) <= bound.value <= truth * (1 + 1e-13)


def wishart(rng, dim, rank=None):
    rows = rng.standard_normal((rank or dim + 2, dim))
    return rows.T @ rows


def exact(matrix, dim):
    if isinstance(matrix, Diagonal):
        return mpmath.diag(matrix.diagonal(dim).tolist())
    values = mpmath.matrix(matrix.values.tolist())
    if isinstance(matrix, Factor):
        return values.T * values
    return values**-1 if isinstance(matrix, Inverse) else values


def positive_root(matrix):
    eigenvalues, vectors = mpmath.eigsy(matrix)
    return vectors * mpmath.diag([mpmath.sqrt(max(e, 0)) for e in eigenvalues]) * vectors.T


def feasible_value(problem, rng):
    """Tr(Q K^-1) in 80 digits at a random allocation, for clients with their own kappa."""
    dim = problem.dim
    with mpmath.workdps(80):
        total = exact(problem.prior_information, dim) + mpmath.eye(dim) * mpmath.mpf(10) ** -50
        for member in problem.clients:
            root = positive_root(exact(member.fisher, dim))
            turn = mpmath.matrix(np.linalg.qr(rng.standard_normal((dim, dim)))[0].tolist())
            shares = np.minimum(rng.dirichlet([20] * dim) * member.privacy.kappa * member.n, 1)
            allocation = turn * mpmath.diag((shares * (1 - 1e-14)).tolist()) * turn.T
            total += root * allocation * root * member.n * member.count * member.scale
        root = positive_root(exact(problem.loss_weights, dim))
        product = root * total**-1 * root
        return sum(product[j, j] for j in range(dim))


def plain_sdp(prior, clients, loss):
    """Theorem 3.5 typed as it stands. Accurate only for small, well-scaled problems."""
    import cvxpy as cp
    import scipy.linalg

    dim = len(prior)
    total, constraints = prior, []
    for information, k in clients:
        root = scipy.linalg.sqrtm(information).real
        share = cp.Variable((dim, dim), PSD=True)
        constraints += [share << np.eye(dim), cp.trace(share) <= k]
        total = total + root @ share @ root
    objective = cp.matrix_frac(scipy.linalg.sqrtm(loss).real, total)
    return cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL")
