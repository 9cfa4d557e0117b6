"""The familiar form of a result: its order without the terms of the unusual regimes."""

from collections.abc import Collection, Sequence

from vantrees.symbolic.rates import orders
from vantrees.symbolic.rates.elimination import Minimum, Row
from vantrees.symbolic.rates.facts import Facts
from vantrees.symbolic.rates.inequalities import AtMostOne
from vantrees.symbolic.rates.monomials import Monomial
from vantrees.symbolic.rates.orders import Branch, Order


def inside_ranges(minima: Sequence[Minimum], facts: Facts) -> Order:
    """Equal to the minimum wherever the best resolutions lie inside their ranges."""
    branches = _leading(minima, facts)
    usual = [
        [row for row in rows if not (row.ends and any(row.terms < other.terms for other in rows))]
        for rows in branches
    ]
    return _thinned(branches, usual, facts)


def beyond_prior(minima: Sequence[Minimum], prior: Collection[Monomial], facts: Facts) -> Order:
    """Equal to the minimum wherever the data outweigh the prior."""
    branches = _leading(minima, facts)
    usual = [[row for row in rows if not row.terms.issubset(prior)] or rows for rows in branches]
    return _thinned(branches, usual, facts)


def _leading(minima: Sequence[Minimum], facts: Facts) -> list[list[Row]]:
    """The rows that lead in their case, for the cases that lead."""
    cases = orders.leading_branches(tuple(dict.fromkeys(each.value for each in minima)), facts)
    terms = {value: orders.pruned((value,), facts)[0] for value in cases}
    return [
        [row for row in each.rows if row.monomial in terms[each.value]]
        for each in minima
        if each.value in terms
    ]


def _thinned(whole: Sequence[list[Row]], usual: Sequence[list[Row]], facts: Facts) -> Order:
    """A branch that loses a term may sink below a usual term of another, and hide its regime."""
    pairs = [(_terms(rows), _terms(kept)) for rows, kept in zip(whole, usual, strict=True)]

    def needed(term: Monomial, kept: Branch) -> bool:
        return any(
            facts.possible(
                AtMostOne(ratio, True)
                for ratio in (leader / term, *(t / leader for t in (*kept, *others) if t != leader))
            )
            for others, leaders in pairs
            if term not in others
            for leader in leaders
            if leader not in kept
        )

    return orders.smaller(
        (tuple(term for term in terms if term in kept or needed(term, kept)),)
        for terms, kept in pairs
    )


def _terms(rows: Sequence[Row]) -> Branch:
    return tuple(dict.fromkeys(row.monomial for row in rows))
