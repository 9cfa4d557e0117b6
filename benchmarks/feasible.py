"""The objective at a feasible allocation, in 100 digits. No lower bound may be above it.

The solver's allocation is only a suggestion here: it is made feasible, and evaluated without the
solvers or the checker. The allowances are taken as the proofs give them.
"""

import mpmath
import numpy as np

from vantrees.numerics.matrices import Diagonal, Factor, Inverse
from vantrees.numerics.regions import Regions
from vantrees.solvers.allowed import allowed
from vantrees.study import losses
from vantrees.study.rules import Rules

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


def risk(loss, information):
    errors = loss.T * information**-1 * loss
    return sum(errors[j, j] for j in range(errors.rows))


def fitted(shares, cap, trace, odds):
    """The shares, moved towards 0 or towards the cap until they just keep to the allowance."""
    cap = min(cap, 1 - 1e-14)
    shares = np.clip(shares, 0, cap)

    def fits(b):
        return b.sum() <= trace and (b / (1 - b)).sum() <= odds

    inside, outside = (shares, cap + 0 * shares) if fits(shares) else (0 * shares, shares)
    for _ in range(80):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if fits(middle) else (inside, middle)
    return inside * (1 - 1e-14)


def feasible_root(information_root, wanted, allowance):
    """F with FF' in the allowance, such that L FF' L' is near `wanted`' `wanted`."""
    floats = np.array(information_root.tolist(), dtype=float)
    units = np.linalg.norm(floats, axis=1, keepdims=True)
    units[units == 0] = 1
    half = np.linalg.lstsq(floats / units, wanted.T / units)[0]
    shares, turn = np.linalg.eigh(half @ half.T)
    return mpmath.matrix((turn * np.sqrt(fitted(shares, *allowance)) * (1 - 1e-14)).tolist())


def allowances(problem, rules):
    terms = losses.terms(problem.loss_weights, problem.dim)
    return allowed(problem.clients, problem.dim, rules, terms).T


def whole_root(client, dim):
    return root(client.fisher, dim) * mpmath.sqrt(mpmath.mpf(client.scale) * client.n)


def feasible_values(bound):
    """Tr(C' K^-1 C) near `bound.allocation`, with all the information, and with the prior's."""
    problem, dim = bound.problem, bound.problem.dim
    parts = bound.allocation.parts if bound.value < np.inf else [None] * len(problem.clients)
    limits = allowances(problem, Rules(bound.certificate.constants))
    with mpmath.workdps(100):
        prior, loss = root(problem.prior_information, dim), root(problem.loss_weights, dim)
        near = even = full = none = prior * prior.T + RIDGE * mpmath.eye(dim)
        for client, part, allowance in zip(problem.clients, parts, limits, strict=True):
            whole = whole_root(client, dim)
            information = whole * whole.T * client.count
            full += information
            even += information * fitted(np.zeros(whole.cols), *allowance)[0]
            if part is not None:
                wanted = np.array(root(part, dim).T.tolist(), dtype=float)
                passed = whole * feasible_root(whole, wanted, allowance)
                near += passed * passed.T * client.count
        best = min(risk(loss, near + (even - near) * blend) for blend in BLENDS)
        return best, risk(loss, full), risk(loss, none)


def most_proved(problem, y, passed):
    """<Y, C>^2 / Tr Y'KY for the C that suits Y best, if the clients add `passed` to that trace.

    For a feasible K it is all that the witness can prove, and at most Tr(C' K^-1 C).
    """
    prior, loss = (root(m, problem.dim) for m in (problem.prior_information, problem.loss_weights))
    passed += mpmath.mnorm(prior.T * y, "f") ** 2 + RIDGE * mpmath.mnorm(y, "f") ** 2
    return sum(mpmath.svd_r(loss.T * y, compute_uv=False)) ** 2 / passed


def curator_value(problem, witness):
    """At the curator's best allocation for this witness."""
    (allowance,) = allowances(problem, Rules(setting="curator"))
    with mpmath.workdps(100):
        y = mpmath.matrix((np.diag(witness) if witness.ndim == 1 else witness).tolist())
        gram = mpmath.zeros(y.cols)
        for client in problem.clients:
            half = whole_root(client, problem.dim).T * y
            gram += half.T * half * client.count
        values = sorted(mpmath.eigsy(gram, eigvals_only=True))
        largest, regions = Regions.scaled(*allowance[:, None])
        wanted = regions.best(np.array([[float(e / (values[-1] or 1)) for e in values]]))[1].shares
        shares = fitted(largest * wanted[0], *allowance)
        return most_proved(problem, y, mpmath.fdot(shares.tolist(), values))
