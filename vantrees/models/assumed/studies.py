"""What a described population and a table share: from coefficients and strata to a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models import common
from vantrees.models.coefficients import Coefficients
from vantrees.study.clients import PopulationClient
from vantrees.study.outcomes import OUTCOMES, Gaussian
from vantrees.study.populations import Population, Stratum
from vantrees.study.priors import Assumed
from vantrees.study.schema import Document

MODEL = {
    "linear-regression": "The model is linear, with Gaussian noise of the stated sigma.",
    "logistic-regression": "The model is logistic.",
    "poisson-regression": "Counts are Poisson, at a rate that is constant through follow-up.",
    "proportional-hazards": "Hazards are constant, and a record is censored only where its "
    "follow-up ends. That is a submodel of Cox's, so the floor holds for his too.",
}
SITES = (
    "Each site, and each copy of one, has its own normal deviation of the coefficients in "
    "site_sd. The estimate is unbiased on average over them."
)
ALLOCATED = "Whole sites are allocated at random, and the floor is the average over that."


def client_keys(model: str) -> tuple[str, ...]:
    """Those of [model] that a client may have for itself."""
    outcome = OUTCOMES[model]
    return ("sigma",) * (outcome is Gaussian) + ("follow_up",) * outcome.is_timed


def check_size(known: Coefficients, strata: int) -> None:
    if (width := len(known.slopes) + bool(known.intercepts)) > limits.ASSUMED_COLUMNS:
        raise InputError(
            f"the model has {width:,} coefficients; with [assume] the limit is "
            f"{limits.ASSUMED_COLUMNS:,}. Use fewer covariates or levels."
        )
    if strata > limits.ASSUMED_SITES:
        raise InputError(
            f"there are {strata:,} entries of clients, or of their arms; with [assume] the limit "
            f"is {limits.ASSUMED_SITES:,}. List alike sites once, with a count."
        )


@dataclass(frozen=True)
class Maker:
    """`settings` is the document's [model], and `values` are the coefficients."""

    document: Document
    model: str
    settings: Mapping[str, Any]
    known: Coefficients
    values: Array

    @cached_property
    def site_sd(self) -> Array:
        """By parameter. A number alone is the intercept's."""
        given, result = self.settings.get("site_sd", {}), np.zeros(len(self.values))
        with inside("model"):
            named = given if isinstance(given, Mapping) else {"intercept": given}
            for place, sd in self.known.by_place("site_sd", named).items():
                name = f"site_sd for {self.known.names[place]!r}"
                result[place] = sd and checks.scale(name, sd)
            if self.known.has_own_intercepts and result[: len(self.known.intercepts)].any():
                raise InputError(
                    'intercept = "site" and site_sd for the intercept are alternatives; keep one.'
                )
        return result

    def population(
        self,
        strata: Sequence[Stratum],
        site: int,
        own: Mapping[str, Any],
        randomised: Sequence[int] = (),
    ) -> Population:
        """For the site at this place, with its `own` entry of [[clients]]."""
        places = self.known.places(np.array([site]))[0]
        is_linear = OUTCOMES[self.model] is Gaussian
        sigma = (
            checks.scale("sigma", common.inherited("sigma", own, self.settings)) if is_linear else 1
        )
        values, site_sd = self.values[places], self.site_sd[places]
        return Population(
            self.model, strata, places, len(self.values), values, site_sd, sigma, randomised
        )

    def client(
        self, own: Mapping[str, Any], population: Population, **marks: bool
    ) -> PopulationClient:
        client = self.document.client(own, factor=population.fisher)
        return PopulationClient.of(client, population, **marks)

    def frame(
        self, clients: Sequence[PopulationClient], assumptions: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The arguments of a `Problem`."""
        is_allocated = any(client._population.strata[1:] for client in clients)
        stated = [
            MODEL[self.model],
            *[SITES] * bool(self.site_sd.any()),
            *[ALLOCATED] * is_allocated,
        ]
        return {
            "clients": clients,
            "prior": Assumed(centre=self.values),
            "loss": self.known.loss(self.document.loss()),
            "parameters": self.known.names,
            **self.document.remarks([*stated, *assumptions]),
        }
