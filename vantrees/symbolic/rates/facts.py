"""What is known of the sizes, such as n >= 1, and what follows from it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations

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
        rows = [*self.known, *inequalities]
        functions = list(dict.fromkeys(f for row in rows for f in row.monomial.functions))
        rows += [
            AtMostOne(self._alone(each) ** -1) for each in functions if isinstance(each, Log | Exp)
        ]
        rows += [self._plainer(row) for row in rows[len(self.known) :] if row.monomial.logs]
        logs = [each for each in functions if isinstance(each, Log)]
        if not self._linear(rows):
            return False
        return not (more := list(self._in_order(logs, rows))) or self._linear(rows + more)

    def imply(self, claim: AtMostOne, given: Iterable[AtMostOne] = ()) -> bool:
        return not self.possible([*given, claim.negated()])

    def _linear(self, rows: Sequence[AtMostOne]) -> bool:
        numbers = sorted({atom for row in rows for atom in row.monomial.numbers})
        ladder = [ONE, *map(self._alone, numbers)]
        return self._system.possible(
            [*rows, *(AtMostOne(a / b, True) for a, b in pairwise(ladder))]
        )

    def _alone(self, atom: object) -> Monomial:
        return Monomial({atom: self.signs.field.one})

    def _plainer(self, row: AtMostOne) -> AtMostOne:
        """L(x) may be of the order of L(y) though x is far above y."""
        simplify = logarithms.plainer if row.strict else logarithms.without_own_logs
        return AtMostOne(simplify(row.monomial, self.signs), row.strict)

    def _in_order(self, logs: Sequence[Log], rows: Sequence[AtMostOne]) -> Iterator[AtMostOne]:
        """L(x) <= L(y) where the rows give x <= y. L(1) is of order 1."""
        pairs = [(ONE, ONE), *((each.inner, self._alone(each)) for each in logs)]
        for (x, log_x), (y, log_y) in permutations(pairs, 2):
            if x != ONE and not self._linear([*rows, AtMostOne(y / x, True)]):
                yield AtMostOne(log_x / log_y)
