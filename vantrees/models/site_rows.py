"""What a regression takes from its sites' rows. Sites of one height are read together."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models import logistic
from vantrees.models.coefficients import Coefficients
from vantrees.models.table_design import LARGEST_KEPT_DESIGN, Rows, TableClient
from vantrees.numerics import matrices, threads
from vantrees.numerics.matrices import Factor, Indices, reciprocal
from vantrees.privacy import Score
from vantrees.study.clients import RowsClient, place_of
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.study.score_rows import ScoreRows, ScoreShape
from vantrees.tables import factors
from vantrees.tables.design import DesignMatrix
from vantrees.tables.factors import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SiteClient(TableClient, RowsClient):
    """A site of a table, with the rows that a simulation and the sharp bound may use."""


def as_simulated(study: Study) -> Study:
    """The study whose floor holds for a simulation's design.

    Unless n is a multiple of a site's people, that design has other rows than the table. It can
    lack just those that privacy clips, and so get under the table's own floor.
    """
    clients = list(study.clients)
    for place, client in enumerate(clients):
        if isinstance(client, SiteClient) and (rows := client.rows_of_score) and client._drawn:
            assert isinstance(study, Problem)
            with inside(place_of(place, client.name)):
                design = client.model.design(study, study, place)
            assert design.rows is not None
            x = design.rows.reshape(-1, design.rank) @ design.factor[:, rows.places]
            values = x * math.sqrt(client.model.variance / (client.n * client.scale))
            people = None if rows.people is None else np.arange(client.n).repeat(design.points)
            clients[place] = replace(
                client, _score_rows=replace(rows, values=values, people=people)
            )
    return study if clients == list(study.clients) else replace(study, clients=clients)


class Batch(NamedTuple):
    """Some `sites`, with the `fit` of their factors, and their `weighted` rows if those stay."""

    sites: Indices
    fit: Fit
    weighted: Fit | None


class Site(NamedTuple):
    """What differs between alike clients. `growth` is at least 1 + the factor's excess."""

    fisher: Factor
    growth: float
    kept: Rows | None
    of_score: ScoreRows | None


@dataclass(frozen=True)
class SiteRows:
    """Only a logistic model has an `envelope`, and only a linear one a `correlation`.

    The weighted design T has T'T = Z'WZ, where W has the rows' variances or their inverse
    correlations. Each of its rows multiplies a residual of variance at most 1.
    """

    design: DesignMatrix
    coefficients: Coefficients
    envelope: logistic.Envelope | None
    correlation: float

    @property
    def shape(self) -> ScoreShape:
        if self.design.subjects is None:
            return "scalar-noise" if self.envelope else "gaussian-scalar"
        return "any" if self.envelope else "gaussian-noise"

    @cached_property
    def is_even(self) -> bool:
        """Whether a site's size alone decides its `score`."""
        return not self.envelope or (
            self.design.subjects is None and not self.envelope.centre.any()
        )

    def batches(self) -> list[Batch]:
        heights, width = self.design.sites.heights, self.design.width
        order = np.unique(self._sources)
        order = order[np.argsort(heights[order], kind="stable")]
        parts = [
            part
            for alike in np.split(order, np.flatnonzero(np.diff(heights[order])) + 1)
            for most in [max(threads.BATCH // (width * heights[alike[0]]), 1)]
            for part in np.split(alike, range(most, len(alike), most))
        ]
        self._check_correlation()
        # Each thread holds a batch's rows. BLAS's own threads only slow down a narrow QR.
        sizes = [len(part) * int(heights[part[0]]) * width for part in parts]
        with threads.mapper(sizes if sizes[1:] and self._keeps_rows else [width**2]) as spread:
            batches = list(spread(self._batch, parts))
        for batch in batches:
            self._check_range(batch)
        return batches

    def sites(self, batches: Sequence[Batch]) -> list[Site]:
        found: dict[int, Site] = {}
        for batch in batches:
            found.update(zip(batch.sites.tolist(), self._sites(batch), strict=True))
        return [found[source] for source in self._sources.tolist()]

    def score(self, site: int, factor: Array) -> Score:
        if not self.envelope:
            return Score("fixed-design")
        if self.is_even:
            return logistic.even_score(len(factor))
        sites = np.array([site])
        adds = factor.any(axis=0) & (self.design.multiples(sites)[0] == 0)
        adds[0] = True  # so that a site of zeros has a radius too
        blocks = ((rows[:, adds], d) for rows, d in self._scored(sites, self.envelope))
        return logistic.score(factor[:, adds], blocks)

    @cached_property
    def _sources(self) -> Indices:
        """The first site that borrows all rows stands for the others, if they share parameters."""
        borrows = (self.design.sites.complete == 0) & (self.design.layout.intercept != "site")
        return np.where(borrows, borrows.argmax(), np.arange(len(borrows)))

    @cached_property
    def _keeps_rows(self) -> bool:
        return self.design.width * int(self.design.sites.heights.sum()) <= limits.CLIPPED_CELLS

    def _batch(self, sites: Indices) -> Batch:
        blocks = self._blocks(sites)
        whole = self._weighted(sites, self._index(sites)) if self._keeps_rows else None
        parts = (self._weighted(sites, index) for index in blocks)
        multiples = self.design.multiples(sites)
        fit = factors.joined([whole] if whole and len(blocks) == 1 else parts, multiples)
        fit.rows.flags.writeable = False
        return Batch(sites, fit, whole)

    def _sites(self, batch: Batch) -> Iterator[Site]:
        fit, weighted, dim = batch.fit, batch.weighted, len(self.coefficients.names)
        places, index = self.coefficients.places(batch.sites), self._index(batch.sites)
        is_own = dim > self.design.width
        lists = places.tolist() if is_own else repeat(places[0].tolist())
        misfits = fit.misfit if fit.misfit.any() else repeat(None)
        fishers = list(
            map(Factor, fit.rows, places if is_own else repeat(None), repeat(dim), misfits)
        )
        growths = np.where(fit.excess > 0, np.nextafter(1 + fit.excess, np.inf), 1).tolist()
        people = self._people(index)
        owners = repeat(None) if people is None else people - people.min(axis=1, keepdims=True)
        kept: Iterator[Rows | None] = repeat(None)
        scored: Iterator[ScoreRows | None] = repeat(None)
        values = list(weighted.rows) if weighted else []
        if weighted:
            shares = weighted.misfit
            if shares.any():
                shares = factors.ABOVE * shares * reciprocal(factors.lengths(weighted.rows))
            is_gaussian, rounding = repeat(not self.envelope), shares.max(axis=1).tolist()
            scored = map(ScoreRows, values, lists, owners, is_gaussian, fishers, rounding)
        if len(self.design.order) * self.design.width <= LARGEST_KEPT_DESIGN:
            is_plain = weighted and not (self.envelope or self.correlation)
            plain = values if is_plain else self.design.rows(index)
            kept = map(Rows, plain, lists, owners, repeat(self.correlation))
        return map(Site, fishers, growths, kept, scored)

    def _index(self, sites: Indices) -> Indices:
        known = self.design.sites
        return np.asarray(known.starts[sites, None] + np.arange(known.heights[sites[0]]))

    def _blocks(self, sites: Indices) -> list[Indices]:
        """Only a site that is alone in its batch can be too long for one."""
        if len(sites) > 1:
            return [self._index(sites)]
        known = self.design.sites
        blocks = self.design.blocks(known.starts[sites[0]], known.heights[sites[0]])
        return [block[None] for block in blocks]

    def _people(self, index: Indices) -> Indices | None:
        """Whose each row is, counted from 0 through the whole stack."""
        if (subjects := self.design.people(index)) is None:
            return None
        apart = subjects + np.arange(len(index))[:, None] * (subjects.max() + 1)
        return np.unique(apart, return_inverse=True)[1].reshape(index.shape)

    def _weighted(self, sites: Indices, index: Indices) -> Fit:
        rows = self.design.rows(index)
        if self.envelope:
            variances = self.envelope.variances(rows, self.coefficients.places(sites))
            return factors.weighted(rows, np.sqrt(variances))
        if not self.correlation or (people := self._people(index)) is None:
            return Fit.within(rows)
        return factors.decorrelated(rows, people, self.correlation)

    def _scored(self, sites: Indices, envelope: logistic.Envelope) -> Iterator[tuple[Array, Array]]:
        for (index,) in self._blocks(sites):
            rows, people = self.design.rows(index), self._people(index[None])
            variances = envelope.variances(rows, self.coefficients.places(sites)[0])
            sizes = 1 if people is None else np.bincount(people[0])[people[0]]
            yield rows * np.sqrt(variances)[:, None], sizes / variances

    def _check_correlation(self) -> None:
        if self.correlation >= 0 or (people := self.design.people(slice(None))) is None:
            return
        sites = np.arange(len(self.design.sites.names))
        owners = sites.repeat(self.design.sites.complete)
        pairs, sizes = np.unique(people * len(sites) + owners, return_counts=True)
        if 1 + ((most := sizes.max()) - 1) * self.correlation <= 0:
            with self._inside(pairs[sizes.argmax()] % len(sites)):
                raise InputError(
                    f"a person has {most} rows, so correlation must be above "
                    f"{-1 / (most - 1):.3g}; found {self.correlation:g}."
                )

    def _check_range(self, batch: Batch) -> None:
        sizes = np.maximum(np.abs(batch.fit.rows).max(axis=1), batch.fit.misfit)
        for place in np.flatnonzero(matrices.is_out_of_range(sizes).any(axis=1)):
            with self._inside(batch.sites[place]):
                matrices.factor("factor", sizes[place])

    def _inside(self, site: int) -> AbstractContextManager[None]:
        return inside(f"site {checks.shown(self.design.sites.names[site])}")
