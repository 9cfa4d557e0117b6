"""The narrow features of a formula in its parameters, found by interval arithmetic."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.symbolic.likelihoods import gauges, lines
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import Cells, Gauge, Source, UnresolvedError
from vantrees.symbolic.likelihoods.lines import Edges, Range

_TEST_LINES = 32
_STARTS = 4
_MOST_CELLS = 20_000  # and 50 more for each line
_FINEST = 64 * np.finfo(float).eps


class FormulaFeatures:
    """Those of the `sources`, which are in the parameters."""

    def __init__(
        self, sources: Iterable[Source], parameters: Sequence[sympy.Symbol], prior: Range
    ) -> None:
        self.prior, region, self._gauge = prior, prior.region, cache(Gauge)
        self.units = [sympy.Dummy(real=True) for _ in parameters]
        exact = [
            sympy.Matrix(each).applyfunc(sympy.Rational) for each in (region.centre, region.axes)
        ]
        values = dict(zip(parameters, exact[0] + exact[1] * sympy.Matrix(self.units), strict=True))
        self.sources = [(kind, u.xreplace(values)) for kind, u in sources if u.has(*parameters)]
        points = np.random.default_rng(0).uniform(-0.8, 0.8, (_TEST_LINES, region.dim))
        self.points = 3 * points if prior.gaussian else 0.9 * region.within(points)
        self.sources += [each for source in self.sources for each in self._through_peaks(source)]

    @cached_property
    def axes(self) -> list[int]:
        # A ramp between two kinks is as narrow as they are close, so those count together.
        kinks = [source for source in self.sources if source[0] == "kink"]
        groups = [kinks, *([source] for source in self.sources if source[0] != "kink")]
        return sorted({axis for group in groups for axis in self._axes_of(group)})

    def edges(self, points: Array, axis: int) -> Edges:
        return self._edges(self.sources, points, axis, [a for a in self.axes if a > axis])

    def places(self) -> Array:
        """Points inside the narrow features, on lines near the centre."""
        found = [np.zeros((0, len(self.units)))]
        for axis in self.axes:
            point = self.points[:1] / 4
            middles = self._narrow(self.sources, point, axis, []).place
            found.append(np.where(np.arange(len(self.units)) == axis, middles[:, None], point))
        return np.vstack(found)

    def _axes_of(self, group: Sequence[Source]) -> list[int]:
        used = [a for a, unit in enumerate(self.units) if any(u.has(unit) for _, u in group)]
        # Here panels cost little. A Gaussian's would reach laws that floats cannot integrate.
        if len(self.units) == 1 and not self.prior.gaussian:
            return used if len(self._edges(group, self.points[:1], 0, []).place) else []
        shares = [
            len(set(self._narrow(group, self.points, a, []).line)) / _TEST_LINES for a in used
        ]
        # A ridge that most lines cross is smooth once it is integrated along them.
        if len(group) == 1 and max(shares, default=0) >= (1 if len(self.units) == 2 else 0.25):
            return [used[int(np.argmax(shares))]]
        centre = np.zeros((1, len(self.units)))
        return [
            axis
            for axis, share in zip(used, shares, strict=True)
            if share or len(self._narrow(group, centre, axis, [a for a in used if a != axis]).place)
        ]

    def _narrow(
        self, sources: Sequence[Source], points: Array, axis: int, unknown: Sequence[int]
    ) -> Edges:
        edges = self._edges(sources, points, axis, unknown)
        return self.prior.narrow(edges, self.prior.reach(points, axis))

    def _edges(
        self, sources: Sequence[Source], points: Array, axis: int, unknown: Sequence[int]
    ) -> Edges:
        """On the `unknown` axes the coordinates may be anywhere in the range."""
        along, found = self.units[axis], []
        others: dict[sympy.Symbol, Any] = {
            unit: (-(r := self.prior.reach(points, a)), r) if a in unknown else (points[:, a],) * 2
            for a, unit in enumerate(self.units)
            if a != axis
        }
        reach = self.prior.reach(points, axis)
        for kind, argument in sources:
            if argument.free_symbols == {along}:
                place = self._resolved(
                    self._gauge(kind, argument, along), reach.max(keepdims=True), {}
                ).place
                found.append(lines.on_every_line(place, len(points)))
            elif argument.has(along):
                found.append(self._resolved(self._gauge(kind, argument, along), reach, others))
        return lines.joined(found)

    def _resolved(self, gauge: Gauge, reach: Array, others: Mapping[sympy.Symbol, Any]) -> Edges:
        region, axis = self.prior.region, self.units.index(gauge.along)
        offset = abs(region.centre[axis] / region.axes[axis, axis])

        def finest(cells: Cells) -> Any:
            return _FINEST * (offset + np.abs(cells.left))

        def matters(cells: Cells) -> bool:
            if len(cells.line) > _MOST_CELLS + 50 * len(reach):
                raise UnresolvedError("the information has too many narrow features to integrate.")
            return True

        start = Cells(np.arange(len(reach)), -reach, reach)
        cells, passes, sharp = gauges.resolve(gauge, start, others, finest, matters)
        if (reach[sharp.line] > 1e-6).any():
            raise UnresolvedError(
                "the information has a feature that is too sharp for floats. Shift the parameters "
                "so that it is at 0."
            )
        passes &= cells.right < reach[cells.line]
        return Edges(cells.line[passes], cells.right[passes])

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

        def reading(values: Any) -> Any:
            with np.errstate(all="ignore"):
                return self._gauge(kind, argument, self.units[0]).reading(
                    (values.min(), values.max())
                )

        def objective(point: Array, sign: int) -> tuple[float, Array]:
            value, *gradient = at(point)
            return sign * value, sign * np.array(gradient)

        values = at(self.points)[0]
        found: list[Array] = []
        for sign in 1, -1:
            for start in self.points[np.argsort(sign * values)[:_STARTS]]:
                peak = optimize.minimize(
                    objective,
                    start,
                    (sign,),
                    "L-BFGS-B",
                    True,
                    bounds=[(-reach, reach)] * len(start),
                    options={"ftol": 0, "gtol": 0, "maxfun": 200},
                ).x
                unseen = np.abs(np.subtract(reading(np.r_[values, at(peak)[0]]), reading(values)))
                is_new = all(np.abs(peak - other)[used].max() > 1e-6 for other in found)
                if unseen.max() > gauges.STEP and is_new and np.abs(peak).max() < reach:
                    found.append(peak)
        return [
            (
                kind,
                argument.xreplace(
                    {self.units[a]: sympy.Rational(peak[a]) for a in used if a != axis}
                ),
            )
            for peak in found
            for axis in used
        ]
