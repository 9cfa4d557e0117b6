"""Quadrature in several variables: for each node of the outer ones, a rule on a line of the next.

A line is cut into panels where its gauges move, and each panel gets a Gauss rule. A variable that
is normal needs three nodes, since the products of its scores are polynomials of degree four.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy import special

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.symbolic.likelihoods import integration
from vantrees.symbolic.likelihoods.density import Point
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import UnresolvedError
from vantrees.symbolic.likelihoods.levels import Level
from vantrees.symbolic.likelihoods.lines import Cells

_ORDERS = (6, 10, 16, 26, 42)
_DISTANCES = 16.0 ** np.arange(-24, 13)
_FEW_LINES = 8  # for which the search starts close to 0, and so takes fewer rounds
_MOST_LINES, _MOST_NODES = 6000, 3_000_000
_NO_MASS, _RIM = -60.0, -50.0  # logarithms of a cell's mass, and of a node's
_TOO_MANY = (
    "there are too many variables, or narrow features, to integrate over. Beside normal outcomes "
    "and those with few values, keep to two variables and covariates, or to three smooth ones."
)


class Nodes(NamedTuple):
    """A rule, with the logarithms of its `weights`, and each node's `line` in the last variable.

    `side` is -1 or 1 beyond that variable's limits. What lies on the `rim` is not resolved.
    """

    values: dict[sympy.Symbol, Array]
    weights: Array
    line: Any
    side: Any
    rim: Any
    is_exact: bool = True

    def on_rim(self, masses: Array) -> Any:
        """An integral to which these nodes add much may be infinite."""
        return (self.rim | (masses < np.exp(_RIM))) & (not self.is_exact)


@np.errstate(all="ignore")
def settled(
    plan: Sequence[Level],
    point: Point,
    sums: Callable[[Nodes], tuple[Array, Array]],
    tolerance: float,
) -> tuple[Array, Array, float]:
    """The totals and their sizes, as `sums` gives them, and their last relative change."""
    last, change = None, np.inf
    panels: dict[Any, Cells] = {}
    for order in _ORDERS:
        totals, sizes = sums(nodes := rule(plan, point, order, panels))
        if nodes.is_exact:
            return totals, sizes, 0.0
        if last is not None and totals[0]:
            change = float(np.max(np.abs(totals - last) / (sizes + 1e-300)))
        if change <= tolerance:
            break
        last = totals
    return totals, sizes, change


def rule(plan: Sequence[Level], point: Point, order: int, panels: dict[Any, Cells]) -> Nodes:
    """A variable that has a value at the `point` stays there. `panels` keeps those found."""
    nodes = Nodes({}, np.zeros(1), np.zeros(1, int), np.zeros(1, int), np.zeros(1, bool))
    for level in plan:
        if level.variable.symbol not in point:
            known = {**point, **nodes.values}
            line, places, weights, side, rim = _on_lines(level, known, nodes.weights, order, panels)
            values = {symbol: each[line] for symbol, each in nodes.values.items()}
            values[level.variable.symbol] = places
            exact = nodes.is_exact and (level.is_normal or bool(level.variable.support.listed()))
            weights, rim = nodes.weights[line] + weights, nodes.rim[line] | rim
            nodes = Nodes(values, weights, line, side, rim, exact)
    return nodes


def _on_lines(
    level: Level, known: Any, weights: Array, order: int, panels: dict[Any, Cells]
) -> tuple[Any, ...]:
    """The line, place, log-weight, side and rim of each node."""
    variable, lines = level.variable, len(weights)

    def each(*expressions: sympy.Expr) -> list[Array]:
        return [np.broadcast_to(value, lines) for value in evaluate(expressions, known)]

    if listed := variable.support.listed():
        line = _repeated(np.full(lines, len(listed)))
        return line, np.transpose(each(*listed)).ravel(), 0.0, 0 * line, False
    if level.is_normal:
        slope, line = level.log.diff(variable.symbol), _repeated(np.full(lines, 3))
        start, fall = each(
            slope.xreplace({variable.symbol: sympy.S.Zero}), -slope.diff(variable.symbol)
        )
        units, own = (np.tile(part, lines) for part in special.roots_hermitenorm(3))
        scale = 1 / np.sqrt(fall[line])
        places = (start / fall)[line] + scale * units
        return line, places, np.log(own * scale) + units**2 / 2, 0 * line, False
    low, high = (float(end) for end in evaluate(variable.support.ends, known))
    below, above = each(variable.below, variable.above)
    limited = np.array(each(*variable.limits))
    if not ((below < above).all() and ((low <= limited) & (limited <= high)).all()):
        raise InputError(f"the limits of {variable} must lie in that support, and in order.")
    if variable.support.discrete and not level.is_marginal:  # only a wider run shows its mass
        middle = np.clip(0, low, high)
        low, high = max(low, middle - 2 * order**2), min(high, middle + 2 * order**2)
    if (key := (variable.symbol, high, weights.tobytes(), low)) not in panels:
        panels[key] = _panels(level, known, weights, low, high)
    line, left, right = panels[key]
    if variable.support.discrete:
        left, right = np.ceil(left), np.where(right == high, high + 1, np.ceil(right))
        panel = _repeated(right - left)
        places = left[panel] + np.arange(len(panel)) - np.searchsorted(panel, panel)
        return line[panel], places, 0.0, 0 * panel, False
    far = np.maximum(np.abs(left), np.abs(right))
    rim = np.tile((far > _DISTANCES[-2]) | (right - left < 1e-12 * far + 1e-25), 3)
    cuts = [np.clip(limit[line], left, right) for limit in (below, above)]
    left, right = np.r_[left, *cuts], np.r_[*cuts, right]
    panel = _repeated(order * (right > left))
    units, own = (np.tile(part, len(panel) // order) for part in special.roots_sh_legendre(order))
    width, sides = (right - left)[panel], np.repeat([-1, 0, 1], len(line))
    places = left[panel] + width * units
    return np.tile(line, 3)[panel], places, np.log(width * own), sides[panel], rim[panel]


def _repeated(counts: Array) -> Any:
    if counts.sum() > _MOST_NODES:
        raise UnresolvedError(_TOO_MANY)
    return np.arange(len(counts)).repeat(counts.astype(int))


def _panels(level: Level, known: Any, weights: Array, low: float, high: float) -> Cells:
    discrete, lines = level.variable.support.discrete, len(weights)
    if lines > _MOST_LINES:
        raise UnresolvedError(_TOO_MANY)
    has_pole = lines <= _FEW_LINES and level.is_marginal and low == 0 and not discrete
    edges = integration.grid(low, high, _DISTANCES[(_DISTANCES >= 1) | has_pole])
    others = {symbol: (value, value) for symbol, value in known.items()}

    def finest(cells: Cells) -> Any:
        return np.maximum(64 * np.spacing(np.abs(cells.left)), 1 if discrete else 1e-30)

    def matters(cells: Cells, tops: Array) -> Any:
        if len(cells.line) > 200 * lines + limits.QUADRATURE_ENTRIES:
            raise UnresolvedError(_TOO_MANY)
        masses = tops[-1, 0] + np.log(cells.right - cells.left + discrete) + weights[cells.line]
        return (masses > _NO_MASS) | (not level.is_marginal)

    line = np.arange(lines).repeat(len(edges) - 1)
    start = Cells(line, np.tile(edges[:-1], lines), np.tile(edges[1:], lines))
    cells, passes, _, sharp = level.gauges.resolve(start, others, finest, matters)
    inner = np.minimum(sharp.left - low, high - sharp.right) > 64 * finest(sharp)
    if inner.any() and not discrete and level.is_marginal:
        raise UnresolvedError(
            f"there is a feature at {level.variable.name} = {sharp.left[inner][0]:.6g} that is too "
            "sharp for floats. Shift the variable so that it is at 0."
        )
    kept = np.flatnonzero(matters(cells, level.gauges.enclose(cells, others)[1]))
    kept = kept[np.lexsort([cells.left[kept], cells.line[kept]])]
    line, left, right = cells.where(kept)
    ends = passes[kept] | np.isin(right, edges)
    ends[:-1] |= (line[1:] != line[:-1]) | (left[1:] != right[:-1])
    ends[-1:] = True
    return Cells(line[ends], left[np.roll(ends, 1)], right[ends])
