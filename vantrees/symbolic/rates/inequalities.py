"""Linear inequalities and the signs of exponents, by Fourier-Motzkin elimination.

Where an answer cannot be proved, it is the one that leaves a formula as it stands.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Sized
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import sympy

from vantrees.base.errors import InputError
from vantrees.symbolic.rates.monomials import ONE, Atom, Exponent, Monomial

MOST_ROWS = 400
EFFORT = 250_000  # rows looked at in one derivation, a few seconds' work
NEW_LOGARITHMS = 150  # what a new row with logarithms counts as, since its exponents grow long


class AtMostOne(NamedTuple):
    """monomial <= 1, or < 1 if `strict`."""

    monomial: Monomial
    strict: bool = False

    def negated(self) -> "AtMostOne":
        return AtMostOne(self.monomial**-1, not self.strict)


# The rows in which an atom's exponent has no known sign, is positive, and is negative.
Column = tuple[list[AtMostOne], list[AtMostOne], list[AtMostOne]]


class UnknownSignError(InputError):
    """The answer depends on the sign of an exponent, which the assumptions leave open."""


class System:
    """A test of whether inequalities can hold together."""

    def __init__(self, sign: Callable[[Exponent], int | None]) -> None:
        self.effort = EFFORT
        # The atoms are numbered, since SymPy's objects are slow to hash. No known sign is 0.
        self._atoms: dict[Atom, int] = defaultdict(lambda: len(self._atoms))
        self._sign, self._signs = sign, cache(self._of_new)

    def _of_new(self, monomial: Monomial) -> dict[int, int]:
        self.effort -= NEW_LOGARITHMS if monomial.logs else 0
        return {self._atoms[a]: self._sign(e) or 0 for a, e in monomial.powers.items()}

    def possible(self, inequalities: Iterable[AtMostOne]) -> bool:
        """False only if they are proved to contradict each other."""
        rows = {row: 1 << place for place, row in enumerate(inequalities)}  # a bit for each parent
        eliminated = 0
        while (ONE, True) not in rows:
            self.effort -= len(rows)
            columns: dict[int, Column] = defaultdict(lambda: ([], [], []))
            for row in rows:
                for number, sign in self._signs(row.monomial).items():
                    columns[number][sign].append(row)
            if not columns or self.effort < 0:
                return True
            number = min(columns, key=lambda number: _cost(*columns[number]))
            atom, (unknown, rising, falling) = list(self._atoms)[number], columns[number]
            eliminated += 1
            # A row whose exponent has no known sign is left out, which only admits more points.
            gone = {row: rows.pop(row) for row in (*unknown, *rising, *falling)}
            for up, down in product(rising, falling):
                if len(rows) > MOST_ROWS:
                    return True
                parents = gone[up] | gone[down]
                if parents.bit_count() <= eliminated + 1:  # Chernikov's rule
                    joined = down.monomial.solved(atom) / up.monomial.solved(atom)
                    rows.setdefault(AtMostOne(joined, up.strict or down.strict), parents)
        return False


def _cost(unknown: Sized, rising: Sized, falling: Sized) -> tuple[int, int]:
    return len(unknown), (len(rising) - 1) * (len(falling) - 1)


class Signs:
    """Signs of exponents, where every symbol is positive and each of `facts` is at least 0.

    A fact is an exponent and whether it is strictly positive.
    """

    def __init__(self, field: Any, facts: Iterable[tuple[Exponent, bool]]) -> None:
        self.field = field
        self.facts = [
            (fact.numer * (_plain_sign(fact.denom) or fact.denom), strict) for fact, strict in facts
        ]
        self._system = System(lambda number: 1 if number > 0 else -1)
        self.of, self._implied = cache(self._of), cache(self._by_facts)
        if not self._possible(self.facts):
            raise InputError(
                "the assumptions contradict each other, since every symbol is positive."
            )

    def _of(self, exponent: Exponent) -> int | None:
        above, below = self._of_polynomial(exponent.numer), self._of_polynomial(exponent.denom)
        return above * below if above and below else None

    def needed(self, exponent: Exponent, of: sympy.Expr) -> int:
        """The sign of the exponent `of` something, or an error that names what to assume."""
        if sign := self.of(exponent):
            return sign
        factors = [f for part in (exponent.numer, exponent.denom) for f, _ in part.factor_list()[1]]
        unknown = next(factor for factor in factors if not self._of_polynomial(factor))
        left = unknown.ring({term: c for term, c in unknown.terms() if c > 0})
        scale = int(left.LC) if len(left) == 1 else 1
        a, b = left.as_expr() / scale, (left - unknown).as_expr() / scale
        raise UnknownSignError(
            f"the answer depends on the sign of {exponent.as_expr()}, an exponent of {of}. "
            f'Assume one of "{a} > {b}" and "{a} < {b}", or give values with {a} = {b}.'
        )

    def _of_polynomial(self, polynomial: Any) -> int | None:
        if sign := _plain_sign(polynomial) or self._implied(polynomial):
            return sign
        content, factors = polynomial.factor_list()
        sign = 1 if content > 0 else -1
        for factor, times in factors:
            sign *= (_plain_sign(factor) or self._implied(factor) or 0) ** times
        return sign or None

    def _by_facts(self, polynomial: Any) -> int | None:
        if (value := polynomial.as_expr()).is_number:  # such as sqrt(2) - 1
            return 1 if value.is_positive else -1 if value.is_negative else None
        if not self.facts:
            return None
        # Taking each product of symbols as an unknown of its own makes the question linear.
        ring = polynomial.ring
        lower = {term: 1 for own in polynomial for term in product(*(range(e + 1) for e in own))}
        multipliers = [ring({term: 1}) for term in lower if sum(term) < max(map(sum, polynomial))]
        facts = [(fact * other, strict) for fact, strict in self.facts for other in multipliers]
        return next(
            (sign for sign in (1, -1) if not self._possible([*facts, (-sign * polynomial, False)])),
            None,
        )

    def _possible(self, facts: Sequence[tuple[Any, bool]]) -> bool:
        rows = [
            AtMostOne(Monomial({term: Fraction(-int(c)) for term, c in fact.terms()}), strict)
            for fact, strict in facts
        ]
        terms = dict.fromkeys(term for row in rows for term in row.monomial.powers)
        positive = [AtMostOne(Monomial({term: Fraction(-1)}), True) for term in terms]
        return self._system.possible(rows + positive)


def _plain_sign(polynomial: Any) -> int | None:
    signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.values()}
    return signs.pop() if len(signs) == 1 else None
