"""The functions of a log-density that SymPy lacks, or has only in a form that cancels in floats."""

from typing import Any

import sympy


class _Special(sympy.Function):  # type: ignore[misc]
    """`standard` is the same in SymPy's own functions."""

    is_real = True

    def standard(self) -> sympy.Expr:
        raise NotImplementedError

    def _eval_evalf(self, precision: int) -> sympy.Expr:
        return standard(self)._eval_evalf(precision)


class Phi(_Special):
    """The normal distribution function."""

    is_positive = True

    @classmethod
    def eval(cls, u: sympy.Expr) -> sympy.Expr | None:
        return {sympy.S.Zero: sympy.S.Half, sympy.oo: sympy.S.One, -sympy.oo: sympy.S.Zero}.get(u)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return phi(self.args[0])

    def standard(self) -> sympy.Expr:
        return sympy.erfc(-self.args[0] / sympy.sqrt(2), evaluate=False) / 2

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\Phi\left({printer._print(self.args[0])}\right)" + f"^{{{exp}}}" * bool(exp)


class phi(_Special):
    """The normal density."""

    is_positive = True

    @classmethod
    def eval(cls, u: sympy.Expr) -> sympy.Expr | None:
        if u.is_zero or u.is_infinite:
            return sympy.exp(-(u**2)) / sympy.sqrt(2 * sympy.pi)
        return cls(-u) if u.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -self.args[0] * self

    def standard(self) -> sympy.Expr:
        return sympy.exp(-(self.args[0] ** 2) / 2) / sympy.sqrt(2 * sympy.pi)


class LogPhi(_Special):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return Mills(self.args[0])

    def standard(self) -> sympy.Expr:
        return sympy.log(Phi(self.args[0]))


class Mills(_Special):
    """phi(u) / Phi(u), which falls, and is below |u| + 1."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return -self * (self + self.args[0])

    def standard(self) -> sympy.Expr:
        return phi(self.args[0]) / Phi(self.args[0])


class LogBesselI(_Special):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        order, z = self.args
        if argindex == 1:
            return super().fdiff(argindex)
        return BesselRatio(order, z) + (order / z if order != 0 else 0)

    def standard(self) -> sympy.Expr:
        return sympy.log(sympy.besseli(*self.args))


class BesselRatio(_Special):
    """I_(v+1)(z) / I_v(z), which rises with z > 0 for v >= 0."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        order, z = self.args
        return (
            super().fdiff(argindex) if argindex == 1 else 1 - self**2 - (2 * order + 1) * self / z
        )

    def standard(self) -> sympy.Expr:
        return sympy.besseli(self.args[0] + 1, self.args[1]) / sympy.besseli(*self.args)


class LogBesselK(_Special):
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        order, z = self.args
        if argindex == 1:
            return super().fdiff(argindex)
        return order / z - sympy.exp(self.func(order + 1, z) - self)

    def standard(self) -> sympy.Expr:
        return sympy.log(sympy.besselk(*self.args))


class Indicator(_Special):
    """1 where u > 0, 0 where u < 0, and the second argument, 0 or 1, where u = 0.

    Its derivative is taken as 0, which is right only once a jump has been ruled out.
    """

    is_nonnegative = True

    @classmethod
    def eval(cls, u: sympy.Expr, at_zero: sympy.Expr) -> sympy.Expr | None:
        if u.is_positive or (at_zero and u.is_nonnegative):
            return sympy.S.One
        return sympy.S.Zero if u.is_negative or (not at_zero and u.is_nonpositive) else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.Zero

    def standard(self) -> sympy.Expr:
        return sympy.Heaviside(*self.args)

    def _sympystr(self, printer: Any) -> str:
        terms = sympy.Add.make_args(self.args[0])
        less = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
        more = self.args[0] + less
        return f"[{printer._print(more)} >{'=' * int(self.args[1])} {printer._print(less)}]"


class Held(_Special):
    """A positive number that SymPy must not compute with, as it would with 5000! or 3^100000."""

    is_positive = True
    is_number = False

    def standard(self) -> sympy.Expr:
        return self

    def _eval_evalf(self, precision: int) -> sympy.Expr:
        return self.args[0]._eval_evalf(precision)

    def _sympystr(self, printer: Any) -> str:
        return str(printer.parenthesize(self.args[0], 100))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\left({printer._print(self.args[0])}\right)" + f"^{{{exp}}}" * bool(exp)


def complemented(total: sympy.Expr) -> sympy.Expr:
    """A sum c - c Phi(u) as c Phi(-u), which does not cancel."""
    number, rest = total.as_coeff_Add()
    cdf = -rest / number if number else total
    return number * Phi(-cdf.args[0]) if isinstance(cdf, Phi) else total


def standard(expression: Any, kept: tuple[type, ...] = ()) -> Any:
    """In SymPy's own functions, and those that are `kept`."""

    def rewritten(node: _Special) -> sympy.Expr:
        return standard(node.standard(), kept)

    return expression.replace(
        lambda node: isinstance(node, _Special) and not isinstance(node, (Held, *kept)), rewritten
    )
