"""The floor beside an ideal protocol. Run: python -m benchmarks.sharp [heart.csv]

The ideal protocol is told the true coefficients. Each site maps its scores linearly, clips them to
length 1, and sends their sum with Gaussian noise. Its value is the van Trees bound for that one
protocol, from the information in the messages' means and covariances, so no floor may pass it.
It is computed from the rows, with no code of vantrees.
"""

import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special

import vantrees as vt
from benchmarks.measure import verdict

HEART_BOX = {"intercept": 300, "age": 5, "sex": 50, "trestbps": 2, "exang": 50, "oldpeak": 20}
SEARCH = {"maxiter": 300, "gtol": 1e-6}
COVARIATES = {
    "normal": special.ndtri,
    "evenly split": lambda u: 1.0 * (u > 0.5),
    "exponential": lambda u: -np.log(u),
    "log-normal": lambda u: np.exp(special.ndtri(u)),
    "one in 10": lambda u: 1.0 * (u < 0.1),
    "one in 50": lambda u: 1.0 * (u < 0.02),
}


def clipped_information(rows, matrix, rho):
    """Cov(S, T) Cov(T)^-1 Cov(T, S), where T is the noisy sum of the clipped `matrix`' z xi."""
    sent = rows @ matrix
    square = 1 / np.maximum((sent**2).sum(axis=1, keepdims=True), 1e-4)  # of the clip on xi
    inside = special.erf(np.sqrt(square / 2))
    kept = inside + square * (1 - inside) - np.sqrt(2 * square / math.pi) * np.exp(-square / 2)
    cross, noise = rows.T @ (inside * sent), 2 / rho * np.eye(sent.shape[1])
    return cross @ np.linalg.solve(sent.T @ (kept * sent) + noise, cross.T)


def ideal(sites, prior, loss, rho):
    """The least Tr C'(J_pi + information)^-1 C found, where `loss` is C. Sites have their rows."""
    white = np.linalg.inv(linalg.cholesky(prior + sum(rows.T @ rows for rows in sites)))
    sites, prior, loss = [rows @ white for rows in sites], white.T @ prior @ white, white.T @ loss
    n = sum(map(len, sites))
    unit = math.sqrt(n) / math.log1p(n * rho / len(sites) / 2) ** 0.5  # for a clip near the best

    def passed(rows, matrix):
        return clipped_information(rows, unit * matrix.reshape(loss.shape), rho)

    def risk(flat):
        """Its logarithm, and the gradient: a site's matrix moves that site's information alone."""
        pairs = list(zip(sites, np.split(flat, len(sites)), strict=True))
        y = np.linalg.solve(prior + sum(passed(*pair) for pair in pairs), loss)

        def seen(matrix, rows):
            return np.vdot(y, passed(rows, matrix) @ y) / np.vdot(y, loss)

        slopes = [optimize.approx_fprime(matrix, seen, 1e-7, rows) for rows, matrix in pairs]
        return math.log(np.vdot(y, loss)), -np.concatenate(slopes)

    start = np.tile(np.linalg.qr(loss)[0].ravel(), len(sites))
    return math.exp(optimize.minimize(risk, start, jac=True, options=SEARCH).fun)


def compared(path, site, box, targets, sigma, rho):
    """A linear regression on the table at `path`, and the ideal protocol's value for it."""
    covariates = list(box)[1:]
    model = {"name": "linear-regression", "data": path, "site": site, "sigma": sigma}
    study = vt.load(
        {
            "model": model | {"covariates": covariates, "missing": "drop"},
            "prior": {"box": box},
            "loss": {"target": targets},
            "privacy": {"rho": rho},
        }
    )
    table = pd.read_csv(path)[[site, *covariates]].dropna().assign(intercept=1.0)
    sites = [rows[list(box)].to_numpy() / sigma for _, rows in table.groupby(site)]
    prior = np.diag(math.pi**2 / np.array(list(box.values())) ** 2)
    return study, ideal(sites, prior, np.eye(len(box))[:, np.isin(list(box), targets)], rho)


def heart(path):
    columns = "rho", "published", "information", "rows", "ideal", "curator"
    for targets, budgets in (["exang"], 4), (list(HEART_BOX)[1:], 3):
        print(f"Heart data: {', '.join(targets)}\n", *(f"{name:>11}" for name in columns))
        for rho in (0.001, 0.01, 0.1, 0.5)[:budgets]:
            study, best = compared(path, "hospital", HEART_BOX, targets, 22, rho)
            plain = replace(study, clients=[replace(c, _score_rows=None) for c in study.clients])
            bound, published = vt.lower_bound(study), vt.lower_bound(study, constants="published")
            values = published.value, vt.lower_bound(plain).value, bound.value, best
            print("", *(f"{x:11.5g}" for x in (rho, *values, bound.comparisons["curator"])))


def one_covariate(name, n, rho, folder, sites=2):
    """Ideal / floor for a slope, where each site has the covariate's n quantiles."""
    x = COVARIATES[name]((np.arange(n) + 0.5) / n)
    table = pd.DataFrame({"site": np.repeat(np.arange(sites), n), "x": np.tile(x, sites)})
    table.to_csv(path := folder / "table.csv", index=False)
    study, best = compared(path, "site", {"intercept": 100, "x": 100}, ["x"], 1, rho)
    return best / vt.lower_bound(study).value


def covariates(folder, budgets=(1e-4, 0.001, 0.01, 0.1, 0.25, 0.5)):
    print(f"{'Ideal / floor at rho':26}", *(f"{rho:7}" for rho in budgets))
    found = {}
    for n, names in (1000, list(COVARIATES)[:2]), (100, COVARIATES):
        for name in names:
            found[name, n] = [one_covariate(name, n, rho, folder) for rho in budgets]
            print(f"{f'{name}, {n:,} rows':26}", *(f"{x:7.4f}" for x in found[name, n]))
    worst, least = np.max(list(found.values())[:2]), np.min(list(found.values()))
    verdict("The largest at 1,000 rows", f"{worst:.4f}", "at most 1.02", worst <= 1.02)
    verdict("The least of all", f"{least:.6f}", "at least 1", least >= 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        covariates(Path(scratch))
    for given in sys.argv[1:2]:
        heart(given)
