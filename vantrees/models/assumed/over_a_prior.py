"""A described population under a [prior], where only its second moments count."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vantrees.base.errors import InputError
from vantrees.models.assumed import reading
from vantrees.models.assumed.described import QUADRATURE
from vantrees.numerics.matrices import Factor
from vantrees.study.populations import Stratum
from vantrees.study.problem import Problem
from vantrees.study.schema import Document
from vantrees.tables import factors

if TYPE_CHECKING:
    from vantrees.models.regression import Regression

ROUNDINGS = 1e-14  # the share by which the rows' probabilities may be off


def read(document: Document, settings: Mapping[str, Any], model: "Regression") -> Problem:
    if "data" in settings or "covariance" in settings:
        raise InputError("[population], data and covariance are alternatives; keep one.")
    description = reading.described(document, settings, model.noise_keys)
    known, clients = description.known, []
    fits: dict[Hashable, factors.Fit] = {}
    for place, site in enumerate(description.sites):
        with document.client_table(place, site.entries):
            if site.key not in fits:
                fits[site.key] = _fit(*description.strata(site))
            (rows,), (misfit,), (excess,) = fits[site.key]
            places = known.places(np.array([place]))[0] if known.intercepts[1:] else None
            scale = model.precision(site.entries, settings) * (1 + excess + ROUNDINGS)
            information = {"factor": Factor(rows, places, len(known.names), misfit), "scale": scale}
            clients.append(
                model.client(document, site.entries, **information, score_shape=model.shape)
            )
    remarks = document.remarks([model.assumption, *description.assumptions])
    remarks["caveats"] = [*[QUADRATURE] * (not description.is_exact), *remarks["caveats"]]
    prior, loss = known.prior(document.prior()), known.loss(document.loss())
    return Problem(clients, prior, loss, known.names, **remarks)


def _fit(stratum: Stratum, *others: Stratum) -> factors.Fit:
    if others:
        raise InputError('per = "site" needs [assume] in place of [prior].')
    roots = np.sqrt(stratum.weights / math.fsum(stratum.weights))
    rows = factors.weighted(stratum.rows[None], roots[None])
    return factors.joined([rows], np.zeros((1, stratum.rows.shape[1])))
