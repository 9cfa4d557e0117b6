"""Two convex programs on cut records: the floor at assumed coefficients, and an ideal protocol."""

import math
import warnings

import cvxpy as cp
import numpy as np
from scipy import optimize

from benchmarks.described import sites, targets


def gamma(privacy):
    """tan^2 of the largest angle between the laws of neighbouring transcripts."""
    match privacy:
        case {"rho": rho}:
            x = optimize.brentq(lambda x: x * math.tanh(x / 2) - rho, 0, rho + 2, xtol=1e-15)
            return math.sinh(x / 2) ** 2
        case {"mu": mu}:
            return math.expm1(mu**2 / 4)
    return (math.cosh(privacy["epsilon"] / 2) / (1 - privacy.get("delta", 0))) ** 2 - 1


def noise_variance(privacy, terms):
    """In each entry of a sum that one record moves by a length of 1."""
    match privacy:
        case {"rho": rho}:
            return 1 / (2 * rho)
        case {"mu": mu}:
            return 1 / mu**2
    return (terms + 1) / privacy["epsilon"] ** 2  # a density exp(-epsilon |x|)


def solved(objective, constraints):
    program = cp.Problem(cp.Minimize(objective), constraints)
    program.solve("CLARABEL")
    assert program.status == cp.OPTIMAL
    if program.value < 1e-3:  # the solver's tolerance is absolute
        return program.value * solved(objective / program.value, constraints)
    return program.value


def least_variance(document, is_pooled=False, **cutting):
    """The floor for one target c: 1 / the least sum of D(y) with c'y = 1.

    D = sum E(s - f)^2 + E(sum sqrt(gamma) |f|)^2 over a site's records, where E f = 0. With
    t >= |f| the second part is R^2 + n gamma Var t, for R = n sqrt(gamma) E t. A curator has one
    such sum for all sites.
    """
    everyone, target = sites(document, **cutting), targets(document)[:, 0]
    y, total = cp.Variable(len(target)), sum(site.n * site.count for site in everyone)
    cost, reaches, constraints = 0, [], [target @ y == 1]
    for n, count, privacy, site_sd, strata in everyone:
        reach = []
        for chance, odds, records in strata:
            moved = cp.Variable(len(target))  # W, in units of site_sd
            cost += count * chance * cp.sum_squares(moved) / total
            own = y - cp.multiply(site_sd, moved)
            root = np.sqrt([record.chances for record in records])
            scores = np.array([record.scores for record in records]) * root[..., None]
            s = cp.reshape(scores.reshape(root.size, -1) @ own, root.shape, order="C")
            share = np.sqrt(chance * odds * n * count / total)[:, None]
            if privacy.get("public"):
                cost += cp.sum_squares(cp.multiply(share, s))
                continue
            # These are f and t times the root of each cell's chance, which scales them alike.
            f, t, mean = cp.Variable(root.shape), cp.Variable(root.shape), cp.Variable(len(odds))
            constraints += [f <= t, -f <= t, cp.sum(cp.multiply(root, f), axis=1) == 0]
            constraints += [cp.sum(cp.multiply(root, t), axis=1) == mean]
            spread = t - cp.multiply(root, mean[:, None])
            cost += cp.sum_squares(cp.multiply(share, s - f))
            cost += gamma(privacy) * cp.sum_squares(cp.multiply(share, spread))
            reach.append(cp.multiply(n * np.sqrt(gamma(privacy) * chance * odds / total), mean))
        reaches += [(count, cp.hstack(reach))] if reach else []
    if is_pooled:  # Minkowski's inequality, where R is random
        cost += cp.square(sum(count * cp.norm(reach) for count, reach in reaches))
    else:
        cost += sum(count * cp.sum_squares(reach) for count, reach in reaches)
    return 1 / (total * solved(cost, constraints))


def in_ellipsoid(g, v):
    """Each row has g_j^2 <= v_j w_j, for some w that adds up to 1."""
    w = cp.Variable(g.shape)
    g, more, less = (cp.vec(x, order="C") for x in (g, v[None] + w, v[None] - w))
    return [cp.SOC(more, cp.vstack([2 * g, less])), cp.sum(w, axis=1) == 1]


def ideal(document, is_pooled=False, **cutting):
    """The variance of a real estimate, and the function g of a record for each site and stratum.

    Each site sends the sum of g over its records, where sum_j g_j^2 / v_j <= 1, with noise in the
    shape of that ellipsoid. The estimate is the assumed value plus all the centred messages, so it
    is unbiased to first order where sum n E[S g'] = C. The best g is a clipped score. A curator
    adds one noise for all. The variance is computed anew from g, so the solver's error can only
    raise it.
    """
    everyone, target = sites(document, **cutting), targets(document)
    terms, total = target.shape[1], sum(site.n * site.count for site in everyone)
    information = sum(
        site.n * site.count / total * chance * (scores.T * chances) @ scores
        for site in everyone
        for chance, _, records in site.strata
        for chances, scores in [records[len(records) // 2]]
    )
    unit = np.vdot(target, np.linalg.solve(information, target))  # of g, for the solver's sake
    target = target / unit
    slope, variance, noises, constraints, parts = 0, 0, [], [], []
    for n, count, privacy, _, strata in everyone:
        for chance, odds, records in strata:
            chances = np.array([record.chances for record in records])
            pulls = np.einsum("u,uc,ucp->pc", odds, chances, [each.scores for each in records])
            share = chance * count * n / total
            g, v = cp.Variable((chances.shape[1], terms)), cp.Variable(terms)
            centre = cp.Variable((1, terms))
            slope += share * pulls @ g
            # Var sum g = n E|g - c|^2 + n (n - 1) E|E[g | u] - c|^2, at its least over c.
            single = cp.multiply(np.sqrt(odds @ chances)[:, None], g - centre)
            common = cp.multiply(np.sqrt(odds)[:, None], chances @ g - centre)
            variance += share * (cp.sum_squares(single) + (n - 1) * cp.sum_squares(common))
            constraints += in_ellipsoid(g, v)
            copies = 1 if is_pooled else chance * count
            noises.append(4 * v * noise_variance(privacy, terms) * copies / total)
            parts.append((g, v, share * pulls))
    variance += cp.sum(cp.max(cp.vstack(noises), axis=0) if is_pooled else sum(noises))
    with warnings.catch_warnings(action="ignore"):  # that the solution may be inaccurate
        cp.Problem(
            cp.Minimize(unit * variance), [unit * slope == unit * target, *constraints]
        ).solve("CLARABEL")
    pulls = np.hstack([pull for *_, pull in parts])
    mend = np.linalg.pinv(pulls) @ (target - slope.value)
    for g, v, _ in parts:
        g.value, mend = g.value + mend[: g.shape[0]], mend[g.shape[0] :]
        v.value = abs(v.value) * (g.value**2 / abs(v.value)).sum(axis=1).max()
    assert abs(slope.value - target).max() < 1e-12
    return unit**2 * variance.value / total, [unit * g.value for g, *_ in parts]
