"""From a SymPy expression to its order."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import sympy

from vantrees.base.checks import shown
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import operations
from vantrees.symbolic.formula.values import Values, is_positive, substituted
from vantrees.symbolic.rates import logarithms, orders
from vantrees.symbolic.rates.inequalities import Signs
from vantrees.symbolic.rates.logarithms import NOTICEABLE
from vantrees.symbolic.rates.monomials import ONE, Exp, Exponent, Monomial
from vantrees.symbolic.rates.orders import Order

_JOINS = {
    sympy.Add: orders.larger,
    sympy.Max: orders.larger,
    sympy.Min: orders.smaller,
    sympy.Mul: orders.times,
}


class Growth(NamedTuple):
    """exp(rate p^power)."""

    rate: sympy.Expr
    p: sympy.Symbol
    power: sympy.Expr


def has_functions(expr: sympy.Basic, over: Collection[sympy.Symbol]) -> bool:
    """Whether a resolution is in a logarithm or an exponent."""
    parts = expr.atoms(sympy.log, sympy.exp, sympy.Pow)
    return any(part.args[-1].has(*over) for part in parts)


def _is_exponential(expr: sympy.Basic, over: Collection[sympy.Symbol]) -> bool:
    return bool((expr.is_Pow or expr.func is sympy.exp) and expr.exp.has(*over))


def is_whole(expr: sympy.Basic) -> bool:
    """A sum with a negative term has no order in terms of its parts."""
    return any(term.as_coeff_Mul()[0] < 0 for term in sympy.Add.make_args(expr))


def is_exact(expr: sympy.Basic) -> bool:
    """Whether its order, with constants, is its value. That of a sum is not."""
    if is_whole(expr) or not (expr.is_Pow or expr.func in _JOINS):
        return True
    return not expr.is_Add and all(map(is_exact, [expr.base] if expr.is_Pow else expr.args))


def _growths(expr: sympy.Expr, over: Collection[sympy.Symbol]) -> tuple[sympy.Expr, list[Growth]]:
    """An exponential of resolutions as a factor without them, and a product of growths."""
    spread = sympy.expand_mul(sympy.expand_power_base(expr.exp, force=True))
    fixed, moving = spread.as_independent(*over, as_Add=True)
    found = []
    for term in sympy.Add.make_args(moving * sympy.expand_log(sympy.log(expr.base))):
        for part in sympy.Add.make_args(sympy.expand_mul(term)):
            rate, rest = part.as_independent(*over, as_Add=False)
            p, power = sympy.powdenest(rest, force=True).as_base_exp()
            if p not in over or power.has(*over):
                raise _unreadable(expr, over)
            found.append(Growth(rate, p, power))
    return operations.power(expr.base, fixed), found


def exponents(
    expr: sympy.Basic, over: Collection[sympy.Symbol], in_logs: bool
) -> Iterator[sympy.Expr]:
    """Those that its order is made of."""
    parts: Sequence[sympy.Basic] = ()
    if _is_exponential(expr, over):
        fixed, growths = _growths(expr, over)
        yield from (part for each in growths for part in (each.rate, each.power))
        parts = [fixed]
    elif expr.is_Pow:
        yield expr.exp
        parts = [expr.base]
    elif (
        expr.is_Relational
        or (in_logs and expr.func is sympy.log)
        or (expr.func in _JOINS and not is_whole(expr))
    ):
        parts = expr.args
    for part in parts:
        yield from exponents(part, over, in_logs)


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
    """`numbers` are the values of symbols, which go into exponents at once.

    If it `reads_logs`, log(x) is max(1, log x). Otherwise it is left whole.
    """

    def __init__(
        self, signs: Signs, over: Collection[sympy.Symbol], numbers: Values, reads_logs: bool
    ) -> None:
        self.signs, self.over, self.numbers, self.reads_logs = signs, over, numbers, reads_logs
        self.taken_as_positive: dict[sympy.Expr, None] = {}
        self.dropped: dict[sympy.Expr, None] = {}
        self.logs: dict[sympy.Expr, Order] = {}  # those that may be negative, with their arguments
        self.rates: dict[sympy.Expr, sympy.Expr] = {}  # each with its exponential

    def order(self, expr: sympy.Expr, constants: bool = False) -> Order:
        """Constant factors are dropped, unless `constants` keeps them as atoms."""
        if expr.is_number:
            return self._number(expr, constants)
        if _is_exponential(expr, self.over) and not constants:
            return self._exponential(expr)
        if expr.func is sympy.log and self.reads_logs and not constants:
            return self._logarithm(expr)
        if expr.is_Pow and not expr.exp.has(*self.over):
            # 2^d is no constant factor.
            base = self.order(expr.base, constants or expr.base.is_number)
            return self.power(base, self.exponent(expr.exp), expr.base)
        if is_whole(expr) or expr.func not in _JOINS:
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

    def _exponential(self, expr: sympy.Expr) -> Order:
        fixed, growths = _growths(expr, self.over)
        found = ONE
        for rate, p, power in growths:
            self.rates[rate] = expr
            if (size := substituted(rate, self.numbers)).is_number:
                self._number(abs(size), kept=False)
            found *= Monomial({Exp(Monomial({p: self.exponent(power)})): self.exponent(rate)})
        return orders.times([self.order(fixed), ((found,),)])

    def _logarithm(self, expr: sympy.Expr) -> Order:
        """It rises, so it goes inside each min and max. log(1 + x) is of order x for a small x."""
        number, rest = expr.args[0].as_independent(*expr.free_symbols, as_Add=True)
        if is_whole(expr.args[0]):
            return self._atom(expr)
        inner = self.order(rest)
        if number < 1:
            self.logs[expr] = inner
        found = orders.smaller(
            (tuple(logarithms.log(term, self.signs) for term in branch),) for branch in inner
        )
        return orders.smaller([found, inner]) if number == 1 else found

    def _atom(self, expr: sympy.Expr) -> Order:
        if not expr.is_Symbol:
            if expr.has(*self.over):
                raise _unreadable(expr, self.over)
            if (positive := is_positive(expr)) is False:
                raise InputError(f"{shown(str(expr))} is not positive, so it has no order.")
            if positive is None:
                self.taken_as_positive[expr] = None
        return ((Monomial({expr: self.signs.field.one}),),)


def _unreadable(expr: sympy.Expr, over: Collection[sympy.Symbol]) -> InputError:
    p = next(p for p in over if expr.has(p))
    return InputError(
        f"{shown(str(expr))} is not a power of {p}. A formula may have sums, products, min and max "
        "of powers, their logarithms and exponentials of one power, and a range only powers. Bound "
        "it by those, or rename it as the resolution."
    )
