"""The assumptions of a derivation: values, signs of exponents, sizes, and ranges of resolutions."""

from collections.abc import Sequence

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic.formula.values import Values, is_positive, substituted
from vantrees.symbolic.printing import readable
from vantrees.symbolic.rates import orders, reading
from vantrees.symbolic.rates.facts import Facts
from vantrees.symbolic.rates.inequalities import AtMostOne, Signs
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Form, Order
from vantrees.symbolic.rates.reading import OrderReader
from vantrees.symbolic.rates.results import Sentence
from vantrees.symbolic.rates.statements import check_signs, linked_to, settings_of, written

_SAMPLE_SIZES = set(sympy.symbols("m n N"))
_BANDWIDTH = 'h is at least 1 by default. For a bandwidth, assume "0 < h <= 1".'
_LOGS = "A logarithm in the formula counts as at least 1."
_ENDS = "They may also depend on the constants in an exponential, but a range's ends are exact."


class Givens:
    """A number such as n = 1000 would be dropped as a constant, so it goes in only at the end."""

    def __init__(
        self,
        formulas: Sequence[sympy.Expr],
        over: Sequence[sympy.Symbol],
        stated: Sequence[sympy.Rel],
    ) -> None:
        self.settings = settings_of(stated)
        check_signs(self.settings, [*formulas, *stated])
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
        self.from_one: list[sympy.Symbol] = []  # by default
        for relation in self.conditions:
            with inside(written(relation)):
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
            raise InputError(f"{written(relation)} must hold, but fails at the values given.")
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
        linked = linked_to(self.in_exponents, list(gaps.values()))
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
        self.from_one.append(p)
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
            ties = [r for r in self.conditions if not r.has(*self.over)]
            if clash := sorted(rate.free_symbols & linked_to(sizes | _SAMPLE_SIZES, ties), key=str):
                raise InputError(
                    f"{checks.shown(readable(exponential))} is out of reach: {clash[0]} is a size, "
                    "and the factor in an exponential must be a constant. Rename the whole "
                    f"argument as the resolution, or rename {clash[0]} there if it is a constant."
                )
        if self.reader.rates:
            for relation in (r for r in self.conditions if r.has(*self.over)):
                if not all(map(reading.is_exact, relation.args)):
                    raise InputError(
                        f"{written(relation)} has a sum, but with an exponential the ends of a "
                        "range must be exact. Give the end a name."
                    )

    def value(self, form: Form, as_sum: bool = False) -> sympy.Expr:
        """The familiar sum has bare logarithms, unless one is a number, which may be below 1."""
        logs = (each for term in orders.terms_of(form.order) for each in term.logs)
        bare = as_sum and not any(self.late(each.inner.expr()).is_number for each in logs)
        return self.late(form.expr(as_sum, bare))

    def notes(self) -> list[Sentence]:
        words = "Constant factors are dropped, such as {}. To keep one, name it and give its value."
        found = [Sentence(words, (number.evalf(),)) for number in list(self.reader.dropped)[:1]]
        return found + [Sentence(_BANDWIDTH)] * any(p.name == "h" for p in self.from_one)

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
            *[Sentence(_ENDS)] * bool(self.reader.rates),
            *[Sentence(_LOGS)] * bool(self.reader.logs),
        ]


def _strict(relation: sympy.Rel) -> bool:
    return relation.rel_op in ("<", ">")
