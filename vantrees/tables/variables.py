"""The columns behind a regression's terms, and the rows that have them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import choosing, spelt
from vantrees.tables import header, terms
from vantrees.tables.cells import Labels
from vantrees.tables.sheet import Sheet

Variable = Array | Labels


def terms_of(sheet: Sheet, others: Mapping[str, str]) -> dict[str, terms.Term]:
    """Each column has one spelling in them. `others` are more columns, by their role."""
    layout = sheet.layout
    labels = {"subject": layout.subject, "site": layout.site}  # each person may be a site
    taken = {header.position(name, sheet.names): role for role, name in labels.items() if name}
    for role, name in {"weight": layout.weight, **others}.items():
        if name and taken.setdefault(place := header.position(name, sheet.names), role) != role:
            raise InputError(f"the column {name!r} is both the {taken[place]} and the {role}.")
    spellings: dict[int, str] = {}
    for name in filter(sheet.has, layout.covariates):
        if (place := header.position(name, sheet.names)) in spellings:
            raise InputError(f"the column {name!r} is used twice. List it once in covariates.")
        spellings[place] = name
    found: dict[frozenset[str], terms.Term] = {}
    for term in terms.parsed(layout.covariates, sheet.has).values():
        places = [header.position(name, sheet.names) for name in term]
        own = tuple(map(spellings.setdefault, places, term))
        found.setdefault(frozenset(own), own)
    for place in spellings.keys() & taken.keys():
        if taken[place] != "follow_up":
            advice = f" For an effect of each site, set {choosing('intercept', 'site')}."
            raise InputError(
                f"the column {spellings[place]!r} is used twice. Leave it out of covariates, since "
                f"it is the {taken[place]}.{advice * (taken[place] == 'site')}"
            )
    return {":".join(term): term for term in found.values()}


def read(sheet: Sheet, names: list[str]) -> dict[str, Variable]:
    declared = {place for name in sheet.layout.categorical for place in header.matches(name, names)}
    return {name: sheet.column(name).covariate(at in declared) for at, name in enumerate(names)}


def cells(column: Variable) -> NDArray[Any]:
    return column.codes if isinstance(column, Labels) else column


def gaps(column: Variable) -> NDArray[np.bool]:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def complete_rows(gaps: Mapping[str, NDArray[np.bool]], sheet: Sheet) -> NDArray[np.bool]:
    complete = np.ones(len(sheet.cells), bool)
    for gap in gaps.values():
        complete &= ~gap
    if complete.all() or (sheet.layout.missing and complete.any()):
        return complete
    worst = max(gaps, key=lambda name: gaps[name].sum())
    found = (
        f"{worst} is empty or marked as missing in {gaps[worst].sum():,} of {len(complete):,} "
        f"rows, first in {sheet.column(worst).row(int(gaps[worst].argmax()))}."
    )
    if not complete.any():
        raise InputError(f"no row is complete: {found} Leave out such columns.")
    raise InputError(
        f'{found} Set {spelt("missing")}: "drop" bounds the analyses that drop incomplete '
        'rows, and "complete" counts those rows as if they were observed.'
    )


def categories(
    values: Mapping[str, Variable], complete: NDArray[np.bool], sheet: Sheet
) -> dict[str, Labels]:
    """With only the levels of the complete rows, and the reference first."""
    found = {
        name: _seen(name, column, complete, sheet.weights)
        for name, column in values.items()
        if isinstance(column, Labels)
    }
    chosen = sheet.layout.reference or {}
    for name in chosen:
        if header.matches(name, list(values)) and not header.matches(name, list(found)):
            raise InputError(
                f"{name!r} in reference holds numbers. List it under {spelt('categorical')}."
            )
    for name, level in terms.references(chosen, {k: v.names for k, v in found.items()}).items():
        codes, names, notes = found[name]
        first = names.index(level)
        codes = np.where(codes == first, 0, codes + (codes < first))
        found[name] = Labels(codes, [level, *names[:first], *names[first + 1 :]], notes)
    return found


def _seen(name: str, column: Labels, complete: NDArray[np.bool], weights: Array | None) -> Labels:
    seen, counts = np.unique(column.codes[complete], return_counts=True)
    names = [checks.label("a level of a category", column.names[code]) for code in seen]
    lone = [
        f"In {name}, only one row has {checks.shown(names[place])}. Check its spelling."
        for place in np.flatnonzero((counts == 1) & (weights is None))[:1]
    ]
    return Labels(np.searchsorted(seen, column.codes), names, column.notes + lone)
