"""Several targets under one noise: L-BFGS on the witness and on the choices of `AllTargets`.

The problem is not convex, and the search takes a fixed number of steps.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.proofs.all_targets import AllTargets
from vantrees.proofs.each_target import EachTarget
from vantrees.solvers.assumed.parts import Found, Part, Parts
from vantrees.solvers.assumed.splits import Moves, Rows, Split, term
from vantrees.solvers.protocol import Stop
from vantrees.solvers.quasi_newton import minimum

STEPS, FEWEST_STEPS, EFFORT = 300, 40, 2e6  # the last is steps times rows times targets


class _Noise(NamedTuple):
    """The places of the `parts` under it, their `rows`, and the `copies` of that noise."""

    parts: list[int]
    rows: Rows
    copies: float


def solve(parts: Parts, loss: Array, stop: Stop) -> Iterator[Found]:
    """Nothing, where no noise is shared."""
    is_split = [part.is_split for part in parts.all]
    is_fixed = all(part.population.is_fixed for part in parts.all)
    if all(is_split) and is_fixed if parts.is_pooled else any(is_split):
        search = Search(parts, loss)
        effort = loss.shape[1] * sum(len(part.rows) for part in parts.all)
        steps = int(np.clip(EFFORT / effort, FEWEST_STEPS, STEPS))
        yield search.found(*minimum(search.objective, np.zeros(search.size), stop, steps))


class Search:
    """A point holds the changes to x and to each site's split, which its strata share."""

    def __init__(self, parts: Parts, loss: Array) -> None:
        self.parts, self.terms, self.targets = parts, loss.shape[1], parts.whitened(loss).T
        self.shares = [_even_share(parts, part, self.terms) for part in parts.all]
        self.maps, information = _responses(parts, self.shares)
        self.scale = matrices.whitening(information)
        self.start = self.scale @ (self.scale.T @ self.targets)
        self.start /= math.sqrt(np.vdot(self.start, self.targets))
        self.designs = [part.rows @ own for part, own in zip(parts.all, self.maps, strict=True)]
        self.sites, scores = _noises(parts), self._scores(self.start)
        self.moves = [_first_moves(noises, scores) for noises in self.sites]
        self.size = self.scale.shape[1] * self.terms + len(self.sites) * (1 + 2 * self.terms**2)
        self.unit = 1.0
        self.unit = self.objective(np.zeros(self.size))[0]

    def objective(self, point: Array) -> tuple[float, Array]:
        """The denominator over the numerator, and its gradient."""
        x, splits = self._unpacked(point)
        value, slope, slopes, scores = 0.0, np.zeros_like(x), [], self._scores(x)
        pulls: dict[int, Array] = {}
        for noises, split, moves in zip(self.sites, splits, self.moves, strict=True):
            by_split = np.zeros(1 + 2 * self.terms**2)
            for under, rows, copies in noises:
                own, pull, change = term(np.vstack([scores[at] for at in under]), rows, split)
                value, by_split = value + copies * own, by_split + copies * change
                ends = np.cumsum([len(scores[at]) for at in under])
                pulls.update(zip(under, np.split(copies * pull, ends[:-1]), strict=True))
            slopes.append(moves.pulled(by_split))
        for at, part in enumerate(self.parts.all):
            if at not in pulls:
                passed = part.weight * part.n * self.shares[at] * part.variances
                pulls[at] = 2 * passed[:, None] * scores[at]
                value += float(np.vdot(pulls[at], scores[at])) / 2
            places, price = part.population.places, self._price(at)
            value += part.weight * float(np.square(shift := price @ x[places]).sum())
            slope[places] += self.designs[at].T @ pulls[at] + 2 * part.weight * price.T @ shift
        numerator = float(np.vdot(x, self.targets))
        slope = self.scale.T @ (slope - 2 * value / numerator * self.targets)
        scale = self.unit * numerator**2
        return value / scale, np.concatenate([slope.ravel(), *slopes]) / scale

    def found(self, point: Array, value: float, left: float) -> Found:
        x, splits = self._unpacked(point)
        pairs = zip(self.sites, splits, strict=True)
        owners = {at: split for noises, split in pairs for noise in noises for at in noise.parts}

        def shifted(places: list[int]) -> list[Array]:
            owned = ((self.maps[at], self.parts.all[at].population) for at in places)
            return [(to @ x[own.places])[own.varying] for to, own in owned]

        def joint(places: list[int]) -> list[Array]:
            return [*shifted(places), *map(np.asarray, owners.get(places[0], ()))]

        choices = {
            **self.parts.choices(AllTargets.name, joint),
            **self.parts.choices(EachTarget.name, shifted),
        }
        return Found(self.parts.restored(x.T), choices, 1 / (value * self.unit), left / value)

    def _scores(self, x: Array) -> list[Array]:
        pairs = zip(self.designs, self.parts.all, strict=True)
        return [design @ x[part.population.places] for design, part in pairs]

    def _price(self, at: int) -> Array:
        population = self.parts.all[at].population
        moved = (self.parts.basis - self.maps[at])[population.varying]
        return np.asarray(moved / population.site_sd[population.varying, None])

    def _unpacked(self, point: Array) -> tuple[Array, list[Split]]:
        changes, rest = np.split(point, [self.scale.shape[1] * self.terms])
        pairs = zip(self.moves, rest.reshape(len(self.moves), -1), strict=True)
        x = self.start + self.scale @ changes.reshape(-1, self.terms)
        return x, [moves.applied(own) for moves, own in pairs]


def _noises(parts: Parts) -> list[list[_Noise]]:
    """By site. Each of its strata has a noise of its own, and a curator has just one."""
    if parts.is_pooled:
        return [[_Noise(list(range(len(parts.all))), Rows.of(parts.all, True), 1)]]
    sites: dict[int, list[_Noise]] = {}
    for at, part in enumerate(parts.all):
        if part.is_split:
            sites.setdefault(part.site, []).append(
                _Noise([at], Rows.of([part], False), part.weight)
            )
    return list(sites.values())


def _first_moves(noises: list[_Noise], scores: list[Array]) -> Moves:
    stacked = (np.vstack([scores[at] for at in noise.parts]) for noise in noises)
    grams = [n.copies * (y.T * n.rows.variances) @ y for n, y in zip(noises, stacked, strict=True)]
    copies = sum(noise.copies for noise in noises)
    return Moves.around_water_filling(np.sum(grams, axis=0), noises[0].rows, copies)


def _even_share(parts: Parts, part: Part, terms: int) -> float:
    if part.gamma == math.inf:
        return part.passed
    pooled = sum(p.weight * p.n * p.gamma for p in parts.all)
    odds = pooled if parts.is_pooled else part.n * part.gamma
    return odds / (terms + odds)


def _responses(parts: Parts, shares: list[float]) -> tuple[list[Array], Array]:
    """If each part passed on its share: the maps from x to its best V, and the information on x."""
    maps: list[Array] = []
    information = np.zeros((parts.dim, parts.dim))
    for part, share in zip(parts.all, shares, strict=True):
        varying, places = part.population.varying, part.population.places
        root = np.sqrt(part.n * share * part.variances)[:, None] * part.rows
        deviations = np.diag(part.population.site_sd)[:, varying]
        stacked = np.vstack([root @ deviations, np.eye(len(varying))])
        aims = np.vstack([root @ parts.basis, np.zeros((len(varying), len(places)))])
        shifts = np.linalg.lstsq(stacked, aims)[0]
        maps.append(parts.basis - deviations @ shifts)
        rest = aims - stacked @ shifts
        information[np.ix_(places, places)] += part.weight * rest.T @ rest
    return maps, information
