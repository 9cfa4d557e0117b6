"""The narrow features of a formula in its parameters, found by interval arithmetic."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import gauges, lines
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import BREAKS, Gauges, Resolution, Source, UnresolvedError
from vantrees.symbolic.likelihoods.lines import Cells, Edges
from vantrees.symbolic.likelihoods.regions import Region

_TEST_LINES = 32
_STARTS = 4
_MOST_CELLS = 20_000  # and 50 more for each line
_MOST_POLES = 40
BESIDE = (1e-11, 1e-13)
_FINEST = 64 * np.finfo(float).eps


class FormulaFeatures:
    """Those of the `sources` and the `slices`, which are in the parameters.

    A slice has a typical observation put in. That is not typical in a Gaussian prior's far corners,
    so a slice is not searched there.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        parameters: Sequence[sympy.Symbol],
        prior: Region,
        slices: Iterable[Source] = (),
    ) -> None:
        self.prior, self._gauges = prior, cache(Gauges)
        self.units = [sympy.Dummy(real=True) for _ in parameters]
        centre, axes = (
            sympy.Matrix(m).applyfunc(sympy.Rational) for m in (prior.centre, prior.axes)
        )
        values = dict(zip(parameters, centre + axes * sympy.Matrix(self.units), strict=True))
        whole, sliced = (
            [(kind, u.xreplace(values)) for kind, u in each if u.has(*parameters)]
            for each in (sources, slices)
        )
        self.sources = list(dict.fromkeys(whole + sliced))
        self._near_only = set(sliced) - set(whole) if prior.gaussian else set()
        points = np.random.default_rng(0).uniform(-0.8, 0.8, (_TEST_LINES, prior.dim))
        self.points = 3 * points if prior.gaussian else 0.9 * prior.within(points)
        self.near = self.points[:1] / 4
        self.sources += [each for source in self.sources for each in self._through_peaks(source)]

    @cached_property
    def axes(self) -> list[int]:
        # A ramp between two kinks is as narrow as they are close, so those count together.
        kinks = [source for source in self.sources if source[0] in BREAKS]
        groups = [kinks, *([source] for source in self.sources if source[0] not in BREAKS)]
        return sorted({axis for group in groups for axis in self._axes_of(group)})

    def edges(self, points: Array, axis: int) -> Edges:
        return self._edges(self.sources, points, axis, [a for a in self.axes if a > axis])

    def places(self) -> Array:
        """Points inside the narrow features, on lines near the centre."""
        found: list[Array] = [np.zeros((0, len(self.units)))]
        for axis in self.axes:
            _, left, right = self._narrow(self.sources, self.near, axis, [])
            found.append(lines.through(self.near, axis, (left + right) / 2))
        return np.vstack(found)

    def beside_poles(self) -> Array:
        """By distance, side and pole: the points just beside each pole on one line per axis."""
        found: list[Array] = [np.zeros((2, 2, 0, len(self.units)))]
        for axis in self.axes:
            if along := tuple(each for each in self.sources if each[1].has(self.units[axis])):
                poles = self._resolved(along, self.near, axis, []).poles.left[:_MOST_POLES]
                sizes = np.maximum(self._offset(axis) + np.abs(poles), 1)
                places = poles + np.outer(BESIDE, [-1, 1])[..., None] * sizes
                found.append(lines.through(self.near, axis, places))
        return np.concatenate(found, axis=2)

    def _axes_of(self, group: Sequence[Source]) -> list[int]:
        used = [a for a, unit in enumerate(self.units) if any(u.has(unit) for _, u in group)]
        # Here panels cost little. A Gaussian's reach laws that are slow to integrate.
        if len(self.units) == 1 and not self.prior.gaussian:
            return used if len(self._edges(group, self.points[:1], 0, []).place) else []
        shares = [
            len(set(self._narrow(group, self.points, a, []).line)) / _TEST_LINES for a in used
        ]
        # A ridge that most lines cross is smooth once it is integrated along them.
        if len(group) == 1 and max(shares, default=0) >= (1 if len(self.units) == 2 else 0.25):
            return [used[int(np.argmax(shares))]]
        centre = np.zeros((1, len(self.units)))
        group = [source for source in group if source not in self._near_only]
        return [
            axis
            for axis, share in zip(used, shares, strict=True)
            if share or len(self._narrow(group, centre, axis, [a for a in used if a != axis]).line)
        ]

    def _narrow(
        self, sources: Sequence[Source], points: Array, axis: int, unknown: Sequence[int]
    ) -> Cells:
        return lines.narrow(self._edges(sources, points, axis, unknown), self.prior, points, axis)

    def _edges(
        self, sources: Sequence[Source], points: Array, axis: int, unknown: Sequence[int]
    ) -> Edges:
        """On the `unknown` axes the coordinates may be anywhere in the range."""
        along, found, reach = self.units[axis], [], self.prior.reach(points, axis)
        own = tuple(each for each in sources if each[1].free_symbols == {along})
        shared = tuple(each for each in sources if each[1].has(along) and each not in own)

        def passed(measured: tuple[Source, ...], chosen: Any) -> Edges:
            cells, passes, *_ = self._resolved(measured, points[chosen], axis, unknown)
            passes &= cells.right < reach[chosen][cells.line]
            return Edges(cells.line[passes], cells.right[passes])

        if own:  # the longest line stands for all
            found.append(lines.on_every_line(passed(own, [reach.argmax()]).place, len(points)))
        if shared:
            found.append(passed(shared, slice(None)))
        return lines.joined(found)

    def _resolved(
        self, measured: tuple[Source, ...], points: Array, axis: int, unknown: Sequence[int]
    ) -> Resolution:
        reach = self.prior.reach(points, axis)
        others: dict[sympy.Symbol, Any] = {
            unit: (-(r := self.prior.reach(points, a)), r) if a in unknown else (points[:, a],) * 2
            for a, unit in enumerate(self.units)
            if a != axis
        }

        def finest(cells: Cells) -> Any:
            return _FINEST * (self._offset(axis) + np.abs(cells.left))

        def matters(cells: Cells, _: Array) -> bool:
            if len(cells.line) > _MOST_CELLS + 50 * len(reach):
                raise UnresolvedError("the information has too many narrow features to integrate.")
            return True

        start = Cells(np.arange(len(reach)), -reach, reach)
        found = self._gauges(measured, self.units[axis]).resolve(start, others, finest, matters)
        if (reach[found.sharp.line] > 1e-6).any():
            raise UnresolvedError(
                "the information has a feature that is too sharp for floats. Shift the parameters "
                "so that it is at 0."
            )
        return found

    def _offset(self, axis: int) -> float:
        """How far the centre is from 0, which sets what floats can resolve."""
        return float(abs(self.prior.centre[axis] / self.prior.axes[axis, axis]))

    def _through_peaks(self, source: Source) -> list[Source]:
        """A bump in several parameters lies off every test line. These pass through its top."""
        kind, argument = source
        used = [a for a, unit in enumerate(self.units) if argument.has(unit)]
        slopes = [argument.diff(unit) for unit in self.units] if used[1:] else []
        if all(slope.is_number for slope in slopes):
            return []
        from scipy import optimize

        reach = self.prior.reach(0 * self.points[:1], 0)[0]

        def at(points: Array) -> Any:
            return evaluate([argument, *slopes], dict(zip(self.units, points.T, strict=True)))

        @np.errstate(all="ignore")
        def reading(values: Any) -> Any:
            return gauges.reading(kind, np.array([values.min(), values.max()]))

        def objective(point: Array, sign: int) -> tuple[float, Array]:
            value, *gradient = at(point)
            return sign * value, sign * np.array(gradient)

        search: dict[str, Any] = {
            "bounds": [(-reach, reach)] * len(self.units),
            "options": {"ftol": 0, "gtol": 0, "maxfun": 200},
        }
        values = at(self.points)[0]
        found: list[Array] = []
        for sign in 1, -1:
            for start in self.points[np.argsort(sign * values)[:_STARTS]]:
                peak = optimize.minimize(objective, start, (sign,), "L-BFGS-B", True, **search).x
                unseen = np.abs(reading(np.r_[values, at(peak)[0]]) - reading(values))
                is_new = all(np.abs(peak - other)[used].max() > 1e-6 for other in found)
                if unseen.max() > gauges.STEP and is_new and np.abs(peak).max() < reach:
                    found.append(peak)
        others = (
            {self.units[a]: sympy.Rational(peak[a]) for a in used if a != axis}
            for peak in found
            for axis in used
        )
        return [(kind, argument.xreplace(fixed)) for fixed in others]
