"""What real protocols on a site table pass on, in 100 digits. No bound may be above its value.

A site sends the sum of u clip(residual) over its rows, with u = W'z, and noise for its guarantee.
A message T has at least the information Cov(S, T) Var(T)^-1 Cov(T, S). Any W and any clip give a
protocol, so the witness is only a suggestion. The rows are the table's own, and no constant of the
proofs is used.
"""

import math
from typing import NamedTuple

import mpmath
import numpy as np
from scipy.special import erf

import vantrees as vt
from benchmarks.feasible import most_proved, risk


class Site(NamedTuple):
    """Each of the `rows` multiplies its own residual: standard normal, or else +-1. `sizes` has the
    number of rows of each row's person, and the site has so many `copies` of every person."""

    rows: np.ndarray
    sizes: np.ndarray
    copies: int
    is_gaussian: bool


def noise(client, terms):
    """The standard deviation of each entry's noise, if no person's part is longer than 1."""
    privacy = client.privacy
    reach = (2 if privacy.adjacency == "replace" else 1) * (
        client.n if privacy.unit == "client" else 1
    )
    match privacy:
        case vt.PureDP(epsilon) | vt.ApproxDP(epsilon):  # density exp(-epsilon |x| / reach)
            return reach * math.sqrt(terms + 1) / epsilon
        case vt.GaussianDP(mu):
            return reach / mu
        case vt.ZCDP(rho):
            return reach / math.sqrt(2 * rho)
        case vt.Renyi(orders, epsilons):
            return reach / math.sqrt(2 * min(np.divide(epsilons, orders)))
    assert isinstance(privacy, vt.Public)
    return 0.0


def moments(clips, is_gaussian):
    """E x clip(x) and E clip(x)^2, in floats or in mpmath's numbers."""
    if not is_gaussian:
        return np.minimum(clips, 1), np.minimum(clips, 1) ** 2
    if clips.dtype == object:
        inside = np.vectorize(mpmath.erf)(clips / mpmath.sqrt(2))
        density = np.vectorize(mpmath.npdf)(clips)
    else:
        inside, density = erf(clips / 2**0.5), np.exp(-(clips**2) / 2) / (2 * np.pi) ** 0.5
    return inside, inside - 2 * clips * density + clips**2 * (1 - inside)


def covariances(group, weights, spread):
    """Cov(S, T) and Var T for the (client, site, count) that send one sum, with this noise."""
    terms, number = weights.shape[1], type(spread)
    cross, variance = 0, np.eye(terms) * spread**2
    for client, site, copies in group:
        rows = site.rows.astype(float) if number is float else site.rows
        u = rows @ weights
        limit = spread / max(noise(client, terms), 1e-100) * (1 - 1e-14)
        clips = np.minimum(limit / (site.sizes * (u * u).sum(axis=1) ** 0.5 + 1e-100), 12)
        slope, square = moments(clips, site.is_gaussian)
        cross = cross + (rows.T * slope) @ u * (copies * site.copies)
        variance = variance + (u.T * square) @ u * (copies * site.copies)
    return cross, variance


def passed(group, witness):
    """Tr Y'IY for the message's information I, at the best of a range of noise levels."""
    scale = max(np.abs(site.rows.astype(float) @ witness).max() for _, site, _ in group) or 1
    weights = witness / scale

    def worth(spread):
        cross, variance = covariances(group, weights, spread)
        seen = cross.T @ weights
        return np.trace(seen.T @ np.linalg.pinv(variance, hermitian=True) @ seen)

    levels = [max(noise(client, weights.shape[1]), 1e-6) for client, _, _ in group]
    spread = max(np.geomspace(1e-3 * min(levels), 3 * max(levels), 25).tolist(), key=worth)
    exact = np.vectorize(mpmath.mpf)(weights)
    cross, variance = (mpmath.matrix(x) for x in covariances(group, exact, mpmath.mpf(spread)))
    seen = cross.T * mpmath.matrix(witness.tolist())
    return risk(seen, variance)


def ideal_value(problem, sites, witness, is_pooled=False):
    """All that the witness can prove, if each client sends a sum or a curator sends one for all."""
    pairs = list(zip(problem.clients, sites, strict=True))
    with mpmath.workdps(100):
        if is_pooled:
            total = passed([(client, site, client.count) for client, site in pairs], witness)
        else:
            total = sum(passed([(c, site, 1)], witness) * c.count for c, site in pairs)
        return most_proved(problem, mpmath.matrix(witness.tolist()), total)
