"""A site's rows as plain tables, for a certificate that embeds them."""

from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import Factor, Indices, Matrix, reciprocal
from vantrees.study.score_rows import ScoreRows

REQUIRED = ("values", "places", "gaussian")


def table(rows: ScoreRows) -> dict[str, Any]:
    entries = {"values": rows.values.tolist(), "places": rows.places, "gaussian": rows.is_gaussian}
    entries |= {"rounding": rows.rounding} if rows.rounding else {}
    return entries if rows.people is None else entries | {"people": rows.people.tolist()}


def read(given: object, fisher: Matrix) -> ScoreRows:
    entries = checks.table(given, (*REQUIRED, "people", "rounding"), REQUIRED)
    values = checks.array("values", entries["values"])
    if values.ndim != 2 or not isinstance(fisher, Factor):
        raise InputError("values must be a list of rows, and the client must have a factor.")
    places = indices("places", entries["places"], values.shape[1], fisher.values.shape[1])
    if len(set(places)) < len(places) or np.delete(fisher.values, places, axis=1).any():
        raise InputError("places must list each column that the factor uses, once.")
    if not _have_one_gram(values, fisher.values[:, places]):
        raise InputError("these rows do not have the information that the factor states.")
    people = None
    if "people" in entries:
        given = indices("people", entries["people"], len(values), len(values))
        people = np.unique(given, return_inverse=True)[1]
    is_gaussian = checks.flag("gaussian", entries["gaussian"])
    rounding = checks.number("rounding", entries.get("rounding", 0))
    return ScoreRows(values, places.tolist(), people, is_gaussian, fisher, rounding)


def _have_one_gram(rows: Array, factor: Array) -> bool:
    """Direction by direction, to within the rounding of a QR: a weak one can decide the bound."""
    units = reciprocal(np.linalg.norm(factor, axis=0))
    _, sizes, directions = np.linalg.svd(factor * units)
    sizes = np.pad(sizes, (0, len(directions) - len(sizes)))
    with np.errstate(all="ignore"):
        turned = rows * units @ directions.T
        apart = np.abs(turned.T @ turned - np.diag(sizes**2))
    allowed = 1e-12 * np.add.outer(sizes, sizes + 1e-12) + 1e-10 * np.outer(sizes, sizes)
    return bool((apart <= allowed).all()) and not rows[:, units == 0].any()


def indices(name: str, given: object, length: int, end: int) -> Indices:
    numbers = checks.array(name, given)
    if numbers.shape != (length,) or ((numbers < 0) | (numbers >= end) | (numbers % 1 > 0)).any():
        raise InputError(f"{name} must list {length:,} whole numbers from 0 to {end - 1:,}.")
    return numbers.astype(np.intp)
