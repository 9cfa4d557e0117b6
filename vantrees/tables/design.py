"""A table's rows as a design: which rows count, at which site, and under which names."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.tables import disclosure, terms, variables, weights
from vantrees.tables.audit import SiteAudit, TableAudit
from vantrees.tables.cells import Indices, Labels
from vantrees.tables.layout import INTERCEPT, Layout
from vantrees.tables.sheet import Sheet
from vantrees.tables.source import secret_of
from vantrees.tables.variables import Variable, cells

ONLY_SITE = "all rows"
LARGEST_BLOCK = 2**24  # cells that are written out at a time


class Sites(NamedTuple):
    """The sites that keep a row, with their `n` units of privacy among the rows `kept`.

    The `heights` rows of the design from `starts` on give their second moments. Those are their
    `complete` rows, or all if they have none. They belong to so many `people`, and `constant` marks
    the covariates with one value in them.
    """

    names: list[str]
    n: Indices
    kept: Indices
    complete: Indices
    starts: Indices
    heights: Indices
    people: Indices
    small: NDArray[np.bool]
    constant: NDArray[np.bool]


class DesignMatrix:
    """The `values` of the complete rows, site by site: the table's rows in the given `order`."""

    def __init__(
        self, sheet: Sheet, layout: Layout, outcomes: Mapping[str, tuple[str, Array]] = {}
    ) -> None:
        """`outcomes` are more columns that a complete row needs: by role, a name and numbers."""
        self.layout = sheet.layout = layout
        self.terms = variables.terms_of(sheet, {role: x[0] for role, x in outcomes.items()})
        self.values = variables.read(sheet, terms.variables(self.terms))
        labels = {name: sheet.column(name).identifiers() for name in layout.identifiers}
        needed = labels | self.values | dict(outcomes.values())
        gaps = {name: variables.gaps(column) for name, column in needed.items()}
        complete = variables.complete_rows(gaps, sheet)
        del needed
        self.values |= variables.categories(self.values, complete, sheet)
        others = {name: c.names[1:] for name, c in self.values.items() if isinstance(c, Labels)}
        self.slopes = {name: terms.slopes(term, others) for name, term in self.terms.items()}
        self.width = (layout.intercept != "none") + sum(map(len, self.slopes.values()))
        self._check_size(len(complete))
        self.subjects = labels[layout.subject].codes if layout.subject else None
        one_site = Labels(np.zeros(len(complete), np.intp), [ONLY_SITE], [])
        sites = labels[layout.site] if layout.site else one_site
        sheet.release()
        self.order = self._sort(sites, complete)
        self.outcomes = {role: column[self.order] for role, (_, column) in outcomes.items()}
        self.weights = None if sheet.weights is None else sheet.weights[self.order]
        self._check_products()
        self.has_counts = weights.are_counts(sheet.weights)
        self.sites, audits = self._sites(
            sites, complete, sheet.weights if self.has_counts else None
        )
        categories = {name: c for name, c in self.values.items() if isinstance(c, Labels)}
        notes = [note for column in (labels | categories).values() for note in column.notes]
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

    def blocks(self, start: int, height: int) -> Sequence[Indices]:
        """These rows in parts that fit in memory. A person's rows stay together."""
        places, most = np.arange(start, start + height), LARGEST_BLOCK // self.width
        if height <= most:
            return [places]
        people = places if self.subjects is None else self.subjects[self.order[places]]
        order = np.argsort(people, kind="stable")
        starts = np.unique(np.searchsorted(people[order], people[order[::most]]))
        return np.split(places[order], starts[1:])

    def secret(self) -> bytes:
        more = [*self.outcomes.values(), *([] if self.weights is None else [self.weights])]
        columns = [*map(cells, self.values.values()), *more]
        sites = [
            (s.name, s.complete, s.kept, s.kept if s.people is None else s.people)
            for s in self.audit.sites
        ]
        return secret_of(sites, columns, self.people(slice(None)))

    def rows(self, places: Indices) -> Array:
        """Each has a 1 for the intercept, if there is one, and then an entry for each slope.

        `places` may be a stack of lists. Each matrix lies in memory column by column.
        """
        rows = np.empty((*places.shape[:-1], self.width, places.shape[-1])).mT
        rows[..., : (end := int(self.layout.intercept != "none"))] = 1
        for name in self.terms:
            start, end = end, end + len(self.slopes[name])
            rows[..., start:end] = self.columns(name, places)
        return rows

    def columns(self, term: str, places: Indices) -> Array:
        """Those of one term's slopes, in these rows."""
        return terms.columns(_coded(self.values[name], places) for name in self.terms[term])

    def parts(self, term: str, places: Indices) -> Iterable[Variable]:
        """As `columns`, one by one, except that a category stays whole."""
        column = self.values.get(term) if len(self.terms[term]) == 1 else None
        if isinstance(column, Labels):
            return [column._replace(codes=column.codes[places])]
        return self.columns(term, places).T

    def multiples(self, sites: Indices) -> Array:
        """For each of these sites, the slopes' columns that are constant, as multiples of the
        intercept's. The others have a 0."""
        if self.layout.intercept == "none":
            return np.zeros((len(sites), self.width))
        firsts = self.rows(self.sites.starts[sites])
        firsts[:, 0] = 0
        widths = list(map(len, self.slopes.values()))
        marks = dict(zip(self.values, self.sites.constant[sites].T, strict=True))
        constant = [np.all([marks[name] for name in term], axis=0) for term in self.terms.values()]
        firsts[:, 1:] *= np.reshape(constant, (-1, len(sites))).T.repeat(widths, axis=1)
        return firsts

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

    def _sites(
        self, sites: Labels, complete: NDArray[np.bool], sizes: Array | None
    ) -> tuple[Sites, list[SiteAudit]]:
        """Those that keep a row, and an audit of every site. A row stands for `sizes` people."""

        def tally(codes: Indices, sizes: Array | None = None) -> Indices:
            return np.bincount(codes + 1, sizes, len(sites.names) + 1)[1:].astype(np.intp)

        names = [checks.label("the name of a site", name) for name in sites.names]
        counts = complete if self.layout.missing != "complete" else sites.codes >= 0
        if self.subjects is not None:
            counts = counts & (self.subjects >= 0)
        rows, whole, kept = (tally(sites.codes[part]) for part in (slice(None), complete, counts))
        n, seen, everyone = kept, whole, len(self.order)
        people: Sequence[int | None] = [None] * len(names)
        if self.subjects is not None:
            n, seen = (tally(self._memberships(sites, x) % len(names)) for x in (counts, complete))
            people, everyone = n.tolist(), len(np.unique(self.subjects[complete]))
        if sizes is not None:
            n, seen = (tally(sites.codes[part], sizes[part]) for part in (counts, complete))
            people, everyone = n.tolist(), int(seen.sum())
        starts, small = (np.cumsum(whole) - whole) * (whole > 0), seen < LEAST_PEOPLE
        constant = np.zeros((len(names), len(self.values)), bool)
        for place, own in enumerate(map(cells, self.values.values())):
            changes = np.append(False, own[1:] != own[:-1])
            constant[:, place] = not changes.any()
            changes[starts] = False
            constant[whole > 0, place] = ~np.logical_or.reduceat(changes, starts[whole > 0])
        shown: list[dict[str, float | str] | None] = [None] * len(names)
        for place in np.flatnonzero(~small).tolist():
            shown[place] = dict(self._constants(starts[place], constant[place]))
        tallies = rows.tolist(), whole.tolist(), kept.tolist(), people, small.tolist()
        heights, seen = np.where(whole, whole, len(self.order)), np.where(whole, seen, everyone)
        arrays: list[Any] = [n, kept, whole, starts, heights, seen, small, constant]
        found = Sites(list(compress(names, n)), *(array[n > 0] for array in arrays))
        return found, list(map(SiteAudit, names, *tallies, shown))

    def _constants(self, row: int, marks: NDArray[np.bool]) -> Iterator[tuple[str, float | str]]:
        for name, column in compress(self.values.items(), marks.tolist()):
            cell = cells(column)[row]
            yield name, column.names[cell] if isinstance(column, Labels) else float(cell)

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

    def _check_products(self) -> None:
        for name, term in self.terms.items():
            own = (self.values[x] for x in term if term[1:])
            if math.prod(float(np.abs(cells(x)).max()) for x in own) > limits.SCALE:
                raise InputError(f"{name} can exceed {limits.SCALE:g}. Use larger units.")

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


def _coded(column: Variable, places: Indices) -> NDArray[Any]:
    """A category has a column for each level after the first, which is the reference."""
    if isinstance(column, Labels):
        return np.asarray(column.codes[places, None] == np.arange(1, len(column.names)))
    return column.take(places)[..., None]
