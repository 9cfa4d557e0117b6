"""For each model, records whose information is at most what the bound grants their client."""

import heapq
import math
from typing import Any

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.models.functional_mean import FunctionalMean
from vantrees.models.logistic import LARGEST_VARIANCE
from vantrees.models.sampling import LARGEST_KEPT_DESIGN, Rows, Sampled
from vantrees.numerics.matrices import Factor, reciprocal
from vantrees.privacy import Score
from vantrees.simulation.scenario import whitened
from vantrees.study import losses
from vantrees.study.problem import Client

Design = dict[str, Any]  # the fields of an Entry that say how its records are drawn
NO_EXTENT = 1e-13


def of_parametric(client: Sampled, dim: int, is_centred: bool) -> Design:
    scale = client.scale / (LARGEST_VARIANCE if client.is_binary else 1)
    rows = losses.columns(client.fisher, dim).T * math.sqrt(scale)
    factor = _full_rank(rows) if isinstance(client.fisher, Factor) else rows
    if client.model == "site-table" and len(factor):
        table = _table(client, factor, is_centred)
        return {"design": "table", "factor": factor, "points": table.shape[1], "rows": table}
    if client.model == "regression":
        _check_score(client, 3 * len(factor) * (len(factor) + 2))
        return {"design": "gaussian", "factor": factor, "points": 1}
    if client.model == "gaussian-mean":
        _check_score(client, len(factor) * (len(factor) + 2), "gaussian")
    return {"design": "identity", "factor": factor, "points": len(factor)}


def of_frequencies(client: Client, categories: int) -> Design:
    """`client` is the bound's own, with the scale 1 / q and the score that the bound rests on."""
    if client.privacy.is_approximate:
        kind, size = vars(client.privacy)["score"]
        if kind != "radius" or size**2 < (1 - 1 / categories) * client.scale * (1 - 1e-12):
            raise InputError("the simulated records may not have the stated score. Remove it.")
    return {"design": "identity", "factor": np.eye(categories), "points": categories}


def of_function(client: Sampled, family: object, place: int, basis: Array) -> Design:
    """`client` is the family's own, with the scale c_1 points / sigma^2. Designs are uniform."""
    dim, precision = len(basis), client.scale / client.density_bound
    if not isinstance(family, FunctionalMean):
        return {"design": "basis", "factor": math.sqrt(precision) * np.eye(dim), "points": 1}
    points = family.points[place]
    weights = (1 + (2 * math.pi * basis[:, 0]) ** 2) ** (family.space.smoothness * family.smooth)
    variance = family.curve_radius**2 / weights.sum()
    if not family.common_grid:
        factor, spread = math.sqrt(precision) * np.eye(dim), math.sqrt(precision * variance)
        return {"design": "basis", "factor": factor, "points": points, "spread": spread}
    # A curve's projection on the basis is sufficient. A fine grid keeps the basis orthonormal.
    grid = np.linspace(0, 1, min(points, dim + 1) + 1)[1:, None]
    values = np.cos(2 * math.pi * (grid * basis[:, 0] - basis[:, 1]))
    values[:, 1:] *= math.sqrt(2)
    gains, directions = np.linalg.eigh(values.T @ values / len(grid))
    seen = gains > 1e-9
    if np.allclose(gains, 1):
        directions = np.eye(dim)
    factor = (directions[:, seen] / np.sqrt(variance + 1 / (precision * gains[seen]))).T
    return {"design": "identity", "factor": factor, "points": len(factor)}


def fourier_basis(domain: int, count: int) -> Array:
    """The first rows (nu, phase) by |nu|: the constant, then each cosine next to its sine."""
    origin = (0,) * domain
    waiting, met, rows = [(0, origin)], {origin}, list[tuple[float, ...]]()
    while len(rows) < count:
        square, nu = heapq.heappop(waiting)
        rows += [(*nu, 0.0), (*nu, 0.25)] if square else [(*nu, 0.0)]
        for axis in range(domain):
            for step in -1, 1:
                other = (*nu[:axis], nu[axis] + step, *nu[axis + 1 :])
                if other > origin and other not in met:  # one of nu and -nu
                    met.add(other)
                    heapq.heappush(waiting, (square + 2 * step * nu[axis] + 1, other))
    return np.array(rows[:count])


def coordinates(rows: Array, factor: Array) -> Array:
    """z with rows = z factor, whatever the columns' units."""
    units = reciprocal(np.linalg.norm(factor, axis=0))
    return np.asarray((rows * units) @ np.linalg.pinv(factor * units, 0))


def _full_rank(rows: Array) -> Array:
    units = np.linalg.norm(rows, axis=0)
    _, lengths, directions = np.linalg.svd(rows * reciprocal(units), full_matrices=False)
    return np.asarray((lengths[:, None] * directions * units)[lengths > NO_EXTENT * lengths[0]])


def _table(client: Sampled, factor: Array, is_centred: bool) -> Array:
    """The site's people, repeated or thinned to n. Where that changes their second moments, a
    linear map restores them, since the bound holds for those."""
    if not isinstance(client.fisher, Factor):
        raise InputError(
            "a table is simulated only under linear-regression or logistic-regression."
        )
    if client.rows is None:
        raise InputError(
            f"a simulation takes a table of at most {LARGEST_KEPT_DESIGN:.0e} cells. Give a "
            "sample of its rows."
        )
    people = _by_person(client.rows, factor, client.n)
    chosen = people[np.arange(client.n) * len(people) // client.n]
    if not client.is_binary:
        return whitened(chosen)
    if client.n % len(people) == 0 and client.scale * len(people) > 1 - 1e-9:
        return chosen
    if is_centred and client.rows.people is None:
        return whitened(chosen)
    raise InputError(
        "a logistic table with a subject or a centre is simulated only on whole copies of its "
        f'complete rows. Set missing = "drop", and n to a multiple of {len(people):,}.'
    )


def _by_person(rows: Rows, factor: Array, n: int) -> Array:
    """People x rows x rank, padded with zeros, and with each person's noise decorrelated."""
    values = coordinates(rows.values, factor[:, rows.places])
    owners = np.arange(len(values)) if rows.people is None else rows.people
    order = np.argsort(owners, kind="stable")
    sizes = np.unique(owners, return_counts=True)[1]
    if (cells := max(n, len(sizes)) * int(sizes.max()) * len(factor)) > limits.SCENARIO_NUMBERS:
        raise InputError(
            f"its design would take {cells:.1e} numbers; the limit is "
            f"{limits.SCENARIO_NUMBERS:.0e}. Simulate a smaller n."
        )
    present = np.arange(sizes.max()) < sizes[:, None]
    padded = np.zeros((*present.shape, len(factor)))
    padded[present] = values[order]
    means = present[..., None] * (padded.sum(axis=1) / sizes[:, None])[:, None]
    along = np.sqrt(1 + (sizes - 1) * rows.correlation)[:, None, None]
    return np.asarray((padded - means) / math.sqrt(1 - rows.correlation) + means / along)


def _check_score(client: Sampled, fourth_moment: int, *true_kinds: str) -> None:
    """With delta > 0 the bound rests on the stated tails, so simulated scores must have them."""
    score = vars(client.privacy).get("score") if client.privacy.is_approximate else None
    if not isinstance(score, Score) or score.kind in true_kinds:
        return
    if score.kind != "fourth_moment" or (score.size or 0) < fourth_moment:
        raise InputError(
            "the simulated records are Gaussian, and their scores do not have the stated tails. "
            f"State score = {{ fourth_moment = {fourth_moment} }}."
        )
