"""Linear and logistic regression, on a random design Z or on the rows of a site table."""

from collections.abc import Mapping
from typing import Any, ClassVar

from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import spelt
from vantrees.models import common
from vantrees.models.laws import Linear, Logistic
from vantrees.models.model import Model, centre_of, check_fourth_moment, stated_score
from vantrees.models.records import Design
from vantrees.models.table_design import TableClient
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Factor
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.study.schema import Document
from vantrees.study.score_rows import ScoreShape

LAYOUT_KEYS = (
    *("covariates", "site", "subject", "categorical", "intercept"),
    *("missing", "missing_codes", "real_values", "sheet", "weight", "reference"),
)
TABLE_KEYS = ("data", *LAYOUT_KEYS, "correlation")


class Regression(Model):
    """A client states E[ZZ'] as its `covariance`, and a simulation draws Z as a Gaussian."""

    assumption: ClassVar[str]
    noise_keys: ClassVar[tuple[str, ...]] = ()
    shape: ClassVar[ScoreShape] = "any"
    takes_populations = True

    def precision(self, client: Mapping[str, Any], model: Mapping[str, Any]) -> float:
        """One observation has information at most this times E[ZZ']."""
        return self.variance

    def study(self, document: Document) -> Problem:
        if "assume" in document.tables:
            from vantrees.models.assumed import reading

            return reading.read(document, self.name)
        model = common.settings(document, (*self.noise_keys, "covariance", *TABLE_KEYS))
        if "population" in document.tables:
            from vantrees.models.assumed import over_a_prior

            def described(own: Mapping[str, Any], factor: Factor, scale: float) -> Client:
                scale *= self.precision(own, model)
                return self.client(
                    document, own, factor=factor, scale=scale, score_shape=self.shape
                )

            return over_a_prior.read(document, model, self.noise_keys, self.assumption, described)
        if "data" in model:
            from vantrees.models import site_table  # only a table needs pandas

            return site_table.read(document, model, self.assumption, self)
        with inside("model"):
            if stray := [spelt(key) for key in TABLE_KEYS if key in model]:
                raise InputError(
                    f"{stray[0]} describes a site table. Give the table as {spelt('data')}."
                )
            if "covariance" in model:  # checked once, however many clients share it
                model["covariance"] = matrices.semidefinite("covariance", model["covariance"])
        clients = []
        for index in document.client_indices():
            with document.client_table(index, (*self.noise_keys, "covariance")) as entries:
                moments = common.inherited("covariance", entries, model)
                fisher = matrices.semidefinite("covariance", moments)
                scale = self.precision(entries, model)
                clients.append(
                    self.client(
                        document, entries, fisher=fisher, scale=scale, score_shape=self.shape
                    )
                )
        return document.problem(clients, assumptions=[self.assumption])

    def design(self, study: Study, problem: Problem, place: int) -> Design:
        client = problem.clients[place]
        factor = self.factor(client, problem.dim)
        if isinstance(client, TableClient):
            if len(factor):
                return client.design(factor, is_centred=not centre_of(problem).any())
        elif score := stated_score(client):
            check_fourth_moment(score, 3 * len(factor) * (len(factor) + 2))
        return Design(design="gaussian", factor=factor, points=1)


class LinearRegression(Regression, Linear):
    """One observation has information E[ZZ'] / sigma^2."""

    assumption = "The model is linear, with Gaussian noise of the stated sigma."
    noise_keys = ("sigma",)
    shape = "gaussian-noise"

    def precision(self, client: Mapping[str, Any], model: Mapping[str, Any]) -> float:
        return common.noise_precision(client, model)


class LogisticRegression(Regression, Logistic):
    """Whatever the coefficients, one observation has information at most E[ZZ'] / 4."""

    assumption = (
        "The model is logistic. Each outcome is given the largest variance that it can have within "
        "the prior's range, at most 1/4."
    )
