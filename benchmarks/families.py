"""Seeded random problems of ten kinds. Tests use small ones too."""

from dataclasses import replace

import numpy as np

import vantrees as vt

FAMILIES = (
    *("dense", "lowrank", "units", "decay", "missing"),
    *("similar", "tiny", "mixed", "target", "rank1"),
)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def family(name, dim, clients, seed=0):
    """By default: n in 50..2000, k in (0.05, 0.6) p, Wishart information of p + 2 rows, box 1."""
    rng = np.random.default_rng(seed)
    units = log_uniform(rng, 1e-2, 1e3, dim)
    centre = rng.uniform(0.5, 2, dim)
    members = []
    for _ in range(clients):
        n = int(rng.integers(50, 2001))
        k = rng.uniform(0.05, 0.6) * dim
        rows = rng.standard_normal((dim + 2, dim)) / np.sqrt(dim + 2)
        match name:
            case "lowrank":
                rows, k = rows[: max(dim // 4, 1)], k / 4
            case "units":
                rows = (rows + 1 / np.sqrt(dim + 2)) * units
            case "decay":
                rows = np.linalg.qr(rows[:dim])[0] * np.arange(1, dim + 1)[:, None] ** -1.5
            case "missing":
                rows, k = rows * (rng.permutation(dim) < dim // 2), k / 2
            case "similar":
                rows = np.diag(np.sqrt(centre)) + 0.05 * rows[:dim]
            case "tiny":
                k = log_uniform(rng, 1e-3, 1)
            case "mixed":
                rows, k = rows * np.sqrt(log_uniform(rng, 1e-3, 1e3)), log_uniform(rng, 1e-3, 300)
            case "target":
                k /= 4
            case "rank1":
                k /= dim
        members.append(vt.Client(n=n, fisher=rows.T @ rows, privacy=vt.Kappa(k / n)))
    loss = None
    if name in ("target", "rank1"):
        rows = rng.standard_normal((max(dim // 3, 1) if name == "target" else 1, dim))
        loss = vt.LossMatrix(rows.T @ rows)
    return vt.Problem(members, vt.Box(1.0), loss)


def diagonal(dim, clients, seed=0):
    """Diagonal information over four orders of magnitude."""
    rng = np.random.default_rng(seed)
    members = []
    for n in rng.integers(50, 2001, clients).tolist():
        privacy = vt.Kappa(rng.uniform(0.05, 0.6) * dim / n)
        members.append(vt.Client(n=n, fisher=log_uniform(rng, 1e-2, 1e2, dim), privacy=privacy))
    return vt.Problem(members, vt.Box(1.0))


def private(problem, shape="any", times=1.0):
    """The problem under zCDP, with a rho of `times` each client's kappa. Its sharp floor differs
    from the published one, which that of a stated kappa does not."""
    clients = [
        replace(client, privacy=vt.ZCDP(times * client.privacy.kappa), score_shape=shape)
        for client in problem.clients
    ]
    return replace(problem, clients=clients)


def awkward(seed):
    """A small problem that may be badly scaled, singular, nearly tied, or without a prior."""
    rng = np.random.default_rng(seed)
    dim = int(rng.integers(1, 9))
    units = log_uniform(rng, 1e-4, 1e4, dim) ** rng.integers(2)
    is_diagonal = rng.random() < 0.25
    shared = rng.standard_normal((dim, dim))
    members = []
    for _ in range(rng.integers(1, 7)):
        rows = rng.standard_normal((rng.integers(1, dim + 3), dim))
        match rng.integers(5):
            case 0:
                rows = shared + log_uniform(rng, 1e-9, 1e-2) * rng.standard_normal((dim, dim))
            case 1:
                rows = rows * (rng.random(dim) < 0.6)
            case 2:
                rows = np.eye(dim)
        rows = rows * units * log_uniform(rng, 1e-3, 1e3) ** rng.integers(2)
        if is_diagonal:
            information = {"fisher": (rows**2).sum(axis=0)}
        else:
            information = {"factor": rows} if rng.random() < 0.5 else {"fisher": rows.T @ rows}
        n = int(log_uniform(rng, 1, 1e4))
        k = rng.choice([log_uniform(rng, 1e-6, 1), rng.uniform(0, dim), rng.integers(dim + 1)])
        count = int(rng.choice([1, 1, 3, 1000]))
        members.append(vt.Client(n=n, count=count, privacy=vt.Kappa(k / n), **information))
    width = log_uniform(rng, 1e-2, 1e3)
    priors = vt.Box(width / units), vt.Box(width), vt.Ball(width), vt.PriorInformation(0)
    rows = rng.standard_normal((rng.integers(1, dim + 1), dim))
    losses = (
        None,
        vt.LossMatrix(units**2),
        vt.Target(rng.permutation(dim)[: len(rows)].tolist()),
        vt.LossMatrix(rows.T @ rows),
    )
    prior, loss = priors[rng.integers(4)], losses[rng.integers(4)]
    if rng.random() < 0.15:
        spread = rng.standard_normal((dim + 2, dim)) * width / units
        prior = vt.Gaussian(spread.T @ spread)
    if rng.random() < 0.15:
        loss = vt.Contrast(rows[0] * units)
    return vt.Problem(members, prior, loss, dim)
