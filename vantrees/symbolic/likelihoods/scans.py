"""The narrow features of a Python function, as far as samples along each axis show them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import lines
from vantrees.symbolic.likelihoods.lines import Edges
from vantrees.symbolic.likelihoods.regions import Region

_NODES = chebyshev.chebpts1(12)
_FIT = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_FAINT = 1e-9  # a misfit that may be the foot of a peak
_MATERIAL = 1e-5  # a misfit, times the panel's width, that may move the mean
_MOST_PANELS = 300
_GAUSSIAN_REACH = 6.0


class Scan:
    """`values` takes points in the range's units to a row of numbers for each."""

    def __init__(self, values: Callable[[Array], Array], prior: Region, samples: int) -> None:
        self.values, self.prior, dim = values, prior, prior.dim
        self.samples = max(samples // dim, 32)
        # Off the centre, where a function is most often symmetric, or 0/0.
        first, second = np.random.default_rng(0).uniform(0.15, 0.35, (2, 1, dim)) / dim**0.5
        self.fixed: dict[int, Array] = {}
        widths, oblique = {}, []
        for axis in range(dim):
            places = self._scanned(first, axis)
            if dim == 1 or len(
                lines.narrow(lines.on_every_line(places, 1), prior, first, axis).line
            ):
                again = places if dim == 1 else self._scanned(-second, axis)
                (place, widths[axis]), (other, width) = map(_narrowest, (places, again))
                if abs(place - other) <= 8 * (widths[axis] + width) < np.inf:
                    self.fixed[axis] = np.union1d(places, again) if prior.round else places
                elif len(places):
                    oblique.append(axis)
        # A ridge across the axes is scanned anew on each line, so it comes last.
        chosen = [*sorted(self.fixed, key=lambda axis: -widths[axis]), *oblique[-1:]]
        self.axes = chosen[-2 if dim <= 3 else -1 :] if oblique else chosen

    def edges(self, points: Array, axis: int) -> Edges:
        if axis in self.fixed:
            return lines.on_every_line(self.fixed[axis], len(points))
        found = [self._scanned(point[None], axis) for point in points]
        return lines.joined([Edges(np.full(len(each), at), each) for at, each in enumerate(found)])

    def _scanned(self, point: Array, axis: int) -> Array:
        """The edges of panels on each of which one polynomial fits every sample."""
        reach = min(self.prior.reach(point, axis)[0], _GAUSSIAN_REACH)
        through = partial(lines.through, point, axis)
        places = reach * ((2 * np.arange(self.samples) + 0.9) / self.samples - 1)
        known, fits = self.values(through(places)), {}
        weights = self.prior.density(through(places))
        level, top = np.abs(known).T @ weights / len(places) + 1e-300, weights.max()

        def misfit(left: float, right: float) -> float:
            nonlocal places, known
            middle, half = (left + right) / 2, (right - left) / 2
            if (left, right) not in fits:
                found = self.values(through(nodes := middle + half * _NODES))
                places, known = np.r_[places, nodes], np.vstack([known, found])
                fits[left, right] = _FIT @ found
            within, fit = (left <= places) & (places <= right), fits[left, right]
            fitted = chebyshev.chebval((places[within] - middle) / half, fit).T
            errors = np.abs(fitted - known[within]) + np.abs(fit[-1])
            weights = self.prior.density(through(places[within]))[:, None]
            return float((errors * weights / (level + np.abs(fit[0]) * half * top)).max())

        if not top > 0:
            return np.zeros(0)
        _cuts(lambda left, right: misfit(left, right) > _FAINT, reach)
        cuts = _cuts(lambda left, right: misfit(left, right) * (right - left) > _MATERIAL, reach)
        return np.sort(cuts)


def _cuts(is_rough: Callable[[float, float], bool], reach: float) -> list[float]:
    """Where halving cuts the line. A function that is rough everywhere is noisy, and gets none."""
    panels, cuts = [(-reach, reach)], []
    for left, right in panels:
        if len(panels) > _MOST_PANELS:
            return []
        if right - left > 1e-9 * reach and is_rough(left, right):
            cuts.append((left + right) / 2)
            panels += [(left, cuts[-1]), (cuts[-1], right)]
    return cuts


def _narrowest(places: Array) -> tuple[float, float]:
    """The place and the width of the narrowest panel."""
    if len(places) < 2:
        return 0.0, np.inf
    at = np.diff(places).argmin()
    return places[at], places[at + 1] - places[at]
