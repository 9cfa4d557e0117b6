"""What is known of the sizes, such as n >= 1, and what follows from it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product

from vantrees.symbolic.rates import logarithms
from vantrees.symbolic.rates.inequalities import AtMostOne, Signs, System
from vantrees.symbolic.rates.monomials import ONE, Exp, Log, Monomial


class Facts:
    def __init__(self, signs: Signs) -> None:
        self.signs, self._system = signs, System(signs.of)
        self.known: list[AtMostOne] = []

    @property
    def exhausted(self) -> bool:
        return self._system.effort < 0

    def possible(self, inequalities: Iterable[AtMostOne]) -> bool:
        """With logarithms, false only shows that the strict ones cannot hold by wide margins."""
        rows = list(inequalities)
        if self._by_powers_alone(rows):
            return True
        rows += [self._plainer(row) for row in rows if row.monomial.logs]
        functions = list(dict.fromkeys(f for row in rows for f in row.monomial.functions))
        rows += [AtMostOne(self._alone(f) ** -1) for f in functions if isinstance(f, Log | Exp)]
        if not self._linear(rows):
            return False
        return not (more := list(self._in_order(rows))) or self._linear(rows + more)

    def imply(self, claim: AtMostOne, given: Iterable[AtMostOne] = ()) -> bool:
        return not self.possible([*given, claim.negated()])

    def _linear(self, rows: Sequence[AtMostOne]) -> bool:
        rows = [*self.known, *rows]
        numbers = sorted({atom for row in rows for atom in row.monomial.numbers})
        ladder = [ONE, *map(self._alone, numbers)]
        return self._system.possible(
            [*rows, *(AtMostOne(a / b, True) for a, b in pairwise(ladder))]
        )

    def _by_powers_alone(self, rows: Sequence[AtMostOne]) -> bool:
        """Whether they can hold by margins that no logarithm makes up, which is quick to see."""
        if not any(row.monomial.logs for row in rows):
            return False
        powers = [logarithms.without_logs(row.monomial) for row in rows if row.monomial.logs]
        others = [row for row in rows if not row.monomial.logs]
        return self._linear([*others, *(AtMostOne(each, True) for each in powers)])

    def _alone(self, atom: object) -> Monomial:
        return Monomial({atom: self.signs.field.one})

    def _plainer(self, row: AtMostOne) -> AtMostOne:
        """L(x) may be of the order of L(y) though x is far above y."""
        simplify = logarithms.plainer if row.strict else logarithms.without_own_logs
        return AtMostOne(simplify(row.monomial, self.signs), row.strict)

    def _in_order(self, rows: Sequence[AtMostOne]) -> Iterator[AtMostOne]:
        """L(x) <= L(y) where the rows give x <= y, and would gain from it. L(1) is of order 1."""
        signs = [
            (each, self.signs.of(row.monomial.powers[each]))
            for row in rows
            for each in row.monomial.logs
        ]
        below, above = (dict.fromkeys(f for f, own in signs if own == sign) for sign in (-1, 1))
        rows = [row for row in rows if logarithms.without_logs(row.monomial) != ONE]
        limits = [(ONE, ONE), *((each.inner, self._alone(each)) for each in above)]
        for log, (y, log_y) in product(below, limits):
            denied = [*rows, AtMostOne(y / log.inner, True)]
            if y != log.inner and not self._by_powers_alone(denied) and not self._linear(denied):
                yield AtMostOne(self._alone(log) / log_y)
