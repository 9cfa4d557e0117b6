"""From a SymPy expression to its order."""

from collections.abc import Collection, Iterable, Iterator

import sympy

from vantrees.base.checks import shown
from vantrees.base.errors import InputError
from vantrees.symbolic.formula.values import Values, is_positive, substituted
from vantrees.symbolic.rates import orders
from vantrees.symbolic.rates.inequalities import Signs
from vantrees.symbolic.rates.monomials import ONE, Exponent, Monomial
from vantrees.symbolic.rates.orders import Order

NOTICEABLE = 10  # a dropped factor of this size gets a note
_JOINS = {
    sympy.Add: orders.larger,
    sympy.Max: orders.larger,
    sympy.Min: orders.smaller,
    sympy.Mul: orders.times,
}


def exponents(expr: sympy.Basic) -> Iterator[sympy.Expr]:
    """Those that its order is made of, and so none from inside a logarithm."""
    if expr.is_Pow:
        yield expr.exp
        yield from exponents(expr.base)
    elif expr.is_Relational or expr.func in _JOINS:
        for part in expr.args:
            yield from exponents(part)


def exponent_field(exprs: Iterable[sympy.Expr]) -> sympy.polys.fields.FracField:
    """The rational functions of whatever the exponents are made of."""
    parts = {sympy.Symbol("1")}  # a field needs a generator
    pending = list(exprs)
    while pending:
        expr = pending.pop()
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
            pending += expr.args
        elif not expr.is_Rational:
            if not is_positive(expr):
                raise InputError(
                    f"{shown(str(expr))} in an exponent may not be positive. Give it a name."
                )
            parts.add(expr)
    return sympy.polys.fields.FracField(list(sympy.ordered(parts)), sympy.ZZ)


class OrderReader:
    """`numbers` are the values of symbols, which go into exponents at once."""

    def __init__(self, signs: Signs, over: Collection[sympy.Symbol], numbers: Values) -> None:
        self.signs, self.over, self.numbers = signs, over, numbers
        self.taken_as_positive: dict[sympy.Expr, None] = {}
        self.dropped: dict[sympy.Expr, None] = {}

    def order(self, expr: sympy.Expr, constants: bool = False) -> Order:
        """Constant factors are dropped, unless `constants` keeps them as atoms."""
        if expr.is_number:
            return self._number(expr, constants)
        if expr.is_Pow:
            # 2^d is no constant factor.
            base = self.order(expr.base, constants or expr.base.is_number)
            return self.power(base, self.exponent(expr.exp), expr.base)
        negative = any(term.as_coeff_Mul()[0] < 0 for term in sympy.Add.make_args(expr))
        if negative or expr.func not in _JOINS:
            return self._atom(expr)
        return _JOINS[expr.func]([self.order(part, constants) for part in expr.args])

    def exponent(self, expr: sympy.Expr) -> Exponent:
        return self.signs.field.from_expr(substituted(expr, self.numbers))

    def power(self, order: Order, exponent: Exponent, name: sympy.Expr) -> Order:
        if not exponent:
            return ((ONE,),)
        if orders.size(order) != 1 and self.signs.needed(exponent, name) < 0:
            order, exponent = orders.reciprocal(order), -exponent
        return tuple(tuple(term**exponent for term in branch) for branch in order)

    def _number(self, number: sympy.Expr, kept: bool) -> Order:
        if number.is_zero:
            return orders.ZERO
        if not number.is_positive:
            raise InputError(f"{shown(str(number))} is not positive, so it has no order.")
        if not kept and not 1 / NOTICEABLE < number < NOTICEABLE:
            self.dropped[number] = None
        if not kept or number == 1:
            return ((ONE,),)
        one = self.signs.field.one
        return ((Monomial({number: one} if number > 1 else {1 / number: -one}),),)

    def _atom(self, expr: sympy.Expr) -> Order:
        if not expr.is_Symbol:
            if inside := [p for p in self.over if p in expr.free_symbols]:
                raise not_a_power(expr, inside[0])
            if (positive := is_positive(expr)) is False:
                raise InputError(f"{shown(str(expr))} is not positive, so it has no order.")
            if positive is None:
                self.taken_as_positive[expr] = None
        return ((Monomial({expr: self.signs.field.one}),),)


def not_a_power(expr: sympy.Expr, resolution: sympy.Symbol) -> InputError:
    return InputError(
        f"{shown(str(expr))} is not a power of {resolution}. Only sums, products, min and max of "
        f"powers can be balanced: bound it by one, or rename it as the resolution."
    )
