"""Answers computed without the solvers or the checker."""

import math
from functools import partial

import mpmath
import numpy as np

import vantrees as vt
from vantrees.numerics.matrices import Diagonal, Factor, Inverse

published = partial(vt.lower_bound, constants="published")


def gamma_of_zcdp(rho):
    """sinh^2(x/2), where x tanh(x/2) = rho."""
    root = mpmath.findroot(lambda x: x * mpmath.tanh(x / 2) / rho - 1, math.sqrt(2 * rho) + rho)
    return float(mpmath.sinh(root / 2) ** 2)


def passed_under_pure_dp(epsilon, n, dim):
    """By the sharp bound, the b in each of `dim` alike directions of a score of any shape.

    Both kappa and gamma are sinh^2(epsilon/2), and b/(1 - b) is at most n gamma, sum b at most
    n kappa, and sum b/(1 - b) at most n kappa (1 + gamma).
    """
    gamma = math.sinh(epsilon / 2) ** 2
    odds = min(n * gamma, n * gamma * (1 + gamma) / dim)
    return min(odds / (1 + odds), n * gamma / dim)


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
