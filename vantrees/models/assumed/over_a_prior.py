"""A described population under a [prior], where only its second moments count."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from vantrees.base.errors import InputError
from vantrees.models.assumed import reading
from vantrees.models.assumed.described import QUADRATURE
from vantrees.numerics.matrices import Factor
from vantrees.study.clients import Client
from vantrees.study.populations import Stratum
from vantrees.study.problem import Problem
from vantrees.study.schema import Document
from vantrees.tables import factors

ROUNDINGS = 1e-14  # the share by which the rows' probabilities may be off


def read(
    document: Document,
    settings: Mapping[str, Any],
    noise_keys: tuple[str, ...],
    assumption: str,
    client: Callable[[Mapping[str, Any], Factor, float], Client],
) -> Problem:
    """`client` makes one from its entries, and a factor and a scale that bound E[ZZ']."""
    if "data" in settings or "covariance" in settings:
        raise InputError("[population], data and covariance are alternatives; keep one.")
    description = reading.described(document, settings, noise_keys)
    known, clients = description.known, []
    fits: dict[Hashable, factors.Fit] = {}
    for place, site in enumerate(description.sites):
        with document.client_table(place, site.entries):
            if site.key not in fits:
                fits[site.key] = _fit(*description.strata(site))
            (rows,), (misfit,), (excess,) = fits[site.key]
            places = known.places(np.array([place]))[0] if known.intercepts[1:] else None
            factor = Factor(rows, places, len(known.names), misfit)
            clients.append(client(site.entries, factor, 1 + excess + ROUNDINGS))
    remarks = document.remarks([assumption, *description.assumptions])
    remarks["caveats"] = [*[QUADRATURE] * (not description.is_exact), *remarks["caveats"]]
    prior, loss = known.prior(document.prior()), known.loss(document.loss())
    return Problem(clients, prior, loss, known.names, **remarks)


def _fit(stratum: Stratum, *others: Stratum) -> factors.Fit:
    if others:
        raise InputError('per = "site" needs [assume] in place of [prior].')
    roots = np.sqrt(stratum.weights / math.fsum(stratum.weights))
    rows = factors.weighted(stratum.rows[None], roots[None])
    return factors.joined([rows], np.zeros((1, stratum.rows.shape[1])))
