"""Checks on the arrays of a data set. Each returns a clean copy or raises InputError."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, limits
from vantrees.base.errors import InputError

Features = NDArray[np.float32]
Labels = NDArray[np.int64]
Images = NDArray[np.uint8]  # records x height x width x channels


def check_size(key: str, shape: Sequence[int]) -> None:
    if (size := math.prod(shape)) > limits.DATA_NUMBERS:
        raise InputError(
            f"{key} has {size:,} numbers, over the limit of {limits.DATA_NUMBERS:,}. "
            "Keep fewer records, or fewer features."
        )


def features(key: str, value: object) -> Features:
    found = _numbers(key, value)
    if found.ndim != 2:
        raise InputError(f"{key} must have a row for each record; found the shape {found.shape}.")
    if not -limits.FEATURE <= float(found.min()) <= float(found.max()) <= limits.FEATURE:
        row, column = np.argwhere(~(np.abs(found.astype(float)) <= limits.FEATURE))[0]
        raise InputError(
            f"{key}[{row}, {column}] is {checks.shown(found[row, column])}. Features must be "
            f"finite, and at most {limits.FEATURE:g} in size. Mend or remove that record."
        )
    return np.array(found, dtype=np.float32, order="C")


def images(key: str, value: object) -> Images:
    found = _numbers(key, value)
    shaped = found[..., None] if found.ndim == 3 else found
    if found.dtype != np.uint8 or shaped.ndim != 4 or shaped.shape[3] not in (1, 3):
        raise InputError(
            f"{key} is {found.dtype.name} of shape {found.shape}. Images must be uint8, records x "
            "height x width, and then 1 or 3 channels if any. Flatten anything else to rows."
        )
    return shaped


def labels(key: str, value: object, records: int) -> Labels:
    """From a list of classes, a column of them, or one-hot rows."""
    found = _numbers(key, value)
    if found.ndim not in (1, 2) or len(found) != records:
        raise InputError(
            f"{key} must have a label for each of {records:,} records; "
            f"found the shape {found.shape}."
        )
    if found.ndim == 2:
        found = found[:, 0] if found.shape[1] == 1 else _from_one_hot(key, found)
    found = found.astype(float)
    usable = (found >= 0) & (found < limits.CLASSES) & (found == np.floor(found))
    if not usable.all():
        record = usable.argmin()
        raise InputError(
            f"{key}[{record}] is {found[record]:.10g}. Number the classes 0, 1, 2 and so on, "
            f"with at most {limits.CLASSES:,} of them."
        )
    return found.astype(np.int64)


def classes(given: object, train_labels: Labels, test_labels: Labels) -> int:
    """The number of classes, which every label is below. No private label may set it."""
    count = max(int(test_labels.max()) + 1, 2) if given is None else given
    count = checks.whole("classes", count, 2, limits.CLASSES)
    whose = " of the test set" if given is None else ""
    for key, found in ("train_labels", train_labels), ("test_labels", test_labels):
        if found.max() >= count:
            raise InputError(
                f"{key}[{found.argmax()}] is {found.max()}, but the {count} classes{whose} are "
                f"0 to {count - 1}. Mend the label, or give a larger `classes`."
            )
    if given is None and not np.bincount(test_labels, minlength=count).all():
        _check_gaps(train_labels, count)
    return count


def private_classes(labels: Labels) -> int:
    """The number of classes where no label is public.

    It takes two records to have the last class, so two data sets that differ in one record get
    the same number, unless one of them is refused.
    """
    count = max(int(labels.max()) + 1, 2)
    if count > 2 and (labels == count - 1).sum() == 1:
        raise InputError(
            f"train_labels[{labels.argmax()}] is {count - 1}, as no other label is, so the number "
            "of classes would give that record away. Mend the label, or give `classes`."
        )
    _check_gaps(labels, count)
    return count


def _check_gaps(train_labels: Labels, count: int) -> None:
    """A gap is refused: it may be a code for a missing label, or a count that starts from 1."""
    counts = np.bincount(train_labels, minlength=count)
    if not counts.all():
        raise InputError(
            f"no training record has the label {counts.argmin()}, of the classes 0 to {count - 1}. "
            "Number two or more classes from 0 without gaps, in both sets, or give `classes`."
        )


def _from_one_hot(key: str, rows: NDArray[Any]) -> NDArray[Any]:
    usable = ((rows == 1).sum(axis=1) == 1) & ((rows != 0).sum(axis=1) == 1)
    if not usable.all():
        raise InputError(
            f"{key} has {rows.shape[1]:,} columns, but row {usable.argmin()} is not one-hot. "
            "Give each record exactly one class."
        )
    return np.asarray(rows.argmax(axis=1))


def _numbers(key: str, value: Any) -> NDArray[Any]:
    try:
        found = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged rows, or a tensor on a GPU
        raise InputError(f"{key} is not an array of numbers ({error}).") from None
    if found.dtype.kind not in "biuf" or np.ma.is_masked(value):
        raise InputError(
            f"{key} must be a dense array of real numbers, with none missing; "
            f"found {type(value).__name__} of {found.dtype.name}."
        )
    if not found.size:
        raise InputError(f"{key} is empty: its shape is {found.shape}.")
    check_size(key, found.shape)
    return found
