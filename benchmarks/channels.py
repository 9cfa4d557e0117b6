"""The checker's D against channels whose information is known exactly.

Run: python -m benchmarks.channels [cases per cell]
"""

import math
import sys
from functools import partial

import numpy as np
from scipy import linalg, optimize, special

import vantrees as vt
from benchmarks.cut_records import (
    SHAPES,
)
from benchmarks.known_channels import (
    GUARANTEES,
    noisy_mean,
    noisy_sum,
    optimised,
    randomised_response,
    two_rounds,
)
from benchmarks.measure import verdict
from vantrees.numerics import balls, matrices
from vantrees.numerics.float_balls import FloatBalls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Senders
from vantrees.proofs.top_k import TopK
from vantrees.proofs.witnesses import enclosed
from vantrees.study.priors import Assumed
from vantrees.study.rules import Rules

ROUNDING = 1e-7  # of the information, and of the linear programs' constraints


def seen_by(sender, y, arithmetic=FloatBalls):
    drawn = sender.clients[0].population
    prior = Assumed(centre=drawn.coefficients) if drawn else vt.Box(1)
    problem = vt.Problem(sender.clients, prior, parameters=len(y))
    everyone = Senders(problem.clients, len(y), sender.rules)
    return Seen(enclosed(problem, y, arithmetic), everyone, np.arange(1))


def upper(kind, seen, choices=None):
    """The checker's D."""
    with balls.precision():
        own = kind.choose(seen, np.arange(1)) if choices is None else {0: list(map(float, choices))}
        return kind.enclosure(seen, own).up().item()


def from_information(sender, y):
    return min(upper(kind, seen_by(sender, y)) for kind in (TopK(), AddedNoise()))


def from_rows(sender, y, steps=60):
    """A search for the choices that make the enclosure least, which owes nothing to the solver."""
    terms, seen, n = y.shape[1], seen_by(sender, y), sum(client.n for client in sender.clients)
    own, eye = min(gamma(client.privacy) for client in sender.clients), np.eye(terms).ravel()
    typical = math.sqrt(np.vdot(y, sender.times(y)) / n / own) / abs(y).max()

    def value(x):
        rest = np.r_[eye * special.expit(x[1]), eye]
        rest[: len(x) - 2] += x[2:]
        return min(upper(Clipping(), seen, [typical * math.exp(min(x[0], 30)), *rest]), 1e300)

    x = np.log([n * own / (1 + n * own) / 2, own])
    for size, stride in (2, 0.7), (2 + 2 * terms**2, 0.1):
        x = np.r_[x, np.zeros(size - len(x))]
        search = {"maxfev": steps, "initial_simplex": x + stride * np.eye(size + 1, size)}
        x = optimize.minimize(value, x, method="Nelder-Mead", options=search).x
    return value(x)


def ratios(case, steps):
    """The largest information / D from the information alone, and then from the rows.

    The witnesses are the directions of which the channel passes most, with two weightings.
    """
    dim = len(case.information)
    everyone = Senders(case.clients, dim, Rules("sharp", case.setting))
    white = matrices.whitening(sum(sender.times(np.eye(dim)) for sender in everyone))
    shares, turn = linalg.eigh(white.T @ case.information @ white)
    best = white @ turn
    steep = best / np.maximum(1 - shares, 1e-3)
    witnesses = [y[:, -rank:] for rank in range(1, len(shares) + 1) for y in (best, steep)]

    def ratio(y, bound):
        return np.vdot(y, case.information @ y) / sum(bound(sender, y) for sender in everyone)

    found = max(ratio(y, from_information) for y in witnesses)
    # Its proof holds from n = 1, although it is not used below five records.
    if not all(Clipping().applies(s._replace(clients=2 * list(s.clients))) for s in everyone):
        return found, 0
    return found, ratio(best, partial(from_rows, steps=steps))


FAMILIES = {
    "randomised response": (randomised_response, GUARANTEES),
    "Laplace noise": (partial(noisy_sum, "Laplace"), GUARANTEES),
    "staircase noise": (partial(noisy_sum, "staircase"), GUARANTEES),
    "Gaussian noise": (partial(noisy_sum, "Gaussian"), GUARANTEES[1:]),
    "Gaussian noise, a mean": (noisy_mean, GUARANTEES[1:]),
    "two rounds": (two_rounds, GUARANTEES),
    "optimised": (optimised, GUARANTEES),
    "curator, noise": (partial(noisy_sum, "Gaussian", widths=(24, 12, 4)), GUARANTEES),
    "curator, optimised": (partial(optimised, count=2), GUARANTEES[:2]),
}


def largest_ratios(family, kind, seeds, steps):
    """Each seed takes the next shape."""
    found = []
    for seed in seeds:
        rng = np.random.default_rng([seed, GUARANTEES.index(kind)])
        found.append(ratios(FAMILIES[family][0](rng, kind, SHAPES[seed % len(SHAPES)]), steps))
    return np.max(found, axis=0)


def main(cases):
    print(f"The largest information / D in {cases} cases. The last column is D from the rows.")
    print(f"{'':24}", *(f"{kind.__name__:>10}" for kind in GUARANTEES), f"{'rows':>10}")
    worst = 0
    for family, (_, kinds) in FAMILIES.items():
        found = {kind: largest_ratios(family, kind, range(cases), 60) for kind in kinds}
        cells = [found.get(kind, [0])[0] for kind in GUARANTEES]
        cells.append(np.max(list(found.values()), axis=0)[1])
        print(f"{family:24}", *(f"{x:10.6f}" if x else " " * 10 for x in cells), flush=True)
        worst = np.max([worst, *cells])
    verdict("The largest", f"{worst:.9f}", "at most 1", worst <= 1 + ROUNDING)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 70)
