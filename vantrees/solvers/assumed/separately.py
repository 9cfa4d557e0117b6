"""Each target alone: Newton's method for min sum D(Y - w) + w'G^-1 w, subject to c'Y = 1.

D is of degree 2, so its Hessian H gives D = v'Hv / 2, and a step is least squares with the
information H / 2. A curator's (sum R_l)^2 is the least sum R_l^2 / share_l over shares that add up
to 1. So its sites are solved as if apart, while their shares move. Arrays run over the targets.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vantrees.base.checks import Array
from vantrees.numerics.matrices import reciprocal, upper_factor
from vantrees.proofs.each_target import EachTarget
from vantrees.solvers.assumed import clips
from vantrees.solvers.assumed.parts import Found, Part, Parts
from vantrees.solvers.protocol import Stop

STEPS, SHORTEST, RIDGE = 200, 1e-12, 1e-13
LEAP = 2.0  # the most by which the logarithm of a share moves at once


class _Point(NamedTuple):
    """x, each part's w in standard deviations, and the logarithm of each part's share."""

    x: Array
    shifts: Array
    shares: Array


class _State(NamedTuple):
    """At a point: the value, and for each part the triangle of its quadratic model in (w, x), its
    ends and their elasticity."""

    value: Array
    triangles: Array
    ends: Array
    elasticities: Array


def solve(parts: Parts, loss: Array, stop: Stop) -> Found:
    targets, count, first = parts.whitened(loss), len(parts.all), parts.all[0]
    shifts = np.zeros((len(targets), count, len(first.population.varying)))
    sizes = np.array([part.count * part.n * part.is_split for part in parts.all], float)
    logs = np.tile(np.log(sizes + 1e-300), (len(targets), 1))
    point = _Point(0 * targets, shifts, _normalised(parts, logs))
    state = _state(parts, point, None)
    point = _newton(parts, targets, point, state)[0]._replace(shares=point.shares)
    state = _state(parts, point, state.ends)
    lengths = np.ones(len(targets))
    for _ in range(STEPS):
        goal, left = _newton(parts, targets, point, state)
        stop.on_gap(float(left.max()))
        if not ((left > stop.tol / 100) & (lengths > SHORTEST)).any() or stop.seconds_left <= 0:
            break
        trial = _Point(
            *(a + _by_target(lengths, a) * (b - a) for a, b in zip(point, goal, strict=True))
        )
        trial = trial._replace(shares=_normalised(parts, trial.shares))
        found = _state(parts, trial, state.ends)
        gains = found.value < state.value
        point, state = _Point(*_chosen(gains, trial, point)), _State(*_chosen(gains, found, state))
        lengths = np.where(gains, np.minimum(3 * lengths, 1), lengths / 3)
    floors = 1 / state.value
    scaled = _Point(*(_by_target(floors, each) * each for each in point))
    ends = _by_target(floors, state.ends) * state.ends

    def of_sender(places: list[int]) -> list[Array]:
        shifted = (_shifted(parts, at, scaled)[:, first.population.varying].T for at in places)
        is_split = any(parts.all[at].gamma < math.inf for at in places)
        return [
            *shifted,
            *(np.stack([-ends[:, at, 1], ends[:, at, 0]]) for at in places * is_split),
        ]

    choices = parts.choices(EachTarget.name, of_sender)
    return Found(
        parts.restored(scaled.x), choices, float(floors.sum()), floors @ left / floors.sum()
    )


def _shifted(parts: Parts, at: int, point: _Point) -> Array:
    population = parts.all[at].population
    v = point.x[:, population.places] @ parts.basis.T
    v[:, population.varying] -= point.shifts[:, at] * population.site_sd[population.varying]
    return np.asarray(v)


def _state(parts: Parts, point: _Point, ends: Array | None) -> _State:
    """Without `ends` to start from, each part passes on a share of its information."""
    each = []
    for at, part in enumerate(parts.all):
        v = _shifted(parts, at, point)
        if ends is None or not part.is_split:
            found = clips.unclipped(part, v, _passed(parts, part))
        else:
            sites = part.count / np.exp(point.shares[:, at]) if parts.is_pooled else np.ones(len(v))
            others = np.maximum(part.n * sites - 1, 1e-3)
            found = clips.clipped(part, v, others, ends[:, at].swapaxes(0, 1))
        value = part.weight * (found.value + np.square(point.shifts[:, at]).sum(axis=1))
        triangle = _triangle(parts, part, found.root)
        each.append((value, triangle, found.ends.swapaxes(0, 1), found.elasticity))
    values, *rest = (np.stack(column, axis=1) for column in zip(*each, strict=True))
    return _State(values.sum(axis=1), *rest)


def _passed(parts: Parts, part: Part) -> float:
    """A curator that splits any scores passes all of the others."""
    if parts.is_pooled and any(other.gamma < math.inf for other in parts.all):
        return float(part.gamma > 0)
    return part.passed


def _triangle(parts: Parts, part: Part, root: Array) -> Array:
    """The R of |F (basis x - sd w)|^2 + |w|^2. Normal equations would cancel at a large n."""
    varying, sd = part.population.varying, part.population.site_sd
    columns = np.hstack([-np.diag(sd)[:, varying], parts.basis])
    prices = np.diag(np.arange(columns.shape[1]) < len(varying))
    prices = np.broadcast_to(prices, (len(root), *prices.shape))
    return upper_factor(np.hstack([root @ columns, prices]))


def _newton(parts: Parts, targets: Array, point: _Point, state: _State) -> tuple[_Point, Array]:
    """The quadratic model's minimum, and the share of the value that it expects to gain."""
    own, information = point.shifts.shape[2], np.zeros((len(targets), parts.dim, parts.dim))
    roots = state.triangles[..., own:, own:]
    places = np.array([part.population.places for part in parts.all])
    for part, at, gram in zip(parts.all, places, (roots.mT @ roots).swapaxes(0, 1), strict=True):
        information[:, at[:, None], at] += part.weight * gram
    units = reciprocal(np.sqrt(np.linalg.diagonal(information)))
    information *= units[:, None] * units[..., None]
    information += RIDGE * np.eye(parts.dim)
    x = units * np.linalg.solve(information, (units * targets)[..., None])[..., 0]
    x /= np.vecdot(x, targets)[:, None]
    tops = state.triangles[..., :own, :]
    shifts = -np.linalg.solve(tops[..., :own], tops[..., own:] @ x[:, places, None])[..., 0]
    step = np.concatenate([shifts - point.shifts, (x - point.x)[:, places]], axis=2)
    gains = np.square(state.triangles @ step[..., None]).sum(axis=(2, 3))
    gain = gains @ [part.weight for part in parts.all]
    shares, more = _reshared(parts, point.shares, state)
    return _Point(x, shifts, shares), (gain + more) * reciprocal(state.value)


def _reshared(parts: Parts, logs: Array, state: _State) -> tuple[Array, Array]:
    """Newton's step toward one price R_l / share_l at all sites, and what it expects to gain."""
    is_split = np.array([part.is_split for part in parts.all])
    if not (parts.is_pooled and is_split.any() and state.ends.any()):
        return logs, np.zeros(len(logs))
    gammas, records = np.array([(p.gamma, p.n * p.count) for p in parts.all], float)[is_split].T
    sites = np.array([part.site for part in parts.all])[is_split]
    chances = np.array([part.weight / part.count for part in parts.all])[is_split]

    def of_sites(values: Array) -> Array:
        means = np.zeros((sites.max() + 1, len(values)))
        np.add.at(means, sites, (values * chances).T)
        return np.asarray(means[sites].T)

    shares, widths = np.exp(logs[:, is_split]), state.ends[:, is_split].sum(axis=2)
    prices = np.sqrt(of_sites(widths**2 @ parts.all[0].population.deviations[1]) / gammas) / 2
    prices *= records / np.maximum(records - shares, 1e-3)
    levels, elasticities = np.log(prices + 1e-300), of_sites(state.elasticities[:, is_split]) + 1e-9
    low, high = levels.min(axis=1, keepdims=True), levels.max(axis=1, keepdims=True)
    for _ in range(60):
        steps = np.clip((levels - (level := (low + high) / 2)) / elasticities, -LEAP, LEAP)
        is_low = (shares * np.exp(steps)).dot(chances)[:, None] > 1
        low, high = np.where(is_low, level, low), np.where(is_low, high, level)
    moved = logs.copy()
    moved[:, is_split] += steps
    return moved, (shares * np.expm1(steps) * (prices**2 - np.exp(2 * level))) @ chances / 2


def _normalised(parts: Parts, logs: Array) -> Array:
    chances = [part.weight / part.count for part in parts.all]
    return np.asarray(logs - np.log(np.exp(logs) @ chances)[:, None])


def _by_target(values: ArrayLike, like: Array) -> Array:
    return np.reshape(values, (-1, *[1] * (like.ndim - 1)))


def _chosen(marks: ArrayLike, ours: tuple[Array, ...], theirs: tuple[Array, ...]) -> list[Array]:
    return [np.where(_by_target(marks, a), a, b) for a, b in zip(ours, theirs, strict=True)]
