"""Bounds for function classes at 1e12 samples: python -m benchmarks.function_classes"""

import math

import numpy as np

import vantrees as vt
from benchmarks import measure

TARGET_SECONDS = 3
PRIVATE = [{"n": 1000, "count": 10**9, "rho": 0.01}]
PUBLIC = [{"n": 10**12, "public": True}]
APPROXIMATE = [{"n": 1000, "count": 10**9, "epsilon": 1, "delta": 1e-8}]
UNEQUAL = [
    {"n": n, "count": 10**9 // n, "rho": 0.01}
    for n in np.geomspace(10, 10**6, 1000).astype(int).tolist()
]
REGRESSION = {"name": "nonparametric-regression", "smoothness": 1, "radius": 1, "sigma": 1}
CURVES = REGRESSION | {"name": "functional-mean", "curve_radius": 1}
INDEPENDENT = CURVES | {"design": "independent", "curves": "smooth", "points": 50}
COMMON = CURVES | {"design": "common", "curves": "rough", "points": 10**6}
CASES = {
    "regression, public": (REGRESSION, PUBLIC),
    "regression, zCDP": (REGRESSION, PRIVATE),
    "regression, 1,000 unequal clients": (REGRESSION, UNEQUAL),
    "smoothness 0.5, zCDP": (REGRESSION | {"smoothness": 0.5}, PRIVATE),
    "smoothness 0.1, public": (REGRESSION | {"smoothness": 0.1}, PUBLIC),
    "dim 2, zCDP": (REGRESSION | {"dim": 2}, PRIVATE),
    "dim 3, 1,000 unequal clients": (REGRESSION | {"dim": 3}, UNEQUAL),
    "dim 100, delta > 0": (REGRESSION | {"dim": 100}, APPROXIMATE),
    "independent design, zCDP": (INDEPENDENT, PRIVATE),
    "common design, delta > 0": (COMMON, APPROXIMATE),
}


def run(model, clients):
    """The search, the solution and the proof, with nothing cached."""
    study, bounds = vt.load({"model": model, "clients": clients}), []
    lower_bound = vt.lower_bound  # its imports are not timed
    seconds = measure.seconds(lambda: bounds.append(lower_bound(study)))
    return seconds, bounds[0].resolution, bool(bounds[0].notes)


def main():
    for name, case in CASES.items():
        seconds, resolution, capped = measure.in_new_process(run, *case)
        found = f"{seconds:.2f} s, resolution {resolution:,}{', cut short' * capped}"
        measure.verdict(name, found, f"{TARGET_SECONDS} s", seconds < TARGET_SECONDS)
    study = vt.load({"model": REGRESSION, "clients": [{"n": 10**9, "public": True}]})
    share = vt.lower_bound(study).value / (3 ** (1 / 3) * (2 * math.pi * 1e9) ** (-2 / 3))
    measure.verdict("share of Pinsker's constant", f"{share:.1%}", "90%", share >= 0.9)


if __name__ == "__main__":
    main()
