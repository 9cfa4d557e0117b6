"""Where a formula changes quickly, however narrow the place.

Sums and products hide nothing. A feature is narrow only where the argument of some function runs
through that function's own scale, as 2000 (theta - 0.37) does for tanh. A gauge measures an
argument in that scale, and interval arithmetic shows each cell in which it may move much.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import special
from vantrees.symbolic.likelihoods import intervals
from vantrees.symbolic.likelihoods.evaluation import value_of
from vantrees.symbolic.likelihoods.intervals import INTERVALS, Interval
from vantrees.symbolic.likelihoods.lines import Cells
from vantrees.symbolic.likelihoods.stable import LogSum

Kind = Literal["unit", "pole", "far pole", "kink", "jump", "wave"]
BREAKS = ("kink", "jump")
Source = tuple[Kind, sympy.Expr]

STEP = 1.5  # the most that a gauge moves in a resolved cell
_ROUNDS = 40
_UNDERFLOW = 750.0
_HIGH_POWER = 8
_HYPERBOLIC = (sympy.sinh, sympy.cosh, sympy.sech, sympy.tanh)
_NORMAL = (sympy.erf, sympy.erfc, special.Phi, special.phi, special.LogPhi, special.Mills)
_BESSEL = (
    sympy.besseli,
    sympy.besselk,
    special.LogBesselI,
    special.LogBesselK,
    special.BesselRatio,
)
ON_UNIT_SCALE = (sympy.exp, sympy.atan, *_NORMAL, *_HYPERBOLIC)
_WITH_POLE = (sympy.log, sympy.gamma, sympy.loggamma, sympy.polygamma)


class UnresolvedError(InputError):
    """A feature is too narrow for floats, or there are too many."""


def sources(expressions: Iterable[sympy.Expr]) -> list[Source]:
    """The arguments of all the functions, from the innermost outward."""
    nodes = (node for each in expressions for node in sympy.postorder_traversal(each))
    return list(dict.fromkeys(source for node in nodes for source in _sources(node)))


def _sources(node: sympy.Expr) -> Iterator[Source]:
    def pole(inner: sympy.Expr) -> Source:
        # An exponential takes a sum across hundreds of decades, and has a gauge of its own.
        return "far pole" if inner.has(*ON_UNIT_SCALE, sympy.gamma) else "pole", inner

    if isinstance(node, ON_UNIT_SCALE):
        yield "unit", node.args[0]
    elif isinstance(node, _WITH_POLE):
        yield pole(node.args[-1])
    elif isinstance(node, _BESSEL):
        yield from (("unit", node.args[1]), pole(node.args[1]))
    elif isinstance(node, LogSum):
        exponents = node.args[1::2]
        yield from (("unit", exponent) for exponent in exponents)
        for gap in (a - b for a, b in combinations(exponents, 2)):
            yield "unit", sympy.expand(gap) if gap.is_polynomial() else gap  # far out, x^2 cancels
        yield "unit", node  # it dips where the weights are small, or cancel
    elif isinstance(node, sympy.Abs | sympy.sign | sympy.Heaviside | special.Indicator):
        yield "jump" if isinstance(node, special.Indicator) else "kink", node.args[0]
    elif isinstance(node, sympy.Min | sympy.Max):
        yield from (("kink", a - b) for a, b in combinations(node.args, 2))
    elif isinstance(node, sympy.sin | sympy.cos | sympy.besselj):
        yield "wave", node.args[-1]
    elif isinstance(node, sympy.tan):
        yield pole(sympy.cos(node.args[0]))
    elif node.is_Pow:
        if not (node.exp.is_Integer and node.exp > 0):
            yield pole(node.base)
        if not (node.exp.is_number and abs(node.exp) <= _HIGH_POWER):
            yield "unit", node.exp * sympy.log(sympy.Max(node.base, -node.base, evaluate=False))


class Resolution(NamedTuple):
    """`cells` are those in which every gauge moves little, or that could not be cut finer.

    A gauge `passes` a multiple of 2 STEP in some. Of those that stay rough, `poles` are at a pole,
    and `sharp` are at no pole, kink or jump.
    """

    cells: Cells
    passes: Any
    poles: Cells
    sharp: Cells


class Gauges:
    """Arguments along one symbol. Enclosures have three rows: the cell, and its two ends."""

    def __init__(self, measured: Sequence[Source], along: sympy.Symbol) -> None:
        self.measured, self.along = measured, along
        self.kinds = np.array([kind for kind, _ in measured])
        parts = dict.fromkeys(
            part for _, u in measured for _, part in [*sources([u]), (None, u)] if u.has(part)
        )
        # Their plain enclosures are loose, as that of x^2 - 2x is. A slope misses a jump.
        self.slopes = {
            part: part.diff(along)
            for part in parts
            if part.count(along) > 1
            and not any(f.has(along) for f in part.atoms(special.Indicator))
        }

    def enclose(self, cells: Cells, others: Mapping[sympy.Symbol, Interval]) -> Array:
        """By end, gauge, row and cell. `others` has an interval for all lines, or one for each."""
        known: dict[sympy.Expr, Interval] = {
            symbol: (ends[0][cells.line], ends[1][cells.line]) if np.ndim(ends[0]) else ends
            for symbol, ends in others.items()
        }
        left, right = cells.left, cells.right
        known[self.along] = np.array([left, left, right]), np.array([right, left, right])
        for part, slope in self.slopes.items():
            with suppress(InputError):  # a derivative that has no interval
                value, slopes = (value_of(each, known, INTERVALS) for each in (part, slope))
                known[part] = _tightened(value, slopes, right - left)
        found = (value_of(u, known, INTERVALS) for _, u in self.measured)
        return np.stack([np.broadcast_arrays(*ends, known[self.along][0])[:2] for ends in found], 1)

    @np.errstate(all="ignore")
    def resolve(
        self,
        cells: Cells,
        others: Mapping[sympy.Symbol, Interval],
        finest: Callable[[Cells], Array],
        matters: Callable[[Cells, Array], Any],
    ) -> Resolution:
        """Cut rough cells to their `finest` widths, if `matters` says so from their upper ends."""
        done, passes, stuck, poles = [], [], [], []
        has_pole = np.isin(self.kinds, ["pole", "far pole"])[:, None]
        for remaining in reversed(range(_ROUNDS)):
            ends = self.enclose(cells, others)
            readings = np.stack(list(map(reading, self.kinds, ends.swapaxes(0, 1))), axis=2)
            low, high = readings
            rough = np.maximum(low[1:].max(axis=0) - low[0], high[0] - high[1:].min(axis=0)) > STEP
            if (some := rough.any(axis=0)).any():
                rough[:, some] &= matters(cells.where(some), ends[1][..., some])
            cut = rough.any(axis=0) & (cells.right - cells.left > finest(cells)) & (remaining > 0)
            levels = np.floor(readings[:, 1:][..., ~cut] / (2 * STEP) + 0.5)
            least, most = intervals.size(ends[:, :, 0][..., ~cut])
            done.append(cells.where(~cut))
            stuck.append(rough[:, ~cut])
            passes.append((stuck[-1] | (levels[:, 0] != levels[:, 1]).any(axis=0)).any(axis=0))
            poles.append(stuck[-1] & (np.isinf(most) | ((least == 0) & has_pole)))
            if not cut.any():
                break
            cells = cells.where(cut).split()
        leaves, at_pole = Cells(*map(np.concatenate, zip(*done, strict=True))), np.hstack(poles)
        regular, rough = ~at_pole.any(axis=1) & ~np.isin(self.kinds, BREAKS), np.hstack(stuck)
        sharp = leaves.where(rough[regular].any(axis=0) & ~rough[self.kinds == "jump"].any(axis=0))
        return Resolution(leaves, np.hstack(passes), leaves.where(at_pole.any(axis=0)), sharp)


def of_density(log: sympy.Expr, x: sympy.Symbol, measured: Iterable[Source]) -> Gauges:
    """Those along a variable of the observation. The last is that of the density itself, e^log."""
    # Refinement sees a wave, and needs few cells to be drawn to a pole.
    found: list[Source] = [
        ("far pole" if kind == "pole" else kind, argument)
        for kind, argument in measured
        if kind != "wave" and argument.has(x) and (argument not in (x, log) or kind in BREAKS)
    ]
    return Gauges([*found, ("unit", log)], x)


def reading(kind: Kind, ends: Any) -> Any:
    """The two `ends` of an argument, in its function's own scale."""
    if kind in BREAKS:
        return 2 * STEP * (ends > 0)
    if kind == "wave":
        return ends
    values = np.clip(
        ends if kind == "unit" else np.log(intervals.size(ends)), -_UNDERFLOW, _UNDERFLOW
    )
    scale = 2 if kind == "unit" else 8
    return values if kind == "pole" else scale * np.arcsinh(values / scale)


def _tightened(value: Interval, slope: Interval, width: Array) -> Interval:
    """By the mean value theorem, from either end."""
    low, high = (np.array(end) for end in value)
    least, most = (np.broadcast_to(end, low.shape)[0] for end in slope)
    smooth = np.where(np.isfinite(least) & np.isfinite(most), width, np.nan)
    fall, rise = np.minimum(least, 0) * smooth, np.maximum(most, 0) * smooth
    low[0] = np.fmax(low[0], np.fmax(low[1] + fall, low[2] - rise))
    high[0] = np.fmin(high[0], np.fmin(high[1] + rise, high[2] - fall))
    low[0], high[0] = low.min(axis=0), high.max(axis=0)  # rounding may have cut an end off
    return low, high
