"""The floors of the one-parameter submodels, against their rates and against simple private
estimators: python -m benchmarks.pointwise"""

import itertools
import math

import numpy as np
from scipy import stats

import vantrees as vt
from benchmarks import measure

TARGET_SECONDS = 3
MODELS = [
    *({"name": "pointwise-regression", "smoothness": a, "radius": 1, "sigma": 1} for a in (1, 2)),
    *({"name": "density", "smoothness": a, "radius": 1, "density_bound": 2} for a in (0.5, 1, 2)),
    *({"name": "heavy-tailed-mean", "moment": k, "radius": 1} for k in (1.5, 2, 4)),
]


def floor(model, m, n, **privacy):
    return vt.lower_bound(vt.load({"model": model, "clients": [{"n": n, "count": m, **privacy}]}))


def rate(model, m, n, rho):
    if k := model.get("moment"):
        return (m * n) ** -min(1, 2 - 2 / k) + (m * n * n * rho) ** (1 / k - 1)
    a = model["smoothness"]
    return (m * n) ** (-2 * a / (2 * a + 1)) + (m * n * n * rho) ** (-a / (a + 1))


def estimator(model, m, n, rho):
    """At least the worst mean squared error of a clipped mean or a box kernel, tuned on a grid.

    Each site adds Gaussian noise to its sum. The point is inside [0, 1], the design uniform, and
    the radius and sigma are 1.
    """
    noise = m / (2 * rho) / (m * n) ** 2  # for a sum that one record moves by 1
    if k := model.get("moment"):
        clip = np.geomspace(1, 1e30, 4000)
        bias = (k - 1) ** (k - 1) / k**k / clip ** (k - 1)
        return (bias**2 + clip ** max(2 - k, 0) / (m * n) + noise * (2 * clip) ** 2).min()
    a, half = model["smoothness"], np.geomspace(1e-20, 0.5, 3000)[:, None]
    bias = half**a / (a + 1) / max(a, 1)
    if model["name"] == "density":
        return (
            bias**2 + model["density_bound"] / (2 * half * m * n) + noise / (2 * half) ** 2
        ).min()
    t = np.linspace(0, 8, 81)  # outcomes are clipped at 1 + t
    bias = bias + stats.norm.pdf(t) - t * stats.norm.sf(t)
    return (bias**2 + 2 / (2 * half * m * n) + noise * ((1 + t) / half) ** 2).min()


def main():
    sizes = itertools.product(
        [1, 10**3, 10**6, 10**12], [1, 10**2, 10**5, 10**9], [1e-8, 1e-4, 0.5]
    )
    sizes = [(m, n, rho) for m, n, rho in sizes if min(m * n * n * rho, m * n) >= 1e4]
    for model in MODELS:
        bounds = [floor(model, m, n, rho=rho) for m, n, rho in sizes]
        floors = np.array([bound.value for bound in bounds])
        to_rate = floors / [rate(model, *size) for size in sizes]
        above = [estimator(model, *size) for size in sizes] / floors
        # E|s| is about the chance of the bump, or p^(1/k) for the chance p of a large value.
        sparse = sum(
            n * bound.problem.clients[0]._splits[0].size ** model.get("moment", 1) < 1
            for (_, n, _), bound in zip(sizes, bounds, strict=True)
        )
        found = (
            f"over {math.log10(floors.max() / floors.min()):.0f} decades and {len(sizes)} studies "
            f"({sparse} expect under one record a site), floor / rate {to_rate.min():.3g} to "
            f"{to_rate.max():.3g}, estimator / floor {above.min():.3g} to {above.max():.3g}"
        )
        name = f"{model['name']} {model.get('moment', model.get('smoothness'))}"
        measure.verdict(name, found, "above the floor", above.min() >= 1)
    unlike = [{"n": n, "rho": 1 / n} for n in range(10, 1010)]
    for model, trust in itertools.product(MODELS[::3], ("none", "curator")):
        study = vt.load({"model": model, "privacy": {"trust": trust}, "clients": unlike})
        seconds = measure.seconds(lambda study=study: vt.lower_bound(study))
        name = f"{model['name']}, 1,000 unlike clients, trust {trust}"
        measure.verdict(name, f"{seconds:.2f} s", f"{TARGET_SECONDS} s", seconds < TARGET_SECONDS)


if __name__ == "__main__":
    main()
