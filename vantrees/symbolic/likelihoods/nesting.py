"""Quadrature in several variables: for each node of the outer ones, a rule on a line of the next.

A line is cut into panels where its gauges move, and each panel gets a Gauss rule. A variable that
is normal needs three nodes, since the products of its scores are polynomials of degree four.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy import special

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.symbolic.likelihoods import gauges, integration, stable
from vantrees.symbolic.likelihoods.density import Point
from vantrees.symbolic.likelihoods.evaluation import evaluate
from vantrees.symbolic.likelihoods.gauges import Gauges, UnresolvedError
from vantrees.symbolic.likelihoods.lines import Cells
from vantrees.symbolic.likelihoods.variables import Variable

_ORDERS = (6, 10, 16, 26, 42)
_DISTANCES = 16.0 ** np.arange(0, 13)
_MOST_LINES, _MOST_NODES = 6000, 3_000_000
_NO_MASS, _RIM = -60.0, -50.0  # logarithms of a cell's mass, and of a node's
_UNDEFINED = (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I)
_TOO_MANY = (
    "there are too many variables, or narrow features, to integrate over. Beside normal outcomes "
    "and those with few values, keep to two variables and covariates, or to three smooth ones."
)


class Level(NamedTuple):
    """`log` is the log-density of this variable and the outer ones, if it `is_marginal`.

    Otherwise it only shows where their mass may be.
    """

    variable: Variable
    log: sympy.Expr
    gauges: Gauges
    is_marginal: bool
    is_normal: bool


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


def levels(
    covariates: Sequence[Variable],
    outcomes: Sequence[Variable],
    log: sympy.Expr,
    integrands: Iterable[sympy.Expr] = (),
) -> list[Level]:
    """From the outermost in. `log` is the outcomes' log-density, in its stable form."""
    normal: list[sympy.Symbol] = []
    for each in outcomes if not any(each.limits for each in outcomes) else ():
        if each.support.is_line and is_polynomial(log, [*normal, each.symbol], 2):
            normal.append(each.symbol)

    def depth(x: Variable) -> tuple[bool, ...]:
        own, many = x in outcomes, not x.support.listed()
        return many, own, x.symbol in normal, bool(x.limits), own and x.support.discrete

    laws = {each.symbol: stable.log_density(each.log) for each in covariates}
    found, sources = [], gauges.sources([log, *laws.values(), *integrands])
    ordered, is_marginal = sorted([*covariates, *outcomes], key=depth), True
    for each in reversed(ordered):
        x = each.symbol
        total = sympy.Add(*laws.values(), log if each in outcomes else 0)
        own = gauges.of_density(total, x, sources)
        found.append(Level(each, total, own, is_marginal or x in laws, x in normal))
        # A ridge is smooth once it is integrated across. What is left lies at its top or a limit.
        sources += [("unit", log)] * (each in outcomes)
        ends = [end for end in (*each.limits, *each.support.ends) if not end.is_infinite]
        at_ends = [(kind, u.xreplace({x: end})) for kind, u in sources for end in ends if u.has(x)]
        sources = [(kind, _profile(u, x)) for kind, u in sources] + at_ends
        sources = [s for s in dict.fromkeys(sources) if not s[1].has(*_UNDEFINED)]
        is_marginal &= x in normal
        log = _profile(log, x)
        laws.pop(x, None)
    return found[::-1]


def is_polynomial(expression: sympy.Expr, symbols: Sequence[sympy.Symbol], degree: int) -> bool:
    """Of at most this degree in all the symbols together, term by term."""
    t = sympy.Dummy()
    scaled = expression.xreplace({symbol: t * symbol for symbol in symbols})
    return bool(scaled.is_polynomial(t)) and not scaled.diff(t, degree).has(t)


def _profile(u: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """A quadratic at its vertex, and otherwise the terms that are free of x."""
    if is_polynomial(u, [x], 2) and (curvature := u.diff(x, 2)) != 0:
        return u.xreplace({x: -u.diff(x).xreplace({x: sympy.S.Zero}) / curvature})
    return u.as_independent(x, as_Add=True)[0]


@np.errstate(all="ignore")
def settled(
    plan: Sequence[Level],
    point: Point,
    sums: Callable[[Nodes], tuple[Array, Array]],
    tolerance: float,
) -> tuple[Array, Array, float]:
    """`sums` gives some totals and their sizes. These come back, with their last relative change."""
    last, change = None, np.inf
    for order in _ORDERS:
        totals, sizes = sums(nodes := rule(plan, point, order))
        if nodes.is_exact:
            return totals, sizes, 0.0
        if last is not None and totals[0]:
            change = float(np.max(np.abs(totals - last) / (sizes + 1e-300)))
        if change <= tolerance:
            break
        last = totals
    return totals, sizes, change


def rule(plan: Sequence[Level], point: Point, order: int) -> Nodes:
    """A variable that has a value at the `point` stays there."""
    nodes = Nodes({}, np.zeros(1), np.zeros(1, int), np.zeros(1, int), np.zeros(1, bool))
    for level in plan:
        if level.variable.symbol not in point:
            known = {**point, **nodes.values}
            line, places, weights, side, rim = _on_lines(level, known, nodes.weights, order)
            values = {symbol: each[line] for symbol, each in nodes.values.items()}
            values[level.variable.symbol] = places
            exact = nodes.is_exact and (level.is_normal or bool(level.variable.support.listed()))
            weights, rim = nodes.weights[line] + weights, nodes.rim[line] | rim
            nodes = Nodes(values, weights, line, side, rim, exact)
    return nodes


def _on_lines(level: Level, known: Any, weights: Array, order: int) -> tuple[Any, ...]:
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
    if not ((below <= high) & (below < above) & (low <= above)).all():
        raise InputError(f"the limits of {variable} must lie in that support, and in order.")
    line, left, right = _panels(level, known, weights, low, high, order)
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


def _panels(level: Level, known: Any, weights: Array, low: float, high: float, order: int) -> Cells:
    discrete, lines = level.variable.support.discrete, len(weights)
    if lines > _MOST_LINES:
        raise UnresolvedError(_TOO_MANY)
    if discrete and not level.is_marginal:  # nothing shows where the mass ends, but a wider run
        middle = np.clip(0, low, high)
        low, high = max(low, middle - 2 * order**2), min(high, middle + 2 * order**2)
    edges = integration.grid(low, high, _DISTANCES)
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
