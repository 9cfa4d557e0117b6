"""The mean of a matrix over the covariates, enclosed in balls.

With each covariate as centre + scale u, the matrix is a sum of terms c(theta) g(theta, u) u^k C,
where C is constant. The range of u is cut into cells, in each of which u^k has one sign. So a cell
adds a value of g within it, times its integral of u^k. Beyond the last cells, `growth` bounds g.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb, arb_mat
from scipy import special

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import balls
from vantrees.symbolic.formula.special import Indicator
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate, value_of
from vantrees.symbolic.likelihoods.growth import growth
from vantrees.symbolic.likelihoods.indices import INDEX, Table, indexed
from vantrees.symbolic.likelihoods.levels import is_polynomial
from vantrees.symbolic.likelihoods.variables import Variable

_CELLS = {1: 40, 2: 12}  # for each of so many continuous covariates, and else 6
_MOST_CELLS = 4000
_PIECES = 32  # of a cell, for its weight
_TAILS = (4.5, 6.0, 12.0, 30.0)  # standard deviations


class _Axis(NamedTuple):
    """A covariate as `value`, a formula in `u`. A cell is a list of balls, each with its mass."""

    u: sympy.Symbol
    value: sympy.Expr
    cells: list[list[tuple[arb, arb]]]
    is_normal: bool = False


class EnclosedMean:
    """The mean is the sum of the `shapes`, each times one of `values`.

    Raises InputError if a covariate is neither listed, bounded nor normal.
    """

    def __init__(self, matrix: sympy.Matrix, covariates: Sequence[Variable]) -> None:
        size = _CELLS.get(sum(not z.support.listed() for z in covariates), 6)
        with balls.precision():
            self.axes = axes = [_axis(z, size) for z in covariates]
            self.count = math.prod(len(axis.cells) for axis in axes)
            if self.count > _MOST_CELLS:
                raise InputError("there are too many covariates to enclose")
            values = {z.symbol: axis.value for z, axis in zip(covariates, axes, strict=True)}
            matrix, index = indexed(matrix, list(values))
            self.index = _in_units(index, values)
            terms = _terms(_in_units(matrix, values), [axis.u for axis in axes])
            self.terms, self.shapes = list(terms), list(terms.values())
            self.functions = list(dict.fromkeys(g for _, g, _ in terms))
            self.factors = [g.as_independent(INDEX, as_Add=False) for g in self.functions]
            self.tables = {f: Table(f) for _, f in self.factors if f.free_symbols == {INDEX}}
            self.whole_functions = {g: g.xreplace({INDEX: self.index}) for g in self.functions}
            self.powers = list(dict.fromkeys(k for _, _, k in terms))
            hulls = [[reduce(arb.union, (u for u, _ in cell)) for cell in a.cells] for a in axes]
            self.cells = [dict(zip((a.u for a in axes), c, strict=True)) for c in product(*hulls)]
            self.whole = {a.u: reduce(arb.union, own) for a, own in zip(axes, hulls, strict=True)}
            columns = [_weights(axes, powers) for powers in self.powers]
            self.weights = arb_mat(columns).transpose()

    def values(self, box: Mapping[sympy.Symbol, arb]) -> list[arb]:
        """For all parameters in the box."""
        rows = [self._row({**box, **cell}) for cell in self.cells]
        means = arb_mat(rows).transpose() * self.weights
        tails = self._tails(box)
        coefficients, found = evaluate((c for c, _, _ in self.terms), box, BALLS), []
        for coefficient, (_, g, k) in zip(coefficients, self.terms, strict=True):
            mean = means[self.functions.index(g), self.powers.index(k)]
            found.append(coefficient * (mean + tails.get((g, k), 0) * arb(0, 1)))
        return found

    def _row(self, known: dict[Any, arb]) -> list[arb]:
        known[INDEX] = index = value_of(self.index, known, BALLS)
        known |= {f: table(index) for f, table in self.tables.items()}
        return [value_of(a, known, BALLS) * value_of(b, known, BALLS) for a, b in self.factors]

    def _tails(self, box: Mapping[sympy.Symbol, arb]) -> dict[Any, arb]:
        normals, known = [a.u for a in self.axes if a.is_normal], {**box, **self.whole}
        found = {}
        for g in self.functions if normals else ():
            own = growth(self.whole_functions[g], normals, known)
            for k in self.powers:  # the other variables are at most 1 in size
                bound = own._replace(power=own.power + sum(k))
                found[g, k] = bound.beyond(_TAILS[-1], len(normals))
        return found

    def samples(self, points: Mapping[sympy.Symbol, Array]) -> Array:
        """The mean at some points, roughly. These only propose an envelope's shape."""
        middles = {a.u: np.array([float(cell[a.u]) for cell in self.cells]) for a in self.axes}
        known = {symbol: values[:, None] for symbol, values in points.items()} | middles
        (known[INDEX],) = evaluate([self.index], known)
        weights = balls.midpoints(self.weights)
        total = np.zeros((max(map(len, points.values())), 1, 1))
        for (c, g, k), shape in zip(self.terms, self.shapes, strict=True):
            own = weights[:, self.powers.index(k)]
            values = np.where(np.abs(own) > 1e-15, evaluate([c * g], known)[0] * own, 0)
            total = total + values.sum(axis=-1).reshape(-1, 1, 1) * np.array(shape, dtype=float)
        return total


def _in_units(whole: Any, values: Mapping[sympy.Symbol, sympy.Expr]) -> Any:
    """An indicator's argument is cleared of fractions, which balls would round."""
    return whole.xreplace(values).replace(
        Indicator, lambda u, tie: Indicator(u.primitive()[1], tie)
    )


def _terms(matrix: sympy.Matrix, units: Sequence[sympy.Symbol]) -> dict[Any, sympy.Matrix]:
    """C for each (c, g, k)."""
    raised = (p for p in matrix.atoms(sympy.Pow) if p.base.is_Add or p.has(*units))
    parts = matrix.atoms(sympy.Function, sympy.Min, sympy.Max).union(
        p for p in raised if not (p.exp.is_Integer and p.exp > 0)
    )
    names = {part: sympy.Dummy() for part in sympy.ordered(parts)}
    back = {name: part for part, name in names.items()}
    found: dict[Any, sympy.Matrix] = {}
    for place, entry in enumerate(matrix.xreplace(names)):
        for powers, rest in sympy.Poly(entry, *units).as_dict().items():
            sums: dict[sympy.Expr, sympy.Expr] = {}
            for term in sympy.Add.make_args(sympy.expand(rest)):
                number, factors = term.as_coeff_Mul()
                c, g = factors.xreplace(back).as_independent(INDEX, *units, as_Add=False)
                sums[c] = sums.get(c, 0) + number * g
            for c, total in sums.items():
                number, g = total.as_content_primitive()
                sign = -1 if g.could_extract_minus_sign() else 1
                shape = found.setdefault((c, sign * g, powers), sympy.zeros(matrix.rows))
                shape[place] += sign * number
    return found


def _axis(z: Variable, size: int) -> _Axis:
    u, x = sympy.Dummy(real=True), z.symbol
    if listed := z.support.listed():
        # Where the values are fractions, u is exact in binary. So then is an indicator of z.
        step = sympy.Rational(1, math.lcm(*(v.q for v in listed if v.is_Rational)))
        middle = step * sympy.floor(sum(listed) / len(listed) / step)
        scale = step * 2 ** int(max(abs(v - middle) for v in listed) / step).bit_length()
        pairs = (((v - middle) / scale, chance) for v, chance in z.chances().items())
        return _Axis(u, middle + scale * u, [[tuple(evaluate(pair, {}, BALLS))] for pair in pairs])
    low, high = z.support.ends
    if is_normal := z.support.is_line and is_polynomial(z.log, [x], 2):
        scale = sympy.sqrt(-1 / z.log.diff(x, 2))
        middle = scale**2 * z.log.diff(x).xreplace({x: sympy.S.Zero})
        half = np.r_[2 * special.ndtri(0.5 + np.arange(size // 2) / size), _TAILS]
    elif z.support.discrete or not (high - low).is_finite:
        raise InputError(f"the tails of {x} cannot be enclosed")
    else:
        middle, scale, half = (low + high) / 2, (high - low) / 2, np.linspace(0, 1, size // 2 + 1)
    mass = scale * sympy.exp(z.log.xreplace({x: middle + scale * u}))

    def piece(left: float, right: float) -> tuple[arb, arb]:
        ball = arb(left).union(arb(right))
        return ball, evaluate([mass], {u: ball}, BALLS)[0] * (arb(right) - left)

    edges = np.r_[-half[:0:-1], half].tolist()
    cuts = (np.linspace(left, right, _PIECES + 1).tolist() for left, right in pairwise(edges))
    cells = [[piece(*ends) for ends in pairwise(own)] for own in cuts]
    return _Axis(u, middle + scale * u, cells, is_normal)


def _weights(axes: Sequence[_Axis], powers: Sequence[int]) -> list[arb]:
    """Each cell's integral of u^k."""
    own = (
        [sum((math.prod([u] * k, start=mass) for u, mass in cell), arb(0)) for cell in axis.cells]
        for axis, k in zip(axes, powers, strict=True)
    )
    return [math.prod(factors, start=arb(1)) for factors in product(*own)]
