"""A column that says how many people each row stands for."""

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables.column import Column


def read(column: Column) -> Array:
    weights = column.amounts("a count, or a share")
    if np.isnan(weights).any():
        row = column.row(int(np.isnan(weights).argmax()))
        raise InputError(f"{row} has no weight in {column.name}. Write its count, which may be 0.")
    if not 0 < weights.sum() <= limits.WEIGHTS:
        raise InputError(
            f"the weights in {column.name} add up to {weights.sum():g}. They must add up to more "
            f"than 0, and to at most {limits.WEIGHTS:g}."
        )
    return weights


def are_counts(weights: Array | None) -> bool:
    """Other weights are shares, which tell no number of people."""
    return weights is None or not (weights % 1).any()
