"""A table's rows as a design: which rows count, at which site, and under which names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import choosing, spelt
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.tables import disclosure, header
from vantrees.tables.audit import SiteAudit, TableAudit
from vantrees.tables.cells import Indices, Labels
from vantrees.tables.layout import INTERCEPT, Layout
from vantrees.tables.sheet import Sheet
from vantrees.tables.source import secret_of

ONLY_SITE = "all rows"
LARGEST_BLOCK = 2**24  # cells that are written out at a time


class SiteSpan(NamedTuple):
    """`span` of the design's rows gives the site's second moments: all, if it has none."""

    audit: SiteAudit
    span: slice

    @property
    def n(self) -> int:
        """The units of privacy."""
        return self.audit.kept if self.audit.people is None else self.audit.people


class DesignMatrix:
    """The `values` of the complete rows, site by site: the table's rows in the given `order`."""

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        _check_roles(sheet, layout)
        self.layout = layout
        declared = {
            j for name in layout.categorical for j in header.matches(name, layout.covariates)
        }
        self.values = {
            name: sheet.column(name).covariate(place in declared)
            for place, name in enumerate(layout.covariates)
        }
        labels = {name: sheet.column(name).identifiers() for name in layout.identifiers}
        gaps = {name: _gaps(column) for name, column in (labels | self.values).items()}
        complete = _complete(gaps, sheet, layout.missing)
        self.values = {name: _seen(name, column, complete) for name, column in self.values.items()}
        self.slopes = {name: _slopes(name, column) for name, column in self.values.items()}
        self.width = (layout.intercept != "none") + sum(map(len, self.slopes.values()))
        self._check_size(len(complete))
        self.subjects = labels[layout.subject].codes if layout.subject else None
        one_site = Labels(np.zeros(len(complete), np.intp), [ONLY_SITE], [])
        sites = labels[layout.site] if layout.site else one_site
        sheet.release()
        self.order = self._sort(sites, complete)
        self.sites = list(self._sites(sites, complete))
        categories = {name: c for name, c in self.values.items() if isinstance(c, Labels)}
        notes = [note for column in (labels | categories).values() for note in column.notes]
        audits = [site.audit for site in self.sites]
        self.audit = TableAudit(
            len(complete),
            tuple(disclosure.without_telling_constants(audits, self.values)),
            {name: count for name, gap in gaps.items() if (count := int(gap.sum()))},
            {name: column.names[0] for name, column in categories.items()},
            (*notes, *self._shared_subjects(sites)),
        )

    def people(self, span: slice | Indices) -> Indices | None:
        """Whose each of these rows is."""
        return None if self.subjects is None else self.subjects[self.order[span]]

    def blocks(self, span: slice) -> Sequence[slice | Indices]:
        """The span in parts that fit in memory. A person's rows stay together."""
        height = LARGEST_BLOCK // self.width
        if span.stop - span.start <= height:
            return [span]
        places = np.arange(span.start, span.stop)
        people = places if self.subjects is None else self.subjects[self.order[span]]
        order = np.argsort(people, kind="stable")
        starts = np.unique(np.searchsorted(people[order], people[order[::height]]))
        return np.split(places[order], starts[1:])

    def secret(self) -> bytes:
        columns = (c.codes if isinstance(c, Labels) else c for c in self.values.values())
        sites = [(s.audit.name, s.audit.complete, s.audit.kept, s.n) for s in self.sites]
        return secret_of(sites, columns, self.people(slice(None)))

    def rows(self, span: slice | Indices) -> Array:
        """Each has a 1 for the intercept, if there is one, and then an entry for each slope."""
        rows = np.ones((len(self.order[span]), self.width), order="F")
        end = int(self.layout.intercept != "none")
        for name, column in self.values.items():
            start, end = end, end + len(self.slopes[name])
            if isinstance(column, Labels):
                rows[:, start:end] = column.codes[span, None] == np.arange(1, len(column.names))
            else:
                rows[:, start] = column[span]
        return rows

    def _sort(self, sites: Labels, complete: NDArray[np.bool]) -> Indices:
        """Put the `values` in order, one at a time, so that each reuses the last one's memory."""
        # Incomplete rows go last. NumPy sorts small whole numbers by radix, several times faster.
        last, count = len(sites.names), np.count_nonzero(complete)
        keys = np.where(complete, sites.codes, last).astype(np.min_scalar_type(last))
        order = np.argsort(keys, kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        for name, column in self.values.items():
            if isinstance(column, Labels):
                self.values[name] = column._replace(codes=column.codes[order[:count]])
            else:
                ordered = np.empty_like(column)
                ordered[places] = column  # this suits the cache better than fetching
                self.values[name] = ordered[:count]
        return order[:count]

    def _sites(self, sites: Labels, complete: NDArray[np.bool]) -> Iterator[SiteSpan]:
        def tally(codes: Indices) -> list[int]:
            return [int(x) for x in np.bincount(codes + 1, minlength=len(sites.names) + 1)[1:]]

        kept = complete if self.layout.missing != "complete" else sites.codes >= 0
        people: Sequence[int | None] = [None] * len(sites.names)
        seen = tally(sites.codes[complete])
        if self.subjects is not None:
            kept = kept & (self.subjects >= 0)
            people = tally(self._memberships(sites, kept) % len(sites.names))
            seen = tally(self._memberships(sites, complete) % len(sites.names))
        start = 0
        counts = (tally(sites.codes[part]) for part in (slice(None), complete, kept))
        for name, rows, whole, counted, units, size in zip(
            sites.names, *counts, people, seen, strict=True
        ):
            span = slice(start, start := start + whole)
            small = size < LEAST_PEOPLE
            constant = None if small else dict(self._constants(span))
            name = checks.label("the name of a site", name)
            audit = SiteAudit(name, rows, whole, counted, units, small, constant)
            yield SiteSpan(audit, span if whole else slice(0, len(self.order)))

    def _constants(self, span: slice) -> Iterator[tuple[str, float | str]]:
        for name, column in self.values.items():
            cells: NDArray[Any] = (column.codes if isinstance(column, Labels) else column)[span]
            if (cells == (first := cells[0])).all():
                yield name, column.names[first] if isinstance(column, Labels) else float(first)

    def _memberships(self, sites: Labels, rows: NDArray[np.bool]) -> Indices:
        """Each pair of a subject and a site among these rows, once, as a single number."""
        assert self.subjects is not None
        return np.unique(self.subjects[rows] * len(sites.names) + sites.codes[rows])

    def _shared_subjects(self, sites: Labels) -> Iterator[str]:
        if self.subjects is None:
            return
        pairs = self._memberships(sites, (self.subjects >= 0) & (sites.codes >= 0))
        if shared := int((np.bincount(pairs // len(sites.names)) > 1).sum()):
            yield (
                f"Values of {self.layout.subject} occur at several sites ({shared:,} of them). "
                "They are read as different people: the bound needs each person at one site."
            )

    def _check_size(self, rows: int) -> None:
        if not self.width:
            raise InputError("there is nothing to estimate: each category has only one level.")
        if self.width > limits.DENSE_PARAMETERS or rows * self.width > limits.DESIGN_CELLS:
            widest = max(self.slopes, key=lambda name: len(self.slopes[name]), default=INTERCEPT)
            raise InputError(
                f"the design has {rows:,} rows and {self.width:,} columns; the limits are "
                f"{limits.DENSE_PARAMETERS:,} columns and {limits.DESIGN_CELLS:.0e} cells. Use "
                f"fewer rows, covariates or levels: {widest} takes the most columns."
            )


def _check_roles(sheet: Sheet, layout: Layout) -> None:
    taken = {header.position(name, sheet.names) for name in layout.identifiers}
    for name in layout.covariates:
        if (place := header.position(name, sheet.names)) in taken:
            raise InputError(
                f"the column {name!r} is used twice. List it once in covariates, and not if it is "
                "the site or the subject. For an effect of each site, set "
                f"{choosing('intercept', 'site')}."
            )
        taken.add(place)


def _gaps(column: Array | Labels) -> NDArray[np.bool]:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def _complete(
    gaps: Mapping[str, NDArray[np.bool]], sheet: Sheet, policy: str | None
) -> NDArray[np.bool]:
    complete = np.ones(len(sheet.cells), bool)
    for gap in gaps.values():
        complete &= ~gap
    if complete.all() or (policy and complete.any()):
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


def _seen(name: str, column: Array | Labels, complete: NDArray[np.bool]) -> Array | Labels:
    """A category with only the levels of the complete rows."""
    if not isinstance(column, Labels):
        return column
    seen, counts = np.unique(column.codes[complete], return_counts=True)
    names = [checks.label("a level of a category", column.names[code]) for code in seen]
    lone = [
        f"In {name}, only one row has {checks.shown(names[place])}. Check its spelling."
        for place in np.flatnonzero(counts == 1)[:1]
    ]
    return Labels(np.searchsorted(seen, column.codes), names, column.notes + lone)


def _slopes(name: str, column: Array | Labels) -> list[str]:
    """A category has one for each level after the first, which is the reference."""
    return (
        [f"{name}[{level}]" for level in column.names[1:]] if isinstance(column, Labels) else [name]
    )
