"""A formula three ways: for people, for SymPy to read back, and as LaTeX that needs no package."""

import builtins
import keyword
import re
from functools import singledispatch
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from vantrees.display.json import json_of
from vantrees.symbolic.formula.tokens import GREEK

_DIGITS = 4


def readable(expr: sympy.Basic) -> str:
    """In the syntax that `balance` takes."""
    return str(_Readable().doprint(expr)).replace("**", "^")


@json_of.register(sympy.Basic)
def source(expr: sympy.Basic) -> str:
    return str(_Source().doprint(expr))


def latex(expr: sympy.Basic, inline: bool = False) -> str:
    """If it is `inline`, a line may break inside a min or a max, and between comparisons."""
    printer = _Inline() if inline else _Latex()
    return str(printer.doprint(expr)).replace(r"\operatorname", r"\mathrm")


@singledispatch
def in_notebook(result: object) -> str:
    """A result for MathJax. Its report registers how."""
    raise TypeError(f"{type(result).__name__} has no formulas to typeset.")


def _short(number: sympy.Float) -> str:
    return re.sub(r"\.0(?=e|$)|\+", "", str(sympy.sstr(number.evalf(_DIGITS), full_prec=False)))


def _joined(printer: Any, expr: sympy.Basic, word: str) -> str:
    parts = [(printer._print(part), isinstance(part, sympy.And | sympy.Or)) for part in expr.args]
    return word.join(f"({text})" if compound else text for text, compound in parts)


class _Source(StrPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        """SymPy would read a bare beta or N as one of its functions."""
        name = str(symbol.name)
        taken = name in sympy.__all__ or name in vars(builtins) or keyword.iskeyword(name)
        return f"Symbol({name!r})" if taken else name

    def _print_AppliedUndef(self, own: sympy.Expr) -> str:
        """A client's own value, such as n(l)."""
        name = self._print(sympy.Symbol(own.name)).replace("Symbol(", "Function(")
        return f"{name}({self._print(own.args[0])})"


class _Readable(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: sympy.Float) -> str:
        return _short(number)

    def _print_AppliedUndef(self, own: sympy.Expr) -> str:
        return f"{own.name}_{own.args[0]}"

    def _print_Sum(self, total: sympy.Sum) -> str:
        return "sum({}, {} = {}..{})".format(*map(self._print, (total.function, *total.limits[0])))

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "e"

    def _print_Infinity(self, _: sympy.Expr) -> str:
        return "infinity"

    def _print_LatticeOp(self, expr: sympy.Expr) -> str:
        return f"{type(expr).__name__.lower()}({self.stringify(expr.args, ', ')})"

    def _print_Equality(self, equation: sympy.Eq) -> str:
        return str(self.stringify(equation.args, " = "))

    def _print_And(self, expr: sympy.And) -> str:
        return _joined(self, expr, " and ")

    def _print_Or(self, expr: sympy.Or) -> str:
        return _joined(self, expr, " or ")


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        """SymPy would find accents and fonts in names such as "mbold", and some need a package."""
        stem, *indices = re.findall("[A-Za-z]+|[0-9]+", symbol.name)
        if stem in GREEK.values():
            stem = sympy.latex(sympy.Symbol(stem))
        elif len(stem) > 1:
            stem = rf"\mathit{{{stem}}}"
        return f"{stem}_{{{','.join(indices)}}}" if indices else str(stem)

    def _print_AppliedUndef(self, own: sympy.Expr, exp: str | None = None) -> str:
        name = self._print_Symbol(sympy.Symbol(f"{own.name}_{own.args[0]}"))
        return f"{name}^{{{exp}}}" if exp else name

    def _print_Float(self, number: sympy.Float) -> str:
        digits, _, power = _short(number).partition("e")
        scale = rf"10^{{{power}}}" if digits == "1" else rf"{digits} \cdot 10^{{{power}}}"
        return scale if power else digits

    def _print_log(self, expr: sympy.log, exp: str | None = None) -> str:
        """SymPy puts the power last, where it reads as a power of the argument."""
        power = f"^{{{exp}}}" if exp else ""
        return rf"\log{power}{{\left({self._print(expr.args[0])} \right)}}"

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if expr.base.is_Float and "e" in _short(expr.base) and expr.exp != -1:
            return rf"\left({self._print(expr.base)}\right)^{{{self._print(expr.exp)}}}"
        return str(super()._print_Pow(expr))

    def _print_And(self, expr: sympy.And) -> str:
        return _joined(self, expr, r"\mbox{ and }")

    def _print_Or(self, expr: sympy.Or) -> str:
        return _joined(self, expr, r"\mbox{ or }")


class _Inline(_Latex):
    def _print_Min(self, expr: sympy.Expr, exp: str | None = None) -> str:
        parts = r", \allowbreak ".join(map(self._print, expr.args))
        return rf"\{type(expr).__name__.lower()}\bigl({parts}\bigr)" + f"^{{{exp}}}" * bool(exp)

    _print_Max = _print_Min

    def _print_And(self, expr: sympy.And) -> str:
        return _joined(self, expr, r"\mbox{ and }\allowbreak ")

    def _print_Or(self, expr: sympy.Or) -> str:
        return _joined(self, expr, r"\mbox{ or }\allowbreak ")
