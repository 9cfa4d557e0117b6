"""What a regression takes from one site's rows. They are written out a block at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import inside
from vantrees.models import logistic
from vantrees.models.table_design import LARGEST_KEPT_DESIGN, Rows, TableClient
from vantrees.numerics.matrices import Matrix
from vantrees.privacy import Score
from vantrees.study.clients import RowsClient, place_of
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.study.score_rows import ScoreRows, ScoreShape
from vantrees.tables import factors
from vantrees.tables.design import DesignMatrix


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


@dataclass(frozen=True)
class SiteRows:
    """The `span` of the design's rows, whose columns belong to the parameters at `places`.

    Only a logistic model has an `envelope`, and only a linear one a `correlation`.
    """

    design: DesignMatrix
    span: slice
    places: list[int]
    envelope: logistic.Envelope | None
    correlation: float

    def factor(self, dim: int) -> Array:
        """R with R'R = Z'WZ, where W has the rows' variances or their inverse correlations."""
        has_intercept = self.design.layout.intercept != "none"
        upper = factors.joined(self._triangles(has_intercept), has_intercept)
        factor = np.zeros((len(upper), dim))
        factor[:, self.places] = upper
        return factor

    def score(self) -> Score:
        return (
            logistic.score(self._scored(self.envelope)) if self.envelope else Score("fixed-design")
        )

    def kept(self) -> Rows | None:
        """For a simulation."""
        design, span = self.design, self.span
        if len(design.order) * design.width > LARGEST_KEPT_DESIGN:
            return None
        return Rows(design.rows(span), self.places, design.people(span), self.correlation)

    @property
    def people(self) -> int:
        owners = self.design.people(self.span)
        return self.span.stop - self.span.start if owners is None else len(np.unique(owners))

    @property
    def shape(self) -> ScoreShape:
        if self.design.subjects is None:
            return "scalar-noise" if self.envelope else "gaussian-scalar"
        return "any" if self.envelope else "gaussian-noise"

    def of_score(self, fisher: Matrix, kept: Rows | None) -> ScoreRows:
        """The rows whose triangle is `fisher`: each multiplies a residual of variance at most 1.

        Where they need no weights, they share the array that is `kept`.
        """
        rows = kept.values if kept else self.design.rows(self.span)
        if self.envelope:
            roots = np.sqrt(self.envelope.variances(rows, self.places))[:, None]
            rows = np.multiply(rows, roots, out=None if kept else rows)
        if (people := self.design.people(self.span)) is not None:
            people = np.unique(people, return_inverse=True)[1]
            if self.correlation:
                rows = factors.decorrelated(rows, people, self.correlation)
        return ScoreRows(rows, self.places, people, not self.envelope, fisher)

    def _triangles(self, has_intercept: bool) -> Iterator[Array]:
        for block in self.design.blocks(self.span):
            rows = self.design.rows(block)
            if self.envelope:
                rows *= np.sqrt(self.envelope.variances(rows, self.places))[:, None]
            yield factors.triangle(rows, has_intercept, self.design.people(block), self.correlation)

    def _scored(self, envelope: logistic.Envelope) -> Iterator[tuple[Array, Array, Array | float]]:
        for block in self.design.blocks(self.span):
            rows, people = self.design.rows(block), self.design.people(block)
            sizes = 1.0 if people is None else np.bincount(people)[people].astype(float)
            yield rows, envelope.variances(rows, self.places), sizes
