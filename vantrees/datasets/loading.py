"""From a source to a Dataset. No record's features depend on another private record.

Otherwise replacing one record would move every client's sum, and its sensitivity would not be 2 C.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.storage import FilePath
from vantrees.datasets.arrays import Features
from vantrees.datasets.dataset import Dataset
from vantrees.datasets.records import Records, Source
from vantrees.datasets.sources import read_source

if TYPE_CHECKING:
    import torch

FEATURES = ("pixels", "resnet18")
LENGTH = 10.0  # of the feature vectors that are made here: the usual clip norm
MOST_PUBLIC = 2000


def load_dataset(
    source: FilePath | Dataset = "digits",
    *,
    features: str | None = None,
    dim: int | None = None,
    records: int | None = None,
    device: "str | torch.device" = "auto",
    progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    """Read a data set, and make features that cost no privacy.

    `source` is "digits", "fashion-mnist", a .npz file, a folder of IDX files or CIFAR-10 binaries,
    or a `Dataset`. Images become `features`: "pixels" (the default) or "resnet18", which runs on
    `device` while `progress` counts the images. `dim` keeps that many principal components of
    records that are set aside as public. `records` keeps that many for training.
    """
    features = None if features is None else checks.choice("features", features, FEATURES)
    dim = None if dim is None else checks.whole("dim", dim)
    records = None if records is None else checks.whole("records", records)
    if isinstance(source, Dataset):
        if not (features or dim or records):
            return source
        name, found = source.name, _opened(source)
    else:
        name, found = read_source(source)
    if features and not found.train.are_images:
        raise InputError(f"{name} holds features already, not images. Leave out features.")
    if dim:
        _check_dim(dim, found.train, features)
    public, train = _chosen(found.train, _public_count(found.train) if dim else 0, records)
    parts = [part.inputs for part in (train, found.test, public)]
    if features == "resnet18":
        from vantrees.datasets.frozen import frozen_features

        parts = frozen_features(parts, device, progress)
    notes = found.notes
    if dim:
        made = _reduced(parts[:2], parts[2], dim)
        notes += (
            f"{len(public.labels):,} records are treated as public. They fix the {dim} principal "
            "components, and are left out of training.",
        )
    else:
        made = [_standardised(part) if train.are_images else part for part in parts[:2]]
    arrays = made[0], train.labels, made[1], found.test.labels
    return Dataset(*arrays, classes=found.classes, name=name, notes=notes)


def _opened(data: Dataset) -> Source:
    train = Records(data.train_features, data.train_labels)
    return Source(train, Records(data.test_features, data.test_labels), data.classes, data.notes)


def _public_count(train: Records) -> int:
    return min(len(train.labels) // 10, MOST_PUBLIC)


def _check_dim(dim: int, train: Records, features: str | None) -> None:
    width = 512 if features == "resnet18" else train.inputs[0].size
    if dim > width:
        raise InputError(f"dim is {dim:,}, but there are only {width:,} features to reduce.")
    if dim >= (count := _public_count(train)):
        raise InputError(
            f"dim must be below {count:,}, the number of records that are set aside to fit it (a "
            f"tenth, and at most {MOST_PUBLIC:,}); found {dim:,}. Lower it, or leave it out."
        )


def _chosen(train: Records, public_count: int, records: int | None) -> tuple[Records, Records]:
    """The public records, and the private ones. More `records` only add to the end."""
    if not public_count and not records:
        return train.at(np.arange(0)), train
    available = len(train.labels) - public_count
    if records and records > available:
        aside = f" once dim has set {public_count:,} aside" if public_count else ""
        raise InputError(f"records is {records:,}, but there are only {available:,}{aside}.")
    private, public = train.divided(available)
    return public, private.at(np.arange(records or available))


def _standardised(inputs: NDArray[Any]) -> Features:
    """LENGTH (x - mean(x)) / |x - mean(x)|, for each record x on its own."""
    rows = inputs.reshape(len(inputs), -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True, dtype=float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows *= LENGTH / np.where(lengths > 0, lengths, 1)
    return rows


def _reduced(parts: list[NDArray[Any]], public: NDArray[Any], dim: int) -> list[Features]:
    """The leading principal components of `public`, at its root mean square length of LENGTH."""
    rows = public.reshape(len(public), -1).astype(float)
    if (rows == rows[0]).all():
        raise InputError("the records that are set aside to fit dim are all alike. Leave it out.")
    centre = rows.mean(axis=0)
    _, spreads, axes = np.linalg.svd(rows - centre, full_matrices=False)
    axes = axes[:dim]
    axes *= np.sign(axes[np.arange(dim), np.abs(axes).argmax(axis=1)])[:, None]  # LAPACKs differ
    axes *= LENGTH * np.sqrt(len(rows)) / np.linalg.norm(spreads[:dim])

    def projected(inputs: NDArray[Any]) -> Features:
        blocks = np.array_split(inputs.reshape(len(inputs), -1), 1 + inputs.size // 2**22)
        return np.concatenate([(block - centre) @ axes.T for block in blocks])

    return list(map(projected, parts))
