"""Records as a source holds them, before any features are made."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.errors import InputError
from vantrees.datasets import arrays
from vantrees.datasets.arrays import Labels

LENGTH = 10.0  # of the features that are made from images or by dim: the usual clip norm


def shuffle(count: int) -> NDArray[Any]:
    """An order that depends on nothing but the number of records, in every NumPy."""
    return np.random.RandomState(0).permutation(count)


class Labelled(NamedTuple):
    inputs: NDArray[Any]  # images, or rows of features
    labels: Labels

    @property
    def are_images(self) -> bool:
        return self.inputs.ndim > 2

    def at(self, places: NDArray[Any]) -> "Labelled":
        return Labelled(self.inputs[places], self.labels[places])

    def divided(self) -> tuple["Labelled", "Labelled"]:
        """Four fifths to train on, and a fifth to test with."""
        if (count := len(self.labels)) < 5:
            raise InputError("there are too few records to keep a fifth of them for testing.")
        test, train = np.split(shuffle(count), [count // 5])
        return self.at(train), self.at(test)


class RawData(NamedTuple):
    """All records are public if it `is_public`, none if it has an `assumed_length` of features in
    place of a measured one, and otherwise those of the `test`.
    """

    train: Labelled
    test: Labelled
    classes: int
    notes: tuple[str, ...] = ()
    is_public: bool = False
    assumed_length: float | None = None


def records_of(inputs: tuple[str, NDArray[Any]], labels: tuple[str, NDArray[Any]]) -> Labelled:
    """Each array comes after its name, for messages."""
    checked = (arrays.images if inputs[1].ndim > 2 else arrays.features)(*inputs)
    return Labelled(checked, arrays.labels(*labels, len(checked)))


def source_of(train: Labelled, test: Labelled | None, classes: object = None) -> RawData:
    """Without `test`, a fifth of the records take its place, and stay private."""
    if test is None:
        given = arrays.private_classes(train.labels) if classes is None else classes
        count = arrays.classes(given, train.labels, train.labels)
        note = "There is no test set, so a fixed fifth of the records is held out for the test."
        # Columns are taken to be standardised.
        length = LENGTH if train.are_images else train.inputs.shape[1] ** 0.5
        return RawData(*train.divided(), count, (note,), assumed_length=length)
    if train.inputs.shape[1:] != test.inputs.shape[1:]:
        raise InputError(
            f"a training record has the shape {train.inputs.shape[1:]}, but a test record has "
            f"{test.inputs.shape[1:]}. Prepare both alike."
        )
    return RawData(train, test, arrays.classes(classes, train.labels, test.labels))
