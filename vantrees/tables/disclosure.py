"""What would let a reader work out a row of the table, and is therefore not shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.tables.audit import SiteAudit
from vantrees.tables.cells import Indices, Labels


def owners(sites: Sequence[SiteAudit], people: Indices | None) -> Indices:
    """For each complete row, site by site: its site if that is small, and otherwise its person."""
    places = np.repeat(np.arange(len(sites)), [site.complete for site in sites])
    people = np.arange(len(places)) if people is None else people
    is_small = np.array([site.small for site in sites])
    return np.asarray(np.where(is_small[places], -1, people) * len(sites) + places)


def exposed(column: Array | Labels, owner: Indices) -> NDArray[np.bool]:
    """For each of a column's slopes, whether one owner's rows alone set it apart from the rest.

    Such a slope is that owner's own intercept: its error is a function of their other covariates.
    """
    if isinstance(column, Labels):
        one = np.empty(len(column.names), np.intp)
        one[column.codes] = owner
        is_lone = np.bincount(column.codes, owner != one[column.codes]) == 0
        return np.asarray(is_lone[1:] | is_lone[0])  # each level is measured against the first
    usual = column[0], column[np.argmax(owner != owner[0])]
    return np.array([any(_has_one_owner(column, value, owner) for value in usual)])


def _has_one_owner(column: Array, usual: float, owner: Indices) -> bool:
    """Of the rows with another value than the `usual`. The first few mostly show two."""
    for part in slice(100), slice(None):
        found = owner[part][column[part] != usual]
        if (found != found[:1]).any():
            return False
    return len(found) > 0


def without_telling_constants(
    sites: Sequence[SiteAudit], columns: Mapping[str, Array | Labels]
) -> Iterator[SiteAudit]:
    """If a category is constant at every large site, a level that none has is a small site's.

    A column of two numbers, such as 0 and 1, is a category too.
    """
    shown = [site.constant for site in sites if site.constant is not None]
    telling = set()
    for name, column in columns.items():
        if shown and all(name in constant for constant in shown):
            levels = len(column.names if isinstance(column, Labels) else np.unique(column))
            is_category = isinstance(column, Labels) or levels == 2
            if is_category and len({constant[name] for constant in shown}) < levels:
                telling.add(name)
    for site in sites:
        if site.constant and telling:
            site = replace(
                site, constant={k: v for k, v in site.constant.items() if k not in telling}
            )
        yield site
