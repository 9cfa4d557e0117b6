"""A data set that is ready to train on."""

from dataclasses import KW_ONLY, dataclass, field

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.datasets import arrays
from vantrees.datasets.arrays import Features, Labels


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled records to train on and to test with. The arrays are checked and copied.

    `train_features` and `test_features` are records x dim. `train_labels` and `test_labels` run
    from 0 to classes - 1, and may also be given as a column or as one-hot rows. `classes` is
    counted from the test labels, which are public, unless it is given. `name` is for reports, and
    `notes` say how the features were made.
    """

    train_features: Features = field(repr=False)
    train_labels: Labels = field(repr=False)
    test_features: Features = field(repr=False)
    test_labels: Labels = field(repr=False)
    _: KW_ONLY
    classes: int = None  # type: ignore[assignment]  # always a number once it is made
    name: str = "data"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        train = arrays.features("train_features", self.train_features)
        test = arrays.features("test_features", self.test_features)
        if train.shape[1] != test.shape[1]:
            raise InputError(
                f"train_features has {train.shape[1]:,} columns, but test_features has "
                f"{test.shape[1]:,}. Give both the same features."
            )
        train_labels = arrays.labels("train_labels", self.train_labels, len(train))
        test_labels = arrays.labels("test_labels", self.test_labels, len(test))
        notes = checks.listed("notes", self.notes)
        vars(self).update(
            train_features=train,
            train_labels=train_labels,
            test_features=test,
            test_labels=test_labels,
            classes=arrays.classes(self.classes, train_labels, test_labels),
            name=checks.label("name", self.name),
            notes=tuple(checks.label("a note", note, longest=1000) for note in notes),
        )


@dataclass(frozen=True, eq=False)
class HeldOut(Dataset):
    """A data set whose test records were held out of a user's own, and are as private as the rest.

    Defaults rest on `length`, the root mean square length that the features are assumed to have.
    """

    length: float = field(kw_only=True)
