# ruff: noqa: RUF001, RUF002
"""A recursive-descent parser. What could be read in two ways is refused.

relations = chain {"," chain}          chain   = formula comparison formula {comparison formula}
formula   = product {(+ | -) product}  or  product {(∧ | ∨) product}
product   = signed {(* | /) signed | power}
signed    = {+ | -} power              power   = atom [!] [^ signed | superscript]
atom      = number | name | function arguments | ( formula ) | "|" formula "|"

In a log-density an atom may also be an indicator, ( relations ).
"""

import operator
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import sympy

from vantrees.base import limits
from vantrees.base.checks import shown
from vantrees.base.errors import InputError
from vantrees.symbolic.formula import operations
from vantrees.symbolic.formula.names import arguments, no_function, only_called, slip
from vantrees.symbolic.formula.operations import DENSITY_FUNCTIONS, FUNCTIONS, TooLargeError
from vantrees.symbolic.formula.timing import TimeLimitError, limited
from vantrees.symbolic.formula.tokens import Token, as_text, mistake, tokens

_CLOSING = {"(": ")", "[": "]", "{": "}", "|": "|"}
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E}
_COMPARISONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "=": sympy.Eq}

MakeSymbol = Callable[[str], sympy.Expr]


def _positive(name: str) -> sympy.Symbol:
    return sympy.Symbol(name, positive=True)


def parse(text: str, symbol: MakeSymbol = _positive, known: Collection[str] = ()) -> sympy.Expr:
    """The formula in `text`, which is never evaluated as code. Min and Max stay unevaluated.

    `symbol` makes the symbol for a canonical name, such as "rho" for ρ. A name that is a run of
    `known` ones, such as "mn", is refused. `pi` and `e` are constants unless they are `known`.
    """
    return _Parser(text, symbol, known).whole(_Parser.formula)


def parse_density(text: str, known: Collection[str]) -> sympy.Expr:
    """Like `parse`, with indicators, more functions, and numbers of any size inside them."""
    return _Parser(text, sympy.Symbol, known, is_density=True).whole(_Parser.formula)


def parse_relation(
    text: str, symbol: MakeSymbol = _positive, known: Collection[str] = ()
) -> list[sympy.Rel]:
    """The unevaluated comparisons in `text`: "1 <= p <= k, alpha = 2" has three."""
    return list(_Parser(text, symbol, known).whole(_Parser.relations))


def canonical(name: str) -> str:
    """The one spelling of a symbol's name: "sigma_1" for σ₁."""
    found = tokens(name) if isinstance(name, str) else []
    if [token.kind for token in found] != ["name", "end"] or found[0].text in FUNCTIONS:
        raise InputError(f"{shown(name)} cannot name a symbol; use a name like x, mu or theta_1.")
    return found[0].text


class _Parser:
    def __init__(
        self, text: str, symbol: MakeSymbol, known: Collection[str], is_density: bool = False
    ) -> None:
        self.text, self.tokens, self.known = text, tokens(as_text(text)), set(known)
        self.at, self.depth, self.closing, self.is_density = 0, 0, "", is_density
        self.calls: dict[Token, str] = {}  # each name before a bracket, and what that holds
        # gamma(x) is the function, but the Greek letter is always a symbol.
        for at, (token, after) in enumerate(pairwise(self.tokens)):
            if text[token.start : after.end] in ("gamma(", "beta("):
                self.tokens[at] = token._replace(text=token.text.capitalize())
        names = dict.fromkeys(token.text for token in self.tokens if token.kind == "name")
        called = (
            only_called(text, self.tokens, DENSITY_FUNCTIONS) - self.known if is_density else ()
        )
        self.functions = FUNCTIONS | {name: DENSITY_FUNCTIONS[name] for name in called}
        self.values = {
            name: _CONSTANTS[name] if name in _CONSTANTS and name not in known else symbol(name)
            for name in names
            if name not in self.functions and name != "frac"
        }

    def whole(self, rule: Callable[["_Parser"], Any]) -> Any:
        def read() -> Any:
            found = rule(self)
            if self.next.kind != "end":
                raise self.unexpected("an operator or the end")
            for token in self.calls:
                self.check_factor(token)
            return found

        try:  # The limits on size catch what can be foreseen, and this the rest.
            return limited(read, seconds=limits.FORMULA_SECONDS)
        except TimeLimitError:
            raise InputError(
                f"{shown(self.text)} is too large to work with; simplify it."
            ) from None

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def take(self, *signs: str) -> Token | None:
        if self.next.kind != "sign" or self.next.text not in signs:
            return None
        self.at += 1
        return self.tokens[self.at - 1]

    def error(self, what: str, token: Token | None = None) -> InputError:
        return mistake(self.text, (token or self.next).start, what)

    def unexpected(self, wanted: str) -> InputError:
        written = self.text[self.next.start : max(self.next.end, self.next.start + 1)]
        return self.error(f"expected {wanted}; found {shown(written) if written else 'the end'}.")

    def build(self, token: Token, operation: Callable[..., sympy.Expr], *parts: Any) -> sympy.Expr:
        try:
            return operations.checked(operation(*parts))
        except InputError as error:
            raise self.error(str(error), token) from None
        except (ValueError, TypeError, ArithmeticError):
            raise self.error("this has no real value.", token) from None

    def grow(
        self, token: Token, operation: Callable[..., sympy.Expr], *parts: sympy.Expr
    ) -> sympy.Expr:
        """A power or a function. A density's are only needed in floats, so they can be held."""

        def holding() -> sympy.Expr:
            try:
                return operations.checked(operation(*parts))
            except TooLargeError:
                base = parts[: operation is operations.power]
                return operation(*base, *map(operations.held, parts[len(base) :]))

        return (
            self.build(token, holding) if self.is_density else self.build(token, operation, *parts)
        )

    @contextmanager
    def nested(self, closing: str) -> Iterator[None]:
        if self.depth == limits.NESTING:
            raise self.error(f"a formula can be nested at most {limits.NESTING} deep.")
        outer, self.closing, self.depth = self.closing, closing, self.depth + 1
        yield
        self.closing, self.depth = outer, self.depth - 1

    def relations(self, left: sympy.Expr | None = None) -> list[sympy.Rel]:
        found, left = [], self.formula() if left is None else left
        while sign := self.take(*_COMPARISONS):
            right = self.formula()
            found.append(_COMPARISONS[sign.text](left, right, evaluate=False))
            left = right
        if not found:
            raise self.unexpected("a comparison (<, <=, =, >= or >)")
        return found + self.relations() if self.take(",") else found

    def formula(self) -> sympy.Expr:
        first, parts = self.next, [self.product()]
        joint = self.next.text if self.next.text in ("∧", "∨") else "+"
        while sign := self.take("+", "-", "∧", "∨"):
            if sign.text.replace("-", "+") != joint:
                raise self.error("use brackets to mix ∧, ∨ and sums, as in a + (b ∧ c).", sign)
            parts.append(-self.product() if sign.text == "-" else self.product())
        join = {"+": operations.total, "∧": FUNCTIONS["min"][1], "∨": FUNCTIONS["max"][1]}[joint]
        return self.build(first, join, *parts) if parts[1:] else parts[0]

    def product(self) -> sympy.Expr:
        first, parts, divided = self.next, [self.signed()], False
        while (sign := self.take("*", "/")) or self.starts_atom():
            if sign:
                divided, part = sign.text == "/", self.signed()
                parts.append(self.build(sign, operator.pow, part, -1) if divided else part)
            elif divided:
                raise self.error("a/b c can be read in two ways; write a/(b c) or (a/b) c.")
            elif self.next.kind == "number":
                raise self.error("put an operator, such as * or ^, before this number.")
            else:
                parts.append(self.power())
        return self.build(first, operations.product, *parts) if parts[1:] else parts[0]

    def starts_atom(self) -> bool:
        opens = self.next.text in _CLOSING and self.next.text != self.closing
        return opens or self.next.kind in ("number", "name")

    def signed(self) -> sympy.Expr:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign.text == "-"
        return -self.power() if negative else self.power()

    def power(self) -> sympy.Expr:
        first, base = self.next, self.atom()
        is_name = first.text in self.values
        if sign := self.take("!"):
            if self.is_density and self.text.startswith("!=", sign.start):
                raise self.error("for x != 0, write (1 - [x = 0]).", sign)
            base = self.build(sign, FUNCTIONS["factorial"][1], base)
        if not (sign := self.take("^", "raised")):
            return base
        with self.nested(self.closing):
            exponent = self.signed() if sign.text == "^" else self.atom()
        last = self.tokens[self.at - 1]
        if last.kind != "sign" and self.next.kind == "name" and self.next.start == last.end:
            raise self.error("p^2a can be read in two ways; write p^(2a) or p^2 a.")
        if is_name:
            self.note_call(first)  # as in f^2(x)
        return self.grow(sign, operations.power, base, exponent)

    def atom(self) -> sympy.Expr:
        token = self.next
        if token.text in _CLOSING:
            (inner,) = self.bracketed(1)
            return self.build(token, sympy.Abs, inner) if token.text == "|" else inner
        if token.kind not in ("number", "name"):
            raise self.unexpected("a number, a name or a bracket")
        self.at += 1
        if token.kind == "number":
            return self.build(token, operations.number, token.text)
        if token.text == "frac":
            return self.build(token, operator.truediv, *self.bracketed(1), *self.bracketed(1))
        if self.text.startswith(r"\sqrt", token.start) and self.next.text == "[":
            root = self.build(token, operator.pow, *self.bracketed(1), -1)
            return self.build(token, operations.power, *self.bracketed(1), root)
        return self.call(token) if token.text in self.functions else self.name(token)

    def bracketed(self, count: int | None) -> list[sympy.Expr]:
        if not (opening := self.take(*_CLOSING)):
            raise self.unexpected("a bracket")
        with self.nested(_CLOSING[opening.text]):
            parts = [self.formula()]
            if self.is_density and count == 1 and self.next.text in _COMPARISONS:
                parts = [self.build(opening, operations.indicator, *self.relations(parts[0]))]
            while len(parts) != count and self.take(","):
                parts.append(self.formula())
            if count and len(parts) < count:
                raise self.unexpected("a comma and another argument")
            if self.next.kind == "end":
                raise self.error(f"this bracket is never closed; add {self.closing!r}.", opening)
            if not self.take(self.closing):
                raise self.unexpected(repr(self.closing))
        return parts

    def call(self, token: Token) -> sympy.Expr:
        count, function = self.functions[token.text]
        word = self.text[token.start : token.end]
        if word in ("gamma", "beta") and (word in self.known or word in self.values):
            what = f"{word} is a symbol here; write {word}*(...), or {token.text}(...)"
            raise self.error(f"{what} for the function.", token)
        exponent = sympy.S.One
        with self.nested(self.closing):
            if self.take("^", "raised") and not (exponent := self.atom()).is_positive:
                raise self.error(f"put the power after the bracket, as in {word}(x)^2.", token)
            if self.next.text in ("(", "[", "{") or count != 1:
                parts = self.bracketed(count)
            elif word[-1].isdecimal() and self.next.start == token.end:
                raise self.error(f"{word}x can be read in two ways; write brackets.", token)
            else:
                parts = [self.power()]
                if self.starts_atom() and self.next.text not in self.functions:
                    raise self.error(f"write {word}(a b) or {word}(a) b, with the brackets.")
        value = self.grow(token, function, *parts)
        return value if exponent == 1 else self.build(token, operations.power, value, exponent)

    def name(self, token: Token) -> sympy.Expr:
        self.note_call(token)
        written = self.text[token.start : token.end]
        if why := slip(token.text, written, token in self.calls, self.known, self.values):
            raise self.error(why, token)
        return self.values[token.text]

    def note_call(self, name: Token) -> None:
        if (inner := arguments(self.text, self.tokens, self.at)) is not None:
            self.calls[name], words = inner
            if "," in words and words.isdisjoint([*self.functions, *_COMPARISONS]):
                self.check_factor(name)  # before the comma is met as the fault

    def check_factor(self, name: Token) -> None:
        plain = any(t.text == name.text and t not in self.calls for t in self.tokens)
        if not plain and (why := no_function(name.text, self.calls[name], self.known)):
            more = " A log-density also has Phi, phi, and indicators such as [x > 0]."
            raise self.error(why + more * self.is_density, name)
