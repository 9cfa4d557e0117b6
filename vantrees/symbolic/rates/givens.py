"""The assumptions of a derivation: values, signs of exponents, sizes, and ranges of resolutions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.formula.tokens import as_text, mistake
from vantrees.symbolic.formula.values import Values, is_positive, substituted
from vantrees.symbolic.printing import readable
from vantrees.symbolic.rates import orders, reading
from vantrees.symbolic.rates.facts import Facts
from vantrees.symbolic.rates.inequalities import AtMostOne, Signs
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Form, Order
from vantrees.symbolic.rates.reading import OrderReader
from vantrees.symbolic.rates.results import Sentence

_OPEN_FRACTION = re.compile(r"\^[-\N{MINUS SIGN}]?(1/|\w+/[0-9]+(?![0-9.^]))")
_SAMPLE_SIZES = set(sympy.symbols("m n N"))
_LOGS = "A logarithm in the formula counts as at least 1."
_ENDS = "Inside an exponential, no constant factor is dropped."
# Reading costs a fork, and the named models' texts come up again and again.
_parse, _parse_relation = map(lru_cache(256), (formula.parse, formula.parse_relation))


def expression(key: str, given: Any, known: Iterable[str] = (), least: float = 0) -> sympy.Expr:
    """A formula from text, a number or a SymPy expression, in plain symbols."""
    if not isinstance(given, str | sympy.Expr):
        checks.number(key, given, least)
    with inside(key):
        return _parse(_unambiguous(str(given)), sympy.Symbol, tuple(known))


def _unambiguous(text: str) -> str:
    """A density may well have x^2/2. Among orders, where the 2 would be dropped, it is a slip."""
    if found := _OPEN_FRACTION.search(text):
        what = "n^2/3 can be read in two ways; write n^(2/3) or (n^2)/3."
        raise mistake(text, text.index("/", found.start()), what)
    return text


def relations(
    assume: Any, values: Mapping[str, Any] | None, known: Iterable[str] = ()
) -> list[sympy.Rel]:
    known, texts = (
        tuple(known),
        [_unambiguous(as_text(each)) for each in checks.listed("assume", assume)],
    )
    if not isinstance(values, Mapping | None):
        raise InputError(f'values must be like {{"alpha": 2}}; found {checks.shown(values)}.')
    if len(texts) + len(values or ()) > limits.ASSUMPTIONS:
        raise InputError(f"give at most {limits.ASSUMPTIONS} assumptions and values.")
    found = [each for text in texts for each in _parse_relation(text, sympy.Symbol, known)]
    for name, value in (values or {}).items():
        symbol = sympy.Symbol(formula.canonical(name))
        value = expression(symbol.name, value, known, -limits.NUMBER)
        found.append(sympy.Eq(symbol, value, evaluate=False))
    return found


def check_relevant(stated: Sequence[sympy.Rel], formulas: Iterable[sympy.Basic]) -> None:
    """A relation that has no bearing on the formulas is a slip of the pen."""
    used = set().union(*(each.free_symbols for each in formulas))
    linked = _linked(used, stated)
    for relation in stated:
        subject = _setting(relation)[0] if relation.is_Equality else relation
        others = [other for other in stated if other is not relation]
        if subject.free_symbols.isdisjoint(_linked(used, others) if subject.is_Symbol else linked):
            name = min(map(str, subject.free_symbols), default="a symbol")
            raise InputError(
                f"{_written(relation)} has no bearing: the formula lacks {name}. "
                + checks.suggestion(name, sorted(map(str, used)))
            )


def _linked(symbols: set[sympy.Symbol], stated: Sequence[sympy.Basic]) -> set[sympy.Symbol]:
    for _ in stated:
        symbols = symbols.union(*(r.free_symbols for r in stated if r.free_symbols & symbols))
    return symbols


def _written(relation: sympy.Rel) -> str:
    sign = "=" if relation.is_Equality else relation.rel_op
    return checks.shown(f"{relation.lhs} {sign} {relation.rhs}")


def _setting(equation: sympy.Eq) -> tuple[sympy.Symbol, sympy.Expr]:
    symbol, value = equation.args if equation.lhs.is_Symbol else equation.args[::-1]
    if not symbol.is_Symbol:
        raise InputError(f"{_written(equation)} must have one symbol alone on its left.")
    return symbol, value


def _check_signs(settings: Mapping[sympy.Symbol, sympy.Expr], exprs: Iterable[sympy.Basic]) -> None:
    """A size is positive, but a symbol in an exponent may be set to 0 or less."""
    powers = sympy.Tuple(*exprs, *settings.values()).atoms(sympy.Pow, sympy.exp)
    signed = set().union(*(power.exp.free_symbols for power in powers))
    for symbol, value in reversed(list(settings.items())):
        if symbol in signed:
            signed |= value.free_symbols
        elif is_positive(value) is False:
            raise InputError(
                f"{_written(sympy.Eq(symbol, value, evaluate=False))} cannot hold, since every "
                "symbol is positive, unless it is in an exponent."
            )


def _settings(stated: Iterable[sympy.Rel]) -> dict[sympy.Symbol, sympy.Expr]:
    """Each value comes after those that it mentions."""
    found: dict[sympy.Symbol, sympy.Expr] = {}
    for symbol, value in (_setting(each) for each in stated if each.is_Equality):
        if found.setdefault(symbol, value) != value:
            raise InputError(f"{symbol} is set to both {found[symbol]} and {value}; keep one.")
    try:
        ordered = TopologicalSorter({s: sorted(v.free_symbols, key=str) for s, v in found.items()})
        return {symbol: found[symbol] for symbol in ordered.static_order() if symbol in found}
    except CycleError as error:
        raise InputError(f"{error.args[1][0]} is set in terms of itself.") from None


class Givens:
    """A number such as n = 1000 would be dropped as a constant, so it goes in only at the end."""

    def __init__(
        self,
        formulas: Sequence[sympy.Expr],
        over: Sequence[sympy.Symbol],
        stated: Sequence[sympy.Rel],
    ) -> None:
        self.settings = _settings(stated)
        _check_signs(self.settings, [*formulas, *stated])
        self._formulas: dict[sympy.Symbol, sympy.Expr] = {}
        self.numbers: dict[sympy.Symbol, sympy.Expr] = {}
        for symbol, given in self.settings.items():
            value = self.early(given)
            is_size = value.is_number and value.is_positive and value != 1
            (self.numbers if is_size else self._formulas)[symbol] = value
        self.over = [p for p in over if p not in self.settings]
        for symbol, value in self._formulas.items():
            if value.has(*self.over):
                raise InputError(f"{symbol} depends on the resolution. Put that in the formula.")
        with inside("at the values given"):
            for each in formulas:
                self.exact(each)
        self.conditions: list[sympy.Rel] = []
        for relation in stated:
            if not relation.is_Equality:
                self.require(relation)
        reads_logs = any(reading.has_functions(self.early(each), self.over) for each in formulas)
        signs = self._signs(formulas, reads_logs)
        self.reader = OrderReader(signs, self.over, self.numbers, reads_logs)
        self.facts = Facts(self.reader.signs)
        self.ranges: list[Monomial] = []
        for relation in self.conditions:
            with inside(_written(relation)):
                self._learn(relation)
        for p in self.over:
            self._default_range(p)
        if not self.facts.possible(AtMostOne(end) for end in self.ranges):
            raise InputError("the assumptions contradict each other, or leave a range empty.")

    def early(self, expr: sympy.Basic) -> sympy.Basic:
        """With the values that are formulas, 1, or not positive."""
        return substituted(expr, self._formulas)

    def late(self, expr: sympy.Basic, more: Values | None = None) -> sympy.Basic:
        """With the other numbers, and any `more` values."""
        more = dict(more or {})
        numbers = self.numbers | {symbol: x for symbol, x in more.items() if x.is_number}
        floats = {symbol: sympy.Float(x.evalf()) for symbol, x in self.numbers.items()} | more
        # An exponential would magnify the rounding of a large number, so it takes the exact one.
        for each in expr.atoms(sympy.exp, sympy.sinh, sympy.log):
            if each.free_symbols and each.free_symbols <= numbers.keys():
                floats[each] = substituted(each, numbers).evalf(2 * limits.DIGITS).evalf()
        return substituted(expr, floats)

    def exact(self, expr: sympy.Basic) -> sympy.Basic:
        return substituted(self.early(expr), self.numbers)

    def require(self, relation: sympy.Rel) -> None:
        sides = [self.early(side) for side in relation.args]
        values = [self.exact(side) for side in sides]
        if all(value.is_number for value in values) and not (
            all(value.is_real for value in values) and relation.func(*values)
        ):
            raise InputError(f"{_written(relation)} must hold, but fails at the values given.")
        if not all(side.is_number for side in sides):
            found = relation.func(*sides, evaluate=False)
            self.conditions += [found] * (found not in self.conditions)

    def _signs(self, formulas: Sequence[sympy.Expr], in_logs: bool) -> Signs:
        exprs = [*map(self.early, formulas), *self.conditions]
        found = [e for expr in exprs for e in reading.exponents(expr, self.over, in_logs)]
        found = [substituted(exponent, self.numbers) for exponent in found]
        self.in_exponents = set().union(*(each.free_symbols for each in found))
        gaps = {r: substituted(r.gts - r.lts, self.numbers) for r in self.conditions}
        gaps = {r: g for r, g in gaps.items() if not r.has(*self.over) and g.is_rational_function()}
        linked = _linked(self.in_exponents, list(gaps.values()))
        self._of_exponents = {r: gap for r, gap in gaps.items() if gap.free_symbols & linked}
        field = reading.exponent_field([*found, *self._of_exponents.values()])
        facts = [(field.from_expr(gap), _strict(r)) for r, gap in self._of_exponents.items()]
        return Signs(field, facts)

    def _learn(self, relation: sympy.Rel) -> None:
        if relation.lts.is_number and relation.lts <= 0:
            return
        sides = [side for side in relation.args if side.is_Add or side.is_zero]
        if sides and (
            relation in self._of_exponents or not relation.free_symbols - {*self.numbers}
        ):
            return  # such as 1 - 2 alpha < 0, which is not about orders
        if relation.gts.is_number and relation.gts <= 0:
            raise InputError("every symbol is positive; compare two positive things.")
        ratio = self.reader.order(relation.lts / relation.gts, constants=True)
        if len(ratio) != 1:
            raise InputError(
                "up to constants this says that one of several comparisons holds. State one."
            )
        for term in ratio[0]:
            if any(p in term.powers for p in self.over):
                self.ranges.append(term)
            else:
                self.facts.known.append(AtMostOne(term, _strict(relation)))

    def _default_range(self, p: sympy.Symbol) -> None:
        """p >= 1, unless it has a lower end of its own."""
        own = [end for end in self.ranges if end.powers.keys() & self.over == {p}]
        signs = [self.reader.signs.needed(end.powers[p], p) for end in own]
        if -1 in signs or any(r.gts == p and r.lts.is_number for r in self.conditions):
            return
        if any(self.facts.imply(AtMostOne(end.solved(p))) for end in own):
            raise InputError(
                f'{p} is at least 1 by default, which leaves it no room. Assume "{p} > 0" too.'
            )
        self.ranges.append(Monomial({p: -self.reader.signs.field.one}))
        self.conditions.append(sympy.Ge(p, 1, evaluate=False))

    def facts_within_ranges(self) -> Facts:
        facts = Facts(self.reader.signs)
        facts.known = [*self.facts.known, *map(AtMostOne, self.ranges)]
        return facts

    def check_functions(self, order: Order) -> None:
        """Refuses the logarithms and exponentials that the order would misstate."""
        facts = self.facts_within_ranges()
        for log, inner in self.reader.logs.items():
            if not log.has(*self.over):
                self.reader.taken_as_positive[log] = None
            elif not all(any(facts.imply(AtMostOne(t**-1)) for t in b) for b in inner):
                x = readable(log.args[0])
                raise InputError(
                    f'log({x}) may be negative. Assume "{x} >= 1", or write log(e + {x}).'
                )
        leaves = (leaf for term in orders.terms_of(order) for leaf in term.leaves)
        sizes = set().union(*(leaf.free_symbols for leaf in leaves)) - self.numbers.keys()
        for rate, exponential in self.reader.rates.items():
            if clash := sorted(rate.free_symbols & (sizes | _SAMPLE_SIZES), key=str):
                raise InputError(
                    f"{checks.shown(readable(exponential))} is out of reach: {clash[0]} is a size, "
                    "and the factor in an exponential must be a constant. Rename the whole "
                    f"argument as the resolution, or rename {clash[0]} there if it is a constant."
                )
        if self.reader.rates:
            for relation in (r for r in self.conditions if r.has(*self.over)):
                if any(side.is_Add and not reading.is_whole(side) for side in relation.args):
                    raise InputError(
                        f"{_written(relation)} has a sum, but with an exponential the ends of a "
                        "range must be exact. Give the end a name."
                    )

    def value(self, form: Form, as_sum: bool = False) -> sympy.Expr:
        """The familiar sum has bare logarithms, unless one is a number, which may be below 1."""
        logs = (each for term in orders.terms_of(form.order) for each in term.logs)
        bare = as_sum and not any(self.late(each.inner.expr()).is_number for each in logs)
        return self.late(form.expr(as_sum, bare))

    def notes(self) -> list[Sentence]:
        words = "Constant factors are dropped, such as {}. To keep one, name it and give its value."
        return [Sentence(words, (number.evalf(),)) for number in list(self.reader.dropped)[:1]]

    def assumptions(self) -> list[Sentence]:
        for atom in self.reader.taken_as_positive:
            if not any(r.gts == atom and is_positive(r.lts) for r in self.conditions):
                self.require(sympy.Gt(atom, 0, evaluate=False))
        values = [sympy.Eq(*pair, evaluate=False) for pair in self.settings.items()]
        open_ones = [r for r in self.conditions if r.free_symbols - self.numbers.keys()]
        constants = sorted(self.in_exponents, key=str)
        return [
            *Sentence.listing("The values are", values),
            *Sentence.listing("It is assumed that", open_ones),
            Sentence(
                "Every symbol without a value is positive. Values and comparisons hold up to "
                "constant factors."
            ),
            *Sentence.listing("Those factors may depend on", constants),
            *[Sentence(_LOGS)] * bool(self.reader.logs),
            *[Sentence(_ENDS)] * bool(self.reader.rates),
        ]


def _strict(relation: sympy.Rel) -> bool:
    return relation.rel_op in ("<", ">")
