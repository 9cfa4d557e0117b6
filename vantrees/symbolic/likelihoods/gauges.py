"""Where a formula changes quickly, however narrow the place.

Sums and products hide nothing. A feature is narrow only where the argument of some function runs
through that function's own scale, as 2000 (theta - 0.37) does for tanh. A gauge measures an
argument in that scale, and interval arithmetic shows each cell in which it may move much.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.symbolic.likelihoods import intervals
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.intervals import INTERVALS, Interval
from vantrees.symbolic.likelihoods.stable import LogSum

Kind = Literal["unit", "pole", "far pole", "kink", "wave"]
Source = tuple[Kind, sympy.Expr]

STEP = 1.5  # the most that a gauge moves in a resolved cell
_PARTS = np.linspace(0, 1, 9)
_ROUNDS = 40
_UNDERFLOW = 750.0
_HIGH_POWER = 8
_ON_UNIT_SCALE = (
    sympy.exp,
    sympy.sinh,
    sympy.cosh,
    sympy.sech,
    sympy.tanh,
    sympy.atan,
    sympy.erf,
    sympy.erfc,
)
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
        return "far pole" if inner.has(*_ON_UNIT_SCALE, sympy.gamma) else "pole", inner

    if isinstance(node, _ON_UNIT_SCALE):
        yield "unit", node.args[0]
    elif isinstance(node, _WITH_POLE):
        yield pole(node.args[-1])
    elif isinstance(node, LogSum):
        exponents = node.args[1::2]
        yield from (("unit", exponent) for exponent in exponents)
        for gap in (a - b for a, b in combinations(exponents, 2)):
            yield "unit", sympy.expand(gap) if gap.is_polynomial() else gap  # far out, x^2 cancels
        yield "unit", node  # it dips where the weights are small, or cancel
    elif isinstance(node, sympy.Abs | sympy.sign | sympy.Heaviside):
        yield "kink", node.args[0]
    elif isinstance(node, sympy.Min | sympy.Max):
        yield from (("kink", a - b) for a, b in combinations(node.args, 2))
    elif isinstance(node, sympy.sin | sympy.cos):
        yield "wave", node.args[0]
    elif isinstance(node, sympy.tan):
        yield pole(sympy.cos(node.args[0]))
    elif node.is_Pow:
        if not (node.exp.is_Integer and node.exp > 0):
            yield pole(node.base)
        if not (node.exp.is_number and abs(node.exp) <= _HIGH_POWER):
            yield "unit", node.exp * sympy.log(sympy.Max(node.base, -node.base, evaluate=False))


class Cells(NamedTuple):
    """Stretches from `left` to `right`, each on one of several parallel lines."""

    line: Any
    left: Array
    right: Array

    def where(self, chosen: Any) -> "Cells":
        return Cells(*(column[chosen] for column in self))

    def split(self) -> "Cells":
        edges = self.left[:, None] + (self.right - self.left)[:, None] * _PARTS
        edges[:, -1] = self.right
        return Cells(self.line.repeat(len(_PARTS) - 1), edges[:, :-1].ravel(), edges[:, 1:].ravel())


class Gauge:
    """An argument along one symbol. Enclosures have three rows: the cell, and its two ends."""

    def __init__(self, kind: Kind, argument: sympy.Expr, along: sympy.Symbol) -> None:
        self.kind, self.argument, self.along = kind, argument, along

    @cached_property
    def _repeated(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        """The parts whose plain enclosures are loose, as that of x^2 - 2x is, with their slopes."""
        parts = dict.fromkeys([*(part for _, part in sources([self.argument])), self.argument])
        return [
            (part, part.diff(self.along))
            for part in parts
            if part.count(self.along) > 1 and self.argument.has(part)
        ]

    def enclose(self, cells: Cells, others: Mapping[sympy.Symbol, Interval]) -> Interval:
        """`others` has an interval of each other symbol, for all lines or for each."""
        known: dict[sympy.Expr, Interval] = {
            symbol: (ends[0][cells.line], ends[1][cells.line]) if np.ndim(ends[0]) else ends
            for symbol, ends in others.items()
        }
        left, right = cells.left, cells.right
        known[self.along] = np.array([left, left, right]), np.array([right, left, right])
        for part, slope in self._repeated:
            with suppress(InputError):  # a derivative that has no interval
                value, slopes = evaluate([part, slope], known, INTERVALS)
                known[part] = _tightened(value, slopes, right - left)
        found: Interval = evaluate([self.argument], known, INTERVALS)[0]
        return found

    def reading(self, argument: Interval) -> Interval:
        if self.kind == "kink":
            return 2 * STEP * (argument[0] > 0), 2 * STEP * (argument[1] > 0)
        if self.kind == "wave":
            return argument
        is_unit = self.kind == "unit"
        values = np.clip(
            argument if is_unit else np.log(intervals.size(argument)), -_UNDERFLOW, _UNDERFLOW
        )
        scale = 2 if is_unit else 8
        low, high = values if self.kind == "pole" else scale * np.arcsinh(values / scale)
        return low, high


def _tightened(value: Interval, slope: Interval, width: Array) -> Interval:
    """By the mean value theorem, from either end."""
    low, high = (np.array(end) for end in value)
    least, most = (np.broadcast_to(end, low.shape)[0] for end in slope)
    with np.errstate(all="ignore"):
        smooth = np.where(np.isfinite(least) & np.isfinite(most), width, np.nan)
        fall, rise = np.minimum(least, 0) * smooth, np.maximum(most, 0) * smooth
        low[0] = np.fmax(low[0], np.fmax(low[1] + fall, low[2] - rise))
        high[0] = np.fmin(high[0], np.fmin(high[1] + rise, high[2] - fall))
    low[0], high[0] = low.min(axis=0), high.max(axis=0)  # rounding may have cut an end off
    return low, high


class Resolution(NamedTuple):
    """Cells in which a gauge moves little, and whether it passes a multiple of 2 STEP in each.

    `sharp` are those that could not be cut finer, though the gauge has no pole or kink.
    """

    cells: Cells
    passes: Any
    sharp: Cells


def resolve(
    gauge: Gauge,
    cells: Cells,
    others: Mapping[sympy.Symbol, Interval],
    finest: Callable[[Cells], Array],
    matters: Callable[[Cells], Any],
) -> Resolution:
    """Cut the rough cells that `matters` picks, down to their `finest` widths."""
    done, passes, stuck, singular = [], [], [], gauge.kind == "kink"
    for remaining in reversed(range(_ROUNDS)):
        with np.errstate(all="ignore"):
            argument = gauge.enclose(cells, others)
            low, high = gauge.reading(argument)
            rough = np.maximum(low[1:].max(axis=0) - low[0], high[0] - high[1:].min(axis=0)) > STEP
            levels = np.floor(np.array([low[1:], high[1:]]) / (2 * STEP) + 0.5)
            least, most = (end[0] for end in intervals.size(argument))
        if rough.any():
            rough[rough] = matters(cells.where(rough))
        cut = rough & (cells.right - cells.left > finest(cells)) & (remaining > 0)
        poles = np.isinf(most) | ((least == 0) & (gauge.kind in ("pole", "far pole")))
        singular |= (rough & ~cut & poles).any()
        done.append(cells.where(~cut))
        passes.append((rough | (levels[:, 0] != levels[:, 1]).any(axis=0))[~cut])
        stuck.append(rough[~cut])
        if not cut.any():
            break
        cells = cells.where(cut).split()
    leaves = Cells(*map(np.concatenate, zip(*done, strict=True)))
    return Resolution(
        leaves, np.concatenate(passes), leaves.where(np.concatenate(stuck) & (not singular))
    )
