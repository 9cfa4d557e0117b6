"""Populations as plain tables, for a certificate that holds them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.study.outcomes import OUTCOMES
from vantrees.study.populations import Population, Stratum
from vantrees.study.schema.design_rows import indices

KEYS = ("model", "places", "parameters", "coefficients", "site_sd", "sigma", "strata")


def table(population: Population) -> dict[str, Any]:
    return {
        "model": population.model,
        "parameters": population.dim,
        "sigma": population.sigma,
        **{key: getattr(population, key).tolist() for key in ("places", "coefficients", "site_sd")},
        **({"randomised": list(population.randomised)} if population.randomised else {}),
        "strata": [
            {key: np.asarray(value).tolist() for key, value in stratum._asdict().items()}
            for stratum in population.strata
        ],
    }


def read(given: object) -> Sequence[Population]:
    with inside("drawn_from"):
        return [
            _population(checks.table(x, (*KEYS, "randomised"), KEYS))
            for x in checks.listed("it", given)
        ]


def _population(entries: Mapping[str, Any]) -> Population:
    dim = checks.whole("parameters", entries["parameters"], most=limits.DENSE_PARAMETERS)
    width = checks.array("places", entries["places"]).size
    places = indices("places", entries["places"], width, dim)
    strata = [_stratum(x, width) for x in checks.listed("strata", entries["strata"])]
    if not strata or (np.diff(places) <= 0).any() or width > limits.ASSUMED_COLUMNS:
        raise InputError("each needs a stratum, and places that rise. Save the certificate again.")
    return Population(
        checks.choice("model", entries["model"], OUTCOMES),
        strata,
        places,
        dim,
        _numbers("coefficients", entries, (width,), -limits.NUMBER),
        _numbers("site_sd", entries, (width,), 0),
        checks.scale("sigma", entries["sigma"]),
        [
            checks.whole("each of randomised", column, 0, width - 1)
            for column in checks.listed("randomised", entries.get("randomised", []))
        ],
    )


def _stratum(given: object, width: int) -> Stratum:
    entries = checks.table(given, Stratum._fields, Stratum._fields)
    count = checks.array("weights", entries["weights"]).size
    return Stratum(
        _numbers("rows", entries, (count, width), -limits.SCALE),
        _numbers("weights", entries, (count,), math.ulp(0)),
        _numbers("follow_up", entries, (count,), math.ulp(0)),
        checks.scale("chance", entries["chance"]),
    )


def _numbers(key: str, entries: Mapping[str, Any], shape: tuple[int, ...], least: float) -> Array:
    found = checks.array(key, entries[key])
    if found.shape != shape or found.min() < least:
        raise InputError(f"{key} has the wrong size or sign. Save the certificate again.")
    return found
