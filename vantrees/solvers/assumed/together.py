"""Several targets under one noise: L-BFGS on the witness and on the choices of `AllTargets`.

The problem is not convex, and the search takes a fixed number of steps. It averages each row's
moments over the site's deviation, and a Schatten norm stands in for the largest eigenvalue.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.proofs.all_targets import AllTargets, Shrinkage
from vantrees.solvers.assumed.parts import Found, Part, Parts
from vantrees.solvers.protocol import Stop
from vantrees.solvers.quasi_newton import minimum

ORDER = 64
STEPS, FEWEST_STEPS, EFFORT = 300, 40, 2e6  # the last is steps times rows times targets
TINY = 1e-100


class _Group(NamedTuple):
    """Records under one noise: their `parts`, and the `copies` of that noise."""

    parts: list[int]
    copies: float


class _Rows(NamedTuple):
    """For each row of a group: the sums of E xi^2 and of sqrt(gamma) E|xi| over its records, and
    gamma."""

    variances: Array
    sizes: Array
    gammas: Array


def solve(parts: Parts, loss: Array, alone: Found, stop: Stop) -> Iterator[Found]:
    """Nothing, where no noise is shared."""
    is_split = [0 < part.gamma < math.inf for part in parts.all]
    is_fixed = all(part.population.is_fixed for part in parts.all)
    if all(is_split) and is_fixed if parts.is_pooled else any(is_split):
        search = _Search(parts, loss, alone)
        effort = loss.shape[1] * sum(len(part.rows) for part in parts.all)
        steps = int(np.clip(EFFORT / effort, FEWEST_STEPS, STEPS))
        yield search.found(*minimum(search.objective, np.zeros(search.size), stop, steps))


class _Search:
    """A point holds the changes to x and to each split, scaled so that its Hessian is near 2 I."""

    def __init__(self, parts: Parts, loss: Array, alone: Found) -> None:
        self.parts, self.terms, self.targets = parts, loss.shape[1], parts.whitened(loss).T
        self.shares = [_even_share(parts, part, self.terms) for part in parts.all]
        self.maps, information = _responses(parts, self.shares)
        self.scale = matrices.whitening(information)
        self.start = self.scale @ (self.scale.T @ self.targets)
        self.start /= math.sqrt(np.vdot(self.start, self.targets))
        self.designs = [part.rows @ own for part, own in zip(parts.all, self.maps, strict=True)]
        sites: dict[int, list[int]] = {}
        for at, part in enumerate(parts.all):
            if 0 < part.gamma < math.inf:
                sites.setdefault(part.site * (not parts.is_pooled), []).append(at)
        # A site's strata share one split, and each has a noise of its own.
        self.groups = [
            [_Group(own, 1)]
            if parts.is_pooled
            else [_Group([at], parts.all[at].weight) for at in own]
            for own in sites.values()
        ]
        self.rows = {group.parts[0]: _rows(parts, group) for own in self.groups for group in own}
        self.splits = [self._first_split(own) for own in self.groups]
        self.size = self.scale.shape[1] * self.terms + len(self.groups) * (1 + 2 * self.terms**2)
        self.unit = 1.0
        self.unit = self.objective(np.zeros(self.size))[0]

    def objective(self, point: Array) -> tuple[float, Array]:
        """The denominator over the numerator, and its gradient."""
        x, splits = self._unpacked(point)
        value, slope, slopes = 0.0, np.zeros_like(x), []
        scores, pulls = self._scores(x), {}
        for groups, split, (_, moves) in zip(self.groups, splits, self.splits, strict=True):
            by_split = 0.0
            for group in groups:
                own = np.vstack([scores[at] for at in group.parts])
                term, pull, change = _term(own, self.rows[group.parts[0]], *split)
                value, by_split = value + group.copies * term, by_split + group.copies * change
                ends = np.cumsum([len(scores[at]) for at in group.parts])
                pulls.update(
                    zip(group.parts, np.split(group.copies * pull, ends[:-1]), strict=True)
                )
            slopes.append(moves.pulled(by_split, split.radius))
        for at, part in enumerate(self.parts.all):
            places = part.population.places
            if at not in pulls:
                pulls[at] = (2 * part.weight * part.n * self.shares[at] * part.variances)[
                    :, None
                ] * scores[at]
                value += float(np.vdot(pulls[at], scores[at])) / 2
            price = self._price(at)
            value += part.weight * float(np.square(shift := price @ x[places]).sum())
            slope[places] += self.designs[at].T @ pulls[at] + 2 * part.weight * price.T @ shift
        numerator = float(np.vdot(x, self.targets))
        slope = self.scale.T @ (slope - 2 * value / numerator * self.targets)
        scale = self.unit * numerator**2
        return value / scale, np.concatenate([slope.ravel(), *slopes]) / scale

    def found(self, point: Array, value: float, left: float) -> Found:
        x, splits = self._unpacked(point)
        owners = {
            at: s for own, s in zip(self.groups, splits, strict=True) for g in own for at in g.parts
        }

        def shifted(at: int) -> Array:
            population = self.parts.all[at].population
            return np.asarray((self.maps[at] @ x[population.places])[population.varying])

        def joint(places: list[int]) -> list[Array]:
            return [*map(shifted, places), *map(np.asarray, owners.get(places[0], ()))]

        choices = self.parts.choices(AllTargets.name, joint)
        choices = {**choices, **self.parts.choices("each-target", lambda own: [*map(shifted, own)])}
        return Found(self.parts.restored(x.T), choices, 1 / (value * self.unit), left / value)

    def _scores(self, x: Array) -> list[Array]:
        pairs = zip(self.designs, self.parts.all, strict=True)
        return [design @ x[part.population.places] for design, part in pairs]

    def _price(self, at: int) -> Array:
        population = self.parts.all[at].population
        moved = (self.parts.basis - self.maps[at])[population.varying]
        return np.asarray(moved / population.site_sd[population.varying, None])

    def _unpacked(self, point: Array) -> tuple[Array, list["_Split"]]:
        changes, rest = np.split(point, [self.scale.shape[1] * self.terms])
        pairs = zip(self.splits, rest.reshape(len(self.splits), -1), strict=True)
        x = self.start + self.scale @ changes.reshape(-1, self.terms)
        return x, [moves.applied(first, own) for (first, moves), own in pairs]

    def _first_split(self, groups: list[_Group]) -> tuple["_Split", "_Moves"]:
        """Water-filling on the eigenvalues e of Y'JY, as if scores could only be shrunk."""
        gram, odds, share = np.zeros((self.terms, self.terms)), 0.0, 0.0
        for group in groups:
            scores = np.vstack(
                [
                    self.designs[at] @ self.start[self.parts.all[at].population.places]
                    for at in group.parts
                ]
            )
            rows = self.rows[group.parts[0]]
            gram += group.copies * (scores.T * rows.variances) @ scores
            odds = max(odds, rows.sizes.sum() ** 2 / rows.variances.sum())
        values, vectors = np.linalg.eigh(gram)
        roots = np.sqrt(np.maximum(values, 1e-12 * values[-1] + TINY))
        level = (np.cumsum(roots[::-1]) / (odds + np.arange(1, self.terms + 1))).max()
        turn, noises = np.minimum(level / roots, 1), np.maximum(roots / level - 1, 0)
        share = float((roots**2) @ (1 - turn)) + TINY
        metric = np.sqrt(noises / (noises.max() + TINY) + 0.01)
        typical = level / math.sqrt(sum(g.copies for g in groups) * rows.variances.sum())
        radius = (
            RAD * typical / np.average(rows.sizes / (rows.variances + TINY), weights=rows.variances)
        )
        first = _Split(float(radius), (vectors * turn) @ vectors.T, (vectors * metric) @ vectors.T)
        return first, _Moves(
            1 / math.sqrt(share), vectors / (roots + 0.03 * roots[-1]), first.metric
        )


RAD = 0.5


class _Split(NamedTuple):
    radius: float
    turn: Array
    metric: Array


class _Moves(NamedTuple):
    """From a point's entries to the changes in a split's radius, Turn and Metric."""

    size: float
    of_turn: Array
    of_metric: Array

    def applied(self, first: _Split, point: Array) -> _Split:
        turn, metric = point[1:].reshape(2, *first.turn.shape)
        return _Split(
            first.radius * math.exp(min(self.size * point[0], 300)),
            first.turn + self.of_turn @ turn,
            first.metric + self.size * self.of_metric @ metric,
        )

    def pulled(self, slope: Array, radius: float) -> Array:
        turn, metric = slope[1:].reshape(2, *self.of_turn.shape)
        moves = self.of_turn.T @ turn, self.size * self.of_metric.T @ metric
        return np.append(self.size * slope[0], moves)


def _even_share(parts: Parts, part: Part, terms: int) -> float:
    if part.gamma == math.inf:
        return part.passed
    odds = (
        sum(p.weight * p.n * p.gamma for p in parts.all) if parts.is_pooled else part.n * part.gamma
    )
    return odds / (terms + odds)


def _responses(parts: Parts, shares: list[float]) -> tuple[list[Array], Array]:
    """If each part passed on its share: the maps from x to its best V, and the information on x."""
    maps, information = [], np.zeros((parts.dim, parts.dim))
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


def _rows(parts: Parts, group: _Group) -> _Rows:
    def of(part: Part) -> Array:
        records = part.n * (part.count if parts.is_pooled else 1)
        sizes = part.population.deviations[1] @ part.law.above(0 * part.law.variance).mean
        sizes *= 2 * records * math.sqrt(part.gamma) * part.masses
        return np.stack([records * part.variances, sizes, np.full(len(sizes), part.gamma)])

    return _Rows(*np.hstack([of(parts.all[at]) for at in group.parts]))


def _term(
    y: Array, rows: _Rows, radius: float, turn: Array, metric: Array
) -> tuple[float, Array, Array]:
    """D, its gradient in the scores, and that in the radius's logarithm, Turn and Metric."""
    terms, (variances, sizes, gammas) = len(turn), rows
    x, measured, length, square, kept = Shrinkage.of(
        y, radius * sizes / (variances + TINY), turn, metric
    )
    rest, reach, noisy = y - kept[:, None] * x, square / length, variances * gammas * kept
    size, wobble, sway = (
        sizes @ (kept * length),
        noisy @ (kept * length**2) + TINY,
        noisy @ (kept * reach**2) + TINY,
    )
    values, vectors = np.linalg.eigh((x.T * (sizes * kept / length)) @ x)
    values = np.maximum(values, 0) + TINY
    top = values[-1] * np.linalg.norm(values / values[-1], ORDER)
    along, across = math.sqrt(wobble * sway), (1 - 1 / terms) * math.sqrt((size**2 + wobble) * sway)
    if size * values.sum() + along < size * top + along / terms + across:
        top, across, weights = values.sum(), 0.0, np.ones(terms)
    else:
        along, weights = along / terms, (values / top) ** (ORDER - 1)
    by_size = top + across * size / (size**2 + wobble)
    by_wobble, by_sway = along / wobble + across / (size**2 + wobble), (along + across) / sway
    turned = x @ ((vectors * (size * weights)) @ vectors.T)
    form = np.vecdot(turned, x) / length
    by_kept = sizes * (by_size * length + form) + noisy * (
        by_wobble * length**2 + by_sway * reach**2
    )
    by_cut = (2 * variances * np.vecdot(rest, x) - by_kept) * (1 - kept) * (kept > 0)
    swaying = noisy * kept * by_sway * reach**2
    # With respect to the logarithms of the length and of the square.
    by_length = (
        sizes * kept * (by_size * length - form)
        + noisy * kept * by_wobble * length**2
        - swaying
        + by_cut
    )
    by_measured = (by_length / length**2)[:, None] * measured
    pull = 2 * variances[:, None] * rest
    by_x = (2 * sizes * kept / length)[:, None] * turned - kept[:, None] * pull
    by_x += (2 * (swaying - by_cut) / square)[:, None] * x + by_measured @ metric.T
    value = float(np.vdot(pull, rest)) / 2 + size * top + along + across
    return value, pull + by_x @ turn.T, np.append(by_cut.sum(), [y.T @ by_x, x.T @ by_measured])
