"""Linear and logistic regression, on a random design Z or on the rows of a site table."""

from collections.abc import Callable, Mapping
from typing import Any

from vantrees.base.errors import InputError, inside
from vantrees.models import common
from vantrees.models.logistic import LARGEST_VARIANCE
from vantrees.models.sampling import sampled
from vantrees.numerics import matrices
from vantrees.study.problem import Problem
from vantrees.study.schema import Document

LAYOUT_KEYS = (
    *("covariates", "site", "subject", "categorical", "intercept"),
    *("missing", "missing_codes", "real_values", "sheet"),
)
TABLE_KEYS = ("data", *LAYOUT_KEYS, "correlation")
LINEAR = "The model is linear, with Gaussian noise of the stated sigma."
LOGISTIC = (
    "The model is logistic. Each outcome is given the largest variance that it can have within "
    "the prior's range, at most 1/4."
)


def read_linear(document: Document) -> Problem:
    """One observation has information E[ZZ'] / sigma^2. That second moment is `covariance`."""
    return _read(document, ("sigma",), common.noise_precision, LINEAR)


def read_logistic(document: Document) -> Problem:
    """Whatever the coefficients, one observation has information at most E[ZZ'] / 4."""
    return _read(document, (), lambda client, model: LARGEST_VARIANCE, LOGISTIC)


def _read(
    document: Document,
    noise_keys: tuple[str, ...],
    precision: Callable[[Mapping[str, Any], Mapping[str, Any]], float],
    assumption: str,
) -> Problem:
    model = common.settings(document, (*noise_keys, "covariance", *TABLE_KEYS))
    if "data" in model:
        from vantrees.models import site_table  # only a table needs pandas

        return site_table.read(document, model, assumption, is_linear=bool(noise_keys))
    if stray := [key for key in TABLE_KEYS if key in model]:
        raise InputError(f"model: {stray[0]} describes a site table. Give the table as data.")
    if "covariance" in model:  # checked once, however many clients share it
        with inside("model"):
            model["covariance"] = matrices.semidefinite("covariance", model["covariance"])
    clients = []
    for index in document.client_indices():
        with document.client_table(index, (*noise_keys, "covariance")) as entries:
            moments = common.inherited("covariance", entries, model)
            fisher = matrices.semidefinite("covariance", moments)
            client = document.client(entries, fisher=fisher, scale=precision(entries, model))
            clients.append(sampled(client, "regression", is_binary=not noise_keys))
    return document.problem(clients, assumptions=[assumption])
