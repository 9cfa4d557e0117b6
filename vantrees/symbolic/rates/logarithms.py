"""Logarithms of monomials, up to constants. L(x) = log(e + x) is of the order of max(1, log x)."""

import math

from vantrees.symbolic.rates.inequalities import Signs
from vantrees.symbolic.rates.monomials import ONE, Atom, Exponent, Log, Monomial, remembered

NOTICEABLE = 10  # a constant factor of this size is not dropped in silence


@remembered
def log(inner: Monomial, signs: Signs) -> Monomial:
    """One spelling for L(x), L(x^t) with t > 0, and L(x L(x)^k), which are of one order."""
    inner = without_own_logs(inner, signs)
    if all(isinstance(atom, Log) and signs.of(e) == -1 for atom, e in inner.powers.items()):
        return ONE
    return Monomial({Log(shortest_power(inner, signs)): signs.field.one})


@remembered
def without_own_logs(monomial: Monomial, signs: Signs) -> Monomial:
    """x^t for x^t L(x)^j L(L(x))^k. The two are large together, small together, and have one L."""
    for first in (each for own in monomial.logs for each in tower(own)):
        rest = Monomial({a: e for a, e in monomial.powers.items() if first not in tower(a)})
        atom, own = next(iter(first.inner.powers.items()))
        power = atom in rest.powers and rest.powers[atom] / own
        if power and signs.of(power) and first.inner**power == rest:
            return without_own_logs(rest, signs)
    return monomial


@remembered
def without_logs(monomial: Monomial) -> Monomial:
    return Monomial({a: e for a, e in monomial.powers.items() if not isinstance(a, Log)})


def tower(atom: Atom) -> list[Log]:
    """L(L(x)) and L(x), for L(L(x))."""
    if not isinstance(atom, Log):
        return []
    inner, *more = atom.inner.powers
    is_plain = not more and atom.inner.powers[inner] == 1
    return [atom, *(tower(inner) if is_plain else [])]


def plainer(ratio: Monomial, signs: Signs) -> Monomial:
    """It is small where the ratio is, and the ratio is bounded where it is at most 1."""
    ratio = without_own_logs(ratio, signs)
    if len(ratio.logs) == len(ratio.powers) == 2 and not sum(ratio.powers.values()):
        first, second = ratio.logs
        if sign := signs.of(ratio.powers[first]):
            return (first.inner / second.inner) ** sign
    return ratio


def replaced(monomial: Monomial, atom: Atom, value: Monomial, signs: Signs) -> Monomial:
    """Also inside its logarithms and exponentials."""
    functions = [each for each in monomial.functions if atom in each.inner.leaves]
    found = Monomial({a: e for a, e in monomial.powers.items() if a not in functions})
    found = found.replaced(atom, value)
    for function in functions:
        inner, power = replaced(function.inner, atom, value, signs), monomial.powers[function]
        if isinstance(function, Log):
            found *= log(inner, signs) ** power
        elif inner != ONE or _is_noticeable(power):
            found *= Monomial({function.of(inner): power})
    return found


def _is_noticeable(rate: Exponent) -> bool:
    """exp(rate) is a constant, but one that is known to be far from 1 is better kept."""
    number = rate.as_expr()
    return bool(number.is_number and abs(number) > math.log(NOTICEABLE))


def shortest_power(monomial: Monomial, signs: Signs) -> Monomial:
    """Of its positive powers, the one that is shortest to write."""
    roots = [monomial.root(e) ** sign for e in monomial.powers.values() if (sign := signs.of(e))]
    cleared = [
        root ** math.lcm(*(e.denom.content() for e in root.powers.values())) for root in roots
    ]
    return min(roots + cleared, key=_length, default=monomial)


def _length(monomial: Monomial) -> tuple[int, str]:
    written = sorted(map(_unsigned, monomial.powers.values()))
    return sum(map(len, written)), "".join(written)


@remembered
def _unsigned(exponent: Exponent) -> str:
    return str(exponent).lstrip("-")
