"""Records as a source holds them, before any features are made."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.errors import InputError
from vantrees.datasets import arrays
from vantrees.datasets.arrays import Labels


class Records(NamedTuple):
    inputs: NDArray[Any]  # images, or rows of features
    labels: Labels

    @property
    def are_images(self) -> bool:
        return self.inputs.ndim > 2

    def at(self, places: NDArray[Any]) -> "Records":
        return Records(self.inputs[places], self.labels[places])

    def divided(self, count: int) -> tuple["Records", "Records"]:
        """`count` records, and the rest. The draw depends on nothing but their number."""
        order = np.random.RandomState(0).permutation(len(self.labels))  # fixed in every NumPy
        return self.at(order[:count]), self.at(order[count:])


class Source(NamedTuple):
    train: Records
    test: Records
    classes: int
    notes: tuple[str, ...]


def records_of(keys: tuple[str, str], inputs: NDArray[Any], labels: NDArray[Any]) -> Records:
    """`keys` name the two arrays in messages."""
    checked = (arrays.images if inputs.ndim > 2 else arrays.features)(keys[0], inputs)
    return Records(checked, arrays.labels(keys[1], labels, len(checked)))


def source_of(train: Records, test: Records | None, classes: object = None) -> Source:
    """Without `test`, a fifth of the records take its place."""
    notes: tuple[str, ...] = ()
    labels = train.labels  # in the file's order, so that a refusal names the right record
    if test is None:
        if len(train.labels) < 5:
            raise InputError("there are too few records to keep a fifth of them for testing.")
        test, train = train.divided(len(train.labels) // 5)
        notes = ("A fixed fifth of the records is the test set, and is treated as public.",)
    if train.inputs.shape[1:] != test.inputs.shape[1:]:
        raise InputError(
            f"a training record has the shape {train.inputs.shape[1:]}, but a test record has "
            f"{test.inputs.shape[1:]}. Prepare both alike."
        )
    return Source(train, test, arrays.classes(classes, labels, test.labels), notes)
