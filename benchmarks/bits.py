"""Limits on bits: the floor against CVXPY on random problems, and its time on large ones.

python -m benchmarks.bits [PROBLEMS]
"""

import math
import sys
import time
import warnings

import cvxpy as cp
import numpy as np

import vantrees as vt
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import Senders
from vantrees.study.rules import Rules


def by_cvxpy(problem):
    """The program as the manual states it. Only the limits of privacy come from the package."""
    eye, constraints = np.eye(dim := problem.dim), []
    total = problem.prior_information.times(eye)
    for sender in Senders(problem.clients, dim, Rules(with_bits=False)):
        (client,), (cap, trace, odds) = sender.clients, allowance(sender, dim)
        values, vectors = np.linalg.eigh(sender.times(eye))
        root, shares = vectors * np.sqrt(np.maximum(values, 0)), cp.Variable((dim, dim), PSD=True)
        total = total + root @ shares @ root.T
        if client.bits is not None:
            trace = min(trace, 2**client.bits - 1)
            if client.score_shape.startswith("gaussian"):
                cap = min(cap, 1 - 4.0**-client.bits)
            if client.score_shape in ("gaussian", "gaussian-scalar"):
                constraints.append(-cp.log_det(eye - shares) / math.log(4) <= client.bits)
        constraints += [shares << cap * eye, cp.trace(shares) <= min(trace, dim)]
        constraints += [cp.tr_inv(eye - shares) <= odds + dim] if odds < 1e9 else []
    program = cp.Problem(cp.Minimize(cp.tr_inv((total + total.T) / 2)), constraints)
    with warnings.catch_warnings(action="ignore"):
        return program.solve(solver="CLARABEL")


def random_problem(rng, is_diagonal):
    """The first client is Gaussian and has a limit on bits. The others are of every kind."""
    dim, clients = int(rng.integers(2, 7)), []
    for place in range(rng.integers(1, 5)):
        n, units = int(rng.integers(1, 50)), np.exp(rng.standard_normal(dim))
        rows = rng.standard_normal((rng.integers(1, dim + 3), dim)) * units
        level = math.exp(rng.normal(-1, 1.3))
        privacy = [None, vt.ZCDP(level), vt.PureDP(level**0.5), vt.Kappa(level)][rng.integers(4)]
        has_bits = not place or privacy is None or rng.random() < 0.5
        shapes = ["gaussian", "gaussian-scalar", "gaussian-noise", "any"]
        client = vt.Client(
            n=n,
            scale=1 / n,
            privacy=privacy,
            bits=int(rng.integers(1, dim + 2)) if has_bits else None,
            score_shape=shapes[rng.integers(4) if place else 0],
            **({"fisher": units**2} if is_diagonal else {"factor": rows}),
        )
        clients.append(client)
    return vt.Problem(clients, vt.PriorInformation(10 ** rng.uniform(-2, 0)))


def large_problem(rng, dim, sites, bits):
    def client(place):
        rows = rng.standard_normal((rng.integers(2, dim + 3), dim))
        privacy = vt.ZCDP(0.1) if place % 2 else None
        return vt.Client(n=100, factor=rows, privacy=privacy, bits=bits, score_shape="gaussian")

    return vt.Problem([client(place) for place in range(sites)], vt.Box(10))


def timed(problem):
    start = time.process_time()
    return vt.lower_bound(problem), time.process_time() - start


def main(problems):
    rng, gaps, seconds = np.random.default_rng(0), [], []
    for place in range(problems):
        bound, taken = timed(problem := random_problem(rng, place % 2))
        gaps.append(1 - bound.value / by_cvxpy(problem))
        seconds.append(taken)
    print(f"{problems} problems: from {min(gaps):.1e} to {max(gaps):.1e} below CVXPY")
    print(f"seconds: median {np.median(seconds):.2f}, most {max(seconds):.2f}")
    for size in (10, 50, 4), (30, 20, 8), (100, 20, 32), (5, 2000, 3):
        bound, taken = timed(large_problem(rng, *size))
        print(f"parameters, sites and bits {size}: gap {bound.gap:.1e} in {taken:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
