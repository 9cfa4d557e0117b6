"""The terms of a regression: a variable, or a product such as arm:age. No text is evaluated."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from itertools import combinations, product

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables import header
from vantrees.tables.cells import label_of

Term = tuple[str, ...]


def parsed(covariates: Iterable[str], is_variable: Callable[[str], bool]) -> dict[str, Term]:
    """By name. As in R, a*b stands for a, b and a:b. A variable's own name is never taken apart."""
    found: dict[frozenset[str], Term] = {}
    for text in covariates:
        for term in [(text,)] if is_variable(text) else _expanded(text):
            if len(key := frozenset(map(checks.folded, term))) < len(term):
                raise InputError(
                    f"{checks.shown(text)} in covariates multiplies a variable by itself. A power "
                    "needs a column of its own."
                )
            found.setdefault(key if term[1:] else frozenset(term), term)
    return {":".join(term): term for term in found.values()}


def variables(terms: Mapping[str, Term]) -> list[str]:
    return list(dict.fromkeys(name for term in terms.values() for name in term))


def spellings(covariates: Collection[str]) -> list[str]:
    """All that may be a variable's name, before the variables are known."""
    parts = (part.strip() for text in covariates for part in re.split("[:*]", text))
    return list(dict.fromkeys([*covariates, *filter(None, parts)]))


def among(covariates: Collection[str], names: Sequence[str]) -> list[str]:
    """The variables, in a table whose columns have these `names`."""
    return variables(parsed(covariates, lambda name: bool(header.matches(name, names))))


def slopes(term: Term, levels: Mapping[str, Sequence[str]]) -> list[str]:
    """The coefficients' names. `levels` has each category's, but for its reference."""
    each = [[f"{v}[{level}]" for level in levels[v]] if v in levels else [v] for v in term]
    if (count := reduce(int.__mul__, map(len, each))) > limits.DENSE_PARAMETERS and term[1:]:
        raise InputError(
            f"{':'.join(term)} takes {count:,} coefficients; the limit is "
            f"{limits.DENSE_PARAMETERS:,}. Use fewer levels."
        )
    return list(map(":".join, product(*each)))


def references(given: object, levels: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The chosen reference levels, in the spelling of `levels`, which has each category's."""
    if not isinstance(given, Mapping):
        raise InputError('reference must be a table by category, such as { stage = "II" }.')
    chosen, names = {}, list(levels)
    for name, level in given.items():
        if not (found := header.matches(name, names)):
            hint = checks.suggestion(name, names) if names else "Remove it."
            raise InputError(f"{checks.shown(name)} in reference is not a category. {hint}")
        own = levels[names[found[0]]]
        if not (places := header.matches(label_of(level), own)):
            hint = checks.suggestion(level, own)
            raise InputError(f"reference: {name} has no level {checks.shown(level)}. {hint}")
        chosen[names[found[0]]] = own[places[0]]
    return chosen


def columns(factors: Iterable[Array]) -> Array:
    """A term's, in the order of its `slopes`, from those of its variables along the last axis."""
    return reduce(lambda x, y: (x[..., None] * y[..., None, :]).reshape(*x.shape[:-1], -1), factors)


def _expanded(text: str) -> list[Term]:
    groups = [tuple(name.strip() for name in group.split(":")) for group in text.split("*")]
    names = [name for group in groups for name in group]
    if not all(names) or len(names) > limits.INTERACTION:
        raise InputError(
            f"cannot read {checks.shown(text)} in covariates. Write an interaction of up to "
            f"{limits.INTERACTION} variables as arm:age, or with its main effects as arm*age."
        )
    sizes = range(1, len(groups) + 1)
    return [sum(chosen, ()) for size in sizes for chosen in combinations(groups, size)]
