"""One-parameter likelihoods: what their own score adds to the floor, and whether the proved splits
cover those of the exact law. Run: python -m benchmarks.likelihood_scores"""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import vantrees as vt
from benchmarks import measure
from benchmarks.cut_records import Record
from vantrees.study.score_splits import splits_of

TARGET_SECONDS = 5
QUANTILES = (np.arange(20_000) + 0.5) / 20_000
NORMAL, FEW = special.ndtri(QUANTILES), special.ndtri(QUANTILES[50::100])


class Case(NamedTuple):
    """`law(t)` gives the chances and the scores of a record, on a fine grid if need be."""

    model: dict
    centre: float
    box: float
    law: object
    population: dict | None = None

    def study(self, **client):
        tables = {"population": self.population} if self.population else {}
        tables["prior"] = {"centre": self.centre, "box": self.box}
        model = {"name": "likelihood", **self.model}
        return vt.load({"model": model, "clients": [client], **tables})


def evenly(scores):
    return np.full(np.size(scores), 1 / np.size(scores)), np.ravel(scores)


def poisson(t):
    counts = np.arange(int(t + 12 * t**0.5 + 12))
    return stats.poisson.pmf(counts, t), counts / t - 1


def survival(t, ends):
    """An exponential time, seen only before one of these ends, which are equally likely."""
    event = -np.expm1(-t * ends)[:, None]
    times = -np.log1p(-event * QUANTILES[50::100]) / t
    chances = np.c_[event * np.full(200, 1 / 200), 1 - event] / len(ends)
    return chances.ravel(), np.c_[1 / t - times, -ends].ravel()


def probit(t):
    u = np.r_[t * NORMAL, -t * NORMAL]
    return special.ndtr(u) / len(NORMAL), np.r_[NORMAL, -NORMAL] * mills(u)


def tobit(t):
    seen = -special.ndtri(special.ndtr(t) * QUANTILES)
    chances = np.full(len(seen), special.ndtr(t) / len(seen))
    return np.r_[chances, special.ndtr(-t)], np.r_[seen, -mills(-t)]


def von_mises(t):
    x = 2 * np.pi * QUANTILES
    return special.softmax(t * np.cos(x)), np.cos(x) - special.i1(t) / special.i0(t)


def mills(u):
    return stats.norm.pdf(u) / special.ndtr(u)


GAUSSIAN = "-(x - t)^2/2 - log(2 pi)/2"
BINARY = {"log_density": "x log(t) + (1 - x) log(1 - t)", "support": "binary"}
COUNTS = {"log_density": "x log(t) - t - log(x!)", "support": "counts"}
TIMES = {"log_density": "log(t) - t x", "support": "positive"}
CASES = {
    "Gaussian": Case({"log_density": GAUSSIAN}, 0, 3, lambda t: evenly(NORMAL)),
    "Bernoulli": Case(BINARY, 2e-3, 1e-3, lambda t: (np.r_[t, 1 - t], 1 / np.r_[t, t - 1])),
    "rare Poisson": Case(COUNTS, 2e-3, 1e-3, poisson),
    "common Poisson": Case(COUNTS, 20, 10, poisson),
    "exponential": Case(TIMES, 2, 1, lambda t: evenly((1 + np.log(QUANTILES)) / t)),
    "censored exponential": Case(
        TIMES | {"censored": "x > 2"}, 2e-3, 1e-3, lambda t: survival(t, np.array([2.0]))
    ),
    "staggered entry": Case(
        TIMES | {"censored": "x > c"},
        *(2e-3, 1e-3, lambda t: survival(t, 1 + 2 * QUANTILES[50::100])),
        {"c": {"range": [1, 3]}},
    ),
    "probit": Case(
        {"log_density": "x log(Phi(t z)) + (1 - x) log(Phi(-t z))", "support": "binary"},
        *(1, 0.5, probit, {"z": {"mean": 0, "sd": 1}}),
    ),
    "Tobit": Case({"log_density": GAUSSIAN, "censored": "x < 0"}, -2, 0.5, tobit),
    "von Mises": Case(
        {"log_density": "t cos(x) - log(2 pi besseli(0, t))", "support": "[0, 2 pi]"},
        *(2, 1, von_mises),
    ),
}


def exact(record, level):
    """The moments of the clip that cuts off this much, by bisection."""
    chances, s = record.chances, record.scores

    def beyond(side):
        low, high = 0.0, side.max()
        for _ in range(50):
            t = (low + high) / 2
            low, high = (t, high) if chances @ np.maximum(side - t, 0) > level / 2 else (low, t)
        return np.maximum(side - high, 0)

    h = s - (f := beyond(s) - beyond(-s))
    return np.array([h * h, h * f, f * f, abs(f)]) @ chances


def coverage(case, splits):
    """The largest exact moment over its proved bound, and the same for E|s| alone."""
    records = [Record(*case.law(case.centre + u * case.box)) for u in (-1, -0.3, 0.55, 1)]
    found = np.max([[exact(record, split.size) for split in splits] for record in records], axis=0)
    slack = 1e-9 * splits[0].square
    shares = found / (np.array(splits) + slack)
    return max(shares[:, :3].max(), shares[0, 3]), found[0, 3] / splits[0].size


def from_information(study):
    """The same study without the splits."""
    keys = "n", "count", "privacy", "fisher", "scale", "score_shape"
    return replace(
        study, clients=[vt.Client(**{k: vars(c)[k] for k in keys}) for c in study.clients]
    )


def main():
    for name, case in CASES.items():
        start = time.perf_counter()
        bound = vt.lower_bound(study := case.study(n=100, count=10**6, epsilon=0.1))
        seconds, splits = time.perf_counter() - start, splits_of(study.clients[0])
        most, size = coverage(case, splits) if splits else (math.nan, math.nan)
        gain = bound.value / vt.lower_bound(from_information(study)).value
        found = (
            f"{bound.strength}, {seconds:.1f} s, floor x {gain:.3g}, exact over proved: "
            f"E|s| {size:.3f}, any moment {most:.4f}"
        )
        measure.verdict(
            name, found, f"1, {TARGET_SECONDS} s", most <= 1 and seconds < TARGET_SECONDS
        )


if __name__ == "__main__":
    main()
